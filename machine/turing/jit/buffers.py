"""Converts tapes to and from the byte buffers that compiled code uses."""

import codecs
import re
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from spacebound.machine.runtime import randomness
from spacebound.machine.turing.configuration import Tape
from spacebound.machine.turing.jit.convention import GUARD_CELLS
from spacebound.machine.turing.jit.shapes import VISITED_BIT, SymbolEncoding
from spacebound.machine.turing.transition_table import TapeRole

_MIN_PADDING_CELLS = 64
_COIN_WORDS = 16


class TapeBuffer:
    """The tape cells `first_index..last_index`. A head that moves outside that range needs a new buffer."""

    def __init__(self, first_index: int, cells: NDArray[np.uint8]) -> None:
        self.first_index, self.last_index = first_index, first_index + len(cells) - 1
        padded = np.zeros(len(cells) + 2 * GUARD_CELLS, np.uint8)
        self.cells = padded[GUARD_CELLS:-GUARD_CELLS]
        self.cells[:] = cells
        # The address of cell 0, which may lie outside the buffer.
        self.origin_address: int = self.cells.ctypes.data - first_index

    def is_at_edge(self, head: int) -> bool:
        return head in (self.first_index, self.last_index)

    def grow_buffer(self, is_charged: bool) -> TapeBuffer:
        padding = len(self.cells) // 2
        cells = np.pad(self.cells, padding, constant_values=0 if is_charged else VISITED_BIT)
        return TapeBuffer(self.first_index - padding, cells)


def encode_tape(tape: Tape, encoding: SymbolEncoding) -> TapeBuffer:
    """Return a buffer for `tape`. If the tape does not count as space, all its cells are marked as visited."""
    first_index = min(tape.start, tape.low, tape.head) - _MIN_PADDING_CELLS
    last_index = max(tape.start + len(tape.text), tape.high, tape.head) + _MIN_PADDING_CELLS
    codes = defaultdict(
        lambda: encoding.foreign_code, {ord(symbol): code for code, symbol in enumerate(encoding.alphabet)}
    )
    cells, encoded = np.zeros(last_index + 1 - first_index, np.uint8), tape.text.translate(codes).encode("ascii")
    cells[tape.start - first_index :][: len(encoded)] = np.frombuffer(encoded, np.uint8)
    cells[slice(tape.low - first_index, tape.high + 1 - first_index) if tape.cell_count else slice(None)] |= VISITED_BIT
    return TapeBuffer(first_index, cells)


def decode_tape(buffer: TapeBuffer, head: int, role: TapeRole, original: Tape, encoding: SymbolEncoding) -> Tape:
    """Return the tape in `buffer`. Symbols outside the alphabet are never written, so they are read from `original`."""
    if role == "input":
        return original._replace(head=head)
    codes = (buffer.cells & VISITED_BIT - 1).tobytes()
    start = buffer.first_index + len(codes) - len(codes.lstrip(b"\0"))
    codes = codes.strip(b"\0")
    text = codecs.charmap_decode(codes, "strict", encoding.alphabet + "?")[0]
    if encoding.foreign_code in codes:
        pieces, copied_length = [], 0
        for match in re.finditer(b"\\x%02x+" % encoding.foreign_code, codes):
            pieces += [
                text[copied_length : match.start()],
                original.read_range(start + match.start(), start + match.end() - 1),
            ]
            copied_length = match.end()
        text = "".join([*pieces, text[copied_length:]])
    visited = (buffer.cells >= VISITED_BIT).tobytes()
    return Tape.from_text(
        role, text, start, head, buffer.first_index + visited.find(1), buffer.first_index + visited.rfind(1)
    )


def build_coin_buffer(position: int, key: int) -> TapeBuffer:
    """Return a buffer with a segment of the coin stream that contains `position` and extends past it."""
    first_word = position // 64
    words = np.array([randomness.absorb(key, word) for word in range(first_word, first_word + _COIN_WORDS)], "<u8")
    return TapeBuffer(64 * first_word, np.unpackbits(words.view(np.uint8), bitorder="little") | np.uint8(VISITED_BIT))
