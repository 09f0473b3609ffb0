"""Resource claims: their representation, parser and printer. Programs store claims; `spacebound check` decides them."""

import re
from collections.abc import Mapping
from typing import Literal, cast, get_args

import attrs

from spacebound.machine.sizes.expressions import (
    FUNCTIONS,
    Apply,
    Size,
    SizeError,
    apply,
    collect_free_names,
    format_size,
)
from spacebound.machine.sizes.notation import ANY_CONSTANT, normalize_notation
from spacebound.machine.sizes.parser import NO_CONSTANTS, parse_size

# What a claim bounds: work bits, steps, reads of the input, passes over a stream, or the bits of the catalyst.
# Not a `type` statement, as `get_args` reads its values.
Resource = Literal["space", "time", "queries", "passes", "catalytic"]
RESOURCES: tuple[Resource, ...] = get_args(Resource)

# `when` starts a clause if it follows the growth, and an operand follows it. Otherwise it is a parameter's name.
_CLAUSE_KEYWORD_PATTERN = re.compile(r"\b(when(?= ?(?!(?:and|or|for|at defaults)\b)-?[\w(])|for fixed|at defaults)\b")
_BOUND_PATTERN = re.compile(rf"(?:({'|'.join(RESOURCES)}) )?(?:(\w+) ?(?:\^|\*\*) ?)?O ?(\(.*\)) ?")


@attrs.frozen
class Claim:
    """KIND O(growth) when CONDITION for fixed NAMES at defaults

    With a `base`, the claim is base**O(growth). Both are real-valued: `log`, `sqrt` and `/` do not round there.
    """

    growth: Size
    condition: Size | None = None
    fixed_names: tuple[str, ...] = ()
    at_defaults: bool = False
    kind: Resource = "space"
    base: Size | None = None

    @property
    def free_names(self) -> frozenset[str]:
        return frozenset[str]().union(
            *map(collect_free_names, (self.growth, self.base or 0, self.condition or 0, *self.fixed_names))
        )

    @property
    def declaration_text(self) -> str:
        """The claim in the syntax of a program's declaration."""
        return f"space {self}" if self.kind == "space" else str(self)

    def __str__(self) -> str:
        """Format the claim, omitting `kind` if it is the default, `space`."""
        rate = f"O({format_size(self.growth)})"
        if self.base is not None:
            base = format_size(self.base, outer_precedence=9)
            rate = f"{base}**{rate}" if re.fullmatch(r"\w+", base) else f"O({base}**{rate})"
        clauses = [rate if self.kind == "space" else f"{self.kind} {rate}"]
        if self.condition is not None:
            clauses.append(f"when {format_size(self.condition)}")
        if self.fixed_names:
            clauses.append(f"for fixed {', '.join(self.fixed_names)}")
        if self.at_defaults:
            clauses.append("at defaults")
        return " ".join(clauses)


def substitute_sizes(growth: Size, sizes: Mapping[str, Size], in_power: bool = False) -> Size:
    """Replace names in the real-valued `growth` by `sizes`, which keep their rounding wherever it affects growth."""
    if isinstance(growth, Apply):
        in_power = in_power or _is_variable_power(growth)
        return apply(growth.op, *(substitute_sizes(operand, sizes, in_power) for operand in growth.operands))
    return convert_to_growth(sizes[growth], in_power) if isinstance(growth, str) and growth in sizes else growth


def convert_to_growth(size: Size, in_power: bool = False) -> Size:
    """Write `size` so that a claim reads it at the same growth: `n**log(n)` becomes `n**ceil(log(n))`."""
    if not isinstance(size, Apply):
        return size
    in_power = in_power or _is_variable_power(size)
    converted = apply(size.op, *(convert_to_growth(operand, in_power) for operand in size.operands))
    return apply("ceil", converted) if in_power and size.op in ("log", "sqrt") else converted


def _is_variable_power(size: Apply) -> bool:
    return size.op == "**" and not isinstance(size.operands[1], int)


def parse_claim(text: str, constants: Mapping[str, Size] = NO_CONSTANTS) -> Claim:
    """Parse a standalone claim, as in a listing or after `--claim`."""
    head, *tail = _CLAUSE_KEYWORD_PATTERN.split(" ".join(text.split()))
    clauses = {keyword: body.strip() for keyword, body in zip(tail[::2], tail[1::2], strict=True)}
    bound_match = _BOUND_PATTERN.fullmatch(head)
    fixed_names = tuple(name.strip() for name in clauses["for fixed"].split(",")) if "for fixed" in clauses else ()
    has_duplicates = 2 * len(clauses) != len(tail)
    if not bound_match or has_duplicates or clauses.get("at defaults") or not all(map(str.isidentifier, fixed_names)):
        raise SizeError(
            f"cannot read the claim {text[:200]!r}: write `O(EXPR)`, after one of {', '.join(RESOURCES)} if you like, "
            "then any of `when CONDITION`, `for fixed NAME, ...` and `at defaults`"
        )
    condition = parse_size(clauses["when"], constants, condition=True) if "when" in clauses else None
    kind, base, parenthesized = bound_match.groups()
    growth, base_size = _parse_growth_rate(f"{base}^O{parenthesized}" if base else parenthesized, constants)
    return Claim(growth, condition, fixed_names, "at defaults" in clauses, cast(Resource, kind or "space"), base_size)


def _parse_growth_rate(text: str, constants: Mapping[str, Size]) -> tuple[Size, Size | None]:
    """Return `(growth, base)` for the rate `base**O(growth)`, or `(growth, None)` for `O(growth)`."""
    growth, base = substitute_sizes(parse_size(normalize_notation(text), fractions=True), constants), None
    match growth:
        case Apply("**", (power_base, Apply("*", (marker, exponent)))) if marker == ANY_CONSTANT:
            growth, base = exponent, power_base
    free_names = collect_free_names(growth) | collect_free_names(base or 0)
    if ANY_CONSTANT in free_names:
        raise SizeError(f"cannot read {text[:200]!r}: with `O` in an exponent, that power must be the whole claim")
    if bare_names := sorted(free_names & FUNCTIONS.keys()):
        raise SizeError(f"cannot read {text[:200]!r}: `{bare_names[0]}` needs an argument, as in `{bare_names[0]} n`")
    return growth, base
