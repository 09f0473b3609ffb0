"""Allocates an inner program's variables in its caller, and emits explicit checks for the widened ranges."""

import attrs

from spacebound.compiler.composition import runtime_checks
from spacebound.compiler.composition.defined_inputs import InputQueries
from spacebound.compiler.composition.inner_program import ENTRY_NAME, InnerProgram
from spacebound.compiler.composition.inner_sizes import InnerSizes
from spacebound.compiler.composition.output_adapters import OutputAdapter
from spacebound.compiler.composition.vertex_representation import VertexRepresentation
from spacebound.compiler.errors import Span
from spacebound.compiler.lower import loops
from spacebound.compiler.lower.statements import FunctionLowerer
from spacebound.compiler.lower.values import RValue, get_variable_symbol, make_literal, make_variable, synthesize_name
from spacebound.compiler.parse.parser import make_source_file
from spacebound.compiler.resolve.symbols import BOOL, Array, Scalar
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.program import Operand, Range, SourceLocation, Tag, Variable, compute_flat_index_range
from spacebound.machine.sizes.expressions import Apply, Size, apply
from spacebound.machine.sizes.intervals import make_singleton


@attrs.frozen
class InnerValue:
    """A translated value. `inner_range` is its range in the inner program's sizes, if known."""

    rvalue: RValue
    inner_range: Range | None


@attrs.frozen
class VariableLocation:
    """The storage of an inner variable. With `has_declared_range`, its range is not inferred and can overflow."""

    operand: str
    inner_variable: Variable
    static_type: Scalar | Array
    has_declared_range: bool = True


class TranslationContext:
    """State shared by the functions of one translation. If `queries` is None, they read the caller's input."""

    def __init__(
        self, inner: InnerProgram, sizes: InnerSizes, adapter: OutputAdapter, queries: InputQueries | None
    ) -> None:
        self.inner, self.sizes, self.adapter, self.queries = inner, sizes, adapter, queries
        self.inlined_program = inlined_program = adapter.inlined_program
        self.has_same_vertices = not queries or queries.defined_input.has_same_vertices
        self.vertex_representation = VertexRepresentation(
            inner, on_subgraph=bool(queries and queries.defined_input.vertex_filter)
        )
        non_intrinsics = [
            name for name, function_ir in inner.functions.items() if not identify_intrinsic(function_ir.function)
        ]
        self.function_names = {
            name: inlined_program.name if name == ENTRY_NAME else inlined_program.allocate_function_name(name)
            for name in non_intrinsics
        }
        self.stopping_functions = inner.find_functions_reaching(*adapter.stop_opcodes) - {ENTRY_NAME}
        self.stopped_flag = inlined_program.declare_shared(inlined_program.span, "stopped", BOOL)
        self.head_range = Range(0, sizes.compute_bounds(inner.model.length).hi)
        self.head_position = RValue(
            inlined_program.declare_shared(inlined_program.span, "head", Scalar(self.head_range)), self.head_range
        )
        self.globals: dict[str, VariableLocation] = {}
        for name, global_ir in inner.globals.items():
            static_type = self.translate_type(global_ir.variable)
            register = inlined_program.declare_shared(
                self.make_span(global_ir.variable.location), name, static_type, catalytic=global_ir.variable.catalytic
            )
            self.globals[name] = VariableLocation(
                register, global_ir.variable, static_type, bool(global_ir.symbol.type)
            )

    def make_span(self, location: SourceLocation) -> Span:
        return Span(make_source_file(self.inner.header.sources[location.file], location.file), location.line)

    def translate_tag(self, tag: Tag) -> Tag:
        return "int" if tag == "vertex" and not self.has_same_vertices else tag

    def translate_type(self, variable: Variable) -> Scalar | Array:
        compute_hull = self.sizes.compute_hull
        element = Scalar(compute_hull(variable.range), self.translate_tag(variable.tag))
        if variable.axes and self.sizes.is_static(*variable.axes):
            axes = tuple(map(compute_hull, variable.axes))
            return Array(compute_flat_index_range(axes), element, axes=axes)
        return Array(compute_hull(variable.index_range), element) if variable.index_range else element

    def translate_result_type(self, name: str) -> Scalar | None:
        """Return the result type of function `name`. If it can stop the run early, the range is made nonempty."""
        if not (result_range := self.inner.functions[name].function.result):
            return None
        hull, algebra = self.sizes.compute_hull(result_range), self.inlined_program.module.intervals.algebra
        return Scalar(
            Range(hull.lo, algebra.simplify_max(hull.lo, hull.hi)) if name in self.stopping_functions else hull
        )


