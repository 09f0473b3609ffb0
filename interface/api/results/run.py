"""The result of `spacebound.run`, and the exceptions that carry it."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import attrs

from spacebound.api.results.costs import format_bound
from spacebound.api.results.json_data import format_count, serialize_counts, serialize_fields
from spacebound.api.results.rows import Report, ReportLine, ReportRow, SourceExcerpt, StyledLine, render_html
from spacebound.api.results.stack import Stack
from spacebound.machine.ir.instructions import COST_COUNTERS
from spacebound.machine.ir.model_features import SPACE_MODEL_FEATURES, CatalystFill, format_features_suffix
from spacebound.machine.ir.traps import TrapKind
from spacebound.machine.sizes.expressions import format_decimal
from spacebound.text import (
    DisplayValue,
    WordSymbol,
    escape_control_characters,
    escape_lines,
    format_exact,
    format_quantity,
    format_tape_values,
    format_value,
)

type AnswerKind = Literal["clique", "inside clique", "parts", "some parts"]
# None only if a search has no branch to count. `Any` stands for None, as in typeshed's `MaybeNone`, so that code
# which has run one branch need not narrow each count.
type Count = int | Any
_GRADE_DESCRIPTIONS = {
    ("clique", True): "the output is the planted clique",
    ("clique", False): "the output is not the planted clique",
    ("inside clique", True): "the output lies inside the planted clique",
    ("inside clique", False): "the output is empty, repeats a vertex, or has one outside the planted clique",
    ("some parts", True): "the output has at most one vertex in each planted part",
    ("some parts", False): "the output has two vertices in one planted part",
    ("parts", True): "the output has exactly one vertex in each planted part",
    ("parts", False): "the output does not have exactly one vertex in each planted part",
}
_CATALYST_FILL_DESCRIPTIONS: dict[CatalystFill, str] = {
    "random": "filled from the seed",
    "zeros": "filled with zeros",
    "full": "filled with its greatest values",
}
_MAX_NOTEBOOK_VALUES = 20
_MAX_DISPLAYED_GUESSES = 40
SIMULATION_THEOREM_NOTE = "by the simulation theorem"
STREAM_HEAD_NOTE = "the position of the stream's head is not charged"


@attrs.frozen(kw_only=True)
class TrapReport:
    """The cause and location of a trap. `source` is the text of that line, if the program's source is available."""

    kind: TrapKind
    line: int
    message: str
    file: str
    source: str | None
    stack: Stack
    in_verify: bool

    def format_cause(self) -> StyledLine:
        verify_prefix = "verify failed: " if self.kind == "assert" else "in verify: "
        return StyledLine("bad", self.kind, suffix=f": {verify_prefix if self.in_verify else ''}{self.message}")

    def build_rows(self) -> Iterator[ReportRow]:
        source = [SourceExcerpt(self.source)] if self.source else []
        yield ReportRow("trap", [self.format_cause(), f"at {self.file}:{self.line}", *source], in_summary=True)
        if len(self.stack.frames) > 1:
            yield ReportRow("call stack", self.stack.format_calls())


