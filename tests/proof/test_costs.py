"""Halting, time, queries and passes. Each program in costs/ makes a true claim, and then a false one."""

import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support.drivers.commands import run_command
from support.drivers.compilation import compile_and_run, compile_program
from support.drivers.engines import make_random_graph
from support.generators.listings import generate_listing
from support.generators.looping_programs import generate_looping_program
from support.oracles.costs import check_cost_bounds, check_cost_bounds_on_graphs

import spacebound
from spacebound.api.library import compile_text, load_program
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.machine.runtime.inputs import SequenceInput
from spacebound.machine.sizes.polynomials import make_atom, make_constant
from spacebound.proof.bound import compute_space_bound
from spacebound.proof.checker.costs import INTRINSIC_STEPS, compute_program_cost
from spacebound.proof.checker.counts import collect_products
from spacebound.proof.checker.loop_bounds import RankingFunction
from spacebound.proof.checker.prover import Backend
from spacebound.proof.costs import compute_cost_bounds
from spacebound.proof.inference.strategy import StagedSearch

CASE_PATHS = sorted((Path(__file__).parent / "costs").glob("*.sb"))


def generate_inputs(program):
    input_declaration = program.input
    for n in (1, 2, 3, 8, 13):
        if input_declaration.kind == "graph":
            yield from (make_random_graph(n, n, density) for density in (0, 1))
        elif not input_declaration.edges:
            values = [*map(ord, input_declaration.alphabet)] or range(1, n + 1)
            ascending = sorted(random.Random(n).choices(values, k=n))
            yield from (SequenceInput(np.array(ordering, dtype=np.uint8)) for ordering in (ascending, ascending[::-1]))


@pytest.mark.parametrize("path", CASE_PATHS, ids=lambda path: path.stem)
def test_a_true_claim_is_proved_and_a_false_one_is_not(path):
    program = load_program(path)
    true_claim, false_claim = spacebound.check(program).claims
    assert (true_claim.proved, false_claim.proved) == (True, False)
    assert false_claim.reasons
    for program_input in generate_inputs(program):
        assert check_cost_bounds(program, program_input, {"k": 1}) or program_input.n < 2


def format_main(*lines):
    return "def main():\n" + "".join(f"    {line}\n" for line in lines)


NONTERMINATING_PROGRAMS = {
    "empty": format_main("while True: pass"),
    "toggle": format_main("var b: bool", "while True: b = not b"),
    "wrapping": format_main("var i: 0..n", "while i < n + 1: i = (i + 1) % n"),
    "conditional step": format_main("var i: 0..n", "while i < n:", "    if edge(1, n): i += 1"),
    "continue skips the step": format_main("var i: 0..n", "while i < n:", "    if i == 3: continue", "    i += 1"),
    "doubling zero": format_main("var i: 0..2 * n = 0", "while i < n: i *= 2"),
    "halving minus one": format_main("var i: -n..n = -n", "while i != 0: i //= 2"),
    "halving rounded up": format_main("var i: 0..n = n", "while i > 0: i = (i + 1) // 2"),
    "stuck search": format_main("var lo: 0..n", "var hi: 0..n = n", "while lo < hi: lo = (lo + hi) // 2"),
    "step of zero": "param k: 0..n\n" + format_main("var i: 0..2 * n", "while i < n: i += k"),
    "step from the input": format_main("var i: 0..2 * n", "while i < n: i += degree(1)"),
    "subtracting zero": format_main("var x: 0..n = degree(1)", "var y: 0..n = n", "while x < y: y -= x"),
    "undone inside": format_main("var i: 0..n", "while i < n:", "    i += 1", "    while i > 0: i -= 1"),
    "undone by a call": "var i: 0..n\ndef undo(): i = 0\n" + format_main("while i < n:", "    i += 1", "    undo()"),
    "counter in an array cell": format_main(
        "var a: array[0..0] of 0..n = n", "while a[0] > 0: a[0] = max(1, a[0] - 1)"
    ),
    "swap": format_main("var x: 0..n = n", "var y: 0..n", "while x + y > 0: x, y = y, x"),
    "following links": format_main("var v: vertex", "while v != n: v = max(1, neighbor(v, 1))"),
    "guessing for ever": format_main("while guess(): pass"),
    "redrawing by hand": format_main("while random(1..n) != n + 1: pass"),
    "an invalid measure": format_main("var i: 0..n = n", "while i > 0 decreases i: i = max(i - 1, 1)"),
    "no measure": "def f(): f()\n" + format_main("f()"),
    "a constant measure": "def f(t: 0..n) decreases t: f(t)\n" + format_main("f(n)"),
    "in an initialiser": "def f() -> bool:\n    while True: pass\nconst c: bool = f()\n" + format_main("emit c"),
    "under a recursion": "def f(t: 0..n) decreases t:\n    while t > 0: f(t - 1)\n" + format_main("f(n)"),
    "passes": 'input s: stream of "ab"\n' + format_main("while any(c == 'a' for c in s): pass"),
    "stopped only by a trap": format_main("var i: 0..n", "while True: i += 1"),
}


