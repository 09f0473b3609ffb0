"""Parse a table as an array: list its candidate layouts, and choose one with `select_candidate`."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import batched

import attrs
import numpy as np

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.formats.text import NUMBER_PATTERN, format_excerpt, make_line_error
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.graphs.tables import headers
from spacebound.inputs.graphs.tables.dialect import SKIPPED_LINE
from spacebound.inputs.graphs.tables.endpoints import MISSING_VALUE, is_index_name
from spacebound.inputs.graphs.tables.layout_candidate import describe_header, format_flags
from spacebound.inputs.graphs.tables.selection import Candidate, select_candidate
from spacebound.inputs.graphs.tables.table import BLANK_CODE, MAX_SAMPLE_CELLS, CellInterner, Table
from spacebound.inputs.graphs.tables.tokenizer import TableTokenizer
from spacebound.inputs.sequences.numbers import BOOLEAN_DIGITS, parse_integer
from spacebound.machine.errors import SpaceboundError
from spacebound.text import format_quantity

# Returns the line of the number at an index.
type LineLookup = Callable[[int], int]

_SPREADSHEET_ERROR = r"N/A|[A-Z/0]+[!?]"
_COMMENT = re.compile(rf"#(?!{_SPREADSHEET_ERROR}).*")
# pandas writes a missing value in a single column as "". The table reader would skip that row, and also #N/A.
_MISSING_ROW = re.compile(rf'(?m)^ *(""$|#({_SPREADSHEET_ERROR}))')
_COUNT_NAME = r"(?i:n|count|size|len|length)"
_NAMED_COUNT = re.compile(rf"(?m)^ *({_COUNT_NAME}) *[=:] *([0-9]+) *$")
# A list as a programming language writes it, such as `[4, 8]` or `a = {4, 8};`, and any `n = 2` above it.
_LIST_LITERAL = re.compile(
    rf"(\s*+)(?:{_COUNT_NAME} *= *[0-9]+;?(\s++))?(?:[^\W\d][\w \[\]]*+= *)?[\[{{(]([^\[\]{{}}()]*+)[\]}})];?\s*"
)
_INNER_SPACES = re.compile(r" (?<=[0-9] ) *(?=-?[0-9])")
_NEGATIVE_OFFSET = 2**62
_MAX_CANDIDATE_COLUMNS = 8
_BLOCK_CELLS = 2**14
_PREVIEW_LENGTH = 5
_MAX_HEADING_LENGTH = 10_000
_MAX_HEADING_ROWS = 30


@attrs.frozen(eq=False)
class ParsedNumbers:
    values: IntArray
    get_line: LineLookup
    notes: tuple[str, ...] = ()


class _IntegerInterner(CellInterner):
    """An interner that encodes -k as `_NEGATIVE_OFFSET + k`, so that a negative number needs no dictionary entry."""

    def __missing__(self, cell: str) -> int:
        try:
            value = int(cell.removesuffix(".0"))
        except ValueError:
            return super().__missing__(cell)
        if abs(value) >= _NEGATIVE_OFFSET or "_" in cell:
            return super().__missing__(cell)
        return value if value >= 0 else _NEGATIVE_OFFSET - value

    def encode_cells(self, cells: Iterable[str]) -> IntArray:
        blocks = batched(cells, _BLOCK_CELLS, strict=False)
        return np.concatenate([np.zeros(0, np.int64), *map(self._encode_block, blocks)])

    def _encode_block(self, cells: tuple[str, ...]) -> IntArray:
        with suppress(ValueError, OverflowError):
            values = np.array(cells, np.int64)
            if -_NEGATIVE_OFFSET < values.min() <= values.max() < _NEGATIVE_OFFSET and "_" not in "".join(cells):
                return np.where(values < 0, _NEGATIVE_OFFSET - values, values)
        return super().encode_cells(cells)

    def decode_cells(self, codes: IntArray) -> list[str]:
        return [
            self.strings[-1 - code] if code < 0 else str(code if code < _NEGATIVE_OFFSET else _NEGATIVE_OFFSET - code)
            for code in codes.tolist()
        ]


def _decode_cells(table: Table, cells: IntArray, get_line: LineLookup) -> ParsedNumbers:
    codes = cells.astype(np.int64)
    values = np.where(codes > _NEGATIVE_OFFSET, _NEGATIVE_OFFSET - codes, codes)
    word_indices, parsed_words = np.flatnonzero(codes < 0), dict[int, int]()
    word_codes = codes[word_indices].tolist()
    for code in dict.fromkeys(word_codes):
        try:
            parsed_words[code] = parse_integer(table.interner.strings[-1 - code])
        except SpaceboundError as error:
            raise make_line_error(get_line(int(np.argmax(codes == code))), error.cause, type(error)) from None
    values[word_indices] = [*map(parsed_words.__getitem__, word_codes)]
    return ParsedNumbers(values, get_line)


def _read_column(table: Table, column: int) -> ParsedNumbers:
    return _decode_cells(table, table[column].cells, lambda index: int(table.line_numbers[index]))


def _read_all_cells(table: Table) -> ParsedNumbers:
    """Read the cells of `table` in row-major order, without each row's trailing blanks."""
    cells, line_numbers = table.cells, np.repeat(table.line_numbers, table.row_widths)
    if BLANK_CODE in cells:
        filled_counts = np.cumsum(cells != BLANK_CODE)
        row_end_counts = np.repeat(filled_counts[np.cumsum(table.row_widths) - 1], table.row_widths)
        is_retained = (cells != BLANK_CODE) | (filled_counts < row_end_counts)
        cells, line_numbers = cells[is_retained], line_numbers[is_retained]
    return _decode_cells(table, cells, lambda index: int(line_numbers[index]))


