"""Measure the success rate of each clique program: `python bench/success_rates.py [WORD]`.

It prints the tables of docs/measurements.md. With WORD, only the programs whose name contains it are run.
"""

import math
import sys
from collections.abc import Iterator

import spacebound

FIRST_SEEDS = range(1, 21)
# The schedule of clique/sharpen was tuned on seeds from 1000 up.
MORE_SEEDS = range(501, 701)
DETECTION_SEEDS = range(1, 1001)


def scale_sqrt(c: float, n: int) -> int:
    return math.ceil(c * math.sqrt(n))


RECOVERY_CASES = [
    *(("clique/recover", 16384, scale_sqrt(c, 16384)) for c in (48, 64)),
    *(("clique/sharpen", n, scale_sqrt(c, n)) for c in (1.25, 1) for n in (1024, 4096, 16384)),
    *(("clique/recover_removal", 1024, scale_sqrt(c, 1024)) for c in (1.25, 1)),
    *(("clique/recover_degree", 1024, scale_sqrt(c, 1024)) for c in (8, 6)),
    *(("clique/recover_edge_count", 1024, scale_sqrt(c, 1024)) for c in (8, 6)),
    *(("clique/recover_reduction", 128, k) for k in (70, 56)),
    ("clique/recover_exhaustive", 128, 18),
]
DETECTION_CASES = [("clique/detect_sum", 1024, scale_sqrt(c, 1024)) for c in (1, 2, 3)]
# Program, n, k, and the number of MORE_SEEDS to use, as some runs take seconds. Tuning used seeds from 10000 up.
SLOW_CASES = [
    ("clique/sharpen_anchored", 1024, 27, 100),
    ("clique/sharpen_anchored", 4096, 54, 50),
    ("clique/sharpen_anchored", 4096, 45, 20),
    ("clique/sharpen_anchored", 16384, 108, 10),
    ("clique/sharpen", 4096, 54, 50),
    ("clique/recover_messages", 1024, 32, 50),
    ("clique/recover_messages", 1024, 27, 20),
    ("clique/recover_spectral", 1024, 64, 50),
    ("clique/recover_spectral_stored", 1024, 64, 50),
    ("clique/detect_spectral", 1024, 56, 25),
    ("clique/recover_one_round", 1024, 96, 200),
    ("clique/recover_one_round", 4096, 192, 100),
    ("clique/recover_sampling", 1024, 96, 200),
    ("clique/recover_sampling", 4096, 192, 100),
    ("clique/filter", 4096, 3072, 20),
    ("clique/filter", 16384, 8192, 20),
]


def format_planted_spec(n: int, k: int, seed: int) -> str:
    return f"planted:n={n},k={k},seed={seed}"


def recovers_clique(program: str, n: int, k: int, seed: int) -> bool:
    """Whether the output is exactly the planted clique. `correct` compares them, so `verify` is not needed."""
    return bool(spacebound.run(program, format_planted_spec(n, k, seed), {"k": k}, verify=False).correct)


def filters_clique(program: str, n: int, k: int, seed: int) -> bool:
    """Whether Lemma 2.2 holds: the output is more than 2 log n vertices of the planted clique."""
    graph = spacebound.generate(format_planted_spec(n, k, seed))
    output = spacebound.run(program, graph, {"k": k}, verify=False).output
    return len(output) > 2 * math.log2(n) and set(output) <= set(graph.planted or ())


def check_detector(program: str, n: int, k: int, seed: int, parameter: str = "k") -> tuple[bool, bool]:
    """Return whether `program` is correct on G(n, 1/2) with a planted clique, and whether it is without one."""
    graphs = format_planted_spec(n, k, seed), f"gnp:n={n},seed={seed}"
    with_clique, without_clique = (spacebound.run(program, graph, {parameter: k}).output for graph in graphs)
    return with_clique == [True], without_clique == [False]


def detects_clique(program: str, n: int, k: int, seed: int) -> bool:
    return all(check_detector(program, n, k, seed))


def format_row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _format_case(program: str, n: int, k: int) -> tuple[str, ...]:
    return f"`{program}`", f"{n:,}", f"{k:,}", f"{k / math.sqrt(n):.3g}"


def _format_seed_range(seeds: range) -> str:
    return f"seeds {seeds[0]}..{seeds[-1]}"


def generate_tables(name_filter: str) -> Iterator[str]:
    yield format_row(
        "Program", "n", "k", "k / sqrt(n)", _format_seed_range(FIRST_SEEDS), _format_seed_range(MORE_SEEDS)
    )
    yield format_row("---", *["---:"] * 5)
    for case in (case for case in RECOVERY_CASES if name_filter in case[0]):
        first_successes, more_successes = (
            sum(recovers_clique(*case, seed) for seed in seeds) for seeds in (FIRST_SEEDS, MORE_SEEDS)
        )
        yield format_row(
            *_format_case(*case), f"{first_successes}/{len(FIRST_SEEDS)}", f"{more_successes / len(MORE_SEEDS):.1%}"
        )
    yield ""
    yield format_row(
        "Program",
        "n",
        "k",
        "k / sqrt(n)",
        f"right with a clique, {_format_seed_range(DETECTION_SEEDS)}",
        "right without",
    )
    yield format_row("---", *["---:"] * 5)
    for case in (case for case in DETECTION_CASES if name_filter in case[0]):
        result_columns = zip(*(check_detector(*case, seed) for seed in DETECTION_SEEDS), strict=True)
        yield format_row(*_format_case(*case), *(f"{sum(column) / len(column):.1%}" for column in result_columns))
    yield ""
    yield format_row("Program", "n", "k", "k / sqrt(n)", f"successes, from seed {MORE_SEEDS[0]} up")
    yield format_row("---", *["---:"] * 4)
    for program, n, k, run_count in (case for case in SLOW_CASES if name_filter in case[0]):
        succeeds = {"clique/filter": filters_clique, "clique/detect_spectral": detects_clique}.get(
            program, recovers_clique
        )
        yield format_row(
            *_format_case(program, n, k),
            f"{sum(succeeds(program, n, k, seed) for seed in MORE_SEEDS[:run_count])}/{run_count}",
        )


if __name__ == "__main__":
    for line in generate_tables(sys.argv[1] if sys.argv[1:] else ""):
        print(line, flush=True)
