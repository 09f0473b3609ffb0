"""Exactly the lines marked `# unproved` in ranges/*.sb are reported, in the terms of the source."""

from pathlib import Path

import pytest

from spacebound.api.library import load_program
from spacebound.compiler.pipeline import compile_source
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import LISTING_HEADER, LISTING_VERSION
from spacebound.proof.ranges import find_unproved_ranges

CASE_PATHS = sorted((Path(__file__).parent / "ranges").glob("*.sb"))


def find_unproved_in_text(text):
    is_listing = text.startswith(LISTING_HEADER)
    return find_unproved_ranges(parse_listing(text, "test.ram") if is_listing else compile_source(text, "test.sb"))


def find_marked_lines(text):
    return {line_number for line_number, line in enumerate(text.split("\n"), 1) if line.endswith("# unproved")}


@pytest.mark.parametrize("path", CASE_PATHS, ids=lambda path: path.stem)
def test_exactly_the_marked_lines_are_unproved(path):
    text = path.read_text(encoding="utf-8")
    unproved_lines = {unproved_range.location.line for unproved_range in find_unproved_in_text(text)}
    assert unproved_lines == find_marked_lines(text) != set()


@pytest.mark.parametrize("name", ["clique/recover", "clique/sharpen", "classic/triangles", "classic/forest"])
def test_library_programs_leave_nothing_unproved(name):
    assert find_unproved_ranges(load_program(name)) == ()


FIXED_ARRAY = "var seen: array[1..100] of bool\ndef main():\n    for v in vertices:\n        seen[v] = True\n"


def test_the_message_names_the_array_its_indices_and_what_could_be_proved():
    (unproved_range,) = find_unproved_in_text(FIXED_ARRAY)
    assert str(unproved_range.location) == "test.sb:4"
    assert unproved_range.message == (
        "cannot prove that the index into `seen` is at most 100 (its indices are 1..100), only that it is at most n"
        "; test it with `if` before this line, and handle the other case"
    )


def test_a_requirement_is_a_fact():
    assert find_unproved_in_text('require n <= 100, "small"\n' + FIXED_ARRAY) == ()
    assert find_unproved_in_text('require n <= 101, "small"\n' + FIXED_ARRAY) != ()


def test_the_verify_block_is_excluded_from_the_proof():
    assert find_unproved_in_text("def main():\n    emit 1\nverify:\n    assert 1 // (n - 1) < 2\n") == ()


UNINITIALIZED_READS = """
global shared: 2..n
function main
  local x: 2..n
  local y: 0..n
  coin y
  jz y, skip
  call _, f
  skip: move y, x  # unproved
  return
function f
  local y: 0..n
  move y, shared  # unproved
  return
"""
JUMP_INTO_LOOP = """
function main
  local x: 0..9
  local t: 0..1
  local small: 0..1
  coin t
  jz t, head
  move x, 5
  jump middle
  head: move small, x  # unproved
  middle: coin t
  jnz t, head
  return
"""
FAKE_INTRINSIC = """
function main
  local x: 0..n
  local r: 0..1
  input x, n
  call r, log, x
  return
function log
  argument %x: 0..n
  local %t: 0..1
  result 0..n
  move %t, %x  # unproved
  return %x
"""
ALIASED_ARRAYS = """
global a: array[1..1] of 0..1
function main
  store a, 1, 1
  call _, f, a
  return
function f
  argument b: array[1..1] of 0..1
  local t: 0..1
  load t, a, 1
  jz t, done
  load t, a, 1
  div t, 1, t
  store b, 1, 0
  load t, a, 1
  div t, 1, t  # unproved
  done: return
"""


@pytest.mark.parametrize(
    "body",
    [UNINITIALIZED_READS, JUMP_INTO_LOOP, FAKE_INTRINSIC, ALIASED_ARRAYS],
    ids=["uninitialized", "jump into a loop", "fake intrinsic", "aliased"],
)
def test_exactly_the_marked_lines_of_a_handwritten_listing_are_unproved(body):
    text = f"{LISTING_HEADER} {LISTING_VERSION}{body}"
    unproved_lines = {unproved_range.location.line for unproved_range in find_unproved_in_text(text)}
    assert unproved_lines == find_marked_lines(text)
