"""Writes a machine in the `.tm` text format."""

import json
import re
from collections.abc import Iterator
from functools import cache

from spacebound.machine.ir.traps import Fault
from spacebound.machine.turing.formats.common import MOVE_NAMES, find_ambiguous_overlap, make_names_unique
from spacebound.machine.turing.transition_table import BLANK, NegatedSymbols, Origin, ReadPattern, Rule, TuringMachine

FORMAT_VERSION = "1"
ARROW = "->"


def _quote_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def format_name(name: str) -> str:
    return name if re.fullmatch(r"\w[\w.'+-]*", name) else _quote_string(name)


def format_entry(entry: ReadPattern) -> str:
    if entry is None:
        return "~"
    symbols = entry.symbols if isinstance(entry, NegatedSymbols) else entry
    is_unquoted = symbols.isprintable() and re.fullmatch('[^ _~"]+', symbols)
    text = symbols.replace(BLANK, "_") if is_unquoted else _quote_string(symbols)
    return f"!{text}" if isinstance(entry, NegatedSymbols) else text


def format_action(rule: Rule) -> str:
    """Format `rule` without its source and target states."""
    coin = [] if rule.coin is None else [f"coin={rule.coin}"]
    moves = [MOVE_NAMES[move] for move in rule.moves]
    return " ".join([*map(format_entry, rule.reads), *coin, ARROW, *map(format_entry, rule.writes), *moves])


def format_rule(source_name: str, rule: Rule, target_name: str) -> str:
    return f"{format_name(source_name)} {format_action(rule)} {format_name(target_name)}"


def _format_origin(origin: Origin | None) -> str:
    if not origin:
        return "origin:"
    instruction, (file, line), source = origin
    return f"origin: {_quote_string(instruction)} {_quote_string(file)} {line} {_quote_string(source)}"


def _format_lines(machine: TuringMachine) -> Iterator[str]:
    names = [format_name(name) for name in make_names_unique([state.name for state in machine.states])]
    yield from (
        f"format: {FORMAT_VERSION}",
        f"tapes: {' '.join(machine.roles)}",
        f"start: {names[machine.start_state]}",
    )
    yield from (f"declare: {_quote_string(line)}" for line in machine.declarations)
    origin, format_cached_action = None, cache(format_action)
    for name, state in zip(names, machine.states, strict=True):
        if state.origin != origin:
            yield from ("", _format_origin(origin := state.origin))
        if isinstance(state.ending, Fault):
            yield f"trap: {name} {state.ending.kind} {_quote_string(state.ending.template.format())}"
        elif state.ending or not state.rules:
            yield f"{state.ending or 'reject'}: {name}"
        else:
            if find_ambiguous_overlap(state):
                yield f"guess: {name}"
            for rule in state.rules:
                yield f"{name}  {format_cached_action(Rule(*rule[:3], 0, rule.coin))}  {names[rule.target]}"


def format_tm(machine: TuringMachine) -> str:
    return "".join(f"{line}\n" for line in _format_lines(machine))
