"""Diagnostics for the range checks and asserts that are not proved to pass on every run."""

from collections.abc import Iterable
from functools import lru_cache
from string import Formatter

import attrs

from spacebound.machine.ir import instructions
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.program import Program, SourceLocation
from spacebound.machine.sizes.claims import Claim
from spacebound.machine.sizes.expressions import format_size
from spacebound.proof.checker.claims import Assumptions
from spacebound.proof.checker.paths import RangeTarget, VerificationCondition
from spacebound.proof.checker.prover import Prover
from spacebound.proof.checker.ranges import find_unproved_conditions
from spacebound.proof.inference.strategy import StagedSearch
from spacebound.proof.inference.survival import Survival, failing_for_large_n, survival
from spacebound.proof.inference.widening import Widening

_MAX_HINT_LENGTH = 60
_GUARD_HINT = "; test it with `if` before this line, and handle the other case"
_RELATION_NAMES = {1: "at least", -1: "at most", 0: "never"}

# For each fault, the value that is checked and the reason for the check. `{}` stands for the opcode.
_FAULT_DESCRIPTIONS = {
    instructions.NOT_A_VERTEX: ("the vertex given to `{}`", "the vertices are 1..n"),
    instructions.NO_SUCH_ITEM: ("the position read", "the input's positions are 1..n"),
    instructions.DIVISION_BY_ZERO: ("the divisor", "dividing by zero traps"),
    instructions.NEGATIVE_SHIFT: ("the shift or exponent", "a negative one traps"),
    instructions.NEGATIVE_POSITION: ("the position on the random tape", "the tape starts at 0"),
    instructions.EMPTY_TAPE_RANGE: ("the number of values of the tape cell", "its range is not empty"),
}


@attrs.frozen
class UnprovedCondition:
    location: SourceLocation
    message: str


@attrs.frozen
class UnprovedReport:
    """`necessary_precondition` is what the sizes must satisfy for a run to pass the `ranges` and `asserts`."""

    ranges: tuple[UnprovedCondition, ...]
    asserts: tuple[UnprovedCondition, ...]
    necessary_precondition: Survival


@lru_cache(maxsize=64)
def report_unproved(program: Program) -> UnprovedReport:
    checks = find_unproved_conditions(program, StagedSearch)
    range_checks = [(check, prover) for check, prover in checks if check.goal]
    widening = Widening(program, [check.instruction.location for check, _ in range_checks])
    ranges = (
        UnprovedCondition(check.instruction.location, _describe_range_failure(program, check, prover, widening))
        for check, prover in range_checks
    )
    asserts = (
        UnprovedCondition(check.instruction.location, _describe_assert(check)) for check, _ in checks if not check.goal
    )
    return UnprovedReport(_sort_by_line(ranges), _sort_by_line(asserts), survival(program, checks))


def find_unproved_ranges(program: Program) -> tuple[UnprovedCondition, ...]:
    return report_unproved(program).ranges


def find_size_limits(program: Program, claim: Claim) -> tuple[UnprovedCondition, ...]:
    """Find the checks that every run fails for large n. Like a `require` that bounds n, they make `claim` vacuous."""
    precondition, assumptions = report_unproved(program).necessary_precondition, Assumptions(program, claim)
    failing_checks = failing_for_large_n(precondition, assumptions)
    return _sort_by_line(
        UnprovedCondition(check.instruction.location, _describe_size_limit(program, check)) for check in failing_checks
    )


def _sort_by_line(conditions: Iterable[UnprovedCondition]) -> tuple[UnprovedCondition, ...]:
    return tuple(
        sorted(dict.fromkeys(conditions), key=lambda condition: (condition.location.file, condition.location.line))
    )


def _format_fail_message(check: VerificationCondition) -> str:
    """Quote the message of a `fail`, with `?` for its values. It may come from an `assert`, `max` or a reduction."""
    parts = Formatter().parse(str(check.instruction.operands[0]))
    return '"' + "".join(text if field is None else f"{text}?" for text, field, _, _ in parts) + '"'


def _describe_assert(check: VerificationCondition) -> str:
    return f"cannot prove that this line never stops with {_format_fail_message(check)}"


def _describe_size_limit(program: Program, check: VerificationCondition) -> str:
    if not check.goal:
        failure = f"this line stops with {_format_fail_message(check)} for every large n"
        return f"{failure}, so it bounds n, which proves nothing about growth"
    subject, context = _describe_subject(program, check)
    return f"{subject} traps for every large n ({context}), so it bounds n, which proves nothing about growth"


def _describe_subject(program: Program, check: VerificationCondition) -> tuple[str, str]:
    if isinstance(check.subject, RangeTarget):
        return _describe_range_target(program, check, check.subject)
    subject, context = _FAULT_DESCRIPTIONS.get(check.subject, ("a value in `{}`", "the instruction traps otherwise"))
    return subject.format(check.instruction.op), context


def _describe_range_failure(program: Program, check: VerificationCondition, prover: Prover, widening: Widening) -> str:
    subject, context = _describe_subject(program, check)
    message = f"cannot prove that {subject} is {_RELATION_NAMES[check.side]} {format_size(check.limit)} ({context})"
    target = check.subject
    # An inferred bound on a stored value often assumes the range that it exceeds, so suggest only a verified range.
    if isinstance(target, RangeTarget) and target.role != "index" and not target.name.startswith("%"):
        wider_range = widening.wider(check, target, prover)
        return f"{message}; the range {wider_range} would be proved" if wider_range else message + _GUARD_HINT
    proved_bound = prover.find_bound(check.value.term, check.side, check.point_before) if check.side else None
    if proved_bound is not None and len(format_size(proved_bound)) <= _MAX_HINT_LENGTH:
        message += f", only that it is {_RELATION_NAMES[check.side]} {format_size(proved_bound)}"
    return message + _GUARD_HINT


def _describe_range_target(program: Program, check: VerificationCondition, target: RangeTarget) -> tuple[str, str]:
    name, context = _demangle_name(target.name), f"its range is {target.range}"
    if target.role == "index":
        return f"the index into `{name}`", f"its indices are {target.range}"
    if target.role == "result":
        return f"the result of `{name}`", context
    if target.role == "argument":
        callee = next(function for function in program.functions if function.name == check.instruction.operands[1])
        intrinsic = identify_intrinsic(callee)
        callee_name = "**" if intrinsic == "power" else intrinsic or _demangle_name(callee.name)
        return (
            "HI - LO in `random(LO..HI)`" if intrinsic == "random" else f"the argument `{name}` of `{callee_name}`",
            context,
        )
    if target.name.startswith("%"):
        return "a value computed on this line", f"it must lie in {target.range}"
    return f"the value stored in `{name}`", context


def _demangle_name(name: str) -> str:
    """Strip the prefix and suffix that the compiler adds to make `name` unique."""
    return name.partition("$")[0].lstrip("%")
