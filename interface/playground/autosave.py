"""Stores the editor's unsaved edits on disk, because each start of `play` has a different URL.

An `Autosave` (a "draft" to the page) holds named texts. Each is a multi-value register: a write supersedes only the
versions that its writer has seen, so concurrent edits from several tabs or servers are all retained.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import attrs
import filelock
import platformdirs

from spacebound.files import translate_write_errors, write_atomically
from spacebound.machine.errors import SpaceboundError
from spacebound.playground.files import hash_text

_LOCK_TIMEOUT_SECONDS = 10


def get_autosave_directory() -> Path:
    """Return `$SPACEBOUND_DRAFTS` if it is set, and otherwise a subdirectory of the user's state directory."""
    default_directory = platformdirs.user_state_path("spacebound", appauthor=False) / "drafts"
    return Path(os.environ.get("SPACEBOUND_DRAFTS") or default_directory)


def read_json(path: Path) -> dict[str, Any]:
    """Return the JSON object in `path`, or an empty dict if the file is missing or corrupt."""
    with suppress(OSError, ValueError):
        if isinstance(entries := json.loads(path.read_bytes()), dict):
            return entries
    return {}


@contextmanager
def update_json(path: Path) -> Iterator[dict[str, Any]]:
    """Read, modify and write `path` under a lock that all servers share. An empty result removes the file."""
    with translate_write_errors(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(path.with_name(".lock"), timeout=_LOCK_TIMEOUT_SECONDS):
            yield (entries := read_json(path))
            if entries:
                with write_atomically(path) as stream:
                    stream.write(json.dumps(entries).encode())
            else:
                path.unlink(missing_ok=True)


@attrs.frozen
class TextVersion:
    """`text` is None for a tombstone, which means "no edits". `base` is the hash of the file that was edited.

    A `writer` is one sequence of edits in one tab. Its `time`, in milliseconds, increases with each edit.
    """

    text: str | None
    base: str = ""
    writer: str = ""
    time: int = 0


@attrs.frozen
class Autosave:
    """One autosave file. `id` must be a hash, so an ID that the page sends cannot refer to any other file."""

    id: str

    @classmethod
    def from_key(cls, *key: str) -> Self:
        return cls(hash_text(json.dumps(key)))

    @property
    def path(self) -> Path:
        if not re.fullmatch("[0-9a-f]{32}", self.id):
            raise SpaceboundError(f"{self.id[:100]!r} is not a draft ID")
        return get_autosave_directory() / f"{self.id}.json"

    def read_versions(self, name: str) -> list[TextVersion]:
        """Return the versions of the text `name`, newest first."""
        return _parse_versions(read_json(self.path).get(name, []))

    def write_version(
        self, name: str, version: TextVersion, parent: tuple[str, int] | None = None
    ) -> list[TextVersion]:
        """Store `version`, and return the versions that remain. A repeated or late write changes nothing.

        `parent` is the writer and time of the version that this writer started from.
        """
        with update_json(self.path) as entries:
            stored_versions = _parse_versions(entries.pop(name, []))
            if not any(
                existing.writer == version.writer and existing.time >= version.time for existing in stored_versions
            ):
                stored_versions = [
                    existing
                    for existing in stored_versions
                    if existing.writer != version.writer and (existing.writer, existing.time) != parent
                ]
                stored_versions.append(version)
            if versions := _prune_versions(stored_versions):
                entries[name] = [attrs.asdict(retained) for retained in versions]
        return versions


def _parse_versions(entry: Any) -> list[TextVersion]:
    """Parse a list of versions, or a legacy single version: a string for a form field, or an object for a file."""
    if isinstance(entry, str):
        return [TextVersion(entry)]
    return [TextVersion(**fields) for fields in (entry if isinstance(entry, list) else [entry])]


def _prune_versions(versions: list[TextVersion]) -> list[TextVersion]:
    """Sort newest first, and drop repeated texts. A tombstone is needed only while it hides an older text."""
    newest, *older = sorted(versions, key=lambda version: version.time, reverse=True)
    versions_by_text = {newest.text: newest}
    for version in older:
        if version.text is not None:
            versions_by_text.setdefault(version.text, version)
    return list(versions_by_text.values()) if versions_by_text.keys() != {None} else []
