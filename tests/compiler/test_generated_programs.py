"""Generated programs match their Python references. Python has no ranges, so no inferred range may overflow."""

import random
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.drivers.compilation import compile_and_run, compile_program
from support.drivers.engines import make_random_graph
from support.generators import programs
from support.generators.expressions import ExpressionGenerator, select_variant
from support.oracles.python_reference import run_python_reference

from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing

pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning")


def assert_matches_python(program, python_source, n, seed=0):
    graph = make_random_graph(n, seed)
    summary = compile_and_run(program, graph, max_depth=100, seed=seed).summary
    assert summary == run_python_reference(python_source, graph, seed)
    return summary


@settings(derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=False), st.integers(1, 9))
def test_an_expression_has_pythons_value(rng, n):
    expression = ExpressionGenerator(rng).generate_expression(3)
    program = compile_program(f"const k = (n + 1) // 2\ndef main():\n    emit {select_variant(expression, False)}\n")
    assert_matches_python(program, f"k = (n + 1) // 2\ndef main():\n    emit({select_variant(expression, True)})\n", n)


@pytest.mark.generated
def test_programs_agree_with_python_and_most_halt():
    trap_counts = Counter()
    for seed in range(50):
        generated = programs.generate_program(random.Random(seed))
        program = compile_program(generated.source)
        trap_counts.update(assert_matches_python(program, generated.python_source, n, seed)[1] for n in (1, 2, 7))
    assert trap_counts[None] > 0.75 * trap_counts.total() and len(trap_counts) > 2


@pytest.mark.parametrize("seed", range(12))
def test_counting_loops_agree_with_python(seed):
    generated = programs.generate_counting_program(random.Random(seed))
    assert_matches_python(compile_program(generated.source), generated.python_source, 70, seed)


@pytest.mark.parametrize("seed", range(100, 110))
def test_a_program_split_into_modules_round_trips_through_its_listing(seed):
    generated = programs.generate_program(random.Random(seed))
    # A module's unused initialisers do not run, so every global is named.
    names = [line.split()[1].rstrip(":") for line in generated.module.split("\n") if line.startswith(("var", "const"))]
    arrays = [name for name in names if f"var {name}: array" in generated.module]
    uses = "".join(f"const uses_{name} = {name}\n" for name in names if name not in arrays)
    program = compile_program(f"use parts\n{uses}{generated.main}", modules={"parts": generated.module})
    assert parse_listing(format_listing(program), "test.ram") == program
    assert_matches_python(program, generated.python_source, 5)
