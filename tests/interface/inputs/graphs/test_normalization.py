"""Normalization merges duplicate edges, drops self-loops and symmetrizes arcs, and reports each in `notes`."""

import numpy as np
import pytest
from support.drivers.graphs import assert_well_formed, get_arcs, parse_graph

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.runtime.inputs import AdjacencyLists, AdjacencyMatrix


@pytest.mark.parametrize(("n", "layout"), [(4, AdjacencyMatrix), (50_000, AdjacencyLists)])
def test_notes_report_each_normalization(n, layout):
    text = f"p edge {n} 6\ne 1 2\ne 1 2\ne 2 1\ne 3 3\ne 3 2 0.5\ne 1 2\n"
    graph, directed = parse_graph(text), parse_graph(text, directed=True)
    assert isinstance(graph.input, layout)
    assert (graph.n, graph.edges, get_arcs(graph)) == (n, 2, {(1, 2), (2, 1), (2, 3), (3, 2)})
    assert graph.notes == (
        "Made 3 arcs undirected, merging 1 opposite pair.",
        "Merged 2 repeated edges.",
        "Dropped 1 self-loop.",
        "Ignored the weights.",
    )
    assert (directed.edges, get_arcs(directed)) == (3, {(1, 2), (2, 1), (3, 2)})
    assert directed.notes[0] == "Merged 2 repeated arcs."


def test_notes_of_a_clean_table_report_only_its_layout():
    assert parse_graph("1 2\n2 3\n").notes == ("Read as edges in columns 1 and 2, with no header.",)
    assert parse_graph("0 1 0\n1 0 1\n0 1 0\n").notes == ("Read as a matrix, with no header.",)


def test_edges_declared_undirected_become_arcs_in_both_directions():
    mixed = parse_graph("*Vertices 3\n*Edges\n1 2\n*Arcs\n2 3\n", directed=True)
    assert (get_arcs(mixed), mixed.notes) == ({(1, 2), (2, 1), (2, 3)}, ())
    undirected = parse_graph("*Vertices 3\n*Edges\n1 2\n", directed=True)
    assert (undirected.edges, undirected.notes) == (1, ("The source is undirected, so each edge runs both ways.",))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("n", "m"), [(130, 3000), (4200, 80_000), (9000, 50_000)])
def test_random_pairs_are_normalized(n, m, directed):
    pairs = np.random.default_rng(n).integers(1, n + 1, (m, 2)).tolist()
    pairs += [[v, u] for u, v in pairs[:100]] + pairs[:100]
    graph = parse_graph(f"p edge {n} {len(pairs)}\n" + "".join(f"e {u} {v}\n" for u, v in pairs), directed=directed)
    expected = {(u, v) for u, v in pairs if u != v}
    assert_well_formed(graph)
    assert get_arcs(graph) == (expected if directed else expected | {(v, u) for u, v in expected})
    assert f"Merged {sum(u != v for u, v in pairs) - len(expected):,} repeated" in " ".join(graph.notes)


def test_vertex_is_looked_up_by_label():
    numbered, named, unlabelled = (
        parse_graph("10 20\n20 35\n"),
        parse_graph("ann 7\n7 bob\n"),
        parse_graph("p edge 3 0\n"),
    )
    assert [numbered.vertex(35), numbered.vertex("20"), numbered.label(1)] == [3, 2, 10]
    assert [named.vertex("bob"), named.vertex(7), unlabelled.vertex("3")] == [3, 2, 3]
    for graph in numbered, named, unlabelled:
        for missing_label in 4, "zed", 10**30:
            with pytest.raises(SpaceboundError, match="has no vertex"):
                graph.vertex(missing_label)
