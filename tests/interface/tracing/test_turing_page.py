"""The trace page of a Turing machine, in a browser, compared with `spacebound.state`."""

import random
from pathlib import Path

import pytest
from support.drivers.commands import write_file
from support.generators.machines import generate_machine

import spacebound
from spacebound.api.turing.encoding import PlainEncoding

COUNTER_MACHINE_PATH = Path(__file__).parents[3] / "docs" / "machines" / "zeros_ones.tm"
BUSY_BEAVER = "1RB1LC_1RC1RB_1RD0LE_1LA1LD_1RZ0LA"
TAPE_SQUARES_SCRIPT = """[...document.querySelectorAll(".squares")].map((row) => [...row.children].map((square) =>
  [Number(square.title.slice(5)), square.textContent, square.classList.contains("head")]))"""
MACHINE_WITH_ORIGINS = """
origin: "set x, 1" "a.sb" 2 "x = 1  # <b>"
one ~ -> 1 R two
two ~ -> < R three
origin: "emit x" "a.sb" 3 "emit x"
three ~ -> ~ L "</script>"
trap: "</script>" assert "<i>no</i>"
"""


def assert_page_matches_state(tab, machine, word, move, **options):
    expected = spacebound.state(machine, word, at_step=move, **options)
    assert tab.go_to_step(move) == move
    assert tab.get_text("#state-name") == expected.state
    assert tab.get_text("#cells").startswith(f"{expected.cells:,} cell")
    displayed_tapes = tab.page.evaluate(TAPE_SQUARES_SCRIPT)
    for squares, tape in zip(displayed_tapes, expected.tapes, strict=True):
        symbols = dict(enumerate(tape.text, tape.start))
        assert [cell for cell, _, is_head in squares if is_head] == [tape.head]
        assert [text or "□" for _, text, _ in squares] == [symbols.get(cell, "□") for cell, _, _ in squares]


@pytest.mark.parametrize("seed", range(4))
def test_page_matches_the_state_forwards_and_backwards(open_trace, seed):
    machine = PlainEncoding.from_machine(generate_machine(random.Random(seed), guessing=0))
    trace = spacebound.trace(machine, "word:0110x", max_steps=200, seed=seed, timeout=None)
    tab, last_move = open_trace(trace), trace.result.steps
    for move in (last_move, last_move // 3, last_move // 2, 0):
        assert_page_matches_state(tab, machine, "word:0110x", move, seed=seed)


def test_keys_and_play_button_navigate_the_run(open_trace):
    tab = open_trace(spacebound.trace(COUNTER_MACHINE_PATH, "word:0011", timeout=None))
    assert tab.press_keys("ArrowRight", "ArrowRight", "ArrowLeft") == 1
    assert tab.get_text(".rule.current") == "0 ~ -> ~ ~ R S  add"
    tab.press_keys("End")
    assert tab.get_text("#status") == "The run ends here: accepted"
    assert tab.press_keys("Home", "ArrowLeft") == 0
    assert not tab.page.is_visible("#origin-pane")
    tab.page.fill("#speed", "8")
    tab.page.click("#play")
    tab.page.wait_for_selector("#status:has-text('accepted')")


def test_a_long_run_has_windows(open_trace):
    trace = spacebound.trace(BUSY_BEAVER, "word:", from_step=10**6, steps=100, timeout=None)
    assert trace.windows == ((10**6, 10**6 + 100), (47_176_369, 47_176_870))
    tab = open_trace(trace)
    assert tab.step == 10**6
    assert tab.press_keys("p") == trace.result.peak_step
    assert tab.go_to_step(2 * 10**6) == 10**6 + 100
    assert_page_matches_state(tab, BUSY_BEAVER, "word:", 47_176_500)


def test_a_compiled_machine_shows_its_instruction_and_line_as_text(open_trace, tmp_path):
    tab = open_trace(spacebound.trace(write_file(tmp_path, MACHINE_WITH_ORIGINS, "a.tm"), "word:", timeout=None))
    assert (tab.get_text("#instruction-text"), tab.get_text("#lines .current .words")) == ("set x, 1", "x = 1  # <b>")
    assert tab.press_keys("PageDown") == 2
    assert (tab.get_text("#instruction-text"), tab.get_text("#lines .current .gutter")) == ("emit x", "3")
    tab.press_keys("End")
    assert tab.get_text("#status") == "The run ends here: trap, assert: <i>no</i> (in the state </script>)"


def test_a_search_is_shown_by_its_accepting_branch(open_trace, tmp_path):
    machine = write_file(tmp_path, "q ~ -> 0 R reject\nq ~ -> 1 R accept", "guess.tm")
    tab = open_trace(spacebound.trace(machine, "word:"))
    assert tab.get_text(".rule.current") == "~ -> 1 R  accept"
    assert "one branch of many" in tab.get_text("#left-out")
