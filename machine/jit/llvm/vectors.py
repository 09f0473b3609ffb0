"""LLVM vectors, whose lanes hold the values at consecutive positions."""

import attrs

from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.template import encode_constant, mark_as_divisor


@attrs.frozen
class VectorType:
    """The type of a vector of `lane_count` integers of `lane_bits` bits."""

    builder: IRFunction
    lane_count: int
    lane_bits: int

    @property
    def type(self) -> str:
        return f"<{self.lane_count} x i{self.lane_bits}>"

    def with_lane_bits(self, bits: int) -> VectorType:
        return VectorType(self.builder, self.lane_count, bits)

    def emit_value(self, text: str) -> Vector:
        return Vector(self, self.builder.emit_assignment(text))

    def splat(self, value: Word | int) -> Vector:
        """Emit a vector with `value` in every lane."""
        word = self.builder.make_word(value, self.lane_bits).resize(self.lane_bits)
        first = self.emit_value(f"insertelement {self.type} poison, {word}, i32 0")
        return self.emit_value(
            f"shufflevector {first}, {self.type} poison, {self.with_lane_bits(32).type} zeroinitializer"
        )

    def splat_divisor(self, value: int) -> Vector:
        """Emit a splat of `value` that optimised code always inlines. Otherwise it would divide one lane at a time."""
        return self.splat(Word(self.builder, mark_as_divisor(encode_constant(value, self.lane_bits)), self.lane_bits))

    def emit_step_vector(self, first: Word) -> Vector:
        steps = ", ".join(f"i{self.lane_bits} {step}" for step in range(self.lane_count))
        return self.splat(first).emit_binary("add", Vector(self, f"<{steps}>"))

    def load(self, cells: Pointer) -> Vector:
        return self.emit_value(f"load {self.type}, {cells.with_alias_class(None).format_access(1)}")

    def unpack_mask(self, mask: Word) -> Vector:
        """Emit a vector of `i1` whose lane i is bit i of `mask`."""
        mask_type = self.with_lane_bits(1)
        return mask_type.emit_value(f"bitcast {mask.resize(self.lane_count)} to {mask_type.type}")


class Vector:
    """A vector value. Arithmetic wraps in each lane, so an unused lane may hold any value."""

    def __init__(self, vector_type: VectorType, ref: str) -> None:
        self.vector_type, self.ref = vector_type, ref

    def __str__(self) -> str:
        return f"{self.vector_type.type} {self.ref}"

    def emit_binary(self, opcode: str, other: Vector | int) -> Vector:
        operand = other if isinstance(other, Vector) else self.vector_type.splat(other)
        result_type = self.vector_type.with_lane_bits(1) if opcode.startswith("icmp") else self.vector_type
        return result_type.emit_value(f"{opcode} {self}, {operand.ref}")

    def __and__(self, other: Vector) -> Vector:
        return self.emit_binary("and", other)

    def __or__(self, other: Vector) -> Vector:
        return self.emit_binary("or", other)

    def __xor__(self, other: Vector) -> Vector:
        return self.emit_binary("xor", other)

    def resize(self, bits: int, signed: bool = False) -> Vector:
        if bits == self.vector_type.lane_bits:
            return self
        cast = "trunc" if bits < self.vector_type.lane_bits else "sext" if signed else "zext"
        result_type = self.vector_type.with_lane_bits(bits)
        return result_type.emit_value(f"{cast} {self} to {result_type.type}")

    def select(self, if_true: Vector, if_false: Vector) -> Vector:
        return if_true.vector_type.emit_value(f"select {self}, {if_true}, {if_false}")

    def insert_lane(self, lane: int, value: Word | int) -> Vector:
        return self.vector_type.emit_value(
            f"insertelement {self}, {self.vector_type.builder.make_word(value, self.vector_type.lane_bits)}, i32 {lane}"
        )

    def reduce_any(self) -> Word:
        return self.emit_binary("icmp ne", 0).to_word().not_equals(0)

    def store(self, cells: Pointer) -> None:
        self.vector_type.builder.emit_line(f"store {self}, {cells.format_access(1)}")

    def to_word(self) -> Word:
        """Emit a bitcast to one integer, with lane 0 in the lowest bits."""
        bits = self.vector_type.lane_count * self.vector_type.lane_bits
        return self.vector_type.builder.emit_value(f"bitcast {self} to i{bits}", bits)

    def reduce_add(self) -> Word:
        """Emit the sum of the lanes, each sign-extended to 64 bits."""
        wide = self.resize(64, signed=True)
        return self.vector_type.builder.emit_value(
            f"call i64 @llvm.vector.reduce.add.v{self.vector_type.lane_count}i64({wide})"
        )
