"""The proved bounds on a program's steps, queries and passes, formatted as formulas or evaluated at given sizes."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Program
from spacebound.machine.sizes.claims import Resource
from spacebound.machine.sizes.expressions import collect_free_names, format_size
from spacebound.machine.sizes.polynomials import count_nodes
from spacebound.proof.bound import compute_space_bound
from spacebound.proof.checker.costs import compute_program_cost
from spacebound.proof.checker.counts import collect_products, sum_products
from spacebound.proof.checker.prover import Backend
from spacebound.proof.checker.stacks import FailureReason
from spacebound.proof.huge_values import HugeValueEvaluator
from spacebound.proof.inference.rankings import rank_loops
from spacebound.proof.inference.strategy import StagedSearch

COST_KINDS: tuple[Resource, ...] = ("time", "queries", "passes")

# Limits on the node count of an expression.
_MAX_FORMULA_NODES = 80
_MAX_INLINED_COUNT_NODES = 4


class CostBounds:
    def __init__(self, program: Program, backends: Backend) -> None:
        self.program, stack_model = program, compute_space_bound(program).stack_model
        self.cost = compute_program_cost(stack_model, StagedSearch, partial(rank_loops, most=backends), backends)
        self.kinds = [kind for kind in COST_KINDS if kind != "passes" or get_input_model(program.input).head_ops]
        products_by_kind = {kind: collect_products(self.cost, kind) for kind in COST_KINDS}
        self.sizes = {
            kind: None if products is None else sum_products(products) for kind, products in products_by_kind.items()
        }

    def format_formula(self, kind: Resource) -> tuple[str | None, tuple[str, ...]]:
        """Return the expanded bound and its definitions: in a long formula, long factors are named `count[i]`."""
        if (products := collect_products(self.cost, kind)) is None:
            return None, ()
        algebra = build_algebra(self.program)
        if count_nodes(expanded := algebra.simplify_size(sum_products(products))) <= _MAX_FORMULA_NODES:
            return format_size(expanded), ()
        factors = (factor for product in products for factor in product)
        long_bounds = dict.fromkeys(factor for factor in factors if count_nodes(factor) > _MAX_INLINED_COUNT_NODES)
        labels = {upper_bound: f"count[{number}]" for number, upper_bound in enumerate(long_bounds, 1)}
        named = Counter(
            {
                tuple(labels.get(factor, factor) for factor in product): coefficient
                for product, coefficient in products.items()
            }
        )
        formula = format_size(algebra.simplify_size(sum_products(named)))
        return formula, tuple(f"{label} = {format_size(upper_bound)}" for upper_bound, label in labels.items())

    def get_required_sizes(self, kind: Resource) -> frozenset[str]:
        return collect_free_names(self.sizes[kind] or 0)

    def evaluate_bound(self, kind: Resource, sizes: Mapping[str, int]) -> int | None:
        """Evaluate the bound; None if there is none, its value is too large, or it needs a size not in `sizes`."""
        with suppress(SpaceboundError):
            size = self.sizes[kind]
            return None if size is None else HugeValueEvaluator(sizes)(size)
        return None

    def list_failure_reasons(self, kind: Resource) -> tuple[FailureReason, ...]:
        causes = (count.cause for unit, counts in self.cost if unit == kind for count in counts)
        return tuple(FailureReason(*cause) for cause in dict.fromkeys(causes) if cause)


def is_expected_cost(program: Program, kind: Resource) -> bool:
    """Whether the bound on `kind` holds only in expectation over the coins: `random` uses rejection sampling."""
    return kind == "time" and any(identify_intrinsic(function) == "random" for function in program.functions)


@lru_cache(maxsize=64)
def compute_cost_bounds(program: Program, backends: Backend = Backend.ELIMINATION_AND_SMT) -> CostBounds:
    """Bound the costs of `program`. If `backends` is `Backend.ELIMINATION`, z3 is not queried about any loop."""
    return CostBounds(program, backends)
