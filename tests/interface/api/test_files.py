"""Overwriting a file atomically."""

import os

import pytest

from spacebound.files import write_atomically


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_overwriting_a_file_preserves_its_mode(tmp_path):
    path = tmp_path / "friends.csv"
    path.touch(0o600)
    with write_atomically(path) as stream:
        stream.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
