"""The call graph of a set of functions, before or after register allocation and linking.

main calls f, f calls g, g calls f        components: [g, f], [main]        recursive: f, g
"""

from collections.abc import Callable, Iterable, Mapping

from spacebound.machine.analysis.dataflow import Solution, solve_dataflow
from spacebound.machine.analysis.graph_algorithms import compute_postorder, find_strong_components, is_cyclic
from spacebound.machine.ir.program import Function


def get_callees(function: Function) -> list[str]:
    """Return the names that `function` calls, without duplicates, in code order."""
    calls = (instruction for instruction in function.code if instruction.op == "call")
    return list(dict.fromkeys(str(call.operands[1]) for call in calls))


class CallGraph:
    """The `functions` that are reachable from `roots`. A call of any other function is not an edge.

    `components` are the strongly connected components. In them and in `functions`, callees precede their callers.
    """

    def __init__(self, functions: Mapping[str, Function], roots: Iterable[str]) -> None:
        self.callees = {
            name: [callee for callee in get_callees(function) if callee in functions]
            for name, function in functions.items()
        }
        self.components = find_strong_components(roots, self.callees.__getitem__)
        self.functions = {name: functions[name] for component in self.components for name in component}
        cycles = (component for component in self.components if is_cyclic(component, self.callees.__getitem__))
        self.recursive = {name for cycle in cycles for name in cycle}

    def find_reachable(self, roots: Iterable[str]) -> list[str]:
        """Return `roots` and their transitive callees, in postorder."""
        return compute_postorder(roots, self.callees.__getitem__)

    def solve_bottom_up[Fact](
        self, transfer: Callable[[str, Solution[str, Fact]], frozenset[Fact]]
    ) -> Solution[str, Fact]:
        """Return the least summary of each function. `transfer` computes one from the summaries of the callees."""
        return solve_dataflow({name: self.callees[name] for name in self.functions}, transfer)

    def collect_transitively[Fact](self, get_facts: Callable[[Function], Iterable[Fact]]) -> Solution[str, Fact]:
        """Return, for each function, the union of `get_facts` over it and its transitive callees."""
        direct_facts = {name: frozenset(get_facts(function)) for name, function in self.functions.items()}
        return self.solve_bottom_up(
            lambda name, summaries: direct_facts[name].union(*(summaries[callee] for callee in self.callees[name]))
        )
