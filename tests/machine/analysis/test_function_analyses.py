"""Basic blocks, liveness, loops and induction variables, on examples and against graph searches of random listings."""

import random

import networkx as nx
import pytest
from support.drivers.compilation import compile_program
from support.drivers.engines import make_layout, make_random_graph, parse_ram
from support.generators.unstructured_listings import generate_unstructured_listing

from spacebound.machine.analysis.control_flow import get_successors
from spacebound.machine.analysis.def_use import get_reads, get_writes
from spacebound.machine.analysis.induction_variables import (
    compute_max_trip_count,
    find_counted_latches,
    find_induction_variables,
)
from spacebound.machine.analysis.liveness import Liveness
from spacebound.machine.analysis.manager import FunctionAnalysis
from spacebound.machine.analysis.reaching_definitions import (
    FUNCTION_ENTRY,
    find_reachable_uses,
    find_reaching_definitions,
)

# Its loop has two entries.
IRREDUCIBLE = "function main\nlocal x: 0..1\njz x, L2\nL1: move x, 1\nL2: jz x, L1\nreturn"


@pytest.fixture(scope="module")
def analyses():
    programs = map(
        parse_ram, [IRREDUCIBLE, *(generate_unstructured_listing(random.Random(seed)) for seed in range(25))]
    )
    return [FunctionAnalysis(function) for program in programs for function in program.functions]


def build_instruction_graph(function):
    return nx.DiGraph({position: get_successors(function, position) for position in range(len(function.code))})


def test_blocks_partition_the_reachable_code(analyses):
    for analysis in analyses:
        positions = [position for position, _ in analysis.iter_instructions(analysis.blocks)]
        assert sorted(positions) == sorted(nx.descendants(build_instruction_graph(analysis.function), 0) | {0})


def test_a_register_is_live_if_a_path_reads_it_before_writing_it(analyses):
    for analysis in analyses:
        code, liveness = analysis.function.code, Liveness(analysis)
        for name in {name for instruction in code for name in get_reads(instruction) + get_writes(instruction)}:
            graph = build_instruction_graph(analysis.function)
            graph.remove_edges_from([edge for edge in graph.edges if name in get_writes(code[edge[0]])])
            graph.add_node("read")
            graph.add_edges_from(
                (position, "read") for position in range(len(code)) if name in get_reads(code[position])
            )
            expected = nx.ancestors(graph, "read")
            for position, _ in analysis.iter_instructions(analysis.blocks):
                assert (name in liveness.get_live_before(position)) == (position in expected)
            assert {
                block for block in analysis.blocks if name in analysis.live_in[block]
            } == expected & analysis.blocks.keys()


def test_loops_nest_and_every_cycle_contains_a_header(analyses):
    assert {loop.natural for analysis in analyses for loop in analysis.loops} == {False, True}
    for analysis in analyses:
        graph = nx.DiGraph(analysis.successors)
        assert nx.is_directed_acyclic_graph(
            graph.subgraph(analysis.blocks.keys() - {loop.head for loop in analysis.loops})
        )
        for loop in analysis.loops:
            assert nx.is_strongly_connected(graph.subgraph(loop.blocks))
            *outer_heads, head = (enclosing.head for enclosing in analysis.get_enclosing_loops(loop.head))
            assert (head, loop.parent_head) == (loop.head, outer_heads[-1] if outer_heads else None)
            entries = {target for source, target in graph.edges if source not in loop.blocks and target in loop.blocks}
            assert loop.natural == (entries <= {loop.head})


def test_reaching_definitions_and_uses_cross_a_back_edge():
    code = "move x, 1\nL1: add y, x, y\nmove x, y\njnz y, L1\nemit x, int\nreturn"
    (function,) = parse_ram(f"function main\nlocal x: 0..9\nlocal y: 0..9\n{code}").functions
    analysis = FunctionAnalysis(function)
    assert sorted(find_reaching_definitions(analysis, 1, "x")) == [0, 2]
    assert sorted(find_reaching_definitions(analysis, 1, "y")) == [FUNCTION_ENTRY, 1]
    assert sorted(find_reachable_uses(function, 3, "x")) == [1, 4]
    assert find_reachable_uses(function, 1, "x") == [1]


@pytest.mark.parametrize(
    ("body", "steps", "trip_count", "latch_count"),
    [
        ("for i in 1..9:; emit i", [1], 9, 1),
        ("for i in reversed(3..9):; emit i", [-1], 7, 0),
        ("while x < 5:; x = 1 + x", [1], 10, 0),
        ("while x < 5:; x += 2", [], None, 0),
        ("while x < 5:; x -= 1; x += 1", [], None, 0),
        ("while x < 5:; if edge(1, 2):;     x += 1", [], None, 0),
        ("while edge(1, 2):; if not x >= 5:;     x += 1", [], None, 0),
    ],
)
def test_induction_variables_bound_the_trip_count(body, steps, trip_count, latch_count):
    program = compile_program(f"def main():\n    var x: 0..9 = 0\n    {body.replace('; ', '\n        ')}\n")
    analysis, frame = FunctionAnalysis(program.functions[0]), make_layout(program, make_random_graph(4)).entry_frame
    (loop,) = analysis.loops
    assert [update.step for update in find_induction_variables(analysis, loop)] == steps
    assert compute_max_trip_count(frame, analysis, loop) == trip_count
    assert len(list(find_counted_latches(analysis, loop))) == latch_count
