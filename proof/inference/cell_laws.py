"""Guesses at laws that hold of every cell of an array at the head of a loop. The prover keeps the inductive ones."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from spacebound.machine.sizes.clauses import Clause, make_disjunction
from spacebound.machine.sizes.polynomials import ZERO, Polynomial, make_atom, make_constant
from spacebound.proof.checker.array_invariants import run_array_houdini
from spacebound.proof.checker.paths import (
    GHOST_PREFIX,
    ArrayInvariant,
    ArrayRecord,
    LoopRecord,
    RangeTarget,
    get_symbols,
    make_cell_term,
)
from spacebound.proof.checker.prover import Prover
from spacebound.proof.inference.invariants import Invariants

_MAX_FIXED_INDICES = 2


class CellLaws:
    def __init__(self, prover: Prover, invariants: Invariants) -> None:
        self.prover, self.invariants = prover, invariants
        self.changed = [
            _Changed(prover, loop, array, symbol)
            for loop in prover.paths.loops
            for array in prover.paths.arrays.values()
            for symbol in loop.initial_values
            if symbol.startswith(f"{array.contents_ghost}#")
        ]

    def find_marks(self) -> None:
        """A count that rises only when a cell is marked, as the length of a search's queue does."""
        self._propose(_Changed.marks, self.changed)

    def find_ceilings(self) -> None:
        """A bound on all cells in terms of a register, as for a histogram."""
        self._bound_products()
        self._propose(_Changed.ceilings, self._in_doubt())

    def find_gains(self) -> None:
        """How much a cell has gained since the loop began, by whether the counter has passed it."""
        self._propose(_Changed.gains, self._in_doubt())

    def find_shapes(self) -> None:
        """A bound on each cell in terms of its own indices, as in dynamic programming."""
        self._propose(_Changed.shapes, self._in_doubt(), self.invariants.plain_guesses())

    def _bound_products(self) -> None:
        """Beside laws z3 does not multiply, so it is told how far each product can go."""
        checks = (each for each in self.prover.paths.checks if each.value.op == "mul")
        products = [(each.value.term, each.point_before) for each in checks]
        for each in self._in_doubt():
            rates = (rate for rate in each.rates() if rate.value is None)
            products += [(rate * make_atom(counter), each.loop.header) for rate in rates for counter in each.loop.steps]
        for (term, point), side in itertools.product(dict.fromkeys(products), (1, -1)):
            for end in self.prover.inference.propose_bounds(term, side, point)[:1]:
                self.prover.learn_lemma((term - end) * side, point)

    def _in_doubt(self) -> list[_Changed]:
        """The arrays that may overflow or, if none may, all those whose ranges grow."""
        holders = {
            each.subject.name
            for each in self.prover.pending_conditions
            if isinstance(each.subject, RangeTarget) and each.subject.role == "variable"
        }
        overflowing = [each for each in self.changed if each.array.variable.name in holders]
        return overflowing or [each for each in self.changed if each.hi.value is None]

    def _propose(
        self,
        guesses: Callable[[_Changed], Iterator[Clause]],
        changed: list[_Changed],
        beside: Iterable[tuple[LoopRecord, Clause]] = (),
    ) -> None:
        laws = [
            (each.loop, ArrayInvariant(clause, each.array.indices))
            for each in changed
            for clause in dict.fromkeys(itertools.chain(*map(make_disjunction, guesses(each))))
        ]
        run_array_houdini(
            self.prover, [*laws, *((loop, ArrayInvariant(clause, [])) for loop, clause in beside if laws)]
        )


class _Changed:
    """An array that a loop changes. `now` is any one cell at the loop's head, and `before` is that cell on entry."""

    def __init__(self, prover: Prover, loop: LoopRecord, array: ArrayRecord, version: str) -> None:
        self.prover, self.loop, self.array, self.form = prover, loop, array, prover.algebra.to_polynomial
        self.now, self.before = make_cell_term(make_atom(version)), make_cell_term(loop.initial_values[version])
        variable = array.variable
        assert variable.index_range
        self.hi = self.form(variable.range.hi)
        ranges = variable.axes or (variable.index_range,)
        self.axes = [
            (axis, self.form(each.lo), self.form(each.hi)) for axis, each in zip(array.axes, ranges, strict=True)
        ]
        self.outside = tuple(literal for axis, lo, hi in self.axes for literal in (lo - axis - 1, axis - hi - 1))
        self.around = [each for each in prover.paths.loops if loop.header_block in each.blocks]

    def rates(self) -> list[Polynomial]:
        """What a cell may gain at a time. A range such as `0..100 * n` gives it away."""
        per_size = (self.hi.divide_by_linear(each, ZERO)[0] for each in self.hi.atoms)
        return list(dict.fromkeys([make_constant(1), *per_size]))

    def _scalars(self) -> list[str]:
        return [symbol for symbol in self.loop.initial_values if not symbol.startswith(GHOST_PREFIX)]

    def marks(self) -> Iterator[Clause]:
        for ghost, scalar, weight in itertools.product(self.array.count_ghosts, self._scalars(), (1, -1)):
            for count in (each for each in self.loop.initial_values if each.startswith(f"{ghost}#")):
                spent = self.loop.initial_values[count] - make_atom(count)
                yield (spent - (make_atom(scalar) - self.loop.initial_values[scalar]) * weight,)

    def ceilings(self) -> Iterator[Clause]:
        scalars = [
            symbol for loop in self.around for symbol in loop.initial_values if not symbol.startswith(GHOST_PREFIX)
        ]
        for scalar, rate, offset in itertools.product(scalars, self.rates(), (0, 1)):
            yield (*self.outside, (make_atom(scalar) - offset) * rate - self.now)

    def shapes(self) -> Iterator[Clause]:
        ups = [axis for axis, _, _ in self.axes]
        downs = [hi - axis for axis, _, hi in self.axes]
        spans = [a - b for a, b in itertools.permutations(ups, 2)]
        for rate, offset in itertools.product(self.rates(), (-1, 0, 1)):
            for distance in (*ups, *downs, *spans, sum(ups, ZERO), sum(downs, ZERO)):
                yield (*self.outside, -self.now, (distance + offset) * rate - self.now)
            for distances in (ups, downs):
                yield (*self.outside, *((distance + offset) * rate - self.now for distance in distances))

    def gains(self) -> Iterator[Clause]:
        # A table's cell is named by its coordinates, and the loops around this one fix those.
        outer = [make_atom(counter) for loop in self.around for counter in loop.steps]
        used = outer if self.array.variable.axes else self.array.indices
        fixed = [each for each in used if all(self.prover.is_loop_invariant(x, self.loop) for x in get_symbols(each))]
        for (counter, step), index in itertools.product(self.loop.steps.items(), self.array.axes):
            if counter.startswith(GHOST_PREFIX):
                continue
            side = 1 if step > 0 else -1
            rounds = (make_atom(counter) - self.loop.initial_values[counter]) * side
            # Each excuse is a literal that frees some cells from the law.
            passed, ahead = (make_atom(counter) - index) * side - 1, (index - self.loop.initial_values[counter]) * side
            rates = self.rates()
            for gain in dict.fromkeys([ZERO, *rates, *(rate * rounds for rate in rates)]):
                for excuse in ((), (passed,), (ahead,)):
                    bounded = (*self.outside, *excuse, self.before + gain - self.now)
                    yield bounded
                    for other in fixed[:_MAX_FIXED_INDICES]:
                        yield from ((*bounded, half) for half in (index - other, other - index))
