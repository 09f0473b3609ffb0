"""`spacebound compile`: compile a program to a `.ram` listing or a Turing machine."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from spacebound.api.library import load_program
from spacebound.cli import options
from spacebound.files import check_no_overwrite, write_atomically
from spacebound.inputs.arguments import bind_sizes_at
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.machine.ir.model_features import get_model_features
lazy from spacebound.api.turing.compiled_encoding import serialize_machine


def add_arguments(parser: ArgumentParser) -> None:
    options.add_program_argument(parser)
    parser.add_argument("-n", metavar="EXPR", help="give each width as a number, for an input of this size")
    options.add_param_option(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default="-",
        help="write the listing here, or to a .tm or .jff file a Turing machine",
    )
    parser.add_argument("--turing", action="store_true", help="a Turing machine, whatever the file is called")


def main(args: Namespace) -> int:
    if args.params and args.n is None:
        raise SpaceboundError(
            "-p needs -n: the listing is for every size, and the two only put numbers in its comments"
        )
    program = load_program(args.program)
    check_no_overwrite([args.output], program.files)
    suffix = Path(args.output).suffix.lower()
    if args.turing or suffix in (".tm", ".jff"):
        if args.n is not None:
            raise SpaceboundError("a Turing machine is for every size, so it takes no -n")
        text = serialize_machine(program, jflap=suffix == ".jff")
        if suffix == ".jff" and "guess" in get_model_features(program):
            print("note: this machine guesses, so open it in JFLAP 7.1; 7.0 follows only one branch", file=sys.stderr)
    else:
        text = format_listing(
            program, None if args.n is None else bind_sizes_at(program, args.n, options.parse_params(args))
        )
    if args.output == "-":
        print(text, end="")
    else:
        with write_atomically(args.output) as stream:
            stream.write(text.encode())
    return 0
