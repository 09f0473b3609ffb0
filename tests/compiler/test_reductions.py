"""Program composition preserves the inner program's behaviour on the materialized input, and its space bound."""

import itertools
import random

import networkx as nx
import pytest
from support.drivers.compilation import compile_and_run, compile_program
from support.drivers.engines import assert_engines_agree, make_layout
from support.generators import programs
from support.generators.vertex_programs import generate_vertex_program

import spacebound
from spacebound.compiler.errors import CompileError
from spacebound.inputs import graphs
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing

# In `CALLERS`: the arguments of the call, and the caller's vertices (of 1..7) that form the inner program's input.
DYNAMIC_SIZE = "sum(v != 2 for v in vertices)"
CALLERS = {
    "own": ("", range(1, 8)),
    "fixed": ("graph(n - 1, lambda u, v: edge(u + 1, v + 1))", range(2, 8)),
    "varying": (f"graph({DYNAMIC_SIZE}, lambda u, v: edge(u, v))", range(1, 7)),
    "subgraph": ("subgraph(lambda v: v % 3 != 1)", [2, 3, 5, 6]),
    "parameter": (f"subgraph(lambda v: v != 4), k=({DYNAMIC_SIZE} + 1) // 2", [1, 2, 3, 5, 6, 7]),
}


def load_graph_input(graph):
    return graphs.load(nx.convert_node_labels_to_integers(graph, 1, "sorted")).input


def compile_caller(inner, body, header=""):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return compile_program(f"use program inner\n{header}\ndef main():\n{lines}", modules={"inner": inner})


def compare_with_standalone_run(source, seed, caller):
    arguments, visible_vertices = CALLERS[caller]
    graph = nx.relabel_nodes(nx.gnp_random_graph(7, 0.5, seed), lambda v: v + 1)
    standalone = compile_and_run(
        compile_program(source), load_graph_input(graph.subgraph(visible_vertices)), max_depth=100, seed=seed
    ).outcome
    program = compile_caller(source, f"emit inner({arguments})")
    composed = compile_and_run(program, load_graph_input(graph), max_depth=100, seed=seed).outcome
    expected_output = [
        visible_vertices[x - 1] if tag == "vertex" and "subgraph" in arguments else x
        for x, tag in zip(standalone.output, standalone.output_tags, strict=True)
    ]
    assert composed.output == expected_output
    assert bool(composed.trap) == bool(standalone.trap)
    assert not standalone.trap or composed.trap.fault.kind in (standalone.trap.fault.kind, "assert", "overflow")
    return program, load_graph_input(graph)


@pytest.mark.parametrize(("seed", "caller"), list(zip(range(20), itertools.cycle(CALLERS))))
@pytest.mark.generated
def test_a_generated_program_behaves_the_same_when_composed(seed, caller):
    program, graph = compare_with_standalone_run(programs.generate_program(random.Random(seed)).source, seed, caller)
    assert parse_listing(format_listing(program), "test.ram") == program
    if seed < 5:
        assert_engines_agree(make_layout(program, graph), graph, max_depth=100)


def compare_recomputed_with_copied(seed, caller):
    """Assert that recomputed and copied output agree. Return False if the program traps or is randomized."""
    source, arguments = programs.generate_program(random.Random(seed)).source, CALLERS[caller][0]
    graph = load_graph_input(nx.gnp_random_graph(5, 0.5, seed))
    copied = compile_and_run(compile_caller(source, f"emit inner({arguments})"), graph, max_depth=100).outcome
    if copied.trap or "coin()" in source or "random(" in source:
        return False
    program = compile_caller(source, f"for x in inner({arguments}):\n    emit x")
    assert compile_and_run(program, graph, max_depth=100).summary == (copied.output, None, None)
    return True


@pytest.mark.generated
def test_recomputed_output_equals_copied_output():
    assert sum(map(compare_recomputed_with_copied, range(24), itertools.cycle(CALLERS))) >= 5


def test_a_search_on_a_subgraph_takes_under_twice_the_steps_of_a_filtered_search():
    graph, is_odd = spacebound.generate("gnp:n=40"), "lambda v: v % 2 == 1"
    filtered = f"use clique.search\ndef main():\n    var c: array[1..9] of vertex\n    emit find_clique(c, {is_odd})\n"
    reduced = (
        f"use program clique.detect_exhaustive as search\ndef main():\n    emit search(subgraph({is_odd}), size=9)\n"
    )
    direct, composed = (
        spacebound.run(compile_program(source), graph, engine="reference") for source in (filtered, reduced)
    )
    assert direct.output == composed.output == [False] and composed.steps < 2 * direct.steps


