"""How the commands and the assertions report a program with a catalyst."""

import json

import pytest
from support.drivers.commands import run_command
from support.drivers.engines import compile_sb

import spacebound
from spacebound.testing import SpaceAssertionError, assert_claim, assert_space

CYCLE_SPEC = "cycle:n=8"
RESTORING_PROGRAM = """catalytic R: array[1..n] of 0..15
space O(log(n))
catalytic O(n)

def main():
    for _ in 1..2:
        for v in vertices:
            R[v] = 15 - R[v]
    emit R[1]
"""
ASSUMES_ZEROS = """catalytic seen: array[1..n] of bool

def main():
    for v in vertices:
        seen[v] = True
    for v in vertices:
        seen[v] = False
"""
CORRUPTS_ONE_CELL = RESTORING_PROGRAM.replace("    emit R[1]", "    R[n] = (R[n] + 1) % 16")


@pytest.fixture
def restoring_program(tmp_path):
    (tmp_path / "honest.sb").write_text(RESTORING_PROGRAM, encoding="utf-8")
    return str(tmp_path / "honest.sb")


def run_to_trap(text, graph=CYCLE_SPEC, **options):
    with pytest.raises(spacebound.TrapError) as raised:
        spacebound.run(compile_sb(text), graph, **options)
    assert "and restored" not in str(raised.value)
    return raised.value.result.trap


def test_the_report_names_the_catalyst(restoring_program):
    report = run_command("run", restoring_program, CYCLE_SPEC).err
    assert "measured, with a catalyst" in report
    assert "32 bits in R, not charged; filled from the seed, and restored in this run" in report
    data = json.loads(run_command("run", restoring_program, CYCLE_SPEC, "--catalyst", "full", "--json").out)
    assert (data["output"], data["catalytic_bits"], data["model"]) == ([15], 32, ["catalyst"])
    assert data["peak_bits"] == int(data["bound_bits"]) == spacebound.run(restoring_program, CYCLE_SPEC).peak_stack.bits
    assert spacebound.run("classic/edges", CYCLE_SPEC).to_json()["catalytic_bits"] == 0


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_an_unrestored_catalyst_traps_by_default(engine):
    assert run_to_trap(ASSUMES_ZEROS, engine=engine).kind == "catalyst"
    assert spacebound.run(compile_sb(ASSUMES_ZEROS), CYCLE_SPEC, catalyst="zeros", engine=engine).status == "halted"
    trap = run_to_trap(CORRUPTS_ONE_CELL, engine=engine)
    assert (trap.kind, trap.line) == ("catalyst", 1) and trap.message.startswith("`R[8]` is not restored")


def test_one_unrestored_cell_in_ten_million_is_detected():
    text = "catalytic R: array[1..10**7] of 0..2\ndef main():\n    R[9876543] = (R[9876543] + 1) % 3\n"
    assert run_to_trap(text).message.startswith("`R[9876543]` is not restored")


def test_an_unknown_catalyst_option_is_rejected(restoring_program):
    for entry_point in (spacebound.run, spacebound.sweep):
        with pytest.raises(spacebound.SpaceboundError, match="choose from random, zeros, full"):
            entry_point(restoring_program, CYCLE_SPEC, catalyst="ones")


def test_catalytic_claims_are_checked(restoring_program):
    result = spacebound.check(restoring_program, strict=True)
    assert result.ok and result.catalysts == {"R": "4 * n"}
    assert "catalytic O(n), with a catalyst: proved" in str(result) and "enforced at run time" in str(result)
    (claim_result,) = spacebound.check(restoring_program, "catalytic O(sqrt(n))").claims
    assert (claim_result.proved, claim_result.provable, claim_result.reasons[0].line) == (False, "catalytic O(n)", 1)
    assert not spacebound.check(restoring_program, "catalytic O(1) when n < 9").ok


def test_the_assertions_require_allow_catalyst(restoring_program):
    with pytest.raises(spacebound.SpaceboundError, match="uses a catalyst"):
        assert_claim(restoring_program)
    with pytest.raises(spacebound.SpaceboundError, match="uses a catalyst"):
        assert_space(restoring_program, CYCLE_SPEC, 100)
    assert_claim(restoring_program, allow=["catalyst"])
    result = assert_space(restoring_program, CYCLE_SPEC, 100, allow=["catalyst"], catalyst="full", timeout=60)
    assert result.output == [15]
    with pytest.raises(SpaceAssertionError, match="is not restored"):
        assert_space(compile_sb(ASSUMES_ZEROS), CYCLE_SPEC, 100, allow=["catalyst"])


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_the_state_lists_the_catalyst_separately_from_the_work_tape(engine):
    final_state = spacebound.state(
        compile_sb(CORRUPTS_ONE_CELL), CYCLE_SPEC, at_step=10**6, catalyst="full", engine=engine
    )
    assert (final_state.status, final_state.trap.kind, final_state.globals) == ("trap", "catalyst", ())
    assert final_state.catalysts[0].value == (15,) * 7 + (0,) and len(final_state.tape) == final_state.bits
    assert "R = [15 15 15 15 15 15 15 0]; 32 bits, not charged" in str(final_state)


def test_a_sweep_row_has_the_catalyst_columns(restoring_program):
    (row,) = spacebound.sweep(restoring_program, CYCLE_SPEC, catalyst="full", jobs=1)
    assert (row["model"], row["catalytic_bits"], row["catalyst"], row["output"]) == ("catalyst", 32, "full", "15")


def test_the_limit_holds_for_all_catalysts_together():
    text = "".join(f"catalytic a{i}: array[1..2**29] of bool\n" for i in range(3)) + "def main():\n    emit a0[1]\n"
    with pytest.raises(spacebound.LimitError, match="3 catalysts take 1,610,612,736 bits in total"):
        spacebound.run(text, "cycle:n=3")
