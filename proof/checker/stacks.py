"""Stack analysis: bound the size of every possible call stack by equations over the sizes.

If `main` calls `f` and `g`, and neither is recursive:

    stack[main] = (the bits of main's frame) + max(stack[f], stack[g])

Each equation refers only to earlier ones, so their total length is polynomial in the program's, for any call graph.
"""

from collections.abc import Iterable, Mapping

import attrs

from spacebound.machine.analysis.graph_algorithms import find_strong_components, is_cyclic
from spacebound.machine.ir.frame_layout import compute_address_bits
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Function, Program, Range, SourceLocation, Variable
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import Size, apply
from spacebound.proof.checker.measures import CallFact, CallFacts, derive_call_facts
from spacebound.proof.checker.prover import InferenceFactory
from spacebound.proof.checker.shrink_rates import bound_measure_level
from spacebound.proof.checker.sums import add_sizes, multiply_sizes, subtract_sizes

_ANY_ARGUMENTS_HINT = " for all arguments in their ranges; return early for any that cannot occur"


@attrs.frozen
class FailureReason:
    """A diagnostic that explains why a proof failed."""

    location: SourceLocation
    message: str


class ComputedSize(Variable):
    """A size that a Turing machine stores on a tape, whereas the RAM reads it at no cost in space."""


@attrs.frozen
class CallSite:
    caller: str
    callee: str
    location: SourceLocation
    fact: CallFact


@attrs.frozen
class FrameGroup:
    """`count` frames of one function, or `count` traversals of a cycle of several `functions`."""

    functions: tuple[str, ...]
    count: Size = 1


@attrs.frozen
class StackCase:
    """If `guard` holds, the stack can contain `frames`, which take `bits`, followed by any one of `callee_stacks`."""

    frames: tuple[FrameGroup, ...]
    bits: Size
    callee_stacks: tuple[str, ...] = ()
    guard: Size = 1

    @property
    def size(self) -> Size:
        return multiply_sizes(self.guard, add_sizes([self.bits, make_max(self.callee_stacks)]))


@attrs.frozen
class Recursion:
    """A cycle of `functions`, which the stack traverses at most `max_depth` times from some entry.

    If it `has_variable_decrease`, the measure falls by varying amounts, and the bound assumes only 1 per traversal.
    """

    functions: tuple[Function, ...]
    max_depth: Size
    has_variable_decrease: bool


def make_max(sizes: Iterable[Size]) -> Size:
    distinct = tuple(dict.fromkeys(sizes)) or (0,)
    return distinct[0] if len(distinct) == 1 else apply("max", *distinct)


@attrs.frozen(eq=False)
class StackModel:
    """No run of `program` uses more than `peak` bits, unless there are `failure_reasons`.

    `equations` define the names in `peak`. `cases` lists the cases of each stack, and `root` names the stack of `main`.
    `shapes` has the cell count and bit width of each counted variable.
    `catalyst_bits` has the size of each catalyst, which `peak` excludes.
    """

    program: Program
    peak: Size
    equations: Mapping[str, Size]
    cases: Mapping[str, list[StackCase]]
    root: str
    shapes: Mapping[Variable, tuple[Size, Size]]
    catalyst_bits: Mapping[Variable, Size]
    reachable_functions: tuple[Function, ...]
    recursions: tuple[Recursion, ...]
    failure_reasons: tuple[FailureReason, ...]
    unit: str


def compute_bit_width(range_: Range, algebra: Algebra) -> Size:
    """Return `Bounds.width` of `range_` as an expression. The bit length of x is log(x + 1)."""
    lo, hi = range_.lo, range_.hi
    unsigned = algebra.prove_nonnegative(lo)
    magnitudes = [
        hi,
        lo,
        *(apply("-", 0, endpoint) for endpoint in (hi, lo) if not algebra.prove_nonnegative(endpoint)),
    ]
    magnitude = algebra.simplify_size(apply("+", algebra.simplify_max(*magnitudes), 1))
    return add_sizes(
        [apply("log", magnitude), 0 if unsigned else 1 if algebra.prove_at_most(lo, -1) else apply("<", lo, 0)]
    )