@pytest.mark.parametrize("text", NONTERMINATING_PROGRAMS.values(), ids=NONTERMINATING_PROGRAMS)
def test_no_nonterminating_program_is_proved_to_halt(text):
    result = spacebound.check(compile_program(text), "time O(2^2^n)")
    assert not result.halts and result.to_json()["halts"] is False
    assert result.claims[0].verdict != "proved"


def test_a_jump_into_a_loop_has_no_bound():
    code = "coin c\njz c, inside\ntop:\nedge c, 1, 1\ninside:\njump top\n"
    result = spacebound.check(compile_text(f"spacebound ram 2\nfunction main\nlocal c: 0..1\n{code}", "tangled.ram"))
    assert [cost.formula for cost in result.costs.values()] == [None, None]


@pytest.mark.parametrize("program_prefix", ["require n <= 100\n" + format_main("pass"), format_main("assert n <= 100")])
def test_an_upper_bound_on_n_proves_no_time_claim(program_prefix):
    assert not spacebound.check(compile_program(program_prefix + "    for v in vertices: emit v\n"), "time O(1)").ok


def test_invalid_ranking_functions_bound_no_loop():
    def propose_invalid_rankings(loop_bounds, function):
        values = [
            make_constant(1),
            *(make_atom(x) * sign + 5 for x in loop_bounds.prover.paths.definition_indices for sign in (1, -1)),
        ]
        for loop in loop_bounds.loops.values():
            for value in values:
                for change in ("falls", "rises", "shrinks", "grows"):
                    for step in (make_constant(0), make_constant(1), make_constant(-1), -value):
                        loop_bounds.try_ranking(loop, RankingFunction(value, change, step), Backend.ELIMINATION)

    for name in ("toggle", "conditional step", "doubling zero", "following links"):
        stack_model = compute_space_bound(compile_program(NONTERMINATING_PROGRAMS[name])).stack_model
        cost = compute_program_cost(stack_model, StagedSearch, propose_invalid_rankings, Backend.ELIMINATION)
        assert collect_products(cost, "time") is None


def test_amortized_bound_counts_iterations_that_skip_the_inner_loop():
    push_line = "    if top < k: top += 1; emit degree(1)"
    pop_lines = "    else:", "        while top > 0: top -= 1; emit degree(1)"
    program = compile_program("param k: 1..n\n" + format_main("var top: 0..k", "for i in 1..n:", push_line, *pop_lines))
    assert spacebound.check(program, "queries O(n)").claims[0].proved
    assert check_cost_bounds(program, make_random_graph(60), {"k": 10})["queries"]


@pytest.mark.parametrize(
    ("start", "condition", "update"),
    [
        ("0", "x < n", "+= 1"),
        ("0", "x < n", "+= 3"),
        ("n", "x > 0", "//= 2"),
        ("1", "x <= n", "*= 2"),
        ("0", "x * x <= n", "+= 1"),
    ],
)
def test_each_kind_of_ranking_function_has_an_exact_case(start, condition, update):
    program = compile_program(
        format_main(f"var x: 0..4 * n = {start}", f"while edge(1, 1) < 2 and {condition}: x {update}")
    )
    query_count = compile_and_run(program, make_random_graph(16)).outcome.counts["edge"]
    assert compute_cost_bounds(program).evaluate_bound("queries", {"n": 16}) == query_count


