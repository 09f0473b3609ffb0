"""The proved bound on a program's peak space, formatted as a formula or evaluated at given sizes."""

from collections.abc import Mapping
from functools import cached_property, lru_cache

import attrs

from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Program
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import Apply, Size, apply, collect_free_names, format_size, substitute_names
from spacebound.machine.sizes.polynomials import count_nodes
from spacebound.proof.checker.stacks import FrameGroup, build_stack_model, make_max
from spacebound.proof.checker.sums import collect_terms, split_terms
from spacebound.proof.huge_values import HugeValueEvaluator
from spacebound.proof.inference.strategy import StagedSearch

# A formula of up to `MAX_INLINED_NODES` nodes is one expression. A longer one inlines only its shortest equations.
MAX_INLINED_NODES = 400
_MAX_INLINED_PART_NODES = 12
_MAX_COMPARED_CASES = 8


class SpaceBound:
    """The space bound of `program`. If there are `failure_reasons`, a recursion has no proved depth and no bound."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.stack_model = build_stack_model(program, StagedSearch)
        self.failure_reasons = self.stack_model.failure_reasons

    @cached_property
    def required_sizes(self) -> frozenset[str]:
        """The sizes on which the bound depends."""
        equations = self.stack_model.equations
        return (
            frozenset()
            .union(*map(collect_free_names, [self.stack_model.peak, *equations.values()]))
            .difference(equations)
        )

    def evaluate_bits(self, sizes: Mapping[str, int]) -> int | None:
        """Evaluate the bound, if any. `sizes` must satisfy the parameters' ranges and the `require` lines."""
        return None if self.failure_reasons else self._solve_equations(sizes)(self.stack_model.peak)

    def find_peak_stack(self, sizes: Mapping[str, int]) -> list[FrameGroup]:
        """Return the call stack that attains the bound at `sizes`, outermost frames first."""
        evaluate, frames = self._solve_equations(sizes), list[FrameGroup]()
        stack_names: tuple[str, ...] = () if self.failure_reasons else (self.stack_model.root,)
        while stack_names:
            case = max(self.stack_model.cases[max(stack_names, key=evaluate)], key=lambda case: evaluate(case.size))
            frames += [group for group in case.frames if evaluate(group.count)]
            stack_names = case.callee_stacks
        return frames

    @property
    def formula(self) -> str | None:
        """The bound as a size expression. For a large program it has named parts, which `definitions` lists."""
        return None if self.failure_reasons else self._formatted[0]

    @property
    def definitions(self) -> tuple[str, ...]:
        return () if self.failure_reasons else self._formatted[1]

    @cached_property
    def _formatted(self) -> tuple[str, tuple[str, ...]]:
        inliner = _FormulaInliner(self.stack_model.equations, build_algebra(self.program))
        inlined, named = inliner.inline_equations(MAX_INLINED_NODES)
        if named:
            inlined, named = inliner.inline_equations(_MAX_INLINED_PART_NODES)
        definitions = tuple(f"{name} = {format_size(size)}" for name, size in reversed(named.items()))
        return format_size(inliner.expand_size(self.stack_model.peak, inlined)), definitions

    def _solve_equations(self, sizes: Mapping[str, int]) -> HugeValueEvaluator:
        evaluator = HugeValueEvaluator(sizes)
        for name, size in self.stack_model.equations.items():
            evaluator.values[name] = evaluator(size)
        return evaluator


@attrs.frozen
class _FormulaInliner:
    equations: Mapping[str, Size]
    algebra: Algebra

    def inline_equations(self, max_nodes: int) -> tuple[dict[str, Size], dict[str, Size]]:
        """Expand the equations; return those of at most `max_nodes` nodes, which are inlined, and the others."""
        inlined: dict[str, Size] = {}
        named: dict[str, Size] = {}
        for name, size in self.equations.items():
            expanded = self.expand_size(size, inlined)
            (inlined if count_nodes(expanded) <= max_nodes else named)[name] = expanded
        return inlined, named

    def expand_size(self, size: Size, inlined: Mapping[str, Size]) -> Size:
        return collect_terms(self._substitute_and_prune(size, inlined))

    def _substitute_and_prune(self, size: Size, inlined: Mapping[str, Size]) -> Size:
        """Substitute `inlined` into `size`, and drop the dominated operands of each `max` over stacks."""
        if not isinstance(size, Apply) or not collect_free_names(size) & self.equations.keys():
            return substitute_names(size, inlined)
        cases = [self._substitute_and_prune(operand, inlined) for operand in size.operands]
        if size.op != "max":
            return Apply(size.op, tuple(cases))
        cases = list(dict.fromkeys(map(collect_terms, cases)))
        if len(cases) <= _MAX_COMPARED_CASES:
            for case in list(cases):
                if any(other != case and self._dominates_size(other, case) for other in cases):
                    cases.remove(case)
        return make_max(cases)

    def _dominates_size(self, large: Size, small: Size) -> bool:
        is_expanded = not (collect_free_names(large) | collect_free_names(small)) & self.equations.keys()
        difference = split_terms(apply("-", large, small))
        return (
            is_expanded
            and min(difference.values(), default=0) >= 0
            and all(map(self.algebra.prove_nonnegative, difference))
        )


@lru_cache(maxsize=64)
def compute_space_bound(program: Program) -> SpaceBound:
    return SpaceBound(program)
