import os
import signal
from contextlib import suppress

from support.drivers.commands import INFINITE_LOOP_PROGRAM, NEEDS_SIGNALS, start_command, write_file


@NEEDS_SIGNALS
def test_a_terminal_shows_progress_and_ctrl_c_gives_a_partial_report(tmp_path):
    master_fd, slave_fd = os.openpty()
    with start_command(
        "run", write_file(tmp_path, INFINITE_LOOP_PROGRAM), "cycle:n=5", "--timeout", 60, stderr=slave_fd
    ) as process:
        os.close(slave_fd)
        terminal_output = b""
        while terminal_output.count(b"running: ") < 5:
            terminal_output += os.read(master_fd, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):
            while chunk := os.read(master_fd, 4096):
                terminal_output += chunk
        assert process.stdout.read() == "7\n", terminal_output
    os.close(master_fd)
    assert process.returncode == 130
    assert b"peak space" in terminal_output
    assert b"time: interrupted" in terminal_output


def test_a_closed_output_pipe_exits_with_status_141(tmp_path):
    program = write_file(tmp_path, "def main():\n    for i in 1..10**6:\n        emit i\n")
    with start_command("run", program, "cycle:n=5") as process:
        assert process.stdout.readline() == "1\n"
        process.stdout.close()
        report = process.stderr.read()
    assert process.returncode == 141
    assert report.endswith("1,000,000 values\n")
    assert "running" not in report


def test_the_graph_may_come_from_standard_input():
    with (
        start_command("gen", "cycle:n=7") as source,
        start_command("run", "classic/edges", "-", stdin=source.stdout) as process,
    ):
        assert process.communicate()[0] == "7\n"
