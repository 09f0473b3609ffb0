"""Runs one branch of a machine under the resource limits. Both engines and the branch search use it."""

import math
import time
from collections.abc import Mapping, Sequence

import attrs

from spacebound.machine.ir.traps import INTERRUPTED, TIMED_OUT, Fault, Trap
from spacebound.machine.runtime.guesses import MISSING_GUESS, make_guess_range_fault
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.turing.configuration import Configuration, PauseReason, Stepper
from spacebound.machine.turing.reference import ReferenceStepper
from spacebound.machine.turing.transition_table import Rule, TuringMachine

# The simulator's limits, which trap. A user may raise the move limit, and compiled machines are exempt from it.
MAX_CELLS = 10**7
DEFAULT_MOVE_LIMIT = 10**9

CELL_LIMIT_EXCEEDED = Fault("space", "this needs {} cells, and the limit is {}")
MOVE_LIMIT_REACHED = Fault("steps", "the limit of {} moves is reached")
DEFAULT_MOVE_LIMIT_REACHED = Fault(
    "steps", "the machine has not halted after {} moves, the default limit; --max-steps sets another"
)
HEAD_LIMIT_REACHED = Fault(
    "space", "the head of tape {} has gone {} cells beyond the word, which is the simulator's limit"
)

_REPORT_INTERVAL_SECONDS = 0.2


@attrs.frozen
class TuringOutcome:
    """The result of a run. `final_configuration` and `guesses` describe one branch.

    `peak_configuration` is where the maximum cell count over all branches was first reached. A guess is a 1-based index
    into the applicable rules. A trap's `stack` holds only its state. `host_stats` describes the simulator, not the
    simulated machine.
    """

    final_configuration: Configuration
    peak_configuration: Configuration
    accepted: bool | None
    trap: Trap | None
    guesses: tuple[int, ...] = ()
    host_stats: Mapping[str, float] = attrs.field(factory=dict, eq=False)

    @property
    def was_searched(self) -> bool:
        return "configurations" in self.host_stats


def get_cell_limit(settings: Settings) -> int:
    """Return the lowest space limit. `settings.max_bits`, although meant for the RAM, also counts as cells."""
    return min(limit for limit in (settings.max_cells, settings.max_bits, MAX_CELLS) if limit is not None)


