"""Display of two-dimensional arrays, notes on descending loop ranges, and range proofs for bitwise operators."""

import pytest
from support.drivers.compilation import compile_program

import spacebound

MATRIX_PROGRAM = "def main():\n    var m: array[1..2, 0..2] of 0..9 = [[1, 2, 3], [4, 5, 6]]\n    emit m[2, 1]\n"


def test_state_shows_a_two_dimensional_array_by_rows():
    state = spacebound.state(compile_program(MATRIX_PROGRAM), "cycle:n=3", at_step=99)
    assert "m = [[1 2 3] [4 5 6]]" in str(state)
    assert state.to_json()["frames"][0]["registers"][0]["axes"] == [["1", "2"], ["0", "2"]]


@pytest.mark.parametrize(
    ("iterable", "suggestion"),
    [
        ("n..1", "reversed(1..n)"),
        ("n - 1..0", "reversed(0..n - 1)"),
        ("n - 2..0", "reversed(0..n - 2)"),
        ("v - n..0", None),
        ("v % 7 - 3..0", None),
        ("v - 1..1", "reversed(1..v - 1)"),
        ("10..1", "reversed(1..10)"),
        ("n..v", "reversed(v..n)"),
        ("reversed(n..1)", "reversed(1..n)"),
        *(
            (iterable, None)
            for iterable in ("v + 1..n", "n..n", "1..v - 1", "v % 2..1", "2..n", "v..5", "reversed(1..v - 1)")
        ),
    ],
)
def test_a_descending_loop_range_gets_a_note(iterable, suggestion):
    program = compile_program(f"def main():\n    for v in vertices:\n        emit sum(i for i in {iterable})\n")
    assert [note.split("`")[-2] for note in program.notes] == ([suggestion] if suggestion else [])
    assert all(note.startswith("test.sb:3: ") and "note" in str(spacebound.check(program)) for note in program.notes)


@pytest.mark.parametrize(
    ("statement", "proved"),
    [
        *((f"x {op}= y", True) for op in "^|&"),
        ("x &= -v", True),
        ("x = v & (2**k - 1)", True),
        ("w = v & (v - 1)", True),
        ("w = v ^ w", False),
        ("w = v | 1", False),
        ("x = y ^ -1", False),
        ("m[v, y & 3] = 1", True),
        ("m[v, y & 4] = 1", False),
        ("for i in reversed(1..v): w = i - 1", True),
        ("w, x = pair(v)", True),
        ("x, w = pair(v)", False),
    ],
)
def test_ranges_are_proved_where_they_hold(statement, proved):
    program = compile_program(f"""
param k: 1..n
var m: array[1..n, 0..3] of bool
def pair(v: vertex) -> (vertex, 0..2**k - 1):
    return v, 1
def main():
    var x: 0..2**k - 1 = 0
    var w: 0..n = 0
    for v in vertices:
        let y = tape(v, 0..2**k - 1)
        {statement}
""")
    assert spacebound.check(program, strict=True).ok == proved
