"""The module loader: locates and parses the modules that the main file imports with `use`, transitively."""

import os
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import attrs

from spacebound.compiler.errors import CompileError, DiagnosticCollector, SourceFile, suggest_name
from spacebound.compiler.parse import syntax
from spacebound.compiler.parse.parser import MAX_CHARACTERS, make_source_file, parse_module
from spacebound.compiler.unique_names import UniqueNames
from spacebound.machine.analysis.graph_algorithms import compute_postorder

MAX_MODULES = 100


@attrs.frozen(kw_only=True)
class ModuleSearch:
    """The search path of `use a.b`: `texts`, the importing file's directory, `directory`, and then `library`.

    `overlay` maps resolved paths to text that replaces the file's content. The file need not exist.
    """

    texts: Mapping[str, str] = attrs.Factory(dict)
    directory: Path | None = None
    library: Path | None = None
    allow_library: bool = True
    overlay: Mapping[Path, str] = attrs.Factory(dict)


@attrs.frozen(eq=False, repr=False)
class SourceModule:
    """A parsed file. `name` is its spelling in the first `use`, and is empty for the main file.

    `imports` has an entry for each name by which this file can refer to an imported module.
    """

    name: str
    source: SourceFile
    body: syntax.Block
    imports: Mapping[str, SourceModule]
    path: Path | None
    in_library: bool
    # The prefix of the machine-level names of its functions and globals.
    prefix: str
    # The programs imported with `use program`, by local name.
    programs: Mapping[str, SourceModule]


@attrs.frozen
class _SearchDirectory:
    """A directory on the search path. Diagnostics show it as `display_path`."""

    path: Path
    display_path: str
    in_library: bool = False


def load_modules(main: SourceFile, search: ModuleSearch, diagnostics: DiagnosticCollector) -> list[SourceModule]:
    """Return the modules in dependency order, with `main` last. A module that cannot be read is omitted."""
    loader = _ModuleLoader(main, search, diagnostics)
    # Reaching `MAX_DIAGNOSTICS` aborts loading. The errors are already in `diagnostics`.
    with suppress(CompileError):
        loader.load_module("", main, None, loader.root_directory)
    return loader.modules


def list_program_modules(main: SourceModule) -> list[SourceModule]:
    """Return `main` and its transitive imports in dependency order, excluding those of `use program`."""
    return compute_postorder([main], lambda module: module.imports.values())


def list_all_modules(main: SourceModule) -> list[SourceModule]:
    """Return the modules of `main`, including the programs of `use program` and their modules."""
    return compute_postorder([main], lambda module: (*module.imports.values(), *module.programs.values()))


def make_standalone(program: SourceModule) -> SourceModule:
    """Return `program` as a main file: without a name prefix and without its `verify` block."""
    body = tuple(node for node in program.body if not isinstance(node, syntax.Verify))
    return attrs.evolve(program, prefix="", body=body)


class _ModuleLoader:
    def __init__(self, main: SourceFile, search: ModuleSearch, diagnostics: DiagnosticCollector) -> None:
        self.modules: list[SourceModule] = []
        self.root_directory = (
            _SearchDirectory(search.directory, os.path.dirname(main.file)) if search.directory else None
        )
        self._library_directory = _SearchDirectory(search.library, "", in_library=True) if search.library else None
        self._search, self._diagnostics = search, diagnostics
        self._loaded: dict[Path | str, SourceModule | None] = {}
        self._prefixes, self._file_names = UniqueNames(), UniqueNames([main.file])

    def load_module(
        self, name: str, source: SourceFile, path: Path | None, directory: _SearchDirectory | None
    ) -> SourceModule:
        prefix = self._prefixes.allocate_name(name.rpartition(".")[2]) + "." if name else ""
        body, imports = parse_module(source, self._diagnostics), dict[str, SourceModule]()
        programs: dict[str, SourceModule] = {}
        for use in (node for node in body if isinstance(node, syntax.Use)):
            with self._diagnostics.collect_errors():
                imported = self._find_module(use, directory)
                if use.as_program:
                    programs.setdefault(use.short_name, imported)
                elif use.alias and imports.get(use.alias, imported) is not imported:
                    raise CompileError(use.span, f"`{use.alias}` already names a module", "choose another name")
                else:
                    imports[use.alias or use.module] = imported
        short_names = [qualified_name.rpartition(".")[2] for qualified_name in imports]
        imports |= {
            short_name: imported
            for short_name, imported in zip(short_names, imports.values(), strict=True)
            if short_names.count(short_name) == 1
        }
        in_library = bool(directory and directory.in_library)
        self.modules.append(SourceModule(name, source, body, imports, path, in_library, prefix, programs))
        return self.modules[-1]

    def _find_module(self, use: syntax.Use, importer_directory: _SearchDirectory | None) -> SourceModule:
        name, search = use.module, self._search
        relative_path = get_module_path(name)
        # A library module imports only library modules, so a user's file cannot shadow one.
        from_library = importer_directory and importer_directory.in_library
        if name in search.texts and not from_library:
            return self._load_cached(use, name, relative_path, None)
        if from_library:
            search_path = [self._library_directory]
        else:
            search_path = [importer_directory, self.root_directory, self._library_directory]
        for directory in filter(None, search_path):
            path = directory.path / relative_path
            if os.path.isfile(path) or Path(os.path.realpath(path)) in search.overlay:
                if directory.in_library and not search.allow_library:
                    raise CompileError(use.span, f"the library's `{name}` may not be used here", "write your own")
                return self._load_cached(
                    use, path.resolve(), posixpath.join(directory.display_path, relative_path), directory
                )
        known_modules = list(search.texts)
        if library := search.library:
            known_modules += [
                ".".join(path.relative_to(library).with_suffix("").parts) for path in library.rglob("*.sb")
            ]
        hint = suggest_name(name, known_modules, f"put `{relative_path}` beside this file")
        raise CompileError(use.span, f"there is no module `{name}`", hint)

    def _load_cached(
        self, use: syntax.Use, key: Path | str, display_path: str, directory: _SearchDirectory | None
    ) -> SourceModule:
        if key not in self._loaded:
            if len(self._loaded) == MAX_MODULES:
                raise CompileError(use.span, f"a program may use {MAX_MODULES} modules", "merge some of them")
            path = key if isinstance(key, Path) else None
            text = self._read_module(use, path, display_path) if path else self._search.texts[use.module]
            module_directory = (
                _SearchDirectory(path.parent, posixpath.dirname(display_path), directory.in_library)
                if path and directory
                else None
            )
            self._loaded[key] = None
            self._loaded[key] = self.load_module(
                use.module, make_source_file(text, self._file_names.allocate_name(display_path)), path, module_directory
            )
        if module := self._loaded[key]:
            return module
        raise CompileError(use.span, f"`{use.module}` uses itself", "move what the modules share into another")

    def _read_module(self, use: syntax.Use, path: Path, display_path: str) -> str:
        overlay = self._search.overlay
        return overlay[path] if path in overlay else _read_source_file(use, path, display_path)


def get_module_path(module: str) -> str:
    return module.replace(".", "/") + ".sb"


def _read_source_file(use: syntax.Use, path: Path, display_path: str) -> str:
    try:
        with path.open(encoding="utf-8") as file:
            return file.read(MAX_CHARACTERS + 2)
    except OSError as error:
        raise CompileError(use.span, f"cannot read {display_path}: {error.strerror}", "check its permissions") from None
    except UnicodeError:
        raise CompileError(use.span, f"{display_path} is not UTF-8 text", "save it as UTF-8") from None
