"""Code for a planned loop's terms that differ from trip to trip, worked out for many trips at once."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from spacebound.machine.jit.llvm.bitsets import Mask
from spacebound.machine.jit.llvm.integers import BoundedInteger
from spacebound.machine.jit.llvm.ir import IRFunction, LocalVariable, Pointer, Word
from spacebound.machine.jit.llvm.masked_reductions import IterationRange, MaskedSum, ReductionOperand
from spacebound.machine.jit.llvm.vectors import Vector, VectorType
from spacebound.machine.jit.passes.symbols import Compares, Fixed, Invariant, Lane, LaneTest, Test, Varying
from spacebound.machine.jit.runtime.cells import CellStorage
from spacebound.machine.jit.runtime.inputs import InputEmitter

_INSTRUCTIONS = {"and_": "and", "or_": "or", "floordiv": "udiv", "mod": "urem", "rshift": "ashr"}
_COMPARED_LANES = 16


def _parts(term: Varying) -> Iterator[Varying]:
    yield term
    for operand in term.operands:
        if isinstance(operand, Varying):
            yield from _parts(operand)


def inputs_of(term: Varying | Test) -> Iterator[Fixed | str]:
    """What a term or a test's bits depend on: values that are fixed in the loop, and arrays by name."""
    parts: list[object] = []
    if isinstance(term, Varying):
        parts = [part.operands[0] for part in _parts(term) if part.op in ("fixed", "lane")]
    elif isinstance(term, Compares):
        parts = [*inputs_of(term.left), *inputs_of(term.right)]
    elif isinstance(term, LaneTest):
        parts = [term.lane, term.threshold]
    for part in parts:
        # A call's arguments are known from the plan's sites.
        if isinstance(source := part.source if isinstance(part, Lane) else part, Invariant | str):
            yield source


def _degree(term: Varying) -> float:
    """The term's degree as a polynomial in the index, which is infinite if it is none."""
    if term.op in ("fixed", "index"):
        return term.op == "index"
    if term.op not in ("add", "sub", "mul"):
        return math.inf
    left, right = map(_degree, term.operands)
    return left + right if term.op == "mul" else max(left, right)


def _magnitude(terms: Sequence[Varying]) -> int:
    return max(max(-term.lo, term.hi) for term in terms)


def _lane_bits(terms: Sequence[Varying]) -> int:
    return 32 if _magnitude([part for term in terms for part in _parts(term)]) < 2**31 else 64


class Weights:
    """`value` computes what does not change in the loop, and `home` finds a lane's cell for position 0."""

    def __init__(
        self,
        code: IRFunction,
        inputs: InputEmitter,
        value: Callable[[Fixed], BoundedInteger],
        home: Callable[[Lane], tuple[CellStorage, Pointer]],
    ) -> None:
        self._code, self._inputs, self._value, self._home = code, inputs, value, home

    def _weight(self, term: Varying) -> ReductionOperand:
        """What is the same for all positions is computed now, outside any loop over them."""
        if term.op == "index":
            return lambda lanes, position: lanes.emit_step_vector(position + 1)
        if term.op == "fixed":
            word = self._value(term.operands[0]).to_word()
            return lambda lanes, position: lanes.splat(word)
        if term.op == "degree":
            degrees = self._inputs.load_degree_array(self._code)
            return lambda lanes, position: (
                lanes.with_lane_bits(32).load(degrees.offset_by(position, 32)).resize(lanes.lane_bits)
            )
        if term.op == "lane":
            return partial(_cells_at, *self._home(term.operands[0]))
        left, right = map(self._weight, term.operands)
        instruction = _INSTRUCTIONS.get(term.op, term.op)
        if term.op in ("floordiv", "mod"):
            return lambda lanes, position: left(lanes, position).emit_binary(
                instruction, lanes.splat_divisor(term.operands[1].lo)
            )
        return lambda lanes, position: left(lanes, position).emit_binary(instruction, right(lanes, position))

    def mask(self, test: Compares) -> Mask:
        bits = _lane_bits([test.left, test.right])
        return self._compared(self._weight(test.left), test.relation, self._weight(test.right), bits)

    def follow_extreme(
        self,
        term: Varying,
        relation: str,
        extreme: LocalVariable,
        rivals: Mask,
        stretch: IterationRange,
        winners: Pointer,
    ) -> None:
        """Go through the `rivals` in order. One whose term is in that relation to the extreme wins, and replaces it."""
        code, weight, one = self._code, self._weight(term), VectorType(self._code, 1, 64)
        span = Varying("fixed", (), max(term.lo - 1, -(2**63)), min(term.hi + 1, 2**63 - 1))

        def threshold(lanes: VectorType, position: Word) -> Vector:
            return lanes.splat(extreme.value.max(span.lo).min(span.hi))

        # Those that lose to the extreme as it is before their word, which are most, need no closer look.
        may_win = self._compared(weight, relation, threshold, _lane_bits([term, span]))
        with stretch.for_each_word() as (k, inside):
            left, won = code.declare_local(rivals(k) & inside), code.declare_local(0)
            with code.if_then(left.value.not_equals(0)):
                left.set(left.value & may_win(k))
            with code.loop() as end:
                code.jump_if(left.value.equals(0), end)
                value = weight(one, k * 64 + left.value.count_trailing_zeros()).to_word()
                wins, rest = value.emit_binary(f"icmp s{relation}", extreme.value), left.value & left.value - 1
                extreme.set(wins.select(value, extreme.value))
                won.set(won.value | wins.select(left.value ^ rest, 0))
                left.set(rest)
            winners[k] = won.value

    def _compared(self, left: ReductionOperand, relation: str, right: ReductionOperand, bits: int) -> Mask:
        code, lanes = self._code, VectorType(self._code, _COMPARED_LANES, bits)
        instruction = "icmp eq" if relation == "eq" else f"icmp s{relation}"

        def word(k: Word) -> Word:
            answers = code.declare_local(0)
            with code.for_range(0, 64 // lanes.lane_count) as part:
                position = k * 64 + part * lanes.lane_count
                some = left(lanes, position).emit_binary(instruction, right(lanes, position)).to_word()
                answers.set(answers.value | some.resize(64) << part * lanes.lane_count)
            return answers.value

        return word

    def addends(self, masks: Mapping[Varying, Mask], most_trips: int) -> MaskedSum:
        terms = list(masks)
        # A narrow lane adds up two positions of each word.
        narrow = _lane_bits(terms) == 32 and _magnitude(terms) * (most_trips // 32 + 4) < 2**31
        choices = [(mask, self._weight(term)) for term, mask in masks.items()]
        long, linear = _magnitude(terms) * most_trips >= 2**63, max(map(_degree, terms)) <= 1
        return MaskedSum(choices, 32 if narrow else 64, long, linear=linear)


def _cells_at(cells: CellStorage, base: Pointer, lanes: VectorType, position: Word) -> Vector:
    return (
        lanes.with_lane_bits(cells.cell_bits)
        .load(base.offset_by(position, cells.cell_bits))
        .resize(lanes.lane_bits)
        .emit_binary("add", cells.lo)
    )
