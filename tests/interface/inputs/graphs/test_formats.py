"""The reader of each format, on small files whose format is detected from their content."""

import bz2
import gzip
import io
import lzma
import sys

import pytest
from support.drivers.graphs import get_arcs, get_labels, parse_graph

from spacebound.inputs.graphs import load
from spacebound.machine.errors import SpaceboundError

# A triangle on 1, 2 and 3, an edge from 3 to 5, and the isolated vertex 4.
EDGES = {(1, 2), (1, 3), (2, 3), (3, 5)}
SYMMETRIC_ARCS = EDGES | {(v, u) for u, v in EDGES}
MATRIX_ROWS = ["01100", "10100", "11001", "00000", "00100"]
SAMPLE_FILES = [
    ("dimacs", "c a graph\np edge 5 4\ne 1 2\ne 1 3\nc more\nn 4 9\n\ne 2 3\ne 3 5\n"),
    ("dimacs", "My graph\nP EDGE 5 4\nE\t1\t2\nE 3 1\n E 2 3\nE 3 5"),
    ("dimacs", "p sp 5 4\na 1 2 7\na 1 3 7\na 2 3 7\na 3 5 0\n"),
    ("pace", "p tw 5 4\n1 2\n1 3\n2 3\n3 5\n"),
    ("mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n%\n5 5 4\n2 1\n3 1\n3 2\n5 3\n"),
    ("mtx", "%MatrixMarket MATRIX coordinate real general\n5 5 5\n1 2 .5\n1 3 -1\n\n2 3 1D2\n3 5 1\n4 1 0.0\n"),
    ("mtx", "%%MatrixMarket matrix coordinate complex general\n5 5 4\n1 2 0 1\n1 3 1 0\n2 3 1 -1\n3 5 1 1\n"),
    ("mtx", "%%MatrixMarket matrix array integer general\n5 5\n" + "\n".join("".join(MATRIX_ROWS)) + "\n"),
    ("mtx", "%%MatrixMarket matrix array integer symmetric\n5 5\n" + "\n".join("011000100001000") + "\n"),
    ("mtx", "%%MatrixMarket matrix array integer skew-symmetric\n5 5\n" + "\n".join("1100100010") + "\n"),
    ("mtx", "%%MatrixMarket matrix coordinate unsigned-integer symmetric\n5 5 4\n2 1 1\n3 1 1\n3 2 1\n5 3 9\n"),
    ("mtx", "%%MatrixMarket matrix coordinate real general\n% 4 5 5\n1 2 1\n1 3 1\n2 3 1\n3 5 1\n"),
    ("adjlist", "1: 2 3\n2: [3]\n3: 5\n4:\n"),
    ("adjlist", "# networkx\n1 2 3\n2 3\n3 5\n4\n5\n"),
    (
        "matrix",
        ",2,1,3,5,4\n"
        + "\n".join(",".join([str(v), *(row[i] for i in (1, 0, 2, 4, 3))]) for v, row in enumerate(MATRIX_ROWS, 1)),
    ),
    (
        "dot",
        '/* a graph */ graph "G" {\nnode [shape=box]; rankdir=LR\n1 -- {2 "3"}\nsubgraph s { 4; 2:n -- 3 -- 5 }\n}',
    ),
    ("graph6", "DwG\n"),
    ("graph6", ">>graph6<<DwG"),
    ("sparse6", ":Da@on\n"),
    ("metis", "% a graph\n5 4\n2 3\n1 3\n1 2 5\n\n3\n"),
    ("metis", "5 4 011\n9 2 7 3 7\n9 1 7 3 7\n9 1 7 2 7 5 7\n\n9\n\n9 3 7\n"),
    ("pajek", "% a graph\n*vertices 5\n*Edges\n1 2 1\n1 3\n*Arcs\n2 3 2.5 c Blue\n*Edgeslist\n3 5 1\n"),
    (
        "pajek",
        "*Network g\n*Vertices 5\n*Matrix\n"
        + "\n".join(map(" ".join, MATRIX_ROWS))
        + "\n*Partition p\n*Vertices 5\n1\n",
    ),
    ("matrix", "\n".join(MATRIX_ROWS)),
    ("matrix", "Adjacency matrix\n\n" + "\n".join(map(";".join, MATRIX_ROWS))),
    ("matrix", "\n".join(" ".join(f"{2.5 * int(bit):.3e}" for bit in row) for row in MATRIX_ROWS)),
    ("matrix", "[" + ",\n ".join(str(list(map(int, row))) for row in MATRIX_ROWS) + "]"),
    ("matrix", ",,1,2,3,4,5,\n" + "\n".join(f",{v},{','.join(row)}," for v, row in enumerate(MATRIX_ROWS, 1))),
    ("matrix", "1,2,3,4,5\n" + "\n".join(map(",".join, MATRIX_ROWS))),
    ("matrix", ",1,2,3,4,5\n" + "\n".join(",".join([str(v), *row]) for v, row in enumerate(MATRIX_ROWS, 1))),
    ("matrix", ",5,4,3,2,1\n" + "\n".join(",".join([str(v), *MATRIX_ROWS[v - 1][::-1]]) for v in range(5, 0, -1))),
    (
        "gml",
        'Creator "graph [ ]"\ngraph\n[\n# no [ labels\n'
        + "".join(f"edge [ source {u} target {v} graphics [ id 9 ] ]\n" for u, v in EDGES)
        + "".join(f"node [ id {v} ]\n" for v in (5, 4, 3, 2, 1))
        + "]",
    ),
    (
        "graphml",
        '<?xml version="1.0"?>\n<graphml><graph>'
        + "".join(f'<edge source="{u}" target="{v}"/>\n' for u, v in EDGES)
        + '<node id="1"><graph><node id="2"/></graph></node>'
        + '<node id="3"/><node id="4"/><node id="5"/></graph></graphml>',
    ),
]
ENCODERS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode(), preset=0),
}


