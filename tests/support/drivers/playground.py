"""Helpers for the editor of `spacebound play`, and a test program with one module."""

MAIN_SOURCE = "use helper\ndef main():\n    for v in vertices:\n        emit twice(v)\n"
HELPER_SOURCE = "def twice(x: 0..n) -> 0..2 * n:\n    return 2 * x\n"

EDITOR_SELECTOR = "#program-text .shown textarea"
CURRENT_RESULT_SELECTOR = "#result-pane:not(.stale) #result"


def open_editor(tab, url):
    tab.open_url(url).page.wait_for_selector(CURRENT_RESULT_SELECTOR)
    return tab


def run_in_editor(tab, program):
    tab.replace_text(EDITOR_SELECTOR, program)
    tab.page.keyboard.press("Control+Enter")
    tab.page.wait_for_selector(CURRENT_RESULT_SELECTOR)
