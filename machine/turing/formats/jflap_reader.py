"""Parses a `.jff` file of JFLAP 4 to 7."""

import re
from collections.abc import Iterable, Sequence
from xml.parsers import expat

import attrs

from spacebound.machine.errors import LimitError, SourceLocation, SpaceboundError
from spacebound.machine.turing.formats.common import (
    attach_error_location,
    infer_tape_roles,
    parse_fault,
    parse_move,
    quote_truncated,
)
from spacebound.machine.turing.formats.text_writer import format_rule
from spacebound.machine.turing.transition_table import (
    BLANK,
    MAX_TAPES,
    STAY,
    ControlState,
    Ending,
    NegatedSymbols,
    Origin,
    ReadPattern,
    Rule,
    TuringMachine,
    find_overlaps,
)

# The element for data that JFLAP's format cannot represent. JFLAP ignores it.
EXTENSION_TAG = "spacebound"

_MAX_DEPTH = 100
_UNSUPPORTED_TYPES = {
    "fa": "a finite automaton",
    "pda": "a pushdown automaton",
    "mealy": "a Mealy machine",
    "moore": "a Moore machine",
    "grammar": "a grammar",
    "re": "a regular expression",
    "lsystem": "an L-system",
}
_BLOCKS_UNSUPPORTED_MESSAGE = "building blocks are not supported: draw the block's states in the machine itself"


@attrs.define
class _XmlElement:
    tag: str
    attributes: dict[str, str]
    location: SourceLocation
    text: str = ""
    children: list[_XmlElement] = attrs.field(factory=list)

    def find_children(self, *tags: str) -> list[_XmlElement]:
        return [child for child in self.children if child.tag in tags]

    def get_only_child(self, tag: str) -> _XmlElement:
        if len(matches := self.find_children(tag)) != 1:
            raise SpaceboundError(f"this <{self.tag}> must have one <{tag}>, and has {len(matches)}", self.location)
        return matches[0]

    def parse_number(self, text: str, max_value: int, description: str) -> int:
        if not (re.fullmatch("[0-9]{1,9}", text.strip()) and 1 <= int(text) <= max_value):
            raise SpaceboundError(
                f"{description} must be from 1 to {max_value}, not {quote_truncated(text)}", self.location
            )
        return int(text)


def _parse_xml(data: bytes, file: str) -> _XmlElement:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    open_elements = [_XmlElement("", {}, SourceLocation(file, 1))]

    def get_location() -> SourceLocation:
        return SourceLocation(file, parser.CurrentLineNumber)

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > _MAX_DEPTH:
            raise LimitError(f"the XML is nested more than {_MAX_DEPTH} deep", get_location())
        open_elements[-1].children.append(element := _XmlElement(tag, attributes, get_location()))
        open_elements.append(element)

    def add_text(text: str) -> None:
        if not open_elements[-1].children:
            open_elements[-1].text += text

    def reject_doctype(*_: object) -> None:
        raise SpaceboundError("JFLAP writes no DOCTYPE, and a file that has one is not read", get_location())

    parser.StartElementHandler, parser.EndElementHandler = start_element, lambda _: open_elements.pop()
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = add_text, reject_doctype
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        cause = f"the XML is cut short or damaged: {expat.ErrorString(error.code)}"
        raise SpaceboundError(cause, SourceLocation(file, error.lineno)) from None
    except (LookupError, ValueError) as error:
        raise SpaceboundError(f"cannot read the XML's encoding: {error}", get_location()) from None
    return open_elements[0].children[0]


def _check_automaton_type(root: _XmlElement) -> None:
    if root.tag != "structure" or not root.find_children("type"):
        problem = "is from JFLAP 8" if "type" in root.attributes else "is XML, but not JFLAP's"
        raise SpaceboundError(f"this file {problem}; the files of JFLAP 4 to 7 can be read", root.location)
    if (kind := root.get_only_child("type").text.strip()) not in ("turing", "turingbb"):
        description = _UNSUPPORTED_TYPES.get(kind, f"a structure of the type {quote_truncated(kind)}")
        raise SpaceboundError(
            f"this file holds {description}, and only a Turing machine can run", root.get_only_child("type").location
        )


