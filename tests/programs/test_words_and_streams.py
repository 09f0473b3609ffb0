"""The programs of words/ and streams/, against Python on every short input and on some longer ones."""

import random
import re
import statistics
from collections import Counter
from itertools import product

import pytest

import spacebound


def list_words(alphabet, max_length):
    return ["".join(letters) for length in range(max_length + 1) for letters in product(alphabet, repeat=length)]


def run_on_word(program, text):
    return spacebound.run(program, spacebound.word(text), engine="reference")


def has_equal_counts(text):
    return text.count("(") == text.count(")") and text.count("[") == text.count("]")


def is_nested(text):
    shorter = text.replace("()", "").replace("[]", "")
    return not text if shorter == text else is_nested(shorter)


@pytest.mark.parametrize(
    ("program", "texts", "oracle"),
    [
        ("zeros_ones", list_words("01", 6), lambda w: w == "0" * (len(w) // 2) + "1" * (len(w) // 2)),
        ("palindrome", list_words("a0", 6), lambda w: w == w[::-1]),
        ("brackets", [*list_words("()[]", 4), *filter(has_equal_counts, list_words("()[]", 6))], is_nested),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_decider_matches_its_oracle(program, texts, oracle):
    assert [text for text in texts if run_on_word(f"words/{program}", text).accepted != oracle(text)] == []


@pytest.mark.parametrize(
    ("program", "operator_symbol", "oracle"), [("add", "+", int.__add__), ("multiply", "*", int.__mul__)]
)
def test_arithmetic_matches_python(program, operator_symbol, oracle):
    for x, y in product(list_words("01", 3), repeat=2):
        result = run_on_word(f"words/{program}", x + operator_symbol + y)
        assert result.text == f"{oracle(int(x or '0', 2), int(y or '0', 2)):b}"
    x, y = random.Random(1).getrandbits(150), 2**90 - 1
    assert spacebound.run(f"words/{program}", f"word:{x:b}{operator_symbol}{y:b}").text == f"{oracle(x, y):b}"


def evaluate_qbf(prefix, clauses, values=()):
    if len(values) == len(prefix):
        return all(any(values[abs(x) - 1] == (x > 0) for x in clause) for clause in clauses)
    return (all if prefix[len(values)] == "A" else any)(
        evaluate_qbf(prefix, clauses, (*values, bit)) for bit in (False, True)
    )


def test_tqbf_matches_brute_force():
    rng, verdicts = random.Random(1), Counter()
    for _ in range(60):
        prefix = "".join(rng.choices("AEE", k=rng.randint(1, 5)))
        literals = [sign * x for x in range(1, len(prefix) + 1) for sign in (1, -1)]
        clauses = [rng.choices(literals, k=rng.randint(1, 3)) for _ in range(rng.randint(0, 4))]
        text = prefix + ":" + "&".join("|".join(f"{x:b}".replace("-", "~") for x in clause) for clause in clauses)
        verdicts[expected := evaluate_qbf(prefix, clauses)] += 1
        assert run_on_word("words/tqbf", text).accepted == expected, text
    assert min(verdicts[True], verdicts[False]) > 10


@pytest.mark.parametrize(
    ("program", "text", "message"),
    [
        ("add", "11", "no '+'"),
        ("add", "1+1+1", "second '+'"),
        ("tqbf", "A:10", "no quantifier"),
        ("tqbf", "", "QUANTIFIERS:CLAUSES"),
    ],
)
def test_a_malformed_word_is_an_assert_trap(program, text, message):
    with pytest.raises(spacebound.TrapError, match=re.escape(message)):
        run_on_word(f"words/{program}", text)


def test_morris_is_unbiased_and_small():
    # The estimate of m has variance m(m - 1)/2, so the mean of 200 is within 20% at four standard deviations.
    stream = spacebound.word("10" * 1000)
    results = [spacebound.run("streams/morris", stream, seed=seed) for seed in range(200)]
    assert statistics.mean(2 ** result.output[0] - 1 for result in results) == pytest.approx(1000, rel=0.2)
    assert spacebound.check("streams/morris", n="2**65536").bound_bits < 100


def test_misra_gries_finds_exactly_the_heavy_hitters():
    rng = random.Random(1)
    for _ in range(60):
        k, stream = rng.randint(1, 4), [int(rng.expovariate(0.5)) for _ in range(rng.randint(0, 20))]
        result = spacebound.run("streams/misra_gries", stream, {"k": k}, engine="reference")
        assert sorted(result.output) == sorted(
            x for x, count in Counter(stream).items() if count * (k + 1) > len(stream)
        )
        assert result.passes == 2
