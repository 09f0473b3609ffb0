"""The projects that `play` opens: a program's files, its input and its options, with their autosaved edits."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from spacebound.api.library import load_program
from spacebound.inputs.graphs.options import DEFAULT_READ_OPTIONS, ReadOptions
from spacebound.inputs.sequences.loader import get_example_spec
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.program import InputType
from spacebound.playground.autosave import Autosave
from spacebound.playground.files import ProgramFile, hash_text, load_program_files
from spacebound.playground.inputs import ServerSideInput, open_input

STARTER_PROGRAM = '''"""Emit every vertex that has more neighbours than half of the others."""
space O(log(n))

def popular(v: vertex) -> bool:
    return 2 * sum(edge(u, v) for u in vertices) > n - 1

def main():
    for v in vertices:
        if popular(v):
            emit v
'''


@attrs.frozen
class FormFields:
    """The texts of the editor's form fields. `options` has command-line syntax."""

    input: str
    params: str
    options: str

    def split_assignments(self) -> list[str]:
        # A comma inside `min(a, b)` is not followed by a name and a lone `=`.
        items = re.split(r"(?:^|[,;\s]+)(?:-p\s+)?(?=\w+\s*=(?!=))", self.params.strip(",; "))
        return [item.strip() for item in items if item.strip()]

    def build_arguments(self) -> list[str]:
        """Return `params` and `options` as command-line arguments."""
        try:
            options = shlex.split(self.options)
        except ValueError as error:
            raise SpaceboundError(f"the options cannot be read: {error}") from None
        return [*(argument for assignment in self.split_assignments() for argument in ("-p", assignment)), *options]


@attrs.frozen(kw_only=True)
class Project:
    """An open program. `identity` is stable across restarts of `play`, and `files` has the main file first.

    `input_path` is the resolved path of the input, if that is a regular file.
    """

    identity: str
    title: str
    files: dict[str, ProgramFile]
    form_fields: FormFields
    server_input: ServerSideInput | None = None
    input_path: str | None = None

    def _open_form_autosave(self) -> Autosave:
        """Return the autosave of the form fields. Its key includes the input, so edits never apply to another input.

        An input file is identified by its path, so that its autosave survives a change on disk.
        """
        server_input_name = self.server_input.content.name if self.server_input else ""
        by_content = Autosave.from_key(self.identity, *attrs.astuple(self.form_fields), server_input_name)
        if self.input_path is None:
            return by_content
        by_path = Autosave.from_key(self.identity, self.input_path, self.form_fields.params, self.form_fields.options)
        if not os.path.exists(by_path.path):
            with suppress(OSError):
                by_content.path.rename(by_path.path)  # Migrate a legacy autosave, which is keyed by content.
        return by_path

    def build_page_data(self) -> dict[str, Any]:
        """Return each file and form field, with its saved text and its autosaved versions."""
        file_autosave, form_autosave = Autosave.from_key(self.identity), self._open_form_autosave()
        return {
            "title": self.title,
            "files": [
                _describe_text(file_autosave, name, file.read_current_text()) | {"savable": file.path is not None}
                for name, file in self.files.items()
            ],
            "boxes": {
                name: _describe_text(form_autosave, name, text) for name, text in attrs.asdict(self.form_fields).items()
            },
            "held": self.server_input and self.server_input.content.name,
        }

    def select_required_files(self, texts: dict[str, str]) -> dict[str, str]:
        """Return the entries of `texts` that must be on disk to run the program, the main file first.

        Library modules import only each other, so if one is edited, all of them must be copied.
        """
        is_library_edited = any(
            file.in_library and texts[name] != file.original_text for name, file in self.files.items()
        )
        return {name: texts[name] for name, file in self.files.items() if is_library_edited or not file.in_library}


def _describe_text(autosave: Autosave, name: str, saved_text: str) -> dict[str, Any]:
    versions = [attrs.asdict(version) for version in autosave.read_versions(name)]
    return {
        "draft": autosave.id,
        "name": name,
        "saved": saved_text,
        "version": hash_text(saved_text),
        "versions": versions,
    }


def open_project(
    program: str | None,
    source: str | None = None,
    params: Iterable[str] = (),
    options: Sequence[str] = (),
    *,
    read_options: ReadOptions = DEFAULT_READ_OPTIONS,
    savable: bool = True,
) -> Project:
    """Open `program`, or the starter program if it is None, on the input `source`.

    `options` are command-line arguments, and `read_options` is the parsed form of those that concern the input.
    """
    input_type = _load_input_type(program)
    opened_input = open_input(source or get_example_spec(input_type), input_type, read_options)
    if opened_input.format and not read_options.format:
        options = [*options, "--format", opened_input.format]
    files = load_program_files(program, savable=savable) if program else {"popular.sb": ProgramFile(STARTER_PROGRAM)}
    main_name, main_file = next(iter(files.items()))
    # A lesson's file is identified by its name, independently of where the package is installed.
    title = program if program and savable else main_name
    return Project(
        identity=str(main_file.path or title.removesuffix(Path(main_name).suffix)),
        title=title,
        files=files,
        form_fields=FormFields(opened_input.text, ", ".join(params), shlex.join(options)),
        server_input=opened_input.server_input,
        input_path=os.path.realpath(source) if source and os.path.isfile(source) else None,
    )


def _load_input_type(program: str | None) -> InputType:
    """Return the input type of `program`, or the default if it does not compile, so that it can still be edited."""
    with suppress(SpaceboundError):
        return load_program(program).input if program else InputType()
    return InputType()
