"""Safe file output: overwrite checks, and atomic replacement so that an interruption leaves the old file intact."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import combinations, product
from pathlib import Path
from typing import BinaryIO

from spacebound.machine.errors import SpaceboundError

type FilePath = str | os.PathLike[str]

_STDIN_DESCRIPTOR, _STDOUT_DESCRIPTOR = 0, 1


def is_same_file(first: FilePath | int, second: FilePath | int) -> bool:
    """Whether `first` and `second` resolve to one regular file. Devices and pipes store no data and never match."""
    if os.path.exists(first) or os.path.exists(second):
        return os.path.isfile(first) and os.path.isfile(second) and os.path.samefile(first, second)
    if isinstance(first, int) or isinstance(second, int):
        return False
    return Path(os.path.realpath(first)) == Path(os.path.realpath(second))


def check_no_overwrite(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath] = ()) -> None:
    """Raise if one of `outputs` is one of `inputs` or another output. `-` denotes the file behind a standard stream.

    Only the file system knows whether `A` and `a` will be one file, so call again once the first output is written.
    """
    output_files = [
        (output, _STDOUT_DESCRIPTOR if output == "-" else output) for output in outputs if output is not None
    ]
    input_files = [(source, _STDIN_DESCRIPTOR if source == "-" else source) for source in inputs]
    for (output, output_file), (source, input_file) in product(output_files, input_files):
        if os.path.exists(input_file) and is_same_file(output_file, input_file):
            raise SpaceboundError(f"{output} is an input too ({source}); write to another file")
    for (first_output, first_file), (second_output, second_file) in combinations(output_files, 2):
        if first_file == second_file == _STDOUT_DESCRIPTOR or is_same_file(first_file, second_file):
            raise SpaceboundError(f"the outputs {first_output} and {second_output} are one file; give each its own")


@contextmanager
def translate_write_errors(path: FilePath) -> Iterator[None]:
    """Convert an `OSError` in the block to a `SpaceboundError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise SpaceboundError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from None


@contextmanager
def write_atomically(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a binary stream to a temporary file, which replaces `path` if the block exits without an exception."""
    with translate_write_errors(path):
        if Path(path).exists() and not Path(path).is_file():
            # A pipe or a device must be written directly, not replaced.
            with open(path, "wb") as stream:
                yield stream
            return
        target_path = Path(os.path.realpath(path))
        temporary_path = target_path.with_name(f".spacebound-{os.urandom(8).hex()}.partial")
        try:
            with temporary_path.open("wb") as stream:
                if target_path.exists():
                    # Preserve the permissions, but add owner write: Windows cannot delete a read-only file.
                    temporary_path.chmod(target_path.stat().st_mode & 0o777 | 0o200)
                yield stream
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)