def build_stack_model(program: Program, inference_factory: InferenceFactory, padding: int = 0) -> StackModel:
    """Analyze `program`. `padding` widens each register, cell and address, and makes arrays nonempty, as on a tape."""
    algebra = build_algebra(program)
    builder = _StackModelBuilder(program, algebra, derive_call_facts(program, algebra, inference_factory), padding)
    peak = add_sizes([builder.address_bits, builder.sum_bits(program.charged_globals), builder.root])
    catalyst_bits = {variable: builder.sum_bits([variable]) for variable in program.catalysts}
    results = tuple(builder.reachable_functions), tuple(builder.recursions), tuple(builder.failure_reasons)
    unit = "cells" if padding else "bits"
    return StackModel(
        program, peak, builder.equations, builder.cases, builder.root, builder.shapes, catalyst_bits, *results, unit
    )


class _StackModelBuilder:
    def __init__(self, program: Program, algebra: Algebra, facts: CallFacts, padding: int) -> None:
        self.algebra, self._padding = algebra, padding
        self.shapes: dict[Variable, tuple[Size, Size]] = {}
        self.address_bits = compute_address_bits(program) + padding
        self.equations: dict[str, Size] = {}
        self.cases: dict[str, list[StackCase]] = {}
        self.recursions: dict[Recursion, None] = {}
        self.failure_reasons: dict[FailureReason, None] = {}
        self._functions = {function.name: function for function in program.functions}
        self._entry_name = program.functions[0].name
        self._call_sites = {function.name: _list_call_sites(function, facts) for function in program.functions}
        # The name of each stack, by its bottom function and, if that is recursive, the upper bound on its measure.
        self._stack_names: dict[tuple[str, Size | None], str] = {}
        self._recursive_functions: set[str] = set()
        # Unlike the call graph, this omits the calls that are proved unreachable.
        callees = {name: [call.callee for call in calls] for name, calls in self._call_sites.items()}
        components = find_strong_components([self._entry_name], callees.__getitem__)
        self.reachable_functions = [self._functions[name] for component in reversed(components) for name in component]
        entries: dict[str, list[CallSite]] = {function.name: [] for function in self.reachable_functions}
        for component in map(set, components):
            calls = (call for name in sorted(component) for call in self._call_sites[name])
            for call in (call for call in calls if call.callee not in component):
                entries[call.callee].append(call)
        for names in components:
            if is_cyclic(names, callees.__getitem__):
                self._add_cycle(sorted(names), [call for name in names for call in entries[name]])
            else:
                case = StackCase(
                    (FrameGroup((names[0],)),),
                    self._compute_frame_bits(names[0]),
                    self._list_callee_stacks(self._call_sites[names[0]]),
                )
                self._add_stack(names[0], None, [case])
        self.root = self._stack_names[self._entry_name, None]

    def sum_bits(self, variables: Iterable[Variable]) -> Size:
        return add_sizes(multiply_sizes(*self._compute_shape(variable)) for variable in variables)

    def _compute_shape(self, variable: Variable) -> tuple[Size, Size]:
        if variable not in self.shapes:
            index_range = variable.index_range
            min_cells = 1 if self._padding else 0
            cell_count = (
                self.algebra.simplify_max(min_cells, apply("+", apply("-", index_range.hi, index_range.lo), 1))
                if index_range
                else 1
            )
            width = add_sizes([compute_bit_width(variable.range, self.algebra), self._padding])
            self.shapes[variable] = cell_count, width
        return self.shapes[variable]

    def _compute_frame_bits(self, name: str) -> Size:
        stored = self._functions[name].stored_variables
        mark = 1 if self._padding and not stored else 0  # On a tape, even a frame without variables has a mark.
        return add_sizes([self.sum_bits(stored), mark, 0 if name == self._entry_name else self.address_bits])

    def _add_equation(self, name: str, size: Size) -> str:
        self.equations[name] = size
        return name

    def _get_stack_key(self, call: CallSite) -> tuple[str, Size | None]:
        measure = call.fact.callee_measure
        return call.callee, measure.hi if measure and call.callee in self._recursive_functions else None

    def _list_callee_stacks(self, calls: Iterable[CallSite]) -> tuple[str, ...]:
        # A callee has no stack only if its analysis failed.
        return tuple(
            dict.fromkeys(self._stack_names[key] for key in map(self._get_stack_key, calls) if key in self._stack_names)
        )

    def _add_stack(self, function: str, max_measure: Size | None, cases: list[StackCase]) -> None:
        name = f"stack[{function}]" if max_measure is None else f"stack[{function} from {max_measure}]"
        self._stack_names[function, max_measure], self.cases[name] = name, cases
        self._add_equation(name, make_max(case.size for case in cases))

    def _add_cycle(self, names: list[str], entries: list[CallSite]) -> None:
        """Add a cycle's stacks. The calls that lower the measure split each into segments of calls that keep it."""
        self._recursive_functions.update(names)
        members = set(names)
        calls = [call for name in names for call in self._call_sites[name]]
        internal_calls = [call for call in calls if call.callee in members]
        exits = [call for call in calls if call.callee not in members]
        preserving_callers: dict[str, list[str]] = {name: [] for name in names}
        for call in (call for call in internal_calls if call.fact.measure_change == "keeps"):
            preserving_callers[call.callee].append(call.caller)
        order = find_strong_components(names, preserving_callers.__getitem__)
        if reasons := self._find_failure_reasons(internal_calls, entries, exits, order):
            self.failure_reasons |= dict.fromkeys(reasons)
            return
        segments: dict[str, str] = {}
        for (name,) in order:
            prefix_bits = make_max(segments[caller] for caller in preserving_callers[name])
            segments[name] = self._add_equation(
                f"run[{name}]", add_sizes([self._compute_frame_bits(name), prefix_bits])
            )
        decreasing_calls = [call for call in internal_calls if call.fact.measure_change == "lowers"]
        traversal_bits = self._add_equation(
            f"trip[{names[0]}]", make_max(segments[call.caller] for call in decreasing_calls)
        )

        # The cycle's last frame is the top of the stack or calls out of the cycle. Its measure has a lower bound.
        final_frames: dict[tuple[str, Size], list[CallSite]] = {}
        for call in exits:
            final_frames.setdefault((call.caller, _require_range(call.fact.caller_measure).lo), []).append(call)
        for call in internal_calls:
            min_measure = _require_range(call.fact.callee_measure).lo
            if not any(
                name == call.callee and self.algebra.prove_at_most(lower_bound, min_measure)
                for name, lower_bound in final_frames
            ):
                final_frames[call.callee, min_measure] = []
        functions = tuple(self._functions[name] for name in names)
        has_variable_decrease = any(
            call.fact.has_variable_decrease and not call.fact.shrink_rate for call in decreasing_calls
        )
        entry_keys = dict.fromkeys((call.callee, _require_range(call.fact.callee_measure).hi) for call in entries)
        for first, max_measure in entry_keys:
            cases = []
            for (last, min_measure), exit_calls in final_frames.items():
                depth, guard = self._bound_recursion_depth(max_measure, min_measure, decreasing_calls)
                self.recursions[Recursion(functions, depth, has_variable_decrease)] = None
                frames: tuple[FrameGroup, ...] = (FrameGroup(tuple(names), depth), FrameGroup((last,)))
                bits = add_sizes([multiply_sizes(depth, traversal_bits), segments[last]])
                if len(names) == 1:
                    count = add_sizes([depth, 1])
                    frames, bits = (FrameGroup((last,), count),), multiply_sizes(count, traversal_bits)
                cases.append(StackCase(frames, bits, self._list_callee_stacks(exit_calls), guard))
            if not any(case.guard == 1 and case.frames[-1].functions == (first,) for case in cases):
                cases.append(StackCase((FrameGroup((first,)),), self._compute_frame_bits(first)))
            self._add_stack(first, max_measure, cases)

    def _bound_recursion_depth(
        self, max_measure: Size, min_measure: Size, decreasing_calls: list[CallSite]
    ) -> tuple[Size, Size]:
        """Bound the number of `decreasing_calls` from `max_measure` to `min_measure`; return it and the guard."""
        algebra, decrease = self.algebra, subtract_sizes(max_measure, min_measure)
        guard = 1 if algebra.prove_nonnegative(decrease) else apply(">=", max_measure, min_measure)
        rates = [call.fact.shrink_rate for call in decreasing_calls if call.fact.shrink_rate]

        def bound_level(measure: Size) -> Range:
            """Never falls as the measure rises, and is lowered by each of the calls."""
            # If the measure has few values, a decrease of 1 per call gives the better bound.
            if len(rates) < len(decreasing_calls) or (
                isinstance(decrease, int) and decrease < max(rate.divisor for rate in rates)
            ):
                return Range(measure, measure)
            return Range(*map(algebra.simplify_size, bound_measure_level(rates, measure)))

        max_level, min_level = bound_level(max_measure).hi, bound_level(min_measure).lo
        # However far the last call decreases the measure, its caller's measure has a lower bound.
        if all(call.fact.caller_measure for call in decreasing_calls):
            caller_minimums = (_require_range(call.fact.caller_measure).lo for call in decreasing_calls)
            min_caller_level = bound_level(algebra.simplify_min(*caller_minimums)).lo
            if not algebra.prove_at_most(subtract_sizes(min_caller_level, 1), min_level):
                final_level = algebra.simplify_max(subtract_sizes(min_caller_level, 1), min_level)
                return algebra.simplify_max(0, subtract_sizes(max_level, final_level)), guard
        return subtract_sizes(max_level, min_level), guard

    def _find_failure_reasons(
        self, internal_calls: list[CallSite], entries: list[CallSite], exits: list[CallSite], order: list[list[str]]
    ) -> list[FailureReason]:
        functions = [self._functions[name] for component in order for name in component]
        if unmeasured := [function for function in functions if function.measure is None]:
            return [
                FailureReason(function.location, f"`{function.name}` is recursive and has no `decreases` measure")
                for function in unmeasured
            ]
        reasons = []
        component_indices = {name: index for index, component in enumerate(order) for name in component}
        for call in internal_calls:
            subject = f"this call of `{call.callee}`"
            if call.fact.measure_change is None:
                message = f"{subject} is not proved to lower the `decreases` measure{_ANY_ARGUMENTS_HINT}"
                reasons.append(FailureReason(call.location, message))
            elif (
                call.fact.measure_change == "keeps" and component_indices[call.caller] == component_indices[call.callee]
            ):
                reasons.append(
                    FailureReason(call.location, f"{subject} is on a cycle that is not proved to lower its measure")
                )
        unbounded = [(call, call.callee) for call in (*entries, *internal_calls) if not call.fact.callee_measure]
        unbounded += [(call, call.caller) for call in exits if not call.fact.caller_measure]
        return reasons or [
            FailureReason(call.location, f"no bound is proved on the measure of `{name}` here")
            for call, name in unbounded
        ]


def _require_range(measure: Range | None) -> Range:
    assert measure, "`_find_failure_reasons` must reject a measure without a range"
    return measure


def _list_call_sites(function: Function, facts: CallFacts) -> list[CallSite]:
    calls = [
        CallSite(
            function.name,
            str(instruction.operands[1]),
            instruction.location,
            facts.get((function.name, position), CallFact()),
        )
        for position, instruction in enumerate(function.code)
        if instruction.op == "call"
    ]
    return [call for call in calls if call.fact.is_reachable]
