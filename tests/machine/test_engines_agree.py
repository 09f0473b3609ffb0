"""The reference interpreter and the native engine, with and without memoization, agree on generated programs."""

import random
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support.fuzzers import programs


def run_fuzzer(fuzzer, example_count, optimise):
    """Run `fuzzer` on `example_count` seeds from Hypothesis, and count the coverage labels that it returns."""
    label_counts = Counter()

    @settings(
        max_examples=example_count,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.integers(0, 2**32))
    def run_example(seed):
        label_counts.update(fuzzer(random.Random(seed), optimise))

    run_example()
    return label_counts


@pytest.mark.generated
def test_engines_agree_on_general_programs():
    label_counts = run_fuzzer(programs.fuzz_general_program, 30, optimise=False)
    assert {"halted", "halted with tables", "steps", "space"} <= label_counts.keys()


@pytest.mark.generated
def test_engines_agree_on_counting_loops_under_limits():
    label_counts = run_fuzzer(programs.fuzz_counting_program, 40, optimise=False)
    assert {"halted with skips", "steps with skips"} <= label_counts.keys()


def test_engines_agree_on_if_conversion_division_and_small_recursions():
    assert {"halted", "overflow", "steps"} <= run_fuzzer(programs.fuzz_scalar_program, 40, optimise=False).keys()


def test_engines_agree_on_size_generic_code():
    assert "kept code" in run_fuzzer(programs.fuzz_resized_program, 4, optimise=False)


def test_engines_agree_on_partly_optimised_code():
    assert "optimised" in run_fuzzer(programs.fuzz_partly_optimised_program, 3, optimise=True)


@pytest.mark.generated
def test_engines_agree_on_sum_min_and_max_reductions_under_limits():
    label_counts = run_fuzzer(programs.fuzz_reduction_program, 20, optimise=False)
    assert {"halted with skips", "steps with skips"} <= label_counts.keys()


@pytest.mark.generated
def test_engines_agree_on_matvec_kernels():
    assert any("with products" in label for label in run_fuzzer(programs.fuzz_matvec_program, 20, optimise=False))


@pytest.mark.generated
def test_engines_agree_on_speculatively_evaluated_calls():
    label_counts = run_fuzzer(programs.fuzz_dense_memo_program, 12, optimise=False)
    assert {"halted with sheets", "steps with sheets"} <= label_counts.keys()


def test_dense_and_ordinary_memo_tables_agree_on_large_counts():
    assert {"sheets", "long"} <= run_fuzzer(programs.fuzz_long_dense_memo_program, 6, optimise=False).keys()


@pytest.mark.generated
def test_engines_agree_on_unstructured_listings():
    label_counts = run_fuzzer(programs.fuzz_unstructured_listing, 100, optimise=False)
    assert {"halted", "overflow", "index", "depth", "steps", "space"} <= label_counts.keys()


@pytest.mark.parametrize(
    ("fuzzer_name", "example_count"),
    [
        ("fuzz_general_program", 5),
        ("fuzz_counting_program", 5),
        ("fuzz_scalar_program", 10),
        ("fuzz_unstructured_listing", 10),
    ],
)
@pytest.mark.generated
def test_engines_agree_on_optimised_code(fuzzer_name, example_count):
    assert run_fuzzer(getattr(programs, fuzzer_name), example_count, optimise=True)["halted"]


@pytest.mark.parametrize("fuzzer_name", ["fuzz_mutated_source", "fuzz_mutated_listing", "fuzz_mutated_expression"])
def test_mutated_text_is_rejected_or_runs(fuzzer_name):
    label_counts = Counter(label for seed in range(40) for label in getattr(programs, fuzzer_name)(random.Random(seed)))
    assert 0 < label_counts["refused"] < 40
