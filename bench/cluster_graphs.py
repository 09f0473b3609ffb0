"""Irregular networkx graphs with a known number of clusters, and their spectral gaps."""

import random
from collections.abc import Callable
from itertools import pairwise

import networkx as nx
import numpy as np
from scipy.sparse.linalg import eigsh

from spacebound.inputs.graphs import Graph

# Maps a seed to a graph.
type GraphFactory = Callable[[int], nx.Graph]


def make_block_model(sizes: list[int], internal_degree: float | list[float], external_degree: float) -> GraphFactory:
    """A stochastic block model. The degrees are a vertex's mean numbers of neighbours in its block and outside it."""
    degrees = internal_degree if isinstance(internal_degree, list) else [internal_degree] * len(sizes)
    cross_probability = external_degree * sum(sizes) / max(1, sum(size * (sum(sizes) - size) for size in sizes))

    def generate_graph(seed: int) -> nx.Graph:
        rng = random.Random(seed)
        subgraphs = [nx.fast_gnp_random_graph(size, d / size, rng) for size, d in zip(sizes, degrees, strict=True)]
        graph = nx.disjoint_union_all(subgraphs)
        vertex_blocks = [index for index, size in enumerate(sizes) for _ in range(size)]
        graph.add_edges_from(
            (u, v)
            for u, v in nx.fast_gnp_random_graph(len(vertex_blocks), cross_probability, rng).edges
            if vertex_blocks[u] != vertex_blocks[v]
        )
        return graph

    return generate_graph


def make_barabasi_albert(n: int, m: int) -> GraphFactory:
    return lambda seed: nx.barabasi_albert_graph(n, m, seed)


def make_holme_kim(n: int, m: int, triangle_probability: float) -> GraphFactory:
    return lambda seed: nx.powerlaw_cluster_graph(n, m, triangle_probability, seed)


def make_chung_lu(n: int, exponent: float, mean_degree: float) -> GraphFactory:
    weights = [(1 + v) ** (-1 / (exponent - 1)) for v in range(n)]
    scale = mean_degree * n / sum(weights)
    return lambda seed: nx.expected_degree_graph([scale * weight for weight in weights], seed, selfloops=False)


