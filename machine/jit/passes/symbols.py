"""The values of one trip round a loop, in terms of where the trip starts, and the tests that can steer it."""

import operator
from collections.abc import Callable
from typing import Any, Protocol

import attrs

from spacebound.machine.jit.llvm.integers import NEGATED_RELATIONS, SWAPPED_RELATIONS

_LARGEST_TERM, _LARGEST_VARYING = 150, 24


class Unsupported(Exception):
    """This path does something that cannot be done for many trips at once."""


class NotACounter(Unsupported):
    """The path compares, or computes with, a register that the loop changes."""

    def __init__(self, register: str) -> None:
        self.register = register


class NotAnExtreme(Exception):
    """The loop does more with this register than keep the least or the greatest of one term."""

    def __init__(self, register: str) -> None:
        self.register = register


@attrs.frozen(cache_hash=True)
class Invariant:
    """A value that is the same on every trip: `operator.<op>` of its operands, or one of these.

    register(name), cell(array, offset), edge(u, v), degree(v), result(site), at_most(value, limit),
    within(value, lo, hi), and computed(value), which is 1
    """

    op: str
    operands: tuple[Any, ...]
    size: int = attrs.field(init=False, eq=False)

    @size.default
    def _measure(self) -> int:
        # Terms are compared as trees, which doubling a value again and again would make exponential.
        size = 1 + sum(each.size for each in self.operands if isinstance(each, Invariant | Site))
        if size > _LARGEST_TERM:
            raise Unsupported
        return size


Fixed = Invariant | int
type Span = tuple[int, int]


@attrs.frozen
class Shifted:
    """What a register that the loop changes held as the trip began, plus `delta` and any `weight`."""

    register: str
    delta: int
    weight: Varying | None = None

    @property
    def span(self) -> Span:
        """The least and the most that has been added."""
        return (self.delta + self.weight.lo, self.delta + self.weight.hi) if self.weight else (self.delta, self.delta)


@attrs.frozen
class Extreme:
    """What a register held as the trip began, where it keeps the least or the greatest value so far."""

    register: str


@attrs.frozen(cache_hash=True)
class Site:
    """A call of a pure function. `None` among the arguments is the loop's index.

    `bits` and `depth` are those of the inlined frames beneath it; `turn` tells equal calls on one path apart.
    """

    callee: str
    arguments: tuple[Fixed | None, ...]
    bits: int
    depth: int
    turn: int

    @property
    def size(self) -> int:
        return sum(each.size for each in self.arguments if isinstance(each, Invariant))

    @property
    def indexed(self) -> bool:
        return None in self.arguments


@attrs.frozen
class Lane:
    """A value in lo..hi for each index: a call's result, or the cell of an array at offset index + `delta`."""

    source: Site | str
    delta: int
    lo: int
    hi: int


@attrs.frozen(cache_hash=True)
class Varying:
    """A word in lo..hi for each index: `operator.<op>` of two others, index(), degree(), fixed(term) or lane(lane).

    It cannot trap. A divisor is a positive constant, and what it divides is not negative.
    """

    op: str
    operands: tuple[Any, ...]
    lo: int
    hi: int
    size: int = attrs.field(init=False, eq=False)

    @size.default
    def _measure(self) -> int:
        size = 1 + sum(each.size for each in self.operands if isinstance(each, Varying))
        if size > _LARGEST_VARYING or self.lo < -(2**63) or self.hi >= 2**63:
            raise Unsupported
        return size


def span_of(op: str, a: Span, b: Span) -> Span | None:
    """A range that holds the result for any operands in these, if one is easily known."""
    if op in SWAPPED_RELATIONS:
        return 0, 1
    if op in ("add", "sub", "mul") or (op == "floordiv" and b[0] > 0) or (op == "rshift" and b[0] >= 0):
        corners = [getattr(operator, op)(x, y) for x in a for y in b]
        return min(corners), max(corners)
    if op == "mod" and b[0] > 0:
        return 0, b[1] - 1
    if op == "and_" and b[0] >= 0:
        return 0, b[1]
    if op in ("and_", "or_", "xor") and min(a[0], b[0]) >= 0:
        return 0, 2 ** max(a[1], b[1]).bit_length() - 1
    return None


