"""`spacebound state`: print the frames, registers and work tape after a number of steps."""

from argparse import ArgumentParser, Namespace

from spacebound.cli import options
from spacebound.cli.progress import open_step_counter
lazy from spacebound.api.state import state


def add_arguments(parser: ArgumentParser) -> None:
    options.add_program_argument(parser)
    options.add_turing_option(parser)
    parser.add_argument("--at-step", metavar="EXPR", required=True, help="the steps to take first, such as '10**18'")
    options.add_param_option(parser)
    parser.add_argument("--timeout", metavar="S", type=float, help="give up after this many seconds")
    options.add_seed_option(parser)
    options.add_catalyst_option(parser)
    options.add_guesses_option(parser)
    options.add_engine_options(parser)
    options.add_input_argument(parser)
    options.add_json_option(parser)


def main(args: Namespace) -> int:
    with open_step_counter() as progress:
        result = state(
            args.program,
            args.graph,
            options.parse_params(args),
            at_step=args.at_step,
            progress=progress,
            **options.get_run_keywords(args),
        )
    if args.json:
        options.print_json(result.to_json())
    else:
        print(result)
    return 1 if result.trap else 0
