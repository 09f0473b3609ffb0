"""Parses the `.tm` text format."""

import json
import re
from itertools import takewhile
from typing import get_args

import attrs

from spacebound.machine.errors import SourceLocation, SpaceboundError
from spacebound.machine.turing.formats.busy_beaver import is_busy_beaver_notation, parse_busy_beaver_notation
from spacebound.machine.turing.formats.common import (
    attach_error_location,
    find_ambiguous_overlap,
    infer_tape_roles,
    matches_more,
    parse_fault,
    parse_move,
    quote_truncated,
)
from spacebound.machine.turing.formats.text_writer import ARROW, FORMAT_VERSION, format_entry, format_name, format_rule
from spacebound.machine.turing.transition_table import (
    BLANK,
    ControlState,
    Ending,
    NegatedSymbols,
    Origin,
    ReadPattern,
    Rule,
    TapeRole,
    TuringMachine,
    check_roles,
    check_rule,
    matches_symbol,
)

VERDICTS: dict[str, Ending] = {"accept": "accept", "reject": "reject", "halt": "halt"}

_TOKEN_PATTERN = re.compile(r'!?"(?:[^"\\]|\\.)*+"(?!\S)|\S+')
_COIN_CONDITIONS = {"coin=0": 0, "coin=1": 1}
_RULE_SYNTAX_HINT = "a rule is `STATE READ -> WRITE MOVE NEXT`, with spaces between, as in `q0 a -> b R q1`"


def _parse_name(token: str) -> str:
    if len(token) < 2 or not token.startswith('"'):
        return token
    try:
        name: str = json.loads(token)
    except ValueError:
        raise SpaceboundError(f"{quote_truncated(token)} is not a well-formed text in quotes") from None
    return name


def _parse_symbol(token: str) -> str | None:
    symbol = BLANK if token == "_" else _parse_name(token)
    if len(symbol) != 1:
        raise SpaceboundError(f"a symbol is one character, not {quote_truncated(token)}; the blank is _")
    return None if token == "~" else symbol


def _parse_read_pattern(token: str) -> ReadPattern:
    if len(token) > 1 and token.startswith("!"):
        return NegatedSymbols(_parse_name(token[1:]) if token[1] == '"' else token[1:].replace("_", BLANK))
    return _parse_symbol(token)


def _subtract_reads(wildcard: ReadPattern, other_reads: list[ReadPattern]) -> list[ReadPattern]:
    """Return reads that together match exactly the symbols that `wildcard` matches and none of `other_reads` does."""
    if negated_read := next((read for read in other_reads if isinstance(read, NegatedSymbols)), None):
        symbols = (symbol for symbol in dict.fromkeys(negated_read.symbols) if matches_symbol(wildcard, symbol))
        return [symbol for symbol in symbols if not any(matches_symbol(read, symbol) for read in other_reads)]
    excluded_symbols = wildcard.symbols if isinstance(wildcard, NegatedSymbols) else ""
    return [
        NegatedSymbols(excluded_symbols + "".join(dict.fromkeys(read for read in other_reads if isinstance(read, str))))
    ]


