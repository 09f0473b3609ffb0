"""The disk cache of machine code: loads matching code for an IR template, or else compiles and stores it.

The cache has a shared entry for each `template_key`. If its constants do not match, it is replaced by code that serves
both modules. Code that serves several input sizes is *size-generic*, and its loops can be a third slower, so optimised
code also has a specialized entry for each size.
"""

import hashlib
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spacebound.machine.cache import CacheEntry
from spacebound.machine.jit.llvm.template import CONSTANT_POOL_SYMBOL, IRTemplate, PatchPattern
from spacebound.machine.jit.loader import tiering
from spacebound.machine.jit.loader.linker import LoadedCode, compile_object_code, get_toolchain_key

# The hot functions account for this fraction of the profile counts.
_HOT_FRACTION = 0.9


class _CompiledObject(NamedTuple):
    """Object code with its metadata. If `hot_functions` is None, all functions have the same optimisation level."""

    is_size_generic: bool
    pattern: PatchPattern
    hot_functions: frozenset[str] | None
    cold_functions: list[str]
    compile_seconds: float
    object_code: bytes


class LoadedTemplate(LoadedCode):
    """The loaded code of a template. If only some functions are optimised, `hot_functions` has their names."""

    def __init__(self, compiled: _CompiledObject, constants: bytes, optimised: bool, is_newly_compiled: bool) -> None:
        super().__init__(compiled.object_code)
        self.optimised, self.is_newly_compiled = optimised, is_newly_compiled
        self.compile_seconds = compiled.compile_seconds
        self.is_size_generic = compiled.is_size_generic
        if constants:
            self.write_global(CONSTANT_POOL_SYMBOL, constants)
        self.hot_functions = compiled.hot_functions
        self._profile_counters = {
            name: self.get_global_word(tiering.get_counter_symbol(name)) for name in compiled.cold_functions
        }

    def count_cold_iterations(self) -> int:
        """Return the number of calls and loop iterations executed so far in cold functions."""
        return sum(counter.value for counter in self._profile_counters.values())

    def select_hot_functions(self) -> frozenset[str] | None:
        """Return the functions that are hot according to the profile so far. None means all functions."""
        if self.hot_functions is None:
            return None
        hot_functions, remaining_count = set(self.hot_functions), _HOT_FRACTION * self.count_cold_iterations()
        profile = ((counter.value, name) for name, counter in self._profile_counters.items())
        for count, name in sorted(profile, reverse=True):
            if remaining_count > 0:
                hot_functions.add(name)
                remaining_count -= count
        return frozenset(hot_functions)


class CodeCache:
    """The cached code for `template`, on an input of one `size`.

    `predict_constants` returns other values of the constants that optimised code should support. If the template
    `is_large`, only its hot functions are optimised.
    """

    def __init__(
        self, template: IRTemplate, size: int, predict_constants: Callable[[], Sequence[str]], is_large: bool
    ) -> None:
        self._template, self._predict_constants, self._is_large = template, predict_constants, is_large
        # A `template_key` can exceed the length limit of a cache key's parts, so it is hashed.
        key_digests = [hashlib.sha256(part.encode()).digest() for part in template.template_key]
        self._baseline_entry = CacheEntry("machine code", get_toolchain_key(), key_digests, is_large)
        self._generic_entry = self._baseline_entry.derive_entry(template.list_divisors())
        self._specialized_entry = self._generic_entry.derive_entry(size)

    def load_cached(self, optimised: bool) -> LoadedTemplate | None:
        for entry in (self._specialized_entry, self._generic_entry) if optimised else (self._baseline_entry,):
            compiled: _CompiledObject | None = entry.read_value()
            if compiled and (constants := self._template.build_constant_pool(compiled.pattern)) is not None:
                return LoadedTemplate(compiled, constants, optimised, is_newly_compiled=False)
        return None

    def compile_baseline(self, may_change: bool) -> LoadedTemplate:
        """Compile unoptimised code. For a large template, add the profile counters that identify the hot functions.

        Patchable constants add 50% to the compile time, so they are used only once the constants have changed, or if
        they `may_change`.
        """
        template, cached = self._template, self._baseline_entry.read_value()
        pattern = cached.pattern if cached else template.constant_values
        if cached or (may_change and not self._is_large):
            pattern = template.make_patchable(pattern)
        hot_functions = frozenset[str]() if self._is_large else None
        return self._compile_and_cache(pattern, hot_functions, [self._baseline_entry], optimised=False)

    def compile_optimised(self, hot_functions: frozenset[str] | None, allow_size_generic: bool) -> LoadedTemplate:
        template = self._template
        specialized, generic = self._specialized_entry.read_value(), self._generic_entry.read_value()
        if allow_size_generic and generic and not specialized:
            pattern = template.generalize_pattern(generic.pattern, template.constant_values)
            return self._compile_and_cache(
                pattern, hot_functions, [self._generic_entry], optimised=True, is_size_generic=True
            )
        if specialized:
            pattern = template.generalize_pattern(specialized.pattern, template.constant_values)
        else:
            pattern = template.generalize_pattern(template.constant_values, self._predict_constants())
        return self._compile_and_cache(
            pattern,
            hot_functions,
            [self._specialized_entry] if generic else [self._specialized_entry, self._generic_entry],
            optimised=True,
        )

    def _compile_and_cache(
        self,
        pattern: PatchPattern,
        hot_functions: frozenset[str] | None,
        entries: list[CacheEntry],
        optimised: bool,
        is_size_generic: bool = False,
    ) -> LoadedTemplate:
        start_time, ir_text, cold_functions = time.perf_counter(), self._template.to_text(pattern), list[str]()
        if hot_functions is not None:
            ir_text, cold_functions = tiering.instrument_cold_functions(ir_text, hot_functions)
        object_code = compile_object_code(ir_text, optimised)
        compiled = _CompiledObject(
            is_size_generic, pattern, hot_functions, cold_functions, time.perf_counter() - start_time, object_code
        )
        for entry in entries:
            entry.write_value(compiled)
        constants = self._template.build_constant_pool(pattern)
        assert constants is not None
        return LoadedTemplate(compiled, constants, optimised, is_newly_compiled=True)
