"""Operations on a bit-packed matrix in the layout of `AdjacencyMatrix`, tiled to avoid copying the whole matrix."""

import os
from collections.abc import Callable, Iterator
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from spacebound.inputs.graphs.limits import check_graph_size, check_memory, compute_matrix_bytes
from spacebound.machine.runtime.inputs import count_words_for_bits

type WordArray = NDArray[np.uint64]
type IntArray = NDArray[np.int64]

# The side of a tile, in bits. The dense generators sample per tile, so their graphs depend on it.
TILE_SIZE = 2048
_MAX_THREADS = 8


def allocate_matrix(n: int) -> WordArray:
    check_graph_size(n)
    check_memory(compute_matrix_bytes(n), f"a matrix of {n:,} vertices")
    return np.zeros((n, count_words_for_bits(n)), np.uint64)


def split_row_ranges(n: int, entry_count: int = 2**22) -> Iterator[tuple[int, int]]:
    """Split the rows of an `n` x `n` matrix into (start, stop) ranges of about `entry_count` entries."""
    step = max(1, entry_count // n)
    return ((start, min(n, start + step)) for start in range(0, n, step))


def store_rows(rows: WordArray, start: int, entries: NDArray[np.bool_]) -> None:
    packed = np.packbits(entries, axis=1, bitorder="little")
    rows.view(np.uint8)[start : start + len(entries), : packed.shape[1]] = packed


def unpack_rows(rows: WordArray, n: int) -> NDArray[np.bool_]:
    return np.unpackbits(rows.view(np.uint8), axis=1, count=n, bitorder="little").view(np.bool_)


def compute_column_masks(columns: IntArray) -> WordArray:
    return np.uint64(1) << (columns & 63).astype(np.uint64)


def set_entries(rows: WordArray, us: IntArray, vs: IntArray) -> None:
    np.bitwise_or.at(rows.reshape(-1), us * np.int64(rows.shape[1]) + (vs >> 6), compute_column_masks(vs))


def find_set_bits(rows: WordArray) -> tuple[IntArray, IntArray]:
    """Return the zero-based row and column of each set bit, in row-major order."""
    us, word_indices = np.nonzero(rows)
    bit_indices = np.flatnonzero(unpack_rows(rows[us, word_indices][:, None], 64))
    return us[bit_indices >> 6], word_indices[bit_indices >> 6] * 64 + (bit_indices & 63)


def decode_triangle_indices(indices: IntArray) -> tuple[IntArray, IntArray]:
    """Return the (row, column) pairs at `indices` in the sequence (1, 0), (2, 0), (2, 1), (3, 0), ..."""
    us = ((1 + np.sqrt(1 + 8.0 * indices)) / 2).astype(np.int64)
    us -= us * (us - 1) // 2 > indices
    us += us * (us + 1) // 2 <= indices
    return us, indices - us * (us - 1) // 2


def clear_diagonal(rows: WordArray) -> int:
    """Clear the diagonal of `rows`, and return how many of its bits were set."""
    vs = np.arange(len(rows))
    loops = rows[vs, vs >> 6] & compute_column_masks(vs)
    rows[vs, vs >> 6] ^= loops
    return int(np.count_nonzero(loops))


def count_bits(rows: WordArray) -> int:
    return sum(int(np.bitwise_count(rows[a:b]).sum()) for a, b in split_row_ranges(len(rows), 2**24))


def get_tile(rows: WordArray, i: int, j: int) -> WordArray:
    return rows[i * TILE_SIZE : (i + 1) * TILE_SIZE, j * TILE_SIZE // 64 : (j + 1) * TILE_SIZE // 64]


def transpose_block(block: WordArray) -> WordArray:
    """Return the transpose of the bit matrix `block`, with 64 rows for each word of its width."""
    height_words, width_words = count_words_for_bits(len(block)), block.shape[1]
    if len(block) % 64:
        block = np.concatenate([block, np.zeros((-len(block) % 64, width_words), np.uint64)])
    # Store row r of every 64 x 64 square contiguously, so that each swap below operates on long arrays.
    squares = block.reshape(height_words, 64, width_words).transpose(1, 0, 2).copy()
    scratch = np.empty(squares.size // 2, np.uint64)
    for shift in (32, 16, 8, 4, 2, 1):
        halves = squares.reshape(32 // shift, 2, -1)
        upper, lower, swap_bits = halves[:, 0], halves[:, 1], scratch.reshape(32 // shift, -1)
        np.right_shift(upper, shift, out=swap_bits)
        swap_bits ^= lower
        swap_bits &= np.uint64((2**64 - 1) // (2**shift + 1))
        lower ^= swap_bits
        swap_bits <<= shift
        upper ^= swap_bits
    return squares.transpose(2, 0, 1).reshape(width_words * 64, height_words)


def for_each_upper_tile(n: int, process_tile: Callable[[int, int], None]) -> None:
    """Call `process_tile(i, j)` for all i <= j, in parallel. Each call has exclusive use of tiles (i, j) and (j, i)."""
    tile_count = -(-n // TILE_SIZE)

    def process_tile_row(i: int) -> None:
        for j in range(i, tile_count):
            process_tile(i, j)

    if tile_count < 3:
        for i in range(tile_count):
            process_tile_row(i)
        return

    with ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MAX_THREADS)) as pool:
        list(pool.map(process_tile_row, range(tile_count)))


def symmetrize_in_place(rows: WordArray) -> None:
    """Add the reverse of every arc to `rows`."""

    def symmetrize_tile(i: int, j: int) -> None:
        upper, lower = get_tile(rows, i, j), get_tile(rows, j, i)
        if upper.any():
            lower |= transpose_block(upper)[: len(lower)]
        upper[:] = transpose_block(lower)[: len(upper)]

    for_each_upper_tile(len(rows), symmetrize_tile)


def is_symmetric(rows: WordArray) -> bool:
    tile_count = -(-len(rows) // TILE_SIZE)
    tiles = ((get_tile(rows, i, j), get_tile(rows, j, i)) for i in range(tile_count) for j in range(i, tile_count))
    return all(np.array_equal(transpose_block(upper)[: len(lower)], lower) for upper, lower in tiles)


def is_triangular(rows: WordArray) -> bool:
    """Whether `rows` has no set bit above the diagonal, or none below it."""
    n, has_upper_entries, has_lower_entries = len(rows), False, False
    for start, stop in split_row_ranges(n):
        entries = unpack_rows(rows[start:stop], n)
        diagonal_block = entries[:, start:stop]
        has_upper_entries |= bool(entries[:, stop:].any() or np.triu(diagonal_block, 1).any())
        has_lower_entries |= bool(entries[:, :start].any() or np.tril(diagonal_block, -1).any())
        if has_upper_entries and has_lower_entries:
            return False
    return True


def transpose_in_place(rows: WordArray) -> None:
    def swap_tiles(i: int, j: int) -> None:
        upper, lower = get_tile(rows, i, j), get_tile(rows, j, i)
        upper[:], lower[:] = transpose_block(lower)[: len(upper)], transpose_block(upper)[: len(lower)]

    for_each_upper_tile(len(rows), swap_tiles)
