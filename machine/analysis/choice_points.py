"""The choice points of a nondeterministic program, and the variables that identify a configuration at each.

    0  move limit, 5
    1  guess x, 1, 9            a choice point, whose key is `total`: `limit` is the same on
    2  add total, total, x      every branch, and `x` and `t` are dead
    3  lt t, total, limit
    4  jnz t, 1

A choice point is a `guess`, or a call of a function that may guess. Between two of them a branch is deterministic.
"""

from spacebound.machine.analysis.control_flow import find_reachable_positions
from spacebound.machine.analysis.def_use import get_changes, get_uses
from spacebound.machine.analysis.liveness import Liveness
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.analysis.mod_ref import ModRef
from spacebound.machine.ir.instructions import COIN_HEAD, STREAM_HEAD


class ChoicePoints:
    """`points` maps the entry function, and each function that may guess, to the positions of its choice points."""

    def __init__(self, analysis: ProgramAnalysis) -> None:
        self._analysis, self._entry = analysis, analysis.program.functions[0].name
        # Each branch has its own heads, so they count as globals. The output and the verdict do not: the search
        # replays the one branch that it reports.
        tracked_globals = {COIN_HEAD, STREAM_HEAD, *(variable.name for variable in analysis.program.globals)}
        self._used = ModRef(analysis, get_uses, tracked_globals)
        self._changed = ModRef(analysis, get_changes, tracked_globals)
        guessing_functions = {name for name, effects in analysis.effects.items() if "guess" in effects.ops}
        self.points = {
            name: [
                position
                for position, instruction in analysis.function_analyses[name].iter_instructions(
                    analysis.function_analyses[name].blocks
                )
                if instruction.op == "guess"
                or (instruction.op == "call" and instruction.operands[1] in guessing_functions)
            ]
            for name in guessing_functions | {self._entry}
        }
        self._varying = {name: self._find_changed_after_choice(name) for name in self.points}
        self._liveness: dict[str, Liveness] = {}

    def _find_changed_after_choice(self, name: str) -> set[str]:
        function = self._analysis.functions[name]
        reachable = find_reachable_positions(function, self.points[name])
        return self._changed.find_accessed(function.code[position] for position in reachable)

    def _get_touched(self, name: str) -> frozenset[str]:
        return self._used.summaries[name] | self._changed.summaries[name]

    def _get_live(self, name: str, position: int) -> frozenset[str]:
        """Return the variables whose values before `position` can affect the rest of function `name` or its caller."""
        if name not in self._liveness:
            flow = self._analysis.function_analyses[name]
            self._liveness[name] = Liveness(flow, lambda instruction: self._used.find_accessed([instruction]))
        live = self._liveness[name].get_live_before(position)
        return live if name == self._entry else live | self._get_touched(name)

    def _get_argument_names(self, name: str) -> list[str]:
        return [argument.name for argument in self._analysis.functions[name].arguments]

    def get_choice_key(self, name: str, position: int) -> list[str]:
        """Return the live variables that can differ between two branches of one call at the choice point `position`."""
        return sorted(self._get_live(name, position) & self._varying[name])

    def get_loop_key(self, name: str, position: int) -> list[str]:
        """Return the live variables that can differ between two visits of one call to `position`."""
        return sorted(self._get_live(name, position) & self._changed.find_accessed(self._analysis.functions[name].code))

    def get_varying_globals(self, name: str) -> frozenset[str]:
        """Return the globals that function `name` accesses and that can differ between branches."""
        return self._get_touched(name).difference(self._get_argument_names(name)) & self._varying[self._entry]

    def get_inputs(self, name: str) -> list[str]:
        """Return the variables that, together with the aliasing, determine the outcomes of a call of `name`."""
        return [*self._get_argument_names(name), *sorted(self.get_varying_globals(name))]

    def get_alias_pairs(self, name: str) -> list[tuple[str, str]]:
        """Return the pairs of arrays in function `name` that may alias each other."""
        arrays = [argument for argument in self._analysis.functions[name].arguments if argument.index_range]
        touched = [variable for variable in self._analysis.program.globals if variable.name in self._get_touched(name)]
        return [
            (array.name, other.name)
            for index, array in enumerate(arrays)
            for other in (*arrays[:index], *touched)
            if (array.index_range, array.range) == (other.index_range, other.range)
        ]

    def get_outputs(self, name: str) -> list[str]:
        """Return the globals and array arguments that a call of `name` may modify."""
        return sorted(self._changed.summaries[name])
