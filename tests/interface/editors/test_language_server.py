"""`spacebound lsp` in a subprocess, driven by the pygls client."""

import asyncio
import json
import signal
import subprocess
import sys

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.uris import from_fs_path
from support.drivers.commands import NEEDS_SIGNALS, start_command

ERROR, WARNING, INFORMATION = list(types.DiagnosticSeverity)[:3]
PROGRAM = """space O(log n)
use parts

def main():
    var total: 0..n**2 = 0
    for v in vertices:
        assert v > 0, "\U0001f600"; total += twice(v) // 2
    emit total
"""
MODULE_SOURCE = "def twice(v: vertex) -> 0..2 * n:\n    return 2 * v\n"


class Editor:
    def __init__(self, directory):
        self.directory, self.version = directory, 0
        self.runner, self.client, self.published = asyncio.Runner(), LanguageClient("tests", "1"), asyncio.Queue()
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self.published.put_nowait(params))
        self.wait_for(self.client.start_io(sys.executable, "-m", "spacebound", "lsp", "--timeout", "30"))
        self.wait_for(self.client.initialize_async(types.InitializeParams(types.ClientCapabilities())))
        self.send_notification(self.client.initialized, types.InitializedParams())

    def wait_for(self, awaitable):
        return self.runner.run(asyncio.wait_for(awaitable, 40))

    def send_notification(self, notify, params):
        async def call_notify():
            notify(params)

        self.wait_for(call_notify())

    def get_uri(self, name):
        return name if ":" in name else from_fs_path(str(self.directory / name))

    def open_document(self, name, text):
        item = types.TextDocumentItem(self.get_uri(name), "spacebound", self.version, text)
        self.send_notification(self.client.text_document_did_open, types.DidOpenTextDocumentParams(item))

    def replace_text(self, name, text):
        self.version += 1
        document = types.VersionedTextDocumentIdentifier(self.version, self.get_uri(name))
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.send_notification(
            self.client.text_document_did_change, types.DidChangeTextDocumentParams(document, [change])
        )

    def wait_for_diagnostics(self, name, version=None):
        while True:
            published = self.wait_for(self.published.get())
            if published.uri == self.get_uri(name) and version in (None, published.version):
                return published.diagnostics

    def send_request(self, request, params, name, line, character):
        document, position = types.TextDocumentIdentifier(self.get_uri(name)), types.Position(line, character)
        return self.wait_for(request(params(document, position)))

    def close(self):
        self.wait_for(self.client.shutdown_async(None))
        self.send_notification(self.client.exit, None)
        self.wait_for(self.client.stop())
        self.runner.close()
        assert self.client._server.returncode == 0


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    directory = tmp_path_factory.mktemp("a folder").resolve()
    (directory / "parts.sb").write_text(MODULE_SOURCE, encoding="utf-8")
    editor = Editor(directory)
    yield editor
    editor.close()


def test_diagnostics_update_after_each_edit(editor):
    editor.open_document("typed.sb", PROGRAM)
    (claim,) = editor.wait_for_diagnostics("typed.sb")
    assert (claim.range.start.line, claim.severity, claim.message) == (0, INFORMATION, "O(log(n)): proved")

    for text in ("space O(", "space O(1", PROGRAM.replace("log n", "1")):
        editor.replace_text("typed.sb", text)
    (claim,) = editor.wait_for_diagnostics("typed.sb", editor.version)
    assert claim.severity == ERROR and "not proved" in claim.message
    assert any(
        "total" in related.message and related.location.range.start.line == 4 for related in claim.related_information
    )

    editor.replace_text("typed.sb", PROGRAM.replace("0..n**2", "0..n"))
    diagnostics = editor.wait_for_diagnostics("typed.sb", editor.version)
    assert [(diagnostic.range.start.line, diagnostic.severity) for diagnostic in diagnostics][1:] == [(6, WARNING)]

    editor.replace_text("typed.sb", PROGRAM.replace("twice(v)", "twice(w)").replace("emit total", "emit totl"))
    first, second = editor.wait_for_diagnostics("typed.sb", editor.version)
    # The preceding emoji counts as two columns, because LSP positions are in UTF-16 code units.
    assert (first.range.start, first.range.end) == (types.Position(6, 43), types.Position(6, 44))
    assert "did you mean `total`" in second.message


