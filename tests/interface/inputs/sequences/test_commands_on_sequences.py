"""Each command and assertion, given a word, an array or a stream."""

import numpy as np
import pytest
from support.drivers.commands import run_command, write_file
from support.drivers.compilation import compile_and_run, compile_program

import spacebound
from spacebound.machine.runtime.inputs import SequenceInput
from spacebound.testing import SpaceAssertionError, assert_claim, assert_space

PARITY_PROGRAM = """input w: stream of "01"
space O(1)
def main():
    var odd: bool = False
    for c in w:
        odd = odd != (c == '1')
    emit odd
"""
REPLACE_PROGRAM = """input w: word of "ab\\n\\x1b"
param by: symbol = 'c'
def main():
    for c in w:
        emit by if c == 'a' else c
    emit n
"""


def test_symbols_print_without_separators_and_control_characters_are_escaped(tmp_path):
    result = run_command("run", write_file(tmp_path, REPLACE_PROGRAM), "word:ab\na\x1b", "-p", "by=b")
    assert (result.status, result.out) == (0, "bb\nb\\x1b\n5\n")


def test_one_programs_output_is_anothers_input(tmp_path):
    product = write_file(tmp_path, run_command("run", "words/multiply", "word:11*11").out, "product.txt")
    assert run_command("run", "words/palindrome", product, "--json").json["accepted"] is True


def test_passes_are_reported_only_for_streams(tmp_path):
    report = run_command("run", write_file(tmp_path, PARITY_PROGRAM), "word:010", "--json").json
    assert (report["output"], report["passes"], report["queries"]) == ([True], 1, {"next": "3"})
    assert spacebound.run("words/palindrome", "word:aba").passes is None
    assert "head is not charged" in run_command("check", tmp_path / "program.sb").out


def test_listing_preserves_its_input_declaration_and_the_empty_word_has_a_bound(tmp_path):
    path = tmp_path / "brackets.ram"
    assert run_command("compile", "words/brackets", "-n", 0, "-o", path).status == 0
    result = spacebound.run(path, "word:")
    assert result.accepted and result.peak_bits <= result.bound_bits == spacebound.check(path, n=0).bound_bits


def test_range_check_that_fails_only_on_the_empty_word_is_not_proved():
    text = 'input w: word of "a"\n{}def main():\n    emit w[1]\n'
    assert spacebound.check(compile_program(text.format(""))).unproved_ranges
    assert not spacebound.check(compile_program(text.format("require n >= 1\n"))).unproved_ranges


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_state_reports_the_stream_position_separately_from_the_tape(engine):
    # One step sets `odd` and one rewinds. Each symbol then takes six, of which the third reads it.
    state = spacebound.state(compile_program(PARITY_PROGRAM), "word:0110", at_step=2 + 6 + 3, engine=engine)
    assert (state.passes, state.unread, len(state.tape)) == (1, 2, state.bits)
    assert "c = 49 ('1')" in str(state)


@pytest.mark.parametrize("source", [[1, 2, 1], np.array([1, 2, 1]), "array:1,2,1"])
def test_array_is_passed_to_a_worker(source):
    assert spacebound.run("streams/misra_gries", source, timeout=120, engine="reference").output == [1]


def test_word_is_passed_to_a_worker_and_output_symbols_are_returned():
    assert spacebound.run("words/add", spacebound.word("1+1"), timeout=120, engine="reference").text == "10"


def test_space_assertions_accept_sequence_inputs():
    assert assert_space(compile_program(PARITY_PROGRAM), "random_word:n=1000", 16).passes == 1
    assert assert_space("streams/misra_gries", [4, 4, 5], 200).output == [4]
    with pytest.raises(SpaceAssertionError, match="not proved"):
        assert_claim("words/palindrome", "O(1)")
    with pytest.raises(SpaceAssertionError, match="not proved"):
        assert_claim("streams/morris", "O(1)")


