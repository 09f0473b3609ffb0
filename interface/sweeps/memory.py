"""Estimates the host memory of a job. The estimate decides only how many jobs run concurrently."""

import math
import os
from fractions import Fraction
from pathlib import Path
from typing import Any

from spacebound.inputs.graphs.formats import COMPRESSION_MODULES
from spacebound.inputs.graphs.generators import evaluate_arguments, parse_spec
from spacebound.inputs.graphs.limits import compute_matrix_bytes, should_use_matrix
from spacebound.inputs.sequences.generators import BYTES_PER_ITEM
from spacebound.inputs.sequences.loader import parse_spec_arguments, split_sequence_spec
from spacebound.machine.errors import SpaceboundError
from spacebound.sweeps.job import MAX_CACHED_INPUT_BYTES, SweepJob

# Python, LLVM, a memo table of typical size, and the input cached from the previous job.
WORKER_BYTES = 2**28 + MAX_CACHED_INPUT_BYTES

_BYTES_PER_EDGE = 100
_FILE_EXPANSION_FACTOR = 10
_COMPRESSION_RATIO = 5


def estimate_input_bytes(job: SweepJob) -> int:
    """Estimate the peak memory for generating or reading the input of `job`. Return 0 if the input is invalid."""
    name = job.source.name
    try:
        if job.source.digest:
            expanded_bytes = os.path.getsize(name) * _FILE_EXPANSION_FACTOR
            return expanded_bytes * (_COMPRESSION_RATIO if Path(name).suffix in COMPRESSION_MODULES else 1)
        arguments: dict[str, Any] = evaluate_arguments(parse_spec_arguments(name), job.bindings)
    except SpaceboundError, OSError:
        return 0
    n: int = max(arguments.get("n", 0), 0)
    if split_sequence_spec(name):
        return BYTES_PER_ITEM * n
    if parse_spec(name)[0] not in ("planted", "gnp"):
        return _BYTES_PER_EDGE * n * max(int(arguments.get("d", 8)), 2) // 2
    edge_count: int = math.ceil(arguments.get("p", Fraction(1, 2)) * math.comb(n, 2)) + arguments.get("k", 0) ** 2 // 2
    return compute_matrix_bytes(n) * 3 // 2 if should_use_matrix(n, edge_count) else _BYTES_PER_EDGE * (n + edge_count)
