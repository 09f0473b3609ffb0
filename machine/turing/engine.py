"""Runs a Turing machine on the selected engine."""

import contextlib
import signal
import threading
from collections.abc import Iterator, Sequence

import attrs

from spacebound.machine.engine import Engine
from spacebound.machine.ir.traps import Trap
from spacebound.machine.jit.options import DEFAULT_JIT_OPTIONS, JitOptions
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.turing.branch_runner import CELL_LIMIT_EXCEEDED, BranchRunner, TuringOutcome, get_cell_limit
from spacebound.machine.turing.configuration import PauseReason, Stepper, build_initial_configuration
from spacebound.machine.turing.jit.tiered_stepper import TieredStepper
from spacebound.machine.turing.reference import ReferenceStepper
from spacebound.machine.turing.search import BranchSearch
from spacebound.machine.turing.transition_table import TuringMachine


@contextlib.contextmanager
def _defer_interrupts(runner: BranchRunner) -> Iterator[None]:
    """Defer Ctrl-C to the end of a move, so that the reported counts are exact."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: setattr(runner, "interrupted", True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def execute_machine(
    machine: TuringMachine,
    words: Sequence[str],
    settings: Settings,
    engine: Engine = "native",
    jit_options: JitOptions = DEFAULT_JIT_OPTIONS,
) -> TuringOutcome:
    """Run `machine` with `words` on its first tapes: the branch that `settings.guesses` selects, or all branches."""
    start, cell_limit = build_initial_configuration(machine, words), get_cell_limit(settings)
    if start.cell_count > cell_limit:
        return TuringOutcome(
            start, start, None, Trap(CELL_LIMIT_EXCEEDED, (start.cell_count, cell_limit), (start.state,))
        )
    stepper: Stepper = (
        ReferenceStepper(machine, settings.seed, cell_limit)
        if engine == "reference"
        else TieredStepper(machine, settings.seed, cell_limit, jit_options, compile_eagerly=bool(settings.optimise))
    )
    runner = BranchRunner(machine, start, settings, stepper)
    with _defer_interrupts(runner):
        if settings.guesses is None:
            stepper.load_configuration(start)
            configuration, stop_reason = runner.run_until_pause()
            outcome = (
                BranchSearch(runner).search_branches(configuration)
                if stop_reason == PauseReason.GUESS
                else runner.build_outcome(configuration, stop_reason)
            )
            if stop_reason == PauseReason.HALTED and machine.is_compiled and "guess" in machine.model_features:
                # As on the RAM, a program that can guess rejects unless it accepts, even before its first guess.
                outcome = attrs.evolve(outcome, accepted=bool(outcome.accepted))
        else:
            outcome = runner.replay_guesses([guess.number for guess in settings.guesses])
    return attrs.evolve(outcome, host_stats={**outcome.host_stats, "compile": stepper.compile_seconds})
