"""Writes a machine as a `.jff` file for JFLAP 7."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape, quoteattr

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.traps import Fault
from spacebound.machine.turing.formats.common import MOVE_NAMES
from spacebound.machine.turing.formats.expansion import expand_wildcards
from spacebound.machine.turing.formats.jflap_reader import EXTENSION_TAG
from spacebound.machine.turing.transition_table import (
    BLANK,
    ControlState,
    NegatedSymbols,
    Rule,
    TuringMachine,
    matches_symbol,
)

_STATE_SPACING = 120
_INVALID_XML_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _format_attributes(**values: object) -> str:
    return "".join(f" {key}={quoteattr(_INVALID_XML_PATTERN.sub('?', str(value)))}" for key, value in values.items())


def _format_symbol(symbol: str | None) -> str:
    if symbol and (symbol in "~!}" or not symbol.isprintable() or symbol > "\uffff"):
        raise SpaceboundError(f"JFLAP cannot have {symbol!r} as a symbol; write a .tm file")
    return "~" if symbol is None else escape(symbol.replace(BLANK, ""))


def _format_reads(state: ControlState, rule: Rule, alphabet: str, input_symbols: str | None) -> Iterator[Sequence[str]]:
    """Yield the reads of each transition for `rule`. JFLAP's `!` excludes one symbol, and needs a single tape."""
    choices = []
    for tape, read in enumerate(rule.reads):
        if not isinstance(read, NegatedSymbols):
            choices.append([_format_symbol(read)])
        elif len(rule.reads) == len(read.symbols) == 1:
            choices.append([f"!{_format_symbol(read.symbols)}"])
        elif tape == 0 and input_symbols is None:
            raise SpaceboundError(f"JFLAP cannot say what the state {state.name} reads: give each symbol its own rule")
        else:
            choices.append([_format_symbol(symbol) for symbol in alphabet if matches_symbol(read, symbol)])
    return itertools.product(*choices)


def _format_state(machine: TuringMachine, state_index: int) -> str:
    state = machine.states[state_index]
    row, column = divmod(state_index, math.isqrt(len(machine.states)) + 1)
    extension_attributes = f' {state.ending}="true"' if state.ending in ("halt", "reject") else ""
    if isinstance(state.ending, Fault):
        extension_attributes = _format_attributes(trap=state.ending.kind, message=state.ending.template.format())
    if state.origin:
        instruction, (file, line), source = state.origin
        extension_attributes += _format_attributes(instruction=instruction, file=file, line=line, source=source)
    flags = "<initial/>" if state_index == machine.start_state else ""
    if state.ending == "accept":
        flags += "<final/>"
    position = f"<x>{_STATE_SPACING * (column + 1)}.0</x><y>{_STATE_SPACING * (row + 1)}.0</y>"
    extension = extension_attributes and f"<{EXTENSION_TAG}{extension_attributes}/>"
    return f"<state{_format_attributes(id=state_index, name=state.name)}>{position}{flags}{extension}</state>"


def _format_transitions(machine: TuringMachine, input_symbols: str | None) -> Iterator[str]:
    alphabet = "".join(dict.fromkeys(machine.alphabet + (input_symbols or "")))
    tape_attributes = (
        [_format_attributes(tape=tape + 1) for tape in range(len(machine.roles))] if len(machine.roles) > 1 else [""]
    )
    for state_index, state in enumerate(machine.states):
        for rule in () if state.ending else state.rules:
            for reads in _format_reads(state, rule, alphabet, input_symbols):
                entries = "".join(
                    f"<read{tape}>{read}</read><write{tape}>{_format_symbol(write)}</write>"
                    f"<move{tape}>{MOVE_NAMES[move]}</move>"
                    for tape, read, write, move in zip(tape_attributes, reads, rule.writes, rule.moves, strict=True)
                )
                yield f"<transition><from>{state_index}</from><to>{rule.target}</to>{entries}</transition>"


def write_jflap(machine: TuringMachine, input_symbols: str | None = None) -> str:
    """Return the XML of `machine`. `input_symbols` are all the symbols that an input word can have, if known."""
    if "coins" in machine.model_features:
        raise SpaceboundError("JFLAP's machines cannot flip coins; write a .tm file")
    extensions = [_format_attributes(declare=line) for line in machine.declarations]
    if "guess" in machine.model_features:
        # In a machine that guesses, JFLAP 7.1 takes `~` and `!` as ordinary symbols.
        if input_symbols is None:
            raise SpaceboundError("a machine that guesses can be written for JFLAP only if its input symbols are known")
        machine = expand_wildcards(machine, input_symbols)
        if machine.roles[-1] == "output":
            extensions.append(_format_attributes(output="expanded"))
    lines = [
        '<?xml version="1.0" encoding="UTF-8" standalone="no"?>',
        "<structure>",
        "<type>turing</type>",
        f"<tapes>{len(machine.roles)}</tapes>",
        "<automaton>",
        *(_format_state(machine, state_index) for state_index in range(len(machine.states))),
        *_format_transitions(machine, input_symbols),
        "</automaton>",
        *(f"<{EXTENSION_TAG}{attributes}/>" for attributes in extensions),
        "</structure>",
    ]
    return "".join(f"{line}\n" for line in lines)
