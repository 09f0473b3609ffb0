"""Intrinsics: metered RAM code for `log`, `sqrt`, `log_star`, `**` and `random`, specialized to the operands' ranges.

An intrinsic never traps once it is entered with arguments in their ranges. `log`, `sqrt`, `log_star` and `power` return
the exact value; `random(top)` returns a uniform value in 0..top. The ranges are built without knowledge of the program,
so that `identify_intrinsic` can rebuild them. The prover relies on all of this except the uniformity, and
tests/proof/test_intrinsic_contracts.py proves it for all ranges.
"""

from collections.abc import Callable

from spacebound.machine.ir.assembler import Assembler
from spacebound.machine.ir.instructions import iter_typed_operands
from spacebound.machine.ir.program import Function, Instruction, Operand, Range, SourceLocation, Variable
from spacebound.machine.sizes.expressions import Size, apply, collect_free_names, evaluate_size
from spacebound.machine.sizes.intervals import BIT_RANGE

# The arguments, the locals other than the flag `t`, the result, and the code in listing syntax with `;` for a newline.
type _IntrinsicDefinition = tuple[dict[str, Range], dict[str, Range], Range, str]


def _fold_size(op: str, *operands: Size) -> Size:
    size = apply(op, *operands)
    return size if op == "**" or collect_free_names(size) else evaluate_size(size, {})


def _define_log(x: Range) -> _IntrinsicDefinition:
    result = Range(0, _fold_size("log", x.hi))
    code = """
        move bits, 0; le t, x, 1; jnz t, done; sub rest, x, 1
        halve: add bits, bits, 1; shr rest, rest, 1; jnz rest, halve
        done: return bits"""
    return {"x": x}, {"rest": Range(0, x.hi), "bits": result}, result, code


def _define_log_star(x: Range) -> _IntrinsicDefinition:
    result = Range(0, _fold_size("log_star", x.hi))
    code = """
        move rounds, 0; le t, x, 1; jnz t, done; move rest, x
        again: add rounds, rounds, 1; sub rest, rest, 1; move bits, 0
        halve: add bits, bits, 1; shr rest, rest, 1; jnz rest, halve
        move rest, bits; gt t, rest, 1; jnz t, again
        done: return rounds"""
    return {"x": x}, {"rest": Range(0, x.hi), "bits": Range(0, _fold_size("log", x.hi)), "rounds": result}, result, code


def _define_sqrt(x: Range) -> _IntrinsicDefinition:
    result = Range(0, _fold_size("sqrt", x.hi))
    root_range = Range(0, _fold_size("*", 2, result.hi))
    # `step` doubles until its square reaches x. A binary search then finds the largest `root` whose square is below x.
    code = """
        move root, 0; le t, x, 0; jnz t, done; move step, 1
        double: mul square, step, step; ge t, square, x; jnz t, halve; shl step, step, 1; jump double
        halve: shr step, step, 1; jz step, found
        add root, root, step; mul square, root, root; lt t, square, x; jnz t, halve; sub root, root, step; jump halve
        found: add root, root, 1
        done: return root"""
    locals_ = {"root": root_range, "step": root_range, "square": Range(0, _fold_size("*", 4, x.hi))}
    return {"x": x}, locals_, result, code


def _define_power(base: Range, exponent: Range) -> _IntrinsicDefinition:
    signed = not (isinstance(base.lo, int) and base.lo >= 0)
    magnitude = _fold_size("max", base.hi, *([_fold_size("-", 0, base.lo)] if signed else []), 1)
    max_result = _fold_size("**", magnitude, _fold_size("max", exponent.hi, 0))
    result = Range(apply("-", 0, max_result) if signed else 0, max_result)
    code = """
        move product, 1; jz exponent, done; move rest, exponent; move factor, base
        digit: mod t, rest, 2; jz t, next; mul product, product, factor
        next: shr rest, rest, 1; jz rest, done; mul factor, factor, factor; jump digit
        done: return product"""
    # A negative exponent does not fit the argument, so the call traps.
    exponent_range = Range(0, exponent.hi)
    locals_ = {"rest": exponent_range, "factor": result, "product": result}
    return {"base": base, "exponent": exponent_range}, locals_, result, code


def _define_random(top: Range) -> _IntrinsicDefinition:
    result = Range(0, top.hi)
    code = """
        draw: move value, 0; jz top, done; move rest, top
        bit: coin t; shl value, value, 1; add value, value, t; shr rest, rest, 1; jnz rest, bit
        gt t, value, top; jnz t, draw
        done: return value"""
    return {"top": result}, {"rest": result, "value": Range(0, _fold_size("*", 2, top.hi))}, result, code


INTRINSICS: dict[str, tuple[int, Callable[..., _IntrinsicDefinition]]] = {
    "log": (1, _define_log),
    "log_star": (1, _define_log_star),
    "sqrt": (1, _define_sqrt),
    "power": (2, _define_power),
    "random": (1, _define_random),
}


def build_intrinsic(intrinsic: str, operands: tuple[Range, ...], name: str, location: SourceLocation) -> Function:
    arguments, locals_, result, text = INTRINSICS[intrinsic][1](*operands)
    assembler = Assembler(name)
    for line in text.strip().replace("\n", ";").split(";"):
        assembler.parse_line(line, location, location)

    # The `%` prefix prevents collisions with the program's globals.
    def add_prefix(operand: Operand) -> Operand:
        return f"%{operand}" if isinstance(operand, str) else operand

    def declare_variables(ranges: dict[str, Range]) -> tuple[Variable, ...]:
        return tuple(Variable(f"%{variable}", range_, location=location) for variable, range_ in ranges.items())

    code = tuple(
        Instruction(instruction.op, tuple(map(add_prefix, instruction.operands)), location)
        for instruction in assembler.build_code()
    )
    return Function(
        name, declare_variables(arguments), declare_variables(locals_ | {"t": BIT_RANGE}), result, code, location
    )


def _compute_structural_key(function: Function) -> object:
    variables = [
        [(variable.name, variable.range, variable.index_range) for variable in group]
        for group in (function.arguments, function.locals)
    ]
    code = [(instruction.op, list(iter_typed_operands(instruction))) for instruction in function.code]
    return variables, function.result, code


def identify_intrinsic(function: Function) -> str | None:
    """Return the name of the intrinsic that has exactly the instructions and ranges of `function`, or None."""
    operands = tuple(argument.range for argument in function.arguments)
    if not function.locals or function.locals[-1].name != "%t":
        return None
    for intrinsic, (arity, _) in INTRINSICS.items():
        if arity == len(operands):
            expected = build_intrinsic(intrinsic, operands, "", function.location)
            if _compute_structural_key(expected) == _compute_structural_key(function):
                return intrinsic
    return None
