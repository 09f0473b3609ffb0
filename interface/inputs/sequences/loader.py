"""Load a user-supplied source as the input type that a program declares: a graph, a word, an array or a stream."""

import io
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError

import attrs
import numpy as np

from spacebound.inputs import graphs
from spacebound.inputs.arguments import Params, bind_sizes_at
from spacebound.inputs.graphs.builder import build_graph
from spacebound.inputs.graphs.generators import NO_VARIABLES, parse_spec
from spacebound.inputs.graphs.limits import InputLocation, attach_source_name
from spacebound.inputs.graphs.loader import check_direction, read_stream
from spacebound.inputs.graphs.options import DEFAULT_READ_OPTIONS, ReadOptions
from spacebound.inputs.sequences import generators, numbers, words
from spacebound.inputs.sequences.edge_stream import EdgeOrderRecorder, parse_edge_pairs
from spacebound.inputs.sequences.number_files import read_numbers
from spacebound.inputs.sequences.numbers import RangeFunction
from spacebound.inputs.sequences.sequence import InputSequence, ItemKind, LoadedInput
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.frame_layout import Bounds, evaluate_range
from spacebound.machine.ir.program import InputType, Program
from spacebound.machine.sizes.expressions import Rational, Size

# The item kind for each spec name, the text before the colon.
SPEC_ITEM_KINDS: dict[str, ItemKind] = {
    "word": "symbols",
    "random_word": "symbols",
    "array": "numbers",
    "random_array": "numbers",
}

_INPUT_DESCRIPTIONS: dict[ItemKind, str] = {"symbols": "a word", "numbers": "an array", "edges": "a graph"}
_INPUT_USAGE_HINTS: dict[ItemKind, str] = {
    "symbols": "a file, word:SYMBOLS or random_word:n=100",
    "numbers": "a file, array:3,1,2 or random_array:n=100 (in Python, also a list)",
    "edges": "a file, or a generator such as gnp:n=100",
}


@attrs.frozen
class FileContent:
    """The name and bytes of a file that has already been read."""

    name: str
    data: bytes = attrs.field(repr=False)


def split_sequence_spec(source: object) -> tuple[str, str] | None:
    """Split a spec such as `word:0011` into its name and the text after the colon. Return None for any other source."""
    name, colon, argument_text = source.partition(":") if isinstance(source, str) else ("", "", "")
    return (name.strip().lower(), argument_text) if colon and name.strip().lower() in SPEC_ITEM_KINDS else None


def is_input_spec(source: object) -> bool:
    """Whether `source` is an inline sequence or a generator spec, rather than a path."""
    return bool(split_sequence_spec(source)) or (isinstance(source, str) and graphs.is_generator_spec(source))


def parse_spec_arguments(spec: str) -> dict[str, tuple[Size, ...]]:
    """Return a generator's arguments, validated but not evaluated. `word:` and `array:` have none."""
    match split_sequence_spec(spec):
        case None:
            return parse_spec(spec)[1]
        case "random_word" | "random_array", text:
            return generators.parse_sequence_arguments(text)
    return {}


def get_example_spec(input_type: InputType) -> str:
    """Return the spec of a small input of `input_type`."""
    generator = {"symbols": "random_word", "numbers": "random_array", "edges": "gnp"}[_get_expected_kind(input_type)]
    return f"{generator}:n=10,seed=1"


def _get_expected_kind(input_type: InputType) -> ItemKind:
    return "symbols" if input_type.alphabet else "numbers" if input_type.values else "edges"


def _detect_source_kind(source: object) -> ItemKind | None:
    """Return the item kind of `source`, or None if it depends on the content."""
    if isinstance(source, InputSequence):
        return source.item_kind
    if spec := split_sequence_spec(source):
        return SPEC_ITEM_KINDS[spec[0]]
    return "edges" if isinstance(source, graphs.Graph) or is_input_spec(source) else None


def _make_kind_error(input_type: InputType, cause: str) -> SpaceboundError:
    kind = f"{'an' if str(input_type)[0] in 'au' else 'a'} {input_type}"
    return SpaceboundError(
        f"the program reads {kind}, and {cause}; give {_INPUT_USAGE_HINTS[_get_expected_kind(input_type)]}"
    )


def check_input_kind(input_type: InputType, source: object) -> None:
    if (source_kind := _detect_source_kind(source)) and source_kind != _get_expected_kind(input_type):
        raise _make_kind_error(input_type, f"this input is {_INPUT_DESCRIPTIONS[source_kind]}")


