"""Time metered programs against unmetered NumPy and C on dense graphs: `python bench/matrix.py [--large]`.

`--large` adds n = 262144, which needs 9 GiB of memory.
"""

import sys
from functools import partial

import numpy as np
import numpy_peers
from timing import (
    build_c_library,
    format_milliseconds,
    make_benchmark,
    make_metered_benchmark,
    measure_medians,
    print_header,
    print_row,
)

import spacebound
from spacebound.machine.sizes.expressions import sqrt


def compare_with_numpy() -> None:
    print_header("program", "n", "metered, ms", "NumPy passes, ms", "speed-up", "NumPy row sums, ms", "speed-up")
    jobs = [("clique/recover", n, 64 * sqrt(n), numpy_peers.recover) for n in (32768, 65536)]
    jobs += [("clique/sharpen", n, sqrt(25 * n // 16), numpy_peers.sharpen) for n in (32768, 65536)]
    for name, n, k, baseline in jobs:
        graph = spacebound.generate(f"planted:n={n},k={k},seed=7")
        baselines = [
            make_benchmark(partial(baseline, graph.input.rows, k, count_edges))
            for count_edges in (numpy_peers.count_edges_into, numpy_peers.count_edges_from)
        ]
        print_comparison(name, n, measure_medians(make_metered_benchmark(name, graph, k=k), *baselines))
    graph = spacebound.generate("planted:n=65536,k=768,seed=7")
    sum_baseline = make_benchmark(partial(numpy_peers.detect_sum, graph.input.rows, 768))
    metered_benchmark = make_metered_benchmark("clique/detect_sum", graph, k=768)
    print_comparison("clique/detect_sum", 65536, measure_medians(metered_benchmark, sum_baseline))
    graph = spacebound.generate("gnp:n=4096,p=0.5,seed=7")
    triangle_baseline = make_benchmark(partial(numpy_peers.count_triangles, graph.input.rows))
    metered_benchmark = make_metered_benchmark("classic/triangles", graph)
    print_comparison("classic/triangles", 4096, measure_medians(metered_benchmark, triangle_baseline))


def print_comparison(name: str, n: int, times: list[float]) -> None:
    metered_seconds, *baseline_times = times
    cells = [
        cell
        for baseline_seconds in baseline_times
        for cell in (format_milliseconds(baseline_seconds), f"{baseline_seconds / metered_seconds:.1f}")
    ]
    print_row([f"`{name}`", n, format_milliseconds(metered_seconds), *[*cells, "", ""][:4]])


def compare_with_c() -> None:
    n, k, layers = 16384, 8192, 3
    graph = spacebound.generate(f"planted:n={n},k={k},seed=7")
    c_library, output = build_c_library("theorem_1.c"), np.empty(n, np.int32)
    c_benchmark = make_benchmark(
        lambda: output[: c_library.recover(graph.input.rows.ctypes, n, k, layers, output.ctypes)].tolist()
    )
    metered_benchmark = make_metered_benchmark("clique/recover", graph, k=k, T=layers)
    metered_seconds, baseline_seconds = measure_medians(metered_benchmark, c_benchmark)
    print_header("`clique/recover` at n = 16384, ms", "scalar C with the same tables, ms", "speed-up")
    times = map(format_milliseconds, (metered_seconds, baseline_seconds))
    print_row([*times, f"{baseline_seconds / metered_seconds:.0f}"])


def measure_scaling(large: bool) -> None:
    print_header("n", "k", "T", "`clique/recover`, ms", "growth", "recovered")
    previous_seconds = None
    for n, factor in [(16384, 64), (32768, 64), (65536, 64), *[(262144, 96)] * large]:
        k = factor * sqrt(n)
        graph = spacebound.generate(f"planted:n={n},k={k},seed=7")
        (seconds,) = measure_medians(make_metered_benchmark("clique/recover", graph, k=k))
        result = spacebound.run("clique/recover", graph, {"k": k})
        growth = f"{seconds / previous_seconds:.1f}" if previous_seconds else ""
        print_row([n, k, result.params["T"], format_milliseconds(seconds), growth, result.correct])
        previous_seconds = seconds


if __name__ == "__main__":
    compare_with_numpy()
    compare_with_c()
    measure_scaling("--large" in sys.argv)
