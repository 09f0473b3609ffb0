"""The result of symbolically executing one function: path conditions, loops, calls and verification conditions."""

from functools import lru_cache
from typing import Literal

import attrs

from spacebound.machine.ir.program import Instruction, Range, Variable
from spacebound.machine.ir.traps import Fault
from spacebound.machine.sizes.clauses import Clause
from spacebound.machine.sizes.expressions import Size, collect_free_names
from spacebound.machine.sizes.polynomials import Polynomial, make_atom

# The prefix of ghost variables, which exist only in proofs about array contents.
GHOST_PREFIX = "@"
# The universally quantified index of an `ArrayInvariant`.
QUANTIFIED_INDEX = f"{GHOST_PREFIX}index"
_CELL_PREFIX = f"{GHOST_PREFIX}cell of "


@lru_cache(maxsize=2**14)
def get_symbols(term: Polynomial) -> frozenset[str]:
    """Return the symbols in `term`. A symbol is a run-time value; its name contains `#`, unlike that of a size."""
    return frozenset(name for atom in term.atoms for name in collect_free_names(atom) if "#" in name)


def make_cell_term(version: Polynomial) -> Polynomial:
    """Return the term for the cell at `QUANTIFIED_INDEX` in `version` of an array."""
    return make_atom(f"{_CELL_PREFIX}{version.to_size()}")


def parse_version(name: Size) -> str:
    """Return the version in `name` if `make_cell_term` created it, and "" otherwise."""
    return name.removeprefix(_CELL_PREFIX) if isinstance(name, str) and name.startswith(_CELL_PREFIX) else ""


@attrs.frozen(eq=False)
class ArrayInvariant:
    """A `clause` that holds for every value of `QUANTIFIED_INDEX`. Solver queries instantiate it at `indices`."""

    clause: Clause
    indices: list[Polynomial]


@attrs.frozen(eq=False)
class ArrayRecord:
    """The ghost variables of an array. `count_ghosts` maps each counter to the value that it counts.

    `axes` are the coordinates of the cell at `QUANTIFIED_INDEX`, and `indices` are those that the function accesses.
    See array_invariants.py.
    """

    variable: Variable
    contents_ghost: str
    count_ghosts: dict[str, Polynomial]
    axes: list[Polynomial]
    indices: list[Polynomial] = attrs.Factory(list)


@attrs.define(eq=False)
class PathPoint:
    """A program point in a dominator tree. Its `facts` hold there, as do those of its ancestors.

    At a join, the run took one of the `incoming_edges`: a predecessor, and the value of each merged symbol.
    """

    parent: PathPoint | None
    facts: list[Clause] = attrs.Factory(list)
    incoming_edges: list[tuple[PathPoint, dict[str, Polynomial]]] = attrs.Factory(list)
    array_invariants: list[ArrayInvariant] = attrs.Factory(list)
    is_branch: bool = False
    depth: int = 0
    # Symbols defined after this point have at least this definition index.
    definition_index: int = 0
    # The subtree of this point has the preorder indices `preorder_index..preorder_index + subtree_size - 1`.
    preorder_index: int = 0
    subtree_size: int = 1

    def is_ancestor_of(self, other: PathPoint) -> bool:
        return self.preorder_index <= other.preorder_index < self.preorder_index + self.subtree_size

    def list_ancestors(self, stop: PathPoint | None = None) -> list[PathPoint]:
        """List this point and its ancestors, nearest first, up to but excluding `stop`."""
        ancestors: list[PathPoint] = []
        point: PathPoint | None = self
        while point and point is not stop:
            ancestors.append(point)
            point = point.parent
        return ancestors


@attrs.frozen(eq=False)
class SymbolicValue:
    """A run-time value. `term` is exact, and `interval` is a declared range that contains it.

    A value `is_refinable` if it is in a shared temporary or is not stored yet. A narrower interval may then be derived
    from the `op`, if any, that computed it from `operands` at `point`.
    """

    term: Polynomial
    interval: Range | None = None
    is_refinable: bool = False
    op: str | None = None
    operands: tuple[SymbolicValue, ...] = ()
    point: PathPoint | None = None


