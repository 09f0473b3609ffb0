"""The spec's list of trusted files matches the import graph, and unsound inference proves nothing false."""

import ast
import re
from pathlib import Path

import pytest
from support.drivers.compilation import compile_program

from spacebound.machine.ir.preconditions import build_algebra
from spacebound.machine.sizes.claims import Claim
from spacebound.machine.sizes.expressions import substitute_names
from spacebound.machine.sizes.parser import parse_size
from spacebound.machine.sizes.polynomials import make_atom, make_constant
from spacebound.proof.bound import compute_space_bound
from spacebound.proof.checker.array_invariants import run_array_houdini
from spacebound.proof.checker.claims import WITNESS_INDEX, SpaceClaim
from spacebound.proof.checker.measures import derive_call_facts
from spacebound.proof.checker.paths import ArrayInvariant, make_cell_term
from spacebound.proof.checker.prover import Backend
from spacebound.proof.checker.ranges import find_unproved_conditions

ROOT = Path(__file__).parents[2]


def collect_imports(node):
    """Yield the name of each module that an import statement under `node` may load."""
    if isinstance(node, ast.ImportFrom):
        assert not node.level, "a relative import would be missed"
        yield from (f"{node.module}{part}" for part in ("", *(f".{alias.name}" for alias in node.names)))
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from collect_imports(child)


def collect_dependencies(directory):
    visited, pending = set(), [path for path in (ROOT / directory).rglob("*.py") if path.stem != "__init__"]
    while pending:
        if (path := pending.pop()) not in visited:
            visited.add(path)
            for package, *parts in (
                name.split(".") for name in collect_imports(ast.parse(path.read_text(encoding="utf-8")))
            ):
                files = (base.joinpath(*parts).with_suffix(".py") for base in (ROOT, ROOT / "interface"))
                pending += [file for file in files if package == "spacebound" and parts and file.exists()]
    return {path.relative_to(ROOT).as_posix() for path in visited}


def test_the_spec_lists_exactly_the_trusted_files():
    section = (ROOT / "spec" / "soundness.md").read_text(encoding="utf-8").partition("## What is trusted")[2]
    listed_paths = set()
    for directory, files in re.findall(r"^\| `([\w/]+/)` \| (.*?) \|", section, re.MULTILINE):
        listed_paths |= {f"{directory}{name}.py" for name in re.findall(r"`(\w+)`", files)}
    assert listed_paths == collect_dependencies("proof/checker")


def test_the_checker_and_the_proof_package_import_only_their_layers():
    assert all(path.startswith(("proof/checker/", "machine/")) for path in collect_dependencies("proof/checker"))
    assert all(path.startswith(("proof/", "machine/")) for path in collect_dependencies("proof"))


class UnsoundInference:
    """Proposes that every value is 0, as an invariant, as a lemma and as a bound."""

    def __init__(self, prover):
        self.prover = prover

    def propose_bounds(self, term, side, point):
        return [make_constant(0)]

    def run_stages(self):
        paths = self.prover.paths
        candidates = [(loop, -make_atom(symbol)) for loop in paths.loops for symbol in paths.definition_indices]
        self.prover.run_houdini(candidates, Backend.ELIMINATION_AND_SMT)
        for array in paths.arrays.values():
            zero_clauses = [(-make_cell_term(make_atom(symbol)),) for symbol in paths.definition_indices]
            run_array_houdini(
                self.prover,
                [(loop, ArrayInvariant(clause, array.indices)) for loop in paths.loops for clause in zero_clauses],
            )
        for point in paths.points:
            for false_literal in (make_constant(-1), *(-make_atom(symbol) for symbol in paths.definition_indices)):
                self.prover.learn_lemma(false_literal, point)
                self.prover.learn_lemma(false_literal, point, via=false_literal)
        yield Backend.ELIMINATION_AND_SMT


def test_unsound_inference_proves_no_range():
    program = compile_program("def main():\n    var x: 0..3 = 0\n    for v in vertices:\n        x += 1\n")
    assert {check.instruction.location.line for check, _ in find_unproved_conditions(program, UnsoundInference)} == {4}


def test_unsound_inference_proves_no_array_invariant():
    program = compile_program("var a: array[1..2] of 0..3\ndef main():\n    for v in vertices:\n        a[1] += 1\n")
    assert {check.instruction.location.line for check, _ in find_unproved_conditions(program, UnsoundInference)} == {4}


def test_unsound_inference_bounds_no_measure():
    program = compile_program("def f(t: 0..n) decreases t:\n    if t > 0:\n        f(t - 1)\ndef main():\n    f(n)\n")
    facts = derive_call_facts(program, build_algebra(program), UnsoundInference).values()
    assert len(facts) == 2 and not any(fact.callee_measure for fact in facts)


@pytest.mark.parametrize(
    ("requirement", "fixed_names", "witness", "is_proved"),
    [
        ("k <= n", (), {"n": "m", "k": "1"}, True),
        ("n <= 100", (), {"n": "m", "k": "1"}, False),
        ("n <= 100", (), {"n": "50", "k": "1"}, False),
        ("n <= 100", (), {"n": "min(m, 50)", "k": "1"}, False),
        ("k == n", (), {"n": "m", "k": "m"}, True),
        ("k == n", ("k",), {"n": "m", "k": "m"}, False),
        ("k <= n", (), {"n": "m"}, False),
    ],
)
def test_a_witness_is_checked(requirement, fixed_names, witness, is_proved):
    program = compile_program(f"param k: 1..n\nrequire {requirement}\ndef main():\n    emit k\n")
    claim = SpaceClaim(compute_space_bound(program).stack_model, Claim(parse_size("log(n)"), fixed_names=fixed_names))
    sizes = {name: substitute_names(parse_size(text), {"m": WITNESS_INDEX}) for name, text in witness.items()}
    assert claim.is_proved(sizes) == is_proved
