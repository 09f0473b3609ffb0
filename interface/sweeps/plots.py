"""Plots a sweep's rows, or its saved table, with matplotlib as PNG, SVG or PDF."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy import matplotlib
lazy from matplotlib.figure import Figure

from spacebound.files import check_no_overwrite, write_atomically
from spacebound.machine.errors import SpaceboundError
from spacebound.sweeps import series
from spacebound.sweeps.columns import Row, list_sweep_variables
from spacebound.sweeps.series import Curves, Point
from spacebound.sweeps.table import read_sweep

# Omitting the date makes the output reproducible byte for byte.
_METADATA_BY_SUFFIX: dict[str, dict[str, None]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_MATPLOTLIB_STYLE = {
    "font.size": 9,
    "legend.fontsize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.9",
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # Publishers reject the default, Type 3.
    "svg.hashsalt": "spacebound",
}
# The Okabe-Ito palette. With the markers, curves are distinguishable in greyscale and for colour-blind readers.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_MARKERS = "os^Dv<>PX"


def _assign_styles(curves: Curves) -> Iterator[tuple[list[Point], dict[str, str]]]:
    for index, (label, points) in enumerate(curves.items()):
        # In matplotlib, `$` starts math text, and a leading underscore hides the legend entry.
        text = f"\N{ZERO WIDTH SPACE}{label}" if label.startswith("_") else label
        style = {"color": _COLORS[index % len(_COLORS)], "marker": _MARKERS[index % len(_MARKERS)]}
        yield points, {**style, "label": text.replace("$", r"\$")}


def _configure_space_axis(axes: Any, values: Sequence[float]) -> None:
    if max(values) > 10 * min(values) > 0:
        axes.set_yscale("log")
    else:
        axes.set_ylim(0, 1.1 * max(*values, 1))


def _draw_bits(axes: Any, curves: Curves) -> None:
    for points, style in _assign_styles(curves):
        axes.plot([point.x for point in points], [point.y for point in points], linestyle="none", **style)
        bounded_points = [point for point in points if point.high is not None]
        bound_style = {"linestyle": "--", "marker": "_", "markersize": 10, "color": style["color"]}
        axes.plot([point.x for point in bounded_points], [point.high for point in bounded_points], **bound_style)
    all_points = [point for points in curves.values() for point in points]
    if any(point.high is not None for point in all_points):
        axes.plot([], [], "--", color="0.3", label="proved bound (markers are measured)")
    axes.set_xscale("log", base=2)
    axes.set_xlabel("size of the input, $n$")
    _configure_space_axis(axes, [value for point in all_points for value in (point.y, point.high) if value is not None])


def _draw_success(axes: Any, curves: Curves) -> None:
    for points, style in _assign_styles(curves):
        xs = [point.x for point in points]
        axes.plot(xs, [point.y for point in points], **style)
        lower_bounds, upper_bounds = [point.low for point in points], [point.high for point in points]
        axes.vlines(xs, lower_bounds, upper_bounds, color=style["color"], alpha=0.5, linewidth=0.8)
        axes.fill_between(xs, lower_bounds, upper_bounds, color=style["color"], alpha=0.1, linewidth=0)
    xs = [point.x for points in curves.values() for point in points]
    if 0 < 6 * min(xs) < max(xs):
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel=r"clique size, $k / \sqrt{n}$", ylabel="exact recovery (95% Wilson interval)", ylim=(-0.03, 1.03))


def _draw_tradeoff(axes: Any, curves: Curves) -> None:
    for points, style in _assign_styles(curves):
        axes.plot([point.x for point in points], [point.y for point in points], **style)
    sizes = sorted({point.n or 0 for points in curves.values() for point in points})
    size_range = f"{sizes[0]}" if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
    axes.set_title(f"$n$ = {size_range}", fontsize=9)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.xaxis.set_major_formatter("$10^{{{x:g}}}$")
    axes.set_xlabel("steps (median)")
    _configure_space_axis(axes, [point.y for points in curves.values() for point in points])


FIGURES: dict[str, tuple[Callable[[Sequence[Row]], Curves], Callable[[Any, Curves], None], str]] = {
    "bits": (series.compute_space_curves, _draw_bits, "a run that halted"),
    "success": (series.compute_success_curves, _draw_success, "a run that outputs vertices of a `planted` graph"),
    "tradeoff": (series.compute_tradeoff_curves, _draw_tradeoff, "a run that halted"),
}


def check_plot_options(file: str | os.PathLike[str], figure: str | None) -> None:
    """Validate `file` and `figure`, so that an error is raised before the sweep runs instead of after it."""
    if Path(file).suffix.lower() not in _METADATA_BY_SUFFIX:
        raise SpaceboundError(f"{os.fspath(file)}: a plot's name must end in one of {', '.join(_METADATA_BY_SUFFIX)}")
    if not Path(file).parent.is_dir():
        raise SpaceboundError(f"cannot write {os.fspath(file)}: there is no such directory")
    if figure is not None and figure not in FIGURES:
        raise SpaceboundError(f"there is no figure {figure!r}; choose from {', '.join(FIGURES)}")
    if not find_spec("matplotlib"):
        raise SpaceboundError('--plot needs matplotlib: in the checkout, run pip install ".[plot]"')


def _select_figures(rows: Sequence[Row], figure: str | None) -> dict[str, Curves]:
    """Return the curves of `figure`. If it is None, return those of each figure in which a value varies, if any."""
    nonempty_figures = {
        name: curves for name in ([figure] if figure else FIGURES) if (curves := FIGURES[name][0](rows))
    }
    if not nonempty_figures:
        raise SpaceboundError(f"nothing to plot: the figure needs {FIGURES[figure or 'bits'][2]}, and there is none")
    varying_figures = {
        name: curves
        for name, curves in nonempty_figures.items()
        if (len({row["program"] for row in rows}) if name == "tradeoff" else max(map(len, curves.values()))) > 1
    }
    return varying_figures or nonempty_figures


def _check_numbers(rows: Sequence[Row]) -> None:
    for row in rows:
        has_run = row["status"] != "refused"
        has_no_branch = row["steps"] is None and (row.get("accepted") is False or row["trap"] == "time")
        required_columns = ("vertices", "peak_bits") if has_no_branch else ("vertices", "peak_bits", "steps")
        invalid_columns = [name for name in required_columns if has_run and not isinstance(row[name], int)]
        invalid_columns += [
            name for name in ("planted_k", "bound_bits", "correct") if not isinstance(row[name], int | None)
        ]
        invalid_columns += [name for name in ("program", *list_sweep_variables(row)) if row[name] is None]
        if invalid_columns:
            raise SpaceboundError(
                f"row {row['row']} of the table has {row[invalid_columns[0]]!r} as its `{invalid_columns[0]}`"
            )


def _merge_space_columns(rows: Sequence[Row]) -> tuple[Sequence[Row], str]:
    """Return `rows` with each Turing machine's `peak_cells` copied to `peak_bits`, and the unit for the axis label."""
    if all(row.get("peak_cells") is None for row in rows):
        return rows, "bits"
    unit = "cells" if all(row["peak_bits"] is None for row in rows) else "bits; cells for Turing machines"
    return [row if row["peak_cells"] is None else {**row, "peak_bits": row["peak_cells"]} for row in rows], unit


