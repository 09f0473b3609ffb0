"""Decode an `Outcome` into result fields: vertex labels, counts, the grade of the output and the verdict's meaning."""

import inspect
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import attrs

from spacebound.api.results.run import AnswerKind, Count, RunResult
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.sequences.sequence import LoadedInput
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.instructions import COST_COUNTERS
from spacebound.machine.ir.model_features import can_return_verdict
from spacebound.machine.ir.program import MAX_CODE_POINT, Program, Tag
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.outcome import Outcome, Settings
from spacebound.text import DisplayValue, WordSymbol, format_quantity


# A long word has few distinct symbols, so the objects are shared.
@lru_cache(maxsize=2**12)
def _intern_symbol(code_point: int) -> WordSymbol:
    return WordSymbol(chr(code_point))


def decode_value(value: int, tag: Tag, loaded_input: LoadedInput) -> DisplayValue:
    if tag == "symbol" and 0 <= value <= MAX_CODE_POINT:
        return _intern_symbol(value)
    if tag == "vertex" and 1 <= value <= loaded_input.n:
        return loaded_input.label(value)
    return value != 0 if tag == "bool" else value


def decode_output_tape(outcome: Outcome, loaded_input: LoadedInput) -> list[DisplayValue]:
    tags = set(outcome.output_tags)
    # Fast paths: the values of a long output usually all have the same tag.
    if tags == {"int"}:
        return list(outcome.output)
    if tags == {"vertex"} and isinstance(loaded_input, Graph):
        return loaded_input.get_labels(outcome.output)
    return [
        decode_value(value, tag, loaded_input) for value, tag in zip(outcome.output, outcome.output_tags, strict=True)
    ]


def decode_guesses(guesses: Iterable[Guess], loaded_input: LoadedInput) -> list[DisplayValue]:
    def decode_guess(guess: Guess) -> DisplayValue:
        if guess.number is not None:
            return guess.number
        return (
            decode_value(guess.symbol or 0, "symbol", loaded_input)
            if guess.vertex is None
            else loaded_input.label(guess.vertex)
        )

    return list(map(decode_guess, guesses))


def generate_guess_notes(can_accept: bool, settings: Settings, outcome: Outcome) -> Iterator[str]:
    """Yield notes that may explain an unexpected verdict: no way to accept, or unused guesses."""
    is_rejected_by_search = outcome.accepted is False and "configurations" in outcome.host_stats
    if (outcome.guesses is None or is_rejected_by_search) and not can_accept:
        yield "There is no `accept` statement or accepting state, and a branch that reaches neither does not accept."
    if not outcome.trap and settings.guesses and (unused_count := len(settings.guesses) - outcome.counts["guess"]):
        yield f"The branch ended with {format_quantity(unused_count, 'guess', 'guesses')} not used."


def add_verdict_note(program: Program, result: RunResult) -> RunResult:
    """Add a note if `program` can accept or reject, and halted without doing either."""
    has_halted = result.trap is None or result.trap.in_verify
    if has_halted and result.accepted is None and can_return_verdict(program):
        note = "There is no verdict: the run ended without reaching `accept` or `reject`."
        return attrs.evolve(result, notes=(*result.notes, note))
    return result


def get_query_counts(program: Program, outcome: Outcome) -> dict[str, Count]:
    """Return the count of each query kind of the program's input model, or None for each if no branch is reported."""
    return {query_kind: outcome.counts.get(query_kind) for query_kind in get_input_model(program.input).queries}


def get_pass_count(program: Program, outcome: Outcome) -> int | None:
    return outcome.counts.get("passes") if program.input.kind == "stream" else None


def get_random_bit_counts(outcome: Outcome) -> dict[str, Count]:
    return {name: outcome.counts.get(name) for name, counter in COST_COUNTERS.items() if counter.group == "random_bits"}


def grade_output(
    program: Program, loaded_input: LoadedInput, outcome: Outcome
) -> tuple[AnswerKind | None, bool | None]:
    """Compare the output with the generator's planted answer, and return the answer kind and whether they match.

    If `program.partial_answer` is set, any nonempty subset matches. Return `(None, None)` if no comparison applies.
    """

    def compare_values(
        actual: list[int], expected: Iterable[int], full_kind: AnswerKind, partial_kind: AnswerKind
    ) -> tuple[AnswerKind, bool]:
        if program.partial_answer:
            return partial_kind, 0 < len(actual) == len(set(actual).intersection(expected))
        return full_kind, sorted(actual) == sorted(expected)

    if loaded_input.planted is None and loaded_input.parts is None:
        return None, None
    vertices = [value for value, tag in zip(outcome.output, outcome.output_tags, strict=True) if tag == "vertex"]
    if loaded_input.planted is not None:
        # An empty tape has no tags, so the `emit` instructions determine whether it is an empty set of vertices.
        emitted_tags = {
            instruction.operands[1]
            for function in program.functions
            for instruction in function.code
            if instruction.op == "emit"
        }
        if (set(outcome.output_tags) or emitted_tags) == {"vertex"}:
            return compare_values(vertices, loaded_input.planted, "clique", "inside clique")
    elif loaded_input.parts is not None and vertices:
        part_indices = [int(loaded_input.parts[v - 1]) if 1 <= v <= loaded_input.n else -1 for v in vertices]
        return compare_values(part_indices, range(int(loaded_input.parts.max()) + 1), "parts", "some parts")
    return None, None


def split_paragraphs(doc: str) -> list[str]:
    """Split `doc` into paragraphs, each joined into one line. A line that starts with `true:` or `false:` opens one."""
    paragraphs = re.split(r"\n\s*\n|\n(?= *(?:true|false):)", inspect.cleandoc(doc))
    return [" ".join(paragraph.split()) for paragraph in paragraphs if paragraph.strip()]


def find_verdict_meaning(program: Program, outcome: Outcome) -> str | None:
    """Return the paragraph of the program's docstring that explains the first output value, if that is a boolean."""
    if outcome.output_tags[:1] != ["bool"]:
        return None
    verdict = "true:" if outcome.output[0] else "false:"
    return next((paragraph for paragraph in split_paragraphs(program.doc) if paragraph.startswith(verdict)), None)
