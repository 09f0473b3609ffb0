"""Fuzz trials of the provers, for `make fuzz`. Each returns coverage labels."""

from contextlib import suppress

from support.generators import programs, tight_programs
from support.generators.listings import generate_listing
from support.generators.sizes import generate_size
from support.oracles.proofs import check_proofs_on_runs

from spacebound.compiler.pipeline import compile_source
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.sizes.algebra import Algebra, Precondition
from spacebound.machine.sizes.expressions import apply, evaluate_size, log
from spacebound.machine.sizes.magnitudes import MagnitudeEstimator

# Values of n around the points where `log`, `sqrt` and `log_star` increase.
RUN_SIZES = (15, 16, 17, 25, 26, 32, 33, 64, 65, 100, 129, 256, 257, 1025)
HUGE_SIZES = (2**16, 2**16 + 1, 10**9, 2**64, 2**64 + 1, 3**200)


def fuzz_program_proofs(random):
    """Check that no proved line traps, each call fact holds, and the peak is within the bound, for n up to 1,025."""
    if random.random() < 0.3:
        return fuzz_tight_ranges(random)
    if random.random() < 0.6:
        program = parse_listing(generate_listing(random.getrandbits(32)), "random.ram")
    else:
        generate = random.choice([programs.generate_program, programs.generate_counting_program])
        program = compile_source(generate(random).source, "generated.sb")
    graphs = [(n, random.choice([0, 0.1, 0.5, 1])) for n in (random.randint(1, 14), *random.sample(RUN_SIZES, 2))]
    return list(+check_proofs_on_runs(program, graphs, max_steps=4000))


def fuzz_tight_ranges(random):
    """Check the proofs on small, mostly complete graphs, where a range that is too small by one overflows."""
    generate = random.choice(
        [
            tight_programs.generate_counting_source,
            tight_programs.generate_counting_source,
            tight_programs.generate_recursive_source,
        ]
    )
    graphs = [(1, 1), (2, 1), (3, 1), (4, 1), (7, 1), (random.randint(2, 9), 0.5), (random.randint(2, 40), 0)]
    return list(+check_proofs_on_runs(compile_source(generate(random), "tight.sb"), graphs, max_steps=4000))


def fuzz_size_algebra(random):
    """Check normal forms, comparisons and estimates at small and huge points that satisfy a random `require`."""

    def draw_size(max_depth=3):
        return generate_size(random, ["n", "k", "j"], random.randint(1, max_depth))

    requirement = apply(random.choice(["<=", "<", "!=", "or"]), draw_size(2), draw_size(2))
    ranges = [
        Precondition.from_range("n", 0, None),
        Precondition.from_range("k", 0, "n"),
        Precondition.from_range("j", -3, "k"),
    ]
    algebra, points = Algebra([*ranges, Precondition(requirement)]), []
    # Sample points refute false claims early, which would hide an unsound inference.
    algebra._samples = []
    for n in (*range(6), *random.sample(RUN_SIZES, 3), *random.sample(HUGE_SIZES, 2)):
        for k in {0, n, random.randint(0, n)}:
            point = {"n": n, "k": k, "j": random.choice([-3, -1, 0, k, random.randint(0, k)])}
            with suppress(SpaceboundError):
                points += [point] if evaluate_size(requirement, point) else []
    magnitudes, labels = MagnitudeEstimator(algebra, 24), set()
    for _ in range(20):
        a, b = draw_size(), draw_size()
        simplified, is_proved = algebra.simplify_size(a), algebra.prove_at_most(a, b)
        upper_bound, log_upper_bound = (
            magnitudes.bound_magnitude(a).to_size(),
            magnitudes.bound_log_magnitude(a).to_size(),
        )
        for point in points:
            with suppress(SpaceboundError):
                value, case = evaluate_size(a, point), (str(a), str(b), str(requirement), point)
                assert evaluate_size(simplified, point) == value, case
                assert not is_proved or value <= evaluate_size(b, point), case
                assert log(abs(value)) <= evaluate_size(log_upper_bound, point), case
                assert abs(value) <= evaluate_size(upper_bound, point), case
                labels.add("proved" if is_proved else "not proved")
    return labels
