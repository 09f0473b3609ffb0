"""Builds the program header from resolved syntax trees: its parameters, requirements and claims."""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

import attrs

from spacebound.compiler.errors import DiagnosticCollector, Span
from spacebound.compiler.parse import syntax
from spacebound.compiler.parse.module_loader import SourceModule
from spacebound.compiler.resolve.ranges import check_node_count, convert_scalar_type, convert_to_size
from spacebound.compiler.resolve.symbols import SizeParameter
from spacebound.machine.analysis.graph_algorithms import compute_postorder
from spacebound.machine.ir.preconditions import collect_preconditions
from spacebound.machine.ir.program import InputType, Parameter, Range, Requirement
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.claims import Claim, substitute_sizes
from spacebound.machine.sizes.expressions import collect_free_names


def collect_parameters(
    trees: Mapping[SourceModule, syntax.Block], input_type: InputType, diagnostics: DiagnosticCollector
) -> tuple[Parameter, ...]:
    """Return the parameters in declaration order, except that each follows those that its range and default use."""
    declarations_by_name: dict[str, list[tuple[SourceModule, Span, Parameter]]] = {}
    for module, tree in trees.items():
        for node in tree:
            if isinstance(node, syntax.Declare) and node.keyword == "param" and node.type:
                with diagnostics.collect_errors():
                    type_, default = convert_scalar_type(node.type), convert_to_size(node.value) if node.value else None
                    parameter = Parameter(node.name.text, type_.range, type_.tag, default, node.span.location)
                    declarations_by_name.setdefault(parameter.name, []).append((module, node.name.span, parameter))
    merged = {
        name: _merge_parameter_declarations(declarations, input_type, diagnostics)
        for name, declarations in declarations_by_name.items()
    }
    dependencies = {
        name: sorted(
            (
                collect_free_names(parameter.range.lo)
                | collect_free_names(parameter.range.hi)
                | collect_free_names(parameter.default or 0)
            )
            & merged.keys()
        )
        for name, parameter in merged.items()
    }
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        name = error.args[1][0]
        hint = "a range or a default may name only other parameters, and not in a cycle"
        diagnostics.add_diagnostic(declarations_by_name[name][-1][1], f"the parameter `{name}` depends on itself", hint)
    return tuple(merged[name] for name in compute_postorder(merged, dependencies.__getitem__))


def _merge_parameter_declarations(
    declarations: list[tuple[SourceModule, Span, Parameter]], input_type: InputType, diagnostics: DiagnosticCollector
) -> Parameter:
    """Merge the `declarations` of one parameter, intersecting their ranges.

    The default of an importing file overrides those of the modules that it imports.
    """
    _, span, last = declarations[-1]
    if any(parameter.tag != last.tag for _, _, parameter in declarations):
        locations = ", ".join(str(parameter.location) for _, _, parameter in declarations)
        diagnostics.add_diagnostic(
            span, f"`{last.name}` has different types at {locations}", "give it one type, or two names"
        )
    module_defaults = [
        (module, parameter.default) for module, _, parameter in declarations if parameter.default is not None
    ]
    overridden_modules = compute_postorder(
        [imported for module, _ in module_defaults for imported in module.imports.values()],
        lambda module: module.imports.values(),
    )
    defaults = {default for module, default in module_defaults if module not in overridden_modules}
    if len(defaults) > 1:
        hint = f"declare `param {last.name}` in the main file, with the default that you want"
        diagnostics.add_diagnostic(span, f"two modules give `{last.name}` different defaults", hint)
    ranges, intersection = [parameter.range for _, _, parameter in declarations], last.range
    if len(set(ranges)) > 1:
        algebra = Algebra(collect_preconditions(input_type))
        intersection = Range(
            algebra.simplify_max(*(range_.lo for range_ in ranges)),
            algebra.simplify_min(*(range_.hi for range_ in ranges)),
        )
    return attrs.evolve(last, range=intersection, default=next(iter(defaults), None))


def collect_requirements(
    declarations: Iterable[syntax.Node], diagnostics: DiagnosticCollector
) -> Iterator[Requirement]:
    for node in (declaration for declaration in declarations if isinstance(declaration, syntax.Require)):
        message = syntax.get_plain_text(node.message) if node.message else ""
        if node.message and message is None:
            hint = "write it without fields: the values in the condition are shown anyway"
            diagnostics.add_diagnostic(node.message.span, "the message of a `require` is a plain string", hint)
        with diagnostics.collect_errors():
            yield Requirement(convert_to_size(node.test, condition=True), message or "", node.span.location)


def collect_claims(declarations: Iterable[syntax.Node], diagnostics: DiagnosticCollector) -> Iterator[Claim]:
    for node in (declaration for declaration in declarations if isinstance(declaration, syntax.ClaimDeclaration)):
        for name in node.fixed_names:
            if not isinstance(name.symbol, SizeParameter):
                diagnostics.add_diagnostic(
                    name.span, f"`{name.text}` is not a parameter", "`for fixed` lists parameters"
                )
        with diagnostics.collect_errors():
            condition = convert_to_size(node.condition, condition=True) if node.condition else None
            bindings = {name.text: convert_to_size(name) for name in node.used_names}
            parsed, fixed_names = node.claim, tuple(name.text for name in node.fixed_names)
            base = None if parsed.base is None else substitute_sizes(parsed.base, bindings)
            claim = Claim(
                substitute_sizes(parsed.growth, bindings), condition, fixed_names, node.at_defaults, parsed.kind, base
            )
            check_node_count(node, [claim.growth, base or 0])
            yield claim
