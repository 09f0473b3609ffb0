"""A program that exceeds a limit ends in a trap, with the counts so far, or a `LimitError`. It never crashes."""

import _thread

import pytest
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph, parse_ram

from spacebound.machine.engine import ENGINES, execute_program
from spacebound.machine.errors import LimitError
from spacebound.machine.interpreter import reference
from spacebound.machine.ir.traps import INTERRUPTED, TIMED_OUT
from spacebound.machine.jit.codegen import program
from spacebound.machine.jit.codegen.unit import Unit, Variant
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.runtime.inputs import GraphShape
from spacebound.machine.runtime.outcome import MAX_DEPTH, Settings

GRAPH = make_random_graph(3)
INFINITE_LOOP = "function main\nemit 7, int\nspin: jump spin\n"


def make_listing_layout(text):
    return make_layout(parse_ram(text), GRAPH)


def make_recursive_layout(locals_=""):
    return make_listing_layout(f"function main\ncall _, f\nreturn\nfunction f\n{locals_}\ncall _, f\nreturn\n")


def test_infinite_recursion_traps_with_its_stack():
    outcome = assert_engines_agree(make_recursive_layout(), GRAPH)
    assert (outcome.trap.fault.kind, len(outcome.trap.stack)) == ("depth", MAX_DEPTH + 1)


@pytest.mark.parametrize("optimise", [False, True, None])
def test_native_stack_overflow_raises_limit_error(optimise):
    # 1 MiB more than `STACK_MARGIN`: 100,000 frames of any size exceed it.
    options = JitOptions(recursion_stack_bytes=program.STACK_MARGIN + 2**20)
    with pytest.raises(LimitError, match="overflows the native engine's stack"):
        execute_program(
            make_recursive_layout("local unique: 0..7"), GRAPH, Settings(optimise=optimise), jit_options=options
        )


@pytest.mark.parametrize("callee", ["pass", "idle()"])
def test_counts_exceed_64_bits_between_host_polls(callee):
    """LLVM reduces the inner loop to a closed form. `idle` flushes the step counter, but has no query counter."""
    options = JitOptions(host_poll_seconds=3600, safepoint_interval_steps=2**60)
    compiled = compile_sb(f"""
param k: 1..2**20
def idle():
    for j in 1..1000:
        pass
def main():
    for i in 1..k:
        for j in 1..2**50:
            let e = degree(1)
        {callee}
""")
    settings = Settings(optimise=True, summaries=False)
    counts_at_1, counts_at_2, counts_at_max = (
        execute_program(make_layout(compiled, GRAPH, k=k), GRAPH, settings, jit_options=options).counts
        for k in (1, 2, 2**20)
    )
    assert counts_at_max["degree"] == 2**70
    assert counts_at_max["steps"] == counts_at_1["steps"] + (2**20 - 1) * (counts_at_2["steps"] - counts_at_1["steps"])


