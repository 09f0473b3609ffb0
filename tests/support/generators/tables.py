"""Export random graphs in the formats of pandas, NumPy, networkx, SciPy, igraph and R, and parse them back.

`python -m support.generators.tables REPETITIONS [SEED]`, from tests/, prints outcome counts and any misread file.
"""

import io
import itertools
import random
import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
from support.drivers.graphs import get_edges, get_labels, parse_graph

from spacebound.machine.errors import SpaceboundError

VERTEX_NAMES = [a + b + c for a in "BDKLMPRSTV" for b in ("a", "ei", "o", "u") for c in ("la", "mir", "nd", "ssa")]
LABEL_GENERATORS = {
    "from 0": lambda rng, n: list(range(n)),
    "from 1": lambda rng, n: list(range(1, n + 1)),
    "gapped": lambda rng, n: sorted(rng.sample(range(2, 20 * n), n)),
    "named": lambda rng, n: rng.sample(VERTEX_NAMES, n),
    "full names": lambda rng, n: [f"{name} {rng.choice(VERTEX_NAMES)}son" for name in rng.sample(VERTEX_NAMES, n)],
}
COLUMN_HEADERS = [("source", "target"), ("from", "to"), ("V1", "V2"), ("node_a", "node_b"), ("buyer", "seller"), (0, 1)]


class ExportedFile(NamedTuple):
    exporter: str
    text: str
    has_header: bool
    # "edges": the labels, without isolated vertices. "labels": with them. "order": only the vertices' order.
    preserved_data: str = "edges"


def generate_labelled_graph(rng, n, label_kind):
    unlabelled_graph = nx.gnp_random_graph(n, rng.choice([2 / n, 4 / n, 0.5]), rng.randrange(2**32))
    unlabelled_graph.add_edges_from([rng.sample(range(n), 2) for _ in range(2)])
    graph = nx.relabel_nodes(unlabelled_graph, dict(enumerate(LABEL_GENERATORS[label_kind](rng, n))))
    draw_weight = rng.choice([lambda: rng.randint(1, 9), lambda: round(rng.uniform(0.1, 5), 3)])
    nx.set_edge_attributes(graph, {edge: draw_weight() for edge in graph.edges}, "weight")
    return graph


def format_r_table(frame, separator=" ", quote=True, row_names=True, col_names=True, has_corner_cell=False):
    """Format `frame` as R's `write.table` does. `write.csv` corresponds to `separator=","` with `has_corner_cell`."""

    def format_cell(value):
        return (
            f'"{value}"'
            if quote and isinstance(value, str)
            else f"{value:g}"
            if isinstance(value, float)
            else str(value)
        )

    rows = [[str(name)] * row_names + list(row) for name, *row in frame.itertuples()]
    header = [""] * (has_corner_cell and row_names) + [str(name) for name in frame.columns]
    return "".join(separator.join(map(format_cell, row)) + "\n" for row in [header] * col_names + rows)


def _export_data_frame(variant, frame, rng, preserved_data, r_frame):
    for separator, index, header in itertools.product(",;\t ", (True, False), (True, False)):
        file_preserved_data = (
            "order"
            if preserved_data == "matrix" and not (index or header)
            else "labels"
            if preserved_data == "matrix"
            else preserved_data
        )
        has_header = header and (index or frame.columns[0] != 0)
        text = frame.to_csv(sep=separator, index=index, header=header, lineterminator="\n")
        yield ExportedFile(f"pandas {variant} {separator!r} {index=} {header=}", text, has_header, file_preserved_data)
        quote = rng.random() < 0.5 or separator == " "
        text = format_r_table(r_frame, separator, quote, index, header, has_corner_cell=separator in ",;")
        yield ExportedFile(f"R {variant} {separator!r} {index=} {header=}", text, header, file_preserved_data)


def _export_edge_tables(graph, rng):
    rows = list(graph.edges(data="weight"))
    if rng.random() < 0.5:
        rng.shuffle(rows)
    for weighted in False, True:
        endpoint_headers = rng.choice(COLUMN_HEADERS)
        frame = pd.DataFrame(rows, columns=[*endpoint_headers, 2 if endpoint_headers[0] == 0 else "weight"]).iloc[
            :, : 2 + weighted
        ]
        r_frame = frame.set_axis(range(1, len(rows) + 1)).rename(columns={0: "X1", 1: "X2", 2: "X3"})
        yield from _export_data_frame("edges", frame, rng, "edges", r_frame)
        yield ExportedFile("pandas reset_index", frame.reset_index().to_csv(index=False), True)
        yield ExportedFile("pandas saved twice", pd.read_csv(io.StringIO(frame.to_csv())).to_csv(), True)
        row_indices = sorted(rng.sample(range(3 * len(rows)), len(rows)))
        yield ExportedFile("pandas filtered", frame.set_axis(row_indices).to_csv(), True)
        yield ExportedFile("R filtered", format_r_table(r_frame.set_axis([row + 1 for row in row_indices])), True)
    gephi = pd.DataFrame(rows, columns=["Source", "Target", "Weight"]).assign(Type="Undirected", Label="")
    yield ExportedFile(
        "Gephi",
        gephi.reset_index(names="Id")[["Source", "Target", "Type", "Id", "Label", "Weight"]].to_csv(index=False),
        True,
    )
    isolated_rows = "".join(f"{v},\r\n" for v in nx.isolates(graph))
    edge_rows = "".join(f"{u},{v}\r\n" for u, v, _ in rows)
    yield ExportedFile("Excel", f"\ufeffOur survey,\r\n,\r\nFrom,To\r\n{edge_rows}{isolated_rows},\r\n", True, "labels")