@pytest.mark.parametrize("seed", range(30))
def test_a_program_that_copies_vertices_behaves_the_same_on_a_subgraph(seed):
    compare_with_standalone_run(generate_vertex_program(random.Random(seed)), seed, "subgraph")


def test_a_loop_with_an_empty_body_terminates_on_a_subgraph():
    program = compile_caller(
        "def main():\n    for v in vertices: pass\n    emit n\n", "emit inner(subgraph(lambda v: v > 2))"
    )
    assert compile_and_run(program, max_steps=1000).summary == ([4], None, None)


@pytest.mark.parametrize("seed", range(6))
def test_counting_loops_behave_the_same_on_a_subgraph(seed):
    compare_with_standalone_run(programs.generate_counting_program(random.Random(seed)).source, seed, "subgraph")


@pytest.mark.parametrize(
    ("name", "parameters", "claim"),
    [
        ("classic.triangles", "", "O(log(n))"),
        ("classic.forest", "", "O(log(n))"),
        ("classic.reach_walk", ", s=1, t=n", "O(log(n))"),
        ("classic.reach_savitch", ", s=1, t=n", "O(log(n)**2)"),
        ("classic.reach_bfs", ", s=1, t=n", "O(n * log(n))"),
    ],
)
@pytest.mark.parametrize(
    "input_expression", ["graph(2 * n, lambda u, v: edge(u % n + 1, v % n + 1))", "subgraph(lambda v: degree(v) > 1)"]
)
def test_composition_preserves_the_space_bound(name, parameters, claim, input_expression):
    program = compile_program(
        f"use program {name} as inner\nspace {claim}\ndef main():\n    emit inner({input_expression}{parameters})\n"
    )
    result = spacebound.check(program, strict=True, allow=["assert"])
    assert result.ok, str(result)


def test_a_recursion_with_narrow_frames_does_not_store_its_captures_in_each_frame():
    recursive_source = """
def ends_joined() -> bool:
    return edge(1, n)
def down(level: 0..log(n)) -> bool decreases level:
    return ends_joined() if level == 0 else down(level - 1)
def main():
    emit down(log(n))
"""
    program = compile_caller(
        recursive_source,
        "for v in vertices:\n    emit inner(subgraph(lambda u: u >= v))",
        "space O(log(n) * log(log(n)))",
    )
    assert spacebound.check(program).ok
    assert spacebound.run(program, nx.cycle_graph(4), engine="reference").output == [True, False, True, False]


def test_programs_compose_symbol_by_symbol():
    program = compile_program("""
use program words.add
use program words.palindrome
input w: word of "01+"
space O(log(n))
def main():
    emit palindrome(add(w)), len(add(w)), add(w)[2]
""")
    assert spacebound.check(program, strict=True, allow=["assert"]).ok
    for x, y in itertools.product((2, 5, 6), (0, 3, 11)):
        total = f"{x + y:b}"
        result = spacebound.run(program, f"word:{x:b}+{y:b}", engine="reference")
        assert result.output == [total == total[::-1], len(total), total[1]]


@pytest.mark.parametrize(
    "source",
    [
        "word(n, lambda i: w[n + 1 - i])",
        "word(2 * n, lambda i: w[i] if i <= n else w[i - n])",
        "word(sum(c == 'a' for c in w), lambda i: w[i])",
    ],
)
def test_ranges_are_proved_for_a_word_defined_from_a_possibly_empty_word(source):
    header = 'use program words.palindrome\ninput w: word of "ab"\nspace O(log(n))\n'
    program = compile_program(f"{header}def main():\n    emit palindrome({source})\n")
    assert spacebound.check(program, strict=True).ok
    assert spacebound.run(program, "word:", engine="reference").output == [True]


def test_a_stream_program_reads_a_defined_word():
    inner = 'input w: stream of "ab"\ndef main():\n    emit sum(c == "a" for c in w), sum(1 for c in w)\n'
    program = compile_caller(inner, "emit inner(word(n, lambda v: 'a' if degree(v) > 1 else 'b')), inner(\"aab\")")
    assert spacebound.run(program, nx.path_graph(5), engine="reference").output == [3, 5, 2, 3]


def test_a_nondeterministic_inner_program_provides_its_acceptance():
    program = compile_program("""
use program classic.reach_guess as reach
def main():
    if all(reach(graph(n, lambda u, v: edge(v, u)), s=v, t=1) for v in vertices):
        accept
""")
    for seed in range(6):
        graph = nx.gnp_random_graph(5, 0.3, seed, directed=True)
        assert spacebound.run(program, graph, engine="reference").accepted == (len(nx.descendants(graph, 0)) == 4)


