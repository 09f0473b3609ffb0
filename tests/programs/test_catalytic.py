"""The two catalytic algorithms, against networkx and against plain recursion."""

import random
import re
from pathlib import Path

import networkx as nx
import pytest
from support.drivers.compilation import compile_program

import spacebound
from spacebound.machine.ir.model_features import CATALYST_FILLS

DOCS = Path(__file__).parents[2] / "docs"


def is_reachable(graph, s, t, **options):
    return spacebound.run("classic/reach_catalytic", graph, {"s": s, "t": t}, **options).output == [True]


@pytest.mark.parametrize("n", [1, 2, 7])
def test_reachability_for_any_catalyst(n):
    answers = set()
    for seed in range(30):
        graph, rng = nx.gnp_random_graph(n, 0.2, seed, directed=True), random.Random(seed)
        s, t = rng.randrange(n), rng.randrange(n)
        answers.add(expected := nx.has_path(graph, s, t))
        assert all(is_reachable(graph, s, t, seed=seed, catalyst=fill) == expected for fill in CATALYST_FILLS), seed
    assert answers == ({True} if n == 1 else {True, False})


@pytest.mark.parametrize("graph", [nx.complete_graph(7, nx.DiGraph), nx.path_graph(7, nx.DiGraph)])
def test_reachability_with_the_maximum_walk_count_and_the_longest_path(graph):
    assert all(is_reachable(graph, 0, t) for t in graph)


def test_reachability_as_the_inner_program_of_a_reduction():
    text = """use program classic.reach_catalytic
def main():
    emit reach_catalytic(graph(n, lambda u, v: v == 2 * u), s=1, t=4)
    emit reach_catalytic(graph(n, lambda u, v: v == 2 * u), s=1, t=3)
"""
    result = spacebound.run(compile_program(text), "cycle:n=5")
    assert (result.output, result.model) == ([True, False], ("catalyst",))


def evaluate_node(node, tables, leaves):
    if node > len(tables):
        return leaves[node - len(tables) - 1]
    return tables[node - 1][evaluate_node(2 * node, tables, leaves)][evaluate_node(2 * node + 1, tables, leaves)]


@pytest.mark.parametrize(("k", "inner_node_count"), [(2, 0), (2, 7), (3, 4), (4, 3), (9, 2)])
def test_tree_evaluation(k, inner_node_count):
    rng = random.Random(k)
    for _ in range(20):
        tables = [[[rng.randrange(k) for _ in range(k)] for _ in range(k)] for _ in range(inner_node_count)]
        leaves = [rng.randrange(k) for _ in range(inner_node_count + 1)]
        encoded_tree = [value for table in tables for row in table for value in row] + leaves
        output = spacebound.run("classic/tree_evaluation", encoded_tree, {"k": k}).output
        assert output == [evaluate_node(1, tables, leaves)]


def test_the_bound_of_tree_evaluation_assumes_no_assert():
    result = spacebound.check("classic/tree_evaluation", strict=True)
    assert result.ok
    assert not result.unproved_asserts


def test_an_array_that_encodes_no_tree_is_rejected():
    with pytest.raises(spacebound.SpaceboundError, match="one more leaf than there are tables"):
        spacebound.run("classic/tree_evaluation", [0, 1, 1, 0, 1])


@pytest.mark.parametrize(
    ("page", "program"),
    [("how-to/use-a-catalyst.md", DOCS / "lessons/borrowed.sb"), ("lessons/7-catalytic.md", "classic/reach_catalytic")],
)
def test_the_pages_quote_the_programs(page, program):
    quoted_code = re.search(r"(?s)```spacebound\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"))[1]
    (text,) = spacebound.load_program(program).sources.values()
    assert all(paragraph in text for paragraph in quoted_code.split("\n\n"))
