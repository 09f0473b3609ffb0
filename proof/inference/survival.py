"""A program and its unproved checks in; out, a condition on the sizes that every run which ends without a trap meets.

It is the `require` line that those checks amount to. A test that depends on the input is taken to pass, so the
condition may be weaker than it could be. It is used only to refuse claims, so it is no part of the trusted base.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

import attrs

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.instructions import OPCODES
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Program
from spacebound.machine.sizes.clauses import Clause
from spacebound.machine.sizes.expressions import Apply, Size, apply, collect_free_names, evaluate_size, substitute_names
from spacebound.machine.sizes.polynomials import ZERO, Polynomial, make_atom
from spacebound.proof.checker.claims import Assumptions, Witness
from spacebound.proof.checker.execution import execute_symbolically
from spacebound.proof.checker.paths import CallRecord, LoopRecord, PathPoint, Paths, VerificationCondition
from spacebound.proof.checker.prover import Prover
from spacebound.proof.inference.witness import TRIALS, caps_n, find_witness
from spacebound.proof.inference.witness import point as sizes_of

# Past so many steps, or calls deep, every further test is taken to pass.
_FUEL = 20_000
_MAX_CALLS = 12
_MAX_CASES = 8
_ROUND = "%round"

# The symbols whose values follow from the sizes.
type Values = Mapping[str, Size]
# A value is one of these, each only where its condition holds. There are none if it depends on the input.
type Cases = list[tuple[Size, Size]]


@attrs.frozen
class Survival:
    """`tests` has, for each check that the sizes alone can fail, what it asks of them."""

    condition: Size = 1
    tests: tuple[tuple[VerificationCondition, Size], ...] = ()


def survival(program: Program, unproved: list[tuple[VerificationCondition, Prover]]) -> Survival:
    if not unproved:
        return Survival()
    walk = _Walk(program, unproved)
    main = _Call(walk, program.functions[0].name, ())
    return Survival(_either([main.returning({}), main.halting({})]), tuple(walk.tests))


def failing_for_large_n(needed: Survival, assumptions: Assumptions) -> list[VerificationCondition]:
    """The checks to blame, if there is a witness to the assumptions but none that survives too."""
    domain, unknowns = assumptions.runnable_domain, assumptions.unknowns
    witness = find_witness(domain, unknowns)
    if not needed.tests or needed.condition == 1 or not witness:
        return []
    narrowed = attrs.evolve(domain, conditions=(*domain.conditions, needed.condition))
    failing = [check for check, test in needed.tests if _fails_at(witness, test)]
    # A witness may be missed for a condition that is merely hard, so the condition must also be seen to fail.
    is_cap = caps_n(narrowed) or (_fails_at(witness, needed.condition) and not find_witness(narrowed, unknowns))
    if not is_cap:
        return []
    return failing or [check for check, _ in needed.tests]


def _fails_at(witness: Witness, condition: Size) -> bool:
    for n in sorted(TRIALS, reverse=True):
        with suppress(SpaceboundError):
            return not evaluate_size(condition, sizes_of(witness, n))
    return False


def _joined(op: str, conditions: Iterable[Size]) -> Size:
    neutral = 1 if op == "and" else 0
    kept: dict[Size, None] = {}
    for condition in conditions:
        if condition == 1 - neutral:
            return condition
        if condition != neutral:
            parts = condition.operands if isinstance(condition, Apply) and condition.op == op else [condition]
            kept.update(dict.fromkeys(parts))
    return apply(op, *kept) if len(kept) > 1 else next(iter(kept), neutral)


def _both(conditions: Iterable[Size]) -> Size:
    return _joined("and", conditions)


def _either(conditions: Iterable[Size]) -> Size:
    return _joined("or", conditions)


class _Walk:
    """What all the calls share. A function is `risky` if it, or one that it calls, has an unproved check."""

    def __init__(self, program: Program, unproved: list[tuple[VerificationCondition, Prover]]) -> None:
        self.graph, self.algebra = ProgramAnalysis(program), build_algebra(program)
        self.provers = {prover.function.name: prover for _, prover in unproved}
        self._paths = {name: prover.paths for name, prover in self.provers.items()}
        self.risky = {name for name in self.graph.functions if self.provers.keys() & self.graph.find_reachable([name])}
        self.checks = {check.point_after: check for check, _ in unproved if check.goal}
        # An `assert` is a branch to a failure. It is found from the point at which the paths part.
        self.asserts = {fork: check for check, _ in unproved if not check.goal for fork in _forks(check.point_before)}
        self.failures = {check.point_before for check, _ in unproved}
        self.tests: dict[tuple[VerificationCondition, Size], None] = {
            (check, 0): None for check, _ in unproved if not check.goal and not _forks(check.point_before)
        }
        self.fuel = _FUEL

    def paths(self, name: str) -> Paths:
        if name not in self._paths:
            self._paths[name] = execute_symbolically(self.graph, self.graph.functions[name], self.algebra)
        return self._paths[name]

    def at_least_zero(self, size: Size) -> Size:
        size = self.algebra.simplify_size(size)
        if self.algebra.prove_nonnegative(size):
            return 1
        return 0 if self.algebra.prove_at_most(size, -1) else apply(">=", size, 0)


def _forks(point: PathPoint) -> list[PathPoint]:
    """Where the last tests on the ways to this point were made."""
    for each in point.list_ancestors():
        if each.incoming_edges:
            return [fork for arm, _ in each.incoming_edges for fork in _forks(arm)]
        if each.is_branch and each.parent:
            return [each.parent]
    return []


class _Call:
    """One function, below its `callers`. Each condition holds of every run that gets as far as it says."""

    def __init__(self, walk: _Walk, name: str, callers: tuple[str, ...]) -> None:
        self.walk, self.name, self.stack, self.paths = walk, name, (*callers, name), walk.paths(name)
        self.heads = {loop.header: loop for loop in self.paths.loops}
        code = walk.graph.functions[name].code
        self.calls = [(str(code[at].operands[1]), call) for at, call in self.paths.calls.items()]

    def returning(self, values: Values) -> Size:
        return _either(self._reaching(point, None, values) for point, _ in self.paths.returns)

    def halting(self, values: Values) -> Size:
        ways = [self._reaching(point, None, values) for point in self.paths.halts]
        for name, call in self.calls:
            if any(OPCODES[op].halts for op in self.walk.graph.effects[name].ops):
                callee = self._callee(name)
                within = callee.halting(self._passed(callee, call, values)) if callee else 1
                ways.append(_both([self._reaching(call.point, None, values, last_calls=False), within]))
        return _either(ways)

    def _reaching(self, point: PathPoint, start: PathPoint | None, values: Values, last_calls: bool = True) -> Size:
        """From just after `start`, which is an ancestor."""
        trail, parts = point.list_ancestors(stop=start), []
        self.walk.fuel -= len(trail)
        if self.walk.fuel < 0:
            return 1
        for index, each in enumerate(trail):
            parts.append(self._tests_at(each, values))
            if index or last_calls:
                parts.append(self._calls_at(each, values))
            if each.incoming_edges and each.parent and self._is_risky(each.parent, each):
                parts.append(_either(self._reaching(arm, each.parent, values) for arm, _ in each.incoming_edges))
            if each in self.heads:
                parts.append(self._earlier_rounds(self.heads[each], trail[:index], values))
        return _both(reversed(parts))

    def _tests_at(self, point: PathPoint, values: Values) -> Size:
        check = self.walk.checks.get(point)
        facts: list[Clause] = [check.goal] if check else point.facts if point.is_branch else []
        if not facts or not point.parent:
            return 1
        check = check or self.walk.asserts.get(point.parent)
        estimated_at = point.parent if check else None
        condition = _both(_either(self._holds(each, values, estimated_at) for each in clause) for clause in facts)
        if check and condition != 1:
            self.walk.tests[check, condition] = None
        return condition

    def _holds(self, literal: Polynomial, values: Values, estimated_at: PathPoint | None) -> Size:
        if cases := self._cases(literal.to_size(), values):
            return _either(_both([where, self.walk.at_least_zero(size)]) for where, size in cases)
        most = self.walk.provers[self.name].find_bound(literal, -1, estimated_at) if estimated_at else None
        return 1 if most is None else self.walk.at_least_zero(most)

    def _calls_at(self, point: PathPoint, values: Values) -> Size:
        risky = [(self._callee(name), call) for name, call in self._risky_calls if call.point is point]
        return _both(callee.returning(self._passed(callee, call, values)) for callee, call in risky if callee)

    def _earlier_rounds(self, loop: LoopRecord, trail: list[PathPoint], values: Values) -> Size:
        """Where the tests on the way out show that some rounds came before, the first and last of those were passed."""
        if not loop.back_edge or not self._is_risky(loop.header, loop.back_edge):
            return 1
        counters = {
            symbol: loop.initial_values[symbol] + make_atom(_ROUND) * step for symbol, step in loop.steps.items()
        }
        tests = [clause[0] for point in trail if point.is_branch for clause in point.facts if len(clause) == 1]
        parts = []
        for test in tests:
            powers = test.substitute_names(counters).collect_by_power(_ROUND)
            slope = powers[1].value if max(powers, default=0) == 1 else None
            rest = self._value(powers.get(0, ZERO), values)
            if slope and slope > 0 and rest is not None:
                last = apply("//", apply("-", -1, rest), slope)
                rounds = (self._passing_round(loop, each, values) for each in (0, last))
                parts.append(_either([self.walk.at_least_zero(apply("-", -1, last)), _both(rounds)]))
        return _both(parts)

    def _passing_round(self, loop: LoopRecord, number: Size, values: Values) -> Size:
        assert loop.back_edge
        now = dict(values)
        for symbol, start in loop.initial_values.items():
            first = self._value(start, values)
            if first is not None and (symbol in loop.steps or number == 0):
                now[symbol] = apply("+", first, apply("*", loop.steps.get(symbol, 0), number))
        return _both([self._calls_at(loop.header, now), self._reaching(loop.back_edge, loop.header, now)])

    def _cases(self, size: Size, values: Values) -> Cases:
        size = substitute_names(size, values)
        unknown = sorted(name for name in collect_free_names(size) if "#" in name)
        self.walk.fuel -= 1
        if not unknown:
            return [(1, size)]
        found: Cases = []
        for where, value in self._sources(unknown[0], values) if self.walk.fuel > 0 else ():
            cases = self._cases(substitute_names(size, {unknown[0]: value}), values)
            found += [(_both([where, inner]), each) for inner, each in cases]
            if not cases or len(found) > _MAX_CASES:
                return []
        return found

    def _sources(self, symbol: str, values: Values) -> Cases:
        """What a symbol stands for, if it merges several values or is the result of a call."""
        if join := self.paths.joins.get(symbol):
            return [
                (self._reaching(arm, join.parent, values), merged[symbol].to_size())
                for arm, merged in join.incoming_edges
            ]
        for name, call in self.calls:
            if call.result == make_atom(symbol) and (callee := self._callee(name)):
                return callee._results(self._passed(callee, call, values))
        return []

    def _results(self, values: Values) -> Cases:
        found: Cases = []
        for point, result in self.paths.returns:
            if not (cases := self._cases(result.to_size(), values) if result else []):
                return []
            found += [(_both([self._reaching(point, None, values), where]), each) for where, each in cases]
        return found

    def _value(self, term: Polynomial, values: Values) -> Size | None:
        cases = self._cases(term.to_size(), values)
        return cases[0][1] if len(cases) == 1 else None

    def _callee(self, name: str) -> _Call | None:
        followed = name not in self.stack and len(self.stack) < _MAX_CALLS and self.walk.fuel > 0
        return _Call(self.walk, name, self.stack) if followed else None

    def _passed(self, callee: _Call, call: CallRecord, values: Values) -> Values:
        passed = {}
        for name, term in call.arguments.items():
            symbol, value = callee.paths.arguments.get(name, ZERO).to_size(), self._value(term, values)
            if isinstance(symbol, str) and "#" in symbol and value is not None:
                passed[symbol] = value
        return passed

    @cached_property
    def _risky_calls(self) -> list[tuple[str, CallRecord]]:
        return [(name, call) for name, call in self.calls if name in self.walk.risky]

    @cached_property
    def _risks(self) -> set[PathPoint]:
        return self.walk.failures.intersection(self.paths.points) | {call.point for _, call in self._risky_calls}

    def _is_risky(self, start: PathPoint, end: PathPoint) -> bool:
        """Whether a run might trap after `start`, and not only after `end`."""
        return any(start.is_ancestor_of(each) and (each is end or not end.is_ancestor_of(each)) for each in self._risks)
