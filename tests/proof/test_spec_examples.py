"""The worked examples in the spec print what the spec says."""

import re
from pathlib import Path

import pytest
from support.drivers.commands import run_command


@pytest.mark.parametrize("page", ["soundness.md", "ranges.md"])
def test_the_worked_example_prints_the_documented_output(page, tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / "spec" / page).read_text(encoding="utf-8")
    source, transcript = (re.search(f"(?s)```{kind}\n(.*?)```", text)[1] for kind in ("python", "console"))
    monkeypatch.chdir(tmp_path)
    for entry in transcript.split("$ spacebound ")[1:]:
        line, *expected = entry.splitlines()
        Path(line.split()[1]).write_text(source, encoding="utf-8")
        result = run_command(*line.split())
        assert expected and set(expected) <= set((result.out + result.err).splitlines())
