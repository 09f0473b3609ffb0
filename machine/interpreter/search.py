"""The reference engine's search over guesses: breadth-first within each call, with its outcomes memoized.

    f:  guess x, 1, 4; mod x, x, 2; return x        four branches, but two outcomes: 1 (guess 1) and 0 (guess 2)

The caller continues once for each outcome of `f`, and a later call of `f` with the same inputs reuses them.
"""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from spacebound.machine.analysis.choice_points import ChoicePoints
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.errors import LimitError
from spacebound.machine.interpreter.reference import ReferenceInterpreter, TrapSignal
from spacebound.machine.ir.instructions import COIN_HEAD, STREAM_HEAD
from spacebound.machine.ir.program import Tag
from spacebound.machine.ir.traps import INTERRUPTED, TIMED_OUT, Trap
from spacebound.machine.runtime import search_result
from spacebound.machine.runtime.guesses import Guess, make_guess
from spacebound.machine.runtime.outcome import Peak

# Python's objects are large, so `MAX_VALUES` is about 2 GiB. The overhead per configuration is in values too.
MAX_VALUES, _CONFIGURATION_OVERHEAD = 30_000_000, 8

type SavedValues = tuple[Any, ...]


class _Trail(NamedTuple):
    """A linked list of the choices made in one call. `last_choice` is a guess, or the trail of a whole nested call."""

    parent: _Trail | None
    last_choice: Guess | _Trail | None


class _BranchOutcome(NamedTuple):
    """How a branch of a call ends: it `accepts`, or returns `result` with `outputs` in the variables it may modify."""

    accepts: bool
    result: int | None = None
    outputs: SavedValues = ()


class _CallMemo(NamedTuple):
    """The `outcomes` of a call, and its maximum space and depth on any branch, relative to its first instruction."""

    outcomes: dict[_BranchOutcome, _Trail | None]
    relative_peak_bits: int
    relative_depth: int


class _BranchEnded(Exception):
    """The current branch ended with `outcome`, which is None if the branch rejects or never halts."""

    def __init__(self, outcome: _BranchOutcome | None) -> None:
        self.outcome = outcome


class _OnlyBranchFailed(Exception):
    """The branch halted without accepting, and no guess had a second value."""


# Calls nest too deeply for Python's stack, so a search yields the coroutine of a callee, and is sent its memo.
type _SearchCoroutine = Generator[_SearchCoroutine, _CallMemo, _CallMemo]


def _flatten_trails(trails: list[_Trail | None]) -> tuple[Guess, ...]:
    reversed_guesses: list[Guess] = []
    pending: list[Guess | _Trail | None] = list(trails)
    while pending:
        if isinstance(choice := pending.pop(), Guess):
            reversed_guesses.append(choice)
        elif choice:
            pending += choice
        if len(reversed_guesses) > search_result.MAX_GUESSES:
            raise search_result.make_guess_limit_error()
    return tuple(reversed(reversed_guesses))


