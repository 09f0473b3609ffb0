"""Multi-precision arithmetic in memory: 64-bit limbs, least significant first, in two's complement.

LLVM's wide integers are used for short additions. LLVM divides them one bit at a time, and takes seconds to compile a
long multiplication, so the other operations are loops.
"""

import llvmlite.binding as llvm

from spacebound.machine.jit.llvm.ir import IRFunction, Pointer, Word

_MAX_INLINE_WORDS = 8
_MAX_UNROLLED_WORDS = 64
_CHUNK_WORDS = 4
_HALF_WORD_BASE = 2**32

HAS_LONG_DIVISION = llvm.get_process_triple().startswith("x86_64")


def emit_add(result: Pointer, a: Pointer, b: Pointer, words: int, subtract: bool = False) -> None:
    operation = "sub" if subtract else "add"

    def emit_unrolled(builder: IRFunction, result: Pointer, a: Pointer, b: Pointer) -> None:
        result.store(a.load(64 * words).emit_binary(operation, b.load(64 * words)))

    if words <= _MAX_INLINE_WORDS:
        emit_unrolled(result.builder, result, a, b)
    elif words <= _MAX_UNROLLED_WORDS:
        result.builder.call_helper(emit_unrolled, result, a, b, name=f"{operation}{words}", attributes="noinline")
    else:
        result.builder.call_helper(_emit_add_loop, result, a, b, words, -1 if subtract else 0)


def _emit_add_loop(
    builder: IRFunction, result: Pointer, a: Pointer, b: Pointer, words: Word, invert_mask: Word
) -> Word:
    """Emit `a + b` if `invert_mask` is 0, or `a - b` if it is -1, and return the carry.

    The loop adds several limbs at a time, since LLVM keeps the carry in the processor's flag only within one addition.
    """
    carry, chunk_count = builder.declare_local(invert_mask & 1), words // _CHUNK_WORDS

    def add_at(i: Word, bits: int) -> None:
        total = a.offset_by(i).load(bits).resize(bits + 64)
        total += (b.offset_by(i).load(bits) ^ invert_mask.resize(bits, True)).resize(bits + 64)
        total += carry.value.resize(bits + 64)
        result.offset_by(i).store(total.resize(bits))
        carry.set((total >> bits).resize(64))

    with builder.for_range(0, chunk_count) as chunk:
        add_at(chunk * _CHUNK_WORDS, 64 * _CHUNK_WORDS)
    with builder.for_range(chunk_count * _CHUNK_WORDS, words) as i:
        add_at(i, 64)
    return carry.value


def emit_add_shorter(builder: IRFunction, total: Pointer, words: Word, a: Pointer, a_words: Word) -> None:
    """Emit `total += a`, where `a` is unsigned and has `a_words` limbs."""
    builder.call_helper(
        _emit_add_word_loop,
        total.offset_by(a_words),
        _emit_add_loop(builder, total, total, a, a_words, builder.make_word(0)),
        words - a_words,
    )


def emit_subtract_shorter(
    builder: IRFunction, result: Pointer, a: Pointer, words: Word, b: Pointer, b_words: Word
) -> None:
    """Emit `result = a - b`, where `b` is unsigned and has `b_words` limbs."""
    borrow = builder.declare_local(_emit_add_loop(builder, result, a, b, b_words, builder.make_word(-1)) ^ 1)
    with builder.for_range(b_words, words) as i:
        result[i] = a[i] - borrow.value
        borrow.set(a[i].unsigned_less(borrow.value).resize(64))


def emit_copy(result: Pointer, a: Pointer, words: Word | int) -> None:
    # A vector load, as in a block copy, would stall on limbs that have just been stored individually.
    if isinstance(words, int) and words <= _MAX_INLINE_WORDS:
        result.store(a.load(64 * words))
    else:
        result.copy_from(a, words)


def emit_add_word(total: Pointer, amount: Word, words: int) -> None:
    if words <= _MAX_INLINE_WORDS:
        total.store(total.load(64 * words) + amount.resize(64 * words))
    else:
        total.builder.call_helper(_emit_add_word_loop, total, amount, words)


