"""Opening, saving and downloading the projects of `play`. No server or browser is needed."""

import io
import shlex
import zipfile
from pathlib import Path

import pytest
from support.drivers.commands import run_command, write_file

import spacebound
from spacebound.cli.play import parse_options
from spacebound.inputs.graphs.generators import GENERATORS
from spacebound.inputs.sequences.loader import SPEC_ITEM_KINDS
from spacebound.playground import jobs, menu
from spacebound.playground.download import build_archive
from spacebound.playground.files import hash_text
from spacebound.playground.inputs import resolve_input_source
from spacebound.playground.projects import FormFields, open_project

COUNT_PROGRAM = "def main():\n    emit n\n"


@pytest.fixture(autouse=True)
def autosave_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SPACEBOUND_DRAFTS", str(tmp_path / "drafts"))


def get_original_texts(project):
    return {name: file.original_text for name, file in project.files.items()}


def run_project(project, scratch_directory, texts=None, form_fields=None):
    form_fields = form_fields or project.form_fields
    keywords = parse_options(form_fields.build_arguments()) | {"timeout": 60}
    files = project.select_required_files(texts or get_original_texts(project))
    return jobs.handle_run(
        jobs.PlayJob(
            files=files, scratch_directory=str(scratch_directory), input_text=form_fields.input, trace_keywords=keywords
        ),
        project.server_input,
    )


def test_a_download_with_an_edited_library_module_reproduces_the_run(tmp_path, monkeypatch):
    main = write_file(tmp_path, "use clique.layers\ndef main():\n    emit first(1)\n    emit coin()\n    emit k\n")
    project = open_project(str(main))
    texts, form_fields = (
        get_original_texts(project),
        FormFields("".join(f"v{i} hub\n" for i in range(40)), "k=n - 1, T=1", "--seed 3"),
    )
    original_output = run_project(project, tmp_path, texts, form_fields)["output"]
    texts["clique/layers.sb"] = "param k: 1..n\nparam T: 1..n\ndef first(t: 1..T) -> 0..99:\n    return 77\n"
    edited_output = run_project(project, tmp_path, texts, form_fields)["output"]
    assert edited_output.startswith("77\n") and edited_output != original_output
    archive = build_archive(
        project.select_required_files(texts),
        resolve_input_source(form_fields.input, None),
        form_fields.build_arguments(),
    )
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    monkeypatch.chdir(tmp_path / "program")
    _, *arguments = shlex.split(Path("README.txt").read_text(encoding="utf-8").splitlines()[-1])
    assert run_command(*arguments).out.strip() == edited_output


def test_input_field_format_is_detected_from_its_current_text(tmp_path):
    project = open_project(
        str(write_file(tmp_path, COUNT_PROGRAM)), str(write_file(tmp_path, "p edge 9 1\ne 1 2\n", "g.clq"))
    )
    assert run_project(project, tmp_path)["output"] == "9"
    assert (
        run_project(project, tmp_path, form_fields=FormFields("a b\nb c\n", "", project.form_fields.options))["output"]
        == "3"
    )
    adjacency_list_project = open_project(
        str(tmp_path / "program.sb"), str(write_file(tmp_path, "1 2 3\n2 3 4\n", "g.adjlist"))
    )
    assert (adjacency_list_project.form_fields.options, run_project(adjacency_list_project, tmp_path)["output"]) == (
        "--format adjlist",
        "4",
    )


def test_file_too_long_for_the_input_field_is_used_while_the_field_is_empty(tmp_path):
    edges = write_file(tmp_path, "".join(f"{v} {v + 1}\n" for v in range(1, 20_000)), "long.txt")
    project = open_project(str(write_file(tmp_path, COUNT_PROGRAM)), str(edges))
    assert (project.form_fields.input, run_project(project, tmp_path)["output"]) == ("", "20000")
    assert run_project(project, tmp_path, form_fields=FormFields("", "", "--directed"))["output"] == "20000"


def test_saving_preserves_line_endings_and_never_overwrites_an_external_change(tmp_path):
    path = tmp_path / "main.sb"
    path.write_bytes(b"\xef\xbb\xbf" + COUNT_PROGRAM.replace("\n", "\r\n").encode())
    file = open_project(str(path)).files["main.sb"]
    file.save_text("a\nb\n", hash_text(COUNT_PROGRAM))
    assert path.read_bytes() == b"\xef\xbb\xbfa\r\nb\r\n"
    with pytest.raises(spacebound.SpaceboundError, match="changed on disk"):
        file.save_text("c\n", hash_text(COUNT_PROGRAM))
    assert path.read_bytes().endswith(b"b\r\n") and list(tmp_path.iterdir()) == [path]


def test_library_files_are_read_only(tmp_path):
    project = open_project(str(write_file(tmp_path, f"use clique.layers\n{COUNT_PROGRAM}")))
    assert [file.path is not None for file in project.files.values()] == [True, False]
    assert not any(file.path for file in open_project("clique/recover").files.values())


def test_the_menu_has_the_lessons_the_library_and_every_generator(tmp_path, monkeypatch):
    monkeypatch.setattr(menu, "LESSONS_DIRECTORY", Path(__file__).parents[3] / "docs" / "lessons")
    entries = menu.build_menu()
    lesson = entries["classic/reach_guess on arcs.txt"].open_project()
    assert (lesson.form_fields.params, lesson.form_fields.options) == ("s=1, t=4", "--directed")
    assert "accepted" in str(run_project(lesson, tmp_path)["summary"])
    assert not any(
        file.path for file in entries["degree_recomputed.sb on gnp:n=8,seed=1"].open_project().files.values()
    )
    assert run_project(entries["classic/reach_bfs"].open_project(), tmp_path)["output"] == "true"
    assert menu.LIBRARY_EXAMPLES.keys() <= {part for key in entries for part in (key, key.partition("/")[0])}
    assert {spec.partition(":")[0] for spec in menu.GENERATOR_EXAMPLES} == {*GENERATORS, *SPEC_ITEM_KINDS}