def _is_heading(cells: list[str], width: int) -> bool:
    """Whether a row starts with a word. If it holds a number too, it must differ from a data row of `width` cells."""
    while cells and not cells[-1]:
        cells = cells[:-1]
    words = [
        cell
        for cell in cells
        if not (NUMBER_PATTERN.fullmatch(cell) or MISSING_VALUE.fullmatch(cell) or cell.lower() in BOOLEAN_DIGITS)
    ]
    if not words:
        return False
    # pandas leaves the first name empty, and numbers a column that has no name.
    if not cells[0]:
        return any(words) or cells[1:] == [*map(str, range(len(cells) - 1))]
    is_unlike_data = words == cells or (len(cells) != width and 2 * len(words) >= len(cells))
    return cells[0] in words and not re.match(r"\W*\d", cells[0]) and is_unlike_data


def _find_index_column(table: Table, columns: list[int]) -> tuple[bool, bool]:
    """Whether the first of `columns` may label the rows, and whether it numbers them in order from 0 or 1."""
    if len(columns) < 2 or len(table) < 2:
        return False, False
    first = table[columns[0]]
    steps = np.diff(first.cells.astype(np.int64))
    is_consecutive = bool((steps == 1).all())
    if len(table) == 2:
        return is_consecutive and first.is_row_index and len(columns) == 2, False
    if is_consecutive:
        return True, first.is_row_index
    # A list is seldom wrapped at two numbers, and its first column ascends only if the list is sorted.
    values = table.cells[table.cells != BLANK_CODE]
    is_keyed = (len(columns) == 2 and table.is_rectangular) or (len(table) > 5 and (steps > 0).all())
    return bool(is_keyed and (values[1:] < values[:-1]).any()), False


