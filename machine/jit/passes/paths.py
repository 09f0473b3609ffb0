"""One trip round a loop, run on symbols along one choice of answers to its tests."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NoReturn

import attrs

from spacebound.machine.analysis.loops import Loop
from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.frame_layout import FrameLayout, ProgramLayout, Slot
from spacebound.machine.ir.instructions import OPCODES, OperandKind, SizedMachine, iter_typed_operands
from spacebound.machine.ir.program import DISCARD
from spacebound.machine.ir.traps import Fault
from spacebound.machine.jit.llvm.integers import get_value_interval
from spacebound.machine.jit.memo.sheets import kept_results
from spacebound.machine.jit.passes.symbols import (
    Edge,
    Extreme,
    Fixed,
    Holds,
    Invariant,
    Lane,
    NotAnExtreme,
    Returns,
    Rivals,
    Shifted,
    Site,
    Span,
    Symbol,
    Test,
    Unsupported,
    Value,
    Varying,
    plain,
    span_of,
)
from spacebound.machine.jit.runtime.calling_convention import count_value_words, is_memory_resident
from spacebound.machine.jit.runtime.cells import CellStorage
from spacebound.machine.jit.runtime.inputs import get_max_degree
from spacebound.machine.runtime.profile import list_instruction_counters

_MOST_STEPS = 300


class NeedsAnswer(Exception):
    def __init__(self, test: Test) -> None:
        self.test = test


class Leaves(Exception):
    """This path traps, leaves the loop, or enters an inner one."""


class NotInlinable(Exception):
    def __init__(self, callee: str) -> None:
        self.callee = callee


@attrs.define
class LoopContext:
    """The loop, its index, and how its calls may be treated.

    A plain trip does not change the `held` registers, but for those that are `extremes`.
    """

    layout: ProgramLayout
    calls: ProgramAnalysis
    frame: FrameLayout
    loop: Loop
    index: str
    tabular: set[str]
    not_inlined: set[str] = attrs.Factory(set)
    held: set[str] = attrs.Factory(set)
    extremes: set[str] = attrs.Factory(set)


@attrs.define
class _InlinedCall:
    shape: FrameLayout
    position: int
    values: dict[str, Any]
    destination: str = DISCARD


class Path(SizedMachine):
    """What a trip costs and changes, and what must hold for it not to trap.

    It adds its `gains` to counters, and leaves values that nothing reads in the `scratched` registers.
    The term of each test in `replaced` becomes that extreme.
    `limits` holds (register, delta, lo, hi): what the register held at the start, plus delta, must lie in lo..hi.
    `final_limits` holds (register, lo, hi) for what it holds at the end.
    `guards` are terms that must not be 0; one may rely on those before it to be safe to compute.
    """

    def __init__(self, context: LoopContext, answers: Mapping[Test, int]) -> None:
        self.layout, self._context, self.answers = context.layout, context, answers
        self._flow = context.calls.function_analyses[context.frame.function.name]
        self._changing = set(context.loop.write_counts) - context.held
        self.index = context.index
        self._frames = [_InlinedCall(context.frame, context.loop.head, {})]
        self.counts: Counter[str] = Counter()
        self.gains: dict[str, Shifted] = {}
        self.replaced: set[Rivals] = set()
        self.scratched: list[str] = []
        self.sites: list[Site] = []
        self.limits: set[tuple[str, int, int | None, int | None]] = set()
        self.final_limits: set[tuple[str, int | None, int | None]] = set()
        self._weighted: list[tuple[Shifted, int | None, int | None]] = []
        self.guards: list[Invariant] = []
        self.bits = self.depth = 0

    def run(self) -> None:
        outer, loop = self._frames[0], self._context.loop
        inner = [each.blocks for each in self._flow.loops if each.parent_head == loop.head]
        inside = {position for position, _ in self._flow.iter_instructions(loop.blocks.difference(*inner))}
        while not (self.counts["steps"] and len(self._frames) == 1 and outer.position == loop.head):
            if len(self._frames) == 1 and outer.position not in inside:
                raise Leaves
            try:
                self._step()
            except Unsupported:
                if len(self._frames) > 1:
                    raise NotInlinable(self._frames[-1].shape.function.name) from None
                raise
        for name, value in outer.values.items():
            self._note_change(name, plain(value))
        if self.gains.pop(self.index, None) != Shifted(self.index, 1):
            raise Unsupported
        for value, lo, hi in self._weighted:
            if value == self.gains.get(value.register):
                self.final_limits.add((value.register, lo, hi))
            else:
                self.limits |= {(value.register, delta, lo, hi) for delta in value.span}

    def _note_change(self, name: str, final: Value | int) -> None:
        if name not in self._flow.live_in[self._context.loop.head] and name not in self.layout.globals:
            self.scratched.append(name)
        elif isinstance(final, Shifted) and final.register == name:
            self.gains[name] = final
        elif name in self._context.extremes:
            if final != Extreme(name):
                self._replace_extreme(name, final)
        elif isinstance(final, int) and name in self._context.held:
            # A flag is often set again when it is set already.
            flag = Invariant("register", (name,))
            if self.span(flag) != (0, 1) or self._holds(flag) != final:
                raise Unsupported
        else:
            while isinstance(final, Invariant) and final.op == "within":
                final = final.operands[0]
            if final != Invariant("register", (name,)):
                raise Unsupported

    def _replace_extreme(self, name: str, final: Value | int) -> None:
        term = self._symbol(Extreme(name)).varying(final)
        tests = (test for test in self.answers if isinstance(test, Rivals))
        if not (rival := next((test for test in tests if (test.register, test.term) == (name, term)), None)):
            raise Unsupported
        self.replaced.add(rival)

    def gain(self, register: str) -> Shifted:
        return self.gains.get(register, Shifted(register, 0))

    def _step(self) -> None:
        frame = self._frames[-1]
        instruction = frame.shape.function.code[frame.position]
        self.counts.update(list_instruction_counters(self.layout, frame.shape.start_address + frame.position))
        frame.position += 1
        self.counts["steps"] += 1
        if self.counts["steps"] > _MOST_STEPS or not OPCODES[instruction.op].pure:
            raise Unsupported
        operands = [
            self._read(operand)
            if kind in (OperandKind.SOURCE, OperandKind.ARGUMENT) and isinstance(operand, str)
            else operand
            for kind, operand in iter_typed_operands(instruction)
        ]
        OPCODES[instruction.op].execute(self, *operands)

    def decide(self, test: Test) -> int:
        if test not in self.answers:
            raise NeedsAnswer(test)
        return self.answers[test]

    def span(self, term: Fixed) -> Span | None:
        if isinstance(term, int):
            return term, term
        if term.op in ("register", "cell"):
            return get_value_interval(self._context.frame.visible_slots[term.operands[0]].bounds)
        if term.op == "result":
            return get_value_interval(self.layout.frames[term.operands[0].callee].visible_slots["return"].bounds)
        if term.op == "edge":
            return 0, 1
        if term.op == "degree":
            return 0, get_max_degree(self.layout)
        if term.op == "within":
            inner, lo, hi = term.operands
            if not (span := self.span(inner)):
                return None if lo is None or hi is None else (lo, max(lo, hi))
            least = span[0] if lo is None else max(span[0], lo)
            return least, max(least, span[1] if hi is None else min(span[1], hi))
        left, right = map(self.span, term.operands)
        return span_of(term.op, left, right) if left and right else None

    def _symbol(self, value: Value) -> Symbol:
        return Symbol(value, self)

    def _read(self, name: str) -> Symbol | int:
        slot = self.get_slot(name)
        if is_memory_resident(slot):
            raise Unsupported
        owner = self._frames[0 if name in self.layout.globals else -1]
        if name in owner.values:
            value: Symbol | int = owner.values[name]
            return value
        if owner is not self._frames[0] or slot.bounds.value_count <= 1:
            return slot.bounds.lo
        if name in self._context.extremes:
            return self._symbol(Extreme(name))
        return self._symbol(Shifted(name, 0) if name in self._changing else Invariant("register", (name,)))

    def _fixed(self, value: Symbol | int) -> Fixed:
        if isinstance(fixed := plain(value), Extreme):
            raise NotAnExtreme(fixed.register)
        if not isinstance(fixed, Fixed):
            raise Unsupported
        return fixed

    def _is_index(self, value: Symbol | int) -> bool:
        return plain(value) == Shifted(self._context.index, 0)

    def get_slot(self, name: str) -> Slot:
        return self._frames[-1].shape.visible_slots[name]

    def trap_unless(self, condition: Symbol | int, fault: Fault, *values: Any) -> None:
        fixed = self._fixed(condition)
        if isinstance(fixed, Invariant):
            self.guards.append(fixed)
        elif not fixed:
            raise Leaves

    def check_range(self, value: Any, lo: int | None, hi: int | None, fault: Fault, *values: Any) -> Any:
        held = plain(value)
        if isinstance(held, Invariant):
            narrowed = Invariant("within", (held, lo, hi))
            self.guards.append(Invariant("computed", (narrowed,)))
            return self._symbol(narrowed)
        if isinstance(held, Extreme):
            bounds = self._context.frame.visible_slots[held.register].bounds
            if (lo is not None and bounds.lo < lo) or (hi is not None and bounds.hi > hi):
                raise NotAnExtreme(held.register)
            return value
        if isinstance(held, Shifted):
            if held.weight:
                self._weighted.append((held, lo, hi))
            else:
                self.limits.add((held.register, held.delta, lo, hi))
            return value
        least, most = (held.lo, held.hi) if isinstance(held, Lane | Varying) else (held, held)
        if (lo is not None and least < lo and value < lo) or (hi is not None and most > hi and value > hi):
            raise Leaves
        return held if isinstance(held, int) else value

    def clamp_to_max(self, value: Symbol | int, limit: int) -> Symbol | int:
        if limit > 256:
            raise Unsupported
        fixed = self._fixed(value)
        return min(fixed, limit) if isinstance(fixed, int) else self._symbol(Invariant("at_most", (fixed, limit)))

    def write_register(self, register: str, value: Symbol | int) -> None:
        if is_memory_resident(self.get_slot(register)) or (register in self.layout.globals and len(self._frames) > 1):
            raise Unsupported
        self._frames[-1].values[register] = value

    def read_cell(self, array: str, offset: Symbol | int) -> Symbol | int:
        cells, at = CellStorage(self.get_slot(array)), plain(offset)
        if cells.cell_bits > 64 or (len(self._frames) > 1 and array not in self.layout.globals):
            raise Unsupported
        if not cells.cell_bits:
            return cells.lo
        if isinstance(at, Shifted) and at.register == self._context.index:
            return self._symbol(Lane(array, at.delta, cells.lo, cells.lo + cells.max_biased_value))
        return self._symbol(Invariant("cell", (array, self._fixed(offset))))

    def has_edge(self, u: Symbol | int, v: Symbol | int) -> Symbol | int:
        if self._is_index(u) or self._is_index(v):
            return self.decide(Edge(self._fixed(v if self._is_index(u) else u), reverse=self._is_index(u)))
        return self._symbol(Invariant("edge", (self._fixed(u), self._fixed(v))))

    def get_degree(self, v: Symbol | int) -> Symbol | int:
        if self._is_index(v):
            return self._symbol(Varying("degree", (), 0, get_max_degree(self.layout)))
        return self._symbol(Invariant("degree", (self._fixed(v),)))

    def increment_counter(self, counter: str, amount: int = 1) -> None:
        self.counts[counter] += amount

    def _unsupported(self, *operands: Any) -> NoReturn:
        raise Unsupported

    write_cell = get_neighbor = get_next_coin = read_random_tape = write_output = _unsupported  # type: ignore[assignment]
    read_item = get_unread_count = move_head = _unsupported  # type: ignore[assignment]

    choose_guess = require_restored = _unsupported  # type: ignore[assignment]

    def halt_with_verdict(self, accepted: bool) -> None:
        raise Leaves

    def _holds(self, term: Fixed) -> bool:
        if isinstance(term, Invariant) and term.op in ("eq", "ne") and term.operands[1] == 0:
            return self._holds(term.operands[0]) == (term.op == "ne")
        return bool(self.decide(Holds(term)) if isinstance(term, Invariant) else term)

    def branch_if(self, condition: Symbol | int, label: int) -> None:
        if self._holds(self._fixed(condition)):
            self._frames[-1].position = label

    def enter_function(self, destination: str, function: str, arguments: list[Any]) -> None:
        context, shape = self._context, self.layout.frames[function]
        bits, depth = sum(frame.shape.bits for frame in self._frames[1:]), len(self._frames) - 1
        simple = not context.calls.function_analyses[function].loops and function not in context.calls.recursive
        # A function of the index alone is better tabulated: one table then serves every run of the loop.
        of_index = any(map(self._is_index, arguments)) and not any(isinstance(plain(a), Invariant) for a in arguments)
        if simple and function not in context.not_inlined and not (of_index and function in context.tabular):
            self.bits, self.depth = max(self.bits, bits + shape.bits), max(self.depth, depth + 1)
            values = {slot.name: argument for slot, argument in zip(shape.arguments, arguments, strict=True)}
            self._frames.append(_InlinedCall(shape, 0, values, destination))
            return
        result = shape.visible_slots.get("return")
        if function not in context.tabular or any(count_value_words(slot.bounds) > 1 for slot in shape.arguments):
            raise Unsupported
        if result and is_memory_resident(result):
            raise Unsupported
        passed = tuple(None if self._is_index(argument) else self._fixed(argument) for argument in arguments)
        turn = sum((site.callee, site.arguments) == (function, passed) for site in self.sites)
        self.sites.append(site := Site(function, passed, bits, depth, turn))
        if result and destination != DISCARD:
            self.write_checked(destination, self._result(site, result))

    def _result(self, site: Site, result: Slot) -> Symbol | int:
        lo, hi = get_value_interval(kept_results(result.bounds) if site.indexed else result.bounds)
        if lo == hi:
            return lo
        if not site.indexed:
            return self._symbol(Invariant("result", (site,)))
        return self.decide(Returns(site)) if (lo, hi) == (0, 1) else self._symbol(Lane(site, 0, lo, hi))

    def leave_function(self, value: Symbol | int | None) -> None:
        destination = self._frames.pop().destination
        if destination != DISCARD:
            self.write_checked(destination, value)
