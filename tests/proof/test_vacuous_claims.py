"""A check that fails for every large n makes a claim vacuous, so it is rejected. Other asserts are proved or listed."""

import pytest
from support.drivers.compilation import compile_program

import spacebound

ROW_ARRAY_HEADER = "space O(log(n))\nvar row: array[1..min(n, 10**6)] of bool\n"
IS_SMALL_FUNCTION = "def small() -> bool:\n    return n <= 10**6\n"


def format_main(*lines):
    return "def main():\n" + "".join(f"    {line}\n" for line in lines)


def find_marked_lines(text, marker):
    return [line_number for line_number, line in enumerate(text.split("\n"), 1) if line.endswith(marker)]


PROGRAMS_THAT_BOUND_N = {
    "plain": format_main("assert n <= 10**6  # cap", "for v in vertices:", "    row[v] = edge(1, v)"),
    "huge": format_main("assert n <= 2**64  # cap"),
    "too large to evaluate": format_main("assert log_star(n) <= 7  # cap"),
    "by a logarithm": format_main("assert log(n) <= 20  # cap"),
    "by a min": format_main("assert min(n, 10**6) == n  # cap"),
    "by a variable": format_main(
        "var most: 0..10**6 = 10**6", "if n < most:", "    most = n", "assert most == n  # cap"
    ),
    "by a branch": format_main("if n > 10**6:", "    assert False  # cap"),
    "always": format_main("assert False  # cap"),
    "with a promise": format_main("assert edge(1, n) and n <= 10**6  # cap"),
    "after a promise": format_main("assert edge(1, n)", "assert n <= 10**6  # cap"),
    "after a branch": format_main("if edge(1, n):", "    emit 1", "assert n <= 10**6  # cap"),
    "in both branches": format_main("if edge(1, n):", "    assert n < 9  # cap", "else:", "    assert n < 99  # cap"),
    "in two halves": format_main("assert n % 2 == 0 or n < 9  # cap", "assert n % 2 == 1 or n < 9  # cap"),
    "in a callee": "def f():\n    assert n <= 10**6  # cap\n" + format_main("f()"),
    "by an argument": "def g(x: 0..n):\n    assert x <= 10**6  # cap\ndef f(x: 0..n):\n    g(x)\n"
    + format_main("f(n)"),
    "by a result": IS_SMALL_FUNCTION + format_main("assert small()  # cap"),
    "before a verdict": "def f():\n    assert n <= 10**6  # cap\n    accept\n" + format_main("f()"),
    "in a for": format_main("for v in vertices:", "    assert v <= 10**6  # cap"),
    "in a for, downwards": format_main("for v in reversed(vertices):", "    assert v <= 10**6  # cap"),
    "in a while": format_main("var i: 0..n = 0", "while i < n:", "    i += 1", "    assert i <= 10**6  # cap"),
    "by a counter": format_main("var c: 0..n = 0", "for v in vertices:", "    c += 1", "assert c <= 10**6  # cap"),
    "by a generator": format_main("assert all(v <= 10**6 for v in vertices)  # cap"),
    "in a callee in a loop": "def f(v: vertex):\n    assert v <= 10**6  # cap\n"
    + format_main("for v in vertices:", "    f(v)"),
    "index": format_main("for v in vertices:", "    row[v] = edge(1, v)  # cap"),
    "index in two loops": format_main(
        "for u in vertices:", "    for v in u + 1..n:", "        row[v] = edge(u, v)  # cap"
    ),
    "overflow": format_main("var x: 0..10**6 = 0", "x = n  # cap"),
    "overflow in a loop": format_main("var c: 0..10**6 = 0", "for v in vertices:", "    c += 1  # cap"),
    "division": format_main("emit 1 // (10**6 // n)  # cap"),
    "a stream": 'input w: stream of "ab"\n' + format_main("var c: 0..99 = 0", "for x in w:", "    c += 1  # cap"),
}


