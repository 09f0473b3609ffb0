"""Reading and writing Turing machines in the `.tm` and `.jff` formats."""

import random
import re

import attrs
import pytest
from support.generators.machines import generate_machine

from spacebound.machine.errors import SourceLocation, SpaceboundError
from spacebound.machine.runtime.outcome import Settings
from spacebound.machine.turing.engine import execute_machine
from spacebound.machine.turing.formats.jflap_reader import read_jflap
from spacebound.machine.turing.formats.jflap_writer import write_jflap
from spacebound.machine.turing.formats.text_reader import parse_tm
from spacebound.machine.turing.formats.text_writer import format_tm
from spacebound.machine.turing.transition_table import BLANK, ControlState, NegatedSymbols, Origin, Rule, TuringMachine

STATES = '<state id="0" name="p"><initial/></state>\n<state id="7"><final/></state>\n<state id="3"/>'
BLOCKS_TYPE = "<type>turingbb</type>"
TWO_TAPES = "<type>turing</type><tapes>2</tapes>"


def make_transition(read, write="~", move="R", target=7, attributes=""):
    body = f"<from>0</from><to>{target}</to><read>{read}</read><write>{write}</write><move>{move}</move>"
    return f"<transition{attributes}>{body}</transition>"


def make_jff(*transitions, states=STATES, head="<type>turing</type>"):
    """Return the bytes of a JFLAP file. `states` starts on line 3, and with `STATES` the transitions on line 6."""
    return "\n".join([f"<structure>{head}", "<automaton>", states, *transitions, "</automaton></structure>"]).encode()


def run_for_verdict(machine, word):
    return execute_machine(machine, [word], Settings(max_steps=100)).accepted


def observe_run(machine, word):
    outcome = execute_machine(machine, [word], Settings(max_steps=10), "reference")
    state = machine.states[outcome.final_configuration.state]
    return (
        outcome.final_configuration[1:],
        outcome.peak_configuration.cell_count,
        outcome.accepted,
        outcome.trap and outcome.trap.fault,
        state.name,
    )


@pytest.mark.parametrize("seed", range(60))
def test_a_round_trip_preserves_behaviour(seed):
    machine = generate_machine(random.Random(seed))
    assert observe_run(parse_tm(format_tm(machine), "m.tm"), "0110") == observe_run(machine, "0110")
    if "coins" in machine.model_features:
        with pytest.raises(SpaceboundError, match="cannot flip coins"):
            write_jflap(machine, "01")
    else:
        exported = write_jflap(machine, "01")
        assert "guess" not in machine.model_features or not re.search(">[~!]", exported)
        reparsed = read_jflap(exported.encode(), "m.jff")
        # JFLAP has no roles: the reader infers them from the rules.
        assert observe_run(attrs.evolve(reparsed, roles=machine.roles), "0110") == observe_run(machine, "0110")


def test_special_characters_in_names_and_symbols_round_trip():
    origin = Origin('add "x", y', SourceLocation("a b.sb", 4), "x += 1  # <&>")
    rules = tuple(Rule((symbol,), (symbol,), (1,), 1) for symbol in "_#\" <&\\'é")
    states = (ControlState("start: #1", rules, origin=origin), ControlState("->", ending="accept"))
    machine = TuringMachine("m", ("input",), states, declarations=('input word of "#"',))
    for reparsed in (parse_tm(format_tm(machine), "m"), read_jflap(write_jflap(machine).encode(), "m")):
        assert [state[:4] for state in reparsed.states] == [state[:4] for state in states]
        assert reparsed.declarations == machine.declarations


def test_only_the_tm_format_allows_jflap_operators_as_symbols():
    rules = (Rule(("~",), ("!",), (1,), 0), Rule((NegatedSymbols("_~ " + BLANK),), ("\n",), (1,), 0))
    machine = TuringMachine("m", ("work",), (ControlState("q", rules),))
    assert parse_tm(format_tm(machine), "m").states[0].rules == rules
    with pytest.raises(SpaceboundError, match="JFLAP cannot have '~'"):
        write_jflap(machine)


def test_a_hash_is_a_symbol_inside_a_rule_and_a_comment_elsewhere():
    machine = parse_tm("# a -> b\nStart:q # here -> there\nq # -> # r Accept # done\n", "m.tm")
    assert (run_for_verdict(machine, "#"), run_for_verdict(machine, "a")) == (True, False)


