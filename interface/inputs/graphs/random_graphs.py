"""Sample G(n, p), with or without a planted clique. The graph depends on the seed, not on the number of threads."""

import math
from collections.abc import Iterator
from fractions import Fraction

import attrs
import numpy as np

from spacebound.inputs.graphs import bit_matrix
from spacebound.inputs.graphs.bit_matrix import IntArray, WordArray
from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph, build_graph
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.limits import check_graph_size
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.runtime.inputs import AdjacencyMatrix


def make_bit_generator(seed: int, *spawn_key: int) -> np.random.PCG64:
    """Return a PCG64 generator. Use only its raw bits: unlike NumPy's samplers, they are stable across versions."""
    return np.random.PCG64(np.random.SeedSequence(seed, spawn_key=spawn_key))


def sample_permutation(bit_generator: np.random.PCG64, n: int) -> IntArray:
    """Permute 0..n-1 at random. Sorting keys with the index in the low bits is several times faster than `argsort`."""
    index_mask = np.uint64((1 << n.bit_length()) - 1)
    keys = bit_generator.random_raw(n)
    keys &= ~index_mask
    keys |= np.arange(n, dtype=np.uint64)
    keys.sort()
    keys &= index_mask
    return keys.view(np.int64)


def generate_gnp(n: int, p: Fraction = Fraction(1, 2), seed: int = 0) -> Graph:
    return attrs.evolve(generate_planted(n, 0, p, seed), format="gnp", planted=None)


def generate_planted(n: int, k: int, p: Fraction = Fraction(1, 2), seed: int = 0) -> Graph:
    check_graph_size(n)
    if not 0 <= k <= n:
        raise SpaceboundError(f"`k` must be from 0 to n, which is {n}")
    if not 0 <= p <= 1:
        raise SpaceboundError("`p` must be from 0 to 1")
    expected_edge_count = math.ceil(p * math.comb(n, 2))
    check_graph_size(n, expected_edge_count + math.comb(k, 2))
    clique = np.sort(sample_permutation(make_bit_generator(seed, 0), n)[:k]) if k else np.empty(0, np.int64)
    members = tuple((clique + 1).tolist())
    # The choice of sampler ignores `k`, so that `planted` is `gnp` of the same seed with a clique added.
    if p < Fraction(1, 128):
        graph = build_graph(ParsedGraph(n, _sample_sparse_edges(n, float(p), clique, seed)), "planted")
        return attrs.evolve(graph, notes=(), planted=members)
    rows = _sample_dense_matrix(n, p, seed)
    mask = np.zeros((1, rows.shape[1]), np.uint64)
    bit_matrix.set_entries(mask, np.zeros_like(clique), clique)
    for v in clique:
        rows[v] |= mask[0]
    bit_matrix.clear_diagonal(rows)
    return Graph(AdjacencyMatrix(rows), "planted", planted=members)


def _sample_bernoulli_words(bit_generator: np.random.PCG64, count: int, p: Fraction) -> WordArray:
    """Sample `count` words whose bits are 1 with probability exactly `p`.

    Each bit compares a uniform random number with `p`, one binary digit at a time.
    """
    if p == Fraction(1, 2):
        return bit_generator.random_raw(count)
    words = np.zeros(count, np.uint64)
    undecided, word_indices = ~words, np.arange(count)
    while p and len(word_indices):
        below_p = np.zeros_like(undecided)
        for _ in range(8):
            differing_bits = bit_generator.random_raw(len(word_indices)) & undecided
            undecided ^= differing_bits
            p *= 2
            if p >= 1:
                below_p |= differing_bits
                p -= 1
            if not p:
                break
        words[word_indices] |= below_p
        remaining = np.flatnonzero(undecided)
        undecided, word_indices = undecided[remaining], word_indices[remaining]
    return words


def _sample_dense_matrix(n: int, p: Fraction, seed: int) -> WordArray:
    rows = bit_matrix.allocate_matrix(n)
    last_word_mask = np.uint64(2**64 - 1 >> -n % 64)

    def sample_tile(i: int, j: int) -> None:
        upper, lower = bit_matrix.get_tile(rows, i, j), bit_matrix.get_tile(rows, j, i)
        words = _sample_bernoulli_words(make_bit_generator(seed, 1, i, j), upper.size, p).reshape(upper.shape)
        if (j + 1) * bit_matrix.TILE_SIZE >= n:
            words[:, -1] &= last_word_mask
        if i == j:
            words &= _make_upper_triangle_mask(len(upper), upper.shape[1])
        upper[:] = words
        if i == j:
            lower |= bit_matrix.transpose_block(words)[: len(lower)]
        else:
            lower[:] = bit_matrix.transpose_block(words)[: len(lower)]

    bit_matrix.for_each_upper_tile(n, sample_tile)
    return rows


def _make_upper_triangle_mask(row_count: int, word_count: int) -> WordArray:
    cleared_bit_counts = np.clip(np.arange(1, row_count + 1)[:, None] - 64 * np.arange(word_count), 0, 64)
    return np.where(
        cleared_bit_counts == 64, np.uint64(0), ~(bit_matrix.compute_column_masks(cleared_bit_counts) - np.uint64(1))
    )


def _sample_sparse_edges(n: int, p: float, clique: IntArray, seed: int) -> Iterator[EdgeBlock]:
    """Yield the edges of `clique`, then those of G(n, p) by geometric skips, in time linear in the edge count."""
    for start, stop in bit_matrix.split_row_ranges(len(clique)) if len(clique) else ():
        us, vs = np.nonzero(np.arange(start, stop)[:, None] > np.arange(len(clique)))
        yield EdgeBlock(clique[us + start], clique[vs], undirected=True)
    bit_generator, pair_count, last_index = make_bit_generator(seed, 2), math.comb(n, 2), -1
    while p and last_index < pair_count:
        uniform = ((bit_generator.random_raw(2**16) >> np.uint64(11)) + 0.5) / 2**53
        with np.errstate(over="ignore"):
            gaps = np.minimum(np.log(uniform) / math.log1p(-p), 2**62).astype(np.int64) + 1
        # The cumulative sum can overflow only after it exceeds `pair_count`.
        indices = last_index + np.cumsum(gaps)
        out_of_range = np.flatnonzero(indices >= pair_count)
        indices, last_index = (
            (indices[: out_of_range[0]], pair_count) if len(out_of_range) else (indices, int(indices[-1]))
        )
        yield EdgeBlock(*bit_matrix.decode_triangle_indices(indices), undirected=True)
