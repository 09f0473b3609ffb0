"""Vectorized loops give the reference's counts, in whichever iteration a limit is reached or a trap occurs."""

import random

import attrs
import pytest
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph

from spacebound.machine.engine import execute_program
from spacebound.machine.ir.instructions import OPCODES
from spacebound.machine.jit.host import runner
from spacebound.machine.jit.kernels import column_sums
from spacebound.machine.jit.loader import linker
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime.outcome import Settings

N = 70
HELPERS = """
var marks: array[1..n] of bool
var total: 0..40000 = 0
var weights: array[0..n + 3] of -2..400

def third(u: vertex) -> bool:
    return u % 3 != 0

def uneven(u: vertex) -> bool:
    var left: 0..n = u
    while left > 4:
        left -= 5
    return left < 3

def deep(u: vertex) -> bool:
    return u % 2 == 0 if u < 60 else uneven(u)

def residue(m: 1..n, u: vertex) -> 0..n:
    var left: 0..n = u
    while left >= 8 + m:
        left -= 8 + m
    return left

def huge(u: vertex) -> 0..2**80:
    return 2**63 - 60 + u if uneven(u) or residue(9, u) else u

def close(u: vertex, v: vertex) -> bool:
    return u == v or edge(u, v)

def prepare():
    for u in vertices:
        marks[u] = u % 7 < 4
        weights[u + 2] = u * u % 400 - 2
"""
EXPRESSIONS = [
    "sum(edge(u, v) for u in vertices)",
    "sum(not edge(v, u) for u in v + 1..n)",
    "sum(edge(u, v) for u in vertices if third(u))",
    "sum(edge(u, v) for u in v..n - 1 if not uneven(u))",
    "sum(uneven(u) for u in n + 1 - 5 * v..n)",
    "sum(uneven(u) for u in vertices if edge(v, u))",
    "sum(deep(u) and third(u) for u in vertices if edge(u, v) or u < v)",
    "sum(edge(u, v) and edge(n + 1 - v, u) for u in vertices)",
    "any(edge(u, v) and edge(u, 1) and not third(u) for u in 9..n)",
    "all(close(u, v) for u in vertices if u > 66 and uneven(u))",
    "sum(close(u, v) - 2 * marks[u] for u in vertices)",
    "sum(weights[u + 2] >= 30 * v for u in vertices if edge(u, v))",
    "sum(weights[u - 1] != v - 3 for u in vertices)",
    "sum(residue(v % 3 + 1, u) < v for u in vertices)",
    "sum(residue(v, u) == residue(2, n) for u in vertices if edge(v, u))",
    "sum(edge(u, v) for u in 1..n + v // 9)",
    "sum(weights[u + 5] > 9 for u in vertices)",
    "sum(3 * u - v for u in v + 1..n if edge(u, v))",
    "sum((2 * edge(u, v) - 1) * weights[u] * u for u in vertices)",
    "sum(huge(u) for u in vertices if edge(v, u))",
    "sum(residue(2, u) // 3 for u in vertices if weights[u] < 5 * u and edge(u, v))",
    "max(residue(3, u) for u in vertices if edge(u, v))",
    "min(weights[u] - u for u in vertices if edge(v, u))",
]
STATEMENTS = {
    "overflow inside": "var count: 0..40 = v\nfor u in vertices:\n    count += edge(u, v)\nemit count",
    "falling counter": "var count: 0..n = 45 - v\nfor u in vertices:\n    if marks[u]:\n        count -= 1\nemit count",
    "rare emit": "for u in vertices:\n    if edge(u, v) and edge(u, 2) and edge(3, u):\n        emit u",
    "break": "var c: 0..n = 0\nfor u in vertices:\n    if u > 50 and edge(u, v):\n        break\n    c += 1\nemit c",
    "while": "var u: 0..n + 1 = 0\nvar c: 0..n = 0\nwhile u <= n:\n    c += u > 0 and edge(u, v)\n    u += 1\nemit c",
    "changing cells": "for u in 2..n:\n    if marks[u] and edge(u, v):\n        marks[u - 1] = not marks[u - 1]",
    "fixed edge": "for u in vertices:\n    if edge(v, 2) or edge(3, u):\n        total += 1\nemit total",
    "conditional sum": "var c: 0..8000 = 0\nfor u in vertices:\n    if edge(u, v):\n        c += u * v\nemit c",
    "overflowing sum": "var c: 0..6000 = 200 * v\nfor u in vertices:\n    if edge(u, v):\n        c += weights[u] + 2",
    "assert": "for u in vertices:\n    assert u < 60 or v < 8 or not edge(u, v), f'{u} and {v}'",
}
BODIES = {**{expression: f"emit {expression}" for expression in EXPRESSIONS}, **STATEMENTS}


