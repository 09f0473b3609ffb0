"""A small sweep whose rows halt, trap and are refused, and helpers to read its table."""

from support.drivers.commands import write_file

import spacebound

# Each row depends on the graph's seed and on the machine's.
PROGRAM = """use noise
param k: 1..n
param work: 0..10**12 = 10
require n >= 9, "needs nine vertices"

def main():
    assert heads(work) >= 0 and k < n // 2, "the clique is too large"
    for v in vertices:
        if sum(edge(u, v) for u in vertices) >= k - 1 + coin():
            emit v
"""
NOISE_MODULE = "def heads(tosses: 0..10**12) -> 0..10**12:\n    return sum(coin() for i in 1..tosses)\n"
GRAPH_SPEC = "planted:n=n,k=C*sqrt(n),p=0.05"
SWEEP_OPTIONS = ["--vary", "n=8,64", "--vary", "C=1.25,4", "-p", "k=C*sqrt(n)", "--seeds", "3"]


def prepare_sweep_arguments(directory):
    write_file(directory, NOISE_MODULE, "noise.sb")
    return ["sweep", write_file(directory, PROGRAM), GRAPH_SPEC, *SWEEP_OPTIONS]


def read_rows_without_timings(path):
    rows = spacebound.read_sweep(path)
    return [{column: value for column, value in row.items() if not column.endswith("_seconds")} for row in rows]


def count_rows(path):
    return max(0, path.read_bytes().count(b"\n") - 1) if path.exists() else 0
