"""An interruption at any moment of `check` reaches the caller, and changes no later verdict."""

import signal
import sys

import pytest
import z3
from support.drivers.compilation import compile_program

import spacebound
from spacebound.machine.sizes.elimination import EliminationProver
from spacebound.proof import bound, costs, ranges
from spacebound.proof.checker import bound_terms
from spacebound.proof.checker.growth import decision
from spacebound.proof.inference import witness

SOURCE = """
space O(log(n)**2)
def down(t: 0..log(n), v: vertex) decreases t:
    if t > 0:
        down(t - 1, min(v + 1, n))
def main():
    down(log(n), 1)
"""
CACHED_FUNCTIONS = [
    bound.compute_space_bound,
    costs.compute_cost_bounds,
    ranges.report_unproved,
    witness.find_witness,
    bound_terms.list_bound_terms,
]
CACHED_FUNCTIONS += [decision.is_big_o, decision.holds_for_large_n]


@pytest.fixture(scope="module")
def program():
    return compile_program(SOURCE)


@pytest.fixture(autouse=True)
def disabled_disk_cache(monkeypatch):
    monkeypatch.setenv("SPACEBOUND_CACHE", "none")


def clear_caches():
    for cached_function in CACHED_FUNCTIONS:
        cached_function.cache_clear()


def check_until_step(program, last_step):
    """Check `program` uncached, counting the elimination prover's steps. Raise KeyboardInterrupt at `last_step`."""
    step_count = 0

    def count_step(frame, event, _):
        nonlocal step_count
        if event == "call" and frame.f_code is EliminationProver._search_proof.__code__:
            step_count += 1
            if step_count == last_step:
                raise KeyboardInterrupt

    clear_caches()
    sys.setprofile(count_step)
    try:
        return spacebound.check(program), step_count
    finally:
        sys.setprofile(None)


def test_an_interrupt_during_elimination_changes_no_later_verdict(program):
    expected, step_count = check_until_step(program, None)
    assert expected.ok and step_count > 20
    for last_step in range(1, step_count + 1, step_count // 20):
        with pytest.raises(KeyboardInterrupt):
            check_until_step(program, last_step)
        assert spacebound.check(program) == expected, last_step


def test_an_interrupt_during_a_z3_call_reaches_the_caller(program, monkeypatch):
    """z3 must not handle SIGINT itself, and Python must not raise KeyboardInterrupt inside z3's bindings."""
    original_check, original_set, settings, solver_results = z3.Solver.check, z3.Solver.set, {}, []

    def interrupt_and_check(solver):
        signal.raise_signal(signal.SIGINT)
        solver_results.append(original_check(solver))
        return solver_results[-1]

    def record_options(solver, *arguments, **options):
        settings.update(options)
        original_set(solver, *arguments, **options)

    clear_caches()
    monkeypatch.setattr(z3.Solver, "check", interrupt_and_check)
    monkeypatch.setattr(z3.Solver, "set", record_options)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            spacebound.check(program)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert solver_results and settings["ctrl_c"] is False
    monkeypatch.undo()
    assert spacebound.check(program).ok
