"""Replace `~` and `!` with one rule for each combination of symbols that the heads can read."""

import itertools
from collections.abc import Sequence

import attrs

from spacebound.machine.errors import LimitError
from spacebound.machine.turing.transition_table import BLANK, STAY, Rule, TuringMachine

MAX_EXPANDED_RULES = 200_000


def _collect_alphabets(machine: TuringMachine, input_symbols: str) -> list[list[str]]:
    """Return, for each tape, the symbols that its head can move onto. Tapes after the first start blank."""
    alphabets = [{BLANK} for _ in machine.roles]
    alphabets[0].update(input_symbols)
    for rule in machine.iter_rules():
        for alphabet, role, write in zip(alphabets, machine.roles, rule.writes, strict=True):
            if write and role != "output":
                alphabet.add(write)
    return [sorted(alphabet) for alphabet in alphabets]


def _instantiate_rule(rule: Rule, symbols: Sequence[str]) -> Rule:
    writes = tuple(write or symbol for write, symbol in zip(rule.writes, symbols, strict=True))
    return rule._replace(reads=tuple(symbols), writes=writes)


def expand_wildcards(machine: TuringMachine, input_symbols: str) -> TuringMachine:
    """Return a machine without wildcards that makes the same moves on every word over `input_symbols`.

    A reachability analysis over (state, symbols under the heads) omits combinations that cannot occur: a head that
    stays reads what it wrote, and one that moves reads any symbol of its tape.
    """
    alphabets = _collect_alphabets(machine, input_symbols)
    expanded: list[dict[tuple[str, ...], list[Rule]]] = [{} for _ in machine.states]
    # A pattern has the symbol under each head, or None where that can be any symbol of the tape.
    start_pattern = (None, *[BLANK] * (len(machine.roles) - 1))
    worklist: list[tuple[int, tuple[str | None, ...]]] = [(machine.start_state, start_pattern)]
    visited, rule_count = set(worklist), 0
    while worklist:
        state_index, pattern = worklist.pop()
        state = machine.states[state_index]
        choices = [symbol or alphabet for symbol, alphabet in zip(pattern, alphabets, strict=True)]
        for symbols in () if state.ending else itertools.product(*choices):
            if symbols in expanded[state_index]:
                continue
            rules = [_instantiate_rule(rule, symbols) for rule in state.rules if rule.is_applicable(symbols, coin=0)]
            expanded[state_index][symbols] = rules
            rule_count += len(rules)
            for rule in rules:
                next_pattern = tuple(
                    write if move == STAY else None for write, move in zip(rule.writes, rule.moves, strict=True)
                )
                if (successor := (rule.target, next_pattern)) not in visited:
                    visited.add(successor)
                    worklist.append(successor)
            if rule_count > MAX_EXPANDED_RULES:
                raise LimitError(
                    "JFLAP needs a transition for each combination of symbols in a machine that guesses, and this "
                    f"one needs more than the limit of {MAX_EXPANDED_RULES:,}; write a .tm file"
                )
    states = tuple(
        state._replace(rules=tuple(rule for symbols in sorted(rules) for rule in rules[symbols]))
        for state, rules in zip(machine.states, expanded, strict=True)
    )
    return attrs.evolve(machine, states=states)
