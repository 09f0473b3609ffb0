"""Guesses at why each loop of a function ends, and how soon. `Rounds` keeps those that it can prove."""

import itertools
import re
from collections.abc import Iterator

from spacebound.machine.analysis.graph_algorithms import compute_postorder
from spacebound.machine.ir.program import Function
from spacebound.machine.sizes.expressions import Apply, Size, apply, collect_free_names, substitute_names
from spacebound.machine.sizes.polynomials import ZERO, Polynomial, make_atom, make_constant
from spacebound.proof.checker.loop_bounds import LoopBounds, RankingFunction
from spacebound.proof.checker.paths import LoopRecord, PathPoint, get_symbols
from spacebound.proof.checker.prover import Backend

# Halving is a pace of 1. If the last and slowest fails, the others are not tried.
_PACES = (1, 2, 4, 16, 128)
_MAX_MARGINS = 10
_MAX_COMBINED = 4


def rank_loops(rounds: LoopBounds, function: Function, most: Backend) -> None:
    pending = [_Search(rounds, loop, function) for loop in rounds.loops.values()]
    for effort in itertools.takewhile(lambda each: each in most, rounds.prover.inference.run_stages()):
        pending = [each for each in pending if not each.settle(effort)]
        # Past this, only a loop with no bound at all is worth the work.
        if effort is Backend.ELIMINATION_AND_SMT:
            pending = [each for each in pending if each.loop.header_block not in rounds.header_counts]
        if not pending:
            break


