"""No command overwrites its inputs, and a failed write reports its path."""

import os
import subprocess

import pytest
from support.drivers.commands import COMMAND, run_command, start_command, write_file

import spacebound

SWEEP = "sweep main.sb graph.txt --engine reference"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()
    write_file(tmp_path, "use parts.one\ndef main():\n    emit one.f()\n", "main.sb")
    write_file(tmp_path, "def f() -> 0..1:\n    return 1\n", "parts/one.sb")
    write_file(tmp_path, "1 2\né 3\n", "graph.txt")
    os.link("parts/one.sb", "module.svg")
    os.link("graph.txt", "graph.svg")
    return tmp_path


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command_line",
    [
        "compile main.sb -o parts/one.sb",
        "compile main.sb -o module.svg",
        "trace main.sb graph.txt -o parts/../parts/one.sb",
        "trace main.sb graph.txt -o graph.svg --timeout 100",
        "trace main.sb graph.txt -o module.svg --timeout 100",
        "gen graph.txt -o graph.svg --format dimacs",
        "gen graph.txt -o new.clq --answer ./graph.txt",
        "gen planted:n=9,k=3 -o new.clq --answer parts/../new.clq",
        "gen planted:n=9,k=3 --answer -",
        f"{SWEEP} -o parts/one.sb",
        f"{SWEEP} --plot module.svg",
        f"{SWEEP} --plot graph.svg",
        f"{SWEEP} -o new.svg --plot ./new.svg",
        "sweep main.sb . --plot graph.svg",
        "sweep graph.txt --plot graph.svg",
    ],
)
def test_an_output_that_is_an_input_or_another_output_is_rejected(working_directory, command_line):
    initial_contents = read_files(working_directory)
    completed = run_command(*command_line.split())
    assert (completed.status, read_files(working_directory)) == (2, initial_contents)
    assert "is an input too" in completed.err or "are one file" in completed.err


def test_a_trace_protects_its_inputs_after_a_directory_change(monkeypatch):
    trace = spacebound.trace("main.sb", "graph.txt")
    monkeypatch.chdir("parts")
    for file in ("one.sb", "../main.sb", "../graph.txt"):
        with pytest.raises(spacebound.SpaceboundError, match="is an input too"):
            trace.save(file)
    trace.save("main.sb")


def test_a_loaded_program_protects_its_modules_after_a_directory_change(monkeypatch):
    program = spacebound.load_program("main.sb")
    monkeypatch.chdir("parts")
    with pytest.raises(spacebound.SpaceboundError, match="is an input too"):
        spacebound.sweep(program, "cycle:n=5", plot="../module.svg")


def test_a_file_redirected_to_standard_input_is_an_input(working_directory):
    with open("graph.txt", "rb") as graph, start_command("gen", "-", "-o", "graph.txt", stdin=graph) as process:
        assert "is an input too" in process.communicate()[1]


@pytest.mark.parametrize("command_line", ["compile main.sb", "trace main.sb graph.txt", "gen graph.txt", SWEEP])
def test_a_write_that_cannot_start_names_its_file(working_directory, command_line):
    path = "absent/out.csv" if command_line == SWEEP else "absent/out.clq"
    completed = run_command(*command_line.split(), "-o", path)
    assert (completed.status, completed.err.startswith(f"spacebound: cannot write {path}: ")) == (2, True)
    assert not (working_directory / "absent").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no limit on the size of a process's files")
@pytest.mark.parametrize(
    ("command_line", "name"),
    [
        ("gen gnp:n=200 -o out.clq", "out.clq"),
        ("gen gnp:n=200", "standard output"),
        (f"{SWEEP} --seeds 30 -o out.csv", "out.csv"),
    ],
)
def test_a_write_that_fails_midway_names_its_file(command_line, name):
    with open("printed", "wb") as stdout_file:
        limited_command = ["sh", "-c", 'ulimit -f 4 && exec "$@"', "sh", *COMMAND, *command_line.split()]
        environment = {
            **os.environ,
            "SPACEBOUND_CACHE": "none",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUNBUFFERED": "1",
        }
        completed = subprocess.run(
            limited_command, stdout=stdout_file, stderr=subprocess.PIPE, text=True, env=environment, check=False
        )
    assert (completed.returncode, completed.stderr) == (2, f"spacebound: cannot write {name}: File too large\n")


def test_a_pipe_gets_utf_8_whatever_the_code_page(working_directory):
    write_file(working_directory, "def main():\n    for v in vertices:\n        emit v\n", "main.sb")
    write_file(working_directory, "é 中\n", "graph.txt")
    with start_command("run", "main.sb", "graph.txt", env={**os.environ, "PYTHONIOENCODING": "cp1252"}) as process:
        assert sorted(process.communicate()[0].split()) == ["é", "中"]
