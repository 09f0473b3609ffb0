"""Typed text survives reload, Back and undo in each browser, and a second tab, a second server and a restart."""

import threading
from contextlib import closing, contextmanager

import pytest
from support.drivers.browser import start_playground
from support.drivers.commands import write_file
from support.drivers.firefox import open_firefox_page
from support.drivers.playground import CURRENT_RESULT_SELECTOR, EDITOR_SELECTOR, HELPER_SOURCE, MAIN_SOURCE

from spacebound.cli.play import parse_options
from spacebound.playground.projects import STARTER_PROGRAM, open_project
from spacebound.playground.server import PlayServer
from spacebound.playground.workspace import Workspace


@pytest.fixture(params=["chromium", "firefox"])
def page(request, tmp_path):
    if request.param == "chromium":
        yield request.getfixturevalue("shared_tab").page
    else:
        with open_firefox_page(tmp_path / "profile") as page:
            yield page


@pytest.fixture
def url(tmp_path):
    write_file(tmp_path, HELPER_SOURCE, "helper.sb")
    with start_playground(write_file(tmp_path, MAIN_SOURCE, "main.sb"), "cycle:n=5", "--timeout", "600") as url:
        yield url


def test_edits_survive_undo_reload_and_back_and_the_displayed_text_is_run(page, url, tmp_path):
    def get_texts(selector):
        return page.eval_on_selector_all(selector, "nodes => nodes.map(node => node.textContent)")

    def select_file(tab_number):
        page.click(f"#files button:nth-child({tab_number})")
        return page.input_value(EDITOR_SELECTOR)

    def replace_text(selector, text):
        page.click(selector)
        page.keyboard.press("Control+a")
        page.keyboard.type(text)

    def press_shortcuts(*shortcuts):
        for shortcut in shortcuts:
            page.keyboard.press(shortcut)
        return page.input_value(EDITOR_SELECTOR)

    page.goto(url)
    page.wait_for_selector(CURRENT_RESULT_SELECTOR)
    page.keyboard.type("#\n")
    assert (select_file(2), press_shortcuts("Control+z")) == (HELPER_SOURCE, HELPER_SOURCE)
    assert (select_file(1), press_shortcuts("Control+z", "Control+z")) == ("#\n" + MAIN_SOURCE, MAIN_SOURCE)
    assert press_shortcuts("Control+Shift+z", "Control+y") == "#\n" + MAIN_SOURCE

    select_file(2)
    replace_text("#input-text textarea", "a b\nb c")
    replace_text("#options", "--seed 3")
    replace_text(EDITOR_SELECTOR, edited := "def twice(x: 0..n) -> 0..n + 9: return x + 1")
    page.reload()
    page.wait_for_selector(CURRENT_RESULT_SELECTOR)
    assert (page.input_value(EDITOR_SELECTOR), get_texts("#whole-output .cell")) == (edited, ["2", "3", "4"])
    assert page.input_value("#options") == "--seed 3"

    page.click(EDITOR_SELECTOR)
    page.keyboard.type(" + 1")
    page.goto(write_file(tmp_path, "<p>Elsewhere", "elsewhere.html").as_uri())
    page.go_back()
    page.wait_for_selector(EDITOR_SELECTOR)
    page.click("#run")
    page.wait_for_selector(CURRENT_RESULT_SELECTOR)
    assert (page.input_value(EDITOR_SELECTOR), get_texts("#whole-output .cell")) == (f"{edited} + 1", ["3", "4", "5"])
    assert select_file(1) == "#\n" + MAIN_SOURCE

    page.click("#show-stepper")
    page.click("#source .row:nth-child(5) .gutter")
    page.keyboard.type("cc")
    step = page.input_value("#step")
    page.reload()
    page.wait_for_selector("#stepper")
    assert (page.input_value("#step"), get_texts("#source .breakpoint .gutter")) == (step, ["5"]) and step != "0"


