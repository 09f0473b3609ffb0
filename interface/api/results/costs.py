"""The bounds on time, queries and passes in a `CheckResult`, and the report rows for them and for termination."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from spacebound.api.results.findings import Finding
from spacebound.api.results.json_data import serialize_fields
from spacebound.api.results.rows import ReportLine, ReportRow, StyledLine
from spacebound.machine.sizes.expressions import format_decimal
from spacebound.text import format_grouped, format_magnitude


@attrs.frozen(kw_only=True)
class CostBound:
    """An upper bound on one cost. `value` is `formula` at the specified size. If `formula` is None, see `no_bound`.

    `definitions` has the named subexpressions of a long formula.
    If `expected`, the program calls `random`, which uses rejection sampling. The bound is then on the mean.
    """

    formula: str | None
    definitions: tuple[str, ...]
    value: int | None = attrs.field(repr=lambda value: "None" if value is None else format_decimal(value))
    expected: bool
    no_bound: tuple[Finding, ...]

    def to_json(self) -> dict[str, Any]:
        return serialize_fields(self, value=None if self.value is None else format_decimal(self.value))


def format_bound(value: int) -> str:
    return format_grouped(value) if value < 10**12 else f"about {format_magnitude(value)}"


def build_halting_row(time_bound: CostBound, model: tuple[str, ...], trap_rows: Sequence[str]) -> ReportRow:
    """Build the "halts" row. `trap_rows` are the names of the rows that list where a run may trap."""
    if time_bound.formula is None:
        return ReportRow("halts", ["not proved", *map(str, time_bound.no_bound)])
    qualifier = " on each branch" if "guess" in model else ""
    if time_bound.expected:
        qualifier += " with probability 1: `random` draws again until it is in range, at most twice on average"
    if trap_rows:
        row_names = " or ".join(f"`{name}`" for name in trap_rows)
        return ReportRow("halts", [f"or traps at a line listed under {row_names}{qualifier}"])
    return ReportRow("halts", [StyledLine("good", "proved", suffix=qualifier)])


def build_cost_rows(costs: Mapping[str, CostBound], model: tuple[str, ...]) -> Iterator[ReportRow]:
    for kind, cost in costs.items():
        if cost.formula is None:
            # The "halts" row lists the reasons.
            yield ReportRow(kind, ["no bound is proved"])
            continue
        unit = " steps" if kind == "time" else ""
        unit += " on average over the coins" if cost.expected else ""
        unit += " on each branch" if "guess" in model else ""
        lines: list[ReportLine] = [StyledLine("code", cost.formula, prefix="at most ", suffix=unit)]
        if cost.value is not None:
            lines.append(f"which is {format_bound(cost.value)}")
        yield ReportRow(kind, lines)
        yield ReportRow("  where", [StyledLine("code", definition) for definition in cost.definitions])
