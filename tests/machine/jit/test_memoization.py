"""Memoization gives exact counts for runs far too long to interpret, and a memo entry is used only where valid."""

import math
import mmap

import pytest
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph, parse_ram

from spacebound.machine import host_memory
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.engine import execute_program
from spacebound.machine.errors import LimitError
from spacebound.machine.interpreter.reference import ReferenceInterpreter
from spacebound.machine.jit.host import runner
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime.outcome import Settings

# A leaf takes 3 steps and one query. Any other call takes 6 steps and two calls, and main takes 4.
DOUBLING = """
param depth: 0..5000
function main
  local d: 0..depth
  local leaves: 0..2**depth
  input d, depth
  call leaves, tree, d
  emit leaves, int
  return
function tree
  argument d: 0..depth
  local below: 0..depth
  local left: 0..2**depth
  local right: 0..2**depth
  result 0..2**depth
  jnz d, split
  edge left, 1, 2
  return left
split:
  sub below, d, 1
  call left, tree, below
  call right, tree, below
  add left, left, right
  return left
"""
TWO_VERTEX_GRAPH = make_random_graph(2, density=1)


@pytest.mark.parametrize("depth", [3, 64, 333, 2000])
def test_counts_equal_the_closed_form(depth):
    outcome = execute_program(
        make_layout(parse_ram(DOUBLING), TWO_VERTEX_GRAPH, depth=depth), TWO_VERTEX_GRAPH, Settings()
    )
    assert outcome.output == [2**depth]
    assert outcome.counts["steps"] == 3 * 2**depth + 6 * (2**depth - 1) + 4
    assert outcome.counts["edge"] == 2**depth


@pytest.mark.parametrize("optimise", [False, True])
def test_a_counter_wider_than_the_step_counter_is_exact(optimise):
    program = parse_ram(DOUBLING.replace("edge left, 1, 2", f"tape left, 0, {2**999}").replace("2**depth", "2**1700"))
    outcome = execute_program(
        make_layout(program, TWO_VERTEX_GRAPH, depth=700), TWO_VERTEX_GRAPH, Settings(optimise=optimise)
    )
    assert (outcome.counts["steps"], outcome.counts["tape"]) == (9 * 2**700 - 2, 999 * 2**700)


def test_counters_grow_up_to_max_counter_words_and_then_raise_limit_error():
    options = JitOptions(max_counter_words=8)
    outcome = execute_program(
        make_layout(parse_ram(DOUBLING), TWO_VERTEX_GRAPH, depth=450), TWO_VERTEX_GRAPH, Settings(), jit_options=options
    )
    assert outcome.counts["edge"] == 2**450
    with pytest.raises(LimitError, match=r"step count passes the limit of 2\*\*456"):
        execute_program(
            make_layout(parse_ram(DOUBLING), TWO_VERTEX_GRAPH, depth=460),
            TWO_VERTEX_GRAPH,
            Settings(),
            jit_options=options,
        )


def test_a_limit_of_a_googol_steps_stops_in_the_same_state_as_the_reference():
    layout = make_layout(parse_ram(DOUBLING), TWO_VERTEX_GRAPH, depth=333)
    before_limit, at_limit = (
        execute_program(layout, TWO_VERTEX_GRAPH, Settings(max_steps=10**100 - offset, keep_state=True))
        for offset in (500, 0)
    )
    expected = ReferenceInterpreter(
        layout, TWO_VERTEX_GRAPH, Settings(max_steps=10**100, keep_state=True), before_limit.state, before_limit.counts
    ).run_to_completion()
    assert at_limit.counts["steps"] == 10**100
    assert (at_limit.counts, at_limit.state, at_limit.trap) == (expected.counts, expected.state, expected.trap)


PATHS = """
def paths(a: 0..10**9, b: 0..10**9) -> 0..10**40:
    return 1 if a == 0 or b == 0 else paths(a - 1, b) + paths(a, b - 1)

def main():
    emit paths({0}, {0})
"""


