"""Compiles a state shape to the code for one move."""

from spacebound.machine.turing.configuration import PauseReason
from spacebound.machine.turing.jit import convention
from spacebound.machine.turing.jit.convention import StateFunction, load_pointer_at
from spacebound.machine.turing.jit.shapes import EncodedRule, StateShape, find_sweep_rules

# Most self-loops end within this many moves, and are faster one move at a time than as a sweep.
_MIN_SWEEP_MOVES = 8


class StateEmitter:
    """Emits a decision tree that switches on one tape after another, each time narrowing the applicable rules.

    The function's `argument` is the number of consecutive moves that its sweep rules have made.
    """

    def __init__(self, builder: StateFunction, shape: StateShape, all_codes: frozenset[int]) -> None:
        self._builder, self._shape, self._all_codes = builder, shape, all_codes
        self._sweep_rules = find_sweep_rules(shape)
        self._labels: dict[tuple[int, tuple[int, ...]], str] = {}
        self._pending_blocks: list[tuple[int, tuple[int, ...]]] = []

    def _get_label(self, tape: int, rules: tuple[int, ...]) -> str:
        """Return the label of the block for the case that `rules` match on every tape before `tape`."""
        while tape < len(self._builder.heads) and all(self._shape[rule].reads[tape] is None for rule in rules):
            tape += 1
        if (tape, rules) not in self._labels:
            self._labels[tape, rules] = self._builder.make_name()
            self._pending_blocks.append((tape, rules))
        return self._labels[tape, rules]

    def emit_state(self) -> None:
        builder = self._builder
        fuel, heads = builder.fuel, builder.heads
        builder.jump(self._get_label(0, tuple(range(len(self._shape)))))
        while self._pending_blocks:
            tape, rules = self._pending_blocks.pop()
            builder.emit_line("unreachable")
            builder.start_block(self._labels[tape, rules])
            builder.fuel, builder.heads = fuel, heads
            if tape < len(heads):
                self._emit_symbol_switch(tape, rules)
            elif len(rules) == 1:
                self._emit_move(self._shape[rules[0]])
                self._emit_transition(rules[0])
            else:
                reason = (
                    fuel.equals(0).select(PauseReason.OUT_OF_FUEL, PauseReason.GUESS) if rules else PauseReason.HALTED
                )
                builder.emit_tail_call(load_pointer_at(builder.memory, convention.EXIT_ROUTINE).ref, reason)
        builder.finish_function()

    def _emit_symbol_switch(self, tape: int, rules: tuple[int, ...]) -> None:
        reads = [(rule, self._shape[rule].reads[tape]) for rule in rules]
        labels = {
            symbol: self._get_label(tape + 1, tuple(rule for rule, read in reads if read is None or symbol in read))
            for symbol in sorted(self._all_codes)
        }
        default_label = labels[max(self._all_codes)]
        cases = " ".join(f"i8 {symbol}, label %{label}" for symbol, label in labels.items() if label != default_label)
        self._builder.emit_line(f"switch {self._builder.heads[tape].load(8)}, label %{default_label} [{cases}]")
        self._builder.start_block(self._builder.make_name())

    def _emit_move(self, rule: EncodedRule) -> None:
        builder = self._builder
        next_heads = [head.offset_by(move, 8) for head, move in zip(builder.heads, rule.moves, strict=True)]
        entered_cells = [cell for cell, move in zip(next_heads, rule.moves, strict=True) if move]
        with builder.if_then(~builder.emit_fast_path_guard(entered_cells), unlikely=True):
            builder.emit_tail_call(
                load_pointer_at(builder.memory, convention.SLOW_PATH_ROUTINE).ref, convention.pack_moves(rule.moves)
            )
        for head, symbol in zip(builder.heads, rule.writes, strict=True):
            if symbol is not None:
                head.store(builder.make_word(symbol, 8))
        builder.fuel, builder.heads = builder.fuel - 1, next_heads

    def _emit_transition(self, rule_index: int) -> None:
        builder = self._builder
        if self._shape[rule_index] in self._sweep_rules:
            with builder.if_then(builder.argument >= _MIN_SWEEP_MOVES - 1):
                builder.emit_tail_call(load_pointer_at(builder.record, convention.SWEEP_OFFSET).ref)
            builder.emit_tail_call(f"@{builder.name}", builder.argument + 1)
        else:
            builder.jump_to_state(load_pointer_at(builder.record, convention.TARGETS_OFFSET + rule_index))
