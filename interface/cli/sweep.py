"""`spacebound sweep`: write the results of many runs to a CSV file and a plot, or plot a saved CSV file."""

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Sequence

from spacebound.cli import EXIT_INTERRUPTED, EXIT_USAGE_ERROR, options
from spacebound.cli.progress import open_status_line
from spacebound.inputs.arguments import parse_assignments
from spacebound.machine.errors import SpaceboundError
from spacebound.sweeps.columns import Row
from spacebound.text import escape_control_characters, format_quantity
lazy from spacebound.api.library import is_machine_reference
lazy from spacebound.api.workers.process import acquire_worker, release_worker
lazy from spacebound.inputs.sequences.loader import is_input_spec
lazy from spacebound.sweeps.plots import plot_sweep
lazy from spacebound.sweeps.runner import sweep
lazy from spacebound.sweeps.table import format_table

_PROGRESS_BAR_WIDTH = 30


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "spacebound sweep PROGRAM... GRAPH... [--vary NAME=A,B,...] [--seeds N] [-o FILE.csv] [options]\n"
        "       spacebound sweep FILE.csv --plot FILE [--figure NAME]"
    )
    parser.add_argument(
        "inputs", metavar="PROGRAM... GRAPH...", nargs="+", help="programs, then generators, files or folders of files"
    )
    parser.add_argument(
        "--vary",
        metavar="NAME=A,B,...",
        action="append",
        default=[],
        help="values for a name that the generator, -p and the limits may use",
    )
    parser.add_argument("--seeds", metavar="N", default="1", help="the seeds 1..N, or A..B, or a list A,B,... (1)")
    options.add_param_option(parser)
    parser.add_argument("-o", "--output", metavar="FILE.csv", help="save rows here as they finish; a rerun resumes")
    parser.add_argument("--plot", metavar="FILE", help="draw the rows to a .png, .svg or .pdf file")
    parser.add_argument("--figure", choices=("bits", "success", "tradeoff"), help="draw this one alone")
    parser.add_argument("-j", "--jobs", metavar="N", type=int, help="local processes at most (one for each core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this dask.distributed scheduler")
    options.add_limit_options(parser)
    options.add_catalyst_option(parser)
    options.add_engine_options(parser)
    options.add_verify_option(parser)
    options.add_graph_options(parser)


def _parse_seeds(text: str) -> int | Iterable[int]:
    try:
        if ".." in text:
            first, last = map(int, text.split(".."))
            return range(first, last + 1)
        return [int(seed) for seed in text.strip(",").split(",")] if "," in text else int(text)
    except ValueError:
        raise SpaceboundError(f"--seeds takes a count, a range A..B or a list A,B, not {text[:50]!r}") from None


def _split_programs_and_inputs(arguments: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Split `arguments` into programs and inputs, at the first that looks like an input.

    The first argument is always a program, and the last is always an input.
    """

    def is_input(argument: str) -> bool:
        is_program = argument.lower().endswith((".sb", ".ram")) or is_machine_reference(argument)
        return is_input_spec(argument) or (os.path.exists(argument) and not is_program)

    program_count = next((i for i, argument in enumerate(arguments[1:-1], 1) if is_input(argument)), len(arguments) - 1)
    return arguments[:program_count], arguments[program_count:]


def _format_summary(rows: Sequence[Row], resumed_count: int, output: str | None) -> str:
    status_labels = {"halted": "halted", "trap": "trapped", "refused": "refused"}
    status_counts = Counter(row["status"] for row in rows)
    parts = [f"{status_counts[status]:,} {label}" for status, label in status_labels.items() if status_counts[status]]
    if grades := [row["correct"] for row in rows if row["correct"] is not None]:
        parts.append(f"{sum(grades):,} of {len(grades):,} correct")
    output_note = (f" in {output}" if output else "") + (
        f" ({resumed_count:,} were there already)" if resumed_count else ""
    )
    lines = [f"{format_quantity(len(rows), 'row')}{output_note}: {', '.join(parts)}"]
    if refused_row := next((row for row in rows if row["status"] == "refused"), None):
        lines.append(f"the first refusal, in row {refused_row['row']}: {refused_row['message']}")
    if not status_counts["halted"] and (trapped_row := next((row for row in rows if row["status"] == "trap"), None)):
        lines.append(f"the first trap, in row {trapped_row['row']}: {trapped_row['message']}")
    return "\n".join(map(escape_control_characters, lines))


def _get_exit_status(rows: Sequence[Row]) -> int:
    """Return 0 if any run halted. Otherwise, as for `run`, 1 if any trapped, and 2 if all have the status "refused"."""
    statuses = {row["status"] for row in rows}
    if "halted" in statuses:
        return 0
    return 1 if "trap" in statuses else EXIT_USAGE_ERROR


def main(args: Namespace) -> int:
    if len(args.inputs) > 1 and not args.scheduler:
        release_worker(acquire_worker())  # Start a worker early, so that it initializes in parallel.

    if args.figure and not args.plot:
        raise SpaceboundError("--figure needs --plot FILE")
    if len(args.inputs) == 1:
        if not args.plot or args.vary or args.params or args.output:
            raise SpaceboundError("give a program and a graph, or a saved table and --plot FILE")
        plot_sweep(args.inputs[0], args.plot, args.figure)
        return 0
    output = None if args.output == "-" else args.output
    programs, graphs = _split_programs_and_inputs(args.inputs)
    # A comma inside `min(a, b)` is not a separator.
    vary = {
        name: re.split(r",(?![^(]*\))", values.strip(","))
        for name, values in parse_assignments(args.vary, "--vary").items()
    }
    done_counts: list[int] = []  # The first and the latest number of completed runs.
    try:
        with open_status_line() as update_status:

            def report_progress(done: int, total: int) -> None:
                done_counts[1:] = [done]
                bar = "#" * (_PROGRESS_BAR_WIDTH * done // total)
                update_status(f"[{bar:<{_PROGRESS_BAR_WIDTH}}] {done:,} of {total:,} runs")

            rows = sweep(
                programs,
                graphs,
                options.parse_params(args),
                vary=vary,
                seeds=_parse_seeds(args.seeds),
                output=output,
                plot=args.plot,
                figure=args.figure,
                jobs=args.jobs,
                scheduler=args.scheduler,
                progress=report_progress,
                **options.get_run_keywords(args),
            )
    except KeyboardInterrupt:
        if not (output and done_counts):
            raise
        print(
            f"interrupted with {format_quantity(done_counts[-1], 'row')} saved; the same command resumes",
            file=sys.stderr,
        )
        return EXIT_INTERRUPTED
    if output is None:
        print(format_table(rows), end="")
    print(_format_summary(rows, done_counts[0], output), file=sys.stderr)
    return _get_exit_status(rows)
