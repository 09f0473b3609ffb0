"""The instruction set. Each instruction is declared once, against the primitives of `Machine`.

The reference interpreter runs a declaration on integers; the native engine runs it on values that emit LLVM, and the
prover on symbols. The verifier, the listing, its parser and the table in the spec all read `OPCODES`.
"""

import enum
import inspect
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache
from typing import Annotated, Any, Literal, get_args

import attrs

from spacebound.machine.ir.frame_layout import Bounds, ProgramLayout, Slot
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.program import MAX_CODE_POINT, Instruction, Operand, Tag
from spacebound.machine.ir.traps import Fault
from spacebound.machine.sizes.expressions import COMPARISON_OPCODES as COMPARISON_OPCODES
from spacebound.machine.sizes.expressions import evaluate_size

# An integer, or a symbolic value that overloads Python's arithmetic and comparison operators.
Number = Any


class OperandKind(enum.Enum):
    DESTINATION = "a register"
    SOURCE = "a register or a literal"
    ARRAY = "an array"
    ARGUMENT = "a register, a literal or an array"
    CATALYST = "a catalyst"
    LABEL = "a label"
    FUNCTION = "a function"
    SIZE = "a size of the input, or a parameter"
    TAG = "int, vertex, bool or symbol"
    MESSAGE = "a quoted message"


Destination = Annotated[str, OperandKind.DESTINATION]
Source = Annotated[Number, OperandKind.SOURCE]
Array = Annotated[str, OperandKind.ARRAY]
Label = Annotated[int, OperandKind.LABEL]

# The kinds of operand that may name a variable.
VARIABLE_KINDS = (
    OperandKind.DESTINATION,
    OperandKind.SOURCE,
    OperandKind.ARRAY,
    OperandKind.ARGUMENT,
    OperandKind.CATALYST,
)

# The state that an instruction can use or modify, besides registers. No variable can have one of these names.
ARRAY_CELLS = "the cells of its array"
COIN_HEAD, STREAM_HEAD = "the coins' head", "the stream's head"
OUTPUT_TAPE, VERDICT = "the output tape", "the verdict"

NOT_A_VERTEX = Fault("index", "{} is not a vertex: they are 1..{}")
NOT_A_SYMBOL = Fault("index", "{} is not the code of a symbol")
NO_SUCH_ITEM = Fault("index", "the input has no position {}: its positions are 1..{}")
END_OF_STREAM = Fault("index", "the head is at the end of the stream")
DIVISION_BY_ZERO = Fault("division", "division by zero")
NEGATIVE_SHIFT = Fault("overflow", "a shift by {} bits, which is negative")
SHIFT_OVERFLOW = Fault("overflow", "{} shifted left by {} bits does not fit its register")
NEGATIVE_POSITION = Fault("index", "the random tape starts at 0, and has no cell {}")
EMPTY_GUESS_RANGE = Fault("index", "there is nothing to guess in {}..{}")
EMPTY_TAPE_RANGE = Fault("index", "a cell of the random tape needs at least one value to take, not {}")