def _emit_add_word_loop(builder: IRFunction, total: Pointer, amount: Word, words: Word) -> None:
    carry = builder.declare_local(amount)
    with builder.breakable_block() as done, builder.for_range(0, words) as i:
        builder.jump_if(carry.value.equals(0), done)
        total[i] += carry.value
        carry.set(total[i].unsigned_less(carry.value).resize(64))


def emit_multiply_add(builder: IRFunction, total: Pointer, a: Pointer, factor: Word, words: Word) -> None:
    carry = builder.declare_local(0)
    with builder.for_range(0, words) as i:
        limb = a[i].resize(128) * factor.resize(128) + total[i].resize(128) + carry.value.resize(128)
        total[i] = limb.resize(64)
        carry.set((limb >> 64).resize(64))


def emit_multiply(builder: IRFunction, result: Pointer, a: Pointer, b: Pointer, words: Word) -> None:
    result.fill_words(words)
    with builder.for_range(0, words) as i, builder.if_then(a[i].not_equals(0)):
        builder.call_helper(emit_multiply_add, result.offset_by(i), b, a[i], words - i)


def emit_compare(builder: IRFunction, a: Pointer, b: Pointer, words: Word) -> Word:
    """Emit the sign of `a - b`: -1, 0 or 1."""
    top = words - 1
    with builder.if_then(a[top].not_equals(b[top])):
        builder.emit_return((a[top] < b[top]).select(-1, 1))
    with builder.for_range(1, words) as i, builder.if_then(a[top - i].not_equals(b[top - i])):
        builder.emit_return(a[top - i].unsigned_less(b[top - i]).select(-1, 1))
    return builder.make_word(0)


def emit_sign_extend(result: Pointer, words: int, source: Pointer, source_words: int) -> None:
    """Copy `source` to `result`, truncated or sign-extended to `words` limbs."""
    result.copy_from(source, min(words, source_words))
    if words > source_words:
        result.offset_by(source_words).fill_words(
            words - source_words, source[source_words - 1].get_sign_mask().resize(8)
        )


def emit_signed_length(builder: IRFunction, a: Pointer, words: Word) -> Word:
    count = builder.declare_local(words)
    with builder.loop() as end:
        builder.jump_if(count.value.equals(1), end)
        builder.jump_if(a[count.value - 1].not_equals(a[count.value - 2].get_sign_mask()), end)
        count.add(-1)
    return count.value


def emit_shift_right(builder: IRFunction, result: Pointer, a: Pointer, count: Word, words: Word) -> None:
    """Emit `result = a >> count`. A negative `count` shifts left. `result` must not alias `a`."""
    sign = a[words - 1].get_sign_mask()

    def load_limb(index: Word) -> Word:
        in_bounds = index.unsigned_less(words)
        return in_bounds.select(a[in_bounds.select(index, 0)], (index < 0).select(0, sign)).resize(128)

    with builder.for_range(0, words) as i:
        low = i + count.emit_binary("ashr", 6)
        result[i] = ((load_limb(low + 1) << 64 | load_limb(low)) >> (count & 63).resize(128)).resize(64)


def _emit_negate_if(builder: IRFunction, a: Pointer, condition: Word, words: Word) -> None:
    with builder.if_then(condition.not_equals(0)):
        with builder.for_range(0, words) as i:
            a[i] = ~a[i]
        builder.call_helper(_emit_add_word_loop, a, 1, words)


def _emit_unsigned_length(builder: IRFunction, a: Pointer, words: Word) -> Word:
    """Emit the number of limbs of `a` without its leading zero limbs."""
    count = builder.declare_local(words)
    with builder.loop() as end:
        builder.jump_if(count.value.equals(0), end)
        builder.jump_if(a[count.value - 1].not_equals(0), end)
        count.add(-1)
    return count.value


