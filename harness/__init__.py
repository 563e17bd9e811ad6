"""Real servers, sample requests and load generators, which the tests and the benchmarks both use."""
