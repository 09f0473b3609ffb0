"""The assembler: parses the instructions and labels of one function, and resolves each label to a position.

    loop: sub x, x, 1        Instruction("sub", ("x", "x", 1))
    jnz x, loop              Instruction("jnz", ("x", 0))

A syntax error raises `ValueError`.
"""

import json
import re
from typing import Any

from spacebound.machine.ir.instructions import OPCODES, OperandKind, iter_typed_operands
from spacebound.machine.ir.program import Instruction, Operand, SourceLocation
from spacebound.machine.ir.verifier import InvalidProgramError

STRING_PATTERN = r'"(?:[^"\\]|\\.)*+"'
_OPERAND_PATTERN = rf'{STRING_PATTERN}|[^\s,"]++'


def match_groups(pattern: str, text: str, expected_syntax: str) -> tuple[Any, ...]:
    """Return the groups of `pattern` matched against all of `text`, or raise an error that shows `expected_syntax`."""
    if not (match := re.fullmatch(pattern, text)):
        raise ValueError(f"expected `{expected_syntax}`")
    return match.groups()


def unquote_string(text: str) -> str:
    value: str = json.loads(text)
    value.encode()  # Raises on a lone surrogate, which could not be printed.
    return value


def split_first_word(text: str) -> tuple[str, str]:
    """Return the first word of `text`, and the remaining text."""
    word, *remainder = text.split(maxsplit=1)
    return word, "".join(remainder)


class Assembler:
    def __init__(self, function_name: str) -> None:
        self._function_name = function_name
        self._labels: dict[str, int] = {}
        self._code: list[tuple[Instruction, SourceLocation]] = []

    def parse_line(self, line: str, location: SourceLocation, listing_location: SourceLocation) -> None:
        """Parse a label, an instruction, or both.

        `location` is the source line that the instruction was compiled from; `listing_location` is that of `line`.
        """
        word, remainder = split_first_word(line)
        if word.endswith(":"):
            if word[:-1] in self._labels:
                raise ValueError(f"the label `{word[:-1]}` is declared twice")
            self._labels[word[:-1]] = len(self._code)
            line = remainder
        if line:
            self._code.append((_parse_instruction(*split_first_word(line), location), listing_location))

    def build_code(self) -> tuple[Instruction, ...]:
        return tuple(self._resolve_labels(instruction, location) for instruction, location in self._code)

    def _resolve_labels(self, instruction: Instruction, listing_location: SourceLocation) -> Instruction:
        def resolve_label(label: Operand) -> int:
            if str(label) not in self._labels:
                raise InvalidProgramError(f"`{self._function_name}` has no label `{label}`", listing_location)
            return self._labels[str(label)]

        operands = (
            resolve_label(operand) if kind is OperandKind.LABEL else operand
            for kind, operand in iter_typed_operands(instruction)
        )
        return Instruction(instruction.op, tuple(operands), instruction.location)


def _parse_instruction(op: str, text: str, location: SourceLocation) -> Instruction:
    if op not in OPCODES:
        raise ValueError(f"there is no instruction {op!r}")
    expected_syntax = f"{op} {', '.join(OPCODES[op].operands)}"
    match_groups(rf"(?:(?:{_OPERAND_PATTERN})(?:\s*+,\s*+(?:{_OPERAND_PATTERN}))*+)?", text, expected_syntax)
    tokens = re.findall(_OPERAND_PATTERN, text)
    kinds = OPCODES[op].get_operand_kinds(len(tokens))
    if kinds is None or any(
        token.startswith('"') != (kind is OperandKind.MESSAGE) for token, kind in zip(tokens, kinds, strict=True)
    ):
        raise ValueError(f"expected `{expected_syntax}`")
    return Instruction(op, tuple(map(_parse_operand, tokens)), location)


def _parse_operand(token: str) -> Operand:
    return unquote_string(token) if token[0] == '"' else int(token, 0) if token[0] in "-0123456789" else token
