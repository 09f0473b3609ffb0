"""Load the input of `info` and `gen`: a graph, unless `--for` names a program that declares another input type."""

from argparse import Namespace

from spacebound.cli import options
from spacebound.inputs import graphs
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.sequences.loader import load_input, split_sequence_spec
from spacebound.inputs.sequences.sequence import InputSequence, LoadedInput
from spacebound.machine.errors import SpaceboundError
lazy from spacebound.api.library import load_program


def load_input_argument(args: Namespace) -> LoadedInput:
    if args.for_program is None:
        if split_sequence_spec(args.graph) or args.params:
            raise SpaceboundError("a program declares its symbols or numbers, and its parameters: add --for PROGRAM")
        return graphs.load(args.graph, **options.get_read_keywords(args))

    read_options = ReadOptions(**options.get_read_keywords(args))
    loaded_input = load_input(load_program(args.for_program), args.graph, read_options, options.parse_params(args))
    return loaded_input.graph if isinstance(loaded_input, InputSequence) and loaded_input.graph else loaded_input
