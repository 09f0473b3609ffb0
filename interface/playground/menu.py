"""Builds the editor's menu: the runs in the lessons, the library programs, and example generator specs."""

import re
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import attrs

from spacebound.api.library import LIBRARY_DIRECTORY, is_machine_reference, list_program_names, load_library_header
from spacebound.machine.sizes.expressions import format_size
from spacebound.playground.projects import Project, open_project

# The installed copy of docs/lessons.
LESSONS_DIRECTORY = LIBRARY_DIRECTORY.parent / "lessons"
_LESSON_PATH_PREFIX = "docs/lessons/"
_TRACE_ONLY_OPTIONS = ("-o", "--from-step", "--steps")

GENERATOR_EXAMPLES = (
    "gnp:n=12,p=0.3,seed=1",
    "planted:n=33,k=20,seed=1",
    "cycle:n=8",
    "torus:n=16",
    "regular:n=16,d=4,seed=1",
    "clusters:n=64,c=2,seed=1",
    "word:abba",
    "random_word:n=12,seed=1",
    "array:3,1,2",
    "random_array:n=12,seed=1",
)

# The input spec and parameters for each library program or directory that a small random input does not suit.
LIBRARY_EXAMPLES: dict[str, tuple[str, dict[str, str]]] = {
    "clique": ("planted:n=256,k=200,seed=1", {"k": "200"}),
    "clique/recover": ("planted:n=16384,k=8192,seed=1", {"k": "8192"}),
    "clique/recover_exhaustive": ("planted:n=20,k=10,seed=1", {"k": "10"}),
    "clique/recover_reduction": ("planted:n=64,k=56,seed=1", {"k": "56"}),
    "cluster": ("clusters:n=256,c=2,seed=1", {"k": "2"}),
    "classic/tree_evaluation": ("array:0,1,1,0,1,0", {}),
    "words/add": ("word:1011+110", {}),
    "words/multiply": ("word:1011*110", {}),
    "words/tqbf": ("word:AE:1|10&~1|~10", {}),
}


@attrs.frozen
class MenuEntry:
    group: str
    label: str
    open_project: Callable[[], Project]


def build_menu() -> dict[str, MenuEntry]:
    """Return the menu entries, by keys that are stable across restarts."""
    library_entries = {
        name: MenuEntry("Library", name, partial(_open_library_project, name)) for name in list_program_names()
    }
    return dict(_list_lesson_entries()) | library_entries


def _open_library_project(name: str) -> Project:
    """Open the library program `name` with its entry in `LIBRARY_EXAMPLES`, if any.

    Other required parameters default to their minimum, except `t=n`: a path goes from the first vertex to the last.
    """
    directory = name.partition("/")[0]
    source, example_params = LIBRARY_EXAMPLES.get(name) or LIBRARY_EXAMPLES.get(directory) or (None, {})
    required_minimums = {
        parameter.name: parameter.range.lo
        for parameter in load_library_header(name).parameters
        if parameter.default is None
    }
    values = {"t": "n", **example_params}
    assignments = [f"{key}={values.get(key, format_size(minimum))}" for key, minimum in required_minimums.items()]
    return open_project(name, source, assignments)


def _list_lesson_entries() -> Iterator[tuple[str, MenuEntry]]:
    """Yield a key and an entry for each `trace` or `play` command in the lessons, except for Turing machines."""
    for lesson_path in sorted(LESSONS_DIRECTORY.glob("[0-9]*.md")):
        text = lesson_path.read_text(encoding="utf-8")
        title = text.partition("\n")[0].removeprefix("# ")
        for command in re.findall(r"\$ spacebound (?:trace|play) (.*)", text):
            program, source, *arguments = shlex.split(command)
            if not is_machine_reference(program) and "--turing" not in arguments:
                label = f"{program} on {source}".replace(_LESSON_PATH_PREFIX, "")
                yield (
                    label,
                    MenuEntry(f"Lesson {title}", label, partial(_open_lesson_project, program, source, arguments)),
                )


def _open_lesson_project(program: str, source: str, arguments: list[str]) -> Project:
    def resolve_lesson_path(name: str) -> str:
        return str(LESSONS_DIRECTORY / Path(name).name) if name.startswith(_LESSON_PATH_PREFIX) else name

    params, options, remaining_arguments = [], [], iter(arguments)
    for argument in remaining_arguments:
        if argument == "-p":
            params.append(next(remaining_arguments))
        elif argument in _TRACE_ONLY_OPTIONS:
            next(remaining_arguments)
        else:
            options.append(argument)
    is_library = not program.startswith(_LESSON_PATH_PREFIX)
    project = open_project(
        resolve_lesson_path(program), resolve_lesson_path(source), params, options, savable=is_library
    )
    # A lesson's autosave ID must not depend on where the package is installed.
    return attrs.evolve(project, input_path=None)
