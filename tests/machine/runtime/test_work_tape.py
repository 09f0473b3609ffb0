"""The meter's defining test: a state serialises into exactly `space_bits` bits, and a run resumes from them."""

import random

import attrs
import numpy as np
import pytest
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph
from support.generators import programs as generated_programs

from spacebound.api.library import load_program
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.interpreter.reference import ReferenceInterpreter
from spacebound.machine.ir import frame_layout
from spacebound.machine.ir.program import Function
from spacebound.machine.runtime.inputs import SequenceInput
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.runtime.state import build_initial_values, pack_state, unpack_state

EVERY_KIND_OF_STATE = """
const big = 2**70 + n
var total: -big..big = -3
var nothing: array[1..0] of vertex

def spread(level: 0..2, cells: array[1..2] of -9..99) -> 0..big decreases level:
    var mine: array[1..2] of -9..99
    mine[1 + coin()] = level + degree(1)
    cells[2] += 1
    if level == 0:
        return big - 1
    total -= (level * 7 + 1) * (spread(level - 1, mine) % 5) + mine[2]
    return spread(level - 1, cells) // 2 + cells[1] % 3

def main():
    var top: array[1..2] of -9..99
    emit spread(2, top) + tape(4)
    emit total + top[2]
"""


def round_trip_state(layout, state):
    tape = pack_state(layout, state)
    return tape, unpack_state(layout, tape, state.unread_count)


def assert_resumes_from_every_step(program, graph, round_trip=round_trip_state):
    layout, settings = make_layout(program, graph), Settings(seed=5, max_depth=20)
    full_run = ReferenceInterpreter(layout, graph, settings).run_to_completion()
    machine, max_tape_length = ReferenceInterpreter(layout, graph, settings), 0
    for step in range(full_run.counts["steps"] + 1):
        tape, state = round_trip(layout, machine.capture_state())
        assert len(tape) == machine.space_bits, "the tape length differs from space_bits"
        max_tape_length = max(max_tape_length, len(tape))
        resumed_run = ReferenceInterpreter(
            layout, graph, settings, state, {"coin": machine.counts["coin"]}
        ).run_to_completion()
        assert (machine.output + resumed_run.output, resumed_run.trap) == (full_run.output, full_run.trap), (
            "the resumed run differs"
        )
        assert step + resumed_run.counts["steps"] == full_run.counts["steps"]
        if step < full_run.counts["steps"]:
            machine.execute_step()
    assert max_tape_length == full_run.peak.bits


def test_a_program_with_every_kind_of_state_resumes_from_every_step():
    assert_resumes_from_every_step(compile_sb(EVERY_KIND_OF_STATE), make_random_graph(3))


def test_generated_programs_resume_from_every_step():
    graph = make_random_graph(3)
    programs = [compile_sb(generated_programs.generate_program(random.Random(seed)).source) for seed in range(25)]
    settings = Settings(seed=5, max_steps=400, max_depth=20)
    short_programs = [
        program
        for program in programs
        if ReferenceInterpreter(make_layout(program, graph), graph, settings).run_to_completion().counts["steps"] < 400
    ]
    assert len(short_programs) >= 5
    for program in short_programs:
        assert_resumes_from_every_step(program, graph)


TWO_PASSES = """
input w: stream of 0..9

def first_above(least: 0..9) -> 0..9:
    for x in w:
        if x > least:
            return x
    return 0

def main():
    let found = first_above(3)
    emit sum(x == found for x in w)
"""


def test_a_stream_program_needs_the_tape_and_the_head_position_to_resume():
    program, stream = compile_sb(TWO_PASSES), SequenceInput(np.array([1, 5, 2, 5], np.uint8))
    assert_resumes_from_every_step(program, stream)
    with pytest.raises(AssertionError, match="the resumed run differs"):
        assert_resumes_from_every_step(
            program, stream, lambda layout, state: round_trip_state(layout, attrs.evolve(state, unread_count=0))
        )


@pytest.mark.parametrize("word", [b"", b"1*1"])
def test_a_word_program_resumes_from_the_tape_alone(word):
    assert_resumes_from_every_step(load_program("words/multiply"), SequenceInput(np.frombuffer(word, np.uint8)))


def test_a_meter_that_omits_return_addresses_fails(monkeypatch):
    original_build_frame = frame_layout.ProgramLayout._build_frame

    def build_frame_without_return_address(self, function):
        frame = original_build_frame(self, function)
        return attrs.evolve(frame, bits=frame.bits - frame.return_address_bits)

    monkeypatch.setattr(frame_layout.ProgramLayout, "_build_frame", build_frame_without_return_address)
    with pytest.raises(AssertionError, match="tape length differs from space_bits"):
        test_a_program_with_every_kind_of_state_resumes_from_every_step()


def test_a_meter_and_tape_that_both_omit_temporaries_fail(monkeypatch):
    """The tape length equals `space_bits` at every step, so only the resumed run detects the missing state."""
    program, graph = compile_sb(EVERY_KIND_OF_STATE), make_random_graph(3)
    with monkeypatch.context() as patch:
        get_stored_variables = Function.stored_variables.fget
        patch.setattr(
            Function,
            "stored_variables",
            property(lambda self: [variable for variable in get_stored_variables(self) if variable.name[0] != "%"]),
        )
        truncated_layout = make_layout(program, graph)
    original_build_frame = frame_layout.ProgramLayout._build_frame

    def build_frame_without_temporaries(self, function):
        return attrs.evolve(original_build_frame(self, function), bits=truncated_layout.frames[function.name].bits)

    def round_trip_without_temporaries(layout, state):
        tape = pack_state(truncated_layout, state)
        unpacked_state = unpack_state(truncated_layout, tape)
        frames = [
            attrs.evolve(frame, values=build_initial_values(layout.get_frame_at(address).stored_slots) | frame.values)
            for frame, address in zip(unpacked_state.frames, unpacked_state.stack, strict=True)
        ]
        return tape, attrs.evolve(unpacked_state, frames=tuple(frames))

    monkeypatch.setattr(frame_layout.ProgramLayout, "_build_frame", build_frame_without_temporaries)
    with pytest.raises(AssertionError, match="the resumed run differs"):
        assert_resumes_from_every_step(program, graph, round_trip_without_temporaries)


def test_the_peak_is_the_minimum_limit_that_does_not_trap():
    graph = make_random_graph(3)
    layout = make_layout(compile_sb(EVERY_KIND_OF_STATE), graph)
    peak = assert_engines_agree(layout, graph).peak.bits
    assert assert_engines_agree(layout, graph, max_bits=peak).trap is None
    assert assert_engines_agree(layout, graph, max_bits=peak - 1).trap.values == (peak, peak - 1)


@pytest.mark.parametrize("corrupt", [lambda tape: tape[:-1], lambda tape: tape + "0", lambda tape: "2" + tape[1:]])
def test_a_corrupt_tape_is_rejected(corrupt):
    graph = make_random_graph(3)
    layout = make_layout(compile_sb(EVERY_KIND_OF_STATE), graph)
    with pytest.raises(SpaceboundError, match="not a work tape"):
        unpack_state(
            layout, corrupt(pack_state(layout, ReferenceInterpreter(layout, graph, Settings()).capture_state()))
        )
