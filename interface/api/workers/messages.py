"""The messages between a caller and its worker, and their encoding: pickles with an 8-byte length prefix."""

import io
import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from types import MappingProxyType
from typing import IO, Any, Literal, NamedTuple

from spacebound.api.space_limit import SpaceLimits
from spacebound.machine.errors import SpaceboundError


class WorkerCall(NamedTuple):
    """A function call, with the state of the caller's process that it depends on."""

    function: Callable[..., Any]
    arguments: Mapping[str, Any]
    working_directory: str | None
    space_limits: SpaceLimits
    # Whether `arguments` omits `graph` because it is the same as in the previous call.
    reuses_graph: bool


# Sent in place of a request: the caller received Ctrl-C.
INTERRUPT_MESSAGE = b""

# A reply is a pair of a kind and a value. "returned" and "raised" end the call.
type ReplyKind = Literal["started", "progress", "more time", "returned", "raised"]


def _allocate_error(error_type: type[SpaceboundError], *args: object) -> SpaceboundError:
    return error_type.__new__(error_type, *args)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, SpaceboundError):
            # Pickle would call the class with `args`, which are not always its constructor's.
            return _allocate_error, (type(value), *value.args), vars(value)
        if isinstance(value, os.PathLike) and not isinstance(value, PurePath):
            return str, (os.fsdecode(value),)
        if isinstance(value, MappingProxyType):
            return dict, (dict(value),)
        return NotImplemented


def serialize_message(value: object) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()


def send_message(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8))
    pipe.write(message)
    pipe.flush()


def receive_messages(pipe: IO[bytes]) -> Iterator[bytes]:
    """Yield each complete message from `pipe`, until the other end is closed."""
    with suppress(OSError):
        while len(length_prefix := pipe.read(8)) == 8:
            size = int.from_bytes(length_prefix)
            if len(message := pipe.read(size)) == size:
                yield message
