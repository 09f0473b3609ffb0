"""Choosing the functions whose calls are worked out ahead, a sheet at a time. A bad choice only loses time."""

import math
from collections.abc import Mapping, Set

import attrs

from spacebound.machine.analysis.induction_variables import compute_max_trip_count
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.frame_layout import Bounds, ProgramLayout
from spacebound.machine.jit.codegen.costs import Costs
from spacebound.machine.jit.memo.sheets import SheetPlan
from spacebound.machine.jit.memo.tables import DirectTable
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.passes.plan import LoopPlan
from spacebound.machine.jit.passes.symbols import Site
from spacebound.machine.jit.runtime.calling_convention import count_value_words, is_memory_resident

# The most calls and loops in a function with all that it inlines, and the most instructions.
MOST_COSTS, _MOST_INSTRUCTIONS = 16, 400
_MOST_SHEETS = 2**20

# With `MOST_COSTS` in each, a call's trips add fewer than 2**31 costs.
_MOST_TRIPS = 2**26

# A function with a table is still inlined if it is guessed to take at most 2**this steps.
_CHEAP = 12


class Unsuitable(Exception):
    pass


@attrs.define
class _Body:
    instructions: int = 0
    calls: int = 0
    loops: int = 0
    trips: float = 0
    skips: bool = False


class SheetPlans:
    """`plans` has those of the `summarised` functions that get sheets, which could hold that many `calls`."""

    def __init__(
        self,
        layout: ProgramLayout,
        calls: ProgramAnalysis,
        loops: Mapping[str, Mapping[int, LoopPlan]],
        costs: Costs,
        summarised: Set[str],
        options: JitOptions,
    ) -> None:
        self._layout, self._calls, self._loops, self._n = layout, calls, loops, layout.sizes["n"]
        cheap = {name for name in summarised if costs.log_steps[name] <= _CHEAP and name not in calls.recursive}
        # A loop can skip only calls that are recorded, and one that is inlined never is.
        cheap -= {site.callee for site in self._sites()}
        self._vertices = {name: at for name in sorted(summarised) if (at := self._vertex(name)) is not None}
        self._looked_up = (summarised - cheap) | self._vertices.keys()
        self.plans: dict[str, SheetPlan] = {}
        for name, vertex in self._vertices.items():
            try:
                self.plans[name] = self._plan(name, vertex)
            except Unsuitable:
                continue
        self.calls = sum(DirectTable.size(layout.frames[name].arguments) for name in self.plans)
        if self.calls < options.min_dense_table_calls * len(self.plans):
            self.plans = {}

    def is_inlined(self, name: str) -> bool:
        return name not in self._looked_up

    def _sites(self) -> list[Site]:
        return [site for plans in self._loops.values() for plan in plans.values() for site in plan.sites]

    def _candidates(self, name: str) -> list[int]:
        arguments = self._layout.frames[name].arguments
        ranged = [i for i, slot in enumerate(arguments) if slot.bounds == Bounds(1, self._n)]
        return [i for i in ranged if arguments[i].variable.tag == "vertex"] or ranged

    def _vertex(self, name: str) -> int | None:
        """The argument that a loop is known to vary, or else the last."""
        sites = (site for site in self._sites() if site.callee == name)
        varied = {i for site in sites for i, each in enumerate(site.arguments) if each is None}
        return max(self._candidates(name), key=lambda i: (i in varied, i), default=None)

    def _plan(self, name: str, vertex: int) -> SheetPlan:
        others = tuple(slot for i, slot in enumerate(self._layout.frames[name].arguments) if i != vertex)
        sheets, other_vertices = DirectTable.size(others), [i for i in self._candidates(name) if i != vertex]
        recursive = name in self._calls.recursive
        # A recursion must go from sheet to sheet, and keep to a few.
        if sheets > _MOST_SHEETS or self._calls_own_sheet(name, vertex):
            raise Unsuitable
        if recursive and (sheets == 1 or not self._are_passed_on(name, other_vertices)):
            raise Unsuitable
        reused = bool(other_vertices) and not recursive
        self._require_short_arguments(name)
        self._inline(name, body := _Body(), times=1)
        allowed = min(4 * self._n + 256, _MOST_TRIPS)
        return SheetPlan(
            vertex, reused, not body.skips, body.calls, int(min(body.trips, allowed)), body.trips <= allowed
        )

    def _calls_own_sheet(self, name: str, vertex: int) -> bool:
        frame = self._layout.frames[name]
        return any(
            all(each.operands[2 + i] == slot.name for i, slot in enumerate(frame.arguments) if i != vertex)
            for each in frame.function.code
            if each.op == "call" and each.operands[1] == name
        )

    def _are_passed_on(self, name: str, positions: list[int]) -> bool:
        """Whether the recursion's calls give those arguments what the caller was given for all its vertices."""
        for caller in next(component for component in self._calls.components if name in component):
            frame = self._layout.frames[caller]
            varied = self._vertex(caller) if len(self._candidates(caller)) > 1 else None
            fixed = {slot.name for i, slot in enumerate(frame.arguments) if i != varied}
            for each in frame.function.code:
                if (
                    each.op == "call"
                    and each.operands[1] == name
                    and any(each.operands[2 + i] not in fixed for i in positions)
                ):
                    return False
        return True

    def _require_short_arguments(self, name: str) -> None:
        frame = self._layout.frames[name]
        if any(count_value_words(slot.bounds) > 1 for slot in frame.arguments):
            raise Unsuitable
        if "return" in frame.visible_slots and is_memory_resident(frame.visible_slots["return"]):
            raise Unsuitable

    def _inline(self, name: str, body: _Body, times: float) -> None:
        frame, flow = self._layout.frames[name], self._calls.function_analyses[name]
        own = [*frame.stored_slots, *([frame.visible_slots["return"]] if "return" in frame.visible_slots else [])]
        body.instructions += len(frame.function.code)
        if body.instructions > _MOST_INSTRUCTIONS or any(map(is_memory_resident, own)):
            raise Unsuitable
        for plan in (plan for plan in self._loops[name].values() if not plan.gap):
            # A call that skips many stretches takes so long that recording it costs next to nothing.
            if times > 1 or plan.loop.parent_head is not None:
                raise Unsuitable
            body.skips = True
        body.loops += len(flow.loops)
        for start in flow.blocks:
            around = flow.get_enclosing_loops(start)
            runs = times * math.prod(compute_max_trip_count(frame, flow, loop) or math.inf for loop in around)
            body.trips += runs if any(loop.head == start for loop in around) else 0
            for callee in (str(each.operands[1]) for _, each in flow.iter_instructions([start]) if each.op == "call"):
                if not self.is_inlined(callee):
                    self._require_short_arguments(callee)
                    body.calls += 1
                elif callee in self._calls.recursive:
                    raise Unsuitable
                else:
                    self._inline(callee, body, runs)
        if body.calls + body.loops > MOST_COSTS:
            raise Unsuitable
