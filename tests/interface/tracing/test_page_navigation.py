"""Each button and chart marker of the page navigates to its target, and the lessons' instructions work."""

from pathlib import Path

import networkx
import pytest
from support.drivers.commands import write_file
from support.drivers.tracing import NESTED_CALLS_PROGRAM

import spacebound
from spacebound.tracing import overview

LESSONS_DIRECTORY = Path(__file__).parents[3] / "docs" / "lessons"
LATE_TRAP_PROGRAM = "def main():\n    var count: 0..50000 = 0\n    while True:\n        count += 1\n"

# Patches `fillText` to append each string drawn on the graph canvas to `window.drawn`.
RECORD_CANVAS_TEXTS_SCRIPT = """() => {
    const original = CanvasRenderingContext2D.prototype.fillText;
    window.drawn = [];
    CanvasRenderingContext2D.prototype.fillText = function (...given) {
        if (this.canvas.id === "graph") drawn.push(given[0]);
        original.apply(this, given);
    };
}"""


def get_drawn_texts(tab, *keys):
    tab.page.evaluate(RECORD_CANVAS_TEXTS_SCRIPT)
    tab.press_keys(*keys)
    return set(tab.page.evaluate("drawn"))


def test_late_trap_opens_at_the_trap_and_chart_clicks_reach_the_entire_run(open_trace, tmp_path):
    trace = spacebound.trace(
        write_file(tmp_path, LATE_TRAP_PROGRAM), "cycle:n=4", steps=20_000, overview_seconds=60, timeout=None
    )
    tab, last_step = open_trace(trace), trace.result.steps
    assert tab.step == last_step > 20_000 and tab.get_texts("#source .trapped .gutter") == ["4"]
    assert (tab.press_keys("Home"), tab.get_texts(".row.trapped"), tab.press_keys("End")) == (0, [], last_step)
    tab.press_keys("w")
    box = tab.page.locator("#whole-chart").bounding_box()
    for x_fraction, y_fraction in [(0.1, 0.85), (0.5, 0.1), (0.7, 0.5), (0.985, 0.85)]:
        tab.page.mouse.click(box["x"] + x_fraction * box["width"], box["y"] + y_fraction * box["height"])
        assert tab.page.is_visible("#stepper") and abs(tab.step / last_step - x_fraction) < 0.05
        tab.press_keys("w")


@pytest.mark.parametrize(("first_label", "label_format"), [(1001, "{}"), (1, "a rather long name, number {}")])
def test_truncated_labels_stay_distinct_and_appear_in_full_on_hover(open_trace, tmp_path, first_label, label_format):
    labels = [label_format.format(first_label + i) for i in range(8)]
    text = "def main():\n    var next: array[1..n] of vertex\n    next[2] = 3\n    emit edge(1, 2)\n"
    tab = open_trace(spacebound.trace(write_file(tmp_path, text), networkx.cycle_graph(labels)))
    for texts in (get_drawn_texts(tab, "End"), get_drawn_texts(tab, "m")):
        assert len(texts) == 8 and all(any(label.endswith(text.lstrip("…")) for label in labels) for text in texts)
    tab.press_keys("m")
    tab.page.hover("#graph")
    assert any(label in tab.get_text("#pointed") for label in labels)
    assert (
        tab.page.locator("#stack .value span").nth(1).get_attribute("title")
        == f"next[2 ({labels[1]})] = 3 ({labels[2]})"
    )


def test_the_axes_of_a_large_graph_have_only_the_users_labels(open_trace, tmp_path):
    program = write_file(tmp_path, "def main():\n    emit edge(300, 400)\n")
    tab = open_trace(spacebound.trace(program, networkx.cycle_graph([f"v{i}" for i in range(1, 501)])))
    assert get_drawn_texts(tab, "End") == {"v289", "v300", "v320", "v385", "v400", "v416"}


def test_step_field_menus_breakpoint_on_a_def_line_and_reload(open_trace, tmp_path):
    tab = open_trace(spacebound.trace(write_file(tmp_path, NESTED_CALLS_PROGRAM), "cycle:n=5"))
    assert [tab.go_to_step(text) for text in ("2**5", "1.5e1", "3 * 10^1 - 2", "2**")] == [32, 15, 28, 28]
    tab.go_to_step("10**18")
    assert "The run ends at" in tab.get_text("#status")
    tab.page.focus("#file")
    assert tab.press_keys("ArrowDown") == 29
    tab.page.click("#source .row:nth-child(5) .gutter")
    assert tab.get_texts("#source .breakpoint .gutter") == ["6"] and "line 6 is set" in tab.get_text("#status")
    tab.page.click("#source .row:nth-child(4) .gutter")
    assert "No instruction" in tab.get_text("#status")
    tab.requests.clear()
    tab.page.reload()
    assert (tab.step, tab.get_texts("#source .breakpoint .gutter")) == (29, ["6"])


def test_lesson_1_shows_the_matrix(open_trace):
    tab = open_trace(spacebound.trace(LESSONS_DIRECTORY / "degree_recomputed.sb", "gnp:n=8,seed=1"))
    assert tab.get_text("#drawing") == "Drawing"
    tab.press_keys(*["ArrowRight"] * 3)
    assert "count" in tab.get_texts(".frame h3 .name")


def test_lesson_2_reuses_the_space_of_the_first_half(open_trace):
    tab = open_trace(spacebound.trace("classic/reach_savitch", "cycle:n=16", {"s": 1, "t": 9}))
    tab.press_keys("p")
    assert tab.get_texts(".frame h3 .name").count("reaches") == 5
    tab.press_keys("o", "ArrowRight")
    assert tab.get_text("#bits") == "168 bits"


def test_lesson_3_opens_on_its_own_file_and_reaches_every_emission(open_trace, monkeypatch):
    monkeypatch.setattr(overview, "SAMPLE_COUNT", 1)
    run_arguments = (
        LESSONS_DIRECTORY / "classroom.sb",
        spacebound.generate("planted:n=33,k=20,seed=1"),
        {"k": 20, "T": 2},
    )
    trace = spacebound.trace(*run_arguments, steps=5000, overview_seconds=60, timeout=None)
    tab = open_trace(trace)
    tab.page.click("#source .row:has-text('return 4 * hits >= 3 * size') .gutter")
    tab.press_keys("c")
    assert "return 4 * hits" in tab.get_text("#source .current")
    steps = [tab.press_keys("]") for _ in range(20)]
    assert tab.get_texts("#output .cell") == [str(v) for v in trace.result.output] and "20 of 20" in tab.get_text(
        "#status"
    )
    assert [len(spacebound.state(*run_arguments, at_step=steps[11] - offset).output) for offset in (1, 0)] == [11, 12]
    assert (tab.press_keys("]"), tab.press_keys("[")) == (steps[19], steps[18])
    tab.page.click("#output .cell:nth-child(3)")
    assert tab.step == steps[2]
