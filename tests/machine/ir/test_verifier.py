"""A malformed listing is rejected, and the error gives its line number."""

import pytest
from support.drivers.engines import parse_ram

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing

PROGRAM = """\
at "source.sb" 70
global table: array[1..n] of 0..1
function main
local x: 0..9
local wide: array[1..n] of 0..2
{}
return
function f
argument a: 0..9
argument cells: array[1..n] of 0..1
local y: 0..9
result 0..9
inner: return a
"""


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("jump inner", "no label `inner`"),
        ("move y, 1", "operand 1 of `move` must be a register"),
        ("move 3, 1", "operand 1 of `move` must be a register"),
        ("add x, table, 1", "operand 2 of `add`"),
        ("load x, x, 1", "must be an array"),
        ("add x, 1", "expected `add d, a, b`"),
        ("call x, main", "must be a function"),
        ("call x, f, 1", "takes 2 arguments"),
        ("call x, f, 1, wide", "another type"),
        ("call x, f, table, table", "another type"),
        ("return x", "returns nothing"),
        ("input x, k", "not a size here: k"),
        ('fail "{} {}", x', "one value for each"),
        ('fail "{0.real}", x', "a placeholder is"),
        ("local table: 0..1", "declared twice"),
        ("local z: 0..x", "not a size here: x"),
        ("halt", "no instruction"),
    ],
)
def test_an_error_reports_its_line_and_cause(line, expected_message):
    with pytest.raises(SpaceboundError, match=f"test.ram:7: .*{expected_message}"):
        parse_ram(PROGRAM.format(line))


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [("return a", "move y, a", "must end in"), ("return a", "move a, 1\nreturn a", "argument cannot be written")],
)
def test_a_function_must_end_in_a_terminator_and_not_write_its_arguments(old, new, expected_message):
    with pytest.raises(SpaceboundError, match=expected_message):
        parse_ram(PROGRAM.format("").replace(old, new))


def test_a_listing_round_trips_and_a_later_format_is_rejected():
    program = parse_ram(PROGRAM.format('fail "# {{\\u001b\\" {vertex}", x'))
    assert parse_listing(format_listing(program), "again.ram") == program
    with pytest.raises(SpaceboundError, match="has format 3"):
        parse_listing(format_listing(program).replace("ram 2", "ram 3"), "later.ram")
