"""One function's counts, and the places where it can stop with them exact."""

import operator
from collections import Counter
from collections.abc import Mapping
from functools import reduce

from spacebound.machine.ir.traps import Fault
from spacebound.machine.jit.codegen.unit import Unit
from spacebound.machine.jit.llvm.integers import BoundedInteger, IntegerFactory
from spacebound.machine.jit.llvm.ir import Word
from spacebound.machine.jit.runtime.meter import SIGNAL_STOP, StopReason, StopSite


class Counts:
    """Counts that are known as the code is written are `owed`, and paid into the `running` ones where paths meet.

    `address` is that of the instruction being written.
    """

    def __init__(self, unit: Unit, numbers: IntegerFactory, incoming: Mapping[str, Word], makes_calls: bool) -> None:
        self._meter, self._memory, self._numbers, self._code = unit.meter, unit.memory, numbers, numbers.builder
        self.running = {counter: self._code.declare_local(count) for counter, count in incoming.items()}
        self.owed: Counter[str] = Counter()
        self.address: int | None = None
        self.stop_site = self._code.declare_local(0)
        # The steps bound the other counts, unless a callee has settled them and left counters that it does not have.
        self._watched = list(incoming) if makes_calls else ["steps"]

    def __getitem__(self, counter: str) -> Word:
        return self.running[counter].value

    def values(self) -> dict[str, Word]:
        return {counter: self[counter] for counter in self.running}

    def pay(self) -> None:
        for counter, amount in self.owed.items():
            self.running[counter].add(amount)
        self.owed.clear()

    def owe_either(self, condition: Word, yes: Counter[str], no: Counter[str], only_if: Word | None) -> None:
        self.owed = yes & no
        for counter in (yes - no) + (no - yes):
            extra = condition.select(*(each[counter] - self.owed[counter] for each in (yes, no)))
            self.running[counter].add(extra if only_if is None else only_if.select(extra, 0))

    def settle(self) -> None:
        self._meter.flush_counters(self._code, self.values())
        for count in self.running.values():
            count.set(0)

    def poll(self) -> None:
        """Settle if a count has grown large or the host asks, and stop if the host says so."""
        signal = self._meter.flush_trigger.get_pointer(self._code)
        watched = reduce(operator.or_, (self[each] for each in self._watched))
        with self._code.if_then(watched >= signal.load(volatile=True), unlikely=True):
            self.stop_if(signal.load(volatile=True).equals(SIGNAL_STOP), StopReason.HOST_REQUEST)
            signal.store(self._meter.flush_threshold)
            self.settle()

    def stop_if(self, condition: Word, cause: Fault | StopReason, *values: BoundedInteger | Word | int) -> None:
        code = self._code
        held = [
            self._numbers.make_integer(0, 2**62, v) if isinstance(v, Word) else self._numbers.coerce_integer(v)
            for v in values
        ]
        with code.if_then(condition, unlikely=True):
            lengths = tuple(value.word_count for value in held)
            region = self._memory.get_or_reserve(("values", sum(lengths)), sum(lengths))
            for position, value in enumerate(held):
                value.store(
                    region.get_pointer(code).with_alias_class(None).offset_by(sum(lengths[:position])), value.word_count
                )
            self.stop_site.set(
                self._meter.register_stop_site(StopSite(cause, self.address, dict(self.owed), lengths, region.start))
            )
            code.jump("stop")
