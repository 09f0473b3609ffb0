"""A profile's per-function step and call counts match the reference, with memoization and vectorized loops."""

import random

import pytest
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph

from spacebound.api.run import prepare_request
from spacebound.machine.engine import execute_program
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.runtime.profile import format_call_counter_name, format_step_counter_name

LOOPS = """
def close(u: vertex, v: vertex) -> bool:
    return u == v or edge(u, v)

def uneven(u: vertex) -> bool:
    var left: 0..n = u
    while left > 4:
        left -= 5
    return left < 3

def popular(t: 1..2, v: vertex) -> bool decreases t:
    if t == 1:
        return uneven(v)
    return 4 * sum(close(u, v) for u in vertices if popular(t - 1, u)) > n

def main():
    for v in 1..5:
        emit popular(2, v)
        emit sum(uneven(u) for u in vertices if edge(v, u))
"""


@pytest.mark.parametrize("dense", [True, False])
def test_the_engines_agree_at_any_step(dense):
    graph = make_random_graph(70, dense=dense)
    layout = make_layout(compile_sb(LOOPS), graph)
    full_run = assert_engines_agree(layout, graph, profile=True)
    assert full_run.host_stats["skips"] > 0
    main, popular = layout.entry_frame, layout.frames["popular"]
    assert full_run.counts[format_call_counter_name(main, popular)] == 5
    assert full_run.counts[format_call_counter_name(popular, popular)] == 5 * 70
    rng = random.Random(dense)
    for limit in (rng.randrange(full_run.counts["steps"]) for _ in range(4)):
        counts = assert_engines_agree(layout, graph, profile=True, max_steps=limit).counts
        assert sum(counts[format_step_counter_name(frame)] for frame in layout.frames.values()) == limit


def test_per_function_steps_of_a_long_run_sum_to_its_step_count():
    request = prepare_request("clique/recover", "planted:n=4096,k=2048,seed=1", {"k": 2048})
    layout, graph = request.layout, request.loaded_input.input
    unprofiled_counts, counts = (
        execute_program(layout, graph, Settings()).counts,
        execute_program(layout, graph, Settings(profile=True)).counts,
    )
    assert (
        sum(counts[format_step_counter_name(frame)] for frame in layout.frames.values())
        == unprofiled_counts["steps"]
        > 10**14
    )
    complete, common = layout.frames["completion.complete"], layout.frames["completion.common_neighbour"]
    assert counts[format_call_counter_name(complete, common)] == 4096**2
