"""Guesses at loop invariants. The prover keeps those that hold on entry and survive every round."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator

from spacebound.machine.sizes.clauses import Clause, tighten_literal
from spacebound.machine.sizes.expressions import Apply, apply, substitute_names
from spacebound.machine.sizes.polynomials import ZERO, Polynomial, make_atom
from spacebound.proof.checker.paths import GHOST_PREFIX, LoopRecord, get_symbols
from spacebound.proof.checker.prover import Backend, Prover
from spacebound.proof.inference.estimates import Estimates

# For each register that a loop changes.
_MAX_GUESSES = 8
# The registers of one loop that are tried in combination, and the ways through one round that are told apart.
_MAX_RELATED = 6
_MAX_WAYS = 16


class Invariants:
    def __init__(self, prover: Prover, estimates: Estimates) -> None:
        self.prover, self.estimates, self.algebra, self.ages = (
            prover,
            estimates,
            prover.algebra,
            prover.paths.definition_indices,
        )
        self.loops = [loop for loop in prover.paths.loops if loop.back_edge and loop.initial_values]

    def find_limits(self, effort: Backend) -> None:
        """Which way each register moves, and how far the loop's own tests let it go."""
        self._propose([(loop, self._limits(loop)) for loop in self.loops], effort)

    def find_totals(self, effort: Backend) -> None:
        """How much each register can gain or lose in a round. An outer loop needs the totals of its inner loops."""
        for loop in reversed(self.loops):
            self._propose([(loop, self._totals(loop, ()))], effort)

    def find_series(self, effort: Backend) -> None:
        """The same where the gain depends on the counter, as in a loop over pairs."""
        for loop in reversed(self.loops):
            self._propose([(loop, self._totals(loop, loop.steps))], effort)
            # A gain such as m * (m - 1) // 2 is summed as twice itself, which is a polynomial.
            inner = sum(_lies_in(each, loop) for each in self.loops)
            if inner > 1:
                self._propose([(loop, self._totals(loop, loop.steps, math.factorial(min(inner, 4))))], effort)

    def find_relations(self, effort: Backend) -> None:
        """Which registers stay below or grow slower than which others, and how often one can halve or double."""
        self._propose([(loop, self._relations(loop)) for loop in self.loops], effort)

    def plain_guesses(self) -> list[tuple[LoopRecord, Clause]]:
        """To be tried again beside the laws of arrays, on which a register that is loaded from one may depend."""
        guesses = ((loop, guess) for loop in self.loops for guess in self._fit(loop, self._limits(loop), _gaps(loop)))
        return [(loop, (guess,)) for loop, guess in guesses]

    def alternatives(self) -> list[tuple[LoopRecord, Clause]]:
        """One register has not risen from its first value, such as 0 for "none yet", or another has too."""
        return [
            (loop, (start - make_atom(symbol), make_atom(other) - other_start - 1))
            for loop in self.loops
            for (symbol, start), (other, other_start) in itertools.permutations(_starts(loop)[:_MAX_RELATED], 2)
            if symbol not in loop.steps and other not in loop.steps and None not in (start.value, other_start.value)
        ]

    def _fit(self, loop: LoopRecord, *guesses: Iterable[Polynomial]) -> list[Polynomial]:
        distinct = dict.fromkeys(map(tighten_literal, itertools.chain(*guesses)))
        fit = [guess for guess in distinct if self.prover.may_be_invariant(loop, guess)]
        return fit[: _MAX_GUESSES * (len(loop.initial_values) + 1)]

    def _propose(self, guesses: list[tuple[LoopRecord, Iterable[Polynomial]]], effort: Backend) -> None:
        self.prover.run_houdini([(loop, guess) for loop, each in guesses for guess in self._fit(loop, each)], effort)

    def _limits(self, loop: LoopRecord) -> Iterator[Polynomial]:
        for symbol, start in _starts(loop):
            for side in (1, -1):
                if loop.steps.get(symbol, 0) * side >= 0:
                    yield (make_atom(symbol) - start) * side
        one_round_ago = {symbol: make_atom(symbol) - step for symbol, step in loop.steps.items()}
        for test in loop.tests:
            earlier = test.substitute_names(one_round_ago)
            yield earlier if earlier != test else test + 1

    def _totals(self, loop: LoopRecord, counters: Collection[str], unit: int = 1) -> Iterator[Polynomial]:
        assert loop.back_edge
        for symbol, start in _starts(loop):
            now, following = make_atom(symbol), loop.next_values[symbol]
            steps = [(each, step) for each, step in loop.steps.items() if self.ages[each] < self.ages[symbol]]
            for side in (1, -1):

                def keep(each: str, own: str = symbol) -> bool:
                    return each == own or each in counters or self.prover.is_loop_invariant(each, loop)

                changes = self.estimates.bounds((following - now) * unit, side, loop.back_edge, keep)
                changes = [change for change in changes if symbol not in get_symbols(change)]
                changes = [each for change in changes for each in self._polynomials(change, counters)]
                for change, (counter, step) in itertools.product(changes, steps):
                    scale, total = _series(change, counter, step)
                    yield (
                        (now - start) * scale * unit
                        - total
                        + total.substitute_names({counter: loop.initial_values[counter]})
                    ) * side
                for value in self.estimates.bounds(following, side, loop.back_edge, keep)[:1] if not changes else ():
                    ends = start.to_size(), substitute_names(value.to_size(), {symbol: start.to_size()})
                    guess = (now - self.algebra.to_polynomial(apply("min" if side > 0 else "max", *ends))) * side
                    if not self.prover.prove_clause((guess,), loop.header):
                        yield guess

    def _polynomials(self, change: Polynomial, counters: Collection[str]) -> list[Polynomial]:
        """A `min` or `max` of a counter has no simple sum, but one of its operands may hold for every round."""
        for each in change.atoms:
            if (
                isinstance(each, Apply)
                and each.op in ("min", "max")
                and get_symbols(make_atom(each)).intersection(counters)
            ):
                return [
                    change.divide_by_linear(each, self.algebra.to_polynomial(operand))[1] for operand in each.operands
                ]
        return [change]

    def _balances(self, loop: LoopRecord) -> Iterator[Polynomial]:
        """Sums that no way through a round changes, as `k - i - j` in a merge."""
        starts, ways = dict(_starts(loop)), self._ways(loop)
        changes = {symbol: [(way[symbol] - make_atom(symbol)).value for way in ways] for symbol in starts}
        counted = {symbol: [x or 0 for x in each] for symbol, each in changes.items() if None not in each and any(each)}
        groups = (group for size in (2, 3) for group in itertools.combinations(list(counted)[:_MAX_RELATED], size))
        for group in (each for each in groups if not loop.steps.keys() >= set(each)):
            for signs in itertools.product((1, -1), repeat=len(group)):
                signed = list(zip(signs, group, strict=True))
                if not any(sum(sign * counted[x][way] for sign, x in signed) for way in range(len(ways))):
                    yield sum(((make_atom(x) - starts[x]) * sign for sign, x in signed), ZERO)

    def _ways(self, loop: LoopRecord) -> list[dict[str, Polynomial]]:
        """What the registers hold after each way through a round. Too many ways leave some joins unopened."""
        ways, joins = [dict(loop.next_values)], self.prover.paths.joins
        for join in dict.fromkeys(joins[x] for x in reversed(joins) if not self.prover.is_loop_invariant(x, loop)):
            merged = join.incoming_edges[0][1].keys()
            opened = [
                {symbol: term.substitute_names(values) for symbol, term in way.items()}
                for way in ways
                for _, values in (
                    join.incoming_edges
                    if any(get_symbols(x) & merged for x in way.values())
                    else join.incoming_edges[:1]
                )
            ]
            ways = opened if len(opened) <= _MAX_WAYS else ways
        return ways

    def _powers(self, loop: LoopRecord) -> Iterator[Polynomial]:
        """Registers that are sums of each other, as Fibonacci's are, share a rate of growth."""
        counter = next((each for each, step in loop.steps.items() if step == 1), None)
        sums = {x: loop.next_values[x] for x, start in _starts(loop) if x not in loop.steps and start.value is not None}
        sums = {x: term for x, term in sums.items() if term.max_exponent == 1 and set(term.atoms) <= sums.keys()}
        factor = max((sum(each for _, each in term.terms) for term in sums.values()), default=0)
        if counter and len(sums) > 1 and factor > 1:
            rounds = apply("max", 0, (make_atom(counter) - loop.initial_values[counter]).to_size())
            first = max(loop.initial_values[x].constant_term for x in sums)
            yield from (self.algebra.to_polynomial(apply("**", factor, rounds)) * first - make_atom(x) for x in sums)

    def _relations(self, loop: LoopRecord) -> Iterator[Polynomial]:
        yield from (*self._balances(loop), *self._powers(loop))
        for (symbol, start), (counter, step) in itertools.product(_starts(loop), loop.steps.items()):
            now, following, rounds = (
                make_atom(symbol),
                loop.next_values[symbol],
                make_atom(counter) - loop.initial_values[counter],
            )
            halves = any(isinstance(each, Apply) and each.op == "//" for each in following.atoms)
            if step == 1 and (halves or following.collect_by_power(symbol).get(1, ZERO).constant_term > 1):
                for offset in (0, 1):
                    before, after = (
                        self.algebra.to_polynomial(apply("log", (each + offset).to_size())) for each in (start, now)
                    )
                    yield (before - after if halves else after - before) - rounds
            factor = following.collect_by_power(symbol).get(1, ZERO).value
            if step == 1 and factor and factor > 1:
                power = self.algebra.to_polynomial(apply("**", factor, apply("max", 0, rounds.to_size())))
                yield (start + 1) * power - now - 1
        yield from _gaps(loop)


