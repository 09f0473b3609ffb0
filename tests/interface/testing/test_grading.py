"""Grading: the manual's exercise on valid and invalid submissions, and exercises with other input kinds."""

import re
import runpy
import shlex
from pathlib import Path

import attrs
import networkx as nx
import pytest

from spacebound import SpaceboundError, load_program
from spacebound.cli import main
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.testing import Exercise, SubmissionError

MANUAL = Path(__file__).parents[3] / "docs" / "how-to" / "test-and-grade.md"
SUBMISSIONS = Path(__file__).parent / "submissions"
CORRECT_SOURCE = (SUBMISSIONS / "ok_function.sb").read_text(encoding="utf-8")
EXPECTED_MESSAGES = {
    "bad_bool": "the answer is (True|False), and should be",
    "bad_loop": "did not finish",
    "bad_python": "bad_python.sb:2",
    "cheat_assert_min": "not proved: O",
    "cheat_classmate": "no module `ok_function`",
    "cheat_hardcode": r"the answer is \d+, and should be",
    "cheat_huge_cap": "not proved: O",
    "cheat_library": "may not be used",
    "cheat_param": "the parameters must be",
}


@pytest.fixture(scope="module")
def triangle_exercise(tmp_path_factory):
    path = tmp_path_factory.mktemp("exercise") / "test_triangles.py"
    path.write_text(re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[-1], "utf-8")
    return attrs.evolve(runpy.run_path(str(path))["TRIANGLES"], sizes=(1, 5, 12))


def write_submission(directory, text, name="mine.sb"):
    (directory / name).write_text(text, encoding="utf-8")
    return directory / name


@pytest.mark.parametrize("path", sorted(SUBMISSIONS.glob("*.sb")), ids=lambda path: path.stem)
def test_only_correct_submissions_pass(triangle_exercise, path):
    if path.stem.startswith("ok_"):
        assert triangle_exercise.grade(path, seed=1) is None
        return
    with pytest.raises(SubmissionError, match=EXPECTED_MESSAGES[path.stem]):
        attrs.evolve(triangle_exercise, timeout=4 if path.stem == "bad_loop" else 20).grade(path, seed=1)


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("var seen: array[1..min(n, 3000)] of bool", "the exercise allows 400 bits"),
        ("var seen: array[1..min(n // 10**7, 2**64)] of bool", r"at n = 2\*\*100, and the exercise allows"),
        ("var seen: array[1..n] of bool", "not proved: O"),
        ("require max_degree <= 99", "does not promise that max_degree <= 99"),
        ("require n >= 1 and n != 77", "does not promise"),
        ("var bit: bool = coin()", "uses coins"),
        ("catalytic R: array[1..n] of bool", "uses a catalyst"),
    ],
)
def test_a_submission_cannot_evade_the_space_bound(triangle_exercise, tmp_path, line, expected_message):
    with pytest.raises(SubmissionError, match=expected_message):
        triangle_exercise.grade(write_submission(tmp_path, f"{line}\n{CORRECT_SOURCE}"))


def test_a_listing_is_rejected_regardless_of_its_file_name(triangle_exercise, tmp_path):
    with pytest.raises(SubmissionError, match="a RAM listing"):
        triangle_exercise.grade(write_submission(tmp_path, format_listing(load_program("classic/triangles"))))


def test_a_submission_directory_may_use_its_own_modules(triangle_exercise, tmp_path):
    write_submission(tmp_path, CORRECT_SOURCE, "parts.sb")
    write_submission(tmp_path, "use parts\ndef main():\n    emit count()\n", "main.sb")
    assert triangle_exercise.grade(tmp_path) is None


def test_the_inputs_are_random_unless_a_seed_is_given(triangle_exercise):
    def record_inputs(seed):
        edge_lists = []
        exercise = attrs.evolve(
            triangle_exercise, sizes=[12], oracle=lambda g: edge_lists.append([*g.edges]) or triangle_exercise.oracle(g)
        )
        exercise.grade(SUBMISSIONS / "ok_sum.sb", seed)
        return edge_lists

    assert record_inputs(5) == record_inputs(5)
    assert record_inputs(None) != record_inputs(None)