def load_input(
    program: Program,
    source: object,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    params: Params | None = None,
    variables: Mapping[str, Rational] = NO_VARIABLES,
) -> LoadedInput:
    """Load `source` for `program`. An array's range may depend on `params`; they and a spec may use `variables`."""
    input_type = program.input
    check_input_kind(input_type, source)
    if input_type.has_vertices:
        return _load_graph_input(input_type, source, options, variables)

    def compute_range(n: int) -> Bounds:
        assert input_type.values
        return evaluate_range(input_type.values, bind_sizes_at(program, n, params, variables))

    if isinstance(source, FileContent | os.PathLike) or (isinstance(source, str) and not split_sequence_spec(source)):
        file = source if isinstance(source, FileContent) else read_file(input_type, source)
        with attach_source_name(file.name):
            return _parse_sequence_file(input_type, file.data, options, compute_range)
    with attach_source_name(_format_source_name(source)):
        sequence = _load_inline_sequence(input_type, source, variables, compute_range)
        if input_type.alphabet:
            words.check_symbols(sequence, input_type.alphabet)
        else:
            numbers.check_numbers(sequence, compute_range)
        return sequence


def _format_source_name(source: object) -> str:
    if not isinstance(source, str):
        return "the input"
    return source if len(source) <= 40 else f"{source[:40]}..."


def _load_graph_input(
    input_type: InputType, source: object, options: ReadOptions, variables: Mapping[str, Rational]
) -> LoadedInput:
    if isinstance(source, InputSequence):
        if input_type.edges:
            return source
        source = source.graph
    recorder = EdgeOrderRecorder()
    builder = recorder.build_graph if input_type.edges else build_graph
    if isinstance(source, FileContent):
        with attach_source_name(source.name):
            graph = read_stream(io.BytesIO(source.data), source.name, options, builder)
    elif input_type.edges and isinstance(source, list | tuple):
        graph = builder(parse_edge_pairs(source), "list", options.directed)
    else:
        # A graph object is a set of edges, and has no order to preserve.
        graph = graphs.read_graph(
            source, options, variables, builder if isinstance(source, str | os.PathLike) else build_graph
        )
    if input_type.undirected:
        return graphs.make_undirected(graph, ", since the program takes an undirected graph")
    if input_type.edges:
        return recorder.build_edge_stream(graph)
    check_direction(graph, source.name if isinstance(source, FileContent) else source, "the program reads arcs")
    return graph


def _load_inline_sequence(
    input_type: InputType, source: object, variables: Mapping[str, Rational], compute_range: RangeFunction
) -> InputSequence:
    match split_sequence_spec(source):
        case "word", text:
            return words.word(text)
        case "array", text:
            return numbers.convert_array_object(
                re.split(r"\s*,\s*|\s+", item_text) if (item_text := text.strip("[], ")) else []
            )
        case "random_word", text:
            return generators.generate_random_word(text, variables, input_type.alphabet)
        case "random_array", text:
            return generators.generate_random_array(text, variables, compute_range)
    if isinstance(source, InputSequence):
        return source
    if input_type.alphabet:
        raise _make_kind_error(input_type, f"this is a {type(source).__name__}")
    return numbers.convert_array_object(source)


def read_file(input_type: InputType, source: str | os.PathLike[str]) -> FileContent:
    if source == "-":
        return FileContent("standard input", sys.stdin.buffer.read())
    path = os.fsdecode(source)
    if not os.path.exists(path):
        raise _make_kind_error(input_type, f"there is no file {path[:100]!r}")
    try:
        return FileContent(path, Path(path).read_bytes())
    except OSError as error:
        raise SpaceboundError(f"{path}: cannot read it: {error.strerror or error}") from None


def decode_utf8(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        location = InputLocation("", data.count(b"\n", 0, error.start) + 1)
        raise SpaceboundError("this is not UTF-8 text; save the file as UTF-8, uncompressed", location) from None


def _parse_sequence_file(
    input_type: InputType, data: bytes, options: ReadOptions, compute_range: RangeFunction
) -> InputSequence:
    if input_type.values and data.startswith(np.lib.format.MAGIC_PREFIX):
        try:
            sequence = numbers.convert_array_object(np.load(io.BytesIO(data), allow_pickle=False))
        except (ValueError, EOFError, SyntaxError, TypeError, TokenError) as error:
            raise SpaceboundError(f"not a .npy file of numbers: {str(error)[:200]}") from None
        numbers.check_numbers(sequence, compute_range)
        return sequence
    text = decode_utf8(data)
    if input_type.alphabet:
        sequence = words.read_word(text, input_type.alphabet, options.header)
    else:
        sequence = read_numbers(text, options, compute_range)
    return sequence if sequence.n else attrs.evolve(sequence, notes=("The file holds nothing, so the input is empty.",))
