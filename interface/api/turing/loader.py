"""Load a PROGRAM argument as either a RAM program or a Turing machine."""

import os
from functools import lru_cache
from pathlib import Path

import attrs

from spacebound.api.library import ProgramLike, is_machine_reference, load_program
from spacebound.api.turing.encoding import PlainEncoding, TapeEncoding
from spacebound.inputs.graphs.limits import attach_source_name
from spacebound.inputs.sequences.loader import decode_utf8
from spacebound.machine.cache import CacheEntry
from spacebound.machine.errors import LimitError, SourceLocation, SpaceboundError
from spacebound.machine.ir.program import Program
from spacebound.machine.turing.formats.busy_beaver import is_busy_beaver_notation
from spacebound.machine.turing.formats.detection import decode_prefix, detect_format, is_program, reject_foreign_format
from spacebound.machine.turing.transition_table import TuringMachine
lazy from spacebound.api.turing.compiled_encoding import compile_encoding, make_saved_encoding
lazy from spacebound.machine.turing.formats.jflap_reader import read_jflap
lazy from spacebound.machine.turing.formats.text_reader import parse_tm

MAX_FILE_BYTES = 2**28

type Runnable = Program | TapeEncoding
type RunnableLike = ProgramLike | TapeEncoding


def get_program_header(runnable: Runnable) -> Program:
    """Return the program that declares the input and parameters of `runnable`."""
    return runnable if isinstance(runnable, Program) else runnable.header


def load_runnable(program: RunnableLike, *, allow_library: bool = True, turing: bool = False) -> Runnable:
    """Load `program`. If `turing` is set, compile a RAM program to a Turing machine."""
    if isinstance(program, TapeEncoding):
        return program
    if not (isinstance(program, str | os.PathLike) and is_machine_reference(name := os.fspath(program))):
        ram_program = load_program(program, allow_library=allow_library)
        if not turing:
            return ram_program

        return compile_encoding(ram_program)
    if is_busy_beaver_notation(name):
        return read_machine(name.encode(), name)
    try:
        with open(name, "rb") as stream:
            # Requesting `MAX_FILE_BYTES` would allocate that much, even for a small file.
            data = stream.read(min(os.fstat(stream.fileno()).st_size or MAX_FILE_BYTES, MAX_FILE_BYTES) + 1)
    except OSError as error:
        raise SpaceboundError(f"{name[:200]}: cannot read it: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise LimitError(f"{name}: a machine's file may have up to {MAX_FILE_BYTES:,} bytes")
    return read_machine(data, name, (Path(name).resolve(),))


@lru_cache(maxsize=16)
def read_machine(data: bytes, file: str, files: tuple[Path, ...] = ()) -> TapeEncoding:
    """Parse the machine in `data`, with a cache so that repeated runs reuse its native code."""
    machine = attrs.evolve(
        CacheEntry("machine", data, file).read_or_build(lambda: _parse_machine(data, file)), files=files
    )
    if not machine.declarations:
        return PlainEncoding.from_machine(machine, data)

    return make_saved_encoding(machine, data)


def _parse_machine(data: bytes, file: str) -> TuringMachine:
    """Parse `data` in the format detected from its content or, if that is not recognized, from the suffix of `file`."""
    prefix = decode_prefix(data)
    is_jflap = (detect_format(prefix) or ("jflap" if file.lower().endswith(".jff") else "tm")) == "jflap"
    try:
        if is_jflap:
            return read_jflap(data, file)
        with attach_source_name(file):
            text = decode_utf8(data)
        return parse_tm(text.replace("\r\n", "\n").replace("\r", "\n"), file)
    except SpaceboundError:
        if is_program(prefix):
            message = "this file is a program, not a Turing machine; rename it to end in .sb (.ram for a listing)"
            raise SpaceboundError(message, SourceLocation(file, 1)) from None
        reject_foreign_format(prefix, file)
        raise
