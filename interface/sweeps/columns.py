"""The schema of a sweep's CSV table, and the serialization and parsing of its cells."""

import re
import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from spacebound.machine.sizes.expressions import format_decimal
from spacebound.text import escape_control_characters

FORMAT_VERSION = 2
# Format 1 has no `EXACT_VALUES_COLUMN`: no cell is rounded.
SUPPORTED_FORMAT_VERSIONS = (1, FORMAT_VERSION)

type Row = dict[str, Any]
type CsvRow = dict[str, str]

PARAM_PREFIX = "param_"
EXACT_VALUES_COLUMN = "exact_values"
PHASES = ("load", "compile", "run", "verify")

_LEADING_COLUMNS = ("row", "program", "graph")
_INPUT_COLUMNS = ("seed", "vertices", "planted_k")
_OUTCOME_COLUMNS = ("status", "trap", "correct", "verified", "peak_bits", "bound_bits", "steps")
_COUNTER_COLUMNS = ("edge_queries", "degree_queries", "neighbor_queries", "coin_bits", "tape_bits", "output_length")
# Present only if a program reads a word, an array or a stream.
SEQUENCE_COLUMNS = ("read_queries", "next_queries", "passes")
# Present only if a program can accept or reject, or its model has resources that `peak_bits` does not count.
VERDICT_COLUMNS = ("accepted", "model")
# Present only if a program has a catalyst.
CATALYST_COLUMNS = ("catalytic_bits", "catalyst")
# Present only if a program is a Turing machine, whose space is measured in cells.
TURING_COLUMNS = ("peak_cells",)
# Present only if the sweep has a timeout, after which a peak may be a lower bound.
PEAK_EXACT_COLUMNS = ("peak_exact",)
_TRAILING_COLUMNS = ("output", "message", *(f"{phase}_seconds" for phase in PHASES), EXACT_VALUES_COLUMN)
_PROVENANCE_COLUMNS = ("program_hash", "spacebound_version", "sweep_id", "sweep_format")
FIXED_COLUMNS = (
    *_LEADING_COLUMNS,
    *_INPUT_COLUMNS,
    *_OUTCOME_COLUMNS,
    *_COUNTER_COLUMNS,
    *_TRAILING_COLUMNS,
    *_PROVENANCE_COLUMNS,
)

_TEXT_COLUMNS = (
    "model",
    "program",
    "graph",
    "status",
    "trap",
    "output",
    "message",
    "program_hash",
    "spacebound_version",
    "sweep_id",
)
# pandas reads integers >= 2**63 as text, and its sums overflow there, so these columns are rounded from 2**53 on.
_SUMMABLE_COLUMNS = ("peak_bits", "bound_bits", "steps", *_COUNTER_COLUMNS, *SEQUENCE_COLUMNS)
_MAX_COUNT_BITS, _MAX_SETTING_BITS = 53, 63

_NUMBER_PATTERN = re.compile(r"-?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]{1,6})?")
_FORMULA_PREFIXES = ("=", "+", "-", "@", "'", " ")


def build_header(
    variable_names: Iterable[str], parameter_names: Iterable[str], optional_columns: Iterable[str] = ()
) -> list[str]:
    setting_columns = [
        *_LEADING_COLUMNS,
        *variable_names,
        *_INPUT_COLUMNS,
        *(PARAM_PREFIX + name for name in parameter_names),
    ]
    return [
        *setting_columns,
        *_OUTCOME_COLUMNS,
        *_COUNTER_COLUMNS,
        *optional_columns,
        *_TRAILING_COLUMNS,
        *_PROVENANCE_COLUMNS,
    ]


def list_sweep_variables(columns: Iterable[str]) -> list[str]:
    """Return the names of the sweep variables: the columns between `graph` and `seed`."""
    names = list(columns)
    return [name for name in names[names.index("graph") + 1 : names.index("seed")] if name not in FIXED_COLUMNS]


def format_cell(value: object) -> str:
    """Format `value` on one line. Text that a spreadsheet would evaluate as a formula gets a leading apostrophe."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | Fraction):
        return format_decimal(value.numerator) if value.denominator == 1 else repr(float(value))
    text = escape_control_characters(str(value))
    return f"'{text}" if text.startswith(_FORMULA_PREFIXES) and not _NUMBER_PATTERN.fullmatch(text) else text


def parse_cell(column: str, cell: str) -> Any:
    """Parse `cell`, also in the forms that a spreadsheet or pandas saves: TRUE, 412.0, 2.7E+19, 1,25."""
    if not cell:
        return None
    if column not in _TEXT_COLUMNS:
        if cell.lower() in ("true", "false"):
            return cell.lower() == "true"
        if _NUMBER_PATTERN.fullmatch(cell):
            number = Decimal(cell.replace(",", "."))
            return int(number) if number == number.to_integral_value() and "_seconds" not in column else float(number)
    return cell.removeprefix("'")


def _needs_rounding(column: str, value: object) -> bool:
    if not isinstance(value, int | Fraction) or column == "seed":  # A seed is an identifier, and must stay exact.
        return False
    max_bits = _MAX_COUNT_BITS if column in _SUMMABLE_COLUMNS else _MAX_SETTING_BITS
    return value.denominator == 1 and abs(value) >= 2**max_bits


def _format_rounded(value: int | Fraction) -> str:
    if abs(int(value)) > sys.float_info.max:
        return "inf" if value > 0 else "-inf"
    return f"{float(value):.16e}"


def serialize_row(values: Row, columns: Iterable[str]) -> CsvRow:
    """Format `values` as CSV cells.

    An integer that is too large for other tools is rounded in its cell, and stored exactly in `EXACT_VALUES_COLUMN`.
    """
    cells = {column: format_cell(values.get(column)) for column in columns}
    rounded_columns = [column for column in cells if _needs_rounding(column, values.get(column))]
    exact_values = " ".join(f"{column}={cells[column]}" for column in rounded_columns)
    return (
        cells
        | {column: _format_rounded(values[column]) for column in rounded_columns}
        | {EXACT_VALUES_COLUMN: exact_values}
    )


def parse_row(cells: Mapping[str, str]) -> Row:
    """Invert `serialize_row`, restoring the exact values of rounded cells."""
    cells = dict(cells)
    if cells["sweep_format"] != "1":
        pairs = (pair.partition("=") for pair in cells.pop(EXACT_VALUES_COLUMN).split())
        cells |= {column: value for column, _, value in pairs if column in cells}
    return {column: parse_cell(column, cell) for column, cell in cells.items()}