def test_sweep_reports_passes_and_queries_for_words(tmp_path):
    programs, output_path = [write_file(tmp_path, PARITY_PROGRAM), "words/zeros_ones"], tmp_path / "table.csv"
    arguments = ["random_word:n=n", "--vary", "n=0,5", "--jobs", 1, "--engine", "reference", "-o", output_path]
    assert run_command("sweep", *programs, *arguments).status == 0
    rows = spacebound.read_sweep(output_path)
    counts = [(row["vertices"], row["passes"], row["next_queries"], row["read_queries"]) for row in rows]
    assert counts == [(0, 1, 0, None), (0, None, None, 0), (5, 1, 5, None), (5, None, None, 0)]
    assert "this input is a word" in run_command("sweep", "classic/edges", "word:01").err


@pytest.mark.parametrize(
    ("program", "generator"), [("words/tqbf", "random_word"), ("streams/misra_gries", "random_array")]
)
def test_gen_writes_what_info_reads(program, generator, tmp_path):
    spec, path = f"{generator}:n=15,seed=3", tmp_path / "input.txt"
    assert run_command("gen", spec, "--for", program, "-o", path).status == 0
    written, generated = (run_command("info", source, "--for", program, "--json").json for source in (path, spec))
    assert written == generated and len(generated["first"]) == 15
    assert "--for PROGRAM" in run_command("info", spec).err


@pytest.mark.parametrize("values", [[48, 50], [47]])
def test_machine_rejects_an_item_out_of_range(values):
    with pytest.raises(spacebound.SpaceboundError, match="does not fit `input stream"):
        compile_and_run(PARITY_PROGRAM, SequenceInput(np.array(values, np.uint8)), "native")


def test_module_may_rename_the_input_but_not_change_its_type():
    module = 'input x: word of "ba"\ndef last() -> symbol:\n    return x[n]\n'
    main = 'use part\ninput w: word of "{}"\ndef main():\n    emit last()\n'
    assert spacebound.run(compile_program(main.format("ab"), modules={"part": module}), "word:ab").text == "b"
    with pytest.raises(spacebound.SpaceboundError, match="differs from the one declared at"):
        compile_program(main.format("abc"), modules={"part": module})


@pytest.mark.parametrize(("bound", "proved"), [("n", True), ("max(n - 1, 0)", False)])
def test_a_counter_in_a_pass_is_proved_to_stay_within_the_length(bound, proved):
    program_text = (
        f"input w: stream of 0..9\ndef main():\n    var seen: 0..{bound} = 0\n    for x in w:\n        seen += x > 4\n"
    )
    assert spacebound.check(compile_program(program_text), strict=True).ok == proved


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_search_distinguishes_configurations_by_head_position(engine):
    # Once in the state `waiting`, every configuration has the same work tape.
    third_last_source = """input w: stream of "ab"
def main():
    var waiting: 0..4 = 0
    for c in w:
        if waiting > 0 or (c == 'a' and guess()):
            waiting = min(waiting + 1, 4)
    if waiting == 3:
        accept
    reject
"""
    program = compile_program(third_last_source)
    for text in ("", "aaaaabb", "aaaabaa", "abb", "bbbbbbb"):
        assert spacebound.run(program, f"word:{text}", engine=engine).accepted == (text[-3:-2] == "a")


def test_pass_over_edges_is_proved_and_follows_the_input_order():
    matching = compile_program("""input g: stream of edges
space O(n)
var matched: array[vertex] of bool
def main():
    var size: 0..edge_count = 0
    for u, v in g:
        if not matched[u] and not matched[v]:
            matched[u], matched[v] = True, True
            size += 1
    emit size
""")
    assert_claim(matching)
    assert spacebound.run(matching, [(2, 3), (1, 2), (3, 4)], engine="reference").output == [1]
    assert spacebound.run(matching, [(1, 2), (2, 3), (3, 4)]).output == [2]
