"""Accelerated step counts are exact: resumed from any work tape, the reference reaches the native engine's state."""

import random

import pytest
from support.drivers.commands import write_file
from support.drivers.tracing import ALL_FEATURES_PROGRAM, CLIQUE_RECOVERY_ARGUMENTS

import spacebound
from spacebound.api.run import prepare_request
from spacebound.machine.interpreter.reference import ReferenceInterpreter
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.runtime.state import pack_state, unpack_state


def audit_steps(program, graph, params, step, step_count=10_000):
    request = prepare_request(program, graph, params)
    before, after = (spacebound.state(program, graph, params, at_step=at_step) for at_step in (step, step + step_count))
    assert before.step == step
    resumed_state = unpack_state(request.layout, before.tape)
    settings = Settings(max_steps=step_count, keep_state=True)
    outcome = ReferenceInterpreter(
        request.layout, request.loaded_input.input, settings, resumed_state, {"coin": before.coins_read}
    ).run_to_completion()
    assert pack_state(request.layout, outcome.state) == after.tape
    assert (step + outcome.counts["steps"], outcome.counts["coin"]) == (after.step, after.coins_read)
    assert before.output + outcome.output == after.output
    assert {kind: count + outcome.counts[kind] for kind, count in before.queries.items()} == after.queries
    return before, after


@pytest.fixture(scope="module")
def clique_recovery():
    program, spec, params = CLIQUE_RECOVERY_ARGUMENTS
    graph = spacebound.generate(spec)
    return program, graph, params, spacebound.run(program, graph, params, verify=False).steps


def test_engines_agree_at_step_ten_to_the_eighteenth(clique_recovery):
    before, after = audit_steps(*clique_recovery[:3], 10**18)
    assert after.step == 10**18 + 10_000 and before.tape != after.tape


@pytest.mark.parametrize("seed", range(6))
def test_engines_agree_at_random_steps_of_clique_recovery(clique_recovery, seed):
    *run_arguments, steps = clique_recovery
    rng = random.Random(seed)
    audit_steps(*run_arguments, rng.randrange(steps if seed % 2 else 10 ** rng.randrange(5, 18)))


def test_engines_agree_on_the_last_steps_of_clique_recovery(clique_recovery):
    *run_arguments, steps = clique_recovery
    _, after = audit_steps(*run_arguments, steps - 5000)
    assert (after.status, after.step) == ("halted", steps)


def test_engines_agree_at_random_steps_of_a_randomized_program(tmp_path):
    program, graph = write_file(tmp_path, ALL_FEATURES_PROGRAM), spacebound.generate("gnp:n=300,seed=1")
    steps = spacebound.run(program, graph).steps
    for step in random.Random(0).sample(range(steps), 5):
        audit_steps(program, graph, {}, step, 1000)
