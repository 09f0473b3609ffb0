"""Builds a transition table through an assembler-like interface, tracking the field that each head is in."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import attrs

from spacebound.compiler.turing.tapes import ACCUMULATOR, GLOBALS, STACK, TAPE_ROLES, Field, get_field_mark
from spacebound.machine.analysis.graph_algorithms import compute_postorder
from spacebound.machine.errors import LimitError
from spacebound.machine.turing.transition_table import (
    BLANK,
    LEFT,
    RIGHT,
    STAY,
    ControlState,
    Ending,
    NegatedSymbols,
    Origin,
    ReadPattern,
    Rule,
)

MAX_STATES = 200_000


class TapeAction(NamedTuple):
    """The read, write and move of a rule on one tape."""

    tape: int
    read: ReadPattern = None
    write: str | None = None
    move: int = STAY


class _PendingRule(NamedTuple):
    target: State
    actions: tuple[TapeAction, ...]
    coin: int | None = None


@attrs.define(eq=False)
class State:
    """A state under construction. One without a `name_prefix` is only an alias of `alias_target`."""

    name_prefix: str = ""
    rules: list[_PendingRule] = attrs.field(factory=list)
    ending: Ending | None = None
    origin: Origin | None = None
    alias_target: State | None = None

    def resolve_alias(self) -> State:
        state = self
        while state.alias_target:
            state = state.alias_target
        return state


@attrs.define(eq=False)
class Label:
    """A jump target. The first path to reach it fixes `head_fields`, and later paths move the heads to match."""

    state: State = attrs.field(factory=State)
    head_fields: Mapping[int, int] | None = None


class TableBuilder:
    """The next fragment starts at `current_state`. `marks` has the field marks of each tape, or of its top frame."""

    def __init__(self, origin: Origin) -> None:
        self.current_state = self._start_state = State()
        self.origin = origin
        self.marks = dict.fromkeys((STACK, GLOBALS, ACCUMULATOR), get_field_mark(0))
        self.scratch_tapes: set[int] = set()  # The tapes whose open field is in use.
        self._head_fields = dict.fromkeys(self.marks, 0)
        self._states: list[State] = []
        self._halt_labels: dict[tuple[Ending, Origin], Label] = {}
        self._tapes_at_numeral: set[int] = set()  # The tapes whose head is on the first cell after its field's mark.
        self.emit_step("start", *(TapeAction(tape, write=get_field_mark(0), move=RIGHT) for tape in self.marks))
        self._tapes_at_numeral.update(self.marks)

    def new_state(self, name_prefix: str) -> State:
        return self._define_state(State(), name_prefix)

    def _define_state(self, state: State, name_prefix: str) -> State:
        if len(self._states) == MAX_STATES:
            raise LimitError(f"the Turing machine would have more than {MAX_STATES:,} states, which is the limit")
        state.name_prefix, state.origin = name_prefix, self.origin
        self._states.append(state)
        return state

    def begin_fragment(self, name_prefix: str) -> tuple[State, State]:
        """Return the first state of a new fragment, and the state that follows the fragment."""
        start_state, self.current_state = self._define_state(self.current_state, name_prefix), State()
        return start_state, self.current_state

    def add_rule(self, state: State, target: State, *actions: TapeAction, coin: int | None = None) -> None:
        state.rules.append(_PendingRule(target, actions, coin))
        self._tapes_at_numeral.difference_update(action.tape for action in actions if action.move)

    def emit_step(self, name_prefix: str, *actions: TapeAction) -> None:
        self.add_rule(*self.begin_fragment(name_prefix), *actions)

    def emit_scan(
        self, name_prefix: str, tape: int, symbol: str, move: int, final_move: int, write: str | None = None
    ) -> None:
        """Move to the nearest `symbol`, overwriting earlier cells with `write` if given, and then make `final_move`."""
        state, next_state = self.begin_fragment(name_prefix)
        self.add_rule(state, state, TapeAction(tape, NegatedSymbols(symbol), write, move))
        self.add_rule(state, next_state, TapeAction(tape, symbol, move=final_move))

    def emit_switch(self, name_prefix: str, cases: Mapping[TapeAction, Label]) -> None:
        state, _ = self.begin_fragment(name_prefix)
        for action, label in cases.items():
            self.add_rule(state, self.make_exit_state(label), action)

    def get_halt_label(self, name_prefix: str, ending: Ending) -> Label:
        if (ending, self.origin) not in self._halt_labels:
            state = self.new_state(name_prefix)
            state.ending = ending
            self._halt_labels[ending, self.origin] = Label(state, head_fields={})
        return self._halt_labels[ending, self.origin]

    def emit_jump(self, label: Label) -> None:
        if label.head_fields is None:
            label.head_fields = dict(self._head_fields)
        for tape, field_index in label.head_fields.items():
            if self._head_fields[tape] != field_index:
                self.seek_field(Field(tape, field_index))
        if label.state.resolve_alias() is self.current_state:
            self.add_rule(self._define_state(self.current_state, "forever"), self.current_state)
        else:
            self.current_state.alias_target = label.state
        self.current_state = State()

    def make_exit_state(self, label: Label) -> State:
        """Return a target state for a rule that leaves the current fragment for `label`."""
        saved = self.current_state, dict(self._head_fields), set(self._tapes_at_numeral)
        self.current_state = target = State()
        self._tapes_at_numeral.clear()
        self.emit_jump(label)
        self.current_state, self._head_fields, self._tapes_at_numeral = saved
        return target

    def bind_label(self, label: Label) -> None:
        """Continue at `label`, falling through from the current state."""
        self.emit_jump(label)
        self.resume_at(label)

    def resume_at(self, label: Label) -> None:
        """Continue at `label`, which is reached only by jumps."""
        if label.head_fields is None:
            label.head_fields = dict(self._head_fields)
        self.current_state, self._head_fields = label.state, dict(label.head_fields)
        self._tapes_at_numeral.clear()

    @contextmanager
    def emit_loop(self) -> Iterator[Label]:
        """Repeat the `with` body until it jumps to the yielded label."""
        header_label, end_label = Label(), Label()
        self.bind_label(header_label)
        yield end_label
        self.emit_jump(header_label)
        self.resume_at(end_label)

    @contextmanager
    def emit_block(self) -> Iterator[Label]:
        """Yield a label that is bound after the `with` body."""
        end_label = Label()
        yield end_label
        self.bind_label(end_label)

    def get_open_field(self, tape: int, signed: bool = True) -> Field:
        return Field(tape, len(self.marks[tape]) - 1, signed)

    def add_field(self, tape: int, mark: str | None = None) -> None:
        """Start a new open field at the head, which is just past the last blank of the old one."""
        field_index = len(self.marks[tape])
        self.emit_step("mark", TapeAction(tape, write=mark or get_field_mark(field_index), move=RIGHT))
        self.assume_layout(tape, self.marks[tape] + (mark or get_field_mark(field_index)), field_index)
        self._tapes_at_numeral.add(tape)

    def assume_layout(self, tape: int, marks: str, field_index: int) -> None:
        """Record that `tape` has the fields `marks`, and that its head is in field `field_index`."""
        self.marks[tape], self._head_fields[tape] = marks, field_index

    def seek_field(self, field: Field, erase: bool = False) -> None:
        """Move the head to the numeral of `field`. Marks repeat, so a long distance takes several one-state scans."""
        tape, target_index, marks = field.tape, field.field_index, self.marks[field.tape]
        while self._head_fields[tape] != target_index or tape not in self._tapes_at_numeral:
            start_index = index = self._head_fields[tape]
            move = RIGHT if target_index > start_index else LEFT
            visited_marks = {marks[start_index]}
            while index != target_index and marks[index + move] not in visited_marks:
                index += move
                visited_marks.add(marks[index])
            name_prefix, write = ("erase", BLANK) if erase else ("seek", None)
            self.emit_scan(name_prefix, tape, marks[index], move, RIGHT if index == target_index else STAY, write)
            self._head_fields[tape] = index
            if index == target_index:
                self._tapes_at_numeral.add(tape)

    def build_states(self) -> tuple[ControlState, ...]:
        """Return the reachable states in creation order, which puts the start state first."""
        for state in self._states:
            state.rules = [_fuse_with_successor(rule, state) for rule in state.rules]
        reachable = set(compute_postorder([self._start_state], lambda state: [rule.target for rule in state.rules]))
        indices = {
            state: index
            for index, state in enumerate(candidate for candidate in self._states if candidate in reachable)
        }
        return tuple(
            ControlState(
                f"{state.name_prefix}{index}",
                tuple(_finalize_rule(rule, indices[rule.target]) for rule in state.rules),
                state.ending,
                state.origin,
            )
            for state, index in indices.items()
        )


def _fuse_with_successor(rule: _PendingRule, state: State) -> _PendingRule:
    """Merge `rule` with its successor's only rule, if that reads nothing and uses no head that `rule` moves."""
    target = rule.target.resolve_alias()
    if len(target.rules) != 1 or target.origin != state.origin or target.rules[0].coin is not None:
        return rule._replace(target=target)
    actions = {action.tape: action for action in rule.actions}
    for second in target.rules[0].actions:
        first = actions.get(second.tape, TapeAction(second.tape))
        if second.read is not None or first.move != STAY:
            return rule._replace(target=target)
        actions[second.tape] = TapeAction(second.tape, first.read, second.write or first.write, second.move)
    return _PendingRule(target.rules[0].target.resolve_alias(), tuple(actions.values()), rule.coin)


def _finalize_rule(rule: _PendingRule, target: int) -> Rule:
    actions = {action.tape: action for action in rule.actions}
    _, reads, writes, moves = zip(
        *(actions.get(tape, TapeAction(tape)) for tape in range(len(TAPE_ROLES))), strict=True
    )
    return Rule(reads, writes, moves, target, rule.coin)
