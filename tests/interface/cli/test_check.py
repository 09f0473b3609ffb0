"""`spacebound check`: its exit status, its JSON, and the bound at one size."""

import re
import shlex
from pathlib import Path

import pytest
from support.drivers.commands import run_command, write_file

from spacebound.machine.sizes.expressions import format_decimal

PROGRAM = """
param k: 1..n
param s: vertex
param copies: 1..3 * n = 3 * k
require n >= 4, "needs four vertices"
space O(k * log(n)) at defaults

def main():
    var chosen: array[1..copies] of vertex
    emit chosen[{index}]
"""


@pytest.fixture
def check_command(tmp_path):
    def run_check(*arguments, text=PROGRAM, index="1"):
        completed = run_command("check", write_file(tmp_path, text.format(index=index)), *arguments)
        return completed.status, completed.json if "--json" in arguments else completed.out + completed.err

    return run_check


def test_the_json_has_the_documented_keys(check_command):
    status, data = check_command("--json")
    assert status == 0
    assert [(claim["claim"], claim["proved"]) for claim in data["claims"]] == [("O(k * log(n)) at defaults", True)]
    assert "copies * log(n + 1)" in data["bound"]
    assert (data["bound_bits"], data["unproved_ranges"]) == (None, [])
    assert "n >= 4" in data["assumptions"]


def test_every_assumption_is_printed(check_command):
    _, text = check_command("--claim", "O(log(n)) when s > 1 for fixed k at defaults")
    for assumption in ("s > 1", "k stays fixed", "copies == 3 * k", "n >= 4", "copies in 1..3 * n"):
        assert assumption in text


def test_a_claim_that_is_not_proved_is_status_1(check_command):
    status, text = check_command("--claim", "O(log(n))")
    # Where the lines break depends on the length of the file's path.
    text = " ".join(text.split())
    assert status == 1
    assert "program.sb:9: the array `chosen`" in text
    assert "what can be proved is O(n * log(n))" in text


def test_an_unproved_range_fails_only_if_strict(check_command):
    status, text = check_command(index="s")
    assert status == 0
    assert "within the bound, or traps" in text
    status, data = check_command("--strict", "--json", index="s")
    assert status == 1
    assert [unproved_range["line"] for unproved_range in data["unproved_ranges"]] == [10]


def test_a_parameter_that_the_bound_does_not_need_may_be_omitted(check_command):
    small, large = (int(check_command("--json", "-n", "1000", "-p", f"k={k}")[1]["bound_bits"]) for k in (1, 2))
    assert large - small == 3 * 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-n", "100"], "give -p k=..."),
        (["-n", "3", "-p", "k=1"], "needs four vertices"),
        (["-n", "9", "-p", "k=10"], "must be in 1..9"),
        (["-n", "9", "-p", "k=1", "-p", "z=1"], "no parameter `z`"),
        (["-n", "9", "-p", "k=1", "-p", "max_degree=9"], "0..n - 1"),
        (["-n", "0", "-p", "k=1"], "1 or more"),
        (["-n", "2**2**99", "-p", "k=1"], "too large"),
        (["-p", "k=1"], "-p needs -n"),
        (["--claim", "log(n)"], "cannot read the claim"),
        (["--claim", "O(m)"], "names `m`"),
    ],
)
def test_an_invalid_argument_is_status_2(check_command, arguments, message):
    status, text = check_command(*arguments)
    assert status == 2
    assert message in text


def test_max_degree_is_required_if_the_bound_uses_it(check_command):
    text = "def main():\n    var near: array[1..max_degree] of vertex\n    emit 0\n"
    assert "give -p max_degree=..." in check_command("-n", "100", text=text)[1]
    assert check_command("-n", "100", "-p", "max_degree=sqrt(n)", text=text)[0] == 0


def test_a_width_is_exact_where_the_range_is_too_large_to_evaluate(check_command):
    text = "def main():\n    var x: 0..2**n = 0\n    emit x\n"
    constant = int(check_command("--json", "-n", "8", text=text)[1]["bound_bits"]) - 8
    assert check_command("--json", "-n", "2**65537", text=text)[1]["bound_bits"] == format_decimal(2**65537 + constant)


def test_without_a_claim_check_reports_the_provable_bound(check_command):
    status, text = check_command(text="def main():\n    emit n\n")
    assert status == 0
    assert "O(log(n)) can be proved" in text


def test_the_manuals_example_prints_its_documented_output(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "how-to" / "prove-space.md").read_text()
    source, session = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)[:2]
    command_line, expected_output = session.split("\n", 1)
    monkeypatch.chdir(tmp_path)
    Path("reach.sb").write_text(source)
    assert run_command(*shlex.split(command_line)[2:]) == (1, expected_output, "")
