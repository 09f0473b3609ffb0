"""Builders that emit values, memory accesses and control flow as textual LLVM IR."""
