"""A variable without a declared type prints as a vertex if it is used as one, and nothing else changes."""

import re

import networkx as nx
import pytest

import spacebound
from spacebound.compiler.lower.vertex_uses import VertexUses
from spacebound.machine.ir.listing_writer import format_listing

GRAPH = nx.complete_graph("abc")
HEADER = """param t: vertex = 1
var best: vertex
var colour: array[vertices] of 0..2
var parent: array[vertices] of vertex
def is_any(x: vertex) -> bool:
    return True
def is_any_number(x: 0..n) -> bool:
    return True
def holds(test: () -> bool) -> bool:
    return test()
def main():
    let u = t
"""

CASES = [
    ("for v in u + 1..n: if edge(u, v): emit v", "bc"),
    ("for w in vertices: for v in 1..w - 1: if edge(w, v): emit v", "aab"),
    ("for v in reversed(u + 1..n): emit u, v", "acab"),
    ("for v in u..n: emit u, v", "aaabac"),
    ("for v in u + 1..n: for w in v + 1..n: emit u, v, w", "abc"),
    ("for v in u + 1..n: if colour[v] == 0: emit v", "bc"),
    ("for v in u + 1..n: if is_any_number(v): emit v", "bc"),
    ("for v in 1..n: if is_any(v): emit v", "abc"),
    ("for v in 1..n: if v != t: emit v", "bc"),
    ("for v in 1..n: if parent[1] != v: emit v", "bc"),
    ("for v in 1..n: emit v; parent[1] = v", "abc"),
    ("for v in 1..n: emit v; best = v", "abc"),
    ("for v in 1..n: let w = v; emit v, degree(w)", ["a", 2, "b", 2, "c", 2]),
    ("for v in 2..n: if holds(lambda: edge(u, v)): emit max(u, v)", "bc"),
    ("emit min(v for v in u + 1..n if edge(u, v))", "b"),
    ("let v = u % n + 1; emit v, edge(u, v)", ["b", True]),
    ("for v in u + 1..n: if edge(u, v): emit int(v), v + 0", [2, 2, 3, 3]),
    ("for i in u + 1..n: emit i", [2, 3]),
    ("for i in 1..n: emit u, i, colour[i]", ["a", 1, 0, "a", 2, 0, "a", 3, 0]),
    ("for i in 1..degree(u): emit i, neighbor(u, i)", [1, "b", 2, "c"]),
    ("for v in 3..n + 1: emit v, v <= n and edge(u, v)", [3, True, 4, False]),
    ("for w in vertices: for j in 1..w: colour[j] = 1; emit j", [1, 1, 2, 1, 2, 3]),
    ("for w in vertices: for j in 1..w: emit w, j", ["a", 1, "b", 1, "b", 2, "c", 1, "c", 2, "c", 3]),
    ("for w in vertices: let v = w + 1; if v <= n and edge(w, v): emit w, v", "abbc"),
    ("for w in vertices: let v = w - 1; if not (v < 1 or degree(v) == 0): emit v", "ab"),
    ("for w in vertices: if w < n and edge(w, w + 1): emit w, 1 + w", "abbc"),
    ("let d = degree(u + 2); emit u + 2", "c"),
    ("if edge(u, u + 1): emit int(u + 1), u + 2", [2, 3]),
    ("for w in vertices: for j in 1..degree(w): emit max(j, 2)", [2] * 6),
]
# No query has checked the emitted number, which is derived from a vertex and used as one.
NOTED_CASES = [
    ("for w in vertices: emit min((v for v in w + 1..n if edge(w, v)), default=0)", [2, 3, 0]),
    ("let x = min((v for v in u + 1..n if edge(u, v)), default=0); emit x", [2]),
    ("for w in vertices: let v = w + 1; if v > n or edge(w, v): emit v", [2, 3, 4]),
    ("for w in vertices: emit w + 1, w < n and edge(w, w + 1)", [2, True, 3, True, 4, False]),
    ("best = 1; if edge(u, best + 1): best = 3; emit best + 1", [4]),
    ("if is_any(u + 1): emit u + 1", [2]),
]


def build_program(body):
    """Return `HEADER` followed by `body`, in which each `: ` opens a block and each `; ` starts a line."""
    lines, depth = [], 1
    for line in re.split(r"(?<=:)(?<!lambda:) |; ", body):
        lines.append("    " * depth + line + "\n")
        depth += line.endswith(":")
    return HEADER + "".join(lines)


@pytest.mark.parametrize(("body", "expected"), CASES)
def test_an_inferred_vertex_prints_as_its_label(body, expected):
    result = spacebound.run(build_program(body), GRAPH, engine="reference")
    assert (result.output, result.notes) == (list(expected), ())


@pytest.mark.parametrize(("body", "expected"), NOTED_CASES)
def test_an_unchecked_vertex_prints_as_a_number_with_a_note(body, expected):
    result = spacebound.run(build_program(body), GRAPH, engine="reference")
    assert result.output == expected and "`emit vertex(x)`" in result.notes[0]


def test_a_query_before_an_early_exit_gives_a_label_at_no_cost():
    template = """def main():
    for u in vertices:
        if u == 1 or not edge(u, u - 1): continue
        emit {}
"""
    label_result, number_result = (
        spacebound.run(template.format(x), GRAPH, engine="reference") for x in ("u - 1", "int(u - 1)")
    )
    assert (label_result.output, number_result.output) == (["a", "b"], [1, 2])
    assert (label_result.steps, label_result.peak_bits) == (number_result.steps, number_result.peak_bits)


def test_inference_changes_no_instruction_and_no_frame(monkeypatch):
    # Each `v` and `w` could share a register with other variables of the same name, and only some are vertices.
    uses = ("emit v, w, edge(u, v)", "emit v, w", "emit degree(v)")
    loops = [
        f"    for v in {values}:\n        let w = v\n        {use}\n" for values in ("1..n", "vertices") for use in uses
    ]
    text = HEADER + "".join(loops)
    inferred = format_listing(spacebound.load_program(text))
    monkeypatch.setattr(VertexUses, "is_used_as_vertex", lambda *_: False)
    uninferred = format_listing(spacebound.load_program(text + "# Compiled with inference disabled.\n"))

    def strip_tags(listing):
        return re.sub(r",? (vertex|int)\b| +|#.*", "", listing).split()

    assert inferred.count("vertex") > uninferred.count("vertex")
    assert strip_tags(inferred) == strip_tags(uninferred)
