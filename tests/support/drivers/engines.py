"""Run one program on every engine, and assert that the outcomes are equal."""

import numpy as np

from spacebound.compiler.pipeline import compile_source
from spacebound.machine.engine import build_layout, execute_program
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.jit.options import DEFAULT_JIT_OPTIONS
from spacebound.machine.runtime.inputs import AdjacencyLists, AdjacencyMatrix, count_words_for_bits
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.runtime.size_binding import bind_parameters, compute_input_sizes


def parse_ram(text):
    return parse_listing("spacebound ram 1\n" + text, "test.ram")


def compile_sb(text):
    return compile_source(text, "test.sb")


def make_random_graph(n, seed=0, density=0.5, directed=False, dense=True):
    arcs = np.random.default_rng(seed).random((n, n)) < density
    if not directed:
        arcs = np.triu(arcs) | np.triu(arcs).T
    np.fill_diagonal(arcs, False)
    if not dense:
        offsets = np.concatenate([[0], arcs.sum(axis=1).cumsum()])
        return AdjacencyLists(offsets, (arcs.nonzero()[1] + 1).astype(np.int32), directed)
    padded = np.pad(arcs, ((0, 0), (0, 64 * count_words_for_bits(n) - n)))
    return AdjacencyMatrix(np.packbits(padded, axis=1, bitorder="little").view(np.uint64), directed)


def make_layout(program, graph, **params):
    return build_layout(program, bind_parameters(program, compute_input_sizes(program, graph), params))


def assert_engines_agree(layout, graph, expected=None, jit_options=DEFAULT_JIT_OPTIONS, **settings):
    """Assert that the native outcome, with and without memoization, equals the reference outcome, and return it."""
    expected = expected or execute_program(layout, graph, Settings(**settings), "reference")
    outcome = execute_program(layout, graph, Settings(**settings), "native", jit_options=jit_options)
    assert outcome == expected, f"{settings}\n{jit_options}\nnative    {outcome}\nreference {expected}"
    # With no memo table in use, `summaries=False` would run the same code again.
    if outcome.host_stats.get("tables"):
        unmemoized = execute_program(
            layout, graph, Settings(**settings, summaries=False), "native", jit_options=jit_options
        )
        assert unmemoized == expected, f"{settings}\n{jit_options}"
    return outcome
