"""`spacebound gen`: write a generated input to a file, or convert a graph to another format."""

import sys
from argparse import ArgumentParser, Namespace

from spacebound.cli import options
from spacebound.files import check_no_overwrite, write_atomically
from spacebound.machine.errors import SpaceboundError
from spacebound.text import escape_control_characters, format_quantity
lazy from spacebound.cli.input_loader import load_input_argument
lazy from spacebound.inputs import graphs
lazy from spacebound.inputs.graphs.loader import check_direction
lazy from spacebound.inputs.sequences.sequence import InputSequence


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", metavar="INPUT", help="a generator (planted:n=4096,k=2048,seed=1), a file, or -")
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="its name implies the format (DIMACS on -)")
    parser.add_argument("--format", metavar="F", help="the format to write, if FILE's name does not imply it")
    options.add_graph_options(parser, "--input-format")
    parser.add_argument("--answer", metavar="FILE", help="also write the planted clique here, one vertex a line")
    options.add_for_program_option(parser)


def _write_text(text: str, file: str) -> None:
    if file == "-":
        print(text, end="")
    else:
        with write_atomically(file) as stream:
            stream.write(text.encode())


def main(args: Namespace) -> int:
    check_no_overwrite([args.output, args.answer], [args.graph, *filter(None, [args.for_program])])
    loaded_input = load_input_argument(args)
    if args.answer and loaded_input.planted is None:
        raise SpaceboundError("--answer needs a graph with a planted clique, such as planted:n=100,k=20")
    if isinstance(loaded_input, InputSequence):
        if args.format or args.output.lower().endswith((".npy", *graphs.formats.COMPRESSION_MODULES)):
            raise SpaceboundError("a word or an array is written as plain text; name a file such as input.txt")
        _write_text(loaded_input.format_file_text(), args.output)
        if args.output != "-":
            length = format_quantity(loaded_input.n, loaded_input.item_kind[:-1])
            print(f"wrote {escape_control_characters(args.output)}: {length}", file=sys.stderr)
        return 0
    check_direction(loaded_input, args.graph, "the output would record one direction")
    conversion_notes = graphs.write_graph(loaded_input, args.output, args.format)
    if args.answer:
        check_no_overwrite([args.output, args.answer])
        _write_text("".join(f"{loaded_input.label(v)}\n" for v in sorted(loaded_input.planted or ())), args.answer)
    for note in (*loaded_input.notes, *conversion_notes):
        print(f"note: {escape_control_characters(note)}", file=sys.stderr)
    if args.output != "-":
        edges = format_quantity(loaded_input.edges, "arc" if loaded_input.input.directed else "edge")
        vertices = format_quantity(loaded_input.n, "vertex", "vertices")
        print(f"wrote {escape_control_characters(args.output)}: {vertices}, {edges}", file=sys.stderr)
    return 0
