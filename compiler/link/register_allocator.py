"""Register allocation: greedily colors the interference graph, mapping virtual registers to frame registers.

Two virtual registers can share a frame register if neither is written while the other is live. Named ones must also
have the same name and type. A shared temporary's range covers those of all its members.

    add %v0, x, 1          add %0, x, 1
    emit %v0, int    =>    emit %0, int
    add %v1, x, 2          add %0, x, 2
    emit %v1, int          emit %0, int
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import groupby

import attrs

from spacebound.compiler.lower.function_ir import UNDEFINED, FunctionIR, VirtualRegister, filter_instructions
from spacebound.compiler.unique_names import UniqueNames
from spacebound.machine.analysis.control_flow import ControlFlowGraph
from spacebound.machine.analysis.def_use import get_reads, get_writes
from spacebound.machine.analysis.liveness import Liveness
from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.ir.frame_layout import MAX_WIDTH, Bounds, evaluate_range
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.program import OUTPUT_LENGTH, Function, Program, Range, Variable
from spacebound.machine.sizes.expressions import evaluate_size
from spacebound.machine.sizes.intervals import IntervalArithmetic


@attrs.define
class _FrameRegister:
    """A frame register. `members` are the virtual registers assigned to it, and `virtual` has their joint range."""

    virtual: VirtualRegister
    members: set[str]


class RegisterAllocator:
    """Chooses which temporaries to coalesce by their widths at one typical size. Any choice is correct at all sizes."""

    def __init__(self, header: Program, intervals: IntervalArithmetic, reserved_names: frozenset[str]) -> None:
        self.intervals, self._reserved_names = intervals, reserved_names
        self._typical_sizes = dict.fromkeys(get_input_model(header.input).sizes, 100) | {"n": 5000, OUTPUT_LENGTH: 5000}
        for parameter in header.parameters:
            self._typical_sizes[parameter.name] = 100
            with suppress(SpaceboundError):
                self._typical_sizes[parameter.name] = evaluate_size(
                    parameter.default or parameter.range.hi, self._typical_sizes
                )
        self._get_bounds = cache(self._compute_typical_bounds)

    def _compute_typical_bounds(self, range_: Range) -> Bounds:
        with suppress(SpaceboundError):
            return evaluate_range(range_, self._typical_sizes)
        return Bounds(0, 1 << MAX_WIDTH)

    def allocate_registers(self, function_ir: FunctionIR) -> Function:
        """Return the function with frame registers, without moves of `UNDEFINED` or jumps to the next instruction."""
        function = function_ir.function
        registers, register_map = (
            self._assign_registers(function, function_ir.virtual_registers)
            if function_ir.virtual_registers
            else ([], {})
        )
        keep_mask = [
            (instruction.op, instruction.operands[1:]) != ("move", (UNDEFINED,))
            and (instruction.op, instruction.operands) != ("jump", (index + 1,))
            for index, instruction in enumerate(function.code)
        ]
        return filter_instructions(
            attrs.evolve(function, locals=(*function.locals, *registers)), keep_mask, register_map
        )

    def _assign_registers(
        self, function: Function, virtual_registers: Mapping[str, VirtualRegister]
    ) -> tuple[list[Variable], dict[str, str]]:
        """Return the frame registers, and a map from each virtual register in the code to its frame register."""
        interference = _build_interference_graph(function, virtual_registers)
        used_registers = {key: register for key, register in virtual_registers.items() if key in interference}
        named: dict[object, list[_FrameRegister]] = {}
        for key, register in used_registers.items():
            if register.name:
                group = named.setdefault((register.name, register.range, register.tag), [])
                candidates = (candidate for candidate in group if interference[key].isdisjoint(candidate.members))
                if frame_register := next(candidates, None):
                    frame_register.members.add(key)
                else:
                    group.append(_FrameRegister(register, {key}))
        temporaries: list[_FrameRegister] = []
        unnamed = [key for key, register in used_registers.items() if not register.name]
        for key in sorted(unnamed, key=lambda key: -self._get_bounds(used_registers[key].range).width):
            available = [candidate for candidate in temporaries if interference[key].isdisjoint(candidate.members)]
            if not any(
                self._try_coalesce(candidate, key, used_registers[key])
                for candidate in self._sort_by_cost(available, used_registers[key].range)
            ):
                temporaries.append(_FrameRegister(used_registers[key], {key}))
        variables, register_map = list[Variable](), dict[str, str]()
        names = UniqueNames(
            self._reserved_names | {variable.name for variable in (*function.arguments, *function.locals)}
        )
        named_registers = [
            (names.allocate_name(str(shared.virtual.name)), shared) for group in named.values() for shared in group
        ]
        numbered_registers = ((f"%{number}", temporary) for number, temporary in enumerate(temporaries))
        for name, frame_register in (*named_registers, *numbered_registers):
            register = frame_register.virtual
            is_vertex = all(used_registers[key].is_inferred_vertex for key in frame_register.members)
            tag = "vertex" if is_vertex else register.tag
            variables.append(Variable(name, register.range, tag, location=register.location))
            register_map |= dict.fromkeys(frame_register.members, name)
        return variables, register_map

    def _sort_by_cost(self, candidates: list[_FrameRegister], range_: Range) -> Iterator[_FrameRegister]:
        """Yield `candidates` by the bits that `range_` adds, then those proved to contain it first, then by width.

        The containment test is lazy because it needs a proof.
        """
        required = self._get_bounds(range_)

        def compute_cost(register: _FrameRegister) -> tuple[int, int]:
            current = self._get_bounds(register.virtual.range)
            joined = Bounds(min(current.lo, required.lo), max(current.hi, required.hi))
            return joined.width - current.width, current.width

        for _, group in groupby(sorted(candidates, key=compute_cost), key=lambda register: compute_cost(register)[0]):
            widened = []
            for candidate in group:
                if self._contains_range(candidate.virtual.range, range_):
                    yield candidate
                else:
                    widened.append(candidate)
            yield from widened

    def _contains_range(self, outer: Range, inner: Range) -> bool:
        a, b = self._get_bounds(outer), self._get_bounds(inner)
        return a.lo <= b.lo and b.hi <= a.hi and self.intervals.prove_contains(outer, inner)

    def _try_coalesce(self, frame_register: _FrameRegister, key: str, incoming: VirtualRegister) -> bool:
        """Add the virtual register `key` to `frame_register` if their ranges are compatible. Return True if added."""
        current = frame_register.virtual
        if self._contains_range(current.range, incoming.range) and not incoming.is_checked:
            union = current.range
        elif current.is_checked or incoming.is_checked:
            union = current.range if current.is_checked else incoming.range
            fits = self._contains_range(union, current.range) and self._contains_range(union, incoming.range)
            if not fits or (incoming.is_checked and union != incoming.range):
                return False
        else:
            try:
                union = self.intervals.join_ranges(current.range, incoming.range)
            except LimitError:
                return False
            if (
                self._get_bounds(union).width
                > self._get_bounds(current.range).width + self._get_bounds(incoming.range).width
            ):
                return False
        frame_register.virtual = attrs.evolve(
            current, range=union, is_checked=current.is_checked or incoming.is_checked
        )
        frame_register.members.add(key)
        return True


def _build_interference_graph(
    function: Function, virtual_registers: Mapping[str, VirtualRegister]
) -> dict[str, set[str]]:
    """Map each virtual register in the code to those that interfere with it and have the same `name` (or None)."""
    name_counts = Counter(register.name for register in virtual_registers.values())
    shareable = {key for key, register in virtual_registers.items() if name_counts[register.name] > 1}
    interference: dict[str, set[str]] = {
        name: set() for instruction in function.code for name in (*get_reads(instruction), *get_writes(instruction))
    }

    # Liveness is computed only for `shareable`, so that many variables do not make the time quadratic.
    liveness = Liveness(ControlFlowGraph(function), lambda instruction: shareable.intersection(get_reads(instruction)))
    for index, live in liveness.live_after.items():
        for written in shareable.intersection(get_writes(function.code[index])):
            for other in live - {written}:
                if virtual_registers[other].name == virtual_registers[written].name:
                    interference[written].add(other)
                    interference[other].add(written)
    return interference
