"""Lowers calls of user-defined functions, with lambda lifting: captured variables become extra arguments.

In `apply(lambda v: v + k, 3)`, the callee is `apply` specialized for that lambda, and the operands are `k` and `3`.
"""

import attrs

from spacebound.compiler.errors import CompileError
from spacebound.compiler.lower import packing
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.values import Callback, Closure, RValue, StaticType, synthesize_name
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import (
    Array,
    ArrayArgumentType,
    Builtin,
    FunctionSymbol,
    InputSequence,
    PackedTuple,
    ProgramSymbol,
    Scalar,
    Signature,
    Type,
    VariableSymbol,
)
from spacebound.machine.ir.program import DISCARD, Operand, Range


def lower_call_value(context: FunctionContext, node: syntax.Call) -> RValue:
    first, *others = lower_call_results(context, node)
    if others:
        message = f"`{node.function.text}` returns {1 + len(others)} values"
        raise CompileError(node.span, message, "take them apart: `let a, b = f(...)`, with `_` for one that you drop")
    return first


def lower_call_results(context: FunctionContext, node: syntax.Call) -> list[RValue]:
    callee, operands = _prepare_call(context, node)
    actual_type, declared_type = callee.closure.signature.result, callee.signature.result
    if not actual_type or not declared_type:
        name = node.function.text
        hint = f"call `{name}` as a statement, or give it a result type, such as `-> bool`, and `return` a value"
        raise CompileError(node.span, f"`{name}` returns no value", hint)
    packed_type = packing.compute_packed_type(context.intervals, actual_type)
    returned = context.builder.emit_value(node.span, packed_type, "call", *operands)
    values = (
        packing.emit_unpack(context, node.span, returned, actual_type)
        if isinstance(actual_type, PackedTuple)
        else [returned]
    )
    return [
        context.emit_checked_cast(node.span, *pair)
        for pair in zip(values, packing.get_result_types(declared_type), strict=True)
    ]


def lower_call_statement(context: FunctionContext, node: syntax.Call) -> None:
    context.builder.emit_op(node.span, "call", DISCARD, *_prepare_call(context, node)[1])


def _resolve_callee(context: FunctionContext, name: syntax.Name) -> tuple[Callback, tuple[Operand, ...]]:
    """Return the function that `name` refers to, and the operands that hold its captures."""
    symbol = name.symbol
    storage = context.locals.get(symbol) if isinstance(symbol, VariableSymbol) else None
    if storage and isinstance(storage.static_type, Callback):
        return storage.static_type, storage.operands
    if isinstance(symbol, ProgramSymbol):
        hint = f"a run gives one answer; to pass it on, write `lambda x: {name.text}(...)`"
        raise CompileError(name.span, f"`{name.text}` is a program, not a function", hint)
    if not isinstance(symbol, FunctionSymbol):
        hint = "an array is indexed with `[...]`, a product needs its `*`, and a local name hides a function"
        raise CompileError(name.span, f"`{name.text}` is not a function", hint)
    if symbol.is_main:
        raise CompileError(name.span, "`main` cannot be called", "move its body into another function")
    return Callback(Closure.from_symbol(symbol), symbol.signature), ()


def _prepare_call(context: FunctionContext, node: syntax.Call) -> tuple[Callback, list[Operand]]:
    """Evaluate the arguments. Return the callee and the operands: the specialization's name, then its arguments."""
    callee, capture_operands = _resolve_callee(context, node.function)
    declared_types, actual_types = callee.signature.arguments, callee.closure.signature.arguments
    if len(node.arguments) != len(declared_types):
        noun = "argument" if len(declared_types) == 1 else "arguments"
        message = f"`{node.function.text}` takes {len(declared_types)} {noun}"
        hint = f"pass one value for each argument of the definition at {callee.closure.function.span.location}"
        raise CompileError(node.span, f"{message}, not {len(node.arguments)}", hint)
    operands, argument_types = list(capture_operands), list[StaticType]()
    typed_arguments = zip(node.arguments, declared_types, actual_types, strict=True)
    for index, (argument, declared, actual) in enumerate(typed_arguments):
        if isinstance(declared, Scalar) and isinstance(actual, Scalar):
            value = context.copy_if_clobbered(context.lower_value(argument), argument.span, node.arguments[index + 1 :])
            # `call` checks the callee's actual range. The range that the callback's type declares may be narrower.
            if not context.intervals.prove_contains(declared.range, actual.range):
                value = context.emit_checked_cast(argument.span, value, declared)
            operands.append(value.operand)
            argument_types.append(actual)
        elif isinstance(declared, ArrayArgumentType) and isinstance(actual, ArrayArgumentType):
            _lower_array_argument(context, argument, declared)
            array, array_type = _lower_array_argument(context, argument, actual)
            operands += [] if isinstance(array_type, InputSequence) else [array]
            argument_types.append(array_type)
        else:
            assert isinstance(actual, Signature)
            closure, captures = lower_callback(context, argument, actual)
            operands += captures
            argument_types.append(Callback(closure, actual))
    name = context.module.specialize_function(callee.closure, tuple(argument_types), node.span)
    if context.in_stream_pass:
        context.module.calls_in_stream_pass.append((node.span, name))
    return callee, [name, *operands]


