"""The lowering driver: builds the IR of the globals, `main`, `verify` and each reachable function specialization."""

import attrs

from spacebound.compiler.errors import CompileError, Span
from spacebound.compiler.lower import arrays
from spacebound.compiler.lower.function_ir import DependencyGraph, FunctionIR, GlobalIR, ModuleIR
from spacebound.compiler.lower.module_context import ModuleContext
from spacebound.compiler.lower.sequences import check_nested_passes
from spacebound.compiler.lower.statements import FunctionLowerer
from spacebound.compiler.lower.values import (
    Callback,
    Closure,
    RValue,
    StaticType,
    Storage,
    get_variable_symbol,
    make_variable,
)
from spacebound.compiler.parse import syntax
from spacebound.compiler.resolve.resolver import ResolvedProgram
from spacebound.compiler.resolve.symbols import (
    OUTPUT_TAPE,
    VERTEX,
    Array,
    ArrayArgumentType,
    FunctionSymbol,
    GlobalSymbol,
    Scalar,
    Type,
)
from spacebound.compiler.unique_names import UniqueNames
from spacebound.machine.ir.preconditions import collect_preconditions
from spacebound.machine.ir.program import OUTPUT, OUTPUT_LENGTH, Program, Range
from spacebound.machine.ir.verifier import MAX_INSTRUCTIONS
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import substitute_names
from spacebound.machine.sizes.intervals import IntervalArithmetic, make_singleton


def create_intervals(header: Program) -> IntervalArithmetic:
    return IntervalArithmetic(
        Algebra(collect_preconditions(header.input, header.parameters, header.requirements, in_verify=True))
    )


def lower_program(
    resolved: ResolvedProgram, intervals: IntervalArithmetic, lowerer_class: type[FunctionLowerer]
) -> ModuleIR:
    """Lower `resolved`, with one instance of `lowerer_class` for each function."""
    return _ModuleLowerer(resolved, intervals, lowerer_class).lower_module()


