"""Hand-written LLVM kernels that compute one reduction for all vertices at once."""