@pytest.fixture
def create_page(shared_tab, tmp_path, monkeypatch):
    """Yield a page factory. Its pages share a browser profile, like the tabs of one window."""
    monkeypatch.setenv("SPACEBOUND_DRAFTS", str(tmp_path))
    errors = []
    with closing(shared_tab.page.context.browser.new_context()) as context:
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page
    assert errors == []


@contextmanager
def start_server(program=None, source=None):
    """Yield the URL of a server without `run` and `check` handlers, so that no worker process compiles anything."""
    with (
        closing(Workspace(open_project(program, source), parse_options, 60)) as workspace,
        PlayServer(workspace, 0) as server,
    ):
        del workspace.handlers["run"], workspace.handlers["check"]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.url
        finally:
            server.shutdown()


def load_page(page, url):
    page.goto(url)
    page.wait_for_selector(EDITOR_SELECTOR)
    return page


def type_and_store(page, selector, text):
    page.focus(selector)
    page.keyboard.type(text)
    page.wait_for_function("() => !localStorage.length")


def wait_for_prefix(page, selector, prefix):
    script = "([selector, prefix]) => document.querySelector(selector)?.value.startsWith(prefix)"
    page.wait_for_function(script, arg=[selector, prefix])


def test_two_menu_entries_for_one_program_share_its_edits(create_page):
    with start_server("classic/reach_bfs.sb", "cycle:n=4") as url:
        page = load_page(create_page(), url)
        original = page.input_value(EDITOR_SELECTOR)
        page.select_option("#programs", "classic/reach_bfs")
        wait_for_prefix(page, "#input-text textarea", "gnp")
        type_and_store(page, EDITOR_SELECTOR, "#c")
        page.go_back()
        wait_for_prefix(page, "#input-text textarea", "cycle")
        type_and_store(page, "#params", "s=2")
        page.reload()
        assert (page.input_value(EDITOR_SELECTOR), page.input_value("#params")) == ("#c" + original, "s=2")
        assert page.text_content("#conflicts") == ""


def test_two_servers_preserve_all_edits_and_both_sides_of_a_conflict(create_page):
    with start_server() as first_url, start_server() as second_url:
        first, second = load_page(create_page(), first_url), load_page(create_page(), second_url)
        type_and_store(first, EDITOR_SELECTOR, "#a")
        type_and_store(second, "#options", "--x")
        first.reload()
        assert (first.input_value(EDITOR_SELECTOR), first.input_value("#options")) == ("#a" + STARTER_PROGRAM, "--x")

        type_and_store(second, EDITOR_SELECTOR, "#b")
        first.reload()
        assert first.input_value(EDITOR_SELECTOR) == "#a" + STARTER_PROGRAM
        for expected in ("#a", "#b", "#a"):
            second.click("#conflicts .show")
            assert second.input_value(EDITOR_SELECTOR) == expected + STARTER_PROGRAM
        second.click("#conflicts .discard")
        second.press(EDITOR_SELECTOR, "ControlOrMeta+Home")
        type_and_store(second, EDITOR_SELECTOR, "#c")

        first.evaluate("dispatchEvent(new Event('focus'))")
        wait_for_prefix(first, EDITOR_SELECTOR, "#c#a")
        first.wait_for_selector("#conflicts p", state="detached")


def test_text_typed_while_the_server_is_down_is_restored_after_restart(create_page):
    with start_server() as url:
        closed_page, open_page = load_page(create_page(), url), load_page(create_page(), url)
        type_and_store(closed_page, EDITOR_SELECTOR, "#up")
    closed_page.keyboard.type(" down")
    closed_page.wait_for_selector("#notice:has-text('does not answer')")
    closed_page.close()
    open_page.type("#params", "k=1")
    open_page.wait_for_selector("#notice:has-text('does not answer')")
    with start_server() as url:
        open_page.wait_for_selector("#notice", state="hidden")
        page = load_page(open_page, url)
        assert (page.input_value(EDITOR_SELECTOR), page.input_value("#params")) == ("#up down" + STARTER_PROGRAM, "k=1")
        assert "unsaved edits" in page.text_content("#notice") and page.text_content("#conflicts") == ""
