"""LLVM IR with its constants factored out, so that modules that differ only in constants can share machine code.

Shared code loads its *patchable* constants from a constant pool, and has the others inlined:

    %v2 = add i64 %v1, 100

becomes, with 100 written to word 0 of the pool at load time,

    %open0 = load i64, ptr getelementptr (i64, ptr @open, i64 0), align 8, !invariant.load !2
    %v2 = add i64 %v1, %open0

This preserves the semantics of each module whatever its constants mean, so the emitters need not know of it.
"""

from collections.abc import Hashable, Sequence

# During emission, a constant is encoded as `width`value`. The width of a divisor is prefixed with a slash.
_CONSTANT_DELIMITER, _DIVISOR_PREFIX = "`", "/"

# The global variable that holds the patchable constants.
CONSTANT_POOL_SYMBOL = "open"

# These are half of all constants, and seldom depend on an input size.
_INLINED_CONSTANTS = ("0", "1", "-1")

# For each constant of a module: its value if it is inlined, or else its word offset in the constant pool.
type PatchPattern = tuple[str | int, ...]


def encode_constant(value: int, bits: int) -> str:
    return f"{_CONSTANT_DELIMITER}{bits}{_CONSTANT_DELIMITER}{value}{_CONSTANT_DELIMITER}"


def decode_constant(operand: str) -> int | None:
    """Return the value of `operand`, or None if it is not a constant."""
    return int(operand.split(_CONSTANT_DELIMITER)[2]) if operand.startswith(_CONSTANT_DELIMITER) else None


def mark_as_divisor(operand: str) -> str:
    return operand.replace(_CONSTANT_DELIMITER, _CONSTANT_DELIMITER + _DIVISOR_PREFIX, 1)


class IRTemplate:
    """An IR module split at its constants. Modules with equal `template_key` differ only in `constant_values`."""

    def __init__(self, marked_text: str) -> None:
        parts = marked_text.split(_CONSTANT_DELIMITER)
        self._text_segments, self._widths, self.constant_values = parts[0::3], parts[1::3], tuple(parts[2::3])
        self.template_key = (_CONSTANT_DELIMITER.join(self._text_segments), _CONSTANT_DELIMITER.join(self._widths))
        self.line_count, self._marked_text = marked_text.count("\n"), marked_text

    def __reduce__(self) -> tuple[object, ...]:
        return IRTemplate, (self._marked_text,)

    def list_divisors(self) -> list[str]:
        """Return the constant divisors. Optimised code divides by a constant several times as fast as by a variable."""
        return [
            value
            for width, value in zip(self._widths, self.constant_values, strict=True)
            if width.startswith(_DIVISOR_PREFIX)
        ]

    def _get_bit_width(self, index: int) -> int:
        return int(self._widths[index].removeprefix(_DIVISOR_PREFIX))

    def _assign_pool_offsets(self, groups: Sequence[Hashable]) -> PatchPattern:
        """Return the pattern that inlines each string of `groups`, and gives each other group one pool offset."""
        offsets: dict[Hashable, int] = {}
        pool_words = 0
        for index, group in enumerate(groups):
            if not isinstance(group, str) and group not in offsets:
                offsets[group] = pool_words
                pool_words += _count_words(self._get_bit_width(index))
        return tuple(group if isinstance(group, str) else offsets[group] for group in groups)

    def make_patchable(self, pattern: PatchPattern) -> PatchPattern:
        """Return the pattern that inlines only those of `_INLINED_CONSTANTS` that `pattern` inlines too."""
        pairs = enumerate(zip(pattern, self.constant_values, strict=True))
        return self._assign_pool_offsets(
            [new if old == new and new in _INLINED_CONSTANTS else index for index, (old, new) in pairs]
        )

    def generalize_pattern(self, pattern: PatchPattern, values: Sequence[str]) -> PatchPattern:
        """Return a generalisation of `pattern` that also matches `values`, except in divisors.

        Constants that have always been equal share a pool offset.
        """
        return self._assign_pool_offsets(
            [
                old if old == new or width.startswith(_DIVISOR_PREFIX) else (old, new, width)
                for old, new, width in zip(pattern, values, self._widths, strict=True)
            ]
        )

    def build_constant_pool(self, pattern: PatchPattern) -> bytes | None:
        """Return the pool contents that make the code for `pattern` implement this module, or None if none do."""
        pool_values: dict[int, str] = {}
        contents = []
        for index, (expected, value) in enumerate(zip(pattern, self.constant_values, strict=True)):
            if isinstance(expected, str):
                if expected != value:
                    return None
            elif expected not in pool_values:
                pool_values[expected], bits = value, self._get_bit_width(index)
                contents.append((int(value) % 2**bits).to_bytes(8 * _count_words(bits), "little"))
            elif pool_values[expected] != value:
                return None
        return b"".join(contents)

    def to_text(self, pattern: PatchPattern | None = None) -> str:
        pieces, line, pool_words = list[str](), "", 0
        for index, entry in enumerate(pattern or self.constant_values):
            previous_lines, newline, line_start = self._text_segments[index].rpartition("\n")
            if newline:
                pieces += [line, previous_lines, newline]
                line = ""
            if isinstance(entry, str):
                line += line_start + entry
            else:
                bits = self._get_bit_width(index)
                address = f"getelementptr (i64, ptr @{CONSTANT_POOL_SYMBOL}, i64 {entry})"
                pieces.append(f"%open{index} = load i{bits}, ptr {address}, align 8, !invariant.load !2\n")
                line, pool_words = f"{line}{line_start}%open{index}", max(pool_words, entry + _count_words(bits))
        pool_definition = (
            f"@{CONSTANT_POOL_SYMBOL} = externally_initialized global [{pool_words} x i64] zeroinitializer\n"
            if pool_words
            else ""
        )
        return "".join([pool_definition, *pieces, line, self._text_segments[-1]])


def _count_words(bits: int) -> int:
    return -(-bits // 64)