CATALYTIC_PROGRAM = """
catalytic R: array[1..n] of 0..n
def main():
    let before = R[1]
    R[1] = (R[1] + degree(1)) % (n + 1)
    emit (R[1] - before) % (n + 1)
    R[1] = before
"""


def test_an_inner_catalyst_belongs_to_the_caller_and_must_be_restored():
    body, graph = "emit inner(graph(2 * n, lambda u, v: True))", nx.path_graph(4)
    result = spacebound.run(compile_caller(CATALYTIC_PROGRAM, body), graph, engine="reference")
    assert (result.output, result.catalytic_bits) == ([7], 8 * 4)
    with pytest.raises(spacebound.TrapError, match="catalyst"):
        spacebound.run(
            compile_caller(CATALYTIC_PROGRAM.replace("R[1] = before", "pass"), body), graph, engine="reference"
        )


@pytest.mark.parametrize("engine", ["reference", "native"])
@pytest.mark.parametrize("catalyst_type", ["bool", "0..2**70 - 1"])
def test_an_inner_catalyst_is_checked_while_the_callers_catalyst_is_modified(engine, catalyst_type):
    inner = f"param tidy: bool\ncatalytic c: {catalyst_type}\ndef main():\n    c ^= 1\n    c ^= tidy\n    emit 1\n"
    body = "own ^= 1\nemit inner(tidy=True)\nfor _ in 1..2:\n    emit inner(tidy=False) + 1\nown ^= 1"
    with pytest.raises(spacebound.TrapError, match=r"inner.*\.c` is not restored") as raised:
        spacebound.run(compile_caller(inner, body, "catalytic own: 0..1"), nx.path_graph(2), engine=engine)
    assert (raised.value.result.trap.kind, raised.value.result.output) == ("catalyst", [1])


SINGLE_OUTPUT_PROGRAM = "def main():\n    emit edge(1, 2)\n"
MULTIPLE_OUTPUT_PROGRAM = "def main():\n    for v in vertices:\n        emit degree(v)\n"
WORD_PROGRAM = 'input w: word of "ac"\ndef main():\n    emit w[1]\n'
GLOBAL_WRITER = "var calls: 0..9 = 0\ndef f(u: vertex, v: vertex) -> bool:\n    calls += 1\n    return True"
ARRAY_WRITER = "def mark(a: array) -> bool:\n    a[1] = 1\n    return True"
REENTRANT_CALLER = "def f(d: 0..3) -> bool:\n    return d == 0 or inner(graph(n, lambda u, v: f(d - 1)))"


@pytest.mark.parametrize(
    ("inner", "header", "body", "expected_message"),
    [
        (SINGLE_OUTPUT_PROGRAM, "", "emit inner(graph(n, lambda u, v: coin()))", "draws a coin"),
        (SINGLE_OUTPUT_PROGRAM, "", "emit inner(subgraph(lambda u: guess()))", "guesses"),
        (SINGLE_OUTPUT_PROGRAM, GLOBAL_WRITER, "emit inner(graph(n, f))", "changes `calls`"),
        (
            SINGLE_OUTPUT_PROGRAM,
            ARRAY_WRITER,
            "var a: array[1..2] of bool\nemit inner(subgraph(lambda v: mark(a)))",
            "changes `a`",
        ),
        ("def main():\n    emit tape(1)\n", "", "emit inner(subgraph(lambda v: tape(v)))", "reads that tape too"),
        ("def main():\n    emit coin()\n", "", "emit len(inner())", "draws coins"),
        ("def main():\n    if guess(): accept\n", "", "if not inner(): accept", "only its acceptance"),
        (
            MULTIPLE_OUTPUT_PROGRAM,
            "",
            "var k: 0..n = n\nfor d in inner(subgraph(lambda v: v <= k)):\n    k = d",
            "this loop changes",
        ),
        (
            "var g: bool\ndef f() -> bool:\n    return g\ndef main():\n    g = edge(1, 2)\n    emit f()\n",
            REENTRANT_CALLER,
            "emit f(2)",
            "start again",
        ),
        ("def f(d: 0..n):\n    emit d\n    f(d - 1)\ndef main():\n    f(n)\n", "", "emit len(inner())", "at_most"),
        (CATALYTIC_PROGRAM, "", "emit len(inner())", "has a catalyst"),
        (CATALYTIC_PROGRAM, "", "emit inner(subgraph(lambda v: v > 1))", "not known before the run"),
        (SINGLE_OUTPUT_PROGRAM, "", "inner()", "not used"),
        (SINGLE_OUTPUT_PROGRAM, "", "emit inner(k=1)", "no parameter `k`"),
        ("param k: 1..n\n" + SINGLE_OUTPUT_PROGRAM, "", "emit inner()", "needs its parameter `k`"),
        (SINGLE_OUTPUT_PROGRAM, "", "emit inner(word(n, lambda i: 'a'))", "reads a graph"),
        (WORD_PROGRAM, "", "emit inner()", "is not given one"),
        (WORD_PROGRAM, "", "emit inner(array(n, degree))", "is given numbers"),
        ("def f() -> bool:\n    return True\n", "", "emit inner()", "no `main`"),
    ],
)
def test_impure_or_invalid_compositions_are_rejected(inner, header, body, expected_message):
    with pytest.raises(CompileError) as raised:
        compile_caller(inner, body, header)
    assert expected_message in str(raised.value)


