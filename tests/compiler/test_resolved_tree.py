"""The resolved syntax tree gives editors each name's declaration and declared range."""

import pytest

from spacebound.api.library import LIBRARY_DIRECTORY, list_library_files
from spacebound.compiler.parse import syntax
from spacebound.compiler.parse.module_loader import ModuleSearch
from spacebound.compiler.pipeline import resolve_source

TEXT = """use parts as p
param k: 1..n
def f(x: 0..k, g: (vertex) -> bool) -> bool decreases x:
    var seen: array[1..p.half] of 0..k
    return f(x, lambda x: any(seen[x] for x in 1..x))
"""


def find_name_at(line, column):
    resolved = resolve_source(TEXT, "main.sb", ModuleSearch(texts={"parts": "\nconst half = n // 2"}))
    names = (name for node in resolved.declarations for name in syntax.iter_names(node))
    (name,) = (
        candidate
        for candidate in names
        if (*candidate.span.location, candidate.span.column) == ("main.sb", line, column)
    )
    return name


@pytest.mark.parametrize(
    ("use", "declaration"),
    [
        ((3, 13), ("main.sb", 2, 7)),
        ((3, 55), ("main.sb", 3, 7)),
        ((4, 24), ("parts.sb", 2, 7)),
        ((5, 12), ("main.sb", 3, 5)),
        ((5, 14), ("main.sb", 3, 7)),
        ((5, 31), ("main.sb", 4, 9)),
        ((5, 36), ("main.sb", 5, 43)),
        ((5, 51), ("main.sb", 5, 24)),
    ],
)
def test_a_name_resolves_to_its_declaration(use, declaration):
    span = find_name_at(*use).symbol.span
    assert (*span.location, span.column) == declaration


def test_a_symbol_has_its_declared_ranges():
    array = find_name_at(5, 31).symbol.type
    assert (str(array.index), str(array.element.range)) == ("1..n // 2", "0..k")
    assert str(find_name_at(5, 12).symbol.signature.arguments[0].range) == "0..k"


def test_every_name_in_the_library_has_a_symbol():
    for file, path in list_library_files().items():
        resolved = resolve_source(path.read_text(encoding="utf-8"), file, ModuleSearch(library=LIBRARY_DIRECTORY))
        names = [name for node in resolved.declarations for name in syntax.iter_names(node)]
        assert names and all(name.symbol for name in names), file
