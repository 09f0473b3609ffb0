"""A non-integer constant is rejected as a parameter's value by every entry point."""

from fractions import Fraction

import pytest
from support.drivers.commands import run_command, write_file

import spacebound

PROGRAM = "param scale: 1..9 = 3\nparam delta: 0..100 = 1\nspace O(log n)\ndef main():\n    emit delta\n"
EXPECTED_MESSAGE = "`delta` (0..100) must be a whole number"


@pytest.mark.parametrize(
    "value", [0.05, "0.05", "1/20", Fraction(1, 20), "5e-2", "1.5*sqrt(9)", 0.1 * 3 * 10, "10**400/3"]
)
def test_a_fractional_constant_is_rejected(value):
    with pytest.raises(spacebound.SpaceboundError) as raised:
        spacebound.run(PROGRAM, "cycle:n=5", {"delta": value})
    assert EXPECTED_MESSAGE in str(raised.value)


@pytest.mark.parametrize("value", ["sqrt(0.03)", "log(1.1)", "10 * sqrt(1/2)", "sqrt(0.5) * n", "ceil(9 * log(1.1))"])
def test_a_root_or_logarithm_of_a_constant_fraction_is_rejected(value):
    with pytest.raises(spacebound.SpaceboundError, match=r"of the fraction .* would round up to 1"):
        spacebound.run(PROGRAM, "cycle:n=5", {"delta": value})


@pytest.mark.parametrize(
    ("value", "expected"), [("sqrt(1000)", 32), ("log(1000)", 10), ("sqrt(n/2)", 2), ("ceil(sqrt(0.03))", 1)]
)
def test_a_root_or_logarithm_of_a_size_rounds_up(value, expected):
    assert spacebound.run(PROGRAM, "cycle:n=5", {"delta": value}, engine="reference").output == [expected]


def test_the_error_quotes_the_declaration_and_its_requirement():
    program = '# In percent.\nparam rate: 0..100  # Of n.\nrequire rate > 1, "write 5 for 0.05"\ndef main(): pass\n'
    with pytest.raises(spacebound.SpaceboundError, match=r"(?s)In percent.*Of n.*rate > 1: write 5 for 0\.05"):
        spacebound.run(program, "cycle:n=5", {"rate": 0.05})


@pytest.mark.parametrize(("value", "expected"), [(4.0, 4), ("1e1", 10), ("6/3", 2), ("0.5*n", 3), ("scale/2", 2)])
def test_an_integer_constant_is_accepted_and_an_expression_rounds_up(value, expected):
    assert spacebound.run(PROGRAM, "cycle:n=5", {"delta": value}, engine="reference").output == [expected]


@pytest.mark.parametrize(
    "arguments",
    [
        "run cycle:n=5 -p delta=0.05",
        "state cycle:n=5 --at-step 1 -p delta=0.05",
        "check -n 5 -p delta=0.05",
        "compile -n 5 -p delta=0.05",
        "sweep cycle:n=5 -p delta=0.05",
        "sweep cycle:n=5 --vary delta=1,1.5",
        "sweep cycle:n=5 -p delta=10*C --vary C=0.1,0.25",
    ],
)
def test_each_command_rejects_a_fractional_constant(tmp_path, arguments):
    name, *options = arguments.split()
    completed = run_command(name, write_file(tmp_path, PROGRAM), *options)
    assert (completed.status, completed.out) == (2, "") and EXPECTED_MESSAGE in completed.err


def test_a_generator_rejects_a_fractional_constant():
    with pytest.raises(spacebound.SpaceboundError, match="`k` must be a whole number, but is 5 / 2"):
        spacebound.generate("planted:n=10,k=2.5")
    assert [len(spacebound.generate(f"planted:n=10,k={k}").planted) for k in ("n/4", "ceil(2.5)")] == [3, 3]
