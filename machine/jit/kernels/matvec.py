"""Every vertex's sums over its neighbours, found together as one product of the matrix with a few rows of weights.

For each eight vertices, a table has the sums of all their 256 subsets, so a byte of the matrix takes one addition.
A weight is cut in two *lanes*, whose sums fit in words. Lanes of zeros are left out, and the rest go four at a time.
"""

import itertools
from collections.abc import Callable

from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.llvm.vectors import VectorType
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.runtime.inputs import GraphShape, InputEmitter

_GROUP = 4

# The name of a word that counts the products.
MADE = "a product is made"

# The words of each of the matrix's rows that one set of tables serves.
_BLOCK = 2


def applies_to(graph: GraphShape, options: JitOptions) -> bool:
    return graph.dense and graph.n >= options.min_matvec_vertices


class Product:
    """With `reverse`, the sums are over the edges to a vertex."""

    def __init__(self, inputs: InputEmitter, memory: MemoryMap, rows: int, reverse: bool) -> None:
        self._inputs, self._memory, self._n = inputs, memory, inputs.shape.n
        self._reverse = reverse and inputs.shape.directed
        self._low_bits = 62 - self._n.bit_length()
        self._padded = 64 * (inputs.row_words + _BLOCK)
        words = (2 * rows + _GROUP) * self._padded
        self._weights, self._sums = memory.get_or_reserve(("weights", words), words), memory.reserve_region(words)
        # For each half of each row: what every vertex's sum starts from, and one more than its lane, or 0.
        self._starts, self._lanes, self._used = (
            memory.reserve_region(2 * rows),
            memory.reserve_region(2 * rows),
            memory.reserve_region(),
        )

    def _cell(self, cells: Pointer, lane: Word, position: Word) -> Pointer:
        return cells.with_alias_class(None).offset_by(
            (lane // _GROUP * self._padded + position) * _GROUP + lane % _GROUP
        )

    def clear(self, code: IRFunction) -> None:
        for region in (self._starts, self._lanes, self._used):
            region.get_pointer(code).fill_words(region.word_count)

    def set_row(self, row: Word, start: Word, stop: Word, weight: Callable[[Word, bool], Word], signed: bool) -> None:
        """`weight` gives a position's, with an edge or without. Outside start..stop it is 0."""
        code = row.builder
        with code.for_range(0, 2) as half:
            lane, without, differences = self._used.emit_load(code), code.declare_local(0), code.declare_local(0)
            with code.for_range(0, self._padded) as position:
                cell = self._cell(self._weights.get_pointer(code), lane, position)
                cell[0] = 0
                with code.if_then((position >= start) & (position < stop)):
                    yes, no = (self._half(weight(position, has_edge), half, signed) for has_edge in (True, False))
                    cell[0] = yes - no
                    without.add(no)
                    differences.set(differences.value | yes - no)
            self._starts.get_pointer(code)[2 * row + half] = without.value
            with code.if_then(differences.value.not_equals(0)):
                self._lanes.get_pointer(code)[2 * row + half] = lane + 1
                self._used.emit_store(code, lane + 1)

    def _half(self, weight: Word, half: Word, signed: bool) -> Word:
        high = weight.emit_binary("ashr" if signed else "lshr", self._low_bits)
        return half.equals(0).select(weight & 2**self._low_bits - 1, high)

    def multiply(self, code: IRFunction) -> None:
        self._memory.get_or_reserve(MADE).get_pointer(code)[0] += 1
        with code.for_range(0, (self._used.emit_load(code) + _GROUP - 1) // _GROUP) as group:
            cells = (
                self._cell(each.get_pointer(code), group * _GROUP, code.make_word(0))
                for each in (self._weights, self._sums)
            )
            code.call_helper(self._multiply, *cells, name=f"product.{self._reverse}", attributes="noinline")

    def _multiply(self, code: IRFunction, weights: Pointer, sums: Pointer) -> None:
        lanes, row_words = VectorType(code, _GROUP, 64), self._inputs.row_words
        tables = self._memory.get_or_reserve("subset sums", 8 * _BLOCK * 256 * _GROUP).get_pointer(code)

        def entry(table: Word | int, subset: Word) -> Pointer:
            return tables.offset_by((table * 256 + subset) * _GROUP)

        sums.fill_words(self._n * _GROUP)
        with code.for_range(0, -(-row_words // _BLOCK)) as block:
            with code.for_range(0, 8 * _BLOCK) as table, code.for_range(0, 8) as bit:
                weight = lanes.load(weights.offset_by(((block * 8 * _BLOCK + table) * 8 + bit) * _GROUP))
                with code.for_range(0, 1 << bit) as subset:
                    lanes.load(entry(table, subset)).emit_binary("add", weight).store(entry(table, subset + (1 << bit)))
            # Past the end of a row the weights are 0, so any word will do.
            words = [(block * _BLOCK + k).min(row_words - 1) for k in range(_BLOCK)]
            with code.for_range(0, self._n) as position:
                row, total = (
                    self._inputs.get_row_pointer(code, position + 1, self._reverse),
                    lanes.load(sums.offset_by(position * _GROUP)),
                )
                row.offset_by(16 * row_words + words[0]).prefetch()
                for k, byte in itertools.product(range(_BLOCK), range(8)):
                    subset = row.offset_by(words[k]).offset_by(byte, 8).load(8).resize(64)
                    total = total.emit_binary("add", lanes.load(entry(8 * k + byte, subset)))
                total.store(sums.offset_by(position * _GROUP))

    def total(self, row: Word, vertex: Word) -> Word:
        """In 128 bits."""
        code, halves = row.builder, []
        for half in (2 * row, 2 * row + 1):
            total, lane = code.declare_local(self._starts.get_pointer(code)[half]), self._lanes.get_pointer(code)[half]
            with code.if_then(lane.not_equals(0)):
                total.add(self._cell(self._sums.get_pointer(code), lane - 1, vertex - 1).load())
            halves.append(total.value.resize(128, signed=True))
        return halves[0] + (halves[1] << self._low_bits)
