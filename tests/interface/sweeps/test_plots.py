import math

import pandas
import pytest
import scipy.stats
from support.drivers.commands import HIGH_DEGREE_PROGRAM, run_command, write_file

import spacebound
from spacebound.sweeps import series


@pytest.fixture(scope="module")
def table_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("plots")
    programs = [write_file(directory, HIGH_DEGREE_PROGRAM, "high $1.sb"), "classic/edges"]
    vary = {"n": [16, 64], "C": [0.5, 2]}
    options = {"seeds": 3, "engine": "reference", "output": directory / "table.csv"}
    spacebound.sweep(programs, "planted:n=n,k=C*sqrt(n),p=0.02", {"least": "C*sqrt(n)-1"}, vary=vary, **options)
    return directory / "table.csv"


@pytest.mark.parametrize(("successes", "trials"), [(0, 20), (7, 20), (20, 20), (1, 1)])
def test_wilson_interval_matches_scipy(successes, trials):
    expected = scipy.stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert series.compute_wilson_interval(successes, trials) == pytest.approx(tuple(expected))


def test_success_has_a_curve_for_each_size_and_a_point_for_each_clique(table_path):
    frame, curves = (
        pandas.read_csv(table_path).dropna(subset="correct"),
        series.compute_success_curves(spacebound.read_sweep(table_path)),
    )
    assert [label.rpartition(", ")[2] for label in curves] == ["n = 16", "n = 64"]
    rates = frame.astype({"correct": bool}).groupby(["n", "C"])["correct"].mean()
    assert [(point.x, point.y) for points in curves.values() for point in points] == [
        (C, rate) for (_, C), rate in rates.items()
    ]
    assert rates.nunique() > 1


def test_bits_and_steps_come_from_runs_that_halted(table_path):
    rows = [row for row in spacebound.read_sweep(table_path) if row["program"] == "classic/edges"]
    trapped_row = {**rows[0], "status": "trap", "peak_bits": 10**6, "steps": 1}
    result = spacebound.run("classic/edges", "gnp:n=16")
    assert series.compute_space_curves([*rows, trapped_row])["classic/edges, C = 0.5"][0] == series.Point(
        16, result.peak_bits, high=result.bound_bits
    )
    huge_step_rows = [{**row, "steps": 10**5000} for row in rows]
    assert math.isclose(series.compute_tradeoff_curves(huge_step_rows)["classic/edges, C = 2"][0].x, 5000)


@pytest.mark.parametrize(
    ("file_name", "figure_arguments", "magic"),
    [
        ("a.png", ["--figure", "success"], b"\x89PNG"),
        ("a.PDF", ["--figure", "tradeoff"], b"%PDF"),
        ("a.svg", [], b"<?xml"),
    ],
)
def test_saved_table_is_plotted(tmp_path, table_path, file_name, figure_arguments, magic):
    assert run_command("sweep", table_path, "--plot", tmp_path / file_name, *figure_arguments).status == 0
    image_bytes = (tmp_path / file_name).read_bytes()
    assert image_bytes.startswith(magic)
    if not figure_arguments:
        assert all(label in image_bytes for label in (b"proved bound", b"Wilson", b"steps (median)"))


def test_a_table_saved_by_a_spreadsheet_reads_the_same(tmp_path, table_path):
    text = pandas.read_csv(table_path).to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    resaved_path = write_file(tmp_path, f"My experiment\r\n\r\n{text.replace('True', 'TRUE')};;;\r\n", "resaved.csv")
    assert spacebound.read_sweep(resaved_path) == spacebound.read_sweep(table_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",2\n", ",3\n", "line 2: the row has format '3'"),
        (",halted,", ",halted,,", "line 2: it has"),
        ("peak_bits", "bits", "`peak_bits` is missing"),
        ("sweep_format", "", "not a sweep's table"),
        (",1,16,", ",1,many,", "row 1 of the table has 'many'"),
    ],
)
def test_corrupted_or_newer_table_is_rejected(tmp_path, table_path, old, new, message):
    corrupted_path = write_file(tmp_path, table_path.read_text(encoding="utf-8").replace(old, new), "damaged.csv")
    result = run_command("sweep", corrupted_path, "--plot", tmp_path / "figure.png")
    assert result.status == 2
    assert message in result.err


def test_figure_without_data_is_rejected(tmp_path, table_path):
    rows = [row for row in spacebound.read_sweep(table_path) if row["program"] == "classic/edges"]
    with pytest.raises(spacebound.SpaceboundError, match="nothing to plot"):
        spacebound.plot_sweep(rows, tmp_path / "figure.png", "success")
