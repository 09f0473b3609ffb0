"""Track the globals that `decreases` measures use, and prove which functions restore them.

    g += 1; f(); g -= 1    restores g if f does

The proof is by induction on the call depth: restoration is assumed for every call, and proved at every return.
"""

from collections.abc import Collection

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.instructions import Number
from spacebound.machine.ir.program import Function
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import collect_free_names
from spacebound.machine.sizes.polynomials import Polynomial
from spacebound.proof.checker.execution import SymbolicExecution
from spacebound.proof.checker.paths import PathPoint
from spacebound.proof.checker.prover import InferenceFactory, Prover
from spacebound.proof.checker.solver import Solver

# A function and a global that has the same value whenever the function returns as when it was called.
type RestoredGlobal = tuple[str, str]


class RestoredGlobalsAnalysis:
    """Creates provers whose `arguments`, of the function and of each call, include the globals that measures use."""

    def __init__(
        self, analysis: ProgramAnalysis, algebra: Algebra, solver: Solver, inference_factory: InferenceFactory
    ) -> None:
        self._analysis, self._algebra, self._solver, self._inference_factory = (
            analysis,
            algebra,
            solver,
            inference_factory,
        )
        measure_names = {
            name for function in analysis.functions.values() for name in collect_free_names(function.measure or 0)
        }
        self._tracked_globals = [
            variable.name
            for variable in analysis.program.globals
            if variable.name in measure_names and not variable.index_range
        ]
        writers = [
            (name, global_name)
            for name in analysis.functions
            for global_name in self._tracked_globals
            if global_name in analysis.effects[name].written
        ]
        self.restored_globals = set(writers)
        # As in Houdini, the last pass must drop nothing.
        while failed := {
            writer for writer in writers if writer in self.restored_globals and not self._is_restored(*writer)
        }:
            self.restored_globals -= failed

    def create_prover(self, function: Function) -> Prover:
        return self._execute_function(function)[1]

    def _execute_function(self, function: Function) -> tuple[_GlobalTrackingExecution, Prover]:
        execution = _GlobalTrackingExecution(
            self._analysis, function, self._algebra, self._tracked_globals, self.restored_globals
        )
        paths = execution.execute_function()
        paths.arguments |= execution.entry_values
        return execution, Prover(self._analysis, function, self._algebra, self._solver, self._inference_factory, paths)

    def _is_restored(self, function: str, name: str) -> bool:
        execution, prover = self._execute_function(self._analysis.functions[function])
        changes = [(point, values[name] - execution.entry_values[name]) for point, values in execution.return_states]
        return any(
            all(prover.prove_clause((change * side,), point, backends) for point, change in changes for side in (1, -1))
            for backends in prover.inference.run_stages()
        )


class _GlobalTrackingExecution(SymbolicExecution):
    def __init__(
        self,
        analysis: ProgramAnalysis,
        function: Function,
        algebra: Algebra,
        tracked_globals: list[str],
        restored_globals: Collection[RestoredGlobal],
    ) -> None:
        super().__init__(analysis, function, algebra)
        self._tracked_globals, self._restored_globals = tracked_globals, restored_globals
        self.entry_values: dict[str, Polynomial] = {}
        self.return_states: list[tuple[PathPoint, dict[str, Polynomial]]] = []

    def _snapshot_globals(self) -> dict[str, Polynomial]:
        return {name: self.values[name].term for name in self._tracked_globals}

    def _list_tracked_registers(self, block: int) -> list[str]:
        return sorted({*super()._list_tracked_registers(block), *self._tracked_globals})

    def _initialize_state(self) -> None:
        super()._initialize_state()
        self.entry_values = self._snapshot_globals()

    def enter_function(self, destination: str, function: str, arguments: list[Number]) -> None:
        values_before, global_values = dict(self.values), self._snapshot_globals()
        super().enter_function(destination, function, arguments)
        call = self.paths.calls[self._instruction_index]
        call.arguments.update(global_values)
        for name in self._tracked_globals:
            if (function, name) in self._restored_globals and name != destination:
                self.values[name] = values_before[name]

    def leave_function(self, value: Number | None) -> None:
        super().leave_function(value)
        self.return_states.append((self.point, self._snapshot_globals()))
