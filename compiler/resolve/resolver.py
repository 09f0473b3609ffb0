"""The resolution driver: resolves the names and types of all modules, and builds the program header."""

import inspect
from collections.abc import Iterator, Mapping

import attrs

from spacebound.compiler.errors import DiagnosticCollector
from spacebound.compiler.parse import syntax
from spacebound.compiler.parse.module_loader import SourceModule, list_all_modules, list_program_modules
from spacebound.compiler.resolve import header, inputs
from spacebound.compiler.resolve.names import NameResolver
from spacebound.compiler.resolve.namespaces import Namespace
from spacebound.compiler.resolve.ranges import get_symbol_size, resolve_ranges
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.ir.program import Program


@attrs.frozen
class ResolvedProgram:
    """`trees` holds the name-resolved modules, with the main file last. `header` is the program without code."""

    trees: Mapping[SourceModule, syntax.Block]
    header: Program

    @property
    def declarations(self) -> Iterator[syntax.Node]:
        return (node for tree in self.trees.values() for node in tree)


def resolve_program(main: SourceModule, header_only: bool) -> ResolvedProgram:
    """Resolve `main` and its imports. With `header_only`, the trees omit the functions and `verify`."""
    diagnostics, modules, all_modules = DiagnosticCollector(), list_program_modules(main), list_all_modules(main)
    input_type = inputs.resolve_input_kind(modules, diagnostics)
    types = inputs.build_named_types(modules, input_type)
    namespaces: dict[SourceModule, Namespace] = {}
    trees: dict[SourceModule, syntax.Block] = {}
    for module in modules:
        namespaces[module] = Namespace(module, namespaces, input_type, diagnostics)
        resolver = NameResolver(namespaces[module], types, diagnostics)
        applicable_nodes = (
            node
            for node in module.body
            if module is main or not isinstance(node, syntax.ClaimDeclaration | syntax.Verify)
        )
        selected_nodes = (
            node for node in applicable_nodes if not (header_only and isinstance(node, syntax.Def | syntax.Verify))
        )
        trees[module] = tuple(map(resolver.resolve_declaration, selected_nodes))
    diagnostics.raise_if_errors()

    declarations = [node for tree in trees.values() for node in tree]
    resolve_ranges(declarations, diagnostics)
    input_type = inputs.resolve_input_range(input_type, declarations)
    parameters = header.collect_parameters(trees, input_type, diagnostics)
    size_names = {*get_input_model(input_type).sizes, *(parameter.name for parameter in parameters)}
    constant_sizes = {
        name: get_symbol_size(symbol)
        for name, symbol in namespaces[main].visible_symbols.items()
        if name not in size_names
    }
    program = Program(
        (),
        input=input_type,
        parameters=parameters,
        requirements=tuple(header.collect_requirements(declarations, diagnostics)),
        claims=tuple(header.collect_claims(declarations, diagnostics)),
        partial_answer=any(isinstance(node, syntax.PartialAnswer) for node in main.body),
        doc=inspect.cleandoc(syntax.get_docstring(main.body) or "").strip(),
        sources={module.source.file: module.source.text for module in (main, *all_modules)},
        files=tuple(module.path for module in all_modules if module.path),
        constants={name: size for name, size in constant_sizes.items() if size is not None},
    )
    diagnostics.raise_if_errors()
    return ResolvedProgram(trees, program)
