"""Run the Python translation of a generated program, with Python's operators and built-ins written from the spec.

The generated source refers to the functions and classes in `_build_namespace` by name.
"""

import itertools
import math
import sys

from spacebound.machine.runtime import randomness
from spacebound.machine.runtime.inputs import SequenceInput


class Trap(Exception):
    pass


def fit(value, bounds, kind="overflow"):
    """Return `value`, or raise a `Trap` of `kind` if it is outside the inclusive `bounds`."""
    if not bounds[0] <= value <= bounds[1]:
        raise Trap(kind)
    return value


def typed(argument_bounds, result_bounds):
    """Make a decorator that range-checks a function's arguments and result."""

    def decorate(function):
        def call(*arguments):
            value = function(
                *(
                    fit(argument, bounds) if bounds else argument
                    for argument, bounds in zip(arguments, argument_bounds, strict=True)
                )
            )
            return fit(value, result_bounds) if result_bounds else None

        return call

    return decorate


class Cells:
    """An array with checked indices and values. `axes` and `element` are inclusive bounds."""

    def __init__(self, axes, element, values=()):
        self.axes, self.element = axes, element
        self.cells = dict.fromkeys(itertools.product(*(range(lo, hi + 1) for lo, hi in axes)), element[0])
        self.cells |= {(i,): value for i, value in values}

    def _check_index(self, i):
        return tuple(fit(*pair, "index") for pair in zip(i if isinstance(i, tuple) else [i], self.axes, strict=True))

    def filled(self, value):
        self.cells = {key: fit(value, self.element) for key in self.cells}
        return self

    def __reversed__(self):
        return (self.cells[key] for key in reversed(self.cells))

    def __getitem__(self, i):
        return self.cells[self._check_index(i)]

    def __setitem__(self, i, value):
        i = self._check_index(i)
        self.cells[i] = fit(value, self.element)

    def __iter__(self):
        return iter(self.cells.values())

    def __len__(self):
        return len(self.cells)


class span:
    """The inclusive range `lo..hi`."""

    def __init__(self, lo, hi):
        self.lo, self.hi = lo, hi

    def __iter__(self):
        return iter(range(self.lo, self.hi + 1))

    def __reversed__(self):
        return reversed(range(self.lo, self.hi + 1))


def log(x):
    return next(bits for bits in itertools.count() if 2**bits >= x)


def log_star(x):
    return 0 if x <= 1 else 1 + log_star(log(x))


def sqrt(x):
    root = math.isqrt(max(x, 0))
    return root + (root * root < x)


def power(base, exponent):
    return base ** fit(exponent, (0, math.inf))


def _build_namespace(graph, seed, output):
    n, coins = graph.n, itertools.count()
    coin_key, tape_key = (randomness.derive_stream_key(seed, stream) for stream in ("coin", "tape"))

    if isinstance(graph, SequenceInput):
        input_bindings = {"w": Cells([(1, n)], (0, 0), enumerate(graph.values.tolist(), 1))}
    else:
        input_bindings = {"max_degree": int(graph.degrees.max())}

    def get_neighbours(v):
        return graph.neighbors(int(fit(v, (1, n), "index"))).tolist()

    def coin():
        return randomness.compute_coin(coin_key, next(coins))

    def random(values):
        max_offset = fit(values.hi - values.lo, (0, math.inf))
        while (offset := sum(coin() << bit for bit in reversed(range(max_offset.bit_length())))) > max_offset:
            pass
        return values.lo + offset

    def tape(i, values=None):
        lo, hi = (values.lo, values.hi) if values else (0, 1)
        return lo + randomness.compute_tape_cell(
            tape_key, fit(i, (0, math.inf), "index"), fit(hi - lo + 1, (1, math.inf), "index")
        )

    return {
        **{
            function.__name__: function
            for function in (fit, typed, Cells, span, log, log_star, sqrt, power, coin, random, tape)
        },
        "n": n,
        **input_bindings,
        "vertices": span(1, n),
        "vertex": lambda v: fit(v, (1, n)),
        "edge": lambda u, v: fit(v, (1, n), "index") in get_neighbours(u),
        "degree": lambda v: len(get_neighbours(v)),
        "neighbor": lambda v, i: dict(enumerate(get_neighbours(v), 1)).get(i, 0),
        "emit": lambda value: output.append(int(value)),
    }


def _catch_trap(action):
    trap_kinds = {ZeroDivisionError: "division", AssertionError: "assert", RecursionError: "depth"}
    try:
        action()
    except Trap as trap:
        return trap.args[0]
    except ValueError as error:
        return "overflow" if "negative shift" in str(error) else "assert"
    except tuple(trap_kinds) as error:
        return trap_kinds[type(error)]
    return None


def run_python_reference(text, graph, seed=0):
    """Return the output, the kind of trap, and the kind of the `verify` block's trap."""
    assert not sys.flags.optimize
    text = text.replace("~", "~+")  # Python deprecates `~` on a bool, and unary plus converts it to an int.
    output = []
    namespace = _build_namespace(graph, seed, output)
    trap = _catch_trap(lambda: exec(text + "\nmain()", namespace))
    namespace["output"] = Cells([(1, len(output))], (0, 0), enumerate(output, 1))
    return output, trap, None if trap else _catch_trap(namespace.get("verify", list))
