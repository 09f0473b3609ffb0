"""Searches for invariants, bounds and witnesses. They only propose: a mistake here can lose a proof, and no more."""
