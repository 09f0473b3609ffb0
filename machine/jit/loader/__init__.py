"""Compiles, caches, links and executes LLVM IR in this process, independently of what the IR computes."""
