"""The SMT backend: encode a goal and the facts at a point as SMT-LIB text, and ask z3 for a refutation.

Every atom is an integer unknown, which only its lemmas constrain.
"""

import itertools
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce

from spacebound.machine.sizes import lemmas
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.clauses import Clause, convert_to_cnf, negate_literal
from spacebound.machine.sizes.elimination import MAX_POWER
from spacebound.machine.sizes.expressions import Apply, Size, apply, format_decimal
from spacebound.machine.sizes.polynomials import Monomial, Polynomial
from spacebound.proof.checker.paths import QUANTIFIED_INDEX, ArrayInvariant, PathPoint, parse_version
from spacebound.proof.checker.solver import PRODUCT_FUNCTION, Solver

RESOURCE_LIMIT = 60_000
_ARRAY_RESOURCE_LIMIT = 500_000
_BATCH_RESOURCE_LIMIT = 2_000_000
# Indexed by array version and cell index.
_CELLS_SORT = "(Array Int Int Int)"

# Facts and lemmas beyond these limits are omitted, which is sound.
_MAX_POINTS = 250
_MAX_ATOMS = 60
_MAX_RELATED_ATOMS = 8
_MAX_INDICES = 12


def _format_integer(value: int) -> str:
    return format_decimal(value) if value >= 0 else f"(- {format_decimal(-value)})"


