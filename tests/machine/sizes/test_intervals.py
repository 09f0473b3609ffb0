"""An inferred range is defined at every size, and contains every result."""

import operator
import random
import re

import pytest

from spacebound.machine.ir.frame_layout import evaluate_range
from spacebound.machine.ir.program import Range
from spacebound.machine.sizes.algebra import Algebra, Precondition
from spacebound.machine.sizes.expressions import evaluate_size
from spacebound.machine.sizes.intervals import (
    MAX_ENDPOINT_NODES,
    WIDENING_THRESHOLD_NODES,
    IntervalArithmetic,
    make_singleton,
)
from spacebound.machine.sizes.parser import parse_size
from spacebound.machine.sizes.polynomials import count_nodes

ENDPOINTS = list(
    map(parse_size, re.findall(r"\S+", "-3 -1 0 0 1 2 n -n n-1 n-3 2-n j k k-1 n//2 log(n) j-k n-k 2**k-1"))
)
SIZES = [{"n": n, "k": k, "j": j} for n in (1, 2, 5) for k in {1, n} for j in (-n, 0, n)]
OPERATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.floordiv,
    "mod": operator.mod,
}
OPERATIONS |= {"shl": operator.lshift, "shr": operator.rshift, "power": operator.pow}
OPERATIONS |= {"and_": operator.and_, "or_": operator.or_, "xor": operator.xor}


@pytest.fixture(scope="module")
def intervals():
    ranges = {"n": (1, None), "k": (1, "n"), "j": (parse_size("-n"), "n")}
    return IntervalArithmetic(
        Algebra([Precondition.from_range(name, *endpoints) for name, endpoints in ranges.items()])
    )


def enumerate_range(range_, sizes):
    bounds = evaluate_range(range_, sizes)
    return range(bounds.lo, bounds.hi + 1)


@pytest.mark.parametrize("op", OPERATIONS)
def test_every_result_is_in_range(intervals, op):
    rng = random.Random(op)
    for _ in range(120):
        a, b = (
            make_singleton(rng.choice(ENDPOINTS)) if rng.random() < 0.3 else Range(*rng.sample(ENDPOINTS, 2))
            for _ in range(2)
        )
        result = getattr(intervals, op)(a, b)
        for sizes in SIZES:
            bounds = evaluate_range(result, sizes)
            for y in enumerate_range(b, sizes):
                if not (y == 0 if op in ("div", "mod") else y < 0 and op in ("shl", "shr", "power")):
                    assert all(bounds.lo <= OPERATIONS[op](x, y) <= bounds.hi for x in enumerate_range(a, sizes)), (
                        a,
                        b,
                        sizes,
                    )


def test_widening_large_endpoints_is_sound(intervals):
    rng, a, widened_count = random.Random(1), Range("j", "k"), 0
    for _ in range(12):
        b = Range(rng.choice(ENDPOINTS), rng.choice(ENDPOINTS))
        lo, hi = (parse_size(f"{end}(({a.lo}) * ({b.hi}), ({a.hi}) // 2 - ({b.lo}), j % 3)") for end in ("min", "max"))
        a = intervals.make_range(lo, hi)
        assert max(count_nodes(a.lo), count_nodes(a.hi)) <= MAX_ENDPOINT_NODES
        widened_count += count_nodes(intervals.algebra.simplify_size(hi)) > WIDENING_THRESHOLD_NODES
        assert all(
            evaluate_size(a.lo, sizes) <= evaluate_size(lo, sizes)
            and evaluate_size(hi, sizes) <= evaluate_size(a.hi, sizes)
            for sizes in SIZES
        )
    assert widened_count


def test_a_shift_by_a_huge_amount_has_a_range(intervals):
    for operand in (make_singleton("n"), Range(0, "n")):
        assert evaluate_range(intervals.shr(operand, make_singleton(parse_size("2**n"))), {"n": 100}).lo == 0
