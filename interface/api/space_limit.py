"""Space limits that apply to every `spacebound.run` in this process, on any thread. The pytest plugin sets them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

# Size expressions. All of them are enforced, in addition to the run's `max_bits`.
type SpaceLimits = Sequence[str | int]

_limit_providers: list[Callable[[], SpaceLimits]] = []


def get_space_limits() -> SpaceLimits:
    return _limit_providers[-1]() if _limit_providers else ()


@contextmanager
def apply_space_limits(get_limits: Callable[[], SpaceLimits]) -> Iterator[None]:
    """Enforce `get_limits()` in this context. It is called as each run starts, as a running test can gain a marker."""
    _limit_providers.append(get_limits)
    try:
        yield
    finally:
        _limit_providers.remove(get_limits)