@attrs.frozen
class RangeTarget:
    """The variable, index, argument or result whose `range` a value is checked against."""

    role: Literal["variable", "index", "argument", "result"]
    name: str
    range: Range


@attrs.frozen(eq=False)
class VerificationCondition:
    """A check that the machine makes at `point_before`, and that every run reaching `point_after` has passed.

    `claim` states that `value` is at least (`side` 1), at most (-1) or different from (0) `limit`.
    For an `assert` it is the empty clause: the failure is unreachable.
    """

    instruction: Instruction
    subject: Fault | RangeTarget
    value: SymbolicValue
    side: int
    limit: Size
    goal: Clause
    point_before: PathPoint
    point_after: PathPoint


@attrs.define(eq=False)
class LoopPhi:
    """A register's `value` at a loop header, and its two incoming values."""

    value: SymbolicValue
    on_entry: SymbolicValue
    on_back_edge: SymbolicValue | None = None


@attrs.define(eq=False)
class LoopRecord:
    """A loop. Each register that it modifies is a symbol at `header`, defined by `initial_values` and `next_values`."""

    entry: PathPoint
    header: PathPoint
    initial_values: dict[str, Polynomial]
    # The code positions of the header and of all the loop's blocks, and each live register's value at the header.
    header_block: int
    blocks: frozenset[int]
    header_values: dict[str, Polynomial]
    phis: dict[str, LoopPhi] = attrs.Factory(dict)
    back_edge: PathPoint | None = None
    next_values: dict[str, Polynomial] = attrs.Factory(dict)
    # The induction variables: each symbol that changes by a constant in every iteration, and that constant.
    steps: dict[str, int] = attrs.Factory(dict)
    # The literals (`test >= 0`) of the branch conditions that hold in every iteration.
    tests: list[Polynomial] = attrs.Factory(list)


@attrs.frozen(eq=False)
class CallRecord:
    """A call site. `checks` are the range checks of its `arguments`, and `point` follows them."""

    point: PathPoint
    arguments: dict[str, Polynomial]
    checks: list[VerificationCondition]
    result: Polynomial | None = None


@attrs.define(eq=False)
class Paths:
    """`points` lists parents first, and `loops` outer loops first. A symbol is bounded by those defined before it."""

    points: list[PathPoint] = attrs.Factory(list)
    # The point before the first instruction.
    start: PathPoint = attrs.field(init=False, repr=False)
    definition_indices: dict[str, int] = attrs.Factory(dict)
    joins: dict[str, PathPoint] = attrs.Factory(dict)
    arguments: dict[str, Polynomial] = attrs.Factory(dict)
    arrays: dict[str, ArrayRecord] = attrs.Factory(dict)
    checks: list[VerificationCondition] = attrs.Factory(list)
    asserts: list[VerificationCondition] = attrs.Factory(list)
    loops: list[LoopRecord] = attrs.Factory(list)
    calls: dict[int, CallRecord] = attrs.Factory(dict)
    returns: list[tuple[PathPoint, Polynomial | None]] = attrs.Factory(list)
    halts: list[PathPoint] = attrs.Factory(list)

    def add_point(self, parent: PathPoint | None, facts: list[Clause]) -> PathPoint:
        depth = parent.depth + 1 if parent else 0
        self.points.append(PathPoint(parent, facts, depth=depth, definition_index=len(self.definition_indices)))
        return self.points[-1]

    def new_symbol(self, prefix: str) -> str:
        name = f"{prefix}#{len(self.definition_indices)}"
        self.definition_indices[name] = len(self.definition_indices)
        return name

    def number_points(self) -> None:
        for point in reversed(self.points):
            if point.parent:
                point.preorder_index = point.parent.subtree_size
                point.parent.subtree_size += point.subtree_size
        for point in self.points:
            point.preorder_index += point.parent.preorder_index if point.parent else 0
