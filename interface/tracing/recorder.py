"""Records a window of steps: runs the reference interpreter from a given state, and logs the effects of each step.

The page replays these records and executes nothing. A step's record is the next address, followed by its events:

    ["set", frame, slot, value]           frame -1 is the globals, and a slot is an index in the frame
    ["cell", frame, slot, offset, value]  the frame is the one that owns the array
    ["push", function, return address, arguments]
    ["pop"]
    ["read", kind, u, v, answer]          v is an index for `neighbor`, and 0 for `degree`
    ["read", "item", position, text]      of a word, an array or a stream
    ["rewind"]
    ["random", kind, bits]
    ["guess", text]
    ["emit", text, vertex]                the vertex is 0 for any other value
"""

import json
import math
import time
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from spacebound.api.outcome_decoder import decode_value, get_query_counts, get_random_bit_counts
from spacebound.api.results.json_data import serialize_counts
from spacebound.api.run import RamRunRequest
from spacebound.inputs.sequences.sequence import InputSequence, LoadedInput
from spacebound.machine.interpreter.reference import ReferenceInterpreter, TrapSignal
from spacebound.machine.ir.frame_layout import Slot
from spacebound.machine.ir.program import Tag
from spacebound.machine.runtime.outcome import Outcome, Settings
from spacebound.machine.runtime.state import VariableContent
from spacebound.machine.sizes.expressions import format_decimal
from spacebound.text import DisplayValue, format_value

# The page includes at most this many cells of an array, and this many characters of a value or a label.
MAX_DISPLAYED_CELLS = 256
MAX_DISPLAYED_CHARACTERS = 200
# The page includes a prefix of the output once. A window that ends beyond the prefix also includes the last values
# emitted before its start.
OUTPUT_PREFIX_LENGTH = 2000
OUTPUT_SUFFIX_LENGTH = 200

# A window ends early if its records exceed this byte budget, which happens only with very wide registers.
_BYTES_PER_STEP = 34
_MIN_WINDOW_BYTES = 200_000


def serialize_integer(value: int) -> int | str:
    """Return `value` as a JSON number if JavaScript represents it exactly, and otherwise as a decimal string."""
    return int(value) if abs(value) < 2**53 else format_decimal(value)


def format_truncated(value: DisplayValue) -> str:
    text = format_value(value)
    return text if len(text) <= MAX_DISPLAYED_CHARACTERS else f"{text[:MAX_DISPLAYED_CHARACTERS]}…"


def serialize_emission(value: int, tag: Tag, loaded_input: LoadedInput) -> list[Any]:
    return [format_truncated(decode_value(value, tag, loaded_input)), int(value) if tag == "vertex" else 0]


@attrs.frozen
class TraceWindow:
    """The recording of the steps from `start` to `end`.

    data            the JSON data for the page
    counts          the profile of these steps
    stack           the call stack at `start`
    vertices        the vertices that the window displays
    matrix_entries  the adjacency matrix entries that it reads, in order
    item_positions  the positions of a word, an array or a stream that it reads or starts at
    emission_range  the 1-based indices, in the run's output, of the values that it emits
    """

    start: int
    end: int
    data: Mapping[str, Any]
    counts: Mapping[str, int]
    stack: tuple[int, ...]
    vertices: set[int]
    matrix_entries: list[tuple[int, int]]
    item_positions: list[int]
    emission_range: range


