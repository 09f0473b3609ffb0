"""A numbered graph round-trips through each writable format, and the files interoperate with other libraries."""

import networkx as nx
import numpy as np
import pytest
import scipy.io
from support.drivers.graphs import get_adjacency_matrix, get_arcs, get_labels, parse_graph

from spacebound.inputs.graphs import FORMATS, generate, load, write_graph
from spacebound.machine.errors import SpaceboundError

EDGE_LIST_FORMATS = ("edgelist", "csv", "tsv")
WRITABLE_FORMATS = [name for name, format in FORMATS.items() if format.writer_name]
LABELLED_FORMATS = [name for name, format in FORMATS.items() if format.supports_labels]


@pytest.mark.parametrize("format", WRITABLE_FORMATS)
@pytest.mark.parametrize("spec", ["cycle:n=3", "gnp:n=8,seed=1", "planted:n=67,k=9", "torus:n=25", "cycle:n=4200"])
def test_round_trip_without_a_file_suffix(spec, format, tmp_path):
    graph = generate(spec)
    assert write_graph(graph, tmp_path / "graph", format) == ()
    reloaded = load(tmp_path / "graph")
    assert (get_labels(reloaded), get_arcs(reloaded)) == (get_labels(graph), get_arcs(graph))
    assert len(reloaded.notes) == (format in (*EDGE_LIST_FORMATS, "matrix"))


@pytest.mark.parametrize("format", WRITABLE_FORMATS)
@pytest.mark.parametrize("text", ["p edge 7 1\ne 2 5\n", "p edge 3 0\n"])
def test_isolated_vertices_are_preserved_or_rejected(text, format, tmp_path):
    graph, path = parse_graph(text), tmp_path / f"graph{FORMATS[format].suffixes[0]}.gz"
    if format in EDGE_LIST_FORMATS:
        path.write_text("old")
        with pytest.raises(SpaceboundError, match="cannot hold the isolated vertex 1"):
            write_graph(graph, path)
        assert path.read_text() == "old"
    else:
        write_graph(graph, path)
        assert (load(path).format, load(path).n, get_arcs(load(path))) == (format, graph.n, get_arcs(graph))


@pytest.mark.parametrize("format", WRITABLE_FORMATS)
def test_arcs_are_preserved_or_rejected(format, tmp_path):
    graph, path = parse_graph("source target\n3 1\n3 2\n2 3\n4 1\n", directed=True), tmp_path / "graph"
    if FORMATS[format].supports_arcs:
        write_graph(graph, path, format)
        assert get_arcs(load(path)) == get_arcs(graph)
    else:
        with pytest.raises(SpaceboundError, match="cannot hold a directed graph"):
            write_graph(graph, path, format)


@pytest.mark.parametrize("format", LABELLED_FORMATS)
@pytest.mark.parametrize(
    "text",
    [
        'from,to\nzed,"#a, b"\nZoé,<&amp;>\n7,zed\n<&amp;>,zed\n',
        "from,to\nz,y\nx,w\nw,z\n",
        "-5 10\n10 3000\n",
        "02 01\n",
    ],
)
def test_labels_and_their_order_are_preserved(text, format, tmp_path):
    graph = parse_graph(text)
    assert write_graph(graph, tmp_path / "graph", format) == ()
    reloaded = load(tmp_path / "graph")
    assert (get_labels(reloaded), get_arcs(reloaded)) == (get_labels(graph), get_arcs(graph))


def test_format_limitations_are_reported(tmp_path):
    graph = parse_graph(
        "graph [ node [ id a ] node [ id b ] node [ id c ] edge [ source a target c ] edge [ source b target c ] ]"
    )
    assert "has no labels" in write_graph(graph, tmp_path / "graph.clq")[0]
    with pytest.raises(SpaceboundError, match="no order of the edges"):
        write_graph(graph, tmp_path / "graph.csv")
    with pytest.raises(SpaceboundError, match="implies no format"):
        write_graph(graph, tmp_path / "graph.xyz")


THIRD_PARTY_CODECS = {
    "graph6": (nx.read_graph6, nx.write_graph6),
    "sparse6": (nx.read_sparse6, nx.write_sparse6),
    "gml": (nx.read_gml, nx.write_gml),
    "graphml": (nx.read_graphml, nx.write_graphml),
    "pajek": (nx.read_pajek, nx.write_pajek),
    "mtx": (
        lambda path: nx.Graph(scipy.io.mmread(path, spmatrix=False)),
        lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph)),
    ),
    "npy": (lambda path: nx.Graph(np.load(path)), lambda graph, path: np.save(path, nx.to_numpy_array(graph))),
}


@pytest.mark.parametrize("format", THIRD_PARTY_CODECS)
def test_files_interoperate_with_other_libraries(format, tmp_path):
    (read_file, write_file), path = THIRD_PARTY_CODECS[format], tmp_path / f"graph{FORMATS[format].suffixes[0]}"
    for seed, n in enumerate([1, 2, *[4, 8, 16] * 8, 17, 62, 63, 64, 70]):
        graph = generate(f"gnp:n={n},p=min(1/2, 2/n),seed={seed}")
        write_graph(graph, path)
        assert (nx.to_numpy_array(read_file(path)) == get_adjacency_matrix(graph)).all()
        write_file(nx.Graph(get_adjacency_matrix(graph).astype(int)), path)
        assert np.array_equal(get_adjacency_matrix(load(path)), get_adjacency_matrix(graph))


@pytest.mark.parametrize("suffix", ["clq.b", "npy", "g6"])
def test_matrix_of_several_tiles_round_trips(suffix, tmp_path):
    graph = generate("planted:n=4201,k=300")
    write_graph(graph, tmp_path / f"graph.{suffix}")
    assert np.array_equal(load(tmp_path / f"graph.{suffix}").input.rows, graph.input.rows)


@pytest.mark.parametrize("format", ["sparse6", "metis", "dimacs", "mtx", "csv"])
def test_adjacency_lists_of_several_blocks_round_trip(format, tmp_path):
    graph = generate("regular:n=40000,d=6")
    write_graph(graph, tmp_path / "graph", format)
    reloaded = load(tmp_path / "graph")
    assert reloaded.format == format
    assert np.array_equal(reloaded.input.targets, graph.input.targets)


def test_a_planted_clique_fits_the_buffers_of_the_dimacs_tools(tmp_path):
    graph = generate("planted:n=3000,k=2500,p=0")
    write_graph(graph, tmp_path / "graph.clq.b")
    assert int((tmp_path / "graph.clq.b").read_bytes().split(b"\n")[0]) < 10_000
    write_graph(graph := generate("planted:n=300,k=200,p=0"), tmp_path / "graph.clq")
    comments = [line for line in (tmp_path / "graph.clq").read_text("ascii").splitlines() if line[0] == "c"]
    assert max(map(len, comments)) < 80
    assert [int(word) for line in comments for word in line.split()[3:]] == list(graph.planted)
