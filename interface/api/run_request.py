"""A program with its input and its parameters, ready to run on the RAM or on a Turing machine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import attrs

from spacebound.api.outcome_decoder import (
    decode_guesses,
    decode_output_tape,
    decode_value,
    find_verdict_meaning,
    generate_guess_notes,
    grade_output,
)
from spacebound.api.run_options import RunOptions
from spacebound.api.space_limit import get_space_limits
from spacebound.inputs.arguments import Expression, evaluate_nonnegative, parse_expression, parse_guesses
from spacebound.inputs.sequences.sequence import LoadedInput
from spacebound.machine.ir.program import Program
from spacebound.machine.runtime.outcome import Outcome, Settings
from spacebound.machine.runtime.size_binding import compute_input_sizes
from spacebound.machine.sizes.expressions import Rational


@attrs.frozen(eq=False)
class RunRequest(ABC):
    """The base of the RAM and Turing machine requests. `phase_seconds` holds the time taken to load and to compile.

    For a Turing machine, `program` is only the header that declares its input and parameters.
    """

    program: Program
    loaded_input: LoadedInput
    sizes: Mapping[str, int]
    phase_seconds: Mapping[str, float]
    sweep_variables: Mapping[str, Rational]

    @property
    @abstractmethod
    def model_features(self) -> tuple[str, ...]:
        """The features that the program uses beyond the deterministic machine, as keys of `MODEL_FEATURES`."""

    @property
    @abstractmethod
    def can_accept(self) -> bool: ...

    def evaluate_expression(self, expression: Expression, description: str) -> int:
        """Evaluate a limit or a step number, which may refer to the sizes. `description` names it in error messages."""
        size = parse_expression(expression, description)
        input_sizes = compute_input_sizes(self.program, self.loaded_input.input, size)
        return evaluate_nonnegative(size, {**self.sweep_variables, **input_sizes, **self.sizes}, description)

    def make_settings(self, options: RunOptions) -> Settings:
        """Evaluate the limits and guesses of `options` for this program and input."""
        guesses, max_cells, max_steps = options.guesses, options.max_cells, options.max_steps
        space_limits = [
            self.evaluate_expression(limit, "the space limit")
            for limit in (options.max_bits, *get_space_limits())
            if limit is not None
        ]
        return Settings(
            seed=int(options.seed),
            catalyst=options.catalyst,
            guesses=None if guesses is None else parse_guesses(self.model_features, guesses, self.loaded_input.vertex),
            max_bits=min(space_limits, default=None),
            max_cells=None if max_cells is None else self.evaluate_expression(max_cells, "the space limit"),
            max_steps=None if max_steps is None else self.evaluate_expression(max_steps, "the step limit"),
            timeout=options.timeout,
            summaries=options.summaries,
            progress=options.progress,
        )

    def has_answer(self, outcome: Outcome) -> bool:
        """Return whether the output is an answer. If the program guesses, only that of an accepting branch is."""
        return bool(outcome.accepted) or "guess" not in self.model_features

    def build_common_fields(self, settings: Settings, outcome: Outcome) -> dict[str, Any]:
        """Return the `RunResult` fields that are computed in the same way for the RAM and for a Turing machine."""
        program, loaded_input = self.program, self.loaded_input
        answer, correct = grade_output(program, loaded_input, outcome) if self.has_answer(outcome) else (None, None)
        return {
            "output": decode_output_tape(outcome, loaded_input),
            "accepted": outcome.accepted,
            "guesses": None if outcome.guesses is None else decode_guesses(outcome.guesses, loaded_input),
            "model": self.model_features,
            "correct": correct,
            "input": str(program.input),
            "n": loaded_input.n,
            "directed": loaded_input.input.directed,
            "params": {
                parameter.name: decode_value(self.sizes[parameter.name], parameter.tag, loaded_input)
                for parameter in program.parameters
            },
            "answer": answer,
            "meaning": find_verdict_meaning(program, outcome),
            "notes": (*program.notes, *loaded_input.notes, *generate_guess_notes(self.can_accept, settings, outcome)),
            "host": outcome.host_stats,
        }
