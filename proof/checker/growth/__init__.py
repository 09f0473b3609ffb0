"""Asymptotic comparison of size expressions, for all large n. See spec/soundness.md for the soundness argument."""
