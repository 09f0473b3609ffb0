"""The README's program, commands, test, peak space and links are correct."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()


def test_the_first_program_runs_with_the_documented_peak_space(tmp_path):
    program, test = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    (tmp_path / "hubs.sb").write_text(program)
    (tmp_path / "test_hubs.py").write_text(test)
    commands = [shlex.split(line, comments=True) for line in re.findall(r"^spacebound .*", README, re.MULTILINE)]
    assert [command[1] for command in commands] == ["run", "check", "trace"]
    run_process, *_ = (
        subprocess.run([sys.executable, "-m", *command], cwd=tmp_path, capture_output=True, text=True, check=True)
        for command in [*commands, ["pytest", "test_hubs.py"]]
    )
    assert re.search(r"`(peak space .*?)`", README)[1] in run_process.stderr


def find_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_valid_link(page, path, anchor):
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in find_anchors(target))


def test_every_link_between_pages_leads_to_a_file_and_heading():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("spec/**/*.md")]
    links = [
        (page, path, anchor)
        for page in pages
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 20
    assert [link for link in links if not is_valid_link(*link)] == []
