"""The `space_limit` marker and setting, tested in a temporary pytest project."""

import subprocess
import sys

import pytest
from support.drivers.inner_pytest import run_pytest

from spacebound.testing import pytest_plugin

PROGRAM = """
def main():
    var seen: array[1..n] of bool
    emit seen[1]
"""
TESTS = """
import asyncio
import unittest
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacebound

def run(**options):
    return spacebound.run("bits.sb", "cycle:n=500", engine="reference", **options)

def test_default():
    run()

@pytest.mark.space_limit("2 * n")
def test_marker_above_default():
    run()

@pytest.mark.space_limit(None)
def test_lifted():
    run()

@pytest.mark.space_limit("n")
def test_own_limit_cannot_raise_it():
    run(max_bits=10**6)

@pytest.mark.space_limit()
def test_misused():
    pass

def limit(**options):
    try:
        run(**options)
    except spacebound.TrapError as trapped:
        return int(trapped.result.trap.message.split()[-1])

def case(cap):
    return pytest.param(cap, marks=pytest.mark.space_limit(cap))

@pytest.mark.space_limit(50)
@pytest.mark.parametrize("cap", [case(40), case(60), case(None), 50])
def test_a_case_is_nearer_than_its_function(cap):
    assert limit() == cap

@pytest.fixture
def applied(request):
    request.applymarker(pytest.mark.space_limit(400))

def test_from_a_fixture(applied):
    assert limit() == 400

@pytest.mark.parametrize("cap", [case(40), case(450)])
def test_a_fixture_s_and_the_test_s_both_hold(applied, cap):
    assert limit() == min(cap, 400)

@pytest.mark.space_limit(30)
class TestAsync(unittest.IsolatedAsyncioTestCase):
    async def test_in_a_coroutine(self):
        assert limit() == await asyncio.to_thread(limit) == 30

@pytest.mark.space_limit(20)
def test_in_a_thread_and_under_a_time_out():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(limit).result() == limit(timeout=60) == 20

@pytest.fixture(scope="module")
def shared():
    return limit()

@pytest.mark.space_limit(20)
def test_a_shared_fixture_takes_the_default_and_not_one_test_s_marker(shared):
    assert shared == 360
"""
CONFTEST = """
import pytest
import spacebound

def get_limit():
    try:
        spacebound.run("bits.sb", "cycle:n=500", engine="reference")
    except spacebound.TrapError as error:
        return int(error.result.trap.message.split()[-1])

@pytest.fixture(scope="session", name="get_limit")
def get_limit_fixture():
    return get_limit

def define_fixture(scope):
    return pytest.fixture(scope=scope)(lambda: get_limit())

class_limit, module_limit, package_limit, session_limit = map(define_fixture, ["class", "module", "package", "session"])
dynamic_limit, overridden_limit = define_fixture("session"), define_fixture("session")
"""
FIRST_MODULE = """
import pytest

pytestmark = pytest.mark.space_limit(70)
teardown_limits = []

def test_scopes(class_limit, module_limit, package_limit, session_limit, overridden_limit, request):
    assert (class_limit, module_limit, package_limit, overridden_limit) == (70, 70, 70, 70)
    assert request.getfixturevalue("dynamic_limit") == 70
    assert session_limit == 60  # The second module uses it too.

@pytest.fixture(scope="class")
def record_teardown(get_limit):
    yield
    teardown_limits.append(get_limit())

@pytest.mark.space_limit(80)
class TestMarkedClass:
    def test_class_scope(self, class_limit, record_teardown):
        assert class_limit == 80

@pytest.mark.space_limit(None)
class TestUnlimitedClass:
    def test_unlimited_class(self, class_limit):
        assert class_limit is None

def test_teardown(get_limit):
    assert (teardown_limits, get_limit()) == ([80], 70)
"""
SECOND_MODULE = """
import pytest

pytestmark = pytest.mark.space_limit(60)

@pytest.fixture
def overridden_limit():
    pass

def test_second_module(module_limit, session_limit, overridden_limit):
    assert module_limit == session_limit == 60
"""


def test_the_marker_and_the_default_limit_apply_to_runs(tmp_path):
    (tmp_path / "bits.sb").write_text(PROGRAM)
    (tmp_path / "test_bits.py").write_text(TESTS)
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "test_first.py").write_text(FIRST_MODULE)
    (tmp_path / "test_second.py").write_text(SECOND_MODULE)
    (tmp_path / "pyproject.toml").write_text('[tool.pytest.ini_options]\nspace_limit = "40 * log(n)"\n')
    outcomes, output = run_pytest(tmp_path)
    assert outcomes == {
        "test_default": "FAILED",
        "test_marker_above_default": "PASSED",
        "test_lifted": "PASSED",
        "test_own_limit_cannot_raise_it": "FAILED",
        "test_misused": "ERROR",
        **{f"test_a_case_is_nearer_than_its_function[{cap}]": "PASSED" for cap in (40, 60, None, 50)},
        "test_from_a_fixture": "PASSED",
        **{f"test_a_fixture_s_and_the_test_s_both_hold[{cap}]": "PASSED" for cap in (40, 450)},
        "test_in_a_coroutine": "PASSED",
        "test_in_a_thread_and_under_a_time_out": "PASSED",
        "test_a_shared_fixture_takes_the_default_and_not_one_test_s_marker": "PASSED",
        "test_scopes": "PASSED",
        "test_class_scope": "PASSED",
        "test_unlimited_class": "PASSED",
        "test_teardown": "PASSED",
        "test_second_module": "PASSED",
    }
    assert "the limit is 360" in output
    assert "seen 500" in output


def read_default_limit(path, text):
    path.write_text(text, encoding="utf-8")
    config = pytest.Config.fromdictargs({}, ["-c", str(path), "--noconftest", "--capture=no", "--assert=plain"])
    try:
        pytest_plugin.pytest_configure(config)
        return config.stash[pytest_plugin._DEFAULT_LIMIT_KEY]
    finally:
        config._ensure_unconfigure()


@pytest.mark.parametrize(
    ("file_name", "section"),
    [
        ("pyproject.toml", "tool.pytest"),
        ("pyproject.toml", "tool.pytest.ini_options"),
        ("pytest.toml", "pytest"),
        ("pytest.ini", "pytest"),
        ("setup.cfg", "tool:pytest"),
    ],
)
def test_the_setting_is_parsed_identically_from_every_configuration_file(tmp_path, monkeypatch, file_name, section):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", pytest_plugin.__name__)
    path, prefix = tmp_path / file_name, f"[{section}]\nspace_limit = "
    for value, expected in {"100": 100, "0": 0, "1e3": 1000, '"9 * log(n)"': "9 * log(n)"}.items():
        assert read_default_limit(path, prefix + value) == expected
    with pytest.raises(pytest.UsageError, match="must be a whole number"):
        read_default_limit(path, prefix + "0.5")


def test_the_plugin_imports_nothing_else_of_the_package():
    code = "import sys, spacebound.testing.pytest_plugin; print(*sorted(m for m in sys.modules if 'spacebound.' in m))"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    expected = ("api", "api.space_limit", "testing", "testing.pytest_plugin", "version")
    assert output.split() == [f"spacebound.{name}" for name in expected]
