"""The page displays the same values as `spacebound state`. `open_trace` also checks for errors and requests."""

import random

import networkx
import pytest
from support.drivers.commands import COUNTDOWN_PROGRAM, HIGH_DEGREE_PROGRAM, write_file
from support.drivers.tracing import ALL_FEATURES_PROGRAM, CLIQUE_RECOVERY_ARGUMENTS, OVERFLOW_PROGRAM

import spacebound
from spacebound.machine.ir.listing_writer import format_listing

REGISTER_TEXTS_SCRIPT = "nodes => nodes.map(node => [...node.children].map(part => part.textContent))"
HTML_INJECTION_LABELS = ["<script>alert(1)</script>", "</script><img src=x>", "<!--", "a&amp;b $data"]


def assert_page_shows_state(tab, state):
    assert tab.step == state.step
    assert "".join(tab.get_texts("#tape .bits")) == state.tape
    assert tab.get_text("#bits") == f"{state.bits:,} bits"
    expected = [["pc", str(state.program_counter), str(state.address_bits)]]
    expected += [[register.name, str(register), str(register.bits)] for register in state.globals]
    for frame in reversed(state.frames):
        expected += [["ret", str(frame.return_address), str(state.address_bits)]] * (frame.return_address is not None)
        expected += [[register.name, str(register), str(register.bits)] for register in frame.registers]
    assert tab.page.eval_on_selector_all(".register", REGISTER_TEXTS_SCRIPT) == expected
    assert tab.get_texts("#listing .current .words") == [state.instruction] * (state.status != "halted")
    assert tab.get_texts("#source .current .gutter") == [str(state.frames[-1].line)] * (state.status != "halted")
    assert tab.get_texts("#output .cell") == [str(value) for value in state.output]
    assert tab.get_text("#output-length").startswith(f"{len(state.output):,} value")


@pytest.mark.parametrize("first_step", [0, 61])
def test_page_matches_the_state_at_steps_in_any_order(open_trace, tmp_path, first_step):
    run_arguments = write_file(tmp_path, ALL_FEATURES_PROGRAM), spacebound.generate("gnp:n=7,seed=2")
    trace = spacebound.trace(*run_arguments, from_step=first_step, seed=5, overview_seconds=0)
    tab, last_step = open_trace(trace), trace.result.steps
    for step in [*random.Random(first_step).sample(range(first_step, last_step), 6), last_step, first_step]:
        tab.go_to_step(step)
        assert_page_shows_state(
            tab, state := spacebound.state(*run_arguments, at_step=step, seed=5, engine="reference")
        )
        assert tab.get_text("#spent").startswith(f"{sum(state.queries.values())} quer")
        assert not state.coins_read or f" {state.coins_read} coin" in tab.get_text("#spent")


def test_multidimensional_array_is_shown_by_rows(open_trace, tmp_path):
    source = "def main():\n    var m: array[1..2, 0..1, -1..1] of 0..9\n    m[2, 0, 1] = 7\n"
    run_arguments = write_file(tmp_path, source), spacebound.generate("cycle:n=3")
    tab = open_trace(spacebound.trace(*run_arguments, overview_seconds=0))
    tab.go_to_step(2)
    assert_page_shows_state(tab, spacebound.state(*run_arguments, at_step=2))
    assert "set m[2, 0, 1] to 7" in tab.get_text("#status")


def test_a_window_at_step_ten_to_the_eighteenth(open_trace):
    program, spec, params = CLIQUE_RECOVERY_ARGUMENTS
    run_arguments = program, spacebound.generate(spec), params
    trace = spacebound.trace(*run_arguments, from_step="10**18", steps=2000, overview_seconds=0)
    tab = open_trace(trace)
    for step in (10**18 + 1999, 10**18 + 7):
        tab.go_to_step(step)
        assert_page_shows_state(tab, spacebound.state(*run_arguments, at_step=step))
    assert tab.press_keys("p") == trace.result.peak_step
    assert_page_shows_state(tab, spacebound.state(*run_arguments, at_step=trace.result.peak_step))
    assert tab.get_text("#bits") == f"{trace.result.peak_bits} bits"
    tab.go_to_step(10**17)
    assert f"--from-step {10**17}" in tab.get_text("#status")
    tab.press_keys("w")
    assert tab.get_texts("#left-out li") == list(trace.left_out)


