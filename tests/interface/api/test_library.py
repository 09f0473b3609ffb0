import pytest
from support.drivers.commands import HIGH_DEGREE_PROGRAM, write_file

import spacebound
from spacebound import load_program

IMPORTING_PROGRAM = "use helper\n\ndef main():\n    emit answer()\n"


def test_a_library_name_may_have_its_suffix():
    assert load_program("classic/edges.sb") is load_program("classic/edges")


def test_a_misspelled_name_gets_a_suggestion():
    for name in ("clique/recovr", "recover"):
        with pytest.raises(spacebound.SpaceboundError, match="did you mean clique/recover"):
            load_program(name)


def test_an_unchanged_file_is_compiled_once(tmp_path):
    path = write_file(tmp_path, HIGH_DEGREE_PROGRAM)
    assert load_program(path) is load_program(path)


def test_an_edit_to_a_module_invalidates_the_cache(tmp_path):
    path = write_file(tmp_path, IMPORTING_PROGRAM)
    for answer in (1, 2):
        write_file(tmp_path, f"def answer() -> 0..9:\n    return {answer}\n", "helper.sb")
        assert spacebound.run(path, "cycle:n=3", engine="reference").output == [answer]


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = write_file(tmp_path, HIGH_DEGREE_PROGRAM)
    original = load_program(path)
    path.write_bytes(HIGH_DEGREE_PROGRAM.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_program(path) == original


def test_the_library_can_be_forbidden():
    with pytest.raises(spacebound.SpaceboundError, match="no such file"):
        load_program("classic/edges", allow_library=False)
