"""Infers which variables of a program that runs on a subgraph can hold outer ids: the caller's vertex numbers.

Converting an inner id to an outer id takes a linear scan. Both have the same order, so a value needs no conversion if
it is only copied, compared, used as an index or a loop start, emitted, or passed to `edge`. These uses connect
variables in a constraint graph, and each component uses one representation. 0, for no vertex, is the same in both.

    for v in vertices: emit v        `v` holds outer ids
    for v in vertices: emit v * 2    `v` holds inner ids, because of the multiplication
"""

from collections import defaultdict
from collections.abc import Iterator

from spacebound.compiler.composition.inner_program import InnerProgram
from spacebound.compiler.composition.vertex_loops import VertexLoop, find_vertex_loops
from spacebound.compiler.lower.function_ir import UNDEFINED
from spacebound.machine.analysis.def_use import get_operand_names, get_writes
from spacebound.machine.analysis.graph_algorithms import compute_postorder
from spacebound.machine.ir.instructions import COMPARISON_OPCODES, VARIABLE_KINDS
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.program import DISCARD, Instruction, Operand, Range
from spacebound.machine.sizes.expressions import collect_free_names

# (function name, or "" for a global; variable name, or "return"; whether the key is an array's index, not its values)
type VariableKey = tuple[str, str, bool]

# Sentinel nodes, adjacent to the variables that benefit from outer ids and to those that cannot hold them.
_PREFERS_OUTER_IDS: VariableKey = ("", "an edge or the output", False)
_REQUIRES_INNER_IDS: VariableKey = ("", "a plain number", False)

# A range check against these gives the same result for a vertex's inner and outer id.
_VERTEX_RANGES = (Range(0, "n"), Range(1, "n"))


