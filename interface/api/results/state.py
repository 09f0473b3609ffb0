"""The result of `spacebound.state`: every register, and the work tape, at one step."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import attrs

from spacebound.api.results.json_data import serialize_counts, serialize_fields
from spacebound.api.results.rows import Report, ReportLine, ReportRow, SourceExcerpt, SpaceUsage, StyledLine
from spacebound.api.results.run import STREAM_HEAD_NOTE, TrapReport, build_guesses_row, build_queries_row
from spacebound.api.results.stack import RETURN_ADDRESS
from spacebound.machine.ir.traps import abbreviate_integer
from spacebound.machine.sizes.expressions import format_decimal
from spacebound.text import DisplayValue, WordSymbol, format_exact, format_quantity, format_tape_values, format_value

# The truncation limits of the report. The JSON is not truncated.
_MAX_DISPLAYED_CELLS, _MAX_DISPLAYED_FRAMES, _MAX_DISPLAYED_BITS, _MAX_DISPLAYED_OUTPUTS = 32, 40, 4096, 8
_TAPE_LINE_WIDTH = 96
STATUS_SUFFIXES = {"running": "", "halted": ", at which the run halted", "trap": ", after which the run trapped"}
_VERDICT_SUFFIXES = {None: "", True: " and accepted", False: " and rejected"}


@attrs.frozen
class Register:
    """A register's integer `value`, or the cells of an array, whose indices start at `first_index`.

    A vertex or a symbol also has a `label`. A table has the bounds of its `axes`, and its cells are in row-major order.
    """

    name: str
    value: int | tuple[int, ...]
    bits: int
    range: str
    label: DisplayValue | None = None
    first_index: int | None = None
    axes: tuple[tuple[int, int], ...] = ()

    def to_json(self) -> dict[str, Any]:
        """Serialize the values as decimal strings, since a register can exceed 2**53."""
        return serialize_fields(
            self,
            value=format_decimal(self.value) if isinstance(self.value, int) else [*map(format_decimal, self.value)],
            first_index=None if self.first_index is None else format_decimal(self.first_index),
            axes=[[*map(format_decimal, axis)] for axis in self.axes],
        )

    def __str__(self) -> str:
        if isinstance(self.value, tuple):
            suffix = f" ... {len(self.value):,} cells" if len(self.value) > _MAX_DISPLAYED_CELLS else ""
            entries = [*map(abbreviate_integer, self.value[:_MAX_DISPLAYED_CELLS])]
            for lo, hi in self.axes[:0:-1] if entries else ():
                length = hi - lo + 1
                entries = [f"[{' '.join(entries[i : i + length])}]" for i in range(0, len(entries), length)]
            return f"[{' '.join(entries)}{suffix}]"
        if isinstance(self.label, WordSymbol):
            return f"{abbreviate_integer(self.value)} ('{format_value(self.label)}')"
        if self.label is None or self.label == self.value:
            return abbreviate_integer(self.value)
        return f"{abbreviate_integer(self.value)} ({format_value(self.label)})"


@attrs.frozen
class LiveFrame:
    """A call frame. `address` is that of its pending call or, in the innermost frame, of the next instruction."""

    function: str
    file: str
    line: int
    address: int
    bits: int
    return_address: int | None
    registers: tuple[Register, ...]


@attrs.frozen(kw_only=True, repr=False)
class StateResult(Report):
    """The machine state after `step` steps, which is fewer than requested if the run ended sooner.

    `frames` lists the outermost first.
    For a stream, `unread` counts the items after the head. It and `passes` are None for any other input.
    `guesses` are those made so far, and `accepted` is the verdict once there is one.
    `tape` and `bits` exclude the `catalysts`.
    """

    step: int
    bits: int
    tape: str
    coins_read: int
    passes: int | None
    unread: int | None
    guesses: list[DisplayValue]
    accepted: bool | None
    note: str | None
    frames: tuple[LiveFrame, ...]
    globals: tuple[Register, ...]
    catalysts: tuple[Register, ...]
    program_counter: int
    address_bits: int
    instruction: str | None
    source: str | None
    output: list[DisplayValue]
    queries: Mapping[str, int]
    status: Literal["running", "halted", "trap"]
    trap: TrapReport | None

    def to_json(self) -> dict[str, Any]:
        """Return the data that `spacebound state --json` prints."""
        step, coins = format_decimal(self.step), format_decimal(self.coins_read)
        return serialize_fields(self, step=step, coins_read=coins, queries=serialize_counts(self.queries))

    def build_rows(self) -> Iterator[ReportRow]:
        yield ReportRow(
            "step", [format_exact(self.step) + STATUS_SUFFIXES[self.status] + _VERDICT_SUFFIXES[self.accepted]]
        )
        yield ReportRow("note", [self.note] if self.note else [])
        yield build_guesses_row(self.guesses)
        if self.instruction:
            top_frame, source = self.frames[-1], [SourceExcerpt(self.source)] if self.source else []
            yield ReportRow(
                "next",
                [StyledLine("code", self.instruction, suffix=f", at {top_frame.file}:{top_frame.line}"), *source],
            )
        yield ReportRow("space", [*self._build_space_lines()])
        yield ReportRow("work tape", [*self._build_tape_lines()])
        catalyst_lines = (
            f"{catalyst.name} = {catalyst}; {format_quantity(catalyst.bits, 'bit')}, not charged"
            for catalyst in self.catalysts
        )
        yield ReportRow("catalyst", [*catalyst_lines])
        yield build_queries_row(self.queries)
        if self.passes is not None and self.unread is not None:
            head_position = (
                f"{format_quantity(self.unread, 'item')} left in pass {format_exact(self.passes)}"
                if self.passes
                else "no pass yet"
            )
            yield ReportRow("head", [f"{head_position}; {STREAM_HEAD_NOTE}"])
        yield ReportRow("coins read", [format_exact(self.coins_read)])
        yield build_output_row(self.output)
        if self.trap:
            yield ReportRow("trap", [self.trap.format_cause()])

    def _build_space_lines(self) -> Iterator[ReportLine]:
        def make_usage(bits: int, name: str, value: object) -> SpaceUsage:
            return SpaceUsage(bits, f"{name} = {value}", indented=True)

        yield StyledLine("strong", format_quantity(self.bits, "bit"), suffix=", in the order of the work tape:")
        yield make_usage(self.address_bits, "program counter", self.program_counter)
        yield from (make_usage(register.bits, register.name, register) for register in self.globals)
        innermost_first = self.frames[::-1]
        for frame in innermost_first[:_MAX_DISPLAYED_FRAMES]:
            yield f"{frame.function} ({frame.file}:{frame.line}), {format_quantity(frame.bits, 'bit')}"
            if frame.return_address is not None:
                yield make_usage(self.address_bits, RETURN_ADDRESS, frame.return_address)
            yield from (make_usage(register.bits, register.name, register) for register in frame.registers)
        if omitted_frames := innermost_first[_MAX_DISPLAYED_FRAMES:]:
            yield SpaceUsage(
                sum(frame.bits for frame in omitted_frames),
                f"{format_quantity(len(omitted_frames), 'more frame')}; --json has them all",
            )

    def _build_tape_lines(self) -> Iterator[ReportLine]:
        displayed_bits = self.tape[:_MAX_DISPLAYED_BITS]
        yield from (
            StyledLine("code", displayed_bits[start : start + _TAPE_LINE_WIDTH])
            for start in range(0, len(displayed_bits), _TAPE_LINE_WIDTH)
        )
        if self.bits > _MAX_DISPLAYED_BITS:
            yield f"and {format_quantity(self.bits - _MAX_DISPLAYED_BITS, 'more bit')}; --json has them all"

    def __repr__(self) -> str:
        return f"StateResult(step={format_decimal(self.step)}, bits={self.bits}, status={self.status!r})"


def build_output_row(output: list[DisplayValue]) -> ReportRow:
    last_values = " ".join(format_tape_values(output[-_MAX_DISPLAYED_OUTPUTS:]))
    return ReportRow(
        "output", [f"{format_quantity(len(output), 'value')} so far{f', ending {last_values}' if last_values else ''}"]
    )
