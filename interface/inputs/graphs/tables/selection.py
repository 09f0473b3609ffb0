"""Resolve ambiguous text: select the one candidate consistent with the whole file, or list them all in an error."""

from collections.abc import Callable, Sequence

import attrs

from spacebound.machine.errors import SpaceboundError


@attrs.frozen(eq=False)
class Candidate[T]:
    """One interpretation of a file as a graph, an array or a word."""

    description: str
    # The command-line options that select it.
    flags: str
    load: Callable[[], T]
    # Why the file is inconsistent with it. Such a candidate is only suggested, never selected.
    parse_error: SpaceboundError | None = None
    # Whether it explains a pattern that would be a coincidence in any other candidate.
    is_preferred: bool = False


def select_candidate[T](
    candidates: Sequence[Candidate[T]],
    *,
    summarize: Callable[[Candidate[T]], str],
    ambiguity_error: Callable[[], SpaceboundError],
    no_fit_error: Callable[[], SpaceboundError] | None = None,
    are_equal: Callable[[Candidate[T], Candidate[T]], bool] = lambda first, second: False,
) -> Candidate[T]:
    """Return the only valid candidate, up to `are_equal`, or raise an error that suggests the alternatives.

    Preferred candidates take precedence. `no_fit_error` replaces the first `parse_error`. A candidate for which
    `summarize` raises is not suggested; if it raises for all of several valid candidates, its last error is raised.
    """
    valid_candidates = [candidate for candidate in candidates if not candidate.parse_error]
    valid_candidates = [candidate for candidate in valid_candidates if candidate.is_preferred] or valid_candidates
    if valid_candidates and all(are_equal(valid_candidates[0], other) for other in valid_candidates[1:]):
        return valid_candidates[0]
    error = ambiguity_error() if valid_candidates else no_fit_error() if no_fit_error else candidates[0].parse_error
    assert error
    suggestions: dict[str, str] = {}
    load_errors: list[SpaceboundError] = []
    for candidate in valid_candidates or candidates:
        try:
            suggestions.setdefault(candidate.flags, f"{summarize(candidate)}, as {candidate.description}")
        except SpaceboundError as load_error:
            load_errors.append(load_error)
    if valid_candidates and not suggestions:
        raise load_errors[-1]
    hint = "".join(f"\n  {flags}: {suggestion}" for flags, suggestion in suggestions.items())
    raise type(error)(error.cause + (f". Choose a reading:{hint}" if hint else ""), error.place)
