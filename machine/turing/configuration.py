"""Machine configurations, and the `Stepper` interface through which an engine advances them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from spacebound.machine.turing.transition_table import BLANK, TapeRole, TuringMachine


class Tape(NamedTuple):
    """`text` starts at cell `start`, with no blank at either end. A work tape's head has visited `low`..`high`."""

    text: str
    start: int
    head: int
    low: int
    high: int

    @staticmethod
    def from_text(role: TapeRole, text: str, start: int = 0, head: int = 0, low: int = 0, high: int = 0) -> Tape:
        """Return the tape in canonical form, so that equal tapes compare equal."""
        trimmed = text.lstrip(BLANK)
        start = start + len(text) - len(trimmed) if trimmed else 0
        return Tape(trimmed.rstrip(BLANK), start, head, *((low, high) if role == "work" else (0, -1)))

    @property
    def cell_count(self) -> int:
        """The number of cells that count as space."""
        return self.high - self.low + 1

    def read_range(self, first: int, last: int) -> str:
        """Return the symbols of the cells `first`..`last`, inclusive."""
        leading_blanks = min(max(self.start - first, 0), last - first + 1)
        written = self.text[max(first - self.start, 0) : max(last + 1 - self.start, 0)]
        return (BLANK * leading_blanks + written).ljust(last - first + 1, BLANK)


class Configuration(NamedTuple):
    """`coin_count` and `move_count` are totals so far. `last_growth_move` is the last move onto a new work cell."""

    state: int
    tapes: tuple[Tape, ...]
    coin_count: int = 0
    move_count: int = 0
    last_growth_move: int = 0

    @property
    def cell_count(self) -> int:
        return sum(tape.cell_count for tape in self.tapes)


def build_initial_configuration(machine: TuringMachine, words: Sequence[str]) -> Configuration:
    """Return the start configuration, with `words` on the first tapes from cell 0, and every head on cell 0."""
    texts = [*words, *[""] * (len(machine.roles) - len(words))]
    return Configuration(machine.start_state, tuple(map(Tape.from_text, machine.roles, texts, strict=True)))


class PauseReason(IntEnum):
    """Why the next move was not made. If several reasons apply, the first is reported."""

    HALTED = 0
    OUT_OF_FUEL = 1  # The requested number of moves was made.
    GUESS = 2  # Several rules apply.
    CELL_LIMIT = 3  # The move would exceed the cell limit.


class Stepper(ABC):
    """An engine that makes deterministic moves. It may store the configuration in any representation."""

    move_count: int

    @property
    def compile_seconds(self) -> float:
        return 0.0

    @abstractmethod
    def load_configuration(self, configuration: Configuration) -> None: ...

    @abstractmethod
    def run_moves(self, max_moves: int) -> PauseReason:
        """Make up to `max_moves` moves. To stay responsive, it may return `OUT_OF_FUEL` early, after at least one."""

    @abstractmethod
    def get_head_positions(self) -> Sequence[int]: ...

    @abstractmethod
    def get_configuration(self) -> Configuration: ...
