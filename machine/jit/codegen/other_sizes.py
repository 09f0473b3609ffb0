"""Guesses at the parameters of the next run. A bad guess only means compiling once more."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.ir.program import OUTPUT_LENGTH
from spacebound.machine.runtime.size_binding import bind_parameters

# A small parameter with a default, such as a number of rounds, is seldom changed, and the code gains by knowing it.
_SMALL = 8

# A large change comes first, since it also alters the widths that depend on a parameter.
_CHANGES: list[Callable[[int], int]] = [lambda x: x // 2 - 1, lambda x: 2 * x + 1, lambda x: x - 1, lambda x: x + 1]


def other_layouts(layout: ProgramLayout) -> Iterator[ProgramLayout]:
    """Of the same program on the same input."""
    program, sizes = layout.program, layout.sizes
    declared = {each.name: each for each in program.parameters}
    varied = {name for name, each in declared.items() if each.default is None or abs(sizes[name]) >= _SMALL}
    varied |= sizes.keys() & {OUTPUT_LENGTH}
    for change in _CHANGES if varied else ():
        changed = {name: change(value) if name in varied else value for name, value in sizes.items()}
        known = {name: value for name, value in changed.items() if name not in declared}
        with suppress(SpaceboundError):
            if known.get(OUTPUT_LENGTH, 0) >= 0:
                yield ProgramLayout(
                    program, bind_parameters(program, known, {name: changed[name] for name in declared})
                )
