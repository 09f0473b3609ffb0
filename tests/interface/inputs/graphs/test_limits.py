"""A header or a generator spec whose graph exceeds the memory limit is rejected before allocation."""

import io
import tracemalloc

import numpy as np
import pytest
from support.drivers.graphs import parse_graph

from spacebound.inputs.graphs import generate, load, write_graph
from spacebound.machine.errors import LimitError


@pytest.fixture(autouse=True)
def memory_limit_4_gib(monkeypatch):
    monkeypatch.setattr("spacebound.inputs.graphs.limits.get_memory_limit", lambda: 2**32)


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def build_npy_header(n):
    np.lib.format.write_array_header_1_0(
        stream := io.BytesIO(), {"descr": "|b1", "fortran_order": False, "shape": (n, n)}
    )
    return stream.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        "p edge 2000000000 1\ne 1 2\n",
        "p edge 99999999999999999999 1\n",
        "p edge 1000000 100000000000\n",
        f"p edge {'9' * 5000} 1\n",
        b"16\np edge 200000 1\n",
        "%%MatrixMarket matrix coordinate pattern general\n2000000000 2000000000 1\n1 2\n",
        "*Vertices 2000000000\n*Edges\n",
        "~~~~~~~~",
        "~~???~~~",
        ":~~@?????",
        "2000000000\n1 2\n1 3\n",
        "graph " + "{" * 2000,
        build_npy_header(10**6),
        "graph [ " + "a [ " * 2000,
        "<graphml>" + "<a>" * 2000,
    ],
    ids=lambda data: repr(data[:30]),
)
def test_oversized_file_is_rejected_before_allocation(data):
    def assert_rejected():
        with pytest.raises(LimitError):
            parse_graph(data)

    assert measure_peak_bytes(assert_rejected) < 2**24


@pytest.mark.parametrize(
    "spec",
    [
        "planted:n=200000,k=5",
        "planted:n=10**6,k=n,p=0",
        "gnp:n=2**2**20",
        "gnp:n=2**2**2**2**2**2",
        "gnp:n=10**7,p=1/1000",
        "regular:n=10**8",
        "clusters:n=10**8,c=n",
        "cycle:n=10**9",
        "torus:n=10**9",
    ],
)
def test_oversized_generator_spec_is_rejected_before_allocation(spec):
    def assert_rejected():
        with pytest.raises(LimitError):
            generate(spec)

    assert measure_peak_bytes(assert_rejected) < 2**24


def test_line_longer_than_the_limit_is_rejected(monkeypatch):
    monkeypatch.setattr("spacebound.inputs.graphs.formats.text.MAX_LINE_LENGTH", 2**20)
    with pytest.raises(LimitError, match="line 3: a line may have"):
        parse_graph("p edge 2 1\ne 1 2\nc " + "x" * 2**21)


@pytest.mark.parametrize("suffix", ["clq.b", "npy"])
def test_dense_graph_needs_less_than_twice_its_bit_matrix(suffix, tmp_path):
    path, matrix_bytes = tmp_path / f"graph.{suffix}", 12288**2 // 8
    assert measure_peak_bytes(lambda: write_graph(generate("planted:n=12288,k=100"), path)) < 2 * matrix_bytes
    assert measure_peak_bytes(lambda: load(path)) < 2 * matrix_bytes
    path.unlink()
