"""The language server: diagnostics on each edit, a variable's range and bits on hover, and go-to-definition."""

import asyncio
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path
from pygls.workspace import TextDocument

from spacebound.api.workers.process import acquire_worker, release_worker
from spacebound.editors.analysis import (
    DocumentAnalysis,
    SourceRange,
    SymbolReference,
    analyze_document,
    extract_diagnostics,
)
from spacebound.editors.diagnostics import EditorDiagnostic, collect_diagnostics, format_register
from spacebound.machine.errors import SpaceboundError
from spacebound.version import __version__

# An analysis starts once there has been no edit for this long.
_DEBOUNCE_SECONDS = 0.15

type _EditParams = types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams | types.DidSaveTextDocumentParams


class SpaceboundServer(LanguageServer):
    def __init__(self, timeout: float) -> None:
        super().__init__("spacebound", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self._timeout = timeout
        self._analysis_tasks: dict[str, asyncio.Task[DocumentAnalysis]] = {}
        self._document_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def _open_documents(self) -> dict[str, TextDocument]:
        """The open documents, by URI as the client sent it. The keys of pygls do not preserve that spelling."""
        return {document.uri: document for document in self.workspace.text_documents.values()}

    def schedule_analysis(self, uri: str) -> None:
        """Reanalyze the document `uri`, and each open document that imports it or has compile errors."""
        stale_uris = [
            other_uri for other_uri in self._analysis_tasks if other_uri != uri and self._may_depend_on(other_uri, uri)
        ]
        for target_uri in (uri, *stale_uris):
            if target_uri in self._open_documents:
                self._analysis_tasks[target_uri] = asyncio.create_task(self._analyze_and_publish(target_uri))

    def close_document(self, uri: str) -> None:
        self._analysis_tasks.pop(uri, None)
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        self.schedule_analysis(uri)

    def _may_depend_on(self, uri: str, module_uri: str) -> bool:
        if not self._analysis_tasks[uri].done():
            return True
        analysis = self._analysis_tasks[uri].result()
        # File names are compared, not paths: a new module can shadow one in another directory.
        imported_file_names = {path.name for path in analysis.module_paths.values()}
        return bool(analysis.errors) or _get_file_name(module_uri) in imported_file_names

    async def _analyze_and_publish(self, uri: str) -> DocumentAnalysis:
        """Analyze `uri` and publish its diagnostics, checking before each that this is still its latest task."""
        await asyncio.sleep(_DEBOUNCE_SECONDS)
        async with self._document_locks[uri]:
            if self._analysis_tasks.get(uri) is not asyncio.current_task():
                return DocumentAnalysis()
            document, path = self.workspace.get_text_document(uri), _resolve_path(uri)
            arguments = {
                "text": document.source,
                "file": _get_file_name(uri),
                "directory": path.parent if path else None,
                "overlay": self._get_overlay(),
                "may_be_module": True,
            }
            try:
                analysis = await self._analyze_in_worker(arguments)
            except SpaceboundError as error:
                analysis = DocumentAnalysis(errors=extract_diagnostics(error, _get_file_name(uri)))
        if self._analysis_tasks.get(uri) is asyncio.current_task():
            diagnostics = [
                self._convert_diagnostic(uri, analysis, diagnostic) for diagnostic in collect_diagnostics(analysis)
            ]
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, document.version))
        return analysis

    async def _analyze_in_worker(self, arguments: dict[str, Any]) -> DocumentAnalysis:
        """Run `analyze_document` in a worker. Cancellation kills it, so that exit does not wait for the timeout."""
        worker = acquire_worker()
        try:
            return await asyncio.to_thread(worker.call_function, analyze_document, arguments, self._timeout)
        except asyncio.CancelledError:
            worker.kill()
            raise
        finally:
            release_worker(worker)

    def _get_overlay(self) -> dict[Path, str]:
        """Return the text of each open document that has a path, whether or not the file exists."""
        return {path: document.source for uri, document in self._open_documents.items() if (path := _resolve_path(uri))}

    def _convert_diagnostic(
        self, uri: str, analysis: DocumentAnalysis, diagnostic: EditorDiagnostic
    ) -> types.Diagnostic:
        source_range, message, related_locations = (
            diagnostic.source_range,
            diagnostic.message,
            diagnostic.related_locations,
        )
        if source_range.file != _get_file_name(uri):
            # A diagnostic in a module is reported at line 1 of the importing document.
            message, related_locations = (
                f"{source_range.file}:{source_range.line}: {message}",
                ((source_range, message), *related_locations),
            )
            source_range = SourceRange(_get_file_name(uri), 1)
        return types.Diagnostic(
            range=self.resolve_location(uri, analysis, source_range).range,
            message=message,
            severity=diagnostic.severity,
            source="spacebound",
            related_information=[
                types.DiagnosticRelatedInformation(self.resolve_location(uri, analysis, related_range), related_message)
                for related_range, related_message in related_locations
            ],
        )

    def resolve_location(self, uri: str, analysis: DocumentAnalysis, source_range: SourceRange) -> types.Location:
        """Convert `source_range` to an LSP location. It may be in the analyzed document `uri` or in a module of it."""
        if source_range.file != _get_file_name(uri):
            main_path = _resolve_path(uri) or Path(_get_file_name(uri))
            path = analysis.module_paths.get(source_range.file, main_path.parent / source_range.file).resolve()
            matching_uris = (open_uri for open_uri in self._open_documents if _resolve_path(open_uri) == path)
            uri = next(matching_uris, from_fs_path(str(path)) or uri)
        document = self.workspace.get_text_document(uri)
        line_text = _get_line_text(document, source_range.line)
        start, end = (
            types.Position(max(source_range.line - 1, 0), document.position_codec.client_num_units(line_text[:column]))
            for column in (source_range.column - 1, source_range.column - 1 + source_range.length)
        )
        return types.Location(uri, types.Range(start, end))

    async def find_reference(
        self, uri: str, position: types.Position
    ) -> tuple[DocumentAnalysis, SymbolReference | None]:
        """Await the latest analysis of `uri`, and return it with the reference at `position`, if any."""
        analysis, awaited_task = DocumentAnalysis(), None
        while (latest_task := self._analysis_tasks.get(uri)) and latest_task is not awaited_task:
            analysis, awaited_task = await asyncio.shield(latest_task), latest_task
        cursor = self.workspace.get_text_document(uri).position_from_client_units(position)
        return analysis, analysis.find_reference(_get_file_name(uri), cursor.line + 1, cursor.character + 1)


