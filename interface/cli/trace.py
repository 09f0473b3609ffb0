"""`spacebound trace`: write an HTML page for stepping through a run, and print the report on standard error."""

import sys
from argparse import ArgumentParser, Namespace

from spacebound.cli import options
from spacebound.cli.progress import open_step_counter
from spacebound.files import check_no_overwrite
from spacebound.tracing.limits import DEFAULT_OVERVIEW_SECONDS, DEFAULT_TRACE_TIMEOUT, DEFAULT_WINDOW_STEPS
lazy from spacebound.api.results.rows import format_row
lazy from spacebound.tracing.traces import trace


def add_arguments(parser: ArgumentParser) -> None:
    options.add_program_argument(parser)
    options.add_turing_option(parser)
    parser.add_argument("-o", "--output", metavar="FILE.html", required=True, help="the page to write")
    parser.add_argument("--from-step", metavar="EXPR", default="0", help="the first step to record, such as '10**18'")
    parser.add_argument(
        "--steps",
        metavar="EXPR",
        default=DEFAULT_WINDOW_STEPS,
        help=f"how many steps to record ({DEFAULT_WINDOW_STEPS})",
    )
    parser.add_argument(
        "--overview-seconds",
        metavar="S",
        type=float,
        default=DEFAULT_OVERVIEW_SECONDS,
        help=f"the time for each of a longer run's call tree, samples and emissions ({DEFAULT_OVERVIEW_SECONDS:g})",
    )
    options.add_param_option(parser)
    options.add_limit_options(parser)
    parser.epilog = (
        f"Unless --timeout says otherwise, the run is stopped after {DEFAULT_TRACE_TIMEOUT:g} seconds "
        "and traced so far."
    )
    options.add_seed_option(parser)
    options.add_catalyst_option(parser)
    options.add_guesses_option(parser)
    options.add_engine_options(parser)
    options.add_verify_option(parser)
    options.add_input_argument(parser)


def main(args: Namespace) -> int:
    # Fail before the run. `save` repeats this check, and includes the program's modules.
    check_no_overwrite([args.output], [args.program, args.graph])
    with open_step_counter() as progress:
        run_trace = trace(
            args.program,
            args.graph,
            options.parse_params(args),
            from_step=args.from_step,
            steps=args.steps,
            overview_seconds=args.overview_seconds,
            progress=progress,
            **options.get_run_keywords(args),
        )
    run_trace.save(args.output)
    print(run_trace, format_row("page", f"{args.output}; open it in a browser"), sep="\n", file=sys.stderr)
    return 1 if run_trace.result.trap else 0
