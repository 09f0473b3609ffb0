"""Holds the functions and globals that one program call adds to its caller, and lambda-lifts their captures.

The *captures* are the dynamic sizes of the call, and the variables captured by the functions that define its input.
They are passed as arguments, which keeps the functions pure. Each function but the entry takes only those that it or
its callees use. With captures `a` and `b`, where `f` reads only `b`:

    entry(a, b) calls f(a, b, x)    becomes    entry(a, b) calls f(b, x)
"""

from collections.abc import Callable, Mapping

import attrs

from spacebound.compiler.errors import Span
from spacebound.compiler.lower.context import FunctionContext
from spacebound.compiler.lower.function_ir import FunctionIR, GlobalIR, filter_instructions, remap_operands
from spacebound.compiler.lower.statements import FunctionLowerer
from spacebound.compiler.lower.values import RValue, StaticType, get_variable_symbol, make_variable, synthesize_name
from spacebound.compiler.resolve.symbols import Array, GlobalSymbol, Scalar, VariableSymbol
from spacebound.compiler.unique_names import UniqueNames
from spacebound.machine.analysis.call_graph import CallGraph
from spacebound.machine.analysis.def_use import get_operand_names
from spacebound.machine.ir.instructions import VARIABLE_KINDS
from spacebound.machine.ir.program import Function, Instruction, Operand, Range, Variable
from spacebound.machine.sizes.expressions import Size, apply, collect_free_names, substitute_names


