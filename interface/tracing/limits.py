"""The defaults and limits of traces, in a separate module so that `--help` does not import the machine."""

DEFAULT_WINDOW_STEPS = 100_000
MAX_WINDOW_STEPS = 1_000_000

# In seconds: the timeout of the run, and the time budget for each part of a long run's overview.
DEFAULT_TRACE_TIMEOUT = 30.0
DEFAULT_OVERVIEW_SECONDS = 4.0

# The limits of `play`, which is interactive.
PLAY_TIMEOUT = 5.0
PLAY_OVERVIEW_SECONDS = 1.0
PLAY_CHECK_TIMEOUT = 30.0
MAX_PLAY_OUTPUT_LENGTH = 2_000_000