@attrs.frozen(kw_only=True, repr=False)
class RunResult(Report):
    """The output and measurements of a run. The measurements exclude the `verify` block.

    `input` is the program's input declaration, and `passes` is None unless it declares a stream.
    `answer` names what the output was compared with for `correct`.
    `meaning` is the paragraph of the program's docstring that explains its verdict.
    For a program that guesses, `guesses` names the branch that the output and the counts belong to, or is None if there
    is none. Then `steps`, `passes` and the values of `queries` and `random_bits` are None too.
    The peak of a search is over all branches, and has no `peak_step` if the reported branch does not reach it.
    `peak_exact` is false if a timeout or Ctrl-C left only a lower bound on the peak. There is then always a `trap`.
    `catalysts` has the size of each catalyst in bits, which the peak excludes. `catalyst` says how they were filled.
    Only a Turing machine has `peak_cells`.
    `cost_bounds` has the proved bound on each of "time", "queries" and "passes" that the program makes a claim about.
    If `time_is_mean`, the program calls `random`, and the bound on time is on the mean over the coins.
    `host` has statistics of the simulator, not of the simulated machine.
    """

    status: Literal["halted", "trap"]
    output: list[DisplayValue]
    accepted: bool | None
    guesses: list[DisplayValue] | None
    model: tuple[str, ...]
    peak_bits: int
    peak_exact: bool = True
    peak_cells: int | None = None
    catalysts: Mapping[str, int]
    catalyst: CatalystFill | None
    steps: Count
    queries: Mapping[str, Count]
    passes: int | None
    random_bits: Mapping[str, Count]
    trap: TrapReport | None
    correct: bool | None
    bound_bits: int | None
    cost_bounds: Mapping[str, int] = attrs.Factory(dict)
    time_is_mean: bool = False
    seconds: Mapping[str, float] = attrs.field(eq=False)
    peak_step: int | None
    peak_stack: Stack
    input: str
    n: int
    directed: bool
    params: Mapping[str, DisplayValue]
    verified: bool | None
    answer: AnswerKind | None
    meaning: str | None
    notes: tuple[str, ...]
    host: Mapping[str, float] = attrs.field(eq=False)

    @property
    def text(self) -> str:
        """The output as the command prints it: one value per line, with consecutive symbols on the same line."""
        return "\n".join(format_tape_values(self.output, _format_full_value, escape_lines))

    @property
    def catalytic_bits(self) -> int:
        return sum(self.catalysts.values())

    @property
    def space(self) -> tuple[int, str]:
        """The peak, and its unit."""
        return self.peak_bits, "bit"

    @property
    def searched(self) -> bool:
        return "configurations" in self.host

    def to_json(self) -> dict[str, Any]:
        """Return the data that `spacebound run --json` prints."""
        return serialize_fields(
            self,
            exclude=("answer", "host"),
            catalytic_bits=self.catalytic_bits,
            steps=format_count(self.steps),
            queries=serialize_counts(self.queries),
            random_bits=serialize_counts(self.random_bits),
            bound_bits=format_count(self.bound_bits),
            cost_bounds=serialize_counts(self.cost_bounds),
            seconds={phase: round(seconds, 6) for phase, seconds in self.seconds.items()},
            guesses=self.guesses or [],
            peak_step=format_count(self.peak_step),
        )

    def format_sizes(self) -> str:
        return ", ".join(f"{name} = {format_value(value)}" for name, value in {"n": self.n, **self.params}.items())

    def build_tape_row(self, max_values: int) -> ReportRow:
        """Build a row of the first `max_values` output values. The report omits it, as the command prints them all."""
        values = " ".join(format_tape_values(self.output[:max_values])) + (
            " ..." if len(self.output) > max_values else ""
        )
        return ReportRow("tape", [StyledLine("code", values)] if values else [])

    def build_rows(self) -> Iterator[ReportRow]:
        yield from self._build_input_rows()
        yield from (ReportRow("note", [note]) for note in self.notes)
        yield ReportRow("peak space", self._build_peak_lines(), in_summary=True)
        if self.catalyst:
            yield self._build_catalyst_row(self.catalyst)
        yield from self._build_branch_rows()
        if self.steps is not None:
            yield from self._build_counter_rows()
        yield ReportRow("seconds", [", ".join(f"{phase} {seconds:.2f}" for phase, seconds in self.seconds.items())])
        yield ReportRow("output", [self._summarize_output()], in_summary=True)
        if self.accepted is not None:
            yield ReportRow("verdict", [self._format_verdict()], in_summary=True)
        if self.meaning:
            yield ReportRow("verdict", [self.meaning], in_summary=True)
        if self.answer and self.correct is not None:
            grade = f", {_GRADE_DESCRIPTIONS[self.answer, self.correct]}"
            line = StyledLine("good", "yes", suffix=grade) if self.correct else StyledLine("bad", "no", suffix=grade)
            yield ReportRow("correct", [line], in_summary=True)
        if self.trap:
            yield from self._build_trap_rows(self.trap)

    def _build_input_rows(self) -> Iterator[ReportRow]:
        direction = "directed" if self.directed else "undirected"
        yield ReportRow(
            "input", [f"{self.format_sizes()}; {direction if self.input.endswith('graph') else self.input}"]
        )

    def _build_trap_rows(self, trap: TrapReport) -> Iterator[ReportRow]:
        yield from trap.build_rows()
        if not self.peak_stack.frames:
            yield ReportRow(
                "", ["before its first step, the program needs these bits:", *trap.stack.iter_space_usage()]
            )

    def _build_counter_rows(self) -> Iterator[ReportRow]:
        yield ReportRow("steps", [format_exact(self.steps) + self._format_cost_bound("time")], in_summary=True)
        yield build_queries_row(self.queries, self._format_cost_bound("queries"))
        if self.passes is not None:
            yield ReportRow(
                "passes",
                [f"{format_exact(self.passes)}{self._format_cost_bound('passes')}; {STREAM_HEAD_NOTE}"],
                in_summary=True,
            )
        random_bit_counts = (
            f"{format_quantity(bits, 'bit')} {COST_COUNTERS[kind].description}"
            for kind, bits in self.random_bits.items()
            if bits
        )
        yield ReportRow("randomness", [", ".join(random_bit_counts) or "none"])

    def _format_cost_bound(self, kind: str) -> str:
        if kind not in self.cost_bounds:
            return ""
        mean = " on the mean" if kind == "time" and self.time_is_mean else ""
        return f"; proved bound {format_bound(self.cost_bounds[kind])}{mean}"

    def _build_catalyst_row(self, fill: CatalystFill) -> ReportRow:
        size = f"{format_quantity(self.catalytic_bits, 'bit')} in {', '.join(self.catalysts)}, not charged"
        restored = self.trap is None or self.trap.in_verify
        fill_description = (
            f"{_CATALYST_FILL_DESCRIPTIONS[fill]}, and restored in this run"
            if restored
            else _CATALYST_FILL_DESCRIPTIONS[fill]
        )
        return ReportRow("catalyst", [f"{size}; {fill_description}"], in_summary=True)

    def _build_branch_rows(self) -> Iterator[ReportRow]:
        if self.searched:
            configurations = format_quantity(int(self.host["configurations"]), "configuration")
            is_unfinished = self.guesses is None and self.trap
            yield ReportRow(
                "search", [f"stopped after {configurations}, with no verdict" if is_unfinished else configurations]
            )
        yield build_guesses_row(self.guesses or [])

    def _format_verdict(self) -> str:
        if "guess" not in self.model:
            return "accepted" if self.accepted else "rejected"
        if self.accepted:
            return "accepted: some branch accepts" if self.searched else "this branch accepts"
        return "rejected: no branch accepts" if self.searched else "this branch rejects"

    def _format_measurement_scope(self) -> str:
        space_features = (feature for feature in self.model if feature in SPACE_MODEL_FEATURES)
        covers_all_branches = self.searched and (self.guesses is None or not self.trap)
        branch_suffix = " on this branch" if "guess" in self.model and not covers_all_branches else ""
        return f"measured{branch_suffix}{format_features_suffix(space_features)}"

    def _build_peak_lines(self) -> list[ReportLine]:
        bound = (
            "no bound is proved"
            if self.bound_bits is None
            else f"proved bound {format_quantity(self.bound_bits, 'bit')}"
        )
        bits = ("" if self.peak_exact else "at least ") + format_quantity(self.peak_bits, "bit")
        peak = StyledLine("strong", bits, suffix=f" {self._format_measurement_scope()}; {bound}")
        if not self.peak_stack.frames:
            return [peak]
        reached = "first reached" if self.peak_exact else "reached"
        peak_time = (
            "reached on some branch" if self.peak_step is None else f"{reached} at step {format_exact(self.peak_step)}"
        )
        return [peak, f"{peak_time}, with these bits:", *self.peak_stack.iter_space_usage()]

    def _summarize_output(self) -> ReportLine:
        if self.guesses is None:
            return "none, as there is no branch to show"
        values = format_quantity(len(self.output), "value")
        if self.verified:
            return StyledLine("good", "verify passed", prefix=f"{values}; ")
        return f"{values} before the trap" if self.trap and not self.trap.in_verify else values

    def _repr_html_(self) -> str:
        return render_html([self.build_tape_row(_MAX_NOTEBOOK_VALUES), *self.build_rows()])

    def __repr__(self) -> str:
        return (
            f"RunResult(status={self.status!r}, output=<{len(self.output)} values>, "
            f"peak_bits{'=' if self.peak_exact else '>='}{self.peak_bits}, "
            f"steps={format_count(self.steps)}, correct={self.correct})"
        )