class VertexRepresentation:
    def __init__(self, inner: InnerProgram, on_subgraph: bool) -> None:
        self._inner = inner
        self._adjacency: dict[VariableKey, set[VariableKey]] = defaultdict(set)
        # (function, instruction index) -> index of each operand that is the literal 1 -> the key that constrains it.
        self._literal_ones: dict[tuple[str, int], dict[int, VariableKey]] = defaultdict(dict)
        self._vertex_loops = {
            name: find_vertex_loops(function_ir) for name, function_ir in inner.functions.items() if on_subgraph
        }
        for name in self._vertex_loops:
            self._collect_constraints(name)
        requiring_inner = [
            key for key in self._adjacency if key != _PREFERS_OUTER_IDS and not self._can_hold_outer_ids(key)
        ]
        preferring_outer = self._adjacency.pop(_PREFERS_OUTER_IDS, set())
        candidates = set(compute_postorder(preferring_outer, self._get_neighbors))
        self._outer_id_variables = candidates.difference(compute_postorder(requiring_inner, self._get_neighbors))

    def uses_outer_ids(self, function: str, name: Operand) -> bool:
        return self._make_key(function, name) in self._outer_id_variables

    def list_vertex_loops(self, function: str) -> list[VertexLoop]:
        return [
            vertex_loop
            for vertex_loop in self._vertex_loops.get(function, ())
            if self.uses_outer_ids(function, vertex_loop.counter)
        ]

    def list_first_vertex_operands(self, function: str, instruction_index: int) -> list[int]:
        """Return the indices of the instruction's operands that are a literal 1 denoting the first vertex."""
        return [
            operand_index
            for operand_index, key in self._literal_ones[function, instruction_index].items()
            if key in self._outer_id_variables
        ]

    def _make_key(self, function: str, name: Operand, is_index: bool = False) -> VariableKey:
        return "" if name in self._inner.globals else function, str(name), is_index

    def _get_neighbors(self, key: VariableKey) -> set[VariableKey]:
        return self._adjacency[key] - {_PREFERS_OUTER_IDS}

    def _add_edge(self, u: VariableKey, v: VariableKey) -> None:
        self._adjacency[u].add(v)
        self._adjacency[v].add(u)

    def _collect_constraints(self, name: str) -> None:
        function, vertex_loops = self._inner.functions[name].function, self._vertex_loops[name]
        loop_by_register = {register: vertex_loop for vertex_loop in vertex_loops for register in vertex_loop.registers}
        for vertex_loop in (loop for loop in vertex_loops if loop.starts_after):
            self._add_edge(
                self._make_key(name, vertex_loop.counter), self._make_key(name, str(vertex_loop.starts_after))
            )
        for register in collect_free_names(function.measure or 0):
            self._add_edge(self._make_key(name, register), _REQUIRES_INNER_IDS)
        for instruction_index, instruction in enumerate(function.code):
            if any(instruction_index in vertex_loop.instruction_indices for vertex_loop in vertex_loops):
                continue
            constraints = dict(self._iter_operand_constraints(name, instruction))
            for operand_index, operand in enumerate(instruction.operands):
                if operand in get_operand_names(instruction, *VARIABLE_KINDS) and operand != UNDEFINED:
                    self._add_edge(self._make_key(name, operand), constraints.get(operand_index, _REQUIRES_INNER_IDS))
                elif operand_index in constraints and operand not in (0, UNDEFINED, DISCARD):
                    if operand == 1:
                        self._literal_ones[name, instruction_index][operand_index] = constraints[operand_index]
                    elif constraints[operand_index] != _PREFERS_OUTER_IDS:
                        self._add_edge(constraints[operand_index], _REQUIRES_INNER_IDS)
            for register in loop_by_register.keys() & get_operand_names(instruction, *VARIABLE_KINDS):
                if register != loop_by_register[register].counter or register in get_writes(instruction):
                    self._add_edge(self._make_key(name, loop_by_register[register].counter), _REQUIRES_INNER_IDS)

    def _iter_operand_constraints(self, name: str, instruction: Instruction) -> Iterator[tuple[int, VariableKey]]:
        """Yield (operand index, key) for each operand that may hold an outer id, provided that the key does too."""

        def make_operand_key(operand_index: int, is_index: bool = False) -> VariableKey:
            return self._make_key(name, instruction.operands[operand_index], is_index)

        match instruction.op, instruction.operands:
            case "edge", _:
                yield from ((1, _PREFERS_OUTER_IDS), (2, _PREFERS_OUTER_IDS))
            case "emit", (_, "vertex"):
                yield 0, _PREFERS_OUTER_IDS
            case "move", _:
                yield from ((0, make_operand_key(0)), (1, make_operand_key(0)))
            case "jz" | "jnz", (str(), _):
                yield 0, make_operand_key(0)
            case "input", (_, size) if self._is_vertex_range(Range(size, size)):
                yield 0, make_operand_key(0)
            case op, (_, a, b) if op in COMPARISON_OPCODES and (isinstance(a, str) or isinstance(b, str)):
                yield from (
                    (operand_index, make_operand_key(1 if isinstance(a, str) else 2)) for operand_index in (1, 2)
                )
            case "load", _:
                yield from ((0, make_operand_key(1)), (1, make_operand_key(1)), (2, make_operand_key(1, is_index=True)))
            case "store", _:
                yield from ((0, make_operand_key(0)), (1, make_operand_key(0, is_index=True)), (2, make_operand_key(0)))
            case "return", (_,):
                yield 0, (name, "return", False)
            case "call", (_, str(callee), *_) if not identify_intrinsic(
                function := self._inner.functions[callee].function
            ):
                yield 0, (callee, "return", False)
                for operand_index, argument in enumerate(function.arguments, 2):
                    yield operand_index, (callee, argument.name, False)
                    if argument.index_range:
                        self._add_edge(make_operand_key(operand_index, is_index=True), (callee, argument.name, True))

    def _is_vertex_range(self, range_: Range) -> bool:
        return self._inner.intervals.prove_contains(_VERTEX_RANGES[1], range_)

    def _can_widen(self, key: VariableKey, inferred_range: Range) -> bool:
        """Return whether `inferred_range` can be widened to hold outer ids.

        An outer id is at least the inner id, so a lower bound stays valid. The ranges in a vertex loop depend on the
        range of the variable that it starts after.
        """
        function, name, _ = key
        if inferred_range.hi == "n" and isinstance(inferred_range.lo, int):
            return inferred_range.lo >= 0
        return self._is_vertex_range(inferred_range) and all(
            vertex_loop.starts_after != name for vertex_loop in self._vertex_loops[function]
        )

    def _can_hold_outer_ids(self, key: VariableKey) -> bool:
        function, name, is_index = key
        if function:
            function_ir = self._inner.functions[function]
            if name == "return":
                return function_ir.function.result in _VERTEX_RANGES
            if virtual := function_ir.virtual_registers.get(name):
                return virtual.range in _VERTEX_RANGES or (
                    not virtual.is_checked and self._can_widen(key, virtual.range)
                )
            variables = [*function_ir.function.arguments, *function_ir.function.locals]
        else:
            variables = [
                global_ir.variable for global_ir in self._inner.globals.values() if not global_ir.variable.catalytic
            ]
        return any(
            (variable.index_range if is_index else variable.range) in _VERTEX_RANGES
            for variable in variables
            if variable.name == name
        )