def _constant(value: int) -> Varying:
    return Varying("fixed", (value,), value, value)


def _arithmetic(op: str, a: Varying, b: Varying) -> Varying:
    if op in ("floordiv", "mod", "lshift", "rshift"):
        if b.lo != b.hi or b.lo < 0 or (op.endswith("shift") and b.lo > 30):
            raise Unsupported
        # As a constant, it is safe in the lanes of trips that do not get here.
        b = _constant(b.lo)
        if op == "lshift":
            op, b = "mul", _constant(2**b.lo)
        elif op != "rshift" and b.lo.bit_count() == 1:
            op, b = ("and_", _constant(b.lo - 1)) if op == "mod" else ("rshift", _constant(b.lo.bit_length() - 1))
    span = span_of(op, (a.lo, a.hi), (b.lo, b.hi))
    if span is None or (op in ("floordiv", "mod") and a.lo < 0) or (op == "rshift" and b.lo > 30):
        raise Unsupported
    return Varying(op, (a, b), *span)


@attrs.frozen
class Edge:
    """There is an edge from the vertex to the index, or the other way if `reverse`."""

    vertex: Fixed
    reverse: bool


@attrs.frozen
class Returns:
    """A call whose result is 0 or 1 returns 1."""

    site: Site


@attrs.frozen
class LaneTest:
    lane: Lane
    equal: bool  # Else at most.
    threshold: Fixed


@attrs.frozen
class Compares:
    relation: str  # One of eq, lt and le.
    left: Varying
    right: Varying


@attrs.frozen
class Rivals:
    """The term stands in this relation to an extreme."""

    term: Varying
    relation: str
    register: str


@attrs.frozen
class IndexTest:
    """It has one answer between any two of the loop's thresholds."""

    relation: str
    threshold: Fixed


@attrs.frozen
class Holds:
    term: Invariant


type Test = Edge | Returns | LaneTest | Compares | Rivals | IndexTest | Holds

# The tests with one answer for a whole stretch of trips. The others have a bit for each trip.
STEADY = (IndexTest, Holds)


type Value = Invariant | Shifted | Extreme | Lane | Varying


class Trip(Protocol):
    """What symbols need of the path that they are on."""

    index: str

    def decide(self, test: Test) -> int: ...

    def span(self, term: Invariant) -> Span | None: ...


def _operator(op: str, swapped: bool = False) -> Callable[[Symbol, Any], Any]:
    return lambda a, b: a.combine(op, b, a) if swapped else a.combine(op, a, b)


