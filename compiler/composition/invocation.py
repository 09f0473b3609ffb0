"""Lowers one program call: binds its sizes and parameters, and builds an entry point for each use of its output."""

from collections.abc import Callable, Mapping
from functools import partial

import attrs

from spacebound.compiler.composition import defined_inputs, output_adapters, purity_checks, runtime_checks
from spacebound.compiler.composition.defined_inputs import DefinedInput, InputQueries
from spacebound.compiler.composition.inlined_program import InlinedProgram
from spacebound.compiler.composition.inner_program import InnerProgram
from spacebound.compiler.composition.inner_sizes import InnerSizes
from spacebound.compiler.composition.inner_variables import TranslationContext
from spacebound.compiler.composition.translator import translate_program
from spacebound.compiler.errors import CompileError, Span, suggest_name
from spacebound.compiler.lower import loops
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.values import RValue, Storage, get_variable_symbol, make_literal, synthesize_name
from spacebound.compiler.parse import syntax as s
from spacebound.compiler.resolve.symbols import BOOL, VERTEX, Scalar, VariableSymbol
from spacebound.machine.ir.program import DISCARD, Parameter, Range
from spacebound.machine.sizes.expressions import Size, apply, collect_free_names, format_size
from spacebound.machine.sizes.intervals import VERTEX_RANGE, is_singleton

AT_MOST_KEYWORD = "at_most"


