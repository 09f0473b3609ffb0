"""Code that finds how far a planned loop's plain trips go, and the answers to their tests."""

import operator
from collections.abc import Callable
from functools import partial, reduce

from spacebound.machine.jit.codegen.frames import Frame
from spacebound.machine.jit.codegen.weights import Weights
from spacebound.machine.jit.llvm.bitsets import Mask, emit_compare_cells
from spacebound.machine.jit.llvm.integers import NEGATED_RELATIONS, BoundedInteger
from spacebound.machine.jit.llvm.ir import LINE_WORDS, Pointer, Word
from spacebound.machine.jit.llvm.masked_reductions import IterationRange, SparseIterationRange
from spacebound.machine.jit.memo.calls import Entry
from spacebound.machine.jit.memo.run_columns import RunColumn
from spacebound.machine.jit.memo.sparse_columns import SparseColumn
from spacebound.machine.jit.passes.plan import Fork, LoopPlan, Tree, assuming_not, is_steady
from spacebound.machine.jit.passes.symbols import (
    Compares,
    Edge,
    Fixed,
    Holds,
    IndexTest,
    Lane,
    LaneTest,
    Returns,
    Rivals,
    Site,
    Test,
)
from spacebound.machine.jit.runtime.cells import CellStorage
from spacebound.machine.jit.runtime.inputs import get_max_degree
from spacebound.machine.runtime.inputs import count_words_for_bits