class Machine(ABC):
    """The primitives that define the instructions. A failed check traps, and the instruction then has no effect."""

    @abstractmethod
    def get_size(self, name: str) -> Number: ...

    @abstractmethod
    def trap_unless(self, condition: Number, fault: Fault, *values: Number) -> None: ...

    @abstractmethod
    def check_range(self, value: Number, lo: int | None, hi: int | None, fault: Fault, *values: Number) -> Number:
        """Return `value`, or trap with `fault` and `values` unless it lies in lo..hi. None means unbounded."""

    @abstractmethod
    def check_variable_range(self, value: Number, name: str) -> Number:
        """Return `value`, or trap unless it lies in the range of the variable `name` (`return` names the result)."""

    @abstractmethod
    def check_arguments(self, function: str, arguments: list[Number | str]) -> list[Number | str]:
        """Return `arguments`, or trap unless they lie in the ranges that `function` declares."""

    @abstractmethod
    def compute_cell_offset(self, array: str, index: Number) -> Number:
        """Return the zero-based offset of `array[index]`, or trap if `index` is out of bounds."""

    @abstractmethod
    def flatten_indices(self, array: str, indices: tuple[Number, ...]) -> Number:
        """Return the row-major index of `array[indices]`, or trap if an index is outside its axis."""

    @abstractmethod
    def shift_left(self, value: Number, bits: Number, register: str) -> Number:
        """Return `value * 2**bits`. This may trap only if the result does not fit `register`."""

    @abstractmethod
    def write_register(self, register: str, value: Number) -> None: ...

    @abstractmethod
    def read_cell(self, array: str, offset: Number) -> Number: ...

    @abstractmethod
    def write_cell(self, array: str, offset: Number, value: Number) -> None: ...

    @abstractmethod
    def require_restored(self, catalyst: str) -> None:
        """Trap unless `catalyst` holds its initial contents."""

    @abstractmethod
    def has_edge(self, u: Number, v: Number) -> Number: ...

    @abstractmethod
    def get_degree(self, v: Number) -> Number: ...

    @abstractmethod
    def get_neighbor(self, v: Number, i: Number) -> Number: ...

    @abstractmethod
    def get_input_length(self) -> Number:
        """Return the number of items in a word, an array or a stream."""

    @abstractmethod
    def read_item(self, position: Number) -> Number: ...

    @abstractmethod
    def get_unread_count(self) -> Number:
        """Return the number of items after the stream's head. It is initially 0."""

    @abstractmethod
    def move_head(self, unread: Number) -> None: ...

    @abstractmethod
    def get_next_coin(self) -> Number:
        """Return the coin whose index is the current value of the `coin` counter."""

    @abstractmethod
    def read_random_tape(self, position: Number, count: Number) -> tuple[Number, Number]:
        """Return the value in 0..count - 1 of the cell at `position`, and its cost in bits, `log(count)`."""

    @abstractmethod
    def choose_guess(self, lo: Number, hi: Number, tag: Tag) -> Number:
        """Return the current branch's value in lo..hi, which is not empty."""

    @abstractmethod
    def increment_counter(self, counter: str, amount: Number = 1) -> None: ...

    @abstractmethod
    def write_output(self, value: Number, tag: Tag) -> None: ...

    @abstractmethod
    def branch_if(self, condition: Number, label: int) -> None: ...

    @abstractmethod
    def enter_function(self, destination: str, function: str, arguments: list[Number | str]) -> None: ...

    @abstractmethod
    def leave_function(self, value: Number | None) -> None: ...

    @abstractmethod
    def halt_with_verdict(self, accepted: bool) -> None: ...

    def write_checked(self, register: str, value: Number) -> None:
        self.write_register(register, self.check_variable_range(value, register))

    def check_vertex(self, value: Number) -> Number:
        n = self.get_size("n")
        return self.check_range(value, 1, n, NOT_A_VERTEX, value, n)


class SizedMachine(Machine):
    """A machine with concrete sizes, such as an engine. In its `layout`, every range has integer bounds."""

    layout: ProgramLayout

    @abstractmethod
    def get_slot(self, name: str) -> Slot: ...

    @abstractmethod
    def clamp_to_max(self, value: Number, limit: int) -> Number: ...

    def get_size(self, name: str) -> Number:
        return self.layout.sizes[name]

    def get_input_length(self) -> Number:
        return evaluate_size(get_input_model(self.layout.program.input).length, self.layout.sizes)

    def check_slot_range(self, value: Number, slot: Slot) -> Number:
        return self.check_range(value, slot.bounds.lo, slot.bounds.hi, slot.overflow_fault, value)

    def check_variable_range(self, value: Number, name: str) -> Number:
        return self.check_slot_range(value, self.get_slot(name))

    def check_arguments(self, function: str, arguments: list[Number | str]) -> list[Number | str]:
        slots = self.layout.frames[function].arguments
        return [
            argument if slot.index_bounds else self.check_slot_range(argument, slot)
            for argument, slot in zip(arguments, slots, strict=True)
        ]

    def shift_left(self, value: Number, bits: Number, register: str) -> Number:
        # Trap before computing a result that could exhaust the host's memory.
        width = self.get_slot(register).bounds.width
        self.trap_unless((value == 0) + (bits <= width), SHIFT_OVERFLOW, value, bits)
        return value << self.clamp_to_max(bits, width)

    def compute_cell_offset(self, array: str, index: Number) -> Number:
        slot = self.get_slot(array)
        assert isinstance(slot.index_bounds, Bounds)
        bounds = slot.index_bounds
        return self.check_range(index, bounds.lo, bounds.hi, slot.index_fault, index) - bounds.lo

    def flatten_indices(self, array: str, indices: tuple[Number, ...]) -> Number:
        slot, flat_index = self.get_slot(array), 0
        for index, axis in zip(indices, slot.axes, strict=True):
            offset = self.check_range(index, axis.lo, axis.hi, slot.table_index_fault, *indices) - axis.lo
            flat_index = offset + flat_index * axis.value_count
        return flat_index


