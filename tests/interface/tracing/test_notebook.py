"""Results, proofs, states and traces as a notebook displays them."""

import networkx
import pytest
from support.drivers.commands import HIGH_DEGREE_PROGRAM, write_file
from support.drivers.tracing import OVERFLOW_PROGRAM

import spacebound

GRAPH = networkx.cycle_graph(["<script>", "b", "c", "d"])


def test_result_shows_its_measurements_and_escapes_labels(tmp_path):
    result = spacebound.run(write_file(tmp_path, HIGH_DEGREE_PROGRAM), GRAPH)
    table = result._repr_html_()
    assert f"{result.peak_bits} bits</b> measured" in table and f">{result.steps}<" in table
    assert "&lt;script&gt; b c d" in table and "<script" not in result._repr_html_()


def test_a_trap_shows_its_line(tmp_path):
    with pytest.raises(spacebound.TrapError) as error:
        spacebound.run(write_file(tmp_path, OVERFLOW_PROGRAM, "<i>.sb"), "cycle:n=9")
    html = error.value.result._repr_html_()
    assert "&lt;i&gt;.sb:4<" in html and "4 does not fit" in html and "<i>" not in html


def test_a_proof_shows_each_verdict():
    assert ">proved</b>" in spacebound.check("classic/edges")._repr_html_()
    html = spacebound.check("classic/edges", "O(1)")._repr_html_()
    assert ">not proved</b>" in html and "what can be proved is O(log(n))" in html


def test_a_state_shows_its_tape(tmp_path):
    state = spacebound.state(write_file(tmp_path, HIGH_DEGREE_PROGRAM), GRAPH, at_step=3)
    assert state.tape in state._repr_html_() and "<script" not in state._repr_html_()


def test_trace_works_inside_an_iframe(shared_tab, tmp_path):
    trace = spacebound.trace(write_file(tmp_path, HIGH_DEGREE_PROGRAM), GRAPH)
    notebook = write_file(tmp_path, f'<!doctype html><meta charset="utf-8">{trace._repr_html_()}', "notebook.html")
    tab = shared_tab.open_url(notebook.as_uri(), 850, 800)
    frame = tab.page.frame_locator("iframe")
    frame.locator("#last").click()
    assert frame.locator("#output .cell").all_text_contents() == list(GRAPH)
    assert (tab.log_messages, tab.requests) == ([], [notebook.as_uri()])
