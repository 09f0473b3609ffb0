"""Measure the programs of cluster/ on the machine: `python bench/cluster_rates.py TABLE [N:RUNS ...]`.

Run r has the machine seed r, and each 20 runs share a graph, whose seed starts at 1. The programs' constants were
chosen on other graphs, those of seeds 1000 and 1001, and with machine seeds from 1000. `uneven` and `hard` have their
own sizes, and ignore N. The tables are printed as Markdown, each row as soon as it is measured.
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from cluster_graphs import HARD, WELL_CLUSTERED, GraphFactory, compute_smallest_gaps

import spacebound
from spacebound import RunResult
from spacebound.inputs import graphs
from spacebound.inputs.graphs import Graph

RUNS_PER_GRAPH = 20
K_VALUES = 1, 2, 5
EPSILONS = 100, 30, 10
RULES = {"default": {}, "components": {"components": 1}, "cliques": {"cliques": 1}, "talk": {"talk": 1}}


@lru_cache(maxsize=12)
def generate_graph(spec: str, seed: int = 1) -> Graph:
    return spacebound.generate(f"{spec},seed={seed}")


def iter_results(program: str, spec: str, seeds: range, **params: int) -> Iterator[RunResult]:
    for seed in seeds:
        yield spacebound.run(f"cluster/{program}", generate_graph(spec, 1 + seed // RUNS_PER_GRAPH), params, seed=seed)


def count_accepted(program: str, spec: str, seeds: range, **params: int) -> int:
    return sum(result.output[0] for result in iter_results(program, spec, seeds, **params))


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")


def measure_verdicts(n: int, seeds: range, **params: int) -> None:
    """Count the correct runs. For c < k, `seeds` are distributed round-robin over the values of c."""
    for k in K_VALUES:
        run_params = {"k": k, **params}
        equal_k_results = list(iter_results("test", f"clusters:n={n},c={k}", seeds, **run_params))
        below_k_count = sum(
            count_accepted("test", f"clusters:n={n},c={c}", seeds[c - 1 :: k - 1], **run_params) for c in range(1, k)
        )
        negative_specs = f"clusters:n={n},c={k + 1}", f"cycle:n={n}", f"torus:n={n}"
        rejected_counts = [len(seeds) - count_accepted("test", spec, seeds, **run_params) for spec in negative_specs]
        correct_counts = (
            sum(result.output[0] for result in equal_k_results),
            sum(result.correct is True for result in equal_k_results),
        )
        print_row(n, k, len(seeds), below_k_count if k > 1 else "", *correct_counts, *rejected_counts)


def measure_expansion(n: int, seeds: range) -> None:
    """Count the correct runs of cluster/expansion."""
    accepted_counts = [count_accepted("expansion", f"regular:n={n},d={d}", seeds) for d in (8, 6, 4)]
    negative_specs = f"clusters:n={n},c=2", f"cycle:n={n}", f"torus:n={n}"
    rejected_counts = [len(seeds) - count_accepted("expansion", spec, seeds) for spec in negative_specs]
    print_row(n, len(seeds), *accepted_counts, *rejected_counts)


def measure_rules(n: int, seeds: range) -> None:
    """Count the runs that accept two clusters at k = 2, that also emit one vertex of each, and that reject at k = 1."""
    crossing_shapes = [f"c=2,cross={fraction}" for fraction in (0.005, 0.01, 0.02, 0.03)]
    for shape in *crossing_shapes, "c=2,d=4", "sizes=3:1", "sizes=95:5":
        spec, cells = f"clusters:n={n},{shape}", []
        for params in RULES.values():
            results = list(iter_results("test", spec, seeds, k=2, **params))
            counts = sum(result.output[0] for result in results), sum(result.correct is True for result in results)
            rejected_count = len(seeds) - count_accepted("test", spec, seeds, k=1, **params)
            cells.append(f"{counts[0]} / {counts[1]} / {rejected_count}")
        print_row(f"`{shape}`", *cells)


def measure_crossings(n: int, seeds: range) -> None:
    """On three clusters, count the runs that reject k = 2 and accept k = 3, at defaults and with a finer comparison."""
    for percent in 3, 5, 10, 20:
        spec, cells = f"clusters:n={n},c=3,cross={percent}/100", []
        for params in {}, {"radius": 8, "walks": 60 * math.isqrt(n)}:
            rejected_count = len(seeds) - count_accepted("test", spec, seeds, k=2, **params)
            cells.append(f"{rejected_count} / {count_accepted('test', spec, seeds, k=3, **params)}")
        print_row(f"{percent}%", f"{graphs.compute_spectral_gap(generate_graph(spec)).value:.3f}", *cells)


def try_run(program: str, graph: Graph, seed: int, **params: int) -> RunResult | None:
    """Return the result, or None if the run is inconclusive, which the program reports by a failed `assert`."""
    try:
        return spacebound.run(f"cluster/{program}", graph, params, seed=seed)
    except spacebound.TrapError as error:
        if error.result.trap.kind != "assert":
            raise
        return None


def format_verdict_count(results: list[RunResult | None], verdict: bool) -> str:
    inconclusive_count = sum(result is None for result in results)
    count = sum(result is not None and result.output[0] == verdict for result in results)
    return f"{count} ({inconclusive_count} not judged)" if inconclusive_count else str(count)


def measure_irregular_graphs(families: dict[str, tuple[int, GraphFactory]], seeds: range) -> None:
    """Count the correct runs on each of `families`, whose graphs have k clusters."""
    for name, (k, factory) in families.items():
        instances = [graphs.load(factory(1 + seed // RUNS_PER_GRAPH)) for seed in seeds[::RUNS_PER_GRAPH]]
        cases = [(instances[seed // RUNS_PER_GRAPH], seed) for seed in seeds]
        accepted_cell = format_verdict_count([try_run("test", *case, k=k) for case in cases], True)
        rejected_cell = (
            format_verdict_count([try_run("test", *case, k=k - 1) for case in cases], False) if k > 1 else ""
        )
        expansion_cell = format_verdict_count([try_run("expansion", *case) for case in cases], k == 1)
        print_row(name, instances[0].n, k, accepted_cell, rejected_cell, expansion_cell)


def measure_epsilons(n: int, seeds: range) -> None:
    """Count the runs that reject at k = 1. The second cluster has `percent`% of the vertices and conductance 1%."""
    for percent in 10, 3, 1:
        spec = f"clusters:n={n},sizes={100 - percent}:{percent},cross={percent}/5000"
        rejected_counts = [
            len(seeds) - count_accepted("test", spec, seeds, k=1, epsilon=epsilon) for epsilon in EPSILONS
        ]
        print_row(n, f"{percent}%", *rejected_counts)


def measure_networks(files: list[Path], seeds: range) -> None:
    """Print the smallest k that each run accepts, and the spectral gaps of the largest component's lazy walk."""
    for file in files:
        graph = graphs.load(file, directed=False)
        min_k_counts = Counter(find_min_k(graph, seed) for seed in seeds)
        fraction, gaps = compute_smallest_gaps(graph)
        min_k_cell = ", ".join(f"{k} ({count})" for k, count in min_k_counts.most_common())
        expansion_cell = format_verdict_count([try_run("expansion", graph, seed) for seed in seeds], True)
        gaps_cell = ", ".join(f"{gap:.3f}" for gap in gaps)
        print_row(file.stem, graph.n, f"{fraction:.0%}", gaps_cell, expansion_cell, min_k_cell)


