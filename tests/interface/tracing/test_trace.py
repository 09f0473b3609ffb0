"""The data that `spacebound trace` records, and the omissions that it reports. No browser is needed."""

import attrs
import pytest
from support.drivers.commands import INFINITE_LOOP_PROGRAM, run_command, write_file
from support.drivers.tracing import NESTED_CALLS_PROGRAM, OVERFLOW_PROGRAM

import spacebound
from spacebound.api.run import execute_request, prepare_request
from spacebound.api.run_options import RunOptions
from spacebound.tracing.tracer import Tracer

SAVITCH_ARGUMENTS = ("classic/reach_savitch", "cycle:n=8", {"s": 1, "t": 5})

# A linear congruential generator: almost no two steps record the same values.
LCG_PROGRAM = """def main():
    var x: 0..2**BITS - 1 = 1
    for i in 1..10**6:
        x = (x * 6364136223846793005 + i) % 2**BITS
"""


def get_call_tree_rows(trace):
    return [(row["depth"], row["function"], row["calls"], row["steps"]) for row in trace.data["calls"]["rows"]]


def test_short_run_is_recorded_completely(tmp_path):
    trace = spacebound.trace(write_file(tmp_path, NESTED_CALLS_PROGRAM), "cycle:n=5")
    assert (trace.windows, trace.left_out) == (((0, trace.result.steps),), ())
    assert [row[:3] for row in get_call_tree_rows(trace)] == [(0, "main", None), (1, "outer", "5"), (2, "inner", "5")]
    assert sum(int(row[3]) for row in get_call_tree_rows(trace)) == trace.result.steps


def test_call_tree_of_a_partial_recording_equals_that_of_a_full_recording():
    full_trace, partial_trace = (
        spacebound.trace(*SAVITCH_ARGUMENTS),
        spacebound.trace(*SAVITCH_ARGUMENTS, steps=10, overview_seconds=60),
    )
    assert full_trace.data["whole"] and not partial_trace.data["whole"] and partial_trace.data["calls"]["whole"]
    assert get_call_tree_rows(partial_trace) == get_call_tree_rows(full_trace)


def test_each_sample_is_the_space_at_its_step():
    samples = spacebound.trace(*SAVITCH_ARGUMENTS, steps=10, overview_seconds=60).data["samples"]
    assert len(samples) > 200 and len({sample["bits"] for sample in samples}) > 1
    for sample in samples[::25]:
        assert spacebound.state(*SAVITCH_ARGUMENTS, at_step=sample["step"], engine="reference").bits == sample["bits"]


def test_peak_is_recorded_when_outside_the_requested_window():
    trace = spacebound.trace(*SAVITCH_ARGUMENTS, from_step=500, steps=10)
    assert trace.windows[0] == (500, 510)
    assert any(first_step <= trace.result.peak_step <= last_step for first_step, last_step in trace.windows[1:])
    assert "500 to 510" in trace.left_out[0]


def test_zero_overview_seconds_limits_the_call_tree_to_the_window_with_a_note():
    trace = spacebound.trace(*SAVITCH_ARGUMENTS, from_step=300, steps=100, overview_seconds=0)
    assert sum(int(row[3] or 0) for row in get_call_tree_rows(trace)) == 100
    assert any("call tree covers only steps 300 to 400" in note for note in trace.left_out)


def test_nonterminating_run_is_traced_until_the_timeout(tmp_path):
    trace = spacebound.trace(
        write_file(tmp_path, INFINITE_LOOP_PROGRAM), "cycle:n=4", timeout=0.5, steps=50, overview_seconds=0.05
    )
    assert (trace.result.trap.kind, trace.windows[0]) == ("time", (0, min(50, trace.result.steps)))
    assert any("so far" in note for note in trace.left_out)


def test_last_steps_before_a_timeout_are_recorded(tmp_path):
    """`max_steps` simulates the timeout, so that the test does not depend on wall-clock time."""
    request = prepare_request(write_file(tmp_path, INFINITE_LOOP_PROGRAM), "cycle:n=4")
    result = execute_request(request, request.make_settings(RunOptions(max_steps=5000)))
    timed_out_result = attrs.evolve(result, trap=attrs.evolve(result.trap, kind="time"))
    tracer = Tracer(request, request.make_settings(RunOptions()), "native", timed_out_result, 0)
    assert tracer.build_page_data(0, 50, [])["windowNames"] == ["", "the trap"]
    assert tracer.step_ranges[-1] == (4000, 5000)


def test_100_000_steps_take_under_5_mb_even_if_none_repeats(tmp_path):
    trace = spacebound.trace(write_file(tmp_path, LCG_PROGRAM.replace("BITS", "40")), "cycle:n=4", overview_seconds=0)
    assert trace.windows[0] == (0, 100_000) and len(trace.html.encode()) < 5_000_000


def test_wide_values_shorten_the_window_to_respect_the_size_limit(tmp_path):
    program = write_file(tmp_path, LCG_PROGRAM.replace("BITS", "2000"))
    trace = spacebound.trace(program, "cycle:n=4", max_steps=200_000, overview_seconds=0)
    assert trace.windows[0][1] < 100_000 and len(trace.html.encode()) < 5_000_000
    assert any("ends early" in note for note in trace.left_out)


def test_first_and_last_steps_are_recorded_with_zero_overview_seconds():
    trace = spacebound.trace("classic/edges", "cycle:n=99", from_step=1500, steps=10, overview_seconds=0)
    assert 0 in dict(trace.windows) and trace.result.steps in dict(trace.windows).values()


def test_truncated_data_is_listed(tmp_path):
    text = "def main():\n    for i in 0..2499:\n        emit edge(32 * (i // 50) + 1, 32 * (i % 50) + 1)\n"
    notes = " ".join(spacebound.trace(write_file(tmp_path, text), "cycle:n=1600").left_out)
    assert "output passes 2,000 values" in notes and "omits 1,500 more" in notes


def test_the_command_writes_the_page_also_when_the_run_traps(tmp_path):
    result = run_command("trace", write_file(tmp_path, OVERFLOW_PROGRAM), "cycle:n=9", "-o", tmp_path / "out.html")
    assert result.status == 1 and "overflow" in result.err
    assert (tmp_path / "out.html").read_text(encoding="utf-8").startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from-step", "10**9"], "the run ends at step"),
        (["--steps", "10**7"], "at most 1,000,000 steps"),
        (["--overview-seconds", "nan"], "a number of seconds"),
        (["--max-bits", "1"], "cannot start"),
    ],
)
def test_usage_error_leaves_the_existing_page_unmodified(tmp_path, arguments, message):
    page_path = write_file(tmp_path, "old", "out.html")
    result = run_command("trace", "classic/edges", "cycle:n=4", "-o", page_path, *arguments)
    assert (result.status, page_path.read_text()) == (2, "old") and message in result.err


def test_the_program_is_never_overwritten(tmp_path):
    program = write_file(tmp_path, NESTED_CALLS_PROGRAM)
    assert run_command("trace", program, "cycle:n=4", "-o", program).status == 2
    assert program.read_text() == NESTED_CALLS_PROGRAM