def _export_matrices(graph, rng):
    for weight in None, "weight":
        frame = nx.to_pandas_adjacency(graph, weight=weight, dtype=float if weight else rng.choice([int, float, bool]))
        r_frame = frame.astype(float)
        yield from _export_data_frame("matrix", frame, rng, "matrix", r_frame)
        r_frame = r_frame.set_axis(range(1, len(graph) + 1)).set_axis([f"V{i + 1}" for i in range(len(graph))], axis=1)
        yield ExportedFile("R matrix without names", format_r_table(r_frame, ",", has_corner_cell=True), True, "order")
        yield ExportedFile(
            "R matrix without names", format_r_table(r_frame, row_names=rng.random() < 0.5), True, "order"
        )
        yield ExportedFile("Excel matrix with blanks", frame.astype(float).replace(0, np.nan).to_csv(), True, "labels")
        pairs = frame.stack().rename_axis(["ego", "alter"]).rename("tie").reset_index()
        yield ExportedFile("pandas stack", frame.stack().to_csv(), True, "labels")
        yield ExportedFile(
            "all pairs", pairs[pairs.ego != pairs.alter].to_csv(index=rng.random() < 0.5), True, "labels"
        )
        yield ExportedFile(
            "all pairs once", pairs[pairs.ego < pairs.alter].to_csv(index=False, header=False), False, "labels"
        )
        melted = pairs.set_axis(["Var1", "Var2", "Freq"], axis=1).set_axis(range(1, len(pairs) + 1))
        yield ExportedFile("R as.table", format_r_table(melted, ",", has_corner_cell=True), True, "labels")
        for delimiter, number_format in itertools.product(" ,", ("%d", "%.18e")):
            np.savetxt(text := io.StringIO(), np.ceil(frame.to_numpy(float)), number_format, delimiter)
            yield ExportedFile("NumPy matrix", text.getvalue(), False, "order")
        scipy.io.mmwrite(data := io.BytesIO(), nx.to_scipy_sparse_array(graph, weight=weight))
        yield ExportedFile("SciPy", data.getvalue().decode(), True, "order")


def _export_lists(graph, rng):
    def write_to_string(write, **options):
        write(graph, data := io.BytesIO(), **options)
        return data.getvalue().decode()

    has_spaces_in_names = any(" " in str(v) for v in graph)
    for delimiter in " ,\t":
        variant = f"{delimiter!r}" + " with spaces in names" * (has_spaces_in_names and delimiter == " ")
        for data in True, False, ["weight"]:
            yield ExportedFile(
                f"networkx edgelist {variant}",
                write_to_string(nx.write_edgelist, delimiter=delimiter, data=data),
                False,
            )
        yield ExportedFile(
            f"networkx adjlist {variant}", write_to_string(nx.write_adjlist, delimiter=delimiter), False, "labels"
        )
        yield ExportedFile(
            f"networkx multiline {variant}",
            write_to_string(nx.write_multiline_adjlist, delimiter=delimiter),
            False,
            "labels",
        )
    yield ExportedFile("colons", "".join(f"{v}: {', '.join(map(str, graph[v]))}\n" for v in graph), False, "labels")
    if not isinstance(next(iter(graph)), int):
        return
    for number_format, header in itertools.product(("%d", "%.18e"), ("", "source target")):
        np.savetxt(text := io.StringIO(), np.array(graph.edges), number_format, header=header)
        yield ExportedFile("NumPy edges", text.getvalue(), bool(header))
    yield ExportedFile(
        "SNAP",
        "# Undirected graph\n# FromNodeId\tToNodeId\n" + write_to_string(nx.write_edgelist, delimiter="\t", data=False),
        True,
    )
    yield ExportedFile(
        "KONECT",
        "% sym positive\n" + "".join(f"{u} {v}\t{w} 1700000000\n" for u, v, w in graph.edges(data="weight")),
        True,
    )


def _export_with_igraph(graph, directory):
    igraph_graph, path = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name"), Path(directory, "graph")
    igraph_graph.vs["name"] = [str(name) for name in igraph_graph.vs["name"]]
    formats = {"adjacency": "order", "ncol": "edges", "lgl": "labels", "dot": "labels", "leda": "labels"}
    for format_name, preserved_data in formats.items():
        if not (format_name in ("ncol", "lgl") and " " in igraph_graph.vs["name"][0]) and (
            format_name != "dot" or len(graph) < 8
        ):
            igraph_graph.write(str(path), format_name)
            yield ExportedFile(f"igraph {format_name}", path.read_text("utf-8"), False, preserved_data)


