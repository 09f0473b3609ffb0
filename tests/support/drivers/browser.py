"""Drivers for pages in headless Chromium, and for `spacebound play` in a subprocess."""

import json
import os
import re
import shutil
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import pytest
from support.drivers.commands import start_command

# The headless shell is the same engine without the browser's user interface, and takes less processor time.
_EXECUTABLES = ["chromium-headless-shell", "chromium", "chromium-browser"]
_NO_NETWORK_FLAGS = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def launch_chromium():
    path = next(filter(None, map(shutil.which, _EXECUTABLES)), None)
    if path is None:
        pytest.skip("the page is not tested: there is no chromium on PATH")
    from playwright.sync_api import sync_playwright  # noqa: PLC0415 - Server tests run without Playwright.

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_NO_NETWORK_FLAGS)


class Tab:
    """A page that records its requests and log messages."""

    def __init__(self, browser):
        self.page = page = browser.new_page()
        page.set_default_timeout(120_000)
        self.log_messages, self.requests = [], []
        page.on("console", lambda message: self.log_messages.append(message.text))
        page.on("pageerror", lambda error: self.log_messages.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("dialog", self._accept_dialog)

    def _accept_dialog(self, dialog):
        if dialog.type != "beforeunload":
            self.log_messages.append(dialog.message)
        dialog.accept()

    def open_url(self, url, width=1280, height=720):
        self.log_messages.clear()
        self.requests.clear()
        self.page.set_viewport_size({"width": width, "height": height})
        self.page.mouse.move(0, 0)
        self.page.goto(url)
        return self

    def get_text(self, selector):
        return self.page.text_content(selector)

    def get_texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    @property
    def step(self):
        return int(self.page.input_value("#step").replace(",", ""))

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self.step

    def replace_text(self, selector, text):
        """Replace a field's text. A key press takes 30 ms, so all but the first 3 characters are inserted at once."""
        self.page.focus(selector)
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.press("Backspace")
        self.page.keyboard.type(text[:3])
        if text[3:]:
            self.page.keyboard.insert_text(text[3:])
        assert self.page.input_value(selector) == text

    def go_to_step(self, step):
        self.replace_text("#step", str(step))
        return self.press_keys("Enter")


def send_request(url, method="POST", path="/run", body=None, **headers):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=120)
    connection.request(
        method, urlsplit(url).path.rstrip("/") + path, body, {"Content-Type": "application/json", **headers}
    )
    response = connection.getresponse()
    status_and_body = response.status, response.read().decode()
    connection.close()
    return status_and_body


def post_action(url, action, **request):
    """POST `action` for the program that `play` was started with, and return the decoded JSON response."""
    status, body = send_request(url, path=f"/{action}", body=json.dumps({"program": "", **request}))
    assert status == 200
    return json.loads(body)


@contextmanager
def start_playground(*arguments, drafts=None, **options):
    """Start `spacebound play` and yield its URL. On exit, assert that it wrote nothing to stderr.

    Autosaves go to `drafts` or a temporary directory, never to the user's.
    """
    with (
        TemporaryDirectory() as temporary_directory,
        start_command(
            "play",
            *arguments,
            "--no-browser",
            env=os.environ | {"SPACEBOUND_DRAFTS": str(drafts or temporary_directory)},
            **options,
        ) as server,
    ):
        try:
            url_match = re.search(r"http://\S+", server.stdout.readline())
            assert url_match, server.stderr.read()
            yield url_match[0]
        finally:
            server.terminate()
        assert server.communicate(timeout=60)[1] == ""
        assert server.returncode == 0 or sys.platform == "win32"  # On Windows, `terminate` kills.
