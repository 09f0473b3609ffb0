"""All of Theorem 1 is proved of `clique/recover`, and nothing stronger."""

from pathlib import Path

import pytest
from support.oracles.theorem_table import format_theorem_table

import spacebound
from spacebound.testing import assert_claim


@pytest.mark.parametrize(
    "claim",
    [
        "O((log_star(n) - log_star(sqrt((k * k + n - 1) // n)) + 1) * log(n)) at defaults",
        "O(T * log(n))",
        "O(log_star(n) * log(n))",
        "O(log(n)) when k >= sqrt(n) * log(n) at defaults",
        "O(log(n)) when k >= sqrt(n) * log(log(n)) at defaults",
    ],
)
def test_the_claim_and_every_range_are_proved(claim):
    assert assert_claim("clique/recover", claim).claims[0].verdict == "proved"


@pytest.mark.parametrize("claim", ["O(log(n))", "O(log(n)) when k >= 64 * sqrt(n) at defaults"])
def test_logarithmic_space_is_rejected(claim):
    (verdict,) = spacebound.check("clique/recover", claim).claims
    assert (verdict.proved, verdict.provable) == (False, "O(T * log(n))")


def test_the_bound_is_the_measured_peak():
    result = spacebound.run("clique/recover", "planted:n=16384,k=8192,seed=1", {"k": 8192}, verify=False)
    assert result.peak_bits == result.bound_bits
    assert result.peak_bits == spacebound.check("clique/recover", n=16384, params={"k": 8192}).bound_bits


def test_the_manuals_table_is_current():
    manual = (Path(__file__).parents[2] / "docs" / "planted-clique.md").read_text()
    assert format_theorem_table() in manual, (
        "paste the output of `python tests/support/oracles/theorem_table.py` into docs/planted-clique.md"
    )
