"""NumPy's `.npy`: a square adjacency matrix of any numeric type. It is streamed, and never unpickled."""

import math
import warnings
from tokenize import TokenError
from typing import BinaryIO

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic, write_array_header_1_0

from spacebound.inputs.graphs import bit_matrix
from spacebound.inputs.graphs.builder import ParsedGraph
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.iterators import iterate_bit_rows
from spacebound.inputs.graphs.objects import pack_dense_matrix, validate_matrix_shape
from spacebound.machine.errors import SpaceboundError


def parse_graph(stream: BinaryIO) -> ParsedGraph:
    try:
        with warnings.catch_warnings(action="ignore"):
            read_header = read_array_header_1_0 if read_magic(stream) == (1, 0) else read_array_header_2_0
            shape, fortran_order, dtype = read_header(stream)
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise SpaceboundError(f"not a valid .npy file: {str(error)[:200]}") from None
    n = validate_matrix_shape(shape, dtype)

    def read_rows(start: int, stop: int) -> np.ndarray:
        byte_count = math.prod((stop - start, n, dtype.itemsize))
        if len(data := stream.read(byte_count)) < byte_count:
            raise SpaceboundError(f"the file ends in row {start + len(data) // (n * dtype.itemsize) + 1:,} of {n:,}")
        return np.frombuffer(data, dtype).reshape(-1, n)

    return pack_dense_matrix(n, read_rows, transpose=fortran_order)


def write_graph(graph: Graph, stream: BinaryIO) -> None:
    write_array_header_1_0(stream, {"descr": "|b1", "fortran_order": False, "shape": (graph.n, graph.n)})
    for _, rows in iterate_bit_rows(graph.input):
        stream.write(bit_matrix.unpack_rows(rows, graph.n).data)
