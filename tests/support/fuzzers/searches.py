"""Fuzz trials of the nondeterministic search. Each returns coverage labels."""

import re
from contextlib import contextmanager

import numpy as np
from support.drivers.engines import assert_engines_agree, compile_sb, make_layout, make_random_graph, parse_ram
from support.generators import programs
from support.generators.guessing_programs import StepLimitExceeded, enumerate_branches, generate_guessing_program
from support.generators.unstructured_listings import generate_number, generate_unstructured_listing

from spacebound.machine.engine import execute_program
from spacebound.machine.runtime.guesses import Guess
from spacebound.machine.runtime.inputs import SequenceInput
from spacebound.machine.runtime.outcome import Settings


@contextmanager
def _attach_source_on_failure(text):
    try:
        yield
    except AssertionError as error:
        error.add_note(text)
        raise


def _classify_outcome(outcome):
    if outcome.trap:
        return outcome.trap.fault.kind
    return "accepted" if outcome.accepted else "rejected"


def _assert_matches_enumeration(outcome, branches):
    trapping, accepting = (
        [branch for branch in branches if branch.trap],
        [branch for branch in branches if branch.accepted],
    )
    sole_branch = branches if len(branches) == 1 and branches[0].halted else []
    expected_branch = next(iter(trapping or accepting or sole_branch), None)
    assert (outcome.guesses, outcome.trap) == (
        (expected_branch.guesses, expected_branch.trap) if expected_branch else (None, None)
    )
    if not trapping:
        assert (outcome.accepted, outcome.peak.bits) == (bool(accepting), max(branch.peak_bits for branch in branches))


def fuzz_program_search(random, optimise=False):
    """Compare the engines with each other, and with exhaustive enumeration if that fits its step limit."""
    text = generate_guessing_program(random)
    program = compile_sb(text)
    input_data = (
        SequenceInput(np.frombuffer(b"aba", np.uint8)) if program.input.kind == "stream" else make_random_graph(3)
    )
    layout = make_layout(program, input_data)
    max_bits = layout.base_bits + layout.entry_frame.bits + random.randrange(150)
    limits = {"seed": 3, "max_depth": 6, "max_bits": max_bits if random.random() < 0.15 else None}
    with _attach_source_on_failure(text):
        outcome = assert_engines_agree(layout, input_data, optimise=optimise, **limits)
        try:
            _assert_matches_enumeration(outcome, enumerate_branches(layout, input_data, Settings(**limits)))
        except StepLimitExceeded:
            return [f"{_classify_outcome(outcome)}, not enumerated"]
    return [_classify_outcome(outcome)]


def fuzz_listing_search(random, optimise=False):
    """Search an unstructured listing in which guesses and verdicts replace some instructions."""

    def mutate_line(line):
        label, _, instruction = line.partition(": ")
        if not re.fullmatch(r"L\d+", label) or random.random() < 0.6:
            return line
        if re.match("return|fail", instruction):
            return f"{label}: {random.choice(['accept', 'reject'])}"
        lo = generate_number(random)
        return f"{label}: guess r0, {lo}, {lo + random.randrange(3)}, int" if random.random() < 0.5 else line

    text = re.sub(r"(?m)^L0:", "guess r0, 1, 2, int\nL0:", generate_unstructured_listing(random), count=1)
    text, graph = "\n".join(map(mutate_line, text.split("\n"))), make_random_graph(4)
    layout = make_layout(parse_ram(text), graph)
    try:
        branches = enumerate_branches(layout, graph, Settings(max_depth=5), max_steps=3000)
    except StepLimitExceeded:
        return ["too long"]
    with _attach_source_on_failure(text):
        outcome = assert_engines_agree(layout, graph, optimise=optimise, max_depth=5)
        _assert_matches_enumeration(outcome, branches)
    return [_classify_outcome(outcome)]


def fuzz_counting_loop_search(random, optimise=False):
    """Exercise loop acceleration and memoization in a search. The accepting guess is a digest of their results."""
    work_source = programs.generate_counting_program(random).source.replace("def main()", "def work()")
    work_source = re.sub(r"(?m)emit (.*)$", r"digest = (31 * digest + int(\1)) % 101", work_source)
    text = f"var digest: 0..100\n{work_source}\ndef main():\n    digest = guess(0..1)\n    work()\n"
    text += "    if guess(0..100) == digest:\n        accept\n"
    graph = make_random_graph(random.choice([20, 65]), random.randrange(100))
    layout = make_layout(compile_sb(text), graph)
    if execute_program(layout, graph, Settings(guesses=(Guess(0), Guess(0)), max_steps=30_000), "reference").trap:
        return ["too long, or traps"]
    with _attach_source_on_failure(text):
        return [_classify_outcome(assert_engines_agree(layout, graph, optimise=optimise, max_depth=40))]
