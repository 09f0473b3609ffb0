"""A small builder of textual LLVM IR: words, pointers, and structured control flow.

Every function takes `%memory`, the base of the run's single mapping, so compiled code embeds no address and no state.

`llvmlite.ir` is not used: it took 7 to 13 times as long to build and print a function of 5,000 loads and branches, and
emitting the IR is already a third of the compile time of unoptimised code.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import attrs

from spacebound.machine.jit.llvm.template import IRTemplate, decode_constant, encode_constant


class IRModule:
    def __init__(self, use_hardware_division: bool = True) -> None:
        self.use_hardware_division = use_hardware_division
        self.definitions: list[str] = ['!0 = !{!"memory"}', '!1 = !{!"branch_weights", i32 1, i32 2000}', "!2 = !{}"]
        # The symbol and the return type of each helper function, by name.
        self.helpers: dict[str, tuple[str, str]] = {}
        self.helper_symbols = map("routine{}".format, itertools.count())
        self.constants: dict[str, str] = {}
        self._alias_tags: dict[object, int] = {}

    def get_alias_tag(self, alias_class: object) -> int:
        """Return the TBAA metadata index of `alias_class`. Accesses in different classes never alias."""
        if alias_class not in self._alias_tags:
            tag_index = self._alias_tags[alias_class] = 4 + 2 * len(self._alias_tags)
            self.definitions.append(f'!{tag_index - 1} = !{{!"owner {tag_index}", !0, i64 0}}')
            self.definitions.append(f"!{tag_index} = !{{!{tag_index - 1}, !{tag_index - 1}, i64 0}}")
        return self._alias_tags[alias_class]

    def to_template(self) -> IRTemplate:
        return IRTemplate("\n".join([*self.definitions, *self.constants.values()]))

    def to_text(self) -> str:
        return self.to_template().to_text()


def _make_operator(opcode: str, swapped: bool = False) -> Callable[[Word, Word | int], Word]:
    def emit_operation(self: Word, other: Word | int) -> Word:
        return self.coerce_operand(other).emit_binary(opcode, self) if swapped else self.emit_binary(opcode, other)

    return emit_operation


class Word:
    """A fixed-width value. Arithmetic wraps; `>>`, `//` and `%` are unsigned, and comparisons signed."""

    def __init__(self, builder: IRFunction, ref: str, bits: int = 64) -> None:
        self.builder, self.ref, self.bits = builder, ref, bits
        self.type = f"i{bits}"

    def __str__(self) -> str:
        return f"{self.type} {self.ref}"

    def __bool__(self) -> bool:
        raise TypeError("a `Word` has no truth value at compile time")

    def coerce_operand(self, other: Word | int) -> Word:
        return self.builder.make_word(other, self.bits)

    def emit_binary(self, opcode: str, other: Word | int) -> Word:
        bits = 1 if opcode.startswith("icmp") else self.bits
        return self.builder.emit_value(f"{opcode} {self}, {self.coerce_operand(other).ref}", bits)

    __add__ = __radd__ = _make_operator("add")
    __mul__ = __rmul__ = _make_operator("mul")
    __and__ = __rand__ = _make_operator("and")
    __or__ = __ror__ = _make_operator("or")
    __xor__ = _make_operator("xor")
    __sub__, __rsub__ = _make_operator("sub"), _make_operator("sub", swapped=True)
    __lshift__, __rlshift__ = _make_operator("shl"), _make_operator("shl", swapped=True)
    __rshift__, __rrshift__ = _make_operator("lshr"), _make_operator("lshr", swapped=True)
    __floordiv__, __mod__ = _make_operator("udiv"), _make_operator("urem")
    __lt__, __le__ = _make_operator("icmp slt"), _make_operator("icmp sle")
    __gt__, __ge__ = _make_operator("icmp sgt"), _make_operator("icmp sge")
    equals, not_equals, unsigned_less = _make_operator("icmp eq"), _make_operator("icmp ne"), _make_operator("icmp ult")

    def __invert__(self) -> Word:
        return self ^ -1

    def get_sign_mask(self) -> Word:
        """Emit all ones if the value is negative, else zero."""
        return self.emit_binary("ashr", self.bits - 1)

    def resize(self, bits: int, signed: bool = False) -> Word:
        if bits == self.bits:
            return self
        if (value := decode_constant(self.ref)) is not None:
            return self.builder.make_word(value if signed else value % (1 << self.bits), bits)
        cast = "trunc" if bits < self.bits else "sext" if signed else "zext"
        return self.builder.emit_value(f"{cast} {self} to i{bits}", bits)

    def select(self, if_true: Word | int, if_false: Word | int) -> Word:
        true_value = if_true if isinstance(if_true, Word) else self.builder.make_word(if_false).coerce_operand(if_true)
        # Without `!unpredictable`, LLVM may convert the select back into a branch.
        return self.builder.emit_value(
            f"select {self}, {true_value}, {true_value.coerce_operand(if_false)}, !unpredictable !2", true_value.bits
        )

    def multiply_high(self, other: Word | int) -> Word:
        """Emit the upper 64 bits of the unsigned product."""
        # `resize` would fold to a wider constant, whose upper half is unknown to LLVM if the constant is patchable.
        a, b = (
            self.builder.emit_value(f"zext {operand} to i128", 128) for operand in (self, self.coerce_operand(other))
        )
        return (a * b >> 64).resize(64)

    def make_opaque(self) -> Word:
        """Emit the same value behind an optimisation barrier. A value of more than 64 bits is returned as is."""
        if self.bits > 64:
            return self
        return self.builder.emit_value(f'call i64 asm "", "=r,0"({self}) nounwind memory(none)')

    def _call_llvm_intrinsic(self, name: str, *others: Word) -> Word:
        operands = ", ".join(map(str, (self, *others)))
        return self.builder.emit_value(f"call {self.type} @llvm.{name}.{self.type}({operands})", self.bits)

    def min(self, other: Word | int) -> Word:
        return self._call_llvm_intrinsic("smin", self.coerce_operand(other))

    def max(self, other: Word | int) -> Word:
        return self._call_llvm_intrinsic("smax", self.coerce_operand(other))

    def popcount(self) -> Word:
        return self._call_llvm_intrinsic("ctpop")

    def bit_length(self) -> Word:
        return self.bits - self._call_llvm_intrinsic("ctlz", self.builder.make_bool(False))

    def count_trailing_zeros(self) -> Word:
        return self._call_llvm_intrinsic("cttz", self.builder.make_bool(False))


LINE_WORDS = 8


READ_ONLY = "read only"


@attrs.frozen(eq=False)
class Pointer:
    """An address, where `pointer[i]` is the i-th 64-bit word. With no `alias_class`, it may alias any memory."""

    builder: IRFunction
    ref: str
    alias_class: object = None
    type = "ptr"

    def __str__(self) -> str:
        return f"ptr {self.ref}"

    def with_alias_class(self, alias_class: object) -> Pointer:
        return Pointer(self.builder, self.ref, alias_class)

    def offset_by(self, index: Word | int, bits: int = 64) -> Pointer:
        if isinstance(index, int) and index == 0:
            return self
        ref = self.builder.emit_assignment(f"getelementptr i{bits}, {self}, {self.builder.make_word(index)}")
        return Pointer(self.builder, ref, self.alias_class)

    def format_access(self, alignment: int) -> str:
        if self.alias_class == READ_ONLY:
            return f"{self}, align {alignment}, !invariant.load !2"
        tag = "" if self.alias_class is None else f", !tbaa !{self.builder.module.get_alias_tag(self.alias_class)}"
        return f"{self}, align {alignment}{tag}"

    def load(self, bits: int = 64, volatile: bool = False) -> Word:
        mode = "volatile " if volatile else ""
        return self.builder.emit_value(f"load {mode}i{bits}, {self.format_access(min(8, max(1, bits // 8)))}", bits)

    def load_pointer(self, alias_class: object) -> Pointer:
        return Pointer(self.builder, self.builder.emit_assignment(f"load ptr, {self.format_access(8)}"), alias_class)

    def store(self, value: Word | Pointer | int) -> None:
        if isinstance(value, Pointer):
            self.builder.emit_line(f"store {value}, {self.format_access(8)}")
            return
        word = self.builder.make_word(value)
        self.builder.emit_line(f"store {word}, {self.format_access(min(8, max(1, word.bits // 8)))}")

    def __getitem__(self, index: Word | int) -> Word:
        return self.offset_by(index).load()

    def __setitem__(self, index: Word | int, value: Word | int) -> None:
        self.offset_by(index).store(value)

    def equals_words(self, words: Iterable[Word]) -> Word:
        all_equal = self.builder.make_bool(True)
        for index, word in enumerate(words):
            all_equal &= self[index].equals(word)
        return all_equal

    def store_words(self, words: Iterable[Word]) -> None:
        for index, word in enumerate(words):
            self[index] = word

    def to_address(self) -> Word:
        return self.builder.emit_value(f"ptrtoint {self} to i64")

    def prefetch(self) -> None:
        self.builder.emit_line(f"call void @llvm.prefetch.p0({self}, i32 0, i32 3, i32 1)")

    def fill_words(self, word_count: Word | int, byte: Word | int = 0) -> None:
        fill_byte, byte_count = self.builder.make_word(byte, 8), self.builder.make_word(word_count * 8)
        self.builder.emit_line(f"call void @llvm.memset.p0.i64({self}, {fill_byte}, {byte_count}, i1 0)")

    def copy_from(self, source: Pointer, word_count: Word | int) -> None:
        self.builder.emit_line(
            f"call void @llvm.memmove.p0.p0.i64({self}, {source}, {self.builder.make_word(word_count * 8)}, i1 0)"
        )


@attrs.frozen(eq=False)
class LocalVariable:
    """A mutable value in an `alloca`, which LLVM promotes to a register."""

    pointer: Pointer
    bits: int

    @property
    def value(self) -> Word:
        return self.pointer.load(self.bits)

    def set(self, value: Word | int) -> None:
        self.pointer.store(self.pointer.builder.make_word(value, self.bits))

    def add(self, amount: Word | int) -> None:
        self.set(self.value + amount)


class IRFunction:
    """The builder of one LLVM function."""

    def __init__(self, module: IRModule, name: str, attributes: str = "", linkage: str = "internal fastcc") -> None:
        self.module, self.name, self.attributes, self.linkage = module, name, attributes, linkage
        self.memory = Pointer(self, "%memory")
        self.return_type = "void"
        self._parameters: list[str] = [str(self.memory)]
        self._allocations: list[str] = []
        self._lines: list[str] = []
        self._name_count = 0

    def make_name(self, prefix: str = "b") -> str:
        self._name_count += 1
        return f"{prefix}{self._name_count}"

    def _make_typed_value(self, ref: str, type_: str) -> Any:
        return Pointer(self, ref) if type_ == "ptr" else Word(self, ref, int(type_[1:]))

    def add_parameter(self, type_: str) -> Any:
        ref = self.make_name("%p")
        self._parameters.append(f"{type_} {ref}")
        return self._make_typed_value(ref, type_)

    def emit_line(self, text: str) -> None:
        self._lines.append(text)

    def emit_assignment(self, text: str) -> str:
        ref = self.make_name("%v")
        self._lines.append(f"{ref} = {text}")
        return ref

    def emit_value(self, text: str, bits: int = 64) -> Word:
        return Word(self, self.emit_assignment(text), bits)

    def make_word(self, value: Word | int, bits: int = 64) -> Word:
        if isinstance(value, Word):
            return value
        half = 1 << bits - 1
        return Word(self, encode_constant((value + half) % (2 * half) - half, bits), bits)

    def make_bool(self, value: bool) -> Word:
        return self.make_word(1 if value else 0, 1)

    def emit_assume(self, condition: Word) -> None:
        self.emit_line(f"call void @llvm.assume({condition})")

    def get_stack_pointer(self) -> Word:
        return Pointer(self, self.emit_assignment("call ptr @llvm.stacksave.p0()")).to_address()

    def allocate_buffer(self, word_count: int) -> Pointer:
        ref = self.make_name("%a")
        self._allocations.append(f"{ref} = alloca [{word_count} x i64]")
        return Pointer(self, ref)

    def allocate_dynamic_buffer(self, word_count: Word | int) -> Pointer:
        """Allocate a stack buffer whose length may be known only at run time. Must not be emitted in a loop."""
        return (
            self.allocate_buffer(word_count)
            if isinstance(word_count, int)
            else Pointer(self, self.emit_assignment(f"alloca i64, {word_count}"))
        )

    def declare_local(self, value: Word | int, bits: int = 64) -> LocalVariable:
        word, ref = self.make_word(value, bits), self.make_name("%a")
        self._allocations.append(f"{ref} = alloca {word.type}, align 8")
        local = LocalVariable(Pointer(self, ref), word.bits)
        local.set(word)
        return local

    def start_block(self, label: str) -> None:
        self.emit_line(f"{label}:")

    def jump(self, label: str) -> None:
        """Emit a branch to `label`. The code that follows is unreachable until the next `start_block`."""
        self.emit_line(f"br label %{label}")
        self.start_block(self.make_name())

    def emit_unreachable(self) -> None:
        self.emit_line("unreachable")
        self.start_block(self.make_name())

    def fall_through_to(self, label: str) -> None:
        self.emit_line(f"br label %{label}")
        self.start_block(label)

    def jump_if(self, condition: Word, label: str, unlikely: bool = False) -> None:
        else_label = self.make_name()
        self.emit_line(f"br {condition}, label %{label}, label %{else_label}{', !prof !1' if unlikely else ''}")
        self.start_block(else_label)

    @contextmanager
    def if_then(self, condition: Word, unlikely: bool = False) -> Iterator[None]:
        then_label, end_label = self.make_name(), self.make_name()
        self.emit_line(f"br {condition}, label %{then_label}, label %{end_label}{', !prof !1' if unlikely else ''}")
        self.start_block(then_label)
        yield
        self.fall_through_to(end_label)

    @contextmanager
    def breakable_block(self) -> Iterator[str]:
        """Emit a block, and yield the label of its end."""
        end = self.make_name()
        yield end
        self.fall_through_to(end)

    @contextmanager
    def loop(self) -> Iterator[str]:
        """Emit an infinite loop, and yield its exit label."""
        header, end = self.make_name("loop"), self.make_name()
        self.fall_through_to(header)
        yield end
        self.emit_line(f"br label %{header}")
        self.start_block(end)

    @contextmanager
    def for_range(self, start: Word | int, stop: Word | int) -> Iterator[Word]:
        counter = self.declare_local(start)
        with self.loop() as end:
            index = counter.value
            self.jump_if(index >= stop, end)
            yield index
            counter.set(index.emit_binary("add nsw", 1))

    def emit_return(self, *values: Word | Pointer) -> None:
        """Emit `ret`. Multiple `values` are returned as a struct."""
        self.return_type = format_return_type([value.type for value in values])
        packed = values[0].ref if len(values) == 1 else "poison" if values else ""
        for index, value in enumerate(values if len(values) > 1 else ()):
            packed = self.emit_assignment(f"insertvalue {self.return_type} {packed}, {value}, {index}")
        self.emit_line(f"ret {self.return_type} {packed}")
        self.start_block(self.make_name())

    def emit_call(self, name: str, return_types: Sequence[str], arguments: Sequence[Word | Pointer]) -> list[Any]:
        call = (
            f"call fastcc {format_return_type(return_types)} @{name}({', '.join(map(str, [self.memory, *arguments]))})"
        )
        if not return_types:
            self.emit_line(call)
            return []
        refs = [self.emit_assignment(call)]
        if len(return_types) > 1:
            refs = [
                self.emit_assignment(f"extractvalue {format_return_type(return_types)} {refs[0]}, {i}")
                for i in range(len(return_types))
            ]
        return [self._make_typed_value(ref, type_) for ref, type_ in zip(refs, return_types, strict=True)]

    def call_helper(
        self, emit_body: Callable[..., Any], *arguments: Word | Pointer | int, name: str = "", attributes: str = ""
    ) -> Any:
        """Emit a call to the helper function that `emit_body(builder, *parameters)` defines, once for each `name`."""
        name = name or emit_body.__name__
        values = [self.make_word(argument) if isinstance(argument, int) else argument for argument in arguments]
        if name not in self.module.helpers:
            # The symbol is numbered, since `name` may contain an address that differs between otherwise equal modules.
            helper = IRFunction(self.module, next(self.module.helper_symbols), attributes)
            result = emit_body(helper, *(helper.add_parameter(value.type) for value in values))
            helper.emit_return(*([] if result is None else [result]))
            helper.finish_function()
            self.module.helpers[name] = helper.name, helper.return_type
        symbol, return_type = self.module.helpers[name]
        return next(iter(self.emit_call(symbol, [] if return_type == "void" else [return_type], values)), None)

    def finish_function(self, inline_recursion: bool = False) -> None:
        """Add the function to its module.

        With `inline_recursion`, a copy of it is inlined at each recursive call, which LLVM never does by itself.
        """
        body = "\n".join([*self._allocations, *self._lines])
        if inline_recursion:
            self._add_definition(f"{self.name}.copy", "alwaysinline", body)
            body = body.replace(f"@{self.name}(", f"@{self.name}.copy(")
        self._add_definition(self.name, self.attributes, body)

    def _add_definition(self, name: str, attributes: str, body: str) -> None:
        header = f"define {self.linkage} {self.return_type} @{name}({', '.join(self._parameters)})"
        self.module.definitions.append(f"{header} nounwind {attributes} {{\n{body}\nunreachable\n}}")


def format_return_type(types: Sequence[str]) -> str:
    return "void" if not types else types[0] if len(types) == 1 else f"{{{', '.join(types)}}}"