def _resolve_path(uri: str) -> Path | None:
    """Return the path of `uri`, or None if it has none. VS Code names a file not yet created `untitled:/its/path`."""
    path = to_fs_path(re.sub(r"^untitled:(?=/)", "file:", uri))
    return Path(path).resolve() if path else None


def _get_file_name(uri: str) -> str:
    return (_resolve_path(uri) or Path("untitled.sb")).name


def _get_line_text(document: TextDocument, line: int) -> str:
    with suppress(OSError, UnicodeError, IndexError):
        return re.split(r"\r\n?|\n", document.source)[line - 1]
    return ""


def make_server(timeout: float) -> SpaceboundServer:
    server = SpaceboundServer(timeout)

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def handle_edit(params: _EditParams) -> None:
        server.schedule_analysis(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def handle_close(params: types.DidCloseTextDocumentParams) -> None:
        server.close_document(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def handle_hover(params: types.HoverParams) -> types.Hover | None:
        analysis, reference = await server.find_reference(params.text_document.uri, params.position)
        if not (reference and reference.registers):
            return None
        text = "\n\n".join(dict.fromkeys(map(format_register, reference.registers)))
        location = server.resolve_location(params.text_document.uri, analysis, reference.source_range)
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text), location.range)

    @server.feature(types.TEXT_DOCUMENT_DEFINITION)
    async def handle_definition(params: types.DefinitionParams) -> types.Location | None:
        analysis, reference = await server.find_reference(params.text_document.uri, params.position)
        return server.resolve_location(params.text_document.uri, analysis, reference.definition) if reference else None

    return server
