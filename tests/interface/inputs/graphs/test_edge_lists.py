"""An edge list parses to the same graph in every layout, and an ambiguous one is rejected."""

import pytest
from support.drivers.graphs import get_edges, get_labels, make_edge_set, parse_graph

from spacebound.machine.errors import SpaceboundError

NUMERIC_EDGES = [(1, 2), (2, 30), (30, 1), (30, 1400)]
NAMED_EDGES = [("ann", "bob"), ("bob", "cy"), ("cy", "ann"), ("cy", "dee")]

# Pairs of the text before the first edge and the format string of a row.
LAYOUTS = [
    ("", "{u} {v}\n"),
    ("", "{u}\t{v}\r\n"),
    ("", "{u},{v}\r"),
    ("", "  {u}   {v} \n\n"),
    ("", "{u}, {v}\n"),
    ("", "{u}|{v}\n"),
    ("", "({u}, {v})\n"),
    ("", "{u};{v};0,5\n"),
    ("", "{u} {v} 0,5\n"),
    ("", "{u} {v} -0.5 1700000000\n"),
    ("", "{u} {v} # seen\n"),
    ("", "{u} -> {v}\n"),
    ("", "{u} {v} {{'weight': 1, 'colour': 'red'}}\n"),
    ("", '"{u}" , "{v}"\n'),
    ("", ",{u},{v},,\n,,,,\n"),
    ("\ufeffSource,Target\r\n", "{u},{v}\r\n"),
    ("sep=;\nFROM;TO\n", "{u};{v}\n"),
    ("Who knows whom\n\nsource\ttarget\n", "{u}\t{v}\n"),
    ("Edges from the survey, to be checked\n", "{u} {v}\n"),
    ("Survey,,\nTable 1,,\n,,\nsrc,dst,weight\n", "{u},{v},2\n"),
    ("% sym unweighted\n% 4 4 4\n", "{u} {v} 1\n"),
    ("id,type,target,source\n", "{i},undirected,{v},{u}\n"),
    ("start,end,source,target\n", "1990,2000,{u},{v}\n"),
    (",source,target\n", "{i},{u},{v}\n"),
    ('"","V1","V2"\n', '"{i}","{u}","{v}"\n'),
    ('"from" "to"\n', '"{i}" "{u}" "{v}"\n'),
    (",V1,V2,\n", "{i},{u},{v},\n"),
    (",Our survey,\n,V1,V2\n", ",{u},{v}\n"),
    ("person1,person2\n", "{u},{v}\n"),
    ("u v\n", "{u} {v}\n"),
    ("Hero,Rival,Fights\n", "{u},{v},3\n"),
    ("source,target,note\n", '{u},{v},"two\nlines, and ""more"""\n'),
    ("source target\n------ ------\n", "{u} {v}\n"),
    ("", "source,target\n{u},{v}\n"),
]


@pytest.mark.parametrize("pairs", [NUMERIC_EDGES, NAMED_EDGES])
@pytest.mark.parametrize(("preamble", "row_format"), LAYOUTS)
def test_every_layout_parses_to_the_same_graph(preamble, row_format, pairs):
    graph = parse_graph(
        preamble + "".join(row_format.format(i=i, u=u, v=v) for i, (u, v) in enumerate(pairs, 1)), directed=False
    )
    assert get_edges(graph) == make_edge_set(*pairs)
    assert get_labels(graph) == ([1, 2, 30, 1400] if pairs is NUMERIC_EDGES else ["ann", "bob", "cy", "dee"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10 9\n-3 9\n", [-3, 9, 10]),
        (f"{2**63 - 1} {-(2**63)}\n0 {2**63 - 1}\n", [-(2**63), 0, 2**63 - 1]),
        (f"{10**30} 5\n", [5, 10**30]),
        ("2.000e+00 1.000e+01\n1.0 2\n", [1, 2, 10]),
        ("010 009\n009 100\n", ["009", "010", "100"]),
        ('"1,400",12\n12,1400\n', [12, 1400]),
        ("1.10 1.1\n", ["1.10", "1.1"]),
        ("s 2\n2 1\n1 t\n1 3\ns 1\n", ["s", "2", "1", "t", "3"]),
        ('"Lee, Ann",Bob Ray\nBob Ray,Cy\n', ["Lee, Ann", "Bob Ray", "Cy"]),
        ("Zoé,Ann Lee\nZoe\u0301,Ann\xa0Lee\n", ["Zoé", "Ann Lee"]),
        (b"Jos\xe9,Jos\xe8\n", ["Jos\\xe9", "Jos\\xe8"]),
        ("a b\nc d\n", ["a", "b", "c", "d"]),
        ("u v\nv w\n", ["u", "v", "w"]),
        ("node1 node2\nnode3 node4\n", ["node1", "node2", "node3", "node4"]),
        ("start end\nend zoo\n", ["start", "end", "zoo"]),
        ("p q 3 4\nq e 1 2\n", ["p", "q", "e"]),
        ("c d\nd e\n", ["c", "d", "e"]),
        ("1\t2\n2 3\n3\t4\n4\t5\n", [1, 2, 3, 4, 5]),
        ("1 2 3\n2 3 1\n3 1 2\n", [1, 2, 3]),
        ("7 7\n1 2\n", [1, 2, 7]),
        ("4 2\n1 2 9\n1 3 9\n", [1, 2, 3, 4]),
        ("5 6\n0 1\n0 2\n0 3\n1 2\n1 3\n2 3\n", [0, 1, 2, 3, 4]),
        ("4\n2\n0 1\n0 2\n", [0, 1, 2, 3]),
        ("# source target\n3 2\n1 2\n1 3\n", [1, 2, 3]),
    ],
)
def test_vertex_labels_are_parsed(text, expected):
    assert get_labels(parse_graph(text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n2 3\n4\n", "line 3: '4' is no edge"),
        ("1,2\n,3\n3,4\n", "line 2: ',3' is no edge"),
        ("1,2,5\n1,3,5\n3,4", "line 3: '3,4' is no edge of 3 cells"),
        ("a b\nb a\nb New York\n", "line 3: .* is no edge of 2 cells like the rest"),
        ("a,b\nb,a\nLee, Ann,b\n", "line 3: .* needs quotes"),
        ("1,2\n2,NA\n3,1\nNA,4\n", "line 2: .* missing value"),
        ("1 2\n2 3\n3 1\npage 1\n", "line 4: .* a comment among the numbers"),
        ("from,to\na,b\nTotal,1\n", "line 3: .* a total"),
        ("from,to\n#tag,ann\nann,bob\n", "line 2: .* may be a comment or an edge"),
        ("ann #one\n#one #two\n", "line 2: .* may be a comment or an edge"),
        ("(0, 0) (0, 1) {}\n(0, 0) (1, 0) {}\n", "line 1: .* more than a name"),
        ('node,neighbors\n1,"2,3"\n2,"1,3"\n3,"1,2"\n', "line 2: .* more than a name"),
        ("node,neighbors\nann,bob;cy\nbob,ann;cy\ncy,ann;bob\n", "line 2: .* more than a name"),
        ("Id,Label\n1,ann\n2,bob\n", "line 2: .* by the header's words"),
        (",e1,e2,e3\nann,1,0,2\nbob,3,1,1\n", "line 2: .* a row of a matrix"),
        ('from,to,note\na,b,"open\nb,c,x\n', "line 2: a quoted cell is not closed"),
        ("07 1\n7 2\n", "'07' and '7' may be one vertex or two"),
        ("1;2\n1.000;2\n", "'1' and '1.000' may be one vertex or two"),
        ("source,target\n", "no edges"),
        ("# nothing\n", "no edges"),
    ],
)
def test_malformed_or_ambiguous_edge_list_is_rejected(text, message):
    with pytest.raises(SpaceboundError, match=message):
        parse_graph(text)