@pytest.mark.parametrize(
    ("text", "expected_line", "expected_message"),
    [
        ("", 1, "has no rules"),
        ("q a -> a R q\nq b b R q", 2, "has no `->`"),
        ("q a -> a R", 1, "a rule is"),
        ("q a b -> a R q", 1, "after 2 reads come 2 writes"),
        ("q ab -> a R q", 1, "one character, not 'ab'"),
        ("q a -> a X q", 1, "L, R or S, not 'X'"),
        ("q a -> a R q\n\nq b -> b R qq", 3, "'qq' has no rules"),
        ("q a -> a R q\nq a b -> a b R R q", 2, "an entry for each of the 1 tapes"),
        ("tapes: input\nq a -> b R q", 2, "read-only"),
        ("tapes: input output\nq a b -> a b R R q", 2, "never reads the output"),
        ("tapes: 2", 1, "input, work or output"),
        ("tapes: work input", 1, "only the first"),
        ("q" + " a" * 6 + " ->" + " a" * 6 + " R" * 6 + " q", 1, "1 to 5 tapes"),
        ("accept: q\nq a -> a R q", 2, "can have no rules"),
        ("accept: q\nreject: q", 2, "already ends"),
        ("start: a\nstart: b", 2, "one `start: STATE`"),
        ("format: 2", 1, "format '2'"),
        ('trap: q oops "m"', 1, "a trap's kind"),
        ('q "\\x" -> a R q', 1, "well-formed"),
        ("1RB1LB_1LA", 1, "one rule for each"),
        ("1RB2LB_1LA1RZ", 1, "writes 2"),
        ("1RB1LB_1LA1RZ\nq a -> a R q", 2, "nothing may follow"),
    ],
)
def test_a_tm_error_reports_its_line_and_cause(text, expected_line, expected_message):
    with pytest.raises(SpaceboundError) as error_info:
        parse_tm(text, "m.tm")
    assert error_info.value.place == ("m.tm", expected_line)
    assert expected_message in error_info.value.cause


def test_jflap_4_has_no_automaton_element_and_jflap_6_saves_states_as_blocks():
    standard_file = make_jff(make_transition("a"))
    jflap_4_file = standard_file.replace(b"<automaton>", b"").replace(b"</automaton>", b"")
    blocks = '<block id="0"><tag>Machine0</tag><initial/></block><block id="7"><tag>Machine7</tag><final/></block>'
    for data in (standard_file, jflap_4_file, make_jff(make_transition("a"), "<Machine0/><Machine7/>", states=blocks)):
        machine = read_jflap(data, "m.jff")
        assert (machine.roles, run_for_verdict(machine, "a"), run_for_verdict(machine, "b")) == (
            ("input",),
            True,
            False,
        )


def test_a_negation_matches_every_other_symbol():
    machine = read_jflap(make_jff(make_transition("!a"), make_transition("a", target=3)), "m.jff")
    assert [run_for_verdict(machine, word) for word in ("a", "b", "c", "")] == [False, True, True, True]
    assert machine.model_features == ()
    assert "<read>!a</read>" in write_jflap(machine)
    not_blank = read_jflap(make_jff(make_transition("!")), "m.jff")
    assert (run_for_verdict(not_blank, ""), run_for_verdict(not_blank, "!")) == (False, True)


def test_a_duplicate_transition_is_not_a_guess():
    assert read_jflap(make_jff(make_transition("a"), make_transition("a")), "m.jff").model_features == ()
    assert read_jflap(make_jff(make_transition("a", "a"), make_transition("a", "b")), "m.jff").model_features == (
        "guess",
    )


@pytest.mark.parametrize(
    ("transitions", "expected_rules"),
    [
        ([("!b", "x"), ("a", "y")], ["`p !b -> x R q7` (line 6)", "`p a -> y R q7` (line 7)"]),
        ([("a", "y"), ("~", "x")], ["`p a -> y R q7` (line 6)", "`p ~ -> x R q7` (line 7)"]),
        ([("!a", "x"), ("!b", "x")], ["(line 6)", "(line 7)"]),
        ([("a", "x"), ("a", "y"), ("b", "~")], ["(line 6)", "(line 7)", "as in `p b -> ~ R q7` (line 8)"]),
    ],
)
def test_an_overlap_with_any_wildcard_is_rejected_as_jflap_versions_disagree(transitions, expected_rules):
    with pytest.raises(SpaceboundError, match="versions disagree") as error_info:
        read_jflap(make_jff(*(make_transition(read, write) for read, write in transitions)), "m.jff")
    assert error_info.value.place == ("m.jff", 6)
    assert all(rule_text in error_info.value.cause for rule_text in expected_rules)


def test_an_exported_file_with_wildcards_and_guesses_preserves_its_semantics():
    data = make_jff(
        make_transition("a"), make_transition("~", target=3), head='<type>turing</type><spacebound declare="x"/>'
    )
    assert run_for_verdict(read_jflap(data, "m.jff"), "a")


def test_empty_blocks_are_states_and_a_block_transition_only_reads():
    blocks = '<block id="0"><tag>M0</tag><initial/></block><block id="7"><tag>M7</tag><final/></block>'
    block_transition = '<transition block="true"><from>0</from><to>7</to><read>b</read></transition>'
    data = make_jff(
        make_transition("a", "x", target=0), block_transition, "<M0/><M7/>", states=blocks, head=BLOCKS_TYPE
    )
    outcome = execute_machine(read_jflap(data, "m.jff"), ["aab"], Settings())
    tape = outcome.final_configuration.tapes[0]
    assert (outcome.accepted, tape.text, tape.head) == (True, "xxb", 2)


