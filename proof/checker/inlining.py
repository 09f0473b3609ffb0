"""Inline small functions into their callers. The resulting program traps at the same source lines.

A callee's checks can then be proved from the caller's facts, and its effects on globals are explicit. If `f(a)` is
`return a`, the call `y = f(x)` becomes:

    move "a of f", x;  move "return of f", "a of f";  jump end;  end: move y, "return of f"
"""

from typing import cast

import attrs

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.instructions import VARIABLE_KINDS, OperandKind, iter_typed_operands
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import DISCARD, Function, Instruction, Operand, Program, Variable

# Inlining stops when the caller would exceed this length.
MAX_INLINED_INSTRUCTIONS = 250


def inline_small_functions(analysis: ProgramAnalysis) -> Program:
    inlined: dict[str, Function] = {}
    candidates: dict[str, Function] = {}
    # Callees come first.
    for name, function in analysis.functions.items():
        inlined[name] = _inline_calls(analysis, function, candidates)
        # A local that each call initializes must be reset, or it would keep its value between inlined calls.
        initialized_locals = [
            local
            for local in function.locals
            if local.index_range or local.name in analysis.function_analyses[name].live_in[0]
        ]
        can_reset = all(not local.index_range and _has_initial_literal(analysis, local) for local in initialized_locals)
        if can_reset and not (name in analysis.recursive or identify_intrinsic(function)):
            candidates[name] = _prepend_resets(inlined[name], initialized_locals)
    functions = tuple(inlined[function.name] for function in analysis.program.functions if function.name in inlined)
    return attrs.evolve(analysis.program, functions=functions)


def _has_initial_literal(analysis: ProgramAnalysis, local: Variable) -> bool:
    """Whether storing the initial value of `local` takes one instruction, which cannot trap."""
    return isinstance(local.range.lo, int) and build_algebra(analysis.program).prove_at_most(
        local.range.lo, local.range.hi
    )


def _prepend_resets(function: Function, locals_: list[Variable]) -> Function:
    resets = [Instruction("move", (local.name, cast(int, local.range.lo)), function.location) for local in locals_]
    labels = list(range(len(resets), len(resets) + len(function.code)))
    return attrs.evolve(
        function, code=(*resets, *(_remap_operands(instruction, {}, labels) for instruction in function.code))
    )


def _inline_calls(analysis: ProgramAnalysis, function: Function, candidates: dict[str, Function]) -> Function:
    # Iterate backward, so that the positions of the earlier calls stay valid.
    for position, instruction in reversed(list(enumerate(function.code))):
        callee = candidates.get(str(instruction.operands[1])) if instruction.op == "call" else None
        if (
            callee
            and len(function.code) + len(callee.code) <= MAX_INLINED_INSTRUCTIONS
            and _has_matching_array_types(analysis, function, instruction, callee)
        ):
            function = _inline_call(function, position, callee)
    return function


def _has_matching_array_types(analysis: ProgramAnalysis, caller: Function, call: Instruction, callee: Function) -> bool:
    """Whether each array that `call` passes has the same ranges as the corresponding parameter of `callee`."""
    scope = {variable.name: variable for variable in (*analysis.program.globals, *caller.arguments, *caller.locals)}
    pairs = zip(callee.arguments, call.operands[2:], strict=True)
    arrays = [(argument, scope[str(operand)]) for argument, operand in pairs if argument.index_range]
    return all((a.range, a.index_range, a.axes) == (b.range, b.index_range, b.axes) for a, b in arrays)


def _inline_call(caller: Function, position: int, callee: Function) -> Function:
    """Inline the call at `position`. Moves into registers of the declared ranges keep each check at its line."""
    call = caller.code[position]
    destination, _, *operands = call.operands
    result = [Variable("return", callee.result, location=callee.location)] if callee.result else []
    scalars = [variable for variable in (*callee.arguments, *callee.locals, *result) if not variable.index_range]
    # These names are fresh, as no name in a program contains a space.
    register_map: dict[Operand, Operand] = {variable.name: f"{variable.name} of {callee.name}" for variable in scalars}
    code = []
    for argument, value in zip(callee.arguments, operands, strict=True):
        if argument.index_range:
            register_map[argument.name] = value
        else:
            code.append(Instruction("move", (register_map[argument.name], value), call.location))
    # Each `return` becomes a move, if it has a value, and a jump to the end.
    callee_labels = [position + len(code)]
    for instruction in callee.code:
        callee_labels.append(callee_labels[-1] + (2 if instruction.op == "return" and instruction.operands else 1))
    for instruction in callee.code:
        copy = _remap_operands(instruction, register_map, callee_labels)
        if instruction.op == "return":
            code += [
                Instruction("move", (register_map["return"], value), instruction.location) for value in copy.operands
            ]
            copy = Instruction("jump", (callee_labels[-1],), instruction.location)
        code.append(copy)
    if destination != DISCARD:
        code.append(Instruction("move", (destination, register_map["return"]), call.location))
    caller_labels = [index if index <= position else index + len(code) - 1 for index in range(len(caller.code))]
    caller_code = [_remap_operands(instruction, {}, caller_labels) for instruction in caller.code]
    new_locals = (attrs.evolve(variable, name=str(register_map[variable.name])) for variable in scalars)
    locals_ = tuple(dict.fromkeys((*caller.locals, *new_locals)))
    return attrs.evolve(caller, locals=locals_, code=(*caller_code[:position], *code, *caller_code[position + 1 :]))


def _remap_operands(instruction: Instruction, register_map: dict[Operand, Operand], labels: list[int]) -> Instruction:
    operands = []
    for kind, operand in iter_typed_operands(instruction):
        if kind is OperandKind.LABEL:
            operand = labels[int(operand)]
        elif kind in VARIABLE_KINDS:
            operand = register_map.get(operand, operand)
        operands.append(operand)
    return attrs.evolve(instruction, operands=tuple(operands))
