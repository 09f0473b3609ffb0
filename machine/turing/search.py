"""Uniform-cost search of a nondeterministic run's branches, by move count. A repeated configuration is pruned."""

import heapq
import itertools
from typing import NamedTuple

import attrs

from spacebound.machine.ir.traps import Fault, Trap
from spacebound.machine.turing.branch_runner import BranchRunner, TuringOutcome
from spacebound.machine.turing.configuration import Configuration, PauseReason

MAX_SEARCH_BYTES = 2**29
SEARCH_TOO_LARGE = Fault("space", "the search of the branches fills the simulator's memory, at {} configurations")

_CONFIGURATION_OVERHEAD_BYTES = 1000


class _GuessHistory(NamedTuple):
    guess: int
    move_count: int
    parent: _GuessHistory | None


def _compute_checkpoint_interval(moves_since_guess: int) -> int:
    """Return the number of moves until a branch is next recorded. Any constant would eventually detect a cycle."""
    return 1 << min(max(moves_since_guess.bit_length() // 2 + 2, 12), 16)


def _list_guesses(history: _GuessHistory | None) -> list[int]:
    guesses = []
    while history:
        guesses.append(history.guess)
        history = history.parent
    return guesses[::-1]


class BranchSearch:
    """Reports the first branch that traps, or else the shortest that accepts, or else the last to end."""

    def __init__(self, runner: BranchRunner) -> None:
        self._runner, self._roles = runner, runner.machine.roles
        self._frontier: list[tuple[int, int, Configuration, _GuessHistory | None]] = []
        self._sequence_numbers = itertools.count()
        self._min_moves: dict[object, int] = {}
        self._used_bytes = 0
        self._peak = runner.initial_configuration
        self._best_branch: tuple[tuple[int, int], Configuration, _GuessHistory | None] | None = None

    def _compute_state_key(self, configuration: Configuration) -> object:
        """Return the parts of `configuration` that determine later moves. Input text and output are omitted."""
        tapes = zip(self._roles, configuration.tapes, strict=True)
        return (
            configuration.state,
            configuration.coin_count,
            *(tape if role == "work" else tape.head for role, tape in tapes if role != "output"),
        )

    def _enqueue_if_improved(self, configuration: Configuration, history: _GuessHistory | None) -> None:
        key = self._compute_state_key(configuration)
        if configuration.move_count < self._min_moves.get(key, configuration.move_count + 1):
            self._min_moves[key] = configuration.move_count
            texts = (tape.text for role, tape in zip(self._roles, configuration.tapes, strict=True) if role != "input")
            self._used_bytes += _CONFIGURATION_OVERHEAD_BYTES + 2 * sum(map(len, texts))
            heapq.heappush(
                self._frontier, (configuration.move_count, next(self._sequence_numbers), configuration, history)
            )
        else:
            self._record_branch_end(configuration, history, rank=(0, configuration.move_count))

    def _record_branch_end(
        self, configuration: Configuration, history: _GuessHistory | None, rank: tuple[int, int]
    ) -> None:
        if self._best_branch is None or rank > self._best_branch[0]:
            self._best_branch = (rank, configuration, history)

    def _handle_stop(
        self, configuration: Configuration, stop_reason: PauseReason | Trap, history: _GuessHistory | None
    ) -> TuringOutcome | None:
        """Record a branch's stop, and enqueue its successors. Return an outcome if a trap ends the search."""
        if (configuration.cell_count, -configuration.last_growth_move) > (
            self._peak.cell_count,
            -self._peak.last_growth_move,
        ):
            self._peak = configuration
        if isinstance(stop_reason, Trap):
            accepted = True if self._best_branch and self._best_branch[0][0] == 2 else None
            return TuringOutcome(configuration, self._peak, accepted, stop_reason, tuple(_list_guesses(history)))
        if stop_reason == PauseReason.HALTED:
            accepts = self._runner.machine.states[configuration.state].ending == "accept"
            self._record_branch_end(
                configuration,
                history,
                rank=(2, -configuration.move_count) if accepts else (1, configuration.move_count),
            )
        elif stop_reason == PauseReason.OUT_OF_FUEL:
            self._enqueue_if_improved(configuration, history)
        else:
            for guess, rule in enumerate(self._runner.get_applicable_rules(configuration), 1):
                successor, successor_reason = self._runner.apply_rule(configuration, rule)
                successor_history = _GuessHistory(guess, configuration.move_count, history)
                if trap_outcome := self._handle_stop(successor, successor_reason, successor_history):
                    return trap_outcome
        return None

    def search_branches(self, root: Configuration) -> TuringOutcome:
        """Search all branches from `root`, the configuration at the run's first guess."""
        runner = self._runner
        trap_outcome = self._handle_stop(root, PauseReason.GUESS, None)
        while self._frontier and not trap_outcome:
            move_count, _, configuration, history = heapq.heappop(self._frontier)
            if self._used_bytes > MAX_SEARCH_BYTES:
                trap_outcome = self._handle_stop(
                    configuration, Trap(SEARCH_TOO_LARGE, (len(self._min_moves),), (configuration.state,)), history
                )
            elif fault := runner.poll_stop_request(move_count):
                trap_outcome = self._handle_stop(configuration, Trap(fault, (), (configuration.state,)), history)
            elif move_count == self._min_moves[self._compute_state_key(configuration)]:
                runner.stepper.load_configuration(configuration)
                interval = _compute_checkpoint_interval(move_count - history.move_count if history else move_count)
                trap_outcome = self._handle_stop(*runner.run_until_pause(until=move_count + interval), history)
        return attrs.evolve(trap_outcome or self._build_outcome(), host_stats={"configurations": len(self._min_moves)})

    def _build_outcome(self) -> TuringOutcome:
        assert self._best_branch
        _, configuration, history = self._best_branch
        outcome = self._runner.build_outcome(configuration, PauseReason.HALTED, _list_guesses(history))
        machine = self._runner.machine
        has_verdict = machine.is_compiled or machine.has_ending("accept", "reject")
        return attrs.evolve(
            outcome, peak_configuration=self._peak, accepted=bool(outcome.accepted) if has_verdict else None
        )
