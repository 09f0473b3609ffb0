"""`spacebound play`: serve an editor, with the result and the trace page, to a local browser until Ctrl-C."""

import signal
import threading
import webbrowser
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import Any, NoReturn

from spacebound.cli import options
from spacebound.machine.errors import SpaceboundError
from spacebound.tracing.limits import PLAY_TIMEOUT
lazy from spacebound.api.workers.timeout import check_timeout
lazy from spacebound.inputs.graphs.options import ReadOptions
lazy from spacebound.playground.projects import open_project
lazy from spacebound.playground.server import PlayServer
lazy from spacebound.playground.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("program", metavar="PROGRAM", nargs="?", help="a .sb or .ram file, or a library name")
    parser.add_argument("graph", metavar="INPUT", nargs="?", help="a file or a generator (a small random input)")
    _add_initial_options(parser)
    parser.add_argument(
        "--timeout", metavar="S", type=float, default=PLAY_TIMEOUT, help=f"the cap on each run ({PLAY_TIMEOUT:g})"
    )
    parser.add_argument(
        "--port",
        metavar="N",
        type=int,
        default=0,
        help="the port on 127.0.0.1 (the last one used, or any that is free)",
    )
    parser.add_argument("--no-browser", dest="browser", action="store_false", help="only print the page's address")


def _add_initial_options(parser: ArgumentParser) -> None:
    options.add_param_option(parser)
    options.add_seed_option(parser)
    options.add_catalyst_option(parser)
    options.add_guesses_option(parser)
    options.add_graph_options(parser)


def _format_initial_options(args: Namespace) -> Iterator[str]:
    """Yield the command-line arguments for the non-default options, to fill the editor's options field."""
    flag_values = {
        "--seed": args.seed or None,
        "--catalyst": None if args.catalyst == "random" else args.catalyst,
        "--guesses": args.guesses,
        "--format": args.read_format,
        "--columns": args.read_columns,
    }
    for flag, value in flag_values.items():
        if value is not None:
            yield from (flag, str(value))
    if args.read_directed is not None:
        yield "--directed" if args.read_directed else "--undirected"
    if args.read_header is not None:
        yield "--header" if args.read_header else "--no-header"


class _OptionsFieldParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SpaceboundError(f"in the options: {message}")


def parse_options(argv: Sequence[str]) -> dict[str, Any]:
    """Parse the editor's options field into API keywords.

    It accepts the options of `run` that a message may suggest. None of them names a file or changes the timeout.
    """
    parser = _OptionsFieldParser(add_help=False)
    _add_initial_options(parser)
    options.add_engine_options(parser)
    options.add_verify_option(parser)
    parser.add_argument("--max-bits")
    parser.add_argument("--max-steps")
    args = parser.parse_args(argv)
    return {"params": options.parse_params(args), **options.get_run_keywords(args)}


def main(args: Namespace) -> int:
    check_timeout(args.timeout)
    read_options = ReadOptions(**options.get_read_keywords(args))
    project = open_project(
        args.program, args.graph, args.params, [*_format_initial_options(args)], read_options=read_options
    )
    with (
        closing(Workspace(project, parse_options, args.timeout)) as workspace,
        PlayServer(workspace, args.port) as server,
        suppress(KeyboardInterrupt),
    ):
        # Handle SIGTERM like Ctrl-C, so that the workers are terminated too.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        usage_note = "Edits are kept for the next start, and only Save changes a file. Ctrl-C ends."
        print(f"Serving {server.url}", usage_note, sep="\n", flush=True)
        if args.browser:
            threading.Thread(target=webbrowser.open, args=(server.launch_url,), daemon=True).start()
        server.serve_forever()
    return 0