def _list_layouts(table: Table, options: ReadOptions) -> Iterator[Candidate[ParsedNumbers]]:
    """Yield the candidates for the rows of `table`: each column that may hold the array, and all cells row by row."""

    def make_column_candidate(column: int, is_preferred: bool = False) -> Candidate[ParsedNumbers]:
        name = format_excerpt(table.header[column]) if has_names and table.header[column] else column + 1
        description, flags = f"column {name}, {describe_header(table)}", format_flags(table, (column,), None)
        return Candidate(description, flags, partial(_read_column, table, column), is_preferred=is_preferred)

    has_names = len(table.header) >= table.width > 1 and not any(table.header[table.width :])
    has_names = has_names and bool(table.header[-1] or table.is_rectangular) and not "".join(table.header[:1]).isdigit()
    if options.columns:
        if len(options.columns) > 1:
            raise SpaceboundError("--columns takes one column for an array; --format matrix reads all, row by row")
        yield make_column_candidate(table.find_column(options.columns[0]))
        return
    columns = [column for column in range(min(table.width, _MAX_CANDIDATE_COLUMNS)) if table[column].sample]
    if columns == [0] and table.width == len(table.header) == 2 and table.header[1] and is_index_name(table.header[0]):
        raise table.make_row_error(0, f"has an index, and no value in column {format_excerpt(table.header[1])}")
    is_matrix = options.format == "matrix"
    has_index, is_numbered = _find_index_column(table, columns)
    has_columns = not is_matrix and len(columns) > 1 and (has_names or has_index or table[columns[0]].has_words)
    if len(columns) == 1 and columns[0] > 0 and table.width <= _MAX_CANDIDATE_COLUMNS:
        yield make_column_candidate(columns[0])
        return
    if has_columns:
        first_name = table.header[columns[0]] if has_names else None
        is_index = is_numbered if first_name is None else not first_name or (is_numbered and is_index_name(first_name))
        for column in columns:
            yield make_column_candidate(column, is_index and len(columns) == 2 and column == columns[1])
    layout = "all rows as one array" if table.width > 1 and len(table) > 1 else "a list of numbers"
    flags = format_flags(table, (), "matrix" if has_columns or is_matrix else None)
    yield Candidate(f"{layout}, {describe_header(table)}", flags, partial(_read_all_cells, table))


def _counts_match(table: Table) -> bool:
    """Whether the counts above `table` give its size: as `n`, as `rows columns`, or among other numbers, as `n k`."""
    assert table.parent
    counts, cell_count = table.header_counts, int(np.count_nonzero(table.cells != BLANK_CODE))
    if counts == (len(table), table.width):
        return len(table) > 1
    differs_from_rows = (
        len(counts) == 1 or table.parent.row_widths[0] < table.width or table.parent.row_widths[0] > table.width == 1
    )
    return (
        bool(differs_from_rows)
        and cell_count > 1
        and (cell_count in counts or (len(table) > 1 and len(table) in counts))
    )


def _list_candidates(full_table: Table, options: ReadOptions) -> list[Candidate[ParsedNumbers]]:
    """Return the layouts of `full_table`, and of its rows below a header or counts, that its first row allows."""
    first_row, later_rows = full_table.get_row(0, MAX_SAMPLE_CELLS), full_table.skip_rows(1)
    # If the first column is empty, `,0` is a value and not a pandas header.
    is_value = first_row[:2] == ["", "0"] and len(later_rows) > 0 and not later_rows[0].sample
    is_heading = _is_heading(first_row, int(full_table.row_widths[-1])) and not is_value
    has_header = is_heading if options.header is None else options.header
    if has_header and not len(later_rows):
        raise make_line_error(int(full_table.line_numbers[0]), "the file ends here, and holds no line of numbers")
    if options.header is False or not len(later_rows):
        return [*_list_layouts(full_table, options)]
    header_splits = [*headers.enumerate_header_splits(full_table, header=True)]
    counted_table = next((table for table in header_splits if table.header_counts and _counts_match(table)), None)
    body = counted_table or next(table for table in header_splits if not table.header_counts)
    if len(body.header) > full_table.row_widths[0] and not body[0].is_row_index:
        body = attrs.evolve(body, header=body.header[1:])
    is_single_cell = sum(map(bool, first_row)) == 1 and np.count_nonzero(later_rows.cells != BLANK_CODE) > len(
        later_rows
    )
    if has_header or (is_single_cell and len(body.header_counts) == 1):
        return [*_list_layouts(body, options)]
    if counted_table or is_single_cell or _has_column_number_row(full_table, first_row):
        candidates = [*_list_layouts(full_table, options), *_list_layouts(body, options)]
        return [attrs.evolve(candidate, is_preferred=False) for candidate in candidates]
    return [*_list_layouts(full_table, options)]


def _has_column_number_row(table: Table, first_row: list[str]) -> bool:
    """Whether the first of two rows is 0, 1, 2, ... or 1, 2, 3, ..., which the second does not continue."""
    is_numbering = headers.is_column_numbering(first_row) or headers.is_column_numbering(["0", *first_row])
    is_two_rows = len(table) == 2 and table.is_rectangular and table.width > 2
    return is_numbering and is_two_rows and bool((np.diff(table.cells) != 1).any())


