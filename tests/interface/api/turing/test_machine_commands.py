"""A Turing machine as PROGRAM, on the command line and in Python."""

import itertools
import re
import signal
from pathlib import Path

import pytest
from support.drivers.commands import run_command, write_file

import spacebound
from spacebound.api.turing.loader import load_runnable
from spacebound.machine.turing.formats.jflap_writer import write_jflap
from spacebound.testing import SpaceAssertionError, assert_space

COUNTER = Path(__file__).parents[4] / "docs" / "machines" / "zeros_ones.tm"
BUSY_BEAVER = "1RB1LC_1RC1RB_1RD0LE_1LA1LD_1RZ0LA"
INFINITE_LOOP_MACHINE = "a ~ -> 1 R b\nb ~ -> 1 L a"
# Guesses where in tape 2 the word starts.
SUBSTRING = """
guess: skip
skip ~ !_ -> ~ ~ S R skip
skip ~ ~ -> ~ ~ S S match
match a a -> ~ ~ R R match
match b b -> ~ ~ R R match
match _ ~ -> ~ ~ S S accept
"""


@pytest.mark.parametrize(
    ("machine", "moves", "cells"),
    [("1RB1LB_1LA1RZ", 6, 4), ("1RB1LB_1LA0LC_---1LD_1RD0RA", 107, 14), (BUSY_BEAVER, 47_176_870, 12_289)],
)
def test_the_busy_beavers(machine, moves, cells):
    result = run_command("run", machine, "word:", "--json").json
    assert (result["steps"], result["peak_cells"], result["accepted"]) == (str(moves), cells, None)


def test_both_kinds_of_file_decide_their_language(tmp_path):
    exported = write_file(tmp_path, write_jflap(load_runnable(COUNTER).machine, "01"), "COUNTER.JFF")
    for word in ("".join(symbols) for n in range(7) for symbols in itertools.product("01", repeat=n)):
        half = len(word) // 2
        native_format_result, jflap_result = (spacebound.run(file, f"word:{word}") for file in (COUNTER, exported))
        assert native_format_result.accepted == (word == "0" * half + "1" * half)
        assert (native_format_result.accepted, native_format_result.steps, native_format_result.peak_cells) == (
            jflap_result.accepted,
            jflap_result.steps,
            jflap_result.peak_cells,
        )


def test_a_word_may_be_a_file_and_may_have_any_symbol(tmp_path):
    assert spacebound.run(COUNTER, write_file(tmp_path, "00\r\n11\r\n", "word.txt")).accepted
    assert spacebound.run(COUNTER, write_file(tmp_path, "0x1\n", "word.txt")).accepted is False
    assert spacebound.run(COUNTER, spacebound.word("0é1")).accepted is False
    assert run_command("run", COUNTER, "word:10").status == 0
    assert "this input is a graph" in run_command("run", COUNTER, "gnp:n=5").err


def test_the_output_tape_is_printed(tmp_path):
    doubler = write_file(tmp_path, "q a ~ -> ~ a S R r\nr ~ ~ -> ~ b R R q\nq _ ~ -> ~ ~ S S halt", "double.tm")
    assert run_command("run", doubler, "word:aa").out == "abab\n"


def test_a_limit_is_a_trap_with_the_state_and_its_line():
    completed = run_command("run", COUNTER, "word:00001111", "--max-cells", "log(n)", "--json")
    assert (completed.status, completed.json["peak_cells"], completed.json["accepted"]) == (1, 3, None)
    assert completed.json["trap"]["message"] == "this needs 4 cells, and the limit is 3 (in the state add)"
    assert COUNTER.read_text(encoding="utf-8").splitlines()[completed.json["trap"]["line"] - 1].startswith("add")
    assert "only a Turing machine has cells" in run_command("run", "classic/edges", "gnp:n=5", "--max-cells", "9").err


def test_a_nonterminating_machine_traps_by_default(tmp_path):
    completed = run_command("run", write_file(tmp_path, "q ~ -> ~ S q", "still.tm"), "word:", "--json")
    assert (completed.status, completed.json["trap"]["kind"], completed.json["steps"]) == (1, "steps", str(10**9))


def test_a_timeout_is_a_trap_with_the_partial_result(tmp_path):
    with pytest.raises(spacebound.TrapError) as raised:
        spacebound.run(write_file(tmp_path, INFINITE_LOOP_MACHINE, "shuttle.tm"), "word:", max_steps=10**18, timeout=2)
    assert (raised.value.result.trap.kind, raised.value.result.peak_cells) == ("time", 2)


def test_ctrl_c_gives_the_partial_result(tmp_path):
    with pytest.raises(spacebound.Interrupted) as raised:
        machine = write_file(tmp_path, INFINITE_LOOP_MACHINE, "shuttle.tm")
        spacebound.run(machine, "word:", max_steps=10**18, progress=lambda _: signal.raise_signal(signal.SIGINT))
    result = raised.value.result
    assert result.steps > 0
    assert result.state == "ab"[result.steps % 2]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_search_reports_its_branch_and_state_follows_it(tmp_path):
    machine, params = write_file(tmp_path, SUBSTRING, "substring.tm"), {"tape2": "bbaab"}
    accepted = spacebound.run(machine, "word:ab", params)
    assert (accepted.accepted, accepted.guesses, accepted.model) == (True, [1, 1, 1, 2], ("guess",))
    assert spacebound.run(machine, "word:ab", params, guesses=[2]).accepted is False
    rejected = spacebound.run(machine, "word:aba", params)
    assert (rejected.accepted, rejected.guesses, rejected.peak_cells) == (False, None, 6)
    state = spacebound.state(machine, "word:ab", params, at_step=5)
    assert (state.state, [tape.head for tape in state.tapes], state.status) == ("match", [1, 4], "running")
    assert len(spacebound.state(machine, "word:ab", params, at_step=1).rules) == 2
    assert spacebound.state(machine, "word:aba", params, at_step=99).note.startswith("No branch accepts")


