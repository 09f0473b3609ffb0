"""Time the run phase of cluster/test against the same walks in C: `python bench/walks.py`. It needs gcc.

The baseline, peers/walks.c, reads the same arrays and coins, and must give the same query count and output. Seconds
are the median CPU time over seven seeds, with the two sides interleaved. Compilation is excluded on both sides.
`gap` is passed only so that `length` equals the walk length that the default uses on these graphs.
"""

import ctypes
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import attrs

from spacebound.api.run import RamRunRequest, prepare_request
from spacebound.api.run_options import RunOptions
from spacebound.machine.engine import execute_program
from spacebound.machine.runtime.randomness import derive_stream_key

SIZE_NAMES = ("n", "max_degree", "k", "samples", "walks", "length", "radius", "epsilon")


class Job(ctypes.Structure):
    _fields_ = (
        ("offsets", ctypes.c_void_p),
        ("targets", ctypes.c_void_p),
        *((name, ctypes.c_int64) for name in SIZE_NAMES),
        ("key", ctypes.c_uint64),
        ("only_walk", ctypes.c_int64),
        ("queries", ctypes.c_int64),
    )


def run_c_baseline(
    c_library: ctypes.CDLL, request: RamRunRequest, seed: int, only_walk: bool
) -> tuple[float, int, list[int]]:
    adjacency_lists, sizes = request.loaded_input.input, [request.sizes[name] for name in SIZE_NAMES]
    addresses = adjacency_lists.offsets.ctypes.data, adjacency_lists.targets.ctypes.data
    job = Job(*addresses, *sizes, derive_stream_key(seed, "coin"), only_walk)
    representatives = (ctypes.c_int32 * job.samples)()
    start_time = time.process_time()
    representative_count = c_library.cluster_test(ctypes.byref(job), representatives)
    seconds = time.process_time() - start_time
    return seconds, job.queries, [int(representative_count > 0), *representatives[:representative_count]]


def run_metered(request: RamRunRequest, seed: int) -> tuple[float, int, list[int]]:
    settings = attrs.evolve(request.make_settings(RunOptions(seed=seed)), optimise=True)
    start_time = time.process_time()
    outcome = execute_program(request.layout, request.loaded_input.input, settings)
    return time.process_time() - start_time, outcome.counts["neighbor"], outcome.output


def compare_with_c(c_library: ctypes.CDLL, n: int, k: int) -> None:
    request = prepare_request("cluster/test", f"clusters:n={n},c={k},seed=1", {"k": k, "gap": 170})
    run_metered(request, 0)
    rows = []
    for seed in range(1, 8):
        metered_seconds, *actual = run_metered(request, seed)
        c_seconds, *expected = run_c_baseline(c_library, request, seed, only_walk=False)
        if actual != expected:
            raise SystemExit(f"at n = {n} and seed {seed}, the machine gives {actual} and C gives {expected}")
        rows.append((metered_seconds, c_seconds, run_c_baseline(c_library, request, seed, only_walk=True)[0]))
    metered_seconds, c_seconds, walk_seconds = map(statistics.median, zip(*rows, strict=True))
    print(
        f"{n:>8} {k:>2} {metered_seconds:8.3f} {c_seconds:8.3f} {metered_seconds / c_seconds:6.2f} "
        f"{walk_seconds:15.3f} {metered_seconds / walk_seconds:6.2f}"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as build_directory:
        source_path, library_path = Path(__file__).parent / "peers" / "walks.c", f"{build_directory}/walks.so"
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", source_path, "-o", library_path], check=True)
        c_library = ctypes.CDLL(library_path)
    print("       n  k  machine        C  ratio  C, walks alone  ratio")
    for n, k in (10**4, 2), (10**4, 5), (10**5, 2), (10**6, 2):
        compare_with_c(c_library, n, k)


if __name__ == "__main__":
    main()
