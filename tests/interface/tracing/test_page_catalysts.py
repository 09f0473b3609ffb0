"""The page shows a catalyst beside the stack, and excludes it from the work tape."""

from support.drivers.engines import compile_sb

import spacebound

UNRESTORED_CATALYST_PROGRAM = """catalytic R: array[1..3] of 0..9
var total: 0..30

def main():
    for i in 1..3:
        total += R[i]
        R[i] = (R[i] + 1) % 10
"""


def test_page_shows_the_catalyst_state_at_each_step(open_trace):
    program = compile_sb(UNRESTORED_CATALYST_PROGRAM)
    trace = spacebound.trace(program, "cycle:n=3")
    tab = open_trace(trace)
    assert trace.result.trap.kind == "catalyst"
    for step in range(trace.result.steps + 1):
        tab.go_to_step(step)
        state = spacebound.state(program, "cycle:n=3", at_step=step, engine="reference")
        assert f"R {state.catalysts[0]}" in tab.get_text("#stack") and "more frame" not in tab.get_text("#stack")
        assert "".join(tab.get_texts("#tape .bits")) == state.tape
