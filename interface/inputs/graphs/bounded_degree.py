"""Graphs of bounded degree whose cluster structure is known: random clusters, the cycle and the torus."""

import math
from fractions import Fraction

import attrs
import numpy as np
from numpy.typing import NDArray

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.builder import EdgeBlock, ParsedGraph, build_graph
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.limits import check_graph_size, check_memory
from spacebound.inputs.graphs.random_graphs import make_bit_generator, sample_permutation
from spacebound.machine.errors import SpaceboundError

_MAX_REPAIR_ITERATIONS = 10_000


def _build_undirected_graph(name: str, n: int, us: IntArray, vs: IntArray) -> Graph:
    return build_graph(ParsedGraph(n, [EdgeBlock(us, vs, undirected=True)]), name)


def generate_cycle(n: int) -> Graph:
    if n < 3:
        raise SpaceboundError("`n` must be at least 3 for a cycle")
    check_graph_size(n, n)
    us = np.arange(n)
    return _build_undirected_graph("cycle", n, us, np.roll(us, -1))


def generate_torus(n: int) -> Graph:
    """Generate a torus on `n` vertices whose grid is as close to square as the divisors of `n` allow."""
    check_graph_size(n, 2 * n)
    height = next((side for side in range(math.isqrt(n), 2, -1) if n % side == 0), None)
    if height is None:
        square = max(3, math.isqrt(n) + 1) ** 2
        raise SpaceboundError(f"`n` must be a product of two sides of 3 or more, such as {square}")
    grid = np.arange(n).reshape(height, -1)
    successors = np.concatenate([np.roll(grid, -1, axis).ravel() for axis in (0, 1)])
    return _build_undirected_graph("torus", n, np.tile(grid.ravel(), 2), successors)


def generate_regular(n: int, d: int = 8, seed: int = 0) -> Graph:
    check_graph_size(n)
    if n * d % 2:
        raise SpaceboundError("no graph has an odd degree at an odd number of vertices; change `n` or `d`")
    return attrs.evolve(generate_clusters(n, 1, d, Fraction(0), seed=seed), format="regular")


def generate_clusters(
    n: int,
    c: int | None = None,
    d: int = 8,
    cross: Fraction = Fraction(1, 200),
    sizes: tuple[Fraction, ...] = (),
    seed: int = 0,
) -> Graph:
    """Generate random `d`-regular clusters. Degree-preserving swaps make a fraction `cross` of the edges cross."""
    check_graph_size(n)
    check_memory(48 * n * (min(d, n) + 1), f"a graph of {n:,} vertices of that degree")
    cluster_sizes = _compute_cluster_sizes(n, c, sizes)
    if not 0 <= d < cluster_sizes.min():
        raise SpaceboundError(f"`d` must be from 0 to {cluster_sizes.min() - 1}, below the smallest cluster's size")
    if not 0 <= cross <= 1:
        raise SpaceboundError("`cross` is a fraction of the edges, and must be from 0 to 1")
    bit_generator = make_bit_generator(seed, 3)
    starts = np.cumsum(cluster_sizes) - cluster_sizes
    edges = np.concatenate(
        [
            _sample_regular_edges(bit_generator, int(size), d) + start
            for size, start in zip(cluster_sizes, starts, strict=True)
        ]
    )
    cluster_ids = np.repeat(np.arange(len(cluster_sizes), dtype=np.int32), cluster_sizes)
    if len(cluster_sizes) > 1:
        _swap_in_cross_edges(bit_generator, edges, cluster_ids, round(cross * len(edges) / 2))
    # Shuffle, so that a vertex's number is independent of its cluster.
    permutation = sample_permutation(bit_generator, n)
    parts = np.empty_like(cluster_ids)
    parts[permutation] = cluster_ids
    return attrs.evolve(
        _build_undirected_graph("clusters", n, permutation[edges[:, 0]], permutation[edges[:, 1]]), parts=parts
    )


