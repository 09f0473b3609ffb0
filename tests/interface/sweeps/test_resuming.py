import signal

import psutil
import pytest
from support.drivers import sweeps
from support.drivers.commands import NEEDS_SIGNALS, run_command, start_command, wait_until, write_file

import spacebound
from spacebound.sweeps import pools

SLOW_RUN_OPTIONS = ["-p", "work=15000", "--engine", "reference"]


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="module")
def completed_sweep(tmp_path_factory):
    """The arguments of a sweep whose runs are slow enough to interrupt, and the path of its table from one worker."""
    directory = tmp_path_factory.mktemp("sweep")
    arguments = [*sweeps.prepare_sweep_arguments(directory), *SLOW_RUN_OPTIONS]
    assert run_command(*arguments, "-j", 1, "-o", directory / "table.csv").status == 0
    return arguments, directory / "table.csv"


@pytest.mark.parametrize("stop_method", ["kill", pytest.param("ctrl-c", marks=NEEDS_SIGNALS)])
def test_killed_sweep_resumes_with_no_row_lost_or_duplicated(tmp_path, completed_sweep, stop_method):
    (arguments, complete_table_path), table_path = completed_sweep, tmp_path / "table.csv"
    with start_command(*arguments, "-j", 2, "-o", table_path) as process:
        wait_until(lambda: sweeps.count_rows(table_path) >= 7)
        workers = psutil.Process(process.pid).children()
        process.kill() if stop_method == "kill" else process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert len(workers) == 2
    wait_until(lambda: not any(map(is_running, workers)))
    lines_before_resume = table_path.read_text().splitlines()
    assert 7 <= len(lines_before_resume) - 1 < 12
    assert (
        f"({len(lines_before_resume) - 1} were there already)" in run_command(*arguments, "-j", 2, "-o", table_path).err
    )
    assert set(lines_before_resume) < set(table_path.read_text().splitlines())
    assert sweeps.read_rows_without_timings(table_path) == sweeps.read_rows_without_timings(complete_table_path)


def test_job_of_a_killed_worker_is_retried(tmp_path, completed_sweep):
    (arguments, complete_table_path), table_path = completed_sweep, tmp_path / "table.csv"
    with start_command(*arguments, "-j", 2, "-o", table_path) as process:
        wait_until(lambda: sweeps.count_rows(table_path) >= 6)
        for worker in psutil.Process(process.pid).children():
            worker.kill()
        assert sweeps.count_rows(table_path) < 12
        process.communicate()
    assert process.returncode == 0
    assert sweeps.read_rows_without_timings(table_path) == sweeps.read_rows_without_timings(complete_table_path)


def test_job_that_always_kills_its_worker_is_omitted_from_the_table(tmp_path, monkeypatch):
    run_on_worker = pools.LocalPool._run_on_worker

    def kill_worker_on_row_2(pool, worker, job):
        if job.row_number == 2:
            worker.kill()
        return run_on_worker(pool, worker, job)

    monkeypatch.setattr(pools.LocalPool, "_run_on_worker", kill_worker_on_row_2)
    with pytest.raises(spacebound.SpaceboundError, match=r"died 3 times.*row 2"):
        spacebound.sweep("classic/edges", "gnp:n=5", seeds=3, jobs=1, engine="reference", output=tmp_path / "t.csv")
    assert [row["row"] for row in spacebound.read_sweep(tmp_path / "t.csv")] == [1, 3]


@pytest.mark.parametrize("truncated_byte_count", [1, 2, 40])
def test_truncated_last_line_is_repaired(tmp_path, completed_sweep, truncated_byte_count):
    (arguments, complete_table_path), table_path = completed_sweep, tmp_path / "table.csv"
    table_path.write_bytes(complete_table_path.read_bytes()[:-truncated_byte_count])
    assert (
        f"({12 if truncated_byte_count == 1 else 11} were there already)"
        in run_command(*arguments, "-o", table_path).err
    )
    assert sweeps.read_rows_without_timings(table_path) == sweeps.read_rows_without_timings(complete_table_path)


