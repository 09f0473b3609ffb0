"""Time whole commands against `python -c "import numpy"`, in CPU time: `python bench/startup.py [REPETITIONS]`."""

import itertools
import sys
from collections.abc import Iterator

from timing import Benchmark, format_milliseconds, measure_medians, measure_python_process, print_header, print_row

# Each command, with the first of the values that {k} takes.
COMMANDS = [
    ("run classic/triangles gnp:n=200", None),
    ("run clique/sharpen planted:n=4096,k={k} -p k={k}", 80),
    ("run clique/recover planted:n=16384,k={k} -p k={k}", 8192),
    ("run cluster/test clusters:n=256,c=2 -p k=2", None),
    ("run words/palindrome random_word:n=10**6", None),
    ("run classic/reach_guess cycle:n=1000 -p s=1 -p t={k}", 500),
    ("run words/multiply word:1011101*110111 --turing", None),
    ("state classic/triangles gnp:n=200 --at-step 10**6", None),
    ("trace classic/triangles gnp:n=10 -o trace.html", None),
    ("check clique/recover", None),
]

SWEEP_SCRIPT = """
import spacebound
for k in range(80, 80 + 5 * {count}, 5):
    spacebound.run("clique/sharpen", f"planted:n=4096,k={{k}}", {{"k": k}})
"""


def make_script_benchmark(code: str, cold_cache: bool = False) -> Benchmark:
    return lambda: (measure_python_process("-c", code, cold_cache=cold_cache).cpu_seconds, None)


def make_command_benchmark(command: str, k_values: Iterator[int | None], cold_cache: bool = False) -> Benchmark:
    def run_once() -> tuple[float, None]:
        arguments = command.format(k=next(k_values)).split()
        return measure_python_process("-m", "spacebound", *arguments, cold_cache=cold_cache).cpu_seconds, None

    return run_once


def main() -> None:
    repetition_count = int(sys.argv[1]) if sys.argv[1:] else 9
    print_header("command", "NumPy's import, ms", "first, ms", "again, ms", "again / import", "another k / import")
    for command, k in COMMANDS:
        constant_k = itertools.repeat(k)
        benchmarks = [
            make_script_benchmark("import numpy"),
            make_command_benchmark(command, constant_k, cold_cache=True),
            make_command_benchmark(command, constant_k),
        ]
        if k:
            benchmarks.append(make_command_benchmark(command, itertools.count(k + 7, 7)))
        import_seconds, cold_seconds, warm_seconds, *new_k_times = measure_medians(
            *benchmarks, repetition_count=repetition_count
        )
        ratios = [f"{warm_seconds / import_seconds:.1f}", f"{new_k_times[0] / import_seconds:.1f}" if k else ""]
        times = map(format_milliseconds, (import_seconds, cold_seconds, warm_seconds))
        print_row([f"`{command.format(k=k)}`", *times, *ratios])
    sweeps = (make_script_benchmark(SWEEP_SCRIPT.format(count=count), cold_cache=True) for count in (1, 10))
    one_k_seconds, ten_k_seconds = measure_medians(*sweeps, repetition_count=repetition_count)
    print_header("one k in a new process, ms", "ten values of k, ms", "ratio")
    times = map(format_milliseconds, (one_k_seconds, ten_k_seconds))
    print_row([*times, f"{ten_k_seconds / one_k_seconds:.1f}"])


if __name__ == "__main__":
    main()
