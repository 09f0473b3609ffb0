"""Code generation for nondeterministic programs: explores every branch, in the order of the reference search."""
