"""Decide a claim about time, queries or passes: n must be unbounded, and each product of counts O(growth)."""

from collections import Counter
from collections.abc import Iterator

from spacebound.machine.ir.program import Program
from spacebound.machine.sizes.claims import Claim
from spacebound.machine.sizes.expressions import Size, apply
from spacebound.proof.checker.bound_terms import BoundTerm, list_bound_terms
from spacebound.proof.checker.claims import Assumptions, Witness, is_witness
from spacebound.proof.checker.counts import Cost, collect_products, multiply_bounds
from spacebound.proof.checker.growth.decision import is_big_o
from spacebound.proof.checker.stacks import StackModel

_WORD_BITS = apply("max", 1, apply("log", "n"))
_QUADRATIC_OPCODES = ("mul", "div", "mod")


class CostClaim:
    """`maximal_products` are those that divide no other. Every factor is at least 1, so they determine the growth."""

    def __init__(self, program: Program, cost: Cost, claim: Claim) -> None:
        self.assumptions = Assumptions(program, claim)
        products = collect_products(cost, claim.kind)
        self.is_bounded = products is not None
        factors = {upper_bounds: Counter(upper_bounds) for upper_bounds in products or ()}
        self.maximal_products = [
            product for product, multiset in factors.items() if not any(multiset < other for other in factors.values())
        ]

    def is_proved(self, witness: Witness) -> bool:
        if not self.is_bounded or not is_witness(witness, self.assumptions.runnable_domain, self.assumptions.unknowns):
            return False
        return self.find_excess_product(self.assumptions.growth) is None

    def find_wide_registers(self, stack_model: StackModel) -> Iterator[BoundTerm]:
        """Yield the registers that invalidate a proved time claim if a step on w words of log(n) bits costs w, not 1.

        The step costs w**2 if the register is an operand of a multiplication or a division.
        """
        code = (instruction for function in stack_model.reachable_functions for instruction in function.code)
        multiplied_operands = {
            name for instruction in code if instruction.op in _QUADRATIC_OPCODES for name in instruction.operands
        }
        for bound_term in list_bound_terms(stack_model):
            exponent = 2 if bound_term.variable.name in multiplied_operands else 1
            estimates = bound_term.width_estimates
            if not any(all(self._is_width_within_claim(width, exponent) for width in widths) for widths in estimates):
                yield bound_term

    def _is_width_within_claim(self, width: Size, exponent: int) -> bool:
        if is_big_o(width, _WORD_BITS, self.assumptions.domain):
            return True
        step_cost = apply("**", apply("+", apply("//", width, _WORD_BITS), 1), exponent)
        costs = (multiply_bounds((*upper_bounds, step_cost)) for upper_bounds in self.maximal_products)
        return all(self.assumptions.is_within_growth(cost, self.assumptions.growth) for cost in costs)

    def find_excess_product(self, growth: Size) -> tuple[Size, ...] | None:
        """Return a product that is not proved to be O(`growth`), if there is one."""
        excess = (
            product
            for product in self.maximal_products
            if not self.assumptions.is_within_growth(multiply_bounds(product), growth)
        )
        return next(excess, None)
