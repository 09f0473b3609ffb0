"""The interprocedural analyses: recursion, effects, mod/ref summaries and choice points."""

import pytest
from support.drivers.compilation import compile_program

from spacebound.machine.analysis.call_graph import CallGraph
from spacebound.machine.analysis.choice_points import ChoicePoints
from spacebound.machine.analysis.def_use import get_changes, get_uses
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.analysis.mod_ref import ModRef

SOURCE = """
var limit: 0..9 = 5
var total: 0..9 = 0
def swap(a: array[1..2] of 0..9, b: array[1..2] of 0..9, depth: 0..3):
    a[1] = 1
    if depth > 0:
        forward(b, a, depth - 1)
def forward(a: array[1..2] of 0..9, b: array[1..2] of 0..9, depth: 0..3):
    total = get_limit()
    swap(a, b, depth)
def copy(a: array[1..2] of 0..9, b: array[1..2] of 0..9):
    a[1] = b[1]
def get_limit() -> 0..9:
    return limit
def main():
    var left: array[1..2] of 0..9
    var right: array[1..2] of 0..9
    swap(left, right, 3)
    copy(left, right)
    emit total
"""


@pytest.fixture(scope="module")
def analysis():
    return ProgramAnalysis(compile_program(SOURCE))


def test_callees_precede_callers(analysis):
    assert list(map(sorted, analysis.components)) in (
        [["get_limit"], ["forward", "swap"], ["copy"], ["main"]],
        [["copy"], ["get_limit"], ["forward", "swap"], ["main"]],
    )
    assert analysis.recursive == {"swap", "forward"}


def test_a_call_of_an_unlisted_function_is_not_an_edge(analysis):
    call_graph = CallGraph({name: analysis.functions[name] for name in ("main", "swap")}, roots=["main"])
    assert (call_graph.components, call_graph.recursive) == ([["swap"], ["main"]], set())


def test_effects_include_transitive_callees(analysis):
    effects = analysis.effects["swap"]
    assert (effects.accessed_globals, effects.written) == ({"limit", "total"}, {"total"})
    assert "emit" in analysis.effects["main"].ops - effects.ops
    assert analysis.constants == {"limit"}
    assert [name for name in analysis.functions if analysis.is_pure(name)] == ["get_limit"]


def test_mod_ref_follows_arrays_through_recursion(analysis):
    modified = ModRef(analysis, get_changes, {"limit", "total"})
    assert (modified.summaries["swap"], modified.summaries["copy"]) == ({"a", "b", "total"}, {"a"})
    *_, copy_call = (instruction for instruction in analysis.functions["main"].code if instruction.op == "call")
    assert modified.find_accessed([copy_call]) == {"left"}
    assert ModRef(analysis, get_uses, set()).summaries["get_limit"] == set()


def test_a_choice_key_omits_dead_and_invariant_variables():
    lines = ["var limit: 0..9 = 5", "var total: 0..20 = 0", "while total < limit:", "    total += guess(1..9)"]
    choice_points = ChoicePoints(ProgramAnalysis(compile_program("\n    ".join(["def main():", *lines, "accept\n"]))))
    assert [choice_points.get_choice_key("main", position) for position in choice_points.points["main"]] == [["total"]]
