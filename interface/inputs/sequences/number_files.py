"""Read a text file as an array. A plain row or column takes a fast path, and any other file is parsed as a table."""

import re
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from spacebound.inputs.graphs.formats.text import format_excerpt, make_line_error
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.sequences.numbers import INT64_RANGE, RangeFunction, check_numbers
from spacebound.inputs.sequences.sequence import InputSequence, pack_items
from spacebound.machine.errors import SpaceboundError
lazy from spacebound.inputs.sequences.number_tables import parse_table

_MAX_HEADING_LENGTH = 10_000
# A column's heading is classified together with this many of its first rows.
_SAMPLE_ROWS = 64
_COLUMN_SAMPLE = re.compile(rf"(?m)^(-?[0-9]+\n){{{_SAMPLE_ROWS}}}")


def read_numbers(text: str, options: ReadOptions, compute_range: RangeFunction) -> InputSequence:
    """Parse numbers separated by commas, semicolons, spaces or newlines, or one column of a table."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "," in text and (digit_group := re.search(r",0[0-9]{2}\b", text)):
        line = text.count("\n", 0, digit_group.start()) + 1
        raise make_line_error(
            line, f"{format_excerpt(digit_group[0])} looks like part of a longer number; write 1000, not 1,000"
        )
    # On any error, fall back to the table reader, which reports it with a line number.
    with suppress(SpaceboundError):
        if sequence := _read_plain_list(text, options):
            check_numbers(sequence, compute_range)
            return sequence
    parsed = parse_table(text, options)
    sequence = InputSequence(pack_items(parsed.values), "numbers", parsed.notes)
    check_numbers(sequence, compute_range, parsed.get_line)
    return sequence


def _parse_integers(text: str) -> NDArray[np.int64] | None:
    """Parse integers that all have the same separator, in one NumPy call. Return None for any other `text`."""
    data = text.strip().replace(", ", ",").encode()
    separators = data.translate(None, b"-0123456789")
    if not data or separators.strip(separators[:1]) or separators[:1] not in b"\n ,;\t":
        return None
    data = b" " + data.replace(separators[:1] or b" ", b" ") + b" "
    if data.count(b"-") != data.count(b" -") or b"- " in data:
        return None
    values = np.fromstring(data, np.int64, sep=" ")
    # `np.fromstring` skips an empty cell, and saturates on overflow.
    is_complete = len(values) == len(separators) + 1 and INT64_RANGE.lo < values.min() <= values.max() < INT64_RANGE.hi
    return values if is_complete else None


def _read_plain_list(text: str, options: ReadOptions) -> InputSequence | None:
    """Parse the most common files, a row or a column with an optional heading. Return None if other or ambiguous."""
    if options.columns or options.header is not None:
        return None
    if (values := _parse_integers(text)) is not None:
        may_have_count = values[0] == len(values) - 1 and "\n" in text.strip()
        return None if may_have_count else InputSequence(pack_items(values), "numbers")
    if not (sample := _COLUMN_SAMPLE.search(text[:_MAX_HEADING_LENGTH])):
        return None
    column = text[sample.start() :]
    if any(separator in column for separator in " ,;\t") or (values := _parse_integers(column)) is None:
        return None
    parsed = parse_table(text[: sample.end()], options)
    is_unambiguous = np.array_equal(parsed.values, values[:_SAMPLE_ROWS]) and values[0] != len(values) - 1
    return InputSequence(pack_items(values), "numbers", parsed.notes) if is_unambiguous else None
