"""Differential tests of generated programs on words, arrays and streams: Python, the engines and the prover."""

import random
from collections import Counter

import pytest
from support.drivers.compilation import compile_and_run, compile_program
from support.fuzzers import sequences
from support.generators import sequences as generated_sequences
from support.oracles.python_reference import run_python_reference

from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing

pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning")


def test_programs_agree_with_python_and_round_trip_through_their_listings():
    trap_counts = Counter()
    for seed in range(15):
        rng = random.Random(seed)
        generated = generated_sequences.generate_program(rng)
        program = compile_program(generated.source)
        assert parse_listing(format_listing(program), "test.ram") == program
        for n in (1, 6):
            program_input = generated_sequences.generate_input(rng, program, n, (n + 1) // 2)
            summary = compile_and_run(program, program_input, max_depth=100).summary
            assert summary == run_python_reference(generated.python_source, program_input), seed
            trap_counts[summary[1]] += 1
    assert trap_counts[None] > trap_counts.total() / 2


def test_the_engines_agree():
    outcomes = {outcome for seed in range(16) for outcome in sequences.fuzz_engines(random.Random(seed))}
    assert outcomes >= {"halted", "index", "read", "next"}


@pytest.mark.generated
def test_the_proofs_hold_on_the_empty_input_too():
    outcomes = {outcome for seed in range(10) for outcome in sequences.fuzz_proofs(random.Random(seed))}
    assert outcomes >= {"traps at n = 0", "bounds at n = 0", "lowers"}