class VariableTranslator:
    """Translates the variables of one function. `_span` is the span of the current instruction."""

    def __init__(self, context: TranslationContext, name: str) -> None:
        self._context, self._name, self._function_ir = context, name, context.inner.functions[name]
        self._sizes, self._inlined_program, self._adapter = context.sizes, context.inlined_program, context.adapter
        self._result_type = context.adapter.result_type if name == ENTRY_NAME else context.translate_result_type(name)
        self._lowerer: FunctionLowerer = context.inlined_program.create_function(self._result_type)
        self._code, self._span = self._lowerer.builder, context.make_span(self._function_ir.function.location)
        self._locations, self._stop_label = dict(context.globals), self._code.new_label()
        self._vertex_loops = context.vertex_representation.list_vertex_loops(name)
        self._vertex_loop_registers = frozenset[str]().union(
            *(vertex_loop.registers for vertex_loop in self._vertex_loops)
        )

    def _uses_outer_ids(self, name: Operand) -> bool:
        return self._context.vertex_representation.uses_outer_ids(self._name, name)

    def _emit_outer_vertex(self, v: RValue) -> RValue:
        """Return the caller's id for the inner vertex `v`."""
        assert self._context.queries
        return self._context.queries.emit_outer_vertex(self._lowerer, self._span, v)

    def _reset_variable(self, name: str, location: VariableLocation) -> None:
        body, span, range_ = self._lowerer, self._span, location.inner_variable.range
        element = location.static_type.element if isinstance(location.static_type, Array) else location.static_type
        end_label, lo = self._code.new_label(), self._emit_size(range_.lo)
        if range_.lo == 1 and self._uses_outer_ids(name):
            lo = self._emit_outer_vertex(lo)
        elif not body.intervals.prove_contains(element.range, lo.range):
            is_too_large = body.emit_binary(span, ">", lo, body.emit_size(span, element.range.hi))
            body.emit_jump_if(span, is_too_large, True, end_label)
            lo = runtime_checks.narrow_range(body, span, lo, Range(element.range.lo, lo.range.hi))
        if isinstance(location.static_type, Array):
            with loops.emit_cell_loop(body, span, location.static_type) as loop:
                self._code.emit_op(span, "store", location.operand, loop.item.operand, lo.operand)
        else:
            self._code.emit_op(span, "move", location.operand, lo.operand)
        self._code.bind_label(end_label)

    def _declare_variables(self) -> None:
        function, context = self._function_ir.function, self._context
        for argument in function.arguments:
            name, static_type = synthesize_name(argument.name, "argument", self._span), context.translate_type(argument)
            (operand,) = self._lowerer.declare_argument(
                context.make_span(argument.location), get_variable_symbol(name), static_type
            ).operands
            self._locations[argument.name] = VariableLocation(str(operand), argument, static_type)
        for local in function.locals:
            static_type = context.translate_type(local)
            self._locations[local.name] = location = VariableLocation(
                self._lowerer.variable_names.allocate_name(local.name), local, static_type
            )
            self._code.arrays.append(make_variable(location.operand, static_type, local.location))
            if not self._sizes.is_static(local.range.lo) or (local.range.lo == 1 and self._uses_outer_ids(local.name)):
                self._reset_variable(local.name, location)
        inner_id_scalars = (
            argument
            for argument in function.arguments
            if not (argument.index_range or self._uses_outer_ids(argument.name))
        )
        for argument in inner_id_scalars:
            self._emit_range_check(
                InnerValue(self._read_operand(argument.name).rvalue, None),
                argument.range,
                format_overflow_message(argument.name),
            )

    def _get_location(self, name: Operand) -> VariableLocation:
        """Return the location of `name`. Virtual registers are allocated lazily, as the IR lists some unused ones."""
        if (name := str(name)) not in self._locations:
            virtual = self._function_ir.virtual_registers[name]
            if self._uses_outer_ids(name):
                virtual = attrs.evolve(virtual, range=Range(lo if isinstance(lo := virtual.range.lo, int) else 1, "n"))
            inner_variable = Variable(virtual.name or "", virtual.range, virtual.tag, location=virtual.location)
            static_type = (
                Scalar(virtual.range, virtual.tag)
                if name in self._vertex_loop_registers
                else self._context.translate_type(inner_variable)
            )
            assert isinstance(static_type, Scalar)
            register = self._code.new_register(self._span)
            self._code.virtual_registers[register] = attrs.evolve(
                virtual,
                range=static_type.range,
                tag=static_type.tag,
                is_inferred_vertex=virtual.is_inferred_vertex and self._context.has_same_vertices,
            )
            self._locations[name] = VariableLocation(register, inner_variable, static_type, virtual.is_checked)
        return self._locations[name]

    def _emit_size(self, size: Size) -> RValue:
        sizes, span = self._sizes, self._span
        if self._name not in self._context.inner.recursive_functions or not isinstance(
            sizes.translate_size(size), Apply
        ):
            return sizes.emit_size(self._lowerer, span, size)
        # Use a helper, so that the temporaries of a compound size do not occupy every frame of the recursion.
        result_type = Scalar(sizes.compute_bounds(size))

        def build_body(body: FunctionLowerer) -> RValue:
            return runtime_checks.narrow_range(body, span, sizes.emit_size(body, span, size), result_type.range)

        return self._inlined_program.emit_helper_call(
            self._lowerer, span, "size", {}, result_type, build_body, key=size
        )

    def _read_operand(self, operand: Operand) -> InnerValue:
        if isinstance(operand, int):
            return InnerValue(make_literal(operand), make_singleton(operand))
        if (constant := self._context.inner.constants.get(operand)) is not None:
            return InnerValue(self._emit_size(constant), make_singleton(constant))
        location = self._get_location(operand)
        element = location.static_type.element if isinstance(location.static_type, Array) else location.static_type
        return InnerValue(RValue(location.operand, element.range), location.inner_variable.range)

    def _emit_range_check(self, value: InnerValue, range_: Range, message: str, *, always: bool = False) -> RValue:
        """Emit a check that `value` lies in the inner range `range_`, omitting the bounds that are proved.

        The machine checks a static bound itself. Pass `always` if the destination has no such check.
        """
        sizes, prove_at_most = self._sizes, self._context.inner.intervals.algebra.prove_at_most
        inner_range, rvalue, hull = value.inner_range, value.rvalue, sizes.compute_hull(range_)
        is_proved = (
            bool(inner_range and prove_at_most(range_.lo, inner_range.lo)),
            bool(inner_range and prove_at_most(inner_range.hi, range_.hi)),
        )
        check_lo, check_hi = (
            not proved and (always or not sizes.is_static(bound))
            for proved, bound in zip(is_proved, (range_.lo, range_.hi), strict=True)
        )
        runtime_checks.emit_range_check(
            self._lowerer, self._span, rvalue, range_, self._emit_size, (check_lo, check_hi), message
        )
        if inner_range and not sizes.is_static(inner_range):
            # A bound that is proved on the inner ranges may not be provable on their hulls.
            known_range = Range(
                hull.lo if is_proved[0] else rvalue.range.lo, hull.hi if is_proved[1] else rvalue.range.hi
            )
            return runtime_checks.narrow_range(self._lowerer, self._span, rvalue, known_range)
        return rvalue

    def _write_register(self, register: Operand, value: InnerValue) -> None:
        location = self._get_location(register)
        inner_range = value.inner_range if location.has_declared_range else location.inner_variable.range
        checked = self._emit_range_check(
            InnerValue(value.rvalue, inner_range),
            location.inner_variable.range,
            format_overflow_message(location.inner_variable.name),
        )
        self._code.emit_move(self._span, location.operand, checked)

    def _emit_checked_index(self, array: VariableLocation, i: Operand) -> Operand:
        assert array.inner_variable.index_range
        message = f"`{array.inner_variable.name}` has no cell {{}}: its indices are {{}}..{{}}"
        return self._emit_range_check(self._read_operand(i), array.inner_variable.index_range, message).operand

    def _emit_flat_index(self, table: VariableLocation, indices: list[Operand]) -> RValue:
        """Emit the row-major index into a `table` with dynamic axes. Strides use the actual sizes, not their hulls."""
        body, span, flat_index = self._lowerer, self._span, make_literal(0)
        message = f"`{table.inner_variable.name}` has no index {{}} on an axis of {{}}..{{}}"
        for operand, axis in zip(indices, table.inner_variable.axes, strict=True):
            index = self._emit_range_check(self._read_operand(operand), axis, message, always=True)
            row_offset = body.emit_binary(
                span, "*", flat_index, self._emit_size(apply("+", apply("-", axis.hi, axis.lo), 1))
            )
            flat_index = body.emit_binary(
                span, "+", row_offset, body.emit_binary(span, "-", index, self._emit_size(axis.lo))
            )
        return flat_index


def format_overflow_message(name: str) -> str:
    return f"{{}} does not fit {f'`{name}`' if name else 'here'}: in this run the range is {{}}..{{}}"