class ReferenceSearch(ReferenceInterpreter):
    def search_branches(self) -> search_result.SearchResult:
        self._choices = ChoicePoints(ProgramAnalysis(self.layout.program))
        self._call_memos: dict[object, _CallMemo] = {}
        # One trail for each call that is being searched. Their concatenation is the current branch.
        self._trails: list[_Trail | None] = []
        self._max_bits = self._max_depth = self._configuration_count = self._value_count = self._guess_offset = 0
        self._start_time = self._last_report_time = time.monotonic()
        self._has_branched = False
        branch, stop_trap = None, None
        try:
            accepting_trails = list(self._run_trampoline(self._search_call()).outcomes.values())
            branch = _flatten_trails(accepting_trails) if accepting_trails else None
        except _OnlyBranchFailed:
            with suppress(LimitError):  # The verdict does not depend on a branch that is too long to run.
                branch = _flatten_trails(self._trails)
        except TrapSignal as signal:
            timed_out = signal.trap.fault == TIMED_OUT
            branch, stop_trap = (None, signal.trap) if timed_out else (_flatten_trails(self._trails), None)
        except KeyboardInterrupt:
            stop_trap = Trap(INTERRUPTED, (), (0,))
        bits, _, frame, pc = self._peak
        peak = Peak(bits, None, frame.get_call_stack(pc))
        return search_result.SearchResult(branch, peak, stop_trap, {"configurations": self._configuration_count})

    @staticmethod
    def _run_trampoline(root: _SearchCoroutine) -> _CallMemo:
        stack: list[_SearchCoroutine] = [root]
        memo: Any = None
        while stack:
            try:
                stack.append(stack[-1].send(memo))
                memo = None
            except StopIteration as stop:
                stack.pop()
                memo = stop.value
        assert isinstance(memo, _CallMemo)
        return memo

    def _search_call(self) -> _SearchCoroutine:
        """Search all branches of the call whose frame has just been pushed, and return its memo."""
        frame, space_bits, depth = self._top_frame, self.space_bits, self.depth
        function_name = frame.frame_layout.function.name
        outer_high_water, (self._max_bits, self._max_depth) = (self._max_bits, self._max_depth), (space_bits, depth)
        outcomes: dict[_BranchOutcome, _Trail | None] = {}
        visited: set[tuple[int, SavedValues]] = set()
        queue: deque[tuple[int, SavedValues, _Trail | None]] = deque()
        choice_keys = {
            frame.frame_layout.start_address + position: self._choices.get_choice_key(function_name, position)
            for position in self._choices.points[function_name]
        }

        def advance_branch() -> None:
            try:
                self._run_to_choice(choice_keys)
                if (configuration := (self.pc, self._save_values(choice_keys[self.pc]))) not in visited:
                    self._count_configuration(configuration[1])
                    visited.add(configuration)
                    queue.append((*configuration, self._trails[-1]))
            except _BranchEnded as signal:
                if signal.outcome:
                    outcomes.setdefault(signal.outcome, self._trails[-1])

        def restore_branch(pc: int, values: SavedValues, trail: _Trail | None) -> None:
            self._top_frame, self.space_bits, self.depth = frame, space_bits, depth
            self.pc, self._trails[-1] = pc, trail
            self._restore_values(choice_keys[pc], values)

        self._trails.append(None)
        advance_branch()
        while queue:
            pc, values, trail = queue.popleft()
            restore_branch(pc, values, trail)
            if self.layout.code[pc][1].op == "guess":
                for _ in self._iter_guesses():
                    advance_branch()
                    restore_branch(pc, values, trail)
                continue
            self.execute_step()
            callee, key = self._top_frame, self._compute_call_key()
            if not (memo := self._look_up_memo(key)):
                memo = self._call_memos[key] = yield self._search_call()
            for outcome, callee_trail in memo.outcomes.items():
                restore_branch(pc, values, _Trail(trail, callee_trail))
                if outcome.accepts:
                    outcomes.setdefault(outcome, self._trails[-1])
                    continue
                self._top_frame, self.space_bits, self.depth = callee, space_bits + callee.frame_layout.bits, depth + 1
                self._restore_values(self._choices.get_outputs(callee.frame_layout.function.name), outcome.outputs)
                super().leave_function(outcome.result)
                self.pc = self._next_pc
                advance_branch()
        self._trails.pop()
        memo = _CallMemo(outcomes, self._max_bits - space_bits, self._max_depth - depth)
        self._update_high_water(*outer_high_water)
        return memo

    def _iter_guesses(self) -> Iterator[None]:
        """Execute the `guess` once for each value. `choose_guess` records whether there is a next value."""
        self._guess_offset, self._has_next_guess = 0, True
        while self._has_next_guess:
            self.execute_step()
            yield
            self._guess_offset += 1

    def _compute_call_key(self) -> object:
        name = self._top_frame.frame_layout.function.name
        aliased = tuple(self.read_variable(a) is self.read_variable(b) for a, b in self._choices.get_alias_pairs(name))
        return name, self._save_values(self._choices.get_inputs(name)), aliased

    def _look_up_memo(self, key: object) -> _CallMemo | None:
        """Return the memo for `key`, or None if it is absent or the call would set a new peak or exceed `max_depth`.

        Such a call is searched again, to find the stack on which that happens.
        """
        if memo := self._call_memos.get(key):
            space_bits, depth = self.space_bits + memo.relative_peak_bits, self.depth + memo.relative_depth
            if space_bits <= self._peak[0] and depth <= self.settings.max_depth:
                self._update_high_water(space_bits, depth)
                return memo
        return None

    def _update_high_water(self, space_bits: int, depth: int) -> None:
        self._max_bits, self._max_depth = max(self._max_bits, space_bits), max(self._max_depth, depth)

    def _run_to_choice(self, choice_addresses: Iterable[int]) -> None:
        """Run until `pc` is in `choice_addresses`, or raise `_BranchEnded`.

        An infinite loop is detected by Brent's algorithm, which saves the state after 64, 128, 256... steps.
        """
        self._searched_frame = self._top_frame
        steps, fingerprint, saved_state = 0, None, None
        while True:
            if self.counts["steps"] % 64 == 0:
                self._poll_timeout_and_progress()
            if self.pc in choice_addresses:
                return
            self.execute_step()
            steps += 1
            if (
                fingerprint
                and self.pc == fingerprint[0]
                and self._compute_fingerprint() == fingerprint
                and self.capture_state() == saved_state
            ):
                raise _BranchEnded(None)
            if steps >= 64 and steps.bit_count() == 1:
                fingerprint, saved_state = self._compute_fingerprint(), self.capture_state()

    def _compute_fingerprint(self) -> tuple[int, int, list[int]]:
        """Return a part of the configuration that is cheap to compare."""
        registers = [value for value in self._top_frame.values.values() if isinstance(value, int)]
        return self.pc, self.counts["coin"], registers

    def _poll_timeout_and_progress(self) -> None:
        settings, now = self.settings, time.monotonic()
        self.trap_unless(settings.timeout is None or now - self._start_time <= settings.timeout, TIMED_OUT)
        if settings.progress and now - self._last_report_time > 0.2:
            settings.progress(self.counts["steps"])
            self._last_report_time = now

    def _count_configuration(self, values: SavedValues) -> None:
        self._configuration_count += 1
        self._value_count += _CONFIGURATION_OVERHEAD + sum(
            1 if isinstance(value, int) else _CONFIGURATION_OVERHEAD + 2 * len(value) for value in values
        )
        if self._value_count > MAX_VALUES:
            raise search_result.make_memory_limit_error(self._configuration_count, self._peak[0])

    def _save_values(self, names: Iterable[str]) -> SavedValues:
        def save_value(name: str) -> object:
            if name in (COIN_HEAD, STREAM_HEAD):
                return self.counts["coin"] if name == COIN_HEAD else self._unread_count
            if isinstance(content := self.read_variable(name), int):
                return content
            return frozenset(cell for cell in content.items() if cell[1] != self.get_slot(name).bounds.lo)

        return tuple(map(save_value, names))

    def _restore_values(self, names: Iterable[str], values: SavedValues) -> None:
        for name, value in zip(names, values, strict=True):
            if name == COIN_HEAD:
                self.counts["coin"] = value
            elif name == STREAM_HEAD:
                self._unread_count = value
            elif isinstance(value, int):
                self.write_register(name, value)
            else:
                # Update in place, because other frames may alias the array.
                self.read_variable(name).clear()
                self.read_variable(name).update(value)

    def choose_guess(self, lo: int, hi: int, tag: Tag) -> int:
        value = lo + self._guess_offset
        self._has_next_guess, self._trails[-1] = value < hi, _Trail(self._trails[-1], make_guess(value, tag))
        self._has_branched |= self._has_next_guess
        return value

    def write_output(self, value: int, tag: Tag) -> None:
        """Discard `value`: the output comes from the replay of the one reported branch."""

    def enter_function(self, destination: str, function: str, arguments: list[Any]) -> None:
        super().enter_function(destination, function, arguments)
        self._update_high_water(self.space_bits, self.depth)

    def halt_with_verdict(self, accepted: bool) -> None:
        if not (accepted or self._has_branched):
            raise _OnlyBranchFailed
        raise _BranchEnded(_BranchOutcome(accepts=True) if accepted else None)

    def leave_function(self, value: int | None) -> None:
        if self._top_frame is not self._searched_frame:
            return super().leave_function(value)
        if not self.depth:
            return self.halt_with_verdict(accepted=False)
        outputs = self._choices.get_outputs(self._top_frame.frame_layout.function.name)
        raise _BranchEnded(_BranchOutcome(False, value, self._save_values(outputs)))