class BranchRunner:
    """Runs a `Stepper` from one guess to the next."""

    def __init__(
        self, machine: TuringMachine, initial_configuration: Configuration, settings: Settings, stepper: Stepper
    ) -> None:
        self.machine, self.initial_configuration, self.stepper = machine, initial_configuration, stepper
        self._settings, self._cell_limit = settings, get_cell_limit(settings)
        self._reference_stepper = ReferenceStepper(machine, settings.seed, self._cell_limit)
        self._move_limit, self._move_limit_fault = settings.max_steps, MOVE_LIMIT_REACHED
        if settings.max_steps is None and not machine.is_compiled:
            self._move_limit, self._move_limit_fault = DEFAULT_MOVE_LIMIT, DEFAULT_MOVE_LIMIT_REACHED
        self._max_head_distance = len(initial_configuration.tapes[0].text) + MAX_CELLS
        self._uncharged_tapes = [tape for tape, role in enumerate(machine.roles) if role != "work"]
        self._last_report_time = time.monotonic()
        self._deadline = self._last_report_time + (math.inf if settings.timeout is None else settings.timeout)
        self.interrupted = False

    def run_until_pause(self, until: float = math.inf) -> tuple[Configuration, PauseReason | Trap]:
        """Run until a halt, a guess, a trap, or the move count `until`."""
        stepper, fault = self.stepper, None
        move_limit = math.inf if self._move_limit is None else max(self._move_limit, 0)
        while True:
            heads = stepper.get_head_positions()
            head_margin, tape = min(
                ((self._max_head_distance - abs(heads[index]), index) for index in self._uncharged_tapes),
                default=(2**62, 0),
            )
            pause_reason = stepper.run_moves(int(min(head_margin, min(move_limit, until) - stepper.move_count)))
            if pause_reason != PauseReason.OUT_OF_FUEL:
                break
            values: tuple[int, ...] = ()
            if stepper.move_count >= move_limit:
                fault, values = self._move_limit_fault, (int(move_limit),)
            elif not head_margin:
                fault, values = HEAD_LIMIT_REACHED, (tape + 1, MAX_CELLS)
            if fault or stepper.move_count >= until or (fault := self.poll_stop_request(stepper.move_count)):
                break
        configuration = stepper.get_configuration()
        ending = self.machine.states[configuration.state].ending
        if fault:
            return configuration, Trap(fault, values, (configuration.state,))
        if pause_reason == PauseReason.CELL_LIMIT:
            return self.apply_rule(configuration, self.get_applicable_rules(configuration)[0])
        return configuration, Trap(ending, (), (configuration.state,)) if isinstance(ending, Fault) else pause_reason

    def poll_stop_request(self, move_count: int) -> Fault | None:
        now = time.monotonic()
        if self._settings.progress and now > self._last_report_time + _REPORT_INTERVAL_SECONDS:
            self._last_report_time = now
            self._settings.progress(move_count)
        return INTERRUPTED if self.interrupted else TIMED_OUT if now > self._deadline else None

    def get_applicable_rules(self, configuration: Configuration) -> list[Rule]:
        self._reference_stepper.load_configuration(configuration)
        return self._reference_stepper.get_applicable_rules()

    def apply_rule(self, configuration: Configuration, rule: Rule) -> tuple[Configuration, PauseReason | Trap]:
        """Make one move from `configuration` by `rule`."""
        self._reference_stepper.load_configuration(configuration)
        if self._reference_stepper.apply_rule(rule):
            return self._reference_stepper.get_configuration(), PauseReason.OUT_OF_FUEL
        cell_count = self._reference_stepper.count_cells_after(rule)
        return configuration, Trap(CELL_LIMIT_EXCEEDED, (cell_count, self._cell_limit), (configuration.state,))

    def build_outcome(
        self, configuration: Configuration, stop_reason: PauseReason | Trap, guesses: Sequence[int] = ()
    ) -> TuringOutcome:
        if isinstance(stop_reason, Trap):
            return TuringOutcome(configuration, configuration, None, stop_reason, tuple(guesses))
        return TuringOutcome(configuration, configuration, self._get_verdict(configuration.state), None, tuple(guesses))

    def _get_verdict(self, state_index: int) -> bool | None:
        """Return the verdict. A stuck state rejects if the machine is compiled or has an accept or halt state."""
        ending = self.machine.states[state_index].ending
        if ending is None and (self.machine.is_compiled or self.machine.has_ending("accept", "halt")):
            return False
        return ending == "accept" if ending in ("accept", "reject") else None

    def replay_guesses(self, guesses: Sequence[int | None]) -> TuringOutcome:
        """Run the branch that `guesses` selects."""
        configuration, used_guesses = self.initial_configuration, list[int]()
        while True:
            self.stepper.load_configuration(configuration)
            configuration, stop_reason = self.run_until_pause()
            if stop_reason == PauseReason.GUESS:
                rules = self.get_applicable_rules(configuration)
                if len(used_guesses) == len(guesses):
                    stop_reason = Trap(MISSING_GUESS, (len(used_guesses) + 1,), (configuration.state,))
                elif not 1 <= (guess := guesses[len(used_guesses)] or 0) <= len(rules):
                    stop_reason = Trap(
                        make_guess_range_fault("int"), (len(used_guesses) + 1, 1, len(rules)), (configuration.state,)
                    )
                else:
                    used_guesses.append(guess)
                    configuration, stop_reason = self.apply_rule(configuration, rules[guess - 1])
            if stop_reason != PauseReason.OUT_OF_FUEL:
                return self.build_outcome(configuration, stop_reason, used_guesses)