def test_a_hash_table_grows():
    layout = make_layout(compile_sb(PATHS.format(60)), TWO_VERTEX_GRAPH)
    assert execute_program(layout, TWO_VERTEX_GRAPH, Settings()).output == [96614908840363322603893139521372656]


def test_a_full_table_evicts_and_stays_exact():
    options = JitOptions(memo_capacity_words=300)
    layout = make_layout(compile_sb(PATHS.format(7)), TWO_VERTEX_GRAPH)
    assert assert_engines_agree(layout, TWO_VERTEX_GRAPH, jit_options=options).output == [3432]


SUBSEQUENCE = """
def best(i: 0..n, j: 0..n) -> 0..n decreases i + j:
    if i == 0 or j == 0:
        return 0
    if edge(i, j):
        return best(i - 1, j - 1) + 1
    return max(best(i - 1, j), best(i, j - 1))

def main():
    emit best(n, n)
"""


@pytest.mark.parametrize("direct_entries", [1, 2**22])
def test_a_full_table_grows_up_to_the_memory_budget(monkeypatch, caplog, direct_entries):
    graph = make_random_graph(300, density=1 / 8)
    layout = make_layout(compile_sb(SUBSEQUENCE), graph)
    expected = execute_program(layout, graph, Settings())
    options = JitOptions(max_direct_table_entries=direct_entries, memo_capacity_words=2**9)
    assert execute_program(layout, graph, Settings(optimise=False), jit_options=options) == expected
    assert "`best` is full at 0 MiB; starting again" in caplog.text

    monkeypatch.setattr(host_memory, "get_run_budget_bytes", lambda released_bytes: 2**14)
    monkeypatch.setattr(runner, "_compiled_cache", {})
    with pytest.raises(LimitError, match=r"test.sb.*2.*the memo table of `best` is full"):
        execute_program(layout, graph, Settings(optimise=False), jit_options=options)


def test_dense_tables_grow_when_full(caplog):
    graph = make_random_graph(400, density=0.02, dense=False)
    text = """
def walks(t: 0..12, v: vertex) -> 0..999 decreases t:
    return 1 if t == 0 else sum(walks(t - 1, neighbor(v, i)) for i in 1..degree(v)) % 1000

def main():
    emit sum(walks(12, v) for v in vertices)
"""
    layout = make_layout(compile_sb(text), graph)
    expected = execute_program(layout, graph, Settings())
    options = JitOptions(min_dense_table_calls=0, memo_capacity_words=2**13)
    outcome = execute_program(layout, graph, Settings(optimise=False), jit_options=options)
    assert outcome == expected and outcome.host_stats["sheets"] >= 12
    assert "dense memo tables is full" in caplog.text


def test_a_full_table_retains_the_entries_in_use(monkeypatch):
    text = """
def ways(level: 0..500, i: 0..10**9) -> 0..1000:
    return 1 if level == 0 else (ways(level - 1, i) + ways(level - 1, i + 1)) % 1001

def main():
    emit sum(ways(500, i) for i in 1..2000) % 1001
"""
    monkeypatch.setattr(host_memory, "get_run_budget_bytes", lambda released_bytes: 0)
    outcome = execute_program(
        make_layout(compile_sb(text), TWO_VERTEX_GRAPH),
        TWO_VERTEX_GRAPH,
        Settings(),
        jit_options=JitOptions(memo_capacity_words=2**18),
    )
    assert outcome.output == [2000 * 2**500 % 1001]


def test_tables_shrink_when_mmap_fails(monkeypatch):
    def limited_mmap(fileno, length, *flags, original_mmap=mmap.mmap):
        if length > max_bytes:
            raise OSError("the paging file is too small")
        return original_mmap(fileno, length, *flags)

    monkeypatch.setattr(mmap, "mmap", limited_mmap)
    layout, max_bytes = make_layout(compile_sb(PATHS.format(30)), TWO_VERTEX_GRAPH), 200 * 2**20
    assert execute_program(layout, TWO_VERTEX_GRAPH, Settings()).output == [math.comb(60, 30)]
    max_bytes = 2**20
    with pytest.raises(LimitError, match="address space"):
        execute_program(layout, TWO_VERTEX_GRAPH, Settings())