class _Search:
    """A *margin* is a value that is 1 or more whenever the loop goes round again."""

    def __init__(self, rounds: LoopBounds, loop: LoopRecord, function: Function) -> None:
        assert loop.back_edge
        self.rounds, self.prover, self.algebra = rounds, rounds.prover, rounds.prover.algebra
        self.loop, self.back = loop, loop.back_edge
        self.steady = {
            each
            for each in self.prover.paths.definition_indices
            if loop.initial_values and self.prover.is_loop_invariant(each, loop)
        }
        self.stated = list(self._stated(function))
        self.falling: list[Polynomial] = []
        self.is_logarithmic = False
        finished = {
            x for each in rounds.loops.values() if not self._is_inside(each.header_block) for x in each.initial_values
        }
        self.awaits_invariants = any(get_symbols(each) & finished for each in loop.initial_values.values())

    def _is_inside(self, outer: int) -> bool:
        block: int | None = self.loop.header_block
        while block is not None and block != outer:
            block = self.rounds.parent_headers.get(block)
        return block is not None

    def settle(self, effort: Backend) -> bool:
        """Whether a later stage could find nothing better."""
        if not self.loop.initial_values:
            return True
        tested = self._margins(self.loop.tests)
        is_best = self._rank_by_roots(tested) or self._rank_by_counters(tested) or self._rank(tested, effort)
        is_funded = self._fund(effort)
        # Where a loop goes on from an earlier one, the invariants of the second stage say where that can have stopped.
        is_early, self.awaits_invariants = self.awaits_invariants, False
        return is_best and is_funded and not is_early

    def _rank_by_counters(self, tested: list[Polynomial]) -> bool:
        counting = [each for each in tested if get_symbols(each) - self.steady <= self.loop.steps.keys()]
        linear = [each for each in counting if each.max_exponent == 1]
        proved = [each for each in linear if self._falls(each, Backend.ELIMINATION)]
        return bool(proved)

    def _rank(self, tested: list[Polynomial], effort: Backend) -> bool:
        scales = self._scales()
        if scales and not self.is_logarithmic:
            self.is_logarithmic = self._rank_by_scaling(tested, effort)
        if not self.is_logarithmic and not self.falling:
            any(self._falls(each, effort) for each in self._by_tests(tested, effort))
        if self.loop.header_block not in self.rounds.header_counts:
            any(self._offer(each, effort) for each in self._by_ranges(tested, effort))
        return self.is_logarithmic or (bool(self.falling) and not scales)

    def _by_tests(self, tested: list[Polynomial], effort: Backend) -> Iterator[Polynomial]:
        yield from (*self.stated, *tested)
        yield from self._combinations(tested[:_MAX_MARGINS], effort)
        # With `while a or b`, no one test holds in every round.
        sometimes = self._margins([test for point in self._branches(self.back) for (test, *_) in point.facts])
        clipped = [self.algebra.to_polynomial(apply("max", 0, each.to_size())) for each in sometimes[:_MAX_MARGINS]]
        yield sum(self._never_rising(clipped, effort), ZERO)

    def _by_ranges(self, tested: list[Polynomial], effort: Backend) -> Iterator[Polynomial]:
        """The declared ranges give a looser bound than the loop's own tests, so the search goes on after one."""
        ends = list(self._distances_to_ends())[:_MAX_MARGINS]
        yield from ends
        yield from self._combinations(list(dict.fromkeys([*tested, *ends]))[:_MAX_MARGINS], effort)

    def _branches(self, last: PathPoint) -> list[PathPoint]:
        """On any way from the head to that point."""

        def before(point: PathPoint) -> list[PathPoint]:
            if point is self.loop.header or not point.parent:
                return []
            return [arm for arm, _ in point.incoming_edges] or [point.parent]

        return [point for point in compute_postorder([last], before) if point.is_branch and all(point.facts)]

    def _never_rising(self, values: list[Polynomial], effort: Backend) -> list[Polynomial]:
        return [each for each in values if self.prover.prove_clause((each - self._after(each),), self.back, effort)]

    def _offer(self, value: Polynomial, effort: Backend) -> bool:
        drop = value - self._after(value)
        is_uniform = not get_symbols(drop) and self.algebra.prove_at_most(1, drop.to_size())
        return self.rounds.try_ranking(
            self.loop, RankingFunction(value, "falls", drop if is_uniform else make_constant(1)), effort
        )

    def _falls(self, value: Polynomial, effort: Backend) -> bool:
        proved = self._offer(value, effort)
        if proved and value not in self.falling:
            self.falling.append(value)
        return proved

    def _after(self, value: Polynomial) -> Polynomial:
        return self.rounds.substitute_values(value, self.loop.next_values)

    def _stated(self, function: Function) -> Iterator[Polynomial]:
        """A measure may reach 0 in the last round. A register's name may add a module or a number to the variable's."""
        values = {**self.prover.paths.arguments, **self.loop.header_values}
        by_name = {re.sub(r"^.*\.|_\d+$", "", register): term.to_size() for register, term in values.items()}
        by_name |= {register: term.to_size() for register, term in values.items()}
        sizes = {each.size_name for each in self.algebra.preconditions}
        for measure in function.loop_measures:
            if collect_free_names(measure) <= by_name.keys() | sizes:
                yield self.algebra.to_polynomial(substitute_names(measure, by_name)) + 1

    def _margins(self, tests: list[Polynomial]) -> list[Polynomial]:
        """A test on what the round itself reads, such as a degree, gives way to a bound on that."""
        known = self.steady.union(self.loop.initial_values)
        bounds = {
            bound: test for test in tests for bound in self.prover.inference.propose_bounds(test, -1, self.back, known)
        }
        for bound, test in bounds.items():
            if bound != test and not self.prover.prove_clause((bound,), self.back):
                self.prover.learn_lemma(bound, self.back, via=test)
        return [each + 1 for each in bounds if get_symbols(each) - self.steady]

    def _distances_to_ends(self) -> Iterator[Polynomial]:
        for symbol in self.loop.initial_values:
            for side in (1, -1):
                for end in self.prover.inference.propose_bounds(make_atom(symbol), side, self.back)[:1]:
                    yield (make_atom(symbol) - end) * side + 1

    def _combinations(self, margins: list[Polynomial], effort: Backend) -> Iterator[Polynomial]:
        """Where each round lowers one margin or another, and where lowering one may reset another."""
        never_rising = self._never_rising(margins, effort)
        if not never_rising:
            return
        major = sum(never_rising, ZERO)
        yield major
        for one, other in itertools.combinations(never_rising[:_MAX_COMBINED], 2):
            yield one + other
            yield one - other
        for minor in (each for each in margins if each not in never_rising):
            yield major * 2 + minor
            for most in self.prover.inference.propose_bounds(self._after(minor), -1, self.back)[:1]:
                yield major * self.algebra.to_polynomial(apply("max", 1, most.to_size())) + minor

    def _outcomes(self, term: Polynomial, depth: int = 3) -> Iterator[Polynomial]:
        """The term, and what it is on each way through the round."""
        yield term
        for symbol in sorted(get_symbols(term) - self.steady) if depth else ():
            join: PathPoint | None = self.prover.paths.joins.get(symbol)
            for _, values in join.incoming_edges if join else ():
                yield from self._outcomes(values[symbol], depth - 1)

    def _scales(self) -> bool:
        """Whether the loop multiplies or divides some register."""
        for symbol, following in self.loop.next_values.items():
            for outcome in self._outcomes(following):
                divides = any(isinstance(each, Apply) and _divides(each) for each in outcome.atoms)
                factor = outcome.collect_by_power(symbol).get(1, ZERO)
                if divides or factor.value not in (0, 1, -1) or outcome.max_exponent > 1:
                    return True
        return False

    def _scaling(self, tested: list[Polynomial], effort: Backend) -> Iterator[RankingFunction]:
        registers = [make_atom(symbol) + offset for symbol in self.loop.initial_values for offset in (0, 1)]
        yield from (
            RankingFunction(value, "shrinks") for value in dict.fromkeys([*self.stated, *tested, *registers[::2]])
        )
        yield from (RankingFunction(value, "grows") for value in registers)
        # A round that does not shrink the value may lower a flag instead, and so be the last.
        flags = [
            each for each in tested if all(self.prover.prove_clause((x,), self.back) for x in (each - 1, -each + 1))
        ]
        for flag, value in itertools.product(flags, tested):
            yield RankingFunction(value * flag, "shrinks")
        # Euclid's algorithm: the two numbers together shrink by a third, in each round but one that swaps them.
        for symbol, following in self.loop.next_values.items():
            match following.to_size():
                case Apply("%", (dividend, divisor)) if divisor == symbol:
                    swaps = self.algebra.to_polynomial(apply("<", dividend, divisor))
                    yield RankingFunction(
                        self.algebra.to_polynomial(apply("+", dividend, divisor)) * (swaps + 1), "shrinks"
                    )

    def _rank_by_scaling(self, tested: list[Polynomial], effort: Backend) -> bool:
        steady = []
        for ranking in self._scaling(tested, effort):
            # A value with a small range shrinks at the slowest pace just by falling, which gains nothing.
            is_small = self.prover.prove_clause((-ranking.value + _PACES[-1] + 1,), self.back)
            if not is_small and self.rounds.is_valid_ranking(self.loop, _paced(ranking, _PACES[-1]), effort):
                steady.append(ranking)
            if steady and self.rounds.is_valid_ranking(self.loop, steady[-1], effort):
                break
        for pace, ranking in itertools.product(_PACES, steady):
            if self.rounds.is_valid_ranking(self.loop, _paced(ranking, pace), effort):
                # The linear bounds of an earlier stage are looser.
                self.rounds.header_counts.pop(self.loop.header_block, None)
                self.rounds.amortized_bounds.pop(self.loop.header_block, None)
                self.falling.clear()
                return self.rounds.try_ranking(self.loop, _paced(ranking, pace), effort)
        return False

    def _rank_by_roots(self, tested: list[Polynomial]) -> bool:
        """A counter whose square is tested goes only as far as a square root."""
        for counter, margin in itertools.product(self.loop.steps, tested):
            if margin.collect_by_power(counter).get(2, ZERO).constant_term < 0:
                for bound in self.prover.inference.propose_bounds(margin - 1, -1, self.back, {counter})[:1]:
                    self.prover.learn_lemma(bound, self.back, via=margin - 1)
                return self.rounds.try_ranking(
                    self.loop, RankingFunction(make_atom(counter), "rises"), Backend.ELIMINATION
                )
        return False

    def _fund(self, effort: Backend) -> bool:
        """Whether nothing is left to gain from a budget: it helps a loop that goes on from where it last stopped."""
        outer = self.rounds.loops.get(self.rounds.parent_headers.get(self.loop.header_block, -1))
        visits = self.rounds.header_counts.get(self.loop.header_block)
        is_short = self.is_logarithmic or (visits is not None and isinstance(visits.upper_bound, int))
        if not outer or is_short or self.loop.header_block in self.rounds.amortized_bounds:
            return True
        carried = {
            symbol: outer.header_values[register]
            for register, term in self.loop.header_values.items()
            for symbol in get_symbols(term) & self.loop.initial_values.keys()
            if get_symbols(outer.header_values.get(register, ZERO)) & outer.initial_values.keys()
        }
        if not carried:
            return True
        values = dict.fromkeys(
            x for x in (*self.falling, *self._distances_to_ends()) if get_symbols(x) <= carried.keys()
        )
        falling = [
            each
            for each in values
            if self.rounds.is_valid_ranking(self.loop, RankingFunction(each), Backend.ELIMINATION)
        ]
        for value in falling:
            for gain, offset in ((1, 0), (2, 2)):
                if self.rounds.try_amortized_bound(
                    self.loop, value, self.rounds.substitute_values(value, carried) + offset, gain, effort
                ):
                    return True
        return not falling


def _paced(ranking: RankingFunction, pace: int) -> RankingFunction:
    return RankingFunction(ranking.value, ranking.change, make_constant(pace))


def _divides(size: Size) -> bool:
    return isinstance(size, Apply) and (size.op in ("//", "%", "sqrt", "log") or any(map(_divides, size.operands)))
