"""Finding the loops that can run a word at a time, in any program's RAM instructions.

A trip is plain if it only makes tests (of edges, tabulated calls, array cells and the index), adds to counters and
raises the index by one. A loop's plan is the tree of its tests, with what a trip costs at each plain leaf. Any other
trip is left to ordinary code, so a plan never has to cover the whole loop.
"""

from collections import Counter
from collections.abc import Callable, Iterator

import attrs

from spacebound.machine.analysis.induction_variables import find_incremented_registers
from spacebound.machine.analysis.loops import Loop
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.jit.memo.columns import MOST_SITES
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.passes.paths import Leaves, LoopContext, NeedsAnswer, NotInlinable, Path
from spacebound.machine.jit.passes.symbols import (
    STEADY,
    Edge,
    NotACounter,
    NotAnExtreme,
    Rivals,
    Site,
    Test,
    Unsupported,
)
from spacebound.machine.jit.runtime.inputs import GraphShape

_MOST_PATHS = 100

# A path with d tests can put 2**d products in a polynomial.
_MOST_TESTS, _MOST_VARYING_TESTS = 8, 5

# The answers to an extreme's test are kept, a bit for each trip.
_MOST_RIVALS = 2**22
_ONE_ANSWER_REPLACES = ({(0, False), (1, True)}, {(0, True), (1, False)})


@attrs.frozen
class Fork:
    test: Test
    no: Tree
    yes: Tree


# A leaf is a plain path, None for any other, or a truth value in the trees that `LoopPlan.where` makes.
type Tree = Fork | Path | bool | None

# The coefficient of each product of tests.
type Polynomial = dict[frozenset[Test], int]


def nodes(tree: Tree) -> Iterator[Tree]:
    yield tree
    if isinstance(tree, Fork):
        yield from nodes(tree.no)
        yield from nodes(tree.yes)


def tests_in(tree: Tree) -> list[Test]:
    return list(dict.fromkeys(node.test for node in nodes(tree) if isinstance(node, Fork)))


def assuming_not(tree: Tree, test: Test) -> Tree:
    if not isinstance(tree, Fork):
        return tree
    no = assuming_not(tree.no, test)
    return no if tree.test == test else _fork(tree.test, no, assuming_not(tree.yes, test))


def is_steady(tree: Tree) -> bool:
    return all(isinstance(test, STEADY) for test in tests_in(tree))


def _fork(test: Test, no: Tree, yes: Tree) -> Tree:
    return no if no == yes else Fork(test, no, yes)


class LoopPlan:
    """With a `gap`, the plan is only for the trips that find no such edge."""

    def __init__(self, loop: Loop, index: str, tree: Tree, gap: Edge | None = None) -> None:
        self.loop, self.index, self.tree, self.gap = loop, index, tree, gap
        self.paths = [node for node in nodes(tree) if isinstance(node, Path)]
        self.tests = tests_in(tree)
        self.scratched = {name for path in self.paths for name in path.scratched}
        self.sites = list(dict.fromkeys(site for path in self.paths for site in path.sites))

    def always_calls(self, site: Site) -> bool:
        return all(site in path.sites for path in self.paths)

    def between_neighbours(self) -> LoopPlan | None:
        """The plan for the gaps in a list of neighbours, if all the trips in a gap do the same."""
        for edge in (test for test in self.tests if isinstance(test, Edge)):
            plan = LoopPlan(self.loop, self.index, assuming_not(self.tree, edge), edge)
            weighs = any(gain.weight for path in plan.paths for gain in path.gains.values())
            alike = is_steady(plan.tree) and not weighs and not plan.sites
            if alike and any(edge in path.answers for path in plan.paths):
                return plan
        return None

    def where(self, holds: Callable[[Path | None], bool]) -> Tree:
        def select(tree: Tree) -> Tree:
            if isinstance(tree, Fork):
                return _fork(tree.test, select(tree.no), select(tree.yes))
            return holds(tree if isinstance(tree, Path) else None)

        return select(self.tree)

    def unplain(self) -> Tree:
        return self.where(lambda path: path is None)

    def calling(self, site: Site) -> Tree:
        return self.where(lambda path: path is not None and site in path.sites)

    def asking(self, test: Test) -> Tree:
        return self.where(lambda path: path is not None and test in path.answers)

    def total(self, amount: Callable[[Path], int]) -> Polynomial:
        """A trip's `amount` as a polynomial in its tests. It is right for plain trips, and says nothing of others."""

        def expand(tree: Tree) -> Polynomial:
            if isinstance(tree, Path):
                return {frozenset(): amount(tree)}
            assert isinstance(tree, Fork)
            if tree.no is None or tree.yes is None:
                return expand(tree.no or tree.yes)
            no = expand(tree.no)
            terms = Counter(no)
            for sign, branch in ((1, expand(tree.yes)), (-1, no)):
                for product, coefficient in branch.items():
                    terms[product | {tree.test}] += sign * coefficient
            return {product: coefficient for product, coefficient in terms.items() if coefficient}

        return expand(self.tree)


