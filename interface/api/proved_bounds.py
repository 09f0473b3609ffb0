"""Evaluate the proved bounds in a run's report. The formulas are cached, so most runs do not load the prover."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from spacebound.machine.cache import CacheEntry
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.program import Program
from spacebound.machine.runtime.inputs import Input
from spacebound.machine.runtime.size_binding import compute_input_sizes
from spacebound.machine.sizes.expressions import Size, collect_free_names
from spacebound.proof.huge_values import HugeValueEvaluator
lazy from spacebound.proof.bound import SpaceBound, compute_space_bound
lazy from spacebound.proof.cell_bound import compute_cell_bound
lazy from spacebound.proof.checker.prover import Backend
lazy from spacebound.proof.costs import COST_KINDS, compute_cost_bounds, is_expected_cost


class _BoundFormula(NamedTuple):
    """A bound `size` that may refer to the named `equations`, each of which may refer to earlier ones.

    If `is_expected_value` is set, it bounds only the mean over the coins.
    """

    size: Size
    equations: Mapping[str, Size]
    is_expected_value: bool = False


def evaluate_bit_bound(program: Program, sizes: Mapping[str, int], machine_input: Input) -> int | None:
    """Return the proved space bound in bits at `sizes`, or None if there is none."""
    formula = _get_formulas(program).get("space")
    return None if formula is None else _evaluate_formula(formula, program, sizes, machine_input)


def evaluate_cell_bound(
    program: Program, computed_sizes: tuple[Size, ...], sizes: Mapping[str, int], machine_input: Input
) -> int | None:
    """Return the proved bound in cells, or None, for the compiled Turing machine, which computes `computed_sizes`."""
    formula = _get_cell_formulas(program, computed_sizes).get("space")
    return None if formula is None else _evaluate_formula(formula, program, sizes, machine_input)


def evaluate_cost_bounds(program: Program, sizes: Mapping[str, int], machine_input: Input) -> dict[str, int]:
    """Return the bound at `sizes` on each cost that `program` makes a claim about, if it is provable without z3."""
    costs = {kind: formula for kind, formula in _get_formulas(program).items() if kind != "space"}
    values = {kind: _evaluate_formula(formula, program, sizes, machine_input) for kind, formula in costs.items()}
    return {kind: value for kind, value in values.items() if value is not None}


def has_expected_time_bound(program: Program) -> bool:
    """Return whether `program` has a time bound that holds only in expectation over the coins."""
    formula = _get_formulas(program).get("time")
    return formula is not None and formula.is_expected_value


def _evaluate_formula(
    formula: _BoundFormula, program: Program, sizes: Mapping[str, int], machine_input: Input
) -> int | None:
    # A recursion on a degree is bounded by `max_degree`, even if the program never names it.
    free_names = (
        collect_free_names(formula.size)
        .union(*map(collect_free_names, formula.equations.values()))
        .difference(formula.equations)
    )
    with suppress(SpaceboundError):
        evaluator = HugeValueEvaluator({**compute_input_sizes(program, machine_input, *free_names), **sizes})
        for name, size in formula.equations.items():
            evaluator.values[name] = evaluator(size)
        return evaluator(formula.size)
    return None


@lru_cache(maxsize=64)
def _get_formulas(program: Program) -> dict[str, _BoundFormula]:
    return CacheEntry("bounds", program).read_or_build(lambda: _derive_formulas(program))


@lru_cache(maxsize=16)
def _get_cell_formulas(program: Program, computed_sizes: tuple[Size, ...]) -> dict[str, _BoundFormula]:
    def derive_formulas() -> dict[str, _BoundFormula]:
        return _derive_space_formula(lambda: compute_cell_bound(program, computed_sizes))

    return CacheEntry("cell bound", program, computed_sizes).read_or_build(derive_formulas)


def _derive_space_formula(compute_bound: Callable[[], SpaceBound]) -> dict[str, _BoundFormula]:
    with suppress(SpaceboundError):
        if not (stacks := compute_bound().stack_model).failure_reasons:
            return {"space": _BoundFormula(stacks.peak, dict(stacks.equations))}
    return {}


def _derive_formulas(program: Program) -> dict[str, _BoundFormula]:
    formulas = _derive_space_formula(lambda: compute_space_bound(program))
    for kind in dict.fromkeys(claim.kind for claim in program.claims if claim.kind in COST_KINDS):
        with suppress(SpaceboundError):
            if (size := compute_cost_bounds(program, Backend.ELIMINATION).sizes[kind]) is not None:
                formulas[kind] = _BoundFormula(size, {}, is_expected_cost(program, kind))
    return formulas