def _parse_symbol(text: str) -> str | None:
    if len(text) > 1:
        raise SpaceboundError(f"a symbol is one character, not {quote_truncated(text)}")
    return None if text == "~" else text or BLANK


def _parse_read_pattern(text: str) -> ReadPattern:
    if "}" in text and len(text) > 1 and not text.startswith("!"):
        raise SpaceboundError(
            f"variables, as in {quote_truncated(text)}, are not supported: give each symbol its own transition"
        )
    return NegatedSymbols(_parse_symbol(text[1:]) or "~") if text.startswith("!") else _parse_symbol(text)


def _get_tape_entries(transition: _XmlElement, tag: str, tape_count: int, default: str) -> list[str]:
    entries = [default] * tape_count
    for entry in transition.find_children(tag):
        tape = entry.parse_number(entry.attributes.get("tape") or "1", tape_count, "a tape's number")
        # One space is a symbol. Any other whitespace is formatting.
        entries[tape - 1] = entry.text if entry.text in (" ", "! ") else entry.text.strip()
    return entries


def _parse_transition(transition: _XmlElement, tape_count: int, target: int) -> Rule:
    reads, writes = (
        _get_tape_entries(transition, "read", tape_count, ""),
        _get_tape_entries(transition, "write", tape_count, ""),
    )
    moves = _get_tape_entries(transition, "move", tape_count, "R")
    if transition.attributes.get("block") == "true":
        if tape_count > 1:
            raise SpaceboundError("JFLAP saves only tape 1 of a block transition: draw an ordinary transition instead")
        writes, moves = ["~"], ["S"]
    if tape_count > 1 and (negation := next((read for read in reads if read.startswith("!")), None)):
        raise SpaceboundError(
            f"on several tapes JFLAP does not read {quote_truncated(negation)} as a negation: "
            "give each symbol its own transition"
        )
    return Rule(
        tuple(map(_parse_read_pattern, reads)), tuple(map(_parse_symbol, writes)), tuple(map(parse_move, moves)), target
    )


def _check_versions_agree(states: Sequence[ControlState], line_numbers: Sequence[dict[Rule, int]], file: str) -> None:
    """Reject a machine that has both overlapping transitions and a wildcard, in any states.

    JFLAP 7.0 then takes the first transition that matches, and 7.1 guesses but takes `~` and `!` as ordinary symbols.
    `line_numbers` has, for each state, the line of each rule.
    """

    def describe_rule(state_index: int, rule: Rule) -> str:
        rule_text = format_rule(states[state_index].name, rule, states[rule.target].name)
        return f"`{rule_text}` (line {line_numbers[state_index][rule]})"

    wildcard_rules = [
        (index, rule)
        for index, state in enumerate(states)
        for rule in (() if state.ending else state.rules)
        if not all(isinstance(entry, str) for entry in rule.reads + rule.writes)
    ]
    for index, state in enumerate(states if wildcard_rules else ()):
        for first, second in find_overlaps(state.rules):
            is_in_pair = (index, first) in wildcard_rules or (index, second) in wildcard_rules
            example = "" if is_in_pair else f", as in {describe_rule(*wildcard_rules[0])},"
            raise SpaceboundError(
                f"the transitions {describe_rule(index, first)} and {describe_rule(index, second)} can both apply, "
                "and JFLAP's versions disagree on such a machine: 7.0 takes the first, and 7.1 guesses but takes `~` "
                f"and `!`{example} as ordinary symbols. Remove the overlap, or replace every `~` and `!` with "
                "a transition for each symbol",
                SourceLocation(file, line_numbers[index][first]),
            )


def _restore_output_tape(rule: Rule) -> Rule:
    """Undo the writer's expansion of `~` on the last tape, whose head is always on a blank."""
    read, write = rule.reads[-1], rule.writes[-1]
    is_idle = write == BLANK and rule.moves[-1] == STAY
    return rule._replace(
        reads=(*rule.reads[:-1], None if read == BLANK else read),
        writes=(*rule.writes[:-1], None if is_idle else write),
    )


