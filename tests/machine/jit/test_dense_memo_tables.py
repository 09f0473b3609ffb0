"""Dense memo tables are filled speculatively. Speculation bails out where it must, and its wasted work is bounded."""

import pytest
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph

from spacebound.machine.engine import execute_program
from spacebound.machine.ir.traps import TIMED_OUT
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime.outcome import Settings

SMALL_GRAPH, LARGE_GRAPH = (
    make_random_graph(60, density=0.1, directed=True, dense=False),
    make_random_graph(2000, density=0.002, dense=False),
)

# Each call takes `n` iterations, which cannot be vectorized.
SLOW_FUNCTION = """
def f(k: 1..1000, v: vertex) -> 0..1000:
    var x: 0..1000 = v % 1000
    for i in 1..n:
        x = (x * x + i + k) % 1001
    return x
"""


DENSE_AT_ANY_SIZE = JitOptions(min_dense_table_calls=0)


def run_on_all_engines(text, **settings):
    return assert_engines_agree(
        make_layout(compile_sb(text), SMALL_GRAPH), SMALL_GRAPH, jit_options=DENSE_AT_ANY_SIZE, **settings
    )


def run_native(text, graph=LARGE_GRAPH, jit_options=DENSE_AT_ANY_SIZE):
    layout = make_layout(compile_sb(text), graph)
    outcome = execute_program(layout, graph, Settings(), "native", jit_options=jit_options)
    assert outcome == execute_program(layout, graph, Settings(summaries=False), "native")
    return outcome


def make_source_with_special_case(statement, calls="v in vertices if v != 40"):
    """Return a program whose function `f` executes `statement` only for vertex 40."""
    return f"""
def tall(x: vertex) -> 0..1:
    var y: 0..2**200 = x
    return y % 2
def f(k: 1..3, v: vertex) -> 0..999:
    var x: 0..999 = k
    for i in 1..40:
        x = (x + degree(v)) % 1000
    if v == 40:
        {statement}
    return x
def main():
    for k in 1..3:
        emit sum(f(k, v) for {calls})
"""


@pytest.mark.parametrize("summand", ["neighbor(v, i)) for i in 1..degree(v)", "u) for u in vertices if edge(u, v)"])
def test_each_recursion_level_gets_a_dense_table(summand):
    outcome = run_on_all_engines(f"""
def walks(t: 0..1, v: vertex) -> 0..n decreases t:
    return 1 if t == 0 else sum(walks(t - 1, {summand})
def main():
    emit sum(walks(1, v) for v in vertices)
""")
    assert outcome.output == [len(SMALL_GRAPH.targets)]
    assert outcome.host_stats["sheets"] == 2


@pytest.mark.parametrize("statement", ["x = x // (v - 40)", "x += 1000", "x = tall(v)", "while x >= 0: x = x // 2"])
def test_a_speculative_call_that_is_never_made_has_no_effect(statement):
    """The call for vertex 40 would trap, set a new peak, or never return."""
    outcome = run_on_all_engines(make_source_with_special_case(statement))
    assert outcome.trap is None and outcome.host_stats["sheets"]


@pytest.mark.parametrize("statement", ["x = x // (v - 40 + 3 - k)", "if k == 3: x = tall(v)"])
def test_a_call_whose_speculation_bailed_out_traps_when_it_is_made(statement):
    outcome = run_on_all_engines(make_source_with_special_case(statement, "v in vertices"), max_bits=200)
    assert outcome.trap and len(outcome.output) == 2 and outcome.host_stats["sheets"]


def test_a_nonterminating_call_times_out():
    layout = make_layout(
        compile_sb(make_source_with_special_case("while x >= 0: x = x // 2", "v in vertices")), SMALL_GRAPH
    )
    outcome = execute_program(
        layout, SMALL_GRAPH, Settings(timeout=1, optimise=False), "native", jit_options=DENSE_AT_ANY_SIZE
    )
    assert outcome.trap.fault == TIMED_OUT


def test_a_sample_of_slow_calls_does_not_fill_the_dense_table():
    outcome = run_native(SLOW_FUNCTION + "def main():\n    emit sum(f(1, j * 97 % n + 1) for j in 1..40)")
    assert 0 < outcome.host_stats["trips ahead"] < 3 * 40 * LARGE_GRAPH.n


def test_a_few_consecutive_slow_calls_cause_bounded_speculation():
    outcome = run_native(SLOW_FUNCTION + "def main():\n    emit sum(f(k, v) for k in 1..8 for v in 1..2)")
    assert 0 < outcome.host_stats["trips ahead"] < 2 * 8 * 2 * LARGE_GRAPH.n


def test_mostly_empty_dense_tables_use_memory_proportional_to_the_call_count():
    outcome = run_native("""
def f(k: 1..2000, v: vertex) -> 0..2**40:
    return sum(v * k % (i + 1) for i in 1..30)
def main():
    emit sum(f(k, k * j * 7919 % n + 1) for k in 1..2000 for j in 1..10)
""")
    assert 0 < outcome.host_stats["sheets"] * LARGE_GRAPH.n < 4 * 2000 * 10


def test_a_loop_with_cheap_calls_is_vectorized_inside_a_speculative_call():
    graph = make_random_graph(1000, density=0.05)
    text = """
def chosen(u: 0..n) -> bool:
    return sum(u >> i & 1 for i in 0..15) % 2 == 1
def count(v: vertex) -> 0..n:
    return sum(1 for u in vertices if edge(u, v) and chosen(u))
def main():
    emit sum(count(v) for v in vertices)
"""
    assert 0 < run_native(text, graph).host_stats["trips ahead"] < graph.n**2 // 50


def test_recursion_on_the_vertex_argument_gets_no_dense_table():
    outcome = run_on_all_engines("""
def total(k: 1..2, v: vertex) -> 0..n * n decreases v:
    return k if v == 1 else total(k, v - 1) + degree(v)
def main():
    emit sum(total(k, v) for k in 1..2 for v in vertices)
""")
    assert outcome.host_stats["tables"] and not outcome.host_stats["sheets"]


def test_one_entry_with_a_high_peak_does_not_prevent_vectorization():
    """`f(n)` would set a new peak if `count` called it. `count` calls only other entries of the same dense table."""
    graph = make_random_graph(100)
    text = """
def tall(x: vertex) -> 0..1:
    var y: 0..2**200 = x
    return y % 2
def f(v: vertex) -> 0..1:
    var x: 0..999 = 1
    for i in 1..20:
        x = (x * x + v) % 1000
    return tall(v) if v == n else x % 2
def count(w: 0..n) -> 0..n:
    return sum(f(u) for u in 1..n - 1 if edge(u, w))
def main():
    for i in 1..2 * n:
        emit f(i % n + 1)
    for w in 1..30:
        emit count(w)
"""
    outcome = run_native(text, graph)
    assert outcome.host_stats["sheets"] and outcome.host_stats["skips"]


def test_dense_tables_of_single_use_calls_are_reused_when_memory_is_full(caplog):
    text = """
def f(k: 1..20, v: vertex) -> 0..2**40:
    return sum(v * k % (i + 1) for i in 1..30)
def main():
    for k in 1..20:
        emit sum(f(k, v) for v in vertices)
"""
    outcome = run_native(text, jit_options=JitOptions(min_dense_table_calls=0, memo_capacity_words=2**15))
    assert outcome.host_stats["sheets"] == 20
    assert "is full" not in caplog.text
