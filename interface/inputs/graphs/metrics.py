"""Mixing metrics: the conductance of a graph's parts and the spectral gap of its lazy random walk.

D is the maximum degree. The lazy walk moves to each neighbour with probability 1 / (2D), and otherwise stays.
"""

import math
from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import NDArray
lazy from scipy.linalg import eigvalsh_tridiagonal

from spacebound.inputs.graphs import bit_matrix
from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.iterators import iterate_entries
from spacebound.inputs.graphs.limits import check_memory
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.runtime.inputs import AdjacencyLists, AdjacencyMatrix, GraphInput

type Vector = NDArray[np.float64]

_MAX_DENSE_SOLVER_SIZE = 512
_MAX_LANCZOS_STEPS = 3000
# The budget of array reads for the Lanczos iteration. A gap below `_SMALL_GAP_THRESHOLD` gets a quarter of it.
_MAX_ENTRY_READS = 2**32
_SMALL_GAP_THRESHOLD = 1e-3
# The iteration has converged if 20% more steps lower the estimate by less than this fraction.
_CONVERGENCE_TOLERANCE = 1e-3
_ZERO_TOLERANCE = 1e-11


@attrs.frozen
class SpectralGap:
    """A numerical estimate, not a proof. `value` approaches the gap from above, and has converged if `settled`."""

    value: float
    settled: bool

    def __str__(self) -> str:
        return f"{'' if self.settled else 'at most '}{self.value:.3g}"


@attrs.frozen
class ConductanceInterval:
    """Bounds on an inner conductance: `low` from the estimated spectral gap, and `high` from a sweep cut."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:.3g} to {self.high:.3g}"


def compute_conductances(graph: Graph) -> tuple[float, ...]:
    """Return, for each part S of `graph`, the number of edges that leave S divided by D |S|. Empty without parts."""
    if graph.parts is None:
        return ()
    sizes = np.bincount(graph.parts)
    cut_sizes = np.zeros_like(sizes)
    for us, vs in iterate_entries(graph.input):
        np.add.at(cut_sizes, graph.parts[us[graph.parts[us] != graph.parts[vs]]], 1)
    return tuple((cut_sizes / (max(1, int(graph.input.degrees.max())) * sizes)).tolist())


def compute_spectral_gap(graph: Graph, part: int | None = None) -> SpectralGap:
    """Return 1 minus the walk's second eigenvalue. With `part`, steps that would leave that part become self-loops."""
    return measure_mixing(graph, part)[0]


def measure_mixing(graph: Graph, part: int | None = None) -> tuple[SpectralGap, ConductanceInterval]:
    """Return the spectral gap, and the inner conductance: the minimum over sets of at most half the vertices."""
    if graph.input.directed:
        raise SpaceboundError("the spectral gap is defined here for undirected graphs only")
    adjacency = graph.input if part is None else _build_induced_subgraph(graph, part)
    disconnected = SpectralGap(0.0, settled=True), ConductanceInterval(0.0, 0.0)
    if not adjacency.degrees.all():
        return disconnected
    solve_eigenpair = _solve_dense_eigenpair if adjacency.n <= _MAX_DENSE_SOLVER_SIZE else _solve_lanczos_eigenpair
    second_eigenvalue, vector, converged = solve_eigenpair(adjacency)
    if second_eigenvalue <= _ZERO_TOLERANCE:
        return disconnected
    max_degree = int(graph.input.degrees.max())
    gap, cut_conductance = second_eigenvalue / (2 * max_degree), _compute_sweep_cut(adjacency, vector) / max_degree
    # By Cheeger's inequality no set's conductance is below the gap. An unconverged estimate gives no such bound.
    lower_bound = min(gap, cut_conductance) if converged else 0.0
    return SpectralGap(gap, converged), ConductanceInterval(lower_bound, cut_conductance)


