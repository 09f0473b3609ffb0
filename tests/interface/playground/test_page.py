"""The editor page of `spacebound play`, driven in a browser."""

import shutil
import zipfile

import pytest
from support.drivers.browser import start_playground
from support.drivers.commands import INFINITE_LOOP_PROGRAM, write_file
from support.drivers.playground import EDITOR_SELECTOR, HELPER_SOURCE, MAIN_SOURCE, open_editor, run_in_editor
from support.drivers.tracing import NESTED_CALLS_PROGRAM, OVERFLOW_PROGRAM


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("editor")


@pytest.fixture(scope="module")
def url(shared_tab, project_directory):
    write_file(project_directory, HELPER_SOURCE, "helper.sb")
    with start_playground(
        write_file(project_directory, MAIN_SOURCE, "main.sb"),
        "cycle:n=5",
        "--timeout",
        "600",
        drafts=project_directory / "drafts",
    ) as url:
        yield url


@pytest.fixture
def tab(shared_tab, url, project_directory):
    yield (tab := open_editor(shared_tab, url))
    assert tab.log_messages == [] and all(request.startswith((url, "blob:")) for request in tab.requests)
    tab.page.wait_for_function("() => !localStorage.length")
    tab.page.evaluate("sessionStorage.clear()")
    tab.page.goto("about:blank")
    shutil.rmtree(project_directory / "drafts", ignore_errors=True)
    write_file(project_directory, MAIN_SOURCE, "main.sb")


def test_claims_errors_highlighting_and_register_sizes_update_after_each_edit(tab):
    tab.page.wait_for_selector(".shown .remark.bits")
    assert tab.get_texts(".shown .remark.bits") == ["v: log(n + 1) = 3 bits"] and tab.get_texts(
        ".shown .margin .width"
    ) == ["3"]
    tab.replace_text(EDITOR_SELECTOR, "space O(1)\n" + MAIN_SOURCE)
    tab.page.wait_for_selector(".remark.refused")
    assert tab.get_texts(".refused .gutter") == ["1"] and "4" in tab.get_texts(".shown .cause .gutter")
    assert "the register `v` of `main`" in tab.get_text("#marks") and tab.page.is_visible("#verdict")
    assert "bound" in tab.get_texts("#bounds dt")
    tab.page.wait_for_selector(".shown .keyword:text-is('space')")
    tab.replace_text(EDITOR_SELECTOR, MAIN_SOURCE.replace("twice(v)", "twise(v)"))
    tab.page.wait_for_selector(".remark.error")
    assert (tab.get_texts(".error .gutter"), tab.get_texts(".underline u")) == (["4"], ["twise"])


def test_complete_result_is_shown_beside_the_editor_and_marked_when_stale(tab):
    tab.replace_text("#input-text textarea", "cycle:n=488")
    assert "edited" in tab.get_text("#result-note")
    run_in_editor(tab, MAIN_SOURCE)
    assert tab.get_texts("#whole-output .cell") == [str(2 * v) for v in range(1, 489)]
    assert all(word in tab.get_text("#summary") for word in ("measured", "proved bound", "steps"))
    tab.replace_text("#input-text textarea", "gpn:n=100,seed=1")
    tab.page.click("#run")
    tab.page.wait_for_selector("#error:has-text('no generator')")
    assert "failed" in tab.get_text("#result-note")


def test_a_trap_is_marked_at_its_line_and_stepping_opens_there(tab):
    run_in_editor(tab, OVERFLOW_PROGRAM)
    assert tab.get_texts(".line.trap .gutter") == ["4"]
    tab.page.click("#show-stepper")
    tab.page.wait_for_selector("#stepper")
    assert tab.get_texts("#source .trapped .gutter") == ["4"]


