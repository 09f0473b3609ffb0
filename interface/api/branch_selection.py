"""Select the branch that `state` and `trace` step through when a program guesses and `guesses` is not specified."""

import attrs

from spacebound.api.results.run import RunResult
from spacebound.api.run import RamRunRequest, execute_request
from spacebound.api.seek import SeekTimeoutError
from spacebound.inputs.arguments import parse_guesses
from spacebound.machine.engine import Engine, execute_program
from spacebound.machine.interpreter.reference import ReferenceInterpreter
from spacebound.machine.ir.model_features import get_model_features
from spacebound.machine.ir.program import Tag
from spacebound.machine.ir.traps import INTERRUPTED, STEP_LIMIT_REACHED, TIMED_OUT
from spacebound.machine.runtime.guesses import Guess, make_guess
from spacebound.machine.runtime.outcome import Settings
from spacebound.text import format_quantity

NO_ACCEPTING_BRANCH_NOTE = (
    "No branch accepts. This is the one that always guesses the least value; --guesses names another."
)
_MULTIPLE_BRANCHES_NOTE = "This is one branch of many: the one that `run` shows. --guesses names another."
_SINGLE_BRANCH_NOTE = "This is the only branch."
_SEARCH_TIMEOUT_MESSAGE = "the timeout passed during the search; name a branch with --guesses, or give it longer"

# The step limit of the fallback branch, which is shown if no branch accepts and may never halt.
_MAX_FALLBACK_STEPS = 100_000


class _MinGuessInterpreter(ReferenceInterpreter):
    """An interpreter that chooses the minimum value at every guess, and records its choices."""

    recorded_guesses: list[Guess]

    def choose_guess(self, lo: int, hi: int, tag: Tag) -> int:
        self.recorded_guesses.append(make_guess(lo, tag))
        return lo


def _select_min_guess_branch(request: RamRunRequest, settings: Settings) -> Settings:
    limited_settings = attrs.evolve(
        settings, max_steps=min(_MAX_FALLBACK_STEPS, settings.max_steps or _MAX_FALLBACK_STEPS)
    )
    interpreter = _MinGuessInterpreter(request.layout, request.loaded_input.input, limited_settings)
    interpreter.recorded_guesses = []
    trap = interpreter.run_to_completion().trap
    return attrs.evolve(
        limited_settings if trap and trap.fault == STEP_LIMIT_REACHED else settings,
        guesses=tuple(interpreter.recorded_guesses),
    )


def select_branch(request: RamRunRequest, settings: Settings, engine: Engine) -> tuple[Settings, str | None]:
    """Return settings that need no search, and a note if the search found no branch to show."""
    if settings.guesses is not None or "guess" not in get_model_features(request.program):
        return settings, None
    outcome = execute_program(request.layout, request.loaded_input.input, settings, engine)
    fault = outcome.trap and outcome.trap.fault
    if fault == INTERRUPTED:
        raise KeyboardInterrupt
    if fault == TIMED_OUT:
        raise SeekTimeoutError(_SEARCH_TIMEOUT_MESSAGE)
    if outcome.guesses is None:
        return _select_min_guess_branch(request, settings), NO_ACCEPTING_BRANCH_NOTE
    return attrs.evolve(settings, guesses=outcome.guesses), None


def replay_searched_branch(
    request: RamRunRequest, settings: Settings, engine: Engine, result: RunResult, verify: bool
) -> tuple[Settings, RunResult, list[str]]:
    """Replay one branch of the search that produced `result`, and return its settings, its result and notes on it.

    If the run did not search, return `settings` and `result` unchanged.
    """
    if not result.searched:
        return settings, result, []
    if result.guesses is not None:
        settings = attrs.evolve(
            settings, guesses=parse_guesses(request.model_features, result.guesses, request.loaded_input.vertex)
        )
        notes = [_SINGLE_BRANCH_NOTE if result.accepted is False and not result.trap else _MULTIPLE_BRANCHES_NOTE]
    elif result.trap:
        raise SeekTimeoutError(_SEARCH_TIMEOUT_MESSAGE)
    else:
        settings, notes = _select_min_guess_branch(request, settings), [NO_ACCEPTING_BRANCH_NOTE]
    branch_result = execute_request(request, settings, engine, verify)
    if branch_result.peak_bits < result.peak_bits:
        notes.append(f"The peak of the run, {format_quantity(result.peak_bits, 'bit')}, is on another branch.")
    return settings, branch_result, notes
