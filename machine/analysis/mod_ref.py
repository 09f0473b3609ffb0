"""Interprocedural mod/ref analysis: the variables that code modifies or references, through all its calls.

    f(a):  store a, 1, 0; move g, 1; move x, 1        f modifies its argument a and the global g; x is a local
    call _, f, b                                      this call modifies b and g

Unlike `effects.py`, it follows an array into the callee that receives it.
"""

from collections.abc import Callable, Iterable, Set

from spacebound.machine.analysis.call_graph import CallGraph
from spacebound.machine.analysis.dataflow import Solution
from spacebound.machine.ir.program import Instruction


class ModRef:
    """`get_accesses` is `get_changes` for MOD, or `get_uses` for REF.

    `summaries` maps each function to the array arguments and the `tracked_globals` that a call of it accesses.
    """

    def __init__(
        self, call_graph: CallGraph, get_accesses: Callable[[Instruction], Iterable[str]], tracked_globals: Set[str]
    ) -> None:
        self._functions, self._get_accesses, self._globals = call_graph.functions, get_accesses, tracked_globals
        self.summaries = call_graph.solve_bottom_up(self._summarize_function)

    def find_accessed(self, code: Iterable[Instruction]) -> set[str]:
        """Return the variables that `code` accesses, directly or through a call."""
        return self._collect_accesses(code, self.summaries)

    def _summarize_function(self, name: str, summaries: Solution[str, str]) -> frozenset[str]:
        function = self._functions[name]
        arrays = {argument.name for argument in function.arguments if argument.index_range}
        accessed = self._collect_accesses(function.code, summaries)
        return frozenset(variable for variable in accessed if variable in arrays or variable in self._globals)

    def _collect_accesses(self, code: Iterable[Instruction], summaries: Solution[str, str]) -> set[str]:
        accessed = set[str]()
        for instruction in code:
            accessed.update(self._get_accesses(instruction))
            if instruction.op == "call":
                _, callee, *operands = map(str, instruction.operands)
                parameters = (argument.name for argument in self._functions[callee].arguments)
                bindings = dict(zip(parameters, operands, strict=False))
                accessed.update(bindings.get(variable, variable) for variable in summaries[callee])
        return accessed
