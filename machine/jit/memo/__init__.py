"""Calls of pure functions are made once, and charged from a record after that."""
