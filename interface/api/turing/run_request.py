"""Run a Turing machine on its input, and convert its outcome to a result like that of a RAM run."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

import attrs

from spacebound.api.results.run import Interrupted, TrapReport
from spacebound.api.results.stack import Stack
from spacebound.api.results.turing import TapeSnapshot, TuringResult
from spacebound.api.run_request import RunRequest
from spacebound.api.turing.encoding import PlainEncoding, TapeEncoding
from spacebound.api.workers.server import get_remaining_timeout
from spacebound.machine.engine import Engine
from spacebound.machine.errors import SourceLocation
from spacebound.machine.ir.traps import INTERRUPTED, Trap
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.outcome import Outcome, Peak, Settings
from spacebound.machine.turing.configuration import Configuration, build_initial_configuration
from spacebound.machine.turing.transition_table import TuringMachine, find_overlaps
lazy from spacebound.machine.turing.branch_runner import TuringOutcome
lazy from spacebound.machine.turing.engine import execute_machine
lazy from spacebound.machine.turing.formats.text_writer import format_rule

_EMPTY_STACK = Stack(0, {}, ())


@attrs.frozen(eq=False)
class TuringRunRequest(RunRequest):
    encoding: TapeEncoding
    tape_words: Sequence[str]

    @property
    def machine(self) -> TuringMachine:
        return self.encoding.machine

    @property
    def model_features(self) -> tuple[str, ...]:
        return self.machine.model_features

    @property
    def can_accept(self) -> bool:
        return self.machine.has_ending("accept")

    def run_machine(self, settings: Settings, engine: Engine) -> TuringOutcome:
        return execute_machine(self.machine, self.tape_words, settings, engine)

    def extract_output(self, configuration: Configuration) -> Outcome:
        """Return an `Outcome` that has only the decoded output of `configuration`."""
        tape = configuration.tapes[-1]
        text = tape.read_range(0, tape.head - 1) if self.machine.roles[-1] == "output" else ""
        return Outcome(*self.encoding.decode_output(text, self.sizes), {}, Peak(0, 0, ()), None)

    def snapshot_tapes(self, configuration: Configuration) -> tuple[TapeSnapshot, ...]:
        return tuple(map(TapeSnapshot.from_tape, self.machine.roles, configuration.tapes, strict=True))

    def build_trap_report(self, trap: Trap) -> TrapReport:
        state = self.machine.states[trap.stack[0]]
        location = state.origin.place if state.origin else SourceLocation(self.machine.name, state.line_number)
        return TrapReport(
            kind=trap.fault.kind,
            line=location.line,
            message=f"{trap.format_message()} (in the state {state.name})",
            file=location.file,
            source=state.origin.source if state.origin else None,
            stack=_EMPTY_STACK,
            in_verify=False,
        )

    def _generate_notes(self, outcome: TuringOutcome) -> Iterator[str]:
        """Explain a search or a missing verdict, which the author of a machine may not have intended."""
        states = self.machine.states
        if not isinstance(self.encoding, PlainEncoding):
            return
        overlaps = ((state, pair) for state in states if not state.ending for pair in find_overlaps(state.rules))
        for state, pair in islice(overlaps, 1 if "guess" in self.model_features else 0):
            first, second = (format_rule(state.name, rule, states[rule.target].name) for rule in pair)
            yield f"The machine can guess: the rules `{first}` and `{second}` can both apply."
        if outcome.accepted is None and not outcome.trap and not self.machine.has_ending("accept", "halt"):
            yield "The machine has no final state, so it halts without a verdict."

    def run_and_report(self, settings: Settings, engine: Engine) -> tuple[TuringResult, TuringOutcome]:
        start_time = time.perf_counter()
        outcome = self.run_machine(attrs.evolve(settings, timeout=get_remaining_timeout(settings.timeout)), engine)
        compile_seconds = outcome.host_stats.get("compile", 0.0)
        run_seconds = max(0.0, time.perf_counter() - start_time - compile_seconds)
        seconds = {**self.phase_seconds, "run": run_seconds, "verify": 0.0}
        seconds["compile"] += compile_seconds
        # As on the RAM, a search that neither accepts nor traps has no branch to report.
        has_branch = outcome.accepted or outcome.trap or not outcome.was_searched
        final = outcome.final_configuration if has_branch else None
        guesses = tuple(Guess(choice) for choice in outcome.guesses) if final else None
        output_outcome = self.extract_output(final or build_initial_configuration(self.machine, ()))
        counts = {"guess": len(outcome.guesses)}
        decoded_outcome = attrs.evolve(
            output_outcome, accepted=outcome.accepted, guesses=guesses, counts=counts, host_stats=outcome.host_stats
        )
        fields = self.build_common_fields(settings, decoded_outcome)
        fields["notes"] += tuple(self._generate_notes(outcome))
        peak = outcome.peak_configuration
        result = TuringResult(
            **fields,
            status="trap" if outcome.trap else "halted",
            peak_bits=None,
            peak_cells=peak.cell_count,
            peak_exact=not (outcome.was_searched and outcome.trap and outcome.trap.fault.kind == "time"),
            bound_cells=self.encoding.compute_cell_bound(self.loaded_input, self.sizes),
            peak_step=final.last_growth_move if final and final.cell_count == peak.cell_count else None,
            peak_stack=_EMPTY_STACK,
            peak_tapes=tuple(tape.cell_count for tape in peak.tapes),
            catalysts={},
            catalyst=None,
            steps=final.move_count if final else None,
            queries={},
            passes=None,
            random_bits={"coin": final.coin_count, "tape": 0} if final else {"coin": None, "tape": None},
            trap=self.build_trap_report(outcome.trap) if outcome.trap else None,
            bound_bits=None,
            seconds=seconds,
            verified=None,
            states=len(self.machine.states),
            roles=self.machine.roles,
            compiled=not isinstance(self.encoding, PlainEncoding),
            state=self.machine.states[final.state].name if final else None,
            tapes=self.snapshot_tapes(final) if final else (),
        )
        if outcome.trap and outcome.trap.fault == INTERRUPTED:
            raise Interrupted(result)
        return result, outcome