class _ModuleLowerer:
    def __init__(
        self, resolved: ResolvedProgram, intervals: IntervalArithmetic, lowerer_class: type[FunctionLowerer]
    ) -> None:
        self._resolved, self._lowerer_class = resolved, lowerer_class
        self._definitions: dict[FunctionSymbol, syntax.Def] = {}
        self._globals: dict[str, tuple[GlobalSymbol, syntax.Declare]] = {}
        # A constant may shadow a module's parameter, but its register must not share the parameter's name.
        register_names = UniqueNames({parameter.name for parameter in resolved.header.parameters})
        for node in resolved.declarations:
            match node:
                case syntax.Def(syntax.Name(_, FunctionSymbol() as function)):
                    self._definitions[function] = node
                case syntax.Declare(_, syntax.Name(_, GlobalSymbol() as variable)):
                    self._globals[register_names.allocate_name(variable.prefix + variable.name)] = variable, node
        self._module = ModuleContext(resolved.header, intervals, self._globals)
        self._lowered_functions: set[FunctionSymbol | syntax.Lambda] = set()
        self._instruction_count = 0

    def lower_module(self) -> ModuleIR:
        module = self._module
        for register, declaration in self._globals.items():
            module.globals[register] = self._lower_global(register, *declaration)
        dependencies = DependencyGraph(self._get_function_ir, module.globals)
        main_node, verify_node = self._find_main(), self._find_verify_block()
        main = self._lower_entry_point("main", main_node)
        reachable = dependencies.find_reachable(dependencies.iter_dependencies(main))
        reachable = dependencies.find_reachable([*reachable, *dependencies.main_globals])
        emitted = dependencies.collect_emitted_values(main, reachable)
        output_type = Array(Range(1, OUTPUT_LENGTH), self._infer_output_type([value for _, value in emitted]))
        module.storage[OUTPUT_TAPE] = Storage((OUTPUT,), output_type)
        verify = self._lower_entry_point("verify", verify_node) if verify_node else None
        if verify:
            dependencies.find_reachable(dependencies.iter_dependencies(verify))
        self._check_unreachable_functions()
        check_nested_passes(module, dependencies)
        for check in module.deferred_checks:
            with module.diagnostics.collect_errors():
                check(dependencies)
        module.diagnostics.raise_if_errors()
        output_variable = make_variable(OUTPUT, output_type, (verify_node or main_node).span.location)
        return ModuleIR(
            main, verify, module.functions, dependencies.globals, output_variable, module.reserved_names, module.notes
        )

    def _lower_global(self, register: str, symbol: GlobalSymbol, node: syntax.Declare) -> GlobalIR:
        lowerer, static_type = self._lowerer_class(self._module, symbol.prefix), symbol.type
        if self._module.input_type.kind == "stream" and symbol.size is not None and not static_type and node.value:
            # A register is initialized to its lower bound. Computing the size instead would need the bits of `n`.
            static_type = Scalar(
                make_singleton(symbol.size),
                self._lowerer_class(self._module, symbol.prefix).lower_value(node.value).tag,
            )
        elif node.value and isinstance(static_type, Array):
            arrays.initialize_array(lowerer, register, static_type, node.value, is_fresh=True)
        elif node.value:
            value = lowerer.lower_value(node.value)
            lowerer.builder.emit_move(node.span, register, value)
            static_type = static_type or value.type
        assert static_type
        self._module.storage[symbol] = Storage((register,), static_type)
        if symbol.role != "const":
            self._module.mutable_registers.add(register)
        variable = attrs.evolve(
            make_variable(register, static_type, node.span.location), catalytic=symbol.role == "catalytic"
        )
        return GlobalIR(symbol, variable, lowerer.build_function_ir(register, node.span))

    def _find_main(self) -> syntax.Def:
        for symbol, node in self._definitions.items():
            if symbol.is_main:
                if node.arguments or symbol.signature.result:
                    hint = "write `def main():`; take input with `param`, and answer with `emit`, `accept` or `reject`"
                    raise CompileError(node.span, "`main` has no arguments and no result", hint)
                return node
        *_, main = self._resolved.trees
        hint = "add `def main():`; a file without it is a module, for `use`"
        raise CompileError(Span(main.source), "this file has no `main` function", hint)

    def _find_verify_block(self) -> syntax.Verify | None:
        blocks = [node for node in self._resolved.declarations if isinstance(node, syntax.Verify)]
        for duplicate in blocks[1:]:
            self._module.diagnostics.add_diagnostic(duplicate.span, "a program has one `verify` block", "join them")
        return blocks[0] if blocks else None

    def _lower_entry_point(self, name: str, node: syntax.Def | syntax.Verify) -> FunctionIR:
        return self._lower_body(self._lowerer_class(self._module, ""), node.body, name, node.span)

    def _lower_body(self, lowerer: FunctionLowerer, block: syntax.Block, name: str, span: Span) -> FunctionIR:
        lowerer.lower_function(block, name)
        function_ir = lowerer.build_function_ir(name, span)
        self._instruction_count += len(function_ir.function.code)
        if self._instruction_count > MAX_INSTRUCTIONS:
            raise CompileError(span, f"the program has more than {MAX_INSTRUCTIONS:,} instructions", "shorten it")
        return function_ir

    def _get_function_ir(self, name: str) -> FunctionIR:
        if name not in self._module.functions:
            self._module.functions[name] = self._lower_specialization(name, *self._module.pending_specializations[name])
        return self._module.functions[name]

    def _lower_specialization(self, name: str, closure: Closure, argument_types: tuple[StaticType, ...]) -> FunctionIR:
        function, result_type = closure.function, closure.signature.result
        self._lowered_functions.add(function)
        node = self._definitions[function] if isinstance(function, FunctionSymbol) else function
        lowerer = self._lowerer_class(self._module, closure.prefix, result_type)
        for captured, static_type in closure.captures:
            lowerer.declare_argument(node.span, captured, static_type)
        registers = {f"@{symbol.prefix}{symbol.name}": register for register, (symbol, _) in self._globals.items()}
        for argument, static_type in zip(node.arguments, argument_types, strict=True):
            storage = lowerer.declare_argument(argument.span, get_variable_symbol(argument), static_type)
            if isinstance(static_type, Scalar):
                registers[f"%{argument.text}"] = str(storage.operands[0])
        if isinstance(node, syntax.Lambda):
            statement = (syntax.Return if result_type else syntax.ExpressionStatement)(node.body, span=node.body.span)
            return attrs.evolve(self._lower_body(lowerer, (statement,), name, node.span), needs_derived_measure=True)
        assert isinstance(function, FunctionSymbol)
        function_ir = self._lower_body(lowerer, node.body, name, node.span)
        measure = None if function.measure is None else substitute_names(function.measure, registers)
        is_higher_order = any(isinstance(static_type, Callback) for static_type in argument_types)
        with_measure = attrs.evolve(function_ir.function, measure=measure)
        return attrs.evolve(function_ir, function=with_measure, needs_derived_measure=is_higher_order)

    def _infer_output_type(self, values: list[RValue]) -> Scalar:
        """Return the element type of `output`, which covers all the emitted `values`."""
        intervals, tags = self._module.intervals, {value.tag for value in values}
        if tags == {"vertex"} and all(intervals.prove_contains(VERTEX.range, value.range) for value in values):
            return VERTEX
        range_ = intervals.join_ranges(*([value.range for value in values] or [make_singleton(0)]))
        return Scalar(range_, tags.pop() if len(tags) == 1 else "int")

    def _check_unreachable_functions(self) -> None:
        """Lower the uncalled functions outside the library, only to report their errors."""
        for symbol in self._definitions:
            if not (symbol.in_library or symbol.is_main or symbol in self._lowered_functions):
                argument_types = [_make_placeholder_type(type_, symbol.span) for type_ in symbol.signature.arguments]
                if all(argument_types):
                    closure = Closure.from_symbol(symbol)
                    name = self._module.specialize_function(closure, tuple(filter(None, argument_types)), symbol.span)
                    self._get_function_ir(name)


def _make_placeholder_type(type_: Type, span: Span) -> StaticType | None:
    """Return a dummy argument type for `type_`, or None for an array type without an index or element type."""
    if isinstance(type_, ArrayArgumentType):
        return Array(type_.index, type_.element, axes=type_.axes) if type_.index and type_.element else None
    if isinstance(type_, Scalar):
        return type_
    return Callback(Closure(syntax.Lambda((), syntax.Number(0, span=span), span=span), "", type_), type_)
