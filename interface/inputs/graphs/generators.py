"""Parse and evaluate a generator spec, such as `planted:n=4096,k=8*sqrt(n),seed=1`, to a `Graph`."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from fractions import Fraction

from spacebound.inputs.graphs import bounded_degree, random_graphs
from spacebound.inputs.graphs.graph import Graph
from spacebound.inputs.graphs.limits import attach_source_name
from spacebound.machine.errors import SpaceboundError
from spacebound.machine.sizes.expressions import Rational, Size, collect_free_names, evaluate_exact, format_size
from spacebound.machine.sizes.parser import parse_size

NO_VARIABLES: Mapping[str, Rational] = frozendict()

GENERATORS: dict[str, Callable[..., Graph]] = {
    "planted": random_graphs.generate_planted,
    "gnp": random_graphs.generate_gnp,
    "clusters": bounded_degree.generate_clusters,
    "regular": bounded_degree.generate_regular,
    "cycle": bounded_degree.generate_cycle,
    "torus": bounded_degree.generate_torus,
}
_FRACTIONAL_ARGUMENTS = ("p", "cross", "sizes")


def is_generator_spec(text: str) -> bool:
    name, colon, _ = text.partition(":")
    return bool(colon) and name.strip().lower() in GENERATORS


def generate(spec: str, names: Mapping[str, Rational] = NO_VARIABLES) -> Graph:
    """Generate the graph for `spec`, whose expressions may use `names`. `names["seed"]` is the default seed."""
    with attach_source_name(spec[:200]):
        name, arguments = parse_spec(spec)
        if "seed" in names:
            arguments.setdefault("seed", ("seed",))
        values, parameters = evaluate_arguments(arguments, names), inspect.signature(GENERATORS[name]).parameters
        return GENERATORS[name](**{key: value for key, value in values.items() if key in parameters})


def parse_spec(spec: str) -> tuple[str, dict[str, tuple[Size, ...]]]:
    """Return the generator's name and its arguments, validated but not evaluated."""
    name, _, argument_text = spec.partition(":")
    name = name.strip().lower()
    if name not in GENERATORS:
        raise SpaceboundError(f"no such generator; there are {', '.join(GENERATORS)}")
    parameters = inspect.signature(GENERATORS[name]).parameters
    arguments = parse_arguments(argument_text)
    # A sweep passes a seed to every generator, including the deterministic ones.
    if unknown_keys := arguments.keys() - parameters.keys() - {"seed"}:
        raise SpaceboundError(f"`{name}` takes {', '.join(parameters)}, and no `{min(unknown_keys)}`")
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in arguments:
            raise SpaceboundError(f"`{name}` needs `{key}=`")
    return name, arguments


def parse_arguments(text: str) -> dict[str, tuple[Size, ...]]:
    arguments: dict[str, tuple[Size, ...]] = {}
    # A comma inside `min(a, b)` is not followed by a name and a lone `=`.
    for item in filter(str.strip, re.split(r",(?=\s*\w+\s*=(?!=))", text.strip(", "))):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise SpaceboundError(f"write each argument as NAME=VALUE, not {item[:50]!r}")
        if key in arguments:
            raise SpaceboundError(f"`{key}` is given twice")
        parts = value.split(":") if key == "sizes" else [value]
        arguments[key] = tuple(parse_size(part, fractions=True) for part in parts)
    return arguments


def evaluate_arguments(arguments: dict[str, tuple[Size, ...]], variables: Mapping[str, Rational]) -> dict[str, object]:
    """Evaluate `arguments` in dependency order. In its own expression, an argument's name refers to `variables`."""
    environment, pending = dict(variables), dict(arguments)
    values: dict[str, object] = {}
    while pending:
        dependencies = {
            key: frozenset().union(*map(collect_free_names, parts)) - {key} for key, parts in pending.items()
        }
        key = next((key for key in pending if not dependencies[key] & pending.keys()), None)
        if key is None:
            raise SpaceboundError(f"the arguments {', '.join(pending)} depend on each other")
        exact_values = tuple(Fraction(evaluate_exact(part, environment)) for part in pending.pop(key))
        if key == "sizes":
            values[key] = exact_values
        elif (
            key not in _FRACTIONAL_ARGUMENTS
            and exact_values[0].denominator != 1
            and not collect_free_names(arguments[key][0])
        ):
            raise SpaceboundError(f"`{key}` must be a whole number, but is {format_size(arguments[key][0])}")
        else:
            values[key] = environment[key] = (
                exact_values[0] if key in _FRACTIONAL_ARGUMENTS else math.ceil(exact_values[0])
            )
    if not 0 <= environment.get("seed", 0) < 2**256:
        raise SpaceboundError("`seed` must be 0 or more, and below 2**256")
    return values
