"""Read, generate and write graphs. Files, generators and other libraries' objects are converted to `Graph`."""

from spacebound.inputs.graphs.builder import make_undirected
from spacebound.inputs.graphs.formats import FORMATS
from spacebound.inputs.graphs.generators import GENERATORS, generate, is_generator_spec
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.loader import load, read_graph
from spacebound.inputs.graphs.metrics import SpectralGap, compute_conductances, compute_spectral_gap
from spacebound.inputs.graphs.writer import write_graph

__all__ = [
    "FORMATS",
    "GENERATORS",
    "Graph",
    "SpectralGap",
    "compute_conductances",
    "compute_spectral_gap",
    "generate",
    "is_generator_spec",
    "load",
    "make_undirected",
    "read_graph",
    "write_graph",
]
