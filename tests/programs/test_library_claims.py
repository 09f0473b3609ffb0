"""Each program outside cluster/ proves its claims and ranges, and the manual's table lists the whole library."""

from pathlib import Path

import pytest

from spacebound.api.library import list_program_names, load_library_header
from spacebound.testing import assert_claim

PROGRAMS_WITH_INPUT_ASSERTS = ("words/add", "words/multiply", "words/tqbf")


@pytest.mark.parametrize("name", [name for name in list_program_names() if not name.startswith("cluster/")])
def test_claims_and_ranges_are_proved(name):
    allow = ["assert"] if name in PROGRAMS_WITH_INPUT_ASSERTS else []
    assert bool(assert_claim(name, allow=[*allow, "guess", "catalyst"]).unproved_asserts) == bool(allow)


@pytest.mark.parametrize("name", list_program_names())
def test_the_manual_has_a_row_with_its_claims(name):
    lines = (Path(__file__).parents[2] / "docs/reference/library.md").read_text(encoding="utf-8").splitlines()
    row, program = next(line for line in lines if line.startswith(f"| `{name}` |")), load_library_header(name)
    assert program.doc and all(f"`{claim}`" in row for claim in program.claims)
