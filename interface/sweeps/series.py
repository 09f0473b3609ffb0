"""Aggregates a sweep's rows into the curves of its three figures, which `plots` draws."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

import attrs

from spacebound.machine.ir.model_features import SPACE_MODEL_FEATURES, format_features_suffix
from spacebound.sweeps.columns import Row, list_sweep_variables

# Above this count, curves are indistinguishable, so each program's curves are merged into one.
MAX_CURVES = 8

_Z_SCORE_95 = statistics.NormalDist().inv_cdf(0.975)


@attrs.frozen
class Point:
    """A data point. `n` is the number of vertices.

    `low` and `high` are the confidence interval of a success rate. Without `low`, `high` is the proved space bound.
    """

    x: float
    y: float
    low: float | None = None
    high: float | None = None
    n: int | None = None


type Curves = dict[str, list[Point]]


def compute_wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval of the rate `successes / trials`."""
    z = _Z_SCORE_95
    center = (successes + z**2 / 2) / (trials + z**2)
    radius = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return (center - radius if successes else 0.0), (center + radius if successes < trials else 1.0)


def _group_rows[K: Hashable](rows: Iterable[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def _affects_column(setting: str, column: str, rows: Sequence[Row]) -> bool:
    """Return whether `column` ever changes with `setting` while all other settings are fixed."""
    other_settings = [name for name in ("graph", *list_sweep_variables(rows[0])) if name != setting]
    groups = _group_rows(rows, lambda row: tuple(row[name] for name in other_settings))
    return any(len({row[column] for row in group}) > 1 for group in groups.values())


def _format_program_label(row: Row) -> str:
    """Return the program's name, followed by the model features that change what its `peak_bits` means."""
    return str(row["program"]) + format_features_suffix(
        feature for feature in SPACE_MODEL_FEATURES if feature in (row.get("model") or "").split()
    )


def _split_into_curves(
    rows: Sequence[Row], axis_columns: Sequence[str], group_columns: Sequence[str] = ()
) -> dict[str, list[Row]]:
    """Group `rows` by program, by `group_columns`, and by each setting that affects none of the `axis_columns`."""
    if not rows:
        return {}
    settings = [
        name
        for name in ("graph", *list_sweep_variables(rows[0]))
        if not any(_affects_column(name, column, rows) for column in axis_columns)
    ]
    varying_settings = [name for name in settings if len({row[name] for row in rows}) > 1]

    def format_label(row: Row) -> str:
        assignments = [
            f"{'n' if name == 'vertices' else name} = {row[name]}" for name in (*group_columns, *varying_settings)
        ]
        return ", ".join([_format_program_label(row), *assignments])

    return _group_rows(rows, format_label)


def _group_by_size(rows: Sequence[Row]) -> dict[str, list[tuple[int, list[Row]]]]:
    """Group the halted runs by curve and then by n. The peak and step count of an interrupted run are incomplete."""
    halted_rows = [row for row in rows if row["status"] == "halted" or row["verified"] is False]
    curves = _split_into_curves(halted_rows, ["vertices"])
    if len(curves) > MAX_CURVES:
        curves = _group_rows(halted_rows, _format_program_label)
    return {
        label: sorted(_group_rows(curve_rows, lambda row: row["vertices"]).items())
        for label, curve_rows in curves.items()
    }


def compute_space_curves(rows: Sequence[Row]) -> Curves:
    """Return the largest measured peak and the largest proved bound at each n."""

    def make_point(n: int, group: list[Row]) -> Point:
        bounds = [row["bound_bits"] for row in group]
        is_bound_plottable = None not in bounds and max(bounds) < 2**500
        return Point(n, max(row["peak_bits"] for row in group), high=max(bounds) if is_bound_plottable else None)

    return {
        label: [make_point(*size_group) for size_group in size_groups]
        for label, size_groups in _group_by_size(rows).items()
    }


def compute_success_curves(rows: Sequence[Row]) -> Curves:
    """Return the fraction of runs that output the planted clique, against k / sqrt(n).

    A run that exceeded a limit counts as a failure.
    """

    def make_point(k: int, group: list[Row]) -> Point:
        successes = sum(row["correct"] for row in group)
        return Point(
            k / math.sqrt(group[0]["vertices"]), successes / len(group), *compute_wilson_interval(successes, len(group))
        )

    planted_rows = [row for row in rows if row["correct"] is not None and row["planted_k"] is not None]
    return {
        label: [make_point(*k_group) for k_group in sorted(_group_rows(group, lambda row: row["planted_k"]).items())]
        for label, group in _split_into_curves(planted_rows, ["planted_k", "vertices"], ["vertices"]).items()
    }


def compute_tradeoff_curves(rows: Sequence[Row]) -> Curves:
    """Return the largest peak at each n against log10 of the median step count, which itself may overflow a float."""

    def make_point(n: int, group: list[Row]) -> Point:
        median_steps = statistics.median_low(row["steps"] for row in group)
        return Point(math.log10(max(median_steps, 1)), max(row["peak_bits"] for row in group), n=n)

    rows_with_steps = [row for row in rows if row["steps"] is not None]
    return {
        label: [make_point(*size_group) for size_group in size_groups]
        for label, size_groups in _group_by_size(rows_with_steps).items()
    }