def _compute_sweep_cut(adjacency: GraphInput, vector: Vector) -> float:
    """Return the minimum of cut size / size of the smaller side, over the prefixes of the order by `vector`."""
    n, order = adjacency.n, np.argsort(vector)
    rank, earlier_neighbor_counts = np.empty(n, np.int32), np.zeros(n, np.int64)
    rank[order] = np.arange(n)
    if isinstance(adjacency, AdjacencyMatrix):
        for start, stop in bit_matrix.split_row_ranges(n, 2**18):
            is_earlier = bit_matrix.unpack_rows(adjacency.rows[start:stop], n) & (rank < rank[start:stop, None])
            earlier_neighbor_counts[start:stop] = np.bitwise_count(np.packbits(is_earlier, axis=1)).sum(axis=1)
    else:
        is_earlier = rank.take(adjacency.targets - 1) < np.repeat(rank, adjacency.degrees)
        earlier_neighbor_counts += np.add.reduceat(is_earlier, adjacency.offsets[:-1], dtype=np.int32)
    # As a vertex changes sides, its edges to later vertices join the cut and those to earlier ones leave it.
    cut_deltas = (adjacency.degrees - 2 * earlier_neighbor_counts)[order]
    sizes = np.arange(1, n)
    return float((np.cumsum(cut_deltas)[:-1] / np.minimum(sizes, n - sizes)).min())


def _build_induced_subgraph(graph: Graph, part: int) -> AdjacencyLists:
    if graph.parts is None or not (is_in_part := graph.parts == part).any():
        raise SpaceboundError(f"the graph has no part {part}")
    vertex_numbers = np.cumsum(is_in_part, dtype=np.int32)
    degrees, targets = np.zeros(vertex_numbers[-1] + 1, np.int64), []
    for us, vs in iterate_entries(graph.input):
        is_internal = is_in_part[us] & is_in_part[vs]
        np.add.at(degrees, vertex_numbers[us[is_internal]], 1)
        targets.append(vertex_numbers[vs[is_internal]])
    return AdjacencyLists(np.cumsum(degrees), np.concatenate(targets))


def _make_laplacian_operator(adjacency: GraphInput) -> tuple[Callable[[Vector], Vector], int]:
    """Return a function that multiplies by the Laplacian, and its number of reads. No vertex may be isolated."""
    n, degrees = adjacency.n, adjacency.degrees.astype(np.float64)
    if isinstance(adjacency, AdjacencyMatrix) and degrees.sum() > 2**22:
        rows = [adjacency.rows[start:stop] for start, stop in bit_matrix.split_row_ranges(n, 2**16)]
        return (
            lambda x: degrees * x - np.concatenate([bit_matrix.unpack_rows(block, n) @ x for block in rows]),
            n * n // 8,
        )
    block_operators = [_make_neighbor_sum_operator(us - us[0], vs) for us, vs in iterate_entries(adjacency)]

    def apply_laplacian(x: Vector) -> Vector:
        padded = np.append(x, 0)
        return np.asarray(degrees * x - np.concatenate([sum_neighbors(padded) for sum_neighbors in block_operators]))

    return apply_laplacian, int(degrees.sum())


def _make_neighbor_sum_operator(us: IntArray, vs: IntArray) -> Callable[[Vector], Vector]:
    """Return a function that sums a vector over the neighbours `vs` of each of the consecutive vertices `us`.

    If the degrees are similar, it uses a padded neighbour table (ELLPACK format), which is twice as fast.
    """
    degrees = np.bincount(us)
    starts = np.cumsum(degrees) - degrees
    if degrees.max() * len(degrees) > 1.5 * len(us):
        return lambda x: np.add.reduceat(x.take(vs, mode="clip"), starts)
    # A padding index is clipped to the last element of the vector, which is zero.
    table = np.full((degrees.max(), len(degrees)), 2**31)
    table[np.arange(len(us)) - starts[us], us] = vs
    return lambda x: np.asarray(x.take(table, mode="clip").sum(axis=0))


