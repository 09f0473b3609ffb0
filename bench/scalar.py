"""Time metered programs against the same loops in C: built by gcc -O2, and run by wasmtime with fuel.

Arguments name the jobs to run; the default is all.
"""

import ctypes
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import wasmtime
from timing import (
    BENCH_DIRECTORY,
    Benchmark,
    build_c_library,
    format_milliseconds,
    make_benchmark,
    make_metered_benchmark,
    measure_medians,
    print_header,
    print_row,
)

import spacebound
from spacebound.machine.runtime.inputs import AdjacencyMatrix, Input, SequenceInput

# Each job's name in peers/scalar.c, its `size`, and its input: a graph, or the length of a palindrome.
# A name that ends in `_counted` is a second C version, with a counter as wide as the program's step count.
JOBS = [
    ("queens", 12, "cycle:n=3"),
    ("heap_sort", 2_000_000, "cycle:n=3"),
    ("walk", 20_000_000, "regular:n=20000,d=8,seed=1"),
    ("collatz", 1_000_000, "cycle:n=3"),
    ("coprime", 3000, "cycle:n=3"),
    ("edges", 0, "gnp:n=16384,p=0.5,seed=1"),
    ("common_neighbours", 300, "gnp:n=8192,p=0.5,seed=1"),
    ("core", 3985, "gnp:n=8192,p=0.5,seed=1"),
    ("colouring", 0, "gnp:n=4096,p=0.5,seed=1"),
    ("edit_distance", 500, "cycle:n=3"),
    ("edit_distance_counted", 500, "cycle:n=3"),
    ("primes", 100_000, "cycle:n=3"),
    ("label_sum", 0, "gnp:n=8192,p=0.5,seed=1"),
    ("bbrs_full", 64, "gnp:n=64,p=0.06,seed=1"),
    ("cookmertz", 4, "cycle:n=16"),
    ("hanoi", 24, "cycle:n=3"),
    ("knapsack", 30_000, "cycle:n=3"),
    ("matrix_power", 1_000_003, "cycle:n=3"),
    ("wide_power", 5000, "cycle:n=3"),
    ("shuffle", 2000, "cycle:n=3"),
    ("majority", 0, 10**6),
    ("palindrome", 0, 10**6),
]
# For the programs whose parameter is not just `size`. Their C versions have the others as constants.
PARAMS = {"bbrs_full": {"s": 1, "t": 64, "k": 4, "r": 2}, "cookmertz": {"h": 4, "b": 3, "p": 11}}
# Runs this short get optimised code only once they have been repeated.
REPETITION_COUNTS = {"palindrome": 399, "bbrs_full": 99}
LIBRARY_PROGRAMS = {"edges": "classic/edges", "palindrome": "words/palindrome"}


def get_input_arrays(machine_input: Input) -> list[np.ndarray]:
    if isinstance(machine_input, SequenceInput):
        return [machine_input.values, machine_input.values[:0]]
    return (
        [machine_input.rows, machine_input.rows[:0]]
        if isinstance(machine_input, AdjacencyMatrix)
        else [machine_input.offsets, machine_input.targets]
    )


def build_wasm_module() -> tuple[wasmtime.Engine, wasmtime.Module]:
    config = wasmtime.Config()
    config.consume_fuel = True
    engine, exports = wasmtime.Engine(config), [f"-Wl,--export={name}" for name, _, _ in JOBS]
    with tempfile.TemporaryDirectory() as build_directory:
        flags = ["-target", "wasm32-freestanding", "-O2", "-Wl,--no-entry", *exports]
        command = [
            sys.executable,
            "-m",
            "ziglang",
            "cc",
            *flags,
            BENCH_DIRECTORY / "peers" / "scalar.c",
            "-o",
            "peer.wasm",
        ]
        subprocess.run(command, check=True, cwd=build_directory)
        return engine, wasmtime.Module(engine, (Path(build_directory) / "peer.wasm").read_bytes())


def make_wasmtime_benchmark(
    engine: wasmtime.Engine, module: wasmtime.Module, name: str, size: int, machine_input: Input
) -> Benchmark:
    store = wasmtime.Store(engine)
    store.set_fuel(2**62)
    exports = wasmtime.Instance(store, module, []).exports(store)
    addresses = []
    for array in get_input_arrays(machine_input):
        addresses.append(exports["memory"].grow(store, array.nbytes // 2**16 + 1) * 2**16)
        exports["memory"].write(store, array.tobytes(), addresses[-1])
    return make_benchmark(lambda: [exports[name](store, size, machine_input.n, *addresses)])


def make_c_benchmark(c_library: ctypes.CDLL, name: str, size: int, machine_input: Input) -> Benchmark:
    c_function = getattr(c_library, name)
    c_function.restype = ctypes.c_int64
    return make_benchmark(
        lambda: [c_function(size, machine_input.n, *(array.ctypes for array in get_input_arrays(machine_input)))]
    )


def generate_palindrome(length: int) -> str:
    half = "".join(random.Random(1).choices("abc", k=length // 2))
    return half + half[::-1]


def main() -> None:
    wasm, c_library = build_wasm_module(), build_c_library("scalar.c")
    print_header("program", "metered, ms", "wasmtime, ms", "gcc, ms", "speed / wasmtime's", "time / gcc's")
    for name, size, spec in (job for job in JOBS if job[0] in sys.argv[1:] or not sys.argv[1:]):
        loaded_input = (
            spacebound.generate(spec) if isinstance(spec, str) else spacebound.word(generate_palindrome(spec))
        )
        program = LIBRARY_PROGRAMS.get(name, BENCH_DIRECTORY / "programs" / f"{name.removesuffix('_counted')}.sb")
        params = PARAMS.get(name, {"size": size} if size else {})
        metered_benchmark = make_metered_benchmark(program, loaded_input, **params)
        wasm_benchmark = make_wasmtime_benchmark(*wasm, name, size, loaded_input.input)
        c_benchmark = make_c_benchmark(c_library, name, size, loaded_input.input)
        times = measure_medians(
            metered_benchmark, wasm_benchmark, c_benchmark, repetition_count=REPETITION_COUNTS.get(name, 9)
        )
        ratios = f"{times[1] / times[0]:.2f}", f"{times[0] / times[2]:.2f}"
        print_row([name, *map(format_milliseconds, times), *ratios])


if __name__ == "__main__":
    main()
