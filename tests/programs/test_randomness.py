"""`coin`, `random` and `tape` are seeded, unbiased, the same on every engine, and counted."""

from collections import Counter
from itertools import product

import pytest
from scipy.stats import chisquare
from support.drivers.commands import run_command, write_file
from support.drivers.engines import compile_sb

import spacebound

GRAPH = "cycle:n=7"

# Each draw, and the values that it takes.
DRAWS = {
    "coin()": range(2),
    "random(1..8)": range(1, 9),
    "random(-2..2)": range(-2, 3),
    "random(vertices)": range(1, 8),
    "random(0..3 * 2**70 - 1) >> 70": range(3),
    "tape(i)": range(2),
    "tape(i, -2..2)": range(-2, 3),
    "tape(i, vertices)": range(1, 8),
    "tape(i << 64, 0..2)": range(3),
    # A remainder in place of rejection would make the first third twice as likely.
    "tape(i, 0..3 * 2**60 - 1) >> 60": range(3),
}


def compile_sampler(draws, repeat_count):
    return compile_sb(
        f"def main():\n    for i in 1..{repeat_count}:\n" + "".join(f"        emit {draw}\n" for draw in draws)
    )


def group_by_draw(output):
    return {draw: output[i :: len(DRAWS)] for i, draw in enumerate(DRAWS)}


@pytest.fixture(scope="module")
def short_sampler():
    return compile_sampler(DRAWS, 80)


@pytest.fixture(scope="module")
def samples_by_draw():
    return group_by_draw(spacebound.run(compile_sampler(DRAWS, 12000), GRAPH, seed=1).output)


def assert_uniform(samples, values):
    counts = Counter(samples)
    assert set(counts) == set(values)
    assert 1e-4 < chisquare(list(counts.values())).pvalue < 1 - 1e-4


def test_a_seed_fixes_every_draw_and_another_changes_it(short_sampler):
    first, repeated, *others = (
        group_by_draw(spacebound.run(short_sampler, GRAPH, seed=seed).output) for seed in (1, 1, 2, 2**64 + 1)
    )
    assert first == repeated
    assert all(first[draw] != other[draw] for draw in DRAWS for other in others)


@pytest.mark.parametrize("seed", [0, 2**70])
def test_the_engines_agree_on_draws_and_counts(short_sampler, seed):
    expected = spacebound.run(short_sampler, GRAPH, seed=seed, engine="reference")
    assert spacebound.run(short_sampler, GRAPH, seed=seed) == expected
    assert spacebound.run(short_sampler, GRAPH, seed=seed, summaries=False) == expected


@pytest.mark.parametrize("draw", DRAWS)
def test_values_and_successive_pairs_are_uniform(samples_by_draw, draw):
    samples = samples_by_draw[draw]
    assert_uniform(samples, DRAWS[draw])
    assert_uniform(zip(samples[::2], samples[1::2], strict=True), product(DRAWS[draw], repeat=2))


def test_the_first_coin_and_the_first_cell_are_independent_over_seeds():
    program, graph = compile_sampler(["coin()", "tape(0)"], 1), spacebound.generate(GRAPH)
    first_pairs = [tuple(spacebound.run(program, graph, seed=seed, engine="reference").output) for seed in range(300)]
    assert_uniform(first_pairs, product((0, 1), repeat=2))


def test_the_tape_can_be_read_again_whatever_coins_are_drawn():
    output = spacebound.run(compile_sampler(["tape(i % 5, 1..10**9)", "coin()"], 20), GRAPH).output[::2]
    assert output == output[:5] * 4
    assert len(set(output)) == 5


def test_random_counts_the_coins_of_rejected_draws():
    coins = spacebound.run(compile_sampler(["coin()"], 900), GRAPH, seed=3).output
    triples = [4 * a + 2 * b + c for a, b, c in zip(coins[::3], coins[1::3], coins[2::3], strict=True)]
    accepted_indices = [i for i, value in enumerate(triples) if value <= 4][:100]
    result = spacebound.run(compile_sampler(["random(0..4)"], 100), GRAPH, seed=3)
    assert result.output == [triples[i] for i in accepted_indices]
    assert result.random_bits == {"coin": 3 * (accepted_indices[-1] + 1), "tape": 0}


def test_the_report_counts_each_kind_of_bit_and_query(tmp_path):
    # `again` is pure, so the native engine adds the cost of repeated calls from a memo table.
    text = """
def again(v: vertex) -> 0..2 * n + 20:
    return sum(tape(3, 1..5) for j in 1..4) + degree(v) + neighbor(v, 1) + neighbor(v, max_degree + 1)

def main():
    emit sum(coin() + random(1..8) + tape(i) + again(1) for i in 1..10)
"""
    arguments = "run", write_file(tmp_path, text), GRAPH
    for engine in "native", "reference":
        report = run_command(*arguments, "--engine", engine, "--json").json
        assert report["random_bits"] == {"coin": "40", "tape": "130"}
        assert report["queries"] == {"edge": "0", "degree": "10", "neighbor": "20"}
    report_text = " ".join(run_command(*arguments).err.split())
    assert "40 bits read once" in report_text
    assert "130 bits from the re-readable tape" in report_text
