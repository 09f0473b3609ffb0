"""The Python API: `run`, `check` and `state`, their results, and the worker processes that enforce timeouts."""
