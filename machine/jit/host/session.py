"""One execution of compiled code: initialises its memory, runs it on a worker thread, and reads the results."""

from collections.abc import Callable, Mapping

import attrs
import numpy as np

from spacebound.machine.ir.program import TAGS, Tag
from spacebound.machine.ir.traps import Trap
from spacebound.machine.jit.codegen.program import Compiled
from spacebound.machine.jit.host.graph_arrays import get_input_array
from spacebound.machine.jit.kernels import matvec
from spacebound.machine.jit.llvm.memory import Region
from spacebound.machine.jit.loader.execution import allocate_zeroed_words, run_on_thread
from spacebound.machine.jit.memo import reentry, sheets, thrashing
from spacebound.machine.jit.runtime.calling_convention import count_value_words
from spacebound.machine.jit.runtime.cells import read_number, write_number
from spacebound.machine.jit.runtime.meter import DIRTY_BIT, SIGNAL_REPORT, SIGNAL_STOP, StopSite
from spacebound.machine.runtime import catalysts, randomness
from spacebound.machine.runtime.inputs import Input
from spacebound.machine.runtime.outcome import Peak, Settings
from spacebound.machine.runtime.state import FrameState, MachineState, VariableContent


class NativeSession:
    def __init__(self, compiled: Compiled, graph: Input, settings: Settings) -> None:
        self.compiled, self._settings = compiled, settings
        self.unit = unit = compiled.unit
        self.interrupted = False
        self._memory = allocate_zeroed_words(
            unit.memory.word_count, unit.memory.huge_page_regions if compiled.optimised else ()
        )
        self._input_arrays = {key: get_input_array(graph, *key) for key in unit.inputs.used_arrays}
        self._guess_table = unit.guesses.encode_guesses(settings.guesses or ())
        self._initial_catalysts = {
            slot.name: catalysts.generate_initial_cells(slot, settings.seed, settings.catalyst)
            for slot in filter(catalysts.has_mutable_cells, unit.layout.catalysts)
        }

    def read_region(self, region: Region) -> int:
        return read_number(self._memory, region.start, region.word_count)

    def get_memory_view(self) -> memoryview:
        """Return a view of the memory, which is faster than the array for many small reads."""
        return self._memory.data

    def write_region(self, region: Region, value: int) -> None:
        write_number(self._memory, region.start, region.word_count, value)

    def reset_for_replay(self, steps: int | None = None, margin: int = 0) -> None:
        """Reset all state except the memo tables.

        The next run has the step limit `steps`, and accelerates no loop in its last `margin` steps.
        """
        unit, self._settings = self.unit, attrs.evolve(self._settings, max_steps=steps)
        variables = [region for _, region in unit.globals.values()]
        for region in (*unit.meter.regions, *variables, Region(unit.arena.start, unit.entry.arena_words)):
            self._memory[region.start : region.start + region.word_count] = 0
        for region in (unit.output_count, unit.output_used, unit.dump_used, unit.dump_stale, unit.inputs.unread_count):
            self.write_region(region, 0)
        self.write_region(unit.skip_margin, margin)
        if ignored_flag := unit.memory.named_regions.get(thrashing.IGNORED):
            self.write_region(ignored_flag, 1)

    def initialize_memory(self, globals_: Mapping[str, VariableContent], coins_read: int) -> None:
        unit, meter, settings = self.unit, self.unit.meter, self._settings
        for key, array in self._input_arrays.items():
            self._memory[unit.memory.named_regions[key].start] = array.ctypes.data
        self._memory[unit.guesses.address_region.start] = self._guess_table.ctypes.data
        self.write_region(meter.flush_trigger, meter.flush_threshold)
        self.write_region(meter.bit_limit, settings.bit_limit)
        self.write_region(meter.peak, unit.layout.base_bits + unit.layout.entry_frame.bits)
        unreachable_steps = 2 ** (64 * meter.counter_words - 2)
        limit = unreachable_steps if settings.max_steps is None else max(0, min(settings.max_steps, unreachable_steps))
        self.write_region(meter.step_limit, limit)
        if last_emission := unit.memory.named_regions.get("last emission"):
            self.write_region(last_emission, settings.until_emission or 0)
        for name, content in globals_.items():
            cells, region = self.unit.globals[name]
            cells.write_content(self._memory, region.start, content)
        for name, initial_cells in self._initial_catalysts.items():
            cells, region = unit.globals[name]
            cells.write_biased_cells(self._memory, region.start, initial_cells)
            if copy_region := unit.memory.named_regions.get(("first contents", name)):
                cells.write_biased_cells(self._memory, copy_region.start, initial_cells)
        inputs, seed = self.unit.inputs, self._settings.seed
        coin_key = self._memory[inputs.coin_key.start] = randomness.derive_stream_key(seed, "coin")
        self._memory[inputs.tape_key.start] = randomness.derive_stream_key(seed, "tape")
        self._memory[inputs.coin_word.start] = randomness.absorb(coin_key, coins_read // 64)
        self.write_region(self.unit.meter.wide_counters["coin"], coins_read)

    def enable_peak_watermark(self, allowed: bool) -> None:
        if flag_region := self.unit.memory.named_regions.get(reentry.ALLOWED):
            self.write_region(flag_region, allowed)

    def run_code(self, timeout_seconds: float, should_stop: Callable[[], bool] = lambda: False) -> None:
        meter, compiled, progress = self.unit.meter, self.compiled, self._settings.progress

        def poll(poll_count: int) -> None:
            self.write_region(meter.flush_trigger, SIGNAL_STOP if should_stop() else SIGNAL_REPORT)
            if progress and poll_count % 4 == 0:
                progress(self.read_region(meter.wide_counters["steps"]))

        def request_stop() -> None:
            self.write_region(meter.flush_trigger, SIGNAL_STOP)

        poll_seconds = self.unit.options.host_poll_seconds
        self.interrupted |= run_on_thread(
            compiled.code, self._memory, compiled.stack_bytes, timeout_seconds, poll_seconds, poll, request_stop
        )

    def get_stop_site(self) -> StopSite | None:
        site_number = self.read_region(self.unit.meter.stop_site)
        return self.unit.meter.stop_sites[site_number - 1] if site_number else None

    def read_optimization_stats(self) -> dict[str, int]:
        """Return how often the run used each optimisation."""
        memo_tables, named_regions = self.unit.summaries.values(), self.unit.memory.named_regions
        return {
            "skips": self.read_region(self.unit.skips),
            "tables": len(memo_tables),
            "sheets": sum(self.read_region(table.sheets.made) for table in memo_tables if table.sheets),
            "trips ahead": self.read_region(named_regions[sheets.TRIPS]) if sheets.TRIPS in named_regions else 0,
            "products": self.read_region(named_regions[matvec.MADE]) if matvec.MADE in named_regions else 0,
        }

    def read_counters(self) -> dict[str, int]:
        pending_counts = site.pending_counts if (site := self.get_stop_site()) else {}
        return {
            counter: self.read_region(region) + pending_counts.get(counter, 0)
            for counter, region in self.unit.meter.wide_counters.items()
        }

    def _read_call_addresses(self, calls: Region, depth: int) -> list[int]:
        addresses: list[int] = (self._memory[calls.start : calls.start + depth] % DIRTY_BIT).tolist()
        return addresses

    def read_call_stack(self) -> tuple[int, ...]:
        if (site := self.get_stop_site()) is None:
            return (self.unit.layout.halt_address,)
        call_addresses = self._read_call_addresses(
            self.unit.meter.call_stack, self.read_region(self.unit.meter.stop_depth)
        )
        return (*call_addresses, *([] if site.address is None else [site.address]))

    def read_stop_values(self, site: StopSite) -> tuple[int, ...]:
        starts = np.cumsum([site.values_offset, *site.value_word_counts]).tolist()
        return tuple(
            read_number(self._memory, starts[i], word_count) for i, word_count in enumerate(site.value_word_counts)
        )

    def read_peak(self) -> Peak:
        meter = self.unit.meter
        stack = (
            *self._read_call_addresses(meter.peak_call_stack, self.read_region(meter.peak_depth)),
            self.read_region(meter.peak_address),
        )
        return Peak(
            self.read_region(meter.peak), self.read_region(meter.peak_step), stack, exact=not self.has_deferred_peak()
        )

    def has_deferred_peak(self) -> bool:
        """Return whether a memoized call may have reached the recorded peak first, or exceeded it."""
        return 0 < self.read_region(self.unit.meter.deferred_peak) >= self.read_region(self.unit.meter.peak)

    def read_output(self) -> tuple[list[int], list[Tag]]:
        count, used_words = self.read_region(self.unit.output_count), self.read_region(self.unit.output_used)
        if not count:
            return [], []
        if self._settings.on_output:
            self._settings.on_output(count)
        start = self.unit.memory.named_regions["output"].start
        descriptors = self._memory[self.unit.memory.named_regions["output marks"].start :].view(np.uint32)[:count]
        tags = np.array(TAGS, dtype=object)[descriptors & 3].tolist()
        if used_words == count:
            return self._memory[start : start + count].view(np.int64).tolist(), tags
        extents = zip(np.cumsum(descriptors >> 2).tolist(), (descriptors >> 2).tolist(), strict=True)
        return [read_number(self._memory, start + end - word_count, word_count) for end, word_count in extents], tags

    def read_global(self, name: str) -> VariableContent:
        cells, region = self.unit.globals[name]
        return cells.read_content(self._memory, region.start)

    def find_catalyst_trap(self, stack: tuple[int, ...], only: object = None) -> Trap | None:
        for name, initial_cells in (item for item in self._initial_catalysts.items() if only in (None, item[0])):
            cells, region = self.unit.globals[name]
            final_cells = cells.read_biased_cells(self._memory, region.start)
            if trap := catalysts.find_restoration_trap(cells.slot, initial_cells, final_cells, stack):
                return trap
        return None

    def read_state(self) -> MachineState:
        """Return the machine state. Registers were dumped during unwinding, so the outermost frame's come last."""
        unit, stack, frames = self.unit, self.read_call_stack(), []
        end, arena = unit.dump.start + self.read_region(unit.dump_used), unit.arena.start
        for caller, address in zip((None, *stack), stack, strict=False):
            convention = unit.conventions[unit.layout.get_frame_at(address).function.name]
            values = {
                name: cells.read_content(self._memory, arena + offset)
                for name, (cells, offset) in convention.arena_variables.items()
            }
            arena += convention.arena_words
            for slot in reversed(convention.register_slots):
                word_count = count_value_words(slot.bounds)
                end -= word_count
                values[slot.name] = read_number(self._memory, end, word_count)
            frames.append(FrameState(caller, values))
        globals_ = {name: self.read_global(name) for name in unit.globals}
        return MachineState(stack[-1], globals_, tuple(frames), self.read_region(unit.inputs.unread_count))
