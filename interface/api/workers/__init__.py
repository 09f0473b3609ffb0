"""Function calls in worker processes, which can be killed at any point. Timeouts, sweeps and `play` use them."""
