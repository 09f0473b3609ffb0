import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"
EXAMPLES = {
    f"{page}-{number}": code
    for page in ("reference/python.md", "how-to/run-a-sweep.md")
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL), 1)
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_manual_s_python_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[example], {})
