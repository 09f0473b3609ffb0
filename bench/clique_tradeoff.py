"""Measure each program's smallest clique against its bits and steps: `python bench/clique_tradeoff.py`.

It prints the table of docs/measurements.md, and draws docs/images/clique-tradeoff.png.
"""

import math
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import attrs
from matplotlib.figure import Figure
from success_rates import (
    FIRST_SEEDS,
    check_detector,
    detects_clique,
    filters_clique,
    format_planted_spec,
    format_row,
    recovers_clique,
)

import spacebound
from spacebound.text import format_magnitude

FIGURE_PATH = Path(__file__).parents[1] / "docs/images/clique-tradeoff.png"
MAX_FAILURES = 2
# The size for every program that can finish and succeed there.
N = 1024


def detects_clique_by_search(program: str, n: int, k: int, seed: int) -> bool:
    return all(check_detector(program, n, k, seed, "size"))


@attrs.frozen
class Point:
    name: str
    n: int
    k: int
    bits: int
    steps: int


@attrs.frozen
class Experiment:
    """The program `name` is measured at the first of `k_values` at which at most `MAX_FAILURES` seeds fail."""

    name: str
    k_values: range
    n: int = N
    succeeds: Callable[[str, int, int, int], bool] = recovers_clique
    parameter: str = "k"

    def succeeds_at(self, k: int) -> bool:
        failures = (seed for seed in FIRST_SEEDS if not self.succeeds(f"clique/{self.name}", self.n, k, seed))
        return len(list(islice(failures, MAX_FAILURES + 1))) <= MAX_FAILURES

    def measure_threshold(self) -> Point:
        k = next(k for k in self.k_values if self.succeeds_at(k))
        assert k > self.k_values.start, f"{self.name} succeeds at k = {k}: lower the start of `k_values`"
        result = spacebound.run(
            f"clique/{self.name}", format_planted_spec(self.n, k, 1), {self.parameter: k}, verify=False
        )
        return Point(self.name, self.n, k, result.peak_bits, result.steps)


EXPERIMENTS = [
    Experiment("sharpen_anchored", range(22, N, 2)),
    Experiment("recover_messages", range(28, N, 2)),
    Experiment("sharpen", range(30, N, 2)),
    Experiment("recover_removal", range(32, N, 2)),
    Experiment("recover_spectral", range(48, N, 4)),
    Experiment("recover_spectral_stored", range(48, N, 4)),
    Experiment("recover_one_round", range(64, N, 8)),
    Experiment("recover_sampling", range(64, N, 8)),
    Experiment("recover_edge_count", range(192, N, 8)),
    Experiment("recover_degree", range(208, N, 8)),
    Experiment("detect_spectral", range(40, N, 4), succeeds=detects_clique),
    Experiment("detect_sum", range(56, N, 8), succeeds=detects_clique),
    Experiment("recover", range(6912, 16384, 256), 16384),
    Experiment("filter", range(6912, 16384, 256), 16384, filters_clique),
    Experiment("recover_reduction", range(63, 128), 128),
    Experiment("recover_exhaustive", range(12, 22), 128),
    Experiment("detect_exhaustive", range(9, 22), 128, detects_clique_by_search, "size"),
]


def draw_figure(points: list[Point]) -> None:
    """Draw one row for each of `points`, so that labels do not overlap."""
    points = sorted(points, key=lambda point: (point.n != N, point.n, point.k), reverse=True)
    names = [point.name if point.n == N else f"{point.name} (n = {point.n:,})" for point in points]
    colours = ["tab:orange" if point.name.startswith("detect") else "tab:blue" for point in points]
    panels = {
        "smallest k / sqrt(n)": ([point.k / math.sqrt(point.n) for point in points], [0.5, 1, 2, 4, 8, 16, 32, 64]),
        "bits": ([point.bits for point in points], [100, 1000, 10000]),
        "log10(steps)": ([math.log10(point.steps) for point in points], [5, 10, 20, 50, 100, 200]),
    }
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    figure.suptitle(f"Recovery (blue) and detection (orange), at n = {N:,} unless stated")
    for axes, (label, (values, ticks)) in zip(figure.subplots(1, 3, sharey=True), panels.items(), strict=True):
        axes.scatter(values, names, c=colours, zorder=2)
        axes.set(xscale="log", xlabel=label)
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.grid(color="0.9")
    figure.savefig(FIGURE_PATH, dpi=110)


def main() -> None:
    print(format_row("Program", "n", "Smallest k", "Step in k", "k / sqrt(n)", "Bits", "Steps"))
    print(format_row("---", *["---:"] * 6))
    points = []
    for experiment in EXPERIMENTS:
        points.append(point := experiment.measure_threshold())
        size_cells = f"{point.n:,}", f"{point.k:,}", experiment.k_values.step, f"{point.k / math.sqrt(point.n):.3g}"
        print(format_row(f"`{point.name}`", *size_cells, f"{point.bits:,}", format_magnitude(point.steps)), flush=True)
    draw_figure(points)


if __name__ == "__main__":
    main()
