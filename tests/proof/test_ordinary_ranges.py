"""The ranges of typical programs are proved. A mutant of each, with one fault, traps and is not proved."""

import re
from pathlib import Path

import pytest
from support.drivers.compilation import compile_program
from support.oracles.proofs import check_proofs_on_runs

import spacebound
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.proof.ranges import find_unproved_ranges

STUDENT_PROGRAM_PATHS = sorted((Path(__file__).parent / "students").glob("*.sb"))
COMPLETE_GRAPHS = [(n, 1) for n in (1, 2, 3, 5)]
PAIR_LOOPS = "def main():\n    for u in vertices:\n        for v in vertices:\n"
TRIPLE_LOOPS = "def main():\n    for u in vertices:\n        for v in u + 1..n:\n            for w in v + 1..n:\n"
SEEN_DECLARATIONS = "var seen: array[1..n] of bool\nvar c: 0..n\n"
MARK_AND_COUNT = "            if not seen[v]:\n                seen[v] = True\n                c += 1\n"
ARRAY_DECLARATION = "var a: array[1..n] of 0..n\n"

# Each entry is (program, original text, replacement). The replacement makes the program trap.
MUTATION_CASES = {
    "a cell for each row": (ARRAY_DECLARATION + PAIR_LOOPS + "            a[u] += 1\n", "a[u]", "a[1]"),
    "a cell for each column": (ARRAY_DECLARATION + PAIR_LOOPS + "            a[v] += 1\n", "0..n", "0..n - 1"),
    "both ends": (
        ARRAY_DECLARATION
        + PAIR_LOOPS.replace("v in vertices", "v in u + 1..n")
        + "            a[u] += 1\n            a[v] += 1\n",
        "u + 1..n",
        "u..n",
    ),
    "a histogram": (
        ARRAY_DECLARATION + "def main():\n    for v in vertices:\n        a[max(1, degree(v))] += 1\n",
        "+= 1",
        "+= 2",
    ),
    "a chain": (ARRAY_DECLARATION + "def main():\n    for v in 2..n:\n        a[v] = a[v - 1] + 1\n", "+ 1", "+ 2"),
    "a table": (
        "var t: array[0..n, 0..n] of 0..n\n" + PAIR_LOOPS + "            t[u, v] = t[u - 1, v - 1] + 1\n",
        "t[u - 1, v - 1]",
        "t[u - 1, v] + t[u, v - 1]",
    ),
    "a cell for each pair": (
        "var t: array[1..n, 1..n] of 0..n\n"
        + PAIR_LOOPS
        + "            for w in vertices: t[u, v] += edge(u, w) * edge(w, v)\n",
        "t[u, v]",
        "t[u, 1]",
    ),
    "a weight for each column": (
        "var a: array[1..n] of 0..n * n\n" + PAIR_LOOPS + "            a[v] += degree(u)\n",
        "a[v]",
        "a[1]",
    ),
    "a pointer from a table": (
        ARRAY_DECLARATION + "def main():\n    var j: 0..n\n    for i in 2..n:\n"
        "        if i % 2 == 0 and edge(i, j + 1): j += 1\n        else: j = a[j + 1]\n        a[i] = j\n",
        "a[i] = j",
        "a[i] = n",
    ),
    "two parts of a whole": (
        "def main():\n    var a: 0..n\n    var b: 0..n\n    for v in vertices:\n        if edge(1, v): a += 1\n"
        "        else: b += 1\n    let both: 0..n = a + b\n",
        "else: b",
        "b",
    ),
    "Fibonacci": (
        "def main():\n    var a: 0..2**n = 0\n    var b: 0..2**n = 1\n"
        "    for v in vertices:\n        a, b = b, a + b\n",
        "a + b",
        "a + 2 * b",
    ),
    "a sentinel value": (
        "def main():\n    var a: 0..n\n    var b: 0..n\n    for v in vertices:\n        if b: emit degree(a)\n"
        "        if edge(1, v):\n            a = v\n            b = degree(v)\n",
        "a = v",
        "a = v - 2",
    ),
    "a mark": (SEEN_DECLARATIONS + PAIR_LOOPS + MARK_AND_COUNT, "seen[v] = True", "seen[u] = True"),
    "a mark that stays": (
        SEEN_DECLARATIONS + PAIR_LOOPS + MARK_AND_COUNT + "        seen[1] = True\n",
        "[1] = True",
        "[1] = False",
    ),
    "a mark that a recursion leaves": (
        SEEN_DECLARATIONS
        + "def f(t: 0..1):\n    if t > 0:\n        f(0)\n    emit seen[1]\n"
        + PAIR_LOOPS
        + MARK_AND_COUNT
        + "        f(1)\n",
        "emit seen[1]",
        "seen[1] = False",
    ),
    "a mark through an alias": (
        SEEN_DECLARATIONS + "def f(b: array):\n    b[1] = True\n" + PAIR_LOOPS + MARK_AND_COUNT + "        f(seen)\n",
        "b[1] = True",
        "b[1] = False",
    ),
    "an array that starts empty": (
        ARRAY_DECLARATION + "def main():\n    for v in vertices:\n        a[v] += n\n",
        "0..n",
        "1..n",
    ),
    "a helper": (
        "var m: 0..n\ndef f():\n    m += 1\ndef main():\n    for v in vertices:\n        f()\n",
        "vertices",
        "0..n",
    ),
    "a helper with another caller": (
        "var m: 0..n\ndef f():\n    m += 1\ndef g(t: 0..1):\n    if t > 0:\n        g(0)\n    pass\n"
        "def main():\n    for v in vertices:\n        f()\n    g(1)\n",
        "pass",
        "f()",
    ),
    "a helper's argument": ("def f(x: 0..n):\n    emit 1 // x\ndef main():\n    f(1)\n    f(n)\n", "f(1)", "f(0)"),
    "a helper's result": (
        "def f() -> 0..n:\n    return 1\ndef main():\n    emit 1 // f()\n",
        "return 1",
        "return 0",
    ),
    "triples": ("var c: 0..n * (n - 1) * (n - 2) // 6\n" + TRIPLE_LOOPS + "                c += 1\n", "// 6", "// 7"),
    "doubling": ("var x: 0..2**n - 1\ndef main():\n    for v in vertices:\n        x = 2 * x + 1\n", "+ 1", "+ 2"),
}


