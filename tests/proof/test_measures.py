"""What is proved of `decreases` measures at each call, and what is not."""

import subprocess
import sys

import pytest
from support.oracles.proofs import check_proofs_on_runs, get_call_facts

from spacebound.compiler.pipeline import compile_source


def list_call_facts(source, caller):
    """Return the facts of the calls from `caller` to `f` and `g`, in order. Also check all facts against runs."""
    program = compile_source(f"param k: 1..n\n{source}", "test.sb")
    check_proofs_on_runs(program)
    (code,) = (function.code for function in program.functions if function.name == caller)
    facts = get_call_facts(program)
    return [
        facts[caller, index]
        for index, instruction in enumerate(code)
        if instruction.op == "call" and instruction.operands[1] in ("f", "g")
    ]


def format_recursion(measure, condition, arguments):
    return (
        f"def f(a: 0..n, b: 0..n) decreases {measure}:\n    if {condition}:\n        f({arguments})\n"
        "def main():\n    f(n, k)\n"
    )


@pytest.mark.parametrize(
    ("measure", "condition", "arguments", "expected_change"),
    [
        ("a", "a > 0", "a - 1, b", "lowers"),
        ("a", "a != 0", "a // 2, b", "lowers"),
        ("a", "b > 0", "a - b, b", "lowers"),
        ("n - a", "a < n", "a + 1, b", "lowers"),
        ("b", "b > 0", "b, a % b", "lowers"),
        ("a - b", "b < a", "a, (a + b) // 2 + 1", "lowers"),
        ("a * (n + 1) + b", "a > 0", "a - 1, n", "lowers"),
        ("log(a)", "a > 1", "(a + 1) // 2, b", "lowers"),
        ("log(a - b + 1)", "b < a", "(a + b) // 2, b", "lowers"),
        ("log_star(a)", "a > 1", "log(a), b", "lowers"),
        ("max(a, b)", "a > 0 and b > 0", "b - 1, a - 1", "lowers"),
        ("a", "b > 0", "a, b - 1", "keeps"),
        ("a", "coin()", "a // 2, b", "keeps"),
        ("a", "a > 0", "a - coin(), b", "keeps"),
        ("a", "a > 0", "(a + 1) // 2, b", "keeps"),
        ("log(a)", "a > 1", "a - 1, b", "keeps"),
        ("log(a)", "a > 0", "a // 2, b", "keeps"),
        ("log_star(a)", "a > 1", "a // 2, b", "keeps"),
        ("a * n + b", "a > 0", "a - 1, n", "keeps"),
        ("a", "a < n", "a + 1, b", None),
        ("a", "a > 0", "b, a - 1", None),
        ("n // a", "coin()", "a + 1, b", None),
    ],
)
def test_measure_change_of_a_direct_call(measure, condition, arguments, expected_change):
    (fact,) = list_call_facts(format_recursion(measure, condition, arguments), "f")
    assert fact.measure_change == expected_change


@pytest.mark.parametrize(
    ("back_argument", "expected_change"), [("t - 1", "lowers"), ("t", "keeps"), ("min(t + 1, n)", None)]
)
def test_measure_change_of_mutually_recursive_calls(back_argument, expected_change):
    source = (
        "def f(t: 0..n) decreases t:\n    g(t)\n"
        f"def g(t: 0..n) decreases t:\n    if t > 0:\n        f({back_argument})\n"
        "def main():\n    f(k)\n"
    )
    changes = [fact.measure_change for name in "fg" for fact in list_call_facts(source, name)]
    assert changes == ["keeps", expected_change]


def test_a_call_in_a_loop_uses_the_loop_bounds():
    source = "def f(t: 0..n) decreases t:\n    for i in 0..t - 1:\n        f(i)\n    for j in 0..t:\n        f(j)\n"
    facts = list_call_facts(source + "def main():\n    f(k)\n", "f")
    assert [fact.measure_change for fact in facts] == ["lowers", "keeps"]


def test_a_call_that_may_write_a_global_invalidates_its_value():
    source = (
        "var next: 0..n = 0\ndef reset():\n    next = n\n"
        "def f(t: 0..n) decreases t:\n    next = t - 1\n    f(next)\n    next = t - 1\n    reset()\n    f(next)\n"
        "def main():\n    f(k)\n"
    )
    assert [fact.measure_change for fact in list_call_facts(source, "f")] == ["lowers", None]


def test_measure_ranges_are_narrowed_by_branch_conditions():
    source = "def f(t: 1..k) decreases t:\n    if t == 1:\n        return\n    f(t - 1)\n"
    source += "def main():\n    f(k)\n    f(min(k, 3))\n"
    (inner,), outer = list_call_facts(source, "f"), list_call_facts(source, "main")
    assert (str(inner.caller_measure), str(inner.callee_measure)) == ("2..k", "1..k - 1")
    assert [str(fact.callee_measure) for fact in outer] == ["k..k", "min(3, k)..min(3, k)"]


def test_a_call_under_a_false_condition_is_unreachable():
    assert [fact.is_reachable for fact in list_call_facts(format_recursion("a", "a > n", "a, b"), "f")] == [False]
    assert [fact.is_reachable for fact in list_call_facts(format_recursion("a", "a >= n", "a, b"), "f")] == [True]


def test_the_calls_of_theorem_1_need_no_z3():
    script = (
        "import sys; from spacebound import load_program; from spacebound.proof.bound import compute_space_bound;"
        "model = compute_space_bound(load_program('clique/recover')).stack_model;"
        "print(bool(model.recursions), model.failure_reasons, 'z3' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True () False"
