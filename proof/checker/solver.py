"""The only interface to z3: check whether formulas in SMT-LIB text are provably unsatisfiable.

Work is limited by z3's resource count, never by a timeout, so results are the same on every machine with the same z3.
"""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, Self

lazy import z3

# Takes the values of the numeric unknowns in a model, and returns valid formulas that the model violates.
type Refiner = Callable[[Mapping[str, Fraction]], Sequence[str]]

MAX_REFINEMENTS = 60
# z3's default arithmetic solver, 6, does work that it does not count, and can take many seconds within the limit.
# Array queries are too hard for solver 2. They use the default, with `PRODUCT_FUNCTION`, the product of two unknowns,
# left uninterpreted: the default's search for real roots may not terminate, and no setting disables it.
INTEGER_SOLVER = 2
PRODUCT_FUNCTION = "times"
_RESOURCE_STATISTIC = "rlimit count"


class Solver:
    """A context manager whose queries share one z3 context, which is slow to create."""

    def __init__(self) -> None:
        self._context: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with _defer_sigint():
            self._context = None

    def is_unsatisfiable(
        self, sorts: Mapping[str, str], formulas: Sequence[str], resource_limit: int, refine: Refiner | None = None
    ) -> bool:
        """Whether z3 refutes `formulas` within `resource_limit`. `sorts` maps each unknown to its SMT-LIB sort."""
        with _defer_sigint():
            self._context = self._context or z3.Context()
            return _check_unsatisfiable(self._context, sorts, formulas, resource_limit, refine)


@contextmanager
def _defer_sigint() -> Iterator[None]:
    """Defer SIGINT to the end of the block. In z3's bindings it would be lost, or converted to another error."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    received = []
    try:
        signal.signal(signal.SIGINT, lambda number, frame: received.append(number))
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if received:
            handler(signal.SIGINT, None)


def _check_unsatisfiable(
    context: Any, sorts: Mapping[str, str], formulas: Sequence[str], resource_limit: int, refine: Refiner | None
) -> bool:
    solver = z3.SimpleSolver(ctx=context)
    # By default z3 catches SIGINT and returns "unknown".
    solver.set(ctrl_c=False)
    if any(sort.startswith("(Array") for sort in sorts.values()):
        solver.from_string(f"(declare-fun {PRODUCT_FUNCTION} (Int Int) Int)")
    elif "Int" in sorts.values():
        solver.set("arith.solver", INTEGER_SOLVER)
        solver.from_string(f"(define-fun {PRODUCT_FUNCTION} ((a Int) (b Int)) Int (* a b))")
    solver.from_string("".join(f"(declare-const {name} {sort})" for name, sort in sorts.items()))
    constructors = {"Real": z3.Real, "Int": z3.Int} if refine else {}
    unknowns = {name: constructors[sort](name, context) for name, sort in sorts.items() if sort in constructors}
    remaining, max_resource_count = resource_limit, _get_resource_count(solver) + resource_limit
    for _ in range(MAX_REFINEMENTS):
        solver.from_string("".join(f"(assert {formula})" for formula in formulas))
        solver.set(rlimit=remaining)
        result = solver.check()
        if result != z3.sat or refine is None:
            return bool(result == z3.unsat)
        remaining = max_resource_count - _get_resource_count(solver)
        formulas = refine(_read_model_values(solver.model(), unknowns))
        if remaining <= 0 or not formulas:
            break
    return False


def _get_resource_count(solver: Any) -> int:
    """Return the resources used by all the solvers in the context of `solver`."""
    statistics = solver.statistics()
    return int(statistics.get_key_value(_RESOURCE_STATISTIC)) if _RESOURCE_STATISTIC in statistics.keys() else 0  # noqa: SIM118


def _read_model_values(model: Any, unknowns: Mapping[str, Any]) -> dict[str, Fraction]:
    # Use the C API, as the Python wrappers would dominate the running time.
    context, values = model.ctx.ref(), {}
    for name, unknown in unknowns.items():
        value = z3.Z3_model_get_const_interp(context, model.model, z3.Z3_get_app_decl(context, unknown.ast))
        values[name] = Fraction(z3.Z3_get_numeral_string(context, value)) if value else Fraction(0)
    return values
