"""Adapters that translate an inner program's `emit`, `accept` and `reject` for each way of using its output."""

from typing import ClassVar

from spacebound.compiler.composition import runtime_checks
from spacebound.compiler.composition.inlined_program import InlinedProgram, declare_argument
from spacebound.compiler.errors import Span
from spacebound.compiler.lower.statements import FunctionLowerer
from spacebound.compiler.lower.values import RValue, make_literal
from spacebound.compiler.resolve.symbols import BOOL, Scalar
from spacebound.machine.ir.program import Range


class OutputAdapter:
    """The base adapter. The entry returns `result_value`, and the opcodes in `stop_opcodes` can end the run early."""

    stop_opcodes: ClassVar[tuple[str, ...]] = ("accept", "reject")

    def __init__(self, inlined_program: InlinedProgram, program_name: str, result_type: Scalar | None) -> None:
        self.inlined_program, self.program_name, self.result_type = inlined_program, program_name, result_type
        self.result_value = self._declare_variable("answer", result_type) if result_type else make_literal(0)

    def _declare_variable(self, name: str, type_: Scalar) -> RValue:
        return RValue(
            self.inlined_program.declare_shared(self.inlined_program.span, name, type_), type_.range, type_.tag
        )

    def emit_prologue(self, entry: FunctionLowerer, span: Span) -> None:
        """Emit the code that precedes the run, in the function `entry`."""

    def handle_emit(self, body: FunctionLowerer, span: Span, value: RValue, continue_label: int) -> None:
        """Translate `emit value`. If `emit` is in `stop_opcodes`, a jump to `continue_label` continues the run."""

    def handle_verdict(self, body: FunctionLowerer, span: Span, accepted: bool) -> None:
        self.handle_halt(body, span)

    def handle_halt(self, body: FunctionLowerer, span: Span) -> None:
        """Emit the code for a run that halts without being stopped by the adapter."""


class CopyAdapter(OutputAdapter):
    def handle_emit(self, body: FunctionLowerer, span: Span, value: RValue, continue_label: int) -> None:
        body.emit_output(span, value)


class VerdictAdapter(OutputAdapter):
    def emit_prologue(self, entry: FunctionLowerer, span: Span) -> None:
        entry.builder.emit_op(span, "move", self.result_value.operand, 0)

    def handle_verdict(self, body: FunctionLowerer, span: Span, accepted: bool) -> None:
        body.builder.emit_op(span, "move", self.result_value.operand, int(accepted))


class SingleValueAdapter(OutputAdapter):
    def emit_prologue(self, entry: FunctionLowerer, span: Span) -> None:
        self._has_emitted = self._declare_variable("emitted", BOOL)
        entry.builder.emit_op(span, "move", self._has_emitted.operand, 0)

    def handle_emit(self, body: FunctionLowerer, span: Span, value: RValue, continue_label: int) -> None:
        message = f"`{self.program_name}` emits more than one value: loop over its output, or index it"
        is_first = body.emit_binary(span, "==", self._has_emitted, make_literal(0))
        runtime_checks.emit_assert(body, span, is_first, message)
        body.builder.emit_op(span, "move", self._has_emitted.operand, 1)
        body.builder.emit_op(span, "move", self.result_value.operand, value.operand)

    def handle_halt(self, body: FunctionLowerer, span: Span) -> None:
        runtime_checks.emit_assert(body, span, self._has_emitted, f"`{self.program_name}` emits no value")


class LengthAdapter(OutputAdapter):
    def emit_prologue(self, entry: FunctionLowerer, span: Span) -> None:
        entry.builder.emit_op(span, "move", self.result_value.operand, 0)

    def handle_emit(self, body: FunctionLowerer, span: Span, value: RValue, continue_label: int) -> None:
        max_length = body.emit_size(span, self.result_value.range.hi)
        message = f"`{self.program_name}` emits more than {{}} values: it never halts, or needs a greater `at_most=`"
        runtime_checks.emit_assert(
            body, span, body.emit_binary(span, "<", self.result_value, max_length), message, max_length
        )
        body.builder.emit_op(span, "add", self.result_value.operand, self.result_value.operand, 1)


class ItemAdapter(OutputAdapter):
    """Returns one output value. The entry takes its position, in `positions`, and decrements it at each `emit`."""

    stop_opcodes = ("accept", "reject", "emit")

    def __init__(
        self, inlined_program: InlinedProgram, program_name: str, result_type: Scalar, positions: Range
    ) -> None:
        super().__init__(inlined_program, program_name, result_type)
        self._remaining_count = self._declare_variable("left", Scalar(positions))

    def emit_prologue(self, entry: FunctionLowerer, span: Span) -> None:
        position = declare_argument(entry, span, "position", self._remaining_count.type)
        entry.builder.emit_op(span, "move", self._remaining_count.operand, position.operand)

    def handle_emit(self, body: FunctionLowerer, span: Span, value: RValue, continue_label: int) -> None:
        is_requested = body.emit_binary(span, "<=", self._remaining_count, make_literal(1))
        with runtime_checks.emit_unless(body, span, is_requested):
            body.builder.emit_op(span, "sub", self._remaining_count.operand, self._remaining_count.operand, 1)
            body.builder.emit_op(span, "jump", continue_label)
        body.builder.emit_op(span, "move", self.result_value.operand, value.operand)

    def handle_halt(self, body: FunctionLowerer, span: Span) -> None:
        body.builder.emit_op(span, "fail", f"the output of `{self.program_name}` ends before this position")