def _summarize_numbers(candidate: Candidate[ParsedNumbers]) -> str:
    values = candidate.load().values
    preview = " ".join(map(str, values[:_PREVIEW_LENGTH].tolist())) + " ..." * (len(values) > _PREVIEW_LENGTH)
    return f"{format_quantity(len(values), 'number')} ({preview})"


def _normalize_text(text: str) -> str:
    """Join `n = 3` into one cell. If some lines have a separator, replace the spaces between numbers with it."""
    if named_count := _NAMED_COUNT.search(text, 0, _MAX_HEADING_LENGTH):
        text = text[: named_count.start()] + named_count.expand(r"\1=\2") + text[named_count.end() :]
    separator = " " in text and ("," in text or ";" in text) and re.search(r"([,;])(?<=[0-9].)\s*-?[0-9]", text)
    if not (separator and _INNER_SPACES.search(text)):
        return text
    # In `1,5 2,5` the commas may be decimal, so such a line stays as it is.
    return re.sub(
        rf"(?m)^([-0-9 ]|{separator[1]}(?= |$))++$", lambda line: _INNER_SPACES.sub(separator[1], line[0]), text
    )


def _skip_titles(full_table: Table, options: ReadOptions) -> Table:
    """Return the rows below the titles. A row that may be data is skipped only if `options.header` is set."""
    title_count, width = headers.count_titles(full_table, has_vertex_names=False), int(full_table.row_widths[-1])
    if options.header is not None:
        return full_table.skip_rows(title_count)
    rows = [full_table.get_row(index, MAX_SAMPLE_CELLS) for index in range(title_count + 1)]
    if not _is_heading(rows[-1], width):
        rows.pop()
    # Every row above a row without numbers is a title.
    text_row_indices = [index for index, row in enumerate(rows) if not re.search(r"\b\d", " ".join(row))]
    for index in range(max(text_row_indices, default=0), len(rows)):
        # Directly below a header, `about 3` is a malformed value.
        is_last_of_several = (
            0 < index == len(rows) - 1 and full_table.line_numbers[index] == full_table.line_numbers[index - 1] + 1
        )
        number_count = len(re.findall(r" \d+\b", " ".join(rows[index])))
        is_value = (
            is_last_of_several and rows[index][0] and number_count > (width > 1) and full_table.dialect.separator == " "
        )
        if is_value or not _is_heading(rows[index], width):
            raise full_table.make_row_error(index, "may be a heading or data; to skip it, start the line with `# `")
    return full_table.skip_rows(title_count)


def _skip_title_above_counts(table: Table, options: ReadOptions) -> Table:
    """Skip the first row as a title, not a header, if the row below it is shorter than the data and may hold counts."""
    heading = [*filter(None, table.get_row(0, MAX_SAMPLE_CELLS))]
    if len(table) < 3 or not _is_heading(table.get_row(0, MAX_SAMPLE_CELLS), int(table.row_widths[-1])):
        return table
    body = table.skip_rows(1)
    counts = [*filter(None, body.get_row(0, MAX_SAMPLE_CELLS))]
    if body.width == 1:
        is_column_name = len(heading) == 1 and not re.fullmatch(_COUNT_NAME, heading[0])
        if not is_column_name and options.header is None and len(body) > 2 and counts == [str(len(body) - 1)]:
            raise body.make_row_error(
                0, "may be a count or a value; skip it with a leading `# `, or keep it with --header"
            )
        return table
    is_short = len(counts) < len([*filter(None, body.get_row(1, MAX_SAMPLE_CELLS))])
    has_empty_cells = len(heading) == body.width == body.row_widths[0]
    if not is_short or has_empty_cells or not all(map(str.isdecimal, counts)):
        return table
    header_splits = headers.enumerate_header_splits(body, header=True)
    return (
        body
        if len(counts) == 1 or any(split.header_counts and _counts_match(split) for split in header_splits)
        else table
    )


