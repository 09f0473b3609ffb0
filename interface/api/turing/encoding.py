"""Tape encodings: how an input is written to a Turing machine's tapes, and how its output tape is decoded."""

import os
from collections.abc import Mapping
from functools import cached_property

import attrs

from spacebound.inputs.arguments import Params
from spacebound.inputs.graphs.limits import attach_source_name
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.sequences import words
from spacebound.inputs.sequences.loader import (
    FileContent,
    check_input_kind,
    decode_utf8,
    load_input,
    read_file,
    split_sequence_spec,
)
from spacebound.inputs.sequences.sequence import InputSequence, LoadedInput
from spacebound.machine.errors import SourceLocation, SpaceboundError
from spacebound.machine.ir.program import Function, InputType, Program, Tag
from spacebound.machine.sizes.expressions import Rational
from spacebound.machine.turing.transition_table import BLANK, NegatedSymbols, TuringMachine


@attrs.frozen(eq=False, slots=False)
class TapeEncoding:
    """A machine with the encoding of its tapes. `source` is the content of its file, if it has one.

    `header` is a program with the same input and parameters. Its code is never run.
    """

    machine: TuringMachine
    header: Program
    source: bytes | None = attrs.field(default=None, repr=False, kw_only=True)

    def load_input(
        self, source: object, options: ReadOptions, params: Params | None, sweep_variables: Mapping[str, Rational]
    ) -> LoadedInput:
        return load_input(self.header, source, options, params, sweep_variables)

    @cached_property
    def tape_parameters(self) -> list[str]:
        """The names of the parameters whose value is the initial word of an additional tape, not a size."""
        return []

    def encode_input(self, loaded_input: LoadedInput, sizes: Mapping[str, int], tape_arguments: Params) -> list[str]:
        """Return the initial words of the first tapes. `tape_arguments` has the specified `tape_parameters`."""
        raise NotImplementedError

    def decode_output(self, text: str, sizes: Mapping[str, int]) -> tuple[list[int], list[Tag]]:
        """Return the values and tags on the output tape `text`, which a trap may have truncated anywhere."""
        raise NotImplementedError

    def compute_cell_bound(self, loaded_input: LoadedInput, sizes: Mapping[str, int]) -> int | None:
        """Return an upper bound on the number of cells that a run visits, or None if none is known."""
        return None


class PlainEncoding(TapeEncoding):
    """The encoding of a handwritten machine. It takes any word, and an unexpected symbol makes the machine reject."""

    @staticmethod
    def from_machine(machine: TuringMachine, source: bytes | None = None) -> PlainEncoding:
        # The alphabet for random words: the symbols that the machine reads, except the markers that it writes itself.
        patterns = {rule.reads[0] for rule in machine.iter_rules()}
        symbol_sets = (
            pattern.symbols if isinstance(pattern, NegatedSymbols) else pattern or "" for pattern in patterns
        )
        read_symbols = set().union(*symbol_sets) - {BLANK}
        written_symbols = {rule.writes[0] for rule in machine.iter_rules() if rule.modifies_tape(0)}
        letters = {
            symbol for symbol in read_symbols if symbol not in written_symbols or symbol.islower() or symbol.isdigit()
        }
        input_type = InputType("word", alphabet="".join(sorted(letters or read_symbols)) or "01")
        main = Function("main", (), (), None, (), SourceLocation(machine.name, 1))
        return PlainEncoding(machine, Program((main,), input=input_type, files=machine.files), source=source)

    def load_input(
        self, source: object, options: ReadOptions, params: Params | None, sweep_variables: Mapping[str, Rational]
    ) -> LoadedInput:
        check_input_kind(self.header.input, source)
        if isinstance(source, InputSequence):
            return source
        if (spec := split_sequence_spec(source)) and spec[0] == "word":
            return words.word(spec[1])
        if spec or not isinstance(source, FileContent | str | os.PathLike):
            return super().load_input(source, options, params, sweep_variables)
        file = source if isinstance(source, FileContent) else read_file(self.header.input, source)
        with attach_source_name(file.name):
            text = decode_utf8(file.data)
            return words.read_word(text, "".join({*self.machine.alphabet, *({*text} - {*"\r\n\t "})}), options.header)

    @cached_property
    def tape_parameters(self) -> list[str]:
        return [f"tape{number}" for number, role in enumerate(self.machine.roles[1:], 2) if role == "work"]

    def encode_input(self, loaded_input: LoadedInput, sizes: Mapping[str, int], tape_arguments: Params) -> list[str]:
        assert isinstance(loaded_input, InputSequence)
        texts = [tape_arguments.get(name, "") for name in self.tape_parameters]
        if not all(isinstance(text, str) for text in texts):
            raise SpaceboundError('the word on a further tape is a str, as in {"tape2": "0011"}')
        tape_words = [loaded_input.format_file_text(), *(str(text).removeprefix("word:") for text in texts)]
        return [word.replace(self.machine.input_blank, BLANK) for word in tape_words]

    def decode_output(self, text: str, sizes: Mapping[str, int]) -> tuple[list[int], list[Tag]]:
        tag: Tag = "symbol"
        return [*map(ord, text)], [tag] * len(text)
