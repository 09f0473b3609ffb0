"""Generate `random_word:` and `random_array:` inputs, uniformly over the program's declared alphabet or range."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from spacebound.inputs.graphs.generators import evaluate_arguments, parse_arguments
from spacebound.inputs.graphs.limits import check_memory
from spacebound.inputs.graphs.random_graphs import make_bit_generator
from spacebound.inputs.sequences.numbers import INT64_OVERFLOW_MESSAGE, INT64_RANGE, RangeFunction
from spacebound.inputs.sequences.sequence import InputSequence, pack_items
from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.sizes.expressions import Rational, Size

BYTES_PER_ITEM = 40
_BATCH_SIZE = 2**15


def parse_sequence_arguments(text: str) -> dict[str, tuple[Size, ...]]:
    arguments = parse_arguments(text)
    if "n" not in arguments or arguments.keys() - {"n", "seed"}:
        raise SpaceboundError("it takes `n=` and optionally `seed=`; the program declares the alphabet or range")
    return arguments


def _evaluate_length_and_seed(text: str, variables: Mapping[str, Rational]) -> tuple[int, int]:
    values = {"seed": variables.get("seed", 0), **evaluate_arguments(parse_sequence_arguments(text), variables)}
    n, seed = values["n"], values["seed"]
    assert isinstance(n, int) and isinstance(seed, int)
    if n < 0:
        raise SpaceboundError("`n` must be 0 or more")
    check_memory(min(n, 2**80) * BYTES_PER_ITEM, "drawing so many items")
    return n, seed


def _sample_uniform(n: int, max_value: int, seed: int) -> NDArray[np.uint64]:
    """Sample `n` integers uniformly from 0..`max_value`, by rejection sampling."""
    bit_generator, samples, sample_count = make_bit_generator(seed), np.empty(n, np.uint64), 0
    while sample_count < n:
        batch = bit_generator.random_raw(min(n - sample_count, _BATCH_SIZE)) & np.uint64(
            2 ** max_value.bit_length() - 1
        )
        accepted = batch[batch <= max_value]
        samples[sample_count : sample_count + len(accepted)] = accepted
        sample_count += len(accepted)
    return samples


def generate_random_word(text: str, variables: Mapping[str, Rational], alphabet: str) -> InputSequence:
    n, seed = _evaluate_length_and_seed(text, variables)
    codes = np.array(sorted(map(ord, alphabet)), np.uint32)
    return InputSequence(pack_items(codes[_sample_uniform(n, len(codes) - 1, seed)]), "symbols")


def generate_random_array(text: str, variables: Mapping[str, Rational], compute_range: RangeFunction) -> InputSequence:
    n, seed = _evaluate_length_and_seed(text, variables)
    bounds = compute_range(n)
    if n and not bounds.value_count:
        raise SpaceboundError(f"the program's range, {bounds}, holds no number to draw")
    if bounds.lo < INT64_RANGE.lo or bounds.hi > INT64_RANGE.hi:
        raise LimitError(f"cannot draw from {bounds}: {INT64_OVERFLOW_MESSAGE}")
    samples = _sample_uniform(n, bounds.hi - bounds.lo, seed) + np.uint64(bounds.lo % 2**64)
    return InputSequence(pack_items(samples.view(np.int64)), "numbers")
