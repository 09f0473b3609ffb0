"""The native engine against the reference, and the search against plain enumeration, on generated machines.

`optimise` selects the native engine from the first move. `SPACEBOUND_MACHINES` sets the number of machines.
"""

import os
import random

import pytest
from support.generators.machines import generate_machine, generate_symbol_runs

from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.turing.engine import execute_machine
from spacebound.machine.turing.formats.text_reader import parse_tm
from spacebound.machine.turing.transition_table import BLANK

SEEDS = range(int(os.environ.get("SPACEBOUND_MACHINES", "25")))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_engines_agree(seed):
    rng = random.Random(seed)
    # State shapes are compiled immediately, during the run, or never.
    options = JitOptions(turing_compile_threshold_moves=[0, 0, 20, 10**6][seed % 4])
    machine = generate_machine(rng)
    for _ in range(4):
        words = [generate_symbol_runs(rng, "0011xé" + BLANK) for role in machine.roles if role != "output"][
            : rng.randint(1, 4)
        ]
        # A search has many branches, each as long as the limit allows.
        run_without_guesses = execute_machine(machine, words, Settings(max_steps=2000, guesses=(), seed=seed))
        reached_guess = run_without_guesses.trap and run_without_guesses.trap.fault.kind == "guess"
        max_move_count = run_without_guesses.final_configuration.move_count + 8 if reached_guess else 2000
        limits = {"max_steps": rng.randint(0, max_move_count), "max_cells": rng.choice([None, rng.randint(0, 200)])}
        expected = execute_machine(machine, words, Settings(seed=seed, **limits), "reference")
        assert (
            execute_machine(machine, words, Settings(seed=seed, optimise=True, **limits), jit_options=options)
            == expected
        )


def test_switching_engines_during_a_run_preserves_the_outcome():
    # A random walk that writes its coins, over a word with symbols that no rule reads.
    text = (
        "a !0 ~ coin=0 -> ~ 0 L R a\na !0 ~ coin=1 -> ~ 1 R R b\nb ~ ~ coin=0 -> ~ ~ L S a\nb ~ ~ coin=1 -> 1 ~ R S a"
    )
    machine, settings = parse_tm(text, "walk.tm"), Settings(max_steps=9000, seed=3)
    outcome = execute_machine(machine, ["xyé" * 100], settings)
    assert outcome.host_stats["compile"] > 0
    assert outcome.final_configuration.coin_count == 9000
    assert outcome == execute_machine(machine, ["xyé" * 100], settings, "reference")


def enumerate_branches(machine, word, guesses=()):
    outcome = execute_machine(machine, [word], Settings(max_steps=9, guesses=tuple(map(Guess, guesses))), "reference")
    if outcome.trap and outcome.trap.fault.kind == "guess":
        # No generated state has more than two rules that apply at once.
        return [branch for guess in (1, 2) for branch in enumerate_branches(machine, word, (*guesses, guess))]
    return [outcome]


def test_the_search_matches_enumeration():
    comparison_count = 0
    for seed in range(300):
        machine = generate_machine(random.Random(seed), guessing=25, halting=15)
        outcome = execute_machine(machine, ["0110"], Settings(max_steps=9), "reference")
        if outcome.trap or not outcome.was_searched:
            continue
        branches = enumerate_branches(machine, "0110")
        accepting_move_counts = [branch.final_configuration.move_count for branch in branches if branch.accepted]
        assert bool(outcome.accepted) == bool(accepting_move_counts)
        assert (outcome.accepted is not None) == (machine.states[-1].ending in ("accept", "reject"))
        assert outcome.peak_configuration.cell_count == max(
            branch.final_configuration.cell_count for branch in branches
        )
        if accepting_move_counts:
            assert outcome.final_configuration.move_count == min(accepting_move_counts)
            assert outcome.final_configuration in [
                branch.final_configuration for branch in branches if branch.guesses == outcome.guesses
            ]
        comparison_count += 1
    assert comparison_count >= 10
