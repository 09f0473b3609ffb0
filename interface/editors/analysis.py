"""Analyzes a document for an editor: compile errors, claim verdicts, registers and symbol definitions.

The results are plain data. Lines and columns are 1-based, in characters. File names are those in error messages.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs

from spacebound.api.check import check
from spacebound.api.library import LIBRARY_DIRECTORY, compile_text, is_ram_listing
from spacebound.api.results.check import CheckResult, ClaimResult
from spacebound.compiler.errors import CompileError, Span
from spacebound.compiler.parse import syntax
from spacebound.compiler.parse.module_loader import ModuleSearch, list_all_modules
from spacebound.compiler.pipeline import compile_source, resolve_source
from spacebound.compiler.resolve.resolver import ResolvedProgram
from spacebound.compiler.resolve.symbols import (
    FunctionSymbol,
    InputSymbol,
    ProgramSymbol,
    SizeParameter,
    VariableSymbol,
)
from spacebound.machine.analysis.def_use import get_writes
from spacebound.machine.errors import SourceLocation, SpaceboundError
from spacebound.machine.ir.program import Program, Variable
from spacebound.machine.sizes.expressions import format_size
from spacebound.proof.bound import compute_space_bound
from spacebound.proof.checker.sums import add_sizes, multiply_sizes


@attrs.frozen
class SourceRange:
    """A range of `length` characters within one line."""

    file: str
    line: int
    column: int = 1
    length: int = 1

    def contains_position(self, file: str, line: int, column: int) -> bool:
        """Return whether the position is in this range, or immediately after its last character."""
        return (file, line) == (self.file, self.line) and self.column <= column <= self.column + self.length


@attrs.frozen
class CompileDiagnostic:
    """A compile error."""

    source_range: SourceRange
    message: str
    hint: str = ""


@attrs.frozen
class LocatedClaim:
    """A claim's source range and verdict. `result.reasons` has the lines and registers that cause a failure."""

    source_range: SourceRange
    result: ClaimResult


@attrs.frozen(kw_only=True)
class RegisterInfo:
    """A register, an array or a temporary (`%0`) at the line that declares it. A global has no `function`.

    `range`, `index` and `bits` are expressions in the sizes. A catalyst's bits are not charged.
    """

    file: str
    line: int
    function: str | None
    name: str
    range: str
    index: str | None
    bits: str
    catalytic: bool


@attrs.frozen
class SymbolReference:
    """An occurrence of a name, and its definition.

    `registers` is empty for a variable that the compiler eliminates. It can have several entries for a variable of a
    function with several specializations.
    """

    source_range: SourceRange
    definition: SourceRange
    registers: tuple[RegisterInfo, ...] = ()


@attrs.frozen(kw_only=True)
class DocumentAnalysis:
    """The result of `analyze_document`. `check_result` has the space bound and the unproved ranges.

    `module_paths` maps each module's file name to its path. If there are `errors`, the other fields are empty, except
    for `references` and `module_paths` if name resolution succeeded.
    """

    errors: tuple[CompileDiagnostic, ...] = ()
    claims: tuple[LocatedClaim, ...] = ()
    check_result: CheckResult | None = None
    registers: tuple[RegisterInfo, ...] = ()
    references: tuple[SymbolReference, ...] = ()
    module_paths: Mapping[str, Path] = attrs.Factory(dict)

    def find_reference(self, file: str, line: int, column: int) -> SymbolReference | None:
        matches = (
            reference for reference in self.references if reference.source_range.contains_position(file, line, column)
        )
        return next(matches, None)


def analyze_document(
    text: str,
    file: str,
    *,
    modules: Mapping[str, str] | None = None,
    directory: Path | None = None,
    overlay: Mapping[Path, str] | None = None,
    may_be_module: bool = False,
) -> DocumentAnalysis:
    """Compile and check `text`. Errors in the program are returned in the analysis, and never raised.

    `overlay` has the text of unsaved modules, by resolved path. With `may_be_module`, a file without `main` is valid,
    and is analyzed only up to name resolution. The other arguments are those of `compile_text`. A proof can take
    seconds, so an editor should call this in a process that it can kill.
    """
    resolved = None
    try:
        if is_ram_listing(text, file):
            program = compile_text(text, file)
        else:
            search = ModuleSearch(
                texts=modules or {}, directory=directory, library=LIBRARY_DIRECTORY, overlay=overlay or {}
            )
            resolved = resolve_source(text, file, search)
            if may_be_module and not _has_main(resolved):
                return _attach_references(DocumentAnalysis(), resolved, {})
            program = compile_source(text, file, search)
        check_result, registers_by_location = check(program), _collect_registers(program)
    except SpaceboundError as error:
        return _attach_references(DocumentAnalysis(errors=extract_diagnostics(error, file)), resolved, {})
    # A listing does not record the source lines of its claims.
    claim_ranges = _find_claim_ranges(resolved) if resolved else [SourceRange(file, 1) for _ in check_result.claims]
    analysis = DocumentAnalysis(
        claims=tuple(map(LocatedClaim, claim_ranges, check_result.claims, strict=False)),
        check_result=check_result,
        registers=tuple(
            dict.fromkeys(register for line_registers in registers_by_location.values() for register in line_registers)
        ),
    )
    return _attach_references(analysis, resolved, registers_by_location)


