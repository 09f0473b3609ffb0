"""The reference interpreter, which makes one move at a time as spec/turing.md specifies."""

from collections.abc import Sequence

from spacebound.machine.runtime import randomness
from spacebound.machine.turing.configuration import Configuration, PauseReason, Stepper, Tape
from spacebound.machine.turing.transition_table import BLANK, Rule, TapeRole, TuringMachine

_MAX_MOVES_PER_CALL = 2**14


class _MutableTape:
    """An immutable base tape, with an overlay of the cells written since it was loaded."""

    def __init__(self, tape: Tape) -> None:
        self._base_tape, self._written_cells = tape, dict[int, str]()
        self.head, self.low, self.high = tape.head, tape.low, tape.high

    def _get_symbol(self, cell: int) -> str:
        text, index = self._base_tape.text, cell - self._base_tape.start
        return self._written_cells.get(cell) or (text[index] if 0 <= index < len(text) else BLANK)

    def read_symbol(self) -> str:
        return self._get_symbol(self.head)

    def write_symbol(self, symbol: str) -> None:
        if symbol != self.read_symbol():
            self._written_cells[self.head] = symbol

    def to_tape(self, role: TapeRole) -> Tape:
        text, start = self._base_tape.text, self._base_tape.start
        if self._written_cells:
            first, last = min(self._written_cells), max(self._written_cells)
            start, end = min(start, first), max(start + len(text) - 1, last)
            changed = "".join(map(self._get_symbol, range(first, last + 1)))
            text = self._base_tape.read_range(start, first - 1) + changed + self._base_tape.read_range(last + 1, end)
        return Tape.from_text(role, text, start, self.head, self.low, self.high)


class ReferenceStepper(Stepper):
    def __init__(self, machine: TuringMachine, seed: int, cell_limit: int) -> None:
        self._machine, self._cell_limit = machine, cell_limit
        self._coin_key = randomness.derive_stream_key(seed, "coin")
        self._work_tapes = [tape for tape, role in enumerate(machine.roles) if role == "work"]
        self._rule_cache: dict[tuple[int, str, int], list[Rule]] = {}

    def load_configuration(self, configuration: Configuration) -> None:
        self.state, tapes, self._coin_count, self.move_count, self._last_growth_move = configuration
        self._tapes = [_MutableTape(tape) for tape in tapes]
        self._cell_count = configuration.cell_count
        self._next_coin = randomness.compute_coin(self._coin_key, self._coin_count)

    def get_applicable_rules(self) -> list[Rule]:
        """Return the rules that apply in the current configuration, in table order."""
        state, symbols, coin = cache_key = (
            self.state,
            "".join([tape.read_symbol() for tape in self._tapes]),
            self._next_coin,
        )
        if cache_key not in self._rule_cache:
            control_state = self._machine.states[state]
            rules = () if control_state.ending else control_state.rules
            self._rule_cache[cache_key] = [rule for rule in rules if rule.is_applicable(symbols, coin)]
        return self._rule_cache[cache_key]

    def count_cells_after(self, rule: Rule) -> int:
        cell_count = self._cell_count
        for index in self._work_tapes:
            tape = self._tapes[index]
            if not tape.low <= tape.head + rule.moves[index] <= tape.high:
                cell_count += 1
        return cell_count

    def apply_rule(self, rule: Rule) -> bool:
        """Make one move by `rule`. Return False, with no effect, if it would exceed the cell limit."""
        if (cell_count := self.count_cells_after(rule)) > self._cell_limit:
            return False
        for tape, symbol, move in zip(self._tapes, rule.writes, rule.moves, strict=True):
            if symbol is not None:
                tape.write_symbol(symbol)
            tape.head += move
        self.state = rule.target
        self.move_count += 1
        if cell_count > self._cell_count:
            self._cell_count, self._last_growth_move = cell_count, self.move_count
            for tape in self._tapes:
                tape.low, tape.high = min(tape.low, tape.head), max(tape.high, tape.head)
        if rule.coin is not None:
            self._coin_count += 1
            self._next_coin = randomness.compute_coin(self._coin_key, self._coin_count)
        return True

    def run_moves(self, max_moves: int) -> PauseReason:
        last_move = self.move_count + min(max_moves, _MAX_MOVES_PER_CALL)
        while rules := self.get_applicable_rules():
            if self.move_count == last_move:
                return PauseReason.OUT_OF_FUEL
            if len(rules) > 1:
                return PauseReason.GUESS
            if not self.apply_rule(rules[0]):
                return PauseReason.CELL_LIMIT
        return PauseReason.HALTED

    def get_head_positions(self) -> Sequence[int]:
        return [tape.head for tape in self._tapes]

    def get_configuration(self) -> Configuration:
        tapes = tuple(map(_MutableTape.to_tape, self._tapes, self._machine.roles, strict=True))
        return Configuration(self.state, tapes, self._coin_count, self.move_count, self._last_growth_move)
