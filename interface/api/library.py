"""Load a `Program` from a path (`.sb` or `.ram`), a library name or source text, and cache the compiled result."""

import os
import re
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
lazy import difflib

import attrs

from spacebound import programs
from spacebound.machine.cache import CacheEntry
from spacebound.machine.errors import LimitError, SourceLocation, SpaceboundError
from spacebound.machine.ir.listing_parser import MAX_CHARACTERS, is_listing, parse_listing
from spacebound.machine.ir.program import Program
from spacebound.machine.turing.formats.busy_beaver import is_busy_beaver_notation
from spacebound.machine.turing.formats.detection import (
    PREFIX_LENGTH,
    decode_prefix,
    detect_format,
    reject_foreign_format,
)
lazy from spacebound.compiler.errors import DiagnosticCollector
lazy from spacebound.compiler.parse.module_loader import ModuleSearch, SourceModule, load_modules
lazy from spacebound.compiler.parse.parser import make_source_file
lazy from spacebound.compiler.pipeline import compile_source, resolve_source

type ProgramLike = str | os.PathLike[str] | Program

LIBRARY_DIRECTORY = Path(programs.__file__).parent
# The file name in messages about a program that was passed as source text.
INLINE_PROGRAM_NAME = "<program>"
_TURING_MACHINE_MESSAGE = "is a Turing machine: only run, state, trace, sweep and assert_space take one"


@cache
def list_library_files() -> dict[str, Path]:
    """Return the path of every library file by name, including modules without a `main`."""
    return {
        path.relative_to(LIBRARY_DIRECTORY).with_suffix("").as_posix(): path
        for path in sorted(LIBRARY_DIRECTORY.rglob("*.sb"))
    }


def list_program_names() -> list[str]:
    """Return the names of the library files that define `main`."""
    return [
        name
        for name, path in list_library_files().items()
        if re.search(r"^def main\b", read_program(path), re.MULTILINE)
    ]


def is_program_text(program: object) -> bool:
    """Return whether `program` is source text rather than a path or a library name."""
    return isinstance(program, str) and ("\n" in program or program.startswith("def main("))


def is_machine_reference(program: str) -> bool:
    """Return whether `program` is the path of a Turing machine, or a transition table in busy beaver notation."""
    if is_program_text(program):
        return False
    return program.lower().endswith((".tm", ".jff")) or is_busy_beaver_notation(program) or _contains_machine(program)


def _contains_machine(path: str) -> bool:
    """Return whether `path` is a regular file in a machine format. Reading the prefix of a pipe would consume it."""
    if not os.path.isfile(path):
        return False
    with suppress(OSError), open(path, "rb") as stream:
        return detect_format(decode_prefix(stream.read(PREFIX_LENGTH))) is not None
    return False


def load_program(program: ProgramLike, *, allow_library: bool = True) -> Program:
    """Load and compile `program`. A file takes precedence over a library program of the same name.

    If `allow_library` is false, `program` may neither name a library program nor `use` a library module.
    """
    if isinstance(program, Program):
        return program
    if not isinstance(program, str | os.PathLike):
        raise SpaceboundError(f"a program is a path, a library name or its text, not a {type(program).__name__}")
    directory: Path | None
    if is_program_text(program):
        file, text, directory = INLINE_PROGRAM_NAME, textwrap.dedent(str(program)), Path.cwd()
        real_path, main_files = directory, []
    else:
        file, path, directory = locate_program(os.fspath(program), allow_library)
        text, real_path = read_program(path), Path(path).resolve()
        main_files = [real_path]
    cache_slot = _get_cache_slot(text, file, real_path, allow_library)
    if not (cache_slot and _is_up_to_date(cache_slot[0], text, file, directory)):
        cache_entry = CacheEntry(
            "program", text, file, str(real_path), str(directory and directory.resolve()), allow_library
        )
        compiled: Program | None = cache_entry.read_value()
        if not (compiled and _is_up_to_date(compiled, text, file, directory)):
            compiled = compile_text(text, file, directory=directory, allow_library=allow_library)
            cache_entry.write_value(compiled := attrs.evolve(compiled, files=(*main_files, *compiled.files)))
        cache_slot[:] = [compiled]
    return cache_slot[0]


def locate_program(file: str, allow_library: bool) -> tuple[str, str | Path, Path | None]:
    """Return the main file's name in messages, its path, and its directory (None for a library program)."""
    if is_machine_reference(file):
        raise SpaceboundError(f"{file[:200]} {_TURING_MACHINE_MESSAGE}")
    if os.path.exists(file) and not os.path.isdir(file):
        return file, file, Path(file).parent
    name = file.removesuffix(".sb")
    if allow_library and name in list_library_files():
        return f"{name}.sb", LIBRARY_DIRECTORY / f"{name}.sb", None

    library_names = list_program_names() if allow_library else []
    suffix_matches = [candidate for candidate in library_names if candidate.endswith(f"/{name}")]
    suggestions = suffix_matches or difflib.get_close_matches(name[:200], library_names, 1)
    hint = f"did you mean {suggestions[0]}?" if suggestions else "`spacebound list` shows the library"
    raise SpaceboundError(f"{file[:200]}: no such file" + (f" or library program; {hint}" if allow_library else ""))


def read_program(path: str | Path) -> str:
    try:
        with open(path, encoding="utf-8-sig") as stream:
            text = stream.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise SpaceboundError(f"{path}: cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SpaceboundError(f"{path}: a program is text in UTF-8, and this file is not") from None
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"{path}: the file is too long to be a program")
    return text


def compile_text(
    text: str,
    file: str,
    *,
    modules: Mapping[str, str] | None = None,
    directory: Path | None = None,
    allow_library: bool = True,
) -> Program:
    """Compile `.sb` source or parse a RAM listing. `use a.b` searches `modules`, `directory`, then the library."""
    if detect_format(text):
        raise SpaceboundError(f"this {_TURING_MACHINE_MESSAGE}, from a file", SourceLocation(file, 1))
    reject_foreign_format(text, file)
    if is_ram_listing(text, file):
        return parse_listing(text, file)
    search = ModuleSearch(
        texts=modules or {}, directory=directory, library=LIBRARY_DIRECTORY, allow_library=allow_library
    )
    return compile_source(text, file, search)


def load_library_header(name: str) -> Program:
    """Return the library program `name` without its code, which takes far longer to compile."""
    text = read_program(LIBRARY_DIRECTORY / f"{name}.sb")
    return resolve_source(text, f"{name}.sb", ModuleSearch(library=LIBRARY_DIRECTORY), header_only=True).header


def is_ram_listing(text: str, file: str) -> bool:
    return file.lower().endswith(".ram") or is_listing(text)


def load_source_modules(text: str, file: str, directory: Path | None) -> list[SourceModule]:
    return load_modules(
        make_source_file(text, file),
        ModuleSearch(directory=directory, library=LIBRARY_DIRECTORY),
        DiagnosticCollector(),
    )


@lru_cache(maxsize=64)
def _get_cache_slot(text: str, file: str, path: Path, allow_library: bool) -> list[Program]:
    """Return the mutable list that holds the last program compiled for these arguments. It is initially empty."""
    return []


def _is_up_to_date(program: Program, text: str, file: str, directory: Path | None) -> bool:
    """Return false if a module of `program` has been edited, or a new file shadows one of its library modules."""
    if len(program.sources) == 1 or not directory:
        return True
    return program.sources == {
        module.source.file: module.source.text for module in load_source_modules(text, file, directory)
    }
