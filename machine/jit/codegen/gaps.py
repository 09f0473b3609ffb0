"""Code at the head of a loop that tests a sparse graph's edges, which goes straight to the next neighbour."""

from spacebound.machine.jit.codegen.frames import Frame
from spacebound.machine.jit.codegen.skips import Attempt
from spacebound.machine.jit.llvm.ir import Word
from spacebound.machine.jit.llvm.masked_reductions import emit_bisect_right
from spacebound.machine.jit.passes.plan import LoopPlan

_NO_NEIGHBOUR = 2**32


class GapSkip:
    """A cursor follows the index along one vertex's list. It also answers the test of the trip that it stops at."""

    def __init__(self, frame: Frame, plan: LoopPlan) -> None:
        assert plan.gap
        self.frame, self.plan, self._edge, code = frame, plan, plan.gap, frame.code
        # The cursor is at the first of the vertex's neighbours from `_reached` on. Vertex 0 is none.
        self._vertex, self._reached, self._is_edge = (
            code.declare_local(0),
            code.declare_local(0),
            code.declare_local(0, 1),
        )
        self._cursor, self._end = code.declare_local(0), code.declare_local(0)

    def restart(self) -> None:
        self._vertex.set(0)

    def emit(self) -> None:
        frame, code, inputs = self.frame, self.frame.code, self.frame.unit.inputs
        index = frame.variables.read(self.plan.index).to_word()
        with code.breakable_block() as unguarded:
            attempt = Attempt(frame, self.plan, index - 1, unguarded)
            attempt.check_guards()
            vertex = attempt.value(self._edge.vertex).to_word()
            targets = inputs.load_targets(code, self._edge.reverse)
            # Only after a neighbour does the cursor go on, by a step that need not wait for any load.
            self._cursor.add(1)
            goes_on = self._is_edge.value & vertex.equals(self._vertex.value) & (index - 1).equals(self._reached.value)
            with code.if_then(~goes_on):
                first, end = inputs.load_list_bounds(code, vertex, self._edge.reverse)
                self._cursor.set(first)
                self._end.set(end)
                self._vertex.set(vertex)
                with code.if_then(index > 1, unlikely=True):
                    self._cursor.add(
                        code.call_helper(emit_bisect_right, targets.offset_by(first, 32), end - first, index - 1)
                    )
            neighbour = code.declare_local(_NO_NEIGHBOUR)
            with code.if_then(self._cursor.value < self._end.value):
                neighbour.set(targets.offset_by(self._cursor.value, 32).load(32).resize(64))
                frame.reads_list(self._cursor.value, self._edge.reverse)
            self._reached.set(index)
            with code.breakable_block() as not_skipped:
                attempt.give_up = not_skipped
                self._reached.set(index + attempt.skip(neighbour.value - 1))
            self._is_edge.set(self._reached.value.equals(neighbour.value))
        frame.numbers.release_scratch()

    def answer(self, u: Word, v: Word) -> tuple[Word, Word]:
        """Whether the cursor knows if there is an edge from u to v, and if there is."""
        vertex, index = (v, u) if self._edge.reverse else (u, v)
        return vertex.equals(self._vertex.value) & index.equals(self._reached.value), self._is_edge.value
