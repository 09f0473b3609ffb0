"""The space bound counts bits as the meter does, is tight for recursion, and has a short formula."""

import itertools
import random

import pytest
from support.generators.sizes import generate_size

import spacebound
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.sizes.expressions import evaluate_size, format_size
from spacebound.machine.sizes.parser import parse_size
from spacebound.proof.bound import compute_space_bound


def parse_functions(*parts):
    return parse_listing("\n".join(["spacebound ram 1", *parts]), "test.ram")


def format_countdown(name, callee, step, extra_code=""):
    """Return a function that returns at t = 1, and otherwise runs `extra_code` and calls `callee` with t - `step`."""
    return f"""function {name}
        argument t: 1..T
        decreases t
        local stop: 0..1
        local next: 0..T
        eq stop, t, 1
        jnz stop, done
        {extra_code}
        sub next, t, {step}
        call _, {callee}, next
        done: return"""


def format_main(name):
    return f"param T: 1..50\nfunction main\nlocal t: 1..T\ninput t, T\ncall _, {name}, t\nreturn"


def run_and_check_formula(program, depth):
    result = spacebound.run(program, "cycle:n=9", {"T": depth}, engine="reference")
    assert evaluate_size(parse_size(compute_space_bound(program).formula), {"n": 9, "T": depth}) == result.bound_bits
    return result


HELPER_FUNCTION = "function helper\nlocal wide: 0..n**9\nreturn"


@pytest.mark.parametrize("seed", range(3))
def test_bound_equals_the_frame_layout_for_every_width_and_length(seed):
    rng, compared_count = random.Random(seed), 0
    for _ in range(40):
        a, b, c, d = (format_size(generate_size(rng, ("n", "k"), 2)) for _ in range(4))
        program = parse_functions(
            f"param k: -3..n\nglobal g: {a} .. {b}\nfunction main\nlocal cells: array[{c} .. {d}] of {b} .. {c}",
            f"call _, f, cells\nreturn\nfunction f\nargument cells: array[{c} .. {d}] of {b} .. {c}",
            f"local x: {d} .. {a}\nreturn",
        )
        for n, k in itertools.product((1, 2, 7, 8, 2**70), (-3, 0, 1)):
            try:
                layout = ProgramLayout(program, sizes := {"n": n, "k": k})
            except SpaceboundError:
                continue
            expected = layout.base_bits + sum(frame.bits for frame in layout.frames.values())
            assert compute_space_bound(program).evaluate_bits(sizes) == expected, (a, b, c, d, sizes)
            assert evaluate_size(parse_size(compute_space_bound(program).formula), sizes) == expected
            compared_count += 1
    assert compared_count > 300


@pytest.mark.parametrize("depth", [1, 2, 3, 20])
def test_a_helper_is_counted_only_above_frames_that_can_call_it(depth):
    program = parse_functions(format_main("f"), format_countdown("f", "f", 1, "call _, helper"), HELPER_FUNCTION)
    result = run_and_check_formula(program, depth)
    assert result.peak_bits == result.bound_bits
    peak_stack = [group.functions for group in compute_space_bound(program).find_peak_stack({"n": 9, "T": depth})]
    assert peak_stack == [("main",), ("f",), ("helper",)][: 3 if depth > 1 else 2]


@pytest.mark.parametrize("depth", [1, 2, 3, 20])
def test_a_call_that_preserves_the_measure_adds_one_frame_per_cycle(depth):
    forwarding_function = "function f\nargument t: 1..T\ndecreases t\nlocal wide: 0..n\ncall _, g, t\nreturn"
    countdown = format_countdown("g", "f", 1, "call _, helper")
    result = run_and_check_formula(
        parse_functions(format_main("f"), forwarding_function, countdown, HELPER_FUNCTION), depth
    )
    assert result.peak_bits == result.bound_bits


@pytest.mark.parametrize("depth", [1, 2, 7])
def test_bound_is_tight_when_two_functions_both_decrease_the_measure(depth):
    result = run_and_check_formula(
        parse_functions(format_main("f"), format_countdown("f", "g", 1), format_countdown("g", "f", 1)), depth
    )
    assert result.peak_bits == result.bound_bits


def test_a_cycle_that_never_decreases_its_measure_has_no_bound():
    bound = compute_space_bound(
        parse_functions(format_main("f"), format_countdown("f", "g", 0), format_countdown("g", "f", 0))
    )
    assert bound.evaluate_bits({"n": 5, "T": 3}) is None
    assert bound.formula is None
    assert "not proved to lower" in bound.failure_reasons[0].message


def test_a_function_that_is_never_called_costs_only_its_addresses():
    program = parse_functions("function main\nreturn\nfunction f\nlocal x: 0..2**n\ncall _, f\nreturn")
    assert compute_space_bound(program).formula == "2"


def test_a_diamond_chain_call_graph_has_a_short_formula():
    levels = 300
    functions = [
        f"function {side}{level}\nlocal x: 0..{size}\n"
        + (f"call _, left{level + 1}\ncall _, right{level + 1}\n" if level < levels else "")
        + "return"
        for level in range(levels + 1)
        for side, size in (("left", f"n + {level}"), ("right", "max_degree**2"))
    ]
    program = parse_functions("function main\ncall _, left0\nreturn", *functions)
    result = spacebound.check(program, "O(log(n))", n=2**20, params={"max_degree": 3})
    layout = ProgramLayout(program, {"n": 2**20, "max_degree": 3})
    assert result.bound_bits == layout.base_bits + sum(layout.frames[f"left{i}"].bits for i in range(levels + 1))
    assert len(result.bound) < 400 * levels
    assert result.ok