def make_lfr(n: int, cluster_count: int, mean_degree: int, mu: float) -> GraphFactory:
    """The LFR benchmark. networkx rounds external degrees, so at a small `mu` they are 0 for low-degree vertices."""

    def generate_graph(seed: int) -> nx.Graph:
        for attempt in range(100 * seed, 100 * seed + 100):
            size_limits = {"min_community": 2 * n // (3 * cluster_count), "max_community": 3 * n // (2 * cluster_count)}
            try:
                graph = nx.LFR_benchmark_graph(
                    n, 2.5, 1.5, mu, mean_degree, max_degree=10 * mean_degree, seed=attempt, **size_limits
                )
            except nx.ExceededMaxIterations:
                continue
            if len({min(graph.nodes[v]["community"]) for v in graph}) == cluster_count:
                return nx.Graph(list(graph.edges))
        raise ValueError(f"networkx generated no LFR graph with {cluster_count} clusters in 100 attempts")

    return generate_graph


def chain_graphs(edge_count: int, *factories: GraphFactory) -> GraphFactory:
    """The disjoint union of the graphs of `factories`, with `edge_count` random edges from each to the next."""

    def generate_graph(seed: int) -> nx.Graph:
        rng, subgraphs = random.Random(seed), [factory(10 * seed + index) for index, factory in enumerate(factories)]
        graph, left_offset = nx.disjoint_union_all(subgraphs), 0
        for left, right in pairwise(subgraphs):
            right_offset = left_offset + len(left)
            graph.add_edges_from(
                (rng.randrange(left_offset, right_offset), right_offset + rng.randrange(len(right)))
                for _ in range(edge_count)
            )
            left_offset = right_offset
        return graph

    return generate_graph


def add_isolated_vertices(count: int, factory: GraphFactory) -> GraphFactory:
    return lambda seed: nx.disjoint_union(factory(seed), nx.empty_graph(count))


def add_hub(degree: int, factory: GraphFactory) -> GraphFactory:
    def generate_graph(seed: int) -> nx.Graph:
        graph = factory(seed)
        hub = len(graph)
        graph.add_edges_from((hub, v) for v in random.Random(seed).sample(range(hub), degree))
        return graph

    return generate_graph


# The number of clusters, and the graph factory.
WELL_CLUSTERED: dict[str, tuple[int, GraphFactory]] = {
    "blocks, 20 inside and 0.1 outside": (3, make_block_model([3000] * 3, 20, 0.1)),
    "Barabási-Albert, m = 3": (1, make_barabasi_albert(10000, 3)),
    "two of those, 100 edges between": (
        2,
        chain_graphs(100, make_barabasi_albert(5000, 3), make_barabasi_albert(5000, 3)),
    ),
    "blocks, 4 inside and 0.02 outside": (3, make_block_model([1000] * 3, 4, 0.02)),
    "blocks, 25 inside and 1 outside": (4, make_block_model([60] * 4, 25, 1)),
    "blocks of 1:2:3:4, 10 inside and 0.1 outside": (4, make_block_model([600, 1200, 1800, 2400], 10, 0.1)),
    "blocks with 5, 15 and 60 inside, 0.1 outside": (3, make_block_model([1000] * 3, [5, 15, 60], 0.1)),
    "blocks, and 40% isolated vertices": (2, add_isolated_vertices(2000, make_block_model([1500] * 2, 8, 0.08))),
    "blocks, and a hub joined to a tenth": (2, add_hub(400, make_block_model([2000] * 2, 10, 0.05))),
    "a hub joined to all of G(n, 6/n)": (1, add_hub(4000, make_block_model([4000], 6, 0))),
    "Barabási-Albert, m = 2": (1, make_barabasi_albert(1000, 2)),
    "the same with m = 2, 4 and 8, in a row": (
        3,
        chain_graphs(20, make_barabasi_albert(1500, 2), make_barabasi_albert(800, 4), make_barabasi_albert(2000, 8)),
    ),
    "Chung-Lu, exponent 2.1, mean 6": (1, make_chung_lu(8000, 2.1, 6)),
    "three Chung-Lu, exponent 2.8, mean 6": (3, chain_graphs(30, *[make_chung_lu(1500, 2.8, 6)] * 3)),
    "two Holme-Kim, m = 4": (2, chain_graphs(40, *[make_holme_kim(1500, 4, 0.5)] * 2)),
    "LFR, mean 12, mu = 0.02": (4, make_lfr(4000, 4, 12, 0.02)),
    "LFR, mean 20, mu = 0.03": (8, make_lfr(2000, 8, 20, 0.03)),
}
HARD: dict[str, tuple[int, GraphFactory]] = {
    "blocks, 20 inside and 1 outside": (3, make_block_model([1000] * 3, 20, 1)),
    "blocks, 20 inside and 2 outside": (3, make_block_model([1000] * 3, 20, 2)),
    "LFR, mean 20, mu = 0.05": (5, make_lfr(1000, 5, 20, 0.05)),
    "LFR, mean 20, mu = 0.1": (5, make_lfr(1000, 5, 20, 0.1)),
    "G(n, 2/n)": (1, make_block_model([4000], 2, 0)),
    "Watts-Strogatz, 6 neighbours, 5% rewired": (1, lambda seed: nx.watts_strogatz_graph(4000, 6, 0.05, seed)),
}


def compute_smallest_gaps(graph: Graph) -> tuple[float, list[float]]:
    """Return the largest component's fraction of the vertices, and 1 minus eigenvalues 2 to 5 of its lazy walk."""
    networkx_graph = nx.from_dict_of_lists({v: graph.input.neighbors(v).tolist() for v in range(1, graph.n + 1)})
    largest_component = networkx_graph.subgraph(max(nx.connected_components(networkx_graph), key=len))
    laplacian = nx.normalized_laplacian_matrix(largest_component)
    eigenvalues = eigsh(laplacian, 5, sigma=-0.001, return_eigenvectors=False)
    return len(largest_component) / graph.n, (np.sort(eigenvalues)[1:] / 2).tolist()
