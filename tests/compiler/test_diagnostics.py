"""A diagnostic has a source location, a cause and a hint. In these cases `§` precedes the expected location."""

import pickle
import random
from pathlib import Path

import pytest
from support.drivers.compilation import compile_program

from spacebound.compiler.errors import CompileError

MAIN_BODY_CASES = {
    "for i in §range(n): pass": "a..b",
    "§print(1)": "`emit`",
    "emit n §/ 2": "`//`",
    "emit n §^ 2": "`**`",
    "emit §1.5": "integer",
    "§x = 1": "`let x = ...`",
    "var x: 0..n\n    §y += 1": "not declared",
    "x§: 0..n = 1": "`var x: LO..HI",
    "var §x = 1": "no range",
    "var x: §int = 1": "`0..n`",
    "for u, §v in vertices: pass": "nest two loops",
    "emit sum(§[v for v in vertices])": "leave out the brackets",
    "emit 3 in 1§..n": "`LO <= x <= HI`",
    "for v in vertices §if v: pass": "in the body",
    "emit max(vertices, §key=degree)": "no `key=`",
    'assert §(n > 1, "why")': "without brackets",
    "if n §= 1: pass": "`==`",
    "if n > 1§\n        pass": "end the line with `:`",
    "emit §(1 + 2": "never closed",
    "emit 1§)": "closes nothing",
    "emit 1 +§": "value is missing",
    'assert n, §"open': "close the string",
    'let x = §"text"': "string cannot",
    'assert n, §f"{n:5}"': "no format",
    'assert n, §f"{m}"': "`m` is not defined",
    "pass\n      §pass": "unexpected indentation",
    "pass\n  §pass": "matches no block",
    "pass\n\t§pass": "not both",
    "if n:\n    §pass": "indented block",
    "let §emit = 1": "keyword",
    "§import math": "`use module`",
    "§global x": "remove this line",
    "emit §ceil(log(n))": "already round up",
    "emit §inf": "`n + 1`",
    "emit §true": "`True`",
    "emit §edeg(1, 2)": "did you mean `edge`",
    "emit §edge(1)": "`edge(u, v)`",
    "let §n = 1": "fixed meaning",
    "let x = 1\n    let §x = 2": "already declared",
    "for v in vertices: §v += 1": "`while`",
    "§break": "outside a loop",
    "§return 1": "no result type",
    "§main()": "cannot be called",
    "§n == 1": "not used",
    "let f = §lambda v: v": "pass it straight",
    "§const c = 1": "top level",
    "var a: array[1..n] of bool\n    emit §a": "not a single value",
}
TOP_LEVEL_CASES = {
    "§emit 1": "def main",
    "x §= 1": "`const` or `var`",
    "def f(§v): pass": "`v: vertex`",
    "const a = §b\nconst b = 1": "before it has a value",
    "const a = 1\nconst §a = 2": "twice",
    "param §a: 1..b\nparam b: 1..a": "depends on itself",
    "const c = coin()\nrequire §c > 0": "not a size",
    "space §log(n)": "O(EXPR)",
    "def f(lo: vertex, hi: §lo..n): pass": "cannot depend on the argument `lo`",
    "def f(a: bool, b: bool) decreases a§, b: pass": "one number",
    '§if __name__ == "__main__": main()': "starts at `main`",
    "space O(§m)": "`m` is not defined",
    "§space O(n) at defaults at defaults": "a clause twice",
    "const c = 1\nspace O(n) for fixed §c": "not a parameter",
    "param k: 0..n\nconst c = k or 5\nvar x: 0..§c": "not a size",
    "param k: 0..n\nrequire §(k or 5) > 2": "not a size",
    "def log(x: bool) -> bool: return x\nvar x: 0..§log(n)": "not a size",
    "var x: 0..log(§array)": "not a size",
    "input digraph§": "`input undirected graph`",
    "def f(a: bool, §a: bool): pass": "two arguments",
    "def unused(a: array): emit §m": "`m` is not defined",
    "verify: §output[1] = 1": "only reads",
    "use §clique.layer": "did you mean `clique.layers`",
    "def unused(): emit §m": "`m` is not defined",
    "def unused(f: (vertex) -> bool): emit §f(1, 2)": "takes 1 argument,",
    "def f(): pass\nconst c = §f()": "returns no value",
    "var a: array[0..n] of bool\ndef f(b: array[1..n] of bool): f(§a)": "bare `array`",
    "def f(g: (vertex) -> bool): f(§lambda: 1)": "wrong number",
    "def f(g: (vertex) -> bool): f(§f)": "not of the function type",
}
CASES = {f"def main():\n    {text}\n": expected_message for text, expected_message in MAIN_BODY_CASES.items()}
CASES |= {f"{text}\ndef main(): pass\n": expected_message for text, expected_message in TOP_LEVEL_CASES.items()}
CASES |= {"§": "no `main`", "def §main(x: bool): pass": "`param`", "def main()§:": "indented block"}


