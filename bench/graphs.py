"""Time the generators and the readers against NumPy: `python bench/graphs.py [--large]`.

Each job runs in a new process, three times. Seconds are the median wall time of the job alone; memory is the
increase in the process's peak RSS. `--large` adds jobs that need 9 GiB of memory and 5 GiB of disk.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

MEASURE_SCRIPT = """
import resource, sys, time
import numpy as np
from spacebound.inputs.graphs import generate, load, write_graph
def get_peak_mebibytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
{setup}
before, start = get_peak_mebibytes(), time.perf_counter()
{job}
print(time.perf_counter() - start, get_peak_mebibytes() - before)
"""


def measure_job(directory: str, job: str, setup: str = "", run_count: int = 3) -> tuple[float, float]:
    command = [sys.executable, "-c", MEASURE_SCRIPT.format(setup=setup, job=job)]
    results = [subprocess.check_output(command, cwd=directory).split() for _ in range(run_count)]
    seconds, memory = (statistics.median(map(float, column)) for column in zip(*results, strict=True))
    print(f"{job:<72} {seconds:7.2f} s {memory:7.0f} MiB", flush=True)
    return seconds, memory


def measure_generators(directory: str, large: bool) -> None:
    baseline_seconds, _ = measure_job(directory, "np.random.default_rng(0).bytes(2**29)")
    seconds, memory = measure_job(directory, "generate('planted:n=65536,k=12288')")
    print(f"  {seconds / baseline_seconds:.2f}x the time of Generator.bytes, in {memory / 512:.2f}x the matrix")
    for spec in "gnp:n=16384,p=0.3", "gnp:n=10**6,p=8/n", "clusters:n=10**6,c=3", "torus:n=10**6":
        measure_job(directory, f"generate({spec!r})")
    if large:
        measure_job(directory, "generate('planted:n=262144,k=96*sqrt(n)')", run_count=1)


def measure_edge_lists(directory: str) -> None:
    measurements = []
    for edge_count in 2_000_000, 20_000_000:
        # Written by a subprocess, because a child inherits its parent's peak RSS.
        pairs = f"np.random.default_rng(0).integers(0, {edge_count // 5}, (2, {edge_count}))"
        code = f"us, vs = {pairs}; open('{edge_count}.txt', 'wb').write(format_edge_lines(b'', us, b' ', vs))"
        imports = "import numpy as np; from spacebound.inputs.graphs.formats.text import format_edge_lines; "
        subprocess.run([sys.executable, "-c", imports + code], cwd=directory, check=True)
        measurements.append(measure_job(directory, f"load('{edge_count}.txt')"))
    (seconds, memory), (large_seconds, large_memory) = measurements
    for baseline_job in "np.loadtxt('2000000.txt')", "np.loadtxt('2000000.txt', np.int64)":
        print(f"  loading takes {seconds / measure_job(directory, baseline_job)[0]:.2f}x that")
    print(f"  ten times the edges: {large_seconds / seconds:.1f}x the time, {large_memory / memory:.1f}x the memory")


WRITE_TABLES_SCRIPT = """
import numpy as np
rng = np.random.default_rng(0)
us, vs = rng.integers(0, 200_000, (2, 10**6))
rows = zip(us.tolist(), vs.tolist(), rng.random(10**6).tolist())
open("weights.csv", "w").writelines(["source,target,weight\\n", *(f"{u},{v},{w}\\n" for u, v, w in rows)])
open("gaps.txt", "w").writelines(f"{u * 9973} {v * 9973}\\n" for u, v in zip(us.tolist(), vs.tolist()))
open("names.txt", "w").writelines(f"user{u} user{v}\\n" for u, v in zip(us.tolist(), vs.tolist()))
np.savetxt("matrix.txt", rng.integers(0, 2, (3000, 3000)), "%d")
"""


def measure_tables(directory: str) -> None:
    """Time the loading of lists of a million edges, and a matrix of 3,000 vertices."""
    subprocess.run([sys.executable, "-c", WRITE_TABLES_SCRIPT], cwd=directory, check=True)
    loadtxt_options = {
        "weights.csv": "skiprows=1, delimiter=','",
        "gaps.txt": "int",
        "names.txt": "object",
        "matrix.txt": "'u1'",
    }
    for name, options in loadtxt_options.items():
        seconds, baseline_seconds = (
            measure_job(directory, job)[0] for job in (f"load({name!r})", f"np.loadtxt({name!r}, {options})")
        )
        print(f"  loading takes {seconds / baseline_seconds:.2f}x that")


def measure_dense_files(directory: str, large: bool) -> None:
    files = [(16384, "clq.b"), (16384, "npy"), (65536, "clq.b")] + large * [(65536, "npy"), (16384, "clq")]
    for n, suffix in files:
        name = f"{n}.{suffix}"
        measure_job(directory, f"write_graph(graph, {name!r})", f"graph = generate('planted:n={n},k=n/8')", run_count=1)
        measure_job(directory, f"load({name!r})", run_count=1)
        Path(directory, name).unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        measure_generators(temporary_directory, "--large" in sys.argv)
        measure_edge_lists(temporary_directory)
        measure_tables(temporary_directory)
        measure_dense_files(temporary_directory, "--large" in sys.argv)