class ControlFlowKind(enum.Enum):
    """How control leaves an instruction. Every kind except `FALL_THROUGH` ends a basic block."""

    FALL_THROUGH = enum.auto()
    CONDITIONAL_BRANCH = enum.auto()
    NO_FALL_THROUGH = enum.auto()


@attrs.frozen
class CostCounter:
    """A counter that a run reports under the heading `group`. `description` distinguishes it within the group."""

    name: str
    group: Literal["queries", "random_bits", "guesses", "passes"]
    description: str = ""


@attrs.frozen
class Opcode:
    """The declaration of one instruction. `operands` maps each operand's name to its kind.

    If `variadic`, the last operand repeats zero or more times. `uses` and `modifies` contain state names such as
    `ARRAY_CELLS` and `STREAM_HEAD`. An instruction is `pure` if its effect and cost depend only on the variables that
    it names, the input and the seed, and it modifies only those variables. For a `call`, these three depend on the
    callee. `model_feature` names what the instruction adds to the deterministic machine.
    """

    name: str
    effect: str
    operands: dict[str, OperandKind]
    variadic: bool
    execute: Callable[..., None]
    uses: frozenset[str]
    modifies: frozenset[str]
    pure: bool
    control_flow: ControlFlowKind
    counter: CostCounter | None
    model_feature: str | None

    @property
    def ends_block(self) -> bool:
        return self.control_flow is not ControlFlowKind.FALL_THROUGH

    @property
    def falls_through(self) -> bool:
        return self.control_flow is not ControlFlowKind.NO_FALL_THROUGH

    @property
    def halts(self) -> bool:
        """Whether the instruction ends the run, from any function."""
        return VERDICT in self.modifies and not self.falls_through

    def get_operand_kinds(self, count: int) -> list[OperandKind] | None:
        """Return the kinds of `count` operands, or None if the instruction does not take that many."""
        kinds = list(self.operands.values())
        if self.variadic and count >= len(kinds) - 1:
            return kinds[:-1] + kinds[-1:] * (count - len(kinds) + 1)
        return kinds if count == len(kinds) else None


OPCODES: dict[str, Opcode] = {}


@cache
def _get_operand_kinds(op: str, count: int) -> list[OperandKind]:
    return OPCODES[op].get_operand_kinds(count) or []


def iter_typed_operands(instruction: Instruction) -> Iterator[tuple[OperandKind, Operand]]:
    return zip(_get_operand_kinds(instruction.op, len(instruction.operands)), instruction.operands, strict=True)


def instruction(
    name: str,
    effect: str,
    *,
    uses: tuple[str, ...] = (),
    modifies: tuple[str, ...] = (),
    control_flow: ControlFlowKind = ControlFlowKind.FALL_THROUGH,
    counter: CostCounter | None = None,
    model_feature: str | None = None,
) -> Callable[[Callable[..., Number]], None]:
    """Return a decorator that registers the opcode `name` in `OPCODES`, with its operands from the body's signature.

    `counter` is incremented by the body's return value, or by 1 if that is None.
    """

    def register_opcode(body: Callable[..., Number]) -> None:
        def execute_and_count(m: Machine, *operands: Number) -> None:
            assert counter
            amount = body(m, *operands)
            m.increment_counter(counter.name, 1 if amount is None else amount)

        _, *operands = inspect.signature(body).parameters.values()
        kinds = {operand.name: get_args(operand.annotation)[1] for operand in operands}
        variadic = any(operand.kind is inspect.Parameter.VAR_POSITIONAL for operand in operands)
        execute, pure = execute_and_count if counter else body, {*uses, *modifies} <= {ARRAY_CELLS}
        OPCODES[name] = Opcode(
            name,
            effect,
            kinds,
            variadic,
            execute,
            frozenset(uses),
            frozenset(modifies),
            pure,
            control_flow,
            counter,
            model_feature,
        )

    return register_opcode


@instruction("move", "d = a")
def _execute_move(m: Machine, d: Destination, a: Source) -> None:
    m.write_checked(d, a)


def _declare_binary(
    name: str, effect: str, operation: Callable[[Number, Number], Number], divides: bool = False
) -> None:
    @instruction(name, effect)
    def execute(m: Machine, d: Destination, a: Source, b: Source) -> None:
        if divides:
            m.trap_unless(b != 0, DIVISION_BY_ZERO)
        m.write_checked(d, operation(a, b))


_declare_binary("add", "d = a + b", operator.add)
_declare_binary("sub", "d = a - b", operator.sub)
_declare_binary("mul", "d = a * b", operator.mul)
_declare_binary("div", "d = a / b, rounded down; a `division` trap if b = 0", operator.floordiv, divides=True)
_declare_binary("mod", "d = a - b * (a / b, rounded down); a `division` trap if b = 0", operator.mod, divides=True)