def test_a_run_that_never_guesses_reports_its_counts_and_a_failed_search_reports_none(tmp_path):
    machine = write_file(tmp_path, "q a -> x R q\nq b -> b R q\nq b -> y R q\nq c -> c S accept", "rare_guess.tm")
    single_branch = spacebound.run(machine, "word:aa")
    assert (single_branch.accepted, single_branch.steps, single_branch.tapes[0].text) == (False, 2, "xx")
    assert re.search(r"moves +2\n.*verdict +rejected, without a guess", str(single_branch), re.DOTALL)
    assert "`q b -> b R q` and `q b -> y R q`" in single_branch.notes[0]
    search = spacebound.run(machine, "word:ab")
    assert (search.accepted, search.steps, search.random_bits["coin"], search.state) == (False, None, None, None)
    assert not re.search("^moves", str(search), re.MULTILINE)
    report = run_command("run", machine, "word:ab", "--json").json
    assert (report["steps"], report["random_bits"]["coin"], report["peak_cells"]) == (None, None, 3)


def test_an_interrupted_search_gives_a_lower_bound_on_the_peak(tmp_path):
    machine = write_file(tmp_path, "q ~ -> 0 R q\nq ~ -> 1 R q", "all_words.tm")
    with pytest.raises(spacebound.Interrupted) as raised:
        spacebound.run(machine, "word:", progress=lambda _: signal.raise_signal(signal.SIGINT))
    assert raised.value.result.peak_exact is False
    assert re.search(r"at least \d+ cells", str(raised.value.result))


def test_an_underscore_in_a_word_is_the_blank_of_a_tm_file(tmp_path):
    rules = "a 1 -> 1 R a\na _ -> 1 R b\nb 1 -> 1 R b\nb _ -> _ L trim\ntrim 1 -> _ S halt"
    adder = write_file(tmp_path, rules, "add.tm")
    for word in ("word:11_111", "word:11□111", spacebound.word("11_111"), write_file(tmp_path, "11_111\n", "word.txt")):
        assert spacebound.run(adder, word).tapes[0].text == "11111"
    two_tapes = write_file(tmp_path, "q _ _ -> ~ ~ S R r\nr _ a -> ~ ~ S S accept", "two.tm")
    assert spacebound.run(two_tapes, "word:", {"tape2": "_a"}).accepted
    literal = write_file(tmp_path, 'q "_" -> ~ R accept', "literal.tm")
    assert spacebound.run(literal, "word:_").accepted
    exported = write_file(tmp_path, write_jflap(load_runnable(adder).machine), "add.jff")
    assert spacebound.run(exported, "word:11_111").tapes[0].text == "11_111"


def test_state_at_a_move():
    completed = run_command("state", BUSY_BEAVER, "word:", "--at-step", "10**8", "--json")
    assert (completed.json["step"], completed.json["status"], completed.json["tapes"][0]["text"].count("1")) == (
        "47176870",
        "halted",
        4098,
    )
    assert re.search(r"tape 2 +#\[1\] \(work\)", run_command("state", COUNTER, "word:0011", "--at-step", "4").out)


def test_assert_space_counts_cells(tmp_path):
    word = f"word:{'0' * 500}{'1' * 500}"
    assert assert_space(COUNTER, word, "log(n) + 1", timeout=60).peak_cells == 11
    with pytest.raises(SpaceAssertionError, match=r"the peak is 11 cells, more than 10 cells \(log\(n\)\)"):
        assert_space(COUNTER, word, "log(n)")
    guessing = write_file(tmp_path, SUBSTRING, "substring.tm")
    with pytest.raises(spacebound.SpaceboundError, match="uses guesses"):
        assert_space(guessing, "word:", 1)
    assert assert_space(guessing, "word:", 1, allow=["guess"]).accepted


@pytest.mark.space_limit("2")
def test_the_marker_limits_cells():
    with pytest.raises(spacebound.TrapError, match="needs 3 cells"):
        spacebound.run(COUNTER, "word:0011")


def test_a_sweep_reports_cells_for_a_machine_and_bits_for_a_program(tmp_path):
    inputs, table = ["word:0011", "random_word:n=9"], tmp_path / "table.csv"
    completed = run_command(
        "sweep", "words/zeros_ones", COUNTER, *inputs, "-o", table, "--plot", tmp_path / "a.svg", "--jobs", 1
    )
    assert completed.status == 0, completed.err
    program_row, machine_row, *_ = spacebound.read_sweep(table)
    assert (machine_row["peak_cells"], machine_row["peak_bits"], machine_row["accepted"]) == (4, None, True)
    assert (program_row["peak_cells"], program_row["accepted"]) == (None, True)


def test_check_rejects_a_machine_and_no_output_overwrites_it(tmp_path):
    machine = write_file(tmp_path, INFINITE_LOOP_MACHINE, "shuttle.tm")
    assert "is a Turing machine" in run_command("check", machine).err
    assert "is an input too" in run_command("trace", machine, "word:", "-o", machine).err
    assert "cannot read it" in run_command("run", tmp_path / "none.jff", "word:").err
