"""A per-user, content-addressed disk cache for values that are slow to build.

An entry's file name is a digest of all its inputs, including the source of spacebound and of z3, so no entry is ever
stale. Entries are written atomically and carry a checksum. Any failure is treated as a cache miss.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import platformdirs

# Entries are sharded into 16 directories by their first hex digit, so that eviction scans few files.
MAX_BYTES, _SHARD_COUNT = 2**28, 16
_BLOCK_BYTES = 4096
_DIGEST_BYTES = hashlib.sha256().digest_size

# Deep nesting overflows the stack of `pickle`, and a class that the caller defines may not be picklable.
_PICKLE_ERRORS = (RecursionError, pickle.PicklingError, TypeError, AttributeError, ValueError)


def _get_cache_directory() -> Path | None:
    """Return the cache directory, or None unless only this user can write to it: cached values are run as code.

    The environment variable SPACEBOUND_CACHE overrides the platform's default directory.
    """
    try:
        directory = Path(
            os.environ.get("SPACEBOUND_CACHE") or platformdirs.user_cache_dir("spacebound", appauthor=False)
        )
        if not directory.is_absolute():
            return None  # The user has no home directory, and the working directory is untrusted.
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        stat_result = directory.stat()
    except OSError, RuntimeError:
        return None
    # Windows reports no owner or mode. There, the directory inherits the permissions of the user's profile.
    if hasattr(os, "getuid") and (stat_result.st_uid != os.getuid() or stat_result.st_mode & 0o022):
        return None
    return directory


def _iter_file_stamps(directory: str | Path) -> Iterator[tuple[str, int, int, int]]:
    """Yield the path, size, mtime and ctime of each file under `directory`. Any write to a file changes its stamp.

    Reading the contents instead would take a twentieth of the time of a short command.
    """
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if not entry.is_dir():
                with suppress(OSError):
                    stat_result = entry.stat()
                    yield entry.path, stat_result.st_size, stat_result.st_mtime_ns, stat_result.st_ctime_ns
            elif entry.name != "__pycache__":
                yield from _iter_file_stamps(entry.path)


def _compute_source_digest() -> bytes:
    """Hash the file stamps of spacebound and of z3, whose version decides which claims are proved.

    Stamps change with every upgrade, and also when an editable install is edited. Reading z3's version number, by
    importing z3 or `importlib.metadata`, would add a tenth or more to a command whose verdict is cached.
    """
    root, source_root = Path(sys.modules["spacebound"].__path__[0]), Path(__file__).parents[1]
    # An editable install may leave the layers beside the root package, and not inside it.
    layers = (
        [] if source_root == root else [source_root / name for name in ("compiler", "machine", "programs", "proof")]
    )
    z3_spec = find_spec("z3")
    directories = [root, *layers, *((z3_spec and z3_spec.submodule_search_locations) or ())]
    stamps = sorted(stamp for directory in directories for stamp in _iter_file_stamps(directory))
    return hashlib.sha256(ascii(stamps).encode()).digest()


_SOURCE_DIGEST = _compute_source_digest()


class _HashingWriter:
    """A file-like object that hashes the bytes written to it, and does not store them."""

    def __init__(self) -> None:
        self.hasher, self._byte_count = hashlib.sha256(), 0

    def write(self, data: bytes) -> None:
        self.hasher.update(data)
        self._byte_count += len(data)
        if self._byte_count > MAX_BYTES // _SHARD_COUNT:
            raise ValueError(f"the cache key exceeds {MAX_BYTES // _SHARD_COUNT:,} bytes")


class CacheEntry:
    """The cache entry whose key is `parts`. Keys are compared by their pickled bytes.

    A `source_independent` value is built by a library alone, so it stays valid when the source of spacebound changes.
    """

    def __init__(self, *parts: object, source_independent: bool = False) -> None:
        self._path: Path | None = None
        if directory := _get_cache_directory():
            writer = _HashingWriter()
            pickler = pickle.Pickler(writer)
            pickler.fast = True  # Otherwise the bytes would depend on which equal objects are identical.
            with suppress(*_PICKLE_ERRORS):
                pickler.dump((sys.version, None if source_independent else _SOURCE_DIGEST, parts))
                digest = writer.hasher.hexdigest()
                self._path = directory / ("foreign" if source_independent else "built") / digest[0] / digest

    def derive_entry(self, *parts: object) -> CacheEntry:
        """Return the entry whose key is this entry's key extended with `parts`."""
        entry = CacheEntry(self._path and self._path.name, *parts)
        if self._path is None:
            entry._path = None
        return entry

    def read_value(self) -> Any:
        """Return the cached value, or None if the entry is missing or corrupt."""
        if self._path is None:
            return None
        try:
            file_bytes = self._path.read_bytes()
        except OSError:
            return None
        checksum, content = file_bytes[:_DIGEST_BYTES], file_bytes[_DIGEST_BYTES:]
        if checksum != _compute_checksum(self._path, content):
            return None
        with suppress(OSError):
            os.utime(self._path)
        with suppress(*_PICKLE_ERRORS, pickle.UnpicklingError):  # A library may have been upgraded since.
            return pickle.loads(content)
        return None

    def write_value(self, value: object) -> None:
        if self._path is None:
            return
        temporary_path = self._path.with_suffix(f".{os.urandom(8).hex()}")
        with suppress(OSError, *_PICKLE_ERRORS):
            if len(content := pickle.dumps(value)) > MAX_BYTES // _SHARD_COUNT:
                return  # It would evict every other entry of the shard, and then itself.
            self._path.parent.parent.mkdir(mode=0o700, exist_ok=True)
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            try:
                temporary_path.write_bytes(_compute_checksum(self._path, content) + content)
                temporary_path.replace(self._path)
            finally:
                temporary_path.unlink(missing_ok=True)
            _evict_entries(self._path.parent)

    def read_or_build[T](self, build: Callable[[], T]) -> T:
        value: T | None = self.read_value()
        if value is None:
            self.write_value(value := build())
        return value


def _compute_checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _evict_entries(directory: Path) -> None:
    """Delete the least recently used entries until the shard `directory` fits its share of `MAX_BYTES`."""
    files = []
    for entry in os.scandir(directory):
        with suppress(OSError):  # Another process may be evicting concurrently.
            files.append((entry.stat().st_mtime_ns, max(entry.stat().st_size, _BLOCK_BYTES), entry.path))
    total_bytes = 0
    for _, size, path in sorted(files, reverse=True):
        total_bytes += size
        if total_bytes > MAX_BYTES // _SHARD_COUNT:
            with suppress(OSError):
                os.unlink(path)
