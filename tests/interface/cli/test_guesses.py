"""Nondeterministic guesses in each command, in the assertions, and combined with other language features."""

import networkx as nx
import pytest
from support.drivers.commands import run_command, write_file

import spacebound
from spacebound.api.run import execute_request, prepare_run
from spacebound.api.run_options import RunOptions
from spacebound.testing import assert_claim, assert_space

REACH = "classic/reach_guess"

PEAK_ON_REJECTING_BRANCH = """def inner(x: 0..255):
    if x == 1:
        reject
    accept
def outer():
    inner(1)
def main():
    if guess():
        outer()
    inner(0)
"""


@pytest.fixture
def reach_arguments(tmp_path):
    path = write_file(tmp_path, "Ely Bath\nBath York\nHull Ely\n", "roads.txt")
    return path, "--directed", "-p", "s=Ely", "-p"


def test_the_guesses_are_labels_and_replay_the_run(reach_arguments):
    search = run_command("run", REACH, *reach_arguments, "t=York", "--json")
    assert (search.status, search.json["accepted"], search.json["guesses"]) == (0, True, ["Bath", "York"])
    replay = run_command("run", REACH, *reach_arguments, "t=York", "--json", "--guesses", "Bath, York,Hull").json
    assert (replay["accepted"], replay["steps"], replay["guesses"]) == (True, search.json["steps"], ["Bath", "York"])
    assert "1 guess not used" in replay["notes"][-1]


def test_a_rejected_run_has_no_branch(reach_arguments):
    completed = run_command("run", REACH, *reach_arguments, "t=Hull", "--json")
    assert (completed.status, completed.json["accepted"], completed.json["guesses"], completed.json["steps"]) == (
        0,
        False,
        [],
        None,
    )
    assert {*completed.json["queries"].values(), *completed.json["random_bits"].values()} == {None}
    assert "\nsteps" not in run_command("run", REACH, *reach_arguments, "t=Hull").err


@pytest.mark.parametrize("ending", ["reject", "pass"])
def test_a_rejected_run_that_never_branched_has_the_counts_of_its_only_branch(ending):
    text = f"def main():\n    emit degree(1) + coin() * 0\n    if n > 5 and guess():\n        accept\n    {ending}\n"
    result, branch = spacebound.run(text, "cycle:n=3"), spacebound.run(text, "cycle:n=3", guesses=[])
    assert (result.accepted, result.guesses, result.output, result.steps) == (False, [], [2], branch.steps)
    assert (result.queries["degree"], result.random_bits["coin"]) == (1, 1)
    assert "rejected: no branch accepts" in str(result) and not result.notes


def test_a_stopped_search_has_no_counts_and_a_lower_bound_on_its_peak(tmp_path):
    path = write_file(tmp_path, "def main():\n    while guess() + coin() < 3:\n        pass\n    accept\n")
    result = execute_request(*prepare_run(path, "cycle:n=3", None, RunOptions(timeout=0.05)), "reference")
    assert (result.trap.kind, result.steps, result.peak_exact, result.to_json()["steps"]) == ("time", None, False, None)
    assert all(f"at least {result.peak_bits} bits" in report for report in (str(result), result._repr_html_()))
    (row,) = spacebound.sweep(path, "cycle:n=3", jobs=1, timeout=0.5, engine="reference")
    assert (row["trap"], row["peak_exact"]) == ("time", False)
    assert {row["steps"], row["coin_bits"], row["edge_queries"], row["output_length"]} == {None}


def test_a_guess_token_is_parsed_as_a_label_a_number_or_a_symbol_by_type(tmp_path):
    path = write_file(
        tmp_path, "def main():\n    emit guess(vertices), guess(0..3), guess('0'..'9'), guess(' '..'/')\n"
    )
    result = spacebound.run(path, nx.path_graph(3), guesses="0,0,0,44")
    assert (result.output, result.accepted) == ([0, 0, "0", ","], None)


@pytest.mark.parametrize(
    ("guesses", "status", "message"),
    [("Bath", 1, "no value is given for guess number 2"), ("Rome", 2, "'Rome' is no whole number")],
)
def test_invalid_guesses_are_reported(reach_arguments, guesses, status, message):
    completed = run_command("run", REACH, *reach_arguments, "t=York", "--guesses", guesses)
    assert completed.status == status and message in completed.err


def test_guesses_for_a_deterministic_program_are_rejected():
    assert "makes none" in run_command("run", "classic/edges", "cycle:n=3", "--guesses", "1").err


def test_a_program_that_cannot_accept_gets_a_note(tmp_path):
    result = spacebound.run(write_file(tmp_path, "def main():\n    emit guess()\n"), "cycle:n=3")
    assert (result.accepted, result.output) == (False, []) and "no `accept`" in result.notes[0]


def test_a_verdict_names_its_model(tmp_path):
    assert "O(log(n)), with guesses: proved" in run_command("check", REACH).out
    path = write_file(tmp_path, "def main():\n    emit tape(0) + coin() + guess()\n")
    assert run_command("check", path, "--json").json["model"] == ["guess", "coins", "tape"]
    assert (
        spacebound.check(write_file(tmp_path, "def main():\n    accept\nverify:\n    assert coin() < 2\n")).model == ()
    )