@pytest.mark.parametrize("marked_source", CASES)
def test_a_diagnostic_has_the_expected_location_and_message(marked_source):
    preceding_lines = marked_source[: marked_source.index("§")].split("\n")
    with pytest.raises(CompileError) as raised:
        compile_program(marked_source.replace("§", ""))
    (error,) = raised.value.diagnostics
    assert CASES[marked_source] in f"{error.message} {error.hint}", str(error)
    assert (*error.span.location, error.span.column) == (
        "test.sb",
        len(preceding_lines),
        len(preceding_lines[-1]) + 1,
    ), str(error)


def test_a_diagnostic_is_formatted_with_its_source_line_and_hint():
    with pytest.raises(CompileError) as raised:
        compile_program("def main():\n\temit degre(1)  # \x1b[2J\n")
    assert str(raised.value).split("\n") == [
        "test.sb:2:7: `degre` is not defined",
        "  2 |     emit degre(1)  # \\x1b[2J",
        "    |          ^^^^^",
        "  hint: did you mean `degree`?",
    ]


MULTIPLE_ERROR_CASES = {
    "syntax": "def f():\n    emit 1 §/ 2\ndef g(): pass\ndef h(§v): pass\nuse §nowhere\ndef main():\n    emit §(1\n",
    "names": "def f(): emit §a + §b\ndef main():\n    §x = 1\n    emit x\n    let y = 1\n    §y = §c\n",
    "ranges": "param k: §int\nspace O(§coin)\ndef main():\n    let c = coin()\n    var x: 0..§c\n",
    "lowering": (
        "def §f() -> bool: pass\ndef main():\n    emit §edge(1)\n    if n > 1:\n        let x = §f(1)\n"
        "        emit x\n    §break\nverify: §return 1\n"
    ),
    "linking": "def f() -> bool: return b\nconst §a = f()\nconst b = True\ndef main(): pass\nverify: §emit 1\n",
}


@pytest.mark.parametrize("stage", MULTIPLE_ERROR_CASES)
def test_a_pass_reports_each_error_and_no_cascading_errors(stage):
    lines = enumerate(MULTIPLE_ERROR_CASES[stage].split("\n"), 1)
    expected_locations = [
        (i, len(line[:index].replace("§", "")) + 1) for i, line in lines for index, c in enumerate(line) if c == "§"
    ]
    with pytest.raises(CompileError) as raised:
        compile_program(MULTIPLE_ERROR_CASES[stage].replace("§", ""))
    error = pickle.loads(pickle.dumps(raised.value))
    assert [(diagnostic.span.line, diagnostic.span.column) for diagnostic in error.diagnostics] == expected_locations, (
        str(error)
    )
    assert error.place == ("test.sb", expected_locations[0][0])
    assert str(error).count("hint: ") == len(expected_locations)


@pytest.mark.parametrize("template", ["def f{}(): emit 1 / 2", "def f{}(): emit m", "def f{}(): emit edge()"])
def test_at_most_twenty_errors_are_reported(template):
    with pytest.raises(CompileError) as raised:
        compile_program("def main(): pass\n" + "\n".join(map(template.format, range(500))))
    assert [diagnostic.span.line for diagnostic in raised.value.diagnostics] == list(range(2, 22))


def test_an_error_in_a_function_with_two_specializations_is_reported_once():
    with pytest.raises(CompileError) as raised:
        compile_program("def f(g: () -> bool): emit g(1)\ndef main():\n    f(lambda: 0)\n    f(lambda: 1)\n")
    assert len(raised.value.diagnostics) == 1


def mutate_source(text, rng):
    tokens = text.replace("(", " ( ").replace(")", " ) ").replace(":", " : ").split(" ")
    i, j = (rng.choice([index for index, token in enumerate(tokens) if token]) for _ in range(2))
    tokens[i] = rng.choice(
        ["", tokens[j], tokens[j], f"{tokens[j]} {tokens[i]}", "\n", "array", "..", "output", "None"]
    )
    return " ".join(tokens)


def test_a_mutated_program_compiles_or_raises_compile_error():
    rng, hinted_error_count = random.Random(0), 0
    paths = sorted((Path(__file__).parents[2] / "spec" / "conformance").rglob("*.sb"))
    texts = ["\n".join(line.partition("#")[0] for line in path.read_text().split("\n")) for path in paths]
    for text in texts * 8:
        try:
            compile_program(mutate_source(text, rng))
        except CompileError as error:
            hinted_error_count += "hint: " in str(error)
    assert 100 < hinted_error_count < 8 * len(texts)