def _gaps(loop: LoopRecord) -> Iterator[Polynomial]:
    for (low, low_start), (high, high_start) in itertools.permutations(_starts(loop), 2):
        gap = make_atom(high) - make_atom(low)
        yield gap - (high_start - low_start)
        if (high_start - low_start).value is None:
            yield gap


def _lies_in(inner: LoopRecord, outer: LoopRecord) -> bool:
    return inner is not outer and inner.header_block in outer.blocks


def _starts(loop: LoopRecord) -> list[tuple[str, Polynomial]]:
    """The ghosts of arrays are left to cell_laws.py."""
    return [(symbol, start) for symbol, start in loop.initial_values.items() if not symbol.startswith(GHOST_PREFIX)]


def _series(change: Polynomial, counter: str, step: int) -> tuple[int, Polynomial]:
    """A positive `scale`, and a polynomial that gains `scale * change` when the counter takes a step."""
    degree = max(change.collect_by_power(counter), default=0)
    scale = math.factorial(degree + 1) * abs(step)
    total, missing = ZERO, change * scale
    for power in range(degree + 1, 0, -1):
        leading = missing.collect_by_power(counter).get(power - 1, ZERO)
        term = Polynomial.from_terms((each, count // (power * step)) for each, count in leading.terms) * make_atom(
            counter, power
        )
        total, missing = total + term, missing - term.substitute_names({counter: make_atom(counter) + step}) + term
    return scale, total
