"""The module search order of `use`, and the declarations that a module imports."""

import pytest
from support.drivers.compilation import compile_and_run, compile_program

from spacebound.api.library import LIBRARY_DIRECTORY, load_program
from spacebound.compiler.errors import CompileError
from spacebound.playground.files import load_program_files

MAIN = "def main():\n    emit which\n"


def test_search_order_is_in_memory_modules_then_files_then_library(tmp_path):
    (tmp_path / "clique").mkdir()
    (tmp_path / "clique" / "layers.sb").write_bytes(b"\xef\xbb\xbfuse near\r\nconst which = near.which\r\n")
    (tmp_path / "clique" / "near.sb").write_text("const which = 2")
    text = f"use clique.layers\n{MAIN}"
    assert compile_and_run(
        compile_program(text, directory=tmp_path, modules={"clique.layers": "const which = 1"})
    ).outcome.output == [1]
    program = compile_program(text, directory=tmp_path, allow_library=False)
    assert compile_and_run(program).outcome.output == [2]
    assert list(program.sources) == ["test.sb", "clique/near.sb", "clique/layers.sb"]


def test_the_library_uses_its_own_modules(tmp_path):
    program = compile_program("use clique.membership\ndef main(): pass", modules={"clique.layers": "nonsense"})
    assert [parameter.name for parameter in program.parameters] == ["k", "T"]


def test_the_library_can_be_forbidden():
    with pytest.raises(CompileError, match=r"library's `clique.layers` may not"):
        compile_program("use mine\ndef main(): pass", modules={"mine": "use clique.layers"}, allow_library=False)


def test_a_module_used_twice_has_one_state():
    modules = {"state": "var which: 0..9", "writer": "use state as s\ndef write():\n    s.which = 4"}
    text = "use state\nuse writer\ndef main():\n    write()\n    emit which"
    assert compile_and_run(compile_program(text, modules=modules)).outcome.output == [4]


@pytest.mark.parametrize(
    ("a", "b", "expected_message"),
    [
        ("const which = 1", "const which = 2", "`a.which` or `b.which`"),
        ("use b", "use a", "uses itself"),
        ("param which: 0..9 = 1", "param which: 0..9 = 2", "different defaults"),
        ("param which: vertex", "param which: 1..n", "different types"),
        ("const which = 1", "def f(): emit m", "b.sb:1:15"),
    ],
)
def test_conflicting_modules_are_rejected(a, b, expected_message):
    with pytest.raises(CompileError, match=expected_message):
        compile_program(f"use a\nuse b\n{MAIN}", modules={"a": a, "b": b})


def test_a_module_that_is_not_utf_8_is_rejected(tmp_path):
    (tmp_path / "a.sb").write_bytes(b"\xff\xfe")
    with pytest.raises(CompileError, match="not UTF-8"):
        compile_program(f"use a\n{MAIN}", directory=tmp_path)


def test_a_program_records_its_source_files(tmp_path, monkeypatch):
    for directory in (tmp_path / "a", tmp_path / "b"):
        directory.mkdir()
        (directory / "main.sb").write_text(f"use near\nuse clique.layers\n{MAIN}", encoding="utf-8")
        (directory / "near.sb").write_text("const which = 1", encoding="utf-8")
        monkeypatch.chdir(directory)
        paths = (directory / "main.sb", directory / "near.sb", LIBRARY_DIRECTORY / "clique" / "layers.sb")
        assert load_program("main.sb").files == tuple(path.resolve() for path in paths)


def test_the_modules_of_an_invalid_program_are_still_found(tmp_path):
    (tmp_path / "main.sb").write_text("use near\nparam k\nuse missing\ndef main(:\n", encoding="utf-8")
    (tmp_path / "near.sb").write_text("const = 1\nuse clique.layers\n", encoding="utf-8")
    assert list(load_program_files(str(tmp_path / "main.sb"), savable=False)) == [
        "main.sb",
        "near.sb",
        "clique/layers.sb",
    ]
    (tmp_path / "main.sb").write_text("def f(): 1 / 2\n" * 30, encoding="utf-8")
    assert list(load_program_files(str(tmp_path / "main.sb"), savable=False)) == ["main.sb"]


def test_line_endings_and_a_byte_order_mark_do_not_affect_the_program():
    text = '"""About.\n\nMore."""\nspace O(\n  log(n)  # why\n)\ndef main():\n    emit 1 + \\\n n\n'
    for variant in ("\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.rstrip()):
        assert compile_program(variant) == compile_program(text)