class SmtEncoder:
    def __init__(self, algebra: Algebra, solver: Solver) -> None:
        self.algebra, self._solver = algebra, solver
        self._atom_names: dict[object, str] = {}
        self._clause_cache: dict[Clause, tuple[str, list[Size]]] = {}

    def prove_clause(self, goal: Clause, point: PathPoint, with_arrays: bool = False) -> tuple[bool, int]:
        """Return whether `goal` is proved at `point`, and the length of the query in characters."""
        sorts, lines = self._build_query([(negate_literal(literal),) for literal in goal], point, list, with_arrays)
        resources = _ARRAY_RESOURCE_LIMIT if "cells" in sorts else RESOURCE_LIMIT
        return self._solver.is_unsatisfiable(sorts, lines, resources), sum(map(len, lines))

    def find_unproved(self, goals: list[Clause], point: PathPoint) -> tuple[set[int] | None, int]:
        """Return the indices of the unproved `goals` (None if z3 is inconclusive), and the length of the query.

        Each model falsifies some goals. These are retracted, until no model falsifies a remaining one.
        """
        indices, refuted = range(len(goals)), set[int]()

        def encode_any_failure(formulas: list[str]) -> list[str]:
            failures = " ".join(f"(and asked{index} (= fails{index} 1))" for index in indices)
            return [*(f"(= fails{index} (ite {formulas[index]} 0 1))" for index in indices), f"(or false {failures})"]

        def retract_refuted(values: Mapping[str, Fraction]) -> list[str]:
            newly_refuted = [index for index in indices if values[f"fails{index}"] and index not in refuted]
            refuted.update(newly_refuted)
            return [f"(not asked{index})" for index in newly_refuted]

        sorts, lines = self._build_query(goals, point, encode_any_failure, with_arrays=True)
        sorts |= {f"{name}{index}": sort for index in indices for name, sort in (("asked", "Bool"), ("fails", "Int"))}
        is_complete = self._solver.is_unsatisfiable(sorts, lines, _BATCH_RESOURCE_LIMIT, retract_refuted)
        return refuted if is_complete else None, sum(map(len, lines))

    def _build_query(
        self,
        clauses: list[Clause],
        point: PathPoint,
        encode_negation: Callable[[list[str]], list[str]],
        with_arrays: bool,
    ) -> tuple[dict[str, str], list[str]]:
        """Return the sorts of the unknowns, and formulas for reaching `point` and for `encode_negation(clauses)`."""
        atoms: dict[Size, None] = {}

        def encode_facts(*facts: Clause) -> str:
            encoded = [self._encode_clause(fact) for fact in facts]
            for _, fact_atoms in encoded:
                atoms.update(dict.fromkeys(fact_atoms))
            return f"(and true {' '.join(formula for formula, _ in encoded)})"

        def instantiate_invariant(invariant: ArrayInvariant) -> str:
            formula = encode_facts(invariant.clause)
            if QUANTIFIED_INDEX not in self._encode_clause(invariant.clause)[1]:
                return formula
            indices = invariant.indices[:_MAX_INDICES]
            atoms.update(dict.fromkeys(atom for index in indices for atom in self._encode_clause((index,))[1]))
            return formula + "".join(
                f"(let (({self._encode_atom(QUANTIFIED_INDEX)} {self._encode_polynomial(index)})) {formula})"
                for index in indices
            )

        lines = [*encode_negation([encode_facts(clause) for clause in clauses]), "at0"]
        flags = {point: "at0"}
        pending = [point]

        def encode_reachability(other: PathPoint | None) -> str:
            while other and not (other.facts or other.incoming_edges or (with_arrays and other.array_invariants)):
                other = other.parent
            if other and other not in flags and len(flags) < _MAX_POINTS:
                flags[other] = f"at{len(flags)}"
                pending.append(other)
            return flags.get(other, "true") if other else "true"

        for current in pending:
            edges = []
            for predecessor, values in current.incoming_edges:
                differences = [self.algebra.to_polynomial(symbol) - value for symbol, value in values.items()]
                inequalities = ((difference * side,) for difference in differences for side in (1, -1))
                edges.append(f"(and {encode_reachability(predecessor)} {encode_facts(*inequalities)})")
            edge_choice = f"(or {' '.join(edges)})" if edges else "true"
            point_facts = encode_facts(*current.facts) + "".join(
                map(instantiate_invariant, current.array_invariants if with_arrays else ())
            )
            lines.append(
                f"(=> {flags[current]} (and {encode_reachability(current.parent)} {point_facts} {edge_choice}))"
            )
        # `to_polynomial` normalizes atoms as in the goals, but may use a precondition to simplify that precondition
        # away, so include both forms.
        normalized = [
            clause
            for precondition in self.algebra.preconditions
            for clause in convert_to_cnf(self.algebra.to_polynomial, precondition.condition)
        ]
        lines.append(encode_facts(*dict.fromkeys((*normalized, *self.algebra.precondition_clauses))))
        axiomatized: list[Apply] = []
        while new_atoms := [atom for atom in atoms if isinstance(atom, Apply) and atom not in axiomatized]:
            if len(axiomatized) >= _MAX_ATOMS:
                break
            axiomatized.append(new_atoms[0])
            related_atoms = [atom for atom in axiomatized if atom.op == new_atoms[0].op]
            for other in (*related_atoms[:-1][:_MAX_RELATED_ATOMS], new_atoms[0]):
                instances = self.algebra.instantiate_lemmas(new_atoms[0], other)
                # Products and arrays together take z3 too long.
                lines.append(encode_facts(*(filter(_is_linear, instances) if QUANTIFIED_INDEX in atoms else instances)))
            lines.append(encode_facts(*lemmas.instantiate_threshold_lemmas(self.algebra.to_polynomial, new_atoms[0])))
        sorts = dict.fromkeys(flags.values(), "Bool") | dict.fromkeys(map(self._encode_atom, atoms), "Int")
        return sorts | ({"cells": _CELLS_SORT} if QUANTIFIED_INDEX in atoms else {}), lines

    def _encode_atom(self, atom: Size) -> str:
        if version := parse_version(atom):
            return f"(select cells {self._encode_atom(version)} {self._encode_atom(QUANTIFIED_INDEX)})"
        return self._atom_names.setdefault(atom, f"x{len(self._atom_names)}")

    def _encode_clause(self, clause: Clause) -> tuple[str, list[Size]]:
        if clause not in self._clause_cache:
            factors = [
                factor for literal in clause for monomial, _ in literal.terms for factor in _list_factors(monomial)
            ]
            factors = [unknown for factor in factors for unknown in _list_unknowns(factor)]
            literals = " ".join(f"(>= {self._encode_polynomial(literal)} 0)" for literal in clause)
            self._clause_cache[clause] = f"(or false {literals})", list(dict.fromkeys(factors))
        return self._clause_cache[clause]

    def _encode_polynomial(self, term: Polynomial) -> str:
        products = (
            f"(* {_format_integer(coefficient)} {self._encode_monomial(monomial)})"
            for monomial, coefficient in term.terms
        )
        return f"(+ 0 0 {' '.join(products)})"

    def _encode_monomial(self, monomial: Monomial) -> str:
        return reduce(
            f"({PRODUCT_FUNCTION} {{}} {{}})".format, list(map(self._encode_atom, _list_factors(monomial))) or ["1"]
        )


def _is_linear(clause: Clause) -> bool:
    return all(len(_list_factors(monomial)) <= 1 for literal in clause for monomial, _ in literal.terms)


def _list_unknowns(atom: Size) -> list[Size]:
    version = parse_version(atom)
    return [version, QUANTIFIED_INDEX] if version else [atom]


def _list_factors(monomial: Monomial) -> list[Size]:
    repeated = ([atom] * power if power <= MAX_POWER else [apply("**", atom, power)] for atom, power in monomial)
    return list(itertools.chain(*repeated))
