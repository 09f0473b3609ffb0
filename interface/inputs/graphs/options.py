"""The options for reading an input, bundled in one object that commands and functions pass on unchanged.

To add an option, add a field to both classes here and a flag to `cli/options.py`.
"""

from collections.abc import Iterable, Sequence
from typing import TypedDict

import attrs

from spacebound.inputs.graphs.formats import normalize_format_name
from spacebound.machine.errors import SpaceboundError

COLUMNS_USAGE = (
    "--columns takes FROM,TO or FROM,TO,TIE, or one for an array: different columns, by name or by number from 1"
)


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions` as keyword arguments of `load`, `run` and the other API functions."""

    format: str | None
    directed: bool | None
    columns: str | Sequence[str | int] | None
    header: bool | None


def _convert_format(value: str | None) -> str | None:
    return None if value is None else normalize_format_name(value)


def _convert_optional_bool(value: bool | None) -> bool | None:
    return None if value is None else bool(value)


def _parse_columns(value: str | Sequence[str | int] | None) -> tuple[str, ...] | None:
    if value is None:
        return None
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else ()
    columns = tuple(str(part).strip() for part in parts)
    if len(columns) not in (1, 2, 3) or not all(columns) or len(set(columns)) < len(columns):
        raise SpaceboundError(COLUMNS_USAGE)
    return columns


@attrs.frozen(kw_only=True)
class ReadOptions:
    """An option that is None is inferred from the source."""

    format: str | None = attrs.field(default=None, converter=_convert_format)
    directed: bool | None = attrs.field(default=None, converter=_convert_optional_bool)
    columns: tuple[str, ...] | None = attrs.field(default=None, converter=_parse_columns)
    header: bool | None = attrs.field(default=None, converter=_convert_optional_bool)


DEFAULT_READ_OPTIONS = ReadOptions()
