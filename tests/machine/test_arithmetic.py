"""Every arithmetic instruction matches Python, at every width at which the native engine changes its algorithm."""

import operator
import random

import pytest
from support.drivers.engines import assert_engines_agree, make_layout, make_random_graph, parse_ram

from spacebound.machine.engine import ENGINES, execute_program
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime.outcome import Settings

OPERATIONS = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "mod", "eq", "lt", "ge")},
    "div": operator.floordiv,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "shr": operator.rshift,
}
CASE_COUNT = 400


def generate_operand(rng, bits, signed):
    """Return a random integer with long runs of equal bits, to exercise carries and long division's corrections."""
    value = 0
    for _ in range(bits // 16 + 1):
        value = value << 16 | rng.choice([0, 0, 0xFFFF, 0xFFFF, 0x8000, 0x7FFF, 1, rng.getrandbits(16)])
    value %= 2 ** rng.choice([bits, bits, rng.randint(1, bits)])
    return ~value if signed and rng.random() < 0.5 else value


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(
    "widths", [(32, 31), (63, 63), (64, 64), (128, 64), (190, 20), (192, 63), (127, 127), (700, 300), (60, 900)]
)
def test_instructions_equal_python(widths, signed):
    options = JitOptions(use_hardware_division=widths != (192, 63))
    rng = random.Random(repr(widths))
    a_range, b_range = (f"{-(2**bits) if signed else 0}..{2**bits - 1}" for bits in widths)
    body = "".join(f"{op} r, a, {'s' if op.startswith('sh') else 'b'}\nemit r, int\n" for op in OPERATIONS)
    program = parse_ram(f"""
        global left: array[1..{CASE_COUNT}] of {a_range}
        global right: array[1..{CASE_COUNT}] of {b_range}
        function main
        local i: 1..{CASE_COUNT}
        local a: {a_range}
        local b: {b_range}
        local s: 0..199
        local r: -2**1100..2**1100
        local done: 0..1
        head: load a, left, i
        load b, right, i
        mod s, i, 200
        {body}
        ge done, i, {CASE_COUNT}
        jnz done, end
        add i, i, 1
        jump head
        end: return
    """)
    pairs = [
        (generate_operand(rng, widths[0], signed), generate_operand(rng, widths[1], signed) or 1)
        for _ in range(CASE_COUNT)
    ]
    pairs[0] = (-(2 ** widths[0]), -1) if signed else (2 ** widths[0] - 1, 2 ** widths[1] - 1)
    expected = [
        int(operation(a, i % 200 if op.startswith("sh") else b))
        for i, (a, b) in enumerate(pairs, 1)
        for op, operation in OPERATIONS.items()
    ]
    initial_globals = {
        name: dict(enumerate(operands))
        for name, operands in zip(("left", "right"), zip(*pairs, strict=True), strict=True)
    }
    graph = make_random_graph(1)
    for engine in ENGINES:
        outcome = execute_program(
            make_layout(program, graph), graph, Settings(), engine, initial_globals, jit_options=options
        )
        assert outcome.output == expected


@pytest.mark.parametrize("bits", [62, 63, 64, 65, 128, 700])
def test_wide_cells_of_the_random_tape_cover_their_range(bits):
    tape_reads = "".join(
        f"tape x, {2**i}, {count}\nemit x, int\n" for i in range(0, 140, 7) for count in (2**bits, "c")
    )
    program = parse_ram(
        f"function main\nlocal x: 0..2**701\nlocal c: 0..2**900\nmove c, {2**bits + 1}\n{tape_reads}return\n"
    )
    graph = make_random_graph(1)
    cells = assert_engines_agree(make_layout(program, graph), graph).output
    assert min(cells) < 2 ** (bits - 2) < 3 * 2 ** (bits - 2) < max(cells) <= 2**bits


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("bits", [7, 31, 32, 44, 62, 63, 100])
def test_division_by_a_constant_is_exact_to_the_ends_of_the_range(bits, signed):
    lo, hi = -(2**bits) * signed, 2**bits - 1
    divisors = [3, 7, 10, 641, 2**19 + 1, 2**20 - 1, 2**31 - 1, 2**32 + 1, 10**18, 2**63 - 1, hi - 1, hi, hi + 2]
    # An imprecise reciprocal first gives a wrong quotient just below a large multiple of the divisor.
    boundary_values = [endpoint // d * d + offset for d in divisors for endpoint in (lo + d, hi) for offset in (-1, 0)]
    values = [lo, hi, *(value for value in boundary_values if lo <= value <= hi)]
    body = "".join(f"{op} r, a, {d}\nemit r, int\n" for d in divisors for op in ("div", "mod"))
    calls = "".join(f"call _, divide, {value}\n" for value in values)
    divide = f"function divide\nargument a: {lo}..{hi}\nlocal r: -2**101..2**101\n{body}return\n"
    program = parse_ram(f"function main\n{calls}return\n{divide}")
    graph = make_random_graph(1)
    expected = [result for value in values for d in divisors for result in divmod(value, d)]
    assert execute_program(make_layout(program, graph), graph, Settings()).output == expected


def test_zero_divided_by_a_wide_register_is_zero():
    graph = make_random_graph(1)
    program = parse_ram(
        "function main\nlocal b: 1..2**40\nlocal d: 0..9\ndiv d, 0, b\nmod d, d, b\nemit d, int\nreturn\n"
    )
    assert assert_engines_agree(make_layout(program, graph), graph).output == [0]
