"""A file's format is detected from its content. An unsupported format is rejected, and the error names it."""

import pytest
from support.drivers.commands import run_command, write_file

import spacebound
from spacebound.machine.turing.formats.jflap_writer import write_jflap
from spacebound.machine.turing.formats.text_reader import parse_tm

FLIP_TM = "# flips bits\nq 0 -> 1 R q\nq 1 -> 0 R q\nq _ -> _ S accept\n"
FLIP_JFF = write_jflap(parse_tm(FLIP_TM, "flip.tm"))
FOREIGN_FILES = {
    "Morphett": "; flips bits\n0 0 1 r 0\n0 1 0 r 0\n0 _ _ * halt\n",
    "turingmachine.io": "input: '01'\nblank: ' '\nstart state: flip\ntable:\n  flip:\n    0: {write: 1, R}\n",
    "turingmachinesimulator.com": "// flips\nname: flip\ninit: s\naccept: e\n\ns,0\ns,1,>\n\ns,_\ne,_,-\n",
    "5-tuples": "state,read,next,write,move\nq0,0,q0,1,R\nq0,1,q0,0,R\n",
    "mathematical notation": "δ(q0, 0) = (q0, 1, R)\n",
    "JSON": '{\n  "initial": "q0",\n  "transitions": []\n}\n',
    "XML": '<?xml version="1.0"?>\n<graphml/>\n',
}
COUNT_ONES = 'input w: word of "01"\nspace O(log n)\ndef main():\n    if n > 0:\n        emit n\n    emit 7\n'


@pytest.mark.parametrize("name", ["flip.tm", "flip.jff", "flip.jflap", "flip.txt", "flip.sb", "flip"])
@pytest.mark.parametrize(
    "text", [FLIP_TM, FLIP_JFF, "\ufeff" + FLIP_TM.replace(" ", "\xa0")], ids=["tm", "jff", "nbsp"]
)
def test_a_supported_format_is_read_under_any_suffix(tmp_path, name, text):
    machine = write_file(tmp_path, text, name)
    assert spacebound.run(machine, "word:011").tapes[0].text == "100"
    with pytest.raises(spacebound.SpaceboundError, match="is a Turing machine"):
        spacebound.check(machine)


def test_busy_beaver_notation_is_read_from_a_text_file(tmp_path):
    assert spacebound.run(write_file(tmp_path, "1RB1LB_1LA1RZ\n", "beaver.txt"), "word:").steps == 6


@pytest.mark.parametrize("name", ["machine.txt", "machine.tm", "machine.jff"])
@pytest.mark.parametrize("format_name", FOREIGN_FILES)
def test_the_error_names_a_foreign_format(tmp_path, name, format_name):
    with pytest.raises(spacebound.SpaceboundError) as error_info:
        spacebound.run(write_file(tmp_path, FOREIGN_FILES[format_name], name), "word:01")
    assert format_name in error_info.value.cause
    assert error_info.value.place.file.endswith(name)


def test_the_error_identifies_a_program_with_a_machine_suffix_and_a_machine_passed_as_text(tmp_path):
    assert "rename it to end in .sb" in run_command("run", write_file(tmp_path, COUNT_ONES, "count.tm"), "word:01").err
    with pytest.raises(spacebound.SpaceboundError, match="is a Turing machine"):
        spacebound.run(FLIP_TM, "word:01")


@pytest.mark.parametrize("quoted_text", [FLIP_TM, FLIP_JFF, *FOREIGN_FILES.values()], ids=range(9))
def test_a_program_that_quotes_a_machine_is_a_program(tmp_path, quoted_text):
    program = write_file(tmp_path, f"'''About this machine:\n{quoted_text}'''\n{COUNT_ONES}")
    assert spacebound.run(program, "word:01", engine="reference").output == [2, 7]


@pytest.mark.parametrize("text", ["x = l * y\n", "if x < 3 :\n    emit x\n"])
def test_a_program_without_main_is_not_detected_as_a_machine(text):
    with pytest.raises(spacebound.SpaceboundError) as error_info:
        spacebound.load_program(text)
    assert "Turing" not in str(error_info.value)


@pytest.mark.parametrize("space", "\xa0\u2009\u202f\u3000")
def test_a_unicode_space_in_a_program_is_a_space(space):
    expected = spacebound.load_program(COUNT_ONES)
    for text in (COUNT_ONES.replace(" ", space), COUNT_ONES.replace("  ", f"{space} ", 2)):
        program = spacebound.load_program(text)
        assert (program.functions, program.claims) == (expected.functions, expected.claims)


@pytest.mark.parametrize(
    ("statement", "expected_message"),
    [
        ("emit\u200b 1", r"U\+200B ZERO WIDTH SPACE"),
        ("emit \u201ca\u201d", "straight quote"),
        ("emit \u22121", "minus"),
    ],
)
def test_the_error_names_an_invalid_unicode_character(statement, expected_message):
    with pytest.raises(spacebound.SpaceboundError, match=expected_message):
        spacebound.load_program(f"def main():\n    {statement}\n")
