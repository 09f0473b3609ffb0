"""Resizes the memo tables to the host's memory. They start small, since Windows commits even untouched pages."""

lazy import logging

import attrs

from spacebound.machine import host_memory
from spacebound.machine.errors import LimitError
from spacebound.machine.jit.codegen.unit import Variant
from spacebound.machine.jit.host.session import NativeSession
from spacebound.machine.jit.memo.calls import Summaries
from spacebound.machine.jit.memo.heap import SHEETS, Heap
from spacebound.machine.jit.memo.thrashing import Room

_GROWTH_FACTOR = 4


def _format_mebibytes(capacity: Room) -> str:
    return f"{8 * capacity.words // 2**20:,} MiB"


def grow_memo_table(session: NativeSession) -> Variant:
    """Return the variant with a larger capacity for the memo table whose overflow stopped `session`."""
    unit, site = session.unit, session.get_stop_site()
    stores: dict[str, Summaries | Heap] = {**unit.summaries, **({SHEETS: unit.heap} if unit.heap else {})}
    name, capacity = next((name, store.room) for name, store in stores.items() if store.full_site is site)
    description = "the heap of dense memo tables" if name == SHEETS else f"the memo table of `{name}`"
    message = f"{description} is full at {_format_mebibytes(capacity)}"
    if capacity.final:
        raise LimitError(
            f"{message}, which is all the available memory, and the run keeps recomputing calls that do not fit; "
            "try a smaller input",
            unit.layout.frames[name].function.location,
        )
    other_capacities = {key: value for key, value in unit.variant.grown.items() if key != name}
    # The memory of the stopped run is about to be released.
    available_words = host_memory.get_run_budget_bytes(released_bytes=8 * capacity.words) // 8
    available_words -= unit.variant.table_words * (2 if unit.heap else 1)
    available_words -= sum(other.words for other in other_capacities.values())
    requested_words = _GROWTH_FACTOR * max(capacity.words, unit.variant.table_words)
    # A restart repeats all the work so far, so none is made for a small increase in capacity.
    is_final = available_words < 2 * requested_words
    new_words = max(capacity.words, available_words) if is_final else requested_words
    new_capacity = Room(new_words, grown=True, final=is_final)
    if new_capacity.words > capacity.words:
        logging.getLogger("spacebound").warning(f"{message}; starting again with {_format_mebibytes(new_capacity)}")
    return attrs.evolve(unit.variant, grown=frozendict(other_capacities | {name: new_capacity}))


def shrink_memo_tables(variant: Variant) -> Variant:
    """Return the variant to try after the memory allocation for `variant` has failed."""
    if any(capacity.words > variant.table_words for capacity in variant.grown.values()):
        halved = {name: Room(capacity.words // 2, grown=True, final=True) for name, capacity in variant.grown.items()}
        return attrs.evolve(variant, grown=frozendict(halved))
    return attrs.evolve(variant, table_words=variant.table_words // 8)
