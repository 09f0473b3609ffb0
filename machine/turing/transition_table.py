"""The transition table of a Turing machine, and its validation. spec/turing.md defines the semantics."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import attrs

from spacebound.machine.errors import SourceLocation, SpaceboundError
from spacebound.machine.ir.traps import Fault

# A symbol is one character. This one is JFLAP's blank too.
BLANK = "□"
LEFT, STAY, RIGHT = -1, 0, 1
MAX_TAPES = 5

# Not a `type` statement, as `get_args` reads its values.
TapeRole = Literal["input", "work", "output"]
type Ending = Literal["accept", "reject", "halt"] | Fault


class NegatedSymbols(NamedTuple):
    """A read pattern that matches any symbol not in `symbols`."""

    symbols: str


# None stands for any symbol.
type ReadPattern = str | NegatedSymbols | None


def matches_symbol(read: ReadPattern, symbol: str) -> bool:
    return symbol not in read.symbols if isinstance(read, NegatedSymbols) else read is None or read == symbol


def _patterns_overlap(a: ReadPattern, b: ReadPattern) -> bool:
    """Return whether some symbol matches both `a` and `b`."""
    if isinstance(a, str):
        return matches_symbol(b, a)
    return matches_symbol(a, b) if isinstance(b, str) else True


class Rule(NamedTuple):
    """A transition. `reads`, `writes` and `moves` have one entry per tape; a write of None keeps the symbol.

    `target` is the index of the next state. A rule with a `coin` applies only if the next coin has that value, and
    consumes it. Where several rules apply, the machine guesses.
    """

    reads: tuple[ReadPattern, ...]
    writes: tuple[str | None, ...]
    moves: tuple[int, ...]
    target: int
    coin: int | None = None

    def is_applicable(self, symbols: Sequence[str], coin: int) -> bool:
        return self.coin in (None, coin) and all(map(matches_symbol, self.reads, symbols, strict=True))

    def overlaps(self, other: Rule) -> bool:
        """Return whether this rule and `other` can apply in the same configuration."""
        same_coin = self.coin is None or other.coin in (None, self.coin)
        return same_coin and all(map(_patterns_overlap, self.reads, other.reads, strict=True))

    def modifies_tape(self, tape: int) -> bool:
        return self.writes[tape] not in (None, self.reads[tape])

    def is_append_only(self, tape: int) -> bool:
        """Return whether the rule never reads `tape`, and moves right exactly when it writes, as on an output tape."""
        return self.reads[tape] is None and self.moves[tape] == (STAY if self.writes[tape] is None else RIGHT)


def find_overlaps(rules: Sequence[Rule]) -> Iterator[tuple[Rule, Rule]]:
    """Yield each pair of `rules` that can apply at once, the earlier rule first.

    Rules that name a symbol on every tape that is read are indexed, so a fully expanded table takes linear time.
    """
    read_tapes = {tape for rule in rules for tape, read in enumerate(rule.reads) if read is not None}
    literal_rules: dict[tuple[ReadPattern, ...], list[Rule]] = {}
    wildcard_rules: list[Rule] = []
    for index, rule in enumerate(rules):
        is_literal = all(isinstance(rule.reads[tape], str) for tape in read_tapes)
        same_kind = literal_rules.setdefault(rule.reads, []) if is_literal else wildcard_rules
        candidates = [*same_kind, *wildcard_rules] if is_literal else rules[:index]
        yield from ((earlier, rule) for earlier in candidates if earlier.overlaps(rule))
        same_kind.append(rule)


class Origin(NamedTuple):
    """The RAM `instruction` that a state implements, with the location and text of its source line."""

    instruction: str
    place: SourceLocation
    source: str = ""


class ControlState(NamedTuple):
    """A run stops on entering a state that has an `ending`, or in one where no rule applies.

    An `ending` that is a `Fault` is a trap. Its template is the whole message, and takes no values. `line_number` is
    the state's line in the machine's file.
    """

    name: str
    rules: tuple[Rule, ...] = ()
    ending: Ending | None = None
    origin: Origin | None = None
    line_number: int = 1


@attrs.frozen(eq=False, slots=False, repr=False)
class TuringMachine:
    """`declarations` are lines in which a compiler records the encoding of the tapes. No engine reads them.

    `input_blank` is the character that represents the blank in an input word.
    """

    name: str
    roles: tuple[TapeRole, ...]
    states: tuple[ControlState, ...]
    start_state: int = 0
    declarations: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    input_blank: str = BLANK

    def iter_rules(self) -> Iterator[Rule]:
        return (rule for state in self.states for rule in state.rules)

    @cached_property
    def alphabet(self) -> str:
        """The blank, then every other symbol that a rule names."""
        entries = {entry for row in {row for rule in self.iter_rules() for row in rule[:2]} for entry in row}
        symbols = "".join(entry.symbols if isinstance(entry, NegatedSymbols) else entry or "" for entry in entries)
        return BLANK + "".join(sorted(set(symbols) - {BLANK}))

    @cached_property
    def model_features(self) -> tuple[str, ...]:
        """The features used beyond a deterministic machine, named as for a RAM program."""
        # Large tables repeat a few patterns of reads.
        rule_lists = (state.rules for state in self.states if not state.ending)
        patterns = {tuple([(rule.reads, rule.coin) for rule in rules]): rules for rules in rule_lists}.values()
        feature_usage = {
            "guess": any(any(find_overlaps(rules)) for rules in patterns),
            "coins": any(rule.coin is not None for rules in patterns for rule in rules),
        }
        return tuple(name for name, is_used in feature_usage.items() if is_used)

    @cached_property
    def is_compiled(self) -> bool:
        return any(state.origin for state in self.states)

    def has_ending(self, *endings: Ending) -> bool:
        return any(state.ending in endings for state in self.states)

    def __repr__(self) -> str:
        return f"TuringMachine({self.name!r}, {len(self.roles)} tapes, {len(self.states)} states)"


def check_roles(roles: Sequence[TapeRole]) -> None:
    if not 1 <= len(roles) <= MAX_TAPES:
        raise SpaceboundError(f"a machine has 1 to {MAX_TAPES} tapes, not {len(roles)}")
    if "input" in roles[1:]:
        raise SpaceboundError("only the first tape can be the input")
    if "output" in roles[:-1] or roles[0] == "output":
        raise SpaceboundError("only the last of several tapes can be the output")


def check_rule(rule: Rule, roles: Sequence[TapeRole]) -> None:
    if not len(rule.reads) == len(rule.writes) == len(rule.moves) == len(roles):
        raise SpaceboundError(f"a rule needs an entry for each of the {len(roles)} tapes")
    if roles[0] == "input" and rule.modifies_tape(0):
        raise SpaceboundError("this rule changes the input tape, which is read-only")
    if roles[-1] == "output" and not rule.is_append_only(-1):
        raise SpaceboundError("a rule never reads the output tape, and either writes and moves right or does neither")


def check_machine(machine: TuringMachine) -> None:
    """Raise `SpaceboundError` if `machine` is malformed. The meter's soundness needs every builder to call this."""
    check_roles(machine.roles)
    # Large tables repeat a few actions.
    for action in {rule[:3] for rule in machine.iter_rules()}:
        check_rule(Rule(*action, target=0), machine.roles)
    state_indices = (machine.start_state, *(rule.target for rule in machine.iter_rules()))
    if not all(0 <= state < len(machine.states) for state in state_indices):
        raise SpaceboundError("a rule leads to a state that the machine lacks")
