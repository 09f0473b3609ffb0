"""Shared benchmark helpers: interleaved timing, building the C baselines, and printing Markdown tables."""

import atexit
import ctypes
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import spacebound

BENCH_DIRECTORY = Path(__file__).parent

# A benchmark starts with an empty cache of its own, so that its results do not depend on earlier runs.
_TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()
atexit.register(_TEMPORARY_DIRECTORY.cleanup)
CACHE_DIRECTORY = Path(_TEMPORARY_DIRECTORY.name)
os.environ["SPACEBOUND_CACHE"] = _TEMPORARY_DIRECTORY.name

# Runs a job once, and returns its duration in seconds and its output.
type Benchmark = Callable[[], tuple[float, Any]]


def make_benchmark(job: Callable[[], Any], clock: Callable[[], float] = time.perf_counter) -> Benchmark:
    def run_once() -> tuple[float, Any]:
        start_time = clock()
        output = job()
        return clock() - start_time, output

    return run_once


def make_metered_benchmark(program: str | Path, graph: object, **params: int) -> Benchmark:
    def run_once() -> tuple[float, Any]:
        result = spacebound.run(program, graph, params, verify=False)
        return result.seconds["run"], result.output if result.accepted is None else [int(result.accepted)]

    return run_once


class ResourceUsage(NamedTuple):
    cpu_seconds: float
    mebibytes: float


def measure_python_process(*arguments: str, cold_cache: bool = False) -> ResourceUsage:
    """Run Python with `arguments`. With `cold_cache`, first delete all cache entries but the parser's tables."""
    if cold_cache:
        shutil.rmtree(CACHE_DIRECTORY / "built", ignore_errors=True)
    # NumPy's idle threads would add more to its import than the import itself takes.
    environment, devnull = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}, subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=devnull, stderr=devnull, cwd=CACHE_DIRECTORY, env=environment
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return ResourceUsage(
        usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    )


def measure_medians(*benchmarks: Benchmark, repetition_count: int = 9) -> list[float]:
    """Return the median seconds of each of `benchmarks`, run interleaved after one warm-up repetition.

    Exit with an error if their outputs differ.
    """
    repetitions = [[benchmark() for benchmark in benchmarks] for _ in range(repetition_count + 1)][1:]
    if any(output != repetition[0][1] for repetition in repetitions for _, output in repetition):
        raise SystemExit(f"the benchmark outputs differ: {[str(output)[:80] for _, output in repetitions[0]]}")
    return [statistics.median(seconds for seconds, _ in column) for column in zip(*repetitions, strict=True)]


def build_c_library(source_name: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as build_directory:
        library_path = f"{build_directory}/peer.so"
        subprocess.run(
            ["gcc", "-O2", "-shared", "-fPIC", BENCH_DIRECTORY / "peers" / source_name, "-o", library_path, "-lm"],
            check=True,
        )
        return ctypes.CDLL(library_path)


def print_header(*columns: str) -> None:
    print()
    print_row(columns)
    print("|---" * len(columns) + "|")


def print_row(cells: Sequence[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def format_milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{int(seconds < 0.1)}f}"
