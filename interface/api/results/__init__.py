"""The results of `run`, `check` and `state`: plain data that renders as text, as HTML for a notebook, and as JSON."""
