"""`spacebound info`: print statistics of a parsed input and, optionally, a graph's spectral gap and conductance."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from spacebound.api.results.rows import format_row
from spacebound.cli import options
from spacebound.cli.input_loader import load_input_argument
from spacebound.inputs import graphs
from spacebound.inputs.graphs import metrics
from spacebound.inputs.sequences.sequence import InputSequence
from spacebound.machine.errors import SpaceboundError
from spacebound.text import format_quantity

_MAX_DISPLAYED_PARTS = _MAX_DISPLAYED_ITEMS = 20


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input_argument(parser)
    parser.add_argument(
        "--mixing",
        "--gap",
        "--conductance",
        action="store_true",
        help="also measure the lazy walk's spectral gap and the conductance, of the graph and each generated part",
    )
    options.add_for_program_option(parser)
    options.add_json_option(parser)


def _compute_graph_statistics(graph: graphs.Graph, mixing: bool) -> dict[str, Any]:
    degrees = graph.input.degrees
    stats: dict[str, Any] = {
        "vertices": graph.n,
        "edges": graph.edges,
        "format": graph.format,
        "directed": graph.input.directed,
        "min_degree": int(degrees.min()),
        "max_degree": int(degrees.max()),
        "notes": list(graph.notes),
    }
    if graph.planted is not None:
        stats["planted"] = [graph.label(v) for v in graph.planted]
    if graph.parts is not None:
        stats["parts"] = [{"vertices": size} for size in np.bincount(graph.parts).tolist()]
    if mixing:
        graph_mixing = stats["spectral_gap"], stats["inner_conductance"] = metrics.measure_mixing(graph)
        for part_index, conductance in enumerate(graphs.compute_conductances(graph)):
            gap, inner = metrics.measure_mixing(graph, part_index) if len(stats["parts"]) > 1 else graph_mixing
            stats["parts"][part_index] |= {"conductance": conductance, "spectral_gap": gap, "inner_conductance": inner}
    return stats


def _format_graph_statistics(stats: dict[str, Any]) -> Iterator[str]:
    yield format_row("vertices", f"{stats['vertices']:,}")
    yield format_row("edges", f"{stats['edges']:,}" + (" (directed)" if stats["directed"] else " (undirected)"))
    yield format_row(
        "out-degrees" if stats["directed"] else "degrees", f"{stats['min_degree']:,} to {stats['max_degree']:,}"
    )
    yield format_row("format", stats["format"])
    yield from (format_row("note", note) for note in stats["notes"])
    if "planted" in stats:
        yield format_row("planted", f"a clique of {format_quantity(len(stats['planted']), 'vertex', 'vertices')}")
    if "spectral_gap" in stats:
        yield format_row("mixing", f"the lazy walk's spectral gap is {stats['spectral_gap']} (measured)")
        yield format_row("", f"the graph's conductance is {stats['inner_conductance']}")
    parts = stats.get("parts", [])
    for number, part in enumerate(parts[:_MAX_DISPLAYED_PARTS], 1):
        yield format_row(f"part {number}", format_quantity(part["vertices"], "vertex", "vertices"))
        if "conductance" in part:
            conductances = f"outer conductance {part['conductance']:.3g}, inner {part['inner_conductance']}"
            yield format_row("", f"{conductances}, spectral gap inside {part['spectral_gap']}")
    if len(parts) > _MAX_DISPLAYED_PARTS:
        yield format_row("", f"and {len(parts) - _MAX_DISPLAYED_PARTS:,} more parts, which --json lists")
    if parts and "spectral_gap" in stats:
        inner, outer = min(part["inner_conductance"].low for part in parts), max(part["conductance"] for part in parts)
        yield format_row(
            "clustering", f"the parts are a ({len(parts)}, {inner:.3g}, {outer:.3g})-clustering (measured)"
        )


def _compute_sequence_statistics(sequence: InputSequence) -> dict[str, Any]:
    decode_item = chr if sequence.item_kind == "symbols" else int
    distinct = np.unique(sequence.input.values).tolist()
    return {
        "n": sequence.n,
        "holds": sequence.item_kind,
        "distinct": len(distinct),
        "least": decode_item(distinct[0]) if distinct else None,
        "greatest": decode_item(distinct[-1]) if distinct else None,
        "first": [*map(decode_item, sequence.input.values[:_MAX_DISPLAYED_ITEMS].tolist())],
        "notes": list(sequence.notes),
    }


def _format_sequence_statistics(stats: dict[str, Any]) -> Iterator[str]:
    yield format_row(stats["holds"], f"{stats['n']:,}")
    if stats["n"]:
        yield format_row("distinct", f"{stats['distinct']:,}, from {stats['least']!r} to {stats['greatest']!r}")
        prefix = ("" if stats["holds"] == "symbols" else " ").join(map(str, stats["first"]))
        yield format_row("start", f"{prefix} ..." if stats["n"] > _MAX_DISPLAYED_ITEMS else prefix)
    yield from (format_row("note", note) for note in stats["notes"])


def main(args: Namespace) -> int:
    loaded_input = load_input_argument(args)
    if not isinstance(loaded_input, InputSequence):
        stats, format_lines = _compute_graph_statistics(loaded_input, args.mixing), _format_graph_statistics
    elif args.mixing:
        raise SpaceboundError("--mixing measures a graph, and this input is not a graph")
    else:
        stats, format_lines = _compute_sequence_statistics(loaded_input), _format_sequence_statistics
    if args.json:
        options.print_json(stats, default=attrs.asdict)
    else:
        print("\n".join(format_lines(stats)))
    return 0
