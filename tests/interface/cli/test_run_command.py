import math
import re
from decimal import Decimal

import networkx
import pytest
from support.drivers.commands import (
    COUNTDOWN_PROGRAM,
    HIGH_DEGREE_PROGRAM,
    INFINITE_LOOP_PROGRAM,
    run_command,
    write_file,
)

import spacebound

NEIGHBOURS_PROGRAM = """param s: vertex
param loud: bool = 0

def main():
    emit loud
    for v in vertices:
        if edge(s, v):
            emit v
    assert not loud, f"asked about {s}"
"""


def test_the_tape_goes_to_standard_output_and_the_report_to_standard_error(tmp_path):
    completed = run_command("run", write_file(tmp_path, HIGH_DEGREE_PROGRAM), "planted:n=4,k=4")
    assert (completed.status, completed.out) == (0, "1\n2\n3\n4\n")
    assert re.search(r"peak space +(\d+) bits measured; proved bound \1 bits", completed.err)
    assert "degree 4" in completed.err
    assert "the output is the planted clique" in completed.err


def test_json_replaces_the_output_and_the_report(tmp_path):
    completed = run_command("run", write_file(tmp_path, COUNTDOWN_PROGRAM), "cycle:n=9", "-p", "depth=log(n)", "--json")
    data = completed.json
    assert (completed.status, completed.err, data["status"], data["trap"], data["correct"]) == (
        0,
        "",
        "halted",
        None,
        None,
    )
    assert data["output"] in ([True], [False])
    assert data["bound_bits"] == str(data["peak_bits"])
    assert data["steps"].isdigit()
    assert data["queries"] == {"edge": "0", "degree": "0", "neighbor": "0"}
    assert data["random_bits"] == {"coin": "1", "tape": "0"}
    assert set(data["seconds"]) == {"load", "compile", "run", "verify"}


def test_the_seed_determines_the_coins(tmp_path):
    program = write_file(tmp_path, "def main():\n    for i in 1..64:\n        emit coin()\n")
    first, repeated, other = (run_command("run", program, "cycle:n=3", "--seed", seed).out for seed in (1, 1, 2))
    assert first == repeated != other


@pytest.mark.parametrize(
    ("limit", "kind"),
    [(("--max-steps", "n**2"), "steps"), (("--max-bits", "1"), "space"), (("--timeout", "0.05"), "time")],
)
def test_a_limit_is_a_trap_with_status_1(tmp_path, limit, kind):
    program = write_file(tmp_path, INFINITE_LOOP_PROGRAM)
    completed = run_command("run", program, "cycle:n=9", *limit, "--json")
    assert (completed.status, completed.json["status"], completed.json["trap"]["kind"]) == (1, "trap", kind)
    assert f"trap        {kind}: " in run_command("run", program, "cycle:n=9", *limit).err


def test_a_trap_shows_its_file_line_source_and_stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(tmp_path, "def share(d: 0..n) -> 0..n:\n    return n // d\n\ndef main():\n    emit share(n - 9)\n")
    completed = run_command("run", "program.sb", "cycle:n=9")
    assert completed.status == 1
    assert re.search(
        r"trap +division: .*\s+at program.sb:2\s+return n // d\ncall stack +main \(program.sb:5\)\s+share ",
        completed.err,
    )


def test_exceeding_the_recursion_limit_gives_a_short_report(tmp_path):
    completed = run_command("run", write_file(tmp_path, COUNTDOWN_PROGRAM), "cycle:n=9", "-p", "depth=10**6")
    assert completed.status == 1
    assert "100,000 times" in completed.err
    assert len(completed.err.splitlines()) < 40


def test_vertices_and_bools_are_read_and_printed_as_labels_and_literals(tmp_path):
    program, graph = (
        write_file(tmp_path, NEIGHBOURS_PROGRAM),
        write_file(tmp_path, "50 70\n70 90\n90 10\n70 50\n", "graph.txt"),
    )
    completed = run_command("run", program, graph, "-p", "s=70", "-p", "loud=False")
    assert (completed.status, completed.out) == (0, "false\n50\n90\n")
    assert "note " in completed.err
    data = run_command("run", program, graph, "-p", "s=90", "-p", "loud=true", "--json").json
    assert (data["output"], data["trap"]["message"]) == ([True, 10, 70], "asked about 90")
    assert run_command("run", program, graph, "-p", "s=2").status == 2
    assert run_command("run", program, "cycle:n=9", "-p", "s=n").out == "false\n1\n8\n"


def test_control_characters_in_a_label_are_escaped(tmp_path):
    graph = networkx.Graph([("a", "b\x1b[2J\nc")])
    program = write_file(tmp_path, NEIGHBOURS_PROGRAM)
    with pytest.raises(spacebound.TrapError) as raised:
        spacebound.run(program, graph, {"s": "b\x1b[2J\nc", "loud": True})
    assert "asked about b\\x1b[2J\\nc" in str(raised.value)
    completed = run_command("run", program, write_file(tmp_path, "a b\x9b2J\nb c\nc a\n", "graph.txt"), "-p", "s=a")
    assert completed.out == "false\nb\\x9b2J\nc\n"


def test_numbers_of_thousands_of_digits_are_not_truncated(tmp_path):
    text = "def main():\n    var x: 0..2**20000 = 1\n    x = x << 20000\n    emit x\n"
    arguments = ["run", write_file(tmp_path, text), "cycle:n=3", "--engine", "reference"]
    assert run_command(*arguments).out == f"{Decimal(2**20000)}\n"
    assert run_command(*arguments, "--json").json["output"] == [str(Decimal(2**20000))]


def test_counts_of_thousands_of_digits_are_not_truncated(tmp_path):
    text = (
        "def twice(t: 0..15000) -> bool:\n    if t == 0:\n        return edge(1, 2)\n"
        "    return twice(t - 1) and twice(t - 1)\n\ndef main():\n    emit twice(15000)\n"
    )
    program, queries = write_file(tmp_path, text), str(Decimal(2**15000))
    assert len(queries) == math.ceil(15000 * math.log10(2)) > 4300
    assert run_command("run", program, "cycle:n=3", "--json").json["queries"]["edge"] == queries
    assert queries in run_command("run", program, "cycle:n=3").err
