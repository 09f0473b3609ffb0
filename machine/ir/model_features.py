"""The features that a program uses beyond the deterministic machine. A bound "with guesses" is in another model."""

from collections.abc import Iterable
from typing import Literal

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.instructions import OPCODES, VERDICT
from spacebound.machine.ir.program import Program

# Each feature's name, and its description in a verdict.
MODEL_FEATURES = {"guess": "guesses", "catalyst": "a catalyst", "coins": "coins", "tape": "a random tape"}
# The features that change the meaning of a space bound. Randomness does not: it is counted separately.
SPACE_MODEL_FEATURES = ("guess", "catalyst")

# The assumption that the unproved `assert`s hold.
ASSERT = "assert"
# The assumption, in a time claim, that a step on a register of more than O(log n) bits costs 1.
UNIT_COST = "unit_cost"
MODEL_DESCRIPTIONS = MODEL_FEATURES | {UNIT_COST: "unit-cost arithmetic on more than O(log n) bits"}
ALLOW_OPTIONS = (*MODEL_DESCRIPTIONS, ASSERT)

# The initial contents of a catalyst.
type CatalystFill = Literal["random", "zeros", "full"]
CATALYST_FILLS: tuple[CatalystFill, ...] = ("random", "zeros", "full")


def get_model_features(program: Program) -> tuple[str, ...]:
    """Return the features that the algorithm uses. Its `verify` block may use others."""
    features = {
        OPCODES[instruction.op].model_feature for function in program.functions for instruction in function.code
    }
    if program.catalysts:
        features.add("catalyst")
    return tuple(name for name in MODEL_FEATURES if name in features)


def parse_allowed_features(allow: str | Iterable[str]) -> frozenset[str]:
    """Return `allow`, one name or several, as a set. Raise `SpaceboundError` for a name not in `ALLOW_OPTIONS`."""
    allowed = frozenset([allow] if isinstance(allow, str) else allow)
    if unknown := set(allowed).difference(ALLOW_OPTIONS):
        raise SpaceboundError(f"allow takes {', '.join(map(repr, ALLOW_OPTIONS))}, not {unknown.pop()!r}")
    return allowed


def can_return_verdict(program: Program) -> bool:
    """Return whether a run of `program` may end with a verdict."""
    return any(
        VERDICT in OPCODES[instruction.op].modifies for function in program.functions for instruction in function.code
    )


def format_features_suffix(names: Iterable[str]) -> str:
    """Return the suffix of a bound for the features `names`: ", with guesses and coins", or an empty string."""
    description = " and ".join(MODEL_DESCRIPTIONS[name] for name in names)
    return f", with {description}" if description else ""
