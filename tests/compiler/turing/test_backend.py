"""A program and its compiled Turing machine agree, and the machine stays within its bound in cells."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from support.drivers.engines import compile_sb, make_random_graph, parse_ram
from support.fuzzers import turing
from support.fuzzers.turing import check_simulation

from spacebound.compiler.turing.backend import compile_to_turing
from spacebound.compiler.turing.instructions import OPCODE_HANDLERS
from spacebound.compiler.turing.tapes import decode_numeral, encode_numeral
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.instructions import COMPARISON_OPCODES, OPCODES
from spacebound.machine.runtime.inputs import SequenceInput

GRAPH = make_random_graph(5, seed=2, directed=True)
HALTED_WITHIN_BOUND = ["halted", "within the bound"]
VALUES = [-9, -4, -1, 0, 1, 2, 3, 8, 13]


def test_numerals_round_trip():
    assert [encode_numeral(value) for value in (0, 1, 6, -1, -2, -6)] == ["", "1", "011", "-", "0-", "010-"]
    assert all(decode_numeral(encode_numeral(value)) == value for value in (*range(-70, 70), 10**5000, -(10**5000)))


@pytest.mark.parametrize(
    "op", ["add", "sub", "mul", "div", "mod", "shl", "shr", "and", "or", "xor", *COMPARISON_OPCODES]
)
def test_arithmetic_on_locals_globals_and_literals(op):
    declarations = "param a: -20..20\nparam b: -20..20\nglobal g: -20..20\nglobal h: -20..20\n"
    prologue = "function main\nlocal x: -20..20\nlocal y: -20..20\nlocal d: -5000..5000\n"
    prologue += "input x, a\ninput y, b\ninput g, a\ninput h, b\n"
    pairs = ["x, 2", "x, 3", "g, 7", "x, y", "g, y", "x, h", "g, h", "-6, y", "5, h", "x, -5"]
    program = parse_ram(
        declarations + prologue + "".join(f"{op} d, {pair}\nemit d, int\n" for pair in pairs) + "return\n"
    )
    for a, b in zip(VALUES * 2, [*VALUES[::-1], *VALUES[2:], *VALUES[:2]], strict=True):
        assert "within the bound" in check_simulation(program, GRAPH, a=a, b=b)


def test_a_shift_that_cannot_fit_traps_before_it_fills_the_tape():
    program = parse_ram("param b: 0..2**80\nfunction main\nlocal x: 0..2**80\ninput x, b\nshl x, 1, x\nreturn\n")
    assert check_simulation(program, GRAPH, b=2**80) == ["overflow", "within the bound"]
    assert check_simulation(program, GRAPH, b=80) == HALTED_WITHIN_BOUND


@pytest.mark.parametrize(
    "size", ["log(k)", "sqrt(k)", "log_star(k)", "k ** 3", "(k % 3 - 1) ** (2**40 + k)", "2**200 // k"]
)
def test_the_machine_computes_its_sizes(size):
    program = parse_ram(f"param k: -9..10**9\nfunction main\nlocal x: {size}..{size}\nemit x, int\nreturn\n")
    for k in (-3, 1, 2, 3, 4, 5, 16, 17, 65537):
        assert check_simulation(program, GRAPH, k=k) == HALTED_WITHIN_BOUND


def test_passed_arrays_are_found_through_any_chain_of_calls():
    program = compile_sb("""
var shared: array[1..n] of -9..99

def bump(a: array[1..n] of -9..99, i: 1..n):
    a[i] += i

