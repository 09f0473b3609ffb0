"""Defines the five tapes of a compiled machine, and the encoding of integers on them."""

from typing import NamedTuple

from spacebound.machine.turing.transition_table import TapeRole

INPUT, STACK, GLOBALS, ACCUMULATOR, OUTPUT = range(5)
TAPE_ROLES: tuple[TapeRole, ...] = ("input", "work", "work", "work", "output")

BITS = "01"
MINUS = "-"
COMMA = ","
# The marks that start the fields of a work tape, used cyclically. The last field of a frame starts with `FRAME_END`.
FIELD_MARKS = "abcdefgh"
FRAME_END = "#"
BOOKMARK = "$"


def encode_numeral(value: int) -> str:
    """Encode `value` in two's complement, low bit first. A sign extension of 0s is omitted, and one of 1s is `-`."""
    length = (~value if value < 0 else value).bit_length()
    bits = format(value % 2**length, f"0{length}b")[::-1] if length else ""
    return bits + MINUS if value < 0 else bits


def decode_numeral(text: str) -> int:
    bits = text.removesuffix(MINUS)
    value = int(bits[::-1] or "0", 2)
    return value - (1 << len(bits)) if text.endswith(MINUS) else value


class Field(NamedTuple):
    """A mark, a numeral and at least one blank. `field_index` counts from the start of the tape, or of the frame.

    The last field of a tape is *open*: it can hold a numeral of any length, and is empty between instructions.
    """

    tape: int
    field_index: int
    signed: bool = True

    @property
    def symbols(self) -> str:
        return BITS + MINUS if self.signed else BITS


# A literal is encoded in the states, and occupies no tape.
type Number = int | Field


def is_signed(number: Number) -> bool:
    """Return whether `number` may be negative."""
    return number < 0 if isinstance(number, int) else number.signed


def get_accumulator(signed: bool = True) -> Field:
    return Field(ACCUMULATOR, 0, signed)


def get_other_tape(number: Number) -> int:
    """Return `GLOBALS` if `number` is on the stack, and otherwise `STACK`."""
    return GLOBALS if isinstance(number, Field) and number.tape == STACK else STACK


def get_field_mark(field_index: int) -> str:
    return FIELD_MARKS[field_index % len(FIELD_MARKS)]