def compile_with_body(body):
    indented = body.replace("\n", "\n        ")
    return compile_sb(f"{HELPERS}\ndef main():\n    prepare()\n    for v in 1..n // 6:\n        {indented}\n")


@pytest.mark.parametrize("name", BODIES)
def test_a_vectorized_loop_changes_no_count(name):
    rng = random.Random(name)
    graph = make_random_graph(N, seed=1, directed=rng.random() < 0.5, dense=rng.random() < 0.6)
    layout = make_layout(compile_with_body(BODIES[name]), graph)
    full_run = assert_engines_agree(layout, graph, keep_state=True)
    assert full_run.host_stats["skips"] > 0
    assert execute_program(layout, graph, Settings(optimise=rng.random() < 0.3)) == attrs.evolve(full_run, state=None)
    for limit in (rng.randrange(full_run.counts["steps"]) for _ in range(4)):
        assert assert_engines_agree(layout, graph, max_steps=limit, keep_state=True).trap.fault.kind == "steps"
    assert (
        assert_engines_agree(layout, graph, max_bits=full_run.peak.bits - 1, keep_state=True).trap.fault.kind == "space"
    )


@pytest.mark.parametrize("optimise", [False, True])
def test_edge_counts_into_a_small_set_use_column_sums(monkeypatch, optimise):
    options = JitOptions(min_column_sum_vertices=1, min_row_prefetch_vertices=1)
    program = compile_sb("""
def chosen(m: 3..5, u: vertex) -> bool:
    return sum(u % m == d for d in 1..1) == 1

def main():
    for m in 3..5:
        for v in vertices:
            emit sum(edge(u, v) for u in 3..n if chosen(m, u))
""")
    graph = make_random_graph(700 if optimise else N, seed=2)
    layout = make_layout(program, graph)
    # The reference would be slow on rows longer than a cache line. `summaries=False` disables column sums too.
    expected = execute_program(layout, graph, Settings(summaries=False), "native" if optimise else "reference")
    assert_engines_agree(layout, graph, expected, options, optimise=optimise)
    # With a broken adder the outcome differs, which shows that the column sums are used.
    monkeypatch.setattr(column_sums.DegreesIntoSet, "_add", lambda _, line, addends, planes: addends[0])
    with pytest.raises(AssertionError):
        assert_engines_agree(layout, graph, expected, options, optimise=False, max_depth=9)


def test_loops_are_vectorized_on_a_cpu_without_simd(monkeypatch):
    monkeypatch.setattr(linker, "get_host_cpu", lambda: ("generic", ""))
    graph = make_random_graph(2 * N)
    body = "emit sum(edge(u, v) and weights[u] > 99 for u in vertices if third(u))"
    assert assert_engines_agree(make_layout(compile_with_body(body), graph), graph, optimise=True).host_stats["skips"]


def test_a_long_chain_of_conditions_compiles():
    graph, chain = make_random_graph(N, density=0.05), " or ".join(f"edge(u, {w})" for w in range(1, 30))
    assert_engines_agree(make_layout(compile_with_body(f"emit sum({chain} for u in vertices)"), graph), graph)


def test_an_impure_instruction_is_never_vectorized_or_memoized(monkeypatch):
    text = "def f(v: vertex) -> 0..n:\n    return sum(edge(u, v) for u in vertices)\n\n"
    program, graph = compile_sb(text + "def main():\n    emit sum(f(v) for v in vertices)\n"), make_random_graph(70)
    host_stats = assert_engines_agree(make_layout(program, graph), graph, optimise=False).host_stats
    assert host_stats["skips"] and host_stats["tables"]
    monkeypatch.setitem(OPCODES, "edge", attrs.evolve(OPCODES["edge"], pure=False))
    monkeypatch.setattr(runner, "_compiled_cache", {})
    host_stats = assert_engines_agree(make_layout(program, graph), graph, optimise=False).host_stats
    assert not host_stats["skips"] and not host_stats["tables"]
