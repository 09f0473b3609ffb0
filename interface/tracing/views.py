"""Serializes the static parts of a trace for the page: the program with its layout, and the input."""

import base64
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from pygments.token import Comment, Keyword, Name, Number, String

from spacebound.inputs.graphs import Graph
from spacebound.inputs.sequences.sequence import InputSequence, LoadedInput
from spacebound.machine.ir.frame_layout import ProgramLayout, Slot
from spacebound.machine.ir.instructions import OperandKind, iter_typed_operands
from spacebound.machine.ir.listing_parser import is_listing
from spacebound.machine.ir.listing_writer import format_instruction
from spacebound.machine.sizes.intervals import VERTEX_RANGE
from spacebound.tracing.lexer import SpaceboundLexer
from spacebound.tracing.recorder import MAX_DISPLAYED_CELLS, format_truncated, serialize_integer

# A graph up to this size is included in full. For a larger one, the page has the matrix tiles that its windows read.
MAX_UNTILED_VERTICES = 64
_TILE_SIDE = 32
_MAX_TILES = 1000
_MAX_LABELS = 10_000
# For a word, an array or a stream, the page has the chunks of this length that its windows read.
SEQUENCE_CHUNK_LENGTH = 64

_TOKEN_STYLES = {
    Keyword: "keyword",
    String: "string",
    Comment: "comment",
    Number: "number",
    Name.Function: "function",
    Name.Builtin: "builtin",
}


def highlight_source(text: str) -> list[list[tuple[str, str]]]:
    """Tokenize `text`, and return a list of (style, text) pairs for each line."""
    if is_listing(text):
        return [[("", line)] for line in text.split("\n")]
    lines: list[list[tuple[str, str]]] = [[]]
    for _, token, value in SpaceboundLexer().get_tokens_unprocessed(text.rstrip("\n")):
        style = next((style for token_type, style in _TOKEN_STYLES.items() if token in token_type), "")
        first_segment, *later_segments = value.split("\n")
        lines[-1].append((style, first_segment))
        lines += [[(style, segment)] for segment in later_segments]
    return lines


def _serialize_slot(slot: Slot) -> dict[str, Any]:
    array_fields = (
        {"cells": serialize_integer(slot.cell_count), "first": serialize_integer(slot.index_bounds.lo)}
        if slot.index_bounds
        else {}
    )
    return {
        "name": slot.name,
        "width": slot.bounds.width,
        "bits": slot.bits,
        "lo": serialize_integer(slot.bounds.lo),
        "range": f"{slot.variable.range}"[:200],
        "bounds": str(slot.bounds),
        "tag": slot.variable.tag,
        "catalytic": slot.variable.catalytic,
        **array_fields,
        "byVertex": slot.variable.index_range == VERTEX_RANGE,
        "axes": [[serialize_integer(axis.lo), serialize_integer(axis.value_count)] for axis in slot.axes],
    }


def serialize_program(layout: ProgramLayout) -> dict[str, Any]:
    locations = [layout.entry_frame.function.location, *(instruction.location for _, instruction in layout.code)]
    file_indices = {file: index for index, file in enumerate(dict.fromkeys(location.file for location in locations))}
    sources, functions, code = layout.program.sources, [], []
    for frame in layout.frames.values():
        function = frame.function
        jump_targets = {
            target
            for instruction in function.code
            for kind, target in iter_typed_operands(instruction)
            if kind is OperandKind.LABEL
        }
        functions.append(
            {"name": function.name, "bits": frame.bits, "slots": [*map(_serialize_slot, frame.stored_slots)]}
        )
        code += [
            {
                "function": len(functions) - 1,
                "file": file_indices[instruction.location.file],
                "line": instruction.location.line,
                "text": format_instruction(instruction)[:200],
                "label": f"L{index}" if index in jump_targets else "",
            }
            for index, instruction in enumerate(function.code)
        ]
    return {
        "files": [
            {"name": file, "lines": highlight_source(sources[file]) if file in sources else None}
            for file in file_indices
        ],
        "functions": functions,
        "code": code,
        "globals": [*map(_serialize_slot, layout.globals.values())],
        "addressBits": layout.pc_bits,
        "baseBits": layout.base_bits,
        "shownCells": MAX_DISPLAYED_CELLS,
        "readsMatrix": any(instruction.op == "edge" for _, instruction in layout.code),
    }


