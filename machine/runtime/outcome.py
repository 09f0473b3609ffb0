"""The settings that an engine takes, and the outcome that it returns."""

from collections.abc import Callable, Mapping

import attrs

from spacebound.machine.errors import LimitError
from spacebound.machine.ir.instructions import COST_COUNTERS
from spacebound.machine.ir.model_features import CatalystFill
from spacebound.machine.ir.program import Tag
from spacebound.machine.ir.traps import Trap
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.inputs import count_words_for_bits
from spacebound.machine.runtime.state import MachineState, VariableContent

COUNTER_NAMES = ("steps", *COST_COUNTERS)

# The simulator's built-in limits. Exceeding `MAX_BITS` or `MAX_DEPTH` traps, as exceeding a user's limit does.
MAX_BITS = 2**30
MAX_DEPTH = 100_000
MAX_OUTPUT_WORDS = 10_000_000


def count_output_words(value: int) -> int:
    return count_words_for_bits((~value if value < 0 else value).bit_length() + 1)


def make_output_limit_error() -> LimitError:
    return LimitError(f"the output is longer than the limit of {MAX_OUTPUT_WORDS:,} values (of 64 bits each)")


@attrs.frozen(kw_only=True)
class Settings:
    """The limits and options of one run.

    With `keep_state`, a run that halts or reaches `max_steps` returns its exact state. `optimise` forces optimisation
    of native code on or off; by default the engine decides at run time. With `profile`, `Outcome.counts` also has the
    counters of `runtime.profile`. `guesses` selects one branch to run instead of a search.

    `progress` is called with the step count, a few times a second. `on_output` is called with the output's length when
    the machine has stopped, before the output is copied.
    """

    seed: int = 0
    catalyst: CatalystFill = "random"
    guesses: tuple[Guess, ...] | None = None
    max_bits: int | None = None
    max_cells: int | None = None  # A Turing machine's space is in cells, and its steps are its moves.
    max_steps: int | None = None
    max_depth: int = attrs.field(default=MAX_DEPTH, validator=attrs.validators.le(MAX_DEPTH))
    timeout: float | None = None
    summaries: bool = True
    keep_state: bool = False
    until_emission: int | None = None  # Stop just before emitting the value with this 1-based index.
    profile: bool = False
    optimise: bool | None = None
    progress: Callable[[int], None] | None = None
    on_output: Callable[[int], None] | None = None

    @property
    def bit_limit(self) -> int:
        return MAX_BITS if self.max_bits is None else max(0, min(self.max_bits, MAX_BITS))


@attrs.frozen
class Peak:
    """The peak space in `bits`, the `step` that first reached it, and the call `stack` at that step (as in `Trap`).

    `step` is None if a search found the peak on a branch other than the reported one. If `exact` is false, the run was
    stopped before its peak was located: `bits` is a lower bound, which was in use at `step`.
    """

    bits: int
    step: int | None
    stack: tuple[int, ...]
    exact: bool = attrs.field(default=True, kw_only=True)


@attrs.frozen
class Outcome:
    """The result of one run. `counts` has the keys in `COUNTER_NAMES`.

    `verify_globals` has the final values of the globals that the `verify` block reads. `accepted` is the verdict, if
    any. `guesses` identifies the branch that `output` and `counts` belong to; it is None if a search has no branch to
    report, and `counts` is then empty. `host_stats` describes the simulator, not the simulated machine.
    """

    output: list[int]
    output_tags: list[Tag]
    counts: Mapping[str, int]
    peak: Peak
    trap: Trap | None
    state: MachineState | None = None
    verify_globals: Mapping[str, VariableContent] = attrs.field(factory=dict)
    accepted: bool | None = attrs.field(default=None, kw_only=True)
    guesses: tuple[Guess, ...] | None = attrs.field(default=(), kw_only=True)
    host_stats: Mapping[str, float] = attrs.field(factory=dict, eq=False)
