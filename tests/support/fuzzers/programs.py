"""Differential fuzz trials of the engines, for the quick tests and `make fuzz`. Each returns coverage labels."""

import re
from random import Random
from unittest import mock

from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph, parse_ram
from support.generators import programs
from support.generators.memo_programs import generate_memo_source
from support.generators.reduction_loops import generate_matvec_source, generate_reduction_source
from support.generators.scalar_programs import generate_scalar_source
from support.generators.unstructured_listings import generate_unstructured_listing

from spacebound.machine.engine import execute_program
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.machine.jit.loader import code_cache, tiering
from spacebound.machine.jit.options import JitOptions
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.sizes.expressions import evaluate_exact, format_size
from spacebound.machine.sizes.parser import parse_size

# Small programs trigger the JIT's rarer optimizations only with these thresholds lowered.
STRESS_OPTIONS = {
    "counter_flush_threshold": 5,
    "safepoint_interval_steps": 9,
    "min_memoized_steps": 1,
    "min_column_sum_vertices": 1,
    "column_sum_vector_words": 2,
    "use_hardware_division": False,
    "min_row_prefetch_vertices": 1,
    "max_fixed_length_counter_words": 1,
    "min_pooled_cost_words": 1,
    "min_vectorized_trip_count": 1,
    "max_direct_table_entries": 1,
    "memo_capacity_words": 200,
    "min_thrashing_repeats": 2,
    "max_adjacency_list_vertices": 1,
    "max_searched_list_length": 1,
    "min_matvec_vertices": 1,
    "min_dense_table_prefetch_vertices": 1,
    "deferred_peak_reentry_threshold": -(10**9),
    "min_dense_table_calls": 0,
    "max_inline_cost_bits": 4,
    "dense_table_fill_fraction": 0.3,
    "max_guard_failures_per_vertex": 0,
}
MUTATION_TOKENS = [
    *"()[]{}:,.=-+*/%<>#\"'\\\t\n\r\0é_",
    "..",
    "**",
    "0",
    "1",
    "n",
    "2**2**2**n",
    "9" * 30,
    "if",
    "main",
    "  ",
]


def draw_jit_options(random, **overrides):
    """Return `JitOptions` in which each of the `STRESS_OPTIONS` is set with probability 1/2."""
    selected_options = {name: value for name, value in STRESS_OPTIONS.items() if random.random() < 0.5}
    return JitOptions(**selected_options | overrides)


def compare_engines(random, program, n, optimise, max_steps=20_000, **jit_overrides):
    """Assert that the reference interpreter agrees with native code, both with and without memoization.

    The step, space or depth limit is drawn at random, using the measurements of a first reference run.
    """
    graph = make_random_graph(
        n, random.randrange(100), random.choice([0.1, 0.5, 0.9]), random.random() < 0.3, random.random() < 0.6
    )
    layout = make_layout(program, graph)
    settings = {"seed": random.randrange(9), "max_depth": 40, "optimise": optimise}
    reference_outcome = execute_program(layout, graph, Settings(**settings, max_steps=max_steps), "reference")
    limit = "steps" if random.random() < 0.5 else random.choice(["none", "none", "none", "state", "bits", "depth"])
    step_count = reference_outcome.counts["steps"]
    if limit == "steps" or step_count == max_steps:
        # A limit that is never reached changes the code too.
        is_unreachable = step_count < max_steps and random.random() < 0.2
        settings["max_steps"] = 10 ** random.choice([12, 30]) if is_unreachable else random.randint(0, step_count)
        settings["keep_state"] = random.random() < 0.7
    if limit == "state":
        settings["keep_state"] = True
    elif limit == "bits":
        settings["max_bits"] = reference_outcome.peak.bits - random.choice([0, 1, 1, 9])
    elif limit == "depth":
        settings["max_depth"] = random.randint(0, 3)
    expected = reference_outcome if limit == "none" and "max_steps" not in settings else None
    outcome = assert_engines_agree(layout, graph, expected, draw_jit_options(random, **jit_overrides), **settings)
    status = outcome.trap.fault.kind if outcome.trap else "halted"
    labels = [
        status,
        *(
            f"{status} with {optimization}"
            for optimization in ("skips", "tables", "sheets", "products")
            if outcome.host_stats.get(optimization)
        ),
    ]
    labels += ["reruns"] * bool(outcome.host_stats.get("reruns"))
    labels += [] if outcome.host_stats.get("compiled", 1) else ["kept code"]
    return labels + [name for name, used in [("optimised", optimise), ("step limit", "max_steps" in settings)] if used]


def fuzz_general_program(random, optimise=False):
    return compare_engines(random, compile_sb(programs.generate_program(random).source), random.randint(1, 9), optimise)


def fuzz_counting_program(random, optimise=False):
    n = random.choice([random.randint(2, 30), random.randint(62, 70), random.randint(126, 135)])
    return compare_engines(random, compile_sb(programs.generate_counting_program(random).source), n, optimise)


def fuzz_reduction_program(random, optimise=False):
    n = random.choice(
        [random.randint(32, 45), random.randint(62, 70), random.randint(62, 70), random.randint(126, 135)]
    )
    return compare_engines(random, compile_sb(generate_reduction_source(random)), n, optimise, max_steps=40_000)


def fuzz_matvec_program(random, optimise=False):
    n = random.choice([random.randint(32, 45), random.randint(62, 70)])
    return compare_engines(
        random, compile_sb(generate_matvec_source(random)), n, optimise, max_steps=60_000, min_matvec_vertices=1
    )


