"""Runs a language server on standard input and output.

pygls's `start_io` discards the exit status, closes `sys.stdout`, and after Ctrl-C waits for its blocked read to return.
"""

import asyncio
import os
import threading
from contextlib import suppress

from pygls.io_ import run_async
from pygls.lsp.server import LanguageServer

_CHUNK_BYTES = 2**16


class _StdoutWriter:
    """Unbuffered. A reply is dropped if the editor has closed its end of the pipe."""

    def write(self, data: bytes) -> None:
        with suppress(OSError):
            while data:
                data = data[os.write(1, data) :]

    def close(self) -> None:
        """Standard output stays open: pygls answers cancelled requests after it has closed the writer."""


def serve_stdio(server: LanguageServer) -> None:
    """Return at the end of input. The `exit` notification raises `SystemExit`: status 0 after `shutdown`, else 1."""
    # A worker process must not inherit the editor's pipe: on Windows it would wait for our read of it to end.
    input_descriptor = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    server.protocol.set_writer(_StdoutWriter())
    with suppress(asyncio.IncompleteReadError):
        asyncio.run(_handle_messages(server, input_descriptor))


async def _handle_messages(server: LanguageServer, input_descriptor: int) -> None:
    reader, loop = asyncio.StreamReader(), asyncio.get_running_loop()

    def forward_input() -> None:
        with suppress(RuntimeError):  # The event loop is closed.
            with suppress(OSError):
                while chunk := os.read(input_descriptor, _CHUNK_BYTES):
                    loop.call_soon_threadsafe(reader.feed_data, chunk)
            loop.call_soon_threadsafe(reader.feed_eof)

    threading.Thread(target=forward_input, daemon=True).start()
    await run_async(threading.Event(), reader, server.protocol, error_handler=server.report_server_error)
