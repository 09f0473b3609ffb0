"""The native engine: a JIT compiler from RAM instructions to machine code, through LLVM."""
