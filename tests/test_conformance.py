"""The cases of spec/conformance, on every engine."""

import re
from pathlib import Path

import numpy as np
import pytest
from support.drivers.compilation import compile_and_run, compile_program

from spacebound.compiler.errors import CompileError
from spacebound.inputs.graphs import Graph
from spacebound.inputs.sequences.loader import load_input
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.inputs import AdjacencyMatrix, count_words_for_bits
from spacebound.machine.runtime.outcome import COUNTER_NAMES

ROOT = Path(__file__).parent.parent / "spec" / "conformance"
CASES = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.rglob("*.sb") if path.parent.name != "parts")
_OTHER_KEYS = ("refusal", "input", "verdict", "guesses", "peak", *COUNTER_NAMES)
VERDICTS = {True: "accepted", False: "rejected", None: None}
ENGINES = {"reference": ("reference", True), "native": ("native", True), "no-summaries": ("native", False)}


def parse_directives(text, verb):
    """Map the key of each `# VERB KEY: VALUE` comment in `text` to its `(line_number, value)` pairs."""
    directives = {}
    for line_number, line in enumerate(text.split("\n"), 1):
        if match := re.search(rf"# {verb} ([\w ]+): (.*)", line):
            directives.setdefault(match[1], []).append((line_number, match[2]))
    return directives


def build_graph(n, edges):
    rows = np.zeros((n, 64 * count_words_for_bits(n)), bool)
    for u, v in (map(int, edge.split("-")) for edge in edges.split()):
        rows[u - 1, v - 1] = rows[v - 1, u - 1] = True
    return AdjacencyMatrix(np.packbits(rows, axis=1, bitorder="little").view(np.uint64))


def format_output_value(value, tag):
    if tag == "symbol":
        return f"'{chr(value)}'"
    return {"int": f"{value}", "vertex": f"v{value}", "bool": str(bool(value)).lower()}[tag]


def get_trap_lines(layout, outcome):
    trap = outcome and outcome.trap
    return [((trap.location or layout.code[trap.stack[-1]][1].location).line, trap.fault.kind)] if trap else []


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("case", CASES)
def test_case_meets_its_expect_directives(case, engine):
    text = (ROOT / case).read_text(encoding="utf-8")
    expected = parse_directives(text, "expect")
    options = {key: value for key, [(_, value)] in parse_directives(text, "given").items()}
    assert expected
    assert expected.keys() <= {"output", "trap", "referee trap", "message", "error", *_OTHER_KEYS}
    graph = build_graph(int(options.pop("n", 5)), options.pop("edges", ""))
    spec, catalyst_fill = options.pop("input", None), options.pop("catalyst", "random")
    guesses = (
        tuple(Guess(int(word), int(word)) for word in options.pop("guesses").split()) if "guesses" in options else None
    )

    def run_case():
        engine_name, summaries = ENGINES[engine]
        params = {key: int(value) for key, value in options.items()}
        program = compile_program(text, directory=(ROOT / case).parent)
        machine_input = (
            graph
            if program.input.kind == "graph"
            else load_input(program, spec or Graph(graph, "case"), params=params).input
        )
        return compile_and_run(
            program, machine_input, engine_name, params, summaries=summaries, guesses=guesses, catalyst=catalyst_fill
        )

    if "error" in expected:
        [(line, message)] = expected["error"]
        with pytest.raises(CompileError) as error_info:
            run_case()
        (diagnostic,) = error_info.value.diagnostics
        assert diagnostic.span.line == line and message in diagnostic.message
        return
    if "refusal" in expected:
        with pytest.raises(SpaceboundError, match=re.escape(expected["refusal"][0][1])):
            run_case()
        return
    layout, outcome, verify_layout, verify_outcome = run_case()
    output = [word for _, words in expected.get("output", ()) for word in words.split()]
    assert list(map(format_output_value, outcome.output, outcome.output_tags, strict=True)) == output
    assert all(str(layout.program.input) == words for _, words in expected.get("input", ()))
    assert [VERDICTS[outcome.accepted]] == ([word for _, word in expected.get("verdict", ())] or [None])
    for _, words in expected.get("guesses", ()):
        assert [str(guess.vertex or guess.number) for guess in outcome.guesses] == words.split()
    assert get_trap_lines(layout, outcome) == expected.get("trap", [])
    assert get_trap_lines(verify_layout, verify_outcome) == expected.get("referee trap", [])
    for _, message in expected.get("message", ()):
        assert (outcome.trap or verify_outcome.trap).format_message() == message
    for key, actual in {"peak": outcome.peak.bits, **outcome.counts}.items():
        assert all(int(value) == actual for _, value in expected.get(key, ())), (key, actual)