class StretchFinder:
    """The stretch is positions start <= p < stop, where position p is the trip with index p + 1."""

    def __init__(self, frame: Frame, plan: LoopPlan, start: Word, give_up: str) -> None:
        self.frame, self.plan, self.start, self.give_up = frame, plan, start, give_up
        self.code, self.numbers, self.unit = frame.code, frame.numbers, frame.unit
        self.variables = frame.variables
        self.stop = self.code.make_word(self.variables.slot(plan.index).bounds.hi)
        self._most_trips = max(1, self.variables.slot(plan.index).bounds.hi)
        self._values: dict[Fixed, BoundedInteger] = {}
        self._entries: dict[Site, Entry] = {}
        self._columns = {site: self.unit.column(plan, site) for site in plan.sites if site.indexed}
        self._opened: dict[Site, Pointer] = {}
        self._masks: dict[Test, Mask] = {}
        self._rows: list[Pointer] = []
        self._lists: dict[Test, tuple[Pointer, Word]] = {}
        self._weights = Weights(self.code, self.unit.inputs, self.value, self._home)

    def check_guards(self) -> None:
        """After this, the `value` of any term of the plan is safe to compute."""
        for path in self.plan.paths:
            for guard in path.guards:
                self._need(self.value(guard).to_condition())

    def _find(self, latest_stop: Word | None) -> None:
        self._bound_stretch(latest_stop)
        self._masks |= {test: self._mask(test) for test in self.plan.tests if not isinstance(test, Rivals)}
        self._find_stop()
        self._need(self.stop > self.start)
        self._extremes = {test.register: self._follow(test) for test in self.plan.tests if isinstance(test, Rivals)}

    def _need(self, condition: Word) -> None:
        self.code.jump_if(~condition, self.give_up, unlikely=True)

    def _within(self, value: BoundedInteger, lo: int | None, hi: int | None) -> BoundedInteger:
        inside, narrowed = value.test_range(lo, hi)
        self._need(inside.to_condition())
        return narrowed

    def value(self, term: Fixed) -> BoundedInteger:
        if isinstance(term, int):
            return self.numbers.coerce_integer(term)
        if term not in self._values:
            self._values[term] = self._compute(term.op, *term.operands)
        return self._values[term]

    def _compute(self, op: str, a: Fixed, *rest: int) -> BoundedInteger:
        if isinstance(a, str):
            return self.variables.read_cell(a, self.value(*rest)) if rest else self.variables.read(a)
        if isinstance(a, Site):
            result = self._entry(a).result(self.numbers)
            assert result is not None
            return result
        if op == "within":
            return self._within(self.value(a), *rest)
        if op == "at_most":
            return self.value(a).clamp_to_max(*rest)
        if op == "degree":
            degree = self.unit.inputs.load_degree(self.code, self.value(a).to_word())
            return self.numbers.make_integer(0, get_max_degree(self.unit.layout), degree)
        if op == "computed":
            self.value(a)
            return self.numbers.coerce_integer(1)
        left, right = self.value(a), self.value(*rest)
        if op == "edge":
            return self.numbers.make_integer(
                0, 1, self.unit.inputs.emit_edge_test(self.code, left.to_word(), right.to_word())
            )
        operation: Callable[[BoundedInteger, BoundedInteger], BoundedInteger] = getattr(operator, op)
        return operation(left, right)

    def _word(self, term: Fixed) -> Word:
        return self._within(self.value(term), -(2**62), 2**62).to_word()

    def _fixed_arguments(self, site: Site) -> list[BoundedInteger]:
        return [self.value(argument) for argument in site.arguments if argument is not None]

    def _entry(self, site: Site) -> Entry:
        if site not in self._entries:
            self._entries[site] = self.unit.summaries[site.callee].lookup(self.code, self._fixed_arguments(site))
            self._need(self._entries[site].present())
        return self._entries[site]

    def _bound_stretch(self, latest_stop: Word | None) -> None:
        """End the stretch where the index would leave a range, pass a threshold, or outrun a column."""
        plan, least, most = self.plan, 1, self.variables.slot(self.plan.index).bounds.hi
        for register, delta, lo, hi in {limit for path in plan.paths for limit in path.limits}:
            if register == plan.index:
                least, most = max(least, 1 if lo is None else lo - delta), most if hi is None else min(most, hi - delta)
        most = max(0, min([most, *(column.capacity for column in self._columns.values())]))
        self._need(self.start >= min(least - 1, most))
        self.stop = self.code.make_word(most) if latest_stop is None else latest_stop.min(most)
        for test in plan.tests:
            if isinstance(test, IndexTest):
                at = self._word(test.threshold) - 1
                self.stop = (at >= self.start).select(self.stop.min(at), self.stop)
        self._need(self.stop > self.start)
        for site, column in self._columns.items():
            self._opened[site] = column.open(self.code, *(each.to_word() for each in self._fixed_arguments(site)))
            if isinstance(column, RunColumn):
                self.stop = column.cover(self.code, self._opened[site], self.start, self.stop)
        self._need(self.stop > self.start)

    def _follow(self, test: Rivals) -> BoundedInteger:
        """The extreme after the stretch. This finds the test's answers too."""
        first = self._within(self.variables.read(test.register), -(2**63), 2**63 - 1)
        extreme, asked = self.code.declare_local(first.to_word()), partial(self._where, self.plan.asking(test))
        winners = self.unit.memory.reserve_region(count_words_for_bits(self._most_trips) + 1).get_pointer(self.code)
        wins_if = next(path.answers[test] for path in self.plan.paths if test in path.replaced)
        relation = test.relation if wins_if else NEGATED_RELATIONS[test.relation]
        self._weights.follow_extreme(
            test.term, relation, extreme, asked, IterationRange(self.start, self.stop), winners
        )
        self._masks[test] = winners.__getitem__ if wins_if else lambda k: ~winners[k]
        bounds = self.variables.slot(test.register).bounds
        return self.numbers.make_integer(max(bounds.lo, -(2**63)), min(bounds.hi, 2**63 - 1), extreme.value)

    def _mask(self, test: Test) -> Mask:
        if isinstance(test, Edge):
            vertex = self.value(test.vertex).to_word()
            self._rows.append(self.unit.inputs.load_row_bitset(self.code, vertex, test.reverse, (self.plan, test)))
            if not self.unit.inputs.shape.dense:
                self._lists[test] = self.unit.inputs.load_neighbor_list(self.code, vertex, test.reverse)
            return self._rows[-1].__getitem__
        if isinstance(test, Returns):
            return self._columns[test.site].values(self._opened[test.site]).__getitem__
        if isinstance(test, LaneTest):
            return self._lane_mask(test)
        if isinstance(test, Compares):
            return self._weights.mask(test)
        assert not isinstance(test, Rivals)
        if isinstance(test, Holds):
            truth = self.value(test.term).to_condition()
        else:
            index = self.numbers.make_integer(1, 2**32, self.start + 1)
            truth = index.emit_comparison(test.relation, self.value(test.threshold)).to_condition()
        steady = truth.resize(64, signed=True)
        return lambda k: steady

    def _home(self, lane: Lane) -> tuple[CellStorage, Pointer]:
        if isinstance(lane.source, Site):
            column = self._columns[lane.source]
            assert column.cells
            return column.cells, column.values(self._opened[lane.source])
        cells, base = self.variables.home(lane.source)
        return cells, base.offset_by(lane.delta + 1, cells.cell_bits)

    def _lane_mask(self, test: LaneTest) -> Mask:
        cells, base = self._home(test.lane)
        threshold = self._within(self.value(test.threshold) - cells.lo, -(2**63), 2**63 - 1).to_word()
        possible = threshold.emit_binary("icmp ule", cells.max_biased_value) if test.equal else threshold >= 0
        limit, bits = threshold.min(cells.max_biased_value), cells.cell_bits
        return lambda k: possible.select(emit_compare_cells(base.offset_by(k * 64, bits), bits, test.equal, limit), 0)

    def _where(self, tree: Tree, k: Word) -> Word:
        if not isinstance(tree, Fork):
            return self.code.make_word(-1 if tree else 0)
        answers = self._masks[tree.test](k)
        return answers & self._where(tree.yes, k) | ~answers & self._where(tree.no, k)

    def _called(self, site: Site) -> Mask:
        return partial(self._where, self.plan.calling(site))

    def _edge_needed_by(self, *trees: Tree) -> Test | None:
        """A test of a sparse graph's edge, without which none of these holds."""
        return next((edge for edge in self._lists if not any(assuming_not(tree, edge) for tree in trees)), None)

    def _positions(self, start: Word, stop: Word, edge: Test | None) -> IterationRange | SparseIterationRange:
        """With an `edge`, only the trips that pass that test."""
        return (
            SparseIterationRange(start, stop, *self._lists[edge])
            if edge
            else IterationRange(start, stop, self._rows_ahead(2))
        )

    def _sparse(self) -> list[tuple[Site, SparseColumn]]:
        return [(site, column) for site, column in self._columns.items() if isinstance(column, SparseColumn)]

    def _find_stop(self) -> None:
        """End the stretch at the first trip that is not plain, or makes a call that has no summary."""
        code, unplain = self.code, self.plan.unplain()
        start, stop = self.start, self.stop
        if not self._sparse():
            if is_steady(unplain):
                self._need(self._where(unplain, start).equals(0))
                return
            for test in self.plan.tests:
                if (run := self._run(test)) and is_steady(elsewhere := assuming_not(unplain, test)):
                    self._need(self._where(elsewhere, start).equals(0))
                    start, stop = run[0].clip_to_true(run[1], start, stop)

        edge = None
        for test in self._lists:
            elsewhere = assuming_not(unplain, test)
            if is_steady(elsewhere) and not any(
                assuming_not(self.plan.calling(site), test) for site, _ in self._sparse()
            ):
                self._need(self._where(elsewhere, start).equals(0))
                edge = test
                break

        def stops(k: Word) -> Word:
            unknown = (self._called(site)(k) & ~column.known(self._opened[site])[k] for site, column in self._sparse())
            return reduce(operator.or_, unknown, self._where(unplain, k))

        position = code.declare_local(start)
        for row in self._rows_ahead(16):
            for line in range(4):
                row.offset_by(((start >> 6) + line * LINE_WORDS).min(stop - 1 >> 6)).prefetch()
        with code.if_then(start < stop), code.loop() as end:
            position.set(self._positions(position.value, stop, edge).find_first_set(stops))
            code.jump_if(position.value >= stop, end)
            learnt = (column.learn(code, self._opened[site], position.value) for site, column in self._sparse())
            code.jump_if(~reduce(operator.or_, learnt, code.make_bool(False)), end)
        self.stop = (position.value < stop).select(position.value, self.stop)

    def _rows_ahead(self, distance: int) -> list[Pointer]:
        """Rows that are worth prefetching: the loop around this one usually takes the vertices in order."""
        inputs = self.unit.inputs
        far = inputs.shape.dense and inputs.shape.n >= self.unit.options.min_row_prefetch_vertices
        return [row.offset_by(distance * inputs.row_words) for row in self._rows if far]

    def _run(self, test: Test) -> tuple[RunColumn, Pointer] | None:
        if isinstance(test, Returns) and isinstance(column := self._columns[test.site], RunColumn):
            return column, self._opened[test.site]
        return None