def _lower_array_argument(
    context: FunctionContext, node: syntax.Node, expected: ArrayArgumentType
) -> tuple[Operand, Array]:
    if not (array := context.find_array(node)):
        raise CompileError(node.span, "this argument must be an array", "pass the name of one")
    operand, array_type = array

    def is_same_range(a: Range | None, b: Range) -> bool:
        return a is None or (context.intervals.prove_contains(a, b) and context.intervals.prove_contains(b, a))

    axes, expected_axes = array_type.axes or (array_type.index,), expected.axes or (expected.index,)
    axes_match = not expected.index or (
        len(expected_axes) == len(axes) and all(map(is_same_range, expected_axes, axes, strict=True))
    )
    if not axes_match or not is_same_range((expected.element or array_type.element).range, array_type.element.range):
        indices = ", ".join(map(str, axes))
        message = f"this is an `array[{indices}] of {array_type.element.range}`, and the function takes another type"
        raise CompileError(node.span, message, "make the ranges equal, or declare the argument as a bare `array`")
    tag = (expected.element or array_type.element).tag
    return operand, attrs.evolve(array_type, element=attrs.evolve(array_type.element, tag=tag))


def lower_callback(
    context: FunctionContext, node: syntax.Node, expected: Signature
) -> tuple[Closure, tuple[Operand, ...]]:
    """Return the closure for the function argument `node` of type `expected`, and the operands of its captures."""
    if isinstance(node, syntax.Name) and isinstance(node.symbol, Builtin):
        names = tuple(synthesize_name(f"x{i}", "argument", node.span) for i in range(len(expected.arguments)))
        node = context.module.builtin_wrappers.setdefault(
            node, syntax.Lambda(names, syntax.Call(node, names, span=node.span), span=node.span)
        )
    if isinstance(node, syntax.Lambda):
        if len(node.arguments) != len(expected.arguments):
            raise CompileError(
                node.span, "this lambda has the wrong number of arguments", f"give it {len(expected.arguments)}"
            )
        referenced = [name.symbol for name in syntax.iter_names(node) if isinstance(name.symbol, VariableSymbol)]
        captured = {symbol: context.locals[symbol] for symbol in referenced if symbol in context.locals}
        capture_types = tuple((symbol, storage.static_type) for symbol, storage in captured.items())
        closure = Closure(node, context.prefix, expected, capture_types)
        return closure, tuple(operand for storage in captured.values() for operand in storage.operands)
    if not isinstance(node, syntax.Name):
        raise CompileError(node.span, "this argument must be a function", "pass a function's name, or a lambda")
    callback, operands = _resolve_callee(context, node)
    if not _is_compatible_type(callback.signature, expected):
        hint = "they must agree in the number and kinds of their arguments, and in their results"
        raise CompileError(node.span, f"`{node.text}` is not of the function type that is taken here", hint)
    return callback.closure, operands


def _is_compatible_type(actual: Type, expected: Type) -> bool:
    if isinstance(actual, Signature) and isinstance(expected, Signature):
        arguments_match = len(actual.arguments) == len(expected.arguments) and all(
            map(_is_compatible_type, actual.arguments, expected.arguments, strict=True)
        )
        expected_count = len(packing.get_result_types(expected.result))
        return arguments_match and expected_count in (0, len(packing.get_result_types(actual.result)))
    return type(actual) is type(expected)
