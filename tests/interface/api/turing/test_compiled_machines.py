"""Compiled Turing machines through the API: `--turing`, saved files, claims in cells, and automata-lib."""

import itertools
import json
import re
from xml.etree import ElementTree

import pytest
from automata.base import config
from automata.base.exceptions import RejectionException
from automata.tm.mntm import MNTM
from support.drivers.commands import run_command

import spacebound
from spacebound.machine.turing.formats import expansion
from spacebound.testing import SpaceAssertionError, assert_claim, assert_space

REACHABILITY_ARGUMENTS = "cycle:n=6", {"s": 1, "t": 4}
LIBRARY_ARGUMENTS = {
    "classic/reach_bfs": REACHABILITY_ARGUMENTS,
    "classic/reach_savitch": REACHABILITY_ARGUMENTS,
    "classic/reach_walk": REACHABILITY_ARGUMENTS,
    "classic/reach_guess": REACHABILITY_ARGUMENTS,
    "clique/recover_exhaustive": ("planted:n=8,k=5,seed=1", {"k": 5}),
    "words/add": ("word:1011+110", {}),
    "words/tqbf": ("word:AE:1&10", {}),
    "streams/misra_gries": ("array:2,1,2,3,2", {"k": 2, "m": 3}),
}


def write_source(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize("name", LIBRARY_ARGUMENTS)
def test_a_library_program_agrees_with_its_machine(name):
    ram, machine = (spacebound.run(name, *LIBRARY_ARGUMENTS[name], seed=3, turing=turing) for turing in (False, True))
    assert (machine.text, machine.accepted, machine.verified) == (ram.text, ram.accepted, ram.verified)
    assert machine.peak_cells <= machine.bound_cells


@pytest.mark.parametrize("suffix", [".tm", ".jff"])
def test_a_saved_machine_runs_on_a_graph_file_with_parameters(tmp_path, suffix):
    text = "param s: vertex\nparam least: 0..n = 1\nrequire n > 3, 'too small'\n"
    text += "def main():\n    for v in vertices:\n        if edge(s, v) and degree(v) >= least:\n            emit v\n"
    program, graph = (
        write_source(tmp_path, "near.sb", text),
        write_source(tmp_path, "links.txt", "ann bo\nann cy\ncy di\n"),
    )
    machine = str(tmp_path / f"near{suffix}")
    assert run_command("compile", str(program), "-o", machine).status == 0
    assert run_command("run", machine, str(graph), "-p", "s=ann").out.split() == ["bo", "cy"]
    params = {"s": "ann", "least": 2}
    from_file, direct = spacebound.run(machine, graph, params), spacebound.run(program, graph, params, turing=True)
    assert (from_file.output, from_file.steps, from_file.peak_cells) == (["cy"], direct.steps, direct.peak_cells)
    assert from_file.bound_cells is None
    assert "too small" in run_command("run", machine, "cycle:n=3", "-p", "s=1").err


def test_a_trap_names_its_line_and_the_verify_program_checks_the_output(tmp_path):
    text = "def main():\n    emit 6 // (n - 3)\nverify:\n    assert output[1] == 6, 'not six'\n"
    program = write_source(tmp_path, "six.sb", text)
    assert spacebound.run(program, "cycle:n=4", turing=True, timeout=60).verified
    for n, kind, line in ((3, "division", 2), (5, "assert", 4)):
        with pytest.raises(spacebound.TrapError) as raised:
            spacebound.run(program, f"cycle:n={n}", turing=True)
        assert (raised.value.result.trap.kind, raised.value.result.trap.line) == (kind, line)


def test_the_reported_guesses_replay_the_branch():
    search = spacebound.run("classic/reach_guess", *REACHABILITY_ARGUMENTS, turing=True)
    replay = spacebound.run("classic/reach_guess", *REACHABILITY_ARGUMENTS, turing=True, guesses=search.guesses)
    assert (replay.accepted, replay.steps) == (True, search.steps)


def test_theorem_one_holds_of_the_turing_machine():
    check_result = json.loads(
        run_command("check", "clique/recover", "--turing", "--json", "--claim", "O(log* n log n)").out
    )
    assert (check_result["ok"], check_result["unit"]) == (True, "cells")


def test_check_and_run_report_the_same_cell_bound():
    check_result = spacebound.check("words/palindrome", turing=True, n=7)
    assert check_result.bound_bits is None
    assert check_result.bound_cells == spacebound.run("words/palindrome", "word:racecar", turing=True).bound_cells


@pytest.mark.parametrize(
    ("variable", "claim", "holds"),
    [
        ("0..1", "O(1)", True),
        ("0..n % 2", "O(1)", False),
        ("0..n % 2", "O(log n)", True),
        ("0..2**n % 7", "O(log n)", False),
        ("array[1..n] of 0..0", "O(log n)", False),
    ],
)
def test_a_claim_in_cells_must_cover_what_is_free_on_the_ram(tmp_path, variable, claim, holds):
    text = f'spacebound ram 2\ninput stream of "01"\nglobal x: {variable}\nfunction main\naccept\n'
    program = write_source(tmp_path, "free.ram", text)
    assert spacebound.check(program, claim).ok
    assert spacebound.check(program, claim, turing=True).ok == holds


def test_only_space_claims_are_checked():
    assert [claim.kind for claim in spacebound.check("words/palindrome", turing=True).claims] == ["space"]
    with pytest.raises(spacebound.SpaceboundError, match="only a claim about space"):
        spacebound.check("words/palindrome", "time O(n)", turing=True)


def test_the_assertions_measure_cells_with_turing():
    peak_cells = assert_space("words/zeros_ones", "word:0011", 60, turing=True).peak_cells
    with pytest.raises(SpaceAssertionError, match=f"the peak is {peak_cells} cells"):
        assert_space("words/zeros_ones", "word:0011", peak_cells - 1, turing=True)
    assert_claim("words/zeros_ones", turing=True)
    with pytest.raises(SpaceAssertionError, match="has to compute the size `n`"):
        assert_claim("streams/morris", turing=True)


def load_automaton(path, input_symbols):
    """Convert the JFLAP file `path` to an `MNTM`, expanding the wildcard `~`, which automata-lib lacks, per tape."""
    root, blank, directions = ElementTree.parse(path).getroot(), "_", {"L": "L", "R": "R", "S": "N"}
    rules = []
    for rule in root.iter("transition"):
        entries = ([element.text or blank for element in rule.findall(tag)] for tag in ("read", "write", "move"))
        rules.append((rule.findtext("from"), rule.findtext("to"), *entries))
    written_symbols = [{blank, *(rule[3][tape] for rule in rules)} - {"~"} for tape in range(5)]
    tape_alphabets = [{blank, *input_symbols}, *written_symbols[1:4], {blank}]
    transitions = {}
    for state, target, reads, writes, moves in rules:
        choices = [
            symbols if read == "~" else symbols & {read} for read, symbols in zip(reads, tape_alphabets, strict=True)
        ]
        for read_symbols in itertools.product(*choices):
            parts = zip(read_symbols, writes, moves, strict=True)
            actions = tuple((old if new == "~" else new, directions[move]) for old, new, move in parts)
            transitions.setdefault(state, {}).setdefault(read_symbols, []).append((target, actions))
    states = list(root.iter("state"))
    return MNTM(
        states={state.get("id") for state in states},
        input_symbols=set(input_symbols),
        tape_symbols=set().union(*tape_alphabets, *written_symbols),
        n_tapes=5,
        transitions=transitions,
        initial_state=next(state.get("id") for state in states if state.find("initial") is not None),
        blank_symbol=blank,
        final_states={state.get("id") for state in states if state.find("final") is not None},
    )


def run_automaton(automaton, word):
    configurations = []
    try:
        for configuration in automaton.read_input_stepwise(word):
            configurations.append(configuration)
    except RejectionException:
        return False, len(configurations) - 1
    return True, len(configurations) - 1


def test_automata_lib_gives_the_same_verdicts_and_moves(tmp_path, monkeypatch):
    # Copying and checking 100,000 transitions would take most of the time.
    monkeypatch.setattr(config, "allow_mutable_automata", True)
    monkeypatch.setattr(config, "should_validate_automata", False)
    machine = tmp_path / "zeros_ones.jff"
    assert run_command("compile", "words/zeros_ones", "-o", str(machine)).status == 0
    automaton = load_automaton(machine, "01")
    for word, accepted in {"": True, "0": False, "01": True, "10": False, "00111": False, "000111": True}.items():
        result = spacebound.run("words/zeros_ones", f"word:{word}", turing=True)
        assert run_automaton(automaton, word) == (accepted, result.steps)
        assert result.accepted == accepted


def test_an_exported_nondeterministic_machine_has_no_wildcards_and_the_same_metrics(tmp_path, monkeypatch):
    text = 'input w: word of "a"\nparam k: 0..1\ndef main():\n    if guess(bool):\n        emit k\n        accept\n'
    program, machine = write_source(tmp_path, "guess.sb", text), tmp_path / "guess.jff"
    assert "JFLAP 7.1" in run_command("compile", program, "-o", machine).err
    assert not re.search(">[~!]", machine.read_text(encoding="utf-8"))
    exported, direct = (
        spacebound.run(machine, "word:a", {"k": 1}),
        spacebound.run(program, "word:a", {"k": 1}, turing=True),
    )
    assert (exported.accepted, exported.output) == (True, [1])
    assert (exported.steps, exported.peak_cells, exported.guesses) == (direct.steps, direct.peak_cells, direct.guesses)
    monkeypatch.setattr(expansion, "MAX_EXPANDED_RULES", 100)
    assert "limit of 100; write a .tm file" in run_command("compile", program, "-o", machine).err


def test_a_jflap_file_ignores_an_unused_parameter(tmp_path):
    program = write_source(tmp_path, "idle.sb", 'input w: word of "xy"\nparam k: -9..9\ndef main():\n    accept\n')
    assert run_command("compile", str(program), "-o", str(tmp_path / "idle.jff")).status == 0
    assert spacebound.run(tmp_path / "idle.jff", "word:xy", {"k": -6}).accepted


@pytest.mark.parametrize(("ending", "verdict"), [("pass", False), ("reject", False), ("accept", True)])
def test_a_run_that_ends_before_its_first_guess_has_the_verdict_of_a_search(tmp_path, ending, verdict):
    text = f'input w: word of "ab"\ndef main():\n    if n > 0 and guess(bool):\n        accept\n    {ending}\n'
    ram, machine = (
        spacebound.run(write_source(tmp_path, "late.sb", text), "word:", turing=turing) for turing in (False, True)
    )
    assert machine.accepted is ram.accepted is verdict
    assert machine.guesses == ram.guesses
    assert "this branch" not in str(machine)
