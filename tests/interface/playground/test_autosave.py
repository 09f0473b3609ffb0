"""How `play` stores unsaved edits. No server or browser is needed."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.drivers.commands import write_file

from spacebound.playground.autosave import Autosave, TextVersion
from spacebound.playground.projects import open_project

PROGRAM = "def main():\n    emit n\n"
AUTOSAVE = Autosave.from_key("example")


@pytest.fixture(autouse=True)
def autosave_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SPACEBOUND_DRAFTS", str(tmp_path))


def write_text(text, writer, time, parent=None):
    AUTOSAVE.write_version("main.sb", TextVersion(text, "", writer, time), parent)
    return [version.text for version in AUTOSAVE.read_versions("main.sb")]


def get_texts(view):
    return [version["text"] for version in view["versions"]]


def test_a_write_supersedes_only_the_versions_that_its_writer_has_seen():
    assert write_text("a1", "a", 1) == ["a1"]
    assert write_text("a2", "a", 2) == write_text("a1", "a", 1) == ["a2"]
    assert write_text("b3", "b", 3, parent=("a", 1)) == ["b3", "a2"]
    assert write_text("c4", "c", 4, parent=("a", 2)) == ["c4", "b3"]
    assert write_text(None, "c", 5) == [None, "b3"]
    assert write_text(None, "d", 0, parent=("b", 3)) == []
    assert not AUTOSAVE.path.exists()


def test_concurrent_writers_lose_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: write_text(f"text {index}", f"writer {index}", index), range(12)))
    assert len(AUTOSAVE.read_versions("main.sb")) == 12


def test_autosaved_input_does_not_override_a_different_input_argument():
    def open_input_field(generator):
        return open_project(None, generator).build_page_data()["boxes"]["input"]

    Autosave(open_input_field("cycle:n=4")["draft"]).write_version("input", TextVersion("a b"))
    assert [get_texts(open_input_field(generator)) for generator in ("cycle:n=4", "cycle:n=5")] == [["a b"], []]


def test_autosaves_of_earlier_releases_load_and_survive_a_change_of_the_input_file(tmp_path):
    def store_autosave(key, entries):
        write_file(tmp_path, json.dumps(entries), f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]}.json")

    program_path, input_path = (
        str(write_file(tmp_path, PROGRAM).resolve()),
        str(write_file(tmp_path, "1 2\n", "edges.txt")),
    )
    store_autosave([program_path], {"program.sb": {"text": "# edited", "base": "hash"}})
    store_autosave([program_path, "1 2\n", "", "", ""], {"input": "", "options": "--seed 2"})
    for _ in range(2):
        view = open_project(program_path, input_path).build_page_data()
        assert view["files"][0]["versions"] == [{"text": "# edited", "base": "hash", "writer": "", "time": 0}]
        assert [get_texts(field) for field in view["boxes"].values()] == [[""], [], ["--seed 2"]]
        write_file(tmp_path, "1 2\n2 3\n", "edges.txt")
    Autosave(view["files"][0]["draft"]).write_version("program.sb", TextVersion("# again", "hash", "tab", 1), ("", 0))
    assert get_texts(open_project(program_path).build_page_data()["files"][0]) == ["# again"]
