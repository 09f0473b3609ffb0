"""The estimates of a size's magnitude, and of its logarithm, are upper bounds."""

import random
from contextlib import suppress

import pytest
from support.generators.sizes import generate_size

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.sizes.algebra import Algebra, Precondition
from spacebound.machine.sizes.expressions import Range, evaluate_size, log
from spacebound.machine.sizes.magnitudes import MagnitudeEstimator

POINTS = [{"n": n, "j": j, "k": k} for n in (1, 2, 3, 17, 1000) for j, k in ((-40, 1), (-1, n), (0, -7), (5, 0))]


@pytest.mark.parametrize("max_nodes", [8, 48])
def test_estimates_are_upper_bounds(max_nodes):
    algebra = Algebra([Precondition.from_range("n", 1, None), Precondition.from_range("k", -7, "n")])
    rng, estimator, comparison_count = (
        random.Random(max_nodes),
        MagnitudeEstimator(algebra, max_nodes, {"k": Range(-7, "n")}),
        0,
    )
    for _ in range(250):
        size = generate_size(rng, ["n", "j", "k"], 4)
        bound, log_bound = estimator.bound_magnitude(size).to_size(), estimator.bound_log_magnitude(size).to_size()
        for point in POINTS:
            with suppress(SpaceboundError):
                magnitude = abs(evaluate_size(size, point))
                assert log(magnitude) <= evaluate_size(log_bound, point), (str(size), str(log_bound), point)
                assert magnitude <= evaluate_size(bound, point), (str(size), str(bound), point)
                comparison_count += 1
    assert comparison_count > 3000