def fuzz_dense_memo_program(random, optimise=False):
    n, recursion_depth = random.choice(
        [(random.randint(3, 7), 3), (random.randint(5, 14), 2), (random.randint(30, 70), 1)]
    )
    program = compile_sb(generate_memo_source(random, recursion_depth))
    return compare_engines(random, program, n, optimise, max_steps=40_000, min_dense_table_calls=0)


def fuzz_long_dense_memo_program(random, optimise=False):
    """Compare native code with and without dense memo tables, on runs too long for the reference interpreter."""
    n, density = random.choice([(random.randint(20, 140), 0.5), (random.randint(60, 400), 0.04)])
    graph = make_random_graph(n, random.randrange(100), density, random.random() < 0.3, random.random() < 0.4)
    layout = make_layout(compile_sb(generate_memo_source(random, random.choice([6, 20, 40, 40]))), graph)

    def run_native(jit_options, **settings):
        return execute_program(
            layout, graph, Settings(optimise=optimise, **settings), "native", jit_options=jit_options
        )

    no_dense_tables = JitOptions(min_dense_table_calls=2**62)
    expected, settings = run_native(no_dense_tables), {}
    if random.random() < 0.4:
        settings = {"max_steps": random.randint(0, expected.counts["steps"])}
        expected = run_native(no_dense_tables, **settings)
    capacity_words = random.choice([2**15, 2**24, 2**24])
    jit_options = draw_jit_options(random, min_dense_table_calls=0, memo_capacity_words=capacity_words)
    actual = run_native(jit_options, **settings)
    assert actual == expected, f"{settings}\n{jit_options}\nwith dense memo tables: {actual}\nwithout: {expected}"
    return [
        "sheets" if actual.host_stats["sheets"] else "no sheets",
        "long" if actual.counts["steps"] > 2**64 else "short",
    ]


def fuzz_scalar_program(random, optimise=False):
    return compare_engines(
        random, compile_sb(generate_scalar_source(random)), random.randint(2, 7), optimise, max_steps=5000
    )


def fuzz_resized_program(random, optimise=False):
    """Run one program at four sizes, so that size-generic code is compiled or loaded from the cache."""
    generate = random.choice([programs.generate_program, programs.generate_counting_program])
    program, settings_seed = compile_sb(generate(random).source), random.getrandbits(32)
    sizes = random.sample(range(5, 12) if generate is programs.generate_program else range(33, 64), 4)
    if generate is programs.generate_counting_program and random.random() < 0.5:
        program = compile_sb(generate_reduction_source(random))
    # The same `settings_seed` gives the same settings at each size, so the LLVM IR modules can share a template.
    return [label for n in sizes for label in compare_engines(Random(settings_seed), program, n, optimise)]


def fuzz_partly_optimised_program(random, optimise=False):
    def instrument_random_functions(ir_text, hot_functions, original=tiering.instrument_cold_functions):
        return original(ir_text, {name for name in re.findall(r"@([\w.]+)\(", ir_text) if random.random() < 0.2})

    def compile_without_hot_functions(
        cache, hot_functions, allow_size_generic, original=code_cache.CodeCache.compile_optimised
    ):
        return original(cache, frozenset(), allow_size_generic)

    with (
        mock.patch.object(tiering, "instrument_cold_functions", instrument_random_functions),
        mock.patch.object(code_cache.CodeCache, "compile_optimised", compile_without_hot_functions),
    ):
        return random.choice([fuzz_general_program, fuzz_counting_program])(random, optimise=True)


def fuzz_unstructured_listing(random, optimise=False):
    return compare_engines(
        random, parse_ram(generate_unstructured_listing(random)), random.randint(3, 6), optimise, max_steps=500
    )


def mutate_text(random, text):
    tokens = re.findall(r"[\w%]+|\s+|.", text)
    nonblank_tokens = [token for token in tokens if token.strip()]
    for _ in range(random.choice([1, 1, 2, 5])):
        index = random.randrange(len(tokens))
        similar_tokens = [
            token for token in nonblank_tokens if token[0].isdigit() == tokens[index][:1].isdigit()
        ] or nonblank_tokens
        tokens[index] = random.choice(
            [
                "",
                random.choice(MUTATION_TOKENS),
                tokens[index] + random.choice(MUTATION_TOKENS),
                *[random.choice(similar_tokens)] * 3,
            ]
        )
    return "".join(tokens)


def _compare_engines_if_valid(random, load_program):
    try:
        return compare_engines(random, load_program(), random.randint(2, 6), optimise=False, max_steps=2000)
    except SpaceboundError:
        return ["refused"]


def fuzz_mutated_source(random):
    return _compare_engines_if_valid(
        random, lambda: compile_sb(mutate_text(random, programs.generate_program(random).source))
    )


def fuzz_mutated_listing(random):
    program = (
        compile_sb(programs.generate_program(random).source)
        if random.random() < 0.3
        else parse_ram(generate_unstructured_listing(random))
    )
    text = re.sub(r" +#.*", "", format_listing(program))
    assert parse_listing(text, "fuzz.ram") == program
    return _compare_engines_if_valid(random, lambda: parse_listing(mutate_text(random, text), "fuzz.ram"))


def fuzz_mutated_expression(random):
    text = mutate_text(
        random, "1.25 * sqrt(n) - max(-k, 2) ** (log(n) % 3) // log_star(n / 3) < 7 and not (n - 1 == k or k)"
    )
    try:
        size = parse_size(text, fractions=True)
        value = evaluate_exact(size, {"n": 100, "k": 7})
    except SpaceboundError:
        return ["refused"]
    assert evaluate_exact(parse_size(format_size(size), fractions=True), {"n": 100, "k": 7}) == value
    return ["evaluated"]
