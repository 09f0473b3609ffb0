"""Generate scalar code: short `if`s on values near their range bounds, division by constants, and small recursions."""

RANGES = ["0..9", "-9..9", "0..300", "-300..300", "-2**31..2**31", "0..2**40", "-2**62..2**62", "1 - 2**63..2**63 - 1"]
DIVISORS = ["3", "7", "8", "n", "641", "2**31 - 1", "2**32 + 1", "10**18", "-5", "abs(y) + 1"]


def generate_scalar_source(random):
    names = ["x", "y", "z"]

    def generate_value():
        return random.choice([*names, *names, "i", "n", "1", "2", "-1", "5"])

    def generate_assignment():
        target, op = random.choice(names), random.choice("+++--*&|^")
        return random.choice(
            [
                f"{target} = {generate_value()}",
                f"{target} {op}= {generate_value()}",
                f"{target} = {generate_value()} {op} 1",
            ]
        )

    def generate_condition():
        return random.choice(
            [f"{generate_value()} {random.choice(['<', '<=', '==', '!=', '>'])} {generate_value()}", "coin()", "i % 2"]
        )

    def generate_statement(depth):
        then_lines = [f"    {generate_assignment()}" for _ in range(random.randint(1, 2))]
        dividend = f"({generate_value()} * {random.choice([1, 3, 2**20 + 1, 2**57 + 5])} - {generate_value()})"
        choices = [
            [f"if {generate_condition()}:", *then_lines],
            [f"if {generate_condition()} {random.choice(['and', 'or'])} {generate_condition()}:", *then_lines],
            [f"if {generate_condition()}:", *then_lines, "else:", f"    {generate_assignment()}"],
            [
                f"if {generate_condition()}:",
                *then_lines,
                f"elif {generate_condition()}:",
                f"    {generate_assignment()}",
            ],
            [
                f"{random.choice(names)} = {generate_value()} if {generate_condition()} "
                f"else {generate_value()} if {generate_condition()} else {generate_value()}"
            ],
            [f"{random.choice(names)} = {random.choice(['min', 'max'])}({generate_value()}, {generate_value()})"],
            [f"{random.choice(names)} = {generate_value()} if {generate_condition()} else {generate_value()}"],
            [f"emit {dividend} {random.choice(['//', '%'])} ({random.choice(DIVISORS)})"],
            [f"{random.choice(names)} = ({generate_value()} + a[i]) % 7", f"a[i] = {generate_value()} % 5"],
            [f"{random.choice(names)} = descend({random.randint(0, 5)}, a) % 9"],
        ]
        if depth:
            iterable = random.choice(["1..n", "reversed(1..n)", "i..n", "reversed(2..i)"])
            choices += [[f"for j{depth} in {iterable}:", *generate_block(depth - 1)]] * 2
        return random.choice(choices)

    def generate_block(depth):
        return [f"    {line}" for _ in range(random.randint(1, 4)) for line in generate_statement(depth)]

    base_value = random.choice(["0", "a[1]", "a[1] - 1", "9 // a[n]"])
    second_call = random.choice(["", " + descend(k - 1, a)"])
    lines = [
        "def descend(k: 0..5, a: array) -> 0..99:",
        f"    if k == 0:\n        return {base_value}",
        f"    a[1] = (a[1] + k) % {random.choice([5, 5, 6])}",
        f"    return descend(k - 1, a){second_call}",
        "def main():",
        "    var a: array[1..n] of 0..4 = 1",
        *(f"    var {name}: {random.choice(RANGES)} = {random.randint(0, 9)}" for name in names),
        "    for i in 1..n:",
        *(f"    {line}" for _ in range(2) for line in generate_block(2)),
        *(f"    emit {name}" for name in names),
    ]
    return "\n".join(lines) + "\n"
