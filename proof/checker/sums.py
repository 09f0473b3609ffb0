"""Size expressions as linear combinations with integer coefficients: split, collect like terms, and rebuild.

    n + 2 * (n - 1)    becomes    3 * n - 2

Unlike the normal form of algebra.py, this never expands products: in `(a - b) * c` the difference may be small.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.sizes.expressions import Apply, Size, apply, evaluate_size
from spacebound.machine.sizes.polynomials import get_sort_key

# Larger constants stay as expressions.
MAX_FOLDED_BITS = 256
_MAX_CHAIN_LENGTH = 24

# Maps each term to its coefficient. The constant part is the coefficient of the term 1.
type LinearCombination = Mapping[Size, int]


def _scale_terms(combination: LinearCombination, factor: int) -> LinearCombination:
    return {term: factor * coefficient for term, coefficient in combination.items() if factor}


def _add_terms(combinations: Iterable[LinearCombination]) -> LinearCombination:
    collected: dict[Size, int] = {}
    for term, coefficient in (item for combination in combinations for item in combination.items()):
        collected[term] = collected.get(term, 0) + coefficient
    return {term: coefficient for term, coefficient in collected.items() if coefficient}


@lru_cache(maxsize=2**14)
def split_terms(size: Size) -> LinearCombination:
    """Return a linear combination that equals `size` wherever `size` is defined."""
    if not isinstance(size, Apply):
        return {size: 1} if isinstance(size, str) else _scale_terms({1: 1}, int(size))
    if size.op in ("+", "-"):
        left, right = map(split_terms, size.operands)
        return _add_terms([left, _scale_terms(right, 1 if size.op == "+" else -1)])
    operands = tuple(map(collect_terms, size.operands))
    if size.op in ("*", "min", "max"):
        operands = tuple(sorted(operands, key=_get_sort_key))
    if all(isinstance(operand, int) for operand in operands):
        try:
            if (value := evaluate_size(Apply(size.op, operands), {})).bit_length() <= MAX_FOLDED_BITS:
                return split_terms(value)
        except SpaceboundError:
            pass
    match size.op, operands:
        case ("*", (int(factor), other)):
            return _scale_terms(split_terms(other), factor)
        case ("//" | "%", (dividend, int(divisor))) if divisor > 0 and _divides_coefficients(
            divisor, split_terms(dividend)
        ):
            if size.op == "%":
                return split_terms(split_terms(dividend).get(1, 0) % divisor)
            return _add_terms([{term: coefficient // divisor for term, coefficient in split_terms(dividend).items()}])
        case ("**", (base, 1)):
            return split_terms(base)
        case ("sqrt", (Apply("**", (base, 2)),)):
            return split_terms(apply("max", base, apply("-", 0, base)))
        case ("log", (Apply("**", (int(base), exponent)),)) if base > 0 and base.bit_count() == 1:
            return _scale_terms(split_terms(exponent), base.bit_length() - 1)
    return {Apply(size.op, operands): 1}


def _divides_coefficients(divisor: int, combination: LinearCombination) -> bool:
    return all(coefficient % divisor == 0 for term, coefficient in combination.items() if term != 1)


def _get_sort_key(size: Size) -> tuple[bool, tuple[int, str]]:
    return not isinstance(size, int), get_sort_key(size)


def join_terms(combination: LinearCombination) -> Size:
    """Build the expression for `combination`: positive terms first, and the constant last among those of its sign."""
    ordered = sorted(combination.items(), key=lambda item: (item[1] < 0, item[0] == 1, _get_sort_key(item[0])))
    if len(ordered) > _MAX_CHAIN_LENGTH:
        # Split in half, as one long chain would exceed the recursion limit of a traversal.
        half = len(ordered) // 2
        return apply("+", join_terms(dict(ordered[:half])), join_terms(dict(ordered[half:])))
    result: Size = 0
    for term, coefficient in ordered:
        product = multiply_sizes(abs(coefficient), term)
        if result == 0 and isinstance(product, int):
            result = coefficient
        else:
            result = (
                product if result == 0 and coefficient > 0 else apply("+" if coefficient > 0 else "-", result, product)
            )
    return result


def collect_terms(size: Size) -> Size:
    return join_terms(split_terms(size))


def add_sizes(sizes: Iterable[Size]) -> Size:
    return join_terms(_add_terms(map(split_terms, sizes)))


def subtract_sizes(a: Size, b: Size) -> Size:
    return collect_terms(apply("-", a, b))


def multiply_sizes(*factors: Size) -> Size:
    nontrivial = [factor for factor in factors if factor != 1] or [1]
    return 0 if 0 in nontrivial else reduce(lambda a, b: apply("*", a, b), nontrivial)
