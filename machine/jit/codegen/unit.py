"""Everything that the functions of one compiled program share."""

from functools import lru_cache

import attrs

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.jit.codegen.costs import Costs
from spacebound.machine.jit.codegen.sheet_plans import MOST_COSTS, SheetPlans
from spacebound.machine.jit.llvm.ir import IRModule
from spacebound.machine.jit.llvm.memory import MemoryMap, Region
from spacebound.machine.jit.memo.calls import MAX_ENTRY_WORDS, Summaries
from spacebound.machine.jit.memo.columns import ColumnKey
from spacebound.machine.jit.memo.heap import SHEETS, Heap
from spacebound.machine.jit.memo.long_costs import LongCosts
from spacebound.machine.jit.memo.run_columns import RunColumn
from spacebound.machine.jit.memo.sheets import Sheets
from spacebound.machine.jit.memo.sparse_columns import SparseColumn
from spacebound.machine.jit.memo.tables import DirectTable
from spacebound.machine.jit.memo.thrashing import Room
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.passes.plan import LoopPlan, plan_loops
from spacebound.machine.jit.passes.safepoints import Polls
from spacebound.machine.jit.passes.symbols import Site
from spacebound.machine.jit.runtime.calling_convention import CallingConvention, count_value_words
from spacebound.machine.jit.runtime.cells import CellStorage
from spacebound.machine.jit.runtime.guess_table import GuessTable
from spacebound.machine.jit.runtime.inputs import GraphShape, InputEmitter
from spacebound.machine.jit.runtime.meter import Meter
from spacebound.machine.runtime import profile
from spacebound.machine.runtime.outcome import MAX_BITS

_MOST_SHEET_LIMBS = 64

_call_graph = lru_cache(maxsize=64)(ProgramAnalysis)


@attrs.frozen
class Variant:
    """The settings that change the code. `stepwise` code checks a step limit, and can hand over its state.

    `table_words` is the cap on all summary tables together, but for those that have `grown` to a room of their own.
    """

    graph: GraphShape
    summaries: bool
    stepwise: bool
    max_depth: int
    profile: bool
    table_words: int
    options: JitOptions
    grown: frozendict[str, Room] = frozendict()


