"""The encoding of a machine for compiled code: one-byte cells, and state shapes (rules without names and targets)."""

from collections import Counter
from typing import NamedTuple

from spacebound.machine.turing.transition_table import RIGHT, STAY, ReadPattern, Rule, TuringMachine, matches_symbol

# A cell holds its symbol's code, plus this bit once a head may be on it. So zeroed memory is blank and unvisited.
VISITED_BIT = 0x80
MAX_ALPHABET_SIZE = VISITED_BIT - 1


class EncodedRule(NamedTuple):
    """A rule over symbol codes. The coin stream is an extra, last tape. A read of None matches any symbol."""

    reads: tuple[frozenset[int] | None, ...]
    writes: tuple[int | None, ...]
    moves: tuple[int, ...]
    is_self_loop: bool

    def overlaps(self, other: EncodedRule) -> bool:
        return all(a is None or b is None or a & b for a, b in zip(self.reads, other.reads, strict=True))


type StateShape = tuple[EncodedRule, ...]


class SymbolEncoding:
    """A symbol's code is its index in `alphabet`. All other symbols are equivalent, and share `foreign_code`."""

    def __init__(self, machine: TuringMachine) -> None:
        self.alphabet = machine.alphabet
        self.foreign_code = len(self.alphabet)
        self.uses_coins = "coins" in machine.model_features
        self.is_tape_charged = [role == "work" for role in machine.roles]
        if self.uses_coins:
            self.is_tape_charged.append(False)
        self.all_codes = frozenset(range(VISITED_BIT, VISITED_BIT + self.foreign_code + 1))

    def _encode_read(self, read: ReadPattern) -> frozenset[int] | None:
        if read is None:
            return None
        matching_codes = {
            VISITED_BIT + code for code, symbol in enumerate(self.alphabet) if matches_symbol(read, symbol)
        }
        return frozenset(
            matching_codes if isinstance(read, str) else {*matching_codes, VISITED_BIT + self.foreign_code}
        )

    def encode_rule(self, rule: Rule, is_self_loop: bool) -> EncodedRule:
        reads = tuple(map(self._encode_read, rule.reads))
        writes = tuple(
            VISITED_BIT + self.alphabet.index(symbol) if symbol and rule.modifies_tape(tape) else None
            for tape, symbol in enumerate(rule.writes)
        )
        if not self.uses_coins:
            return EncodedRule(reads, writes, rule.moves, is_self_loop)
        coin, move = (None, STAY) if rule.coin is None else (frozenset([VISITED_BIT + rule.coin]), RIGHT)
        return EncodedRule((*reads, coin), (*writes, None), (*rule.moves, move), is_self_loop)


def find_sweep_rules(shape: StateShape) -> StateShape:
    """Return the self-loop rules of `shape` that can be vectorized as a sweep.

    They all move the heads in the same way, and no move affects what the next one reads.
    """
    candidates = [
        rule
        for rule in shape
        if rule.is_self_loop
        and all(move or write is None for move, write in zip(rule.moves, rule.writes, strict=True))
        and not any(rule.overlaps(other) for other in shape if other is not rule)
    ]
    most_common_moves = [moves for moves, _ in Counter(rule.moves for rule in candidates).most_common(1)]
    return tuple(rule for rule in candidates if rule.moves in most_common_moves)
