"""Exact integers for generated code. Python's operators emit LLVM IR as narrow as interval analysis allows.

For `a` and `b` in 0..2**40, `a + b` lies in 0..2**41 and is an `add nsw i64`, while `a * b` lies in 0..2**80 and is a
`mul nsw i128`.
"""

import hashlib
import operator
from collections.abc import Callable

from spacebound.machine.errors import LimitError
from spacebound.machine.ir.frame_layout import MAX_WIDTH, Bounds
from spacebound.machine.jit.llvm import limbs
from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap

# Values of up to this many words (256 bits and a sign) are LLVM integers. Longer ones are limbs in memory.
REGISTER_WORDS = 5

_MAX_SUBTRACTIONS = 2

NEGATED_RELATIONS = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "le": "gt", "gt": "le"}
SWAPPED_RELATIONS = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


def count_words_for_interval(lo: int, hi: int) -> int:
    return max(~lo, hi, 0).bit_length() // 64 + 1


def get_value_interval(bounds: Bounds) -> tuple[int, int]:
    """Return the interval of the values of a register with `bounds`. An empty range holds its lower bound."""
    return bounds.lo, max(bounds.lo, bounds.hi)


class IntegerFactory:
    """Creates the integers of one function. Scratch limbs live until `release_scratch`, after each instruction."""

    SCRATCH_WORDS = 64 * (2 * MAX_WIDTH // 64 + 8)

    def __init__(self, builder: IRFunction, memory: MemoryMap) -> None:
        self.builder, self._memory, self._used_scratch_words = builder, memory, 0

    def release_scratch(self) -> None:
        self._used_scratch_words = 0

    def allocate_scratch(self, words: int) -> Pointer:
        if words <= 4 * REGISTER_WORDS:
            return self.builder.allocate_buffer(words)
        self._used_scratch_words += words
        if self._used_scratch_words > self.SCRATCH_WORDS:
            raise LimitError("one instruction has too many wide operands for the native engine; use --engine reference")
        scratch = self._memory.get_or_reserve("scratch", self.SCRATCH_WORDS).get_pointer(self.builder)
        return scratch.with_alias_class(None).offset_by(self._used_scratch_words - words)

    def coerce_integer(self, value: BoundedInteger | int) -> BoundedInteger:
        return value if isinstance(value, BoundedInteger) else BoundedInteger(self, int(value), int(value), None)

    def make_integer(self, lo: int, hi: int, data: Word | Pointer) -> BoundedInteger:
        """Return the integer in `data`, known to lie in `lo..hi`. `data` may be wider than that interval needs."""
        if lo >= hi:
            return self.coerce_integer(lo)
        words = count_words_for_interval(lo, hi)
        if isinstance(data, Pointer) and words > REGISTER_WORDS:
            return BoundedInteger(self, lo, hi, data)
        word = data.load(64 * words) if isinstance(data, Pointer) else data.resize(64 * words, signed=data.bits >= 64)
        if lo >= 0 and hi.bit_length() % 64 == 0:
            # The top word holds only the sign. Once LLVM knows that it is 0, it allocates no register for it.
            word = word.resize(hi.bit_length()).resize(64 * words)
        return BoundedInteger(self, lo, hi, word)


def _divide_by_subtracting(dividend: Word, divisor: Word, max_quotient: int) -> tuple[Word, Word]:
    quotient = dividend.builder.make_word(0)
    for _ in range(max_quotient):
        can_subtract = dividend >= divisor
        quotient, dividend = quotient + can_subtract.resize(64), can_subtract.select(dividend - divisor, dividend)
    return quotient, dividend


def _divide_by_constant(dividend: Word, max_dividend: int, divisor: int) -> Word:
    """Emit `dividend // divisor` as a multiplication by `2**shift / divisor`, rounded up.

    That is exact in `0..max_dividend` if `max_dividend * divisor < 2**shift`. LLVM has the same optimisation, but it
    does not know `max_dividend`, and needs the divisor to be an inlined constant.
    """
    shift = (max_dividend * divisor).bit_length()
    if shift <= 32:
        return dividend * -(-(1 << 32) // divisor) >> 32
    high = dividend.multiply_high(-(-(1 << max(shift, 64)) // divisor))
    return high >> shift - 64 if shift > 64 else high


def _make_comparison(relation: str) -> Callable[[BoundedInteger, BoundedInteger | int], BoundedInteger]:
    return lambda a, b: a.emit_comparison(relation, b)


class BoundedInteger:
    """A value in `lo..hi`: a constant if they are equal, else a word or limbs.

    The result of a comparison records its `relation`, so that a branch on it can narrow the operands' intervals.
    """

    def __init__(self, factory: IntegerFactory, lo: int, hi: int, data: Word | Pointer | None) -> None:
        self.factory, self.builder, self.lo, self.hi, self.data = factory, factory.builder, lo, hi, data
        self.word_count = count_words_for_interval(lo, hi)
        self.relation: tuple[str, BoundedInteger, BoundedInteger] | None = None

    def __bool__(self) -> bool:
        raise TypeError("a `BoundedInteger` has no truth value at compile time")

    def to_word(self, words: int = 1) -> Word:
        if self.data is None:
            return self.builder.make_word(self.lo, 64 * words)
        word = self.data if isinstance(self.data, Word) else self.data.load(64 * words)
        return word.resize(64 * words, signed=self.lo < 0)

    def store(self, target: Pointer, words: int) -> None:
        if words <= REGISTER_WORDS:
            target.store(self.to_word(words))
        else:
            limbs.emit_sign_extend(target, words, self.to_limbs(self.word_count), self.word_count)

    def to_limbs(self, words: int) -> Pointer:
        """Return a pointer to the value as `words` limbs, which must not be modified."""
        if words == self.word_count > REGISTER_WORDS:
            return self.data if isinstance(self.data, Pointer) else self._emit_constant_limbs()
        return self.copy_to_scratch(words)

    def copy_to_scratch(self, words: int) -> Pointer:
        target = self.factory.allocate_scratch(words)
        self.store(target, words)
        return target

    def _emit_constant_limbs(self) -> Pointer:
        encoded = self.lo.to_bytes(8 * self.word_count, "little", signed=True)
        name, escaped = f"@constant.{hashlib.sha256(encoded).hexdigest()}", encoded.hex("\\")
        self.builder.module.constants[name] = f'{name} = private constant [{len(encoded)} x i8] c"\\{escaped}", align 8'
        return Pointer(self.builder, name)

    def narrow_interval(self, lo: int, hi: int) -> BoundedInteger:
        """Return the same value, with its interval intersected with `lo..hi`."""
        if self.data is None or (lo <= self.lo and self.hi <= hi):
            return self
        return self.factory.make_integer(max(lo, self.lo), min(hi, self.hi), self.data)

    def test_range(self, lo: int | None, hi: int | None) -> tuple[BoundedInteger, BoundedInteger]:
        """Return whether the value lies in `lo..hi`, and the value narrowed to that range. None means unbounded."""
        lo, hi = self.lo if lo is None else lo, self.hi if hi is None else hi
        if max(lo, self.lo) > min(hi, self.hi):
            return self.factory.coerce_integer(0), self.factory.coerce_integer(lo)
        if self.word_count == 1 and self.lo < lo and hi < self.hi:
            # LLVM would merge the two comparisons itself, but only if the bounds were inlined constants.
            in_range = (self.to_word() - lo).unsigned_less(hi - lo + 1)
            return self.factory.make_integer(0, 1, in_range), self.narrow_interval(lo, hi)
        # Each comparison is a `BoundedInteger` in 0..1, so their product is their conjunction.
        return (self >= lo) * (self <= hi), self.narrow_interval(lo, hi)

    def assume_relation(self, relation: str, other: BoundedInteger) -> BoundedInteger:
        """Return the same value, narrowed by the assumption `self <relation> other`."""
        if relation == "ne":
            # Only a constant at one end of the range narrows it.
            lo = self.lo + 1 if other.lo == other.hi == self.lo else self.lo
            hi = self.hi - 1 if other.lo == other.hi == self.hi else self.hi
            return self.narrow_interval(lo, hi)
        lo = {"eq": other.lo, "ge": other.lo, "gt": other.lo + 1}.get(relation, self.lo)
        hi = {"eq": other.hi, "le": other.hi, "lt": other.hi - 1}.get(relation, self.hi)
        return self.narrow_interval(lo, hi)

    def to_condition(self) -> Word:
        return (self != 0).to_word().resize(1)

    def emit_comparison(self, relation: str, operand: BoundedInteger | int) -> BoundedInteger:
        other = self.factory.coerce_integer(operand)
        if self.relation and other.lo == other.hi == 0 and relation == "ne":
            return self
        min_difference, max_difference = self.lo - other.hi, self.hi - other.lo
        possible_results = {
            getattr(operator, relation)(difference, 0)
            for difference in (min_difference, max_difference, max(min_difference, min(0, max_difference)))
        }
        if len(possible_results) == 1:
            return self.factory.coerce_integer(possible_results.pop())
        words = max(self.word_count, other.word_count)
        if words <= REGISTER_WORDS:
            a, b = self.to_word(words), other.to_word(words)
        else:
            a = self.builder.call_helper(limbs.emit_compare, self.to_limbs(words), other.to_limbs(words), words)
            b = self.builder.make_word(0)
        result = self.factory.make_integer(
            0, 1, a.emit_binary(f"icmp {'' if relation in ('eq', 'ne') else 's'}{relation}", b)
        )
        if self.relation and other.lo == other.hi == 0 and relation == "eq":
            result.relation = (NEGATED_RELATIONS[self.relation[0]], *self.relation[1:])
        else:
            result.relation = (relation, self, other)
        return result

    __eq__, __ne__ = _make_comparison("eq"), _make_comparison("ne")  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = (_make_comparison(name) for name in ("lt", "le", "gt", "ge"))

    def _compute_result_interval(self, operation: Callable[[int, int], int], other: BoundedInteger) -> tuple[int, int]:
        corners = [operation(a, b) for a in {self.lo, self.hi} for b in {other.lo, other.hi}]
        return min(corners), max(corners)

    def _emit_arithmetic(self, opcode: str, operand: BoundedInteger | int) -> BoundedInteger:
        other = self.factory.coerce_integer(operand)
        if other.lo == other.hi == (1 if opcode == "mul" else 0):
            return self
        lo, hi = self._compute_result_interval(getattr(operator, opcode), other)
        if lo == hi:
            return self.factory.coerce_integer(lo)
        # The result's low limbs depend on the operands' low limbs alone.
        words = count_words_for_interval(lo, hi)
        if words <= REGISTER_WORDS:
            flag = " nsw" if words >= max(self.word_count, other.word_count) else ""
            return self.factory.make_integer(
                lo, hi, self.to_word(words).emit_binary(opcode + flag, other.to_word(words))
            )
        result, a, b = self.factory.allocate_scratch(words), self.to_limbs(words), other.to_limbs(words)
        if opcode == "mul":
            self.builder.call_helper(
                limbs.emit_multiply, result, *((a, b) if self.word_count < other.word_count else (b, a)), words
            )
        else:
            limbs.emit_add(result, a, b, words, subtract=opcode == "sub")
        return self.factory.make_integer(lo, hi, result)

    def __add__(self, other: BoundedInteger | int) -> BoundedInteger:
        return self._emit_arithmetic("add", other)

    def __sub__(self, other: BoundedInteger | int) -> BoundedInteger:
        return self._emit_arithmetic("sub", other)

    def __rsub__(self, other: int) -> BoundedInteger:
        return self.factory.coerce_integer(other) - self

    def __mul__(self, other: BoundedInteger | int) -> BoundedInteger:
        return self._emit_arithmetic("mul", other)

    def _emit_bitwise(self, opcode: str, other: BoundedInteger) -> BoundedInteger:
        if self.data is None and other.data is None:
            return self.factory.coerce_integer(getattr(operator, f"__{opcode}__")(self.lo, other.lo))
        all_ones = 2 ** max(~self.lo, self.hi, ~other.lo, other.hi).bit_length() - 1
        lo, hi = ~all_ones if min(self.lo, other.lo) < 0 else 0, all_ones
        if opcode == "and" and (upper_bounds := [operand.hi for operand in (self, other) if operand.lo >= 0]):
            lo, hi = 0, min(upper_bounds)
        words = count_words_for_interval(lo, hi)
        if words <= REGISTER_WORDS:
            return self.factory.make_integer(lo, hi, self.to_word(words).emit_binary(opcode, other.to_word(words)))
        result, a, b = self.factory.allocate_scratch(words), self.to_limbs(words), other.to_limbs(words)
        with self.builder.for_range(0, words) as i:
            result[i] = a[i].emit_binary(opcode, b[i])
        return self.factory.make_integer(lo, hi, result)

    def __and__(self, other: BoundedInteger) -> BoundedInteger:
        return self._emit_bitwise("and", other)

    def __or__(self, other: BoundedInteger) -> BoundedInteger:
        return self._emit_bitwise("or", other)

    def __xor__(self, other: BoundedInteger) -> BoundedInteger:
        return self._emit_bitwise("xor", other)

    def __lshift__(self, count: BoundedInteger) -> BoundedInteger:
        return self._emit_shift(count, *self._compute_result_interval(operator.lshift, count), left=True)

    def __rshift__(self, count: BoundedInteger) -> BoundedInteger:
        count = count.clamp_to_max(64 * self.word_count - 1)
        return self._emit_shift(count, *self._compute_result_interval(operator.rshift, count), left=False)

    def _emit_shift(self, count: BoundedInteger, lo: int, hi: int, left: bool) -> BoundedInteger:
        if lo == hi:
            return self.factory.coerce_integer(lo)
        words = max(self.word_count, count_words_for_interval(lo, hi))
        if words <= REGISTER_WORDS:
            opcode = "shl" if left else "ashr" if self.lo < 0 else "lshr"
            return self.factory.make_integer(lo, hi, self.to_word(words).emit_binary(opcode, count.to_word(words)))
        result, distance = self.factory.allocate_scratch(words), count.to_word()
        self.builder.call_helper(
            limbs.emit_shift_right, result, self.to_limbs(words), 0 - distance if left else distance, words
        )
        return self.factory.make_integer(lo, hi, result)

    def clamp_to_max(self, limit: int) -> BoundedInteger:
        """Emit `min(self, limit)`. Both are nonnegative, and `limit` fits in a word."""
        if self.hi <= limit:
            return self
        return self.factory.make_integer(
            min(self.lo, limit), limit, (self <= limit).to_condition().select(self.to_word(), limit)
        )

    def __floordiv__(self, other: BoundedInteger) -> BoundedInteger:
        return self._emit_divmod(other)[0]

    def __mod__(self, other: BoundedInteger) -> BoundedInteger:
        return self._emit_divmod(other)[1]

    def _emit_divmod(self, divisor: BoundedInteger) -> tuple[BoundedInteger, BoundedInteger]:
        """Emit the quotient and remainder, for a `divisor` that is nonzero at run time. LLVM removes an unused one."""
        factory = self.factory
        divisor = divisor.assume_relation("ne", factory.coerce_integer(0))
        if self.lo == self.hi == 0 or (divisor.data is None and (self.data is None or divisor.lo == 0)):
            quotient, remainder = divmod(self.lo, divisor.lo or 1)
            return factory.coerce_integer(quotient), factory.coerce_integer(remainder)
        max_magnitude = max(-self.lo, self.hi)
        lo, hi = (
            (-max_magnitude, max_magnitude)
            if divisor.lo < 0 < divisor.hi
            else self._compute_result_interval(operator.floordiv, divisor)
        )
        positive = self.lo >= 0 and divisor.lo > 0
        remainder_lo = min(0, divisor.lo + 1)
        remainder_hi = max(0, min(divisor.hi - 1, self.hi) if positive else divisor.hi - 1)
        words = max(self.word_count, divisor.word_count, count_words_for_interval(lo, hi))
        results: tuple[Word | Pointer, Word | Pointer]
        if divisor.data is None and divisor.lo > 0 and divisor.lo.bit_count() == 1 and words <= REGISTER_WORDS:
            results = (
                self.to_word(words).emit_binary("ashr", divisor.lo.bit_length() - 1),
                self.to_word(words) & divisor.lo - 1,
            )
        elif positive and hi <= _MAX_SUBTRACTIONS and words <= REGISTER_WORDS:
            results = _divide_by_subtracting(self.to_word(words), divisor.to_word(words), hi)
        elif self.lo < 0 < divisor.lo and words <= REGISTER_WORDS:
            signed_quotient, signed_remainder = self._divide_signed(divisor)
            return signed_quotient.narrow_interval(lo, hi), signed_remainder.narrow_interval(remainder_lo, remainder_hi)
        elif positive and divisor.data is None and words == 1:
            word_quotient = _divide_by_constant(self.to_word(), self.hi, divisor.lo)
            results = word_quotient, self.to_word() - word_quotient * divisor.lo
        elif positive and divisor.hi < 2**64 and words <= REGISTER_WORDS:
            results = self._divide_by_word(divisor, words)
        elif words == 1:
            a, b = self.to_word(), divisor.to_word()
            srem = a.emit_binary("srem", b)
            round_down = (srem.not_equals(0) & (srem ^ b < 0)).resize(64, signed=True)
            results = a.emit_binary("sdiv", b) + round_down, srem + (b & round_down)
        else:
            words += 1
            results = factory.allocate_scratch(words), self.copy_to_scratch(words)
            self.builder.call_helper(
                limbs.emit_divmod, *results, divisor.copy_to_scratch(words), factory.allocate_scratch(2 * words), words
            )
        return factory.make_integer(lo, hi, results[0]), factory.make_integer(remainder_lo, remainder_hi, results[1])

    def _divide_signed(self, divisor: BoundedInteger) -> tuple[BoundedInteger, BoundedInteger]:
        """Emit the division by a positive `divisor` in terms of an unsigned division."""
        quotient_bias = -(self.lo // divisor.lo)
        if (
            divisor.data is None
            and count_words_for_interval(0, self.hi + quotient_bias * divisor.lo) == self.word_count
        ):
            quotient, remainder = (self + quotient_bias * divisor.lo)._emit_divmod(divisor)
            return quotient - quotient_bias, remainder
        sign = self >> self.factory.coerce_integer(64 * self.word_count)
        quotient, remainder = (self ^ sign).narrow_interval(0, max(~self.lo, self.hi))._emit_divmod(divisor)
        return quotient ^ sign, (remainder ^ sign) + (divisor & sign)

    def _divide_by_word(self, divisor: BoundedInteger, words: int) -> tuple[Word, Word]:
        dividend, b = self.to_word(words), divisor.to_word()
        if max(self.hi, divisor.hi) < 2**32:
            dividend_32, divisor_32 = dividend.resize(32), b.resize(32)
            return (dividend_32 // divisor_32).resize(64), (dividend_32 % divisor_32).resize(64)
        top_limb, *lower_limbs = [
            (dividend >> 64 * i).resize(64) for i in range((self.hi.bit_length() - 1) // 64, -1, -1)
        ]
        if not lower_limbs:
            return (top_limb // b).resize(64 * words), (top_limb % b).resize(64 * words)
        # In modular multiplication the top limb is already below the divisor.
        top_quotient = self.builder.declare_local(0)
        with self.builder.if_then(~top_limb.unsigned_less(b), unlikely=True):
            top_quotient.set(top_limb // b)
        quotient, remainder = top_quotient.value.resize(64 * words), top_limb - top_quotient.value * b
        for limb in lower_limbs:
            digit = self.builder.call_helper(limbs.emit_divide_double_word, remainder, limb, b)
            quotient, remainder = quotient << 64 | digit.resize(64 * words), limb - digit * b
        return quotient, remainder.resize(64 * words)
