"""Static guesses at what functions cost. They choose among exact strategies, so a bad guess only loses time."""

import math
from collections.abc import Iterator

from spacebound.machine.analysis.induction_variables import compute_max_trip_count, find_induction_slots
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.frame_layout import Bounds, ProgramLayout
from spacebound.machine.runtime.inputs import count_words_for_bits
from spacebound.machine.runtime.outcome import MAX_DEPTH
from spacebound.machine.sizes.expressions import collect_free_names

_UNKNOWN_TRIPS = 64
_MOST_GUESSED_WORDS = 8


def _log_sum(logs: list[float]) -> float:
    most = max(logs, default=0.0)
    return most + math.log2(sum(2 ** (each - most) for each in logs) or 1)


class Costs:
    """`log_steps` is the base-2 logarithm of each function's steps. `repeated` functions may be called twice."""

    def __init__(self, layout: ProgramLayout, calls: ProgramAnalysis) -> None:
        self._layout, self._calls = layout, calls
        self.log_steps: dict[str, float] = {}
        self.repeated = set(calls.recursive)
        # Those of them that are called in one place, with the counter of each loop around it.
        self._ever_new = set[str]()
        called = set()
        for component in reversed(calls.components):
            for name in component:
                for callee, looped, counted in self._sites(name):
                    if callee in called or callee in calls.recursive or name in self.repeated or not counted:
                        self.repeated.add(callee)
                        self._ever_new.discard(callee)
                    elif looped:
                        self.repeated.add(callee)
                        self._ever_new.add(callee)
                    called.add(callee)
        for component in calls.components:
            work = [self._work(name) for name in component]
            once = _log_sum([times + self.log_steps.get(callee, 0) for each in work for callee, times in each])
            branching = sum(_log_sum([times for callee, times in each if callee in component]) for each in work)
            depth = max(map(self._depth, component)) if component[0] in calls.recursive else 1
            self.log_steps |= dict.fromkeys(component, once + branching * depth + math.log2(depth))

    def _sites(self, name: str) -> Iterator[tuple[str, bool, bool]]:
        """For each call: of what, whether it is in a loop, and whether it passes a counter of each such loop."""
        flow, frame = self._calls.function_analyses[name], self._layout.frames[name]
        for start in flow.blocks:
            for _, callee, *passed in (
                each.operands for _, each in flow.iter_instructions([start]) if each.op == "call"
            ):
                around = [find_induction_slots(frame, flow, loop) for loop in flow.get_enclosing_loops(start)]
                yield str(callee), bool(around), all(any(slot.name in passed for slot in each) for each in around)

    def is_never_looked_up(self, name: str) -> bool:
        """Calls for one vertex after another can still be worked out together."""
        vertices = Bounds(1, self._layout.sizes["n"])
        return name in self._ever_new and all(slot.bounds != vertices for slot in self._layout.frames[name].arguments)

    def _work(self, name: str) -> list[tuple[str, float]]:
        """For each instruction, what it calls (if anything) and the logarithm of how often it runs."""
        flow, frame = self._calls.function_analyses[name], self._layout.frames[name]
        log_times = dict.fromkeys(flow.blocks, 0.0)
        for loop in flow.loops:
            log_trips = math.log2(max(2, compute_max_trip_count(frame, flow, loop) or _UNKNOWN_TRIPS))
            for start in loop.blocks:
                log_times[start] += log_trips
        return [
            (str(each.operands[1]) if each.op == "call" else "", log_times[start])
            for start in flow.blocks
            for _, each in flow.iter_instructions([start])
        ]

    def _depth(self, name: str) -> int:
        frame = self._layout.frames[name]
        measured = collect_free_names(frame.function.measure or 0)
        counts = [slot.bounds.value_count for slot in frame.arguments if slot.name in measured or not measured]
        return max(1, min(sum(counts) if measured else min(counts, default=1), MAX_DEPTH))

    def worth_a_table(self, name: str, min_steps: int) -> bool:
        costly = name in self._calls.recursive or self.log_steps[name] > math.log2(min_steps)
        return costly and name in self.repeated

    def counter_words(self, too_few: int | None, spare_is_free: bool) -> int:
        """The length of a counter in a run with summaries. A guess for a recursion may be far too long."""
        guess = count_words_for_bits(int(self.log_steps[self._layout.entry_frame.function.name]) + 56)
        if too_few is None:
            return max(2, min(guess, _MOST_GUESSED_WORDS) if self._calls.recursive else guess)
        return min(guess, (128 if spare_is_free else 4) * too_few) if guess > too_few else 2 * too_few
