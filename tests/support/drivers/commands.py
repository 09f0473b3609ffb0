"""Run the `spacebound` command in this process or a subprocess. Also defines small test programs."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from spacebound import cli

COMMAND = [sys.executable, "-m", "spacebound"]

NEEDS_SIGNALS = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")

# Emits the vertices whose degree is at least `least`. On a planted graph with p=0, least=1 gives the clique.
HIGH_DEGREE_PROGRAM = '''"""Emit the vertices of high degree."""
param least: 0..n = 1
require n >= 4, "needs four vertices"

def main():
    for v in vertices:
        if degree(v) >= least:
            emit v
'''

COUNTDOWN_PROGRAM = """param depth: 1..10**6
var spare: array[1..3] of 0..n

def down(t: 0..depth) -> bool decreases t:
    if t == 0:
        return coin()
    return not down(t - 1)

def main():
    spare[1] = n
    emit down(depth)
"""

INFINITE_LOOP_PROGRAM = """def main():
    emit 7
    var heads: bool = False
    while True:
        heads = coin()
"""


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_command(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = cli.main([str(argument) for argument in arguments])
        except SystemExit as exit_:
            status = exit_.code
    out.flush()
    return CommandResult(status, out.buffer.getvalue().decode().replace(os.linesep, "\n"), err.getvalue())


def start_command(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **(pipes | options))


def write_file(directory, text, name="program.sb"):
    path = directory / name
    path.write_text(text, encoding="utf-8")
    return path


def wait_until(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"`condition` is still false after {timeout} s"
        time.sleep(0.01)
    return value