def _emit_quotient_limb(builder: IRFunction, u: Pointer, v: Pointer, length: Word) -> Word:
    """Emit one quotient limb of Knuth's Algorithm D. The top bit of `v` is set, and `u` becomes the remainder."""
    estimate, borrow = builder.declare_local(-1), builder.declare_local(0)
    with builder.if_then(u[length].unsigned_less(v[length - 1])):
        estimate.set(builder.call_helper(emit_divide_double_word, u[length], u[length - 1], v[length - 1]))
    with builder.for_range(0, length + 1) as i:
        subtrahend = estimate.value.resize(128) * v[i].resize(128) + borrow.value.resize(128)
        borrow.set((subtrahend >> 64).resize(64) + u[i].unsigned_less(subtrahend.resize(64)).resize(64))
        u[i] -= subtrahend.resize(64)
    # The estimate is at most 2 too high.
    with builder.loop() as end:
        builder.jump_if(u[length].equals(0), end)
        builder.call_helper(_emit_add_loop, u, u, v, length + 1, 0)
        estimate.add(-1)
    return estimate.value


def emit_divmod(builder: IRFunction, quotient: Pointer, a: Pointer, b: Pointer, scratch: Pointer, words: Word) -> None:
    """Emit Python's `divmod`: `a` becomes the remainder, and `b` is clobbered. `scratch` has `2 * words` limbs.

    The top limb of each operand holds only its sign, so that normalisation cannot overflow.
    """
    a_sign, b_sign = a[words - 1], b[words - 1]
    builder.call_helper(_emit_negate_if, a, a_sign, words)
    builder.call_helper(_emit_negate_if, b, b_sign, words)
    length = builder.call_helper(_emit_unsigned_length, b, words)
    shift = 64 - b[length - 1].bit_length()
    u, v = scratch, scratch.offset_by(words)
    builder.call_helper(emit_shift_right, u, a, 0 - shift, words)
    builder.call_helper(emit_shift_right, v, b, 0 - shift, words)
    quotient.fill_words(words)
    last = builder.call_helper(_emit_unsigned_length, a, words) - length
    with builder.for_range(0, last + 1) as step:
        quotient[last - step] = builder.call_helper(_emit_quotient_limb, u.offset_by(last - step), v, length)
    builder.call_helper(emit_shift_right, a, u, shift, words)
    with builder.if_then(
        a_sign.not_equals(b_sign) & builder.call_helper(_emit_unsigned_length, a, words).not_equals(0)
    ):
        builder.call_helper(_emit_add_word_loop, quotient, 1, words)
        builder.call_helper(_emit_add_loop, a, b, a, words, -1)
    builder.call_helper(_emit_negate_if, quotient, a_sign ^ b_sign, words)
    builder.call_helper(_emit_negate_if, a, b_sign, words)


def emit_divide_double_word(builder: IRFunction, high: Word, low: Word, divisor: Word) -> Word:
    """Emit `(high * 2**64 + low) // divisor`, for `high < divisor`: one instruction, or two-digit long division."""
    if HAS_LONG_DIVISION and builder.module.use_hardware_division:
        # `divq` faults if the quotient overflows, so `sideeffect` stops LLVM from hoisting it above the checks.
        operands = f'"={{ax}},={{dx}},{{ax}},{{dx}},r,~{{flags}}"({low}, {high}, {divisor})'
        pair = builder.emit_assignment(f'call {{i64, i64}} asm sideeffect "divq $4", {operands}')
        return builder.emit_value(f"extractvalue {{i64, i64}} {pair}, 0")
    shift = 64 - divisor.bit_length()
    v = divisor << shift
    u = (high.resize(128) << 64 | low.resize(128)) << shift.resize(128)
    remainder, quotient = (u >> 64).resize(64), builder.make_word(0)
    for digit in (u.resize(64) >> 32, u.resize(64) & _HALF_WORD_BASE - 1):
        estimate = (remainder // (v >> 32)).min(_HALF_WORD_BASE - 1)
        residual = (remainder.resize(128) << 32 | digit.resize(128)) - estimate.resize(128) * v.resize(128)
        for _ in range(2):
            estimate += residual.get_sign_mask().resize(64)
            residual += residual.get_sign_mask() & v.resize(128)
        remainder, quotient = residual.resize(64), quotient << 32 | estimate
    return quotient
