"""Finding the loops that can run many trips at once, and what those trips cost."""
