"""A table parses to the expected graph, or raises an error whose suggested options do. It is never misparsed."""

import csv
import itertools
from collections import Counter
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from support.drivers.commands import run_command, write_file
from support.drivers.graphs import get_adjacency_matrix, get_arcs, get_edges, get_labels, make_edge_set, parse_graph
from support.generators.tables import matches_networkx_output, parse_suggested_options, run_round_trips

import spacebound
from spacebound import SpaceboundError

TABLES_DIRECTORY = Path(__file__).with_name("tables")
CASES = list(csv.DictReader((TABLES_DIRECTORY / "manifest.tsv").read_text("utf-8").splitlines(), delimiter="\t"))
# Files that no option makes readable, and the format name that the error must contain.
UNSUPPORTED_FORMATS = {"excel_utf16.txt": "UTF-16", "ig.lgl": "LGL", "ucinet.dl": "UCINET DL"}


def compute_graph_counts(graph):
    matrix = get_adjacency_matrix(graph).astype(int)
    return graph.n, graph.edges, (matrix @ matrix @ matrix).trace() // 6


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_files_written_by_other_tools_are_never_misparsed(case):
    path, expected = (
        TABLES_DIRECTORY / case["file"],
        tuple(int(case[key]) for key in ("vertices", "edges", "triangles")),
    )
    try:
        actual_counts = [compute_graph_counts(spacebound.load(path))]
    except SpaceboundError as error:
        assert case["may_refuse"] == "yes"
        if path.name in UNSUPPORTED_FORMATS:
            assert UNSUPPORTED_FORMATS[path.name] in error.cause
            return
        format_options = [{"format": "edgelist"}] * ("--format edgelist" in error.cause)
        actual_counts = [
            compute_graph_counts(spacebound.load(path, **options))
            for options in format_options + [options for options, _ in parse_suggested_options(error)]
        ]
    assert expected in actual_counts


@pytest.mark.generated
def test_random_graphs_round_trip_in_every_table_layout():
    with_header = Counter()
    for file, n, outcome in run_round_trips([4, 12, 7, 11, 5, 13, 3, 14, 6, 11]):
        assert outcome != "misread", file
        with_header[outcome] += n > 10 and file.has_header
    assert with_header["read"] == with_header.total() > 300


@pytest.mark.parametrize("separator", " \t")
@pytest.mark.parametrize(
    "rows",
    [
        [(1, 3), (1, 4), (2, 3)],  # 0 occurs only in the header
        [(7, 8), (8, 12)],
        [(0, 3), (2, 3), (0, 2), (1, 2)],  # unsorted
        [(5, 6, 1), (5, 7, None), (6, 7, 3)],
        [(0, 2, 0.5), (1, 2, 1.5)],  # the header cell 2 is an integer, and the weights are not
    ],
)
def test_column_numbers_that_differ_from_the_rows_are_not_parsed_as_an_edge(rows, separator):
    text = pd.DataFrame(rows).to_csv(sep=separator, index=False)
    with pytest.raises(SpaceboundError) as error:
        parse_graph(text)
    assert make_edge_set(*(row[:2] for row in rows)) in [
        get_edges(parse_graph(text, **options)) for options, _ in parse_suggested_options(error.value)
    ]


def test_headerless_list_takes_precedence_over_identical_pandas_output_with_a_note():
    text = pd.DataFrame([(0, 2), (1, 2)]).to_csv(sep=" ", index=False, lineterminator="\n")
    graph = parse_graph(text)
    assert matches_networkx_output(text, graph) and not matches_networkx_output(text, parse_graph(text, header=True))
    assert graph.notes[0].endswith("no header: line 1 is the edge 0-1, not column numbers.")


@pytest.mark.parametrize(
    "pairs",
    [
        nx.path_graph(30).edges,
        nx.cycle_graph(9).edges,
        nx.convert_node_labels_to_integers(nx.les_miserables_graph()).edges,
        [(0, 1), (1, 2), (0, 2)],
        [(0, 1), (2, 3), (2, 4), (5, 6), (0, 5)],
    ],
)
def test_leading_edge_from_0_to_1_is_not_a_header(pairs):
    assert get_edges(parse_graph("".join(f"{u} {v}\n" for u, v in pairs))) == make_edge_set(*pairs)


@pytest.mark.parametrize("text", ["# hub\nann 0.5\nbob 2\n", "# 4\n1 7\n2 3\n", "# 9\n# 0\n1 0.5\n", "# a\nb\nc\n"])
def test_star_in_lgl_format_is_reported_as_lgl(text):
    with pytest.raises(SpaceboundError, match="LGL"):
        parse_graph(text)
    assert parse_graph("# edges\n1 7\n2 3\n").edges == 2


@pytest.mark.parametrize("label_format", ["{}", "{}.0", "{:05}", "10.0.0.{}"])
def test_long_fixed_width_adjacency_lists_preserve_label_spelling(label_format):
    rows = ([label_format.format((v + step) % 2000) for step in (0, 1, -1)] for v in range(2000))
    graph = parse_graph("".join(" ".join(row) + "\n" for row in rows))
    assert (graph.format, graph.n, graph.edges) == ("adjlist", 2000, 2000)


@pytest.mark.parametrize("row_format", ["{} {} {}\n", "{:6} {:6} {:6} \n\n", "{}, {}, {},\r\r\n", "{}\t{}\t{}\n"])
def test_zero_weights_late_in_a_long_table_are_not_edges(row_format):
    weighted_edges = [
        (u, v, [0, 0.0, "0E-12", 0.25, -3, 1e-9, "0.00000001"][u * v % 7]) for u in range(70) for v in range(u)
    ]
    assert get_edges(parse_graph("".join(row_format.format(*edge) for edge in weighted_edges))) == make_edge_set(
        *(edge[:2] for edge in weighted_edges if float(edge[2]))
    )


