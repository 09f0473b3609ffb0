"""A laid-out program to machine code that the host can call."""

import copy
from collections.abc import Sequence
from itertools import islice
from typing import Self

from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.jit.codegen.ahead import Filler
from spacebound.machine.jit.codegen.blocks import FunctionEmitter
from spacebound.machine.jit.codegen.frames import NativeFrame
from spacebound.machine.jit.codegen.other_sizes import other_layouts
from spacebound.machine.jit.codegen.unit import Unit, Variant
from spacebound.machine.jit.llvm.integers import IntegerFactory
from spacebound.machine.jit.llvm.ir import IRFunction
from spacebound.machine.jit.loader.code_cache import CodeCache, LoadedTemplate
from spacebound.machine.jit.loader.tiering import find_reachable_functions
from spacebound.machine.jit.memo.lookahead import Lookahead
from spacebound.machine.jit.runtime.calling_convention import CallArguments

# Recursion stops this far short of the stack's end, which leaves room for the calls that do not check.
STACK_MARGIN = 2**25

# Optimising takes at least this many times as long as compiling without.
_OPTIMISER_FACTOR = 6
_MOST_LAYOUTS_TRIED = 2
# The least n at which a text is optimised at once. A short one takes under a third of a second.
_SHORT_TEXT, _LARGE_INPUT, _HUGE_INPUT = 5000, 4000, 20_000


def _emit_start(unit: Unit) -> None:
    code, meter, entry = IRFunction(unit.module, "start", linkage=""), unit.meter, unit.entry
    meter.stack_limit.emit_store(code, code.get_stack_pointer() - (code.add_parameter("i64") - STACK_MARGIN))
    meter.update_budget(code)
    arena = unit.arena.get_pointer(code).with_alias_class(None)
    call = CallArguments(
        code.make_word(unit.layout.base_bits), code.make_word(0), arena, entry.make_zero_counts(code), []
    )
    meter.flush_counters(code, entry.emit_call(IntegerFactory(code, unit.memory), entry.symbol, call).counts)
    code.emit_return()
    code.finish_function()


class Compiled:
    """A program's LLVM text. The copies that its methods return have machine `code` for it too.

    `allowance` is how many more seconds unoptimised or general code may run before better code is worth compiling.
    """

    unit_type = Unit
    code: LoadedTemplate
    allowance: float

    def __init__(self, layout: ProgramLayout, variant: Variant, too_few_words: int | None) -> None:
        self.too_few_words = too_few_words
        self.unit = unit = self.unit_type(layout, variant, too_few_words)
        self.stack_bytes = unit.options.recursion_stack_bytes if unit.calls.recursive else STACK_MARGIN
        for name in unit.calls.functions:
            self.emit_function(name)
        for name, summaries in unit.summaries.items():
            summaries.emit(unit.module)
            if summaries.sheets:
                lookahead = Lookahead(summaries.sheets, unit.module, unit.memory, variant.graph.n, unit.options)
                lookahead.emit(unit.meter, name in unit.calls.recursive)
                Filler(unit, lookahead).emit()
        _emit_start(unit)
        self._template = unit.module.to_template()
        self.lines = self._template.line_count
        del unit.module, unit.loops, unit.sheet_plans  # They are large, and serve only to write the text.

    def emit_function(self, name: str) -> None:
        FunctionEmitter(NativeFrame(self.unit, name)).emit()

    @property
    def optimised(self) -> bool:
        return self.code.optimised

    def linked(self, optimise: bool | None) -> Self:
        """Left to choose, it optimises a run that looks long, unless it has yet to learn which functions are hot."""
        cache = self._cache()
        if optimise is not False and (code := cache.load_cached(optimised=True)):
            return self._with(code)
        if optimise or (optimise is None and self._repays_optimising()):
            return self._with(
                cache.compile_optimised(None if optimise else self._likely_hot(), allow_size_generic=True)
            )
        return self._with(
            cache.load_cached(optimised=False) or cache.compile_baseline(bool(self.unit.layout.program.parameters))
        )

    def _repays_optimising(self) -> bool:
        """Summaries and skips can make short work of many steps. But a pass over a large input always takes time."""
        is_large_input = self.unit.variant.graph.n >= (_LARGE_INPUT if self.lines < _SHORT_TEXT else _HUGE_INPUT)
        return self.unit.looks_long and is_large_input and not self._is_large()

    def _is_large(self) -> bool:
        return self.lines > self.unit.options.max_fully_optimized_lines

    def optimised_whole(self) -> Self:
        return self._with(self._cache().compile_optimised(hot_functions=None, allow_size_generic=False))

    def improved(self) -> Self:
        """For this size of input, with the functions optimised that have proved hot."""
        return self._with(self._cache().compile_optimised(self.code.select_hot_functions(), allow_size_generic=False))

    def _likely_hot(self) -> frozenset[str] | None:
        """A function that has sheets seldom runs its ordinary body. None stands for all functions."""
        bodies = [each.convention.symbol for each in self.unit.summaries.values() if each.sheets]
        fallbacks = {*bodies, *(f"{body}.miss" for body in bodies)}
        return find_reachable_functions(self._template.to_text(), fallbacks) if fallbacks else None

    def _cache(self) -> CodeCache:
        return CodeCache(self._template, self.unit.variant.graph.n, self._likely_values, self._is_large())

    def _with(self, code: LoadedTemplate) -> Self:
        linked = copy.copy(self)
        linked.code, linked.allowance = code, code.compile_seconds * (1 if code.optimised else _OPTIMISER_FACTOR)
        return linked

    def _likely_values(self) -> Sequence[str]:
        """The text's constants at other values of the parameters, which shows the ones that depend on those."""
        for layout in islice(other_layouts(self.unit.layout), _MOST_LAYOUTS_TRIED):
            other = type(self)(layout, self.unit.variant, self.too_few_words)._template
            if other.template_key == self._template.template_key:
                return other.constant_values
        return self._template.constant_values
