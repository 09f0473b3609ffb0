"""The search over a program's guesses: agreement with enumeration, limits, and configurations that must not merge."""

import math
import random
from collections import Counter

import pytest
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph, parse_ram
from support.fuzzers.searches import fuzz_counting_loop_search, fuzz_listing_search, fuzz_program_search
from support.generators.guessing_programs import enumerate_branches, generate_guessing_program

from spacebound.api.proved_bounds import evaluate_bit_bound
from spacebound.machine.engine import ENGINES, execute_program
from spacebound.machine.errors import LimitError
from spacebound.machine.interpreter import search
from spacebound.machine.interpreter.reference import ReferenceInterpreter
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.runtime.state import pack_state, unpack_state
from spacebound.proof.ranges import find_unproved_ranges

GRAPH = make_random_graph(5)

EXPONENTIAL_SEARCH = """def main():
    var x: 0..2**40
    for _ in 1..40:
        x = 2 * x % 2**40 + guess()
    if x == 0:
        accept
"""


def run_search(text, graph=GRAPH, **settings):
    return assert_engines_agree(make_layout(compile_sb(text), graph), graph, **settings)


def get_guess_values(outcome):
    return [guess.number for guess in outcome.guesses]


@pytest.mark.generated
def test_search_matches_enumeration_on_generated_programs():
    label_counts = Counter(
        label for seed in range(70) for label in fuzz_program_search(random.Random(seed), seed % 20 == 0)
    )
    assert {"accepted", "rejected", "overflow", "space"} <= label_counts.keys()


@pytest.mark.generated
def test_engines_agree_on_unstructured_listings():
    label_counts = Counter(label for seed in range(80) for label in fuzz_listing_search(random.Random(seed)))
    assert {"accepted", "rejected", "overflow", "depth"} <= label_counts.keys()


def test_engines_agree_on_counting_loops_in_a_search():
    assert "accepted" in [label for seed in range(12) for label in fuzz_counting_loop_search(random.Random(seed))]


def test_no_branch_violates_a_proved_bound_or_range():
    for seed in range(12):
        program = compile_sb(generate_guessing_program(random.Random(seed)))
        if program.input.kind == "graph":
            layout = make_layout(program, GRAPH)
            outcome = execute_program(layout, GRAPH, Settings(max_depth=6))
            assert outcome.peak.bits <= (evaluate_bit_bound(program, layout.sizes, GRAPH) or math.inf)
            assert not (outcome.trap and outcome.trap.fault.kind == "overflow") or find_unproved_ranges(program)


def test_a_branch_resumes_from_the_work_tape_and_the_remaining_guesses():
    programs = [compile_sb(generate_guessing_program(random.Random(seed))) for seed in range(20)]
    layouts = [make_layout(program, GRAPH) for program in programs if program.input.kind == "graph"]
    runs = [(layout, execute_program(layout, GRAPH, Settings(max_depth=6), "reference")) for layout in layouts]
    accepting_runs = [(layout, full_run) for layout, full_run in runs if full_run.accepted]
    assert len(accepting_runs) >= 3
    for layout, full_run in accepting_runs:
        machine = ReferenceInterpreter(layout, GRAPH, Settings(guesses=full_run.guesses))
        while not machine.is_halted:
            tape, counts = pack_state(layout, machine.capture_state()), machine.counts
            assert len(tape) == machine.space_bits <= full_run.peak.bits
            resume_settings = Settings(guesses=full_run.guesses[counts["guess"] :])
            resumed_run = ReferenceInterpreter(
                layout, GRAPH, resume_settings, unpack_state(layout, tape), {"coin": counts["coin"]}
            ).run_to_completion()
            assert (machine.output + resumed_run.output, resumed_run.accepted) == (full_run.output, True)
            assert counts["steps"] + resumed_run.counts["steps"] == full_run.counts["steps"]
            machine.execute_step()
        final_state = assert_engines_agree(layout, GRAPH, guesses=full_run.guesses, keep_state=True).state
        assert final_state == machine.capture_state() == unpack_state(layout, pack_state(layout, final_state))