def is_module(text: str, file: str, *, modules: Mapping[str, str], directory: Path) -> bool:
    """Return whether `text` is source code without `main`. Syntax and name resolution errors are raised."""
    search = ModuleSearch(texts=modules, directory=directory, library=LIBRARY_DIRECTORY)
    return not is_ram_listing(text, file) and not _has_main(resolve_source(text, file, search))


def extract_diagnostics(error: SpaceboundError, file: str) -> tuple[CompileDiagnostic, ...]:
    """Convert `error` to diagnostics. An error without a location is reported at line 1 of `file`."""
    if isinstance(error, CompileError):
        return tuple(
            CompileDiagnostic(_convert_span(diagnostic.span), diagnostic.message, diagnostic.hint)
            for diagnostic in error.diagnostics
        )
    return (CompileDiagnostic(SourceRange(*(error.place or SourceLocation(file, 1))), error.cause),)


def _convert_span(span: Span) -> SourceRange:
    return SourceRange(span.source.file, span.line, span.column, span.length)


def _has_main(resolved: ResolvedProgram) -> bool:
    *_, main_tree = resolved.trees.values()
    return any(isinstance(node, syntax.Def) and node.name.text == "main" for node in main_tree)


def _find_claim_ranges(resolved: ResolvedProgram) -> list[SourceRange]:
    spans = (node.span for node in resolved.declarations if isinstance(node, syntax.ClaimDeclaration))
    return [attrs.evolve(_convert_span(span), length=len(span.source.lines[span.line - 1])) for span in spans]


def _collect_registers(program: Program) -> dict[SourceLocation, list[RegisterInfo]]:
    """Map each source line to the registers that it declares or writes.

    Variables with the same name and type may share the register of the first one.
    """
    shapes = compute_space_bound(program).stack_model.shapes
    registers_by_location: dict[SourceLocation, list[RegisterInfo]] = defaultdict(list)

    def describe_register(variable: Variable, function: str | None) -> RegisterInfo:
        index_ranges = ", ".join(map(str, variable.axes or [variable.index_range])) if variable.index_range else None
        return RegisterInfo(
            file=variable.location.file,
            line=variable.location.line,
            function=function,
            name=variable.name,
            range=str(variable.range),
            index=index_ranges,
            bits=format_size(add_sizes([multiply_sizes(*shapes[variable])])),
            catalytic=variable.catalytic,
        )

    for variable in program.globals:
        registers_by_location[variable.location].append(describe_register(variable, None))
    for function in program.functions:
        registers_by_name = {
            variable.name: describe_register(variable, function.name)
            for variable in function.stored_variables
            if variable in shapes
        }
        for register in registers_by_name.values():
            registers_by_location[SourceLocation(register.file, register.line)].append(register)
        for instruction in function.code:
            registers_by_location[instruction.location] += [
                registers_by_name[name] for name in get_writes(instruction) if name in registers_by_name
            ]
    return registers_by_location


def _attach_references(
    analysis: DocumentAnalysis,
    resolved: ResolvedProgram | None,
    registers_by_location: Mapping[SourceLocation, list[RegisterInfo]],
) -> DocumentAnalysis:
    if resolved is None:
        return analysis
    *_, main_module = resolved.trees
    module_paths = {module.source.file: module.path for module in list_all_modules(main_module) if module.path}
    return attrs.evolve(
        analysis, references=tuple(_collect_references(resolved, registers_by_location)), module_paths=module_paths
    )


def _collect_references(
    resolved: ResolvedProgram, registers_by_location: Mapping[SourceLocation, list[RegisterInfo]]
) -> Iterator[SymbolReference]:
    for module, tree in resolved.trees.items():
        for node in (node for declaration in tree for node in syntax.walk_tree(declaration)):
            match node:
                case syntax.Use(name, alias):
                    imported_module = (
                        module.programs[node.short_name] if node.as_program else module.imports[alias or name]
                    )
                    yield SymbolReference(_convert_span(node.span), SourceRange(imported_module.source.file, 1))
                case syntax.Name(_, ProgramSymbol(imported_module)):
                    yield SymbolReference(_convert_span(node.span), SourceRange(imported_module.source.file, 1))
                case syntax.Name(_, VariableSymbol(name=name, span=span)):
                    candidates = registers_by_location.get(span.location, ())
                    registers = (register for register in candidates if _is_register_of(register, name))
                    yield SymbolReference(
                        _convert_span(node.span), _convert_span(span), tuple(dict.fromkeys(registers))
                    )
                case syntax.Name(
                    _, FunctionSymbol(span=span) | SizeParameter(span=Span() as span) | InputSymbol(span=Span() as span)
                ):
                    yield SymbolReference(_convert_span(node.span), _convert_span(span))


def _is_register_of(register: RegisterInfo, variable_name: str) -> bool:
    """Return whether `register` is named `variable_name`, up to a global's module prefix and a uniquifying suffix."""
    return bool(re.fullmatch(rf"(\w+\.)?{re.escape(variable_name)}(_[0-9]+)?", register.name))
