"""Assertions about space, for any test runner. A failure is an `AssertionError` whose message is the whole report."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from spacebound.api.check import check
from spacebound.api.library import ProgramLike, is_program_text, load_program
from spacebound.api.results.check import CheckResult
from spacebound.api.results.run import RunResult
from spacebound.api.run import execute_request, prepare_run
from spacebound.api.run_options import RunOptions
from spacebound.api.turing.encoding import TapeEncoding
from spacebound.api.turing.loader import Runnable, RunnableLike, get_program_header, load_runnable
from spacebound.api.workers.timeout import enforce_timeout
from spacebound.inputs.arguments import Expression, Params
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.listing_parser import is_listing
from spacebound.machine.ir.model_features import (
    MODEL_FEATURES,
    SPACE_MODEL_FEATURES,
    get_model_features,
    parse_allowed_features,
)
from spacebound.machine.ir.program import Program
from spacebound.testing.exercise import describe_failure
from spacebound.text import format_quantity


class SpaceAssertionError(AssertionError):
    """A failed assertion. `result` is the result of the run or of the check."""

    def __init__(self, summary: str, result: RunResult | CheckResult) -> None:
        super().__init__(summary, result)
        self.result = result

    def __str__(self) -> str:
        return f"{self.args[0]}\n{self.result}"


@enforce_timeout
def assert_space(
    program: RunnableLike,
    graph: object,
    at_most: Expression,
    params: Params | None = None,
    *,
    allow: Collection[str] = (),
    allow_ram: bool | None = None,
    **options: Any,
) -> RunResult:
    """Run `program`, and fail if it traps or its measured peak exceeds `at_most` bits, such as "40*log(n)".

    For a Turing machine (a .tm or .jff file, or `turing=True`), `at_most` is in cells.
    The `options` are those of `spacebound.run`. See `assert_claim` for `allow`, `allow_library` and `allow_ram`.
    """
    __tracebackhide__ = True
    run_options = RunOptions.from_keywords("assert_space", options)
    runnable = load_runnable(program, allow_library=run_options.allow_library, turing=run_options.turing)
    _check_allowed(program, runnable, allow, run_options.allow_library, allow_ram)
    request, settings = prepare_run(runnable, graph, params, run_options)
    limit = request.evaluate_expression(at_most, "at_most")
    # The run is not stopped at `limit`, so that a failure can show the true peak.
    result = execute_request(request, settings, run_options.engine, run_options.verify)
    if result.trap:
        raise SpaceAssertionError("the run trapped", result)
    peak, unit = result.space
    if peak > limit:
        limit_text = format_quantity(limit, unit) + (f" ({at_most})" if isinstance(at_most, str) else "")
        raise SpaceAssertionError(f"the peak is {format_quantity(peak, unit)}, more than {limit_text}", result)
    return result


@enforce_timeout
def assert_claim(
    program: ProgramLike,
    claim: str | None = None,
    *,
    strict: bool = True,
    turing: bool = False,
    allow: Collection[str] = (),
    allow_library: bool = True,
    allow_ram: bool | None = None,
    timeout: float | None = None,
) -> CheckResult:
    """Fail unless `claim` (by default, every claim of the program) is proved.

    If `strict`, every range must be proved too, and every `assert` unless `allow` lists "assert".
    A time claim that depends on unit-cost arithmetic beyond O(log n) bits fails, unless `allow` lists "unit_cost".
    With `turing`, the space claims are decided for the compiled Turing machine.
    A program that guesses or has a catalyst is an error, unless `allow` lists "guess" or "catalyst".
    Without `allow_library`, the program must be a file that does not `use` the library. It must then be source text
    as well, unless `allow_ram` says otherwise: a `.ram` listing could have been compiled from anything.
    If there is no verdict within `timeout` seconds, this raises `TimeLimitError`.
    """
    __tracebackhide__ = True
    runnable = load_program(program, allow_library=allow_library)
    _check_allowed(program, runnable, allow, allow_library, allow_ram)
    result = check(runnable, claim, strict=strict, allow=allow, turing=turing)
    if not result.claims:
        raise SpaceAssertionError("the program makes no claim, and none was given", result)
    if failure := describe_failure(result):
        raise SpaceAssertionError(failure, result)
    return result


def _check_model(program: Runnable, allow: Collection[str]) -> None:
    features = program.machine.model_features if isinstance(program, TapeEncoding) else get_model_features(program)
    allowed_features = parse_allowed_features(allow)
    if disallowed_features := [
        name for name in features if name in SPACE_MODEL_FEATURES and name not in allowed_features
    ]:
        feature_names = " and ".join(MODEL_FEATURES[name] for name in disallowed_features)
        message = (
            f"the program uses {feature_names}, so its space is that of another model; "
            f"allow={disallowed_features} permits that"
        )
        raise SpaceboundError(f"{get_program_header(program).functions[0].location.file}: {message}")


def _check_allowed(
    program: RunnableLike, runnable: Runnable, allow: Collection[str], allow_library: bool, allow_ram: bool | None
) -> None:
    _check_model(runnable, allow)
    if (allow_library if allow_ram is None else allow_ram) or isinstance(program, Program | TapeEncoding):
        return
    path = Path(program)
    if isinstance(runnable, TapeEncoding) and runnable.source is not None:
        if runnable.machine.declarations:
            raise SpaceboundError(f"{path}: this machine was compiled, and only one written by hand is allowed here")
    elif is_program_text(program):
        if is_listing(str(program)):
            raise SpaceboundError("this text is a RAM listing, and only .sb source is allowed here")
    elif os.path.isfile(path) and (path.suffix.lower() == ".ram" or is_listing(path.read_text("utf-8-sig"))):
        raise SpaceboundError(f"{path}: this is a RAM listing, and only .sb source is allowed here")
