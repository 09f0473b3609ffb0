"""`spacebound.state` for a Turing machine."""

import attrs

from spacebound.api.outcome_decoder import decode_output_tape
from spacebound.api.results.turing import TuringState
from spacebound.api.seek import SeekTimeoutError
from spacebound.api.turing.run_request import TuringRunRequest
from spacebound.machine.engine import Engine
from spacebound.machine.ir.traps import INTERRUPTED, TIMED_OUT
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.turing.branch_runner import MOVE_LIMIT_REACHED, TuringOutcome, get_cell_limit
from spacebound.machine.turing.formats.text_writer import format_action
from spacebound.machine.turing.reference import ReferenceStepper
from spacebound.machine.turing.transition_table import Rule, TuringMachine
from spacebound.text import format_magnitude


def execute_or_raise(request: TuringRunRequest, settings: Settings, engine: Engine) -> TuringOutcome:
    """Execute the machine. Raise `KeyboardInterrupt` after Ctrl-C, and `SeekTimeoutError` after a timeout."""
    outcome = request.run_machine(settings, engine)
    if outcome.trap and outcome.trap.fault == INTERRUPTED:
        raise KeyboardInterrupt
    if outcome.trap and outcome.trap.fault == TIMED_OUT:
        raise SeekTimeoutError(
            f"the timeout passed after about {format_magnitude(outcome.final_configuration.move_count)} moves, "
            "before the move that was asked for; give an earlier move, a branch or a longer timeout"
        )
    return outcome


def select_branch(outcome: TuringOutcome, settings: Settings) -> tuple[Settings, str | None]:
    """Return settings that replay the branch of `outcome` without a search, and a note on which branch it is."""
    settings = attrs.evolve(settings, guesses=tuple(Guess(choice) for choice in outcome.guesses))
    if not outcome.was_searched:
        return settings, None
    if outcome.trap or outcome.accepted:
        return settings, f"This is one branch of many: the first that {'traps' if outcome.trap else 'accepts'}."
    return settings, "No branch accepts. This is the last that the search followed; --guesses names another."


def _format_rule(machine: TuringMachine, rule: Rule) -> str:
    return f"{format_action(rule)}  {machine.states[rule.target].name}"


def compute_turing_state(request: TuringRunRequest, settings: Settings, engine: Engine, step: int) -> TuringState:
    machine, note = request.machine, None
    if settings.guesses is None and "guess" in request.model_features:
        settings, note = select_branch(execute_or_raise(request, settings, engine), settings)
    outcome = execute_or_raise(request, attrs.evolve(settings, max_steps=step), engine)
    configuration = outcome.final_configuration
    state = machine.states[configuration.state]
    reached_step = outcome.trap and outcome.trap.fault == MOVE_LIMIT_REACHED
    stepper = ReferenceStepper(machine, settings.seed, get_cell_limit(settings))
    stepper.load_configuration(configuration)
    return TuringState(
        step=configuration.move_count,
        state=state.name,
        cells=configuration.cell_count,
        tapes=request.snapshot_tapes(configuration),
        rules=tuple(_format_rule(machine, rule) for rule in stepper.get_applicable_rules()),
        origin=state.origin,
        coins_read=configuration.coin_count,
        guesses=list(outcome.guesses),
        output=decode_output_tape(request.extract_output(configuration), request.loaded_input),
        accepted=outcome.accepted,
        note=note,
        status="running" if reached_step else "trap" if outcome.trap else "halted",
        trap=request.build_trap_report(outcome.trap) if outcome.trap and not reached_step else None,
    )
