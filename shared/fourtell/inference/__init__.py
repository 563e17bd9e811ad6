"""Model bundles, and one interface for running their ONNX graphs, in process or on Triton."""
