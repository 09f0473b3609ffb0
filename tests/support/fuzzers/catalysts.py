"""Fuzz programs whose globals are converted to catalysts, for the quick tests and for `make fuzz`."""

import attrs
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph, parse_ram
from support.fuzzers.programs import compare_engines
from support.generators import programs
from support.generators.listings import generate_listing
from support.generators.unstructured_listings import generate_unstructured_listing
from support.oracles.proofs import check_proofs_on_runs

from spacebound.machine.engine import execute_program
from spacebound.machine.interpreter.reference import build_initial_state
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.machine.ir.model_features import CATALYST_FILLS
from spacebound.machine.runtime.outcome import Settings


def make_globals_catalytic(random, program):
    globals_ = tuple(attrs.evolve(variable, catalytic=random.random() < 0.8) for variable in program.globals)
    return attrs.evolve(program, globals=globals_, verify_program=None)


def insert_restore_checks(random, function, catalysts):
    """Replace some `emit` instructions of `function` with `restored` checks of `catalysts`."""
    code = [
        attrs.evolve(instruction, op="restored", operands=(random.choice(catalysts).name,))
        if instruction.op == "emit" and random.random() < 0.2
        else instruction
        for instruction in function.code
    ]
    return attrs.evolve(function, code=tuple(code))


def fuzz_engines(random, optimise=False):
    """Compare the engines on a catalytic program under a random limit, with and without memoization."""
    program = make_globals_catalytic(random, compile_sb(programs.generate_program(random).source))
    if not program.catalysts:
        return ["no catalyst"]
    functions = tuple(insert_restore_checks(random, function, program.catalysts) for function in program.functions)
    program = attrs.evolve(program, functions=functions)
    assert parse_listing(format_listing(program), "fuzz.ram") == program
    return compare_engines(random, program, random.randint(1, 9), optimise)


def fuzz_against_plain_globals(random, optimise=False):
    """Compare catalysts with ordinary globals of equal initial values: only the peak and the final check differ."""
    plain_program, graph = parse_ram(generate_unstructured_listing(random)), make_random_graph(random.randint(3, 6))
    layout = make_layout(make_globals_catalytic(random, plain_program), graph)
    options = {"seed": random.randrange(9), "max_steps": 500, "max_depth": 40, "keep_state": True, "optimise": optimise}
    settings = Settings(catalyst=random.choice(CATALYST_FILLS), **options)
    initial_globals = build_initial_state(layout, settings, {}).globals
    plain_outcome = execute_program(make_layout(plain_program, graph), graph, settings, "reference", initial_globals)
    outcome = assert_engines_agree(layout, graph, catalyst=settings.catalyst, **options)
    assert (outcome.output, outcome.counts, outcome.state) == (
        plain_outcome.output,
        plain_outcome.counts,
        plain_outcome.state,
    )
    assert outcome.peak.bits == plain_outcome.peak.bits - sum(slot.bits for slot in layout.catalysts)
    if plain_outcome.trap:
        assert outcome.trap == plain_outcome.trap
        return ["trapped"]
    changed_names = [
        slot.name for slot in layout.catalysts if plain_outcome.state.globals[slot.name] != initial_globals[slot.name]
    ]
    if not changed_names:
        assert outcome.trap is None
        return ["restored"]
    assert outcome.trap.fault.kind == "catalyst" and outcome.trap.format_message().startswith(f"`{changed_names[0]}")
    return ["not restored"]


def fuzz_proofs(random):
    program = parse_listing(generate_listing(random.getrandbits(32)), "generated.ram")
    return check_proofs_on_runs(make_globals_catalytic(random, program)).keys()
