"""The long fuzz run of `make fuzz`: python tests/fuzz.py [--programs N] [--first SEED] [--only TRIAL ...]

A failure prints its trial and seed; `--only TRIAL --first SEED` reproduces it.
"""

import argparse
import logging
import os
import random
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from support.fuzzers import catalysts, programs, proofs, searches, sequences, turing
from support.fuzzers.graphs import fuzz_graphs
from support.oracles import costs

BATCH_SIZE = 100


# The trials that compare the engines, and take `optimise`. A listing costs a quarter as much as source.
ENGINE_TRIALS = {
    "general": (programs.fuzz_general_program, 0.03),
    "counting": (programs.fuzz_counting_program, 0.03),
    "scalar": (programs.fuzz_scalar_program, 0.03),
    "resized": (programs.fuzz_resized_program, 0.01),
    "partly_optimised": (programs.fuzz_partly_optimised_program, 0.003),
    "reductions": (programs.fuzz_reduction_program, 0.03),
    "matvec": (programs.fuzz_matvec_program, 0.02),
    "dense_memo": (programs.fuzz_dense_memo_program, 0.03),
    "long_dense_memo": (programs.fuzz_long_dense_memo_program, 0.01),
    "sequences": (sequences.fuzz_engines, 0.02),
    "searches": (searches.fuzz_program_search, 0.02),
    "unstructured_searches": (searches.fuzz_listing_search, 0.05),
    "counting_searches": (searches.fuzz_counting_loop_search, 0.005),
    "catalysts": (catalysts.fuzz_engines, 0.01),
    "catalysts_against_globals": (catalysts.fuzz_against_plain_globals, 0.02),
    "unstructured": (programs.fuzz_unstructured_listing, 0.94),
}
# Each trial's function, and its number of runs as a fraction of `--programs`.
TRIALS = {
    **ENGINE_TRIALS,
    "source": (programs.fuzz_mutated_source, 0.02),
    "listing": (programs.fuzz_mutated_listing, 0.02),
    "expression": (programs.fuzz_mutated_expression, 0.2),
    "proofs": (proofs.fuzz_program_proofs, 0.005),
    "sequence_proofs": (sequences.fuzz_proofs, 0.005),
    "catalyst_proofs": (catalysts.fuzz_proofs, 0.002),
    "costs": (costs.fuzz_cost_bounds, 0.003),
    "algebra": (proofs.fuzz_size_algebra, 0.02),
    "turing_general": (turing.fuzz_general_program, 0.002),
    "turing_unstructured": (turing.fuzz_unstructured_listing, 0.01),
    "turing_sequences": (turing.fuzz_sequence_program, 0.002),
    "turing_guesses": (turing.fuzz_guessing_program, 0.001),
    "turing_sizes": (turing.fuzz_size_computation, 0.02),
    "graphs": (lambda rng: fuzz_graphs(100, rng.getrandbits(32)).elements(), 0.002),
}


def run_batch(optimised_fraction, batch):
    logging.disable()  # The trials make tables grow on purpose.
    name, seeds = batch
    label_counts = Counter({(name, "trials"): len(seeds)})
    for seed in seeds:
        rng = random.Random(seed)
        options = {"optimise": rng.random() < optimised_fraction} if name in ENGINE_TRIALS else {}
        try:
            label_counts.update((name, label) for label in TRIALS[name][0](rng, **options))
        except Exception:
            print(f"FAILED {name} {seed}\n{traceback.format_exc(limit=-3)[-3000:]}", flush=True)
            label_counts[name, "FAILED"] += 1
    return label_counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    parser.add_argument(
        "--optimised", type=float, default=0.5, help="the fraction of programs that run as optimised code"
    )
    parser.add_argument("--processes", type=int)
    args = parser.parse_args()
    seeds = {name: range(args.first, args.first + round(args.programs * TRIALS[name][1])) for name in args.only}
    batches = [
        (name, trial_seeds[i : i + BATCH_SIZE])
        for name, trial_seeds in seeds.items()
        for i in range(0, len(trial_seeds), BATCH_SIZE)
    ]
    batches.sort(key=lambda batch: (batch[1][0] - args.first) / TRIALS[batch[0]][1])
    label_counts = Counter()
    with ProcessPoolExecutor(args.processes) as pool:
        for completed_batches, batch_counts in enumerate(pool.map(partial(run_batch, args.optimised), batches), 1):
            label_counts += batch_counts
            if completed_batches % 10 == 0:
                print("so far:", ", ".join(f"{name} {label_counts[name, 'trials']}" for name in args.only), flush=True)
    for name in args.only:
        totals = [f"{count} {label}" for (trial, label), count in label_counts.most_common() if trial == name]
        print(f"{name}:", ", ".join(totals))
    return any(label == "FAILED" for _, label in label_counts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["SPACEBOUND_CACHE"] = cache
        sys.exit(main())
