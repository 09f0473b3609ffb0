"""Word-at-a-time loops over the bit positions `start <= p < stop`. A `Mask` maps `k` to word `k` of a bit set."""

from collections.abc import Callable, Sequence

from spacebound.machine.jit.llvm.ir import LINE_WORDS, IRFunction, Pointer, Word

type Mask = Callable[[Word], Word]


def emit_mask_from_bit(position: Word) -> Word:
    """Emit the mask of the bits at or above `position` within its word."""
    return -1 << (position & 63)


def emit_set_bit(words: Pointer, position: Word, bit: Word | int = 1) -> None:
    shift = position & 63
    words[position >> 6] = words[position >> 6] & ~(1 << shift) | bit << shift


def emit_count_bits(
    builder: IRFunction,
    masks: Callable[[Word], list[Word]],
    start: Word,
    stop: Word,
    prefetch_rows: Sequence[Pointer] = (),
) -> list[Word]:
    """Emit the population count of each of `masks` over a nonempty range, while prefetching `prefetch_rows`."""
    first, last = start >> 6, stop - 1 >> 6
    # Count whole words and subtract the bits outside the range, so that the loop can be vectorized.
    below_start, from_stop = ~emit_mask_from_bit(start), emit_mask_from_bit(stop - 1) << 1
    ends = zip(masks(first), masks(last), strict=True)
    totals = [
        builder.declare_local(0 - (head & below_start).popcount() - (tail & from_stop).popcount())
        for head, tail in ends
    ]

    def count_word(k: Word) -> None:
        for total, mask in zip(totals, masks(k), strict=True):
            total.add(mask.popcount())

    if prefetch_rows:
        line_count = (last + 1 - first) // LINE_WORDS
        with builder.for_range(0, line_count) as line:
            for row in prefetch_rows:
                row.offset_by(first + line * LINE_WORDS).prefetch()
            for offset in range(LINE_WORDS):
                count_word(first + line * LINE_WORDS + offset)
        first += line_count * LINE_WORDS
    with builder.for_range(first, last + 1) as k:
        count_word(k)
    return [total.value for total in totals]


def emit_find_first_set(builder: IRFunction, mask: Mask, start: Word, stop: Word) -> Word:
    """Emit the first position of a nonempty range at which `mask` is set, or `stop` if there is none."""
    k, last = builder.declare_local(start >> 6), stop - 1 >> 6
    set_bits = builder.declare_local(mask(k.value) & emit_mask_from_bit(start))
    with builder.loop() as end:
        builder.jump_if(set_bits.value.not_equals(0), end, unlikely=True)
        builder.jump_if(k.value >= last, end, unlikely=True)
        k.add(1)
        set_bits.set(mask(k.value))
    return (k.value * 64 + set_bits.value.count_trailing_zeros()).min(stop)


def emit_compare_cells(cells: Pointer, bits: int, equal: bool, threshold: Word) -> Word:
    """Emit a mask whose bit j, of 64, is `cells[j] == threshold` if `equal`, else `cells[j] <= threshold`."""
    builder, vector_type = cells.builder, f"<64 x i{bits}>"
    loaded = builder.emit_assignment(f"load {vector_type}, {cells.with_alias_class(None).format_access(1)}")
    lane = builder.emit_assignment(f"insertelement {vector_type} poison, {threshold.resize(bits)}, i32 0")
    splat = builder.emit_assignment(
        f"shufflevector {vector_type} {lane}, {vector_type} poison, <64 x i32> zeroinitializer"
    )
    comparisons = builder.emit_assignment(f"icmp {'eq' if equal else 'ule'} {vector_type} {loaded}, {splat}")
    return builder.emit_value(f"bitcast <64 x i1> {comparisons} to i64")
