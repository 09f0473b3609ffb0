"""The compilation unit of a search: the state that all its functions share."""

from spacebound.machine.analysis.choice_points import ChoicePoints
from spacebound.machine.analysis.induction_variables import compute_max_trip_count
from spacebound.machine.analysis.loops import Loop
from spacebound.machine.analysis.manager import FunctionAnalysis, ProgramAnalysis
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.jit.codegen.unit import Unit, Variant
from spacebound.machine.jit.llvm.integers import count_words_for_interval
from spacebound.machine.jit.runtime.calling_convention import count_value_words
from spacebound.machine.jit.search.records import RecordTable

# The values of `unwind_reason` when only the branch ends, and the search continues.
UNWIND_ACCEPT, UNWIND_FAIL = 1, 2


def _is_terminating_loop(layout: ProgramLayout, flow: FunctionAnalysis, loop: Loop) -> bool:
    is_counted = compute_max_trip_count(layout.frames[flow.function.name], flow, loop) is not None
    return (is_counted and loop.natural) or identify_intrinsic(flow.function) is not None


def _count_choice_words(layout: ProgramLayout) -> int:
    bounds = [
        (frame, bound)
        for frame, instruction in layout.code
        if instruction.op == "guess"
        for bound in instruction.operands[1:3]
    ]
    word_counts = (
        count_words_for_interval(bound, bound)
        if isinstance(bound, int)
        else count_value_words(frame.visible_slots[bound].bounds)
        for frame, bound in bounds
    )
    return max(word_counts, default=1)


class SearchUnit(Unit):
    """`cycle_checked_headers` has, for each function, the headers of the loops that may not terminate."""

    def __init__(self, layout: ProgramLayout, variant: Variant, too_few_words: int | None) -> None:
        analysis = ProgramAnalysis(layout.program)
        self.choices = ChoicePoints(analysis)
        self.cycle_checked_headers = {
            name: {loop.head for loop in flow.loops if not _is_terminating_loop(layout, flow, loop)}
            for name, flow in analysis.function_analyses.items()
        }
        super().__init__(layout, variant, too_few_words)
        for name, plans in self.loops.items():
            choice_points = self.choices.points.get(name, ())
            for header, plan in list(plans.items()):
                loop_positions = (
                    position for position, _ in analysis.function_analyses[name].iter_instructions(plan.loop.blocks)
                )
                if header in self.cycle_checked_headers[name] or not set(choice_points).isdisjoint(loop_positions):
                    del plans[header]
        # The steps of one branch do not predict a search's duration, so a search is optimised only by tier-up.
        self.looks_long = False
        memory = self.memory
        self.records = RecordTable(memory, variant.table_words, _count_choice_words(layout))
        self.unwind_reason, self.coins_read = memory.reserve_region(), memory.reserve_region()
        self.searched_call_count = memory.reserve_region()
        # Nonzero once a guess has had a second value.
        self.has_branched = memory.reserve_region()
        # The first outcome of the call that has just been searched.
        self.first_outcome = memory.reserve_region()
        # If the search stops, each call records the configuration that it resumed and its choice, innermost first.
        self.trail_words = 1 + self.records.choice_words
        self.trail = memory.reserve_region((self.deepest + 2) * self.trail_words)
        self.trail_length = memory.reserve_region()

    def _can_tabulate(self, name: str) -> bool:
        """A memo entry must be valid on every branch, and a branch must not end while one is being recorded."""
        reachable = self.calls.find_reachable([name])
        is_branch_independent = not self.choices.get_varying_globals(name) and not any(
            self.cycle_checked_headers[callee] for callee in reachable
        )
        return is_branch_independent and super()._can_tabulate(name)