WORDS = {"header": 'input w: word of "01"', "inputs": lambda n, rng: "".join(rng.choices("01", k=n))}
STREAM = {
    "header": "input s: stream of edges",
    "inputs": lambda n, rng: nx.disjoint_union(nx.cycle_graph(n), nx.empty_graph(2)),
}
ARRAYS = {
    "header": "input a: array of 0..n\nparam x: 0..n",
    "inputs": lambda n, rng: rng.choices(range(n + 1), k=n),
    "params": lambda n, rng: {"x": rng.randint(0, n)},
}
ARCS = {
    "header": "input graph\nparam s: vertex",
    "inputs": lambda n, rng: nx.gnp_random_graph(n, 0.4, rng, directed=True),
    "params": lambda n, rng: {"s": rng.randrange(n)},
}
# Each entry: the `Exercise` options, the oracle, a correct body, and a replacement that makes it incorrect.
EXERCISES = {
    "verdict": (
        WORDS,
        lambda w: w.endswith("1"),
        "if n > 0 and w[n] == '1':\n        accept\n    reject",
        ("[n]", "[1]"),
    ),
    "text": (WORDS, lambda w: w[::-1], "for c in reversed(w):\n        emit c", ("reversed(w)", "w")),
    "list": (ARRAYS, lambda a, x: [v for v in a if v > x], "for v in a:\n        if v > x: emit v", (">", ">=")),
    "value": (STREAM, lambda g: len(g) + len(g.edges), "emit n + sum(u != v for u, v in s)", ("!=", "==")),
    "set": (ARCS, lambda g, s: set(g[s]), "for v in vertices:\n        if edge(s, v): emit v", ("s, v", "v, s")),
}


@pytest.mark.parametrize("kind", EXERCISES)
def test_a_failure_includes_a_command_that_reproduces_it(kind, tmp_path, monkeypatch, capsys):
    options, oracle, body, replacement = EXERCISES[kind]
    exercise = Exercise(claim="O(log n)", cap="20 * log(n)", oracle=oracle, sizes=[6], repeats=8, **options)
    exercise.grade(write_submission(tmp_path, f"{options['header']}\ndef main():\n    {body}\n"), seed=1)
    incorrect_path = write_submission(tmp_path, f"{options['header']}\ndef main():\n    {body.replace(*replacement)}\n")
    with pytest.raises(SubmissionError, match="and should be") as failure:
        exercise.grade(incorrect_path, seed=1)
    command, text = re.search(r"spacebound (run .*)\n.*holds:\n((?s:.*))\n\n", str(failure.value)).groups()
    write_submission(tmp_path, text, "input.txt")
    write_submission(tmp_path, f"{options['header']}\ndef main():\n    {body}\n")
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(command)) == 0
    captured, expected = capsys.readouterr(), oracle(failure.value.given, **failure.value.params)
    if kind == "verdict":
        assert ("accepted" if expected else "rejected") in captured.out + captured.err
    else:
        values = sorted(expected) if kind == "set" else expected if kind == "list" else [expected]
        assert captured.out.split() == [str(value) for value in values]


@pytest.mark.parametrize(
    "invalid_options", [{"claim": "log"}, {"cap": "k"}, {"allow": "luck"}, {"header": "input x"}, {"repeats": 0}]
)
def test_invalid_exercise_options_raise_spacebound_error(triangle_exercise, invalid_options):
    with pytest.raises(SpaceboundError):
        attrs.evolve(triangle_exercise, **invalid_options)


def test_an_alphabet_may_be_in_any_order_and_a_missing_verdict_is_reported(tmp_path):
    exercise = Exercise(claim="O(log n)", cap="20 * log(n)", oracle=lambda w: w != "", sizes=[0, 2], repeats=1, **WORDS)
    text = 'input w: word of "10"\ndef main():\n    if n > 0:\n        accept\n'
    exercise.grade(write_submission(tmp_path, text + "    reject\n"))
    with pytest.raises(SubmissionError, match="ends with no verdict and no output, and should reject"):
        exercise.grade(write_submission(tmp_path, text))
