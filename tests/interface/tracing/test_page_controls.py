"""Each control of the page, by key and by button, and the layout at projector resolutions."""

import pytest
from support.drivers.commands import write_file
from support.drivers.tracing import NESTED_CALLS_PROGRAM

import spacebound


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return spacebound.trace(write_file(tmp_path_factory.mktemp("nested"), NESTED_CALLS_PROGRAM), "cycle:n=5")


@pytest.fixture(params=["key", "button"])
def activate_control(request, open_trace, trace):
    """Return a function that presses `key` or clicks `button`, and returns the resulting line and frame count."""
    tab = open_trace(trace)

    def press_or_click(key, button):
        tab.press_keys(key) if request.param == "key" else tab.page.click(f"#{button}")
        lines = tab.get_texts("#source .current .gutter")
        return int(lines[0]) if lines else None, tab.page.locator(".frame").count() - 1

    press_or_click.tab = tab
    return press_or_click


def test_stepping_by_line_and_by_instruction(activate_control):
    lines = [activate_control("ArrowRight", "line") for _ in range(8)]
    assert lines == [(11, 1), (12, 1), (6, 2), (2, 3), (3, 3), (7, 2), (13, 1), (11, 1)]
    assert [activate_control("ArrowLeft", "line-back") for _ in range(8)] == [*lines[-2::-1], (10, 1)]
    for expected, key, button in [(0, "ArrowUp", "instruction-back"), (1, "ArrowDown", "instruction")]:
        activate_control(key, button)
        assert activate_control.tab.step == expected
    activate_control("ArrowUp", "instruction-back")
    assert activate_control.tab.step == 0


def test_step_over_step_out_and_jumps_to_the_peak_start_and_end(activate_control, trace):
    assert [activate_control("n", "over") for _ in range(3)] == [(11, 1), (12, 1), (13, 1)]
    assert activate_control("p", "peak") == (2, 3) and activate_control.tab.step == trace.result.peak_step
    assert [activate_control("o", "out") for _ in range(2)] == [(7, 2), (13, 1)]
    assert activate_control("End", "last") == (None, 1) and activate_control.tab.step == trace.result.steps
    assert "halted" in activate_control.tab.get_text("#status")
    assert activate_control("Home", "first") == (10, 1)


def test_breakpoints_stop_in_both_directions_until_cleared(activate_control, trace):
    tab, steps = activate_control.tab, []
    tab.page.click("#source .row:nth-child(3) .gutter")
    for _ in range(5):
        assert activate_control("c", "continue") == (3, 3)
        steps.append(tab.step)
    assert len(set(steps)) == 5
    assert activate_control("r", "continue-back") == (3, 3) and tab.step == steps[-2]
    tab.press_keys("b")
    activate_control("c", "continue")
    assert tab.step == trace.result.steps


def test_play_runs_to_a_breakpoint_then_to_the_end(activate_control, trace):
    tab = activate_control.tab
    tab.press_keys(*"+" * 8)
    assert tab.get_text("#speed-text") == "2,000 steps/s"
    tab.page.click("#source .row:nth-child(14) .gutter")
    for line in ("14", None):
        activate_control(" ", "play")
        tab.page.wait_for_selector("#source .current.breakpoint" if line else "#status:has-text('halted')")
        assert tab.get_text("#play") == "Play"
    assert tab.step == trace.result.steps


def test_play_can_be_paused(open_trace, trace):
    tab = open_trace(trace)
    tab.press_keys("-", "-", " ")
    assert tab.get_text("#play") == "Pause"
    paused_step = tab.press_keys(" ")
    tab.page.wait_for_timeout(1200)
    assert (tab.get_text("#play"), tab.step) == ("Play", paused_step)


def test_hover_links_a_source_line_and_its_instructions(open_trace, trace):
    tab = open_trace(trace)
    tab.page.hover("#source .row:nth-child(2) .words")
    assert tab.get_texts("#listing .linked .words") == ["degree d, v"]
    tab.page.hover("#listing .row:has-text('emit')")
    assert tab.get_texts("#source .linked .gutter") == ["14"]


def test_clicking_a_chart_jumps_to_its_step(open_trace, trace):
    tab = open_trace(trace)
    tab.page.click("#chart")
    assert 0.4 < tab.step / trace.result.steps < 0.6
    tab.press_keys("Home", "z")
    tab.page.click("#chart")
    assert 0 < tab.step / trace.result.steps < 0.2
    tab.press_keys("w")
    assert tab.get_texts("#calls td:first-child") == ["main", "outer", "inner"]
    tab.page.click("#whole-chart")
    assert tab.page.is_visible("#stepper") and 0.4 < tab.step / trace.result.steps < 0.6


@pytest.mark.parametrize("viewport_size", [(1280, 720), (1920, 1080), (1024, 768)])
def test_layout_does_not_overflow_at_projector_resolutions(open_trace, viewport_size):
    tab = open_trace(spacebound.trace("classic/reach_savitch", "cycle:n=8", {"s": 1, "t": 5}), *viewport_size)
    tab.press_keys("p")
    overflow_script = (
        "nodes => nodes.filter(n => n.scrollHeight > n.clientHeight + 1 || n.scrollWidth > n.clientWidth + 1)"
    )
    assert tab.page.eval_on_selector_all("html, header, #stack, #tape", f"{overflow_script}.map(n => n.id)") == []