def descend(a: array[1..n] of -9..99, depth: 0..n) decreases depth:
    var own: array[1..n] of -9..99
    bump(a, 1 + depth % n)
    if depth > 0:
        descend(a, depth - 1)
        descend(own, depth // 3)
    emit own[1], a[1], a[2]

def main():
    var first: array[1..n] of -9..99
    descend(first, 4)
    descend(shared, 3)
    emit sum(first), sum(shared)
""")
    assert check_simulation(program, GRAPH) == HALTED_WITHIN_BOUND


def test_more_registers_than_marks_and_many_calls_of_one_function():
    names = [f"r{number}" for number in range(20)]
    lines = [f"    var {name}: -99..99 = twice({number - 9})" for number, name in enumerate(names)]
    lines += [f"    emit {a} - {b}" for a, b in zip(names, reversed(names), strict=True)]
    program = compile_sb("def twice(x: -9..10) -> -18..20:\n    return 2 * x\ndef main():\n" + "\n".join(lines) + "\n")
    assert check_simulation(program, GRAPH) == HALTED_WITHIN_BOUND


def test_zero_width_cells_are_within_the_bound():
    text = "global a: array[1..40 * n] of 0..0\nglobal none: array[1..0] of 0..n\nfunction main\nreturn\n"
    assert check_simulation(parse_ram(text), GRAPH) == HALTED_WITHIN_BOUND


def test_every_graph_query_is_simulated():
    program = compile_sb("""
def main():
    emit max_degree
    for u in vertices:
        emit degree(u), edge(u, n)
        for i in -1..n:
            emit neighbor(u, i)
""")
    assert all(
        check_simulation(program, graph) == HALTED_WITHIN_BOUND
        for graph in (GRAPH, make_random_graph(1), make_random_graph(4, density=1))
    )


def test_a_stream_of_edges():
    program = compile_sb(
        "input e: stream of edges\ndef main():\n    emit n, edge_count\n    for u, v in e:\n        emit v, u\n"
    )
    assert check_simulation(program, SequenceInput(np.array([1, 2, 3, 1]), n=5)) == HALTED_WITHIN_BOUND


def test_a_word_may_contain_the_parameter_delimiters():
    program = compile_sb(
        'input w: word of "#,é"\nparam k: 0..9\ndef main():\n    for c in reversed(w):\n        emit c, k\n'
    )
    for length in (0, 1, 3):
        for word in itertools.product(map(ord, "#,é"), repeat=length):
            assert check_simulation(program, SequenceInput(np.array(word, np.int64)), k=length) == HALTED_WITHIN_BOUND


def test_every_value_can_be_guessed_and_no_other():
    text = "param k: -20..20\ndef main():\n    if guess(-5..9) == k:\n        accept\n    reject\n"
    for k in (-8, -6, -5, -1, 0, 1, 7, 8, 9, 10, 15):
        assert check_simulation(compile_sb(text), GRAPH, k=k) == HALTED_WITHIN_BOUND


@pytest.mark.parametrize(
    ("fuzzer_name", "seed_count"),
    [
        ("fuzz_size_computation", 40),
        ("fuzz_unstructured_listing", 12),
        ("fuzz_general_program", 4),
        ("fuzz_sequence_program", 4),
        ("fuzz_guessing_program", 6),
    ],
)
@pytest.mark.generated
def test_generated_programs_agree_with_their_machines(fuzzer_name, seed_count):
    outcome_counts = Counter(
        outcome for seed in range(seed_count) for outcome in getattr(turing, fuzzer_name)(random.Random(seed))
    )
    assert outcome_counts["halted"]
    assert outcome_counts["within the bound"]


def test_the_alphabet_is_fixed_and_every_state_has_its_line():
    machine = compile_to_turing(compile_sb("def main():\n    emit n**2 // 3\n    emit coin()\n")).machine
    assert set(machine.alphabet) <= set("□01-,abcdefgh#$v")
    assert {state.origin.place.line for state in machine.states} == {1, 2, 3}


def test_unsupported_features_are_rejected_by_name():
    assert OPCODES.keys() - OPCODE_HANDLERS.keys() == {"tape", "restored"}
    with pytest.raises(SpaceboundError, match=r"test.sb:2: .* `tape`"):
        compile_to_turing(compile_sb("def main():\n    emit tape(1, 1..6)\n"))
    with pytest.raises(SpaceboundError, match=r"test.sb:1: .* catalyst, such as `R`"):
        compile_to_turing(compile_sb("catalytic R: array[1..n] of 0..1\ndef main():\n    emit R[1]\n"))
