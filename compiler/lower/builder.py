"""The IR builder: accumulates the instructions of one function, with symbolic labels and virtual registers."""

from collections.abc import Callable, Iterator
from itertools import count

import attrs

from spacebound.compiler.errors import Span
from spacebound.compiler.lower.function_ir import UNDEFINED, VirtualRegister, filter_instructions, remap_operands
from spacebound.compiler.lower.values import RValue
from spacebound.compiler.resolve.symbols import Scalar
from spacebound.machine.analysis.control_flow import find_reachable_positions
from spacebound.machine.ir.program import Function, Instruction, Operand, Range, SourceLocation, Variable
from spacebound.machine.sizes.expressions import Size
from spacebound.machine.sizes.intervals import BIT_RANGE


class FunctionBuilder:
    """`register_names` supplies unique names for the virtual registers."""

    def __init__(self, register_names: Iterator[str]) -> None:
        self._register_names = register_names
        self.instructions: list[Instruction] = []
        self._label_indices: dict[int, int] = {}
        self.arguments: list[Variable] = []
        self.arrays: list[Variable] = []
        self.loop_measures: list[Size] = []
        self.virtual_registers: dict[str, VirtualRegister] = {}
        self.new_label: Callable[[], int] = count().__next__
        # The temporary whose only definition is the last instruction.
        self._last_temporary: Operand | None = None
        self._coalesced: dict[str, str] = {}

    def emit_op(self, span: Span, op: str, *operands: Operand) -> None:
        self.instructions.append(Instruction(op, operands, span.location))
        self._last_temporary = None

    def bind_label(self, label: int) -> None:
        self._label_indices[label] = len(self.instructions)
        self._last_temporary = None

    def new_register(self, span: Span, range_: Range = BIT_RANGE, *, is_checked: bool = False) -> str:
        """Create a temporary. Its range can be set later, in `virtual_registers`."""
        key = next(self._register_names)
        self.virtual_registers[key] = VirtualRegister(range_, span.location, is_checked=is_checked)
        return key

    def new_variable(self, span: Span, name: str, type_: Scalar, key: str | None = None) -> str:
        """Return a register for the variable `name`: the existing temporary `key` if it is set, or else a new one."""
        key = key or self.new_register(span)
        self.virtual_registers[key] = VirtualRegister(type_.range, span.location, name, type_.tag)
        self._last_temporary = None
        return key

    def get_temporary(self, operand: Operand) -> VirtualRegister | None:
        virtual_register = self.virtual_registers.get(operand) if isinstance(operand, str) else None
        return virtual_register if virtual_register and not virtual_register.name else None

    def emit_value(self, span: Span, type_: Scalar, op: str, *operands: Operand) -> RValue:
        """Emit `op` with a new temporary of type `type_` as its destination, and return that temporary."""
        key = self.new_register(span, type_.range)
        self.emit_op(span, op, key, *operands)
        self._last_temporary = key
        return RValue(key, type_.range, type_.tag)

    def emit_move(self, span: Span, destination: Operand, value: RValue) -> None:
        """Move `value` to `destination`. This must be the last use of `value`.

        If the previous instruction computed `value`, it is retargeted to `destination`, and no `move` is emitted.
        """
        if value.operand == self._last_temporary:
            last = self.instructions[-1]
            self.instructions[-1] = attrs.evolve(last, operands=(destination, *last.operands[1:]))
            self._last_temporary = None
        else:
            self.emit_op(span, "move", destination, value.operand)

    def merge_into(self, span: Span, register: str, value: RValue) -> None:
        """Move `value` to `register`, or coalesce the two if `value` is an unchecked temporary.

        `register` must be a temporary that holds no live value, and whose range will cover that of `value`.
        """
        if (virtual_register := self.get_temporary(value.operand)) and not virtual_register.is_checked:
            self._coalesced[str(value.operand)], self._last_temporary = register, None
        else:
            self.emit_move(span, register, value)

    def mark_defined(self, span: Span, register: str) -> None:
        """Declare that `register` is written before its next read, although the control flow graph does not show it."""
        self.emit_op(span, "move", register, UNDEFINED)

    def build_function(self, name: str, result: Range | None, location: SourceLocation) -> Function:
        """Return the function, with a final `return`, labels resolved to indices, and unreachable code removed."""
        # A temporary is coalesced before its target is, so reverse order resolves each chain to its final register.
        register_map: dict[str, str] = {}
        for key, register in reversed(self._coalesced.items()):
            register_map[key] = register_map.get(register, register)
        code = [
            remap_operands(instruction, register_map, self._label_indices.__getitem__)
            for instruction in self.instructions
        ]
        code.append(Instruction("return", (), location))
        variables, measures = (tuple(self.arguments), tuple(self.arrays)), tuple(self.loop_measures)
        function = Function(name, *variables, result, tuple(code), location, loop_measures=measures)
        reachable = find_reachable_positions(function, [0])
        return filter_instructions(function, [index in reachable for index in range(len(code))], {})
