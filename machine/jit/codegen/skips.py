"""Code at the head of a planned loop that does a whole stretch of plain trips at once, with every count exact.

It changes nothing until it knows that the stretch breaks no range or limit and sets no new peak. Otherwise, and for the
trip that ends the stretch, the loop's ordinary code runs.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce

from spacebound.machine.jit.codegen.edge_sums import Costs, EdgeSums, assuming, corrected_at_edges
from spacebound.machine.jit.codegen.frames import Bill, Calls, Frame
from spacebound.machine.jit.codegen.stretches import StretchFinder
from spacebound.machine.jit.codegen.weights import inputs_of
from spacebound.machine.jit.kernels import column_sums
from spacebound.machine.jit.kernels import matvec as products
from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.integers import BoundedInteger
from spacebound.machine.jit.llvm.ir import Pointer, Word
from spacebound.machine.jit.llvm.masked_reductions import IterationRange, MaskedSum, SparseIterationRange
from spacebound.machine.jit.memo.run_columns import RunColumn
from spacebound.machine.jit.passes.plan import LoopPlan, Polynomial, Tree, tests_in
from spacebound.machine.jit.passes.symbols import STEADY, Edge, Returns, Rivals, Site, Test, Varying

# After a stretch shorter than this, the next attempt waits twice as long as the last did.
_WORTHWHILE = 8

_MOST_PRODUCT_LIMBS = 32


class LoopSkip:
    def __init__(self, frame: Frame, plan: LoopPlan) -> None:
        self.frame, self.plan = frame, plan
        self._next_attempt, self._wait = frame.code.declare_local(0), frame.code.declare_local(1)

    def restart(self) -> None:
        self._next_attempt.set(1)
        self._wait.set(1)

    def emit(self) -> None:
        frame, code = self.frame, self.frame.code
        index = frame.variables.read(self.plan.index).to_word()
        with code.if_then(index >= self._next_attempt.value):
            done = code.declare_local(0)
            with code.breakable_block() as give_up:
                attempt = Attempt(frame, self.plan, index - 1, give_up)
                attempt.check_guards()
                done.set(attempt.skip())
            self._wait.set((done.value < _WORTHWHILE).select(self._wait.value * 2, 1))
            self._next_attempt.set(index + done.value + (self._wait.value >> 1).max(1))
        frame.numbers.release_scratch()


class Attempt(StretchFinder):
    """Adds up what the stretch changes and costs."""

    _edge_sums: EdgeSums | None = None

    def skip(self, latest_stop: Word | None = None) -> Word:
        """Returns the number of trips done."""
        self._find(latest_stop)
        self._apply()
        return self.stop - self.start

    def _shortcut(self, product: tuple[Test, ...]) -> Word | None:
        """The number of trips that pass all these tests, where that is known without a pass over their bits."""
        edges, calls = ([test for test in product if isinstance(test, kind)] for kind in (Edge, Returns))
        if len(calls) != 1 or len(product) != 1 + len(edges) or not (run := self._run(calls[0])):
            return None
        column, opened = run
        if not edges:
            return column.count_true(opened, self.start, self.stop)
        if len(edges) > 1 or not column_sums.applies_to(self.unit.inputs.shape, self.unit.options):
            return None
        edge, call = edges[0], calls[0]
        assert isinstance(edge, Edge) and isinstance(call, Returns)
        key = [argument.to_word() for argument in self._fixed_arguments(call.site)]
        sums = column_sums.DegreesIntoSet(self.unit.inputs, self.unit.memory, self.unit.options)
        vertex = self.value(edge.vertex).to_word()
        return sums.count(self.code, key, column.values(opened), vertex, self._masks[edge], self.start, self.stop)

    def _totals(self, polynomials: list[Polynomial]) -> list[Word]:
        def varying(product: frozenset[Test]) -> tuple[Test, ...]:
            return tuple(test for test in self.plan.tests if test in product and not isinstance(test, STEADY))

        products = [*filter(None, dict.fromkeys(varying(each) for polynomial in polynomials for each in polynomial))]
        counts: dict[tuple[Test, ...], Word] = {(): self.stop - self.start}
        counts |= {product: count for product in products if (count := self._shortcut(product)) is not None}
        products = [product for product in products if product not in counts]

        def masks(products: list[tuple[Test, ...]], k: Word) -> list[Word]:
            return [reduce(operator.and_, (self._masks[test](k) for test in product)) for product in products]

        by_edge: dict[Test | None, list[tuple[Test, ...]]] = {}
        for product in products:
            by_edge.setdefault(next((test for test in product if test in self._lists), None), []).append(product)
        for edge, group in by_edge.items():
            counts |= zip(
                group, self._positions(self.start, self.stop, edge).count_set_bits(partial(masks, group)), strict=True
            )
        if not products:
            # Only the ordinary trip after the stretch will read the row.
            for row in self._rows_ahead(8):
                row.offset_by(self.stop >> 6).prefetch()

        def term(product: frozenset[Test], coefficient: int) -> Word:
            steady = (self._masks[test](self.start) for test in product if isinstance(test, STEADY))
            return reduce(operator.and_, steady, counts[varying(product)]) * coefficient

        return [sum((term(*item) for item in polynomial.items()), self.code.make_word(0)) for polynomial in polynomials]

    def _apply(self) -> None:
        frame, plan = self.frame, self.plan
        counters = frame.convention.counters
        registers = list(dict.fromkeys(name for path in plan.paths for name in path.gains))
        fixed_sites = [site for site in plan.sites if not site.indexed]
        amounts: list[Callable[..., int]] = [lambda path, key=key: path.counts[key] for key in counters]
        amounts += [lambda path, key=key: path.gain(key).delta for key in registers]
        amounts += [lambda path, key=key: path.sites.count(key) for key in fixed_sites]
        keys = [*(("count", counter) for counter in counters), *registers, *fixed_sites]
        totals = dict(zip(keys, self._totals([plan.total(amount) for amount in amounts]), strict=True))
        self._edge_sums = self._open_edge_sums(registers)
        finals = {name: self._final(name, totals[name]) for name in registers} | self._extremes
        self._check_unchanged(set(registers))

        own = {counter: totals["count", counter] for counter in counters}
        bits, depth = (max(getattr(path, side) for path in plan.paths) for side in ("bits", "depth"))
        calls = self._calls({site: totals[site] for site in fixed_sites}) if plan.sites else None
        frame.pay(Bill(None if plan.gap else self.stop - self.start, own, bits, depth, calls), self.give_up)
        for name, final in finals.items():
            self.variables.write(name, final)
        bounds = self.variables.slot(plan.index).bounds
        self.variables.write(plan.index, self.numbers.make_integer(bounds.lo, bounds.hi, self.stop + 1))
        for name, flag in self.variables.stale.items():
            if name in plan.scratched:
                flag.set(1)

    def _adding(self, register: str) -> dict[Varying, Tree]:
        """Each weight that trips add to a counter, and which trips do."""

        def adding(weight: Varying) -> Tree:
            return self.plan.where(lambda path: path is not None and path.gain(register).weight == weight)

        return {weight: adding(weight) for path in self.plan.paths if (weight := path.gain(register).weight)}

    def _addends(self, register: str) -> MaskedSum:
        masks = {weight: partial(self._where, tree) for weight, tree in self._adding(register).items()}
        return self._weights.addends(masks, self._most_trips)

    def _weighed(self, register: str) -> BoundedInteger:
        """The sum of the weights that the stretch adds to a counter."""
        if not (trees := self._adding(register)):
            return self.numbers.coerce_integer(0)
        positions = self._positions(self.start, self.stop, self._edge_needed_by(*trees.values()))
        one_by_one = partial(positions.emit_sum, addends := self._addends(register))
        edge = self._only_edge()
        if self._edge_sums:
            total = self._edge_sums.weighed(register, one_by_one)
        elif edge and edge in self._lists and isinstance(positions, IterationRange) and (key := self._key([register])):
            listed = SparseIterationRange(self.start, self.stop, *self._lists[edge])
            total = corrected_at_edges(self.unit.memory, addends, listed, key, partial(assuming, self._masks, edge))
        else:
            total = one_by_one()
        lo, hi = min(0, *(weight.lo for weight in trees)), max(0, *(weight.hi for weight in trees))
        return self.numbers.make_integer(self._most_trips * lo, self._most_trips * hi, total)

    def _only_edge(self) -> Edge | None:
        edges = [test for test in self.plan.tests if isinstance(test, Edge)]
        return edges[0] if len(edges) == 1 else None

    def _key(self, registers: Iterable[str]) -> list[Word] | None:
        """What decides these counters' weights and the calls' costs, but for the edges. An array may have changed."""
        adding = [item for name in registers for item in self._adding(name).items()]
        terms = [*self.plan.tests, *(weight for weight, _ in adding)]
        inputs = list(dict.fromkeys(each for term in terms for each in inputs_of(term)))
        # Only outside `main` does a constant array never change.
        constants = frozenset() if self.frame.convention is self.unit.entry else self.unit.calls.constants
        if any(isinstance(each, str) and each not in constants for each in inputs):
            return None
        if any(isinstance(test, Rivals) for _, tree in adding for test in tests_in(tree)):
            return None
        key = [self.start, self.stop, *(column.version(self._opened[site]) for site, column in self._sparse())]
        key += [self.value(each).to_word() for each in inputs if not isinstance(each, str)] + self._site_arguments()
        return key + [self._masks[test](self.start) for test in self.plan.tests if isinstance(test, STEADY)]

    def _open_edge_sums(self, registers: list[str]) -> EdgeSums | None:
        edge, shape = self._only_edge(), self.unit.inputs.shape
        if (
            not edge
            or not products.applies_to(shape, self.unit.options)
            or self.unit.meter.counter_words > _MOST_PRODUCT_LIMBS
        ):
            return None
        weights = {name: self._addends(name) for name in registers if self._adding(name)}
        weights = {name: addends for name, addends in weights.items() if not addends.linear}
        costs = {site: Costs(column, self._opened[site], self._called(site)) for site, column in self._sparse()}
        if not (weights or costs) or not (key := self._key(weights)):
            return None
        sums = EdgeSums(self.unit, edge, self._masks, weights, costs)
        sums.open(self.value(edge.vertex).to_word(), IterationRange(self.start, self.stop), key)
        return sums

    def _site_arguments(self) -> list[Word]:
        return [each.to_word() for site in self.plan.sites for each in self._fixed_arguments(site)]

    def _final(self, register: str, total: Word) -> BoundedInteger:
        """The counter's last value, once every value that the stretch derives from it is known to be in range."""
        paths, first = self.plan.paths, self.variables.read(register)
        gains = [path.gain(register) for path in paths]
        reach = 2**32 * max(abs(gain.delta) for gain in gains)
        last = first + self.numbers.make_integer(-reach, reach, total) + self._weighed(register)
        lowest, highest = min(gain.span[0] for gain in gains), max(gain.span[1] for gain in gains)
        if lowest < 0 < highest:
            trips = self.numbers.make_integer(0, 2**32, self.stop - self.start)
            bottom, top = first + trips * lowest, first + trips * highest
        else:
            bottom, top = (first, last) if lowest >= 0 else (last, first)
        least, most = -math.inf, math.inf
        for path, gain in zip(paths, gains, strict=True):
            for name, delta, lo, hi in path.limits:
                if name == register:
                    least = least if lo is None else max(least, lo - delta + min(gain.span[1], 0))
                    most = most if hi is None else min(most, hi - delta + max(gain.span[0], 0))
            for name, lo, hi in path.final_limits:
                if name == register:
                    least, most = least if lo is None else max(least, lo), most if hi is None else min(most, hi)
        self._within(bottom, least if isinstance(least, int) else None, None)
        self._within(top, None, most if isinstance(most, int) else None)
        bounds = self.variables.slot(register).bounds
        return self._within(last, bounds.lo, bounds.hi)

    def _check_unchanged(self, counters: set[str]) -> None:
        """Registers that only other trips change still have to fit where a plain trip copies them."""
        limits = {limit for path in self.plan.paths for limit in path.limits}
        for name, delta, lo, hi in sorted(limits, key=repr):
            if name != self.plan.index and name not in counters:
                self._within(self.variables.read(name) + delta, lo, hi)

    def _calls(self, times: dict[Site, Word]) -> Calls:
        def add_costs(cost: Pointer, counters: list[str]) -> tuple[Word, Word]:
            bits = depth = self.code.make_word(0)
            for site in self.plan.sites:
                site_bits, site_depth = self._add_call_costs(site, cost, counters, times.get(site))
                bits, depth = bits.max(site_bits + site.bits), depth.max(site_depth + site.depth + 1)
            return bits, depth

        for site in times:
            self._entry(site)
        arguments = self._site_arguments()
        return Calls(add_costs, None if self._sparse() else [self.start, self.stop, *arguments, *times.values()])

    def _add_call_costs(self, site: Site, cost: Pointer, counters: list[str], times: Word | None) -> tuple[Word, Word]:
        """Returns the height and depth of the calls."""
        code, summaries = self.code, self.unit.summaries[site.callee]
        own = code.allocate_buffer(summaries.cost_words)
        own.fill_words(summaries.cost_words)
        if times is not None:
            entry = self._entry(site)
            code.call_helper(limbs.emit_multiply_add, own, entry.costs(), times, summaries.cost_words)
            extent = entry.height(), entry.depth()
        else:
            column, opened = self._columns[site], self._opened[site]
            if isinstance(column, RunColumn):
                column.add_costs(own, opened, self.start, self.stop)
            elif edge := self._edge_needed_by(self.plan.calling(site)):
                column.add_each_cost(own, opened, self._called(site), self._positions(self.start, self.stop, edge))
            else:
                one_by_one = partial(column.add_costs, own, opened, self._called(site), self.start, self.stop)
                if self._edge_sums:
                    self._edge_sums.add_costs(site, own, one_by_one)
                else:
                    one_by_one()
            extent = column.extent(opened)
        summaries.earn(code, (self.stop - self.start) * 64)
        summaries.add_costs(cost, counters, own)
        return extent