class Symbol:
    """Gives a value Python's operators, so that the instruction set's declarations can run on it."""

    def __init__(self, value: Value, trip: Trip) -> None:
        self.value, self.trip = value, trip

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swapped=True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", swapped=True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", swapped=True)
    __lshift__, __rlshift__ = _operator("lshift"), _operator("lshift", swapped=True)
    __rshift__, __rrshift__ = _operator("rshift"), _operator("rshift", swapped=True)
    __and__ = __rand__ = _operator("and_")
    __or__ = __ror__ = _operator("or_")
    __xor__ = __rxor__ = _operator("xor")
    __eq__, __ne__ = _operator("eq"), _operator("ne")
    __lt__, __le__, __gt__, __ge__ = (_operator(name) for name in ("lt", "le", "gt", "ge"))

    def combine(self, op: str, left: Symbol | int, right: Symbol | int) -> Symbol | int:
        value = self._combine(op, plain(left), plain(right))
        return value if isinstance(value, int) else Symbol(value, self.trip)

    def _combine(self, op: str, a: Any, b: Any) -> Value | int:
        if isinstance(a, Extreme) or isinstance(b, Extreme):
            return self._rival(op, a, b) if isinstance(b, Extreme) else self._rival(SWAPPED_RELATIONS.get(op, op), b, a)
        if op in SWAPPED_RELATIONS and isinstance(a, Fixed) != isinstance(b, Fixed):
            return self._compare(SWAPPED_RELATIONS[op], b, a) if isinstance(a, Fixed) else self._compare(op, a, b)
        a, b = self._bit(a), self._bit(b)
        if isinstance(a, int) and isinstance(b, int):
            return int(getattr(operator, op)(a, b))
        if isinstance(a, Fixed) and isinstance(b, Fixed):
            return Invariant(op, (a, b))
        if op in SWAPPED_RELATIONS:
            return self._compare_terms(op, self.varying(a), self.varying(b))
        if op == "mul" and 0 in (a, b):
            return 0
        if op == "add" and (isinstance(a, int) or self._is_counter(b)):
            a, b = b, a
        if op in ("add", "sub") and isinstance(a, Shifted) and isinstance(b, int) and abs(b) < 2**16:
            return attrs.evolve(a, delta=getattr(operator, op)(a.delta, b))
        if op in ("add", "sub") and self._is_counter(a):
            return Shifted(a.register, a.delta, _arithmetic(op, a.weight or _constant(0), self.varying(b)))
        return _arithmetic(op, self.varying(a), self.varying(b))

    def _rival(self, op: str, term: Value | int, extreme: Extreme) -> int:
        if op not in ("lt", "le", "gt", "ge") or isinstance(term, Fixed | Extreme):
            raise NotAnExtreme(extreme.register)
        return self.trip.decide(Rivals(self.varying(term), op, extreme.register))

    def _is_counter(self, value: Value | int) -> bool:
        return isinstance(value, Shifted) and value.register != self.trip.index

    def varying(self, value: Value | int) -> Varying:
        if isinstance(value, Varying):
            return value
        if isinstance(value, int):
            return _constant(value)
        if isinstance(value, Lane):
            return Varying("lane", (value,), value.lo, value.hi)
        if isinstance(value, Extreme):
            raise NotAnExtreme(value.register)
        if isinstance(value, Shifted) and self._is_counter(value):
            raise NotACounter(value.register)
        span = self.trip.span(Invariant("register", (value.register,)) if isinstance(value, Shifted) else value)
        if span is None:
            raise Unsupported
        if isinstance(value, Shifted):
            return _arithmetic("add", Varying("index", (), *span), _constant(value.delta))
        return Varying("fixed", (value,), *span)

    def _compare_terms(self, op: str, a: Varying, b: Varying) -> int:
        least, most = a.lo - b.hi, a.hi - b.lo
        answers = {getattr(operator, op)(difference, 0) for difference in (least, most, max(least, min(0, most)))}
        if len(answers) == 1:
            return int(answers.pop())
        if op in ("ne", "gt", "ge"):
            return int(not self.trip.decide(Compares(NEGATED_RELATIONS[op], a, b)))
        return self.trip.decide(Compares(op, a, b))

    def _bit(self, value: Any) -> Any:
        if isinstance(value, Lane) and value.hi == value.lo + 1:
            return value.lo if self.trip.decide(LaneTest(value, False, value.lo)) else value.hi
        return value

    def _compare(self, op: str, varying: Shifted | Lane | Varying, fixed: Fixed) -> int:
        def less(amount: int) -> Fixed:
            return fixed - amount if isinstance(fixed, int) else Invariant("sub", (fixed, amount))

        if isinstance(varying, Varying):
            return self._compare_terms(op, varying, self.varying(fixed))
        if isinstance(varying, Shifted):
            if self._is_counter(varying):
                raise NotACounter(varying.register)
            return self.trip.decide(IndexTest(op, less(varying.delta)))
        if isinstance(fixed, int) and isinstance(bit := self._bit(varying), int):
            return int(getattr(operator, op)(bit, fixed))
        # A lane is tested only for `==` and `<=`. The other comparisons are their opposites, or have a lower threshold.
        negated = op in ("ne", "gt", "ge")
        tested = NEGATED_RELATIONS[op] if negated else op
        answer = self.trip.decide(LaneTest(varying, tested == "eq", less(1 if tested == "lt" else 0)))
        return int(not answer) if negated else answer


def plain(value: Symbol | int) -> Value | int:
    return value.value if isinstance(value, Symbol) else int(value)
