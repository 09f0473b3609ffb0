"""Size limits for graphs. Each check runs before the allocation that it guards."""

from collections.abc import Iterator
from contextlib import contextmanager

from spacebound.machine.errors import LimitError, SourceLocation, SpaceboundError
from spacebound.machine.host_memory import get_memory_limit

MAX_VERTICES = 2**31 - 1
MAX_LINE_LENGTH = 2**26
MAX_NESTING = 1000

# Measured peak memory while adjacency lists are built: per vertex, and per edge listed by a file or a generator.
_VERTEX_BYTES = 24
_EDGE_BYTES = 48
# Every host has this much memory, so a smaller request skips the import that querying the limit needs.
_MIN_HOST_MEMORY_BYTES = 2**26


class InputLocation(SourceLocation):
    """A line of an input file. Readers leave the file name empty, and `attach_source_name` adds it."""

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}" if self.file else f"line {self.line}"


def compute_matrix_bytes(n: int) -> int:
    return n * ((n + 63) // 64) * 8


def should_use_matrix(n: int, edge_count: int) -> bool:
    """Whether the bit matrix is at most 2 MiB, or at most four times the size of the adjacency lists."""
    return compute_matrix_bytes(n) <= max(2**21, 4 * 8 * (n + edge_count))


def check_graph_size(n: int, edge_count: int = 0) -> None:
    if n < 1:
        raise SpaceboundError("a graph needs at least one vertex")
    if n > MAX_VERTICES:
        raise LimitError(f"too many vertices: the limit is {MAX_VERTICES:,}")
    required_bytes = (
        compute_matrix_bytes(n) if should_use_matrix(n, edge_count) else n * _VERTEX_BYTES + edge_count * _EDGE_BYTES
    )
    check_memory(required_bytes, f"a graph of {n:,} vertices" + (f" and {edge_count:,} edges" if edge_count else ""))


def check_edge_count(edge_count: int) -> None:
    """Raise if `edge_count` pairs exceed the memory limit. For readers that buffer all pairs before `n` is known."""
    check_memory(edge_count * _EDGE_BYTES, "reading the file")


def check_memory(required_bytes: int, description: str) -> None:
    if required_bytes > _MIN_HOST_MEMORY_BYTES and required_bytes > (limit := get_memory_limit() * 3 // 4):
        raise LimitError(
            f"{description} needs {required_bytes / 2**30:,.1f} GiB; "
            f"the limit is {limit / 2**30:,.1f} GiB, three quarters of the memory here"
        )


@contextmanager
def attach_source_name(source: str) -> Iterator[None]:
    """Prefix each `SpaceboundError` in the block with `source`, and convert `MemoryError` to `LimitError`."""
    try:
        yield
    except SpaceboundError as error:
        if isinstance(error.place, InputLocation):
            raise type(error)(error.cause, InputLocation(source, error.place.line)) from None
        raise type(error)(f"{source}: {error}") from None
    except MemoryError:
        raise LimitError(f"{source}: the input does not fit in the memory here") from None