def test_the_peak_is_the_minimum_limit_under_which_no_branch_traps():
    text = """def down(k: 0..9):
    if k > 0 and guess():
        down(k - 1)
        reject
def main():
    down(2)
    down(9)
    accept
"""
    outcome = run_search(text)
    assert (get_guess_values(outcome), outcome.peak.step, len(outcome.peak.stack)) == ([0, 0], None, 11)
    assert run_search(text, max_bits=outcome.peak.bits) == outcome
    trapped = run_search(text, max_bits=outcome.peak.bits - 1)
    assert (trapped.trap.fault.kind, trapped.accepted, get_guess_values(trapped)) == ("space", None, [0] + [1] * 9)


@pytest.mark.parametrize(
    ("body", "expected_guesses"),
    [
        ("for _ in 1..n:\n        let _ = guess(3..3)\n    reject", [3] * 5),
        ("emit pick(1) + pick(1)\n    emit pick(2)", [1, 1, 2]),
        ("emit pick(1)\n    emit pick(0)", [1]),
        ("emit pick(1)\n    while True:\n        pass", None),
        ("while True:\n        emit pick(1)", None),
        ("emit pick(1) + guess()", None),
    ],
)
def test_a_failing_branch_is_reported_only_if_it_halts_and_is_unique(body, expected_guesses):
    outcome = run_search(f"def pick(k: 0..2) -> 0..2:\n    return guess(max(k, 1)..k)\ndef main():\n    {body}\n")
    assert (outcome.accepted, outcome.guesses and get_guess_values(outcome)) == (False, expected_guesses)
    assert bool(outcome.counts) == (expected_guesses is not None)


def test_infinite_recursion_on_one_branch_traps():
    text = "def f():\n    if guess():\n        f()\ndef main():\n    f()\n    accept\n"
    outcome = run_search(text, max_depth=2000)
    assert (outcome.trap.fault.kind, get_guess_values(outcome)) == ("depth", [1] * 2000)


@pytest.mark.parametrize("caller", ["spin(x)", "if guess(1..1): spin(x)", "emit down(x, 2)"])
def test_cycle_detection_distinguishes_a_long_cycle_from_a_long_path(caller):
    outcome = run_search(f"""var cells: array[0..20] of 0..1
def spin(start: 0..999):
    var x: 0..999 = start
    while x != 500:
        x = (x + 2) % 1000
        cells[20] = 1 - cells[20]
def down(x: 0..999, level: 0..2) -> bool:
    var y: 0..999 = x
    while y != 500:
        y = (y + 2) % 1000
        if level > 0 and y % 400 == 0 and down(498, level - 1): pass
    return True
def main():
    let x = guess(501..503)
    {caller}
    if x == 502: accept
""")
    assert outcome.accepted and get_guess_values(outcome)[0] == 502


def test_a_memo_key_distinguishes_aliased_from_distinct_arrays():
    outcome = run_search("""def f(a: array[1..1] of 0..9, b: array[1..1] of 0..9) -> 0..9:
    a[1] = guess(1..2)
    return b[1]
def main():
    var x: array[1..1] of 0..9
    var y: array[1..1] of 0..9
    if (f(x, x) if guess() else f(x, y)) == 2:
        accept
""")
    assert get_guess_values(outcome) == [1, 2]


def test_a_global_that_is_guessed_once_is_not_constant():
    text = """var k: 0..9
def fib(i: 0..9) -> 0..999:
    return k if i < 2 else fib(i - 1) + fib(i - 2)
def main():
    k = guess(0..9)
    if fib(9) == 55 * 7:
        accept
"""
    assert get_guess_values(run_search(text)) == [7]


def test_every_branch_reads_the_same_coins():
    text = "def main():\n    if guess(0..255) == random(0..255):\n        accept\n"
    random_values = run_search("def main():\n    emit random(0..255)\n", seed=4).output
    assert get_guess_values(run_search(text, seed=4)) == random_values


COUNTER_TEMPLATE = """def main():
    var u: 0..3
    var clock: 0..{top} = {start}
    while True:
        {tick}
        u = guess(0..3)
        {also}
"""


