import importlib.metadata
import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import distributed
import pytest
from distributed import Client, LocalCluster
from support.drivers import sweeps
from support.drivers.commands import run_command, start_command, wait_until

from spacebound.sweeps import cluster


@pytest.fixture(scope="module")
def dask_cluster(tmp_path_factory):
    """A real scheduler and two workers on loopback, in a directory that contains none of the sweep's files."""
    directory = tmp_path_factory.mktemp("cluster")
    scheduler_file = directory / "scheduler.json"
    with ExitStack() as exit_stack:

        def start_dask(*arguments):
            loopback_options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            arguments = [sys.executable, "-m", "dask", *map(str, arguments), *loopback_options]
            process = exit_stack.enter_context(subprocess.Popen(arguments, cwd=directory, stderr=subprocess.DEVNULL))
            exit_stack.callback(process.kill)
            return process

        start_dask("scheduler", "--port", 0, "--scheduler-file", scheduler_file)
        wait_until(
            lambda: (
                scheduler_file.exists()
                and scheduler_file.read_text().rstrip().endswith("}")
                and scheduler_file.read_text()
            )
        )
        address = json.loads(scheduler_file.read_text())["address"]
        workers = [
            start_dask("worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", directory) for _ in "ab"
        ]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, workers


def test_rows_are_identical_in_every_pool_even_if_a_worker_is_killed(tmp_path, monkeypatch, dask_cluster):
    address, workers = dask_cluster
    monkeypatch.chdir(tmp_path)
    sweeps.prepare_sweep_arguments(tmp_path)
    (tmp_path / "graph.txt").write_text("".join(f"{v} {v * v % 70}\n" for v in range(70)))
    # Relative paths, which do not resolve in the workers' working directory.
    arguments = ["sweep", "program.sb", sweeps.GRAPH_SPEC, "graph.txt", *sweeps.SWEEP_OPTIONS, "-p", "work=10**7"]
    for name, pool_arguments in (("one", ["-j", 1]), ("two", ["-j", 2]), ("dask", ["--scheduler", address])):
        assert run_command(*arguments, *pool_arguments, "-o", f"{name}.csv").status == 0
    expected = sweeps.read_rows_without_timings("one.csv")
    assert {row["status"] for row in expected if row["graph"] == "graph.txt"} == {"halted", "trap"}
    assert sweeps.read_rows_without_timings("two.csv") == sweeps.read_rows_without_timings("dask.csv") == expected

    table_path = tmp_path / "killed.csv"
    with start_command(*arguments, "--scheduler", address, "-o", table_path) as process:
        wait_until(lambda: sweeps.count_rows(table_path) >= 2)
        workers[0].kill()
        assert sweeps.count_rows(table_path) < len(expected)
        process.communicate()
    assert process.returncode == 0
    assert sweeps.read_rows_without_timings(table_path) == expected


def test_unresponsive_scheduler_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "SCHEDULER_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as unresponsive_socket:
        unresponsive_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unresponsive_socket.getsockname()[1]}"
        result = run_command(
            "sweep", "classic/edges", "cycle:n=5", "--scheduler", address, "-o", tmp_path / "table.csv"
        )
    assert result.status == 2
    assert f"cannot reach a Dask scheduler at {address}" in result.err
    assert not (tmp_path / "table.csv").exists()


def get_sweep_error(worker_count):
    """Return the stderr of a sweep on a cluster of `worker_count` workers, in-process so that tests can patch it."""
    loopback_options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=worker_count, threads_per_worker=1, processes=False, **loopback_options
    ) as local_cluster:
        result = run_command("sweep", "classic/edges", "cycle:n=5", "--scheduler", local_cluster.scheduler_address)
    assert (result.status, result.err.count("\n")) == (2, 1)
    return result.err


def test_cluster_without_workers_is_reported_in_one_line(monkeypatch):
    def check_health_with_short_timeout(pool):
        pool._last_worker_seen_time -= cluster.SCHEDULER_TIMEOUT_SECONDS / 2
        check_health(pool)

    check_health = cluster.DaskPool.check_health
    monkeypatch.setattr(cluster.DaskPool, "check_health", check_health_with_short_timeout)
    assert "has had no worker" in get_sweep_error(0)


@pytest.mark.parametrize(
    ("response", "message"), [("0.0.9", "has spacebound 0.0.9"), (ImportError(), "has no spacebound")]
)
def test_missing_or_mismatched_spacebound_on_a_worker_is_reported_in_one_line(monkeypatch, response, message):
    def run_on_workers(client, function, *arguments, workers, on_error):
        assert function(*arguments) == importlib.metadata.version("spacebound")
        return dict.fromkeys(workers, response)

    monkeypatch.setattr(Client, "run", run_on_workers)
    assert message in get_sweep_error(1)


def test_dask_version_mismatch_is_reported_in_one_line(monkeypatch, dask_cluster):
    monkeypatch.setattr(distributed, "__version__", "1.0")
    result = run_command("sweep", "classic/edges", "cycle:n=5", "--scheduler", dask_cluster[0])
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "this machine has 1.0; install one version on all" in result.err
