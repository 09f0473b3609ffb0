"""Fuzz the Turing back end: a program and its machine must agree, with the cell count within the bound."""

import re
from functools import lru_cache

from support.drivers.engines import compile_sb, make_layout, make_random_graph, parse_ram
from support.generators import programs, sequences
from support.generators.guessing_programs import generate_guessing_program
from support.generators.sizes import generate_size
from support.generators.unstructured_listings import generate_unstructured_listing

from spacebound.compiler.turing.backend import compile_to_turing
from spacebound.compiler.turing.encoding import decode_output, encode_input
from spacebound.machine.engine import execute_program
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.machine.ir.model_features import get_model_features
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.runtime.size_binding import compute_input_sizes
from spacebound.machine.sizes.expressions import format_size
from spacebound.machine.turing.engine import execute_machine
from spacebound.proof.cell_bound import compute_cell_bound

MAX_STEPS = 5000
MAX_MOVES = 10**8

_compile_cached = lru_cache(maxsize=1)(compile_to_turing)


def check_simulation(program, input_data, seed=0, with_bound=True, **params):
    """Assert equal output, verdict and coin count, or the same kind of trap at the same line. Return labels."""
    if "tape" in get_model_features(program) or program.catalysts:
        return ["not translated"]
    try:
        layout = make_layout(program, input_data, **params)
        expected = execute_program(
            layout, input_data, Settings(seed=seed, max_steps=MAX_STEPS, max_depth=40), "reference"
        )
    except SpaceboundError:
        return ["refused"]
    if expected.trap and expected.trap.fault.kind in ("steps", "depth", "space"):
        return ["too long"]
    machine, sizes = _compile_cached(program)
    word = encode_input(program, layout.sizes, input_data)
    actual = execute_machine(machine, [word], Settings(seed=seed, max_steps=MAX_MOVES, timeout=10))
    # The machine's search has more branches than the RAM's.
    if actual.trap and actual.trap.fault.kind in ("space", "time") and "guess" in get_model_features(program):
        return ["too long"]
    assert bool(actual.trap) == bool(expected.trap), (actual.trap, expected.trap)
    # A search may report another branch.
    if "guess" not in get_model_features(program):
        assert decode_output(actual.final_configuration.tapes[-1].text) == (expected.output, expected.output_tags)
        if expected.trap:
            assert actual.trap.fault.kind == expected.trap.fault.kind
            assert (
                machine.states[actual.final_configuration.state].origin.place
                == layout.code[expected.trap.stack[-1]][1].location
            )
        else:
            assert actual.final_configuration.coin_count == expected.counts["coin"]
    if not expected.trap:
        assert actual.accepted == expected.accepted
    labels = [expected.trap.fault.kind if expected.trap else "halted"]
    if with_bound and not (bound := compute_cell_bound(program, sizes)).failure_reasons:
        assert actual.peak_configuration.cell_count <= bound.evaluate_bits(
            {**compute_input_sizes(program, input_data, *bound.required_sizes), **layout.sizes}
        )
        labels.append("within the bound")
    return labels


def _generate_graph(random, min_vertices=1, max_vertices=6):
    return make_random_graph(
        random.randint(min_vertices, max_vertices), random.randrange(100), directed=random.random() < 0.3
    )


def _replace_tape_instructions(text):
    """Replace `tape`, which the back end does not translate, with `xor`, which also has two operands."""
    return re.sub(r"\btape ", "xor ", text)


def _compile_without_tape(text):
    return parse_listing(_replace_tape_instructions(format_listing(compile_sb(text))), "generated.ram")


def fuzz_general_program(random, **options):
    return check_simulation(
        _compile_without_tape(programs.generate_program(random).source),
        _generate_graph(random),
        random.randrange(9),
        **options,
    )


def fuzz_unstructured_listing(random, **options):
    return check_simulation(
        parse_ram(_replace_tape_instructions(generate_unstructured_listing(random))),
        _generate_graph(random, 3),
        random.randrange(9),
        **options,
    )


def fuzz_sequence_program(random, **options):
    if random.random() < 0.5:
        program = _compile_without_tape(sequences.generate_program(random).source)
    else:
        program = parse_listing(
            sequences.convert_listing(random, _replace_tape_instructions(generate_unstructured_listing(random))),
            "wild.ram",
        )
    n = random.choice([0, 1, 2, 5, 9])
    return check_simulation(program, sequences.generate_input(random, program, n, (n + 1) // 2), **options)


def fuzz_guessing_program(random, **options):
    return check_simulation(compile_sb(generate_guessing_program(random)), _generate_graph(random, 1, 3), **options)


def fuzz_size_computation(random, **options):
    """Emit a random size. A register starts at its lower bound, so the machine has to compute that size."""
    size = format_size(generate_size(random, ["n", "k", "max_degree"], 3))
    program = parse_ram(f"param k: -50..5000\nfunction main\nlocal x: {size}..{size}\nemit x, int\nreturn\n")
    return check_simulation(
        program, _generate_graph(random, 1, 12), k=random.choice([-7, -1, 0, 1, 2, 17, 256, 4097]), **options
    )
