import pytest
from support.drivers.browser import Tab, launch_chromium


@pytest.fixture(scope="module")
def shared_tab():
    with launch_chromium() as browser:
        yield Tab(browser)


@pytest.fixture
def open_trace(shared_tab, tmp_path):
    """Yield a function that opens `trace` from a file. The page must log nothing and request only its own URL."""
    path = tmp_path / "trace.html"

    def save_and_open(trace, *viewport_size):
        trace.save(path)
        return shared_tab.open_url(path.as_uri(), *viewport_size)

    yield save_and_open
    assert (shared_tab.log_messages, shared_tab.requests) == ([], [path.as_uri()])
