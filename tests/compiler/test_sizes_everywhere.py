"""A size expression has the same value in a type, a claim, a listing and a command's argument."""

import pytest
from support.drivers.compilation import compile_program

import spacebound
from spacebound.machine.errors import LimitError
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.machine.sizes.expressions import evaluate_size
from spacebound.machine.sizes.parser import parse_size

# Size expressions and their values at n = 6.
SIZES_OF_N = {
    "1 << n": 64,
    "n**3 >> 2": 54,
    "abs(3 - n)": 3,
    "+n": 6,
    "n + (not n - 6)": 7,
    "n + (1 < n < 9)": 7,
    "n + (n < 3 or n > 5)": 7,
    "max(True, -(-n))": 6,
}
SIZES_WITH_CONSTANTS = {"half": 3, "mod.h + h": 14}


def compile_with_size(size):
    text = f"""use mod
const half = n // 2
param k: 0..2**n = 0
space O({size})
var cells: array[1..{size}] of bool
def main():
    emit len(cells)
    emit k
"""
    return compile_program(text, modules={"mod": "const h = n + 1"})


@pytest.mark.parametrize(("size", "value"), (SIZES_OF_N | SIZES_WITH_CONSTANTS).items())
def test_a_size_evaluates_the_same_in_a_type_a_claim_and_an_argument(size, value):
    program = compile_with_size(size)
    (claim,) = program.claims
    assert evaluate_size(claim.growth, {"n": 6}) == value
    assert spacebound.run(program, "cycle:n=6", {"k": size}, engine="reference").output == [value, value]
    assert parse_listing(format_listing(program), "test.ram") == program


@pytest.mark.parametrize("size", ["1 << n", "abs(n)", "mod.h"])
def test_a_size_is_accepted_in_a_claim_passed_to_check(size):
    program = compile_program(
        "use mod\nvar a: array[1..h] of bool\ndef main(): pass", modules={"mod": "const h = n + 1"}
    )
    assert spacebound.check(program, f"O({size})").ok
    assert not spacebound.check(program, f"O(log(log({size})))").ok


@pytest.mark.parametrize("clauses", ["when when - 1 > 0 or when at defaults", "for fixed when", "when -when < 0"])
def test_a_parameter_may_have_the_name_of_a_clause(clauses):
    program = compile_program(f"param when: 1..9 = 2\nspace O(n**when) {clauses}\ndef main(): pass")
    assert str(program.claims[0]) == f"O(n**when) {clauses}"
    assert parse_listing(format_listing(program), "test.ram") == program


@pytest.mark.parametrize(("size", "value"), SIZES_OF_N.items())
def test_a_size_evaluates_the_same_in_a_listing(size, value):
    program = parse_listing(f"spacebound ram 1\nspace O({size})\nglobal x: 0..{size}\nfunction main\nreturn", "a.ram")
    assert (
        evaluate_size(program.globals[0].range.hi, {"n": 6})
        == evaluate_size(program.claims[0].growth, {"n": 6})
        == value
    )


@pytest.mark.parametrize("prefix", ["abs(", "(0 < "])
def test_a_size_that_doubles_at_each_level_exceeds_the_limit(prefix):
    with pytest.raises(LimitError):
        parse_size(prefix * 60 + "n" + (")" if prefix == "abs(" else " < 2)") * 60)
