"""Intrinsics are exact, stay within their ranges, and are recognised only if unmodified."""

from collections import Counter

import attrs
import pytest
from support.drivers.compilation import compile_and_run, compile_program
from support.drivers.engines import make_random_graph
from support.oracles import python_reference

from spacebound.machine.ir.intrinsics import INTRINSICS, build_intrinsic, identify_intrinsic
from spacebound.machine.ir.program import Range, SourceLocation


@pytest.mark.parametrize("name", ["log", "sqrt", "log_star"])
def test_an_intrinsic_matches_python_up_to_the_end_of_its_range(name):
    program = compile_program(f"param top: -9..2**300\ndef main():\n    for x in top - 3..top:\n        emit {name}(x)")
    for max_value in (*range(-2, 70), *(2**bits + offset for bits in (16, 64, 257) for offset in (0, 1))):
        expected = [getattr(python_reference, name)(x) for x in range(max_value - 3, max_value + 1)]
        assert compile_and_run(program, params={"top": max_value}).summary == (expected, None, None)


def test_exponentiation_matches_python():
    program = compile_program("param e: 0..9\ndef main():\n    for x in -n..n - 1:\n        emit x**e")
    for n in (1, 3):
        for e in range(10):
            assert compile_and_run(program, make_random_graph(n), params={"e": e}).summary[:2] == (
                [x**e for x in range(-n, n)],
                None,
            )


def test_random_is_uniform():
    counts = Counter(compile_and_run("def main():\n    for i in 1..3000:\n        emit random(-1..3)").outcome.output)
    # The standard deviation of a count is 22.
    assert sorted(counts) == [-1, 0, 1, 2, 3] and all(abs(count - 600) < 90 for count in counts.values())


@pytest.mark.parametrize("name", INTRINSICS)
def test_a_modified_intrinsic_is_not_recognised(name):
    function = build_intrinsic(name, (Range(0, "n"),) * INTRINSICS[name][0], "anything", SourceLocation("a", 1))
    assert identify_intrinsic(function) == name
    first_local, *other_locals = function.locals
    changes = [{"result": Range(0, 1)}, {"locals": (attrs.evolve(first_local, range=Range(0, 1)), *other_locals)}]
    changes += [{"code": function.code[:i] + function.code[i + 1 :]} for i in range(len(function.code))]
    assert not any(identify_intrinsic(attrs.evolve(function, **change)) for change in changes)
