"""Linking, the last pass: builds a program from the IR that is reachable from `main`, and allocates its registers."""