@pytest.mark.parametrize("intrinsic", [name for name in INTRINSIC_STEPS if name != "random"])
def test_intrinsic_steps_are_within_the_declared_bound(intrinsic):
    base_steps, steps_per_bit = INTRINSIC_STEPS[intrinsic]
    call = "1 ** x" if intrinsic == "power" else f"{intrinsic}(x)"
    program = compile_program(
        "param k: 0..2**70\nparam b: 0..1 = 1\n" + format_main("let x = k", f"emit {call.replace('1', 'b')}")
    )
    for k in (*range(40), *(2**e + d for e in (6, 7, 16, 33, 64) for d in (-1, 0, 1))):
        steps = compile_and_run(program, params={"k": k}).outcome.counts["steps"]
        assert steps - len(program.functions[0].code) <= base_steps + steps_per_bit * k.bit_length()


def test_with_random_the_bound_is_on_the_mean():
    program = compile_program("time O(n log n)\n" + format_main("for v in vertices: emit random(0..n)"))
    result = spacebound.check(program)
    assert result.halts and result.claims[0].expected and not result.costs["queries"].expected
    # Nearly half of the draws are out of range, which is the worst case.
    runs = [spacebound.run(program, "cycle:n=16", seed=seed, engine="reference") for seed in range(30)]
    bound = runs[0].cost_bounds["time"]
    assert bound / 2 < sum(run.steps for run in runs) / len(runs) <= bound
    assert f"proved bound {bound:,} on the mean" in str(runs[0])


def test_a_declared_measure_is_required_and_preserved_by_a_listing():
    text = (Path(__file__).parent / "costs" / "stated_measure.sb").read_text(encoding="utf-8")
    with_measure = compile_program(text)
    without_measure = compile_program(text.replace(" decreases 4 * whole + halves", ""))
    assert spacebound.check(compile_text(format_listing(with_measure), "stated.ram")).claims[0].proved
    assert not spacebound.check(without_measure).claims[0].proved
    assert compile_and_run(with_measure).outcome.counts == compile_and_run(without_measure).outcome.counts


@pytest.mark.generated
def test_generated_programs_stay_within_their_bounds():
    check_counts = Counter()
    for seed in range(14):
        looping = compile_program(generate_looping_program(random.Random(seed)))
        check_counts += check_cost_bounds_on_graphs(looping, (1, 3, 12), Backend.ELIMINATION)
        check_counts += check_cost_bounds_on_graphs(
            compile_text(generate_listing(seed), "random.ram"), (1, 5), Backend.ELIMINATION
        )
    assert min(check_counts["time"], check_counts["queries"]) > 30 and check_counts["time within half"] > 3


def test_a_cost_with_too_many_terms_is_rejected():
    parameter_lines = "".join(f"param p{i}: 1..n\n" for i in range(14))
    chain = "".join(f"def f{i}():\n    f{i + 1}()\n    for _ in 1..p{i}: f{i + 1}()\n" for i in range(14))
    (failure_reason,) = compute_cost_bounds(
        compile_program(f"{parameter_lines}{chain}def f14(): pass\n" + format_main("f0()"))
    ).list_failure_reasons("time")
    assert "over 400 terms" in failure_reason.message


def test_check_prints_the_formula_and_run_the_bound():
    report = json.loads(run_command("check", "classic/triangles", "-n", "20", "--json").out)
    assert report["halts"] is True
    assert report["costs"]["queries"]["formula"] == "2 * n**3 + n**2"
    result = spacebound.run("classic/triangles", "gnp:n=20,p=1", engine="reference")
    assert result.to_json()["cost_bounds"] == {"time": report["costs"]["time"]["value"]}
    assert result.steps <= result.cost_bounds["time"]


def test_a_run_bounds_the_cluster_tests_queries_without_z3():
    code = (
        "import sys, spacebound\n"
        "from spacebound.proof.costs import Backend, compute_cost_bounds\n"
        "assert compute_cost_bounds(spacebound.load_program('cluster/test'), Backend.ELIMINATION).sizes['queries']\n"
        "assert 'z3' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
