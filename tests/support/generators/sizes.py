"""Generate random size expressions that cover every operator."""

from spacebound.machine.sizes.expressions import apply

UNARY_OPERATORS = ("log", "log", "sqrt", "log_star")
BINARY_OPERATORS = ("+", "+", "-", "-", "*", "*", "//", "%", "min", "max", "<", "==")


def generate_size(rng, names, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(names) if rng.random() < 0.7 else rng.choice((-3, -1, 0, 1, 2, 2, 3, 4, 7))

    def generate_operand():
        return generate_size(rng, names, depth - 1)

    kind = rng.random()
    if kind < 0.3:
        return apply(rng.choice(UNARY_OPERATORS), generate_operand())
    if kind < 0.42:
        return apply(
            "**",
            generate_operand(),
            rng.choice(
                (0, 2, 3, apply("log_star", generate_operand()), apply("-", apply("log_star", generate_operand()), 1))
            ),
        )
    if kind < 0.48:
        return apply("**", rng.choice((-2, 2, 2, 3)), apply("log", generate_operand()))
    return apply(rng.choice(BINARY_OPERATORS), generate_operand(), generate_operand())