def test_recursion_with_large_arrays_reaches_the_space_limit():
    assert (
        assert_engines_agree(make_recursive_layout("local a: array[1..10**6] of 0..2**60"), GRAPH).trap.fault.kind
        == "space"
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_a_timeout_preserves_the_output_and_step_count(engine):
    outcome = execute_program(make_listing_layout(INFINITE_LOOP), GRAPH, Settings(timeout=1), engine)
    assert (outcome.trap.fault, outcome.output, outcome.trap.stack) == (TIMED_OUT, [7], (1,))
    assert outcome.counts["steps"] > 1


@pytest.mark.parametrize("engine", ENGINES)
def test_ctrl_c_stops_a_run_that_reports_progress(engine):
    outcome = execute_program(
        make_listing_layout(INFINITE_LOOP), GRAPH, Settings(progress=lambda steps: _thread.interrupt_main()), engine
    )
    assert (outcome.trap.fault, outcome.output) == (INTERRUPTED, [7])


@pytest.mark.parametrize("engine", ENGINES)
def test_infinite_output_raises_limit_error(engine, monkeypatch):
    monkeypatch.setattr(reference, "MAX_OUTPUT_WORDS", 100)
    with pytest.raises(LimitError, match="output is longer"):
        execute_program(make_listing_layout("function main\ntop: emit 1, int\njump top\n"), GRAPH, Settings(), engine)


@pytest.mark.parametrize(
    ("declaration", "expected_message"),
    [
        ("x: 0..2**2**2**2**n", "too large"),
        ("x: 0..2**2**21", "bits wide"),
        ("x: array[1..2**40] of 0..1", "array `x`"),
    ],
)
def test_an_oversized_variable_is_rejected_at_its_line(declaration, expected_message):
    with pytest.raises(LimitError, match=f"test.ram:3.*{expected_message}"):
        execute_program(make_listing_layout(f"function main\nlocal {declaration}\nreturn\n"), GRAPH, Settings())


def test_a_huge_shift_traps_without_being_computed():
    outcome = assert_engines_agree(
        make_listing_layout("function main\nlocal x: 0..9\nshl x, 1, 1000000000000000000\nreturn\n"), GRAPH
    )
    assert outcome.trap.fault.kind == "overflow"


def test_a_timeout_is_detected_when_loops_are_too_short_for_safepoints():
    loop_code = "local i: 0..5000000\nlocal t: 0..1\ntop: ge t, i, 5000000\njnz t, on\nadd i, i, 1\njump top\non:"
    assert (
        execute_program(make_recursive_layout(loop_code), GRAPH, Settings(timeout=0.1, optimise=False)).trap.fault
        == TIMED_OUT
    )


def test_deep_small_frames_and_large_ones_share_the_arena():
    def generate_recursive_function(name, array, depth, base_case):
        body = f"store a, 1, 1\nge t, d, {depth}\njnz t, end\nadd t, d, 1\ncall _, {name}, t\nreturn\nend: {base_case}"
        return f"function {name}\nargument d: 0..99999\nlocal t: 0..99999\nlocal a: {array}\n{body}\nreturn\n"

    small_frame_function = generate_recursive_function("f", "array[1..800] of 0..1", 99000, "call _, g, 0")
    large_frame_function = generate_recursive_function("g", "array[1..100000] of 0..2**62", 150, "emit d, int")
    assert assert_engines_agree(
        make_listing_layout(f"function main\ncall _, f, 0\nreturn\n{small_frame_function}{large_frame_function}"), GRAPH
    ).output == [150]


def test_an_array_named_output_has_the_same_limit():
    with pytest.raises(LimitError):
        execute_program(make_recursive_layout("local output: array[1..2**64] of 1..1"), GRAPH, Settings())


def test_a_large_local_array_is_reinitialised_in_each_call():
    body = "local a: array[1..9000] of 0..1\nlocal x: 0..1\nload x, a, 9000\nemit x, int\nstore a, 9000, 1\nreturn\n"
    assert assert_engines_agree(
        make_listing_layout(f"function main\ncall _, f\ncall _, f\nreturn\nfunction f\n{body}"), GRAPH
    ).output == [0, 0]


@pytest.mark.parametrize("engine", ["reference", "native"])
def test_until_emission_stops_just_before_that_emission(engine):
    graph = make_random_graph(100)
    layout = make_layout(
        compile_sb("def main():\n    for v in vertices:\n        emit sum(edge(u, v) for u in vertices)\n"), graph
    )
    step = execute_program(layout, graph, Settings(until_emission=7), engine).counts["steps"]
    output_lengths = [
        len(execute_program(layout, graph, Settings(max_steps=steps), engine).output) for steps in (step, step + 1)
    ]
    assert output_lengths == [6, 7]


@pytest.mark.parametrize("has_adjacency_lists", [True, False])
def test_a_loop_that_scans_long_rows_has_a_safepoint_in_each_iteration(has_adjacency_lists):
    graph = make_random_graph(1000)
    compiled = compile_sb("def main():\n    emit sum(neighbor(1, 400) for i in 1..4000000)")
    variant = Variant(
        GraphShape(graph.n, True, has_adjacency_lists, False), True, False, MAX_DEPTH, False, 0, JitOptions()
    )
    assert bool(Unit(make_layout(compiled, graph), variant, None).polls["main"].each_trip) != has_adjacency_lists
