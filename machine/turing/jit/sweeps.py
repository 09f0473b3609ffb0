"""Vectorizes a *sweep*: a state's self-loop over consecutive cells.

Lane i of a vector is the cell under a head after i moves. For the rule "on 1, write 0 and move right", one block loads
16 cells, compares them with 1, and counts the leading lanes that match and move onto a visited cell. It then writes 0
to those lanes, and advances the head by their count.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

from spacebound.machine.jit.llvm.ir import Pointer, Word
from spacebound.machine.turing.jit.convention import LANE_COUNT, StateFunction
from spacebound.machine.turing.jit.shapes import EncodedRule
from spacebound.machine.turing.transition_table import LEFT, STAY

_CELL_VECTOR, _MASK_VECTOR = f"<{LANE_COUNT} x i8>", f"<{LANE_COUNT} x i1>"
_ALL_TRUE = "splat (i1 true)"


def _format_vector(type_: str, values: Iterable[int]) -> str:
    return f"<{LANE_COUNT} x {type_}> <{', '.join(f'{type_} {value}' for value in values)}>"


class _SweepBlock:
    """The next `LANE_COUNT` moves, evaluated speculatively. `continue_mask` has a bit for each that is valid."""

    def __init__(self, builder: StateFunction, sweep: Sequence[EncodedRule], all_codes: frozenset[int]) -> None:
        self._builder, self._sweep_rules, self._all_codes, self._moves = builder, sweep, all_codes, sweep[0].moves
        self._cells = [self._load_cells(head, move) for head, move in zip(builder.heads, self._moves, strict=True)]
        self._rule_masks = [
            self._fold_masks("and", map(self._emit_match_mask, self._cells, rule.reads, strict=True)) for rule in sweep
        ]
        # A move onto an unvisited cell is left to the slow path, which counts the cell.
        next_cells = [
            self._load_cells(head.offset_by(move, 8), move)
            for head, move in zip(builder.heads, self._moves, strict=True)
            if move
        ]
        visited = [builder.emit_assignment(f"icmp slt {_CELL_VECTOR} {cells}, zeroinitializer") for cells in next_cells]
        valid_lanes = self._fold_masks("and", [self._fold_masks("or", self._rule_masks), *visited])
        self.continue_mask = builder.emit_value(f"bitcast {_MASK_VECTOR} {valid_lanes} to i{LANE_COUNT}", LANE_COUNT)

    def _fold_masks(self, operation: str, masks: Iterable[str]) -> str:
        return reduce(lambda a, b: self._builder.emit_assignment(f"{operation} {_MASK_VECTOR} {a}, {b}"), masks)

    def _emit_shuffle(self, cells: str, order: Iterable[int]) -> str:
        return self._builder.emit_assignment(
            f"shufflevector {_CELL_VECTOR} {cells}, {_CELL_VECTOR} poison, {_format_vector('i32', order)}"
        )

    def _emit_splat(self, byte: Word) -> str:
        return self._emit_shuffle(
            self._builder.emit_assignment(f"insertelement {_CELL_VECTOR} poison, {byte}, i32 0"), [0] * LANE_COUNT
        )

    def _reverse_if_left(self, cells: str, move: int) -> str:
        return self._emit_shuffle(cells, reversed(range(LANE_COUNT))) if move == LEFT else cells

    def _get_vector_pointer(self, head: Pointer, move: int) -> Pointer:
        return head.offset_by(1 - LANE_COUNT, 8) if move == LEFT else head

    def _load_cells(self, head: Pointer, move: int) -> str:
        if move == STAY:
            return self._emit_splat(head.load(8))
        cells = self._builder.emit_assignment(f"load {_CELL_VECTOR}, {self._get_vector_pointer(head, move)}, align 1")
        return self._reverse_if_left(cells, move)

    def _emit_match_mask(self, cells: str, read: frozenset[int] | None) -> str:
        if read is None or read == self._all_codes:
            return _ALL_TRUE
        predicate, operation, codes = (
            ("eq", "or", read) if 2 * len(read) <= len(self._all_codes) else ("ne", "and", self._all_codes - read)
        )
        masks = [
            self._builder.emit_assignment(f"icmp {predicate} {_CELL_VECTOR} {cells}, splat (i8 {c})") for c in codes
        ]
        return self._fold_masks(operation, masks)

    def emit_moves(self, move_count: Word) -> None:
        """Emit the writes of the first `move_count` moves, and advance the heads."""
        builder = self._builder
        active_lanes = builder.emit_assignment(
            f"icmp ult {_format_vector('i8', range(LANE_COUNT))}, {self._emit_splat(move_count.resize(8))}"
        )
        for tape, (head, move, old) in enumerate(zip(builder.heads, self._moves, self._cells, strict=True)):
            new = old
            for rule, rule_mask in zip(self._sweep_rules, self._rule_masks, strict=True):
                if (symbol := rule.writes[tape]) is not None:
                    new = builder.emit_assignment(
                        f"select {_MASK_VECTOR} {rule_mask}, {_CELL_VECTOR} splat (i8 {symbol}), {_CELL_VECTOR} {new}"
                    )
            if new != old:
                new = builder.emit_assignment(
                    f"select {_MASK_VECTOR} {active_lanes}, {_CELL_VECTOR} {new}, {_CELL_VECTOR} {old}"
                )
                stored, pointer = self._reverse_if_left(new, move), self._get_vector_pointer(head, move)
                builder.emit_line(f"store {_CELL_VECTOR} {stored}, {pointer}, align 1")
        builder.heads = [
            head.offset_by(move_count * move, 8) for head, move in zip(builder.heads, self._moves, strict=True)
        ]
        builder.fuel = builder.fuel - move_count


def emit_sweep(builder: StateFunction, sweep: Sequence[EncodedRule], all_codes: frozenset[int]) -> None:
    """Emit a loop that applies the `sweep` rules while they match, cells are visited and `fuel >= LANE_COUNT`.

    The state's own code makes the remaining moves.
    """
    fuel, heads = builder.fuel, builder.heads
    with builder.if_then(fuel < LANE_COUNT, unlikely=True):
        builder.jump_to_state(builder.record)
    block = _SweepBlock(builder, sweep, all_codes)
    with builder.if_then(block.continue_mask.equals(-1)):
        block.emit_moves(builder.make_word(LANE_COUNT))
        builder.emit_tail_call(f"@{builder.name}")
    builder.fuel, builder.heads = fuel, heads
    block.emit_moves((~block.continue_mask.resize(64)).count_trailing_zeros())
    builder.jump_to_state(builder.record)
    builder.finish_function()
