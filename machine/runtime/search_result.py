"""The result of a search over the branches of a nondeterministic program, and the search's limit errors."""

from collections.abc import Mapping

import attrs

from spacebound.machine.errors import LimitError
from spacebound.machine.ir.traps import Trap
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.outcome import Peak

# A branch with more guesses can be found, but is not replayed.
MAX_GUESSES = 10_000_000


@attrs.frozen
class SearchResult:
    """`branch` is the first that traps, or else the first that accepts, or else the only one if it halts, or None.

    `peak.step` is None. After a timeout or an interrupt, `stop_trap` is set and `peak` is the peak so far.
    """

    branch: tuple[Guess, ...] | None
    peak: Peak
    stop_trap: Trap | None
    host_stats: Mapping[str, float]


def make_memory_limit_error(configuration_count: int, peak_bits: int) -> LimitError:
    return LimitError(
        f"the search exceeded its memory limit after {configuration_count:,} configurations, "
        f"with a peak of {peak_bits:,} bits so far, and has no verdict; "
        "keep fewer values across each guess, or run one branch with --guesses"
    )


def make_guess_limit_error() -> LimitError:
    return LimitError(f"the search found a branch to show, but it has more than the limit of {MAX_GUESSES:,} guesses")
