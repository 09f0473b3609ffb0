"""Prove how fast a call shrinks a measure, which bounds the recursion depth. See spec/soundness.md.

A call from m to m // 2 satisfies 2 * m' <= m, so the depth is logarithmic in m.
"""

from collections.abc import Sequence
from itertools import takewhile

import attrs

from spacebound.machine.sizes.expressions import Apply, Size, apply
from spacebound.machine.sizes.polynomials import Polynomial
from spacebound.proof.checker.paths import PathPoint
from spacebound.proof.checker.prover import Prover
from spacebound.proof.checker.sums import multiply_sizes, subtract_sizes

# These cover halves rounded either way, of `hi - lo` and of `hi - lo + 1`.
_SLACKS = (2, 1, 0, -1)
_DIVISORS = (3, 4, 5, 8, 10, 16, 32, 128, 1024)
_ROOT_SHIFTS = (0, 1, 2, 3)


@attrs.frozen
class ShrinkRate:
    """A call takes a measure m to m' with `divisor * m' <= (divisor - 1) * m + slack`.

    If `root_shift` is set, then also `m' <= 2**root_shift * sqrt(m)`.
    """

    divisor: int
    slack: int
    root_shift: int | None = None


def find_shrink_rate(prover: Prover, before: Polynomial, after: Polynomial, point: PathPoint) -> ShrinkRate | None:
    """Return the fastest provable rate of a call at `point` that lowers the measure from `before` to `after`."""

    def prove_rate(divisor: int, slack: int) -> bool:
        return prover.prove_clause((before * (divisor - 1) + slack - after * divisor,), point)

    if any(isinstance(atom, Apply) and atom.op == "sqrt" for atom in after.atoms):
        square_root = prover.algebra.to_polynomial(apply("sqrt", before.to_size()))
        for root_shift in _ROOT_SHIFTS:
            if prover.prove_clause((square_root * 2**root_shift - after,), point):
                # For any c, 2 * c * sqrt(m) <= m + c * (c + 2).
                return ShrinkRate(2, 2**root_shift * (2**root_shift + 2), root_shift)
    if slacks := list(takewhile(lambda slack: prove_rate(2, slack), _SLACKS)):
        return ShrinkRate(2, min(slacks))
    divisors = (atom.operands[1] for atom in after.atoms if isinstance(atom, Apply) and atom.op == "//")
    candidate_divisors = {*_DIVISORS, *(divisor for divisor in divisors if isinstance(divisor, int) and divisor > 2)}
    candidates = [(divisor, slack) for divisor in sorted(candidate_divisors) for slack in (0, divisor)]
    if prove_rate(*candidates[-1]):
        return next((ShrinkRate(*candidate) for candidate in candidates if prove_rate(*candidate)), None)
    return None


def bound_measure_level(rates: Sequence[ShrinkRate], measure: Size) -> tuple[Size, Size]:
    """Bound the level of `measure` from below and above: a nondecreasing function that each of `rates` lowers."""
    root_shifts = [rate.root_shift for rate in rates if rate.root_shift is not None]
    if len(root_shifts) == len(rates):
        slack = 2 * max(root_shifts) + 1
        level = apply(
            "+", apply("min", measure, 2**slack), apply("log", subtract_sizes(apply("log", measure), slack - 1))
        )
        return level, level
    divisor, slack = max(rate.divisor for rate in rates), max(rate.slack for rate in rates)
    # (1 - 1 / divisor) ** (divisor - 1) <= 1 / 2.
    calls_to_halve = divisor - 1
    linear_part, halvings = apply("min", measure, slack), apply("log", subtract_sizes(measure, slack - 1))
    return apply("+", linear_part, halvings), apply("+", linear_part, multiply_sizes(calls_to_halve, halvings))
