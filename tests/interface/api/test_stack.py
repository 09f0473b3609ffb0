import re

import pytest
from support.drivers.commands import COUNTDOWN_PROGRAM, write_file

import spacebound

MUTUAL_RECURSION_PROGRAM = """param depth: 1..10**6

def even(t: 0..depth) -> bool:
    return t == 0 or odd(t - 1)

def odd(t: 0..depth) -> bool:
    let next = t - 1
    return t != 0 and even(next)

def main():
    emit even(depth)
"""


@pytest.mark.parametrize("text", [COUNTDOWN_PROGRAM, MUTUAL_RECURSION_PROGRAM], ids=["direct", "mutual"])
@pytest.mark.parametrize("depth", [1, 3, 2000])
def test_space_usage_sums_to_the_peak_in_every_format(tmp_path, text, depth):
    result = spacebound.run(write_file(tmp_path, text), "cycle:n=9", {"depth": depth}, engine="reference")
    stack = result.peak_stack
    assert len(stack.frames) == depth + 2
    assert stack.bits == result.peak_bits
    assert all(sum(frame.registers.values()) == frame.bits for frame in stack.frames)
    assert ["return address" in frame.registers for frame in stack.frames] == [False] + [True] * (depth + 1)

    data = result.to_json()["peak_stack"]
    frame_bits = sum(frame["bits"] * frame["count"] for frame in data["frames"])
    assert data["program_counter"] + sum(data["globals"].values()) + frame_bits == result.peak_bits

    column = re.findall(r"^ {2,9}([\d,]+)  \S", str(result), re.MULTILINE)
    assert sum(int(bits.replace(",", "")) for bits in column) == result.peak_bits
    assert len(column) < 30


def test_peak_step_is_the_first_step_that_reaches_the_peak(tmp_path):
    program = write_file(tmp_path, COUNTDOWN_PROGRAM)
    full_result = spacebound.run(program, "cycle:n=9", {"depth": 3}, engine="reference")

    def measure_peak_after(steps):
        with pytest.raises(spacebound.TrapError) as raised:
            spacebound.run(program, "cycle:n=9", {"depth": 3}, max_steps=steps, engine="reference")
        return raised.value.result.peak_bits

    assert (
        measure_peak_after(full_result.peak_step - 1)
        < measure_peak_after(full_result.peak_step)
        == full_result.peak_bits
    )


def test_a_program_too_large_to_start_reports_its_space_usage(tmp_path):
    with pytest.raises(spacebound.TrapError, match="globals: spare 12"):
        spacebound.run(write_file(tmp_path, COUNTDOWN_PROGRAM), "cycle:n=9", {"depth": 3}, max_bits=5)
