"""Check runs against the proved bounds on steps, queries and passes."""

from collections import Counter

from support.drivers.engines import make_random_graph
from support.generators import programs
from support.generators.listings import generate_listing
from support.generators.looping_programs import generate_looping_program

from spacebound.api.library import compile_text
from spacebound.machine.engine import build_layout, execute_program
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.instructions import COST_COUNTERS
from spacebound.machine.ir.model_features import get_model_features
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.runtime.size_binding import bind_parameters
from spacebound.proof.checker.prover import Backend
from spacebound.proof.costs import COST_KINDS, compute_cost_bounds, is_expected_cost

# The maximum number of steps that `random` takes per coin of a draw.
_STEPS_PER_COIN = 10


def check_cost_bounds(program, machine_input, params, backends=Backend.ELIMINATION_AND_SMT, max_steps=3000):
    """Assert that a run is within the proved cost bounds, and return counts of the bounds that it exercised.

    A bound also holds for a run that traps or reaches `max_steps`.
    """
    input_sizes = {
        name: size.compute_value(machine_input) for name, size in get_input_model(program.input).sizes.items()
    }
    parameter_names = {parameter.name for parameter in program.parameters}
    guesses = (Guess(1, 1),) * max_steps if "guess" in get_model_features(program) else None
    try:
        declared_params = {name: params[name] for name in parameter_names & params.keys()}
        layout = build_layout(program, bind_parameters(program, input_sizes, declared_params))
        settings = Settings(max_steps=max_steps, guesses=guesses)
        counts = execute_program(layout, machine_input, settings, "reference").counts
    except SpaceboundError:
        return Counter()
    measured = Counter({"time": counts["steps"]})
    for name, counter in COST_COUNTERS.items():
        measured[counter.group] += counts[name]
    if is_expected_cost(program, "time"):
        measured["time"] -= _STEPS_PER_COIN * counts["coin"]
    coverage = Counter()
    for kind in COST_KINDS:
        bound = compute_cost_bounds(program, backends).evaluate_bound(kind, {**input_sizes, **layout.sizes})
        if bound is not None:
            assert measured[kind] <= bound, (kind, measured[kind], bound, layout.sizes)
            coverage[kind] += bound > 0
            coverage[f"{kind} within half"] += bound < 2 * measured[kind]
    return coverage


def check_cost_bounds_on_graphs(program, sizes, backends=Backend.ELIMINATION_AND_SMT):
    coverage = Counter()
    for n in sizes:
        for k, density in ((1, 1), (n, 0.5)):
            coverage += check_cost_bounds(program, make_random_graph(n, k, density), {"k": k}, backends)
    return coverage


def fuzz_cost_bounds(random):
    """For `make fuzz`: no run exceeds a bound on its steps, queries or passes."""
    selector, backends = random.random(), random.choice([Backend.ELIMINATION, Backend.ELIMINATION_AND_SMT])
    if selector < 0.6:
        program = compile_text(generate_looping_program(random), "looping.sb")
    elif selector < 0.9:
        program = compile_text(generate_listing(random.getrandbits(32)), "random.ram")
    else:
        generate_program = random.choice([programs.generate_program, programs.generate_counting_program])
        program = compile_text(generate_program(random).source, "generated.sb")
    sizes = 1, 2, 3, random.randint(4, 9), random.randint(15, 70)
    return list(check_cost_bounds_on_graphs(program, sizes, backends))
