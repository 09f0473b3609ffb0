"""`spacebound.check`: prove bounds on a program's space, time and queries for every n."""

from collections.abc import Collection

import attrs

from spacebound.api.library import ProgramLike, load_program
from spacebound.api.results.check import CheckResult
from spacebound.api.workers.timeout import enforce_timeout
from spacebound.inputs.arguments import Expression, Params
from spacebound.machine.cache import CacheEntry
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.model_features import parse_allowed_features
lazy from spacebound.api.proof_report import prove_program


@enforce_timeout
def check(
    program: ProgramLike,
    claim: str | None = None,
    *,
    n: Expression | None = None,
    params: Params | None = None,
    strict: bool = False,
    allow: str | Collection[str] = (),
    turing: bool = False,
    allow_library: bool = True,
    timeout: float | None = None,
) -> CheckResult:
    """Prove a program's claims for every n, or else `claim`, such as "O(log n) for fixed k" or "time O(n^2)".

    With `n` (a number or an expression such as "2**65536") and `params`, also evaluate the bound at that size.
    With `turing`, the bound and the space claims are those of the compiled Turing machine, in cells.
    With `strict`, the result is `ok` only if every range and `assert` is proved, and no time claim depends on
    unit-cost arithmetic beyond O(log n) bits. `allow` may list "assert" and "unit_cost" as exceptions.
    A claim that is not proved raises nothing: see `ok` and `claims` in the result.
    If there is no verdict within `timeout` seconds, this raises `TimeLimitError`.
    """
    if params and n is None:
        raise SpaceboundError("-p needs -n: a proof is for every size, and the two only evaluate the bound at one")
    if not isinstance(claim, str | None):
        raise SpaceboundError(f'a claim is text such as "O(log(n))", not a {type(claim).__name__}')
    allowed_features = tuple(sorted(parse_allowed_features(allow)))
    program = load_program(program, allow_library=allow_library)
    proof_arguments = (program, claim, n, params, turing)

    def build_result() -> CheckResult:
        return prove_program(*proof_arguments)

    return attrs.evolve(
        CacheEntry("check", *proof_arguments).read_or_build(build_result), strict=strict, allow=allowed_features
    )
