"""A graph source keeps its declared directedness; a program for undirected graphs reads arcs as edges."""

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from support.drivers.commands import run_command, write_file

import spacebound
from spacebound.api.library import list_program_names, load_library_header

ARCS = nx.DiGraph([(2, 1), (3, 2), (1, 4)])
CYCLE = nx.DiGraph([(1, 2), (2, 1), (2, 3), (3, 1)])
ENDPOINTS = {"s": 1, "t": 3}


def run_reachability(graph, **options):
    result = spacebound.run("classic/reach_bfs", graph, ENDPOINTS, engine="reference", **options)
    return result.output[0], result.directed


@pytest.mark.parametrize("write_graph", [nx.write_graphml, nx.write_gml, nx.write_pajek])
def test_a_file_preserves_its_directedness(write_graph, tmp_path):
    write_graph(ARCS, path := tmp_path / "arcs")
    assert (run_reachability(path), run_reachability(path, directed=False)) == ((False, True), (True, False))
    write_graph(ARCS.to_undirected(), path)
    assert run_reachability(path) == (True, False)


def test_an_object_preserves_its_directedness():
    matrix = nx.to_numpy_array(ARCS, nodelist=[1, 2, 3, 4])
    for graph in ARCS, matrix, scipy.sparse.csr_array(matrix), spacebound.load(ARCS):
        assert (run_reachability(graph), run_reachability(graph, directed=False)) == ((False, True), (True, False))


@pytest.mark.parametrize("n", [70, 2100, 9000])
def test_a_symmetric_or_triangular_matrix_is_undirected(n):
    upper = scipy.sparse.triu(
        scipy.sparse.coo_array(([1] * 200, np.random.default_rng(n).integers(n, size=(2, 200))), (n, n)), 1
    )
    asymmetric = (upper + upper.T).tolil()
    asymmetric[upper.row[0], upper.col[0]] = 0
    edge_count = len(set(zip(upper.row, upper.col, strict=True)))
    for matrix, directed in (upper, False), (upper.T, False), (upper + upper.T, False), (asymmetric, True):
        for representation in [matrix] if n > 5000 else [matrix, matrix.astype(bool).toarray()]:
            graph = spacebound.load(representation)
            assert (graph.input.directed, graph.edges) == (directed, 2 * edge_count - 1 if directed else edge_count)
    assert spacebound.load(upper, directed=True).input.directed


def test_the_commands_report_the_directedness(tmp_path):
    path = write_file(tmp_path, "p sp 3 2\na 2 1 1\na 3 2 1\n", "arcs.gr")
    for flags, answer, directedness in ([], "false", "directed"), (["--undirected"], "true", "undirected"):
        completed = run_command("run", "classic/reach_bfs", path, "-p", "s=1", "-p", "t=3", *flags)
        assert completed.out.strip() == answer and f"; {directedness}" in completed.err
        assert f"({directedness})" in run_command("info", path, *flags).out


def test_a_program_for_undirected_graphs_reads_arcs_as_edges_with_a_note(tmp_path):
    loaded = spacebound.load(CYCLE)
    for graph in CYCLE, loaded:
        result = spacebound.run("classic/triangles", graph, engine="reference")
        assert (result.output, result.directed) == ([1], False)
        assert result.notes == ("Read 4 arcs as 3 undirected edges, since the program takes an undirected graph.",)
    assert loaded.edges == 4
    nx.write_graphml(CYCLE, path := tmp_path / "cycle.graphml")
    rows = spacebound.sweep(["classic/edges", "classic/triangles"], path, jobs=1, engine="reference")
    assert [str(row["output"]) for row in rows] == ["3", "1"]


def test_only_reachability_programs_in_the_library_accept_directed_graphs():
    directed_programs = {name for name in list_program_names() if str(load_library_header(name).input) == "graph"}
    assert "classic/reach_bfs" in directed_programs and all("reach" in name for name in directed_programs)


def test_a_program_that_reads_arcs_rejects_a_triangular_matrix(tmp_path):
    lower = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]])
    path = write_file(tmp_path, "0 0 0\n1 0 0\n0 1 0\n", "dag.matrix")
    for source in path, lower, scipy.sparse.csr_array(lower), spacebound.load(lower):
        with pytest.raises(spacebound.SpaceboundError, match=r"(?s)triangular.*--directed.*--undirected"):
            run_reachability(source)
        assert (run_reachability(source, directed=True), run_reachability(source, directed=False)) == (
            (False, True),
            (True, False),
        )
        assert spacebound.run("classic/edges", source, engine="reference").output == [2]
    assert run_reachability(np.eye(3)) == (False, False)
