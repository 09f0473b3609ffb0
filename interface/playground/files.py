"""Loads the source files that `play` opens. `ProgramFile.save_text` is the only code that modifies them."""

import hashlib
import os
import re
from codecs import BOM_UTF8
from pathlib import Path

import attrs

from spacebound.api.library import is_ram_listing, load_source_modules, locate_program, read_program
from spacebound.files import write_atomically
from spacebound.machine.errors import SpaceboundError


@attrs.frozen
class ProgramFile:
    """A source file, with its `original_text` at the time of opening. Only a user's file has a `path` to save to."""

    original_text: str
    path: Path | None = None
    in_library: bool = False

    def read_current_text(self) -> str:
        """Reread the file, which another editor may have changed. Return `original_text` if there is no file."""
        return read_program(self.path) if self.path and self.path.exists() else self.original_text

    def save_text(self, text: str, base_hash: str) -> None:
        """Write `text` unless the file's hash differs from `base_hash`. Preserve its line endings and any BOM."""
        if self.path is None:
            raise SpaceboundError("this file has no writable path, so it cannot be saved; choose Download")
        exists = self.path.exists()
        if exists and not os.access(self.path, os.W_OK):
            raise SpaceboundError(f"{self.path.name} is read-only, so it is not saved; choose Download")
        with write_atomically(self.path) as stream:
            old_bytes = self.path.read_bytes() if exists else b""
            newline = "\r\n" if b"\r\n" in old_bytes else "\n"
            bom = BOM_UTF8 if old_bytes.startswith(BOM_UTF8) else b""
            stream.write(bom + text.replace("\n", newline).encode(errors="replace"))
            # Check just before the atomic replacement, to minimize the race with other writers.
            if exists and hash_text(self.read_current_text()) != base_hash:
                raise SpaceboundError(
                    f"{self.path.name} has changed on disk since you began to edit it, so it is not saved. "
                    "Revert shows what it holds now, and Undo then brings your text back."
                )


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def load_program_files(program: str, *, savable: bool) -> dict[str, ProgramFile]:
    """Return the main file and then its modules, by path relative to the main file. They need not compile."""
    _, path, directory = locate_program(program, allow_library=True)
    name, text = Path(path).name, read_program(path)
    is_user_file = savable and directory is not None and os.path.isfile(path)
    files = {name: ProgramFile(text, Path(path).resolve() if is_user_file else None)}
    loaded_modules = [] if is_ram_listing(text, name) else load_source_modules(text, name, directory)
    modules = [module for module in reversed(loaded_modules) if module.name]
    # If a user module and a library module have the same name, one of them has a numeric suffix.
    # One directory cannot contain both, so the library modules are then omitted.
    has_name_conflict = any(not module.source.file.endswith(".sb") for module in modules)
    for module in modules:
        if not module.in_library:
            files[re.sub(r"_[0-9]+$", "", module.source.file)] = ProgramFile(
                module.source.text, module.path if is_user_file else None
            )
        elif not has_name_conflict:
            files[module.source.file] = ProgramFile(module.source.text, in_library=True)
    return files
