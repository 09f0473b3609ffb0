"""Selects the steps that a trace page includes: the requested range, and a short window at each navigation target."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import attrs

from spacebound.api.results.run import RunResult
from spacebound.api.run import RamRunRequest
from spacebound.api.seek import SeekTimeoutError, find_emission_step, seek_to_step
from spacebound.machine.engine import Engine
from spacebound.machine.runtime.outcome import Outcome, Settings
from spacebound.tracing import overview
from spacebound.tracing.recorder import OUTPUT_PREFIX_LENGTH, TraceWindow, record_window, serialize_emission

# The length of the windows at the start, around the peak and before the end, and of those at samples and emissions.
_SHORT_WINDOW_STEPS = 1000
_SAMPLE_WINDOW_STEPS, _EMISSION_WINDOW_STEPS = 30, 200
MAX_EMISSIONS = 200
# A replay may take this many times as long as the original run, because the host's load may have risen.
_REPLAY_TIMEOUT_FACTOR = 4
# The byte budget for the sample windows, and separately for the emission windows. Each window stores a full state.
_MAX_AUXILIARY_BYTES = 600_000


class WindowSet:
    """The recorded windows: `named` are listed in the page's menu, and `auxiliary` are at samples and emissions."""

    def __init__(self, request: RamRunRequest, settings: Settings, engine: Engine, result: RunResult) -> None:
        self._request, self._settings, self._engine, self._result = request, settings, engine, result
        self.named: dict[str, TraceWindow] = {}
        self.auxiliary: list[TraceWindow] = []
        # The longest prefix of the output that precedes a window, up to `OUTPUT_PREFIX_LENGTH` values.
        self.output_prefix: list[list[Any]] = []

    def __iter__(self) -> Iterator[TraceWindow]:
        return iter([*self.named.values(), *self.auxiliary])

    def contains_step(self, step: int) -> bool:
        return any(window.start <= step <= window.end for window in self)

    def _record_window(self, start_outcome: Outcome, step_count: int) -> TraceWindow:
        step_count = min(step_count, self._result.steps - start_outcome.counts["steps"])
        window = record_window(self._request, self._settings, start_outcome, step_count)
        self._update_output_prefix(start_outcome)
        return window

    def _update_output_prefix(self, start_outcome: Outcome) -> None:
        """Extend `output_prefix` from `start_outcome`. The page needs vertex numbers, and `RunResult` has labels."""
        if len(self.output_prefix) < min(len(start_outcome.output), OUTPUT_PREFIX_LENGTH):
            values = zip(start_outcome.output[:OUTPUT_PREFIX_LENGTH], start_outcome.output_tags, strict=False)
            self.output_prefix = [serialize_emission(value, tag, self._request.loaded_input) for value, tag in values]

    def add_window(self, name: str, first_step: int, step_count: int) -> TraceWindow:
        # The original run may have used its whole timeout, and seeking repeats it.
        timeout = self._settings.timeout and max(
            self._settings.timeout, _REPLAY_TIMEOUT_FACTOR * self._result.seconds["run"]
        )
        start_outcome = seek_to_step(
            self._request, attrs.evolve(self._settings, timeout=timeout), self._engine, first_step
        )
        self.named[name] = self._record_window(start_outcome, step_count)
        return self.named[name]

    def ensure_step_recorded(self, name: str, step: int) -> bool:
        """Add a short window that contains `step`, unless one exists. Return whether `step` is recorded."""
        centered_start = max(0, min(step - _SHORT_WINDOW_STEPS // 2, self._result.steps - _SHORT_WINDOW_STEPS))
        with suppress(SeekTimeoutError):
            # Very wide values can end the centered window before `step`. In that case, start a window at `step`.
            for first_step in (centered_start, step):
                if not self.contains_step(step):
                    self.add_window(name, first_step, _SHORT_WINDOW_STEPS)
        return self.contains_step(step)

    def _add_auxiliary_window(self, start_outcome: Outcome, step_count: int) -> int:
        """Record an auxiliary window, and return its serialized size in bytes."""
        self.auxiliary.append(window := self._record_window(start_outcome, step_count))
        return len(json.dumps(window.data, separators=(",", ":")))

    def record_samples(self, budget_seconds: float) -> list[dict[str, Any]]:
        """Sample the run for `budget_seconds`, adding a window at each sample. Return the samples sorted by step."""
        samples_by_step, remaining_bytes = {}, _MAX_AUXILIARY_BYTES
        states = overview.sample_states(self._request, self._settings, self._engine, self._result.steps, budget_seconds)
        for outcome in states:
            step = outcome.counts["steps"]
            samples_by_step[step] = overview.serialize_sample(self._request.layout, outcome)
            if remaining_bytes > 0 and not self.contains_step(step):
                remaining_bytes -= self._add_auxiliary_window(outcome, _SAMPLE_WINDOW_STEPS)
        return [samples_by_step[step] for step in sorted(samples_by_step)]

    def record_emissions(self, main_window: TraceWindow, budget_seconds: float) -> None:
        """Add windows at the emissions outside `main_window`, those after it first, within `budget_seconds`."""
        emission_indices = range(1, len(self._result.output) + 1)
        later_indices = emission_indices[main_window.emission_range.stop - 1 :]
        earlier_indices = emission_indices[: main_window.emission_range.start - 1]
        # In both directions, the nearest emission comes first.
        target_indices = [*islice(later_indices, MAX_EMISSIONS), *islice(reversed(earlier_indices), MAX_EMISSIONS)]
        remaining_bytes, deadline = _MAX_AUXILIARY_BYTES, time.monotonic() + budget_seconds
        with suppress(SeekTimeoutError):
            for emission_index in target_indices:
                if remaining_bytes <= 0 or (remaining_seconds := deadline - time.monotonic()) <= 0:
                    break
                if not any(emission_index in window.emission_range for window in self):
                    settings = attrs.evolve(self._settings, timeout=remaining_seconds)
                    emission_step = find_emission_step(self._request, settings, self._engine, emission_index)
                    first_step = max(0, emission_step - _EMISSION_WINDOW_STEPS // 2)
                    start_outcome = seek_to_step(self._request, self._settings, self._engine, first_step)
                    remaining_bytes -= self._add_auxiliary_window(start_outcome, _EMISSION_WINDOW_STEPS)

    def count_recorded_emissions(self) -> int:
        return len({emission_index for window in self for emission_index in window.emission_range})