def _format_full_value(value: DisplayValue) -> str:
    if isinstance(value, str):
        return escape_control_characters(value)
    return str(value).lower() if value.bit_length() <= 64 else format_decimal(value)


def _format_guess(guess: DisplayValue) -> str:
    """Format `guess`. A space, a comma or an unprintable symbol would be ambiguous, so it becomes its code point."""
    is_ambiguous = isinstance(guess, WordSymbol) and (guess in ", " or not guess.isprintable())
    return str(ord(str(guess))) if is_ambiguous else format_value(guess)


def build_guesses_row(guesses: list[DisplayValue]) -> ReportRow:
    """Build a row of `guesses` in the syntax of `--guesses`."""
    text = ",".join(map(_format_guess, guesses[:_MAX_DISPLAYED_GUESSES]))
    suffix = f" ... ({len(guesses):,} in all; --json has them)" if len(guesses) > _MAX_DISPLAYED_GUESSES else ""
    return ReportRow("guesses", [StyledLine("code", text, suffix=suffix)] if guesses else [])


def build_queries_row(queries: Mapping[str, int | None], suffix: str = "") -> ReportRow:
    query_counts = (f"{kind} {format_exact(count)}" for kind, count in queries.items() if count)
    return ReportRow("queries", [(", ".join(query_counts) or "none") + suffix])


class _ResultException(BaseException):
    def __init__(self, result: RunResult) -> None:
        super().__init__(result)
        self.result = result


class TrapError(_ResultException, Exception):
    """The run trapped. `result` holds the trap and the measurements up to it, and the message is the whole report."""


class Interrupted(_ResultException, KeyboardInterrupt):
    """Ctrl-C stopped the run. `result` holds the measurements so far."""
