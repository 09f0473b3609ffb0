"""Grade a submission to an exercise: prove its claims, and test its answers against an oracle on random inputs."""

import os
import random
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from spacebound.api.check import check
from spacebound.api.library import compile_text, is_ram_listing, read_program
from spacebound.api.proof_report import EXAMPLE_SIZES
from spacebound.api.results.check import CheckResult
from spacebound.api.results.run import RunResult, TrapError
from spacebound.api.run import run
from spacebound.api.workers.timeout import call_with_timeout
from spacebound.compiler.resolve.inputs import normalize_input_type
from spacebound.inputs.arguments import Expression, Params, evaluate_nonnegative, parse_expression
from spacebound.inputs.graphs import Graph
from spacebound.inputs.sequences.loader import load_input
from spacebound.inputs.sequences.sequence import LoadedInput
from spacebound.inputs.sequences.words import word
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.model_features import (
    MODEL_DESCRIPTIONS,
    MODEL_FEATURES,
    UNIT_COST,
    get_model_features,
    parse_allowed_features,
)
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Program
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.claims import parse_claim
from spacebound.machine.sizes.clauses import convert_to_cnf
from spacebound.machine.sizes.expressions import COMPARISONS, Apply, Size, format_size
from spacebound.text import escape_lines, format_quantity

DEFAULT_SIZES = (1, 2, 3, 5, 8, 20, 100)
_MAX_REPR_LENGTH = 500


class SubmissionError(AssertionError):
    """A submission failed. The message is written for its author. A failing input is in `given`, with its `params`."""

    def __init__(self, text: str, given: object = None, params: Params | None = None) -> None:
        super().__init__(escape_lines(text))
        self.given, self.params = given, params