def plot_sweep(
    table: Sequence[Row] | str | os.PathLike[str], file: str | os.PathLike[str], figure: str | None = None
) -> None:
    """Draw the `figure` `bits`, `success` or `tradeoff` to `file`. By default, draw all that apply, side by side."""
    check_plot_options(file, figure)
    check_no_overwrite([file], [table] if isinstance(table, str | os.PathLike) else [])
    rows = read_sweep(table) if isinstance(table, str | os.PathLike) else table
    rows, unit = _merge_space_columns(rows)
    _check_numbers(rows)
    panels = _select_figures(rows, figure)

    style: Any = _MATPLOTLIB_STYLE
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Figure(figsize=(4.8 * len(panels), 3.2))
        for axes, (name, curves) in zip(canvas.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
            FIGURES[name][1](axes, curves)
            if name != "success":
                axes.set_ylabel(f"peak space ({unit})")
            legend_column_count = 2 if max(map(len, curves)) <= 32 and len(panels) == 1 else 1
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), frameon=False, ncols=legend_column_count)
        suffix = Path(file).suffix.lower()
        with write_atomically(file) as stream:
            canvas.savefig(
                stream, format=suffix[1:], dpi=300, bbox_inches="tight", metadata=_METADATA_BY_SUFFIX[suffix]
            )