_declare_binary("and", "d has each bit that both a and b have, in two's complement", operator.and_)
_declare_binary("or", "d has each bit that a or b has", operator.or_)
_declare_binary("xor", "d has each bit in which a and b differ", operator.xor)

for _name, _symbol in COMPARISON_OPCODES.items():
    _declare_binary(_name, f"d = 1 if a {_symbol} b, else 0", getattr(operator, _name))


@instruction("shl", "d = a * 2^b; an `overflow` trap if b < 0")
def _execute_shl(m: Machine, d: Destination, a: Source, b: Source) -> None:
    m.write_checked(d, m.shift_left(a, m.check_range(b, 0, None, NEGATIVE_SHIFT, b), d))


@instruction("shr", "d = a / 2^b, rounded down; an `overflow` trap if b < 0")
def _execute_shr(m: Machine, d: Destination, a: Source, b: Source) -> None:
    m.write_checked(d, a >> m.check_range(b, 0, None, NEGATIVE_SHIFT, b))


@instruction("jump", "go to the label", control_flow=ControlFlowKind.NO_FALL_THROUGH)
def _execute_jump(m: Machine, label: Label) -> None:
    m.branch_if(1, label)


@instruction("jz", "go to the label if a = 0", control_flow=ControlFlowKind.CONDITIONAL_BRANCH)
def _execute_jz(m: Machine, a: Source, label: Label) -> None:
    m.branch_if(a == 0, label)


@instruction("jnz", "go to the label unless a = 0", control_flow=ControlFlowKind.CONDITIONAL_BRANCH)
def _execute_jnz(m: Machine, a: Source, label: Label) -> None:
    m.branch_if(a != 0, label)


@instruction("call", "push a frame for f with these arguments, and go to its first instruction")
def _execute_call(
    m: Machine,
    d: Destination,
    f: Annotated[str, OperandKind.FUNCTION],
    *arguments: Annotated[Number, OperandKind.ARGUMENT],
) -> None:
    m.enter_function(d, f, m.check_arguments(f, list(arguments)))


@instruction(
    "return",
    "pop the frame, set the call's d to the value, and go on after the call; or halt",
    control_flow=ControlFlowKind.NO_FALL_THROUGH,
)
def _execute_return(m: Machine, *value: Source) -> None:
    m.leave_function(m.check_variable_range(value[0], "return") if value else None)


@instruction("load", "d = array[i]; an `index` trap if there is no such cell", uses=(ARRAY_CELLS,))
def _execute_load(m: Machine, d: Destination, array: Array, i: Source) -> None:
    m.write_checked(d, m.read_cell(array, m.compute_cell_offset(array, i)))


@instruction("store", "array[i] = a; an `index` trap if there is no such cell", modifies=(ARRAY_CELLS,))
def _execute_store(m: Machine, array: Array, i: Source, a: Source) -> None:
    m.write_cell(array, m.compute_cell_offset(array, i), m.check_variable_range(a, array))


@instruction("cell", "d = the index of the table's cell [i, ...]; an `index` trap if there is none")
def _execute_cell(m: Machine, d: Destination, array: Array, *i: Source) -> None:
    m.write_checked(d, m.flatten_indices(array, i))


@instruction("restored", "a `catalyst` trap unless c holds its first contents")
def _execute_restored(m: Machine, c: Annotated[str, OperandKind.CATALYST]) -> None:
    m.require_restored(c)


@instruction("input", "d = a size of the input, or a parameter")
def _execute_input(m: Machine, d: Destination, size: Annotated[str, OperandKind.SIZE]) -> None:
    m.write_checked(d, m.get_size(size))


@instruction("edge", "d = 1 if there is an edge from u to v, else 0", counter=CostCounter("edge", "queries"))
def _execute_edge(m: Machine, d: Destination, u: Source, v: Source) -> None:
    m.write_checked(d, m.has_edge(m.check_vertex(u), m.check_vertex(v)))


@instruction("degree", "d = the number of edges from v", counter=CostCounter("degree", "queries"))
def _execute_degree(m: Machine, d: Destination, v: Source) -> None:
    m.write_checked(d, m.get_degree(m.check_vertex(v)))


@instruction(
    "neighbor",
    "d = the i-th smallest neighbour of v, counting from 1, or 0 if there is none",
    counter=CostCounter("neighbor", "queries"),
)
def _execute_neighbor(m: Machine, d: Destination, v: Source, i: Source) -> None:
    m.write_checked(d, m.get_neighbor(m.check_vertex(v), i))


