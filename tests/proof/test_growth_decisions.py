"""The decision procedure agrees with evaluation at huge n, and with the known order of the growth classes."""

import itertools
import random

import pytest
from support.generators.sizes import generate_size

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.sizes.expressions import apply, evaluate_size, log, sqrt
from spacebound.machine.sizes.parser import parse_size
from spacebound.proof.checker.growth.decision import Domain, holds_for_large_n, is_big_o
from spacebound.proof.inference.witness import find_witness, point

K_IN_RANGE = Domain((parse_size("1 <= k <= n"),))
INCREASING_CLASSES = [
    "1",
    "log_star(log_star(n))",
    "log_star(n)",
    "log_star(n)**9",
    "log(log(log(n)))",
    "log(log(n))",
    "sqrt(log(n))",
    "log(n)",
    "log_star(n) * log(n)",
    "log(n)**2",
    "sqrt(sqrt(n))",
    "n // log(n)",
    "n",
    "n**3",
    "n**log(n)",
    "2**sqrt(n)",
    "2**n",
    "3**n",
    "n**n",
]


def generate_huge_sizes():
    for n in (2**3000, 2**3000 + 1, 3**2000):
        yield from ({"n": n, "k": k} for k in (1, 2, log(n), sqrt(n), n // 3, n - 1, n))


@pytest.mark.parametrize(("small", "large"), list(itertools.pairwise(INCREASING_CLASSES)))
def test_each_class_is_strictly_below_the_next(small, large):
    assert is_big_o(parse_size(small), parse_size(large), Domain())
    assert not is_big_o(parse_size(large), parse_size(small), Domain())


@pytest.mark.parametrize("seed", range(3))
def test_a_proved_bound_holds_at_huge_sizes(seed):
    # At these sizes log(n) is 3000, so `max_factor` allows the small constants of these expressions and no more.
    rng, proved_count, max_factor = random.Random(seed), 0, 2500
    for _ in range(70):
        size, growth = (generate_size(rng, ("n", "k"), 2) for _ in range(2))
        if is_big_o(size, growth, K_IN_RANGE):
            for sizes in generate_huge_sizes():
                try:
                    value, limit = evaluate_size(size, sizes), max(1, abs(evaluate_size(growth, sizes)))
                except SpaceboundError:
                    continue
                assert value <= max_factor * limit, (str(size), str(growth))
            proved_count += 1
    assert 15 < proved_count < 65


@pytest.mark.parametrize("seed", range(3))
def test_a_proved_inequality_holds_at_huge_sizes(seed):
    rng, proved_count = random.Random(seed), 0
    for _ in range(70):
        condition = apply(rng.choice(("<", "<=")), *(generate_size(rng, ("n", "k"), 2) for _ in range(2)))
        # log_star is only 5 at the largest size that can be tried, which is not yet "large".
        if "log_star" not in str(condition) and holds_for_large_n(condition, K_IN_RANGE):
            assert all(evaluate_size(condition, sizes) for sizes in generate_huge_sizes()), str(condition)
            proved_count += 1
    assert proved_count > 3


@pytest.mark.parametrize(
    "condition",
    [
        "k * k >= n and k * k <= 4 * n",
        "3 * k == n",
        "k * k == n",
        "n % k == 0 and 1 < k < n",
        "n % 6 == 5 and k < n",
        "k >= 2**100",
        "2 * k < n < 4 * k",
    ],
)
def test_a_witness_meets_its_conditions(condition):
    domain = Domain((*K_IN_RANGE.conditions, parse_size(condition)))
    witness = find_witness(domain, ("k",))
    assert witness
    for n in (2**500, 2**5000):
        sizes = point(witness, n)
        assert sizes["n"] >= n
        assert all(evaluate_size(domain_condition, sizes) for domain_condition in domain.conditions)
