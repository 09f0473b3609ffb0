"""One RAM function to one LLVM function, block by block: the flow of control, and where it listens for the host."""

from collections import Counter, defaultdict
from typing import Any

from spacebound.machine.analysis.def_use import get_reads
from spacebound.machine.ir.instructions import OPCODES, OperandKind, iter_typed_operands
from spacebound.machine.ir.program import DISCARD, Operand
from spacebound.machine.jit.codegen.frames import Frame
from spacebound.machine.jit.codegen.gaps import GapSkip
from spacebound.machine.jit.codegen.primitives import Primitives
from spacebound.machine.jit.codegen.skips import LoopSkip
from spacebound.machine.jit.llvm.integers import BoundedInteger
from spacebound.machine.jit.passes.if_conversion import Arms, blocks_under, short_ifs
from spacebound.machine.jit.runtime.meter import StopReason
from spacebound.machine.runtime.profile import list_instruction_counters

# On limbs, these take time quadratic in the length, so the host is heard before each.
_SLOW_ON_LIMBS = ("mul", "div", "mod")


class FunctionEmitter(Primitives):
    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        name, self._shape = frame.convention.name, frame.convention.frame
        self._flow, self._instructions = self.unit.calls.function_analyses[name], self._shape.function.code
        self._loops = {loop.head: loop for loop in self._flow.loops}
        self._skips = {
            head: (GapSkip if plan.gap else LoopSkip)(frame, plan) for head, plan in self.unit.loops[name].items()
        }
        self._block, self._step_counted = 0, False
        # For each block, what is known on the ways in so far, and what is owed if there is only one.
        self._arrivals: dict[int, list[dict[str, BoundedInteger]]] = defaultdict(list)
        self._owed: dict[int, Counter[str]] = {}
        self._polls = self.unit.polls[name]
        self._varying_in: dict[int, frozenset[str]] = {}
        for loop in self._flow.loops:
            self._varying_in |= dict.fromkeys(loop.blocks, frozenset(loop.write_counts))
        self._ifs = {} if self._polls.has_limbs else short_ifs(self._shape, self._flow)
        self._arms = {arm for each in self._ifs.values() for arm in (each.taken, each.passed)}
        self._ways_in = Counter([0, *(arms.join for start, arms in self._ifs.items() if start not in self._arms)])
        for start in self._flow.blocks.keys() - self._ifs.keys() - self._arms:
            self._ways_in.update(self._flow.successors[start])

    def emit(self) -> None:
        self.frame.push()
        self.counts.address = self._shape.start_address
        if self._polls.on_entry:
            self.counts.poll()
        self._start()
        for start, positions in self._flow.blocks.items():
            if start not in self._arms:
                self._emit_block(start, positions)
        self.frame.finish()

    def _start(self) -> None:
        self._go_to(0, first=True)

    def _emit_block(self, start: int, positions: range) -> None:
        self.code.fall_through_to(self.frame.label(start))
        self._block, self.varying = start, self._varying_in.get(start, frozenset())
        self.counts.address, self.counts.owed = self._shape.start_address + start, self._owed.get(start, Counter())
        self._inherit(start)
        if start in self._polls.each_trip:
            self.counts.poll()
        if start in self._skips:
            self._skips[start].emit()
            self._inherit(start)
        self._emit_instructions(positions)
        if OPCODES[self._instructions[positions[-1]].op].falls_through and start not in self._ifs:
            self._go_to(positions.stop)
        self.code.emit_unreachable()
        self.counts.owed = Counter()

    def _inherit(self, start: int) -> None:
        arrivals, loop = self._arrivals[start], self._loops.get(start)
        if self._ways_in[start] == 1:
            self.variables.known = arrivals[0]
        elif loop and not loop.natural:
            self.variables.known = {}
        else:
            self.variables.meet(arrivals, self._flow.live_in[start] - (self.varying if loop else set()))

    def _emit_instructions(self, block: range) -> None:
        instructions, counts, meter = self._instructions, self.counts, self.unit.meter
        for position in block:
            instruction, counts.address = instructions[position], self._shape.start_address + position
            starts_stretch = position == 0 or position in self._loops or instructions[position - 1].op == "call"
            if meter.supports_deoptimization and starts_stretch and self.enabled is None:
                # No instruction runs twice before the next test. The reference interpreter takes the last few steps.
                steps = counts["steps"] + (counts.owed["steps"] + len(instructions))
                counts.stop_if(steps > meter.step_budget.emit_load(self.code), StopReason.NEAR_STEP_LIMIT)
            if self._polls.has_limbs and instruction.op in _SLOW_ON_LIMBS:
                counts.poll()
            if self.unit.variant.profile:
                counts.owed.update(list_instruction_counters(self.layout, counts.address))
            self._step_counted = False
            OPCODES[instruction.op].execute(self, *(self._operand(*each) for each in iter_typed_operands(instruction)))
            if not self._step_counted:
                counts.owed["steps"] += 1
            self.numbers.release_scratch()

    def _operand(self, kind: OperandKind, operand: Operand) -> object:
        if kind not in (OperandKind.SOURCE, OperandKind.ARGUMENT):
            return operand
        if isinstance(operand, int):
            return self.numbers.coerce_integer(operand)
        return self.variables.home(operand)[1] if self.get_slot(operand).index_bounds else self.variables.read(operand)

    def _pay_with_step(self) -> None:
        """Control is about to move, so the instruction's own step is counted now."""
        self.counts.owed["steps"] += 1
        self.counts.pay()
        self._step_counted = True

    def increment_counter(self, counter: str, amount: BoundedInteger | int = 1) -> None:
        assert not self._step_counted, "an instruction must count before it moves control"
        super().increment_counter(counter, amount)

    def has_edge(self, u: BoundedInteger, v: BoundedInteger) -> BoundedInteger:
        around = (skip for skip in self._skips.values() if self._block in skip.plan.loop.blocks)
        if not (cursors := [skip for skip in around if isinstance(skip, GapSkip)]):
            return super().has_edge(u, v)
        found = self.code.declare_local(0, 1)
        with self.code.breakable_block() as answered:
            for cursor in cursors:
                knows, is_edge = cursor.answer(u.to_word(), v.to_word())
                found.set(is_edge)
                self.code.jump_if(knows, answered)
            found.set(super().has_edge(u, v).to_condition())
        return self.numbers.make_integer(0, 1, found.value)

    def _go_to(self, target: int, first: bool = False) -> None:
        self._arrivals[target].append(dict(self.variables.known))
        if self._ways_in[target] == 1:
            self._owed[target] = self.counts.owed.copy()
        else:
            self.counts.pay()
        if (loop := self._loops.get(target)) and (first or self._block not in loop.blocks):
            if target in self._skips:
                self._skips[target].restart()
            if target in self._polls.before:
                self.counts.poll()
        self.code.jump(self.frame.label(target))

    def branch_if(self, condition: BoundedInteger | int, label: int) -> None:
        self.counts.owed["steps"] += 1
        self._step_counted = True
        condition, known, owed = self.numbers.coerce_integer(condition), self.variables.known, self.counts.owed.copy()
        if arms := self._ifs.get(self._block):
            self._run_both(arms, condition)
            if self.enabled is None:
                self._go_to(arms.join)
        if arms or self.enabled is not None:
            return
        with self.code.if_then(condition.to_condition()):
            self.variables.assume(condition, holds=True)
            self._go_to(label)
        self.variables.known, self.counts.owed = known, owed
        self.variables.assume(condition, holds=False)

    def _run_both(self, arms: Arms, condition: BoundedInteger) -> None:
        variables, counts, truth = self.variables, self.counts, condition.to_condition()
        block, outer = self._block, self.enabled
        # Each arm starts from the values before either.
        for _, each in self._flow.iter_instructions(blocks_under(self._ifs, block)[1:]):
            for name in get_reads(each):
                variables.read(name)
        known, owed, knowledge, debts = variables.known, counts.owed, [], []
        for arm, holds in (arms.taken, True), (arms.passed, False):
            variables.known, counts.owed, enabled = dict(known), owed.copy(), truth if holds else ~truth
            # In an arm that is not enabled, a test may be poison to LLVM, which an `and` would pass on.
            self.enabled = enabled if outer is None else outer.select(enabled, 0)
            variables.assume(condition, holds)
            if arm is not None:
                self._block = arm
                self._emit_instructions(self._flow.blocks[arm])
            knowledge.append(variables.known)
            debts.append(counts.owed)
        self._block, self.enabled, self._step_counted = block, outer, True
        variables.meet(knowledge, self._flow.live_in[arms.join])
        counts.owe_either(truth, debts[0], debts[1], only_if=outer)

    def enter_function(self, destination: str, function: str, arguments: list[Any]) -> None:
        self._pay_with_step()
        result = self.frame.call(function, arguments)
        if destination != DISCARD:
            # The callee has counted its return, which is no step if the value does not fit.
            self.counts.owed["steps"] = -1
            self.write_checked(destination, result)
            self.counts.owed.clear()

    def halt_with_verdict(self, accepted: bool) -> None:
        self._pay_with_step()
        self.counts.stop_if(self.code.make_bool(True), StopReason.ACCEPTED if accepted else StopReason.REJECTED)

    def leave_function(self, value: BoundedInteger | None) -> None:
        self._pay_with_step()
        self.frame.leave(value)