def _solve_dense_eigenpair(adjacency: GraphInput) -> tuple[float, Vector, bool]:
    laplacian = np.diag(adjacency.degrees.astype(np.float64))
    for us, vs in iterate_entries(adjacency):
        laplacian[us, vs] = -1
    values, vectors = np.linalg.eigh(laplacian)
    return float(values[1]), vectors[:, 1], True


def _solve_lanczos_eigenpair(adjacency: GraphInput) -> tuple[float, Vector, bool]:
    """Return (eigenvalue, eigenvector, converged) for the Laplacian's minimum eigenvalue on vectors of mean 0.

    The Lanczos method approaches it from above. SciPy's solvers take several times as long, and ARPACK returns nothing
    until it converges.
    """
    (apply_laplacian, entry_count), n = _make_laplacian_operator(adjacency), adjacency.n
    current, previous = np.random.default_rng(0).standard_normal(n), np.zeros(n)
    current -= current.mean()
    current /= np.linalg.norm(current)
    basis, alphas, betas = [], [], [0.0]
    eigenvalue, checkpoint = math.inf, 20
    while True:
        basis.append(current.astype(np.float32))
        residual = apply_laplacian(current)
        previous *= betas[-1]
        residual -= previous
        alphas.append(float(residual @ current))
        residual -= np.multiply(current, alphas[-1], out=previous)
        # Rounding errors reintroduce a component of the constant vector, whose eigenvalue 0 would dominate.
        residual -= residual.mean()
        betas.append(float(np.linalg.norm(residual)))
        if (is_exact := betas[-1] < 1e-9) or len(alphas) == checkpoint:
            previous_eigenvalue, eigenvalue = eigenvalue, _compute_min_eigenvalue(alphas, betas[1:-1])
            converged = (
                is_exact
                or eigenvalue < _ZERO_TOLERANCE
                or previous_eigenvalue - eigenvalue < _CONVERGENCE_TOLERANCE * eigenvalue
            )
            checkpoint += max(10, checkpoint // 5)
            is_small_gap = eigenvalue < 2 * adjacency.degrees.max() * _SMALL_GAP_THRESHOLD
            entry_reads = checkpoint * (entry_count + 6 * n) * (4 if is_small_gap else 1)
            if converged or checkpoint > _MAX_LANCZOS_STEPS or entry_reads > _MAX_ENTRY_READS:
                weights = _compute_eigenvector(alphas, betas[1:], eigenvalue)
                return eigenvalue, np.asarray(sum(map(np.multiply, weights, basis, strict=True))), converged
            check_memory(4 * n * checkpoint, "measuring the spectral gap")
        residual *= 1 / betas[-1]
        previous, current = current, residual


def _compute_min_eigenvalue(diagonal: list[float], off_diagonal: list[float]) -> float:
    """Return the minimum eigenvalue of a symmetric tridiagonal matrix. A small one avoids importing SciPy."""
    if len(diagonal) <= 2 * _MAX_DENSE_SOLVER_SIZE:
        return float(np.linalg.eigvalsh(np.diag(diagonal) + np.diag(off_diagonal, -1))[0])

    return float(eigvalsh_tridiagonal(diagonal, off_diagonal, select="i", select_range=(0, 0))[0])


def _compute_eigenvector(diagonal: list[float], off_diagonal: list[float], eigenvalue: float) -> list[float]:
    """Return the eigenvector of a tridiagonal matrix for `eigenvalue`, by the three-term recurrence run backwards.

    The entries grow in that direction, so the recurrence is numerically stable.
    """
    entries = [0.0, 1.0]
    for i in range(len(diagonal) - 1, 0, -1):
        entries.append(((eigenvalue - diagonal[i]) * entries[-1] - off_diagonal[i] * entries[-2]) / off_diagonal[i - 1])
    max_magnitude = max(map(abs, entries))
    return [entry / max_magnitude for entry in entries[:0:-1]]
