"""Catalysts on the machine: initial contents, metering, proofs, and generated programs."""

import hashlib
import random

import attrs
import pytest
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph
from support.fuzzers import catalysts

import spacebound
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.interpreter.reference import ReferenceInterpreter
from spacebound.machine.ir.model_features import CATALYST_FILLS
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.runtime.state import build_initial_values, pack_state, unpack_state

RESTORES_CATALYSTS = """
catalytic T: array[1..2, 0..1] of -3..7
catalytic c: 0..2**70

def shift(cells: array, level: 0..2, amount: -1..1) decreases level:
    cells[1, 1] = (cells[1, 1] + 3 + amount) % 11 - 3
    if level > 0:
        shift(cells, level - 1, amount)

def main():
    shift(T, 2, 1)
    c = 2**70 - c
    emit T[1, 1], c % 5
    c = 2**70 - c
    shift(T, 2, -1)
"""


def iter_resumed_runs(settings, preserve_catalysts):
    """Resume from each step on a new machine, and yield the combined output, the total step count and the trap."""
    graph = make_random_graph(3)
    layout = make_layout(compile_sb(RESTORES_CATALYSTS), graph)
    machine = ReferenceInterpreter(layout, graph, settings)
    while not machine.is_halted:
        state = machine.capture_state()
        tape = pack_state(layout, state)
        assert len(tape) == machine.space_bits
        catalyst_values = (
            {slot.name: state.globals[slot.name] for slot in layout.catalysts}
            if preserve_catalysts
            else build_initial_values(layout.catalysts)
        )
        resumed_run = ReferenceInterpreter(
            layout, graph, settings, unpack_state(layout, tape, catalysts=catalyst_values)
        ).run_to_completion()
        yield (
            (*machine.output, *resumed_run.output),
            machine.counts["steps"] + resumed_run.counts["steps"],
            resumed_run.trap,
        )
        machine.execute_step()


@pytest.mark.parametrize("fill", CATALYST_FILLS)
def test_a_run_resumes_from_the_work_tape_and_the_catalysts(fill):
    settings = Settings(seed=5, catalyst=fill)
    ((_, steps, trap),) = set(iter_resumed_runs(settings, preserve_catalysts=True))
    assert steps > 50 and trap is None
    assert len(set(iter_resumed_runs(settings, preserve_catalysts=False))) > 1


def test_the_peak_is_the_minimum_limit_that_does_not_trap():
    graph = make_random_graph(3)
    layout = make_layout(compile_sb(RESTORES_CATALYSTS), graph)
    peak = assert_engines_agree(layout, graph).peak.bits
    assert assert_engines_agree(layout, graph, max_bits=peak).trap is None
    assert assert_engines_agree(layout, graph, max_bits=peak - 1).trap.values == (peak, peak - 1)


@pytest.mark.parametrize(
    "value_count", [2, 3, 129, 256, 257, 2**32, 2**40 + 1, 2**63 + 1, 2**64, 2**64 + 1, 2**200 - 5]
)
def test_the_initial_contents_match_the_spec(value_count):
    bits = (value_count - 1).bit_length()
    byte_count = next(2**power for power in range(9) if 8 * 2**power >= bits)
    stream = hashlib.shake_128(b"catalyst 1a R").digest(400 * byte_count)
    candidates = (
        int.from_bytes(stream[offset : offset + byte_count], "little") % 2**bits
        for offset in range(0, len(stream), byte_count)
    )
    expected = [value - 7 for value in candidates if value < value_count][:40]
    program = compile_sb(
        f"catalytic R: array[1..40] of -7..{value_count - 8}\ndef main():\n    for x in R:\n        emit x\n"
    )
    graph = make_random_graph(3)
    assert assert_engines_agree(make_layout(program, graph), graph, seed=26).output == expected


