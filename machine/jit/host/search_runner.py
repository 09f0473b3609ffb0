"""The JIT's entry point for nondeterministic programs: runs the search, and reconstructs the resulting branch."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from spacebound.machine.errors import LimitError
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.ir.program import Tag
from spacebound.machine.ir.traps import INTERRUPTED, TIMED_OUT, Fault, Trap
from spacebound.machine.jit.codegen.program import Compiled
from spacebound.machine.jit.host.runner import STACK_OVERFLOW_MESSAGE, NativeRun
from spacebound.machine.jit.host.session import NativeSession
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.jit.runtime.meter import StopReason
from spacebound.machine.jit.search.branch_emitter import BranchEmitter, BranchFrame
from spacebound.machine.jit.search.choice_emitter import ChoiceEmitter, ChoiceFrame
from spacebound.machine.jit.search.records import ADDRESS_BITS, CHOICE_OFFSET, PARENT_LINK, RecordTable
from spacebound.machine.jit.search.unit import SearchUnit
from spacebound.machine.runtime import search_result
from spacebound.machine.runtime.guesses import Guess, make_guess
from spacebound.machine.runtime.inputs import Input
from spacebound.machine.runtime.outcome import Peak, Settings
from spacebound.machine.runtime.state import VariableContent


class CompiledSearch(Compiled):
    unit: SearchUnit
    unit_type = SearchUnit

    def emit_function(self, name: str) -> None:
        if name in self.unit.choices.points:
            ChoiceEmitter(ChoiceFrame(self.unit, name)).emit()
        else:
            BranchEmitter(BranchFrame(self.unit, name)).emit()


def _reconstruct_guesses(session: NativeSession, unit: SearchUnit, stack: list[tuple[int, int]]) -> tuple[Guess, ...]:
    """Return a branch's guesses, in execution order, by following the parent links from the entries of `stack`.

    An entry is a configuration's record and the memory offset of the choice made there. The last entry yields the last
    guesses.
    """
    records, words, code, reversed_guesses = unit.records, session.get_memory_view(), unit.layout.code, list[Guess]()

    @cache
    def decode_guess(encoded: bytes, tag: Tag) -> Guess:
        return make_guess(int.from_bytes(encoded, "little", signed=True), tag)

    while stack:
        record, choice_offset = stack.pop()
        if not record:
            continue
        stack.append(_get_parent_and_choice(words, records, record))
        instruction = code[words[records.heap.start + record + records.key_offset] % 2**ADDRESS_BITS][1]
        if instruction.op == "guess":
            choice = words[choice_offset : choice_offset + records.choice_words].tobytes()
            reversed_guesses.append(decode_guess(choice, instruction.operands[-1]))
        elif outcome := words[choice_offset]:
            stack.append(_get_parent_and_choice(words, records, outcome))
        if len(reversed_guesses) > search_result.MAX_GUESSES:
            raise search_result.make_guess_limit_error()
    return tuple(reversed(reversed_guesses))


def _get_parent_and_choice(words: memoryview, records: RecordTable, record: int) -> tuple[int, int]:
    start = records.heap.start + record
    return words[start] >> 32 * PARENT_LINK, start + CHOICE_OFFSET


def _read_trail(session: NativeSession, unit: SearchUnit) -> tuple[Guess, ...]:
    """Return the guesses of the branch that was running when the search stopped."""
    starts = [unit.trail.start + unit.trail_words * i for i in reversed(range(session.read_region(unit.trail_length)))]
    return _reconstruct_guesses(session, unit, [(session.get_memory_view()[start], start + 1) for start in starts])


def run_native_search(
    layout: ProgramLayout, graph: Input, settings: Settings, options: JitOptions, preset: Mapping[str, VariableContent]
) -> search_result.SearchResult:
    run = NativeRun(layout, graph, settings, options, CompiledSearch)
    session = run.run_with_restarts(lambda session: session.initialize_memory(preset, 0))
    unit, site, native_peak = session.unit, session.get_stop_site(), session.read_peak()
    assert isinstance(unit, SearchUnit)
    configuration_count, branch, trap = session.read_region(unit.records.record_count), None, None
    if site is None:
        if accepting_record := session.read_region(unit.first_outcome):
            branch = _reconstruct_guesses(
                session, unit, [_get_parent_and_choice(session.get_memory_view(), unit.records, accepting_record)]
            )
    elif isinstance(site.cause, Fault):
        branch = _read_trail(session, unit)
    elif site.cause is StopReason.REJECTED:
        with suppress(LimitError):  # The verdict does not depend on a branch that is too long to run.
            branch = _read_trail(session, unit)
    elif site.cause is StopReason.SEARCH_FULL:
        raise search_result.make_memory_limit_error(configuration_count, native_peak.bits)
    elif site.cause is StopReason.STACK_FULL and not session.interrupted:
        raise LimitError(STACK_OVERFLOW_MESSAGE)
    else:
        trap = Trap(INTERRUPTED if session.interrupted else TIMED_OUT, (), session.read_call_stack() or (0,))
    peak = Peak(native_peak.bits, None, native_peak.stack)
    return search_result.SearchResult(branch, peak, trap, {**run.host_stats, "configurations": configuration_count})
