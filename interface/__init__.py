"""Run small-space algorithms, count their bits exactly, and prove the bound for every n."""

from spacebound.version import __version__ as __version__
lazy from spacebound.api.check import check
lazy from spacebound.api.library import load_program
lazy from spacebound.api.results.check import CheckResult
lazy from spacebound.api.results.run import Interrupted, RunResult, TrapError
lazy from spacebound.api.results.state import StateResult
lazy from spacebound.api.results.turing import TuringResult, TuringState
lazy from spacebound.api.run import run
lazy from spacebound.api.state import state
lazy from spacebound.editors.magic import load_ipython_extension
lazy from spacebound.inputs.graphs import Graph, generate, load
lazy from spacebound.inputs.sequences.words import word
lazy from spacebound.machine.errors import LimitError, SpaceboundError, TimeLimitError
lazy from spacebound.sweeps.plots import plot_sweep
lazy from spacebound.sweeps.runner import sweep
lazy from spacebound.sweeps.table import read_sweep
lazy from spacebound.tracing.traces import Trace, trace

__all__ = [
    "CheckResult",
    "Graph",
    "Interrupted",
    "LimitError",
    "RunResult",
    "SpaceboundError",
    "StateResult",
    "TimeLimitError",
    "Trace",
    "TrapError",
    "TuringResult",
    "TuringState",
    "check",
    "generate",
    "load",
    "load_ipython_extension",
    "load_program",
    "plot_sweep",
    "read_sweep",
    "run",
    "state",
    "sweep",
    "trace",
    "word",
]
