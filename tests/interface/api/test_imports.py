import subprocess
import sys

import pytest

import spacebound

HEAVY_PACKAGES = {"attrs", "numpy", "lark", "llvmlite", "z3", "matplotlib", "distributed", "scipy", "networkx"}


def find_heavy_imports(*arguments):
    completed = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    return HEAVY_PACKAGES & {line.rpartition("|")[2].strip() for line in completed.stderr.splitlines()}


@pytest.mark.parametrize("arguments", [("-c", "import spacebound"), ("-m", "spacebound", "--help")])
def test_startup_imports_no_heavy_package(arguments):
    assert find_heavy_imports(*arguments) == set()


def test_a_run_imports_only_what_it_needs(tmp_path):
    # A program that no other test has left in the cache. Its second run has nothing to parse.
    (tmp_path / "new.sb").write_text(f"# {tmp_path.name}\ndef main():\n    emit n\n", encoding="utf-8")
    command = ("-m", "spacebound", "run", str(tmp_path / "new.sb"), "cycle:n=4")
    assert find_heavy_imports(*command) == {"attrs", "numpy", "lark", "llvmlite"}
    assert find_heavy_imports(*command) == {"attrs", "numpy", "llvmlite"}


def test_a_cached_verdict_needs_no_prover(tmp_path):
    (tmp_path / "new.sb").write_text("space O(log(n))\ndef main():\n    emit n\n", encoding="utf-8")
    command = ("-m", "spacebound", "check", str(tmp_path / "new.sb"))
    assert "lark" in find_heavy_imports(*command)
    assert find_heavy_imports(*command) == {"attrs"}


def test_no_module_shadows_an_exported_name():
    values = [getattr(spacebound, name) for name in spacebound.__all__]
    assert [getattr(spacebound, name) for name in spacebound.__all__] == values
    assert all(map(callable, values))