class Unit:
    def __init__(self, layout: ProgramLayout, variant: Variant, too_few_words: int | None) -> None:
        """`too_few_words` is a length of counter that a run has outgrown."""
        self.layout, self.variant = layout, variant
        self.options = options = variant.options
        self.module, self.memory = IRModule(options.use_hardware_division), MemoryMap()
        self.calls = calls = _call_graph(layout.program)
        self.inputs = InputEmitter(self.memory, variant.graph)
        self.guesses = GuessTable(self.memory)
        self.conventions = {
            name: CallingConvention(layout.frames[name], calls, self.memory, self._profiled(name))
            for name in calls.functions
        }
        self.entry = self.conventions[layout.entry_frame.function.name]
        self.polls: dict[str, Polls] = {}
        for component in calls.components:
            self.polls |= {
                name: Polls(self.conventions[name], calls, self.polls, variant.graph, options) for name in component
            }

        costs = Costs(layout, calls)
        tabular = {name for name in calls.functions if variant.summaries and self._can_tabulate(name)}
        tabular = {name for name in tabular if not costs.is_never_looked_up(name)}
        self.loops: dict[str, dict[int, LoopPlan]] = {
            name: plan_loops(layout, calls, name, tabular, variant.graph, options) for name in calls.functions
        }
        in_loops = {site.callee for plans in self.loops.values() for plan in plans.values() for site in plan.sites}
        summarised = in_loops | {name for name in tabular if costs.worth_a_table(name, options.min_memoized_steps)}
        # Steps that are really taken fit in two words. Only skipped calls and step limits work on whole counters.
        words = costs.counter_words(too_few_words, not in_loops and not variant.stepwise) if summarised else 2
        self.looks_long = variant.graph.n > 256 and costs.log_steps[self.entry.name] > 26
        self.deepest = variant.max_depth if calls.recursive else min(variant.max_depth, len(calls.functions))
        profiled = profile.list_function_counters(layout, layout.frames) if variant.profile else []
        self.meter = Meter(self.memory, words, variant.stepwise, self.deepest, profiled, options)
        self.checks_depth = bool(calls.recursive) or len(calls.functions) > variant.max_depth
        self.summaries: dict[str, Summaries] = {}
        self.heap: Heap | None = None
        # The functions that can run while a summary is being recorded.
        self.recorded = set(calls.find_reachable(summarised))
        # A profile has a counter for every line, and counts of thousands of bits are too long to copy for each call.
        suited = set() if variant.profile or words > _MOST_SHEET_LIMBS else summarised
        self.sheet_plans = SheetPlans(layout, calls, self.loops, costs, suited, options)
        self._lay_out_tables(summarised, self._lay_out_sheets() if self.sheet_plans.plans else {})
        self._columns: dict[ColumnKey, RunColumn | SparseColumn] = {}
        self.globals: dict[str, tuple[CellStorage, Region]] = {}
        for name, slot in layout.globals.items():
            self.globals[name] = (cells := CellStorage(slot), self.memory.reserve_huge_pages(cells.word_count))
        self.arena, self.arena_mark = (
            self.memory.reserve_huge_pages(self._arena_words(), self.entry.arena_words),
            self.memory.reserve_region(),
        )
        self.has_large_arrays = any(each.arena_words > 512 for each in self.conventions.values())
        self.output_count, self.output_used = self.memory.reserve_region(), self.memory.reserve_region()
        # No loop is skipped within `skip_margin` steps of the step limit.
        self.skips, self.skip_margin = self.memory.reserve_region(), self.memory.reserve_region(words)
        self.dump_used, self.dump_stale = self.memory.reserve_region(), self.memory.reserve_region()
        longest = max(
            sum(count_value_words(slot.bounds) for slot in each.register_slots) for each in self.conventions.values()
        )
        self.dump = self.memory.reserve_region((self.deepest + 2) * longest if variant.stepwise else 0)

    def _lay_out_tables(self, names: set[str], sheets: dict[str, Sheets]) -> None:
        """Smallest first, so that each table has an equal share of what those before it have left."""
        memory, grown, n = self.memory, self.variant.grown, self.variant.graph.n
        end = memory.word_count + self.variant.table_words
        sizes = {name: DirectTable.size(self.layout.frames[name].arguments) for name in names}
        for name in sorted(names, key=lambda name: (name in grown, sizes[name], name)):
            share = Room(max(0, end - memory.word_count) // (len(names) - len(self.summaries)))
            convention, recursive = self.conventions[name], name in self.calls.recursive
            room = grown.get(name, share)
            self.summaries[name] = Summaries(convention, self.meter, memory, room, n, recursive, sheets, self.options)

    def _lay_out_sheets(self) -> dict[str, Sheets]:
        plans, memory = self.sheet_plans.plans, self.memory
        counters = [each for each in self.entry.counters if any(each in self.conventions[f].counters for f in plans)]
        most_per_call = 8 + 2 * (1 + len(counters)) * (1 + self.meter.counter_words)
        room, enough = Room(self.variant.table_words), Room(self.sheet_plans.calls * most_per_call, final=True)
        room = self.variant.grown.get(SHEETS, room)
        self.heap = heap = Heap(memory, enough if enough.words <= room.words else room)
        most_added = max((plan.most_trips + 1) * MOST_COSTS for plan in plans.values())
        costs = LongCosts(
            heap, memory, counters, self.meter.counter_words, most_added, self.options.max_inline_cost_bits
        )
        n = self.variant.graph.n
        return {
            name: Sheets(plan, self.conventions[name], costs, memory, n, self.options) for name, plan in plans.items()
        }

    def _profiled(self, name: str) -> list[str]:
        """The profile's counters that a call of this function can raise."""
        if not self.variant.profile:
            return []
        return profile.list_function_counters(self.layout, self.calls.find_reachable([name]))

    def _can_tabulate(self, name: str) -> bool:
        convention = self.conventions[name]
        held = [*convention.frame.arguments, *([convention.result_slot] if convention.result_slot else [])]
        short = sum(count_value_words(slot.bounds) for slot in held) <= MAX_ENTRY_WORDS
        return convention is not self.entry and short and self.calls.is_pure(name)

    def _arena_words(self) -> int:
        recursive = [self.conventions[name] for name in self.calls.recursive]
        by_depth = self.deepest * max((each.arena_words for each in recursive), default=0)
        called = [each for each in self.conventions.values() if each is not self.entry]
        # A frame's memory is touched only once its bits are known to be within the ceiling on space.
        by_space = max((-(-MAX_BITS * each.arena_words // each.frame.bits) for each in called), default=0)
        return self.entry.arena_words + min(by_depth + sum(each.arena_words for each in called), by_space)

    def column(self, plan: LoopPlan, site: Site) -> RunColumn | SparseColumn:
        key = ColumnKey(site.callee, tuple(argument is None for argument in site.arguments), plan.always_calls(site))
        if key not in self._columns:
            kind = RunColumn if key.run else SparseColumn
            summaries = self.summaries[site.callee]
            self._columns[key] = kind(key, summaries, self.memory, self.variant.graph.n)
        return self._columns[key]
