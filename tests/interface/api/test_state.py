"""`spacebound state`, as text, as JSON and from Python."""

from support.drivers.commands import COUNTDOWN_PROGRAM, INFINITE_LOOP_PROGRAM, run_command, write_file
from support.drivers.tracing import ALL_FEATURES_PROGRAM, OVERFLOW_PROGRAM

import spacebound

# The example of spec/space.md.
EXAMPLE = """spacebound ram 1
function main
  local x: 0..n
  call x, half, 6
  emit x, int
  return
function half
  argument a: -8..8
  local %0: -4..4
  result 0..4
  div %0, a, 2
  return %0
"""
TAPE = "100" + "000" + "00110" + "0011" + "0000"


def test_the_json_of_the_example_in_the_spec(tmp_path):
    data = run_command(
        "state", write_file(tmp_path, EXAMPLE, "half.ram"), "cycle:n=10", "--at-step", "n // 5", "--json"
    ).json
    assert [data[key] for key in ("step", "bits", "tape", "coins_read")] == ["2", 19, TAPE, "0"]
    frames = [
        (
            frame["function"],
            frame["bits"],
            frame["return_address"],
            [(register["name"], register["value"]) for register in frame["registers"]],
        )
        for frame in data["frames"]
    ]
    assert frames == [("main", 4, None, [("x", "0")]), ("half", 12, 0, [("a", "6"), ("%0", "3")])]


def test_the_text_names_each_register_and_shows_the_tape(tmp_path):
    completed = run_command("state", write_file(tmp_path, EXAMPLE, "half.ram"), "cycle:n=10", "--at-step", "2")
    lines = [" ".join(line.split()) for line in completed.out.splitlines()]
    assert completed.status == 0
    assert {"3 program counter = 4", "3 return address = 0", "5 a = 6", "4 x = 0", f"work tape {TAPE}"} <= set(lines)


def test_both_engines_give_the_same_state_whose_parts_sum_to_its_bits(tmp_path):
    arguments = write_file(tmp_path, ALL_FEATURES_PROGRAM), "gnp:n=7,seed=2"
    for step in range(0, 200, 13):
        state = spacebound.state(*arguments, at_step=step, seed=3)
        assert state == spacebound.state(*arguments, at_step=step, seed=3, engine="reference")
        part_bits = [state.address_bits, *(part.bits for part in (*state.globals, *state.frames))]
        assert len(state.tape) == state.bits == sum(part_bits)


def test_a_step_beyond_the_end_gives_the_halted_state(tmp_path):
    program = write_file(tmp_path, EXAMPLE, "half.ram")
    state = spacebound.state(program, "cycle:n=10", at_step="10**100")
    assert (state.status, state.step, state.tape, state.output) == ("halted", 5, "101" + "0011", [3])
    assert "5, at which the run halted" in str(state)


def test_a_trap_before_the_step_gives_the_state_before_the_trap(tmp_path):
    completed = run_command("state", write_file(tmp_path, OVERFLOW_PROGRAM), "cycle:n=9", "--at-step", "1000", "--json")
    state = completed.json
    assert (completed.status, state["status"], state["trap"]["kind"], state["trap"]["line"]) == (
        1,
        "trap",
        "overflow",
        4,
    )
    assert {register["name"]: register["value"] for register in state["frames"][0]["registers"]}["count"] == "3"


def test_a_vertex_has_its_number_and_its_label(tmp_path):
    graph = write_file(tmp_path, "ann bob\nbob cy\n", "friends.txt")
    program = write_file(tmp_path, "def main():\n    var v: vertex = 2\n")
    assert "v = 2 (bob)" in run_command("state", program, graph, "--at-step", "1").out


def test_the_text_of_a_deep_stack_stays_short(tmp_path):
    state = spacebound.state(write_file(tmp_path, COUNTDOWN_PROGRAM), "cycle:n=4", {"depth": 5000}, at_step=10_000)
    assert len(state.frames) > 1000 and len(str(state).splitlines()) < 400
    assert f"{len(state.frames) - 40:,} more frames" in str(state)


def test_an_invalid_step_or_a_timeout_exits_with_status_2(tmp_path):
    program = write_file(tmp_path, INFINITE_LOOP_PROGRAM)
    for arguments, message in [
        (["--at-step", "0-1"], "the step must be 0 or more"),
        (["--at-step", "soon"], "the step"),
        (["--at-step", "10**30", "--timeout", "0.05"], "the timeout passed"),
    ]:
        completed = run_command("state", program, "cycle:n=4", *arguments)
        assert completed.status == 2 and message in completed.err