def test_long_file_reports_line_numbers_and_can_switch_to_string_labels():
    edge_lines = "".join(f"{v} {v + 1}\n" for v in range(100_000))
    with pytest.raises(SpaceboundError, match="line 100002: '7' is no edge"):
        parse_graph(f"# a path\n{edge_lines}7\n")
    graph = parse_graph(f"{edge_lines}x 5\nx 6\n")
    assert (graph.n, graph.edges) == (100_002, 100_002)
    assert [graph.label(int(v)) for v in graph.input.neighbors(graph.vertex("x"))] == ["5", "6"]


@pytest.mark.parametrize("separator", [" ", ", "])
def test_long_file_with_string_labels_is_parsed(separator):
    header = f"source{separator}target\n"
    text = header + "".join(f"v{v}{separator}v{v + 1}\n" for v in range(90_000))
    graph = parse_graph(text + header)
    assert (graph.n, graph.edges, graph.label(90_001)) == (90_001, 90_000, "v90000")
    with pytest.raises(SpaceboundError, match=r"line 90002: .* a total"):
        parse_graph(f"{text}Total{separator}90000\n")


def test_long_leading_comment_block_is_skipped():
    assert get_labels(parse_graph(f"# {'x' * 100}\n" * 12_000 + "1,2\n")) == [1, 2]


def test_sparse_labels_are_numbered_in_ascending_order():
    pairs = [(v**3 * 1009, (v + 1) ** 3 * 1009) for v in range(6000)]
    graph = parse_graph("".join(f"{v} {u}\n" for u, v in reversed(pairs)))
    assert get_labels(graph) == [v**3 * 1009 for v in range(6001)]
    assert get_edges(graph) == make_edge_set(*pairs)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,1\nann,bob\nbob,cy\n", [("ann", "bob"), ("bob", "cy")]),
        ("0,1,2\nann,bob,1\nbob,cy,3\n", [("ann", "bob"), ("bob", "cy")]),
        (",0,1\n0,5,6\n1,6,7\n2,7,5\n", [(5, 6), (6, 7), (7, 5)]),
        ("0,1\n0,1\n1,2\n", [(0, 1), (1, 2)]),
        ("0 1\n1 2\n", [(0, 1), (1, 2)]),
    ],
)
def test_pandas_column_numbers_are_a_header_when_detectable(text, expected):
    assert get_edges(parse_graph(text, "edges.csv")) == make_edge_set(*expected)


@pytest.mark.parametrize("extra_cells", ["", ",0.25", ",2021-03-04 05:06:07", ",0.000000001", ",x"])
@pytest.mark.parametrize("last_label", ["70001", "070001", "+7", "-7", "7" * 19, "7" * 30])
def test_fast_path_preserves_label_spelling_like_the_slow_path(last_label, extra_cells):
    text = f"from,to{',other' * bool(extra_cells)}\n" + "".join(f"{v // 2},{v}{extra_cells}\n" for v in range(1, 300))
    graph = parse_graph(f"{text}5,{last_label}{extra_cells}\n{last_label},6{extra_cells}\n")
    assert (graph.n, graph.edges, str(graph.label(graph.vertex(last_label)))) == (301, 301, last_label)
