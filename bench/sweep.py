"""Measure the speed-up of a CPU-bound sweep on two processes, start-up included: `python bench/sweep.py`.

The baseline is two concurrent one-process sweeps of half the seeds each: an upper bound on the speed-up.
"""

import statistics
import subprocess
import sys
import time

SWEEP_COMMAND = [sys.executable, "-m", "spacebound", "sweep", "clique/detect_exhaustive", "gnp:n=180"]
SEED_COUNT = 60
REPETITION_COUNT = 3


def time_concurrent_sweeps(*sweep_options: str) -> float:
    start_time = time.perf_counter()
    devnull = subprocess.DEVNULL
    processes = [
        subprocess.Popen([*SWEEP_COMMAND, *options.split()], stdout=devnull, stderr=devnull)
        for options in sweep_options
    ]
    if {process.wait() for process in processes} != {0}:
        raise SystemExit(f"a sweep with options {sweep_options} failed")
    return time.perf_counter() - start_time


def main() -> None:
    halves = (f"--seeds {SEED_COUNT // 2} --jobs 1", f"--seeds {SEED_COUNT // 2 + 1}..{SEED_COUNT} --jobs 1")
    cases = [(f"--seeds {SEED_COUNT} --jobs 1",), (f"--seeds {SEED_COUNT} --jobs 2",), halves]
    # Interleaving the cases spreads any drift in the host's speed over all of them.
    repetitions = [[time_concurrent_sweeps(*case) for case in cases] for _ in range(REPETITION_COUNT)]
    serial_seconds, parallel_seconds, baseline_seconds = (
        statistics.median(times) for times in zip(*repetitions, strict=True)
    )
    print(
        f"one process {serial_seconds:.1f} s; "
        f"two processes {parallel_seconds:.1f} s ({serial_seconds / parallel_seconds:.2f}x); "
        f"baseline {baseline_seconds:.1f} s ({serial_seconds / baseline_seconds:.2f}x)"
    )


if __name__ == "__main__":
    main()
