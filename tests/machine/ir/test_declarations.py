"""The machine behaves as the instruction set and the input models declare."""

import itertools
from unittest import mock

import pytest
from support.drivers.engines import assert_engines_agree, make_layout, make_random_graph

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.frame_layout import evaluate_range
from spacebound.machine.ir.input_models import GRAPH_MODEL
from spacebound.machine.ir.instructions import (
    ARRAY_CELLS,
    COIN_HEAD,
    OPCODES,
    OUTPUT_TAPE,
    STREAM_HEAD,
    VERDICT,
    Machine,
    OperandKind,
)
from spacebound.machine.ir.listing_parser import parse_listing
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.machine.sizes.expressions import Apply, evaluate_size


def parse_program(text):
    return parse_listing(f"spacebound ram 2\n{text}", "test.ram")


def test_an_instruction_with_a_label_ends_its_block():
    branch_opcodes = [opcode for opcode in OPCODES.values() if OperandKind.LABEL in opcode.operands.values()]
    assert branch_opcodes and all(opcode.ends_block for opcode in branch_opcodes)


USES_BY_METHOD = {"read_cell": ARRAY_CELLS, "get_unread_count": STREAM_HEAD, "get_next_coin": COIN_HEAD}
MODIFIES_BY_METHOD = {
    "write_cell": ARRAY_CELLS,
    "move_head": STREAM_HEAD,
    "get_next_coin": COIN_HEAD,
    "write_output": OUTPUT_TAPE,
}
MODIFIES_BY_METHOD |= {"choose_guess": VERDICT, "halt_with_verdict": VERDICT}


@pytest.mark.parametrize("op", OPCODES)
def test_an_instruction_uses_and_modifies_exactly_what_it_declares(op):
    opcode, machine = OPCODES[op], mock.create_autospec(Machine, instance=True)
    machine.check_range.return_value = machine.get_input_length.return_value = 1
    machine.get_unread_count.return_value = 1
    machine.read_random_tape.return_value = 1, 1
    opcode.execute(machine, *[1] * len(opcode.operands))
    called_methods = {name for name, *_ in machine.method_calls}
    assert opcode.uses == {USES_BY_METHOD[name] for name in called_methods & USES_BY_METHOD.keys()}
    assert opcode.modifies == {MODIFIES_BY_METHOD[name] for name in called_methods & MODIFIES_BY_METHOD.keys()}
    assert opcode.halts == ("halt_with_verdict" in called_methods)


@pytest.mark.parametrize(("line", "is_pure"), [("coin x", False), ("emit x, int", False), ("tape x, 0, 2", True)])
def test_a_function_is_pure_only_if_its_instructions_are(line, is_pure):
    analysis = ProgramAnalysis(
        parse_program(f"function main\ncall _, f\nreturn\nfunction f\nlocal x: 0..1\n{line}\nreturn")
    )
    assert analysis.is_pure("f") == is_pure


@pytest.mark.parametrize("op", GRAPH_MODEL.queries)
def test_each_query_satisfies_its_range_and_postcondition(op):
    graph = make_random_graph(6)
    sizes = {name: size.compute_value(graph) for name, size in GRAPH_MODEL.sizes.items()}

    def run_queries(op, argument_tuples):
        code = "".join(f"{op} d, {', '.join(map(str, arguments))}\nemit d, int\n" for arguments in argument_tuples)
        outcome = assert_engines_agree(
            make_layout(parse_program(f"function main\nlocal d: -99..99\n{code}return"), graph), graph
        )
        assert outcome.counts[op] == len(argument_tuples)
        return dict(zip(argument_tuples, outcome.output, strict=True))

    degrees = run_queries("degree", [(v,) for v in range(1, 7)])

    def substitute_degrees(size, values):
        if not isinstance(size, Apply):
            return size
        if size.op == "degree":
            return degrees[evaluate_size(size.operands[0], values),]
        return Apply(size.op, tuple(substitute_degrees(operand, values) for operand in size.operands))

    query, (_, *operand_names) = GRAPH_MODEL.queries[op], OPCODES[op].operands
    bounds = evaluate_range(query.range, sizes)
    for arguments, result in run_queries(op, list(itertools.product(range(1, 7), repeat=len(operand_names)))).items():
        values = {"d": result, **dict(zip(operand_names, arguments, strict=True))}
        assert bounds.lo <= result <= bounds.hi
        assert evaluate_size(substitute_degrees(query.postcondition, values), values)


def test_the_input_declaration_round_trips_through_a_listing():
    program = parse_program("input undirected graph\nfunction main\nlocal x: 0..n\ninput x, n\nreturn")
    assert parse_listing(format_listing(program), "again.ram").input.undirected
    assert not parse_program("function main\nreturn").input.undirected
