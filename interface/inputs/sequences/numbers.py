"""Arrays of integers: conversion from a list or a NumPy array, and the check against a program's range."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from spacebound.inputs.graphs.formats.text import format_excerpt, make_line_error
from spacebound.inputs.sequences.sequence import InputSequence, pack_items
from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.ir.frame_layout import Bounds

# Maps an array's length to the range of its elements.
type RangeFunction = Callable[[int], Bounds]

INT64_RANGE = Bounds(-(2**63), 2**63 - 1)
INT64_OVERFLOW_MESSAGE = "an input's numbers must fit 64 bits, with their sign"

BOOLEAN_DIGITS = {"false": "0", "true": "1"}


def check_numbers(
    sequence: InputSequence, compute_range: RangeFunction, get_line: Callable[[int], int] | None = None
) -> None:
    """Raise for the first number outside the range. `get_line` maps an index to its line in a file."""
    values, bounds = sequence.input.values, compute_range(sequence.n)
    if not len(values) or (bounds.lo <= int(values.min()) and int(values.max()) <= bounds.hi):
        return
    index = int(((values < bounds.lo) | (values > bounds.hi)).argmax())
    cause = f"number {index + 1:,} is {values[index]}, and the program takes {bounds} (here n = {len(values):,})"
    raise make_line_error(get_line(index), cause) if get_line else SpaceboundError(cause)


def parse_integer(value: object) -> int:
    """Convert `value` to a 64-bit integer. Accept 3.0 and 3.0e+00, which spreadsheets and NumPy write for 3."""
    if isinstance(value, str):
        text = BOOLEAN_DIGITS.get(value.lower(), value)
        number = Decimal(text) if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]{1,4})?", text) else None
    else:
        number = value if isinstance(value, Real | np.bool_) and value == value else None  # type: ignore[assignment]
    if number is not None and not INT64_RANGE.lo <= number <= INT64_RANGE.hi:
        raise LimitError(
            f"{format_excerpt(str(value)) if isinstance(value, str) else 'it'} is too large: {INT64_OVERFLOW_MESSAGE}"
        )
    if number is None or number != int(number):
        raise SpaceboundError(
            f"{format_excerpt(str(value))} is not a whole number" if value != "" else "a cell is empty"
        )
    return int(number)


def convert_array_object(source: object) -> InputSequence:
    """Convert a list, a tuple, a range, or any one-dimensional array-like, such as a pandas column."""
    if np.ma.is_masked(source):
        raise SpaceboundError("the array has masked entries; fill them in or leave them out")
    values = np.asarray(source) if hasattr(source, "__array__") else np.array(source, object)
    if values.ndim == 2 and 1 in values.shape:
        values = values.ravel()
    if values.ndim != 1:
        description = f"has shape {values.shape}" if values.ndim else f"is a {type(source).__name__}"
        raise SpaceboundError(f"an array of numbers has one dimension, and this {description}")
    if not np.can_cast(values.dtype, np.int64):
        values = _convert_items(values.tolist())
    return InputSequence(pack_items(values), "numbers")


def _convert_items(items: list[object]) -> NDArray[np.int64]:
    # NumPy converts integers quickly, but would truncate a fraction.
    if {*map(type, items)} <= {int}:
        with suppress(OverflowError):
            return np.array(items, np.int64)
    values = []
    for index, item in enumerate(items):
        try:
            values.append(parse_integer(item))
        except SpaceboundError as error:
            raise type(error)(f"number {index + 1:,}: {error}") from None
    return np.array(values, np.int64)
