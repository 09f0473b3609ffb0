"""Programs passed as source text, and the manual's `%%spacebound` cell in a real kernel."""

import json
import re
from pathlib import Path

import nbclient
import nbformat
import pytest

import spacebound
from spacebound.machine.ir.listing_writer import format_listing
from spacebound.testing import assert_claim
from spacebound.tracing.lexer import BUILTINS, KEYWORDS

ROOT = Path(__file__).parents[3]
PROGRAM_TEXT = "def main():\n    emit sum(degree(v) for v in vertices)  # not a .tm"


def test_a_notebook_defines_runs_and_uses_programs(tmp_path):
    (hubs_cell,) = re.findall(
        r"```text\n(.*?)```", (ROOT / "docs/how-to/edit-programs.md").read_text("utf-8"), re.DOTALL
    )
    cells = [
        "import spacebound\n%load_ext spacebound",
        hubs_cell,
        "print(spacebound.run(hubs, 'gnp:n=4,p=1').output)",
        "%%spacebound parts\nconst answer = 42",
        "%%spacebound user\nspace O(1)\nuse parts\ndef main():\n    emit answer + n",
        "print(spacebound.run(user, 'cycle:n=3', timeout=60).output)",
        "%%spacebound user\ndef main():\n    emit answer",
        "print('user' in globals())",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.NotebookClient(notebook, timeout=120, allow_errors=True).execute(cwd=tmp_path)
    load_outputs, proof_outputs, run_outputs, module_outputs, _, import_outputs, error_outputs, lookup_outputs = (
        cell.outputs for cell in notebook.cells
    )
    assert load_outputs == module_outputs == []
    assert re.search(r"(?s)<table.*O\(log\(n\)\).*proved", proof_outputs[0].data["text/html"])
    assert [outputs[0].text for outputs in (run_outputs, import_outputs, lookup_outputs)] == [
        "[1, 2, 3, 4]\n",
        "[45]\n",
        "False\n",
    ]
    assert "user.sb:3:10" in error_outputs[0].text and "Traceback" not in str(error_outputs)


def test_source_text_is_accepted_wherever_a_program_is():
    assert (
        spacebound.run(PROGRAM_TEXT, "cycle:n=5").output
        == spacebound.run(PROGRAM_TEXT, "cycle:n=5", timeout=60).output
        == [10]
    )
    assert spacebound.run("def main(): emit n", "cycle:n=5").output == [5]
    assert spacebound.state(PROGRAM_TEXT, "cycle:n=5", at_step=3).to_json()["step"] == "3"
    assert spacebound.trace(PROGRAM_TEXT, "cycle:n=5").result.output == [10]
    assert [row["program"] for row in spacebound.sweep(PROGRAM_TEXT, "cycle:n=5", jobs=1)] == ["program 1"]
    assert assert_claim(PROGRAM_TEXT, "O(log n)", allow_library=False).ok
    with pytest.raises(spacebound.SpaceboundError, match="RAM listing"):
        assert_claim(format_listing(spacebound.load_program(PROGRAM_TEXT)), "O(log n)", allow_library=False)
    with pytest.raises(spacebound.SpaceboundError, match="<program>:2:10"):
        spacebound.load_program("def main():\n    emit x\n")


def test_textmate_grammar_matches_every_lexer_keyword_and_builtin():
    grammar = json.loads((ROOT / "editors" / "vscode" / "spacebound.tmLanguage.json").read_text("utf-8"))
    rules = [rule["match"] for rule in grammar["repository"]["anywhere"]["patterns"] if "match" in rule]
    assert [
        keyword for keyword in (*KEYWORDS, *BUILTINS) if not any(re.fullmatch(rule, keyword) for rule in rules)
    ] == []
