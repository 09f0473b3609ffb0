"""Serialize results to data that `json.dumps` and `json.loads` can handle, however large its integers are."""

import sys
from collections.abc import Mapping
from typing import Any

import attrs

from spacebound.machine.sizes.expressions import format_decimal

_INT_STRING_THRESHOLD = 10**sys.int_info.default_max_str_digits


def serialize_value(value: Any) -> Any:
    """Convert `value` to JSON data. An integer above Python's default digit limit becomes a decimal string."""
    if isinstance(value, int):
        return value if abs(value) < _INT_STRING_THRESHOLD else format_decimal(value)
    if isinstance(value, list | tuple):
        return [serialize_value(item) for item in value]
    if isinstance(value, Mapping):
        return {key: serialize_value(item) for key, item in value.items()}
    if hasattr(value, "to_json"):
        return value.to_json()
    return serialize_fields(value) if attrs.has(type(value)) else value


def serialize_fields(result: Any, *, exclude: tuple[str, ...] = (), **overrides: Any) -> dict[str, Any]:
    """Serialize the fields of the attrs instance `result`, adding or replacing `overrides` and omitting `exclude`."""
    fields = attrs.asdict(result, recurse=False) | overrides
    return {name: serialize_value(value) for name, value in fields.items() if name not in exclude}


def format_count(count: int | None) -> str | None:
    """Format `count` as a decimal string, since it can exceed 2**53, above which many JSON parsers round."""
    return None if count is None else format_decimal(count)


def serialize_counts(counts: Mapping[str, int | None]) -> dict[str, str | None]:
    return {name: format_count(count) for name, count in counts.items()}