def _parse_state(element: _XmlElement, rules: Iterable[Rule]) -> ControlState:
    extension = {
        key: value for child in element.find_children(EXTENSION_TAG) for key, value in child.attributes.items()
    }
    ending: Ending | None = "halt" if "halt" in extension else "reject" if "reject" in extension else None
    if element.find_children("final"):
        ending = "accept"
    if "trap" in extension and not ending:
        with attach_error_location(element.location):
            ending = parse_fault(extension["trap"], extension.get("message", ""))
    origin = None
    if "instruction" in extension:
        location = SourceLocation(
            extension.get("file", ""), element.parse_number(extension.get("line", ""), 10**9 - 1, "a line's number")
        )
        origin = Origin(extension["instruction"], location, extension.get("source", ""))
    name = element.attributes.get("name") or f"q{element.attributes['id']}"
    return ControlState(name, tuple(rules), ending, origin, element.location.line)


def read_jflap(data: bytes, file: str) -> TuringMachine:
    root = _parse_xml(data, file)
    _check_automaton_type(root)
    tape_count = (
        root.get_only_child("tapes").parse_number(root.get_only_child("tapes").text, MAX_TAPES, "the tapes")
        if root.find_children("tapes")
        else 1
    )
    automaton = root.get_only_child("automaton") if root.find_children("automaton") else root
    # Some versions save every state as a block, whose <tag> names an element with its inner machine, an empty one.
    elements = automaton.find_children("state", "block")
    block_tags = {child.tag for child in automaton.children if child.find_children("state", "block")}
    indices_by_id: dict[str, int] = {}
    for index, element in enumerate(elements):
        if any(tag.text.strip() in block_tags for tag in element.find_children("tag")):
            name = quote_truncated(element.attributes.get("name", ""))
            raise SpaceboundError(f"the state {name} holds a machine; {_BLOCKS_UNSUPPORTED_MESSAGE}", element.location)
        if (
            not (state_id := element.attributes.get("id", "").strip())
            or indices_by_id.setdefault(state_id, index) != index
        ):
            raise SpaceboundError("each state needs an id of its own", element.location)

    def get_state_index(endpoint: _XmlElement) -> int:
        if endpoint.text.strip() not in indices_by_id:
            raise SpaceboundError(f"no state has the id {quote_truncated(endpoint.text)}", endpoint.location)
        return indices_by_id[endpoint.text.strip()]

    extensions = [element.attributes for element in root.find_children(EXTENSION_TAG)]
    has_expanded_output = any(attributes.get("output") == "expanded" for attributes in extensions)
    # For each state, its rules with their line numbers.
    rules: list[dict[Rule, int]] = [{} for _ in elements]
    for transition in automaton.find_children("transition"):
        with attach_error_location(transition.location):
            rule = _parse_transition(transition, tape_count, get_state_index(transition.get_only_child("to")))
            rule = _restore_output_tape(rule) if has_expanded_output else rule
            rules[get_state_index(transition.get_only_child("from"))].setdefault(rule, transition.location.line)
    initial_indices = [index for index, element in enumerate(elements) if element.find_children("initial")]
    if len(initial_indices) != 1:
        location = elements[initial_indices[1]].location if initial_indices else automaton.location
        raise SpaceboundError(f"a machine needs one initial state, and this has {len(initial_indices)}", location)
    states = tuple(_parse_state(element, state_rules) for element, state_rules in zip(elements, rules, strict=True))
    roles = infer_tape_roles([rule for state_rules in rules for rule in state_rules], tape_count)
    # A file that spacebound wrote has spacebound's semantics, so JFLAP's versions need not agree on it.
    if not extensions:
        _check_versions_agree(states, rules, file)
    declarations = tuple(attributes["declare"] for attributes in extensions if "declare" in attributes)
    return TuringMachine(file, roles, states, initial_indices[0], declarations)
