"""The files that configure the project are consistent, and set-up rejects an unsupported interpreter."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import spacebound

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))

NEEDS_MAKE = pytest.mark.skipif(sys.platform == "win32" or not shutil.which("make"), reason="requires make and sh")


def test_each_lower_bound_is_the_pinned_version():
    pins = re.findall(r"(?m)^([\w.-]+)==(\S+)", (ROOT / "constraints.txt").read_text("utf-8"))
    expected = {canonicalize_name(name): f">={version}" for name, version in pins}
    expected["z3-solver"] = ">=4.15.4.0"  # pyproject.toml gives the reason.
    project = PYPROJECT["project"]
    groups = [
        PYPROJECT["build-system"]["requires"],
        project["dependencies"],
        *project["optional-dependencies"].values(),
    ]
    requirements = [Requirement(text) for group in groups for text in group if not text.startswith("spacebound[")]
    assert len(requirements) > 20
    for requirement in requirements:
        assert str(requirement.specifier) == expected[canonicalize_name(requirement.name)], requirement.name


def test_the_changelog_and_the_extension_have_the_package_version():
    changelog_versions = re.findall(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"))
    extension = json.loads((ROOT / "editors" / "vscode" / "package.json").read_text("utf-8"))
    assert changelog_versions[0] == extension["version"] == spacebound.__version__
    assert len(changelog_versions) == len(set(changelog_versions))


def write_old_interpreter(path):
    """Write an executable that runs the code of `-c CODE` with `sys.version_info` set to that of Python 3.14."""
    path.parent.mkdir(parents=True, exist_ok=True)
    code = "import sys; sys.version_info = (3, 14, 8); exec(sys.argv[2])"
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{code}" "$@"\n', encoding="utf-8")
    path.chmod(0o755)
    return path


def run_refused_make(*variables):
    """Return the only line that `make demo` prints with the given `variables`."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    process = subprocess.run(["make", "demo", *variables], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert process.returncode == 2
    (line,) = (process.stdout + process.stderr).splitlines()
    assert f"requires Python {PYPROJECT['project']['requires-python'].removeprefix('>=')} or later" in line
    return line


@NEEDS_MAKE
@pytest.mark.parametrize("name", ["old", "missing"])
def test_an_old_or_missing_interpreter_is_refused_in_one_line(tmp_path, name):
    write_old_interpreter(tmp_path / "old")
    assert "PYTHON=python3.15" in run_refused_make(f"PYTHON={tmp_path / name}", f"VENV={tmp_path / 'venv'}")
    assert not (tmp_path / "venv").exists()


@NEEDS_MAKE
def test_an_environment_of_an_old_interpreter_is_refused_and_not_deleted(tmp_path):
    interpreter = write_old_interpreter(tmp_path / "bin" / "python")
    (tmp_path / "pyvenv.cfg").touch()
    assert f"delete {tmp_path}," in run_refused_make(f"PYTHON={sys.executable}", f"VENV={tmp_path}")
    assert interpreter.exists()
