"""Assign vertex numbers to labels: integer labels in ascending order, and others in order of first appearance."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal

import numpy as np

from spacebound.inputs.graphs.bit_matrix import IntArray
from spacebound.inputs.graphs.graph import Labels
from spacebound.machine.errors import SpaceboundError

_BLOCK_SIZE = 2**15
_HASH_MULTIPLIER = 0xD1342543DE82EF95
INTEGER_PATTERN = re.compile(r"0|-?[1-9][0-9]{0,99}")
_ZERO_PADDED_PATTERN = re.compile(r"0[0-9]{1,99}")
# An integer in floating-point notation: 7.0, or 7.000e+00.
_FLOAT_PATTERN = re.compile(r"-?[0-9]{1,30}\.[0-9]{1,30}([eE][-+]?[0-9]{1,2})?|[1-9][eE]\+[0-9]{2}")


# An integer with thousands separators: 1,400. A point is excluded, since 1.000 may be 1 or 1000.
_DIGIT_GROUPS_PATTERN = re.compile(r"[1-9][0-9]{0,2}([,'\xa0\u202f][0-9]{3}){1,10}")
_AMBIGUOUS_PATTERN = re.compile(rf"{_ZERO_PADDED_PATTERN.pattern}|[0-9]{{1,3}}\.000")


def parse_integer_label(name: str) -> int | None:
    if INTEGER_PATTERN.fullmatch(name) or _ZERO_PADDED_PATTERN.fullmatch(name):
        return int(name)
    if _DIGIT_GROUPS_PATTERN.fullmatch(name):
        return int(re.sub(r"\D", "", name))
    if _FLOAT_PATTERN.fullmatch(name) and (value := Decimal(name)) == int(value):
        return int(value)
    return None


def order_names(names: Sequence[str]) -> tuple[Labels, IntArray | None]:
    """Return the labels for the distinct `names`, and each name's vertex index, or None if they are in order."""
    values = []
    for name in names:
        if (value := parse_integer_label(name)) is None:
            return tuple(names), None
        values.append(value)
    sorted_values = sorted(set(values))
    index_by_value = {value: v for v, value in enumerate(sorted_values)}
    vertex_indices = (
        None if values == sorted_values else np.array([index_by_value[value] for value in values], np.int64)
    )
    if not any(map(_AMBIGUOUS_PATTERN.fullmatch, names)):
        return tuple(sorted_values), vertex_indices
    name_by_value: dict[int, str] = {}
    for value, name in zip(values, names, strict=True):
        if name_by_value.setdefault(value, name) != name:
            raise SpaceboundError(f"{name_by_value[value]!r} and {name!r} may be one vertex or two; spell them alike")
    # Preserve zero padding, as in 007.
    is_padded = any(map(_ZERO_PADDED_PATTERN.fullmatch, names))
    return tuple(name_by_value[value] if is_padded else value for value in sorted_values), vertex_indices


def normalize_name(name: str) -> str:
    """Normalize the Unicode encoding of accents and spaces in `name`, so that equivalent names compare equal."""
    return name if name.isascii() else unicodedata.normalize("NFC", name).replace("\xa0", " ")


def find_confusable_names(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield pairs of distinct `names` that may be typos of each other, such as `Bob`, `bob` and `Bob.`."""
    keys = [key.rstrip(".") for key in unicodedata.normalize("NFKC", "\0".join(names)).casefold().split("\0")]
    hashes, first_name_by_key = np.fromiter(map(hash, keys), np.int64), dict[str, str]()
    for name, key in zip(names, keys, strict=False) if len(sort_unique(hashes)) < len(keys) else ():
        if len(key) > 1 and first_name_by_key.setdefault(key, name) != name:
            yield first_name_by_key[key], name


def order_integers(us: IntArray, vs: IntArray) -> tuple[IntArray, np.ndarray]:
    """Return the sorted distinct labels, and two rows with the vertex index of each element of `us` and `vs`."""
    low, high = int(min(us.min(), vs.min())), int(max(us.max(), vs.max()))
    endpoints = np.empty((2, len(us)), np.int32)
    blocks = [(side, slice(start, start + _BLOCK_SIZE)) for side in (0, 1) for start in range(0, len(us), _BLOCK_SIZE)]
    if high - low > 8 * len(us):
        labels = sort_unique(np.append(sort_unique(us), sort_unique(vs))).astype(np.int64)
        find_vertices = _build_hash_lookup(labels, np.arange(len(labels)))
    else:
        is_present = np.zeros(high - low + 1, np.bool_)
        for side, block in blocks:
            is_present[(us, vs)[side][block] - np.int64(low)] = True
        labels, vertex_indices = np.flatnonzero(is_present) + low, np.cumsum(is_present, dtype=np.int32) - 1

        def find_vertices(values: IntArray) -> np.ndarray:
            return vertex_indices.take(values - low)

    for side, block in blocks:
        endpoints[side, block] = find_vertices((us, vs)[side][block].astype(np.int64))
    return labels, endpoints


def order_by_appearance(endpoints: IntArray, n: int) -> IntArray:
    """Renumber the vertices 0..n-1 in `endpoints` by first appearance, in place. Return their old numbers."""
    first_positions = np.full(n, 2**62)
    for side, row in enumerate(endpoints):
        np.minimum.at(first_positions, row, np.arange(side, endpoints.size, 2))
    new_indices = (order := first_positions.argsort()).argsort().astype(np.int32)
    for row in endpoints:
        row[:] = new_indices[row]
    return order


def sort_unique(values: IntArray) -> IntArray:
    """Return the sorted distinct `values`. This is many times faster than `np.unique`."""
    values = np.sort(values)
    return np.append(values[:1], values[1:][values[1:] != values[:-1]])


def _build_hash_lookup(
    labels: IntArray, vertices: IntArray, multiplier: int = 0x9E3779B97F4A7C15
) -> Callable[[IntArray], IntArray]:
    """Return a function that maps `labels` to `vertices` by multiplicative hashing.

    It serves labels that are too sparse for a direct-address table. Colliding labels go to a further table,
    recursively.
    """
    slot_bits = len(labels).bit_length() + 2

    def compute_slots(values: IntArray) -> IntArray:
        hashes: IntArray = (values.view(np.uint64) * np.uint64(multiplier) >> np.uint64(64 - slot_bits)).view(np.int64)
        return hashes

    table, label_slots = np.zeros(2**slot_bits, np.int32), compute_slots(labels)
    table[label_slots] = vertices
    table[label_slots[table[label_slots] != vertices]] = -1
    has_collision = table[label_slots] < 0
    find_colliding = (
        _build_hash_lookup(labels[has_collision], vertices[has_collision], (multiplier * _HASH_MULTIPLIER + 2) % 2**64)
        if has_collision.any()
        else None
    )

    def find_vertices(values: IntArray) -> IntArray:
        vertex_indices = table.take(compute_slots(values))
        if find_colliding:
            collision_indices = np.flatnonzero(vertex_indices < 0)
            vertex_indices[collision_indices] = find_colliding(values[collision_indices])
        return vertex_indices

    return find_vertices
