"""The result of `spacebound.check`."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs

from spacebound.api.results.costs import CostBound, build_cost_rows, build_halting_row
from spacebound.api.results.findings import Finding
from spacebound.api.results.json_data import serialize_fields
from spacebound.api.results.rows import Report, ReportRow, StyledLine
from spacebound.api.results.run import STREAM_HEAD_NOTE
from spacebound.machine.ir.model_features import ASSERT, UNIT_COST, format_features_suffix
from spacebound.machine.sizes.expressions import format_decimal
from spacebound.text import format_magnitude, format_quantity

PROVED = "proved"
PROVED_UNLESS_TRAP = "within the bound, or traps"
NOT_PROVED = "not proved"
TURING_MACHINE_NOTE = (
    "a Turing machine; the step from bits to cells is the simulation theorem, which is argued and tested"
)


@attrs.frozen(kw_only=True)
class ClaimResult:
    """The verdict on one claim. If it is not proved, `reasons` say why, and `provable` is a class that can be proved.

    `assumptions` are those specific to this claim.
    `proved` is true for both the `verdict` "proved" and "within the bound, or traps".
    A claim about time is about the `expected` time if the program calls `random`.
    `model` is the program's, with "unit_cost" if the claim depends on unit-cost arithmetic on the `wide_registers`.
    """

    claim: str
    kind: str
    proved: bool
    verdict: str
    assumptions: tuple[str, ...]
    model: tuple[str, ...]
    wide_registers: tuple[Finding, ...]
    reasons: tuple[Finding, ...]
    provable: str | None
    expected: bool

    @property
    def qualified_claim(self) -> str:
        """The claim with its model features, as the report prints it."""
        return f"{self.claim}{format_features_suffix(self.model)}"

    def build_row(self, with_reasons: bool) -> ReportRow:
        verdict = StyledLine("good" if self.proved else "bad", self.verdict, prefix=f"{self.qualified_claim}: ")
        details = [f"assuming {assumption}" for assumption in self.assumptions]
        details += map(str, self.wide_registers)
        if self.expected:
            details.append("as a bound on the mean over the coins")
        if with_reasons:
            details += map(str, self.reasons)
        if self.provable:
            details.append(f"what can be proved is {self.provable}")
        return ReportRow("claim", [verdict, *details], in_summary=True)


@attrs.frozen
class CallPathStep:
    """One function, or a cycle of several, on a call path. `frames` is an expression for the number of repetitions."""

    functions: tuple[str, ...]
    frames: str

    def __str__(self) -> str:
        if len(self.functions) > 1:
            return f"the cycle of {', '.join(self.functions)} (trips: {self.frames})"
        return self.functions[0] + ("" if self.frames == "1" else f" (frames: {self.frames})")


@attrs.frozen
class BoundExample:
    """The bound at one size."""

    sizes: Mapping[str, int]
    bound: int = attrs.field(repr=format_decimal)
    unit: str

    def __str__(self) -> str:
        return f"{_format_approximate(self.bound, grouping=',')} {self.unit} at {_format_sizes(self.sizes)}"

    def to_json(self) -> dict[str, Any]:
        return {"sizes": _serialize_sizes(self.sizes), f"bound_{self.unit}": format_decimal(self.bound)}


def _format_optional_int(value: int | None) -> str:
    return "None" if value is None else format_decimal(value)


@attrs.frozen(kw_only=True)
class CheckResult(Report):
    """The verdicts and bounds for a program. Its truth value is `ok`. If `bound` is None, `no_bound` says why.

    The bound is `formula`, with the `definitions` of the named subexpressions of a long formula.
    `path` is the call path that the bound charges at `sizes`: those specified, or else a large example.
    `provable` is the class proved for a program that makes no claim. `model` lists what the program uses of "guess",
    "catalyst", "coins" and "tape": every verdict is for a machine that has those.
    A run may trap at one of the `unproved_ranges` or `unproved_asserts`. Without `n`, `examples` has the bound
    at a few sizes.
    `catalysts` maps each catalyst to its size in bits, as an expression. The bound excludes them.
    `costs` has the bounds on "time" and "queries" and, for a stream, on "passes". They are always the RAM's.
    The bound's `unit` is "bits" or, for the Turing machine, "cells". Its value is then `bound_cells`.
    """

    claims: tuple[ClaimResult, ...]
    model: tuple[str, ...]
    input: str
    catalysts: Mapping[str, str]
    costs: Mapping[str, CostBound]
    formula: str | None
    definitions: tuple[str, ...]
    unit: str
    bound_bits: int | None = attrs.field(repr=_format_optional_int)
    bound_cells: int | None = attrs.field(repr=_format_optional_int)
    assumptions: tuple[str, ...]
    unproved_ranges: tuple[Finding, ...]
    unproved_asserts: tuple[Finding, ...]
    examples: tuple[BoundExample, ...]
    no_bound: tuple[Finding, ...]
    path: tuple[CallPathStep, ...]
    sizes: Mapping[str, int] = attrs.field(repr=False)
    provable: str | None
    strict: bool = False
    allow: tuple[str, ...] = ()
    notes: tuple[str, ...]

    @property
    def bound(self) -> str | None:
        return f"{self.formula} where {'; '.join(self.definitions)}" if self.definitions else self.formula

    @property
    def halts(self) -> bool:
        """Whether it is proved that every run terminates, and that none traps at a range check or an `assert`."""
        return self.costs["time"].formula is not None and not (self.unproved_ranges or self.unproved_asserts)

    @property
    def failures(self) -> tuple[str, ...]:
        """Descriptions of what must still be proved for the result to be `ok`."""
        failures = [claim.claim for claim in self.claims if not claim.proved]
        if self.strict and self.unproved_ranges:
            failures.append("that every value fits its range")
        if self.strict and self.unproved_asserts and ASSERT not in self.allow:
            failures.append("that every `assert` holds")
        if self.strict and UNIT_COST not in self.allow:
            failures += (f"{claim.claim} without unit-cost arithmetic" for claim in self.claims if claim.wide_registers)
        return tuple(failures)

    @property
    def ok(self) -> bool:
        """Whether every claim is proved and, if `strict`, depends on no unproved check or model that is not allowed."""
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    def to_json(self) -> dict[str, Any]:
        """Return the data that `spacebound check --json` prints."""
        return serialize_fields(
            self,
            exclude=("formula", "definitions"),
            bound=self.bound,
            bound_bits=None if self.bound_bits is None else format_decimal(self.bound_bits),
            bound_cells=None if self.bound_cells is None else format_decimal(self.bound_cells),
            sizes=_serialize_sizes(self.sizes),
            examples=[example.to_json() for example in self.examples],
            halts=self.halts,
            ok=self.ok,
        )

    def build_rows(self) -> Iterator[ReportRow]:
        # If there is no space bound, the "bound" row lists the reasons once for all the space claims.
        yield from (claim.build_row(claim.kind != "space" or not self.no_bound) for claim in self.claims)
        if not self.claims:
            provable = f"; {self.provable} can be proved{format_features_suffix(self.model)}" if self.provable else ""
            yield ReportRow("claim", [f"the program makes none{provable}"], in_summary=True)
        if self.unit == "cells":
            yield ReportRow("machine", [TURING_MACHINE_NOTE], in_summary=True)
        if self.input.startswith("stream"):
            yield ReportRow("input", [f"{self.input}; {STREAM_HEAD_NOTE}"])
        elif not self.input.endswith("graph"):
            yield ReportRow("input", [self.input])
        if self.catalysts:
            catalyst_lines = [
                StyledLine("code", bits, prefix=f"{name}: ", suffix=" bits") for name, bits in self.catalysts.items()
            ]
            yield ReportRow(
                "catalyst", [*catalyst_lines, "not charged; restoring it is enforced at run time, and not proved"]
            )
        yield ReportRow("assuming", self.assumptions or ["nothing"])
        if self.formula is None:
            yield ReportRow("bound", ["none is proved", *map(str, self.no_bound)])
        else:
            yield ReportRow("bound", [StyledLine("code", self.formula, suffix=f" {self.unit}")])
            yield ReportRow("  where", [StyledLine("code", definition) for definition in self.definitions])
        sizes = _format_sizes(self.sizes)
        yield ReportRow("which is", [str(example) for example in self.examples])
        value, unit = (self.bound_cells, "cell") if self.unit == "cells" else (self.bound_bits, "bit")
        if value is not None:
            yield ReportRow("which is", [StyledLine("strong", format_quantity(value, unit), suffix=f" at {sizes}")])
        if self.path:
            suffix = f", for example at {sizes}" if value is None else ""
            yield ReportRow("call path", [" -> ".join(map(str, self.path)) + suffix])
        unproved = {"ranges": self.unproved_ranges, "asserts": self.unproved_asserts}
        yield build_halting_row(
            self.costs["time"], self.model, [name for name, findings in unproved.items() if findings]
        )
        if self.unit == "bits":
            yield from build_cost_rows(self.costs, self.model)
        if self.unproved_ranges:
            summary = f"{format_quantity(len(self.unproved_ranges), 'check')} not proved, and enforced at run time"
            yield ReportRow("ranges", [summary, *map(str, self.unproved_ranges)], in_summary=True)
        else:
            proved = StyledLine("good", "proved", suffix=": no overflow, bad index or division by zero")
            yield ReportRow("ranges", [proved], in_summary=True)
        if self.unproved_asserts:
            summary = f"{format_quantity(len(self.unproved_asserts), 'check')} not proved, and enforced at run time"
            yield ReportRow("asserts", [summary, *map(str, self.unproved_asserts)], in_summary=True)
        yield from (ReportRow("note", [note]) for note in self.notes)


def _format_sizes(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name} = {_format_size_value(value, _format_approximate)}" for name, value in sizes.items())


def _serialize_sizes(sizes: Mapping[str, int]) -> dict[str, str]:
    return {name: _format_size_value(value, format_decimal) for name, value in sizes.items()}


def _format_approximate(value: int, grouping: str = "") -> str:
    return (
        format(value, grouping) if abs(value) < 10**15 else f"about {'-' * (value < 0)}{format_magnitude(abs(value))}"
    )


def _format_size_value(value: int, format_default: Callable[[int], str]) -> str:
    """Format a power of two above 2**24 as `2**k`, and any other `value` with `format_default`."""
    if value > 2**24 and value.bit_count() == 1:
        return f"2**{value.bit_length() - 1}"
    return format_default(value)
