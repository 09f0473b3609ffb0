"""Parsing and validation helpers shared by the formats."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import get_args

from spacebound.machine.errors import SourceLocation, SpaceboundError
from spacebound.machine.ir.traps import Fault, TrapKind
from spacebound.machine.turing.transition_table import (
    LEFT,
    RIGHT,
    STAY,
    ControlState,
    NegatedSymbols,
    ReadPattern,
    Rule,
    TapeRole,
    find_overlaps,
)

MOVES_BY_NAME = {"L": LEFT, "S": STAY, "R": RIGHT}
MOVE_NAMES = {move: name for name, move in MOVES_BY_NAME.items()}


@contextmanager
def attach_error_location(location: SourceLocation) -> Iterator[None]:
    """Attach `location` to any `SpaceboundError` from the block that has none."""
    try:
        yield
    except SpaceboundError as error:
        raise type(error)(error.cause, error.place or location) from None


def quote_truncated(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


def parse_move(name: str) -> int:
    if name.upper() not in MOVES_BY_NAME:
        raise SpaceboundError(f"a move is L, R or S, not {quote_truncated(name)}")
    return MOVES_BY_NAME[name.upper()]


def parse_fault(kind: str, message: str) -> Fault:
    for trap_kind in get_args(TrapKind):
        if kind == trap_kind:
            return Fault(trap_kind, message.replace("{", "{{").replace("}", "}}"))
    raise SpaceboundError(f"a trap's kind is one of {', '.join(get_args(TrapKind))}, not {quote_truncated(kind)}")


def infer_tape_roles(rules: Collection[Rule], tape_count: int) -> tuple[TapeRole, ...]:
    """Return each tape's role: "work", unless `rules` use it only as an input or an output tape."""
    roles: list[TapeRole] = ["work"] * tape_count
    if not any(rule.modifies_tape(0) for rule in rules):
        roles[0] = "input"
    if tape_count > 1 and all(rule.is_append_only(-1) for rule in rules):
        roles[-1] = "output"
    return tuple(roles)


def matches_more(read: ReadPattern, other_read: ReadPattern) -> bool:
    """Whether `read` is a wildcard that matches some symbol that `other_read` does not."""
    if isinstance(read, str) or other_read is None:
        return False
    if isinstance(read, NegatedSymbols) and isinstance(other_read, NegatedSymbols):
        return not set(other_read.symbols) <= set(read.symbols)
    return True


def find_ambiguous_overlap(state: ControlState) -> tuple[Rule, Rule, int] | None:
    """Return (wildcard rule, specific rule, tape index) for two overlapping rules whose reads differ on that tape.

    An author may mean such a wildcard as a default case or as a guess. A compiled state has no default cases.
    """
    for pair in () if state.origin else find_overlaps(state.rules):
        for wildcard_rule, specific_rule in (pair, pair[::-1]):
            for tape, read in enumerate(wildcard_rule.reads):
                if matches_more(read, specific_rule.reads[tape]):
                    return wildcard_rule, specific_rule, tape
    return None


def make_names_unique(names: Sequence[str]) -> list[str]:
    """Return `names`, with its index appended to each duplicate."""
    unique_names: dict[str, None] = {}
    for index, name in enumerate(names):
        while name in unique_names:
            name = f"{name}.{index}"
        unique_names[name] = None
    return list(unique_names)
