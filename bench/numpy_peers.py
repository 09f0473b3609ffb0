"""NumPy baselines of the library's algorithms: unmetered, on packed rows, and cache-blocked. Each returns the output.

`count_edges_into` is a pass of AND and `bitwise_count` over the matrix. `count_edges_from` gets the same counts from
the rows of `members`, by symmetry, with carry-save adders: it is faster when the set is small.
"""

from collections.abc import Callable

import numpy as np

from spacebound.machine.sizes.expressions import log, log_star, sqrt

BLOCK_WORDS = 2**15
type EdgeCounter = Callable[[np.ndarray, np.ndarray], np.ndarray]


def pack_bits(members: np.ndarray) -> np.ndarray:
    return np.packbits(np.pad(members, (0, -len(members) % 64)), bitorder="little").view(np.uint64)


def unpack_bits(words: np.ndarray, n: int) -> np.ndarray:
    return np.unpackbits(words.view(np.uint8), axis=-1, count=n, bitorder="little")


def sum_bytes(counts: np.ndarray) -> int:
    """Sum the bytes of `counts`, each at most 64, three words at a time."""
    flat = counts.reshape(-1)
    tail_start = len(flat) // 24 * 24
    lanes = flat[:tail_start].view(np.uint64).reshape(3, -1)
    return int((lanes[0] + lanes[1] + lanes[2]).view(np.uint8).sum(dtype=np.uint32)) + int(flat[tail_start:].sum())


def count_edges_into(rows: np.ndarray, members: np.ndarray) -> np.ndarray:
    mask, is_full_set = pack_bits(members), members.all()
    nonzero_words = np.flatnonzero(mask)
    if not len(nonzero_words):
        return np.zeros(len(rows), np.int64)
    word_slice = slice(nonzero_words[0], nonzero_words[-1] + 1)
    block_rows = max(1, BLOCK_WORDS // len(mask[word_slice]))
    counts, masked_rows = np.empty(len(rows), np.int64), np.empty((block_rows, len(mask[word_slice])), np.uint64)
    for start in range(0, len(rows), block_rows):
        block = rows[start : start + block_rows, word_slice]
        if not is_full_set:
            block = np.bitwise_and(block, mask[word_slice], out=masked_rows[: len(block)])
        counts[start : start + block_rows] = np.bitwise_count(block).sum(axis=1, dtype=np.uint32)
    return counts


def count_edges_from(rows: np.ndarray, members: np.ndarray) -> np.ndarray:
    member_indices, n = np.flatnonzero(members), len(rows)
    if len(member_indices) > 0.7 * n:
        return count_edges_into(rows, members)
    block_rows = max(1, BLOCK_WORDS // 4 // rows.shape[1])
    # levels[j] holds up to two blocks of bits that each have weight 2**j.
    levels: list[list[np.ndarray]] = [[] for _ in range(log(n) + 2)]
    for start in range(0, len(member_indices), block_rows):
        carry = rows[member_indices[start : start + block_rows]]
        if len(carry) < block_rows:
            carry = np.pad(carry, ((0, block_rows - len(carry)), (0, 0)))
        for level in levels:
            if len(level) < 2:
                level.append(carry)
                break
            a, b = level[0], level.pop()
            carry_bits = a & b
            a ^= b
            np.bitwise_and(a, carry, out=b)
            a ^= carry
            carry = np.bitwise_or(carry_bits, b, out=b)
    counts = np.zeros(n, np.int64)
    for exponent, level in enumerate(levels):
        for block in level:
            counts += unpack_bits(block, n).sum(axis=0, dtype=np.uint8).astype(np.int64) << exponent
    return counts


def recover(rows: np.ndarray, k: int, count_edges: EdgeCounter) -> list[int]:
    n = len(rows)
    n_0, layers = 2 ** (log(n) - 1), 2 * (log_star(n) - log_star(sqrt(-(-k * k // n)))) + 3
    members = np.zeros(n, bool)
    members[n_0 // 2 : n_0] = True
    for t in range(2, layers + 1):
        size, layer = int(members.sum()), slice(n_0 >> t, n_0 >> t - 1)
        edge_counts = count_edges_into(rows[layer], members)
        members[:] = False
        members[layer] = edge_counts >= size / 2 + k * n_0 / 2 ** (t + 2) / n - 2 * size**0.5
    oracle = np.flatnonzero(members)
    closed_neighbourhoods = rows[oracle]
    closed_neighbourhoods[np.arange(len(oracle)), oracle // 64] |= np.uint64(1) << (oracle % 64).astype(np.uint64)
    common_neighbours = unpack_bits(np.bitwise_and.reduce(closed_neighbourhoods, axis=0), n).astype(bool)
    return (np.flatnonzero(3 * count_edges(rows, common_neighbours) >= 2 * k + 9 * log(k)) + 1).tolist()


def sharpen(rows: np.ndarray, k: int, count_edges: EdgeCounter, round_count: int = 20) -> list[int]:
    n = len(rows)
    members, score = np.ones(n, bool), np.zeros(n, np.int64)
    for r in range(1, round_count + 1):
        score = 2 * count_edges(rows, members) + (members + score // 8 if r > 1 else 0)
        member_count = max(k, 2 * n // ((r + 1) * (r + 2)))
        partitioned = np.partition(score, [n - member_count, n - k])
        members, top_mask = score >= partitioned[n - member_count], score >= partitioned[n - k]
        top_vertices = np.flatnonzero(top_mask)
        if (count_edges_into(rows[top_vertices], top_mask) == len(top_vertices) - 1).all():
            break
    return (top_vertices + 1).tolist()


def detect_sum(rows: np.ndarray, k: int) -> list[bool]:
    n, edge_count = len(rows), 0
    for start in range(0, n, 64):
        # Right of the diagonal block an edge appears once, and within it twice.
        counts = np.bitwise_count(rows[start : start + 64, start // 64 :])
        edge_count += sum_bytes(counts) - int(counts[:, 0].sum()) // 2
    return [8 * edge_count >= 2 * n * (n - 1) + k * (k - 1)]


def count_triangles(rows: np.ndarray) -> list[int]:
    n, triangle_count = len(rows), 0
    lower_triangle = np.tril(unpack_bits(rows, n), -1)
    packed_lower = np.packbits(np.pad(lower_triangle, ((0, 0), (0, -n % 64))), axis=1, bitorder="little").view(
        np.uint64
    )
    # Each triangle u > v > w is counted once. Rows are truncated to the words that can hold a bit.
    bands = [
        (start, np.ascontiguousarray(packed_lower[start : start + 1024, : start // 64 + 16]))
        for start in range(0, n, 1024)
    ]
    for u in range(n):
        for start, band in bands[: u // 1024 + 1]:
            common_bits = band.take(np.flatnonzero(lower_triangle[u, start : start + 1024]), axis=0)
            common_bits &= packed_lower[u, : band.shape[1]]
            triangle_count += sum_bytes(np.bitwise_count(common_bits))
    return [triangle_count]