@pytest.mark.parametrize("n", [9, 100])
def test_queried_matrix_entry_is_highlighted_and_matches_the_graph(open_trace, tmp_path, n):
    """The canvas has one red square, whose center pixel is dark if and only if the edge exists."""
    center_pixel_script = """canvas => {
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        const {data, width} = copy.getImageData(0, 0, canvas.width, canvas.height);
        const red = [];
        for (let i = 20 * width; i < data.length / 4; i++) {
            if (i % width > 30 && data[4 * i] == 0xc2 && data[4 * i + 1] == 0x2a) red.push(i);
        }
        const centre = (all) => Math.round((Math.min(...all) + Math.max(...all)) / 2);
        return data[4 * (centre(red.map(i => Math.floor(i / width))) * width + centre(red.map(i => i % width)))];
    }"""
    graph = spacebound.generate(f"gnp:n={n},p=0.8,seed=1")
    program = write_file(tmp_path, "def main():\n    for v in n - 5..n:\n        let there = edge(n - 3, v)\n")
    tab = open_trace(spacebound.trace(program, graph))
    tab.page.click("#source .row:nth-child(3) .gutter")
    for v in range(n - 5, n + 1):
        tab.press_keys("c", "ArrowRight")
        has_edge = graph.input.has_edge(n - 3, v)
        assert tab.get_text("#reading") == f"edge({n - 3}, {v}) = {int(has_edge)}"
        assert (tab.page.eval_on_selector("#graph", center_pixel_script) < 200) == has_edge


def test_labels_and_source_are_html_escaped(open_trace, tmp_path):
    comment = "# </script><script>alert(2)</script>"
    program = write_file(tmp_path, f"{HIGH_DEGREE_PROGRAM}{comment}\n", "<img src=y>.sb")
    tab = open_trace(spacebound.trace(program, networkx.cycle_graph(HTML_INJECTION_LABELS)))
    tab.press_keys("End")
    assert tab.get_texts("#output .cell") == HTML_INJECTION_LABELS
    assert tab.get_texts("#source .words")[-1] == comment
    assert tab.get_text("#title") == str(program) and tab.page.title().startswith(str(program))
    assert (tab.page.locator("script").count(), tab.page.locator("img").count()) == (2, 0)


def test_a_trap_is_shown_at_its_line(open_trace, tmp_path):
    run_arguments = write_file(tmp_path, OVERFLOW_PROGRAM), "cycle:n=9"
    tab = open_trace(spacebound.trace(*run_arguments))
    tab.press_keys("End")
    assert_page_shows_state(tab, spacebound.state(*run_arguments, at_step=10**6))
    assert "4 does not fit `count`" in tab.get_text("#status")


def test_deep_stack_and_long_array_are_truncated_with_their_bits_counted(open_trace, tmp_path):
    program = write_file(tmp_path, COUNTDOWN_PROGRAM.replace("1..3]", "1..10**5]"))
    trace = spacebound.trace(program, "cycle:n=4", {"depth": 3000})
    tab = open_trace(trace)
    tab.press_keys("p")

    def sum_bits(selector):
        return sum(
            int(text.split()[-3 if "more bit" in text else -2].replace(",", "")) for text in tab.get_texts(selector)
        )

    assert sum_bits("#stack .total, #stack .empty") == trace.result.peak_bits
    assert len("".join(tab.get_texts("#tape .bits"))) + sum_bits("#tape .aside") == trace.result.peak_bits


def test_a_listing_without_its_source_can_be_stepped_through(open_trace, tmp_path):
    program = write_file(tmp_path, format_listing(spacebound.load_program("classic/edges")), "edges.ram")
    tab = open_trace(spacebound.trace(program, "cycle:n=4"))
    assert tab.press_keys("ArrowDown", "ArrowDown") == 2 and "without its source" in tab.get_text("#source")


def test_branch_that_accepts_at_call_depth_two_is_shown(open_trace, tmp_path):
    text = "def g(x: 1..5):\n    if x == 3: accept\ndef f():\n    g(guess(1..5))\ndef main():\n    f()\n"
    run_arguments = write_file(tmp_path, text), spacebound.generate("cycle:n=3")
    trace = spacebound.trace(*run_arguments)
    tab, last_step = open_trace(trace), trace.result.steps
    for step, expected_status in (
        (last_step, "halted and accepted"),
        (last_step - 1, ""),
        (last_step, ""),
        (2, "guessed 3"),
    ):
        tab.go_to_step(step)
        assert_page_shows_state(tab, spacebound.state(*run_arguments, at_step=step, engine="reference"))
        assert expected_status in tab.get_text("#status")
