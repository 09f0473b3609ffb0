"""Cost analysis: bound the steps, queries and passes of any run, bottom-up over the call graph.

A block costs one step per instruction, a branch the maximum over its paths, and a loop its body times its header count:

    a loop of 5 instructions whose header runs at most n times    costs    {("time", (Count(n),)): 5}
"""

from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from operator import or_

import attrs

from spacebound.machine.analysis.loops import Loop
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.instructions import OPCODES
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Function
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import apply, substitute_names
from spacebound.machine.sizes.polynomials import Polynomial, make_atom
from spacebound.proof.checker.counts import (
    BIT_LENGTH,
    FORMULA_VARIABLE,
    Cost,
    Count,
    derive_count,
    make_unbounded_count,
    multiply_cost,
    round_up_bound,
)
from spacebound.proof.checker.loop_bounds import LoopBounds
from spacebound.proof.checker.paths import get_symbols
from spacebound.proof.checker.prover import Backend, InferenceFactory, Prover
from spacebound.proof.checker.recursion_costs import bound_divide_and_conquer, compute_cycle_cost
from spacebound.proof.checker.solver import Solver
from spacebound.proof.checker.stacks import StackModel

# An intrinsic takes at most a + b * (the bit length of its last argument) steps. For `random`, this covers two draws.
INTRINSIC_STEPS = {"log": (5, 3), "log_star": (5, 15), "sqrt": (18, 7), "power": (5, 7), "random": (11, 10)}
MAX_PRODUCTS = 400

NO_MEASURE_MESSAGE = (
    "this loop is not proved to end; write `while ... decreases MEASURE:`, or count its iterations with `for`"
)

# Proposes ranking functions for the loops of a function.
type RankingInference = Callable[[LoopBounds, Function], None]


@attrs.frozen
class Summary:
    """The `cost` of one call. `arguments` maps each parameter to the symbol that stands for it in the counts."""

    cost: Cost
    arguments: Mapping[str, Polynomial] = attrs.Factory(dict)


def compute_program_cost(
    stack_model: StackModel, inference_factory: InferenceFactory, infer_rankings: RankingInference, backends: Backend
) -> Cost:
    analysis, algebra = ProgramAnalysis(stack_model.program), build_algebra(stack_model.program)
    summaries: dict[str, Summary] = {}
    with Solver() as solver:

        def create_prover(function: Function) -> Prover:
            return Prover(analysis, function, algebra, solver, inference_factory)

        for names in analysis.components:
            function = analysis.functions[names[0]]
            if (intrinsic := identify_intrinsic(function)) in INTRINSIC_STEPS:
                summaries[function.name] = _summarize_intrinsic(function, *INTRINSIC_STEPS[intrinsic], algebra)
                continue
            members = [
                _FunctionCostAnalysis(
                    analysis, analysis.functions[name], create_prover, summaries, infer_rankings, backends
                )
                for name in names
            ]
            cost, first_member = members[0].cost, members[0]
            if function.name in analysis.recursive:
                depths = [
                    recursion.max_depth
                    for recursion in stack_model.recursions
                    if {member.name for member in recursion.functions} == set(names)
                ]
                level_bounds = [round_up_bound(apply("+", depth, 1), algebra) for depth in depths]
                level_count = algebra.simplify_max(*level_bounds) if level_bounds else None
                partitioned_cost = len(names) == 1 and bound_divide_and_conquer(
                    first_member.prover, first_member.flow, cost, level_count, backends
                )
                cost = partitioned_cost or compute_cycle_cost(
                    [member.cost for member in members], level_count, function, algebra
                )
            if len(cost) > MAX_PRODUCTS:
                unbounded = make_unbounded_count(
                    function.location, f"the cost of `{function.name}` has over {MAX_PRODUCTS} terms"
                )
                cost = multiply_cost(Cost((unit, ()) for unit, _ in cost), unbounded)
            depends_on_arguments = any(count.term for _, counts in cost for count in counts)
            summaries |= dict.fromkeys(
                names, Summary(cost, first_member.prover.paths.arguments if depends_on_arguments else {})
            )
    return summaries[stack_model.program.functions[0].name].cost


def _summarize_intrinsic(function: Function, base_steps: int, steps_per_bit: int, algebra: Algebra) -> Summary:
    last_argument, value = function.arguments[-1], make_atom("last#0")
    max_bits = round_up_bound(substitute_names(BIT_LENGTH, {FORMULA_VARIABLE: last_argument.range.hi}), algebra)
    bit_count = Count(max_bits, BIT_LENGTH, value, location=function.location)
    cost = Cost({("time", ()): base_steps}) + multiply_cost(Cost({("time", ()): steps_per_bit}), bit_count)
    return Summary(cost, {last_argument.name: value})