class _TmParser:
    def __init__(self, file: str) -> None:
        self._file, self._line_number = file, 1
        self._state_indices: dict[str, int] = {}
        # For each state, the line of its first rule, or else of its first mention.
        self._state_line_numbers: list[int] = []
        # For each state, its rules with their line numbers.
        self._rules: dict[int, dict[Rule, int]] = {}
        self._nondeterministic_states: set[int] = set()
        self._endings: dict[int, Ending] = {}
        self._origins: dict[int, Origin | None] = {}
        self._current_origin: Origin | None = None
        # Maps the tokens between a rule's states to the parsed action and the first line that has it.
        self._actions: dict[tuple[str, ...], tuple[Rule, int]] = {}
        self._roles: tuple[TapeRole, ...] = ()
        self._start_state: int | None = None
        self._declarations: list[str] = []
        self._busy_beaver_machine: TuringMachine | None = None

    def _intern_state(self, token: str) -> int:
        if (name := _parse_name(token)) not in self._state_indices:
            self._state_indices[name] = len(self._state_indices)
            self._state_line_numbers.append(self._line_number)
        return self._state_indices[name]

    def parse_machine(self, text: str) -> TuringMachine:
        try:
            for self._line_number, line in enumerate(text.split("\n"), 1):
                tokens = _TOKEN_PATTERN.findall(line) if '"' in line else line.split()
                if tokens and not tokens[0].startswith("#"):
                    self._parse_statement(tokens)
        except SpaceboundError as error:
            raise SpaceboundError(error.cause, SourceLocation(self._file, self._line_number)) from None
        return self._busy_beaver_machine or self._build_machine()

    def _parse_statement(self, tokens: list[str]) -> None:
        keyword, colon, attached_value = tokens[0].partition(":")
        uncommented = list(takewhile(lambda token: not token.startswith("#"), tokens))
        is_heading = colon and keyword.isalpha() and ARROW not in uncommented
        if self._busy_beaver_machine:
            raise SpaceboundError("nothing may follow a machine in busy beaver notation")
        if is_heading:
            self._parse_directive(
                keyword.lower(), [attached_value, *uncommented[1:]] if attached_value else uncommented[1:]
            )
        elif ARROW in tokens:
            self._parse_rule(tokens)
        elif len(uncommented) == 1 and is_busy_beaver_notation(tokens[0]) and not self._state_indices:
            self._busy_beaver_machine = parse_busy_beaver_notation(tokens[0], self._file)
        else:
            raise SpaceboundError(f"this line has no `{ARROW}` and no heading such as `start:`; {_RULE_SYNTAX_HINT}")

    def _parse_rule(self, tokens: list[str]) -> None:
        arrow_index = tokens.index(ARROW)
        coin = _COIN_CONDITIONS.get(tokens[arrow_index - 1])
        tape_count = arrow_index - 1 if coin is None else arrow_index - 2
        target_index = arrow_index + 2 * tape_count + 1
        if (
            tape_count < 1
            or len(tokens) <= target_index
            or (len(tokens) > target_index + 1 and not tokens[target_index + 1].startswith("#"))
        ):
            detail = (
                f"; after {tape_count} reads come {tape_count} writes, {tape_count} moves and a state"
                if tape_count > 1
                else ""
            )
            raise SpaceboundError(_RULE_SYNTAX_HINT + detail)
        if (action_tokens := tuple(tokens[1:target_index])) not in self._actions:
            reads, writes, moves = (
                tokens[1 : 1 + tape_count],
                tokens[arrow_index + 1 : target_index - tape_count],
                tokens[target_index - tape_count : target_index],
            )
            action = Rule(
                (*map(_parse_read_pattern, reads),), (*map(_parse_symbol, writes),), (*map(parse_move, moves),), 0, coin
            )
            self._actions[action_tokens] = (action, self._line_number)
        action, state = self._actions[action_tokens][0], self._intern_state(tokens[0])
        if state not in self._rules:
            self._rules[state] = {}
            self._origins[state] = self._current_origin
            self._state_line_numbers[state] = self._line_number
        self._rules[state].setdefault(
            Rule(*action[:3], self._intern_state(tokens[target_index]), action.coin), self._line_number
        )

    def _set_ending(self, token: str, ending: Ending) -> None:
        state = self._intern_state(token)
        self._origins.setdefault(state, self._current_origin)
        if self._endings.setdefault(state, ending) != ending:
            raise SpaceboundError(f"the state {quote_truncated(token)} already ends the run in another way")

    def _parse_directive(self, heading: str, tokens: list[str]) -> None:
        match heading, tokens:
            case "format", [version]:
                if version != FORMAT_VERSION:
                    raise SpaceboundError(
                        f"this is format {quote_truncated(version)}, and this spacebound reads {FORMAT_VERSION}"
                    )
            case "tapes", _ if not self._roles:
                roles_by_name = {role: role for role in get_args(TapeRole)}
                if unknown_roles := [token for token in tokens if token.lower() not in roles_by_name]:
                    raise SpaceboundError(
                        f"each tape is named input, work or output, not {quote_truncated(unknown_roles[0])}"
                    )
                self._roles = tuple(roles_by_name[token.lower()] for token in tokens)
                check_roles(self._roles)
            case "start", [state] if self._start_state is None:
                self._start_state = self._intern_state(state)
            case "accept" | "reject" | "halt", [_, *_]:
                for state in tokens:
                    self._set_ending(state, VERDICTS[heading])
            case "guess", [_, *_]:
                self._nondeterministic_states.update(map(self._intern_state, tokens))
            case "trap", [state, kind, message]:
                self._set_ending(state, parse_fault(kind, _parse_name(message)))
            case "origin", [instruction, file, line, source] if re.fullmatch("[0-9]{1,9}", line):
                self._current_origin = Origin(
                    _parse_name(instruction), SourceLocation(_parse_name(file), int(line)), _parse_name(source)
                )
            case "origin", []:
                self._current_origin = None
            case "declare", [text]:
                self._declarations.append(_parse_name(text))
            case _:
                raise SpaceboundError(
                    f"cannot read this `{heading[:40]}:` line. A file may have one `tapes: ROLE ...`, one `start: "
                    "STATE`, and `accept:`, `reject:`, `halt:` or `guess:` followed by states"
                )

    def _build_machine(self) -> TuringMachine:
        if self._start_state is None and not self._rules:
            raise SpaceboundError(f"the file has no rules; {_RULE_SYNTAX_HINT}", SourceLocation(self._file, 1))
        actions = [action for action, _ in self._actions.values()]
        tape_count = len(actions[0].reads) if actions else 1
        roles = self._roles or infer_tape_roles(
            [action for action in actions if len(action.reads) == tape_count], tape_count
        )
        for action, line in self._actions.values():
            with attach_error_location(SourceLocation(self._file, line)):
                check_roles(roles)
                check_rule(action, roles)
        states = tuple(self._build_state(name, state_index) for name, state_index in self._state_indices.items())
        start = next(iter(self._rules)) if self._start_state is None else self._start_state
        for index, state in enumerate(states):
            if index not in self._nondeterministic_states and (overlap := find_ambiguous_overlap(state)):
                raise self._build_overlap_error(state, self._rules[index], *overlap)
        return TuringMachine(self._file, roles, states, start, tuple(self._declarations))

    def _build_overlap_error(
        self, state: ControlState, line_numbers: dict[Rule, int], wildcard_rule: Rule, specific_rule: Rule, tape: int
    ) -> SpaceboundError:
        """Build the error for a `wildcard_rule` that, on `tape`, matches symbols of `specific_rule` and others."""
        wildcard = wildcard_rule.reads[tape]
        overlapping_reads = [rule.reads[tape] for rule in state.rules if rule.overlaps(wildcard_rule)]
        remaining_reads = _subtract_reads(
            wildcard, [read for read in overlapping_reads if matches_more(wildcard, read)]
        )
        reads_text = " and ".join(f"`{format_entry(read)}`" for read in remaining_reads)
        advice = f"read {reads_text} instead of `{format_entry(wildcard)}`"
        if not remaining_reads:
            advice = f"delete line {line_numbers[wildcard_rule]}, as no symbol remains"
        if len(wildcard_rule.reads) > 1:
            advice += f" on tape {tape + 1}, with further rules for any cases that this drops"
        if len(remaining_reads) > 1:
            advice += ", in one rule each"
        wildcard_text, specific_text = (
            f"`{format_rule(state.name, rule, [*self._state_indices][rule.target])}` (line {line_numbers[rule]})"
            for rule in (wildcard_rule, specific_rule)
        )
        return SpaceboundError(
            f"the rules {wildcard_text} and {specific_text} can both apply, and neither has priority. To match only "
            f"the other symbols, {advice}. To guess between the rules, add the line `guess: {format_name(state.name)}`",
            SourceLocation(self._file, line_numbers[wildcard_rule]),
        )

    def _build_state(self, name: str, state_index: int) -> ControlState:
        rules = tuple(self._rules.get(state_index, ()))
        ending = self._endings.get(state_index) or (None if rules else VERDICTS.get(name.lower()))
        if bool(rules) == bool(ending):
            cause = (
                "ends the run, so it can have no rules"
                if rules
                else "has no rules; if it is not misspelt, list it after `accept:`, `reject:` or `halt:`"
            )
            raise SpaceboundError(
                f"the state {quote_truncated(name)} {cause}",
                SourceLocation(self._file, self._state_line_numbers[state_index]),
            )
        return ControlState(name, rules, ending, self._origins.get(state_index), self._state_line_numbers[state_index])


def parse_tm(text: str, file: str) -> TuringMachine:
    machine = _TmParser(file).parse_machine(text)
    # `_` is the blank in a word as in a rule, unless a rule names the underscore itself, as "_".
    return machine if "_" in machine.alphabet else attrs.evolve(machine, input_blank="_")
