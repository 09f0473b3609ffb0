"""Records recent starts of `play`, so that a restarted server can receive the edits made while it was down.

Browser storage is partitioned by port, so a restart reuses the port. A tab that is still open has an earlier secret.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from spacebound.machine.errors import SpaceboundError
from spacebound.playground.autosave import get_autosave_directory, read_json, update_json
from spacebound.playground.files import hash_text

_MAX_STARTS = 50


def record_start(identity: str, port: int, secret: str) -> None:
    """Store `port` and a hash of `secret`. A write error is ignored: the page reports it at the first edit."""
    with suppress(SpaceboundError), update_json(_get_history_path()) as history:
        start = {"identity": identity, "port": port, "secret_hash": hash_text(secret)}
        history["starts"] = [start, *history.get("starts", [])][:_MAX_STARTS]


def list_recent_ports(identity: str) -> list[int]:
    """Return the ports that served the project `identity`, and then the other ports, each group newest first."""
    starts = sorted(_read_starts(), key=lambda start: start["identity"] != identity)
    return list(dict.fromkeys(start["port"] for start in starts))


def is_recent_secret(secret: str) -> bool:
    return hash_text(secret) in {start["secret_hash"] for start in _read_starts()}


def _get_history_path() -> Path:
    return get_autosave_directory() / "starts.json"


def _read_starts() -> list[dict[str, Any]]:
    starts: list[dict[str, Any]] = read_json(_get_history_path()).get("starts", [])
    return starts
