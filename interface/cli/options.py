"""The arguments that several commands share, and their conversion to API keywords."""

import json
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from typing import Any

from spacebound.inputs.arguments import parse_assignments
lazy from spacebound.api.run_options import RUN_OPTION_NAMES


def add_program_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "program",
        metavar="PROGRAM",
        help="a .sb or .ram file, a Turing machine (.tm or .jff), or a library name: clique/recover",
    )


def add_turing_option(parser: ArgumentParser) -> None:
    parser.add_argument("--turing", action="store_true", help="compile to a Turing machine, and count its cells")


def add_input_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "graph",
        metavar="INPUT",
        help="a file, - for standard input, word:0011, array:3,1,2, or a generator: planted:n=4096,k=2048,seed=1",
    )
    add_graph_options(parser)


def add_graph_options(parser: ArgumentParser, format_flag: str = "--format") -> None:
    """Add a flag for each field of `ReadOptions`."""
    group = parser.add_argument_group("reading the graph", "Each of these is otherwise taken from the file.")
    group.add_argument(format_flag, dest="read_format", metavar="F", help="the graph file's format")
    direction = group.add_mutually_exclusive_group()
    direction.add_argument(
        "--directed", dest="read_directed", action="store_const", const=True, help="read each pair as an arc"
    )
    direction.add_argument(
        "--undirected", dest="read_directed", action="store_const", const=False, help="read each arc as an edge"
    )
    group.add_argument(
        "--columns",
        dest="read_columns",
        metavar="FROM,TO[,TIE]",
        help="a table's columns, by name or by number from 1; a row whose TIE is 0 is no edge; an array takes one",
    )
    group.add_argument(
        "--header",
        dest="read_header",
        action=BooleanOptionalAction,
        help="whether a table's first row is a header",
    )


def add_for_program_option(parser: ArgumentParser) -> None:
    parser.add_argument("--for", dest="for_program", metavar="PROGRAM", help="take the input as this program does")
    add_param_option(parser)


def add_param_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-p",
        "--param",
        dest="params",
        metavar="NAME=EXPR",
        action="append",
        default=[],
        help="a parameter, such as 'k=8*sqrt(n)'; a vertex by its label, a bool as true or false",
    )


def add_seed_option(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", metavar="N", type=int, help="seeds the coins, the random tape and a catalyst (0)")


def add_catalyst_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--catalyst",
        choices=("random", "zeros", "full"),
        help="what a catalyst holds at the start: values from the seed, zeros, or its greatest values (random)",
    )


def add_guesses_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--guesses", metavar="A,B,...", help="run the one branch that guesses these, in place of a search"
    )


def add_limit_options(parser: ArgumentParser) -> None:
    parser.add_argument("--max-bits", metavar="EXPR", help="trap on using more space than this, such as '40*log(n)'")
    parser.add_argument("--max-cells", metavar="EXPR", help="the same for a Turing machine, whose steps are its moves")
    parser.add_argument("--max-steps", metavar="EXPR", help="trap on taking more steps than this")
    parser.add_argument("--timeout", metavar="S", type=float, help="stop after this many seconds in all")


def add_engine_options(parser: ArgumentParser) -> None:
    parser.add_argument("--engine", choices=("native", "reference"), help="both give the same figures (native)")
    parser.add_argument(
        "--no-summaries",
        dest="summaries",
        action="store_const",
        const=False,
        help="execute every call, repeated ones too",
    )


def add_verify_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-verify", dest="verify", action="store_const", const=False, help="skip the program's verify block"
    )


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON on standard output, in place of the text")


def parse_params(args: Namespace) -> dict[str, str]:
    return parse_assignments(args.params, "-p")


def get_read_keywords(args: Namespace) -> dict[str, Any]:
    """Return the options for reading the graph, as API keywords."""
    return {name.removeprefix("read_"): value for name, value in vars(args).items() if name.startswith("read_")}


def get_run_keywords(args: Namespace) -> dict[str, Any]:
    """Return the run options that were specified, as API keywords. `RunOptions` has the defaults of the others."""
    run_keywords = {name: value for name, value in vars(args).items() if name in RUN_OPTION_NAMES and value is not None}
    return run_keywords | get_read_keywords(args)


def print_json(data: Any, default: Callable[[Any], Any] | None = None) -> None:
    print(json.dumps(data, default=default))
