"""Analyzes a program that another calls: its reachable IR, the sizes that it needs, and its output length."""

from functools import cached_property

from spacebound.compiler.link.linker import prepend_initializers
from spacebound.compiler.lower.function_ir import DependencyGraph, FunctionIR, GlobalIR, ModuleIR
from spacebound.machine.analysis.call_graph import CallGraph
from spacebound.machine.analysis.def_use import get_operand_names, get_writes
from spacebound.machine.analysis.induction_variables import find_induction_variables
from spacebound.machine.analysis.loops import Loop
from spacebound.machine.analysis.manager import FunctionAnalysis
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.instructions import ARRAY_CELLS, OPCODES, STREAM_HEAD, VERDICT, OperandKind
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.program import Program, Range
from spacebound.machine.sizes.expressions import Size, apply, collect_free_names
from spacebound.machine.sizes.intervals import IntervalArithmetic

ENTRY_NAME = "main"


class InnerProgram:
    """The IR of a called program, in its own sizes. A constant that is a size is in `constants`, not `globals`."""

    def __init__(self, header: Program, lowered: ModuleIR, intervals: IntervalArithmetic) -> None:
        self.header, self.lowered, self.intervals = header, lowered, intervals
        self.model = get_input_model(header.input)
        dependencies = DependencyGraph(lowered.functions.__getitem__, lowered.globals)
        self.constants = {
            name: global_ir.symbol.size
            for name, global_ir in lowered.globals.items()
            if global_ir.symbol.size is not None and not global_ir.symbol.type
        }
        reachable = dependencies.find_reachable(
            dependencies.iter_dependencies(lowered.main), [lowered.globals[name] for name in self.constants]
        )
        self.globals: dict[str, GlobalIR] = {
            name: global_ir
            for name, global_ir in lowered.globals.items()
            if global_ir in reachable and name not in self.constants
        }
        entry = prepend_initializers([global_ir.initializer for global_ir in self.globals.values()], lowered.main)
        self.functions = {ENTRY_NAME: entry} | {
            node: lowered.functions[node] for node in reachable if isinstance(node, str)
        }
        self._call_graph = CallGraph(
            {name: function_ir.function for name, function_ir in self.functions.items()}, roots=self.functions
        )
        self._ops_by_function = self._call_graph.collect_transitively(
            lambda function: (instruction.op for instruction in function.code)
        )
        self.opcodes = frozenset[str]().union(*self._ops_by_function.values())
        self.has_verdict = any(VERDICT in OPCODES[op].modifies for op in self.opcodes)
        self.catalysts = [global_ir.variable for global_ir in self.globals.values() if global_ir.variable.catalytic]
        self.recursive_functions = self._call_graph.recursive

    def find_functions_reaching(self, *ops: str) -> set[str]:
        """Return the functions that contain one of the opcodes `ops`, directly or in a callee."""
        return {name for name, reachable_ops in self._ops_by_function.items() if not reachable_ops.isdisjoint(ops)}

    @cached_property
    def required_sizes(self) -> frozenset[str]:
        """The sizes whose values affect execution. Any other size occurs only in inferred ranges."""
        header = self.header
        function_irs = [
            function_ir for function_ir in self.functions.values() if not identify_intrinsic(function_ir.function)
        ]
        functions = [function_ir.function for function_ir in function_irs]
        variables = [global_ir.variable for global_ir in self.globals.values()]
        variables += [variable for function in functions for variable in (*function.arguments, *function.locals)]
        ranges = [range_ for variable in variables for range_ in (variable.range, variable.index_range)]
        ranges += [
            virtual.range
            for function_ir in function_irs
            for virtual in function_ir.virtual_registers.values()
            if virtual.is_checked
        ]
        ranges += [*(function.result for function in functions), *(parameter.range for parameter in header.parameters)]
        sizes = [end for range_ in ranges if range_ for end in (range_.lo, range_.hi)]
        sizes += [
            *(function.measure or 0 for function in functions),
            *(parameter.default or 0 for parameter in header.parameters),
        ]
        sizes += [*(requirement.condition for requirement in header.requirements), *self.constants.values()]
        sizes += [
            size
            for function in functions
            for instruction in function.code
            for size in get_operand_names(instruction, OperandKind.SIZE)
        ]
        return frozenset[str]().union(*map(collect_free_names, sizes))

    @cached_property
    def max_output_length(self) -> Size | None:
        """An upper bound on the output length of a halting run without coins or guesses, or None if none is known."""
        emitting = self.find_functions_reaching("emit")
        if emitting & self.recursive_functions:
            return None
        max_lengths: dict[str, Size] = {}
        for name in (
            function_name
            for function_name in self._call_graph.find_reachable([ENTRY_NAME])
            if function_name in emitting
        ):
            function_ir, max_lengths[name] = self.functions[name], 0
            analysis = FunctionAnalysis(function_ir.function)
            for block in analysis.blocks:
                for _, instruction in analysis.iter_instructions([block]):
                    count = (
                        1
                        if instruction.op == "emit"
                        else max_lengths.get(str(instruction.operands[1]), 0)
                        if instruction.op == "call"
                        else 0
                    )
                    for loop in analysis.get_enclosing_loops(block) if count else ():
                        if (trip_count := self._bound_trip_count(function_ir, analysis, loop)) is None:
                            return None
                        count = apply("*", count, trip_count)
                    max_lengths[name] = (
                        self.intervals.make_range(0, apply("+", max_lengths[name], count)).hi
                        if count
                        else max_lengths[name]
                    )
        return max_lengths.get(ENTRY_NAME, 0)

    def _bound_trip_count(self, function_ir: FunctionIR, analysis: FunctionAnalysis, loop: Loop) -> Size | None:
        """Return a bound on the iterations of `loop` in a run that halts, or None if none is known.

        It is the range of a `for` counter, or else the number of states at the header: a halting run repeats none.
        """
        code = function_ir.function.code
        if code[loop.head].op == "more":
            return self.model.length
        for update in find_induction_variables(analysis, loop):
            ends_latch = update.position + 2 == analysis.blocks[loop.latches[0]].stop
            if (
                ends_latch
                and code[update.position].operands[-1] == 1
                and update.register in function_ir.virtual_registers
            ):
                return _count_values(function_ir.virtual_registers[update.register].range)
        body = [instruction for _, instruction in analysis.iter_instructions(loop.blocks)]
        callees = self._call_graph.find_reachable(str(call.operands[1]) for call in body if call.op == "call")
        body += [instruction for name in callees for instruction in self.functions[name].function.code]
        for instruction in body:
            modifies_memory = OPCODES[instruction.op].modifies & {ARRAY_CELLS, STREAM_HEAD}
            if modifies_memory or self.globals.keys() & get_writes(instruction):
                return None
        state_count: Size = 1
        for register in sorted(analysis.live_in[loop.head].intersection(loop.write_counts)):
            state_count = apply("*", state_count, _count_values(function_ir.virtual_registers[register].range))
        return state_count


def _count_values(range_: Range) -> Size:
    return apply("max", apply("+", apply("-", range_.hi, range_.lo), 1), 0)
