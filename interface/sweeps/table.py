"""Reads and writes a sweep's CSV file. Rows are appended as jobs finish, so an interrupted sweep can resume."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

lazy import filelock

from spacebound.files import FilePath, translate_write_errors, write_atomically
from spacebound.machine.errors import SpaceboundError
from spacebound.sweeps import columns
from spacebound.sweeps.columns import CsvRow, Row
from spacebound.version import __version__

# Without a byte order mark, Excel decodes the file in the local code page.
_BOM = "\ufeff"
# A count may have a million digits.
_MAX_CELL_LENGTH = 2**24
# Any other suffix would name a format that the file does not have.
_CSV_SUFFIXES = (".csv", ".txt", "")


def check_output_suffix(path: FilePath) -> None:
    if (suffix := Path(path).suffix).lower() not in _CSV_SUFFIXES:
        hint = "; --plot FILE draws a figure" if suffix.lower() in (".png", ".svg", ".pdf") else ""
        raise SpaceboundError(
            f"{os.fspath(path)}: a sweep saves its table as CSV, not as {suffix}, so end the name with .csv{hint}"
        )


def format_csv(lines: Iterable[Iterable[str]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(lines)
    return buffer.getvalue()


def format_table(rows: Sequence[Row]) -> str:
    """Return `rows` as the CSV text that the sweep's file would contain."""
    header = [*rows[0]]
    header.insert(header.index("program_hash"), columns.EXACT_VALUES_COLUMN)
    return format_csv([header, *(columns.serialize_row(row, header).values() for row in rows)])


def _parse_table(text: str, path: str) -> list[CsvRow]:
    """Parse CSV `text`, ignoring blank rows and lines above the header. The separator is a comma, semicolon or tab."""
    lines = re.split(r"\r\n?|\n", text)
    header_index = next((i for i, line in enumerate(lines) if "sweep_format" in line.lower()), None)
    separator = header_index is not None and re.search(r'([,;\t]) *"?sweep_format', lines[header_index], re.IGNORECASE)
    if header_index is None or not separator:
        raise SpaceboundError(f"{path} is not a sweep's table: it has no column `sweep_format`")
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_LENGTH))
    reader = csv.reader(lines[header_index:], delimiter=separator[1], skipinitialspace=True)
    rows = []
    try:
        header = [
            name.lower() if name.lower() in columns.FIXED_COLUMNS else name for name in map(str.strip, next(reader))
        ]
        if missing_columns := [
            name for name in columns.FIXED_COLUMNS if name not in (*header, columns.EXACT_VALUES_COLUMN)
        ]:
            raise csv.Error(f"the column `{missing_columns[0]}` is missing")
        for cells in filter(any, reader):
            if len(cells) != len(header):
                raise csv.Error(f"it has {len(cells)} cells, and the header has {len(header)}")
            rows.append(dict(zip(header, cells, strict=True)))
            if (version := rows[-1]["sweep_format"]) not in map(str, columns.SUPPORTED_FORMAT_VERSIONS):
                raise csv.Error(
                    f"the row has format {version[:20]!r}, and this spacebound reads 1 to {columns.FORMAT_VERSION}"
                )
            if version != "1" and columns.EXACT_VALUES_COLUMN not in header:
                raise csv.Error(f"the column `{columns.EXACT_VALUES_COLUMN}` is missing")
    except csv.Error as error:
        raise SpaceboundError(f"{path}, line {header_index + reader.line_num}: {error}") from None
    return rows