@instruction("read", "d = item i of the word or array", counter=CostCounter("read", "queries"))
def _execute_read(m: Machine, d: Destination, i: Source) -> None:
    m.write_checked(d, m.read_item(m.check_range(i, 1, m.get_input_length(), NO_SUCH_ITEM, i, m.get_input_length())))


@instruction(
    "rewind",
    "start a pass: put the head before the stream's first item",
    modifies=(STREAM_HEAD,),
    counter=CostCounter("passes", "passes"),
)
def _execute_rewind(m: Machine) -> None:
    m.move_head(m.get_input_length())


@instruction("more", "d = 1 if the stream has an item after the head, else 0", uses=(STREAM_HEAD,))
def _execute_more(m: Machine, d: Destination) -> None:
    m.write_checked(d, m.get_unread_count() > 0)


@instruction(
    "next",
    "d = the item after the head, which moves over it; an `index` trap if there is none",
    uses=(STREAM_HEAD,),
    modifies=(STREAM_HEAD,),
    counter=CostCounter("next", "queries"),
)
def _execute_next(m: Machine, d: Destination) -> None:
    unread_count = m.check_range(m.get_unread_count(), 1, None, END_OF_STREAM) - 1
    m.write_checked(d, m.read_item(m.get_input_length() - unread_count))
    m.move_head(unread_count)


@instruction(
    "coin",
    "d = the next bit of the coin stream",
    uses=(COIN_HEAD,),
    modifies=(COIN_HEAD,),
    counter=CostCounter("coin", "random_bits", "read once (coin)"),
    model_feature="coins",
)
def _execute_coin(m: Machine, d: Destination) -> None:
    m.write_checked(d, m.get_next_coin())


@instruction(
    "tape",
    "d = cell i of the random tape, uniform in 0..count - 1",
    counter=CostCounter("tape", "random_bits", "from the re-readable tape"),
    model_feature="tape",
)
def _execute_tape(m: Machine, d: Destination, i: Source, count: Source) -> Number:
    position = m.check_range(i, 0, None, NEGATIVE_POSITION, i)
    value, bits = m.read_random_tape(position, m.check_range(count, 1, None, EMPTY_TAPE_RANGE, count))
    m.write_checked(d, value)
    return bits


@instruction(
    "guess",
    "d = any value in lo..hi, one for each branch; an `index` trap if there is none",
    modifies=(VERDICT,),
    counter=CostCounter("guess", "guesses"),
    model_feature="guess",
)
def _execute_guess(m: Machine, d: Destination, lo: Source, hi: Source, tag: Annotated[Tag, OperandKind.TAG]) -> None:
    m.check_range(hi - lo, 0, None, EMPTY_GUESS_RANGE, lo, hi)
    if tag == "vertex":
        lo, hi = m.check_vertex(lo), m.check_vertex(hi)
    elif tag == "symbol":
        lo, hi = (m.check_range(bound, 0, MAX_CODE_POINT, NOT_A_SYMBOL, bound) for bound in (lo, hi))
    m.write_checked(d, m.choose_guess(lo, hi, tag))


@instruction("emit", "append a to the output tape, to be printed as the tag says", modifies=(OUTPUT_TAPE,))
def _execute_emit(m: Machine, a: Source, tag: Annotated[Tag, OperandKind.TAG]) -> None:
    if tag == "symbol":
        a = m.check_range(a, 0, MAX_CODE_POINT, NOT_A_SYMBOL, a)
    m.write_output(m.check_vertex(a) if tag == "vertex" else a != 0 if tag == "bool" else a, tag)


@instruction(
    "fail",
    "an `assert` trap, with the values in the message's placeholders",
    control_flow=ControlFlowKind.NO_FALL_THROUGH,
)
def _execute_fail(m: Machine, message: Annotated[str, OperandKind.MESSAGE], *values: Source) -> None:
    m.trap_unless(0, Fault("assert", message), *values)


@instruction(
    "accept",
    "pop every frame but the first, and halt, accepting",
    modifies=(VERDICT,),
    control_flow=ControlFlowKind.NO_FALL_THROUGH,
)
def _execute_accept(m: Machine) -> None:
    m.halt_with_verdict(accepted=True)


@instruction(
    "reject",
    "pop every frame but the first, and halt, rejecting",
    modifies=(VERDICT,),
    control_flow=ControlFlowKind.NO_FALL_THROUGH,
)
def _execute_reject(m: Machine) -> None:
    m.halt_with_verdict(accepted=False)


# The counters other than `steps`, by name.
COST_COUNTERS = {opcode.counter.name: opcode.counter for opcode in OPCODES.values() if opcode.counter}