def find_min_k(graph: Graph, seed: int) -> str:
    for k in range(1, 9):
        result = try_run("test", graph, seed, k=k)
        if result is None or result.output[0]:
            return "not judged" if result is None else str(k)
    return "over 8"


def measure_costs(n: int, seeds: range, programs: tuple[str, ...] = ("expansion", "test")) -> None:
    """Print the peak bits and mean queries of accepting runs on the tape: an expander, and two clusters at k = 2."""
    for program in programs:
        c, params = (2, {"k": 2}) if program.startswith("test") else (1, {})
        params |= {} if program.endswith("logspace") else {"from_tape": 1}
        accepting_results = [
            result for result in iter_results(program, f"clusters:n={n},c={c}", seeds, **params) if result.output[0]
        ]
        queries = sum(sum(result.queries.values()) for result in accepting_results) // len(accepting_results)
        bits = max(result.peak_bits for result in accepting_results)
        print_row(n, f"`{program}`", bits, queries, f"{queries / (8 * n):,.2f}")


NON_EXPANDERS = "cycle", "torus"
VERDICT_COLUMNS = "n", "k", "runs", "c < k", "c = k", "representatives", "c = k + 1", *NON_EXPANDERS
IRREGULAR_COLUMNS = "graph", "n", "k", "accepted at k", "rejected at k - 1", "expansion right"
COST_COLUMNS = "n", "program", "peak bits", "queries", "over 8n"
TABLES: dict[str, tuple[Callable[[int, range], None], tuple[str, ...], str]] = {
    "verdicts": (measure_verdicts, VERDICT_COLUMNS, "10000:40 100000:10"),
    "expansion": (
        measure_expansion,
        ("n", "runs", "d = 8", "d = 6", "d = 4", "c = 2", *NON_EXPANDERS),
        "10000:40 100000:10",
    ),
    "rules": (measure_rules, ("graph", *RULES), "10000:20"),
    "crossing": (measure_crossings, ("crossing edges", "the graph's gap", "default", "finer"), "10000:20"),
    "uneven": (lambda _, seeds: measure_irregular_graphs(WELL_CLUSTERED, seeds), IRREGULAR_COLUMNS, "0:40"),
    "hard": (lambda _, seeds: measure_irregular_graphs(HARD, seeds), IRREGULAR_COLUMNS, "0:20"),
    "epsilon": (measure_epsilons, ("n", "share", *(f"epsilon = {epsilon}" for epsilon in EPSILONS)), "10000:40"),
    "costs": (measure_costs, COST_COLUMNS, "10000:1 100000:1 1000000:1"),
    "logspace": (
        lambda n, seeds: measure_costs(n, seeds, ("expansion_logspace", "test_logspace")),
        COST_COLUMNS,
        "10000:1 100000:1",
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=[*TABLES, "networks"])
    parser.add_argument("sizes", nargs="*", metavar="N:RUNS", help="or the files of `networks`; default: as the manual")
    args = parser.parse_args()
    if args.table == "networks":
        print_header("network", "n", "largest component", "its four least gaps", "expansion accepts", "least k (runs)")
        measure_networks(list(map(Path, args.sizes)), range(10))
        return
    measure, columns, default_sizes = TABLES[args.table]
    print_header(*columns)
    for size in args.sizes or default_sizes.split():
        n, run_count = map(int, size.split(":"))
        measure(n, range(run_count))


if __name__ == "__main__":
    main()