class _Recorder(ReferenceInterpreter):
    """An interpreter that appends each effect of a step to `events`."""

    def __init__(self, request: RamRunRequest, settings: Settings, start_outcome: Outcome) -> None:
        assert start_outcome.state
        layout = request.layout
        super().__init__(
            layout,
            request.loaded_input.input,
            attrs.evolve(settings, profile=True),
            start_outcome.state,
            start_outcome.counts,
        )
        self.events: list[list[Any]] = []
        self.output_count = len(start_outcome.output)
        self.vertices: set[int] = set()
        self.matrix_entries: dict[tuple[int, int], None] = {}
        self.item_positions: dict[int, None] = {}
        self._loaded_input = request.loaded_input
        self._random_counters = set(get_random_bit_counts(start_outcome))
        self._function_indices = {name: index for index, name in enumerate(layout.frames)}
        self._global_slot_indices = _index_slots(layout.globals.values())
        self._local_slot_indices = {name: _index_slots(frame.stored_slots) for name, frame in layout.frames.items()}
        # An array argument aliases the caller's array, so the owning frame and slot are looked up by `id`.
        self._array_owners: dict[int, tuple[int, int]] = {}
        self._register_arrays(-1, layout.globals.values(), self._globals)
        for depth, frame in enumerate(self._top_frame.list_activations()):
            self._register_arrays(depth, frame.frame_layout.stored_slots, frame.values)

    def _register_arrays(self, depth: int, slots: Iterable[Slot], values: Mapping[str, VariableContent]) -> None:
        self._array_owners |= {
            id(values[slot.name]): (depth, index) for index, slot in enumerate(slots) if slot.index_bounds
        }

    def _record_value(self, slot: Slot, value: int) -> int | str:
        if slot.variable.tag == "vertex":
            self.vertices.add(value)
        return serialize_integer(value)

    def serialize_slots(self, slots: Iterable[Slot], values: Mapping[str, VariableContent]) -> list[Any]:
        def serialize_content(slot: Slot, content: VariableContent) -> Any:
            if isinstance(content, int):
                return self._record_value(slot, content)
            return {
                offset: self._record_value(slot, cell)
                for offset, cell in content.items()
                if offset < MAX_DISPLAYED_CELLS
            }

        return [serialize_content(slot, values[slot.name]) for slot in slots]

    def serialize_frames(self) -> list[list[Any]]:
        return [
            [
                self._function_indices[frame.frame_layout.function.name],
                frame.return_address,
                self.serialize_slots(frame.frame_layout.stored_slots, frame.values),
            ]
            for frame in self._top_frame.list_activations()
        ]

    def write_register(self, register: str, value: int) -> None:
        super().write_register(register, value)
        if register in self._global_slot_indices:
            owner = -1, self._global_slot_indices[register]
        else:
            owner = self.depth, self._local_slot_indices[self._top_frame.frame_layout.function.name][register]
        self.events.append(["set", *owner, self._record_value(self.get_slot(register), value)])

    def write_cell(self, array: str, offset: int, value: int) -> None:
        super().write_cell(array, offset, value)
        owner = self._array_owners[id(self.read_variable(array))]
        self.events.append(["cell", *owner, serialize_integer(offset), self._record_value(self.get_slot(array), value)])

    def enter_function(self, destination: str, function: str, arguments: list[Any]) -> None:
        super().enter_function(destination, function, arguments)
        frame = self._top_frame
        self._register_arrays(self.depth, frame.frame_layout.stored_slots, frame.values)
        scalar_slots = (slot for slot in frame.frame_layout.arguments if not slot.index_bounds)
        argument_values = self.serialize_slots(scalar_slots, frame.values)
        self.events.append(["push", self._function_indices[function], frame.return_address, argument_values])

    def leave_function(self, value: int | None) -> None:
        if self.depth:
            self.events.append(["pop"])
        super().leave_function(value)

    def halt_with_verdict(self, accepted: bool) -> None:
        self.events += [["pop"]] * self.depth
        super().halt_with_verdict(accepted)

    def choose_guess(self, lo: int, hi: int, tag: Tag) -> int:
        value = super().choose_guess(lo, hi, tag)
        self.events.append(["guess", format_truncated(decode_value(value, tag, self._loaded_input))])
        return value

    def _record_query(self, kind: str, u: int, v: int, answer: int, column: int) -> int:
        self.events.append(["read", kind, u, serialize_integer(v), int(answer)])
        self.vertices |= {u, column}
        self.matrix_entries[u, column] = None
        return answer

    def has_edge(self, u: int, v: int) -> int:
        return self._record_query("edge", u, v, super().has_edge(u, v), v)

    def get_degree(self, v: int) -> int:
        return self._record_query("degree", v, 0, super().get_degree(v), v)

    def get_neighbor(self, v: int, i: int) -> int:
        # The interpreter calls `get_degree` internally. Discard that event: the program made no such query.
        event_count, answer = len(self.events), super().get_neighbor(v, i)
        del self.events[event_count:]
        return self._record_query("neighbor", v, i, answer, answer or v)

    def read_item(self, position: int) -> int:
        assert isinstance(self._loaded_input, InputSequence)
        text = format_truncated(*self._loaded_input.format_items(position - 1, position))
        self.events.append(["read", "item", position, text])
        self.item_positions[position] = None
        return super().read_item(position)

    def increment_counter(self, counter: str, amount: int = 1) -> None:
        super().increment_counter(counter, amount)
        if counter in self._random_counters:
            self.events.append(["random", counter, amount])
        elif counter == "passes":
            self.events.append(["rewind"])

    def write_output(self, value: int, tag: Tag) -> None:
        super().write_output(value, tag)
        self.output_count += 1
        if tag == "vertex":
            self.vertices.add(value)
        self.events.append(["emit", *serialize_emission(value, tag, self._loaded_input)])


