"""The results of `run` and `state` for a Turing machine."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import attrs

from spacebound.api.results.json_data import serialize_fields
from spacebound.api.results.rows import Report, ReportLine, ReportRow, SourceExcerpt, SpaceUsage, StyledLine
from spacebound.api.results.run import SIMULATION_THEOREM_NOTE, RunResult, TrapReport, build_guesses_row
from spacebound.api.results.state import STATUS_SUFFIXES, build_output_row
from spacebound.machine.ir.model_features import SPACE_MODEL_FEATURES, format_features_suffix
from spacebound.machine.sizes.expressions import format_decimal
from spacebound.machine.turing.configuration import Tape
from spacebound.machine.turing.transition_table import Origin, TapeRole
from spacebound.text import DisplayValue, format_exact, format_quantity

# The truncation limit of a tape in the report. The JSON is not truncated.
_MAX_DISPLAYED_CELLS = 64
_UNMETERED_STATE_NOTE = "the state and the heads' positions are not charged"


@attrs.frozen
class TapeSnapshot:
    """`text` is the tape's content from cell `start` on, with no blank at either end. `cells` cells are charged."""

    role: TapeRole
    text: str
    start: int
    head: int
    cells: int

    @staticmethod
    def from_tape(role: TapeRole, tape: Tape) -> TapeSnapshot:
        return TapeSnapshot(role, tape.text, tape.start, tape.head, tape.cell_count)

    def __str__(self) -> str:
        """Format the cells around the head, with the one under it in brackets."""
        tape, head = Tape(self.text, self.start, self.head, 0, 0), self.head
        lo, hi = (min(self.start, head), max(self.start + len(self.text) - 1, head)) if self.text else (head, head)
        first = max(lo, min(head - _MAX_DISPLAYED_CELLS // 2, hi - _MAX_DISPLAYED_CELLS))
        last = min(hi, first + _MAX_DISPLAYED_CELLS)
        window = f"{tape.read_range(first, head - 1)}[{tape.read_range(head, head)}]{tape.read_range(head + 1, last)}"
        return f"{'... ' if first > lo else ''}{window}{' ...' if last < hi else ''}"


def _build_tape_rows(tapes: Sequence[TapeSnapshot]) -> Iterator[ReportRow]:
    for number, tape in enumerate(tapes, 1):
        yield ReportRow(f"tape {number}", [StyledLine("code", str(tape), suffix=f" ({tape.role})")])


def _list_tape_usage(cells: Sequence[int]) -> list[SpaceUsage]:
    return [SpaceUsage(count, f"tape {number}", unit="cells") for number, count in enumerate(cells, 1) if count]


@attrs.frozen(kw_only=True, repr=False)
class TuringResult(RunResult):
    """The result of a Turing machine. Its space is `peak_cells`, split by tape in `peak_tapes`. `steps` counts moves.

    `bound_cells` is known only for a machine that was compiled for this run.
    `state` and `tapes` are those at the end of the branch that is reported. If the machine guessed and no branch
    accepts, there is none: `state` and the counts are None, and `tapes` is empty.
    """

    peak_bits: None  # type: ignore[assignment]
    peak_cells: int
    bound_cells: int | None
    peak_tapes: tuple[int, ...]
    states: int
    roles: tuple[TapeRole, ...]
    compiled: bool
    state: str | None
    tapes: tuple[TapeSnapshot, ...]

    @property
    def space(self) -> tuple[int, str]:
        return self.peak_cells, "cell"

    def to_json(self) -> dict[str, Any]:
        return RunResult.to_json(self) | {"peak_stack": None}

    def _build_input_rows(self) -> Iterator[ReportRow]:
        if self.compiled:
            yield from RunResult._build_input_rows(self)
        else:
            yield ReportRow("input", [f"{self.format_sizes()}; word"])
        yield ReportRow("machine", [f"{format_quantity(self.states, 'state')}; tapes: {', '.join(self.roles)}"])

    @property
    def _is_single_branch(self) -> bool:
        """Whether the run halted without a guess, so that it has only one branch."""
        return self.guesses == [] and not self.trap

    def _format_verdict(self) -> str:
        if self._is_single_branch:
            verdict = "accepted" if self.accepted else "rejected"
            return f"{verdict}, without a guess" if "guess" in self.model else verdict
        return RunResult._format_verdict(self)

    def _format_measurement_scope(self) -> str:
        if self._is_single_branch:
            return "measured" + format_features_suffix(
                feature for feature in self.model if feature in SPACE_MODEL_FEATURES
            )
        if self.searched and self.trap:
            return "measured on the branches so far, with guesses"
        return RunResult._format_measurement_scope(self)

    def _build_peak_lines(self) -> list[ReportLine]:
        annotation = (
            _UNMETERED_STATE_NOTE
            if self.bound_cells is None
            else f"bound {format_quantity(self.bound_cells, 'cell')}, {SIMULATION_THEOREM_NOTE}"
        )
        cells = ("" if self.peak_exact else "at least ") + format_quantity(self.peak_cells, "cell")
        peak = StyledLine("strong", cells, suffix=f" {self._format_measurement_scope()}; {annotation}")
        peak_time = (
            "reached on some branch"
            if self.peak_step is None
            else f"first reached at move {format_exact(self.peak_step)}"
        )
        return (
            [peak, f"{peak_time}, with these cells:", *_list_tape_usage(self.peak_tapes)] if self.peak_cells else [peak]
        )

    def _build_counter_rows(self) -> Iterator[ReportRow]:
        assert self.steps is not None
        yield ReportRow("moves", [format_exact(self.steps)], in_summary=True)
        if "coins" in self.model and (coin_count := self.random_bits["coin"]) is not None:
            yield ReportRow("randomness", [format_quantity(coin_count, "coin")])
        if self.compiled and self.guesses:
            yield ReportRow(
                "choices", ["the guesses are the machine's choices of rules, which spell the program's bit by bit"]
            )
        if not self.compiled:
            yield ReportRow("last state", [self.state or ""])
            yield from _build_tape_rows(self.tapes)

    def _summarize_output(self) -> ReportLine:
        return RunResult._summarize_output(self) if self.roles[-1] == "output" else "none, as it has no output tape"

    def _build_trap_rows(self, trap: TrapReport) -> Iterator[ReportRow]:
        return trap.build_rows()

    def __repr__(self) -> str:
        fields = f"accepted={self.accepted}, peak_cells={self.peak_cells}, steps={self.steps}"
        return f"TuringResult(status={self.status!r}, {fields})"


@attrs.frozen(kw_only=True, repr=False)
class TuringState(Report):
    """The configuration after `step` moves, which is fewer than requested if the run ended sooner.

    `rules` are those that apply next. In a compiled machine, `origin` has the instruction that the state implements.
    """

    step: int
    state: str
    cells: int
    tapes: tuple[TapeSnapshot, ...]
    rules: tuple[str, ...]
    origin: Origin | None
    coins_read: int
    guesses: list[DisplayValue]
    output: list[DisplayValue]
    accepted: bool | None
    note: str | None
    status: Literal["running", "halted", "trap"]
    trap: TrapReport | None

    def to_json(self) -> dict[str, Any]:
        """Return the data that `spacebound state --json` prints."""
        instruction, (file, line), source = self.origin or (None, (None, None), None)
        origin_fields = {"instruction": instruction, "file": file, "line": line, "source": source}
        counts = {"step": format_decimal(self.step), "coins_read": format_decimal(self.coins_read)}
        return serialize_fields(self, exclude=("origin",), **counts) | origin_fields

    def build_rows(self) -> Iterator[ReportRow]:
        yield ReportRow("move", [format_exact(self.step) + STATUS_SUFFIXES[self.status]])
        yield ReportRow("note", [self.note] if self.note else [])
        yield ReportRow("state", [self.state])
        yield ReportRow("next rule", [StyledLine("code", rule) for rule in self.rules])
        if self.origin:
            source = [SourceExcerpt(self.origin.source)] if self.origin.source else []
            yield ReportRow(
                "part of", [StyledLine("code", self.origin.instruction, suffix=f", at {self.origin.place}"), *source]
            )
        cells = StyledLine("strong", format_quantity(self.cells, "cell"), suffix=f"; {_UNMETERED_STATE_NOTE}")
        yield ReportRow("space", [cells, *_list_tape_usage([tape.cells for tape in self.tapes])])
        yield from _build_tape_rows(self.tapes)
        yield ReportRow("coins read", [format_exact(self.coins_read)] if self.coins_read else [])
        yield build_guesses_row(self.guesses)
        if self.tapes[-1].role == "output":
            yield build_output_row(self.output)
        if self.accepted is not None:
            yield ReportRow("verdict", ["accepted" if self.accepted else "rejected"])
        if self.trap:
            yield ReportRow("trap", [self.trap.format_cause()])

    def __repr__(self) -> str:
        return f"TuringState(step={self.step}, state={self.state!r}, cells={self.cells}, status={self.status!r})"
