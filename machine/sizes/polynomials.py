"""Polynomials with integer coefficients over atoms: names, and the size expressions that are not sums or products."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache, reduce

from spacebound.machine.sizes.expressions import Apply, Size, apply, format_size

# Atoms with their exponents, sorted by `get_sort_key`.
type Monomial = tuple[tuple[Size, int], ...]


@lru_cache(maxsize=2**14)
def count_nodes(size: Size) -> int:
    """Return the number of nodes in `size`, counting a shared subexpression at each occurrence."""
    return 1 + sum(map(count_nodes, size.operands)) if isinstance(size, Apply) else 1


@lru_cache(maxsize=2**14)
def compute_nesting_depth(size: Size) -> int:
    """Return the nesting depth of the operations in `size` other than sums and products."""
    if not isinstance(size, Apply):
        return 0
    operand_depth = max(map(compute_nesting_depth, size.operands))
    return operand_depth if size.op in ("+", "-", "*") else operand_depth + 1


@lru_cache(maxsize=2**14)
def get_sort_key(size: Size) -> tuple[int, str]:
    """Return the key of `size` in a total order in which an expression follows its subexpressions."""
    return count_nodes(size), format_size(size)


class Polynomial:
    """An immutable polynomial. `terms` is sorted, highest degree first, and has no zero coefficient: use `from_terms`.

    `value` is the polynomial's value if it is constant, or else None. A proof creates and compares hundreds of
    thousands of polynomials, so this class is handwritten for speed.
    """

    def __init__(self, terms: tuple[tuple[Monomial, int], ...]) -> None:
        self.terms = terms
        self.constant_term = terms[-1][1] if terms and not terms[-1][0] else 0
        self.value = None if terms and terms[0][0] else self.constant_term
        self._hash = 0

    def __hash__(self) -> int:
        self._hash = self._hash or hash(self.terms)
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __reduce__(self) -> tuple[object, ...]:
        return Polynomial, (self.terms,)  # Omit `_hash`, which differs between processes.

    def __repr__(self) -> str:
        return f"<{format_size(self.to_size())}>"

    @staticmethod
    def from_terms(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
        sums: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums.get(monomial, 0) + coefficient
        nonzero_terms = [term for term in sums.items() if term[1]]
        if len(nonzero_terms) > 1:
            nonzero_terms.sort(key=lambda term: _get_monomial_sort_key(term[0]))
        return Polynomial(tuple(nonzero_terms))

    def __add__(self, other: Polynomial | int) -> Polynomial:
        if not isinstance(other, int):
            if other.value is None:
                return _add_polynomials(self, other) if self.value is None else other + self.value
            other = other.value
        nonconstant_terms = self.terms[:-1] if self.constant_term else self.terms
        return Polynomial(nonconstant_terms + make_constant(self.constant_term + other).terms) if other else self

    def __neg__(self) -> Polynomial:
        return Polynomial(tuple((monomial, -coefficient) for monomial, coefficient in self.terms))

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        factor = other if isinstance(other, int) else other.value
        if factor == 1:
            return self
        if factor:
            return Polynomial(tuple((monomial, coefficient * factor) for monomial, coefficient in self.terms))
        if isinstance(other, int):
            return ZERO
        return Polynomial.from_terms((_multiply_monomials(a, b), c * d) for a, c in self.terms for b, d in other.terms)

    @property
    def coefficient_bits(self) -> int:
        """The base-2 logarithm of the largest coefficient, rounded down."""
        return max((coefficient.bit_length() - 1 for _, coefficient in self.terms), default=0)

    @property
    def node_count(self) -> int:
        """The number of nodes in the atoms, counted in each term."""
        return sum(count_nodes(atom) for monomial, _ in self.terms for atom, _ in monomial)

    @property
    def max_exponent(self) -> int:
        return max((power for monomial, _ in self.terms for _, power in monomial), default=0)

    @cached_property
    def atoms(self) -> list[Size]:
        return sorted({atom for monomial, _ in self.terms for atom, _ in monomial}, key=get_sort_key)

    def collect_by_power(self, variable: Size) -> dict[int, Polynomial]:
        """Return the coefficient of each power of the atom `variable`."""
        groups: dict[int, list[tuple[Monomial, int]]] = {}
        for monomial, coefficient in self.terms:
            other_factors = tuple(factor for factor in monomial if factor[0] != variable)
            groups.setdefault(dict(monomial).get(variable, 0), []).append((other_factors, coefficient))
        return {power: Polynomial.from_terms(terms) for power, terms in groups.items()}

    def divide_by_linear(self, variable: Size, point: Polynomial) -> tuple[Polynomial, Polynomial]:
        """Return `(q, r)` such that `self == (variable - point) * q + r`, so that `r` is the value at `point`."""
        powers = self.collect_by_power(variable)
        quotient, remainder = ZERO, powers[max(powers)]
        for power in reversed(range(max(powers))):
            quotient = quotient * make_atom(variable) + remainder
            remainder = remainder * point + powers.get(power, ZERO)
        return quotient, remainder

    def substitute_names(self, values: Mapping[str, Polynomial]) -> Polynomial:
        """Substitute `values` for names simultaneously. A name inside another atom is not replaced."""
        terms: list[tuple[Monomial, int]] = []
        for monomial, coefficient in self.terms:
            product = make_constant(coefficient)
            for atom, power in monomial:
                if isinstance(atom, str) and atom in values:
                    product = reduce(Polynomial.__mul__, [values[atom]] * power, product)
                else:
                    product *= make_atom(atom, power)
            terms += product.terms
        return Polynomial.from_terms(terms)

    def to_size(self) -> Size:
        """Return the polynomial as an expression, with the positive terms before the negative ones."""
        return self._size_expression

    @cached_property
    def _size_expression(self) -> Size:
        terms_by_sign: dict[bool, list[Size]] = {True: [], False: []}
        for monomial, coefficient in self.terms:
            factors = [atom if power == 1 else apply("**", atom, power) for atom, power in monomial]
            if abs(coefficient) != 1 or not factors:
                factors.insert(0, abs(coefficient))
            terms_by_sign[coefficient > 0].append(_fold_left("*", factors))
        if self.value is not None:
            return self.value
        return _fold_left("-", [_fold_left("+", terms_by_sign[True] or [0]), *terms_by_sign[False]])


@lru_cache(maxsize=2**12)
def _add_polynomials(a: Polynomial, b: Polynomial) -> Polynomial:
    return Polynomial.from_terms(a.terms + b.terms)


def _fold_left(op: str, operands: list[Size]) -> Size:
    return reduce(lambda left, right: apply(op, left, right), operands)


@lru_cache(maxsize=2**14)
def _get_monomial_sort_key(monomial: Monomial) -> tuple[int, list[tuple[tuple[int, str], int]]]:
    return -sum(power for _, power in monomial), [(get_sort_key(atom), power) for atom, power in monomial]


@lru_cache(maxsize=2**14)
def _multiply_monomials(a: Monomial, b: Monomial) -> Monomial:
    if not a or not b:
        return a or b
    return tuple(sorted((Counter(dict(a)) + Counter(dict(b))).items(), key=lambda factor: get_sort_key(factor[0])))


@lru_cache(maxsize=2**10, typed=True)
def make_constant(value: int) -> Polynomial:
    return Polynomial((((), value),) if value else ())


@lru_cache(maxsize=2**12, typed=True)
def make_atom(size: Size, power: int = 1) -> Polynomial:
    return Polynomial(((((size, power),), 1),))


ZERO = make_constant(0)
