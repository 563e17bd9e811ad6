"""The runtime of every service: a data plane that knows no transport, and gRPC on top of it."""
