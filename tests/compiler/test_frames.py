"""Register allocation in frames, and the declarations in a compiled program's header."""

import re
from pathlib import Path

from support.drivers.compilation import compile_and_run, compile_program

import spacebound
from spacebound.machine.sizes.expressions import format_size


def get_local_ranges(body):
    return {
        register.name: str(register.range) for register in compile_program(f"def main():\n{body}").functions[0].locals
    }


def test_temporaries_share_registers_of_the_same_width():
    line = "    emit (2**n + v) * edge(1, v) + edge(2, v)\n"
    short_body_ranges, long_body_ranges = (
        get_local_ranges("  for v in vertices:\n" + line * count) for count in (1, 20)
    )
    assert (
        short_body_ranges == long_body_ranges
        and sum("2**n" in range_ for range_ in short_body_ranges.values()) == 1
        and len(short_body_ranges) == 3
    )


def test_a_checked_temporary_is_not_widened_by_sharing():
    assert compile_and_run("def main():\n    emit n * n\n    emit 0 * vertex(n + 1)").summary == (
        [36],
        "overflow",
        None,
    )


def test_variables_with_the_same_name_share_a_register_only_if_their_ranges_match():
    loops = "    for i in vertices: pass\n" * 2 + "    for i in 0..3: pass\n"
    assert {name for name in get_local_ranges(loops) if name[0] != "%"} == {"i", "i_2"}


def test_an_argument_may_shadow_a_parameter():
    text = (
        "param k: 1..9 = 4\nconst c = k\ndef f(k: 0..c) -> 0..9 decreases k + c:\n    return k\ndef main(): emit f(2)"
    )
    assert format_size(compile_program(text).functions[1].measure) == "k_2 + k"
    assert compile_and_run(text).outcome.output == [2]


def test_constants_are_inlined_in_the_header():
    program = compile_program(
        '"""About."""\nconst h = n // 2\nparam k: 1..h = h\nrequire h > 1, "why"\n'
        "space O(log(h)) when k >= h for fixed k at defaults\ndef main(): pass"
    )
    assert str(program.claims[0]) == "O(log(n // 2)) when k >= n // 2 for fixed k at defaults"
    assert (program.doc, format_size(program.requirements[0].condition)) == ("About.", "n // 2 > 1")
    assert (str(program.parameters[0].range), str(program.globals[0].range)) == ("1..n // 2", "n // 2..n // 2")


def get_measures(call, measure=" decreases t"):
    program = compile_program(
        "def count(test: (vertex) -> bool) -> 0..n:\n    return sum(test(u) for u in vertices)\n"
        f"def f(t: 0..3, v: vertex) -> bool{measure}:\n    if t == 0: return 1\n    let s = t - 1\n"
        f"    return count(lambda u: {call}) > v\ndef main(): emit f(3, 1)"
    )
    return {function.name: function.measure for function in program.functions[1:]}


def test_a_measure_propagates_through_a_lambda():
    assert get_measures("f(t - 1, u)") == {"f": "t", "count": "test_t", "lambda": "t"}
    assert get_measures("f(s, u)") == {"f": "t", "count": "test_s", "lambda": "s"}
    assert not any(get_measures("f(s, u)", "").values())


def test_the_language_reference_examples_run():
    reference_text = (Path(__file__).parents[2] / "docs" / "reference" / "language.md").read_text()
    _, first, _, _, second, reduction = re.findall(r"```python\n(.*?)```", reference_text, re.DOTALL)
    assert compile_and_run(first, params={"k": 1}).summary[1] is None
    assert compile_and_run(second).summary[1] is None
    assert spacebound.run(reduction, "gnp:n=5,p=1").output == [False, False]
