"""The coin stream and the random tape, as functions of the seed. Both are built on SplitMix64's mixer."""

import hashlib

from spacebound.machine.runtime.inputs import count_words_for_bits
from spacebound.machine.sizes.expressions import log

_WORD_MASK = 2**64 - 1
_GOLDEN_GAMMA = 0x9E3779B97F4A7C15


def derive_stream_key(seed: int, stream: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{stream} {seed:x}".encode(), digest_size=8).digest(), "little")


def absorb[W: int](state: W, word: W | int) -> W:
    """Mix `word` into the hash `state`. `W` is `int`, or the native engine's 64-bit word type."""
    x = state + (word + 1) * _GOLDEN_GAMMA & _WORD_MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & _WORD_MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & _WORD_MASK
    return x ^ x >> 31  # type: ignore[return-value]


def compute_coin(key: int, position: int) -> int:
    return absorb(key, position // 64) >> position % 64 & 1


def compute_tape_cell(key: int, position: int, count: int) -> int:
    """Return the tape's cell at `position`, uniform in 0..count - 1, by rejection sampling."""
    state = key
    for limb in range(max(position.bit_length() - 1, 0) // 64, -1, -1):
        state = absorb(state, position >> 64 * limb & _WORD_MASK)
    while True:
        candidate = 0
        for limb in range(max(1, count_words_for_bits(log(count)))):
            state = absorb(state, count & _WORD_MASK)
            candidate |= state << 64 * limb
        if (value := candidate % (1 << log(count))) < count:
            return value