def test_a_table_that_never_hits_is_bypassed_without_changing_a_count():
    text = "def f(x: 0..10**9) -> 0..99:\n    return sum(x % d == 0 for d in 2..19)\n\n"
    layout = make_layout(
        compile_sb(text + "def main():\n    emit sum(f(2 * x) for x in 1..400000)\n"), TWO_VERTEX_GRAPH
    )
    outcome = execute_program(layout, TWO_VERTEX_GRAPH, Settings())
    assert outcome.host_stats["tables"] == 1
    assert outcome == execute_program(layout, TWO_VERTEX_GRAPH, Settings(summaries=False))


@pytest.mark.parametrize(("calls", "table_count"), [("f(a, b)", 0), ("f(a, a)", 1), ("f(a, b) + f(b, a)", 1)])
def test_a_function_whose_arguments_never_repeat_has_no_table(calls, table_count):
    text = "def f(a: 1..9, b: 1..9) -> 0..99:\n    return sum(a * b % d == 0 for d in 2..30)\n\n"
    layout = make_layout(
        compile_sb(f"{text}def main():\n    emit sum({calls} for a in 1..9 for b in 1..9)\n"), TWO_VERTEX_GRAPH
    )
    assert assert_engines_agree(layout, TWO_VERTEX_GRAPH).host_stats["tables"] == table_count


def test_a_memo_hit_at_a_greater_call_depth_raises_the_peak():
    program = compile_sb("""
def work(x: 0..9) -> 0..999:
    return 0 if x == 0 else work(x - 1) + x

def tower(height: 0..5) -> 0..999:
    return work(9) if height == 0 else tower(height - 1)

def main():
    emit work(9)
    emit tower(5)
""")
    layout = make_layout(program, TWO_VERTEX_GRAPH)
    assert len(assert_engines_agree(layout, TWO_VERTEX_GRAPH).peak.stack) == 17
    assert assert_engines_agree(layout, TWO_VERTEX_GRAPH, max_depth=15).trap.fault.kind == "depth"


@pytest.mark.parametrize(
    ("main_body", "is_constant"),
    [
        ("move g, 1\ncall x, f\ncall x, f\nreturn", True),
        ("call x, f\nmove g, 1\ncall x, f\nreturn", False),
        ("top: move g, x\ncall x, f\njz x, top\nreturn", False),
    ],
)
def test_a_global_is_constant_only_if_no_call_can_observe_a_change(main_body, is_constant):
    text = f"global g: 0..1\nfunction main\nlocal x: 0..1\n{main_body}\nfunction f\nresult 0..1\nreturn g\n"
    assert ProgramAnalysis(parse_ram(text)).is_pure("f") == is_constant


DEEPENING = """
def paths(v: vertex) -> 0..1000002 decreases v:
    return (1 + sum(paths(u) for u in 1..v - 1 if edge(u, v))) % 1000003

def main():
    for v in vertices:
        emit paths(v)
    {}
"""


@pytest.mark.parametrize(
    ("last_line", "settings"), [("pass", {}), ("emit 1 // (n - 200)", {}), ("pass", {"max_bits": 4000})]
)
def test_a_deferred_peak_is_located_at_its_first_occurrence(last_line, settings):
    graph = make_random_graph(200)
    layout = make_layout(compile_sb(DEEPENING.format(last_line)), graph)
    outcome = execute_program(layout, graph, Settings(optimise=False, **settings))
    never_deferred = JitOptions(deferred_peak_reentry_threshold=2**60)
    expected = execute_program(layout, graph, Settings(optimise=False, **settings), jit_options=never_deferred)
    assert outcome == expected and bool(outcome.trap) == (last_line != "pass" or bool(settings))
    assert outcome.host_stats["reruns"] and not expected.host_stats["reruns"]
