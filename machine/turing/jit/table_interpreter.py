"""The table-driven interpreter, which executes the moves of a shape until that is hot enough to compile."""

import numpy as np
from numpy.typing import NDArray

from spacebound.machine.turing.configuration import PauseReason
from spacebound.machine.turing.jit import convention
from spacebound.machine.turing.jit.convention import StateFunction, load_pointer_at
from spacebound.machine.turing.jit.shapes import VISITED_BIT, StateShape, SymbolEncoding

# A set of rules is a bit mask in one word.
MAX_TABLE_RULES = 64

# A table holds the moves left until compilation, the mask of matching rules for each tape and symbol, and each rule's
# action.
MOVES_UNTIL_COMPILE, _RULE_MASKS_OFFSET = range(2)
_WRITES_OFFSET, _MOVES_OFFSET, _ACTION_WORDS = range(3)


def build_rule_table(shape: StateShape, encoding: SymbolEncoding, moves_until_compile: int) -> NDArray[np.uint64]:
    words = [moves_until_compile]
    for tape in range(len(encoding.is_tape_charged)):
        rule_masks = dict.fromkeys(sorted(encoding.all_codes), 0)
        for rule_index, rule in enumerate(shape):
            for symbol in rule.reads[tape] or encoding.all_codes:
                rule_masks[symbol] |= 1 << rule_index
        words += rule_masks.values()
    for rule in shape:
        packed_writes = int.from_bytes(bytes(write or 0 for write in rule.writes), "little")
        words += [packed_writes, convention.pack_moves(rule.moves)]
    return np.array(words, np.uint64)


def emit_table_interpreter(builder: StateFunction, encoding: SymbolEncoding) -> None:
    table, symbol_count = load_pointer_at(builder.record, convention.TABLE_OFFSET), len(encoding.all_codes)
    with builder.if_then(table[MOVES_UNTIL_COMPILE] <= 0, unlikely=True):
        builder.emit_tail_call("@leave", convention.HOT_SHAPE)
    table[MOVES_UNTIL_COMPILE] -= 1

    current_cells = [head.load(8) for head in builder.heads]
    rule_mask = builder.make_word(-1)
    for tape, cell in enumerate(current_cells):
        rule_mask &= table[cell.resize(64) + (_RULE_MASKS_OFFSET + tape * symbol_count - VISITED_BIT)]
    with builder.if_then(rule_mask.equals(0), unlikely=True):
        builder.emit_tail_call("@leave", PauseReason.HALTED)
    with builder.if_then((rule_mask & rule_mask - 1).not_equals(0), unlikely=True):
        builder.emit_tail_call("@leave", builder.fuel.equals(0).select(PauseReason.OUT_OF_FUEL, PauseReason.GUESS))

    rule_index = rule_mask.count_trailing_zeros()
    action = table.offset_by(rule_index * _ACTION_WORDS + (_RULE_MASKS_OFFSET + len(current_cells) * symbol_count))
    writes, moves = action[_WRITES_OFFSET], action[_MOVES_OFFSET]
    next_heads = builder.compute_next_heads(moves)
    with builder.if_then(~builder.emit_fast_path_guard(next_heads), unlikely=True):
        builder.emit_tail_call("@prepare", moves)
    for tape, (head, old) in enumerate(zip(builder.heads, current_cells, strict=True)):
        new = (writes >> 8 * tape).resize(8)
        head.store(new.equals(0).select(old, new))
    builder.fuel, builder.heads = builder.fuel - 1, next_heads
    builder.jump_to_state(load_pointer_at(builder.record, rule_index + convention.TARGETS_OFFSET))
    builder.finish_function()
