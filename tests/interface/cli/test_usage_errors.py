"""Usage errors: one message on standard error, and exit status 2."""

import pytest
from support.drivers.commands import COUNTDOWN_PROGRAM, HIGH_DEGREE_PROGRAM, run_command, write_file

from spacebound.inputs import graphs


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(tmp_path, COUNTDOWN_PROGRAM, "down.sb")
    write_file(tmp_path, HIGH_DEGREE_PROGRAM, "high.sb")
    write_file(tmp_path, "def main(:\n", "broken.sb")
    write_file(tmp_path, "p edge 3 1\ne 1 9\n", "broken.clq")
    (tmp_path / "binary.sb").write_bytes(b"\xff\xfe\x00\x80")


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("run down.sb cycle:n=5", "-p depth="),
        ("run down.sb cycle:n=5 -p depth=0", "must be in 1..1000000"),
        ("run down.sb cycle:n=5 -p depth", "NAME=VALUE"),
        ("run down.sb cycle:n=5 -p depth=1 -p depth=2", "given twice"),
        ("run down.sb cycle:n=5 -p depth=2^3", "the parameter `depth`"),
        ("run down.sb cycle:n=5 -p depth=2**2**2**n", "too large"),
        ("run down.sb cycle:n=5 -p dept=2", "no parameter `dept`"),
        ("run high.sb cycle:n=3", "needs four vertices"),
        ("run high.sb cycle:n=5 --max-bits m", "`m` has no value"),
        ("run high.sb cycle:n=5 --max-steps=-1", "0 or more"),
        ("run high.sb cycle:n=5 --timeout nan", "timeout"),
        ("run high.sb cycle:n=5 --format xls", "no format 'xls'"),
        ("run high.sb broken.clq", "broken.clq, line 2"),
        ("run high.sb nowhere.clq", "no such file"),
        ("run nowhere.sb cycle:n=5", "no such file"),
        ("run . cycle:n=5", "no such file"),
        ("run broken.sb cycle:n=5", "broken.sb:1"),
        ("run binary.sb cycle:n=5", "UTF-8"),
        ("run high.sb", "required"),
        ("compile high.sb -p least=1", "-p needs -n"),
        ("compile high.sb -n 0", "1 or more"),
        ("compile high.sb -o high.sb", "is an input too"),
        ("compile high.sb -o nowhere/high.ram", "cannot write"),
        ("gen cycle:n=5 -o graph.unknown", "implies no format"),
        ("gen cycle:n=5 -o g.clq --answer a.txt", "planted"),
        ("list nothing-like-this", "no library program"),
        ("frobnicate", "invalid choice"),
    ],
)
def test_a_usage_error_prints_its_message_and_exits_with_status_2(command_line, message):
    completed = run_command(*command_line.split())
    assert (completed.status, completed.out) == (2, "")
    assert message in completed.err


def test_a_memory_error_prints_one_line(monkeypatch):
    def raise_memory_error(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr(graphs, "load", raise_memory_error)
    assert run_command("info", "cycle:n=5") == (2, "", "spacebound: this needs more memory than there is\n")


def test_an_error_message_escapes_control_characters():
    assert "\\x1b[2J" in run_command("info", "\x1b[2J").err
