"""Emits a nondeterministic function, as a worklist search that explores all branches of a call and lists the outcomes.

At a choice point, the configuration is enqueued unless it has been visited. The scheduler at `next.branch` then
dequeues a configuration, and executes the choice's instruction once for each value or callee outcome. So a guess of `x`
in `lo..hi` becomes:

    if the configuration is new: worklist.append(configuration)
    goto next.branch
    resume: restore the configuration; x = lo + cursor; cursor = cursor + 1 if x < hi else 0
"""

from typing import Any

from spacebound.machine.ir.frame_layout import Bounds
from spacebound.machine.ir.program import DISCARD, Tag
from spacebound.machine.jit.llvm.integers import BoundedInteger, get_value_interval
from spacebound.machine.jit.llvm.ir import Word
from spacebound.machine.jit.runtime.calling_convention import count_value_words
from spacebound.machine.jit.runtime.cells import CellStorage
from spacebound.machine.jit.runtime.meter import StopReason
from spacebound.machine.jit.search.branch_emitter import BranchEmitter, BranchFrame
from spacebound.machine.jit.search.keys import emit_copy_words
from spacebound.machine.jit.search.monotone_counters import MonotoneCounters
from spacebound.machine.jit.search.records import (
    ACCEPT_ADDRESS,
    ADDRESS_BITS,
    CHOICE_OFFSET,
    NEXT_LINK,
    PARENT_LINK,
    RecordQueue,
)
from spacebound.machine.jit.search.unit import UNWIND_ACCEPT, SearchUnit

_NEXT_BRANCH_LABEL, _ACCEPT_LABEL = "next.branch", "accepts"

# The record of a call reuses its links for these, and its choice field for the call's relative peak bits and depth.
_COMPLETE_LINK, _FIRST_OUTCOME_LINK = NEXT_LINK, PARENT_LINK

# Until a search branches or has this many configurations, one with a larger monotone counter is not pruned, so that the
# only branch is followed to its halt. The reference engine, which never prunes, has a lower capacity.
_MAX_UNPRUNED_CONFIGURATIONS = 2**22


class ChoiceFrame(BranchFrame):
    """`parent_record` is the configuration from which the running branch was resumed, with the value `choice`."""

    unit: SearchUnit

    def __init__(self, unit: SearchUnit, name: str) -> None:
        super().__init__(unit, name)
        self.parent_record = self.code.declare_local(0)
        self.choice = self.code.allocate_buffer(unit.records.choice_words)

    def return_outcomes(self, first_outcome: Word) -> None:
        self.unit.first_outcome.emit_store(self.code, first_outcome)
        self._give(None, stopped=False)

    def finish(self) -> None:
        builder, unit = self.code, self.unit
        builder.fall_through_to("stop")
        unit.meter.stop_site.emit_store(builder, self.counts.stop_site.value)
        unit.meter.stop_depth.emit_store(builder, self.depth)
        builder.fall_through_to("unwind")
        unwind_reason = unit.unwind_reason.emit_load(builder)
        unit.unwind_reason.emit_store(builder, 0)
        builder.jump_if(unwind_reason.equals(UNWIND_ACCEPT), _ACCEPT_LABEL)
        builder.jump_if(unwind_reason.not_equals(0), _NEXT_BRANCH_LABEL)
        length = unit.trail_length.emit_load(builder)
        unit.trail_length.emit_store(builder, length + 1)
        row = unit.trail.get_pointer(builder).offset_by(length * unit.trail_words)
        row[0] = self.parent_record.value
        emit_copy_words(row.offset_by(1), self.choice, unit.records.choice_words)
        self.counts.settle()
        self._give(None, stopped=True)
        builder.finish_function()


