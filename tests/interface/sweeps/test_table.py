"""Sweep tables are readable by other programs, and tables from earlier releases still load."""

import csv
import io
import math
import shutil
from pathlib import Path

import pandas
import pytest
from support.drivers.commands import run_command

import spacebound
from spacebound.sweeps import columns, table

FORMAT_1_PATH = Path(__file__).parent / "stored" / "format_1.csv"
FORMAT_2_PATH = FORMAT_1_PATH.with_name("format_2.csv")


def write_table(path, column, values):
    header = columns.build_header(["x"], [])
    with table.open_table(str(path), header, "sha256:0", len(values)) as writer:
        for row_number, value in enumerate(values, 1):
            writer.add_row({"row": row_number, column: value, "sweep_format": columns.FORMAT_VERSION})
    return path


@pytest.mark.parametrize(
    "counts",
    [[9, 2**53 - 1], [2**62, 2**62, 2**62], [2**63, None], [9 * 10**19, 10**20 + 1, 7], [10**308, 2 * 10**307]],
)
def test_pandas_reads_counts_as_numbers_and_read_sweep_reads_them_exactly(tmp_path, counts):
    path, nonempty_counts = write_table(tmp_path / "table.csv", "steps", counts), list(filter(None, counts))
    steps = pandas.read_csv(path)["steps"]
    assert steps.dtype.kind in "if"
    assert (steps.max(), steps.sum()) == pytest.approx(
        (float(max(nonempty_counts)), float(sum(nonempty_counts))), rel=1e-14
    )
    assert [row["steps"] for row in spacebound.read_sweep(path)] == counts


def test_count_beyond_float_range_is_infinite_in_pandas_and_round_trips_exactly(tmp_path):
    counts = [5, 7**9000, 2**64 + 1]
    frame = pandas.read_csv(write_table(tmp_path / "table.csv", "steps", counts))
    assert (frame["steps"].max(), frame["steps"].idxmax()) == (math.inf, 1)
    frame.to_csv(tmp_path / "again.csv", index=False)
    assert [row["steps"] for row in spacebound.read_sweep(tmp_path / "again.csv")] == counts


@pytest.mark.parametrize(("column", "values"), [("x", [2**63 - 1, 1]), ("seed", [2**64 - 1, 1])])
def test_setting_that_fits_64_bits_is_not_rounded(tmp_path, column, values):
    assert pandas.read_csv(write_table(tmp_path / "table.csv", column, values))[column].tolist() == values


def test_printed_table_equals_the_saved_table(tmp_path):
    arguments = ["sweep", "clique/sharpen", "planted:n=256,k=32", "-p", "k=32"]
    run_command(*arguments, "-o", tmp_path / "table.csv")
    printed, saved = pandas.read_csv(io.StringIO(run_command(*arguments).out)), pandas.read_csv(tmp_path / "table.csv")
    assert printed.filter(regex="^(?!.*_seconds)").equals(saved.filter(regex="^(?!.*_seconds)"))
    steps = spacebound.run("clique/sharpen", "planted:n=256,k=32,seed=1", {"k": 32}, seed=1).steps
    assert steps > 2**64
    assert f"steps={steps}" in saved["exact_values"][0].split()


def test_table_of_format_1_loads_every_cell_and_plots(tmp_path):
    with FORMAT_1_PATH.open(encoding="utf-8-sig", newline="") as stream:
        stored_rows = list(csv.DictReader(stream))
    rows = spacebound.read_sweep(FORMAT_1_PATH)
    for row, cells in zip(rows, stored_rows, strict=True):
        assert list(row) == list(cells)
        assert all(columns.format_cell(row[name]) == cell or row[name] == float(cell) for name, cell in cells.items())
    assert rows[3]["steps"] == 7002451139141180378424
    assert run_command("sweep", FORMAT_1_PATH, "--plot", tmp_path / "plot.svg").status == 0
    assert (tmp_path / "plot.svg").stat().st_size


def test_a_table_of_release_0_2_0_opens_with_exact_counts_and_plots(tmp_path):
    rows = spacebound.read_sweep(FORMAT_2_PATH)
    assert len(rows) == len(FORMAT_2_PATH.read_bytes().splitlines()) - 1
    assert (rows[0]["peak_bits"], rows[0]["steps"]) == (767, 4218019611828910584448067210)
    assert run_command("sweep", FORMAT_2_PATH, "--plot", tmp_path / "plot.svg").status == 0
    assert (tmp_path / "plot.svg").stat().st_size


@pytest.mark.parametrize(("stored_path", "table_format"), [(FORMAT_1_PATH, 1), (FORMAT_2_PATH, 2)])
def test_a_table_of_another_version_is_not_resumed_or_modified(tmp_path, stored_path, table_format):
    copy_path = shutil.copy(stored_path, tmp_path / "table.csv")
    result = run_command("sweep", "clique/sharpen", "planted:n=256,k=32", "-p", "k=32", "-o", copy_path)
    assert (result.status, copy_path.read_bytes()) == (2, stored_path.read_bytes())
    assert f"format {table_format} with spacebound_version 0.1.0" in result.err