class Invocation:
    """One call of an inner program. `captures` lists the variables of `context` that its entry points take.

    `defined_input` is None if the program reads the caller's input. If the input size, a parameter or a requirement is
    invalid, the code jumps to the label `handler`, or traps if that is None.
    """

    def __init__(self, context: FunctionContext, node: s.Call, inner: InnerProgram, handler: int | None) -> None:
        self.context, self.span, self.inner, self._handler = context, node.span, inner, handler
        self.name = node.function.text.rpartition(".")[2]
        self.sizes = InnerSizes(context.intervals, inner.intervals.algebra)
        self.captures: list[VariableSymbol] = []
        self.defined_input: DefinedInput | None = None
        self._pending_requirements = list(inner.header.requirements)
        self._output_limit: Size | None = None
        context.module.notes.update(inner.lowered.notes)

    def bind_own_input(self) -> None:
        self.sizes.substitutions.update({name: name for name in self.inner.model.sizes})

    def bind_input_size(self, size: RValue) -> None:
        min_size = self.inner.model.sizes["n"].lo
        message = f"`{self.name}` is given an input of size {{}}, and needs at least {min_size}"
        if not self.context.intervals.algebra.prove_at_most(min_size, size.range.lo):
            is_large_enough = self.context.emit_binary(
                self.span, ">=", size, self.context.emit_size(self.span, min_size)
            )
            runtime_checks.emit_assert(self.context, self.span, is_large_enough, message, size, handler=self._handler)
        self._bind_size(
            "n", size, Range(min_size, self.context.intervals.algebra.simplify_max(min_size, size.range.hi))
        )

    def bind_input(self, defined_input: DefinedInput) -> None:
        self.defined_input = defined_input
        self.captures += defined_input.captures
        has_tape = "tape" in self.inner.opcodes
        self.context.module.deferred_checks.append(
            lambda dependencies: purity_checks.check_input_purity(
                dependencies, self.span, defined_input.function_names, has_tape
            )
        )
        if "max_degree" in self.inner.model.sizes:
            degree_range = self.context.intervals.make_range(0, apply("-", self.sizes.compute_bounds("n").hi, 1))
            if "max_degree" in self.inner.required_sizes:
                self._bind_size("max_degree", self._emit_max_degree(degree_range), degree_range)
            else:
                self.sizes.add_dynamic_size("max_degree", degree_range, None)

    def bind_parameters(self, keywords: Mapping[str, s.Keyword]) -> None:
        parameter_names = [parameter.name for parameter in self.inner.header.parameters]
        for name, keyword in keywords.items():
            if name == AT_MOST_KEYWORD and name not in parameter_names:
                limit = self.context.lower_value(keyword.value)
                self._output_limit = self.context.intervals.algebra.simplify_max(limit.range.hi, 0)
            elif name not in parameter_names:
                hint = suggest_name(name, parameter_names, f"its parameters are {', '.join(parameter_names) or 'none'}")
                raise CompileError(keyword.span, f"`{self.name}` has no parameter `{name}`", hint)
        values = {
            name: self._copy_if_mutable(self.context.lower_value(keyword.value))
            for name, keyword in keywords.items()
            if name in parameter_names
        }
        self._check_requirements()
        for parameter in self.inner.header.parameters:
            self._bind_parameter(parameter, values.get(parameter.name))
            self._check_requirements()

    def _bind_parameter(self, parameter: Parameter, value: RValue | None) -> None:
        context, span, sizes, name = self.context, self.span, self.sizes, parameter.name
        if not value and parameter.default is None:
            raise CompileError(span, f"`{self.name}` needs its parameter `{name}`", f"pass it by name: `{name}=...`")
        if (
            value
            and parameter.tag == "vertex"
            and self.defined_input
            and (vertex_filter := self.defined_input.vertex_filter)
        ):
            value = context.emit_checked_cast(span, value, VERTEX)
            message = f"`{name}` is {{vertex}}, which is not in the subgraph"
            runtime_checks.emit_assert(
                context, span, vertex_filter(context, span, value), message, value, handler=self._handler
            )
            value = defined_inputs.emit_count(context, span, value, lambda u: vertex_filter(context, span, u))
        prove_at_most, range_ = context.intervals.algebra.prove_at_most, parameter.range
        message = f"the parameter `{name}` of `{self.name}` is {{}}, and must be in {{}}..{{}}"
        if value:
            checked_bounds = (
                not prove_at_most(sizes.bound_unchecked(range_.lo).hi, value.range.lo),
                not prove_at_most(value.range.hi, sizes.bound_unchecked(range_.hi).lo),
            )
            runtime_checks.emit_range_check(
                context,
                span,
                value,
                range_,
                partial(sizes.lower_unchecked, context, span),
                checked_bounds,
                message,
                self._handler,
            )
            self._bind_size(name, value, sizes.compute_hull(range_))
            return
        assert parameter.default is not None
        sizes.substitutions[name] = sizes.translate_size(parameter.default)
        # The inner algebra assumes that the parameter is in its range, so the default must be checked too.
        prove_at_most = self.inner.intervals.algebra.prove_at_most
        checked_bounds = (
            not prove_at_most(range_.lo, parameter.default),
            not prove_at_most(parameter.default, range_.hi),
        )
        if any(checked_bounds):
            default = sizes.lower_unchecked(context, span, parameter.default)
            runtime_checks.emit_range_check(
                context,
                span,
                default,
                range_,
                partial(sizes.lower_unchecked, context, span),
                checked_bounds,
                message,
                self._handler,
            )

    def _copy_if_mutable(self, value: RValue) -> RValue:
        """Copy `value` if it is a mutable variable, which may change while the run's output is being read."""
        context = self.context
        return (
            context.emit_copy(self.span, value)
            if value.operand in context.mutable_registers | context.module.mutable_registers
            else value
        )

    def _bind_size(self, name: str, value: RValue, checked_range: Range) -> None:
        """Bind the inner size `name` to `value`, which has been checked to lie in `checked_range`."""
        algebra, span = self.context.intervals.algebra, self.span
        if is_singleton(value.range):
            self.sizes.substitutions[name] = algebra.simplify_max(
                algebra.simplify_min(value.range.lo, checked_range.hi), checked_range.lo
            )
            return
        lo = algebra.simplify_max(value.range.lo, checked_range.lo)
        range_ = Range(lo, algebra.simplify_max(lo, algebra.simplify_min(value.range.hi, checked_range.hi)))
        variable = get_variable_symbol(synthesize_name(f"{self.name}_{name}", "let", span))
        self.context.locals[variable] = Storage((self._copy_if_mutable(value).operand,), Scalar(range_))
        self.captures.append(variable)
        self.sizes.add_dynamic_size(name, range_, variable)

    def _check_requirements(self) -> None:
        """Check each pending requirement whose sizes are all bound: a later default may be defined only if it holds."""
        for requirement in [
            requirement
            for requirement in self._pending_requirements
            if collect_free_names(requirement.condition) <= self.sizes.substitutions.keys()
        ]:
            self._pending_requirements.remove(requirement)
            size_names, success_label = (
                sorted(collect_free_names(requirement.condition)),
                self.context.builder.new_label(),
            )
            self.context.emit_jump_if(
                self.span,
                self.sizes.lower_unchecked(self.context, self.span, requirement.condition),
                True,
                success_label,
            )
            values_format = "".join(f"; {name} = {{}}" for name in size_names)
            message = (
                runtime_checks.escape_braces(f"`{self.name}` requires {format_size(requirement.condition)}")
                + values_format
            )
            values = (self.sizes.lower_unchecked(self.context, self.span, name) for name in size_names)
            reason = runtime_checks.escape_braces(f" ({requirement.message})") if requirement.message else ""
            runtime_checks.emit_failure(self.context, self.span, message + reason, values, self._handler)
            self.context.builder.bind_label(success_label)

    def _create_queries(self, inlined_program: InlinedProgram) -> InputQueries | None:
        if not self.defined_input:
            return None
        position_type = Scalar(self.sizes.compute_hull(VERTEX_RANGE))
        return InputQueries(
            inlined_program,
            self.defined_input,
            self.inner.header.input,
            lambda context: self.sizes.emit_size(context, self.span, "n"),
            position_type,
        )

    def _emit_max_degree(self, degree_range: Range) -> RValue:
        span, inlined_program = (
            self.span,
            InlinedProgram(self.context, self.span, f"{self.name}.max_degree", self.captures),
        )
        queries, body = self._create_queries(inlined_program), inlined_program.create_function(Scalar(degree_range))
        assert queries
        max_degree = RValue(body.builder.new_variable(span, "most", Scalar(degree_range)), degree_range)
        body.builder.emit_op(span, "move", max_degree.operand, 0)
        with loops.emit_counted_loop(
            body, span, s.Number(1, span=span), body.bind_temporary(span, queries.emit_size(body)), "int", None
        ) as loop:
            degree = queries.emit_degree(body, span, loop.item)
            body.emit_jump_if(span, body.emit_binary(span, ">", degree, max_degree), False, loop.continue_label)
            body.builder.emit_op(span, "move", max_degree.operand, degree.operand)
        body.builder.emit_op(span, "return", max_degree.operand)
        inlined_program.functions[inlined_program.name] = body.build_function_ir(inlined_program.name, span)
        inlined_program.add_to_module()
        return EntryPoint(inlined_program, Scalar(degree_range)).emit_call(self.context, span)

    def _build_entry_point(
        self, suffix: str, create_adapter: Callable[[InlinedProgram, str], output_adapters.OutputAdapter]
    ) -> EntryPoint:
        for catalyst in self.inner.catalysts:
            if not self.sizes.is_static(catalyst.range, catalyst.index_range or 0):
                message = f"the size of the catalyst `{catalyst.name}` of `{self.name}` is not known before the run"
                raise CompileError(
                    self.span, message, "give it an input and parameters that are sizes, such as `2 * n`"
                )
        inlined_program = InlinedProgram(self.context, self.span, self.name + suffix, self.captures)
        adapter = create_adapter(inlined_program, self.name)
        translate_program(TranslationContext(self.inner, self.sizes, adapter, self._create_queries(inlined_program)))
        if inlined_program.add_to_module():
            self.context.module.deferred_checks.append(
                lambda dependencies: purity_checks.check_not_reentrant(dependencies, self.span, inlined_program.name)
            )
        return EntryPoint(inlined_program, adapter.result_type)

    @property
    def element_type(self) -> Scalar:
        """The type of an emitted value. The vertices of a subgraph are emitted as the caller's ids."""
        output, intervals = self.inner.lowered.output, self.context.intervals
        range_, tag = self.sizes.compute_hull(output.range), output.tag
        if self.defined_input and self.defined_input.vertex_filter:
            range_ = (
                VERTEX_RANGE
                if tag == "vertex"
                else intervals.join_ranges(range_, VERTEX_RANGE)
                if tag == "int"
                else range_
            )
        elif tag == "vertex" and self.defined_input and not self.defined_input.has_same_vertices:
            tag = "int"
        return Scalar(Range(range_.lo, intervals.algebra.simplify_max(range_.lo, range_.hi)), tag)

    def emit_value(self) -> RValue:
        """Emit a call that returns the program's verdict if it has one, and otherwise its single output value."""
        if self.inner.has_verdict:
            entry = self._build_entry_point("", partial(output_adapters.VerdictAdapter, result_type=BOOL))
            return entry.emit_call(self.context, self.span)
        self._check_has_output()
        entry = self._build_entry_point("", partial(output_adapters.SingleValueAdapter, result_type=self.element_type))
        return entry.emit_call(self.context, self.span)

    def emit_output_copy(self) -> None:
        entry = self._build_entry_point("", partial(output_adapters.CopyAdapter, result_type=None))
        entry.emit_call(self.context, self.span)

    def emit_length(self) -> RValue:
        length_type = Scalar(Range(0, self._bound_output_length()))
        entry = self._build_entry_point(".length", partial(output_adapters.LengthAdapter, result_type=length_type))
        return entry.emit_call(self.context, self.span)

    def build_item_entry(self, positions: Range | None = None) -> EntryPoint:
        """Build an entry point that takes a position and runs the program until it emits the value there."""
        self._check_repeatable()
        max_position = self.context.intervals.algebra.simplify_max(
            positions.hi if positions else self._bound_output_length(), 1
        )
        return self._build_entry_point(
            ".output",
            partial(output_adapters.ItemAdapter, result_type=self.element_type, positions=Range(1, max_position)),
        )

    def _bound_output_length(self) -> Size:
        self._check_repeatable()
        if self._output_limit is not None:
            return self._output_limit
        if (max_length := self.inner.max_output_length) is None:
            hint = f"give a bound, which is checked as it runs: `{self.name}(..., {AT_MOST_KEYWORD}=n**2)`"
            raise CompileError(self.span, f"the loops of `{self.name}` do not show how long its output can be", hint)
        return self.context.intervals.algebra.simplify_max(self.sizes.compute_bounds(max_length).hi, 0)

    def _check_has_output(self) -> None:
        if "emit" not in self.inner.opcodes:
            hint = (
                "use the call as a value, for its verdict" if self.inner.has_verdict else "it needs `emit` or `accept`"
            )
            raise CompileError(self.span, f"`{self.name}` has no output", hint)

    def _check_repeatable(self) -> None:
        self._check_has_output()
        if self.inner.catalysts:
            message = f"`{self.name}` has a catalyst, which it would not restore if stopped at one value of its output"
            raise CompileError(
                self.span, message, f"take its only value, or copy them all with `emit {self.name}(...)`"
            )
        if "coin" in self.inner.opcodes:
            message = f"`{self.name}` draws coins, so its output would differ each time that it is recomputed"
            raise CompileError(self.span, message, "let it use `tape`, which can be read again")


@attrs.frozen
class EntryPoint:
    inlined_program: InlinedProgram
    result_type: Scalar | None

    def emit_call(self, context: FunctionContext, span: Span, *arguments: RValue) -> RValue:
        operands = (
            self.inlined_program.name,
            *self.inlined_program.get_capture_operands(context),
            *(argument.operand for argument in arguments),
        )
        if context.in_stream_pass:
            context.module.calls_in_stream_pass.append((span, self.inlined_program.name))
        if self.result_type:
            return context.builder.emit_value(span, self.result_type, "call", *operands)
        context.builder.emit_op(span, "call", DISCARD, *operands)
        return make_literal(0)
