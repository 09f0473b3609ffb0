"""The IR verifier: the checks that every program passes before it runs. The engines assume no other invariants."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.ir.input_models import INPUT_OPS, get_input_model
from spacebound.machine.ir.instructions import OPCODES, OUTPUT_TAPE, VERDICT, OperandKind, iter_typed_operands
from spacebound.machine.ir.program import (
    DISCARD,
    OUTPUT,
    OUTPUT_LENGTH,
    TAGS,
    Function,
    Instruction,
    Operand,
    Program,
    Range,
    SourceLocation,
    Variable,
    compute_flat_index_range,
)
from spacebound.machine.ir.traps import parse_placeholders
from spacebound.machine.sizes.expressions import Size, collect_free_names

MAX_INSTRUCTIONS = 12_000
MAX_LITERAL_BITS = 2**20

ALGORITHM_ONLY_OPS = [op for op, opcode in OPCODES.items() if opcode.modifies & {OUTPUT_TAPE, VERDICT}]

# The characters `.`, `%` and `$` let a compiler qualify a name by module or by specialisation.
NAME_PATTERN = r"(?:[^\W\d]|%)[\w.%$]*"


class InvalidProgramError(SpaceboundError):
    pass


def _check_condition(condition: object, location: SourceLocation, message: str) -> None:
    if not condition:
        raise InvalidProgramError(message, location)


def _list_endpoints(*ranges: Range | None) -> list[Size]:
    return [endpoint for range_ in ranges if range_ for endpoint in (range_.lo, range_.hi)]


def _iter_size_uses(program: Program) -> Iterator[tuple[SourceLocation, frozenset[str]]]:
    def make_use(location: SourceLocation, sizes: Iterable[Size]) -> tuple[SourceLocation, frozenset[str]]:
        return location, frozenset().union(*map(collect_free_names, sizes))

    input_sizes = [get_input_model(program.input).length, *_list_endpoints(program.input.values)]
    yield make_use(program.functions[0].location, input_sizes)
    for requirement in program.requirements:
        yield make_use(requirement.location, [requirement.condition])
    locals_ = (variable for function in program.functions for variable in (*function.arguments, *function.locals))
    for variable in (*program.globals, *locals_):
        yield make_use(variable.location, _list_endpoints(variable.range, variable.index_range))
    for function in program.functions:
        yield make_use(function.location, _list_endpoints(function.result))
        if function.measure is not None:
            variables = (*function.arguments, *program.globals)
            registers = {variable.name for variable in variables if variable.index_range is None}
            yield function.location, collect_free_names(function.measure) - registers
        for instruction in function.code:
            if instruction.op == "input":
                yield make_use(instruction.location, instruction.operands[1:])


@lru_cache(maxsize=64)
def collect_used_sizes(program: Program) -> frozenset[str]:
    """Return every size on which a run of `program`, or of its `verify` block, depends."""
    parameter_sizes = [
        size for parameter in program.parameters for size in (*_list_endpoints(parameter.range), parameter.default or 0)
    ]
    verify_sizes = collect_used_sizes(program.verify_program) if program.verify_program else frozenset[str]()
    return verify_sizes.union(
        *map(collect_free_names, parameter_sizes), *(names for _, names in _iter_size_uses(program))
    )


@lru_cache(maxsize=64)
def verify_ir(program: Program) -> None:
    declared_sizes = set(get_input_model(program.input).sizes)
    for parameter in program.parameters:
        name = parameter.name
        _check_condition(name.isidentifier(), parameter.location, f"`{name}` cannot name a parameter")
        _check_condition(
            name not in {*declared_sizes, OUTPUT_LENGTH}, parameter.location, f"`{name}` is already a size"
        )
        for size in (*_list_endpoints(parameter.range), parameter.default or 0):
            _check_sizes_declared(collect_free_names(size), declared_sizes, parameter.location)
        declared_sizes.add(name)
    _verify_code(program, declared_sizes)
    _verify_catalysts(program)
    entry_location = program.functions[0].location
    for claim in program.claims:
        _check_sizes_declared(claim.free_names, declared_sizes, entry_location)
    if verify_program := program.verify_program:
        _verify_code(verify_program, {*declared_sizes, OUTPUT_LENGTH})
        global_types = {
            variable.name: (variable.range, variable.index_range, variable.catalytic) for variable in program.globals
        }
        for variable in verify_program.globals:
            variable_type = (variable.range, variable.index_range, variable.catalytic)
            if variable.name == OUTPUT:
                _check_condition(
                    variable.index_range == Range(1, OUTPUT_LENGTH) and not variable.catalytic,
                    variable.location,
                    "`output` is indexed 1..output_length",
                )
            else:
                _check_condition(
                    global_types.get(variable.name, variable_type) == variable_type,
                    variable.location,
                    f"the algorithm's global differs in type from the referee's `{variable.name}`",
                )
        for instruction in (instruction for function in verify_program.functions for instruction in function.code):
            op = instruction.op
            _check_condition(op not in ALGORITHM_ONLY_OPS, instruction.location, f"a referee cannot {op}")


def _verify_catalysts(program: Program) -> None:
    for function in program.functions:
        for variable in (*function.arguments, *function.locals):
            _check_condition(not variable.catalytic, variable.location, "only a global can be a catalyst")
        for instruction in function.code if program.catalysts else ():
            message = "a program with a catalyst cannot guess: the search does not check that every branch restores it"
            _check_condition(instruction.op != "guess", instruction.location, message)


def _check_sizes_declared(used_names: frozenset[str], declared_sizes: set[str], location: SourceLocation) -> None:
    _check_condition(
        used_names <= declared_sizes, location, f"not a size here: {', '.join(sorted(used_names - declared_sizes))}"
    )


def _check_names(declarations: Iterable[Variable | Function]) -> None:
    seen = set()
    for declaration in declarations:
        is_valid = re.fullmatch(NAME_PATTERN, declaration.name) and declaration.name not in (DISCARD, "return")
        _check_condition(is_valid, declaration.location, f"{declaration.name!r} cannot be a name")
        _check_condition(declaration.name not in seen, declaration.location, f"`{declaration.name}` is declared twice")
        seen.add(declaration.name)


def _verify_code(program: Program, sizes: set[str]) -> None:
    if not program.functions:
        raise InvalidProgramError("a program needs a function to start in")
    if (instruction_count := sum(len(function.code) for function in program.functions)) > MAX_INSTRUCTIONS:
        raise LimitError(f"the program has {instruction_count:,} instructions, and the limit is {MAX_INSTRUCTIONS:,}")
    entry = program.functions[0]
    _check_condition(
        not entry.arguments and not entry.result, entry.location, "the first function has no arguments or result"
    )
    _check_names(program.functions)
    callees = {function.name: function for function in program.functions[1:]}
    unsupported_ops = INPUT_OPS.difference(
        get_input_model(program.input).queries, get_input_model(program.input).head_ops
    )
    for function in program.functions:
        variables = (*program.globals, *function.arguments, *function.locals)
        _check_names(variables)
        for table in (variable for variable in variables if variable.axes):
            _check_condition(
                table.index_range == compute_flat_index_range(table.axes),
                table.location,
                "a table's index numbers its cells from 0",
            )
        scope = {variable.name: variable for variable in variables}
        for instruction in function.code:
            _verify_operands(instruction, function, scope, callees)
            _verify_signatures(instruction, function, scope, callees)
            _check_condition(
                instruction.op not in unsupported_ops,
                instruction.location,
                f"`{instruction.op}` does not read this input",
            )
        has_terminator = function.code and not OPCODES[function.code[-1].op].falls_through
        _check_condition(
            has_terminator, function.location, f"`{function.name}` must end in jump, return, fail, accept or reject"
        )
    for location, used_names in _iter_size_uses(program):
        _check_sizes_declared(used_names, sizes, location)


def _verify_operands(
    instruction: Instruction, function: Function, scope: dict[str, Variable], callees: dict[str, Function]
) -> None:
    op, location = instruction.op, instruction.location
    _check_condition(op in OPCODES, location, f"there is no instruction `{op}`")
    operand_names = ", ".join(OPCODES[op].operands)
    _check_condition(
        OPCODES[op].get_operand_kinds(len(instruction.operands)) is not None,
        location,
        f"write `{f'{op} {operand_names}'.strip()}`",
    )

    def is_valid_operand(kind: OperandKind, operand: Operand) -> bool:
        if isinstance(operand, int):
            if kind is OperandKind.LABEL:
                return 0 <= operand < len(function.code)
            return kind in (OperandKind.SOURCE, OperandKind.ARGUMENT) and operand.bit_length() <= MAX_LITERAL_BITS
        is_register = operand in scope and scope[operand].index_range is None
        return {
            OperandKind.DESTINATION: is_register or (op, operand) == ("call", DISCARD),
            OperandKind.SOURCE: is_register,
            OperandKind.ARRAY: operand in scope and not is_register,
            OperandKind.ARGUMENT: operand in scope,
            OperandKind.CATALYST: operand in scope and scope[operand].catalytic,
            OperandKind.LABEL: False,
            OperandKind.FUNCTION: operand in callees,
            OperandKind.TAG: operand in TAGS,
        }.get(kind, True)

    for position, (kind, operand) in enumerate(iter_typed_operands(instruction), 1):
        _check_condition(
            is_valid_operand(kind, operand), location, f"operand {position} of `{op}` must be {kind.value} in scope"
        )
        is_written = kind is OperandKind.DESTINATION and operand in scope
        _check_condition(
            not (is_written and scope[str(operand)] in function.arguments),
            location,
            "an argument cannot be written",
        )


def _verify_signatures(
    instruction: Instruction, function: Function, scope: dict[str, Variable], callees: dict[str, Function]
) -> None:
    location, operands = instruction.location, instruction.operands
    if instruction.op == "return":
        expected_count = int(function.result is not None)
        _check_condition(
            len(operands) == expected_count,
            location,
            f"`{function.name}` returns {'one value' if expected_count else 'nothing'}",
        )
    elif instruction.op == "fail":
        try:
            fields = parse_placeholders(str(operands[0]))
        except ValueError as error:
            raise InvalidProgramError(f"bad braces in the message: {error}", location) from None
        _check_condition(set(fields) <= {"", *TAGS[1:]}, location, "a placeholder is {}, {vertex}, {bool} or {symbol}")
        _check_condition(len(fields) == len(operands) - 1, location, "the message needs one value for each placeholder")
    elif instruction.op == "cell":
        axes = scope[str(operands[1])].axes
        _check_condition(
            axes and len(axes) == len(operands) - 2, location, "`cell` takes a table, and an index for each axis"
        )
    elif instruction.op == "call":
        callee = callees[str(operands[1])]
        _check_condition(callee.result or operands[0] == DISCARD, location, f"`{callee.name}` returns nothing")
        parameter_count = len(callee.arguments)
        _check_condition(
            len(operands) - 2 == parameter_count, location, f"`{callee.name}` takes {parameter_count} arguments"
        )
        for operand, parameter in zip(operands[2:], callee.arguments, strict=True):
            argument = scope.get(operand) if isinstance(operand, str) else None
            array_types = [
                (variable.index_range, variable.axes, variable.range) if variable and variable.index_range else None
                for variable in (argument, parameter)
            ]
            _check_condition(
                array_types[0] == array_types[1], location, f"`{parameter.name}` of `{callee.name}` has another type"
            )