@pytest.mark.parametrize("encoder_name", ENCODERS)
@pytest.mark.parametrize(("format", "text"), SAMPLE_FILES)
def test_format_is_detected_from_content(format, text, encoder_name):
    graph = parse_graph(ENCODERS[encoder_name](text), directed=False)
    assert (graph.format, get_labels(graph), get_arcs(graph)) == (format, [1, 2, 3, 4, 5], SYMMETRIC_ARCS)


def test_dimacs_binary_has_the_high_bit_first():
    graph = parse_graph(b"11\np edge 5 4\n" + bytes([0, 0b10000000, 0b11000000, 0, 0b00100000]))
    assert (graph.format, graph.n, get_arcs(graph)) == ("dimacs-binary", 5, SYMMETRIC_ARCS)


def test_graph_is_loaded_from_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"DwG\n"))))
    assert get_arcs(load("-")) == SYMMETRIC_ARCS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('graph [ node [ id 7 label "A &amp; B&co" ] node [ id 3 label "two\nlines" ] ]', ["A & B&co", "two\nlines"]),
        ('graph [ node [ id 7 label "A" ] node [ id 3 label "A" ] ]', [3, 7]),
        ('*Vertices 3\n2 "New York" 0.1 0.2\n1 Oslo\n*Edges\n', ["Oslo", "New York", "3"]),
        (
            '*Vertices 4\n1 "a "b" c" 0.0 0.0 box ic "dark red"\n2 d"e\n3 "f \\"g\\""\n4 "&#34;h"\n*Edges\n',
            ['a "b" c', 'd"e', 'f "g"', '"h'],
        ),
        (",b,a\nb,0,1\na,1,0\n", ["b", "a"]),
        ("x y z\n0 1 0\n1 0 0\n0 0 0\n", ["x", "y", "z"]),
        (
            '<graphml><key id="k" attr.name="name"/><graph>'
            '<node id="n0"><data key="k">Ann</data></node></graph></graphml>',
            ["Ann"],
        ),
    ],
)
def test_vertex_names_are_preserved(text, expected):
    assert get_labels(parse_graph(text)) == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("p edge 3 2\ne 1 2\n", "line 2: the file ends after 1 of the 2 edges that line 1 declares"),
        ("p edge 3 2\ne 1 2\ne 0 3\n", r"line 3: vertex 0 is outside 1\.\.3"),
        ("p edge 3 2\ne 1 2\ne 3", "line 3: an edge needs two vertices"),
        ("e 1 2\ne 2 3\n", "line 1: an edge comes before"),
        ("p cnf 3 1\n1 -2 0\n", "line 1: .* not a graph"),
        ("p edge 0 0\n", "line 1: a graph needs at least one vertex"),
        (b"11\np edge 5 4\n\0\x80", "ends in row 3 of 5"),
        (b"11\np edge 2 1\n\0\xff", "not a triangle"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 1\n", "line 2: the size line .* is missing"),
        ("%%MatrixMarket matrix coordinate real general\n2 1 0.5\n", "line 2: the size line .* is missing"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 2\n", "line 2: .* square"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n", "line 3: the file ends after 1 of"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2\n", "line 3: expected 3 numbers"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 nan\n", "line 3: expected a number"),
        ("Dw\n", "line 1: the line is truncated"),
        ("DwGG\n", "line 1: the line is too long"),
        ("DwG\nDwG\n", "line 2: a second graph"),
        (":Da@o\n", "line 1: the sparse6 line is truncated"),
        ("5 4\n2 3\n1 3\n1 2 5\n3\n", "line 5: '3' is no edge"),
        ("0 1 1 0\n1 0 1 0\n1 1 0 1\n", "line 3: .* ends a matrix of 3 rows and 4 columns"),
        ("0 1 1 0\n1 0 1 0\n1 1 0 1\n0 0 1\n", "line 4: .* fewer than the 4 cells"),
        ("0 1 1 0\n1 0 NaN 0\n1 1 0 1\n0 0 1 0\n", "line 2: .* no number"),
        ("0 1 1 0\n1 0 \u0131nf 0\n1 1 0 1\n0 0 1 0\n", "line 2: .* no number"),
        (",a,b,c\na,0,1,1\nc,1,0,0\nd,1,0,0\n", "line 1: .* the same names on both sides"),
        (",a,b,Total\na,0,1,1\nb,1,0,1\nTotal,1,1,2\n", "totals|a row of a matrix"),
        ('*Vertices 3\n1 "a"\n', "line 2: the file ends before"),
        ("*Vertices 3\n*Edges\n1 4\n", "line 3: vertex 4 is outside"),
        ("graph [\nnode [ id 1 ]\nnode [ id 2", "line 3: the file ends inside"),
        ('graph [\nnode [ id 1 label "a ]\n]\n', "line 2: a string is not closed"),
        ("graph [ node [ id 1 ]\nedge [ source 1 target 2 ] ]", "line 2: an edge refers to '2'"),
        ('<graphml><graph>\n<node id="a"/>', "line 2: the XML is truncated"),
        ('<graphml><graph><node id="a"/>\n<node id="a"/></graph></graphml>', "line 2: a second node"),
        ('<!DOCTYPE g [<!ENTITY a "aa">]><graphml/>', "line 1: entity declarations"),
        ('<?xml version="1.0"?><gexf/>', "this is GEXF"),
        ("LEDA.GRAPH\nstring\n", "this is LEDA"),
        ('<?xml version="1.0"?><svg/>', "line 1: .* root is <svg>"),
        ("digraph G {\na -> b\n", "line .: the DOT is truncated"),
        ('{"nodes": [1, 2]}', "JSON"),
        ("1 2\n".encode("utf-16"), "save it as UTF-8"),
        (gzip.compress(b"1 2\n" * 100)[:-9], "compressed data is truncated"),
        (bz2.compress(b"1 2\n" * 100)[:-9], "compressed data is truncated"),
        (b"", "empty"),
    ],
)
def test_malformed_file_is_rejected(data, message):
    with pytest.raises(SpaceboundError, match=message):
        parse_graph(data)


def test_load_error_names_the_file(tmp_path):
    (path := tmp_path / "short.clq").write_text("p edge 3 2\ne 1 2\n")
    with pytest.raises(SpaceboundError, match=r"short\.clq, line 2: ") as error:
        load(path)
    assert error.value.place == (str(path), 2)
    with pytest.raises(SpaceboundError, match=r"absent\.clq: no such file$"):
        load(tmp_path / "absent.clq")
    with pytest.raises(SpaceboundError, match="cannot read it: Is a directory"):
        load(tmp_path)
    with pytest.raises(SpaceboundError, match="no such file or generator"):
        load("plnated:n=5")
    with pytest.raises(SpaceboundError, match="there is no format 'dat'"):
        load(path, format="dat")


def test_malformed_metis_file_is_detected_by_its_suffix():
    with pytest.raises(SpaceboundError, match="line 4: vertex 3 lists 5, which does not list it"):
        parse_graph("5 4\n2 3\n1 3\n1 2 5\n3\n", "g.graph")
