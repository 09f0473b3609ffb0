"""Every vertex's edges into one set, found together by adding up the set's own rows.

A loop that counts `edge(u, v)` over a tabulated set, for one v after another, reads the whole matrix. In an undirected
graph the same counts are the column sums of the set's rows, which is less to read when the set is small.
"""

from functools import partial
from itertools import zip_longest

from spacebound.machine.jit.kernels.threshold_trigger import NEVER, done_when_due
from spacebound.machine.jit.llvm.bitsets import Mask, emit_count_bits, emit_find_first_set
from spacebound.machine.jit.llvm.ir import READ_ONLY, IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.llvm.vectors import Vector, VectorType
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.runtime.inputs import GraphShape, InputEmitter

_LOW_PLANES = 3
_BATCH = 2**_LOW_PLANES


def applies_to(graph: GraphShape, options: JitOptions) -> bool:
    return graph.dense and not graph.directed and graph.n >= options.min_column_sum_vertices


class DegreesIntoSet:
    """Rows are added up bit-sliced: plane j holds bit j of each vertex's count."""

    def __init__(self, inputs: InputEmitter, memory: MemoryMap, options: JitOptions) -> None:
        self._inputs, self._memory, self._n = inputs, memory, inputs.shape.n
        self._width = min(options.column_sum_vector_words, inputs.row_words)
        self._planes, self._lines = max(_LOW_PLANES, self._n.bit_length()), -(-inputs.row_words // self._width)
        self._sums = memory.get_or_reserve("planes", self._planes * self._lines * self._width)
        self._carries = memory.get_or_reserve("carries", _BATCH * self._lines * self._width)
        self._zeros = memory.get_or_reserve("zeros", inputs.row_words)
        self._counts = memory.reserve_region(32 * inputs.row_words)

    def count(
        self, code: IRFunction, key: list[Word], members: Pointer, v: Word, row: Mask, start: Word, stop: Word
    ) -> Word:
        """The edges from v to the members in start..stop. Equal keys must mean equal members."""
        counts, result = self._counts.get_pointer(code), code.declare_local(0)
        due = partial(code.call_helper, self._due, members, start, stop, attributes="noinline")
        add_up = partial(code.call_helper, self._add_up, counts, members, start, stop, attributes="noinline")
        is_done = done_when_due(self._memory, [start, stop, *key], due, add_up)
        with code.if_then(is_done):
            result.set(counts.with_alias_class(None).offset_by(v - 1, 32).load(32).resize(64))
        with code.if_then(~is_done):
            result.set(*emit_count_bits(code, lambda k: [row(k) & members[k]], start, stop))
        return result.value

    def _due(self, code: IRFunction, members: Pointer, start: Word, stop: Word) -> Word:
        """Once counting one vertex at a time has cost 1/64 as much as adding up the rows, if that can save a third."""
        (size,) = emit_count_bits(code, lambda k: [members[k]], start, stop)
        # In the time that adding takes, this many vertices could be counted.
        break_even = size * self._n // (stop - start)
        return (break_even * 3 < 2 * self._n).select(break_even >> 6, NEVER)

    def _add_up(self, code: IRFunction, counts: Pointer, members: Pointer, start: Word, stop: Word) -> None:
        (size,) = emit_count_bits(code, lambda k: [members[k]], start, stop)
        self._add_rows(code, members, start, stop, size)
        lanes = VectorType(code, 64, 32)
        with code.for_range(0, self._lines) as line, code.for_range(0, self._width) as k:
            lanes.splat(0).store(home := counts.offset_by((self._first_word(line) + k) * 32))
            with code.for_range(0, size.bit_length()) as j:
                before, ones = lanes.load(home), lanes.unpack_mask(self._plane(line, j)[k])
                ones.select(before.emit_binary("or", lanes.splat(1 << j)), before).store(home)

    def _add_rows(self, code: IRFunction, members: Pointer, start: Word, stop: Word, size: Word) -> None:
        """A batch of rows leaves one row of carries from the low planes, and a batch of those goes to the high ones."""
        self._sums.get_pointer(code).fill_words(self._sums.word_count)
        position, batch, lines = code.declare_local(start), code.allocate_buffer(2 * _BATCH), self._lines
        carries = [
            self._carries.get_pointer(code).with_alias_class(None).offset_by(i * lines * self._width)
            for i in range(_BATCH)
        ]

        def choose_next_batch() -> None:
            batch.copy_from(batch.offset_by(_BATCH), _BATCH)
            with code.for_range(_BATCH, 2 * _BATCH) as i:
                batch[i] = self._zeros.get_pointer(code).to_address()
                with code.if_then(position.value < stop):
                    position.set(emit_find_first_set(code, members.__getitem__, position.value, stop) + 1)
                    with code.if_then(position.value <= stop):
                        batch[i] = self._inputs.get_row_pointer(code, position.value).to_address()

        choose_next_batch()
        with code.for_range(0, (size + _BATCH**2 - 1) // _BATCH**2):
            with code.for_range(0, _BATCH) as turn:
                choose_next_batch()
                rows = [batch.offset_by(i).load_pointer(READ_ONLY) for i in range(2 * _BATCH)]
                with code.for_range(0, lines) as line:
                    k = self._first_word(line)
                    for row in rows[_BATCH:]:
                        row.offset_by(k).prefetch()
                    carry = self._add(line, [self._load(row.offset_by(k)) for row in rows[:_BATCH]], range(_LOW_PLANES))
                    carry.store(carries[0].offset_by((turn * lines + line) * self._width))
            with code.for_range(0, lines) as line:
                addends = [self._load(row.offset_by(line * self._width)) for row in carries]
                self._add(line, addends, range(_LOW_PLANES, self._planes))

    def _load(self, words: Pointer) -> Vector:
        return VectorType(words.builder, self._width, 64).load(words)

    def _first_word(self, line: Word) -> Word:
        """The last line overlaps the one before, so as to end with the row."""
        return (line * self._width).min(self._inputs.row_words - self._width)

    def _plane(self, line: Word, j: Word | int) -> Pointer:
        return self._sums.get_pointer(line.builder).offset_by((j * self._lines + line) * self._width)

    def _add(self, line: Word, addends: list[Vector], planes: range) -> Vector:
        """Carry-save addition: each plane takes its addends in pairs, and passes on half as many carries."""
        for j in planes:
            total, carries = self._load(self._plane(line, j)), []
            for a, b in zip_longest(addends[::2], addends[1::2], fillvalue=total ^ total):
                carries.append(a & b | (a ^ b) & total)
                total ^= a ^ b
            total.store(self._plane(line, j))
            addends = carries
        return addends[0]
