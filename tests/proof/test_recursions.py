"""Measures over globals that each call restores, and measures that shrink by any factor or by a root."""

import pytest
from support.drivers.compilation import compile_program
from support.oracles.proofs import check_proofs_on_runs

import spacebound

GRAPHS = [(n, 0.5) for n in (1, 2, 3, 5, 17, 64)]


def compile_level_recursion(*body, measure="level"):
    lines = "".join(f"    {line}\n" for line in body)
    return compile_program(f"""param k: 1..n = 1
var level: 0..log(n) = log(n)
def down():
    level -= 1
def up() -> 0..log(n):
    return min(level + 1, log(n))
def same() -> 0..log(n):
    level = level + 0
    return log(n)
def rot() decreases {measure}:
    if level == 0:
        return
{lines}def main():
    rot()
""")


@pytest.mark.parametrize(
    "body",
    [
        ("level -= 1", "rot()", "rot()", "level += 1"),
        ("for side in 1..3:", "    level -= 1", "    rot()", "    level += 1"),
        ("level -= 1", "for side in 1..3:", "    rot()", "level += 1"),
        ("level -= 1", "rot()", "if coin():", "    level += 1", "    return", "rot()", "level += 1"),
        ("level -= 1", "rot()"),
    ],
)
def test_frames_of_constant_size_give_log_space(body):
    program = compile_level_recursion(*body)
    assert spacebound.check(program, "O(log(n))", strict=True)
    assert not spacebound.check(program, "O(log(log(n)))")
    assert check_proofs_on_runs(program, GRAPHS)["lowers"]


@pytest.mark.parametrize(
    "body",
    [
        ("rot()",),
        ("level -= 1", "level += 1", "rot()"),
        ("level -= 1", "rot()", "level += 1", "rot()"),
        ("level -= 1", "rot()", "rot()", "level = log(n)"),
        ("level -= 1", "rot()", "rot()", "level += 1", "if coin():", "    level = log(n)"),
        ("level -= 1", "level = up()", "rot()"),
        ("level -= 1", "level = same()", "rot()"),
        ("level -= 1", "for side in 1..2:", "    rot()", "    level = up()"),
    ],
)
def test_a_global_that_is_not_restored_bounds_nothing(body):
    program = compile_level_recursion(*body)
    assert spacebound.check(program).bound is None
    check_proofs_on_runs(program, GRAPHS)


def test_a_measure_may_name_a_global_that_the_verify_block_never_uses():
    text = "var spare: 0..1\ndef f(t: 0..3) decreases t + spare:\n    if t > 0:\n        f(t - 1)\n"
    assert spacebound.check(compile_program(text + "def main():\n    f(3)\nverify:\n    f(1)\n"), "O(1)")


def test_an_array_is_rejected_as_a_measure():
    with pytest.raises(spacebound.SpaceboundError, match="not a size"):
        compile_program("def f() decreases a:\n    f()\nvar a: array[1..2] of bool\ndef main():\n    f()\n")


def compile_shrinking_recursion(*call_arguments, base_case_limit=2):
    calls = " and ".join(f"f({argument})" for argument in call_arguments)
    header = "param k: 1..n = 1\ndef f(m: 0..n) -> bool decreases m:\n"
    return compile_program(f"{header}    return m <= {base_case_limit} or {calls}\ndef main():\n    emit f(n)\n")


@pytest.mark.parametrize(
    ("call_arguments", "base_case_limit", "true_growth", "false_growth"),
    [
        (["2 * m // 3"], 2, "log(n)**2", "log(n) * log(log(n))"),
        (["(2 * m + 2) // 3"], 2, "log(n)**2", "log(n) * log(log(n))"),
        (["m // 5", "7 * m // 10 + 6"], 30, "log(n)**2", "log(n) * log(log(n))"),
        (["m - m // 4"], 3, "log(n)**2", "log(n) * log(log(n))"),
        (["9999 * m // 10000"], 0, "log(n)**2", "log(n) * log(log(n))"),
        (["sqrt(m)"], 2, "log(n) * log(log(n))", "log(n)"),
        (["sqrt(m) + 1"], 5, "log(n) * log(log(n))", "log(n)"),
        (["2 * sqrt(m)"], 9, "log(n) * log(log(n))", "log(n)"),
        (["sqrt(m)", "m // 2"], 2, "log(n)**2", "log(n) * log(log(n))"),
        (["m - sqrt(m)"], 2, "n * log(n)", "log(n)**3"),
        (["sqrt(m)", "m - 1"], 2, "n * log(n)", "n"),
    ],
)
def test_the_depth_of_a_shrinking_measure(call_arguments, base_case_limit, true_growth, false_growth):
    program = compile_shrinking_recursion(*call_arguments, base_case_limit=base_case_limit)
    assert spacebound.check(program, f"O({true_growth})")
    assert not spacebound.check(program, f"O({false_growth})")
    assert check_proofs_on_runs(program, [(n, 0) for n in (1, 3, 6, 17, 40, 257)], max_steps=3000)["bounds"]


def test_the_suggested_claim_is_no_weaker_than_a_proved_claim():
    header = "param m: 1..n\nspace O(m + log(n))\nspace O(m * log(m) + log(n))\n"
    body = "def f(i: 0..m) decreases i:\n    if i > 0:\n        f(i - 1)\ndef main():\n    f(m)\n"
    rejected, proved = spacebound.check(compile_program(header + body)).claims
    assert proved.proved and rejected.provable == proved.claim
    assert "each level holds `i`" in rejected.reasons[-1].message
