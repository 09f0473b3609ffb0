"""Time metered Turing machines against a table-driven loop in C, built by gcc -O2. Arguments name the jobs to run."""

import ctypes
import itertools
import sys
from functools import cache

import numpy as np
from timing import (
    BENCH_DIRECTORY,
    Benchmark,
    build_c_library,
    format_milliseconds,
    make_benchmark,
    measure_medians,
    print_header,
    print_row,
)

import spacebound
from spacebound.api.run import prepare_request
from spacebound.api.turing.loader import load_runnable
from spacebound.machine.turing.transition_table import MAX_TAPES, Rule, TuringMachine

MAX_MOVES = 2 * 10**8
TAPE_CELLS = 2**25
NO_WRITE = 255
ENTRY_DTYPE = np.dtype(
    [("row", "i4"), ("stride", "u2", MAX_TAPES), ("write", "u1", MAX_TAPES), ("move", "i1", MAX_TAPES)], align=True
)

# A machine or a program to compile, its input and its parameters.
JOBS = {
    "busy beaver": ("1RB1LC_1RC1RB_1RD0LE_1LA1LD_1RZ0LA", "word:", {}),
    "zeros_ones.tm": (
        BENCH_DIRECTORY.parent / "docs/machines/zeros_ones.tm",
        f"word:{'0' * 3 * 10**6}{'1' * 3 * 10**6}",
        {},
    ),
    "clique/recover": ("clique/recover", "planted:n=33,k=20,seed=1", {"k": 20, "T": 2}),
    "classic/triangles": ("classic/triangles", "gnp:n=90,seed=1", {}),
    "words/palindrome": ("words/palindrome", f"word:{'ab' * 1500}{'ba' * 1500}", {}),
    "words/multiply": ("words/multiply", f"word:{'1011' * 8}*{'1101' * 8}", {}),
    "queens": (BENCH_DIRECTORY / "programs/queens.sb", "cycle:n=3", {"size": 9}),
    "primes": (BENCH_DIRECTORY / "programs/primes.sb", "cycle:n=3", {"size": 3000}),
}


def build_transition_table(machine: TuringMachine, alphabet: str) -> np.ndarray:
    """Build the table for peers/turing.c: a state has an entry per combination of symbols on the tapes it reads."""
    tapes = range(len(machine.roles))
    rules = [() if state.ending else state.rules for state in machine.states]
    read_tapes = [
        [t for t in tapes if len(tapes) == 1 or any(rule.reads[t] for rule in state_rules)] for state_rules in rules
    ]
    row_offsets = list(
        itertools.accumulate((len(alphabet) ** len(state_tapes) for state_tapes in read_tapes), initial=1)
    )

    def pad_to_max_tapes(values: list[int]) -> list[int]:
        return values + [0] * (MAX_TAPES - len(values))

    @cache
    def encode_rule(rule: Rule) -> tuple[int, list[int], list[int], list[int]]:
        order = read_tapes[rule.target][::-1]
        strides = [len(alphabet) ** order.index(t) if t in order else 0 for t in tapes]
        writes = [NO_WRITE if symbol is None else alphabet.index(symbol) for symbol in rule.writes]
        return (
            row_offsets[rule.target],
            pad_to_max_tapes(strides),
            pad_to_max_tapes(writes),
            pad_to_max_tapes(list(rule.moves)),
        )

    entries = [encode_rule(Rule((), (), (), machine.start_state))]
    for state_rules, state_tapes in zip(rules, read_tapes, strict=True):
        for symbols in itertools.product(alphabet, repeat=len(state_tapes)):
            head_symbols = [symbols[state_tapes.index(t)] if t in state_tapes else "" for t in tapes]
            matching_rule = next((rule for rule in state_rules if rule.is_applicable(head_symbols, 0)), None)
            entries.append(encode_rule(matching_rule) if matching_rule else (-1, 0, 0, 0))
    return np.array(entries, ENTRY_DTYPE)


def make_c_benchmark(c_library: ctypes.CDLL, machine: TuringMachine, word: str) -> Benchmark:
    alphabet = "".join(dict.fromkeys(machine.alphabet + word))
    table = build_transition_table(machine, alphabet)
    codes = word.translate({ord(symbol): code for code, symbol in enumerate(alphabet)}).encode()
    c_library.run.restype = ctypes.c_int64

    def run_once() -> tuple[float, int]:
        tapes = [np.zeros(TAPE_CELLS, np.uint8)[TAPE_CELLS // 2 + 200 * t :] for t in range(len(machine.roles))]
        tapes[0][: len(codes)] = np.frombuffer(codes, np.uint8)
        heads = np.array([tape.ctypes.data for tape in tapes])
        benchmark = make_benchmark(
            lambda: c_library.run(len(tapes), table.ctypes, heads.ctypes, ctypes.c_int64(MAX_MOVES))
        )
        return benchmark()

    return run_once


def main() -> None:
    c_library = build_c_library("turing.c")
    print_header("machine", "states", "moves", "compiling, ms", "first run, ms", "metered, ms", "C, ms", "speed / C's")
    for name, (program, input_spec, params) in JOBS.items():
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        encoding = load_runnable(program, turing=True)

        def run_machine(encoding=encoding, input_spec=input_spec, params=params) -> spacebound.RunResult:
            try:
                return spacebound.run(encoding, input_spec, params, max_steps=MAX_MOVES)
            except spacebound.TrapError as error:
                return error.result

        def run_metered(run_machine=run_machine) -> tuple[float, int]:
            result = run_machine()
            return result.seconds["run"], result.steps

        first_result = run_machine()
        word = prepare_request(encoding, input_spec, params).tape_words[0]
        c_benchmark = make_c_benchmark(c_library, encoding.machine, word)
        metered_seconds, c_seconds = measure_medians(run_metered, c_benchmark, repetition_count=3)
        first_run_times = first_result.seconds["compile"], first_result.seconds["run"]
        times = map(format_milliseconds, (*first_run_times, metered_seconds, c_seconds))
        counts = f"{len(encoding.machine.states):,}", f"{first_result.steps:,}"
        print_row([name, *counts, *times, f"{c_seconds / metered_seconds:.1f}"])


if __name__ == "__main__":
    main()
