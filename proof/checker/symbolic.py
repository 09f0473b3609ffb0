"""A `Machine` over symbolic values, which executes each instruction's declaration once for all runs and sizes.

Where an engine would check a value and trap, this records a `VerificationCondition`. Where it would read the input,
this creates a symbol, constrained by the facts that hold for every result:

    q = a // b    records the condition b != 0, and those for the range of q
"""

from collections import defaultdict
from collections.abc import Callable, Mapping

import attrs

from spacebound.machine.analysis.manager import ProgramAnalysis
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.instructions import (
    ARRAY_CELLS,
    COMPARISON_OPCODES,
    OPCODES,
    STREAM_HEAD,
    Machine,
    Number,
    OperandKind,
    iter_typed_operands,
)
from spacebound.machine.ir.intrinsics import identify_intrinsic
from spacebound.machine.ir.program import DISCARD, Function, Range, Tag, Variable
from spacebound.machine.ir.traps import Fault
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.clauses import Clause, convert_to_cnf, make_disjunction
from spacebound.machine.sizes.expressions import Apply, Size, apply
from spacebound.machine.sizes.intervals import BIT_RANGE
from spacebound.machine.sizes.lemmas import BITWISE_LEMMAS, instantiate_bitwise_lemmas
from spacebound.machine.sizes.polynomials import Polynomial, count_nodes, make_atom, make_constant
from spacebound.proof.checker.paths import (
    CallRecord,
    PathPoint,
    Paths,
    RangeTarget,
    SymbolicValue,
    VerificationCondition,
)

_OPERATORS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "//",
    "mod": "%",
    "shl": "*",
    "shr": "//",
    **COMPARISON_OPCODES,
}

# A term that exceeds these limits is abstracted to a fresh symbol.
_MAX_TERM_NODES = 80
_MAX_POWER = 6
_MAX_BITS = 2**14


def _make_operator(op: str) -> Callable[[_SymbolicInteger, Number], Number]:
    return lambda a, b: _SymbolicInteger(
        a.machine, a.machine.apply_operation(op, a.symbolic_value, _to_symbolic_value(b))
    )


@attrs.frozen(eq=False)
class _SymbolicInteger:
    """The operand type that an instruction's declaration computes with in place of `int`."""

    machine: SymbolicMachine
    symbolic_value: SymbolicValue

    __add__, __sub__, __mul__, __floordiv__, __mod__ = map(_make_operator, ("add", "sub", "mul", "div", "mod"))
    __lshift__, __rshift__, __lt__, __le__, __gt__, __ge__ = map(_make_operator, ("shl", "shr", "lt", "le", "gt", "ge"))
    __and__, __or__, __xor__ = map(_make_operator, ("and", "or", "xor"))
    __eq__, __ne__ = map(_make_operator, ("eq", "ne"))

    def __bool__(self) -> bool:
        raise TypeError("a declaration may test a value only through `require`, `within` or `branch`")


def _to_symbolic_value(number: _SymbolicInteger | SymbolicValue | int) -> SymbolicValue:
    if isinstance(number, int):
        return SymbolicValue(make_constant(number))
    return number.symbolic_value if isinstance(number, _SymbolicInteger) else number


def _replace_subexpressions(size: Size, replacements: Mapping[Size, Size]) -> Size:
    if size in replacements or not isinstance(size, Apply):
        return replacements.get(size, size)
    return Apply(size.op, tuple(_replace_subexpressions(operand, replacements) for operand in size.operands))


