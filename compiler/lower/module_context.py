"""The program-wide lowering state: the globals, and the worklist of function specializations (monomorphization).

A function is specialized for each tuple of static argument types. `specialize_function` returns the name immediately;
the body is lowered when it is found to be reachable.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count

from spacebound.compiler.errors import CompileError, DiagnosticCollector, Span
from spacebound.compiler.lower.function_ir import DependencyGraph, FunctionIR, GlobalIR
from spacebound.compiler.lower.values import Callback, Closure, StaticType, Storage
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.symbols import FunctionSymbol, InputSequence, InputSymbol, Scalar
from spacebound.compiler.unique_names import UniqueNames
from spacebound.machine.ir import intrinsics
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.program import DISCARD, OUTPUT, OUTPUT_LENGTH, Operand, Program, Range, SourceLocation
from spacebound.machine.sizes.intervals import IntervalArithmetic

MAX_SPECIALIZATIONS = 500
MAX_CAPTURES = 200
MAX_CALLBACK_DEPTH = 32


class ModuleContext:
    def __init__(self, header: Program, intervals: IntervalArithmetic, global_names: Iterable[str]) -> None:
        self.input_model = get_input_model(header.input)
        self.intervals = intervals
        self.diagnostics = DiagnosticCollector()
        self.parameter_tags = {parameter.name: parameter.tag for parameter in header.parameters}
        self.reserved_names = frozenset(
            {*self.input_model.sizes, OUTPUT, OUTPUT_LENGTH, DISCARD, *self.parameter_tags, *global_names}
        )
        self.register_names = (f"%v{number}" for number in count())
        # A global is added once its initializer is lowered, and `output` once the algorithm is lowered.
        self.storage: dict[syntax.Symbol | None, Storage] = {}
        self.input_type = header.input
        if header.input.kind != "graph":
            length, item_query = "edge_count" if header.input.edges else "n", self.input_model.item_query
            sequence = InputSequence(Range(1, length), Scalar(item_query.range, item_query.tag), header.input)
            self.storage[InputSymbol(length)] = Storage((), sequence)
        # The call site and callee of each call inside a pass over the stream.
        self.calls_in_stream_pass: list[tuple[Span, str]] = []
        # Warnings about code that is valid but probably unintended.
        self.notes: dict[SourceLocation, str] = {}
        # The registers of the global `var`s.
        self.mutable_registers: set[Operand] = set()
        # The lambda that wraps a built-in, for each name that passes one as an argument.
        self.builtin_wrappers: dict[syntax.Name, syntax.Lambda] = {}
        self.pending_specializations: dict[str, tuple[Closure, tuple[StaticType, ...]]] = {}
        self.functions: dict[str, FunctionIR] = {}
        self.globals: dict[str, GlobalIR] = {}
        # Checks that run after all reachable functions are lowered. Each raises a `CompileError` on failure.
        self.deferred_checks: list[Callable[[DependencyGraph], None]] = []
        self.function_names = UniqueNames(["main", "verify", DISCARD], "$")
        self._specialization_names: dict[object, str] = {}
        self._specialization_counts: Counter[FunctionSymbol | syntax.Lambda] = Counter()

    def instantiate_intrinsic(self, intrinsic: str, operand_ranges: tuple[Range, ...], span: Span) -> str:
        if (intrinsic, operand_ranges) not in self._specialization_names:
            name = self._specialization_names[intrinsic, operand_ranges] = self.function_names.allocate_name(intrinsic)
            self.functions[name] = FunctionIR(
                intrinsics.build_intrinsic(intrinsic, operand_ranges, name, span.location)
            )
        return self._specialization_names[intrinsic, operand_ranges]

    def specialize_function(self, closure: Closure, argument_types: tuple[StaticType, ...], span: Span) -> str:
        if (closure, argument_types) not in self._specialization_names:
            function = closure.function
            base_name = closure.prefix + (function.name if isinstance(function, FunctionSymbol) else "lambda")
            self._specialization_counts[function] += 1
            if self._specialization_counts[function] > MAX_SPECIALIZATIONS or _exceeds_closure_limits(argument_types):
                raise CompileError(
                    span,
                    f"cannot specialize `{base_name}`: its arguments need more than {MAX_SPECIALIZATIONS} "
                    f"specializations, {MAX_CALLBACK_DEPTH} nested closures or {MAX_CAPTURES} captured variables",
                    "in a recursion, pass a function argument on as it is, not wrapped in a new lambda",
                )
            name = self._specialization_names[closure, argument_types] = self.function_names.allocate_name(base_name)
            self.pending_specializations[name] = closure, argument_types
        return self._specialization_names[closure, argument_types]


def _exceeds_closure_limits(argument_types: Iterable[StaticType]) -> bool:
    """Return whether the nested closures in `argument_types` exceed `MAX_CAPTURES` or `MAX_CALLBACK_DEPTH`."""
    level_types, capture_count = list(argument_types), 0
    for _ in range(MAX_CALLBACK_DEPTH):
        level_types = [
            captured_type
            for static_type in level_types
            if isinstance(static_type, Callback)
            for _, captured_type in static_type.closure.captures
        ]
        capture_count += len(level_types)
        if capture_count > MAX_CAPTURES:
            return True
    return bool(level_types)