def _index_slots(slots: Iterable[Slot]) -> dict[str, int]:
    return {slot.name: index for index, slot in enumerate(slots)}


def record_window(request: RamRunRequest, settings: Settings, start_outcome: Outcome, max_steps: int) -> TraceWindow:
    """Record up to `max_steps` steps from `start_outcome`, a result of `seek_to_step`. Stop at a halt or a trap."""
    assert start_outcome.state
    recorder, first_step = _Recorder(request, settings, start_outcome), start_outcome.counts["steps"]
    data: dict[str, Any] = {
        "start": format_decimal(first_step),
        "pc": start_outcome.state.pc,
        "globals": recorder.serialize_slots(request.layout.globals.values(), start_outcome.state.globals),
        "frames": recorder.serialize_frames(),
        "queries": format_decimal(sum(get_query_counts(request.program, start_outcome).values())),
        "random": serialize_counts(get_random_bit_counts(start_outcome)),
        "outputLength": len(start_outcome.output),
        "output": [],
        "cutShort": None,
    }
    if request.program.input.kind == "stream":
        head = recorder.get_input_length() - recorder.get_unread_count() if start_outcome.counts["passes"] else 0
        data |= {"passes": start_outcome.counts["passes"], "head": head}
        recorder.item_positions[head] = None
    # Most steps repeat an earlier record, so records are interned and `record_indices` refers to them.
    records: dict[str, int] = {}
    record_indices: list[int] = []
    remaining_bytes = max(_MIN_WINDOW_BYTES, max_steps * _BYTES_PER_STEP)
    deadline = time.monotonic() + (settings.timeout or math.inf)
    while len(record_indices) < max_steps and not recorder.is_halted:
        if remaining_bytes < 0 or time.monotonic() > deadline:
            data["cutShort"] = "its values are too long to hold more" if remaining_bytes < 0 else "the timeout passed"
            break
        recorder.events = []
        try:
            recorder.execute_step()
        except TrapSignal:
            break
        record = _encode_compact_json([recorder.pc, *recorder.events])
        remaining_bytes -= 0 if record in records else len(record)
        record_indices.append(records.setdefault(record, len(records)))
    data |= {"records": json.loads(f"[{','.join(records)}]"), "steps": record_indices}
    if recorder.output_count > OUTPUT_PREFIX_LENGTH:
        preceding_output = zip(
            start_outcome.output[-OUTPUT_SUFFIX_LENGTH:], start_outcome.output_tags[-OUTPUT_SUFFIX_LENGTH:], strict=True
        )
        data["output"] = [serialize_emission(value, tag, request.loaded_input) for value, tag in preceding_output]
    stack = start_outcome.state.stack
    return TraceWindow(
        first_step,
        first_step + len(record_indices),
        data,
        recorder.counts,
        stack,
        recorder.vertices,
        list(recorder.matrix_entries),
        list(recorder.item_positions),
        range(len(start_outcome.output) + 1, recorder.output_count + 1),
    )


_encode_compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
