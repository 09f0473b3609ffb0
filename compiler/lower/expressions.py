"""Lowers expressions, either to a value with an inferred range or to a conditional branch.

With `x` in 0..n, the value `x + 1` becomes `add %v0, x, 1`, with `%v0` in 1..n + 1.
The condition of `if a and b` becomes `jz a, else` and `jz b, else`, without a temporary.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs

from spacebound.compiler.errors import CompileError, Span
from spacebound.compiler.lower import arrays, builtins, calls, loops, sequences
from spacebound.compiler.lower.context import FunctionContext, get_call_hint
from spacebound.compiler.lower.values import RValue, make_literal
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import ALL_VERTICES, Builtin, InputSequence, Scalar, SizeParameter
from spacebound.machine.errors import LimitError
from spacebound.machine.sizes.expressions import COMPARISONS

_NON_VALUE_ERRORS: dict[type[syntax.Node], tuple[str, str]] = {
    syntax.String: ("a string", "a value is one symbol, such as `'a'`; a longer string goes after `emit` or `in`"),
    syntax.Lambda: ("a lambda", "pass it straight to a function that takes one, or write a `def`"),
    syntax.Generator: ("a generator", "give it to `sum`, `any`, `all`, `min` or `max`"),
    syntax.Interval: ("a range", "a range is a type, or goes in `for`, `random` or `tape`"),
    syntax.Tuple: ("a list of values", "use `let a, b = ...`, or `var a: array[1..2] of 0..9 = [1, 2]`"),
    syntax.Keyword: ("a keyword argument", "pass arguments by position; only `min` and `max` take `default=`"),
}


def _build_tuple_comparison(span: Span, op: str, left: list[syntax.Name], right: list[syntax.Name]) -> syntax.Node:
    """Build the lexicographic comparison `left op right`: compare the first pair that differs, or else the last."""
    comparison = syntax.Compare((op,), (left[0], right[0]), span=span)
    if len(left) == 1:
        return comparison
    is_different = syntax.Compare(("!=",), (left[0], right[0]), span=span)
    tail_comparison = _build_tuple_comparison(span, op, left[1:], right[1:])
    return syntax.Conditional(comparison, is_different, tail_comparison, span=span)


class ExpressionLowerer(FunctionContext):
    def lower_value(self, node: syntax.Node) -> RValue:
        try:
            return self._lower_expression(node)
        except LimitError as error:
            raise CompileError(
                node.span, str(error), "give a part of it a plain range: `let x: LO..HI = ...`"
            ) from None

    def _lower_expression(self, node: syntax.Node) -> RValue:
        span = node.span
        match node:
            case syntax.Number(number, tag):
                return make_literal(number, tag)
            case syntax.String() if (code := syntax.get_symbol_code(node)) is not None:
                return make_literal(code, "symbol")
            case syntax.Name(_, SizeParameter(size)):
                return self.emit_input_size(span, size)
            case syntax.Name():
                return self._lower_name(node)
            case syntax.Unary("+", operand):
                return attrs.evolve(self.lower_value(operand), tag="int")
            case syntax.Unary("-", operand):
                return self.emit_binary(span, "-", make_literal(0), self.lower_value(operand))
            case syntax.Unary("~", operand):
                return self.emit_binary(span, "-", make_literal(-1), self.lower_value(operand))
            case syntax.Unary("not", operand):
                return self.emit_binary(span, "==", self.lower_value(operand), make_literal(0))
            case syntax.Binary(op, left, right):
                return self.emit_binary(span, op, *self.lower_values([left, right]))
            case syntax.Compare((op,), (syntax.Tuple(a), syntax.Tuple(b))) if op in COMPARISONS and len(a) == len(b):
                names = [self.bind_temporary(span, value) for value in self.lower_values([*a, *b])]
                return self.lower_value(_build_tuple_comparison(span, op, names[: len(a)], names[len(a) :]))
            case syntax.Compare((op,), operands) if op in COMPARISONS:
                return self.emit_binary(span, op, *self.lower_values(operands))
            case syntax.Compare():
                return self.lower_condition_value(node)
            case syntax.Logical():
                return self._lower_logical(node)
            case syntax.Conditional():
                return self._lower_conditional(node)
            case syntax.Index():
                array, array_type = self.get_indexed_array(node)
                if isinstance(array_type, InputSequence):
                    return sequences.lower_input_read(self, node, array_type)
                index = arrays.lower_index(self, node)
                return self.builder.emit_value(span, array_type.element, "load", array, index.operand)
            case syntax.Call(syntax.Name(_, Builtin(builtin))):
                return builtins.lower_builtin_call(self, builtin, node)
            case syntax.Call():
                return calls.lower_call_value(self, node)
        description, hint = _NON_VALUE_ERRORS.get(type(node), ("a type", "write it after a name and a `:`"))
        raise CompileError(span, f"{description} cannot be used as a value", hint)

    def _lower_name(self, name: syntax.Name) -> RValue:
        storage = self.get_storage(name)
        if storage and isinstance(storage.static_type, Scalar):
            return RValue(storage.operands[0], storage.static_type.range, storage.static_type.tag)
        if self.find_array(name) or name.symbol == ALL_VERTICES:
            raise CompileError(name.span, f"`{name.text}` is not a single value", "take its elements one at a time")
        raise CompileError(name.span, f"`{name.text}` is a function, not a value", get_call_hint(name))

    def _lower_logical(self, node: syntax.Logical) -> RValue:
        register, end_label = self.builder.new_register(node.span), self.builder.new_label()
        values: list[RValue] = []
        for operand in node.operands:
            if values:
                self.builder.emit_op(node.span, "jz" if node.op == "and" else "jnz", register, end_label)
            values.append(self.lower_value(operand))
            self.builder.merge_into(operand.span, register, values[-1])
        self.builder.bind_label(end_label)
        return self.join_values(register, values)

    def _lower_conditional(self, node: syntax.Conditional) -> RValue:
        builder = self.builder
        register, else_label, end_label = builder.new_register(node.span), builder.new_label(), builder.new_label()
        self.lower_branch(node.test, False, else_label)
        builder.merge_into(node.span, register, then_value := self.lower_value(node.then_value))
        builder.emit_op(node.span, "jump", end_label)
        builder.bind_label(else_label)
        builder.merge_into(node.span, register, else_value := self.lower_value(node.else_value))
        builder.bind_label(end_label)
        return self.join_values(register, [then_value, else_value])

    @contextmanager
    def _emit_short_circuit(self, span: Span, short_circuit_on: bool, jump_when: bool, label: int) -> Iterator[int]:
        """Enclose a test that jumps to the yielded label if it equals `short_circuit_on`, and otherwise falls through.

        The resulting code jumps to `label` if the test equals `jump_when`.
        """
        target = label if short_circuit_on == jump_when else self.builder.new_label()
        yield target
        if short_circuit_on != jump_when:
            self.builder.emit_op(span, "jump", label)
            self.builder.bind_label(target)

    def lower_branch(self, node: syntax.Node, jump_when: bool, label: int) -> None:
        match node:
            case syntax.Unary("not", operand):
                self.lower_branch(operand, not jump_when, label)
            case syntax.Logical(op, (*others, last)):
                short_circuit_on = op == "or"
                end_label = self.builder.new_label()
                for operand in others:
                    self.lower_branch(operand, short_circuit_on, label if short_circuit_on == jump_when else end_label)
                self.lower_branch(last, jump_when, label)
                self.builder.bind_label(end_label)
            case syntax.Compare(("in" | "not in" as op,), (item, collection)):
                with self._emit_short_circuit(node.span, op == "in", jump_when, label) as match_label:
                    loops.lower_membership_test(self, item, collection, match_label)
            case syntax.Compare(ops) if len(ops) > 1:
                self._lower_comparison_chain(node, jump_when, label)
            case syntax.Call(syntax.Name(_, Builtin("any" | "all" as builtin))):
                short_circuit_on = builtin == "any"
                with (
                    self._emit_short_circuit(node.span, short_circuit_on, jump_when, label) as exit_label,
                    loops.lower_generator(self, node) as (element, _),
                ):
                    self.lower_branch(element, short_circuit_on, exit_label)
            case _:
                self.emit_jump_if(node.span, self.lower_value(node), jump_when, label)

    def _lower_comparison_chain(self, node: syntax.Compare, jump_when: bool, label: int) -> None:
        if not all(op in COMPARISONS for op in node.ops):
            raise CompileError(node.span, "`in` cannot be chained", "join the tests with `and`")
        end_label, left = self.builder.new_label(), self.lower_value(node.operands[0])
        for index, (op, operand) in enumerate(zip(node.ops, node.operands[1:], strict=True), 1):
            left = self.copy_if_clobbered(left, node.span, [operand])
            right = self.lower_value(operand)
            is_last = index == len(node.ops)
            comparison = self.emit_binary(node.span, op, left, right)
            target = end_label if jump_when and not is_last else label
            self.emit_jump_if(node.span, comparison, jump_when and is_last, target)
            left = right
        self.builder.bind_label(end_label)
