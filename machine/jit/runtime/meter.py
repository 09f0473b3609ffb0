"""The native meter: counters, the peak, and the record of why a run stopped.

Generated code counts in 64-bit locals, and periodically flushes them into `wide_counters`, which have as many limbs as
the run needs. The cost of a memoized call is added directly to `wide_counters`.
"""

import enum
from collections.abc import Mapping

import attrs

from spacebound.machine.ir.traps import Fault
from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap, Region
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime.outcome import COUNTER_NAMES

# The top limb of the wide step counter stays below this, so a cost can be added 2**32 times before the next check
# without overflow, even in the counter of tape bits, which one step can increase by 2**20.
MAX_TOP_LIMB = 2**8
MAX_BUDGET = 2**62


# Marks an entry of the call stack that has changed since the stack was copied for the peak.
DIRTY_BIT = 1 << 30

# Generated code flushes its counters once they reach `flush_trigger`, which is normally `flush_threshold`. The host
# lowers it to one of these values, to read the step count or to stop the run.
SIGNAL_REPORT, SIGNAL_STOP = 0, -1


class StopReason(enum.Enum):
    """The reasons for which native code stops, other than a `Fault` whose message values it records."""

    ACCEPTED = enum.auto()
    REJECTED = enum.auto()
    CATALYST_NOT_RESTORED = enum.auto()
    HOST_REQUEST = enum.auto()
    NEAR_STEP_LIMIT = enum.auto()
    COUNTER_OVERFLOW = enum.auto()
    TABLE_FULL = enum.auto()
    STACK_FULL = enum.auto()
    OUTPUT_FULL = enum.auto()
    SEARCH_FULL = enum.auto()


@attrs.frozen
class StopSite:
    """A code location that can stop the run, with its pending counts and the length of each value that it records.

    If `address` is None, the stop is in a function's prologue, and is attributed to the call.
    """

    cause: Fault | StopReason
    address: int | None = None
    pending_counts: Mapping[str, int] = attrs.field(factory=dict)
    value_word_counts: tuple[int, ...] = ()
    values_offset: int = 0


