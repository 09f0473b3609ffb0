"""A timeout covers the whole call, and changes nothing else about it."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import networkx as nx
import psutil
import pytest
from support.drivers.commands import HIGH_DEGREE_PROGRAM, INFINITE_LOOP_PROGRAM, run_command, start_command, write_file

import spacebound
from spacebound.api.workers import process
from spacebound.api.workers.timeout import call_with_timeout
from spacebound.compiler.pipeline import CompileError
from spacebound.testing import SpaceAssertionError, assert_claim, assert_space

# Each size takes one long division, of several seconds, in which Python handles no signal and runs no other thread.
SLOW_SIZES = "def main():\n    emit 0\n" + "".join(
    f"    var x{i}: 0..(3 ** (2000000 + n) % (7 ** 500000 + n + {i})) % 2\n" for i in range(20)
)
NONTERMINATING_VERIFY = (
    "def main():\n    emit 7\nverify:\n    var heads: bool = False\n    while True:\n        heads = coin()\n"
)


@pytest.fixture
def zero_grace_period(monkeypatch):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0)


@pytest.mark.parametrize(
    "call",
    [
        lambda file: spacebound.run(file, "cycle:n=5", timeout=0.2),
        lambda file: spacebound.state(file, "cycle:n=5", at_step=0, timeout=0.2),
        lambda file: spacebound.trace(file, "cycle:n=5", timeout=0.2),
        lambda file: spacebound.check(file, n=5, timeout=0.2),
        lambda file: assert_space(file, nx.path_graph(5), 100, timeout=0.2),
        lambda file: assert_claim("clique/recover", timeout=0.001),
    ],
    ids=["run", "state", "trace", "check", "assert_space", "assert_claim"],
)
def test_slow_work_outside_the_machine_times_out_from_any_thread(tmp_path, monkeypatch, zero_grace_period, call):
    monkeypatch.setenv("SPACEBOUND_CACHE", "none")  # A verdict that another test has cached is not slow.
    process.close_idle_workers()
    initial_children = set(psutil.Process().children())
    with ThreadPoolExecutor() as pool, pytest.raises(spacebound.TimeLimitError, match="the time limit of"):
        pool.submit(call, write_file(tmp_path, SLOW_SIZES)).result()
    assert set(psutil.Process().children()) <= initial_children


def test_a_timeout_in_a_sweep_affects_only_its_row(tmp_path):
    rows = spacebound.sweep([write_file(tmp_path, SLOW_SIZES), "classic/edges"], "cycle:n=5", jobs=1, timeout=2)
    assert [(row["status"], row["output"]) for row in rows] == [("refused", None), ("halted", "5")]
    assert "the time limit of 2 s" in rows[0]["message"]


def test_waiting_for_standard_input_times_out():
    with start_command("run", "classic/edges", "-", "--timeout", 0.1, stdin=subprocess.PIPE) as command:
        assert command.wait(120) == 2
        assert command.stderr.read().startswith("spacebound: the time limit of 0.1 s")


def test_a_graph_on_standard_input_reaches_the_worker():
    with start_command("run", "classic/edges", "-", "--timeout", 100, stdin=subprocess.PIPE) as command:
        assert command.communicate("1 2\n2 3\n")[0] == "2\n"


@pytest.mark.parametrize(("text", "in_verify"), [(INFINITE_LOOP_PROGRAM, False), (NONTERMINATING_VERIFY, True)])
def test_a_running_machine_traps_with_its_partial_result(tmp_path, monkeypatch, text, in_verify):
    monkeypatch.setattr(process, "GRACE_SECONDS", 60)
    progress_reports = []
    with pytest.raises(spacebound.TrapError) as raised:
        spacebound.run(
            write_file(tmp_path, text), "cycle:n=5", timeout=1, engine="reference", progress=progress_reports.append
        )
    result = raised.value.result
    assert (result.trap.kind, result.trap.in_verify, result.output) == ("time", in_verify, [7])
    assert progress_reports


def test_a_timeout_does_not_change_the_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(tmp_path, HIGH_DEGREE_PROGRAM)
    (entry,) = os.scandir()
    graph = nx.subgraph_view(nx.star_graph("abcdef"), filter_node=lambda v: v != "f")
    for call, arguments, options in [
        (spacebound.run, (entry, graph, MappingProxyType({"least": 2})), {}),
        (spacebound.run, (spacebound.load_program("program.sb"), spacebound.load("cycle:n=5")), {}),
        (spacebound.state, ("program.sb", "cycle:n=5"), {"at_step": 9}),
        (spacebound.check, ("program.sb", "O(log(n))"), {}),
    ]:
        assert call(*arguments, **options, timeout=100) == call(*arguments, **options)


def test_each_call_gets_its_own_graph():
    five, seven = spacebound.load("cycle:n=5"), spacebound.load("cycle:n=7")
    graphs = [five, five, seven, five, "cycle:n=9", five]
    runs = [spacebound.run("classic/edges", graph, timeout=100, engine="reference") for graph in graphs]
    assert [run.n for run in runs] == [5, 5, 7, 5, 9, 5]


def test_worker_exceptions_preserve_their_type_and_attributes(tmp_path):
    invalid_path = write_file(tmp_path, "def main():\n    emit x\n")
    with pytest.raises(CompileError) as raised:
        spacebound.run(invalid_path, "cycle:n=5", timeout=100)
    assert run_command("run", invalid_path, "cycle:n=5").err == f"spacebound: {raised.value}\n"
    assert raised.value.place.line == 2
    with pytest.raises(SpaceAssertionError) as failure:
        assert_space("classic/edges", "cycle:n=5", 1, timeout=100)
    assert failure.value.result.output == [5]
    with pytest.raises(TypeError, match="sede"):
        spacebound.run("classic/edges", "cycle:n=5", timeout=100, sede=1)


def test_a_worker_is_reused_and_a_dead_worker_is_replaced():
    first_pid = call_with_timeout(100, os.getpid)
    assert call_with_timeout(100, os.getpid) == first_pid != os.getpid()
    with pytest.raises(spacebound.SpaceboundError, match="died"):
        call_with_timeout(100, os._exit, status=1)
    assert call_with_timeout(100, os.getpid) != first_pid


def test_ctrl_c_under_a_timeout_gives_the_partial_result(tmp_path, monkeypatch):
    def interrupt_once(steps):
        if not interrupted_steps:
            interrupted_steps.append(steps)
            raise KeyboardInterrupt

    interrupted_steps = []
    monkeypatch.setattr(process, "GRACE_SECONDS", 60)
    with pytest.raises(spacebound.Interrupted) as raised:
        spacebound.run(
            write_file(tmp_path, INFINITE_LOOP_PROGRAM),
            "cycle:n=5",
            timeout=100,
            engine="reference",
            progress=interrupt_once,
        )
    assert raised.value.result.output == [7]