@pytest.mark.parametrize(
    ("inner", "body", "expected_message"),
    [
        (SINGLE_OUTPUT_PROGRAM, "emit inner(subgraph(lambda v: False))", "size 0"),
        (SINGLE_OUTPUT_PROGRAM, "emit inner(subgraph(lambda v: v == 1))", "2 is not a vertex: they are 1..1"),
        (
            "param s: vertex\n" + SINGLE_OUTPUT_PROGRAM,
            "emit inner(subgraph(lambda v: v > 1), s=1)",
            "not in the subgraph",
        ),
        ("param k: 1..n\n" + SINGLE_OUTPUT_PROGRAM, "emit inner(k=n + 1)", "is 5, and must be in 1..4"),
        (MULTIPLE_OUTPUT_PROGRAM, "emit 1 + inner()", "more than one value"),
        (MULTIPLE_OUTPUT_PROGRAM, "emit inner()[n + 1]", "ends before"),
        (MULTIPLE_OUTPUT_PROGRAM, "emit len(inner(at_most=2))", "more than 2 values"),
        (WORD_PROGRAM, "emit inner(word(n, lambda i: 'b'))", "has 'b' at position 1"),
    ],
)
def test_a_composed_run_traps_where_a_standalone_run_would_fail(inner, body, expected_message):
    with pytest.raises(spacebound.TrapError, match=expected_message):
        spacebound.run(compile_caller(inner, body), nx.path_graph(4), engine="reference")


@pytest.mark.parametrize("seed", range(4))
def test_a_default_replaces_exactly_the_runs_that_violate_a_precondition(seed):
    rng = random.Random(seed)
    header = f"param k: {rng.randrange(3)}..n + {rng.randrange(2)}\nrequire (n + k) % {rng.randint(2, 4)} != 0\n"
    inner = f"{header}def main():\n    emit 10 * n + k\n"
    call = "inner(subgraph(lambda v: v <= size), k=k, default=-1)"
    program = compile_caller(inner, f"for size in 0..3:\n    for k in 0..4:\n        emit {call}")
    expected = []
    for size, k in itertools.product(range(4), range(5)):
        try:
            expected += spacebound.run(
                compile_program(inner), nx.empty_graph(size), {"k": k}, engine="reference"
            ).output
        except SpaceboundError:
            expected.append(-1)
    graph = load_graph_input(nx.empty_graph(3))
    assert assert_engines_agree(make_layout(program, graph), graph).output == expected
    assert spacebound.check(program, "O(log n)", strict=True).ok


@pytest.mark.parametrize(
    ("header", "arguments", "expected"),
    [
        ("require n >= 2", "graph(size, lambda u, v: True)", [-1, -1, 2]),
        ("require n >= 2", "subgraph(lambda v: v <= size)", [-1, -1, 2]),
        ("param k: 1..n\nrequire 4 * k <= n", "k=size", [-1, 6, -1]),
        ("input a: array of 0..1\nparam k: 1..n", "array(min(size, 1), lambda i: 0), k=1", [-1, 1, 1]),
    ],
)
def test_a_precondition_is_tested_where_the_sizes_vary(header, arguments, expected):
    inner = f"{header}\ndef main():\n    emit n\n"
    loop = f"for size in 0..2:\n    emit inner({arguments}"
    assert compile_and_run(compile_caller(inner, f"{loop}, default=-1)")).summary == (expected, None, None)
    assert (
        compile_and_run(compile_caller(inner, f"{loop.replace('0..2', 'reversed(0..2)')})")).outcome.trap.fault.kind
        == "assert"
    )
