"""The space claims of the cluster programs are proved, and no smaller class is."""

import pytest

import spacebound
from spacebound.machine.sizes.claims import parse_claim
from spacebound.proof.bound import compute_space_bound
from spacebound.proof.checker.claims import SpaceClaim

CLAIMS = {
    "expansion": ("O(sqrt(n) * log(n)) at defaults", "O(sqrt(n)) at defaults"),
    "test": ("O(sqrt(n) * log(n)) for fixed k at defaults", "O(sqrt(n) * log(n)) at defaults"),
    "counts": ("O(sqrt(n) * log(n)) at defaults", "O(log(n)) at defaults"),
    "expansion_logspace": ("O(log(n))", "O(log(log(n))) at defaults"),
    "test_logspace": ("O(log(n)) for fixed k at defaults", "O(log(n)) at defaults"),
}


@pytest.mark.parametrize("program", CLAIMS)
def test_the_declared_claims_are_proved_and_a_smaller_class_is_not(program):
    true_claim, false_claim = CLAIMS[program]
    result = spacebound.check(f"cluster/{program}", strict=True)
    assert result.claims[0].claim == true_claim
    assert all(claim.proved for claim in result.claims)
    assert not result.unproved_ranges
    # `check` would also search for the class that can be proved, which takes longer than all of the above.
    stack_model = compute_space_bound(spacebound.load_program(f"cluster/{program}")).stack_model
    claim = SpaceClaim(stack_model, parse_claim(false_claim))
    assert not all(claim.is_within_growth(term, claim.growth) for term in claim.bound_terms)
