"""`assert_space` and `assert_claim`."""

import pickle

import pytest

from spacebound import SpaceboundError, load_program
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.testing import assert_claim, assert_space

PROGRAM_TEMPLATE = """
def mark(v: vertex):
    var seen: array[1..{length}] of bool
    seen[v] = True

def main():
    for v in vertices:
        mark(v)
"""


@pytest.fixture
def program_writer(tmp_path):
    def write_program(length, header=""):
        path = tmp_path / "marks.sb"
        path.write_text(header + PROGRAM_TEMPLATE.format(length=length))
        return path

    return write_program


def test_the_limit_is_exact_and_a_failure_shows_the_stack_at_the_peak(program_writer):
    peak = assert_space(program_writer("n"), "cycle:n=300", at_most="2*n").peak_bits
    assert_space(program_writer("n"), "cycle:n=300", at_most=peak)
    with pytest.raises(AssertionError, match=rf"the peak is {peak} bits, more than {peak - 1} bits") as failure:
        assert_space(program_writer("n"), "cycle:n=300", at_most=peak - 1)
    assert "seen 300" in str(failure.value)
    assert pickle.loads(pickle.dumps(failure.value)).result.peak_bits == peak


def test_the_limit_may_name_a_parameter(program_writer):
    program = program_writer("n + k", "param k: 1..1000")
    assert assert_space(program, "cycle:n=5", at_most="k + 50", params={"k": 900}).peak_bits > 900


def test_any_trap_fails(program_writer):
    with pytest.raises(AssertionError, match="has no cell 9") as failure:
        assert_space(program_writer(8), "cycle:n=20", at_most=10**6)
    assert failure.value.result.trap.kind == "index"


def test_a_fixed_array_indexed_by_a_vertex_is_not_log_space(program_writer):
    with pytest.raises(AssertionError, match="it bounds n"):
        assert_claim(program_writer(1000), "O(log(n))")
    with pytest.raises(AssertionError, match="it bounds n"):
        assert_claim(program_writer(1000), "O(log(n))", strict=False)


def test_an_unproved_claim_names_the_array(program_writer):
    with pytest.raises(AssertionError, match=r"(?s)not proved: O\(log\(n\)\).*`seen`.*O\(n\)"):
        assert_claim(program_writer("n"), "O(log(n))")


def test_without_a_claim_the_declared_claims_are_proved(program_writer):
    assert assert_claim(program_writer("n", "space O(n)")).claims[0].claim == "O(n)"
    with pytest.raises(AssertionError, match="makes no claim"):
        assert_claim(program_writer("n"))


def test_a_library_name_can_be_forbidden():
    with pytest.raises(SpaceboundError, match="no such file"):
        assert_claim("clique/recover", allow_library=False)


@pytest.mark.parametrize("name", ["answer.ram", "answer.sb"])
def test_a_listing_is_forbidden_with_the_library_unless_allowed(program_writer, tmp_path, name):
    path = tmp_path / name
    path.write_text("# my own work\n" + format_listing(load_program(program_writer("n"))), encoding="utf-8-sig")
    with pytest.raises(SpaceboundError, match="RAM listing"):
        assert_claim(path, "O(n)", allow_library=False)
    with pytest.raises(SpaceboundError, match="RAM listing"):
        assert_space(path, "cycle:n=5", 1000, allow_library=False)
    assert assert_claim(path, "O(n)", allow_library=False, allow_ram=True)
    assert assert_claim(path, "O(n)")
