import pickle
from fractions import Fraction

import attrs
import networkx
import numpy as np
import pytest
import scipy.sparse
from support.drivers.commands import COUNTDOWN_PROGRAM, HIGH_DEGREE_PROGRAM, INFINITE_LOOP_PROGRAM, write_file

import spacebound
from spacebound.api import run
from spacebound.api.space_limit import apply_space_limits


def test_the_result_is_frozen_and_its_counts_are_ints(tmp_path):
    result = spacebound.run(write_file(tmp_path, HIGH_DEGREE_PROGRAM), "cycle:n=5")
    assert (result.status, result.output, result.trap) == ("halted", [1, 2, 3, 4, 5], None)
    assert result.queries == {"edge": 0, "degree": 5, "neighbor": 0}
    assert result.random_bits == {"coin": 0, "tape": 0}
    assert type(result.steps) is int
    assert list(result.seconds) == ["load", "compile", "run", "verify"]
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        result.peak_bits = 0


def test_the_engines_give_equal_results(tmp_path):
    program = write_file(tmp_path, COUNTDOWN_PROGRAM)
    native, reference = (
        spacebound.run(program, "cycle:n=9", {"depth": 4}, engine=engine) for engine in ("native", "reference")
    )
    assert native == reference
    assert native.bound_bits == native.peak_bits


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array, networkx.from_numpy_array])
def test_a_graph_may_be_another_library_s_object(tmp_path, convert):
    star = np.zeros((4, 4), int)
    star[2, :] = star[:, 2] = 1
    star[2, 2] = 0
    result = spacebound.run(write_file(tmp_path, HIGH_DEGREE_PROGRAM), convert(star), {"least": 3}, engine="reference")
    assert result.output == [spacebound.load(convert(star)).label(3)]


@pytest.mark.parametrize("value", [5, np.int64(5), 5.0, Fraction(10, 2), "1.1*sqrt(n)", "max_degree + 3"])
def test_a_parameter_is_an_integer_or_an_expression_that_rounds_up(tmp_path, value):
    result = spacebound.run(
        write_file(tmp_path, HIGH_DEGREE_PROGRAM), "cycle:n=16", {"least": value}, engine="reference"
    )
    assert result.params == {"least": 5}


def test_a_trap_raises_with_its_result_and_survives_pickling(tmp_path):
    program = write_file(tmp_path, COUNTDOWN_PROGRAM)
    peak = spacebound.run(program, "cycle:n=9", {"depth": 4}).peak_bits
    assert spacebound.run(program, "cycle:n=9", {"depth": 4}, max_bits=peak).status == "halted"
    with pytest.raises(spacebound.TrapError, match=f"needs {peak} bits") as raised:
        spacebound.run(program, "cycle:n=9", {"depth": 4}, max_bits=peak - 1)
    trap = raised.value.result.trap
    assert (trap.kind, trap.line, trap.source) == ("space", 7, "return not down(t - 1)")
    assert pickle.loads(pickle.dumps(raised.value)).result == raised.value.result


@pytest.mark.parametrize(("max_bits", "limit"), [(None, 8), (1000, 8), (5, 5)])
def test_the_context_s_space_limit_applies_to_every_run(tmp_path, max_bits, limit):
    with apply_space_limits(lambda: ["2*log(n)"]), pytest.raises(spacebound.TrapError, match=f"the limit is {limit}\n"):
        spacebound.run(write_file(tmp_path, COUNTDOWN_PROGRAM), "cycle:n=16", {"depth": 4}, max_bits=max_bits)


def test_ctrl_c_raises_a_keyboard_interrupt_with_the_partial_result(tmp_path):
    def raise_interrupt(steps):
        raise KeyboardInterrupt

    for engine in ("native", "reference"):
        with pytest.raises(KeyboardInterrupt) as raised:
            spacebound.run(
                write_file(tmp_path, INFINITE_LOOP_PROGRAM), "cycle:n=5", engine=engine, progress=raise_interrupt
            )
        assert not isinstance(raised.value, Exception)
        assert raised.value.result.output == [7]
        assert raised.value.result.steps > 0


@pytest.mark.parametrize(
    "options",
    [{"engine": "jit"}, {"seed": -1}, {"seed": "one"}, {"timeout": 0}, {"max_bits": [1]}, {"max_steps": float("inf")}],
)
def test_an_invalid_option_is_rejected(tmp_path, options):
    with pytest.raises(spacebound.SpaceboundError):
        spacebound.run(write_file(tmp_path, HIGH_DEGREE_PROGRAM), "cycle:n=5", **options)


def test_ctrl_c_before_the_verify_program_preserves_the_algorithm_s_result(tmp_path, monkeypatch):
    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "run_verify_program", raise_interrupt)
    with pytest.raises(spacebound.Interrupted) as raised:
        spacebound.run(
            write_file(tmp_path, HIGH_DEGREE_PROGRAM + "\nverify:\n    assert len(output) == 4\n"), "cycle:n=4"
        )
    assert (raised.value.result.output, raised.value.result.verified) == ([1, 2, 3, 4], None)


@pytest.mark.parametrize("turing", [False, True])
def test_a_deciding_program_that_ends_without_a_verdict_gets_a_note(turing):
    text = 'input w: word of "01"\ndef main():\n    if "1" in w:\n        accept\n'
    undecided, accepted = (spacebound.run(text, f"word:{w}", engine="reference", turing=turing) for w in ("00", "01"))
    assert undecided.accepted is None and "There is no verdict" in str(undecided)
    assert accepted.accepted and not accepted.notes
