"""The clique algorithms in NumPy, with every set stored. Each takes a boolean matrix and numbers vertices from 0."""

from fractions import Fraction
from math import comb, isqrt

import networkx as nx
import numpy as np

from spacebound.machine.runtime.randomness import compute_tape_cell, derive_stream_key


def is_clique(matrix, members):
    return matrix[np.ix_(members, members)].sum() == 2 * comb(len(members), 2)


def run_edge_count_test(matrix, k):
    return int(matrix.sum()) // 2 >= Fraction(comb(len(matrix), 2), 2) + Fraction(comb(k, 2), 4)


def find_cliques(matrix, size):
    """Yield the `size` smallest vertices, sorted, of each maximal clique with at least `size` vertices."""
    return (sorted(clique)[:size] for clique in nx.find_cliques(nx.from_numpy_array(matrix)) if len(clique) >= size)


def induce_on_non_neighbours(matrix, v):
    others = np.setdiff1d(np.flatnonzero(~matrix[v]), [v])
    return matrix[np.ix_(others, others)]


def recover_degree(matrix, k):
    return np.flatnonzero(matrix.sum(axis=1) >= (len(matrix) - 1) / 2 + (k - 1) / 4)


def recover_edge_count(matrix, k):
    return [v for v in range(len(matrix)) if not run_edge_count_test(induce_on_non_neighbours(matrix, v), k // 2)]


def recover_exhaustive(matrix, k):
    return min(find_cliques(matrix, k), default=[])


def recover_reduction(matrix, k):
    size = 3 * int(np.ceil(np.log2(len(matrix))))
    return [v for v in range(len(matrix)) if not any(find_cliques(induce_on_non_neighbours(matrix, v), size))]


def recover_removal(matrix, k):
    remaining, deleted = list(range(len(matrix))), []
    while (degrees := matrix[np.ix_(remaining, remaining)].sum(axis=1)).min() < len(remaining) - 1:
        deleted.append(remaining.pop(degrees.argmin()))
    for v in reversed(deleted):
        if matrix[v, remaining].all():
            remaining.append(v)
    return sorted(remaining)


def sharpen(matrix, k):
    def select_top(size):
        return scores >= np.sort(scores)[-size]

    scores = 2 * matrix.sum(axis=0)
    for r in range(1, 20):
        if is_clique(matrix, np.flatnonzero(select_top(k))):
            break
        members = select_top(max(k, len(matrix) // comb(r + 2, 2)))
        scores = 2 * matrix[members].sum(axis=0) + members + scores // 8
    return np.flatnonzero(select_top(k))


def ceil_log2(n):
    return (n - 1).bit_length()


def select_top_scores(scores, size):
    return scores >= np.sort(scores)[-size]


def sharpen_anchored(matrix, k):
    n, degrees = len(matrix), matrix.sum(axis=0)
    for anchor in np.argsort(-degrees, kind="stable")[: select_top_scores(degrees, min(n, 64)).sum()]:
        anchor_neighbours = matrix[anchor]
        scores = 2 * matrix[anchor_neighbours].sum(axis=0) * anchor_neighbours
        for r in range(1, 17):
            top_vertices = np.union1d(np.flatnonzero(select_top_scores(scores, k - 1)), [anchor])
            if is_clique(matrix, top_vertices):
                return top_vertices
            members = select_top_scores(scores, max(k - 1, n // ((r + 1) * (r + 2))))
            scores = (2 * matrix[members].sum(axis=0) + members + scores // 8) * anchor_neighbours
    return []


def complete_from_core(matrix, k, candidates):
    core = candidates & select_top_scores(
        matrix[candidates].sum(axis=0) * candidates, max(1, ceil_log2(len(matrix)) // 2)
    )
    common_neighbours = (matrix | np.eye(len(matrix), dtype=bool))[core].all(axis=0)
    return np.flatnonzero(select_top_scores(matrix[common_neighbours].sum(axis=0) * common_neighbours, k))


def recover_sampling(matrix, k, rounds=None, seed=0):
    n, key = len(matrix), derive_stream_key(seed, "tape")
    candidates = np.ones(n, bool)
    for t in range(rounds or max(1, ceil_log2(n) // 5)):
        sample = candidates & np.array([compute_tape_cell(key, t * n + v + 1, 10000) < 3728 for v in range(n)])
        size = sample.sum()
        candidates &= ~sample & (matrix[sample].sum(axis=0) >= size / 2 + 0.72 * np.sqrt(size) / 2)
    return complete_from_core(matrix, k, candidates)


def recover_one_round(matrix, k):
    half = len(matrix) // 2
    candidates = matrix[:half].sum(axis=0) >= half / 2 + k / 8
    candidates[:half] = False
    return complete_from_core(matrix, k, candidates)


def make_sign_matrix(matrix):
    return np.where(matrix, 1, -1) + np.eye(len(matrix), dtype=np.int64)


def compute_leading_eigenvector(matrix):
    n, b = len(matrix), make_sign_matrix(matrix)
    x = np.full(n, n)
    for _ in range(2 * ceil_log2(n) + 1):
        product = b @ x
        x = n * product // max(1, abs(product).max())
    return x


def recover_spectral(matrix, k):
    top_vertices = select_top_scores(abs(compute_leading_eigenvector(matrix)), k)
    return np.flatnonzero(matrix[top_vertices].sum(axis=0) >= 3 * k / 4)


recover_spectral_stored = recover_spectral


def detect_spectral(matrix, k):
    n, x = len(matrix), compute_leading_eigenvector(matrix)
    return x @ make_sign_matrix(matrix) @ x / (x @ x) > (2 * np.sqrt(n) + k + n / k) / 2


def recover_messages(matrix, k):
    """Run message passing with the whole matrix stored: `messages[u, v]` is the message from u to v."""

    def compute_weight(evidence):
        return np.clip(8 + 8 * evidence // norm, 0, 48) ** 3

    n, messages, squared_norm = len(matrix), make_sign_matrix(matrix), len(matrix)
    for _ in range(ceil_log2(n) + 1):
        beliefs, norm = messages.sum(axis=0), isqrt(max(1, squared_norm) - 1) + 1
        top_vertices = select_top_scores(np.clip(n * beliefs // norm, 0, n * n), k)
        for _ in range(2):
            top_vertices = select_top_scores(2 * matrix[top_vertices].sum(axis=0) + top_vertices, k)
        if is_clique(matrix, np.flatnonzero(top_vertices)):
            break
        messages = make_sign_matrix(matrix) * compute_weight(beliefs[:, None] - messages.T)
        squared_norm = int((compute_weight(beliefs) ** 2).sum())
    return np.flatnonzero(top_vertices)
