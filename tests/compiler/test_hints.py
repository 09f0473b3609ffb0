"""A program that follows a hint compiles, and each hint of the compiler has such a case."""

import math
import re
from functools import cache
from pathlib import Path

import pytest
from support.drivers.commands import run_command
from support.oracles.hint_patterns import find_hint_patterns

import spacebound
from spacebound.compiler.errors import CompileError
from spacebound.compiler.parse.module_loader import ModuleSearch
from spacebound.compiler.pipeline import compile_source
from spacebound.testing import assert_claim

EDIT = re.compile(r"«(.*?)⇒(.*?)»", re.DOTALL)
CASE_TEXT = Path(__file__).with_name("hint_cases.txt").read_text(encoding="utf-8")
CASES = [tuple(case.split("\n", 1)) for case in CASE_TEXT.split("\n== ")[1:]]
# These programs are too long to write out.
CASES += [
    ("with `let`", f"def main(): «emit {'-' * 60}⇒let x = »{'-' * 60}n«⇒; emit {'-' * 60}x»"),
    ("split the statement", f"def main(): emit {'1, ' * 60}1«,⇒; emit» {'1, ' * 60}1"),
    ("write it with `**`", f"def main(): emit «0x1{'0' * 4200}⇒16**4200»"),
    ("split it into modules", f"«⇒use part\n»{'#' * 300_000}\n«⇒--- part\n»{'#' * 300_000}"),
    ("write a simpler bound", f"var x: 0..«{' + '.join(f'log(n + {i})' for i in range(80))}⇒80 * log(n + 80)»"),
]
# Hints that no edit of a small program follows: they concern its files, its options or the compiler's limits.
UNTESTED_HINTS = {
    "check its permissions",
    "save it as UTF-8",
    "write your own",
    "merge some of them",
    "shorten it",
    "shorten the program, or give its values plainer ranges",
    "split its longest expressions",
}
TURING_RULE = "q0,a -> q1,b,R\n"


def compile_case(text):
    main, *modules = re.split(r"(?m)^--- (\w+)$", text)
    if "def main" not in main:
        main += "\ndef main(): pass\n"
    return compile_source(main, "test.sb", ModuleSearch(texts=dict(zip(modules[::2], modules[1::2], strict=True))))


@cache
def get_hint(case):
    with pytest.raises(CompileError) as error:
        compile_case(EDIT.sub(r"\1", case))
    return error.value.diagnostics[0].hint


@pytest.mark.parametrize(("expected_text", "case"), CASES, ids=[expected_text for expected_text, _ in CASES])
def test_following_a_hint_compiles(expected_text, case):
    assert expected_text in get_hint(case)
    compile_case(EDIT.sub(r"\2", case))
    # An unproved `assert` fails `check --strict`, so only a `verify` block gets a hint to add one.
    assert "assert" not in get_hint(case) or re.search("assert|verify", EDIT.sub(r"\1", case))


def test_each_hint_has_a_case():
    with pytest.raises(CompileError) as error:
        compile_source(TURING_RULE, "machine.txt")
    hints = {*(get_hint(case) for _, case in CASES), *UNTESTED_HINTS, error.value.diagnostics[0].hint}
    patterns = find_hint_patterns()
    unmatched = [pattern for pattern in patterns if not any(re.fullmatch(pattern, hint) for hint in hints)]
    assert not unmatched, "\n".join(f"{patterns[pattern]}: {pattern}" for pattern in unmatched)
    assert patterns.keys() >= set(map(re.escape, UNTESTED_HINTS))


def test_the_hint_for_pow_computes_it_in_logarithmic_space():
    declaration, loop = re.findall("`(.*?)`", get_hint("def main(): emit pow(3, n, 101)"))[-2:]
    program = f"""space O(log n)
const a = 3
const m = 101
def main():
    for e in 0..n:
        {declaration.replace("HI", "m")}
        {loop}
        emit r
"""
    assert spacebound.run(program, "cycle:n=33", engine="reference").output == [pow(3, e, 101) for e in range(34)]
    assert_claim(program)


def test_the_hint_for_isqrt_rounds_down():
    expression = get_hint("def main(): emit isqrt(n)").split("`")[1]
    program = f"def main():\n    for x in 0..n: emit {expression}\n"
    assert spacebound.run(program, "cycle:n=17", engine="reference").output == [math.isqrt(x) for x in range(18)]


@pytest.mark.parametrize("rule", [TURING_RULE, "# Rules\nq0 , a → b , L , q1\n", "q0/a => q1/b/R\n"])
def test_a_turing_rule_in_another_notation_gets_a_hint(tmp_path, rule):
    path = tmp_path / "machine.txt"
    path.write_text(rule, encoding="utf-8")
    message = run_command("run", path, "word:a").err
    assert "Turing machine" in message
    path.write_text("\n".join(re.findall("`(.*?)`", message)[-2:]))
    assert run_command("run", path, "word:a").status == 0


def test_a_nondeterministic_machine_gets_a_hint_about_accepting_states(tmp_path):
    path = tmp_path / "machine.tm"
    path.write_text("q a -> a R q\nq a -> b R q\n")
    assert "accepting state" in run_command("run", path, "word:a").err
