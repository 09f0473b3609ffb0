"""Builds the trace page's data for a Turing machine. A window stores its first configuration and each move's rule."""

from collections.abc import Iterable
from typing import Any

import attrs

from spacebound.api.results.turing import TuringResult
from spacebound.api.seek import SeekTimeoutError
from spacebound.api.turing.run_request import TuringRunRequest
from spacebound.api.turing_state import execute_or_raise, select_branch
from spacebound.machine.engine import Engine
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.turing.branch_runner import TuringOutcome, get_cell_limit
from spacebound.machine.turing.configuration import Configuration
from spacebound.machine.turing.formats.text_writer import format_action
from spacebound.machine.turing.reference import ReferenceStepper
from spacebound.machine.turing.transition_table import BLANK, Origin, Rule
from spacebound.text import format_exact, format_grouped, format_quantity

# The length of the windows around the peak and before the end.
_SHORT_WINDOW_MOVES = 1000
# The number of cells included on each side of those that a window visits.
_CONTEXT_CELLS = 2000


class TuringTracer:
    """Replays the run that ended in `outcome`. The page includes only the states that its windows visit."""

    def __init__(self, request: TuringRunRequest, settings: Settings, engine: Engine, outcome: TuringOutcome) -> None:
        self._request, self._machine, self._engine, self._outcome = request, request.machine, engine, outcome
        self._settings, note = select_branch(outcome, settings)
        self._visited_states: set[int] = set()
        self._window_data: list[dict[str, Any]] = []
        self.windows: list[tuple[int, int]] = []
        self.omissions = [note] if note else []

    def _record_window(self, first_move: int, last_move: int, timeout: float | None) -> None:
        start_outcome = execute_or_raise(
            self._request, attrs.evolve(self._settings, max_steps=first_move, timeout=timeout), self._engine
        )
        stepper = ReferenceStepper(self._machine, self._settings.seed, get_cell_limit(self._settings))
        stepper.load_configuration(start_outcome.final_configuration)
        guesses, rule_indices = iter(self._outcome.guesses[len(start_outcome.guesses) :]), []
        visited_positions = [{head} for head in stepper.get_head_positions()]
        last_move = min(last_move, self._outcome.final_configuration.move_count)
        self._visited_states.add(stepper.state)
        for _ in range(first_move, last_move):
            rules = stepper.get_applicable_rules()
            rule = rules[next(guesses) - 1 if len(rules) > 1 else 0]
            rule_indices.append(self._machine.states[stepper.state].rules.index(rule))
            stepper.apply_rule(rule)
            self._visited_states.add(stepper.state)
            for positions, head in zip(visited_positions, stepper.get_head_positions(), strict=True):
                positions.add(head)
        self.windows.append((first_move, last_move))
        self._window_data.append(
            {
                "first": first_move,
                "taken": rule_indices,
                **_serialize_start_configuration(start_outcome.final_configuration, visited_positions),
            }
        )

    def _add_short_window(self, name: str, first_move: int, target_move: int, timeout: float) -> None:
        if not any(start <= target_move <= end for start, end in self.windows):
            try:
                self._record_window(max(first_move, 0), max(first_move, 0) + _SHORT_WINDOW_MOVES, timeout)
            except SeekTimeoutError:
                self.omissions.append(f"The moves at {name} are not on the page: reaching them took too long.")

    def build_page_data(
        self, result: TuringResult, first_move: int, move_count: int, seek_timeout: float
    ) -> dict[str, Any]:
        """Record `move_count` moves from `first_move`, and return the page's data.

        Seeking to the peak and seeking to the end each time out after `seek_timeout` seconds.
        """
        final, trap = self._outcome.final_configuration, result.trap
        if first_move > final.move_count:
            raise SpaceboundError(
                f"the run stops at move {format_exact(final.move_count)}, before move {format_exact(first_move)}"
            )
        self._record_window(first_move, first_move + move_count, self._settings.timeout)
        self._add_short_window(
            "the peak", final.last_growth_move - _SHORT_WINDOW_MOVES // 2, final.last_growth_move, seek_timeout
        )
        self._add_short_window("the end", final.move_count - _SHORT_WINDOW_MOVES, final.move_count, seek_timeout)
        if self.windows != [(0, final.move_count)]:
            ranges_text = "; ".join(
                f"{format_grouped(start)} to {format_grouped(stop)}" for start, stop in sorted(self.windows)
            )
            self.omissions.append(
                f"The page has only these moves: {ranges_text}. For others, record again with --from-step."
            )
        if final.cell_count < result.peak_cells:
            self.omissions.append(
                f"The peak of the run, {format_quantity(result.peak_cells, 'cell')}, is on another branch."
            )
        verdict = {True: "accepted", False: "rejected", None: "halted"}[self._outcome.accepted]
        return {
            "title": self._machine.name,
            "sizes": result.format_sizes(),
            "blank": BLANK,
            "roles": self._machine.roles,
            "moves": final.move_count,
            "peakCells": result.peak_cells,
            "peakMove": final.last_growth_move,
            "firstMove": first_move,
            "ending": f"trap, {trap.kind}: {trap.message}" if trap else verdict,
            "trapped": bool(trap),
            "windows": sorted(self._window_data, key=lambda window: window["first"]),
            "leftOut": self.omissions,
            "report": str(result),
            **self._serialize_table(),
        }

    def _serialize_table(self) -> dict[str, Any]:
        """Serialize the visited states. Actions and origins are interned, because large tables repeat a few of them."""
        action_indices: dict[Rule, int] = {}
        origin_indices: dict[Origin, int] = {}
        states = {}
        for state_index in sorted(self._visited_states):
            name, rules, ending, origin, _ = self._machine.states[state_index]
            rows = [
                (
                    action_indices.setdefault(rule._replace(target=0), len(action_indices)),
                    rule.target,
                    self._machine.states[rule.target].name,
                )
                for rule in (() if ending else rules)
            ]
            states[state_index] = {
                "name": name,
                "rules": rows,
                "origin": origin and origin_indices.setdefault(origin, len(origin_indices)),
            }
        return {
            "states": states,
            "actions": [
                {"text": format_action(action), "writes": action.writes, "moves": action.moves}
                for action in action_indices
            ],
            "origins": [self._serialize_origin(origin) for origin in origin_indices],
        }

    def _serialize_origin(self, origin: Origin) -> dict[str, Any]:
        """Serialize `origin`, restoring its line's indentation if the program's source is available."""
        file, line = origin.place
        lines = self._request.program.sources.get(file, "").split("\n")[line - 1 : line]
        source = next((text.rstrip() for text in lines if text.strip() == origin.source), origin.source)
        return {"instruction": origin.instruction, "file": file, "line": line, "source": source}


def _serialize_start_configuration(
    configuration: Configuration, visited_positions: Iterable[set[int]]
) -> dict[str, Any]:
    tapes = []
    for tape, positions in zip(configuration.tapes, visited_positions, strict=True):
        first_position, last_position = min(positions) - _CONTEXT_CELLS, max(positions) + _CONTEXT_CELLS
        text = tape.read_range(first_position, last_position)
        first_position += len(text) - len(text.lstrip(BLANK))
        tapes.append(
            {"start": first_position, "text": text.strip(BLANK), "head": tape.head, "low": tape.low, "high": tape.high}
        )
    return {"state": configuration.state, "tapes": tapes}
