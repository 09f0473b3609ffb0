"""A laid-out program to LLVM text. `program.py` is the way in."""