@pytest.mark.parametrize(("wildcard_rule", "suggested_read"), [("go ~ -> ~ R go", "!b_"), ("go !c -> ~ R go", "!cb_")])
@pytest.mark.parametrize("wildcard_index", [0, 2])
def test_a_default_rule_is_rejected_and_both_fixes_work(wildcard_rule, suggested_read, wildcard_index):
    lines = ["go b -> b S reject", "go _ -> _ S accept"]
    lines.insert(wildcard_index, wildcard_rule)
    text = "\n".join(lines)
    with pytest.raises(SpaceboundError) as error_info:
        parse_tm(text, "m.tm")
    assert error_info.value.place == ("m.tm", wildcard_index + 1)
    for fragment in (wildcard_rule, "go b -> b S reject", suggested_read, "guess: go"):
        assert f"`{fragment}`" in error_info.value.cause
    deterministic = parse_tm(text.replace(wildcard_rule, f"go {suggested_read} -> ~ R go"), "m.tm")
    assert (
        deterministic.model_features,
        run_for_verdict(deterministic, "ab"),
        run_for_verdict(deterministic, "aa"),
    ) == ((), False, True)
    nondeterministic = parse_tm(f"{text}\nguess: go", "m.tm")
    assert run_for_verdict(nondeterministic, "ab")
    assert run_for_verdict(parse_tm(format_tm(nondeterministic), "m.tm"), "ab")


@pytest.mark.parametrize(
    ("specific_reads", "wildcard", "expected_hint", "remaining_reads"),
    [
        (["!a"], "~", "read `a` instead of `~`", ["a"]),
        (["!a_", "_"], "~", "read `a` instead of `~`", ["a"]),
        (["!ab_"], "!_", "read `a` and `b` instead of `!_`, in one rule each", ["a", "b"]),
        (["!a", "a"], "~", "delete line 3", []),
    ],
)
def test_a_wildcard_that_overlaps_a_negated_read_is_rejected_with_a_valid_fix(
    specific_reads, wildcard, expected_hint, remaining_reads
):
    rules = "".join(f"go {read} -> ~ S reject\n" for read in specific_reads)
    text = f"{rules}go {wildcard} -> ~ R accept\n"
    with pytest.raises(SpaceboundError, match=expected_hint):
        parse_tm(text, "m.tm")
    assert (
        parse_tm(rules + "".join(f"go {read} -> ~ R accept\n" for read in remaining_reads), "m.tm").model_features == ()
    )
    assert parse_tm(format_tm(parse_tm(f"{text}guess: go", "m.tm")), "m.tm").model_features == ("guess",)


def test_a_modified_first_tape_is_a_work_tape():
    assert read_jflap(make_jff(make_transition("a", "a"), make_transition("", "")), "m.jff").roles == ("input",)
    assert read_jflap(make_jff(make_transition("~", "a")), "m.jff").roles == ("work",)


@pytest.mark.parametrize(
    ("data", "expected_line", "expected_message"),
    [
        (b"", 1, "cut short or damaged"),
        (make_jff(make_transition("a"))[:-5], 7, "cut short or damaged"),
        (b'<!DOCTYPE structure [<!ENTITY a "b">]>' + make_jff(), 1, "DOCTYPE"),
        (b'<?xml version="1.0" encoding="none"?>' + make_jff(), 1, "encoding"),
        (b"<a>" * 200, 1, "nested"),
        (b"<graphml/>", 1, "not JFLAP's"),
        (b'<structure type="editor_panel"/>', 1, "JFLAP 8"),
        (make_jff(head="<type>fa</type>"), 1, "a finite automaton"),
        (make_jff(head="<type>pda</type>"), 1, "a pushdown automaton"),
        (make_jff(make_transition("!a"), head=TWO_TAPES), 6, "does not read '!a' as a negation"),
        (make_jff(head="<type>turing</type><tapes>6</tapes>"), 1, "from 1 to 5"),
        (
            make_jff("<M><block/></M>", states='<block id="0" name="add"><tag>M</tag></block>'),
            3,
            "'add' holds a machine",
        ),
        (make_jff(make_transition("a", attributes=' block="true"'), head=TWO_TAPES), 6, "block transition"),
        (make_jff(make_transition("a,b}w")), 6, "variables"),
        (make_jff(make_transition("a"), make_transition("ab")), 7, "one character"),
        (make_jff(make_transition("a", move="up")), 6, "L, R or S"),
        (make_jff(make_transition("a", target=9)), 6, "no state has the id '9'"),
        (make_jff(make_transition("a").replace("<read>", '<read tape="2">')), 6, "from 1 to 1"),
        (make_jff(states='<state id="0"/>'), 2, "one initial state"),
        (make_jff(states=STATES + '\n<state id="3"/>'), 6, "an id of its own"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_jflap_error_reports_its_line_and_cause(data, expected_line, expected_message):
    with pytest.raises(SpaceboundError) as error_info:
        read_jflap(data, "m.jff")
    assert error_info.value.place == ("m.jff", expected_line)
    assert expected_message in error_info.value.cause
