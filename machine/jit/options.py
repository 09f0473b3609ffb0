"""The tuning parameters of the JIT. Importing this module does not load LLVM."""

from typing import NamedTuple


# Every run creates this class, and with attrs that takes 3 ms.
class JitOptions(NamedTuple):
    """Thresholds that select among the JIT's strategies.

    They change the host's time and memory, and never the outcome of a run that fits within the resource limits.
    Tests lower them so that small programs reach the strategies that are meant for large inputs.
    """

    # Resource limits

    memo_capacity_words: int = 2**27
    """The initial total capacity of the memo tables, or of a search's heap. Only the pages in use are committed."""
    max_counter_words: int = 2**12
    """The length of a multi-precision counter beyond which a run raises `LimitError`."""
    recursion_stack_bytes: int = 2**29
    """The size of the native stack for a recursive program."""

    # Counters and safepoints

    counter_flush_threshold: int = 2**40
    """The value at which a safepoint flushes the 64-bit counts, low enough that even tape bits cannot wrap."""
    max_fixed_length_counter_words: int = 8
    """Counters up to this length are added over all their limbs. Longer ones track how many limbs are in use."""
    safepoint_interval_steps: int = 2**26
    """A loop that may take this many steps has a safepoint in each iteration, and a shorter one at most on entry."""
    host_poll_seconds: float = 0.05
    """The interval at which the host thread reads the progress of native code."""

    # Memoization

    min_memoized_steps: int = 80
    """A function that is not recursive is memoized if its estimated steps per call exceed this."""
    max_direct_table_entries: int = 2**22
    """The size of the largest direct-indexed memo table. A larger one is slow to clear, so a hash table is used."""
    min_pooled_cost_words: int = 8
    """Costs of this length or more are stored in a pool outside the memo entry."""
    min_thrashing_repeats: int = 2**16
    """The number of recomputed calls below which a memo table is never considered to be thrashing."""
    deferred_peak_reentry_threshold: int = 64
    """Peak tracking is deferred once re-executed calls exceed twice the new calls by more than this."""

    # Dense memo tables

    min_dense_table_calls: int = 2**16
    """The mean number of possible calls per function from which dense memo tables are compiled."""
    dense_table_fill_fraction: float = 1 / 128
    """A dense memo table is filled completely once its misses exceed this fraction of n."""
    max_guard_failures_per_vertex: int = 4
    """A dense memo table is dropped once the peak guard has rejected more than this many hits per vertex."""
    max_inline_cost_bits: int = 61
    """The number of bits of a cost that are stored inline. The remainder is interned."""
    min_dense_table_prefetch_vertices: int = 2**17
    """The n from which entries of dense memo tables are prefetched."""

    # Loops and kernels

    min_vectorized_trip_count: int = 32
    """The trip count from which a loop is vectorized. Scalar code is as fast for fewer, and compiles sooner."""
    min_row_prefetch_vertices: int = 2**14
    """The n from which rows of the adjacency matrix are prefetched."""
    min_matvec_vertices: int = 2048
    """The n from which the matrix-vector kernel saves more time than it takes to compile."""
    min_column_sum_vertices: int = 4096
    """The n from which the column-sum kernel saves more time than it takes to compile."""
    column_sum_vector_words: int = 8
    """The vector width of the column-sum kernel: one cache line."""
    use_hardware_division: bool = True
    """Whether to divide 128 bits by 64 in one instruction, on a processor that has it."""

    # Graph representation

    max_adjacency_list_vertices: int = 2**13
    """The n up to which an adjacency matrix also gets adjacency lists. Beyond it, rows are scanned."""
    max_searched_list_length: int = 256
    """A longer adjacency list is expanded into a bit set rather than searched for each neighbour of another vertex."""

    # Tiered compilation

    min_baseline_seconds: float = 0.02
    """The time for which unoptimised code may always run before it is recompiled."""
    min_recorded_baseline_seconds: float = 0.01
    """Time in unoptimised code is added to the disk cache's total only for runs longer than this."""
    min_checkpoint_seconds: float = 0.25
    """The duration from which an attempt's outcome is saved before a restart."""
    cold_iteration_seconds: float = 5e-9
    """The estimated time of one call or loop iteration in an unoptimised function."""
    optimization_seconds_per_line: float = 4e-5
    """A lower estimate of the time to optimise one line of LLVM IR."""
    max_fully_optimized_lines: int = 20_000
    """In an IR module with more lines, only the hot functions are optimised."""
    max_uncached_ir_lines: int = 4000
    """An IR module with more lines is stored in the disk cache, since reading it is faster than emitting it."""
    turing_compile_threshold_moves: int = 200_000
    """The number of table-driven moves after which the states of one shape of a Turing machine are compiled."""


DEFAULT_JIT_OPTIONS = JitOptions()
