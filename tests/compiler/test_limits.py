"""A program within the documented limits compiles; one that exceeds them gets a `CompileError`."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.drivers.compilation import compile_and_run, compile_program

import spacebound
from spacebound.compiler.errors import CompileError
from spacebound.machine.sizes.algebra import Algebra
from spacebound.machine.sizes.expressions import evaluate_size, log
from spacebound.machine.sizes.parser import parse_size
from spacebound.machine.sizes.polynomials import count_nodes


def build_main(*lines):
    return "def main():\n" + "".join(f"    {line}\n" for line in lines)


NESTED_PROGRAMS = {
    "brackets": lambda depth: build_main(f"emit {'(' * (depth // 2)}6{')' * (depth // 2)}"),
    "a sum": lambda depth: build_main("emit n" + " + 0" * depth),
    "signs": lambda depth: build_main(f"emit {'-' * depth}n"),
    "choices": lambda depth: build_main(f"emit {'0 if n < 0 else ' * depth}n"),
    "clauses": lambda depth: build_main(f"emit n * any(1 {'for v in vertices ' * (depth - 4)})"),
    "calls": lambda depth: build_main(f"emit {'abs(' * (depth // 2)}n{')' * (depth // 2)}"),
    "blocks": lambda depth: build_main(
        *(f"{' ' * i}for _ in 1..1:" for i in range(depth // 2)), " " * depth + "emit n"
    ),
}


@pytest.mark.parametrize("kind", NESTED_PROGRAMS)
def test_nesting_depth_is_limited(kind):
    assert compile_and_run(NESTED_PROGRAMS[kind](90)).outcome.output == [6]
    with pytest.raises(CompileError, match="more than 100 levels"):
        compile_program(NESTED_PROGRAMS[kind](1200))


OVERSIZED_PROGRAMS = {
    "500,000 characters": "#" * 500_001,
    "20,000 names": "def main():\n" + "    emit 1\n" * 7000,
    "4,300 digits": build_main("emit " + "9" * 4301),
    "16,384 bits": build_main("emit 0x" + "f" * 4097),
    "more than 100 values": build_main(f"emit max({'n, ' * 101})"),
    "more than 280 terms": f"const a = n{' + n' * 80}\n" + build_main("var x: 0..a + a"),
    "more than 240 terms": build_main("let a0 = n + 3", *(f"let a{i + 1} = a{i} ** a{i}" for i in range(20))),
}


@pytest.mark.parametrize("expected_message", OVERSIZED_PROGRAMS)
def test_program_size_is_limited(expected_message):
    with pytest.raises(CompileError, match=expected_message):
        compile_program(OVERSIZED_PROGRAMS[expected_message])


def test_module_count_is_limited():
    modules = {f"m{i}": f"use m{i + 1}" for i in range(101)}
    assert compile_program("use m1\n" + build_main("pass"), modules=modules | {"m100": ""})
    with pytest.raises(CompileError, match="100 modules"):
        compile_program("use m0\n" + build_main("pass"), modules=modules | {"m100": ""})


def test_repeated_squaring_is_not_constant_folded():
    assert compile_program(build_main("let a0 = 2**9000", *(f"let a{i + 1} = a{i} * a{i}" for i in range(40))))


def test_the_parser_cache_may_be_corrupt_or_unwritable(tmp_path, monkeypatch):
    def compiles_with_cache(cache):
        monkeypatch.setenv("SPACEBOUND_CACHE", str(cache))
        script = "from spacebound.compiler.pipeline import compile_source as c; c('def main(): pass', 'a')"
        completed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
        return (completed.returncode, completed.stderr) == (0, b"")

    assert compiles_with_cache(tmp_path)
    (cache_file,) = filter(Path.is_file, tmp_path.rglob("*"))
    cache_file.write_bytes(cache_file.read_bytes()[:500])
    assert compiles_with_cache(tmp_path) and compiles_with_cache(cache_file)


def test_a_long_product_is_not_expanded_repeatedly():
    product = parse_size("*".join(["(n + 1)"] * 140))
    simplified = Algebra([]).simplify_size(product)
    assert count_nodes(simplified) < 20_000
    assert evaluate_size(simplified, {"n": 2}) == 3**140


def test_deeply_nested_logarithms_are_checked():
    program = compile_program(build_main(f"for v in vertices: emit {'log(' * 44}v{')' * 44}"))
    assert spacebound.check(program, "O(log(n))")


def test_a_chain_of_lets_is_widened_and_not_rejected():
    steps = ["@ * (v - 3) - n", "@ // (v - 9) + log(@)", "(@ - v) * (@ + log(n))"] * 3
    lets = [f" let a{i + 1} = {step.replace('@', f'a{i}')}" for i, step in enumerate(steps)]
    expected = []
    for v in range(1, 7):
        a = v - 3
        for _ in range(3):
            a = a * (v - 3) - 6
            a = a // (v - 9) + log(a)
            a = (a - v) * (a + log(6))
        expected.append(a)
    assert compile_and_run(build_main("for v in vertices:", " let a0 = v - n // 2", *lets, " emit a9")).summary == (
        expected,
        None,
        None,
    )
