"""The `space_limit` marker and setting. Pytest loads this plugin in every project, so its imports are minimal."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import pytest

from spacebound.api.space_limit import SpaceLimits, apply_space_limits

_MARKER_NAME = "space_limit"
_MARKER_USAGE = (
    f'{_MARKER_NAME}("EXPR"): cap the bits of every spacebound run in the test, as in "40*log(n)"; '
    "None lifts the default"
)
_DEFAULT_LIMIT_KEY = pytest.StashKey[str | int | None]()


def pytest_addoption(parser: pytest.Parser) -> None:
    description = "the cap on the bits of every spacebound run in a test with no space_limit marker"
    # Before 9.2, a union type would stop pytest from starting, even in a project that does not use spacebound.
    value_type: Any = int | float | str if pytest.version_tuple[:2] >= (9, 2) else None
    parser.addini(_MARKER_NAME, description, type=value_type, default="")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _MARKER_USAGE)
    config.stash[_DEFAULT_LIMIT_KEY] = _parse_setting(config.getini(_MARKER_NAME))


def _parse_setting(value: object) -> str | int | None:
    """Parse the configured limit. An INI file, unlike TOML, keeps any quotation marks around `value`."""
    match value:
        case str():
            expression = value.strip("\"' ")
            return None if expression in ("", "None") else expression
        case int() | float() if not isinstance(value, bool) and value >= 0 and value % 1 == 0:
            return int(value)
    raise pytest.UsageError(
        f'{_MARKER_NAME} must be a whole number of bits or an expression like "40*log(n)", not {value!r}'
    )


@pytest.fixture(autouse=True)
def _spacebound_space_limit(request: pytest.FixtureRequest) -> Iterator[None]:
    test = request.node
    declared_markers = list(test.own_markers)

    def get_limits() -> SpaceLimits:
        return _resolve_limits(_find_effective_markers(test, declared_markers), request.config)

    get_limits()  # A misused marker is an error even in a test that runs nothing.
    with apply_space_limits(get_limits):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[object], request: pytest.FixtureRequest
) -> Generator[None, object, object]:
    """Apply to a shared fixture's setup and teardown the class or module limit of every test that uses it.

    The limits do not depend on the order of the tests.
    """
    if request.scope == "function":
        return (yield)

    def get_limits() -> SpaceLimits:
        tests = (test for test in request.session.items if request.node in test.listchain())
        # `request.getfixturevalue` leaves no record in the test, so the current test is always included.
        dependent_tests = [request._pyfuncitem, *(test for test in tests if _uses_fixture(test, fixturedef))]
        markers = (
            parent.get_closest_marker(_MARKER_NAME) for parent in {test.parent for test in dependent_tests} if parent
        )
        return [limit for marker in markers for limit in _resolve_limits([marker] if marker else [], request.config)]

    # Finalizers run in reverse order, so these two enclose the fixture's teardown.
    teardown = ExitStack()
    request.addfinalizer(teardown.close)
    try:
        with apply_space_limits(get_limits):
            return (yield)
    finally:
        request.addfinalizer(lambda: teardown.enter_context(apply_space_limits(get_limits)))


def _uses_fixture(test: pytest.Item, fixturedef: pytest.FixtureDef[object]) -> bool:
    """Return whether `test` uses `fixturedef`. An overridden fixture is used only if the override requests it."""
    if isinstance(test, pytest.Function):
        for definition in reversed(test._fixtureinfo.name2fixturedefs.get(fixturedef.argname, ())):
            if definition is fixturedef or definition.argname not in definition.argnames:
                return definition is fixturedef
    return False


def _resolve_limits(markers: Sequence[pytest.Mark], config: pytest.Config) -> SpaceLimits:
    """Return the limits of `markers`, or the configured default if `markers` is empty."""
    if any(len(marker.args) != 1 or marker.kwargs for marker in markers):
        pytest.fail(f"the marker takes one argument: {_MARKER_USAGE}", pytrace=False)
    limits = [marker.args[0] for marker in markers] or [config.stash[_DEFAULT_LIMIT_KEY]]
    return [limit for limit in limits if limit is not None]


def _find_effective_markers(test: pytest.Item, declared_markers: list[pytest.Mark]) -> list[pytest.Mark]:
    """Return the closest markers: those of the parametrized case, else of the function, else of an enclosing node.

    A marker that a fixture applies at run time counts as a marker of `test` itself.
    """

    def filter_limit_markers(markers: Iterable[pytest.Mark]) -> list[pytest.Mark]:
        return [marker for marker in markers if marker.name == _MARKER_NAME]

    # pytest lists a case's markers after the function's, so its own "closest" is the wrong one.
    case_markers = filter_limit_markers(test.callspec.marks) if hasattr(test, "callspec") else []
    dynamic_markers = filter_limit_markers(
        marker for marker in test.own_markers if not any(marker is declared for declared in declared_markers)
    )
    static_markers = case_markers or filter_limit_markers(declared_markers)[:1]
    return [*static_markers, *dynamic_markers] or filter_limit_markers(test.iter_markers())[:1]