@pytest.mark.parametrize("separator", ["", " ", ","])
def test_long_matrix_is_parsed(separator):
    matrix = nx.to_numpy_array(nx.gnp_random_graph(300, 0.3, 1), dtype=int)
    assert (
        get_adjacency_matrix(parse_graph("".join(separator.join(map(str, row)) + "\n" for row in matrix))) == matrix
    ).all()


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("Hero,Rival\nann,bob\nbob,cy\n", [(5, 3), (3, 2)]),
        ("3 2\n1 2\n1 3\n", [(3, 3), (3, 2)]),
        ("0,1\n1,2\n", [(3, 2), (2, 1)]),
        ("1 7 8\n2 8 9\n3 9 7\n", [(6, 3), (3, 3)]),
        ("from,to,tie\n1,2,1\n2,3,0\n3,4,1\n1,4,1\n", [(4, 3), (4, 4)]),
        (",0,1,2\n0,7,8,7\n1,7,25,4\n2,8,25,9\n", [(3, 3), (3, 3)]),
        ("1 pp 2\n1 pp 3\n4 pp 2\n", [(3, 2), (4, 3), (3, 2)]),
        ("source,target\nann,bob,3\nbob,cy,4\n", [(4, 2), (3, 2)]),
        ("3 5\nann bob\nbob cy\n", [(5, 3), (3, 2)]),
        ("ann knows bob\nbob knows cy\n", [(3, 2), (3, 2), (3, 2)]),
    ],
)
def test_ambiguity_error_lists_each_interpretation_and_its_options(text, sizes):
    with pytest.raises(SpaceboundError, match=r"^line 1: ") as error:
        parse_graph(text)
    suggestions = list(parse_suggested_options(error.value))
    assert [size for _, size in suggestions] == sizes
    assert [(graph.n, graph.edges) for graph in (parse_graph(text, **options) for options, _ in suggestions)] == sizes


@pytest.mark.parametrize("text", ["0 1 1 0\n", "0,1,1,0", "0110\n", "3 1 2\n", "0\n1\n1\n", "0 1 1 0\n1 0 0 1\n"])
def test_word_or_array_is_rejected_as_a_graph(text):
    with pytest.raises(SpaceboundError):
        parse_graph(text)


def test_a_zero_is_a_weight_unless_all_pairs_are_listed():
    assert parse_graph("1 2 0\n1 3 5\n3 4 2\n4 1 7\n").edges == 4
    rows = [(u, v, (u + 2 * v) % 7 / 3) for u, v in itertools.permutations(range(30), 2)]
    graph = parse_graph("a,b,value\n" + "".join(f"{u},{v},{value}\n" for u, v, value in rows))
    assert get_arcs(graph) == {(u + 1, v + 1) for u, v, value in rows if value}
    assert get_arcs(parse_graph("tie,from,to\n" + "".join(f"{value},{u},{v}\n" for u, v, value in rows))) == get_arcs(
        graph
    )


def test_konect_and_gephi_declare_their_direction():
    assert get_arcs(parse_graph("% asym unweighted\n% 2 3 3\n2 1\n2 3\n")) == {(2, 1), (2, 3)}
    assert not parse_graph("% sym unweighted\n2 1\n2 3\n").input.directed
    assert get_edges(parse_graph("% bip unweighted\n% 2 2 2\n1 1\n2 1\n")) == make_edge_set((1, 3), (2, 3))
    assert get_arcs(parse_graph("Source,Target,Type\n2,1,Directed\n2,3,Undirected\n")) == {(2, 1), (2, 3), (3, 2)}


def test_columns_are_selected_by_name_or_number():
    text = "when,Giver,Taker,paid\n1,ann,bob,yes\n2,bob,cy,no\n"
    for columns in "giver,taker", "2,3", ("Giver", 3):
        assert get_edges(parse_graph(text, columns=columns)) == make_edge_set(("ann", "bob"), ("bob", "cy"))
    graph = parse_graph(text, columns="Taker,Giver,paid", directed=True)
    assert (get_labels(graph), get_arcs(graph)) == (["bob", "ann", "cy"], {(1, 2)})
    for columns, cause in ("2,5", "no column '5'"), ("2", "FROM,TO"), ("1,2,3", "no number in column 3"):
        with pytest.raises(SpaceboundError, match=cause):
            parse_graph(text, columns=columns)
    with pytest.raises(SpaceboundError, match="is for tables"):
        parse_graph("p edge 2 1\ne 1 2\n", columns="1,2")


def test_every_command_accepts_the_read_options(tmp_path):
    path, flags = write_file(tmp_path, "0,1,2\n1,1,3\n2,2,3\n", "edges.csv"), ["--columns", "2,3", "--no-header"]
    assert "\n  --columns 2,3 --no-header: 3 vertices, 3 edges" in run_command("info", path).err
    assert run_command("info", path, *flags, "--json").json["edges"] == 3
    assert "p edge 3 3" in run_command("gen", path, *flags, "-o", tmp_path / "g.clq").out + (
        tmp_path / "g.clq"
    ).read_text("ascii")
    common_arguments = ["classic/triangles", path, *flags, "--engine", "reference"]
    assert run_command("run", *common_arguments).out.strip() == "1"
    assert run_command("state", *common_arguments, "--at-step", "1").status == 0
    assert run_command("trace", *common_arguments, "-o", tmp_path / "run.html").status == 0
    assert run_command("sweep", *common_arguments, "--jobs", "1", "-o", tmp_path / "runs.csv").status == 0
    assert [str(row["output"]) for row in spacebound.read_sweep(tmp_path / "runs.csv")] == ["1"]