class InlinedProgram:
    """The functions generated for one program call. `name` names the entry, the only one called from outside."""

    def __init__(self, caller: FunctionContext, span: Span, name: str, captures: list[VariableSymbol]) -> None:
        self.module, self.span, self.name = caller.module, span, caller.module.function_names.allocate_name(name)
        self._captures: Mapping[VariableSymbol, StaticType] = {
            symbol: caller.locals[symbol].static_type for symbol in captures
        }
        self._capture_arguments = self.create_function(None).builder.arguments
        self._global_names = UniqueNames(self.module.reserved_names)
        self._globals: dict[str, Variable] = {}
        self._helpers: dict[object, str] = {}
        self.functions: dict[str, FunctionIR] = {}

    def allocate_function_name(self, function_name: str) -> str:
        return self.module.function_names.allocate_name(f"{self.name}.{function_name}")

    def create_function(self, result_type: Scalar | None) -> FunctionLowerer:
        """Return the lowerer of a new function that takes all captures. They have the same names in every function."""
        body = FunctionLowerer(self.module, "", result_type)
        for symbol, static_type in self._captures.items():
            body.declare_argument(self.span, symbol, static_type)
        return body

    def declare_shared(self, span: Span, name: str, static_type: Scalar | Array, *, catalytic: bool = False) -> str:
        """Declare a variable visible to all functions. Unless it is `catalytic`, each entry call must initialize it."""
        register = self._global_names.allocate_name(f"{self.name}.{name}")
        self._globals[register] = attrs.evolve(make_variable(register, static_type, span.location), catalytic=catalytic)
        return register

    def get_capture_operands(self, context: FunctionContext) -> list[Operand]:
        return [operand for symbol in self._captures for operand in context.locals[symbol].operands]

    def emit_helper_call(
        self,
        context: FunctionContext,
        span: Span,
        name: str,
        arguments: Mapping[str, tuple[Scalar, RValue]],
        result_type: Scalar,
        build_body: Callable[..., RValue],
        key: object = None,
    ) -> RValue:
        """Emit a call of the helper (`name`, `key`). On first use, `build_body(body, *parameters)` generates it."""
        if (name, key) not in self._helpers:
            helper_name = self._helpers.setdefault((name, key), self.allocate_function_name(name))
            body = self.create_function(result_type)
            parameters = [
                declare_argument(body, self.span, argument_name, type_)
                for argument_name, (type_, _) in arguments.items()
            ]
            body.builder.emit_op(self.span, "return", build_body(body, *parameters).operand)
            self.functions[helper_name] = body.build_function_ir(helper_name, self.span)
        operands = [value.operand for _, value in arguments.values()]
        return context.builder.emit_value(
            span, result_type, "call", self._helpers[name, key], *self.get_capture_operands(context), *operands
        )

    def add_to_module(self) -> bool:
        """Add the functions and shared variables to the module. Return whether any variable became a global.

        A shared variable that only the entry uses becomes a local of the entry, unless it is a catalyst.
        """
        call_graph = CallGraph(
            {name: function_ir.function for name, function_ir in self.functions.items()}, roots=self.functions
        )
        used_captures = call_graph.collect_transitively(self._find_used_captures)
        spilled = {
            name: self._spill_capture(name) for name in self._find_wide_captures(used_captures, call_graph.recursive)
        }
        captures_by_function = {name: captures.difference(spilled) for name, captures in used_captures.items()}
        captures_by_function[self.name] = frozenset(argument.name for argument in self._capture_arguments)
        lifted = {name: self._lift_captures(name, captures_by_function, spilled) for name in self.functions}
        helper_codes = (function_ir.function.code for name, function_ir in lifted.items() if name != self.name)
        global_names = {
            register
            for code in helper_codes
            for instruction in code
            for register in get_operand_names(instruction, *VARIABLE_KINDS)
        }
        global_names.update(name for name, variable in self._globals.items() if variable.catalytic)
        entry = lifted[self.name].function
        entry_only_names = {
            register for instruction in entry.code for register in get_operand_names(instruction, *VARIABLE_KINDS)
        } - global_names
        entry_locals = (variable for name, variable in self._globals.items() if name in entry_only_names)
        lifted[self.name] = attrs.evolve(
            lifted[self.name], function=attrs.evolve(entry, locals=(*entry.locals, *entry_locals))
        )
        self.module.functions.update(lifted)
        empty_initializer = FunctionLowerer(self.module, "").build_function_ir(self.name, self.span)
        for name in (global_name for global_name in self._globals if global_name in global_names):
            symbol = GlobalSymbol(name, self.span, "run", prefix=f"{self.name}.")
            self.module.globals[name] = GlobalIR(symbol, self._globals[name], empty_initializer)
        return not global_names.isdisjoint(self._globals)

    def _find_used_captures(self, function: Function) -> set[str]:
        """Return the captures that `function` uses, other than by forwarding them to one of `self.functions`."""
        used_captures = set(collect_free_names(function.measure or 0))
        for instruction in function.code:
            if self._is_local_call(instruction):
                used_captures.update(map(str, instruction.operands[2 + len(self._capture_arguments) :]))
            else:
                used_captures.update(get_operand_names(instruction, *VARIABLE_KINDS))
        return used_captures & {argument.name for argument in self._capture_arguments}

    def _is_local_call(self, instruction: Instruction) -> bool:
        return instruction.op == "call" and instruction.operands[1] in self.functions

    def _find_wide_captures(self, used_captures: Mapping[str, frozenset[str]], recursive: set[str]) -> list[str]:
        """Return the scalar captures to spill to globals.

        A copy in each frame of a `recursive` function would change the space bound, unless the frame already has a
        variable of comparable width.
        """
        prove_at_most = self.module.intervals.algebra.prove_at_most

        def is_dominated(range_: Range, function: str) -> bool:
            function_ir = self.functions[function]
            frame_ranges = [
                argument.range
                for argument in function_ir.function.arguments[len(self._capture_arguments) :]
                if not argument.index_range
            ]
            frame_ranges += [virtual.range for virtual in function_ir.virtual_registers.values() if virtual.name]
            limits: list[Size] = [256, *(apply("**", apply("+", frame_range.hi, 2), 2) for frame_range in frame_ranges)]
            return any(
                prove_at_most(range_.hi, limit) and prove_at_most(apply("-", 0, limit), range_.lo) for limit in limits
            )

        return [
            capture.name
            for capture in self._capture_arguments
            if not capture.index_range
            and not all(is_dominated(capture.range, name) for name in recursive if capture.name in used_captures[name])
        ]

    def _spill_capture(self, name: str) -> str:
        capture = next(argument for argument in self._capture_arguments if argument.name == name)
        return self.declare_shared(self.span, name, Scalar(capture.range, capture.tag))

    def _lift_captures(
        self, name: str, captures_by_function: Mapping[str, frozenset[str]], spilled: Mapping[str, str]
    ) -> FunctionIR:
        """Return function `name` with unused captures removed from its signature and from its calls.

        `spilled` maps a capture to the global that replaces it. The entry copies these captures to their globals.
        """
        function_ir, capture_count = self.functions[name], len(self._capture_arguments)
        function, code = function_ir.function, list[Instruction]()
        for instruction in function.code:
            if self._is_local_call(instruction):
                forwarded = (
                    capture.name
                    for capture in self._capture_arguments
                    if capture.name in captures_by_function[str(instruction.operands[1])]
                )
                instruction = attrs.evolve(
                    instruction,
                    operands=(*instruction.operands[:2], *forwarded, *instruction.operands[2 + capture_count :]),
                )
            code.append(instruction)
        arguments = (
            *(capture for capture in self._capture_arguments if capture.name in captures_by_function[name]),
            *function.arguments[capture_count:],
        )
        # A measure cannot name a global. The upper bound of its range usually suffices.
        upper_bounds = {
            capture.name: capture.range.hi for capture in self._capture_arguments if capture.name in spilled
        }
        measure = None if function.measure is None else substitute_names(function.measure, upper_bounds)
        function = attrs.evolve(function, arguments=arguments, code=tuple(code), measure=measure)
        if name != self.name:
            return attrs.evolve(function_ir, function=filter_instructions(function, [True] * len(code), spilled))
        moves = [
            Instruction("move", (register, capture_name), function.location)
            for capture_name, register in spilled.items()
        ]
        shifted = (remap_operands(instruction, {}, lambda target: target + len(moves)) for instruction in code)
        return attrs.evolve(function_ir, function=attrs.evolve(function, code=(*moves, *shifted)))


def declare_argument(body: FunctionLowerer, span: Span, name: str, type_: Scalar) -> RValue:
    (operand,) = body.declare_argument(
        span, get_variable_symbol(synthesize_name(name, "argument", span)), type_
    ).operands
    return RValue(operand, type_.range, type_.tag)
