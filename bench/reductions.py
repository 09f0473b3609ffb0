"""Time sum, min and max reductions over neighbours against unmetered NumPy and SciPy: `python bench/reductions.py`.

Times are CPU time. A baseline gets a prebuilt matrix, in the narrowest floating-point type that keeps it exact.
Arguments name the programs to run; the default is all.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy_peers import unpack_bits
from scipy.sparse import csr_array
from timing import BENCH_DIRECTORY, format_milliseconds, make_benchmark, measure_medians, print_header, print_row

import spacebound
from spacebound.machine.runtime.inputs import AdjacencyLists, AdjacencyMatrix, Input
from spacebound.machine.sizes.expressions import sqrt


def count_walks(matrix: Any) -> int:
    counts = np.ones(matrix.shape[0])
    for _ in range(4):
        counts = matrix @ counts
    return int(counts.astype(np.int64).sum())


def run_power_iteration(matrix: Any) -> int:
    x = np.ones(len(matrix), np.float32)
    for _ in range(8):
        x = np.clip((2 * (matrix @ x).astype(np.int64) - int(x.sum())) // sqrt(len(x)), -1000, 1000).astype(np.float32)
    return int(x.sum())


def count_four_cycles(matrix: Any) -> int:
    common_counts = (matrix @ matrix.T).astype(np.int32)
    np.fill_diagonal(common_counts, 0)
    return int((common_counts * (common_counts - 1)).sum(dtype=np.int64)) // 8


def sum_labels(matrix: Any) -> int:
    """Add each vertex once per smaller neighbour, and subtract it once per larger one. `matrix` has packed rows."""
    n = len(matrix)
    v = np.arange(n)
    lower_counts = np.bitwise_count(matrix[v, v // 64] & ((np.uint64(1) << (v % 64).astype(np.uint64)) - np.uint64(1)))
    counts, balance = np.bitwise_count(matrix), 2 * lower_counts.astype(np.int64)
    for word in range(matrix.shape[1]):
        block = counts[64 * word : 64 * word + 64]
        balance[64 * word : 64 * word + 64] += 2 * block[:, :word].sum(axis=1, dtype=np.int32)
    return int((balance - counts.sum(axis=1, dtype=np.int32)) @ (v + 1))


def compute_pagerank(matrix: Any, iteration_count: int = 10) -> int:
    rank, degrees = np.full(matrix.shape[0], 2**20), np.diff(matrix.indptr).clip(1)
    for _ in range(iteration_count):
        rank = 157286 + 85 * (matrix @ (rank // degrees)).astype(np.int64) // 100
    return int(rank.max())


def compute_long_pagerank(matrix: Any) -> int:
    return compute_pagerank(matrix, 50)


def run_majority_vote(matrix: Any) -> int:
    degrees, votes = matrix @ np.ones(len(matrix), np.float32), np.arange(1, len(matrix) + 1) ** 2 % 7 < 2
    total = votes.sum()
    for _ in range(6):
        votes = 2 * (matrix @ votes.astype(np.float32)) > degrees
        total += votes.sum()
    return int(total)


def find_min_row_distance(matrix: Any) -> int:
    common_counts = matrix @ matrix.T
    degrees = common_counts.diagonal().copy()
    distances = degrees[:, None] + degrees - 2 * common_counts
    np.fill_diagonal(distances, np.inf)
    return int(distances.min())


def refine_colours(matrix: Any) -> int:
    colours = matrix @ np.ones(len(matrix))
    for _ in range(5):
        colours = (31 * colours + matrix @ colours**2) % 65521
    return int(colours.sum())


def propagate_labels(matrix: Any) -> int:
    min_labels, has_neighbours = np.arange(1, matrix.shape[0] + 1, dtype=np.int32), np.diff(matrix.indptr) > 0
    starts = matrix.indptr[:-1][has_neighbours]
    for _ in range(12):
        min_labels[has_neighbours] = np.minimum(
            min_labels[has_neighbours], np.minimum.reduceat(min_labels.take(matrix.indices), starts)
        )
    return int(min_labels.sum(dtype=np.int64))


def diffuse_heat(matrix: Any) -> int:
    temperatures, degrees = (np.arange(1, matrix.shape[0] + 1) % 3 - 1) * 2**20, np.diff(matrix.indptr)
    for _ in range(10):
        temperatures += ((matrix @ temperatures).astype(np.int64) - degrees * temperatures) // 32
    return int(temperatures.max())


# A program in bench/programs, its baseline, the graph, and the baseline's matrix dtype (None for packed rows).
type Job = tuple[str, Callable[[Any], int], str, Any]
DENSE_JOBS: list[Job] = [
    ("walks", count_walks, "gnp:n=8192", np.float64),
    ("power", run_power_iteration, "gnp:n=8192", np.float32),
    ("four_cycles", count_four_cycles, "gnp:n=2048", np.float32),
    ("label_sum", sum_labels, "gnp:n=8192", None),
]
SPARSE_JOBS: list[Job] = [
    ("pagerank", compute_pagerank, "regular:n=50000,d=8", np.float64),
    ("pagerank", compute_pagerank, "gnp:n=50000,p=1/6250", np.float64),
    ("pagerank", compute_pagerank, "gnp:n=500000,p=1/62500", np.float64),
    ("walks", count_walks, "regular:n=100000,d=8", np.float64),
    ("walks", count_walks, "gnp:n=100000,p=1/12500", np.float64),
    ("long_pagerank", compute_long_pagerank, "gnp:n=50000,p=1/6250", np.float64),
]
# The engine was not tuned on these.
UNTUNED_JOBS: list[Job] = [
    ("majority_vote", run_majority_vote, "gnp:n=6000", np.float32),
    ("twins", find_min_row_distance, "gnp:n=3000", np.float32),
    ("refine", refine_colours, "gnp:n=6000,p=1/4", np.float64),
    ("components", propagate_labels, "gnp:n=80000,p=1/16000", np.float64),
    ("heat", diffuse_heat, "clusters:n=60000,c=3", np.float64),
]


def build_matrix(graph: Input, dtype: Any) -> Any:
    if isinstance(graph, AdjacencyMatrix):
        return unpack_bits(graph.rows, graph.n).astype(dtype) if dtype else graph.rows
    assert isinstance(graph, AdjacencyLists)
    return csr_array((np.ones(len(graph.targets), dtype), graph.targets - 1, graph.offsets), (graph.n, graph.n))


def run_metered(name: str, graph: spacebound.Graph) -> int:
    (output,) = spacebound.run(BENCH_DIRECTORY / "programs" / f"{name}.sb", graph, verify=False).output
    return int(output)


def compare_jobs(jobs: list[Job], library_name: str) -> None:
    print_header("program", "graph", "metered, ms", f"{library_name}, ms", "speed-up")
    ratios = []
    for name, baseline, spec, dtype in (job for job in jobs if job[0] in sys.argv[1:] or not sys.argv[1:]):
        graph = spacebound.generate(f"{spec},seed=1")
        functions = partial(run_metered, name, graph), partial(baseline, build_matrix(graph.input, dtype))
        metered_seconds, baseline_seconds = measure_medians(
            *(make_benchmark(function, time.process_time) for function in functions)
        )
        ratios.append(baseline_seconds / metered_seconds)
        times = map(format_milliseconds, (metered_seconds, baseline_seconds))
        print_row([name, f"`{spec}`", *times, f"{ratios[-1]:.2f}"])
    if ratios:
        print_row(["geometric mean", "", "", "", f"{statistics.geometric_mean(ratios):.2f}"])


if __name__ == "__main__":
    compare_jobs(DENSE_JOBS, "NumPy")
    compare_jobs(SPARSE_JOBS, "SciPy")
    compare_jobs(UNTUNED_JOBS, "NumPy or SciPy")
