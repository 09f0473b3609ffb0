"""The compiler driver: parses, resolves, lowers and links `.sb` source, and verifies the resulting RAM program."""

from collections.abc import Iterator
from contextlib import contextmanager

from spacebound.compiler.composition.program_calls import ProgramCallLowerer
from spacebound.compiler.errors import CompileError, DiagnosticCollector, SourceFile, Span
from spacebound.compiler.link.linker import link_program
from spacebound.compiler.lower.driver import create_intervals, lower_program
from spacebound.compiler.parse.module_loader import ModuleSearch, load_modules
from spacebound.compiler.parse.parser import make_source_file
from spacebound.compiler.resolve.resolver import ResolvedProgram, resolve_program
from spacebound.machine.errors import LimitError
from spacebound.machine.ir.program import Program
from spacebound.machine.ir.verifier import verify_ir


def resolve_source(
    text: str, file: str, search: ModuleSearch | None = None, *, header_only: bool = False
) -> ResolvedProgram:
    """Parse and resolve `text`. `file` is its name in diagnostics, and `search` locates its imports."""
    source, diagnostics = make_source_file(text, file), DiagnosticCollector()
    with _convert_limit_errors(source):
        modules = load_modules(source, search or ModuleSearch(), diagnostics)
        diagnostics.raise_if_errors()
        return resolve_program(modules[-1], header_only)


def compile_source(text: str, file: str, search: ModuleSearch | None = None) -> Program:
    resolved = resolve_source(text, file, search)
    header = resolved.header
    with _convert_limit_errors(make_source_file(text, file)):
        intervals = create_intervals(header)
        program = link_program(header, lower_program(resolved, intervals, ProgramCallLowerer), intervals)
        verify_ir(program)
    return program


@contextmanager
def _convert_limit_errors(source: SourceFile) -> Iterator[None]:
    try:
        yield
    except LimitError as error:
        raise CompileError(Span(source), str(error), "shorten the program, or give its values plainer ranges") from None
    except RecursionError:
        # The nesting limits fit Python's recursion limit, unless the caller has already used most of the stack.
        raise CompileError(Span(source), "this program is nested too deeply", "split its longest expressions") from None