class SymbolicMachine(Machine):
    """The state of one call of `function` at `point`. `incoming_states` holds the states that reach each block."""

    def __init__(self, analysis: ProgramAnalysis, function: Function, algebra: Algebra) -> None:
        self.analysis, self.function, self.algebra = analysis, function, algebra
        self.variables = {
            variable.name: variable for variable in (*analysis.program.globals, *function.arguments, *function.locals)
        }
        self.paths = Paths()
        self.point = self.paths.add_point(None, [])
        self.values: dict[str, SymbolicValue] = {}
        # Identifies the contents of all arrays, which may alias. It is replaced whenever any may have changed.
        self.memory_version = object()
        self.incoming_states: dict[int, list[tuple[PathPoint, dict[str, SymbolicValue], object]]] = defaultdict(list)
        self._model = get_input_model(analysis.program.input)
        self._queries = self._model.queries
        if self._model.head_ops:
            # The stream head is tracked like a global that holds the number of items read in this pass.
            self.variables[STREAM_HEAD] = Variable(
                STREAM_HEAD, Range(0, self._model.length), location=function.location
            )
        self._used_query_ops = self._queries.keys() & {instruction.op for instruction in function.code}
        self._query_symbols: dict[tuple[object, ...], str] = {}
        self._instruction_index = self._first_check_index = 0

    def execute_instruction(self, position: int) -> bool:
        """Execute the instruction at `position`; return whether a run may fall through to the next."""
        self._instruction_index, self._first_check_index = position, len(self.paths.checks)
        instruction = self.function.code[position]
        opcode = OPCODES[instruction.op]
        opcode.execute(
            self, *(self._evaluate_operand(kind, operand) for kind, operand in iter_typed_operands(instruction))
        )
        return opcode.falls_through and () not in self.point.facts

    def _evaluate_operand(self, kind: OperandKind, operand: str | int) -> Number:
        if kind not in (OperandKind.SOURCE, OperandKind.ARGUMENT) or (
            isinstance(operand, str) and self.variables[operand].index_range
        ):
            return operand
        return _SymbolicInteger(self, self.values[operand] if isinstance(operand, str) else _to_symbolic_value(operand))

    def propagate_state(self, block: int, point: PathPoint) -> None:
        self.incoming_states[block].append((point, dict(self.values), self.memory_version))

    def _assume_facts(self, facts: list[Clause]) -> None:
        self.point = self.paths.add_point(self.point, facts)

    def make_unknown(self, name: str, interval: Range, symbol: str | None = None) -> SymbolicValue:
        """Create an arbitrary value in `interval` for the register `name`."""
        lo, hi = self.algebra.to_polynomial(interval.lo), self.algebra.to_polynomial(interval.hi)
        if lo == hi and not symbol:
            return SymbolicValue(lo, interval)
        term = make_atom(symbol or self.paths.new_symbol(name))
        self._assume_facts(make_disjunction([term - lo]) + make_disjunction([hi - term]))
        return SymbolicValue(term, interval, is_refinable=name.startswith("%"))

    def get_initial_interval(self, variable: Variable) -> Range:
        """Return the range of `variable`, extended to include its initial value `lo` if it may be empty."""
        lo, hi = variable.range.lo, variable.range.hi
        return variable.range if self.algebra.prove_at_most(lo, hi) else Range(lo, apply("max", lo, hi))

    def _get_query_symbol(self, key: tuple[object, ...]) -> str:
        if key not in self._query_symbols:
            self._query_symbols[key] = self.paths.new_symbol("result")
        return self._query_symbols[key]

    def _get_query_result(self, key: tuple[object, ...], interval: Range) -> SymbolicValue:
        """Return an arbitrary value in `interval` that is the same for equal `key`s: an uninterpreted function."""
        return self.make_unknown(
            "result", interval, None if interval.lo == interval.hi else self._get_query_symbol(key)
        )

    def _make_random_value(self, max_value: Polynomial) -> SymbolicValue:
        term = make_atom(self.paths.new_symbol("drawn"))
        self._assume_facts([(term,), *make_disjunction([max_value - term])])
        return SymbolicValue(term, is_refinable=True)

    def apply_operation(self, op: str, *operands: SymbolicValue) -> SymbolicValue:
        """Return the exact result of the arithmetic instruction, comparison or intrinsic `op`."""
        sizes = [operand.term.to_size() for operand in operands]
        if op in BITWISE_LEMMAS:
            result = self._get_query_symbol((op, frozenset(sizes)))
            self._assume_facts(instantiate_bitwise_lemmas(self.algebra.to_polynomial, op, result, *sizes))
            return SymbolicValue(make_atom(result), None, True, op, operands, self.point)
        if op in ("shl", "shr"):
            sizes[1] = apply("**", 2, sizes[1])
        term = self.algebra.to_polynomial(apply("**" if op == "power" else _OPERATORS.get(op, op), *sizes))
        max_nodes = _MAX_TERM_NODES * (3 if op in COMPARISON_OPCODES else 1)
        has_large_coefficient = any(coefficient.bit_length() > _MAX_BITS for _, coefficient in term.terms)
        if has_large_coefficient or term.max_exponent > _MAX_POWER or count_nodes(term.to_size()) > max_nodes:
            term = make_atom(self.paths.new_symbol("value"))
        return SymbolicValue(term, None, True, op, operands, self.point)

    def _add_condition(self, value: SymbolicValue, side: int, limit: Size, subject: Fault | RangeTarget) -> None:
        before, self.point = self.point, self.paths.add_point(self.point, [])
        difference = value.term - self.algebra.to_polynomial(limit)
        claim = (difference * side,) if side else (difference - 1, -difference - 1)
        instruction = self.function.code[self._instruction_index]
        self.paths.checks.append(
            VerificationCondition(instruction, subject, value, side, limit, claim, before, self.point)
        )

    def _add_range_conditions(self, value: Number, target: RangeTarget) -> Number:
        if _to_symbolic_value(value).interval != target.range:
            self._add_condition(_to_symbolic_value(value), 1, target.range.lo, target)
            self._add_condition(_to_symbolic_value(value), -1, target.range.hi, target)
        return value

    # The primitives of `Machine`.

    def get_size(self, name: str) -> Number:
        return _SymbolicInteger(self, SymbolicValue(make_atom(name)))

    def trap_unless(self, condition: Number, fault: Fault, *values: Number) -> None:
        symbolic_value = _to_symbolic_value(condition)
        if fault.kind == "assert":
            before, instruction = self.point, self.function.code[self._instruction_index]
            self._assume_facts(convert_to_cnf(self.algebra.to_polynomial, symbolic_value.term.to_size()))
            self.paths.asserts.append(
                VerificationCondition(instruction, fault, symbolic_value, 0, 0, (), before, self.point)
            )
        elif symbolic_value.op == "ne":
            self._add_condition(symbolic_value.operands[0], 0, symbolic_value.operands[1].term.to_size(), fault)
        else:
            self._add_condition(symbolic_value, 0, 0, fault)

    def check_range(self, value: Number, lo: Number | None, hi: Number | None, fault: Fault, *values: Number) -> Number:
        endpoints = {
            side: _to_symbolic_value(endpoint).term.to_size()
            for side, endpoint in ((1, lo), (-1, hi))
            if endpoint is not None
        }
        if len(endpoints) < 2 or _to_symbolic_value(value).interval != Range(endpoints[1], endpoints[-1]):
            for side, endpoint in endpoints.items():
                self._add_condition(_to_symbolic_value(value), side, endpoint, fault)
        return value

    def check_variable_range(self, value: Number, name: str) -> Number:
        if name == "return" and self.function.result:
            return self._add_range_conditions(value, RangeTarget("result", self.function.name, self.function.result))
        return self._add_range_conditions(value, RangeTarget("variable", name, self.variables[name].range))

    def check_arguments(self, function: str, arguments: list[Number | str]) -> list[Number | str]:
        pairs = zip(arguments, self.analysis.functions[function].arguments, strict=True)
        return [
            value
            if parameter.index_range
            else self._add_range_conditions(value, RangeTarget("argument", parameter.name, parameter.range))
            for value, parameter in pairs
        ]

    def compute_cell_offset(self, array: str, index: Number) -> Number:
        """Return `index` itself, which identifies the cell as well as its offset would."""
        index_range = self.variables[array].index_range
        assert index_range
        return self._add_range_conditions(index, RangeTarget("index", array, index_range))

    def flatten_indices(self, array: str, indices: tuple[Number, ...]) -> Number:
        variable = self.variables[array]
        assert variable.index_range
        for index, axis in zip(indices, variable.axes, strict=True):
            self._add_range_conditions(index, RangeTarget("index", array, axis))
        key = ("index", array, *(_to_symbolic_value(index).term for index in indices))
        return _SymbolicInteger(self, self._get_query_result(key, variable.index_range))

    def shift_left(self, value: Number, bits: Number, register: str) -> Number:
        return value << bits

    def write_register(self, register: str, value: Number) -> None:
        symbolic_value, range_ = _to_symbolic_value(value), self.variables[register].range
        if range_.lo == range_.hi:
            self.values[register] = SymbolicValue(self.algebra.to_polynomial(range_.lo), range_)
        elif register.startswith("%"):
            self.values[register] = SymbolicValue(
                symbolic_value.term, range_, True, "move", (symbolic_value,), self.point
            )
        else:
            self.values[register] = SymbolicValue(symbolic_value.term, range_)

    def read_cell(self, array: str, offset: Number) -> Number:
        key = ("cell", array, self.memory_version, _to_symbolic_value(offset).term)
        return _SymbolicInteger(self, self._get_query_result(key, self.get_initial_interval(self.variables[array])))

    def write_cell(self, array: str, offset: Number, value: Number) -> None:
        self.memory_version = object()

    def require_restored(self, catalyst: str) -> None:
        """Do nothing: the restoration of `catalyst` is checked at run time."""

    def has_edge(self, u: Number, v: Number) -> Number:
        return self.read_input("edge", u, v)

    def get_degree(self, v: Number) -> Number:
        return self.read_input("degree", v)

    def get_neighbor(self, v: Number, i: Number) -> Number:
        return self.read_input("neighbor", v, i)

    def read_input(self, op: str, *operands: Number) -> Number:
        """Return the result of query `op`, constrained only by the input model's range and postcondition."""
        query, terms = self._queries[op], [_to_symbolic_value(operand).term for operand in operands]
        result_name, *operand_names = OPCODES[op].operands
        replacements: dict[Size, Size] = {name: term.to_size() for name, term in zip(operand_names, terms, strict=True)}
        # A postcondition that relates two kinds of query is useless, and omitted, if the function uses only one kind.
        postcondition = (
            query.postcondition
            if len(self._used_query_ops) > 1 or not self._find_input_reads(query.postcondition)
            else 1
        )
        for other in self._find_input_reads(postcondition):
            other_terms = (
                self.algebra.to_polynomial(_replace_subexpressions(operand, replacements)) for operand in other.operands
            )
            other_result = self._get_query_result((other.op, *other_terms), self._queries[other.op].range)
            replacements[other] = other_result.term.to_size()
        replacements[result_name] = self._get_query_symbol((op, *terms))
        self._assume_facts(
            convert_to_cnf(self.algebra.to_polynomial, _replace_subexpressions(postcondition, replacements))
        )
        return _SymbolicInteger(self, self.make_unknown("result", query.range, self._get_query_symbol((op, *terms))))

    def _find_input_reads(self, postcondition: Size) -> list[Apply]:
        if not isinstance(postcondition, Apply):
            return []
        return (
            [postcondition]
            if postcondition.op in self._queries
            else [read for operand in postcondition.operands for read in self._find_input_reads(operand)]
        )

    def get_input_length(self) -> Number:
        return _SymbolicInteger(self, SymbolicValue(self.algebra.to_polynomial(self._model.length)))

    def read_item(self, position: Number) -> Number:
        return _SymbolicInteger(
            self, self._get_query_result(("item", _to_symbolic_value(position).term), self._model.item_query.range)
        )

    def get_unread_count(self) -> Number:
        return self.get_input_length() - self.values[STREAM_HEAD]

    def move_head(self, unread: Number) -> None:
        self.values[STREAM_HEAD] = SymbolicValue(
            _to_symbolic_value(self.get_input_length()).term - _to_symbolic_value(unread).term,
            self.variables[STREAM_HEAD].range,
        )

    def get_next_coin(self) -> Number:
        return _SymbolicInteger(self, self.make_unknown("coin", BIT_RANGE))

    def read_random_tape(self, position: Number, count: Number) -> tuple[Number, Number]:
        bits = self.apply_operation("log", _to_symbolic_value(count))
        value = self._make_random_value(_to_symbolic_value(count).term - 1)
        return _SymbolicInteger(self, value), _SymbolicInteger(self, bits)

    def choose_guess(self, lo: Number, hi: Number, tag: Tag) -> Number:
        term = make_atom(self.paths.new_symbol("guessed"))
        self._assume_facts(
            make_disjunction([term - _to_symbolic_value(lo).term])
            + make_disjunction([_to_symbolic_value(hi).term - term])
        )
        return _SymbolicInteger(self, SymbolicValue(term, is_refinable=True))

    def halt_with_verdict(self, accepted: bool) -> None:
        self.paths.halts.append(self.point)

    def increment_counter(self, counter: str, amount: Number = 1) -> None:
        """Do nothing: the counters are not modeled."""

    def write_output(self, value: Number, tag: Tag) -> None:
        """Do nothing: the output is not modeled."""

    def branch_if(self, condition: Number, label: int) -> None:
        tested = _to_symbolic_value(condition).term.to_size()
        taken, self.point = (
            self.paths.add_point(self.point, convert_to_cnf(self.algebra.to_polynomial, tested, truth))
            for truth in (True, False)
        )
        taken.is_branch = self.point.is_branch = not isinstance(tested, int)
        if () not in taken.facts:
            self.propagate_state(label, taken)

    def enter_function(self, destination: str, function: str, arguments: list[Number]) -> None:
        """Model a call by the callee's effects and result range. The callee is verified separately."""
        callee, effects = self.analysis.functions[function], self.analysis.effects[function]
        scalar_arguments = {
            parameter.name: _to_symbolic_value(value)
            for parameter, value in zip(callee.arguments, arguments, strict=True)
            if not parameter.index_range
        }
        terms = {name: value.term for name, value in scalar_arguments.items()}
        self.paths.calls[self._instruction_index] = CallRecord(
            self.point, terms, self.paths.checks[self._first_check_index :]
        )
        for name in sorted((effects.written | effects.modifies) & self.values.keys()):
            self.values[name] = self.make_unknown(name, self.get_initial_interval(self.variables[name]))
        if ARRAY_CELLS in effects.modifies:
            self.memory_version = object()
        if destination != DISCARD:
            result = self._model_call_result(callee, list(scalar_arguments.values()))
            self.paths.calls[self._instruction_index] = attrs.evolve(
                self.paths.calls[self._instruction_index], result=result.term
            )
            self.write_checked(destination, result)

    def _model_call_result(self, callee: Function, arguments: list[SymbolicValue]) -> SymbolicValue:
        assert callee.result
        if intrinsic := identify_intrinsic(callee):
            result = (
                self._make_random_value(arguments[0].term)
                if intrinsic == "random"
                else self.apply_operation(intrinsic, *arguments)
            )
            return attrs.evolve(result, interval=callee.result)
        if self.analysis.is_pure(callee.name):
            return self._get_query_result(
                ("call", callee.name, *(argument.term for argument in arguments)), callee.result
            )
        return self.make_unknown("result", callee.result)

    def leave_function(self, value: Number | None) -> None:
        self.paths.returns.append((self.point, None if value is None else _to_symbolic_value(value).term))