@pytest.mark.parametrize("path", STUDENT_PROGRAM_PATHS, ids=lambda path: path.stem)
def test_a_student_program_is_proved(path):
    result = spacebound.check(path, strict=True)
    assert result.claims and result.ok, str(result)


@pytest.mark.parametrize("name", MUTATION_CASES)
def test_the_original_is_proved_and_its_mutant_is_not(name):
    text, original, replacement = MUTATION_CASES[name]
    text = "param k: 1..n\n" + text
    assert find_unproved_ranges(compile_program(text)) == ()
    assert check_proofs_on_runs(compile_program(text.replace(original, replacement)), COMPLETE_GRAPHS)["traps"]


def test_a_catalyst_is_not_assumed_to_start_at_zero():
    assert find_unproved_ranges(
        compile_program("catalytic a: array[1..n] of 0..n\ndef main():\n    for v in vertices:\n        a[v] += 1\n")
    )


@pytest.mark.parametrize(
    ("declaration", "suggested_bound", "body"),
    [
        ("var c: 0..{}", "n", "    for v in vertices:\n        c += edge(1, v)"),
        ("var c: array[1..n] of 0..{}", "n", "    for v in vertices:\n        c[1] += edge(1, v)"),
    ],
)
def test_a_suggested_range_is_proved(declaration, suggested_bound, body):
    text = f"{declaration}\ndef main():\n{body}\n"
    (unproved_range,) = find_unproved_ranges(compile_program(text.format(100)))
    assert unproved_range.message.endswith(f"the range 0..{suggested_bound} would be proved")
    assert find_unproved_ranges(compile_program(text.format(suggested_bound))) == ()


@pytest.mark.parametrize("target", ["c", "a[1]"])
def test_no_range_is_suggested_for_an_unbounded_value(target):
    (unproved_range,) = find_unproved_ranges(
        compile_program(f"var c: 0..n\n{ARRAY_DECLARATION}def main():\n    while coin():\n        {target} += 1\n")
    )
    assert unproved_range.message.endswith(
        "(its range is 0..n); test it with `if` before this line, and handle the other case"
    )


@pytest.mark.parametrize(
    "generator",
    [
        "x**c for c in 0..3",
        "x**c for c in 1..n",
        "a[1] | x for c in 0..log(n)",
        "(c << c) ^ c for c in 1..x if c != 2",
        "min(c**c, c) - x for c in reversed(1..n)",
        "(x if x > c else c) << c for c in 0..log(n)",
        "x ^ y ^ c for y in a for c in 1..x if c != y",
        "sum(c | j for j in 1..x) for c in 0..5",
    ],
)
def test_the_range_that_the_compiler_infers_for_a_sum_is_proved(generator):
    source = f"input a: array of 1..n\ndef main():\n    for x in a:\n        emit sum({generator}) % 7\n"
    assert not find_unproved_ranges(compile_program(source))


@pytest.mark.parametrize("generator", ["1 + v // n for v in vertices", "1 | 1 // u for u in vertices for v in 1..u"])
def test_an_accumulator_that_is_too_narrow_by_one_is_not_proved(generator):
    text = format_listing(compile_program(f"require n == 1\ndef main():\n    emit sum({generator})\n"))
    (total,) = spacebound.run(parse_listing(text, "test.ram"), "gnp:n=1").output
    accumulator = re.search(r"move (%\d+), 0", text)[1]
    narrowed = re.sub(rf"(local {accumulator}: 0\.\.)[^#\n]*", rf"\g<1>{total - 1} ", text)
    assert find_unproved_ranges(parse_listing(narrowed, "test.ram"))
