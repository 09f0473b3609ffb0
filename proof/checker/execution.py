"""Symbolic execution with state merging, which builds the `Paths` of a function. Each block is executed once.

At a join, a register whose incoming values differ gets a fresh symbol, like a phi in SSA form:

    if c: x = 1 else: x = y    gives    x = x#3, where x#3 is 1 on one incoming edge and y on the other

At a loop header, so does every register that the loop may write. `proof.inference` proposes invariants for those.
"""

from spacebound.machine.analysis.def_use import get_changes
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.instructions import STREAM_HEAD
from spacebound.machine.ir.program import Function, Instruction, Range
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.polynomials import make_atom
from spacebound.proof.checker.paths import LoopPhi, LoopRecord, PathPoint, Paths, SymbolicValue, get_symbols
from spacebound.proof.checker.symbolic import SymbolicMachine


def execute_symbolically(analysis: ProgramAnalysis, function: Function, algebra: Algebra) -> Paths:
    return SymbolicExecution(analysis, function, algebra).execute_function()


class SymbolicExecution(SymbolicMachine):
    def __init__(self, analysis: ProgramAnalysis, function: Function, algebra: Algebra) -> None:
        super().__init__(analysis, function, algebra)
        self.flow = analysis.function_analyses[function.name]

    def execute_function(self) -> Paths:
        self._initialize_state()
        self.paths.start = start = self.point
        self.propagate_state(0, start)
        loops = {loop.head: loop for loop in self.flow.loops}
        is_reducible = all(loop.natural for loop in loops.values())
        entered_loops: dict[int, tuple[LoopRecord, dict[str, str]]] = {}
        for block in self.flow.blocks:
            if block in loops and not is_reducible:
                self._reset_to_entry_state(block, start)
            elif self.incoming_states[block]:
                self._merge_states(block)
                if block in loops:
                    entered_loops[block] = self._enter_loop(block, loops[block].blocks)
            else:
                continue
            if all(map(self.execute_instruction, self.flow.blocks[block])):
                self.propagate_state(self.flow.blocks[block].stop, self.point)
        for block, (record, registers) in entered_loops.items():
            if self.incoming_states[block]:
                self._merge_states(block)
                self._close_loop(record, registers)
        self.paths.number_points()
        return self.paths

    def _list_tracked_registers(self, block: int) -> list[str]:
        live = self.flow.live_in[block] | self.variables.keys() & {STREAM_HEAD}
        return [name for name in sorted(live) if self.variables[name].index_range is None]

    def _initialize_state(self) -> None:
        for argument in self.function.arguments:
            if argument.index_range is None:
                self.values[argument.name] = self.make_unknown(argument.name, argument.range)
                self.paths.arguments[argument.name] = self.values[argument.name].term
        is_entry_function = self.function is self.analysis.program.functions[0]
        local_names = {local.name for local in self.function.locals}
        for name in self._list_tracked_registers(0):
            if name not in self.values:
                interval = self.get_initial_interval(self.variables[name])
                is_initialized = (
                    (is_entry_function or name in local_names)
                    and name != STREAM_HEAD
                    and not self.variables[name].catalytic
                )
                self.values[name] = (
                    SymbolicValue(self.algebra.to_polynomial(interval.lo), interval)
                    if is_initialized
                    else self.make_unknown(name, interval)
                )

    def _compute_merged_interval(self, name: str, values: list[SymbolicValue]) -> Range:
        """Return the range of register `name`, which has held one of `values` and may have been written since."""
        variable = self.variables[name]
        in_range = all(value.interval == variable.range for value in values)
        return variable.range if in_range else self.get_initial_interval(variable)

    def _merge_states(self, block: int) -> None:
        points, register_states, memory_versions = zip(*self.incoming_states.pop(block), strict=True)
        self.point, self.values = points[0], {}
        self.memory_version = memory_versions[0] if len(set(memory_versions)) == 1 else object()
        if len(points) > 1:
            self.point = self.paths.add_point(self._find_common_ancestor(points), [])
            self.point.incoming_edges = [(point, {}) for point in points]
        join = self.point
        for name in self._list_tracked_registers(block):
            values = [state[name] for state in register_states]
            if all(value is values[0] for value in values):
                self.values[name] = values[0]
            elif all(value.term == values[0].term for value in values):
                self.values[name] = SymbolicValue(
                    values[0].term, self._compute_merged_interval(name, values), name.startswith("%")
                )
            else:
                symbol = self.paths.new_symbol(name)
                self.paths.joins[symbol] = join
                for (_, phi_values), value in zip(join.incoming_edges, values, strict=True):
                    phi_values[symbol] = value.term
                interval = self._compute_merged_interval(name, values)
                # The incoming values are more precise than the range of a shared temporary.
                if name.startswith("%"):
                    self.values[name] = SymbolicValue(make_atom(symbol), interval, True, "phi", tuple(values), join)
                else:
                    self.values[name] = self.make_unknown(name, interval, symbol)

    def _find_common_ancestor(self, points: tuple[PathPoint, ...]) -> PathPoint:
        ancestor = points[0]
        for point in points[1:]:
            while point is not ancestor:
                if point.depth < ancestor.depth:
                    point, ancestor = ancestor, point
                assert point.parent
                point = point.parent
        return ancestor

    def _find_modified_variables(self, instruction: Instruction) -> set[str]:
        changed = set(get_changes(instruction))
        if instruction.op == "call":
            effects = self.analysis.effects[str(instruction.operands[1])]
            changed |= effects.written | effects.modifies
        return changed

    def _enter_loop(self, block: int, blocks: frozenset[int]) -> tuple[LoopRecord, dict[str, str]]:
        changed = {
            name
            for _, instruction in self.flow.iter_instructions(blocks)
            for name in self._find_modified_variables(instruction)
        }
        self.memory_version = object()
        entry, initial_values, registers, on_entry = self.point, {}, {}, dict(self.values)
        for name in sorted(changed & self.values.keys()):
            symbol = self.paths.new_symbol(name)
            initial_values[symbol], registers[symbol] = self.values[name].term, name
            self.values[name] = self.make_unknown(
                name, self._compute_merged_interval(name, [self.values[name]]), symbol
            )
        self.point = self.paths.add_point(self.point, [])
        values = {name: value.term for name, value in self.values.items()}
        self.paths.loops.append(LoopRecord(entry, self.point, initial_values, block, blocks, values))
        for symbol, name in registers.items():
            self.paths.loops[-1].phis[symbol] = LoopPhi(self.values[name], on_entry[name])
        return self.paths.loops[-1], registers

    def _close_loop(self, loop: LoopRecord, registers: dict[str, str]) -> None:
        loop.back_edge = self.point
        for symbol, name in registers.items():
            loop.phis[symbol].on_back_edge = self.values[name]
        loop.next_values = {symbol: self.values[name].term for symbol, name in registers.items()}
        steps = {symbol: (term - make_atom(symbol)).value for symbol, term in loop.next_values.items()}
        loop.steps = {symbol: step for symbol, step in steps.items() if step}
        branches = [point for point in loop.back_edge.list_ancestors(stop=loop.header) if point.is_branch]
        loop.tests = [test for point in reversed(branches) for clause in point.facts for test in clause]
        tested_symbols = frozenset[str]().union(*map(get_symbols, loop.tests))
        # Order the counters of the exit tests first, so that they can bound the other symbols.
        order = sorted(registers, key=lambda symbol: (symbol not in loop.steps, symbol not in tested_symbols))
        definition_indices = sorted(self.paths.definition_indices[symbol] for symbol in registers)
        self.paths.definition_indices.update(zip(order, definition_indices, strict=True))

    def _reset_to_entry_state(self, block: int, start: PathPoint) -> None:
        """Keep only the facts from function entry at the loop header `block`, as the control flow is irreducible."""
        self.point, self.values, self.memory_version = start, {}, object()
        for name in self._list_tracked_registers(block):
            variable = self.variables[name]
            if name in self.paths.arguments:
                self.values[name] = SymbolicValue(self.paths.arguments[name], variable.range)
            else:
                self.values[name] = self.make_unknown(name, self.get_initial_interval(variable))
