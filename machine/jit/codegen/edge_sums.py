"""A stretch's sums over one vertex's edges, where much of the work can be shared with other vertices.

The shared work also reads positions that a column does not know. A stretch makes no such call, so what was read there
is left out or cancels, as long as the column is unchanged: its version is in the key.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial, reduce

import attrs

from spacebound.machine.jit.codegen.unit import Unit
from spacebound.machine.jit.kernels.matvec import Product
from spacebound.machine.jit.kernels.threshold_trigger import done_when_due
from spacebound.machine.jit.llvm.bitsets import Mask
from spacebound.machine.jit.llvm.ir import Pointer, Word
from spacebound.machine.jit.llvm.masked_reductions import IterationRange, MaskedSum, SparseIterationRange
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.memo.sparse_columns import SparseColumn
from spacebound.machine.jit.passes.symbols import Edge, Site, Test

# The product is made once this share of the vertices have had their sums added up one by one.
DUE_AT = 1 / 64


@contextmanager
def assuming(answers: dict[Test, Mask], edge: Edge, has_edge: bool) -> Iterator[None]:
    """Code that is written meanwhile takes every trip to find the edge, or none."""
    real, answers[edge] = answers[edge], lambda k: k.builder.make_word(-has_edge)
    yield
    answers[edge] = real


def corrected_at_edges(
    memory: MemoryMap,
    addends: MaskedSum,
    neighbours: SparseIterationRange,
    key: list[Word],
    assume_edge: Callable[[bool], AbstractContextManager[None]],
) -> Word:
    """In a sparse graph, the sum is what it would be with no edges, which is kept, with a correction for each."""
    code, stretch = neighbours.start.builder, IterationRange(neighbours.start, neighbours.stop)
    without, total = memory.reserve_region(2).get_pointer(code), code.declare_local(0, 128)
    with assume_edge(False):
        is_kept = done_when_due(
            memory, key, lambda: code.make_word(0), lambda: without.store(stretch.emit_sum(addends))
        )
        with code.if_then(is_kept):
            total.set(without.load(128) - neighbours.emit_sum(addends))
    with code.if_then(is_kept), assume_edge(True):
        total.add(neighbours.emit_sum(addends))
    with code.if_then(~is_kept):
        total.set(stretch.emit_sum(addends))
    return total.value


@attrs.frozen
class Costs:
    """The costs in a column, of the calls that are made where the mask is set."""

    column: SparseColumn
    opened: Pointer
    called: Mask

    def addends(self, j: Word) -> MaskedSum:
        return self.column.addends(self.opened, j, self.called)


class EdgeSums:
    """In a dense graph, sums are read from a product with the matrix, once many vertices have wanted them.

    Its rows are the `weights` of each counter, then the words of each site's `costs`.
    Their masks look up `answers`, and the edge is the only test there that is not decided by the `key`.
    """

    def __init__(
        self,
        unit: Unit,
        edge: Edge,
        answers: dict[Test, Mask],
        weights: Mapping[str, MaskedSum],
        costs: Mapping[Site, Costs],
    ) -> None:
        self._memory, self._n, self._edge, self._answers = unit.memory, unit.variant.graph.n, edge, answers
        self._weights, self._costs = weights, costs
        self._rows: dict[str | Site, int] = {name: row for row, name in enumerate(weights)}
        rows = len(weights)
        for site, each in costs.items():
            self._rows[site], rows = rows, rows + each.column.cost_words
        self._product = Product(unit.inputs, unit.memory, rows, edge.reverse)

    def open(self, vertex: Word, stretch: IterationRange, key: list[Word]) -> None:
        code, self._vertex = vertex.builder, vertex
        # A few classes of costs are counted sooner by their bits.
        varied = (each.column.has_many_costs(each.opened) for each in self._costs.values())
        worthwhile, ready = reduce(operator.or_, varied, code.make_bool(bool(self._weights))), code.declare_local(0, 1)
        with code.if_then(worthwhile & (stretch.stop - stretch.start > self._n // 4)):
            due = code.make_word(int(self._n * DUE_AT))
            ready.set(done_when_due(self._memory, key, lambda: due, partial(self._multiply, stretch)))
        self._ready = ready.value

    def _multiply(self, stretch: IterationRange) -> None:
        code = self._vertex.builder
        self._product.clear(code)
        for name, addends in self._weights.items():
            self._set_row(code.make_word(self._rows[name]), stretch, addends)
        for site, each in self._costs.items():
            with code.for_range(0, each.column.cost_words) as j, code.if_then(each.column.uses_row(each.opened, j)):
                self._set_row(self._rows[site] + j, stretch, each.addends(j))
        self._product.multiply(code)

    def _set_row(self, row: Word, stretch: IterationRange, addends: MaskedSum) -> None:
        def weight(position: Word, has_edge: bool) -> Word:
            with assuming(self._answers, self._edge, has_edge):
                return addends.evaluate_at(position)

        self._product.set_row(row, stretch.start, stretch.stop, weight, addends.signed)

    def _total(self, key: str | Site, j: Word) -> Word:
        return self._product.total(self._rows[key] + j, self._vertex)

    def weighed(self, register: str, one_by_one: Callable[[], Word]) -> Word:
        """In 128 bits."""
        if register not in self._weights:
            return one_by_one()
        code = self._vertex.builder
        total = code.declare_local(0, 128)
        with code.if_then(self._ready):
            total.set(self._total(register, code.make_word(0)))
        with code.if_then(~self._ready):
            total.set(one_by_one())
        return total.value

    def add_costs(self, site: Site, total: Pointer, one_by_one: Callable[[], None]) -> None:
        code, costs = total.builder, self._costs[site]
        with code.if_then(self._ready):
            costs.column.add_rows(total, costs.opened, partial(self._total, site))
        with code.if_then(~self._ready):
            one_by_one()
