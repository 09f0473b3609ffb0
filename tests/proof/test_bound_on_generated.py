"""On generated programs, the measured peak never exceeds the bound."""

import random

import pytest
from support.drivers.engines import make_random_graph
from support.generators import programs
from support.generators.listings import generate_listing

from spacebound.compiler.pipeline import compile_source
from spacebound.machine.engine import build_layout, execute_program
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.runtime.size_binding import bind_parameters
from spacebound.proof.bound import compute_space_bound


def measure_peaks_and_bounds(program, make_params):
    for n in (1, 2, 5, 9):
        graph = make_random_graph(n)
        try:
            sizes = bind_parameters(program, {"n": n, "max_degree": int(graph.degrees.max())}, make_params(n))
            layout = build_layout(program, sizes)
        except SpaceboundError:
            continue
        if (bound := compute_space_bound(program).evaluate_bits(sizes)) is not None:
            yield execute_program(layout, graph, Settings(max_steps=1500), "reference").peak.bits, bound


@pytest.mark.parametrize("first_seed", [0, 1000])
@pytest.mark.generated
def test_peak_is_within_the_bound_on_generated_listings(first_seed):
    comparisons = []
    for seed in range(first_seed, first_seed + 40):
        program = parse_listing(generate_listing(seed), "generated.ram")
        comparisons += [(seed, *pair) for pair in measure_peaks_and_bounds(program, lambda n: {"k": (n + 1) // 2})]
    assert [case for case in comparisons if case[1] > case[2]] == []
    assert len(comparisons) > 40


def test_peak_is_within_the_bound_on_compiled_programs():
    comparisons = []
    for seed in range(30):
        program = compile_source(programs.generate_program(random.Random(seed)).source, "generated.sb")
        comparisons += [(seed, *pair) for pair in measure_peaks_and_bounds(program, lambda n: {})]
    assert [case for case in comparisons if case[1] > case[2]] == []
    assert sum(peak == bound for _, peak, bound in comparisons) > 20
