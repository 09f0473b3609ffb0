"""The library's nondeterministic programs, against networkx; and textbook examples, against brute force."""

import itertools
import random
import re
from pathlib import Path

import networkx as nx
import pytest
from support.drivers.commands import write_file

import spacebound

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("density", [0.0015, 0.3])
def test_reach_guess_finds_a_shortest_path_on_a_thousand_vertices(density):
    digraph = nx.fast_gnp_random_graph(1000, density, seed=1, directed=True)
    digraph.remove_edges_from(list(digraph.in_edges(999)))
    graph, s = spacebound.load(digraph), max(digraph, key=digraph.out_degree)
    distances = nx.single_source_shortest_path_length(digraph, s)
    for t in (s, 999, max(distances, key=distances.get)):
        result = spacebound.run("classic/reach_guess", graph, {"s": s, "t": t})
        assert result.accepted == (t in distances)
        if result.accepted:
            assert nx.is_path(digraph, [s, *result.guesses]) and [s, *result.guesses][distances[t] :] == [t]


@pytest.mark.parametrize(("n", "engine", "seed_count"), [(1, "native", 1), (4, "reference", 12), (12, "native", 100)])
def test_unreachable_matches_networkx(n, engine, seed_count):
    verdicts = set()
    for seed in range(seed_count):
        digraph = nx.gnp_random_graph(n, (1 + seed % 3) / n, seed=seed, directed=True)
        result = spacebound.run("classic/unreachable", digraph, {"s": 0, "t": n - 1}, engine=engine)
        assert result.accepted == (not nx.has_path(digraph, 0, n - 1))
        assert result.peak_bits <= result.bound_bits
        verdicts.add(result.accepted)
    assert verdicts == {False, n > 1}


@pytest.mark.parametrize("page", ["how-to/use-guesses.md", "lessons/5-nl.md"])
def test_the_quoted_code_is_the_librarys(page):
    names = ("classic/reach_guess", "classic/unreachable")
    library_lines = {
        line for name in names for line in spacebound.load_program(name).sources[f"{name}.sb"].splitlines()
    }
    quoted_code = "".join(re.findall(r"(?s)```spacebound\n(.*?)```", (DOCS / page).read_text(encoding="utf-8")))
    assert quoted_code and set(quoted_code.splitlines()) <= library_lines


SUBSET_SUM = """input a: array of 0..99
def main():
    var total: 0..99 * n
    for i in 1..n:
        if guess(bool):
            total += a[i]
            emit i
    if total == 150:
        accept
verify:
    assert sum(a[i] for i in output) == 150
"""

HAMILTONIAN_PATH = """def main():
    var seen: array[1..n] of bool
    var u: vertex = guess(vertices)
    seen[u] = True
    for _ in 2..n:
        u = neighbor(u, guess(1..degree(u)))
        if seen[u]:
            reject
        seen[u] = True
    accept
"""

THIRD_FROM_THE_END = """input w: stream of "ab"
def main():
    var state: 0..3
    for c in w:
        if state == 3:
            reject
        if state > 0 or (c == 'a' and guess()):
            state += 1
    if state == 3:
        accept
"""

EQUAL_COUNTS_GRAMMAR = """input w: word of "ab"
def derive(i: 1..n + 1, j: 1..n + 1):
    if i == j:
        return
    if guess():
        if j - i < 2 or w[i] == w[j - 1]:
            reject
        derive(i + 1, j - 1)
    else:
        let middle = guess(i + 1..j - 1)
        derive(i, middle)
        derive(middle, j)
def main():
    derive(1, n + 1)
    accept
"""


def generate_word(rng):
    return "word:" + "".join(rng.choices("ab", k=6))


@pytest.mark.parametrize(
    ("text", "generate_input", "oracle"),
    [
        (
            SUBSET_SUM,
            lambda rng: rng.choices(range(100), k=7),
            lambda a: any(sum(itertools.compress(a, bits)) == 150 for bits in itertools.product((0, 1), repeat=7)),
        ),
        (
            HAMILTONIAN_PATH,
            lambda rng: nx.gnp_random_graph(6, 0.45, seed=rng),
            lambda graph: any(nx.is_path(graph, order) for order in itertools.permutations(graph)),
        ),
        (THIRD_FROM_THE_END, generate_word, lambda spec: spec[-3] == "a"),
        (EQUAL_COUNTS_GRAMMAR, generate_word, lambda spec: spec.count("a") == 3),
    ],
    ids=["subset sum", "Hamiltonian path", "an automaton", "a grammar"],
)
def test_textbook_programs_match_brute_force(tmp_path, text, generate_input, oracle):
    path, inputs = write_file(tmp_path, text), [generate_input(random.Random(seed)) for seed in range(12)]
    expected = list(map(oracle, inputs))
    assert set(expected) == {True, False}
    for engine in ("native", "reference"):
        assert [spacebound.run(path, program_input, engine=engine).accepted for program_input in inputs] == expected