def _encode_tile(graph: Graph, row: int, column: int, tile_size: int) -> str:
    """Encode a `tile_size` x `tile_size` block of the adjacency matrix in base64: row-major, high bit first."""
    entries = np.zeros((tile_size, tile_size), np.bool_)
    first_vertex = column * tile_size + 1
    for offset, u in enumerate(range(row * tile_size + 1, min(graph.n, (row + 1) * tile_size) + 1)):
        neighbors = graph.input.neighbors(u)
        entries[
            offset, neighbors[slice(*neighbors.searchsorted([first_vertex, first_vertex + tile_size]))] - first_vertex
        ] = True
    return base64.b64encode(np.packbits(entries).tobytes()).decode()


def serialize_graph(graph: Graph, vertices: Iterable[int], entries: Iterable[tuple[int, int]]) -> dict[str, Any]:
    """Serialize the labels of `vertices` and the tiles that contain `entries`. Both are in order of priority."""
    tile_size = graph.n if graph.n <= MAX_UNTILED_VERTICES else _TILE_SIDE
    accessed_tiles = dict.fromkeys([(0, 0), *(((u - 1) // tile_size, (v - 1) // tile_size) for u, v in entries)])
    tiles = list(islice(accessed_tiles, _MAX_TILES))
    block_indices = dict.fromkeys(block_index for tile in tiles for block_index in tile)
    axis_vertices = (
        block_index * tile_size + offset for block_index in block_indices for offset in range(1, tile_size + 1)
    )
    return {
        "n": graph.n,
        "edges": graph.edges,
        "directed": graph.input.directed,
        "side": tile_size,
        "tiles": {f"{row},{column}": _encode_tile(graph, row, column, tile_size) for row, column in tiles},
        "missing": len(accessed_tiles) - len(tiles),
        **_serialize_labels(graph, [*range(1, MAX_DISPLAYED_CELLS + 1), *vertices, *axis_vertices]),
    }


def serialize_sequence(
    sequence: InputSequence, declaration: str, vertices: Iterable[int], positions: Iterable[int]
) -> dict[str, Any]:
    """Serialize the chunks around `positions`, and the labels of `vertices`. `declaration` is the program's input."""
    length = len(sequence.input.values)
    chunk_indices = (
        (position - 1 + offset) // SEQUENCE_CHUNK_LENGTH
        for position in (1, *positions)
        for offset in (0, -SEQUENCE_CHUNK_LENGTH // 2, SEQUENCE_CHUNK_LENGTH // 2)
    )
    chunk_starts = [
        chunk_index * SEQUENCE_CHUNK_LENGTH
        for chunk_index in dict.fromkeys(chunk_indices)
        if 0 <= chunk_index * SEQUENCE_CHUNK_LENGTH < length
    ]
    chunks = {
        start // SEQUENCE_CHUNK_LENGTH: sequence.format_items(start, start + SEQUENCE_CHUNK_LENGTH)
        for start in islice(chunk_starts, _MAX_TILES)
    }
    return {
        "declared": declaration,
        "length": length,
        "perItem": 2 if sequence.item_kind == "edges" else 1,
        "side": SEQUENCE_CHUNK_LENGTH,
        "stretches": {chunk_index: [*map(format_truncated, texts)] for chunk_index, texts in chunks.items()},
        "missing": len(chunk_starts) - len(chunks),
        **_serialize_labels(sequence, [*range(1, MAX_DISPLAYED_CELLS + 1), *vertices]),
    }


def _serialize_labels(loaded_input: LoadedInput, vertices: Iterable[int]) -> dict[str, Any]:
    """Serialize the labels of `vertices`, or set `numbered` and omit them if each equals its vertex number."""
    valid_vertices = [v for v in dict.fromkeys(vertices) if 1 <= v <= loaded_input.n]
    is_numbered = all(loaded_input.label(v) == v for v in valid_vertices)
    labels = {} if is_numbered else {v: format_truncated(loaded_input.label(v)) for v in valid_vertices[:_MAX_LABELS]}
    return {"labels": labels, "numbered": is_numbered, "allLabels": is_numbered or len(labels) == len(valid_vertices)}
