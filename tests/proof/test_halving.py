"""A recursion that halves its measure is proved to be logarithmically deep, and no other is."""

import pytest
from support.drivers.compilation import compile_and_run, compile_program
from support.drivers.engines import make_random_graph

import spacebound

HALVING_PROGRAMS = {
    "binary search": """
def find(lo: 1..n+1, hi: 0..n, x: 0..n*n) -> 0..n decreases hi - lo:
    if lo > hi:
        return 0
    let mid = (lo + hi) // 2
    if mid * mid == x:
        return mid
    elif mid * mid < x:
        return find(mid + 1, hi, x)
    else:
        return find(lo, mid - 1, x)
def main():
    emit find(1, n, n)
""",
    "half-open interval": """
def total(lo: 1..n+1, hi: 1..n+1) -> 0..n decreases hi - lo:
    if hi - lo <= 1:
        return 0
    let mid = lo + (hi - lo) // 2
    return max(total(lo, mid), total(mid, hi))
def main():
    emit total(1, n + 1)
""",
    "closed interval": """
def total(lo: vertex, hi: vertex) -> 0..n decreases hi - lo + 1:
    if lo >= hi:
        return degree(lo)
    let mid = (lo + hi) // 2
    return max(total(lo, mid), total(mid + 1, hi))
def main():
    emit total(1, n)
""",
    "repeated squaring": """
def pw(b: 0..n, e: 0..n) -> 0..n decreases e:
    if e == 0:
        return 1 % (n + 1)
    let h = pw(b, e >> 1)
    return h * h * (b if e % 2 else 1) % (n + 1)
def main():
    emit pw(n, n)
""",
    "rounding up": """
def reach(u: vertex, v: vertex, d: 0..n) -> bool decreases d:
    if d <= 1:
        return u == v or edge(u, v)
    return any(reach(u, w, (d + 1) // 2) and reach(w, v, d // 2) for w in vertices)
def main():
    emit reach(1, n, n)
""",
    "doubling": """
def up(x: 1..2*n) decreases n // x:
    if x <= n:
        up(2 * x)
def main():
    up(1)
""",
}
# Their runs take the deepest path at every n.
TIGHT_PROGRAM_NAMES = ("half-open interval", "closed interval", "repeated squaring", "doubling")


def compile_recursion(*call_arguments, lowest=0):
    body = "".join(f"        f({argument})\n" for argument in call_arguments)
    return compile_program(f"def f(x: {lowest}..n) decreases x:\n    if x > 0:\n{body}def main():\n    f(n)\n")


def measure_peak_and_bound(program, n):
    outcome = compile_and_run(program, make_random_graph(n)).outcome
    assert not outcome.trap
    return outcome.peak.bits, spacebound.check(program, n=n, params={"max_degree": n - 1}).bound_bits


@pytest.mark.parametrize("name", HALVING_PROGRAMS)
def test_the_depth_is_logarithmic(name):
    program = compile_program(HALVING_PROGRAMS[name])
    assert spacebound.check(program, "O(log(n)**2)", strict=True)
    assert not spacebound.check(program, "O(log(n) * log(log(n)))")
    for n in (1, 2, 3, 4, 5, 7, 8, 9):
        peak, bound = measure_peak_and_bound(program, n)
        assert peak == bound if name in TIGHT_PROGRAM_NAMES and n > 1 else peak <= bound


def test_one_call_that_does_not_halve_prevents_a_logarithmic_depth():
    program = compile_recursion("x // 2", "x - 1")
    assert not spacebound.check(program, "O(sqrt(n))")
    peak, bound = measure_peak_and_bound(program, 9)
    assert peak == bound


def test_halving_does_not_bound_the_depth_of_a_negative_measure():
    text = "def f(x: -n..n) decreases x:\n    if x > -n:\n        f(min(x // 2, x - 1))\ndef main():\n    f(n)\n"
    assert not spacebound.check(compile_program(text), "O(sqrt(n))")
    peak, bound = measure_peak_and_bound(compile_program(text), 9)
    assert peak <= bound


def test_only_the_last_call_can_make_the_measure_negative():
    assert spacebound.check(compile_recursion("x // 2 - n", lowest="-n"), "O(log(n)**2)")


def test_an_unproved_shrink_rate_is_reported_and_a_level_argument_fixes_it():
    (claim,) = spacebound.check(compile_recursion("x - (x + log(n)) // (log(n) + 1)"), "O(log(n)**3)").claims
    assert "not proved to shrink" in claim.reasons[0].message
    with_level_argument = """
def f(x: 0..n, t: 0..2 * log(n) + 1) decreases t:
    if x > 0 and t > 0:
        f(2 * x // 3, t - 1)
def main():
    f(n, 2 * log(n) + 1)
"""
    assert spacebound.check(compile_program(with_level_argument), "O(log(n)**2)", strict=True)
