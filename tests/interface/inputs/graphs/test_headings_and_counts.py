"""A heading can declare the graph directed or undirected, and neither counts nor weights are parsed as edges."""

import pytest
from support.drivers.commands import run_command, write_file
from support.drivers.graphs import get_arcs, get_edges, make_edge_set, parse_graph
from support.generators.tables import parse_suggested_options

from spacebound import SpaceboundError
from spacebound.inputs.graphs import load, write_graph

SPARSE_EDGES = [(20, 30), (20, 40), (30, 40), (40, 50), (20, 50)]
MATRIX_MARKET = "%%MatrixMarket matrix coordinate pattern general\n% kind: {} graph\n3 3 2\n1 2\n2 3\n"


def format_sparse_edges(row_format="{} {}\n"):
    return "".join(row_format.format(*edge) for edge in SPARSE_EDGES)


@pytest.mark.parametrize(
    "heading",
    [
        "# Directed graph: links.txt\n# FromNodeId\tToNodeId",
        "# Directed graph (each unordered pair of nodes is saved once): a.txt",
        *("# Directed Node Graph ", "% DIRECTED", "// directed: true", "% asym", "# DAG", "Directed network of mail"),
        *("# type: directed, weighted", "# A directed, weighted network", "# Mail (directed)", "# undirected = 0"),
        *("# Graph is directed and acyclic", "# Directed and weighted", "# Directed Gnutella P2P network from 2002"),
    ],
)
@pytest.mark.parametrize("rows", ["1\t2\n2\t3\n", "1: 2\n2: 3\n3:\n", "0 1 0\n0 0 1\n0 0 0\n"])
def test_heading_declares_arcs(heading, rows):
    graph = parse_graph(f"{heading}\n{rows}")
    assert get_arcs(graph) == {(1, 2), (2, 3)}
    assert "The heading declares the graph directed." in graph.notes


@pytest.mark.parametrize(
    "heading", ["# Undirected graph", "% sym", "# directed=False", "# not a directed graph", "# edges are not directed"]
)
@pytest.mark.parametrize("rows", ["1 2\n2 3\n", "0 1 0\n0 0 1\n0 0 0\n"])
def test_heading_declares_edges(heading, rows):
    graph = parse_graph(f"{heading}\n{rows}")
    assert (graph.input.directed, graph.ambiguity, graph.edges) == (False, None, 2)
    assert "The heading declares the graph undirected." in graph.notes
    assert get_arcs(parse_graph(f"{heading}\n{rows}", directed=True)) == {(1, 2), (2, 3)}


@pytest.mark.parametrize(
    "heading",
    [
        *("# films directed by a network", "# from directed_2.txt", "# see dag.csv"),
        *("# layout: force-directed graph", "# Collected by Dag Hansen"),
    ],
)
def test_other_uses_of_the_words_declare_nothing(heading):
    graph = parse_graph(f"{heading}\n1 2\n2 3\n")
    assert (graph.input.directed, graph.ambiguity) == (False, None)


@pytest.mark.parametrize(
    "heading",
    [
        *("# Undirected version of the directed graph", "# Undirected and unweighted; converted from a directed graph"),
        *("# Symmetrized version of the directed network wiki-Vote", "# directed edges were made mutual"),
        *("# sampled from a directed graph", "# n m directed", "# Directed graph\n# symmetrised", "# Directed? No"),
    ],
)
def test_mention_without_a_declaration_is_ambiguous(heading):
    text = f"{heading}\n1 2\n2 3\n"
    assert parse_graph(text).ambiguity
    for directed in True, False:
        graph = parse_graph(text, directed=directed)
        assert (graph.input.directed, graph.ambiguity) == (directed, None)


def test_gen_rejects_an_ambiguous_direction(tmp_path):
    output_path = tmp_path / "graph.graphml"
    arguments = ["gen", write_file(tmp_path, "0 1 0\n0 0 1\n0 0 0\n", "upper.txt"), "-o", output_path]
    assert "upper.txt: the matrix is triangular" in run_command(*arguments).err
    assert not output_path.exists()
    for flag in "--directed", "--undirected":
        run_command(*arguments, flag)
        assert load(output_path).input.directed == (flag == "--directed")


def test_conflicting_heading_is_ambiguous_unless_pairs_are_symmetric():
    heading = "# Directed Node Graph\n# the graph is undirected\n"
    assert parse_graph(f"{heading}1 2\n2 3\n3 1\n").ambiguity
    symmetric = parse_graph(f"{heading}1 2\n2 1\n")
    assert (symmetric.input.directed, symmetric.ambiguity, symmetric.edges) == (False, None, 1)


def test_matrix_market_comment_and_directed_column():
    assert get_arcs(parse_graph(MATRIX_MARKET.format("directed weighted"))) == {(1, 2), (2, 3)}
    assert parse_graph(MATRIX_MARKET.format("undirected")).ambiguity is None
    assert get_arcs(parse_graph("source,target,directed\n1,2,TRUE\n2,3,FALSE\n")) == {(1, 2), (2, 3), (3, 2)}


@pytest.mark.parametrize("format", ["edgelist", "csv", "tsv", "mtx", "matrix"])
def test_written_acyclic_graph_stays_directed(format, tmp_path):
    write_graph(parse_graph("1 2\n2 3\n", directed=True), tmp_path / "graph", format)
    assert get_arcs(load(tmp_path / "graph")) == {(1, 2), (2, 3)}


@pytest.mark.parametrize("counts", ["4 5", "4", "5", "4\n5", "4 4 5", "4 5 20"])
def test_counts_above_sparse_labels_are_not_edges(counts):
    assert get_edges(parse_graph(f"{counts}\n{format_sparse_edges()}")) == make_edge_set(*SPARSE_EDGES)


