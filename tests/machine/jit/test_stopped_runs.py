"""The outcome of a native run that is stopped while its peak is deferred, or after a restart."""

import pytest
from support.drivers.engines import compile_sb, make_layout, make_random_graph

from spacebound.machine.engine import execute_program
from spacebound.machine.ir.traps import INTERRUPTED, TIMED_OUT
from spacebound.machine.jit.host import runner
from spacebound.machine.jit.host.session import NativeSession
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime.outcome import Settings

GRAPH = make_random_graph(3)

DEEPENING = """
def f(k: 0..300) -> 0..999:
    return 1 if k == 0 else (f(k - 1) + 1) % 1000
def deep(k: 0..900) -> 0..999:
    return 1 if k == 0 else (deep(k - 1) + 1) % 1000
def main():
    for k in 1..300:
        emit f(k)
    {}
"""
INFINITE_LOOP = "while True: let _ = coin()"


def run_deepening(last_line, **settings):
    return execute_program(
        make_layout(compile_sb(DEEPENING.format(last_line)), GRAPH), GRAPH, Settings(optimise=False, **settings)
    )


@pytest.mark.parametrize(
    ("last_line", "is_exact"), [(INFINITE_LOOP, False), (f"emit deep(400)\n    {INFINITE_LOOP}", True)]
)
def test_a_timeout_preserves_the_output_and_the_counts(last_line, is_exact):
    run_deepening(last_line, timeout=0.01)  # Compiles the code, so that the next timeout covers only the run.
    stopped = run_deepening(last_line, timeout=0.2)
    step_limited = run_deepening(last_line, max_steps=stopped.counts["steps"])
    assert (stopped.output, stopped.counts) == (step_limited.output, step_limited.counts) and stopped.counts[
        "coin"
    ] > 1000
    assert stopped.peak.exact == is_exact
    assert stopped.peak == step_limited.peak if is_exact else stopped.peak.bits <= step_limited.peak.bits


def raise_interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("fault", [INTERRUPTED, TIMED_OUT])
def test_a_halted_run_that_is_stopped_while_locating_its_peak_is_a_trap(monkeypatch, fault):
    expected = run_deepening("accept")
    assert expected.host_stats["reruns"] and expected.peak.exact
    if fault == INTERRUPTED:
        monkeypatch.setattr(NativeSession, "reset_for_replay", raise_interrupt)
    else:
        read_outcome = runner._read_outcome

        def expire_and_read_outcome(*arguments):
            monkeypatch.setattr(runner.NativeRun, "get_remaining_seconds", lambda run: 0)
            return read_outcome(*arguments)

        monkeypatch.setattr(runner, "_read_outcome", expire_and_read_outcome)
    stopped = run_deepening("accept")
    assert (stopped.trap.fault, stopped.peak.exact) == (fault, False)
    assert (stopped.output, stopped.counts, stopped.accepted) == (expected.output, expected.counts, True)


def test_an_interrupt_after_a_restart_reports_the_earlier_attempt(monkeypatch):
    def restart_and_interrupt(run, session, elapsed_seconds):
        monkeypatch.setattr(NativeSession, "initialize_memory", raise_interrupt)
        return session.compiled

    monkeypatch.setattr(runner.NativeRun, "_compile_for_restart", restart_and_interrupt)
    layout = make_layout(compile_sb(f"def main():\n    emit 7\n    {INFINITE_LOOP}\n"), GRAPH)
    monkeypatch.setattr(runner.NativeRun, "_run_session", lambda run, session: session.run_code(0.02) or 0)
    stopped = execute_program(layout, GRAPH, Settings(optimise=False), jit_options=JitOptions(min_checkpoint_seconds=0))
    assert (stopped.trap.fault, stopped.output) == (INTERRUPTED, [7]) and stopped.counts["coin"] > 0


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_on_output_receives_the_output_length(engine):
    lengths = []
    execute_program(
        make_layout(compile_sb("def main():\n    emit 7, 8\n"), GRAPH),
        GRAPH,
        Settings(on_output=lengths.append),
        engine,
    )
    assert lengths == [2]
