import csv
import hashlib
import io
import os
from contextlib import closing

import pandas
import pytest
from support.drivers import sweeps
from support.drivers.commands import HIGH_DEGREE_PROGRAM, run_command, write_file

import spacebound
from spacebound.sweeps import pools


def test_each_row_matches_a_run_with_its_settings(tmp_path):
    arguments, table_path = sweeps.prepare_sweep_arguments(tmp_path), tmp_path / "table.csv"
    command_result = run_command(*arguments, "-o", table_path)
    assert command_result.status == 0
    assert "3 halted, 3 trapped, 6 refused" in command_result.err
    rows = spacebound.read_sweep(table_path)
    settings = [(n, C, seed) for n in (8, 64) for C in (1.25, 4) for seed in (1, 2, 3)]
    assert [(row["n"], row["C"], row["seed"]) for row in rows] == settings
    assert "needs nine vertices" in rows[0]["message"]
    assert "`k` must be from 0 to n" in rows[3]["message"]
    assert (rows[9]["trap"], rows[9]["message"]) == ("assert", f"{arguments[1].as_posix()}:7: the clique is too large")
    for row in rows[6:9]:
        result = spacebound.run(
            arguments[1], f"planted:n=64,k=10,p=0.05,seed={row['seed']}", {"k": 10}, seed=row["seed"]
        )
        assert (row["vertices"], row["planted_k"], row["param_k"], row["param_work"]) == (64, 10, 10, 10)
        for column in ("status", "correct", "peak_bits", "bound_bits", "steps"):
            assert row[column] == getattr(result, column)
        assert (row["edge_queries"], row["coin_bits"], row["output_length"]) == (64**2, 74, len(result.output))
    assert len({row["steps"] for row in rows[6:9]}) > 1


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_programs_and_input_directory_with_special_characters_in_file_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(tmp_path, HIGH_DEGREE_PROGRAM, "@high.sb")
    write_file(tmp_path, "source,target\n=A1,b\nb,c\nc,d\n", '=1+1,"é".csv')
    write_file(tmp_path, "p edge 5 1\ne 1 9\n", "-broken\n.clq")
    arguments = ["sweep", "@high.sb", "classic/edges", ".", "-p", "least=1", "-o", "table.csv", "--engine", "reference"]
    assert run_command(*arguments).status == 0
    assert "6 were there already" in run_command(*arguments).err

    frame = pandas.read_csv("table.csv")
    assert frame["row"].tolist() == [1, 2, 3, 4, 5, 6]
    assert frame["graph"].tolist()[::2] == ["./-broken\\n.clq", './=1+1,"é".csv', "./@high.sb"]
    assert frame["status"].tolist()[:4] == ["refused", "refused", "halted", "halted"]
    assert frame["peak_bits"].dtype.kind in "if"
    assert frame["program_hash"][0] == f"sha256:{hashlib.sha256(HIGH_DEGREE_PROGRAM.encode()).hexdigest()}"
    assert set(frame["spacebound_version"]) == {spacebound.__version__}
    with open("table.csv", encoding="utf-8-sig", newline="") as stream:
        assert not [cell for cells in csv.reader(stream) for cell in cells if cell.startswith(tuple("=+-@\t\r"))]
    assert [row["output"] for row in spacebound.read_sweep("table.csv")[2:4]] == ["=A1 b c d", "3"]


def test_varied_parameter_needs_no_p_flag_and_the_table_defaults_to_stdout(tmp_path):
    arguments = ["--vary", "least=min(2,3),3", "--seeds", "4..5", "--engine", "reference", "-j", 1]
    frame = pandas.read_csv(
        io.StringIO(run_command("sweep", write_file(tmp_path, HIGH_DEGREE_PROGRAM), *arguments, "cycle:n=5").out)
    )
    assert frame[["param_least", "seed", "output_length"]].values.tolist() == [
        [2, 4, 5],
        [2, 5, 5],
        [3, 4, 0],
        [3, 5, 0],
    ]


def test_a_worker_compiles_at_most_once_for_each_size(tmp_path, monkeypatch):
    compiled_flags, run_jobs = [], pools.run_jobs

    def record_compilations(pool, jobs):
        with closing(run_jobs(pool, jobs)) as results:
            for completed_job in filter(None, results):
                compiled_flags.append(completed_job[1].compiled_native_code)
                yield completed_job

    monkeypatch.setattr(pools, "run_jobs", record_compilations)
    spacebound.sweep(write_file(tmp_path, HIGH_DEGREE_PROGRAM), "gnp:n=n", vary={"n": [20, 30]}, seeds=10, jobs=1)
    # The engine may compile a size a second time, optimised, if its runs are long, or find it in the cache.
    assert len(compiled_flags) == 20
    assert max(sum(compiled_flags[:10]), sum(compiled_flags[10:])) <= 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gnp:n=n", "--vary n="),
        ("gnp:n=9 --vary n=10,20", "changes nothing"),
        ("gnp:n=9,p=1/n --vary n=10,20", "changes nothing"),
        ("gnp:n=9 -p least=C", "--vary C="),
        ("gnp:n=9 -p most=1", "no program of the sweep has a parameter `most`"),
        ("gnp:n=n --vary n=8,8.0", "a value twice"),
        ("gnp:n=n --vary n=8,big", "`big` has no value"),
        ("gnp:n=steps --vary steps=8", "cannot be varied"),
        ("gnp:n=9 --vary seed=1,2", "--seeds"),
        ("gnp:n=9 --seeds 0", "seeds"),
        ("gnp:n=9 --seeds many", "--seeds takes"),
        ("gnp:n=9 --seeds 99999999999999", "the limit is"),
        ("gnp:n=9 --jobs 0", "--jobs"),
        ("gnp:n=9 --plot figure.bmp", "must end in"),
        ("gnp:m=9", "no `m`"),
        ("nowhere.clq", "no such file"),
        ("-", "each worker reads it"),
    ],
)
def test_error_that_affects_every_row_is_reported_before_any_run(tmp_path, arguments, message):
    command_result = run_command(
        "sweep", write_file(tmp_path, HIGH_DEGREE_PROGRAM), *arguments.split(), "-o", tmp_path / "table.csv"
    )
    assert command_result.status == 2
    assert message in command_result.err
    assert not (tmp_path / "table.csv").exists()


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [("--max-bits=1", 1, "the first trap, in row 1"), ("-pleast=9", 2, "the first refusal, in row 1")],
)
def test_a_sweep_in_which_no_run_halts_fails(tmp_path, option, status, message):
    command_result = run_command(
        "sweep", write_file(tmp_path, HIGH_DEGREE_PROGRAM), "cycle:n=4", option, "--engine", "reference"
    )
    assert (
        command_result.status == status and message in command_result.err and len(command_result.out.splitlines()) == 2
    )


@pytest.mark.parametrize("name", ["t.tex", "t.json", "t.TSV", "t.xlsx", "t.csv.gz", "t.png"])
def test_output_suffix_of_another_format_is_rejected(tmp_path, name):
    with pytest.raises(spacebound.SpaceboundError, match=r"end the name with \.csv"):
        spacebound.sweep("classic/edges", "cycle:n=4", output=tmp_path / name)
    assert not list(tmp_path.iterdir())