def export_all_formats(graph, rng, directory):
    with warnings.catch_warnings(action="ignore"):
        return [
            *_export_edge_tables(graph, rng),
            *_export_matrices(graph, rng),
            *_export_lists(graph, rng),
            *_export_with_igraph(graph, directory),
        ]


def is_same_graph(graph, exported_file, parsed_graph):
    label_map = (
        dict(zip(get_labels(parsed_graph), graph, strict=False)) if exported_file.preserved_data == "order" else {}
    )
    vertices = {str(v) for v in graph if exported_file.preserved_data != "edges" or graph.degree(v)}
    actual_edges = {frozenset(str(label_map.get(v, v)) for v in edge) for edge in get_edges(parsed_graph)}
    expected_edges = {frozenset(map(str, edge)) for edge in graph.edges}
    return (
        parsed_graph.n == len(vertices)
        and {str(label_map.get(v, v)) for v in get_labels(parsed_graph)} == vertices
        and actual_edges == expected_edges
    )


def parse_suggested_options(error):
    """Yield the options of each layout that `error` suggests, with its vertex and edge counts."""
    for option, value, negation, n, m in re.findall(
        r"\n  --(\w+) (\S+) --(no-)?header: ([\d,]+) vert\w+, ([\d,]+) edge", str(error)
    ):
        yield {option: value, "header": not negation}, (int(n.replace(",", "")), int(m.replace(",", "")))


def matches_networkx_output(text, parsed_graph):
    """Return whether networkx writes exactly `text` for `parsed_graph`, with its edges in the order of `text`."""
    delimiter = "\t" if "\t" in text else " "
    rows = [line.split(delimiter) for line in text.splitlines()]
    if {*map(len, rows)} not in ({2}, {3}):
        return False
    networkx_graph = nx.DiGraph()
    networkx_graph.add_nodes_from(row[0] for row in rows)
    networkx_graph.add_edges_from((u, v, dict(zip(["weight"], weight, strict=False))) for u, v, *weight in rows)
    nx.write_edgelist(networkx_graph, data := io.BytesIO(), delimiter=delimiter, data=["weight"])
    has_same_edges = {frozenset(map(str, edge)) for edge in get_edges(parsed_graph)} == {
        *map(frozenset, networkx_graph.edges)
    }
    return data.getvalue().decode() == text and has_same_edges and len(networkx_graph) == parsed_graph.n


def classify_round_trip(graph, exported_file):
    try:
        parsed_graph = parse_graph(exported_file.text)
        if is_same_graph(graph, exported_file, parsed_graph):
            return "read"
        return (
            "ambiguous"
            if matches_networkx_output(exported_file.text, parsed_graph)
            and "not column numbers" in parsed_graph.notes[0]
            else "misread"
        )
    except SpaceboundError as error:
        suggestions = [
            (parse_graph(exported_file.text, **options), size) for options, size in parse_suggested_options(error)
        ]
        assert all((parsed_graph.n, parsed_graph.edges) == size for parsed_graph, size in suggestions), exported_file
        return (
            "suggested"
            if any(is_same_graph(graph, exported_file, parsed_graph) for parsed_graph, _ in suggestions)
            else "refused"
        )


def run_round_trips(sizes, seed=0):
    """Yield each exported file, its graph's vertex count, and the outcome of parsing it.

    The outcome is "ambiguous" if the file is also the plain edge list of another graph, and "suggested" if the parser
    raises an error that suggests the correct options.
    """
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as directory:
        for n, label_kind in zip(sizes, itertools.cycle(LABEL_GENERATORS)):
            graph = generate_labelled_graph(rng, n, label_kind)
            for exported_file in export_all_formats(graph, rng, directory):
                yield exported_file, n, classify_round_trip(graph, exported_file)


if __name__ == "__main__":
    repetitions, *seed = map(int, sys.argv[1:])
    outcome_counts, exporter_counts = Counter(), Counter()
    for exported_file, n, outcome in run_round_trips([3, 4, 5, 7, 9, 11, 14, 20, 30] * repetitions, *seed):
        outcome_counts[
            "n > 10" if n > 10 else "n <= 10", "header" if exported_file.has_header else "no header", outcome
        ] += 1
        if outcome in ("misread", "ambiguous") or (outcome != "read" and n > 10):
            exporter_counts[outcome, exported_file.exporter] += 1
            if exporter_counts[outcome, exported_file.exporter] == 1:
                print(outcome, n, exported_file.exporter, repr(exported_file.text[:150]))
    for counts in exporter_counts, outcome_counts:
        print(*(f"{count:6} {key}" for key, count in sorted(counts.items())), sep="\n")
