"""The spec's instruction table matches `OPCODES`, and its example of space usage matches the engines."""

import re
from pathlib import Path

from support.drivers.engines import assert_engines_agree, make_layout, make_random_graph

from spacebound.machine.ir.instructions import OPCODES
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.runtime.state import pack_state

SPEC_DIRECTORY = Path(__file__).parents[3] / "spec"


def format_syntax(opcode):
    return f"{opcode.name} {', '.join(opcode.operands)}{'...' * opcode.variadic}".strip()


def format_instruction_table():
    rows = [f"| `{format_syntax(opcode)}` | {opcode.effect} |\n" for opcode in OPCODES.values()]
    return "| instruction | effect |\n|---|---|\n" + "".join(rows)


def test_the_table_of_instructions_is_current():
    assert (
        f"<!-- instructions -->\n{format_instruction_table()}<!-- end -->"
        in (SPEC_DIRECTORY / "machine.md").read_text()
    )


def test_the_space_example_matches_the_engines():
    text = re.search(r"```\n(spacebound ram.*?)```", (SPEC_DIRECTORY / "space.md").read_text(), re.DOTALL)[1]
    graph = make_random_graph(10)
    layout = make_layout(parse_listing(text, "example.ram"), graph)
    assert assert_engines_agree(layout, graph).peak.bits == 19
    state = assert_engines_agree(layout, graph, max_steps=2, keep_state=True).state
    assert pack_state(layout, state) == "100" + "000" + "00110" + "0011" + "0000"
