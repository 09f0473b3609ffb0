"""Builds the ZIP archive that reproduces a run: the program, its modules, the input and the command."""

import io
import shlex
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from spacebound.inputs.sequences.loader import FileContent
from spacebound.version import __version__


def build_archive(files: Mapping[str, str], source: str | FileContent, arguments: Sequence[str]) -> bytes:
    """Return the archive's bytes. `files` has the main file first, and `arguments` are options of `spacebound run`."""
    main_name = next(iter(files))
    contents = {name: text.encode(errors="replace") for name, text in files.items()}
    if isinstance(source, FileContent):
        # Keep the suffixes, which may determine the input format.
        name = "input" + "".join(Path(source.name).suffixes)
        contents[name], source = source.data, name
    command = shlex.join(["spacebound", "run", main_name, source, *arguments])
    contents["README.txt"] = (
        f"With spacebound {__version__}, run this command in this directory:\n\n{command}\n".encode()
    )
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in contents.items():
            archive.writestr(f"{Path(main_name).stem}/{name}", data)
    return stream.getvalue()
