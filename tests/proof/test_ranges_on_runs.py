"""On generated programs and graphs no proved line traps, and every call fact holds."""

import random
from collections import Counter
from functools import lru_cache

import pytest
from support.fuzzers import proofs
from support.generators import programs
from support.generators.listings import generate_listing
from support.oracles import proofs as proof_oracle
from support.oracles.proofs import check_proofs_on_runs

from spacebound.compiler.pipeline import compile_source
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.proof.checker.facts import PathFacts


def generate_short_listings(count):
    texts = (text for text in map(generate_listing, range(1000)) if text.count("\n") < 160)
    return [parse_listing(next(texts), "random.ram") for _ in range(count)]


@pytest.mark.generated
def test_proofs_hold_on_random_listings():
    check_counts = sum(map(check_proofs_on_runs, generate_short_listings(30)), Counter())
    assert all(check_counts[kind] for kind in ("traps", "proved probes", "lowers", "keeps")), check_counts


@pytest.mark.generated
def test_proofs_hold_on_generated_sources():
    generators = [programs.generate_program] * 16 + [programs.generate_counting_program] * 4
    sources = [generate(random.Random(seed)).source for seed, generate in enumerate(generators)]
    check_counts = sum((check_proofs_on_runs(compile_source(source, "generated.sb")) for source in sources), Counter())
    assert all(check_counts[kind] for kind in ("traps", "lowers")), check_counts


@pytest.mark.parametrize("fuzzer", [proofs.fuzz_program_proofs, proofs.fuzz_tight_ranges, proofs.fuzz_size_algebra])
@pytest.mark.generated
def test_each_proof_fuzzer_passes_on_three_seeds(fuzzer):
    assert [label for seed in range(3) for label in fuzzer(random.Random(seed))]


def test_a_prover_that_is_off_by_one_is_detected(monkeypatch):
    original_prove_clause = PathFacts.prove_clause
    monkeypatch.setattr(
        proof_oracle, "get_unproved_locations", lru_cache(proof_oracle.get_unproved_locations.__wrapped__)
    )
    monkeypatch.setattr(proof_oracle, "get_call_facts", lru_cache(proof_oracle.get_call_facts.__wrapped__))
    monkeypatch.setattr(proof_oracle, "compute_space_bound", lru_cache(proof_oracle.compute_space_bound.__wrapped__))
    monkeypatch.setattr(
        PathFacts,
        "prove_clause",
        lambda self, clause, point: original_prove_clause(self, tuple(literal + 1 for literal in clause), point),
    )
    with pytest.raises(AssertionError):
        for program in generate_short_listings(30):
            check_proofs_on_runs(program)
