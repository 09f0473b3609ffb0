"""Execute a run request up to a specified step, to obtain the exact machine state at that step."""

import attrs

from spacebound.api.run import RamRunRequest
from spacebound.machine.engine import Engine, execute_program
from spacebound.machine.errors import LimitError
from spacebound.machine.ir.traps import INTERRUPTED, STEP_LIMIT_REACHED, TIMED_OUT
from spacebound.machine.runtime.outcome import Outcome, Settings
from spacebound.text import format_magnitude


class SeekTimeoutError(LimitError):
    """The timeout expired before the target step. The stopping point is not exact, so there is no state to show."""


def run_until(request: RamRunRequest, settings: Settings, engine: Engine, step: int | None) -> Outcome:
    """Run for `step` steps, or to the end if `step` is None. Raise an exception after Ctrl-C or a timeout."""
    outcome = execute_program(
        request.layout, request.loaded_input.input, attrs.evolve(settings, max_steps=step), engine
    )
    fault = outcome.trap and outcome.trap.fault
    if fault == INTERRUPTED:
        raise KeyboardInterrupt
    if fault == TIMED_OUT:
        raise SeekTimeoutError(
            f"the timeout passed after about {format_magnitude(outcome.counts['steps'])} steps, "
            "before the step that was asked for; give an earlier step or a longer timeout"
        )
    return outcome


def find_emission_step(request: RamRunRequest, settings: Settings, engine: Engine, emission_number: int) -> int:
    """Return the number of steps before the one that writes output value `emission_number`, counted from 1."""
    return run_until(request, attrs.evolve(settings, until_emission=emission_number), engine, None).counts["steps"]


def seek_to_step(request: RamRunRequest, settings: Settings, engine: Engine, step: int) -> Outcome:
    """Return an outcome with the state after `step` steps or, if the run ends sooner, its last state and any trap."""
    settings = attrs.evolve(settings, keep_state=True)
    outcome = run_until(request, settings, engine, step)
    if outcome.trap is None or outcome.trap.fault == STEP_LIMIT_REACHED:
        return attrs.evolve(outcome, trap=None)
    if not outcome.peak.stack:
        raise LimitError(f"the machine cannot start, so it has no state: {outcome.trap.format_message()}")
    # An instruction that traps has no effect, so the last state is the one before it.
    return attrs.evolve(run_until(request, settings, engine, outcome.counts["steps"]), trap=outcome.trap)
