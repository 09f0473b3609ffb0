"""Every command of the lessons and the manual's examples runs, and prints the lines shown below it, in order."""

import re
import runpy
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest
from support.drivers.browser import post_action, start_playground
from support.drivers.commands import run_command

import spacebound

DOCS = Path(__file__).parents[1] / "docs"
PAGES = sorted(DOCS.glob("**/*.md"))
FAILURE_MARKERS = ("not proved", "correct     no", "trap        ")
SAVED_FILE = re.compile(r"(?s)Save this as `([\w.]+)`:\n\n```\w*\n(.*?)```")


def parse_commands(page):
    for block in re.findall(r"(?ms)^ *```console\n(.*?)^ *```", page.read_text(encoding="utf-8")):
        for entry in textwrap.dedent(block).split("$ spacebound ")[1:]:
            line, *expected = entry.splitlines()
            yield pytest.param(page, shlex.split(line), expected, id=f"{page.stem}: {line}")


def write_saved_files(page):
    """Write each file that `page` tells the reader to save into the current directory."""
    for file_name, content in SAVED_FILE.findall(page.read_text(encoding="utf-8")):
        Path(file_name).write_text(content, encoding="utf-8")


def get_expected_status(expected_lines):
    if any(line.startswith("spacebound: ") for line in expected_lines):
        return 2
    return int(any(marker in line for line in expected_lines for marker in FAILURE_MARKERS))


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    for directory in ("lessons", "machines"):
        shutil.copytree(DOCS / directory, tmp_path / "docs" / directory)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("page", "arguments", "expected"), [case for page in PAGES for case in parse_commands(page)])
def test_documented_command_prints_the_documented_output(page, arguments, expected):
    write_saved_files(page)
    if arguments[0] == "play":
        with start_playground(*arguments[1:]) as url:
            assert "def main" in post_action(url, "open")["files"][0]["saved"]
        return
    # The overview has tests of its own, and would only take time here.
    result = run_command(*arguments, *(["--overview-seconds", "0"] if arguments[0] == "trace" else []))
    assert result.status == get_expected_status(expected), result.err
    output_lines = iter((result.out + result.err).splitlines())
    assert [line for line in expected if line not in output_lines] == [], result.out[-3000:] + result.err
    if "-o" in arguments:
        assert Path(arguments[arguments.index("-o") + 1]).stat().st_size > 10_000


@pytest.mark.parametrize("page_path", ["tutorial.md", "how-to/test-and-grade.md"])
def test_saved_pytest_examples_pass(page_path):
    write_saved_files(DOCS / page_path)
    (test_file,) = Path().glob("test_*.py")
    test_functions = [value for name, value in runpy.run_path(str(test_file)).items() if name.startswith("test_")]
    assert test_functions
    for test_function in test_functions:
        test_function()


def test_the_classroom_thresholds_succeed_as_often_as_the_lesson_says():
    graphs = [spacebound.generate(f"planted:n=33,k=20,seed={seed}") for seed in range(1, 101)]
    results_t2, results_t3 = (
        [
            spacebound.run("docs/lessons/classroom.sb", graph, {"k": 20, "T": T}, verify=False).correct
            for graph in graphs
        ]
        for T in (2, 3)
    )
    lesson = (DOCS / "lessons" / "3-planted-clique.md").read_text(encoding="utf-8")
    assert f"recovers the clique for {sum(results_t2)}, and with `-p T=3` for {sum(results_t3)}." in lesson
    assert f"Seed {results_t2.index(False) + 1} fails" in lesson


def test_the_quoted_function_matches_the_library_source():
    quoted = re.search(r"(?s)```spacebound\n(.*?)```", (DOCS / "lessons" / "2-savitch.md").read_text(encoding="utf-8"))
    source = spacebound.load_program("classic/reach_savitch").sources["classic/reach_savitch.sb"]
    assert set(quoted[1].splitlines()) <= set(source.splitlines())


def test_the_first_program_is_quoted_in_full():
    quoted = re.search(r"(?s)```python\n(.*?)```", (DOCS / "reference/language.md").read_text(encoding="utf-8"))
    assert quoted[1] == (DOCS / "lessons" / "isolated.sb").read_text(encoding="utf-8")


def test_the_python_example_writes_a_trace_page():
    page_text = (DOCS / "how-to/inspect-a-run.md").read_text(encoding="utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", page_text)[1], {})
    assert Path("savitch.html").is_file()
