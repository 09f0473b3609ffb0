"""Encodes the input tape of a compiled machine, and decodes its output tape."""

import re
from collections.abc import Mapping

import attrs
import numpy as np

from spacebound.compiler.turing.tapes import BITS, COMMA, MINUS, TAPE_ROLES, decode_numeral, encode_numeral
from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.machine.ir.program import Function, InputType, Instruction, Program, Tag
from spacebound.machine.runtime.inputs import Input, SequenceInput
from spacebound.machine.turing.transition_table import BLANK, TuringMachine

MAX_VERTICES = 4096

# The terminator of a numeral on the output tape, by the tag of its value.
TAG_MARKS: Mapping[Tag, str] = {"int": COMMA, "vertex": "v", "bool": "b", "symbol": "c"}


def list_prefix_sizes(program: Program) -> list[str]:
    """Return the sizes encoded before the items. An edge stream may omit its last vertex, so it also needs `n`."""
    names = [parameter.name for parameter in program.parameters]
    return ["n", *names] if program.input.edges else names


def get_boundary_symbol(program: Program) -> str:
    """Return the symbol that precedes the first item."""
    return "#" if list_prefix_sizes(program) and "#" not in program.input.alphabet else BLANK


def get_input_symbols(program: Program) -> str:
    """Return the symbols that `encode_input` can produce: the alphabet, those of numerals, and the boundary."""
    return program.input.alphabet + BITS + MINUS + COMMA + get_boundary_symbol(program)


def encode_input(program: Program, sizes: Mapping[str, int], input_data: Input) -> str:
    prefix = "".join(encode_numeral(sizes[name]) + COMMA for name in list_prefix_sizes(program))
    return (prefix + get_boundary_symbol(program) if prefix else "") + _encode_items(program.input, input_data)


def _encode_items(input_type: InputType, input_data: Input) -> str:
    if isinstance(input_data, SequenceInput):
        values = input_data.values.tolist()
        return (
            "".join(map(chr, values))
            if input_type.alphabet
            else "".join(encode_numeral(value) + COMMA for value in values)
        )
    if input_data.n > MAX_VERTICES:
        raise LimitError(
            f"a Turing machine reads a graph as its matrix, "
            f"so the limit is {MAX_VERTICES:,} vertices, not {input_data.n:,}"
        )
    rows = np.full((input_data.n, input_data.n + 1), ord("0"), dtype=np.uint8)
    rows[:, -1] = ord(COMMA)
    for v in range(1, input_data.n + 1):
        rows[v - 1, input_data.neighbors(v) - 1] = ord("1")
    return rows.tobytes().decode()


def decode_output(text: str) -> tuple[list[int], list[Tag]]:
    """Return the values in `text` and their tags. An incomplete last value, left by a stopped run, is dropped."""
    tags = {mark: tag for tag, mark in TAG_MARKS.items()}
    matches = re.findall(f"([01]*+-?)([{''.join(tags)}])", text)
    return [decode_numeral(digits) for digits, _ in matches], [tags[mark] for _, mark in matches]


def format_declarations(program: Program) -> tuple[str, ...]:
    """Return the listing of an empty program that has the input type, parameters and requirements of `program`."""
    location = program.functions[0].location
    main = Function("main", (), (), None, (Instruction("return", (), location),), location)
    header = Program((main,), parameters=program.parameters, requirements=program.requirements, input=program.input)
    return tuple(line.strip() for line in format_listing(header).split("\n") if line and not line.startswith("#"))


def parse_declarations(machine: TuringMachine) -> Program:
    """Parse the program header that `format_declarations` stored in `machine`."""
    if machine.roles != TAPE_ROLES:
        raise SpaceboundError(f"{machine.name}: a compiled machine has the tapes {', '.join(TAPE_ROLES)}")
    header = parse_listing("\n".join(machine.declarations), f"{machine.name} (its declarations)")
    return attrs.evolve(header, sources={}, files=machine.files)