def _find_decimal_comma_error(full_table: Table, text: str) -> SpaceboundError | None:
    """Return an error if rows such as `1,5` below a one-cell heading may be one column with decimal commas."""
    if full_table.dialect.separator != ",":
        return None
    row_indices = range(min(len(full_table), _MAX_HEADING_ROWS))
    start = next((index for index in row_indices if not _is_heading(full_table.get_row(index, MAX_SAMPLE_CELLS), 2)), 0)
    body = full_table.skip_rows(start)
    if not start or full_table.row_widths[start - 1] != 1 or body.width != 2 or body.cells.min() <= BLANK_CODE:
        return None
    if re.search(r"(?m)^-?[0-9]+,[^0-9]", text):
        return None
    return body.make_row_error(
        body.row_widths.argmax(), "may have a decimal comma, and an array holds only whole numbers"
    )


def _format_skip_hint(table: Table, line_number: int | None, may_have_header: bool) -> str:
    """Return a hint for an invalid cell on line `line_number`, if that line may not be data."""
    if line_number is None or len(table) < 2 or line_number not in table.line_numbers:
        return ""
    row_index = int(table.line_numbers.searchsorted(line_number))
    if row_index == 0:
        return "; if the line is a header, give --header" if may_have_header else ""
    if not _is_heading(table.get_row(row_index, MAX_SAMPLE_CELLS), 0):
        return ""
    hint = "; if the line is no data, start it with `# `"
    may_be_header = row_index < min(3, len(table) - 1)
    return f"; if it is the header, start each line above it with `# `{hint}" if may_be_header else hint


def _check_skipped_rows(text: str, column_lines: range) -> None:
    """Raise for a spreadsheet's error value on any line, or an empty cell within `column_lines`."""
    line_number, offset = 1, 0
    for match in _MISSING_ROW.finditer(text) if '""' in text or "#" in text else ():
        line_number, offset = line_number + text.count("\n", offset, match.start()), match.start()
        if match[2] or line_number in column_lines:
            raise make_line_error(
                line_number, f"{format_excerpt(match[1])} is a missing value; fill it in, or delete the line"
            )


def parse_table(text: str, options: ReadOptions) -> ParsedNumbers:
    text = _COMMENT.sub("", text) if "#" in text else text
    if literal := _LIST_LITERAL.fullmatch(text):
        text = "".join(literal.groups(""))
        # No number inside the brackets is a count or an index.
        options = attrs.evolve(options, header=bool(options.header), format=options.format or "matrix")
    text = _normalize_text(text)
    if all(SKIPPED_LINE.match(line[0]) for line in re.finditer(".+", text)):
        _check_skipped_rows(text, range(0))
        return ParsedNumbers(np.zeros(0, np.int64), lambda index: 1)
    tokenizer = TableTokenizer(io.BytesIO(text.encode()), _IntegerInterner(), is_graph=False)
    full_table = tokenizer.read_all_rows(last_vertex_column=len(text))
    table = _skip_title_above_counts(_skip_titles(full_table, options), options)
    _check_skipped_rows(text, range(table.line_numbers[0], table.line_numbers[-1]) if table.width == 1 else range(0))
    candidates = _list_candidates(table, options)
    if options.header is None and not options.columns and (comma_error := _find_decimal_comma_error(full_table, text)):
        candidates = [attrs.evolve(candidate, parse_error=comma_error) for candidate in candidates]
    try:
        selected = select_candidate(
            candidates,
            summarize=_summarize_numbers,
            ambiguity_error=lambda: table.make_row_error(0, "starts a table that can be read in more than one way"),
        )
        numbers = selected.load()
    except SpaceboundError as error:
        if "\n" in error.cause:  # It already lists the candidates.
            raise
        may_have_header = options.header is None and candidates[0].flags.endswith("--no-header")
        hint = _format_skip_hint(table, error.place.line if error.place else None, may_have_header)
        raise type(error)(error.cause + hint, error.place) from None
    title_count = len(full_table) - len(table)
    title_note = f", below {format_quantity(title_count, 'title line')}" if title_count else ""
    is_plain = not title_note and selected.flags == "--no-header" and 1 in (len(table), table.width)
    is_plain = is_plain or bool(literal and not (title_note or options.header or options.columns))
    return numbers if is_plain else attrs.evolve(numbers, notes=(f"Read as {selected.description}{title_note}.",))
