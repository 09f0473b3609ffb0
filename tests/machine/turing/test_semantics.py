"""The rules of spec/turing.md, on machines small enough to follow by hand."""

import pytest

from spacebound.machine.runtime import randomness
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.turing import branch_runner, search
from spacebound.machine.turing.engine import execute_machine
from spacebound.machine.turing.formats.text_reader import parse_tm

COPY = "q a ~ -> ~ a R R q\nq _ ~ -> ~ ~ S S accept"
TWO_STATE_LOOP = "a ~ -> 1 R b\nb ~ -> 1 L a"


@pytest.fixture(params=["reference", "native"])
def run_machine(request):
    def parse_and_execute(text, word="", **settings):
        return execute_machine(parse_tm(text, "m.tm"), [word], Settings(optimise=True, **settings), request.param)

    return parse_and_execute


def test_only_visited_cells_of_work_tapes_are_metered(run_machine):
    outcome = run_machine("tapes: input work\n" + COPY, "aaa")
    assert (
        outcome.accepted,
        outcome.final_configuration.move_count,
        outcome.peak_configuration.cell_count,
        outcome.final_configuration.last_growth_move,
    ) == (True, 4, 4, 3)
    assert run_machine("tapes: work work\n" + COPY, "aaa").peak_configuration.cell_count == 8
    assert run_machine("tapes: input output\n" + COPY, "aaa").peak_configuration.cell_count == 0
    assert run_machine("tapes: work work\n" + COPY, "ab" + "a" * 50).peak_configuration.cell_count == 4


def test_a_machine_rejects_without_a_move_where_no_rule_applies(run_machine):
    outcome = run_machine(COPY, "aab")
    assert (outcome.accepted, outcome.final_configuration.move_count, outcome.trap) == (False, 2, None)


@pytest.mark.parametrize(
    ("extra_rules", "expected_verdict"),
    [
        ("", None),
        ("q b -> b R reject", None),
        ("q a -> b R q", None),
        ("q b -> b R accept", False),
        ("q b -> b R halt", False),
        ("q _ -> _ R reject", False),
    ],
)
def test_a_machine_without_a_final_state_halts_without_a_verdict(run_machine, extra_rules, expected_verdict):
    assert run_machine(f"q a -> a R q\n{extra_rules}", "aa").accepted is expected_verdict


def test_a_run_halts_at_its_exact_limits_and_traps_below_them(run_machine):
    text, word = "tapes: input work\n" + COPY, "a" * 100
    assert run_machine(text, word, max_steps=101, max_cells=101).accepted
    step_limited, cell_limited = run_machine(text, word, max_steps=100), run_machine(text, word, max_cells=100)
    assert (step_limited.trap.format_message(), step_limited.final_configuration.move_count) == (
        "the limit of 100 moves is reached",
        100,
    )
    assert (cell_limited.trap.format_message(), cell_limited.final_configuration.move_count) == (
        "this needs 101 cells, and the limit is 100",
        99,
    )
    assert (cell_limited.peak_configuration.cell_count, cell_limited.final_configuration.tapes[1].text) == (
        100,
        "a" * 99,
    )
    assert run_machine(text, word, max_cells=0).trap.format_message() == "this needs 1 cells, and the limit is 0"


def test_a_move_that_needs_two_new_cells_allocates_neither_over_the_limit(run_machine):
    outcome = run_machine("tapes: work work\n" + COPY, "aaa", max_cells=5)
    assert (outcome.final_configuration.move_count, outcome.peak_configuration.cell_count, outcome.trap.values) == (
        1,
        4,
        (6, 5),
    )


def test_the_coins_match_those_of_the_ram(run_machine):
    outcome = run_machine("q ~ ~ coin=0 -> ~ 0 S R q\nq ~ ~ coin=1 -> ~ 1 S R q", max_steps=3000, seed=7)
    key = randomness.derive_stream_key(7, "coin")
    assert outcome.final_configuration.tapes[1].text == "".join(
        str(randomness.compute_coin(key, position)) for position in range(3000)
    )
    assert not outcome.was_searched


def test_entering_a_trap_state_traps(run_machine):
    outcome = run_machine('trap: bad overflow "{x} is too large"\nq ~ -> ~ R bad')
    assert (outcome.trap.fault.kind, outcome.trap.format_message(), outcome.accepted) == (
        "overflow",
        "{x} is too large",
        None,
    )


def test_the_peak_covers_all_branches_and_the_moves_are_of_the_shortest_accepting_branch(run_machine):
    text = "q ~ -> 1 R far\nq ~ -> 1 S slow\nq ~ -> 1 S accept\nfar ~ -> 1 R reject\nslow ~ -> ~ S accept"
    outcome = run_machine(text)
    assert (
        outcome.accepted,
        outcome.guesses,
        outcome.final_configuration.move_count,
        outcome.peak_configuration.cell_count,
    ) == (True, (3,), 1, 3)
    assert run_machine(text, guesses=(Guess(1),)).accepted is False
    assert run_machine(text, guesses=(Guess(4),)).trap.format_message() == "guess number 1 must be in 1..3"
    assert run_machine(text, max_cells=2).trap.fault.kind == "space"


@pytest.mark.parametrize("loop", ["q ~ -> 0 S q\nq ~ -> 1 S q", "q ~ -> ~ S a\nq ~ -> ~ S reject\n" + TWO_STATE_LOOP])
def test_the_search_ends_where_branches_loop(run_machine, loop):
    outcome = run_machine(f"{loop}\naccept: unreachable")
    assert (outcome.accepted, outcome.trap) == (False, None)


def test_a_branch_that_only_writes_output_forever_is_detected_as_a_loop(run_machine):
    assert run_machine("q ~ ~ -> ~ 0 S R q\nq ~ ~ -> ~ 1 S R q\naccept: unreachable").accepted is False


def test_every_nonterminating_run_reaches_a_limit(run_machine, monkeypatch):
    monkeypatch.setattr(branch_runner, "MAX_CELLS", 500)
    monkeypatch.setattr(branch_runner, "DEFAULT_MOVE_LIMIT", 5000)
    monkeypatch.setattr(search, "MAX_SEARCH_BYTES", 10**5)
    assert run_machine(TWO_STATE_LOOP).trap.fault == branch_runner.DEFAULT_MOVE_LIMIT_REACHED
    assert run_machine("q ~ -> 1 L q").trap.fault == branch_runner.CELL_LIMIT_EXCEEDED
    assert run_machine("q ~ -> ~ L q").trap.fault == branch_runner.HEAD_LIMIT_REACHED
    assert run_machine("q ~ ~ -> ~ 1 S R q").trap.fault == branch_runner.HEAD_LIMIT_REACHED
    assert run_machine("q ~ -> 0 R q\nq ~ -> 1 R q").trap.fault == search.SEARCH_TOO_LARGE
    assert run_machine(TWO_STATE_LOOP, max_steps=6000).final_configuration.move_count == 6000


def test_a_timeout_stops_between_moves(run_machine):
    outcome = run_machine(TWO_STATE_LOOP, max_steps=10**18, timeout=0.02)
    assert outcome.trap.fault.kind == "time"
    assert (
        outcome.final_configuration.state
        == outcome.final_configuration.tapes[0].head
        == outcome.final_configuration.move_count % 2
    )


def test_an_alphabet_too_large_for_compiled_code_still_runs(run_machine):
    symbols = [chr(0x4E00 + offset) for offset in range(200)]
    assert (
        run_machine(
            "\n".join(f"q {symbol} -> ~ R q" for symbol in symbols), "".join(symbols)
        ).final_configuration.move_count
        == 200
    )
