"""The analyses of one function or one program, computed once and shared by the passes that need them.

For example, `ProgramAnalysis(program).flows["f"].loops` are the loops of `f`, and `.effects["f"]` its side effects.
"""

from functools import cached_property

from spacebound.machine.analysis.call_graph import CallGraph
from spacebound.machine.analysis.control_flow import ControlFlowGraph
from spacebound.machine.analysis.dataflow import Solution
from spacebound.machine.analysis.effects import compute_effects, find_constant_globals
from spacebound.machine.analysis.liveness import Liveness
from spacebound.machine.analysis.loops import Loop, find_loops
from spacebound.machine.ir.instructions import OPCODES
from spacebound.machine.ir.program import Program


class FunctionAnalysis(ControlFlowGraph):
    """A control-flow graph that computes its loops and live registers on demand."""

    @cached_property
    def loops(self) -> list[Loop]:
        """Outer loops precede their inner loops."""
        return find_loops(self)

    @cached_property
    def live_in(self) -> Solution[int, str]:
        """For each block, the registers that are live at its start."""
        return Liveness(self).live_in

    def get_enclosing_loops(self, block: int) -> list[Loop]:
        """Return the loops that contain `block`, outermost first."""
        return [loop for loop in self.loops if block in loop.blocks]


class ProgramAnalysis(CallGraph):
    """The call graph from the entry of `program`, with the analyses (`flows`) and the `effects` of each function."""

    def __init__(self, program: Program) -> None:
        super().__init__({function.name: function for function in program.functions}, [program.functions[0].name])
        self.program = program
        self.function_analyses = {name: FunctionAnalysis(function) for name, function in self.functions.items()}
        self.effects = compute_effects(program, self)
        self.constants = find_constant_globals(program, self.effects)

    def is_pure(self, name: str) -> bool:
        """Return whether the result and the cost of a call of `name` depend only on its arguments."""
        effects = self.effects[name]
        takes_array = any(argument.index_range for argument in self.functions[name].arguments)
        return (
            not takes_array
            and all(OPCODES[op].pure for op in effects.ops)
            and effects.accessed_globals <= self.constants
        )