class Meter:
    """`counter_words` is the length of a wide counter. With `supports_deoptimization`, code checks a step limit."""

    def __init__(
        self,
        memory: MemoryMap,
        counter_words: int,
        supports_deoptimization: bool,
        max_depth: int,
        profile_counters: list[str],
        options: JitOptions,
    ) -> None:
        self.flush_threshold = options.counter_flush_threshold
        self._has_fixed_length = counter_words <= options.max_fixed_length_counter_words
        self.counter_words, self.max_depth = counter_words, max_depth
        self.supports_deoptimization = supports_deoptimization
        self.wide_counters = {
            counter: memory.reserve_region(counter_words) for counter in (*COUNTER_NAMES, *profile_counters)
        }
        self.max_cost_words = memory.reserve_region()
        self.flush_trigger = memory.reserve_region()
        self.bit_limit, self.stack_limit = memory.reserve_region(), memory.reserve_region()
        # `remaining_steps` is `step_limit` minus the wide step counter, and `step_budget` is that clamped to a word.
        self.step_limit = memory.reserve_region(counter_words)
        self.remaining_steps, self.step_budget = memory.reserve_region(counter_words), memory.reserve_region()
        self.peak, self.peak_step = memory.reserve_region(), memory.reserve_region(counter_words)
        # `deferred_peak` is the maximum space of any memoized call that exceeded `peak` without being executed.
        self.peak_watermark, self.deferred_peak = memory.reserve_region(), memory.reserve_region()
        self.peak_depth, self.peak_address = memory.reserve_region(), memory.reserve_region()
        # The maximum space and depth since the start of the innermost call that is being memoized.
        self.high_water_bits, self.high_water_depth = memory.reserve_region(), memory.reserve_region()
        self.stop_site, self.stop_depth = memory.reserve_region(), memory.reserve_region()
        self.call_stack = memory.reserve_region(max_depth + 2)
        self.peak_call_stack = memory.reserve_region(max_depth + 2)
        self.stop_sites: list[StopSite] = []

    @property
    def regions(self) -> list[Region]:
        return [*self.wide_counters.values(), *(value for value in vars(self).values() if isinstance(value, Region))]

    def register_stop_site(self, site: StopSite) -> int:
        """Register `site`, and return the 1-based index by which the host identifies it."""
        self.stop_sites.append(site)
        return len(self.stop_sites)

    def flush_counters(self, builder: IRFunction, counts: Mapping[str, Word], attributes: str = "noinline") -> None:
        def emit_body(builder: IRFunction, *amounts: Word) -> None:
            for counter, amount in zip(counts, amounts, strict=True):
                limbs.emit_add_word(self.wide_counters[counter].get_pointer(builder), amount, self.counter_words)
            self.update_budget(builder)

        builder.call_helper(
            emit_body, *counts.values(), name=f"settle.{attributes}.{'.'.join(counts)}", attributes=attributes
        )

    def get_used_words(self, builder: IRFunction) -> Word | int:
        """Return an upper bound on the limbs in use in a counter. A sum of costs needs one more than the longest."""
        return (
            self.counter_words
            if self._has_fixed_length
            else (self.max_cost_words.emit_load(builder).max(1) + 1).min(self.counter_words)
        )

    def add_cost(self, builder: IRFunction, counters: list[str], cost: Pointer, length: Word | None = None) -> Word:
        """Add one number of `cost` to each of `counters`, and return whether the step counter is about to overflow.

        Each number has `length` limbs, or `counter_words` if `length` is None.
        """
        for index, counter in enumerate(counters):
            total = self.wide_counters[counter].get_pointer(builder)
            if length is None:
                limbs.emit_add(total, total, cost.offset_by(index * self.counter_words), self.counter_words)
            else:
                builder.call_helper(
                    limbs.emit_add_shorter, total, self.counter_words, cost.offset_by(index * length), length
                )
        if not self._has_fixed_length:
            self.max_cost_words.emit_store(
                builder, self.max_cost_words.emit_load(builder).max(self.counter_words if length is None else length)
            )
        self.update_budget(builder)
        steps = self.wide_counters["steps"].get_pointer(builder).with_alias_class(None)
        return steps[self.counter_words - 1] >= MAX_TOP_LIMB

    def update_budget(self, builder: IRFunction) -> None:
        def emit_body(builder: IRFunction) -> None:
            remaining = self.remaining_steps.get_pointer(builder).with_alias_class(None)
            limbs.emit_add(
                remaining,
                self.step_limit.get_pointer(builder),
                self.wide_counters["steps"].get_pointer(builder),
                self.counter_words,
                subtract=True,
            )
            fits_in_word = builder.call_helper(limbs.emit_signed_length, remaining, self.counter_words).equals(1)
            self.step_budget.emit_store(builder, fits_in_word.select(remaining[0].min(MAX_BUDGET), MAX_BUDGET))

        if self.supports_deoptimization:
            builder.call_helper(emit_body, name="update_budget")

    def emit_step_limit_guard(self, builder: IRFunction, steps: Word, cost: Pointer) -> Word:
        """Emit whether `cost` more steps, after the unflushed `steps`, stay within the step limit."""

        def emit_body(builder: IRFunction, steps: Word, cost: Pointer) -> Word:
            total = builder.allocate_buffer(self.counter_words)
            total.copy_from(cost, self.counter_words)
            limbs.emit_add_word(total, steps, self.counter_words)
            order: Word = builder.call_helper(
                limbs.emit_compare, total, self.remaining_steps.get_pointer(builder), self.counter_words
            )
            return order <= 0

        return (
            builder.call_helper(emit_body, steps, cost, name="affords")
            if self.supports_deoptimization
            else builder.make_bool(True)
        )

    def emit_peak_guard(self, builder: IRFunction, space_bits: Word, depth: Word, use_watermark: bool = False) -> Word:
        """Emit `space_bits <= peak and depth <= max_depth`: whether code can be accounted for without executing it.

        The peak is always reached by real execution, so a memo entry need not store its step and stack. With
        `use_watermark`, the bound is `max(peak, peak_watermark)`, so a peak up to the watermark may be missed.
        """
        max_bits = (
            self.peak.emit_load(builder).max(self.peak_watermark.emit_load(builder))
            if use_watermark
            else self.peak.emit_load(builder)
        )
        return (space_bits <= max_bits) & (depth <= self.max_depth)

    def defer_peak(self, builder: IRFunction, space_bits: Word) -> None:
        with builder.if_then(space_bits > self.peak.emit_load(builder), unlikely=True):
            self.deferred_peak.emit_store(builder, self.deferred_peak.emit_load(builder).max(space_bits))

    def update_high_water(self, builder: IRFunction, space_bits: Word, depth: Word) -> None:
        self.high_water_bits.emit_store(builder, self.high_water_bits.emit_load(builder).max(space_bits))
        self.high_water_depth.emit_store(builder, self.high_water_depth.emit_load(builder).max(depth))

    def record_peak(self, builder: IRFunction, space_bits: Word, depth: Word, steps: Word, address: Word) -> None:
        self.peak.emit_store(builder, space_bits)
        self.peak_depth.emit_store(builder, depth)
        self.peak_address.emit_store(builder, address)
        self.peak_step.get_pointer(builder).copy_from(
            self.wide_counters["steps"].get_pointer(builder), self.counter_words
        )
        limbs.emit_add_word(self.peak_step.get_pointer(builder), steps, self.counter_words)
        # All entries below a clean entry are clean.
        call_stack = self.call_stack.get_pointer(builder)
        with builder.breakable_block() as done, builder.for_range(0, depth) as i:
            level = depth - 1 - i
            builder.jump_if((call_stack[level] & DIRTY_BIT).equals(0), done)
            call_stack[level] ^= DIRTY_BIT
            self.peak_call_stack.get_pointer(builder)[level] = call_stack[level]