def test_a_catalyst_of_zero_width_may_have_any_length():
    graph = make_random_graph(3)
    program = compile_sb("catalytic R: array[1..2**80] of 0..0\ncatalytic e: 2..1\ndef main():\n    emit R[2**79]\n")
    outcome = assert_engines_agree(make_layout(program, graph), graph)
    assert (outcome.output, outcome.trap) == ([0], None)


MEMOIZED_TEMPLATE = """
catalytic key: 0..6
catalytic R: array[1..n] of 0..6

def matches(v: vertex) -> bool:
    return sum(R[u] for u in 1..v) % 7 == key

def main():
    emit sum(matches(v) for _ in 1..3 for v in vertices)
    CHANGE
    emit sum(matches(v) for _ in 1..3 for v in vertices)
    CHANGE
"""


@pytest.mark.parametrize("change", ["pass", "key = 6 - key", "R[1] = 6 - R[1]"])
def test_a_memo_entry_is_not_reused_after_a_catalyst_write_or_across_runs(change):
    graph = make_random_graph(40)
    layout = make_layout(compile_sb(MEMOIZED_TEMPLATE.replace("CHANGE", change)), graph)
    outcomes = [assert_engines_agree(layout, graph, seed=seed) for seed in range(3)]
    assert len({tuple(outcome.output) for outcome in outcomes}) > 1
    assert all(bool(outcome.host_stats["tables"]) == (change == "pass") for outcome in outcomes)


def test_a_vectorized_loop_accumulates_into_a_catalyst():
    graph = make_random_graph(70)
    text = "catalytic c: 0..2**40\ndef main():\n    for v in vertices:\n        if edge(1, v):\n            c += 1\n"
    unrestored_run = assert_engines_agree(make_layout(compile_sb(text), graph), graph)
    initial_value, final_value = unrestored_run.trap.values
    assert unrestored_run.host_stats["skips"] and final_value - initial_value == graph.degrees[0]
    assert assert_engines_agree(make_layout(compile_sb(text + "    c -= degree(1)\n"), graph), graph).trap is None


@pytest.mark.parametrize(("declaration", "expression"), [("c: 0..9", "c"), ("c: array[1..2] of 0..9", "c[1]")])
def test_the_prover_assumes_only_the_declared_range(declaration, expression):
    def get_unproved_ranges(hi):
        text = f"catalytic {declaration}\ndef main():\n    var x: 0..{hi} = {expression}\n    emit x\n"
        return spacebound.check(compile_sb(text)).unproved_ranges

    assert get_unproved_ranges(8) and not get_unproved_ranges(9)


def test_a_program_with_a_catalyst_and_a_guess_is_rejected():
    with pytest.raises(SpaceboundError, match=r"test.sb:3.*a program with a catalyst cannot guess"):
        compile_sb("catalytic c: bool\ndef main():\n    if guess():\n        accept\n")


def test_a_verify_program_cannot_declare_a_catalyst_as_an_ordinary_global():
    program = compile_sb("catalytic c: 0..9\ndef main():\n    emit c\nverify:\n    assert c == output[1]\n")
    ordinary_globals = tuple(attrs.evolve(variable, catalytic=False) for variable in program.verify_program.globals)
    with pytest.raises(SpaceboundError, match="the algorithm's global differs"):
        make_layout(
            attrs.evolve(program, verify_program=attrs.evolve(program.verify_program, globals=ordinary_globals)),
            make_random_graph(3),
        )


@pytest.mark.parametrize(
    ("fuzzer_name", "seed_count", "expected_labels"),
    [
        ("fuzz_engines", 12, {"catalyst", "steps"}),
        ("fuzz_against_plain_globals", 50, {"trapped", "restored", "not restored"}),
        ("fuzz_proofs", 2, {"traps", "proved probes"}),
    ],
)
@pytest.mark.generated
def test_generated_programs_pass_the_catalyst_fuzzers(fuzzer_name, seed_count, expected_labels):
    assert {
        label for seed in range(seed_count) for label in getattr(catalysts, fuzzer_name)(random.Random(seed))
    } >= expected_labels
