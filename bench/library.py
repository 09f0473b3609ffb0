"""Measure the CPU time of `spacebound run --no-verify` for each library program, at a small and a large size.

`python bench/library.py` summarises each directory. `python bench/library.py WORD` prints a row for each job of the
programs whose name contains WORD.
"""

import statistics
import sys
from itertools import groupby
from typing import NamedTuple

from timing import format_milliseconds, measure_python_process, print_header, print_row

from spacebound.api.library import list_program_names

_FORMULA = "word:{}:1|10&~1|~10"

# Each program's small and large job: an input, then parameters.
JOBS = {
    "classic/bipartite": ("cycle:n=9", "cycle:n=128"),
    "classic/edges": ("gnp:n=200", "gnp:n=32768"),
    "classic/forest": ("cycle:n=100", "cycle:n=100000"),
    "classic/reach_bbrs": ("cycle:n=32 s=1 t=16", "cycle:n=256 s=1 t=128"),
    "classic/reach_bfs": ("cycle:n=100 s=1 t=50", "torus:n=1000000 s=1 t=500500"),
    "classic/reach_catalytic": ("cycle:n=10 s=1 t=5", "cycle:n=200 s=1 t=100"),
    "classic/reach_guess": ("cycle:n=10 s=1 t=5", "cycle:n=5000 s=1 t=2500"),
    "classic/reach_savitch": ("cycle:n=32 s=1 t=16", "cycle:n=256 s=1 t=128"),
    "classic/reach_walk": ("cycle:n=100 s=1 t=50", "cycle:n=10000 s=1 t=5000"),
    "classic/tree_evaluation": ("array:0,1,1,0,1,0", f"array:{'0,1,1,0,' * 31}{'1,0,' * 15}1,1"),
    "classic/triangles": ("gnp:n=200", "gnp:n=4096"),
    "classic/unreachable": ("gnp:n=10,p=1/10 s=1 t=2", "gnp:n=48,p=1/48 s=1 t=2"),
    "clique/detect_exhaustive": ("gnp:n=32", "gnp:n=300"),
    "clique/detect_spectral": ("planted:n=64,k=24 k=24", "planted:n=4096,k=200 k=200"),
    "clique/detect_sum": ("planted:n=256,k=64 k=64", "planted:n=65536,k=768 k=768"),
    "clique/filter": ("planted:n=128,k=128 k=128 T=2", "planted:n=32768,k=12000 k=12000"),
    "clique/recover": ("planted:n=128,k=128 k=128 T=2", "planted:n=65536,k=16384 k=16384"),
    "clique/recover_degree": ("planted:n=256,k=128 k=128", "planted:n=32768,k=2048 k=2048"),
    "clique/recover_edge_count": ("planted:n=256,k=160 k=160", "planted:n=2048,k=400 k=400"),
    "clique/recover_exhaustive": ("planted:n=32,k=12 k=12", "planted:n=128,k=18 k=18"),
    "clique/recover_messages": ("planted:n=64,k=24 k=24", "planted:n=512,k=40 k=40"),
    "clique/recover_one_round": ("planted:n=256,k=128 k=128", "planted:n=32768,k=2048 k=2048"),
    "clique/recover_reduction": ("planted:n=64,k=60 k=60", "planted:n=128,k=70 k=70"),
    "clique/recover_removal": ("planted:n=256,k=40 k=40", "planted:n=8192,k=128 k=128"),
    "clique/recover_sampling": ("planted:n=256,k=128 k=128", "planted:n=16384,k=1024 k=1024"),
    "clique/recover_spectral": ("planted:n=64,k=24 k=24", "planted:n=4096,k=200 k=200"),
    "clique/recover_spectral_stored": ("planted:n=64,k=24 k=24", "planted:n=4096,k=200 k=200"),
    "clique/sharpen": ("planted:n=256,k=40 k=40", "planted:n=65536,k=320 k=320"),
    "clique/sharpen_anchored": ("planted:n=256,k=40 k=40", "planted:n=16384,k=110 k=110"),
    "cluster/counts": ("regular:n=100", "regular:n=10000"),
    "cluster/expansion": ("regular:n=256", "regular:n=1000000"),
    "cluster/expansion_logspace": ("regular:n=100", "regular:n=10000"),
    "cluster/test": ("clusters:n=256,c=2 k=2", "clusters:n=1000000,c=2 k=2"),
    "cluster/test_logspace": ("clusters:n=100,c=2 k=2", "clusters:n=4096,c=2 k=2"),
    "streams/misra_gries": ("array:3,1,3,2,3", "random_array:n=10**6 k=10"),
    "streams/morris": ("random_word:n=100", "random_word:n=10**7"),
    "words/add": ("word:1011+110", f"word:{'1' * 5000}+{'1' * 5000}"),
    "words/brackets": ("word:([])", f"word:{'([' * 2500}{'])' * 2500}"),
    "words/multiply": ("word:1011*110", f"word:{'1011' * 250}*{'1101' * 250}"),
    "words/palindrome": ("word:racecar", f"word:{'a' * 10**5}"),
    "words/tqbf": (_FORMULA.format("AE"), _FORMULA.format("AE" + "A" * 20)),
    "words/zeros_ones": ("word:0011", f"word:{'0' * 50_000}{'1' * 50_000}"),
}


class Timing(NamedTuple):
    """CPU time with a cold cache, which includes compilation, and with a warm one; and the cold peak RSS."""

    cold_seconds: float
    warm_seconds: float
    mebibytes: float


def measure_job(program: str, job: str) -> Timing:
    input_spec, *params = job.split()
    command = ["-m", "spacebound", "run", program, input_spec, *(f"--param={param}" for param in params), "--no-verify"]
    cold, warm = measure_python_process(*command, cold_cache=True), measure_python_process(*command)
    return Timing(cold.cpu_seconds, warm.cpu_seconds, cold.mebibytes)


def print_job_table(name_filter: str) -> None:
    print_header("program", "input", "first, ms", "again, ms", "MiB")
    for program in filter(lambda name: name_filter in name, list_program_names()):
        for job in JOBS[program]:
            cold_seconds, warm_seconds, mebibytes = measure_job(program, job)
            job_label = job if len(job) <= 50 else f"{job[:12]}... ({len(job):,} characters)"
            times = map(format_milliseconds, (cold_seconds, warm_seconds))
            print_row([f"`{program}`", f"`{job_label}`", *times, round(mebibytes)])


def print_directory_table() -> None:
    print_header("programs", "inputs", "first, median ms", "again, median ms", "slowest first command, ms", "most MiB")
    for directory, group in groupby(list_program_names(), lambda name: name.partition("/")[0]):
        programs = list(group)
        for size_index, size in enumerate(("small", "large")):
            timings = {program: measure_job(program, JOBS[program][size_index]) for program in programs}
            cold_times, warm_times, memory_peaks = zip(*timings.values(), strict=True)
            medians = [format_milliseconds(statistics.median(times)) for times in (cold_times, warm_times)]
            slowest = f"{format_milliseconds(max(cold_times))} (`{max(timings, key=timings.get)}`)"
            print_row([f"{len(programs)} in `{directory}/`", size, *medians, slowest, round(max(memory_peaks))])


if __name__ == "__main__":
    measure_python_process("-m", "spacebound", "compile", "classic/edges")  # The parser's tables are built once, here.
    if sys.argv[1:]:
        print_job_table(sys.argv[1])
    else:
        print_directory_table()
