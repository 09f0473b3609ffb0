"""Static proofs about RAM programs, for every n: range checks, termination, and bounds on space and other costs."""
