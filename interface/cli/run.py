"""`spacebound run`: print the output tape on standard output, and the report on standard error."""

import sys
from argparse import ArgumentParser, Namespace

from spacebound.api.results.run import Interrupted, RunResult, TrapError
from spacebound.cli import EXIT_INTERRUPTED, options
from spacebound.cli.progress import open_step_counter
lazy from spacebound.api.run import run


def add_arguments(parser: ArgumentParser) -> None:
    options.add_program_argument(parser)
    options.add_turing_option(parser)
    options.add_param_option(parser)
    options.add_limit_options(parser)
    options.add_seed_option(parser)
    options.add_catalyst_option(parser)
    options.add_guesses_option(parser)
    options.add_engine_options(parser)
    options.add_verify_option(parser)
    options.add_input_argument(parser)
    options.add_json_option(parser)


def main(args: Namespace) -> int:
    try:
        with open_step_counter() as progress:
            result = run(
                args.program,
                args.graph,
                options.parse_params(args),
                progress=progress,
                **options.get_run_keywords(args),
            )
        exit_status = 0
    except TrapError as error:
        result, exit_status = error.result, 1
    except Interrupted as interrupt:
        result, exit_status = interrupt.result, EXIT_INTERRUPTED
    if args.json:
        options.print_json(result.to_json())
    else:
        _print_result(result)
    return exit_status


def _print_result(result: RunResult) -> None:
    try:
        if result.output:
            print(result.text.removesuffix("\n"))
        sys.stdout.flush()
    finally:
        # Print the report even if standard output was closed early, as by `| head`.
        print(result, file=sys.stderr)