class _FunctionCostAnalysis:
    """The cost of one call of `function`. A call within its own cycle counts only as 1 in the unit "calls"."""

    def __init__(
        self,
        analysis: ProgramAnalysis,
        function: Function,
        create_prover: Callable[[Function], Prover],
        summaries: Mapping[str, Summary],
        infer_rankings: RankingInference,
        backends: Backend,
    ) -> None:
        self.function, self.flow, self._create_prover = (
            function,
            analysis.function_analyses[function.name],
            create_prover,
        )
        self._summaries, self._backends = summaries, backends
        loops = self.flow.loops
        self._parent_headers = {loop.head: loop.parent_head for loop in loops if loop.parent_head is not None}
        self._loop_bounds = None
        if loops and all(loop.natural for loop in loops):
            self._loop_bounds = LoopBounds(self.prover, self._parent_headers)
            infer_rankings(self._loop_bounds, function)
        if loops and not self._loop_bounds:
            unbounded = make_unbounded_count(function.location, f"`{function.name}` jumps into the middle of a loop")
            self.cost = multiply_cost(sum(map(self._compute_block_cost, self.flow.blocks), Cost()), unbounded)
        else:
            self.cost, _ = self._compute_region_cost(None)

    @cached_property
    def prover(self) -> Prover:
        return self._create_prover(self.function)

    def _compute_region_cost(self, loop: Loop | None) -> tuple[Cost, Cost]:
        """Return the maximum path cost of one iteration of `loop`, or of the function, and the total amortized cost."""
        header, blocks = (loop.head, loop.blocks) if loop else (None, frozenset(self.flow.blocks))
        inner_loops = {child.head: child for child in self.flow.loops if child.parent_head == header}
        # The whole cost of an inner loop is attributed to its header.
        inner_blocks = {block for child in inner_loops.values() for block in child.blocks}
        path_costs: dict[int, Cost] = {}
        amortized, sinks = Cost(), set[int]()
        for block in (block for block in self.flow.blocks if block in blocks):
            block_cost = Cost() if block in inner_blocks else self._compute_block_cost(block)
            if block in inner_loops:
                block_cost, loop_amortized = self._compute_loop_cost(inner_loops[block])
                amortized += loop_amortized
            predecessors = [predecessor for predecessor in self.flow.predecessors[block] if predecessor in path_costs]
            path_costs[block] = (
                block_cost + reduce(or_, map(path_costs.__getitem__, predecessors)) if predecessors else block_cost
            )
            sinks = sinks.difference(predecessors) | {block}
        return reduce(or_, map(path_costs.__getitem__, sorted(sinks))), amortized

    def _compute_loop_cost(self, loop: Loop) -> tuple[Cost, Cost]:
        """Return the cost per entry of `loop`, and the amortized cost to add once per entry of the enclosing loop."""
        assert self._loop_bounds
        iteration_cost, inner_amortized = self._compute_region_cost(loop)
        if loop.head not in self._loop_bounds.loops:
            return iteration_cost + inner_amortized, Cost()
        location = self.function.code[loop.head].location
        if not (header_count := self._loop_bounds.header_counts.get(loop.head)):
            unbounded = make_unbounded_count(location, NO_MEASURE_MESSAGE)
            return multiply_cost(iteration_cost + inner_amortized, unbounded), Cost()
        header_count = attrs.evolve(header_count, location=location)
        amortized_bound = self._loop_bounds.amortized_bounds.get(loop.head)
        entry_cost = multiply_cost(iteration_cost, header_count)
        outer_count = self._loop_bounds.header_counts.get(self._parent_headers.get(loop.head, -1))
        if not amortized_bound or not outer_count:
            return entry_cost + inner_amortized, Cost()
        amortized = multiply_cost(iteration_cost, amortized_bound.initial_potential)
        increment_cost = multiply_cost(iteration_cost, Count(amortized_bound.potential_increment), outer_count)
        # The outer loop's last iteration need not reach the back edge, so the amortized bound does not cover it.
        return iteration_cost + inner_amortized, amortized + increment_cost + entry_cost

    def _compute_block_cost(self, block: int) -> Cost:
        cost = Cost()
        for position, instruction in self.flow.iter_instructions([block]):
            cost["time", ()] += 1
            counter = OPCODES[instruction.op].counter
            if counter and (counter.group == "queries" or counter.group == "passes"):
                cost[counter.group, ()] += 1
            if instruction.op == "call":
                summary = self._summaries.get(str(instruction.operands[1]))
                cost += self._compute_call_cost(summary, position) if summary else Cost({("calls", ()): 1})
        return cost

    def _compute_call_cost(self, summary: Summary, position: int) -> Cost:
        """Instantiate the callee's `summary` at the call at `position`, in terms of this function's arguments."""
        if not summary.arguments:
            return summary.cost
        if not (call := self.prover.paths.calls.get(position)):
            return Cost()
        substitution = {
            symbol: call.arguments[name].to_size()
            for name, term in summary.arguments.items()
            for symbol in get_symbols(term)
        }
        instantiated: dict[Count, Count] = {}
        for count in dict.fromkeys(count for _, counts in summary.cost for count in counts):
            instantiated[count] = count
            if count.term and count.upper_bound:
                term = self.prover.algebra.to_polynomial(substitute_names(count.term.to_size(), substitution))
                derived = derive_count(self.prover, count.formula, term, call.point, Backend.ELIMINATION) or Count(
                    count.upper_bound
                )
                upper_bound = self.prover.algebra.simplify_size(
                    apply("min", count.upper_bound, derived.upper_bound or count.upper_bound)
                )
                instantiated[count] = attrs.evolve(derived, upper_bound=upper_bound, location=count.location)
        cost = Cost()
        for (unit, counts), coefficient in summary.cost.items():
            cost += multiply_cost(Cost({(unit, ()): coefficient}), *(instantiated[count] for count in counts))
        return cost