@pytest.mark.parametrize(
    ("counter_max", "start", "increment", "extra_statement", "expected_result"),
    [
        (4, "0", "clock += 1\n        if clock > 3: reject", "if u == 3: accept", True),
        (3, "0", "clock += 1\n        if clock > 3: reject", "pass", "overflow"),
        (3, "0", "if clock >= 3: reject\n        clock += 1", "pass", False),
        (3, "0", "if clock > 3: reject\n        clock += 1", "pass", "overflow"),
        (4, "0", "clock += 1\n        if clock > 3: accept", "pass", True),
        (4, "0", "clock += 1\n        if clock > 3: reject", "if clock == 3: accept", True),
        (4, "0", "clock += 1\n        if clock < 1: reject", "pass", "overflow"),
        (4, "2 - 2 * guess()", "clock += 1\n        if clock > 3: reject", "if u: clock = 4", "overflow"),
    ],
)
def test_a_higher_counter_value_is_pruned_only_if_subsumed(
    counter_max, start, increment, extra_statement, expected_result
):
    outcome = run_search(COUNTER_TEMPLATE.format(top=counter_max, start=start, tick=increment, also=extra_statement))
    assert (outcome.trap.fault.kind if outcome.trap else outcome.accepted) == expected_result


def test_a_lower_counter_value_on_a_later_branch_is_not_pruned():
    layout = make_layout(
        compile_sb("""def main():
    var u: 0..3
    var clock: 0..3 = 2 - 2 * guess()
    while u < 3:
        if clock >= 3: reject
        clock += 1
        u += guess()
    accept
"""),
        GRAPH,
    )
    (accepting_branch,) = (branch for branch in enumerate_branches(layout, GRAPH, Settings()) if branch.accepted)
    assert assert_engines_agree(layout, GRAPH).guesses == accepting_branch.guesses


def test_a_bounded_walk_is_searched_in_one_configuration_for_each_vertex():
    graph = make_random_graph(40)
    text = "def main():\n    var u: vertex\n    for _ in 1..n - 1:\n        let v = guess(vertices)\n"
    outcome = run_search(text + "        if not edge(u, v): reject\n        u = v\n", graph)
    assert outcome.host_stats["configurations"] == 40


@pytest.mark.parametrize(
    ("line", "expected_kind"),
    [
        ("guess x, 2, 1, int", "index"),
        ("guess x, 0, 2, vertex", "index"),
        ("guess x, -1, 2, symbol", "index"),
        ("guess x, 2, 4, int", "overflow"),
        (f"guess x, {2**200}, {2**300}, int", "overflow"),
    ],
)
def test_a_guess_with_invalid_bounds_traps(line, expected_kind):
    layout = make_layout(parse_ram(f"function main\nlocal x: 0..3\nguess x, 0, 1, int\n{line}\naccept"), GRAPH)
    outcome = assert_engines_agree(layout, GRAPH)
    assert outcome.trap.fault.kind == expected_kind
    assert assert_engines_agree(layout, GRAPH, guesses=outcome.guesses) == outcome


@pytest.mark.parametrize("guesses", [(), (Guess(4),), (Guess(2**64 + 1),), (Guess(vertex=1),)])
def test_a_missing_or_out_of_range_supplied_guess_traps(guesses):
    assert run_search("def main():\n    emit guess(1..3)\n", guesses=guesses).trap.fault.kind == "guess"


def test_the_step_limit_applies_to_the_reported_branch():
    text = "def main():\n    if not guess():\n        while True: pass\n    accept\n"
    steps = run_search(text).counts["steps"]
    assert run_search(text, max_steps=steps).accepted
    assert run_search(text, max_steps=steps - 1).trap.fault.kind == "steps"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_search_that_exceeds_the_memory_limit_has_no_verdict(engine, monkeypatch):
    options = JitOptions(memo_capacity_words=2**16)
    monkeypatch.setattr(search, "MAX_VALUES", 20_000)
    with pytest.raises(LimitError, match=r"after [\d,]+ configurations, with a peak of 94 bits so far") as error_info:
        execute_program(
            make_layout(compile_sb(EXPONENTIAL_SEARCH), GRAPH), GRAPH, Settings(), engine, jit_options=options
        )
    assert "reject" not in str(error_info.value)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("line", ["if guess(0..2**90) < 0: accept", "while guess() + coin() >= 0: pass"])
def test_a_search_that_times_out_has_no_verdict(engine, line):
    outcome = execute_program(
        make_layout(compile_sb(f"def main():\n    {line}\n"), GRAPH), GRAPH, Settings(timeout=0.2), engine
    )
    assert (outcome.trap.fault.kind, outcome.accepted, outcome.guesses) == ("time", None, None)
