"""Rendering report rows as text and as HTML."""

import html
import pickle
import re

import pytest
from support.drivers.commands import COUNTDOWN_PROGRAM, write_file
from support.drivers.tracing import OVERFLOW_PROGRAM

import spacebound
from spacebound.api.results.rows import ReportRow, SourceExcerpt, SpaceUsage, StyledLine, render_html, render_text


def remove_whitespace(text):
    return "".join(text.split())


def test_the_text_of_each_kind_of_line():
    rows = [
        ReportRow(
            "space",
            [StyledLine("strong", "12 bits", suffix=" in all"), SpaceUsage(5, "pc"), SpaceUsage(7, "u", indented=True)],
        ),
        ReportRow("empty", []),
        ReportRow("trap", ["here", SourceExcerpt("x  =  1")]),
    ]
    assert render_text(rows).splitlines() == [
        "space       12 bits in all",
        "         5  pc",
        "         7      u",
        "trap        here",
        "                x  =  1",
    ]
    assert "empty" not in render_html(rows)


@pytest.mark.parametrize(
    "make_line",
    [str, SourceExcerpt, lambda text: SpaceUsage(1, text), lambda text: StyledLine("good", text, text, text)],
)
def test_user_text_is_escaped(make_line):
    rows = [ReportRow("name", [make_line('"><script>\x1b[2J{0}')])]
    assert (
        "<script" not in render_html(rows) and '""' not in render_html(rows) and "&lt;script&gt;" in render_html(rows)
    )
    assert "\x1b" not in render_text(rows) + render_html(rows)


def test_the_html_report_contains_the_whole_text_report(tmp_path):
    with pytest.raises(spacebound.TrapError) as raised:
        spacebound.run(write_file(tmp_path, OVERFLOW_PROGRAM), "cycle:n=9")
    recursive_arguments = write_file(tmp_path, COUNTDOWN_PROGRAM, "deep.sb"), "cycle:n=4", {"depth": 50}
    checks = spacebound.check("classic/reach_savitch"), spacebound.check("classic/edges", "O(1)", n=100)
    for result in (
        raised.value.result,
        spacebound.run(*recursive_arguments),
        spacebound.state(*recursive_arguments, at_step=150),
        *checks,
    ):
        without_bars = re.sub(r"<div.*?</div>", "", result._repr_html_())
        assert remove_whitespace(str(result)) in remove_whitespace(html.unescape(re.sub(r"<.*?>", "", without_bars)))
        assert pickle.loads(pickle.dumps(result)) == result
