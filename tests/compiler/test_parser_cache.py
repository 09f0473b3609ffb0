"""The parser's tables are cached only where no other user could replace them."""

import os

import pytest

from spacebound.compiler.parse import parser


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize(("mode", "cached"), [(0o700, True), (0o777, False)])
def test_a_world_writable_cache_directory_is_not_used(tmp_path, monkeypatch, mode, cached):
    cache_directory = tmp_path / "spacebound"
    cache_directory.mkdir()
    cache_directory.chmod(mode)
    monkeypatch.setenv("SPACEBOUND_CACHE", str(cache_directory))
    parser._load_parser.__wrapped__()
    assert any(cache_directory.iterdir()) == cached
