"""A driver for headless Firefox, with the subset of Playwright's `Page` API that the tests use.

Playwright supports only its own Firefox build, so this uses Marionette, the WebDriver protocol of every Firefox.
"""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from support.drivers.commands import wait_until

_KEY_CODES = {"Control": "\ue009", "Shift": "\ue008", "\n": "\ue006"}


@contextmanager
def open_firefox_page(profile_directory):
    path = shutil.which("firefox") or shutil.which("firefox-esr")
    if path is None:
        pytest.skip("the page is not tested in Firefox: there is none on PATH")
    profile_directory.mkdir()
    (profile_directory / "user.js").write_text('user_pref("marionette.port", 0);\n', encoding="utf-8")
    port_file = profile_directory / "MarionetteActivePort"
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile_directory]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = wait_until(lambda: port_file.exists() and port_file.read_text(encoding="utf-8"))
            with (
                socket.create_connection(("127.0.0.1", int(port)), timeout=120) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield FirefoxPage(stream)
        finally:
            process.terminate()


class FirefoxPage:
    def __init__(self, stream):
        self._stream, self.keyboard = stream, self
        self._receive_message()
        self._send_command("NewSession")
        self._send_command("SetWindowRect", width=1280, height=800)

    def _receive_message(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def _send_command(self, command, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{command}", arguments]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, response = self._receive_message()
        assert error is None, error
        return response and response.get("value")

    def eval_on_selector_all(self, selector, function):
        script = f"return ({function})([...document.querySelectorAll(arguments[0])])"
        return self._send_command("ExecuteScript", script=script, args=[selector])

    def wait_for_selector(self, selector):
        find_visible_script = "nodes => nodes.find(node => node.checkVisibility({visibilityProperty: true}))"
        (element,) = wait_until(lambda: self.eval_on_selector_all(selector, find_visible_script)).values()
        return element

    def input_value(self, selector):
        return self.eval_on_selector_all(selector, "([node]) => node.value")

    def click(self, selector):
        self._send_command("ElementClick", id=self.wait_for_selector(selector))

    def _send_key_events(self, key_events):
        actions = [{"type": kind, "value": _KEY_CODES.get(key, key)} for kind, key in key_events]
        self._send_command("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def press(self, chord):
        keys = chord.split("+")
        self._send_key_events([*(("keyDown", key) for key in keys), *(("keyUp", key) for key in reversed(keys))])

    def type(self, text):
        self._send_key_events((kind, key) for key in text for kind in ("keyDown", "keyUp"))

    def goto(self, url):
        self._send_command("Navigate", url=url)

    def reload(self):
        self._send_command("Refresh")

    def go_back(self):
        self._send_command("Back")
