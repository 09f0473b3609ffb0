"""`spacebound list`: the library's programs, with their docstrings, parameters and claims."""

from argparse import ArgumentParser, Namespace
from typing import Any

from spacebound.api.library import list_program_names, load_library_header
from spacebound.cli import options
from spacebound.machine.cache import CacheEntry
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.program import Parameter
from spacebound.machine.sizes.expressions import format_size
from spacebound.text import wrap_text
lazy from spacebound.api.outcome_decoder import split_paragraphs
lazy from spacebound.machine.sizes.claims import parse_claim


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("word", metavar="WORD", nargs="?", default="", help="only the programs with this in their name")
    options.add_json_option(parser)


def _format_parameter(parameter: Parameter) -> str:
    default = "" if parameter.default is None else f" = {format_size(parameter.default)}"
    return f"{parameter.name}: {parameter.range if parameter.tag == 'int' else parameter.tag}{default}"


def _describe_program(name: str) -> dict[str, Any]:
    program = load_library_header(name)
    return {
        "name": name,
        "doc": program.doc,
        "parameters": [_format_parameter(parameter) for parameter in program.parameters],
        "claims": [str(claim) for claim in program.claims],
    }


def main(args: Namespace) -> int:
    names = [name for name in list_program_names() if args.word in name]
    entries = CacheEntry("list", names).read_or_build(lambda: [*map(_describe_program, names)])
    if not entries:
        raise SpaceboundError(f"no library program has {args.word!r} in its name")
    if args.json:
        options.print_json({"programs": entries})
        return 0
    for entry in entries:
        lines = [wrap_text("    ", paragraph) for paragraph in split_paragraphs(entry["doc"])]
        lines += [wrap_text("    param ", parameter) for parameter in entry["parameters"]]
        lines += [wrap_text("    ", parse_claim(claim).declaration_text) for claim in entry["claims"]]
        print(entry["name"], *lines, sep="\n", end="\n\n")
    return 0
