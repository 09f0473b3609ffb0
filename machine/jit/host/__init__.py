"""The host side of the JIT: runs compiled code in this process, and reads the results from its memory."""