@pytest.mark.parametrize(
    ("counts", "row_format"), [("6 5", "{} {}\n"), ("5 4", "{} {}\n"), ("4 6", "{} {}\n"), ("4 9", "{} {} 7\n")]
)
def test_inexact_counts_are_rejected_with_valid_suggested_options(counts, row_format):
    text = f"{counts}\n{format_sparse_edges(row_format)}"
    with pytest.raises(SpaceboundError, match=r"^line 1: ") as error:
        parse_graph(text)
    assert make_edge_set(*SPARSE_EDGES) in [
        get_edges(parse_graph(text, **options)) for options, _ in parse_suggested_options(error.value)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "1: 2, 50; 3, 7\n2: 1, 50; 3, 4; 4, 9\n3: 1, 7; 2, 4\n4: 2, 9\n",
        "1 2,50 3,7,\n2 3,4 4,9\n3 1,7\n",
        "1 -> 2(4) -> 3(3)\n2 -> 3(1)\n4 -> 2(5)\n",
        "1->2(4)->3(3)\n2->3(1)->4(5)\n",
        "1: 2=5 3=7\n2: 3=1 4=2\n",
        "1,2(50),3(7)\n2,3(4),4(9)\n",
        "Road map (2020)\n1 2,50 3,7\n2 3,4 4,9\n",
        "1\t2,50\t3,7\t\n2\t1,50\t3,4\t4,9\t\n3\t1,7\t2,4\t\n4\t2,9\t\n",
        "4 4\r\n1 2,500 3,7.5\r\n2 3,4 4,-9\r\n3\r\n4\r\n",
        "Road map\n1: 2,50 3,7\n2: 3,4 4,9\n",
        "1 2:50 3:7\n2 3:4 4:9\n",
        "1;2,50;3,7\n2;3,4\n2;4,9\n",
        "1: [(2, 50), (3, 7)]\n2: [(3, 4), (4, 9)]\n3: []\n",
        "1 -> 2(50), 3(7)\n2 -> 3(4), 4(9)\n",
        "1\t2,500\n2\t3,400\n3\t1,700\n4\t2,900\n",
    ],
)
def test_weighted_adjacency_lists(text):
    graph = parse_graph(text)
    assert (graph.n, get_edges(graph)) == (4, make_edge_set((1, 2), (1, 3), (2, 3), (2, 4)))
    assert "Ignored the weights." in graph.notes


@pytest.mark.parametrize(
    ("text", "expected_size"),
    [
        ("New York: Boston,215 Albany,150\nBoston: Albany,170 Salem,20\nAlbany: Salem,180\nSalem: Boston,20\n", (4, 5)),
        ("0 -> 1(4) -> 2(3)\n1 -> 2(1)\n2 -> 3(5)\n3 -> 4(1)\n", (5, 5)),
        ("x y,1 z,2 w,3\na b,1 c,2\nb c,1\nc a,4\n", (7, 6)),
    ],
)
def test_first_weighted_row_is_not_a_title(text, expected_size):
    graph = parse_graph(text)
    assert (graph.n, graph.edges) == expected_size


@pytest.mark.parametrize("separator", ["\t", " "])
def test_single_pairs_suggest_both_weight_and_neighbour_interpretations(separator):
    text = "1 2,5\n2 3,1\n3 4,2\n".replace(" ", separator)
    with pytest.raises(SpaceboundError, match="a neighbour and a weight") as error:
        parse_graph(text)
    edge_sets = [get_edges(parse_graph(text, **options)) for options, _ in parse_suggested_options(error.value)]
    assert make_edge_set((1, 2), (2, 3), (3, 4)) in edge_sets
    assert make_edge_set((1, 2), (1, 5), (2, 3), (3, 4)) in edge_sets


def test_list_and_decimal_commas_are_not_weight_separators():
    assert get_edges(parse_graph("1: 2,3\n2: 1,3\n3: 1,2\n")) == make_edge_set((1, 2), (1, 3), (2, 3))
    assert get_edges(parse_graph("a\t0,0\t1,5\t0,0\nb\t1,5\t0,0\t1,0\nc\t0,0\t1,0\t0,0\n")) == make_edge_set("ab", "bc")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2,50 3,7\n2 3,4,5\n3 1,1\n4 1,1\n", "line 2: .* `neighbour,weight` pairs"),
        ("7 9\n1 2,50 3,7\n2 3,4\n3\n", "line 1: '7 9' has no weights"),
        ("1 2 1 3 2\n2 1 1\n3 1 2\n", "line 1: .* a weight after each neighbour"),
        ("1: 2,50,3,7\n2: 1,50,3,4\n3: 1,7,2,4\n", "line 1: .* a weight after each neighbour"),
        ("1: 2, 50, 3, 7\n2: 3, 4\n3:\n", "line 1: .* a weight after each neighbour"),
        ("1 2 50 3 7\n2 1 50 3 4\n3 1 7 2 4\n", "line 1: .* a weight after each neighbour"),
        ("Last run: 12:30\n1 2,50 3,7\n2 3,4 4,9\n", "line 1: .* start the line with `# `"),
        ("1: 2,50\n2: 3,7\n3: 1,4\n", "line 1: .* a weight after each neighbour"),
        ("a: New York,5 b,3\nb: c,1 d,2\nc: d,1\nd: b,4\n", "line 1: .* `_` for a space"),
        ("1 2 50 3 7\n2 1 50\n3 1 7\n", "line 1: .* a weight after each neighbour"),
    ],
)
def test_malformed_weighted_lists_are_rejected(text, message):
    with pytest.raises(SpaceboundError, match=message):
        parse_graph(text)
