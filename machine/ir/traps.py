"""Traps: the abnormal terminations of a run, and their messages."""

from collections.abc import Callable
from string import Formatter
from typing import Literal

import attrs

from spacebound.machine.ir.program import MAX_CODE_POINT, SourceLocation
from spacebound.machine.sizes.expressions import format_decimal

# Not a `type` statement, as `get_args` reads its values.
TrapKind = Literal["space", "steps", "time", "overflow", "index", "division", "assert", "depth", "guess", "catalyst"]


@attrs.frozen
class Fault:
    """A trap without its values. The placeholders in `template` are `{}`, `{vertex}`, `{bool}` and `{symbol}`."""

    kind: TrapKind
    template: str


SPACE_LIMIT_EXCEEDED = Fault("space", "this needs {} bits, and the limit is {}")
DEPTH_LIMIT_EXCEEDED = Fault("depth", "more than {} calls are nested")
STEP_LIMIT_REACHED = Fault("steps", "the limit of {} steps is reached")
EMISSION_REACHED = Fault("steps", "the emission that was asked for is reached")
TIMED_OUT = Fault("time", "the time limit is reached")
INTERRUPTED = Fault("time", "interrupted")


def abbreviate_integer(value: int) -> str:
    """Format `value` for a message: in decimal up to 400 bits (about 120 digits), and as a bit length above that."""
    if value.bit_length() <= 400:
        return format_decimal(value)
    return f"<a {'negative ' if value < 0 else ''}number of {value.bit_length():,} bits>"


def format_symbol_code(value: int) -> str:
    """Return the quoted symbol whose code point is `value`, or the number if it is not a code point."""
    return repr(chr(value)) if 0 <= value <= MAX_CODE_POINT else abbreviate_integer(value)


def parse_placeholders(template: str) -> list[str]:
    return [field for _, field, _, _ in Formatter().parse(template) if field is not None]


@attrs.frozen
class Trap:
    """`stack` has the address of each pending call, outermost first, then that of the trapping instruction.

    `location` is set if the trap is attributed to a declaration.
    """

    fault: Fault
    values: tuple[int, ...]
    stack: tuple[int, ...]
    location: SourceLocation | None = attrs.field(default=None, kw_only=True)

    def format_message(self, label: Callable[[int], object] = abbreviate_integer) -> str:
        values = iter(self.values)
        formatters: dict[str, Callable[[int], object]] = {
            "": abbreviate_integer,
            "vertex": label,
            "bool": lambda value: str(value != 0).lower(),
            "symbol": format_symbol_code,
        }
        return "".join(
            text + ("" if field is None else str(formatters[field](next(values))))
            for text, field, _, _ in Formatter().parse(self.fault.template)
        )
