"""The tape encodings of compiled Turing machines, either compiled for this run or loaded from a saved file."""

from collections.abc import Hashable, Mapping
from functools import lru_cache

import attrs

from spacebound.api.proved_bounds import evaluate_cell_bound
from spacebound.api.turing.encoding import TapeEncoding
from spacebound.compiler.turing.backend import compile_to_turing
from spacebound.compiler.turing.encoding import decode_output, encode_input, get_input_symbols, parse_declarations
from spacebound.inputs.arguments import Params
from spacebound.inputs.sequences.sequence import LoadedInput
from spacebound.machine.cache import CacheEntry
from spacebound.machine.ir.frame_layout import ProgramLayout
from spacebound.machine.ir.program import Program, Tag
from spacebound.machine.runtime.size_binding import check_input
from spacebound.machine.sizes.expressions import Size
from spacebound.machine.turing.transition_table import TuringMachine
lazy from spacebound.machine.turing.formats.jflap_writer import write_jflap
lazy from spacebound.machine.turing.formats.text_writer import format_tm


class SavedEncoding(TapeEncoding):
    """A compiled machine whose `header` comes from its file. The file may have been edited, so it has no cell bound."""

    def encode_input(self, loaded_input: LoadedInput, sizes: Mapping[str, int], tape_arguments: Params) -> list[str]:
        check_input(ProgramLayout(self.header, sizes), loaded_input.input)
        return [encode_input(self.header, sizes, loaded_input.input)]

    def decode_output(self, text: str, sizes: Mapping[str, int]) -> tuple[list[int], list[Tag]]:
        return decode_output(text)


@attrs.frozen(eq=False, slots=False)
class CompiledEncoding(SavedEncoding):
    """A machine compiled from `header`, which is the whole program. The machine computes `computed_sizes`."""

    computed_sizes: tuple[Size, ...]

    def compute_cell_bound(self, loaded_input: LoadedInput, sizes: Mapping[str, int]) -> int | None:
        return evaluate_cell_bound(self.header, self.computed_sizes, sizes, loaded_input.input)


def make_saved_encoding(machine: TuringMachine, source: bytes) -> SavedEncoding:
    return SavedEncoding(machine, parse_declarations(machine), source=source)


def compile_encoding(program: Program) -> CompiledEncoding:
    return _compile_encoding_cached(program, (*program.sources.items(), *program.files))


@lru_cache(maxsize=16)
def _compile_encoding_cached(program: Program, _source_key: Hashable) -> CompiledEncoding:
    """Compile `program`, with a cache so that repeated runs reuse the machine's native code.

    `_source_key` distinguishes equal programs whose source text differs, because the states quote that text.
    """
    machine, sizes = CacheEntry("compiled machine", program).read_or_build(lambda: compile_to_turing(program))
    return CompiledEncoding(machine, program, sizes)


def serialize_machine(program: Program, jflap: bool) -> str:
    """Return the compiled machine as the content of a `.jff` file if `jflap` is set, or else of a `.tm` file."""
    machine = compile_encoding(program).machine
    return write_jflap(machine, get_input_symbols(program)) if jflap else format_tm(machine)
