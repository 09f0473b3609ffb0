"""The `spacebound` command. Only the selected subcommand's module is imported, so that `--help` is fast."""

import argparse
import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from spacebound import __version__
from spacebound.machine.errors import SpaceboundError
lazy from spacebound.api.workers.process import acquire_worker, release_worker
lazy from spacebound.text import escape_lines

# Each command has a module of the same name in this package, with `add_arguments(parser)` and `main(args) -> int`.
COMMANDS = {
    "run": "run a program on an input, and report its exact space",
    "check": "prove a program's space claims for every n",
    "compile": "print a program's RAM listing, or save it as a Turing machine",
    "state": "show the frames, registers and work tape at any step of a run",
    "trace": "write an HTML page for stepping through a run",
    "play": "edit a program and step through its runs, in a browser",
    "sweep": "make many runs, over sizes and seeds, to a CSV file and a plot",
    "gen": "write a generated input to a file, or convert one",
    "info": "describe an input",
    "list": "show the library's programs",
    "lsp": "serve errors, verdicts and bits to your editor",
    "demo": "take the tour",
}

EXIT_USAGE_ERROR = 2
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


def _parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="spacebound",
        description="Run small-space algorithms, count their bits exactly, and prove the bound for every n.",
        epilog="Exit status: 0 done; 1 a trap, or a claim not proved; 2 a bad program, file or argument.",
    )
    parser.add_argument("--version", action="version", version=f"spacebound {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == argv[0]:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(main=module.main)
            # Only a parser without subparsers allows options between positional arguments.
            return command.parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = [*(sys.argv[1:] if argv is None else argv)] or ["--help"]
    if argv is None:
        # The command owns the process. Nearly all objects live until exit, so garbage collection is mostly wasted.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # NumPy would start a thread for each core, and each would spin for as long as a short command takes.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if sys.stdout and isinstance(raw_stream := sys.stdout.buffer, io.RawIOBase):
            # Under PYTHONUNBUFFERED, Python silently drops the remainder of a partial write to a full disk.
            sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw_stream), sys.stdout.encoding, line_buffering=True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe gets UTF-8, as spacebound's parsers expect. Windows would choose the local code page.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        args = _parse_arguments(arguments)
        if getattr(args, "timeout", None):
            release_worker(acquire_worker())  # Start a worker early, to initialize in parallel.
        status: int = args.main(args)
        sys.stdout.flush()
    except SpaceboundError as error:
        return _report_error(str(error))
    except MemoryError:
        return _report_error("this needs more memory than there is")
    except KeyboardInterrupt:
        print("spacebound: interrupted", file=sys.stderr)
        return EXIT_INTERRUPTED
    except OSError as error:
        # Python flushes standard output again as it exits, which would fail in the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if error.filename:
            return _report_error(f"{error.filename}: {error.strerror}")
        if error.errno in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL.
            return EXIT_BROKEN_PIPE
        return _report_error(f"cannot write standard output: {error.strerror or error}")
    return status


def _report_error(message: str) -> int:
    print(f"spacebound: {escape_lines(message)}", file=sys.stderr)
    return EXIT_USAGE_ERROR
