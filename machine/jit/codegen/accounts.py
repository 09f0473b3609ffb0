"""What one call has cost so far, as it is worked out ahead: split costs, and the height and depth that it reaches."""

import operator
from functools import reduce

from spacebound.machine.ir.traps import Fault
from spacebound.machine.jit.codegen.counts import Counts
from spacebound.machine.jit.codegen.unit import Unit
from spacebound.machine.jit.llvm.integers import BoundedInteger, IntegerFactory
from spacebound.machine.jit.llvm.ir import Pointer, Word
from spacebound.machine.jit.llvm.vectors import Vector
from spacebound.machine.jit.memo.long_costs import LongCosts
from spacebound.machine.jit.runtime.meter import StopReason

# A site's words: the record that it met last, how often in this call, and how often in the call before.
_RECORD, _TIMES, _TIMES_BEFORE, _SITE_WORDS = range(4)

# In place of the times before, where the last call's record did not come from those times of that record alone.
_UNLIKE_ANY = -1

# The label at which a call is given up.
FAILED = "failed"


class TentativeCounts(Counts):
    """Wherever real code would stop, this goes to `FAILED`. It settles nothing."""

    def poll(self) -> None:
        pass

    def stop_if(self, condition: Word, cause: Fault | StopReason, *values: BoundedInteger | Word | int) -> None:
        self._code.jump_if(condition, FAILED, unlikely=True)


class Account:
    """The call's own steps go into `counts`. Each site that adds a long cost only counts how often it meets the same.

    So a call whose sites have met what they met in the call before has that call's record, with no long arithmetic.
    `prepare` is to be written last, and to run before the first call.
    """

    def __init__(self, unit: Unit, costs: LongCosts, numbers: IntegerFactory) -> None:
        self._costs, self._code = costs, numbers.builder
        code = numbers.builder
        self.counts = TentativeCounts(unit, numbers, dict.fromkeys(costs.counters, code.make_word(0)), True)
        self._lanes, self._shorts = costs.lanes(code), code.allocate_buffer(costs.words)
        self._tally, self._is_long, self._record = (
            code.allocate_buffer(costs.tally_words),
            code.declare_local(0, 1),
            code.declare_local(0),
        )
        self._sites: list[Pointer] = []
        self._kept: list[tuple[Pointer, int]] = [(self._tally, 1)]

    def kept(self, words: int) -> Pointer:
        """Words that start as zeros, and last from one call to the next."""
        self._kept.append((self._code.allocate_buffer(words), words))
        return self._kept[-1][0]

    def prepare(self) -> None:
        for buffer, words in self._kept:
            buffer.fill_words(words)

    def open(self) -> None:
        self._lanes.splat(0).store(self._shorts)
        for count in self.counts.running.values():
            count.set(0)

    def need(self, condition: Word) -> None:
        self._code.jump_if(~condition, FAILED, unlikely=True)

    def add(self, cost: Pointer, may_be_long: Word) -> None:
        code = self._code
        self._lanes.load(self._shorts).emit_binary("add", self._lanes.load(cost)).store(self._shorts)
        self._sites.append(site := self.kept(_SITE_WORDS))
        with code.if_then(may_be_long), code.if_then((record := cost[0]).not_equals(0)):
            with code.if_then(record.not_equals(site[_RECORD]), unlikely=True):
                self._costs.add_record(self._tally, site[_RECORD], site[_TIMES])
                site[_RECORD], site[_TIMES], site[_TIMES_BEFORE] = record, 0, _UNLIKE_ANY
            site[_TIMES] += 1
            self._is_long.set(1)

    def close(self) -> tuple[Vector, Word]:
        """The call's split cost, and whether it has a record."""
        code, lanes, own = self._code, self._lanes, self._lanes.splat(0)
        for lane, count in enumerate(self.counts.running.values(), 1):
            own = own.insert_lane(lane, count.value)
        shorts = lanes.load(self._shorts).insert_lane(0, 0).emit_binary("add", own)
        shorts.store(self._shorts)
        with code.if_then(~self._costs.is_short(shorts), unlikely=True):
            self._costs.add_shorts(self._tally, shorts)
            lanes.splat(0).store(self._shorts)
            self._is_long.set(1)
        with code.if_then(is_long := self._is_long.value):
            only_sites = self._tally[0].equals(0)
            as_before = (site[_TIMES].equals(site[_TIMES_BEFORE]) for site in self._sites)
            with code.if_then(~reduce(operator.and_, as_before, only_sites)):
                self._record.set(self._add_up(only_sites))
                for site in self._sites:
                    site[_TIMES_BEFORE] = only_sites.select(site[_TIMES], _UNLIKE_ANY)
            self.forget()
            self.need(self._record.value.not_equals(0))
            lanes.load(self._shorts).insert_lane(0, self._record.value).store(self._shorts)
        return lanes.load(self._shorts), is_long

    def _add_up(self, only_sites: Word) -> Word:
        code, record = self._code, self._code.declare_local(0)
        for site in self._sites:
            record.set(site[_TIMES].not_equals(0).select(site[_RECORD], record.value))
        with code.if_then(~(only_sites & sum((site[_TIMES] for site in self._sites), code.make_word(0)).equals(1))):
            for site in self._sites:
                self._costs.add_record(self._tally, site[_RECORD], site[_TIMES])
            record.set(self._costs.keep(self._tally))
        return record.value

    def forget(self) -> None:
        self._tally[0] = 0
        self._is_long.set(0)
        for site in self._sites:
            site[_TIMES] = 0
