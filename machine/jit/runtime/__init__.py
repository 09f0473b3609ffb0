"""The runtime of generated code: the memory layout of, and access to, variables, calls, the meter and the input."""
