"""Summarizes a run that is too long to record in full: exact samples of its space usage, and its call tree."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import attrs

from spacebound.api.results.stack import build_stack
from spacebound.api.run import RamRunRequest
from spacebound.api.seek import SeekTimeoutError, seek_to_step
from spacebound.machine.analysis.call_graph import get_callees
from spacebound.machine.engine import Engine
from spacebound.machine.ir.frame_layout import FrameLayout, ProgramLayout
from spacebound.machine.runtime.outcome import Outcome, Settings
from spacebound.machine.runtime.profile import format_call_counter_name, format_step_counter_name
from spacebound.machine.sizes.expressions import format_decimal

# Prime, to avoid aliasing with loops whose trip counts are powers of two.
SAMPLE_COUNT = 251


def _generate_sample_steps(step_count: int) -> Iterator[int]:
    """Yield evenly spaced steps in bit-reversed order, so that every prefix is spread over the whole run."""
    for index in sorted(range(SAMPLE_COUNT), key=lambda index: f"{index:08b}"[::-1]):
        yield step_count * index // SAMPLE_COUNT


def sample_states(
    request: RamRunRequest, settings: Settings, engine: Engine, step_count: int, budget_seconds: float
) -> Iterator[Outcome]:
    """Yield the state at each sample step until `budget_seconds` is spent. Each sample reruns the program."""
    with suppress(SeekTimeoutError):
        for step in dict.fromkeys(_generate_sample_steps(step_count)):
            if budget_seconds <= 0:
                break
            start_time = time.monotonic()
            outcome = seek_to_step(request, attrs.evolve(settings, timeout=budget_seconds), engine, step)
            yield outcome
            budget_seconds -= time.monotonic() - start_time - outcome.host_stats.get("compile", 0)


def serialize_sample(layout: ProgramLayout, outcome: Outcome) -> dict[str, Any]:
    assert outcome.state
    stack, step = build_stack(layout, outcome.state.stack), format_decimal(outcome.counts["steps"])
    return {"step": step, "bits": stack.bits, "frames": len(stack.frames), "function": stack.frames[-1].function}


def build_call_tree(
    layout: ProgramLayout, counts: Mapping[str, int], stack: tuple[int, ...] = ()
) -> list[dict[str, Any]]:
    """Return the call tree in preorder, with a row for each function under each of its callers.

    `counts` is a profile that started with the call stack `stack`. Only a function's first row has its self steps and
    is followed by its callees.
    """
    initial_call_edges = set(pairwise(layout.get_frame_at(address) for address in stack))
    rows: list[dict[str, Any]] = []
    visited: set[FrameLayout] = set()
    worklist: list[tuple[tuple[FrameLayout, ...], int | None]] = [((layout.entry_frame,), None)]
    while worklist:
        call_path, call_count = worklist.pop()
        frame = call_path[-1]
        repeat_reason = "recursive" if frame in call_path[:-1] else "listed above" if frame in visited else None
        rows.append(
            {
                "function": frame.function.name,
                "depth": len(call_path) - 1,
                "calls": None if call_count is None else format_decimal(call_count),
                "steps": None if repeat_reason else format_decimal(counts[format_step_counter_name(frame)]),
                "bits": frame.bits,
                "repeat": repeat_reason,
            }
        )
        visited.add(frame)
        for callee in [] if repeat_reason else [layout.frames[name] for name in reversed(get_callees(frame.function))]:
            if (callee_call_count := counts[format_call_counter_name(frame, callee)]) or (
                frame,
                callee,
            ) in initial_call_edges:
                worklist.append(((*call_path, callee), callee_call_count))
    return rows
