"""`spacebound lsp`: the language server, on standard input and output."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from importlib.util import find_spec

from spacebound.machine.errors import SpaceboundError
lazy from spacebound.api.workers.timeout import check_timeout
lazy from spacebound.editors.server import make_server
lazy from spacebound.editors.stdio import serve_stdio


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--timeout", metavar="S", type=float, help="the cap on each analysis (20)")
    parser.add_argument("--stdio", action="store_true", help=SUPPRESS)  # Many editors pass it.


def main(args: Namespace) -> int:
    if not find_spec("pygls"):
        raise SpaceboundError('the language server needs pygls: in the clone, run pip install ".[lsp]"')
    check_timeout(args.timeout)
    serve_stdio(make_server(args.timeout or 20))
    return 0