@pytest.mark.parametrize(
    "extra_arguments", [["--seeds", "4"], ["--max-bits", "999"], ["--no-verify"], ["--vary", "work=1"]]
)
def test_table_of_another_sweep_is_rejected_and_unmodified(completed_sweep, extra_arguments):
    arguments, table_path = completed_sweep
    original_bytes = table_path.read_bytes()
    arguments = [
        argument.replace("work=15000", "work=work") if "work=1" in extra_arguments else argument
        for argument in map(str, arguments)
    ]
    result = run_command(*arguments, *extra_arguments, "-o", table_path)
    assert (result.status, table_path.read_bytes()) == (2, original_bytes)
    assert "left as it is" in result.err


@pytest.mark.parametrize("edited_file", ["program.sb", "noise.sb", "graph.txt"])
def test_editing_a_program_module_or_graph_changes_the_sweep_identity(tmp_path, edited_file):
    program, graph = sweeps.prepare_sweep_arguments(tmp_path)[1], tmp_path / "graph.txt"
    graph.write_text("1 2\n")
    arguments = ["sweep", program, graph, "-p", "k=1", "-o", tmp_path / "table.csv"]
    assert "1 row in" in run_command(*arguments).err
    with (tmp_path / edited_file).open("a") as stream:
        stream.write("# a remark\n")
    assert "a different sweep" in run_command(*arguments).err


@pytest.mark.parametrize("content", [b"name,mark\nAda,10\n", b"no line end", b"\xff\x00\n"])
def test_unrelated_output_file_is_rejected_and_unmodified(tmp_path, completed_sweep, content):
    (tmp_path / "marks.csv").write_bytes(content)
    assert run_command(*completed_sweep[0], "-o", tmp_path / "marks.csv").status == 2
    assert (tmp_path / "marks.csv").read_bytes() == content


def test_two_sweeps_cannot_share_a_file(tmp_path):
    table_path, errors = tmp_path / "table.csv", []

    def start_second_sweep(completed_count, total):
        errors.append(run_command("sweep", "classic/edges", "cycle:n=5", "-o", table_path).err)

    spacebound.sweep("classic/edges", "cycle:n=5", output=table_path, progress=start_second_sweep)
    assert set(errors) == {f"spacebound: {table_path}: another sweep is writing to it\n"}
    assert list(tmp_path.iterdir()) == [table_path]


def test_swapping_module_sources_changes_the_program_hash(tmp_path):
    def run_sweep(directory, a, b, *arguments):
        directory.mkdir(exist_ok=True)
        for name, value in (("a.sb", a), ("b.sb", b)):
            write_file(directory, f"def f() -> 0..9:\n    return {value}\n", name)
        program = write_file(directory, "use a\nuse b\ndef main():\n    emit a.f() - b.f()\n")
        return run_command("sweep", program, "cycle:n=5", "--engine", "reference", "-o", directory / "table.csv")

    def get_program_hash(name):
        return spacebound.read_sweep(tmp_path / name / "table.csv")[0]["program_hash"]

    for name, a, b in (("first", 1, 2), ("moved", 1, 2), ("traded", 2, 1)):
        assert run_sweep(tmp_path / name, a, b).status == 0
    assert get_program_hash("first") == get_program_hash("moved") != get_program_hash("traded")
    assert "a different sweep" in run_sweep(tmp_path / "first", 2, 1).err


def test_a_graph_file_that_changes_during_the_sweep_stops_it(tmp_path):
    graph, table_path = tmp_path / "graph.txt", tmp_path / "table.csv"
    graph.write_text("1 2\n")

    def edit_graph(completed_count, total):
        if completed_count == 1:
            graph.write_text("1 2\n2 3\n")

    with pytest.raises(spacebound.SpaceboundError, match="changed during the sweep"):
        spacebound.sweep(
            "classic/edges", graph, seeds=3, output=table_path, jobs=1, engine="reference", progress=edit_graph
        )
    assert [row["output"] for row in spacebound.read_sweep(table_path)] == ["1"]