def _ensure_tuple(value: str | Collection[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


@attrs.frozen(kw_only=True)
class Exercise:
    """The specification that a submission must meet. docs/how-to/test-and-grade.md has an example.

    `header` holds the `input`, `param` and `require` lines that the exercise provides.
    `inputs(n, rng)` draws an input of size n, and `params(n, rng)` its parameters; `rng` is a `random.Random`.
    `oracle(given, **params)` is the expected answer: a verdict, a value, a text, a list, or a set for any order.
    `cap` limits the proved bound at large n, so that a claim's constant factor cannot hide a lookup table.
    `allow` lists which of "guess", "catalyst", "coins" and "tape" a submission may use. With "assert" it may have
    an `assert` that is not proved, and with "unit_cost" its time may depend on arithmetic beyond O(log n) bits.
    """

    claim: tuple[str, ...] = attrs.field(converter=_ensure_tuple)
    cap: Expression
    inputs: Callable[[int, random.Random], Any]
    oracle: Callable[..., object]
    header: str = "input undirected graph"
    params: Callable[[int, random.Random], Params] = lambda n, rng: {}
    sizes: Sequence[int] = DEFAULT_SIZES
    repeats: int = 4
    allow: frozenset[str] = attrs.field(default=(), converter=parse_allowed_features)
    allow_library: bool = False
    timeout: float = 20
    _header_program: Program = attrs.field(init=False, repr=False, eq=False)

    @_header_program.default
    def _compile_header(self) -> Program:
        return compile_text(f"{self.header}\ndef main():\n    pass\n", "the exercise's header")

    def __attrs_post_init__(self) -> None:
        # Validate the exercise here, so that its errors are not reported as failures of a submission.
        if not (self.claim and self.sizes and self.repeats > 0):
            raise SpaceboundError("an exercise needs a claim, some sizes, and at least one input of each")
        for claim in self.claim:
            parse_claim(claim, self._header_program.constants)
        self._evaluate_cap(EXAMPLE_SIZES[0])

    def grade(self, submission: str | os.PathLike[str], seed: int | None = None) -> None:
        """Raise `SubmissionError` unless `submission` passes. It is a `.sb` file, or a directory with a `main.sb`.

        The inputs are new each time, unless a `seed` is given. A failure names the seed that reproduces it.
        """
        __tracebackhide__ = True
        try:
            program = call_with_timeout(
                self.timeout, _compile_isolated, path=Path(submission), allow_library=self.allow_library
            )
            if failure := next(self._find_header_errors(program), None):
                raise SubmissionError(failure)
            for claim in self.claim:
                self._prove_claim(program, claim)
        except SpaceboundError as error:
            raise SubmissionError(str(error)) from None
        self._run_random_tests(program, secrets.randbits(32) if seed is None else seed)

    def _find_header_errors(self, program: Program) -> Iterator[str]:
        """Yield each mismatch with `header`. Proofs assume the program's declarations, so they may not be narrower."""
        header = self._header_program
        needs_undirected = program.input.undirected and not header.input.undirected
        if needs_undirected or normalize_input_type(program.input) != normalize_input_type(header.input):
            yield f"the input must be declared as in the exercise ({header.input}), and is {program.input}"
        expected_ranges = {parameter.name: str(parameter.range) for parameter in header.parameters}
        actual_ranges = {parameter.name: str(parameter.range) for parameter in program.parameters}
        if actual_ranges != expected_ranges:
            parameter_list = ", ".join(f"{name}: {range_}" for name, range_ in expected_ranges.items()) or "none"
            yield f"the parameters must be the exercise's ({parameter_list}); for a value of your own, use `const`"
        algebra = build_algebra(header)
        for requirement in program.requirements:
            if not _is_implied(requirement.condition, header, algebra):
                condition = format_size(requirement.condition)
                yield f"{requirement.location}: the exercise does not promise that {condition}"
        if disallowed := [MODEL_FEATURES[name] for name in get_model_features(program) if name not in self.allow]:
            yield f"the program uses {' and '.join(disallowed)}, which the exercise does not allow"

    def _prove_claim(self, program: Program, claim: str) -> None:
        __tracebackhide__ = True
        program = attrs.evolve(program, constants=self._header_program.constants)
        result = check(program, claim, strict=True, allow=self.allow, timeout=self.timeout)
        if failure := describe_failure(result) or self._find_cap_violation(result):
            raise SubmissionError(f"{failure}\n{result}")

    def _find_cap_violation(self, result: CheckResult) -> str | None:
        if len(result.examples) < len(EXAMPLE_SIZES):
            return "the proved bound cannot be evaluated at large n"
        for example in result.examples:
            if example.bound > (cap := self._evaluate_cap(example.sizes["n"])):
                return (
                    f"the proved bound is {example}, and the exercise allows {format_quantity(cap, 'bit')} ({self.cap})"
                )
        return None

    def _evaluate_cap(self, n: int) -> int:
        return evaluate_nonnegative(parse_expression(self.cap, "the cap"), {"n": n}, "the cap")

    def _run_random_tests(self, program: Program, seed: int) -> None:
        """Test `program` against the oracle in order of increasing size, so that a failing input is small."""
        __tracebackhide__ = True
        rng = random.Random(seed)
        for n in sorted([*self.sizes] * self.repeats):
            test_input, params, run_seed = self.inputs(n, rng), self.params(n, rng), rng.getrandbits(32)
            is_word = self._header_program.input.alphabet and isinstance(test_input, str)
            loaded_input = load_input(self._header_program, word(test_input) if is_word else test_input, params=params)
            expected = self.oracle(test_input, **params)
            if isinstance(expected, np.ndarray | np.generic):
                expected = expected.tolist()
            try:
                result = run(program, loaded_input, params, seed=run_seed, verify=False, timeout=self.timeout)
                if (answer := _extract_answer(result, expected)) == expected:
                    continue
                failure = _format_wrong_answer(answer, expected)
            except (TrapError, SpaceboundError) as error:
                failure = f"the run did not finish:\n{error}"
            reproduction = _format_reproduction_command(program, loaded_input, params, run_seed)
            raise SubmissionError(f"{failure}\n\n{reproduction}\n\n(graded with seed={seed})", test_input, params)


def describe_failure(result: CheckResult) -> str | None:
    """Return the reason why an assertion fails on `result`, or None if it passes."""
    unit_cost_claims = [claim.claim for claim in result.claims if claim.wide_registers]
    if unit_cost_claims and UNIT_COST not in result.allow:
        model = MODEL_DESCRIPTIONS[UNIT_COST]
        return f"proved only with {model}, and `allow` does not list {UNIT_COST!r}: {'; '.join(unit_cost_claims)}"
    return f"not proved: {'; '.join(result.failures)}" if result.failures else None


def _compile_isolated(path: Path, allow_library: bool) -> Program:
    """Compile a submission so that it cannot `use` another: a file has no local modules, a directory only its own."""
    directory, main_path = (path, path / "main.sb") if path.is_dir() else (None, path)
    text = read_program(main_path)
    if is_ram_listing(text, main_path.name):
        raise SpaceboundError(f"{main_path.name}: this is a RAM listing, which could have been compiled from anything")
    return compile_text(text, main_path.name, directory=directory, allow_library=allow_library)


def _is_implied(condition: Size, header: Program, algebra: Algebra) -> bool:
    """Return whether `condition` can be proved from the declarations of `header`, whose facts `algebra` holds."""
    if any(condition == requirement.condition for requirement in header.requirements):
        return True
    if isinstance(condition, Apply) and condition.op in ("and", "or"):
        operand_results = (_is_implied(operand, header, algebra) for operand in condition.operands)
        return all(operand_results) if condition.op == "and" else any(operand_results)
    if not (isinstance(condition, Apply) and condition.op in COMPARISONS):
        return False
    clauses = convert_to_cnf(algebra.to_polynomial, condition)
    return all(any(algebra.prove_nonnegative(literal.to_size()) for literal in clause) for clause in clauses)


def _extract_answer(result: RunResult, expected: object) -> object:
    """Convert the run's answer to the type of `expected`. If it has no such form, return the whole output."""
    output = result.output
    if isinstance(expected, bool) and result.accepted is not None:
        return result.accepted
    if isinstance(expected, str):
        return result.text
    if isinstance(expected, set | frozenset):
        return set(output) if len(set(output)) == len(output) else output
    if isinstance(expected, list | tuple):
        return tuple(output) if isinstance(expected, tuple) else output
    return output[0] if len(output) == 1 else output


def _format_wrong_answer(answer: object, expected: object) -> str:
    if isinstance(expected, bool) and answer == []:
        return f"the run ends with no verdict and no output, and should {'accept' if expected else 'reject'}"
    return f"the answer is {repr(answer)[:_MAX_REPR_LENGTH]}, and should be {repr(expected)[:_MAX_REPR_LENGTH]}"


def _format_reproduction_command(
    program: Program, loaded_input: LoadedInput, params: Mapping[str, object], seed: int
) -> str:
    """Format the command and the input file with which the student can reproduce the run."""
    options = [f"-p {name}={value}" for name, value in params.items()]
    if get_model_features(program):
        options.append(f"--seed {seed}")
    if isinstance(loaded_input, Graph):
        lines = (
            " ".join(
                [
                    f"{loaded_input.label(v)}:",
                    *(str(loaded_input.label(int(u))) for u in loaded_input.input.neighbors(v)),
                ]
            )
            for v in range(1, loaded_input.n + 1)
        )
        text = "\n".join(lines)
        options += ["--format adjlist", "--directed" if loaded_input.input.directed else "--undirected"]
    elif loaded_input.item_kind == "edges":
        endpoints = loaded_input.format_items()
        isolated = sorted({str(loaded_input.label(v)) for v in range(1, loaded_input.n + 1)}.difference(endpoints))
        rows = [*zip(endpoints[::2], endpoints[1::2], strict=True), *((v, "") for v in isolated)]
        text = "\n".join(["source,target", *map(",".join, rows)])
    else:
        text = ("" if loaded_input.item_kind == "symbols" else " ").join(loaded_input.format_items())
    command = " ".join(["spacebound run", program.functions[0].location.file, "input.txt", *options])
    return f"To repeat it: {command}\nwhere input.txt holds:\n{text}"
