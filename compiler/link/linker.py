"""The linker: builds the algorithm and its `verify` program, each with only its reachable functions and globals."""

from collections.abc import Collection, Iterable
from functools import partial
from operator import add

import attrs

from spacebound.compiler.errors import DiagnosticCollector
from spacebound.compiler.link.measure_propagation import propagate_measures, remove_unused_globals
from spacebound.compiler.link.register_allocator import RegisterAllocator
from spacebound.compiler.lower.function_ir import (
    Definition,
    DependencyGraph,
    FunctionIR,
    GlobalIR,
    ModuleIR,
    remap_operands,
)
from spacebound.machine.ir.program import Instruction, Program
from spacebound.machine.sizes.intervals import IntervalArithmetic


def link_program(header: Program, module_ir: ModuleIR, intervals: IntervalArithmetic) -> Program:
    dependencies = DependencyGraph(module_ir.functions.__getitem__, module_ir.globals)
    diagnostics = DiagnosticCollector()
    allocator = RegisterAllocator(header, intervals, module_ir.reserved_names)

    def link_entry_point(
        entry: FunctionIR, definitions: Collection[Definition], preinitialized: Collection[Definition]
    ) -> Program:
        globals_ = [global_ir for global_ir in module_ir.globals.values() if global_ir in definitions]
        initialized = [
            global_ir
            for global_ir in globals_
            if global_ir not in preinitialized and len(global_ir.initializer.function.code) > 1
        ]
        _check_initializer_order(dependencies, initialized, diagnostics)
        function_irs = {name: module_ir.functions[name] for name in definitions if isinstance(name, str)}
        allocated = {name: allocator.allocate_registers(function_ir) for name, function_ir in function_irs.items()}
        functions = propagate_measures(
            allocated, [name for name, function_ir in function_irs.items() if function_ir.needs_derived_measure]
        )
        unused = [global_ir.variable for global_ir in module_ir.globals.values() if global_ir not in definitions]
        functions = [remove_unused_globals(function, unused) for function in functions]
        entry_function = allocator.allocate_registers(
            prepend_initializers([global_ir.initializer for global_ir in initialized], entry)
        )
        return attrs.evolve(
            header, functions=(entry_function, *functions), globals=tuple(global_ir.variable for global_ir in globals_)
        )

    verify_definitions = (
        dependencies.find_reachable(dependencies.iter_dependencies(module_ir.verify)) if module_ir.verify else {}
    )
    algorithm_globals = (global_ir for global_ir in dependencies.main_globals if global_ir not in verify_definitions)
    algorithm_definitions = dependencies.find_reachable(
        [*dependencies.find_reachable(dependencies.iter_dependencies(module_ir.main)), *algorithm_globals]
    )
    algorithm = link_entry_point(module_ir.main, algorithm_definitions, ())
    if module_ir.verify:
        verify_definitions = dependencies.find_reachable(
            dependencies.iter_dependencies(module_ir.verify), algorithm_definitions
        )
        for span, _ in dependencies.collect_emitted_values(module_ir.verify, verify_definitions):
            diagnostics.add_diagnostic(
                span, "`verify` reaches this `emit`", "`verify` only reads the output: use `assert`"
            )
        verify_program = link_entry_point(module_ir.verify, verify_definitions, algorithm_definitions)
        verify_program = attrs.evolve(verify_program, globals=(module_ir.output, *verify_program.globals))
        verify_program = attrs.evolve(verify_program, requirements=(), claims=(), doc="", partial_answer=False)
        algorithm = attrs.evolve(algorithm, verify_program=verify_program)
    diagnostics.raise_if_errors()
    return attrs.evolve(
        algorithm, notes=tuple(f"{location}: {note}" for location, note in sorted(module_ir.notes.items()))
    )


def _check_initializer_order(
    dependencies: DependencyGraph, initialized: list[GlobalIR], diagnostics: DiagnosticCollector
) -> None:
    """Report each initializer that calls a function which uses a global before that global is initialized."""
    uninitialized, globals_ = set(initialized), set(dependencies.globals.values())
    for global_ir in initialized:
        callees = (
            definition
            for definition in dependencies.iter_dependencies(global_ir.initializer)
            if isinstance(definition, str)
        )
        for dependency in dependencies.find_reachable(callees, globals_):
            if isinstance(dependency, GlobalIR) and dependency in uninitialized:
                name = dependency.symbol.name
                message = f"this calls a function that uses `{name}` before it has a value"
                diagnostics.add_diagnostic(
                    global_ir.symbol.span,
                    message,
                    f"declare `{name}` earlier, with a value that does not depend on itself",
                )
        uninitialized.remove(global_ir)


def prepend_initializers(initializers: Iterable[FunctionIR], entry: FunctionIR) -> FunctionIR:
    """Return `entry` preceded by `initializers`. Each loses its final `return`, and falls through to the next."""
    code: list[Instruction] = []
    virtual_registers = dict(entry.virtual_registers)
    for function_ir in (*initializers, entry):
        shift_label = partial(add, len(code))
        instructions = function_ir.function.code if function_ir is entry else function_ir.function.code[:-1]
        code += [remap_operands(instruction, {}, shift_label) for instruction in instructions]
        virtual_registers |= function_ir.virtual_registers
    return FunctionIR(attrs.evolve(entry.function, code=tuple(code)), virtual_registers)
