"""The registry of graph file formats. Each format's module has its reader and writer, and is imported on first use."""

from importlib import import_module
from pathlib import PurePath
from typing import Any

import attrs

from spacebound.machine.errors import SpaceboundError


@attrs.frozen
class GraphFormat:
    module_name: str
    suffixes: tuple[str, ...]
    writer_name: str | None = "write_graph"
    supports_labels: bool = False
    supports_arcs: bool = True

    def load_function(self, name: str) -> Any:
        return getattr(import_module(f"{__name__}.{self.module_name}"), name)


# The table formats share one reader, `graphs.tables.reader`.
TABLE_MODULE = "table_writers"
FORMATS = {
    "dimacs": GraphFormat("dimacs", (".clq", ".col", ".dimacs")),
    "dimacs-binary": GraphFormat("dimacs_binary", (".b",), supports_arcs=False),
    "pace": GraphFormat("dimacs", (".gr",), writer_name="write_pace", supports_arcs=False),
    "edgelist": GraphFormat(
        TABLE_MODULE, (".txt", ".edges", ".edgelist", ".el"), writer_name="write_edge_list", supports_labels=True
    ),
    "csv": GraphFormat(TABLE_MODULE, (".csv",), writer_name="write_csv", supports_labels=True),
    "tsv": GraphFormat(TABLE_MODULE, (".tsv",), writer_name="write_tsv", supports_labels=True),
    "mtx": GraphFormat("matrix_market", (".mtx",)),
    "graph6": GraphFormat("graph6", (".g6", ".graph6"), supports_arcs=False),
    "sparse6": GraphFormat("graph6", (".s6", ".sparse6"), writer_name="write_sparse6", supports_arcs=False),
    "metis": GraphFormat("metis", (".graph", ".metis"), supports_arcs=False),
    "graphml": GraphFormat("graphml", (".graphml",), supports_labels=True),
    "gml": GraphFormat("gml", (".gml",), supports_labels=True),
    "pajek": GraphFormat("pajek", (".net", ".paj"), supports_labels=True),
    "matrix": GraphFormat(TABLE_MODULE, (".matrix",), writer_name="write_matrix"),
    "adjlist": GraphFormat(TABLE_MODULE, (".adjlist",), writer_name=None),
    "dot": GraphFormat("dot", (".dot", ".gv"), writer_name=None),
    "npy": GraphFormat("npy", (".npy",)),
}
COMPRESSION_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def normalize_format_name(format: str) -> str:
    if format.lower() not in FORMATS:
        raise SpaceboundError(f"there is no format {format!r}; choose from {', '.join(FORMATS)}")
    return format.lower()


def find_format_by_suffix(path: str) -> str | None:
    file_path = PurePath(path.lower())
    suffix = file_path.with_suffix("").suffix if file_path.suffix in COMPRESSION_MODULES else file_path.suffix
    return next((name for name, format in FORMATS.items() if suffix in format.suffixes), None)
