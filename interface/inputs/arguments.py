"""Parse user-supplied parameters, limits and guesses into size expressions and machine values."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import takewhile
from numbers import Integral

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.program import MAX_CODE_POINT, Program
from spacebound.machine.ir.traps import abbreviate_integer
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.sizes.expressions import (
    Apply,
    Rational,
    Size,
    collect_free_names,
    evaluate_exact,
    evaluate_size,
    format_size,
    substitute_names,
)
from spacebound.machine.sizes.parser import parse_size
lazy from spacebound.machine.runtime.size_binding import bind_parameters

# A number, or the text of a size expression such as "1.25*sqrt(n)".
type Expression = int | float | Fraction | str
type Params = Mapping[str, Expression]

# Numbers and labels, or text such as "3,1,4".
type Guesses = str | Iterable[int | str]


def parse_expression(value: object, description: str) -> Size:
    """Convert a number or an expression string to a `Size`. `description` names the argument in error messages."""
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Fraction):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return Fraction(str(value))
    if not isinstance(value, str):
        raise SpaceboundError(f"{description} must be a number or an expression, not {repr(value)[:50]}")
    try:
        return parse_size(value, fractions=True)
    except SpaceboundError as error:
        raise type(error)(f"{description}: {error}") from None


def evaluate_nonnegative(size: Size, values: Mapping[str, Rational], description: str) -> int:
    """Evaluate `size`, rounding up. Raise an error that starts with `description` if the result is negative."""
    try:
        value = evaluate_size(size, values)
    except SpaceboundError as error:
        raise type(error)(f"{description}: {error}") from None
    if value < 0:
        raise SpaceboundError(f"{description} must be 0 or more")
    return value


def _evaluate_constant_fraction(size: Size) -> Rational | None:
    """Return the value of `size` if it is a non-integer constant, and otherwise None."""
    try:
        value = evaluate_exact(size, {})
    except SpaceboundError:
        return None  # Not a constant, or undefined, which `bind_parameters` reports.
    return None if value.denominator == 1 else value


def _find_rounded_fractions(size: Size) -> Iterator[Apply]:
    """Yield each `sqrt` or logarithm of a constant fraction in `size`, unless `ceil` is applied to it."""
    if not isinstance(size, Apply):
        return
    if size.op in ("sqrt", "log", "log_star") and _evaluate_constant_fraction(size.operands[0]) is not None:
        yield size
    for operand in size.operands:
        yield from (call for call in _find_rounded_fractions(operand) if size.op != "ceil" or call != operand)


def _describe_declaration(program: Program, name: str) -> str:
    """Quote the declaration of the parameter `name` with its comments, and each `require` message on it alone."""
    location = next(parameter.location for parameter in program.parameters if parameter.name == name)
    *lines_above, declaration = program.sources.get(location.file, "").split("\n")[: location.line] or [""]
    comment_lines = list(takewhile(lambda line: line.startswith("#"), reversed(lines_above)))[::-1]
    quoted_lines = [*comment_lines, declaration] if declaration.startswith("param") else []
    details = (
        [f"It is declared at {location}:", *(f"  {line[:200]}" for line in quoted_lines[-4:])] if quoted_lines else []
    )
    details += [
        f"It requires {format_size(requirement.condition)}: {requirement.message}"
        for requirement in program.requirements
        if requirement.message and collect_free_names(requirement.condition) == {name}
    ]
    return "".join(f"\n  {line}" for line in details)


def _check_integer_constant(size: Size, description: str) -> None:
    """Raise if `size` is a non-integer constant, or takes a root or logarithm of one.

    An expression in the input's sizes or the parameters rounds up instead: no caller can make it an integer for all n.
    """
    if call := next(_find_rounded_fractions(size), None):
        raise SpaceboundError(
            f"{description} must be a whole number, "
            f"but takes `{call.op}` of the fraction {format_size(call.operands[0])}, "
            f"which would round up to {abbreviate_integer(evaluate_size(call, {}))}"
        )
    if (value := _evaluate_constant_fraction(size)) is not None:
        floor_text, ceiling_text = abbreviate_integer(math.floor(value)), abbreviate_integer(math.ceil(value))
        # A larger or more precise fraction may overflow a float, or round to an integer.
        is_printable = -(2**53) < value < 2**53 and not float(value).is_integer()
        value_text = repr(float(value)) if is_printable else f"between {floor_text} and {ceiling_text}"
        raise SpaceboundError(f"{description} must be a whole number, but is {value_text}")


def parse_parameters(
    program: Program,
    params: Params | None,
    n: int,
    find_vertex: Callable[[int | str], int] | None = None,
    sweep_variables: Mapping[str, Rational] | None = None,
) -> dict[str, Size]:
    """Convert `params` to the size expressions that `bind_parameters` takes.

    `find_vertex` maps a label to its vertex; without it, a vertex is specified by number. An expression may use
    `sweep_variables`, except those shadowed by `n` or by an earlier parameter.
    """
    tags = {parameter.name: parameter.tag for parameter in program.parameters}
    ranges = {parameter.name: parameter.range for parameter in program.parameters}
    sizes: dict[str, Size] = {}
    for name, value in (params or {}).items():
        if name not in tags:
            sizes[name] = 0  # `bind_parameters` rejects the name, whatever its value.
            continue
        shadowed_names = {"n", *list(tags)[: list(tags).index(name)]}
        visible_variables = {
            key: number for key, number in (sweep_variables or {}).items() if key not in shadowed_names
        }
        description = f"the parameter `{name}`"
        if tags[name] == "vertex" and find_vertex:
            sizes[name] = _resolve_vertex(value, find_vertex, {**visible_variables, "n": n}, description)
        elif tags[name] == "symbol" and len(symbol := str(value)) == 1:
            sizes[name] = ord(symbol)
        elif tags[name] == "symbol":
            raise SpaceboundError(f"{description} is one symbol, not {str(value)[:50]!r}")
        elif tags[name] == "bool" and (word := str(value).strip().lower()) in ("true", "false"):
            sizes[name] = int(word == "true")
        else:
            sizes[name] = substitute_names(
                parse_expression(value, description), {**program.constants, **visible_variables}
            )
            try:
                _check_integer_constant(sizes[name], f"{description} ({ranges[name]})")
            except SpaceboundError as error:
                raise SpaceboundError(f"{error}{_describe_declaration(program, name)}") from None
    return sizes


def _resolve_vertex(
    value: object, find_vertex: Callable[[int | str], int], variables: Mapping[str, Rational], description: str
) -> int:
    """Return the vertex labelled `value`, or else the one labelled with its value as an expression, as in `t=n`."""
    try:
        return find_vertex(int(value) if isinstance(value, Integral) else str(value))
    except SpaceboundError as label_error:
        try:
            size = parse_expression(value, description)
            if collect_free_names(size):
                return find_vertex(evaluate_size(size, variables))
        except SpaceboundError:
            pass
        raise SpaceboundError(f"{description}: {label_error}") from None


def parse_guesses(
    model: Collection[str], guesses: Guesses, find_vertex: Callable[[int | str], int]
) -> tuple[Guess, ...]:
    if "guess" not in model:
        raise SpaceboundError("guesses are given, but the program makes none")
    if not isinstance(guesses, Iterable):
        raise SpaceboundError(f"guesses are a list such as [3, 1, 4], not {repr(guesses)[:50]}")
    if isinstance(guesses, str):
        guesses = [token.strip() for token in guesses.split(",")] if guesses.strip() else []

    @cache
    def parse_guess(token: int | str) -> Guess:
        number = int(token) if isinstance(token, int) or re.fullmatch(r"-?[0-9]{1,4000}", token) else None
        # A symbol that cannot be typed here, such as the comma, is given by its code.
        symbol = number if number is not None and 9 < number <= MAX_CODE_POINT else None
        if len(text := token if isinstance(token, str) else abbreviate_integer(token)) == 1:
            symbol = ord(text)
        with suppress(SpaceboundError):
            return Guess(number, find_vertex(text), symbol)
        if number is None and symbol is None:
            raise SpaceboundError(f"the guess {text[:50]!r} is no whole number, symbol or vertex's label")
        return Guess(number, None, symbol)

    return tuple(parse_guess(int(guess) if isinstance(guess, Integral) else str(guess)) for guess in guesses)


def bind_sizes_at(
    program: Program, n: Expression, params: Params | None = None, sweep_variables: Mapping[str, Rational] | None = None
) -> dict[str, int]:
    """Bind every size of `program` for input size `n`, without loading an input.

    `params` may include the input's other sizes, such as `max_degree`. Each defaults to its upper bound.
    """
    input_sizes: dict[str, int] = {}
    params = dict(params or {})
    for name, size in get_input_model(program.input).sizes.items():
        argument = n if name == "n" else params.pop(name, None)
        expression = size.hi if argument is None and size.hi is not None else parse_expression(argument, name)
        input_sizes[name] = evaluate_nonnegative(expression, input_sizes, name)
        _check_integer_constant(expression, name)
        if input_sizes[name] < evaluate_size(size.lo, input_sizes):
            raise SpaceboundError(f"{name} must be {format_size(size.lo)} or more")
    return bind_parameters(
        program, input_sizes, parse_parameters(program, params, input_sizes["n"], sweep_variables=sweep_variables)
    )


def parse_assignments(items: Iterable[str], option_name: str) -> dict[str, str]:
    """Parse `items` such as `k=20` into a dictionary. `option_name` is used in error messages."""
    assignments: dict[str, str] = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not (name and equals and value):
            raise SpaceboundError(f"{option_name} takes NAME=VALUE, not {item[:100]!r}")
        if name in assignments:
            raise SpaceboundError(f"{option_name} {name}=... is given twice")
        assignments[name] = value
    return assignments
