"""Compile a program, run it, and run its `verify` block."""

from typing import NamedTuple

from support.drivers.engines import make_layout, make_random_graph

from spacebound.api.library import compile_text
from spacebound.machine.engine import execute_program, run_verify_program
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.runtime.outcome import Outcome, Settings


class ExecutionResult(NamedTuple):
    layout: ProgramLayout
    outcome: Outcome
    verify_layout: ProgramLayout | None = None
    verify_outcome: Outcome | None = None

    @property
    def summary(self):
        """The output, the kind of trap, and the kind of the `verify` block's trap."""
        trap_kinds = [
            outcome and outcome.trap and outcome.trap.fault.kind for outcome in (self.outcome, self.verify_outcome)
        ]
        return self.outcome.output, *trap_kinds


def compile_program(text, **options):
    return compile_text(text, "test.sb", **options)


def compile_and_run(program, graph=None, engine="reference", params=None, **settings):
    graph = graph or make_random_graph(6)
    layout = make_layout(compile_program(program) if isinstance(program, str) else program, graph, **(params or {}))
    outcome = execute_program(layout, graph, Settings(**settings), engine)
    if outcome.trap or outcome.guesses is None or not layout.program.verify_program:
        return ExecutionResult(layout, outcome)
    return ExecutionResult(layout, outcome, *run_verify_program(layout, graph, Settings(**settings), engine, outcome))
