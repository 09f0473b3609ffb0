"""The claims, errors, definitions and register sizes that `analyze_document` reports to an editor."""

import pickle

import pytest

import spacebound
from spacebound.editors.analysis import SourceRange, analyze_document
from spacebound.machine.sizes.expressions import evaluate_size
from spacebound.machine.sizes.parser import parse_size

MAIN_SOURCE = """use helper
space O(1)
space O(n * log(n))
def main():
    var seen: array[1..n] of 0..3
    for v in vertices:
        seen[v] = 1
    for v in vertices:
        emit twice(v)
"""
HELPER_SOURCE = "def twice(x: 0..n) -> 0..2 * n:\n    return 2 * x\n"


@pytest.fixture(scope="module")
def analysis():
    return pickle.loads(pickle.dumps(analyze_document(MAIN_SOURCE, "main.sb", modules={"helper": HELPER_SOURCE})))


def test_each_claim_has_its_source_range_and_failure_reasons(analysis):
    unproved, proved = analysis.claims
    assert (unproved.source_range, unproved.result.proved) == (SourceRange("main.sb", 2, 1, 10), False)
    assert (proved.source_range.line, proved.result.proved) == (3, True)
    assert any(reason.line == 5 and "`seen`" in reason.message for reason in unproved.result.reasons)


def test_name_resolves_to_its_definition_and_register(analysis):
    reference = analysis.find_reference("main.sb", 7, 10)
    assert reference.definition == SourceRange("main.sb", 5, 9, 4)
    assert [(register.index, register.range, register.bits) for register in reference.registers] == [
        ("1..n", "0..3", "2 * n")
    ]
    # The second loop shares the register of the first.
    shared_reference = analysis.find_reference("main.sb", 9, 20)
    assert (shared_reference.definition.line, [register.bits for register in shared_reference.registers]) == (
        8,
        ["log(n + 1)"],
    )
    assert analysis.find_reference("main.sb", 9, 15).definition == SourceRange("helper.sb", 1, 5, 5)
    assert analysis.find_reference("main.sb", 1, 6).definition.file == "helper.sb"
    assert [register.range for register in analysis.find_reference("helper.sb", 2, 16).registers] == ["0..n"]
    assert analysis.find_reference("main.sb", 6, 15) is None


def test_errors_have_their_columns():
    errors = analyze_document(
        MAIN_SOURCE.replace("twice(v)", "twice(w)"), "main.sb", modules={"helper": HELPER_SOURCE + "oops\n"}
    ).errors
    assert (
        SourceRange("main.sb", 9, 20, 1) in [error.source_range for error in errors]
        and errors[0].source_range.file == "helper.sb"
    )
    assert analyze_document("not a listing", "main.ram").errors[0].source_range.file == "main.ram"


def test_may_be_module_allows_a_document_without_main():
    assert "`main`" in analyze_document(HELPER_SOURCE, "helper.sb").errors[0].message
    module = analyze_document(HELPER_SOURCE, "helper.sb", may_be_module=True)
    assert not module.errors and module.find_reference("helper.sb", 2, 16).definition.line == 1


def test_register_sizes_match_the_machine_state():
    name, text = next(iter(spacebound.load_program("classic/reach_savitch").sources.items()))
    bit_expressions = {
        (register.function, register.name): register.bits for register in analyze_document(text, name).registers
    }
    state = spacebound.state("classic/reach_savitch", "cycle:n=9", {"s": 1, "t": 5}, at_step=30)
    actual_bits = {
        (frame.function, register.name): register.bits for frame in state.frames for register in frame.registers
    }
    assert len(actual_bits) == 8
    assert actual_bits == {
        key: evaluate_size(parse_size(bit_expressions[key]), {"n": 9, "s": 1, "t": 5}) for key in actual_bits
    }
