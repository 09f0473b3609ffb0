"""Parameter sweeps: `plan` lists the jobs, `pools` runs them, `table` stores their rows, and `plots` draws them."""