def test_hover_and_definition(editor):
    editor.open_document("asked.sb", PROGRAM)
    hover, definition = editor.client.text_document_hover_async, editor.client.text_document_definition_async
    hover_text = editor.send_request(hover, types.HoverParams, "asked.sb", 7, 10).contents.value
    assert hover_text == "total: 0..n**2\nbits: log(n**2 + 1)"
    assert editor.send_request(hover, types.HoverParams, "asked.sb", 7, 5) is None
    local_location = editor.send_request(definition, types.DefinitionParams, "asked.sb", 7, 10)
    assert (local_location.uri, local_location.range.start) == (editor.get_uri("asked.sb"), types.Position(4, 8))
    imported_location = editor.send_request(definition, types.DefinitionParams, "asked.sb", 6, 39)
    assert (imported_location.uri, imported_location.range.start) == (editor.get_uri("parts.sb"), types.Position(0, 4))


def test_untitled_document_resolves_library_modules(editor):
    editor.open_document("untitled:1", "use clique.completion\ndef main():\n    pass\n")
    location = editor.send_request(
        editor.client.text_document_definition_async, types.DefinitionParams, "untitled:1", 0, 8
    )
    assert location.uri.endswith("clique/completion.sb")


def test_unsaved_module_text_overrides_the_file_on_disk(editor):
    (editor.directory / "own.sb").write_text(MODULE_SOURCE, encoding="utf-8")
    editor.open_document("user.sb", PROGRAM.replace("parts", "own"))
    assert [diagnostic.severity for diagnostic in editor.wait_for_diagnostics("user.sb")] == [INFORMATION]
    editor.open_document("own.sb", MODULE_SOURCE.replace("2 * v", "2 * u"))
    (error,) = editor.wait_for_diagnostics("user.sb")
    assert error.message.startswith("own.sb:2: ") and error.related_information[0].location.uri == editor.get_uri(
        "own.sb"
    )


def test_open_modules_need_not_exist_on_disk(editor):
    main, outer, inner = (f"new/{name}.sb" for name in ("main", "lib/outer", "lib/inner"))
    editor.open_document(main, PROGRAM.replace("parts", "lib.outer"))
    assert "there is no module" in editor.wait_for_diagnostics(main)[0].message
    inner_uri = editor.get_uri(inner).replace("file:", "untitled:")
    editor.open_document(inner_uri, MODULE_SOURCE.replace("twice", "double"))
    editor.open_document(outer, "use inner\n" + MODULE_SOURCE.replace("2 * v", "double(v)"))
    definition = editor.send_request(editor.client.text_document_definition_async, types.DefinitionParams, main, 6, 39)
    assert definition.uri == editor.get_uri(outer)
    while [diagnostic.severity for diagnostic in editor.wait_for_diagnostics(main)] != [INFORMATION]:
        pass
    parameters = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(inner_uri))
    editor.send_notification(editor.client.text_document_did_close, parameters)
    assert "there is no module `inner`" in editor.wait_for_diagnostics(main)[0].message


def encode_message(method, **fields):
    body = json.dumps({"jsonrpc": "2.0", "method": method, **fields})
    return f"Content-Length: {len(body)}\r\n\r\n{body}".encode()


@pytest.mark.parametrize("is_interrupted", [False, pytest.param(True, marks=NEEDS_SIGNALS)])
def test_server_exits_cleanly_with_stdin_open_and_a_request_pending(is_interrupted):
    document = {"uri": "untitled:1", "languageId": "spacebound", "version": 1, "text": PROGRAM}
    hover = {"textDocument": {"uri": "untitled:1"}, "position": {"line": 0, "character": 0}}
    with start_command("lsp", stdin=subprocess.PIPE, encoding=None, bufsize=0) as server:
        server.stdin.write(
            encode_message("initialize", id=1, params={"capabilities": {}})
            + encode_message("textDocument/didOpen", params={"textDocument": document})
            + encode_message("textDocument/hover", id=2, params=hover)
        )
        assert server.stdout.readline().startswith(b"Content-Length")
        if is_interrupted:
            server.send_signal(signal.SIGINT)
        else:
            server.stdin.write(encode_message("shutdown", id=3) + encode_message("exit"))
        expected = (b"spacebound: interrupted\n", 130) if is_interrupted else (b"", 0)
        assert (server.stderr.read(), server.wait()) == expected
