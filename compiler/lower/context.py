"""The per-function lowering state, and the operations on values that have already been lowered."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import attrs

from spacebound.compiler.errors import CompileError, Span
from spacebound.compiler.lower.builder import FunctionBuilder
from spacebound.compiler.lower.module_context import ModuleContext
from spacebound.compiler.lower.values import (
    Callback,
    RValue,
    Storage,
    build_size_expression,
    get_variable_symbol,
    make_literal,
    synthesize_name,
)
from spacebound.compiler.lower.vertex_uses import VertexUses, get_source_names
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import (
    ALL_VERTICES,
    BOOL,
    OUTPUT_TAPE,
    VERTEX,
    Array,
    Builtin,
    FunctionSymbol,
    GlobalSymbol,
    InputSequence,
    ProgramSymbol,
    Scalar,
    Signature,
    SizeParameter,
    VariableSymbol,
)
from spacebound.machine.ir.instructions import COMPARISON_OPCODES
from spacebound.machine.ir.program import DISCARD, Operand, Range, Tag
from spacebound.machine.sizes.expressions import Size
from spacebound.machine.sizes.intervals import make_singleton

_OPCODES = {"+": "add", "-": "sub", "*": "mul", "//": "div", "%": "mod", "<<": "shl", ">>": "shr"}
_BITWISE_OPCODES = {"&": "and", "|": "or", "^": "xor"}
_OPCODES |= _BITWISE_OPCODES | {symbol: op for op, symbol in COMPARISON_OPCODES.items()}


class FunctionContext(ABC):
    """Loops, calls and built-ins lower their subexpressions through `lower_value` and `lower_branch`."""

    def __init__(self, module: ModuleContext, prefix: str) -> None:
        self.module, self.intervals, self.prefix = module, module.intervals, prefix
        self.builder = FunctionBuilder(module.register_names)
        self.locals: dict[VariableSymbol, Storage] = {}
        # The registers of the local `var`s.
        self.mutable_registers: set[Operand] = set()
        self.in_stream_pass = False
        self.vertex_uses = VertexUses()

    @abstractmethod
    def lower_value(self, node: syntax.Node) -> RValue: ...

    @abstractmethod
    def lower_branch(self, node: syntax.Node, jump_when: bool, label: int) -> None:
        """Jump to `label` if the truth value of `node` equals `jump_when`, and otherwise fall through."""

    def open_program_output(
        self, node: syntax.Call
    ) -> AbstractContextManager[tuple[RValue, Callable[[RValue], RValue]]]:
        """Enclose a loop over the output of the program call `node`.

        Yields the length of the output, and a function that emits the read of the value at a position.
        """
        raise NotImplementedError

    def get_storage(self, name: syntax.Name) -> Storage | None:
        symbol = name.symbol
        if symbol in self.module.storage:
            return self.module.storage[symbol]
        if isinstance(symbol, GlobalSymbol):
            raise CompileError(
                name.span,
                f"`{name.text}` is used before it has a value",
                "declare it earlier, with a value that does not depend on itself",
            )
        if symbol == OUTPUT_TAPE:
            hint = "only `verify`, and functions that only it calls, can read it"
            raise CompileError(name.span, "the algorithm cannot read `output`", hint)
        return self.locals[symbol] if isinstance(symbol, VariableSymbol) else None

    def find_array(self, node: syntax.Node) -> tuple[Operand, Array] | None:
        """Return the operand and type of the array `node`, or None. The input has no operand, and gets `DISCARD`."""
        storage = self.get_storage(node) if isinstance(node, syntax.Name) else None
        if not (storage and isinstance(storage.static_type, Array)):
            return None
        return DISCARD if isinstance(storage.static_type, InputSequence) else storage.operands[0], storage.static_type

    def get_indexed_array(self, node: syntax.Index) -> tuple[Operand, Array]:
        if array := self.find_array(node.array):
            return array
        symbol, hint = node.array.symbol, "declare it as `array[LO..HI] of ...`"
        if symbol == ALL_VERTICES:
            hint = "the vertices are the numbers `1..n`, so write `vertex(i)` for the i-th"
        elif isinstance(symbol, Builtin | FunctionSymbol | ProgramSymbol) or self.get_signature(node.array):
            hint = get_call_hint(node.array)
        raise CompileError(node.span, f"`{node.array.text}` is not an array", hint)

    def get_signature(self, name: syntax.Name) -> Signature | None:
        """Return the type of the function argument `name`, or None if `name` is anything else."""
        storage = self.locals.get(name.symbol) if isinstance(name.symbol, VariableSymbol) else None
        return storage.static_type.signature if storage and isinstance(storage.static_type, Callback) else None

    def _is_vertex(self, name: syntax.Name) -> bool:
        """Return whether `name` is a vertex or an array of them. Before its declaration, only its annotation counts."""
        symbol = name.symbol
        if not isinstance(symbol, VariableSymbol):
            return isinstance(symbol, SizeParameter) and self.module.parameter_tags.get(symbol.name) == "vertex"
        storage = self.locals.get(symbol) or self.module.storage.get(symbol)
        static_type = storage.static_type if storage else symbol.type
        scalar = static_type.element if isinstance(static_type, Array) else static_type
        return isinstance(scalar, Scalar) and scalar.tag == "vertex"

    def _is_inferred_vertex(self, name: syntax.Name) -> bool:
        storage = self.locals.get(name.symbol) if isinstance(name.symbol, VariableSymbol) else None
        register = (
            self.builder.virtual_registers.get(str(storage.operands[0])) if storage and storage.operands else None
        )
        return bool(register and register.is_inferred_vertex)

    def bind_untyped(self, name: syntax.Name, value: RValue, source: syntax.Node) -> None:
        """Bind the unannotated `name` to `value`, computed from `source`. Infer the tag `vertex` if it is used as one.

        The range must lie within 1..n, so that `emit` needs no further instruction and cannot trap.
        """
        if value.tag == "int":
            is_used_as_vertex = self.vertex_uses.is_used_as_vertex(name, source, self._is_vertex)
            is_inferred = is_used_as_vertex and self.intervals.prove_contains(VERTEX.range, value.range)
        else:
            is_inferred = value.tag == "vertex" and any(map(self._is_inferred_vertex, get_source_names(source)))
        if is_inferred:
            value = attrs.evolve(value, tag="vertex")
            virtual_register = self.builder.virtual_registers[str(value.operand)]
            virtual_register.tag, virtual_register.is_inferred_vertex = "int", True
        self.locals[get_variable_symbol(name)] = Storage((value.operand,), value.type)

    def bind_temporary(self, span: Span, value: RValue) -> syntax.Name:
        """Return a synthetic name bound to `value`, for use in a generated syntax tree."""
        name = synthesize_name("", "let", span)
        self.locals[get_variable_symbol(name)] = Storage((value.operand,), value.type)
        return name

    def emit_size(self, span: Span, size: Size) -> RValue:
        """Emit the code that computes `size` at run time."""
        return self.lower_value(build_size_expression(self.intervals.algebra.simplify_size(size), span))

    def emit_input_size(self, span: Span, size: str) -> RValue:
        type_ = Scalar(make_singleton(size), self.module.parameter_tags.get(size, "int"))
        return self.builder.emit_value(span, type_, "input", size)

    def lower_values(self, nodes: Sequence[syntax.Node]) -> list[RValue]:
        """Lower `nodes` from left to right, copying each value that a later node may clobber."""
        return [
            self.copy_if_clobbered(self.lower_value(node), node.span, nodes[i + 1 :]) for i, node in enumerate(nodes)
        ]

    def copy_if_clobbered(self, value: RValue, span: Span, later_nodes: Sequence[syntax.Node]) -> RValue:
        """Return `value`, or a copy if it is a global `var` that a call in `later_nodes` may modify."""
        may_change = value.operand in self.module.mutable_registers and any(map(_has_user_call, later_nodes))
        return self.emit_copy(span, value) if may_change else value

    def emit_copy(self, span: Span, value: RValue) -> RValue:
        return self.builder.emit_value(span, value.type, "move", value.operand)

    def emit_checked_cast(self, span: Span, value: RValue, type_: Scalar) -> RValue:
        """Convert `value` to `type_`, with an `overflow` trap if it is out of range."""
        if self.intervals.prove_contains(type_.range, value.range):
            return attrs.evolve(value, tag=type_.tag)
        register = self.builder.new_register(span, type_.range, is_checked=True)
        self.builder.emit_move(span, register, value)
        return RValue(register, type_.range, type_.tag)

    def emit_binary(self, span: Span, operator_text: str, a: RValue, b: RValue) -> RValue:
        if operator_text == "**":
            return self._emit_power(span, a, b)
        op, x, y = _OPCODES[operator_text], a.operand, b.operand
        is_constant = isinstance(x, int) and isinstance(y, int)
        if op in COMPARISON_OPCODES:
            _check_symbol_comparison(span, a, b)
            return (
                make_literal(int(getattr(operator, op)(x, y)), "bool")
                if is_constant
                else self.builder.emit_value(span, BOOL, op, x, y)
            )
        range_ = (
            self.intervals.square(a.range)
            if op == "mul" and x == y
            else self.intervals.apply_opcode(op, a.range, b.range)
        )
        if operator_text in _BITWISE_OPCODES:
            tag: Tag = "bool" if a.tag == b.tag == "bool" else "int"
            if is_constant:
                return make_literal(getattr(operator, f"__{op}__")(x, y), tag)
            return self.builder.emit_value(span, Scalar(range_, tag), op, x, y)
        always_traps = y == 0 if op in ("div", "mod") else op in ("shl", "shr") and isinstance(y, int) and y < 0
        # A symbol plus a number is a symbol. Any other arithmetic on symbols gives a number.
        is_symbol = op == "add" and (a.tag == "symbol") != (b.tag == "symbol")
        if is_constant and not always_traps and isinstance(range_.lo, int) and range_.lo == range_.hi:
            return make_literal(range_.lo, "symbol" if is_symbol else "int")
        return self.builder.emit_value(span, Scalar(range_, "symbol" if is_symbol else "int"), op, x, y)

    def _emit_power(self, span: Span, base: RValue, exponent: RValue) -> RValue:
        if base.operand == 2:
            return self.emit_binary(span, "<<", make_literal(1), exponent)
        if exponent.operand == 2:
            return self.emit_binary(span, "*", base, base)
        range_ = self.intervals.power(base.range, exponent.range)
        is_constant = isinstance(base.operand, int) and isinstance(exponent.operand, int) and exponent.operand >= 0
        if is_constant and isinstance(range_.lo, int):
            return make_literal(range_.lo)
        if self.intervals.algebra.prove_nonnegative(base.range.lo):
            base = attrs.evolve(base, range=Range(0, base.range.hi))
        return self.emit_intrinsic_call(span, "power", range_, base, exponent)

    def emit_intrinsic_call(self, span: Span, intrinsic: str, result_range: Range, *operands: RValue) -> RValue:
        name = self.module.instantiate_intrinsic(intrinsic, tuple(value.range for value in operands), span)
        return self.builder.emit_value(span, Scalar(result_range), "call", name, *(value.operand for value in operands))

    def join_values(self, register: str, values: Sequence[RValue]) -> RValue:
        """Return the temporary `register`, which holds one of `values`, and set its range to the join of theirs."""
        range_ = self.intervals.join_ranges(*(value.range for value in values))
        self.builder.virtual_registers[register].range = range_
        return RValue(register, range_, values[0].tag if len({value.tag for value in values}) == 1 else "int")

    def lower_condition_value(self, node: syntax.Node) -> RValue:
        """Materialize as a `bool` the condition `node`, which can only be lowered as a branch."""
        true, false = (syntax.Number(bit, "bool", span=node.span) for bit in (1, 0))
        return self.lower_value(syntax.Conditional(true, node, false, span=node.span))

    def emit_jump_if(self, span: Span, value: RValue, jump_when: bool, label: int) -> None:
        if value.tag == "symbol":
            raise CompileError(span, "a symbol is neither true nor false", "compare it, as in `c == '1'`")
        if isinstance(value.operand, str):
            self.builder.emit_op(span, "jnz" if jump_when else "jz", value.operand, label)
        elif bool(value.operand) == jump_when:
            self.builder.emit_op(span, "jump", label)


def get_call_hint(function: syntax.Name) -> str:
    """Return the hint for a `function` that is used as a variable."""
    if function.symbol in [Builtin(name) for name in ("graph", "subgraph", "word", "array")]:
        return f"declare `{function.text}` first, with `var`, or as the name in an `input` declaration"
    return f"call it: `{function.text}(...)`"


def _check_symbol_comparison(span: Span, *operands: RValue) -> None:
    for value, other in (operands, operands[::-1]):
        if value.tag == "symbol" and other.tag == "int" and other.operand in range(10):
            message = f"this compares a symbol with the number {other.operand}"
            raise CompileError(span, message, f"write the symbol in quotes, `'{other.operand}'`, or compare `ord(...)`")


def _has_user_call(node: syntax.Node) -> bool:
    """Return whether `node` contains a call of anything but a built-in."""
    return any(
        isinstance(descendant, syntax.Call) and not isinstance(descendant.function.symbol, Builtin)
        for descendant in syntax.walk_tree(node)
    )
