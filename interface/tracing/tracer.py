"""Builds the trace page's data for a finished RAM run, including notes on what the page omits."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import attrs

from spacebound.api.results.run import RunResult
from spacebound.api.run import RamRunRequest
from spacebound.api.seek import SeekTimeoutError, run_until
from spacebound.inputs.sequences.sequence import InputSequence
from spacebound.machine.engine import Engine
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.sizes.expressions import format_decimal
from spacebound.text import format_exact, format_grouped, format_quantity, format_value
from spacebound.tracing import overview
from spacebound.tracing.recorder import (
    MAX_DISPLAYED_CELLS,
    MAX_DISPLAYED_CHARACTERS,
    OUTPUT_PREFIX_LENGTH,
    OUTPUT_SUFFIX_LENGTH,
    TraceWindow,
)
from spacebound.tracing.views import (
    MAX_UNTILED_VERTICES,
    SEQUENCE_CHUNK_LENGTH,
    serialize_graph,
    serialize_program,
    serialize_sequence,
)
from spacebound.tracing.windows import WindowSet


def _format_step_range(window: TraceWindow) -> str:
    return f"{format_grouped(window.start)} to {format_grouped(window.end)}"


class Tracer:
    """Replays a run to record it. `result` must describe the single branch that `settings` selects.

    `overview_seconds` is the time budget for each part of the overview: call tree, samples and emissions.
    """

    def __init__(
        self, request: RamRunRequest, settings: Settings, engine: Engine, result: RunResult, overview_seconds: float
    ):
        self._request, self._settings, self._engine = request, settings, engine
        self._result, self._overview_seconds = result, overview_seconds
        assert result.peak_step is not None
        self._peak_step = result.peak_step
        self._trap = result.trap if result.trap and not result.trap.in_verify else None
        self._finished = not (self._trap and self._trap.kind == "time")
        # Skip replays of the whole run if the original run already exceeded `overview_seconds`.
        can_replay = self._finished and result.seconds["run"] < overview_seconds
        self._replay_settings = attrs.evolve(settings, timeout=overview_seconds) if can_replay else None
        self._windows = WindowSet(request, settings, engine, result)
        self._omissions: list[str] = []

    def build_page_data(self, first_step: int, step_count: int, notes: list[str]) -> dict[str, Any]:
        """Record `step_count` steps from `first_step`, and return the page's data. `notes` precede the omissions."""
        result, windows = self._result, self._windows
        if first_step > result.steps:
            stop_description = "ends at" if self._finished else "was stopped by the timeout at"
            raise SpaceboundError(
                f"the run {stop_description} step {format_exact(result.steps)}, before step {format_exact(first_step)}"
            )
        main_window = windows.add_window("", first_step, step_count)
        is_complete = main_window.start == 0 and main_window.end == result.steps and self._finished
        end_name = "the trap" if self._trap else "the end"
        for name, step in {end_name: result.steps, "the start": 0, "the peak": self._peak_step}.items():
            if not windows.ensure_step_recorded(name, step):
                self._omissions.append(f"The steps at {name} are not on the page: reaching them took too long.")
        call_tree = self._build_call_tree(main_window, is_complete)
        samples = [] if is_complete else self._collect_samples()
        windows.record_emissions(main_window, self._overview_seconds)
        data: dict[str, Any] = {
            "title": self._request.layout.entry_frame.function.location.file,
            "run": self._serialize_summary(),
            "program": serialize_program(self._request.layout),
            "graph": self._serialize_input(),
            "windows": [window.data for window in windows],
            "windowNames": list(windows.named),
            "firstOutput": windows.output_prefix,
            "whole": is_complete,
            "calls": call_tree,
            "samples": samples,
        }
        omissions = (
            *notes,
            *([] if is_complete else self._describe_coverage()),
            *self._omissions,
            *self._describe_truncations(data["graph"]),
        )
        return {**data, "leftOut": omissions}

    @property
    def step_ranges(self) -> tuple[tuple[int, int], ...]:
        return tuple((window.start, window.end) for window in self._windows.named.values())

    def _serialize_input(self) -> dict[str, Any]:
        loaded_input, windows = self._request.loaded_input, self._windows
        vertices = (v for window in windows for v in sorted(window.vertices))
        if isinstance(loaded_input, InputSequence):
            positions = (position for window in windows for position in window.item_positions)
            return serialize_sequence(loaded_input, self._result.input, vertices, positions)
        return serialize_graph(loaded_input, vertices, (entry for window in windows for entry in window.matrix_entries))

    def _build_call_tree(self, main_window: TraceWindow, is_complete: bool) -> dict[str, Any]:
        layout = self._request.layout
        if self._replay_settings and not is_complete:
            with suppress(SeekTimeoutError):
                # Stopping just before a trap keeps the profile exact.
                last_step = self._result.steps if self._trap else None
                settings = attrs.evolve(self._replay_settings, profile=True)
                counts = run_until(self._request, settings, self._engine, last_step).counts
                return {"whole": True, "rows": overview.build_call_tree(layout, counts)}
        if not is_complete:
            self._omissions.append(
                f"The call tree covers only steps {_format_step_range(main_window)}: the whole run takes too long."
            )
        return {"whole": is_complete, "rows": overview.build_call_tree(layout, main_window.counts, main_window.stack)}

    def _collect_samples(self) -> list[dict[str, Any]]:
        samples = self._windows.record_samples(self._overview_seconds)
        self._omissions.append(
            f"The space over the whole run is sampled at {format_quantity(len(samples), 'step')}. "
            "Each sample is exact, and so is the peak; nothing is shown of the steps between them."
        )
        return samples

    def _describe_coverage(self) -> list[str]:
        windows, emission_count = self._windows, len(self._result.output)
        ranges_text = "; ".join(
            map(_format_step_range, sorted(windows.named.values(), key=lambda window: window.start))
        )
        if windows.auxiliary:
            auxiliary_text = format_quantity(len(windows.auxiliary), "short window")
            ranges_text += f"; and {auxiliary_text} at samples and emissions"
        notes = [f"The page holds only these steps: {ranges_text}. The step box tells how to get any other."]
        if (recorded_count := windows.count_recorded_emissions()) < emission_count:
            notes.append(
                f"The page holds the steps of only {format_grouped(recorded_count)} "
                f"of the {format_quantity(emission_count, 'emission')}."
            )
        notes += [f"A window ends early: {reason}." for window in windows if (reason := window.data["cutShort"])][:1]
        if not self._finished:
            notes.append("The timeout stopped the run, so its steps and its peak are those so far.")
        return notes

    def _describe_truncations(self, input_data: Mapping[str, Any]) -> list[str]:
        slots = (slot for frame in self._request.layout.frames.values() for slot in frame.visible_slots.values())
        tile_count = len(input_data.get("tiles", ()))
        included_item_count = SEQUENCE_CHUNK_LENGTH * len(input_data.get("stretches", ()))
        output = self._result.output
        texts = (*input_data["labels"].values(), *map(format_value, output[:OUTPUT_PREFIX_LENGTH]))
        conditions_by_note = {
            f"Of each array, the page holds the first {MAX_DISPLAYED_CELLS} cells.": any(
                slot.cell_count > MAX_DISPLAYED_CELLS for slot in slots
            ),
            f"Once the output passes {OUTPUT_PREFIX_LENGTH:,} values, "
            f"the page shows its last {OUTPUT_SUFFIX_LENGTH}.": len(output) > OUTPUT_PREFIX_LENGTH,
            f"Labels and values are cut after {MAX_DISPLAYED_CHARACTERS} characters.": (
                any(len(text) > MAX_DISPLAYED_CHARACTERS for text in texts)
            ),
            f"Of the graph, the page holds {format_quantity(tile_count, 'tile')} of the matrix, where it is read.": (
                input_data.get("n", 0) > MAX_UNTILED_VERTICES
            ),
            "Of the input, the page holds only the chunks that are read.": (
                input_data.get("length", 0) > included_item_count
            ),
            f"The size limit omits {format_grouped(input_data['missing'])} more that the recorded steps read.": (
                input_data["missing"]
            ),
            "Some vertices have no label on the page, only the machine's number after a #.": (
                not input_data["allLabels"]
            ),
            "The verify block is no part of the algorithm, and is not traced.": bool(
                self._request.program.verify_program
            ),
        }
        return [note for note, applies in conditions_by_note.items() if applies]

    def _serialize_summary(self) -> dict[str, Any]:
        result, trap = self._result, self._result.trap
        return {
            "sizes": result.format_sizes(),
            "steps": format_decimal(result.steps),
            "peakBits": result.peak_bits,
            "peakExact": result.peak_exact,
            "peakStep": format_decimal(self._peak_step),
            "boundBits": None if result.bound_bits is None else format_decimal(result.bound_bits),
            "accepted": result.accepted,
            "outputLength": len(result.output),
            "finished": self._finished,
            "trap": trap and {"kind": trap.kind, "message": trap.message, "inVerify": trap.in_verify},
            "trapPlace": trap and {"file": trap.file, "line": trap.line},
            "report": str(result),
        }
