"""The calling convention of native functions, and the storage layout of their variables."""

from collections.abc import Mapping

import attrs

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.frame_layout import Bounds, FrameLayout, Slot
from spacebound.machine.jit.llvm.integers import (
    REGISTER_WORDS,
    BoundedInteger,
    IntegerFactory,
    count_words_for_interval,
    get_value_interval,
)
from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap
from spacebound.machine.jit.runtime.cells import CellStorage
from spacebound.machine.runtime.outcome import COUNTER_NAMES


def count_value_words(bounds: Bounds) -> int:
    return count_words_for_interval(*get_value_interval(bounds))


def is_memory_resident(slot: Slot) -> bool:
    return slot.index_bounds is not None or count_value_words(slot.bounds) > REGISTER_WORDS


@attrs.frozen
class CallArguments:
    """The values passed to a native function.

    `space_bits` is the space of the callers' frames, `depth` is the callee's call depth, and `arena` is free memory for
    its arrays.
    """

    space_bits: Word
    depth: Word
    arena: Pointer
    counts: Mapping[str, Word]
    arguments: list[BoundedInteger | Pointer]


@attrs.frozen
class CallResult:
    stopped: Word
    counts: Mapping[str, Word]
    result: BoundedInteger | None


class CallingConvention:
    """A function receives and returns the counters that it can increment. Limbs are passed in fixed regions."""

    def __init__(
        self, frame: FrameLayout, analysis: ProgramAnalysis, memory: MemoryMap, profile_counters: list[str]
    ) -> None:
        self.frame, self.name = frame, frame.function.name
        self.symbol = f"function{frame.start_address}"
        used_counters = analysis.effects[self.name].counters
        self.counters = [counter for counter in COUNTER_NAMES if counter == "steps" or counter in used_counters]
        self.counters += profile_counters
        self.result_slot = frame.visible_slots.get("return")
        self._transfer_regions = {
            slot.name: memory.reserve_region(count_value_words(slot.bounds))
            for slot in (*frame.arguments, *([self.result_slot] if self.result_slot else []))
            if slot.index_bounds is None and is_memory_resident(slot)
        }
        self.arena_variables: dict[str, tuple[CellStorage, int]] = {}
        self.arena_words = 0
        for slot in filter(is_memory_resident, frame.stored_slots):
            self.arena_variables[slot.name] = (cells := CellStorage(slot), self.arena_words)
            self.arena_words += cells.word_count
        self.register_slots = [slot for slot in frame.stored_slots if not is_memory_resident(slot)]

    def _marshal_value(
        self, builder: IRFunction, slot: Slot, value: BoundedInteger | Pointer | None
    ) -> list[Word | Pointer]:
        if isinstance(value, Pointer):
            return [value]
        word_count = count_value_words(slot.bounds)
        if slot.name not in self._transfer_regions:
            return [Word(builder, "undef", 64 * word_count) if value is None else value.to_word(word_count)]
        if value is not None:
            value.store(self._transfer_regions[slot.name].get_pointer(builder).with_alias_class(None), word_count)
        return []

    def _get_llvm_types(self, slot: Slot | None) -> list[str]:
        if slot is None or slot.name in self._transfer_regions:
            return []
        return ["ptr" if slot.index_bounds else f"i{64 * count_value_words(slot.bounds)}"]

    def _unmarshal_value(self, factory: IntegerFactory, slot: Slot, values: list[Word]) -> BoundedInteger:
        data = (
            values[0]
            if values
            else self._transfer_regions[slot.name].get_pointer(factory.builder).with_alias_class(None)
        )
        return factory.make_integer(*get_value_interval(slot.bounds), data)

    def declare_parameters(self, factory: IntegerFactory) -> CallArguments:
        builder = factory.builder
        space_bits, depth = builder.add_parameter("i64"), builder.add_parameter("i64")
        arena = builder.add_parameter("ptr")
        counts = {counter: builder.add_parameter("i64") for counter in self.counters}
        arguments = []
        for slot in self.frame.arguments:
            values = [builder.add_parameter(type_) for type_ in self._get_llvm_types(slot)]
            arguments.append(values[0] if slot.index_bounds else self._unmarshal_value(factory, slot, values))
        return CallArguments(space_bits, depth, arena, counts, arguments)

    def emit_call(self, factory: IntegerFactory, symbol: str, call: CallArguments) -> CallResult:
        builder = factory.builder
        values: list[Word | Pointer] = [call.space_bits, call.depth, call.arena]
        values += [call.counts[counter] for counter in self.counters]
        for slot, argument in zip(self.frame.arguments, call.arguments, strict=True):
            values += self._marshal_value(builder, slot, argument)
        counter_count = len(self.counters)
        return_types = ["i1", *["i64"] * counter_count, *self._get_llvm_types(self.result_slot)]
        stopped, *returned = builder.emit_call(symbol, return_types, values)
        result = (
            self._unmarshal_value(factory, self.result_slot, returned[counter_count:]) if self.result_slot else None
        )
        return CallResult(stopped, dict(zip(self.counters, returned[:counter_count], strict=True)), result)

    def emit_return(self, builder: IRFunction, call_result: CallResult) -> None:
        result = self._marshal_value(builder, self.result_slot, call_result.result) if self.result_slot else []
        builder.emit_return(call_result.stopped, *(call_result.counts[counter] for counter in self.counters), *result)

    def make_zero_counts(self, builder: IRFunction) -> dict[str, Word]:
        return dict.fromkeys(self.counters, builder.make_word(0))
