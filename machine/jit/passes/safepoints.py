"""Where code listens for the host: often enough that a run stops promptly, and seldom enough to leave loops plain."""

import math
from collections.abc import Iterable, Mapping

from spacebound.machine.analysis.induction_variables import compute_max_trip_count
from spacebound.machine.analysis.loops import Loop
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.jit.llvm.integers import REGISTER_WORDS
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.runtime.calling_convention import CallingConvention, count_value_words
from spacebound.machine.jit.runtime.inputs import GraphShape
from spacebound.machine.runtime.inputs import count_words_for_bits
from spacebound.machine.runtime.outcome import count_output_words

# A loop of at most this many steps has no safepoint.
_FEW_STEPS = 2**9


class Polls:
    """One function listens `on_entry`, on `each_trip` of the loops with those heads, and `before` those others.

    A call takes at most `longest` steps, where clearing a word of the frame, or searching one of a row, counts as one.
    `callees` has the polls of the functions that it calls, but for those that call it back.
    """

    def __init__(
        self,
        convention: CallingConvention,
        calls: ProgramAnalysis,
        callees: Mapping[str, Polls],
        graph: GraphShape,
        options: JitOptions,
    ) -> None:
        self._interval = options.safepoint_interval_steps
        self._search_steps = 0 if graph.has_adjacency_lists else count_words_for_bits(graph.n)
        self._frame, self._flow, self._callees = convention.frame, calls.function_analyses[convention.name], callees
        code = self._frame.function.code
        literals = [each for instruction in code for each in instruction.operands if isinstance(each, int)]
        lengths = [count_value_words(slot.bounds) for slot in self._frame.visible_slots.values()]
        self.has_limbs = max([0, *lengths, *map(count_output_words, literals)]) > REGISTER_WORDS

        # The steps that each block stands for. An inner loop's are those of its head.
        self._steps = {start: self._block_steps(start) for start in self._flow.blocks}
        steps = {loop: self._fold(loop) for loop in reversed(self._flow.loops)}
        self.longest = convention.arena_words + self._total(self._flow.blocks)

        self.each_trip = {loop.head for loop in steps if steps[loop] >= self._interval}
        short = [loop for loop in steps if _FEW_STEPS < steps[loop] < self._interval]
        self.before = {loop.head for loop in short} - {start for loop in short for start in loop.blocks - {loop.head}}
        fans_out = [each.op for each in code].count("call") > 1 and self.longest > _FEW_STEPS
        self.on_entry = fans_out or convention.arena_words > _FEW_STEPS

    def _block_steps(self, start: int) -> float:
        called = [str(each.operands[1]) for _, each in self._flow.iter_instructions([start]) if each.op == "call"]
        if self.has_limbs or not all(name in self._callees for name in called):
            return math.inf
        own = sum(1 + (each.op == "neighbor") * self._search_steps for _, each in self._flow.iter_instructions([start]))
        return own + sum(self._callees[name].longest for name in called)

    def _total(self, blocks: Iterable[int]) -> float:
        return sum(self._steps[start] for start in blocks)

    def _fold(self, loop: Loop) -> float:
        trips = compute_max_trip_count(self._frame, self._flow, loop)
        steps = math.inf if trips is None else min(max(1, trips), self._interval) * self._total(loop.blocks)
        self._steps |= dict.fromkeys(loop.blocks, 0) | {loop.head: steps if steps < self._interval else math.inf}
        return steps
