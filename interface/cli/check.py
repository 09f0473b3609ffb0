"""`spacebound check`: prove a program's claims, and print the verdict on each."""

from argparse import ArgumentParser, Namespace

from spacebound.cli import options
lazy from spacebound.api.check import check


def add_arguments(parser: ArgumentParser) -> None:
    options.add_program_argument(parser)
    options.add_turing_option(parser)
    parser.add_argument("--claim", metavar="CLAIM", help="prove this in place of the program's own: 'O(log(n))'")
    parser.add_argument("-n", metavar="EXPR", help="also give the bound in bits at this size, such as '2**65536'")
    options.add_param_option(parser)
    parser.add_argument("--strict", action="store_true", help="fail on an unproved range or `assert` too")
    parser.add_argument(
        "--allow",
        choices=["assert", "unit_cost"],
        action="append",
        help="with --strict, accept an unproved `assert`, or unit-cost arithmetic on wide numbers",
    )
    parser.add_argument("--timeout", metavar="S", type=float, help="give up after this many seconds")
    options.add_json_option(parser)


def main(args: Namespace) -> int:
    result = check(
        args.program,
        args.claim,
        n=args.n,
        params=options.parse_params(args),
        strict=args.strict,
        allow=args.allow or (),
        turing=args.turing,
        timeout=args.timeout,
    )
    if args.json:
        options.print_json(result.to_json())
    else:
        print(result)
    return 0 if result.ok else 1