def test_the_prover_assumes_only_the_range_of_a_guess(tmp_path):
    text = "def main():\n    var x: 1..n = guess(1..{})\n    emit x\n"
    assert spacebound.check(write_file(tmp_path, text.format("degree(1)")), strict=True).ok
    assert not spacebound.check(write_file(tmp_path, text.format("n + 1")), strict=True).ok


def test_the_assertions_reject_guesses_unless_allowed():
    def assert_reach_space(**options):
        return assert_space(REACH, "cycle:n=9", "6*log(n)", {"s": 1, "t": 3}, **options)

    for assertion in (assert_reach_space, lambda **options: assert_claim(REACH, **options)):
        for options in ({}, {"allow": ["catalyst"]}, {"allow": ["guesses"]}):
            with pytest.raises(spacebound.SpaceboundError, match="allow"):
                assertion(**options)
        assert assertion(allow=["guess"]).model == ("guess",)
    assert assert_reach_space(allow=["guess"], timeout=60).guesses == [2, 3]


def test_state_follows_the_accepting_branch_or_reports_that_there_is_none(reach_arguments):
    accepting_state = run_command("state", REACH, *reach_arguments, "t=York", "--at-step", "1000", "--json").json
    assert (
        accepting_state["status"],
        accepting_state["accepted"],
        accepting_state["guesses"],
        accepting_state["note"],
    ) == ("halted", True, ["Bath", "York"], None)
    rejecting_state = run_command("state", REACH, *reach_arguments, "t=Hull", "--at-step", "1000", "--json").json
    assert (rejecting_state["accepted"], rejecting_state["guesses"]) == (False, ["Ely"])
    assert "No branch accepts" in rejecting_state["note"]


def test_a_trace_reports_a_peak_on_another_branch(tmp_path):
    trace = spacebound.trace(write_file(tmp_path, PEAK_ON_REJECTING_BRANCH), "cycle:n=3")
    assert trace.result.peak_step is None and trace.data["run"]["peakBits"] < trace.result.peak_bits
    assert f"{trace.result.peak_bits} bits, is on another branch" in trace.left_out[1]
    branch_trace = spacebound.trace(write_file(tmp_path, PEAK_ON_REJECTING_BRANCH), "cycle:n=3", guesses=[1])
    (window,) = branch_trace.data["windows"]
    records = [window["records"][index][1:] for index in window["steps"]]
    assert (records[0][0], records[-1]) == (["guess", "1"], [["pop"], ["pop"]])


def test_a_trace_of_a_rejected_run_ends_even_if_its_branch_does_not(tmp_path):
    path = write_file(tmp_path, "def main():\n    while not guess():\n        pass\n")
    trace = spacebound.trace(path, "cycle:n=3", steps=10, overview_seconds=0)
    assert trace.result.accepted is False and "No branch accepts" in trace.left_out[0]


def test_a_sweep_has_the_verdict_and_the_model(tmp_path):
    table = tmp_path / "table.csv"
    graphs, params = ["cycle:n=n", "gnp:n=n,p=0"], {"s": 1, "t": 3}
    spacebound.sweep(REACH, graphs, params, vary={"n": [4, 8]}, output=table, plot=tmp_path / "plot.svg", jobs=1)
    rows = {(row["graph"], row["accepted"], row["model"], row["steps"]) for row in spacebound.read_sweep(table)}
    assert rows == {("cycle:n=n", True, "guess", 32), ("gnp:n=n,p=0", False, "guess", None)}


def test_a_listing_searches_as_its_source_does(tmp_path):
    assert (
        run_command("compile", write_file(tmp_path, PEAK_ON_REJECTING_BRANCH), "-o", tmp_path / "program.ram").status
        == 0
    )
    first, second = (spacebound.run(tmp_path / name, "cycle:n=3") for name in ("program.sb", "program.ram"))
    assert (first.guesses, first.peak_bits, first.steps) == (second.guesses, second.peak_bits, second.steps)


def test_a_modules_guess_function_shadows_the_builtin(tmp_path):
    write_file(tmp_path, "def guess() -> 0..9:\n    return 7\n", "helper.sb")
    path = write_file(tmp_path, "use helper\ndef main():\n    emit guess()\n")
    assert spacebound.run(path, "cycle:n=3").output == [7]


@pytest.mark.parametrize("line", ["accept", "reject", "assert guess()"])
def test_a_verify_block_cannot_accept_reject_or_guess(tmp_path, line):
    with pytest.raises(spacebound.SpaceboundError, match=r"program\.sb:4: a referee cannot"):
        spacebound.run(write_file(tmp_path, f"def main():\n    pass\nverify:\n    {line}\n"), "cycle:n=3")


def test_a_guessed_comma_or_space_is_printed_in_replayable_form(tmp_path):
    text = "def main():\n    if all(guess(' '..'a') == c for c in \"a, \"):\n        accept\n"
    path = write_file(tmp_path, text)
    assert "a,44,32" in str(spacebound.run(path, "cycle:n=3", engine="reference"))
    assert spacebound.run(path, "cycle:n=3", guesses="a,44,32", engine="reference").accepted
