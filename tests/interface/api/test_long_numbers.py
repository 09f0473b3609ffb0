"""Python does not convert an `int` of more than 4,300 digits to text; every format of a result must still work."""

import json
from decimal import Decimal

import pytest
from support.drivers.commands import write_file

import spacebound

LARGE_INTEGER = 10**5000 + 7
DIGITS = str(Decimal(LARGE_INTEGER))
ECHO_PROGRAM = """param big: 0..10**5001
space O(log(n)) for fixed big

def main():
    var x: 0..10**5001 = big
    emit x
    emit -x
    emit 12
"""


def round_trip_json(result):
    """Assert that `result` renders as text and HTML, and return its JSON after serializing and parsing it."""
    assert str(result) and repr(result) and result._repr_html_()
    return json.loads(json.dumps(result.to_json()))


@pytest.fixture
def echo_arguments(tmp_path):
    return write_file(tmp_path, ECHO_PROGRAM), "cycle:n=3", {"big": LARGE_INTEGER}


def test_a_run_serializes_a_large_output_and_parameter(echo_arguments):
    data = round_trip_json(spacebound.run(*echo_arguments, engine="reference"))
    assert (data["output"], data["params"]) == ([DIGITS, f"-{DIGITS}", 12], {"big": DIGITS})


def test_a_json_integer_becomes_a_string_above_4300_digits(echo_arguments):
    for value, expected in [(10**4300 - 1, 10**4300 - 1), (10**4300, "1" + "0" * 4300)]:
        assert (
            round_trip_json(spacebound.run(*echo_arguments[:2], {"big": value}, engine="reference"))["output"][0]
            == expected
        )


def test_a_state_serializes_a_large_output(echo_arguments):
    data = round_trip_json(spacebound.state(*echo_arguments, at_step=100, engine="reference"))
    assert data["output"] == [DIGITS, f"-{DIGITS}", 12]


def test_a_trace_serializes_a_large_parameter(echo_arguments):
    data = round_trip_json(spacebound.trace(*echo_arguments, engine="reference"))
    assert data["result"]["params"] == {"big": DIGITS} and data["windows"] == [["0", data["result"]["steps"]]]


def test_a_check_serializes_a_large_size_and_bound():
    result = spacebound.check("classic/reach_bfs", n=LARGE_INTEGER, params={"s": 1, "t": "n", "max_degree": 2})
    data = round_trip_json(result)
    assert data["sizes"]["n"] == DIGITS and Decimal(data["bound_bits"]) == result.bound_bits > LARGE_INTEGER
