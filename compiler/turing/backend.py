"""Compiles a RAM program to one Turing machine that is equivalent to it on inputs of every size."""

from collections.abc import Iterable
from typing import NamedTuple

from spacebound.compiler.turing.encoding import format_declarations, get_boundary_symbol
from spacebound.compiler.turing.frames import FrameManager
from spacebound.compiler.turing.input_reader import InputReader
from spacebound.compiler.turing.instructions import OPCODE_HANDLERS, FunctionTranslator, make_origin
from spacebound.compiler.turing.operands import BackendContext
from spacebound.compiler.turing.sizes import SizeEvaluator, list_subexpressions
from spacebound.compiler.turing.table_builder import TableBuilder
from spacebound.compiler.turing.tapes import TAPE_ROLES
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.ir.instructions import OPCODES
from spacebound.machine.ir.model_features import MODEL_FEATURES
from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.ir.program import Program
from spacebound.machine.ir.verifier import verify_ir
from spacebound.machine.sizes.expressions import Size
from spacebound.machine.sizes.intervals import IntervalArithmetic
from spacebound.machine.sizes.polynomials import count_nodes
from spacebound.machine.turing.transition_table import BLANK, TuringMachine, check_machine


class CompiledMachine(NamedTuple):
    """`sizes` are the size expressions that `machine` computes first. They occupy tape cells, but no RAM bits."""

    machine: TuringMachine
    sizes: tuple[Size, ...]


def compile_to_turing(program: Program) -> CompiledMachine:
    verify_ir(program)
    _check_supported_features(program)
    intervals = IntervalArithmetic(build_algebra(program))
    # The field of each size depends on all the others, so a first pass collects the sizes that are used.
    _, requested_sizes = _translate_program(program, intervals, cached_sizes=[])
    cached_sizes = sorted(requested_sizes, key=count_nodes)
    table, requested_sizes = _translate_program(program, intervals, cached_sizes)
    assert set(requested_sizes) <= set(cached_sizes)
    name = program.functions[0].location.file
    machine = TuringMachine(
        name, TAPE_ROLES, table.build_states(), declarations=format_declarations(program), files=program.files
    )
    check_machine(machine)
    return CompiledMachine(machine, tuple(list_subexpressions(cached_sizes)))


def _check_supported_features(program: Program) -> None:
    for catalyst in program.catalysts:
        raise SpaceboundError(
            f"the Turing machine has no tape for a catalyst, such as `{catalyst.name}`", catalyst.location
        )
    for instruction in (instruction for function in program.functions for instruction in function.code):
        if instruction.op not in OPCODE_HANDLERS:
            feature = OPCODES[instruction.op].model_feature
            reason = f", as it lacks {MODEL_FEATURES[feature]}" if feature else ""
            raise SpaceboundError(
                f"the Turing machine has no counterpart of `{instruction.op}`{reason}", instruction.location
            )
    if BLANK in program.input.alphabet:
        raise SpaceboundError(f"a Turing machine's input cannot have the symbol {BLANK}, which is its blank")


def _translate_program(
    program: Program, intervals: IntervalArithmetic, cached_sizes: Iterable[Size]
) -> tuple[TableBuilder, Iterable[Size]]:
    location = program.functions[0].location
    table = TableBuilder(make_origin(program, "(compute the sizes)", location))
    reader = InputReader(table, program.input, get_boundary_symbol(program))
    sizes = SizeEvaluator(reader, intervals.algebra, cached_sizes)
    sizes.compute_sizes(program)
    frames = FrameManager(table, program, sizes, intervals.algebra)
    table.origin = make_origin(program, "(make the globals)", location)
    frames.allocate_globals(program.globals)
    frames.jump_to_main()
    for function in frames.functions:
        context = BackendContext(program, table, reader, sizes, frames, intervals)
        FunctionTranslator(context, function).translate_function()
    return table, sizes.requested_sizes
