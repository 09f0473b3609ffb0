"""The reference engine, which defines the semantics, and its search over guesses."""