def test_editor_accepts_keys_during_a_run_and_stop_cancels_it(tab):
    tab.replace_text(EDITOR_SELECTOR, INFINITE_LOOP_PROGRAM)
    tab.page.click("#run")
    tab.page.keyboard.type("# sew?")
    tab.page.wait_for_timeout(300)
    tab.page.click("#stop")
    tab.page.wait_for_selector("#stop:disabled")
    assert tab.page.input_value(EDITOR_SELECTOR) == INFINITE_LOOP_PROGRAM + "# sew?" and tab.page.is_visible("#editor")


def test_a_step_outside_the_window_is_fetched_and_does_not_break_the_next_run(tab):
    tab.replace_text("#input-text textarea", "cycle:n=10000")
    tab.replace_text(EDITOR_SELECTOR, NESTED_CALLS_PROGRAM)
    tab.page.keyboard.press("Control+Shift+Enter")
    tab.page.wait_for_selector("#stepper")
    tab.replace_text("#step", "110,001")
    tab.page.keyboard.press("Enter")
    tab.page.wait_for_selector("#status:has-text('recorded steps start')")
    assert tab.step == 110_001
    tab.page.keyboard.press("e")
    tab.replace_text("#input-text textarea", "cycle:n=4")
    tab.page.click("#show-stepper")
    tab.page.wait_for_selector("#stepper")
    assert (tab.step, tab.get_text("#sizes")) == (0, "n = 4")


def test_newline_auto_indents_and_tab_indents_a_selection(tab):
    tab.replace_text(EDITOR_SELECTOR, "")
    tab.page.keyboard.type("def main():\nemit 1")
    tab.page.keyboard.press("Control+a")
    tab.page.keyboard.press("Tab")
    assert tab.page.input_value(EDITOR_SELECTOR) == "    def main():\n        emit 1"
    tab.page.keyboard.press("Shift+Tab")
    with tab.page.expect_download() as download:
        tab.page.click("#download")
    with zipfile.ZipFile(download.value.path()) as archive:
        assert archive.read("main/main.sb") == b"def main():\n    emit 1" and "main/helper.sb" in archive.namelist()


def test_save_detects_a_conflict_and_revert_resolves_it(tab, project_directory):
    def type_and_save(text, notice):
        tab.page.keyboard.type(text)
        tab.page.keyboard.press("Control+s")
        tab.page.wait_for_selector(f"#notice:has-text('{notice}')")
        return (project_directory / "main.sb").read_text(encoding="utf-8")

    assert type_and_save("# a\n", "Saved") == "# a\n" + MAIN_SOURCE
    write_file(project_directory, "# theirs\n", "main.sb")
    assert type_and_save("# b\n", "changed on disk") == "# theirs\n"
    tab.page.click("#revert")
    tab.page.wait_for_selector("#notice:has-text('as it is stored')")
    assert tab.page.input_value(EDITOR_SELECTOR) == "# theirs\n"
    tab.page.keyboard.press("Control+z")
    assert type_and_save("", "Saved") == "# a\n# b\n" + MAIN_SOURCE


def test_parameter_and_option_fields_accept_keys_and_enter_runs(tab):
    tab.replace_text(EDITOR_SELECTOR, "param k: 0..9\ndef main(): emit k")
    tab.replace_text("#options", "--seed 1")
    tab.replace_text("#params", "k=78")
    for key in ("ArrowLeft", "Backspace", "Enter"):
        tab.page.keyboard.press(key)
    tab.page.wait_for_selector("#whole-output .cell:text-is('8')")
    tab.page.click("#reset")
    assert (tab.page.input_value("#params"), tab.page.input_value("#options")) == ("", "")


def test_the_menus_open_a_program_and_an_input_and_back_returns(tab):
    run_in_editor(tab, "def main():\n    emit 41\n")
    tab.page.select_option("#programs", "words/add")
    tab.page.wait_for_selector("#title:has-text('words/add')")
    tab.page.select_option("#generators", "word:abba")
    assert tab.page.input_value("#input-text textarea") == "word:abba" and tab.page.is_hidden("#save")
    tab.page.go_back()
    tab.page.wait_for_selector("#whole-output:has-text('41')")