class ChoiceEmitter(BranchEmitter):
    frame: ChoiceFrame

    def __init__(self, frame: ChoiceFrame) -> None:
        super().__init__(frame)
        builder, self._records = self.code, self.unit.records
        self._choice_points, self._is_entry = self.unit.choices.points[self.name], frame.convention is self.unit.entry
        self._monotone_counters = MonotoneCounters(self.layout, self._flow)
        self._worklist, self._outcomes = RecordQueue(builder, self._records), RecordQueue(builder, self._records)
        # The progress of the choice: the next value minus the first, or the next outcome. It is 0 at the start and at
        # the end.
        self._choice_cursor = builder.declare_local(0)
        # Tags the records of this call. The records of calls themselves have the ID 0.
        self._call_id = builder.declare_local(0)

    def _start(self) -> None:
        builder, unit, meter = self.code, self.unit, self.unit.meter
        space_bits, depth = self.frame.space, self.frame.depth
        call_record = None if self._is_entry else builder.declare_local(self._look_up_call())
        unit.searched_call_count.emit_store(builder, call_count := unit.searched_call_count.emit_load(builder) + 1)
        self._call_id.set(call_count << ADDRESS_BITS)
        outer_max_bits = builder.declare_local(meter.high_water_bits.emit_load(builder))
        outer_max_depth = builder.declare_local(meter.high_water_depth.emit_load(builder))
        meter.high_water_bits.emit_store(builder, space_bits)
        meter.high_water_depth.emit_store(builder, depth)
        with builder.breakable_block() as first_branch:
            builder.jump(first_branch)
            self._emit_scheduler()
            first_outcome = self._outcomes.head.value
            if call_record is not None:
                relative_peak = meter.high_water_bits.emit_load(builder) - space_bits << 32
                relative_peak |= meter.high_water_depth.emit_load(builder) - depth
                self._records.get_record_pointer(builder, call_record.value)[CHOICE_OFFSET] = relative_peak
                self._records.set_link(builder, call_record.value, _COMPLETE_LINK, builder.make_word(1))
                self._records.set_link(builder, call_record.value, _FIRST_OUTCOME_LINK, first_outcome)
            meter.update_high_water(builder, outer_max_bits.value, outer_max_depth.value)
            self.frame.return_outcomes(first_outcome)
        super()._start()

    def _look_up_call(self) -> Word:
        """Emit the lookup of this call's record, and an early return if its outcomes are memoized.

        A call that would set a new peak is searched again, to record its stack.
        """
        builder, records, meter, choices = self.code, self._records, self.unit.meter, self.unit.choices
        key, aliases = self.build_state_key(choices.get_inputs(self.name)), choices.get_alias_pairs(self.name)
        for pair in aliases:
            a, b = (self.variables.home(name)[1].to_address() for name in pair)
            key.add_register(builder.declare_local(a.equals(b).resize(64)), Bounds(0, 1))
        new_record = self._start_record(self._shape.start_address)
        key.emit_save(records.get_key_pointer(builder, new_record).offset_by(1))
        call_record = records.find_or_insert(builder, 1 + key.word_count)
        with builder.if_then(call_record.equals(new_record)):
            self._commit_record(1 + key.word_count)
        with builder.if_then(records.get_link(builder, call_record, _COMPLETE_LINK).not_equals(0)):
            relative_peak = records.get_record_pointer(builder, call_record)[CHOICE_OFFSET]
            space_bits, depth = self.frame.space + (relative_peak >> 32), self.frame.depth + (relative_peak & 2**32 - 1)
            with builder.if_then(meter.emit_peak_guard(builder, space_bits, depth)):
                meter.update_high_water(builder, space_bits, depth)
                self.frame.return_outcomes(records.get_link(builder, call_record, _FIRST_OUTCOME_LINK))
        return call_record

    def _emit_scheduler(self) -> None:
        """Emit the code that resumes the next branch when one ends, and falls through when none is left."""
        builder, records, parent_record = self.code, self._records, self.frame.parent_record
        builder.fall_through_to(_ACCEPT_LABEL)
        self._enqueue_if_new(self._start_record(ACCEPT_ADDRESS), 1, self._outcomes)
        builder.fall_through_to(_NEXT_BRANCH_LABEL)
        self.counts.poll()
        self.iteration_count.set(0)
        with builder.breakable_block() as exhausted:
            with builder.if_then(self._choice_cursor.value.equals(0)):
                builder.jump_if(self._worklist.head.value.equals(0), exhausted)
                parent_record.set(self._worklist.pop())
                self.frame.choice[0] = 0
            address = records.get_key_pointer(builder, parent_record.value)[0] & 2**ADDRESS_BITS - 1
            for position in self._choice_points:
                builder.jump_if(address.equals(self._shape.start_address + position), f"resume{position}")
            builder.emit_unreachable()

    def _start_record(self, address: int) -> Word:
        new_record = self._records.get_tentative_record(self.code)
        self._records.get_record_pointer(self.code, new_record)[0] = 0
        self._records.get_key_pointer(self.code, new_record)[0] = self._call_id.value | address
        return new_record

    def _commit_record(self, key_words: int) -> None:
        self.counts.stop_if(self._records.commit_record(self.code, key_words), StopReason.SEARCH_FULL)

    def _enqueue_record(self, new_record: Word, key_words: int, queue: RecordQueue) -> None:
        builder, records = self.code, self._records
        records.set_link(builder, new_record, PARENT_LINK, self.frame.parent_record.value)
        emit_copy_words(
            records.get_record_pointer(builder, new_record).offset_by(CHOICE_OFFSET),
            self.frame.choice,
            records.choice_words,
        )
        queue.append(new_record)
        self._commit_record(key_words)

    def _enqueue_if_new(self, new_record: Word, key_words: int, queue: RecordQueue) -> None:
        with self.code.if_then(self._records.find_or_insert(self.code, key_words).equals(new_record)):
            self._enqueue_record(new_record, key_words, queue)

    def emit_instruction_prologue(self, position: int) -> None:
        if position not in self._choice_points:
            return
        builder, records = self.code, self._records
        self.counts.pay()
        self.counts.address = self._shape.start_address + position
        names = self.unit.choices.get_choice_key(self.name, position)
        counter = self._monotone_counters.find_counter(position, names)
        names = [name for name in names if name != counter]
        key, new_record = self.build_state_key(names), self._start_record(self.counts.address)
        key.emit_save(records.get_key_pointer(builder, new_record).offset_by(1))
        word_count = 1 + key.word_count
        if counter:
            # After its key, a record stores its counter, and the minimum counter with which that key has occurred.
            count, record = self.variables.registers[counter].value, records.find_or_insert(builder, word_count)
            min_count = records.get_key_pointer(builder, record).offset_by(word_count + 1)
            is_minimum = record.equals(new_record) | (count < min_count.load())
            is_only_branch = self.unit.has_branched.emit_load(builder).equals(0)
            skips_pruning = is_only_branch & (records.record_count.emit_load(builder) < _MAX_UNPRUNED_CONFIGURATIONS)
            with builder.if_then(is_minimum | (skips_pruning & (count > min_count.load()))):
                min_count.store(is_minimum.select(count, min_count.load()))
                records.get_key_pointer(builder, new_record)[word_count] = count
                self._enqueue_record(new_record, word_count + 2, self._worklist)
        else:
            self._enqueue_if_new(new_record, word_count, self._worklist)
        builder.jump(_NEXT_BRANCH_LABEL)

        builder.fall_through_to(f"resume{position}")
        saved_key = records.get_key_pointer(builder, self.frame.parent_record.value)
        self.build_state_key(names).emit_restore(saved_key.offset_by(1))
        if counter:
            self.variables.registers[counter].set(saved_key[word_count])
        self.variables.known = {}

    def choose_guess(self, lo: BoundedInteger, hi: BoundedInteger, tag: Tag) -> BoundedInteger:
        offset = self._choice_cursor.value
        value = (lo + self.numbers.make_integer(0, min(hi.hi - lo.lo, 2**62), offset)).narrow_interval(lo.lo, hi.hi)
        self._choice_cursor.set((value < hi).to_condition().select(offset + 1, 0))
        self.unit.has_branched.emit_store(
            self.code, self.unit.has_branched.emit_load(self.code) | self._choice_cursor.value
        )
        value.store(self.frame.choice, self._records.choice_words)
        return value

    def enter_function(self, destination: str, function: str, arguments: list[Any]) -> None:
        if function not in self.unit.choices.points:
            super().enter_function(destination, function, arguments)
            return
        builder, records, callee = self.code, self._records, self.unit.conventions[function]
        self._pay_with_step()
        with builder.if_then(self._choice_cursor.value.equals(0)):
            self.frame.call(function, arguments)
            self._choice_cursor.set(self.unit.first_outcome.emit_load(builder))
            builder.jump_if(self._choice_cursor.value.equals(0), _NEXT_BRANCH_LABEL)
        self.frame.choice[0] = outcome = self._choice_cursor.value
        self._choice_cursor.set(records.get_link(builder, outcome, NEXT_LINK))
        saved_key = records.get_key_pointer(builder, outcome)
        builder.jump_if((saved_key[0] & ACCEPT_ADDRESS).equals(ACCEPT_ADDRESS), _ACCEPT_LABEL)
        pairs = zip(callee.frame.arguments, arguments, strict=True)
        array_arguments = {slot.name: (CellStorage(slot), argument) for slot, argument in pairs if slot.index_bounds}
        outputs = self.build_state_key(self.unit.choices.get_outputs(function), array_arguments)
        outputs.emit_restore(saved_key.offset_by(1))
        self.variables.known = {}
        if callee.result_slot and destination != DISCARD:
            result = saved_key.offset_by(1 + outputs.word_count).with_alias_class(None)
            self.write_checked(
                destination, self.numbers.make_integer(*get_value_interval(callee.result_slot.bounds), result)
            )

    def leave_function(self, value: BoundedInteger | None) -> None:
        self._pay_with_step()
        if self._is_entry:
            self.stop_if_only_branch()
        else:
            # Every `return` uses one address, distinct from all choice points, so that equal outcomes are merged.
            outputs = self.build_state_key(self.unit.choices.get_outputs(self.name))
            new_record = self._start_record(ACCEPT_ADDRESS - 1)
            saved_key, result = self._records.get_key_pointer(self.code, new_record), self.frame.convention.result_slot
            outputs.emit_save(saved_key.offset_by(1))
            word_count = count_value_words(result.bounds) if result else 0
            if value is not None:
                value.store(saved_key.offset_by(1 + outputs.word_count).with_alias_class(None), word_count)
            self._enqueue_if_new(new_record, 1 + outputs.word_count + word_count, self._outcomes)
        self.code.jump(_NEXT_BRANCH_LABEL)

    def end_branch(self, accepts: bool) -> None:
        self.code.jump(_ACCEPT_LABEL if accepts else _NEXT_BRANCH_LABEL)