def _explore(context: LoopContext, with_extremes: bool) -> LoopPlan:
    budget = iter(range(_MOST_PATHS))
    consulted: set[str] = set()

    def explore(answers: dict[Test, int]) -> Tree:
        varying = sum(not isinstance(test, STEADY) for test in answers)
        if len(answers) > _MOST_TESTS or varying > _MOST_VARYING_TESTS or next(budget, None) is None:
            return None
        path = Path(context, answers)
        try:
            path.run()
        except NeedsAnswer as pending:
            test = pending.test
            return _fork(test, explore({**answers, test: 0}), explore({**answers, test: 1}))
        except NotACounter as failure:
            consulted.add(failure.register)
            return None
        except Leaves, Unsupported:
            return None
        return path

    while True:
        budget = iter(range(_MOST_PATHS))
        try:
            plan = LoopPlan(context.loop, context.index, explore({}))
            # Any other register that is consulted may change rarely, and be fixed on the trips between.
            gains = (gain for path in plan.paths for gain in path.gains.values())
            held = consulted - context.held - {gain.register for gain in gains if gain.span != (0, 0)}
            if not held:
                _check_extremes(plan, context.extremes)
                return plan
        except NotInlinable as failure:
            context.not_inlined.add(failure.callee)
        except NotAnExtreme as failure:
            context.extremes.remove(failure.register)
        else:
            context.held |= held
            context.extremes |= held if with_extremes else set()


def _check_extremes(plan: LoopPlan, extremes: set[str]) -> None:
    """Each has one test, of which one answer always replaces it. No call, and no end of a stretch, hangs on that."""
    for register in sorted(extremes):
        tests = {test for path in plan.paths for test in path.answers if isinstance(test, Rivals)}
        if len(own := [test for test in tests if test.register == register]) != 1:
            raise NotAnExtreme(register)
        asking = [path for path in plan.paths if own[0] in path.answers]
        if {(path.answers[own[0]], own[0] in path.replaced) for path in asking} not in _ONE_ANSWER_REPLACES:
            raise NotAnExtreme(register)
        trees = [plan.unplain(), *map(plan.calling, plan.sites), *map(plan.asking, tests)]
        if any(own[0] in tests_in(tree) for tree in trees):
            raise NotAnExtreme(register)


def plan_loops(
    layout: ProgramLayout, calls: ProgramAnalysis, name: str, tabular: set[str], graph: GraphShape, options: JitOptions
) -> dict[int, LoopPlan]:
    """The plans for a function's loops, by head. The `tabular` functions can have summaries."""
    frame, flow, plans = layout.frames[name], calls.function_analyses[name], {}
    for loop in flow.loops:
        # A loop that runs only once would never use the summaries that it has gathered.
        once = frame is layout.entry_frame and loop.parent_head is None
        for index in (frame.visible_slots[name] for name in find_incremented_registers(flow, loop)[:2] if loop.natural):
            if (
                index.bounds.value_count < options.min_vectorized_trip_count
                or max(-index.bounds.lo, index.bounds.hi) >= 2**32
            ):
                continue
            context = LoopContext(layout, calls, frame, loop, index.name, set() if once else tabular)
            plan = _explore(context, with_extremes=graph.dense and index.bounds.hi <= _MOST_RIVALS)
            # Between neighbours, any other edge is found by searching a list.
            if not graph.dense and not (graph.has_long_lists and sum(isinstance(t, Edge) for t in plan.tests) > 1):
                plan = plan.between_neighbours() or plan
            in_bulk = plan.gap or not is_steady(plan.tree) or any(s.indexed for s in plan.sites)
            if in_bulk and len(plan.sites) <= MOST_SITES:
                plans[loop.head] = plan
                break
    return plans