def read_sweep(path: str | os.PathLike[str]) -> list[Row]:
    """Return the rows saved in `path`, as `sweep` returns them: counts are exact `int`s, and an empty cell is None."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as stream:
            return [columns.parse_row(cells) for cells in _parse_table(stream.read(), os.fspath(path))]
    except OSError as error:
        raise SpaceboundError(f"{os.fspath(path)}: cannot read it: {error.strerror}") from None


class SweepTable:
    """The completed rows, by row number. With a `stream`, each row is written and flushed when it is added."""

    def __init__(self, header: Sequence[str], stream: BinaryIO | None = None) -> None:
        self.header, self._stream = header, stream
        self.rows: dict[int, CsvRow] = {}

    def add_row(self, values: Row) -> None:
        cells = self.rows[values["row"]] = columns.serialize_row(values, self.header)
        if self._stream:
            with translate_write_errors(self._stream.name):
                self._stream.write(format_csv([cells.values()]).encode())
                self._stream.flush()

    def list_sorted_rows(self) -> list[CsvRow]:
        return [self.rows[row_number] for row_number in sorted(self.rows)]


def _parse_saved_rows(
    data: bytes, header: Sequence[str], sweep_id: str, job_count: int, path: str
) -> dict[int, CsvRow]:
    """Return the rows in `data` by row number. Raise `SpaceboundError` unless they belong to the sweep `sweep_id`."""
    mismatch_message = (
        f"{path} holds something other than this sweep; it is left as it is, so choose another file or delete it"
    )
    text = data.decode("utf-8-sig", errors="replace")
    version_match = re.search(r",(?P<version>[\w.]+),sha256:\w+,(?P<format>[0-9]+)\r?$", text, re.MULTILINE)
    if version_match and version_match["version"] != __version__:
        raise SpaceboundError(
            f"{path} is a table of format {version_match['format']} with spacebound_version "
            f"{version_match['version']}, and spacebound {__version__} resumes only its own tables; it is left as it "
            "is and can still be read and plotted, so choose another file"
        )
    if text.partition("\n")[0].rstrip("\r") + "\n" != format_csv([header]):
        raise SpaceboundError(mismatch_message)
    rows = {}
    for cells in _parse_table(text, path):
        row_number = columns.parse_cell("row", cells["row"])
        if cells["sweep_id"] != sweep_id:
            raise SpaceboundError(
                f"{path} holds a different sweep (a program's text, a graph or a setting differs); "
                "it is left as it is, so choose another file or delete it"
            )
        if row_number not in range(1, job_count + 1) or row_number in rows:
            raise SpaceboundError(f"{path}: the row number {cells['row'][:20]!r} is repeated or out of range")
        rows[row_number] = cells
    return rows


@contextmanager
def _lock_table(path: str) -> Iterator[None]:
    """Lock a hidden file next to `path`. On Windows, a table that is itself locked could not be replaced."""
    target = Path(os.path.realpath(path))
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"))
    with translate_write_errors(path):
        target.parent.stat()  # Fail here, or `FileLock` would create a missing directory.
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise SpaceboundError(f"{path}: another sweep is writing to it") from None
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()


def _encode_header(header: Sequence[str]) -> bytes:
    return (_BOM + format_csv([header])).encode()


def _resume_table(stream: BinaryIO, header: Sequence[str], sweep_id: str, job_count: int) -> SweepTable:
    """Load the rows saved in `stream`, and prepare it for appending: complete the header, or drop a partial line."""
    stream.seek(0)
    data, header_bytes, table = stream.read(), _encode_header(header), SweepTable(header, stream)
    if header_bytes.startswith(data):
        stream.write(header_bytes[len(data) :])
    else:
        # A last line without its last cell was truncated when the process was killed. Its job runs again.
        complete_row_match = re.search(rb",sha256:\w+,[0-9]+\Z", data[-100:])
        complete_lines = data + b"\n" if complete_row_match else data[: data.rfind(b"\n") + 1]
        table.rows = _parse_saved_rows(complete_lines, header, sweep_id, job_count, stream.name)
        stream.truncate(min(len(complete_lines), len(data)))
        stream.write(complete_lines[len(data) :])
    stream.flush()
    return table


@contextmanager
def open_table(path: str | None, header: Sequence[str], sweep_id: str, job_count: int) -> Iterator[SweepTable]:
    """Yield a table with the rows already saved in `path`. On success, sort the file by row number."""
    if path is None:
        yield SweepTable(header)
        return
    if os.path.exists(path) and not os.path.isfile(path):
        raise SpaceboundError(f"{path}: a sweep's table must be a regular file")
    with _lock_table(path):
        is_new, table = not os.path.exists(path), SweepTable(header)
        with translate_write_errors(path):
            stream = open(path, "a+b")  # noqa: SIM115
        try:
            with translate_write_errors(path):
                table = _resume_table(stream, header, sweep_id, job_count)
            yield table
        finally:
            with suppress(OSError):  # Every write was flushed, and one that failed has been reported.
                stream.close()
            if is_new and not table.rows:
                os.unlink(path)  # A header without rows could conflict with the corrected command.
        if list(table.rows) != sorted(table.rows):
            with write_atomically(path) as sorted_stream:
                sorted_stream.write(
                    _encode_header(header) + format_csv(cells.values() for cells in table.list_sorted_rows()).encode()
                )