@pytest.mark.parametrize("name", PROGRAMS_THAT_BOUND_N)
def test_a_check_that_bounds_n_proves_no_claim(name):
    text = ROW_ARRAY_HEADER + PROGRAMS_THAT_BOUND_N[name]
    (claim,) = spacebound.check(compile_program(text)).claims
    assert not claim.proved and claim.provable is None
    reported_lines = [reason.line for reason in claim.reasons if "it bounds n" in reason.message]
    assert reported_lines == find_marked_lines(text, "# cap")


def test_an_index_check_against_a_fixed_parameter_bounds_n():
    program = compile_program("param k: 1..n = n\nvar row: array[1..k] of bool\n" + PROGRAMS_THAT_BOUND_N["index"])
    assert not spacebound.check(program, "O(log(n)) for fixed k")
    assert spacebound.check(program, "O(n)")


def test_no_claim_is_suggested_for_a_program_that_bounds_n():
    result = spacebound.check(compile_program(format_main("assert n <= 9")))
    assert result.provable is None and "it bounds n" in str(result.notes)


PROGRAMS_WITH_UNBOUNDED_N = {
    "a promise": format_main("for v in vertices:", "    assert degree(v) <= 3  # listed"),
    "except for small n": format_main("assert n < 3 or edge(1, 2)  # listed"),
    "large n only": format_main("assert n >= 10**6  # listed"),
    "every other n": format_main("assert n % 2 == 1  # listed"),
    "a parameter": "param k: 1..n\n" + format_main("assert k == n  # listed"),
    "an early return": format_main(
        "for v in vertices:", "    if edge(1, v):", "        return", "    assert v <= 9  # listed"
    ),
    "a verdict first": "def f():\n    if edge(1, n):\n        accept\n" + format_main("f()", "assert n <= 9  # listed"),
    "a failed search": format_main(
        "for v in vertices:", "    if edge(1, v):", "        return", "assert False  # listed"
    ),
    "true of the sizes": format_main("assert log(n) < n"),
    "true in a loop": format_main(
        "var c: 0..n = 0", "for v in vertices:", "    c += edge(1, v)", "    assert 0 <= c <= v"
    ),
    "nearly true": format_main(
        "var c: 0..n = 0", "for v in vertices:", "    c += edge(1, v)", "    assert c < v  # listed"
    ),
    "in the verify block": format_main("emit 1") + "verify:\n    assert n <= 9\n",
}


@pytest.mark.parametrize("name", PROGRAMS_WITH_UNBOUNDED_N)
def test_any_other_assert_is_proved_or_listed(name):
    text = "space O(log(n))\n" + PROGRAMS_WITH_UNBOUNDED_N[name]
    result = spacebound.check(compile_program(text), strict=True)
    listed_lines = find_marked_lines(text, "# listed")
    assert result.claims[0].verdict == ("within the bound, or traps" if listed_lines else "proved"), str(result)
    assert result.ok == result.halts == (not listed_lines)
    assert spacebound.check(compile_program(text), strict=True, allow=["assert"]).ok
    assert [unproved_assert["line"] for unproved_assert in result.to_json()["unproved_asserts"]] == listed_lines


def test_a_huge_constant_is_visible_in_the_example_bounds():
    result = spacebound.check(compile_program(ROW_ARRAY_HEADER.replace("10**6", "2**64") + format_main("emit row[1]")))
    assert result.ok
    assert [example.bound >= min(example.sizes["n"], 2**64) for example in result.examples] == [True, True, True]
    assert result.examples[-1].sizes == {"n": 2**100}


@pytest.mark.parametrize(
    ("line", "expected_quote"),
    [
        ("emit max(v for v in vertices if edge(1, v))", '"`max` of no values; give it a `default=`"'),
        ('assert degree(1) > 0, f"{{1}} has {degree(1)} neighbours"', '"{1} has ? neighbours"'),
    ],
)
def test_an_unproved_assert_is_reported_with_its_message(line, expected_quote):
    (unproved_assert,) = spacebound.check(compile_program(format_main(line))).unproved_asserts
    assert expected_quote in unproved_assert.message