def _compute_cluster_sizes(n: int, c: int | None, shares: tuple[Fraction, ...]) -> IntArray:
    if not shares:
        c = 2 if c is None else c
        if not 1 <= c <= n:
            raise SpaceboundError(f"`c` must be from 1 to n, which is {n}")
        return np.diff(np.arange(c + 1) * n // c)
    if c not in (None, len(shares)) or min(shares) <= 0:
        raise SpaceboundError("`sizes` needs one positive share for each cluster, as in c=2,sizes=95:5")
    total = sum(shares)
    counts = np.diff([0, *(n * share // total for share in np.cumsum(np.array(shares, object)))])
    if counts.min() == 0:
        raise SpaceboundError("`sizes` leaves a cluster without vertices")
    return counts


def _sample_regular_edges(bit_generator: np.random.PCG64, n: int, d: int) -> IntArray:
    """Sample the edges of a simple `d`-regular graph. If `n * d` is odd, one vertex has degree `d - 1`."""
    if 2 * d > n:
        # Repair swaps rarely succeed in a dense graph, so sample its complement.
        is_excluded = np.tri(n, dtype=np.bool_)
        complement_edges = (
            _sample_regular_edges(bit_generator, n, n - 1 - d)
            if n * d % 2 == 0
            else _sample_configuration_model(bit_generator, n, n - 1 - d, 1)
        )
        is_excluded[complement_edges.min(axis=1), complement_edges.max(axis=1)] = True
        return np.argwhere(~is_excluded)
    return _sample_configuration_model(bit_generator, n, d, -(n * d % 2))


def _sample_configuration_model(bit_generator: np.random.PCG64, n: int, d: int, extra_stubs: int) -> IntArray:
    """Sample a simple graph by the configuration model, and repair self-loops and parallel edges by edge swaps.

    Each vertex has `d` stubs, and the last has `d + extra_stubs`. A swap turns (1, 1), (2, 3) into (1, 3), (1, 2).
    """
    edges = np.minimum(sample_permutation(bit_generator, n * d + extra_stubs) // max(d, 1), n - 1).reshape(-1, 2)
    for _ in range(_MAX_REPAIR_ITERATIONS):
        keys = _encode_edge_keys(edges[:, 0], edges[:, 1])
        sorted_keys = np.sort(keys)
        duplicate_keys = sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]]
        candidate_indices = np.flatnonzero(np.isin(keys >> 32, duplicate_keys >> 32))
        first_occurrences = candidate_indices[np.unique(keys[candidate_indices], return_index=True)[1]]
        duplicate_indices = np.setdiff1d(candidate_indices, first_occurrences)
        invalid_indices = np.union1d(duplicate_indices, np.flatnonzero(edges[:, 0] == edges[:, 1]))
        if not len(invalid_indices):
            return edges
        # Swaps that share an edge are discarded, so most edges must be in no swap.
        order = sample_permutation(bit_generator, len(invalid_indices))
        invalid_indices = invalid_indices[order[: len(edges) // 8 + 1]]
        partners = (bit_generator.random_raw(len(invalid_indices)) % np.uint64(len(edges))).astype(np.int64)
        if len(edges) > 100:
            # In a tiny graph this check may reject every swap, so it is skipped there.
            is_valid_swap = _are_new_edges(sorted_keys, edges[invalid_indices, 0], edges[partners, 1])
            is_valid_swap &= _are_new_edges(sorted_keys, edges[partners, 0], edges[invalid_indices, 1])
            invalid_indices, partners = invalid_indices[is_valid_swap], partners[is_valid_swap]
        swap_indices, counts = np.unique(np.concatenate([invalid_indices, partners]), return_counts=True)
        is_disjoint = ~np.isin(partners, swap_indices[counts > 1]) & ~np.isin(invalid_indices, swap_indices[counts > 1])
        invalid_indices, partners = invalid_indices[is_disjoint], partners[is_disjoint]
        edges[invalid_indices, 1], edges[partners, 1] = edges[partners, 1], edges[invalid_indices, 1]
        edges[partners] = edges[partners, ::-1]
    raise SpaceboundError(f"found no simple graph of degree {d} on {n} vertices; try another seed")


def _encode_edge_keys(us: IntArray, vs: IntArray) -> IntArray:
    keys: IntArray = np.minimum(us, vs) << 32 | np.maximum(us, vs)
    return keys


def _are_new_edges(sorted_keys: IntArray, us: IntArray, vs: IntArray) -> NDArray[np.bool_]:
    keys = _encode_edge_keys(us, vs)
    is_new: NDArray[np.bool_] = (sorted_keys[sorted_keys.searchsorted(keys) % len(sorted_keys)] != keys) & (us != vs)
    return is_new


def _swap_in_cross_edges(
    bit_generator: np.random.PCG64, edges: IntArray, cluster_ids: NDArray[np.int32], swap_count: int
) -> None:
    """Apply `swap_count` swaps to `edges`. Each turns internal edges of two clusters into two crossing edges."""
    internal_indices = np.arange(len(edges))
    cross_keys = np.array([-1])
    stall_count = 0
    while swap_count:
        if stall_count == 100 or len(internal_indices) < 2:
            raise SpaceboundError("`cross` asks for more crossing edges than these clusters can have")
        order = sample_permutation(bit_generator, len(internal_indices))
        first, second = internal_indices[order[: len(internal_indices) // 2 * 2]].reshape(2, -1)
        cross_pairs = np.flatnonzero(cluster_ids[edges[first, 0]] != cluster_ids[edges[second, 0]])[:swap_count]
        first, second = first[cross_pairs], second[cross_pairs]
        new_keys = np.stack(
            [_encode_edge_keys(edges[first, 0], edges[second, 1]), _encode_edge_keys(edges[second, 0], edges[first, 1])]
        )
        keys, counts = np.unique(np.append(cross_keys, new_keys), return_counts=True)
        is_new = ~np.isin(new_keys, keys[counts > 1]).any(axis=0)
        first, second = first[is_new], second[is_new]
        edges[first, 1], edges[second, 1] = edges[second, 1], edges[first, 1]
        cross_keys = np.append(cross_keys, new_keys[:, is_new])
        is_internal = cluster_ids[edges[internal_indices, 0]] == cluster_ids[edges[internal_indices, 1]]
        internal_indices = internal_indices[is_internal]
        swap_count -= len(first)
        stall_count = 0 if len(first) else stall_count + 1
