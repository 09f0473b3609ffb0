"""Generate programs that copy, store, pass and compare vertices, and occasionally use one as a number."""

HEADER = """param s: vertex = min(2, n)
var g: vertex
var last: 0..n = 0
var link: array[1..n] of vertex
var seen: array[0..n] of bool

def later(u: vertex, v: 0..n) -> 0..n:
    return u if u > v else v

def mark(marks: array, u: 0..n):
    marks[u] = True

def main():
    var x: vertex
    var y: 0..n = 0
    var pair: array[1..2] of vertex
"""


def generate_vertex_program(random):
    variables = random.sample(["x", "g", "pair[1]", "pair[2]", "s", "1", "n"], 3)

    def generate_vertex(loop_variables):
        atom = random.choice([*variables, *loop_variables, *loop_variables])
        if random.random() < 0.02:
            return random.choice(["2", "y", f"max({atom} - 1, 1)", f"(neighbor({atom}, 1) or 1)"])
        return random.choice([atom] * 4 + [f"link[{atom}]", f"({atom} if {generate_condition(loop_variables)} else x)"])

    def generate_condition(loop_variables):
        a, b = (random.choice([*variables, *loop_variables]) for _ in range(2))
        comparison = f"{a} {random.choice(['<', '<=', '==', '!='])} {b}"
        return random.choice([f"edge({a}, {b})"] * 2 + [comparison, f"seen[{a}]", "y", f"last < {a}"])

    def generate_statement(loop_variables):
        v, name = generate_vertex(loop_variables), f"v{len(loop_variables)}"
        if len(loop_variables) < 2 and random.random() < 0.4:
            iterable = random.choice(
                ["vertices", "y + 1..n", "link", f"{random.choice([*variables, *loop_variables])} + 1..n"]
            )
            return [f"for {name} in {iterable}:", *generate_block([*loop_variables, name], 2)]
        statements = [
            f"{target} = {v}" for target in ("x", "y", "g", "pair[2]", f"link[{generate_vertex(loop_variables)}]")
        ]
        statements += [
            f"last = later({v}, last)",
            f"seen[{v}] = True",
            f"mark(seen, {v})",
            f"emit vertex({v})",
            "y = 0",
        ]
        return [
            random.choice(["", f"if {generate_condition(loop_variables)}: "])
            + random.choice([*statements, f"emit {generate_condition(loop_variables)}"])
        ]

    def generate_block(loop_variables, statement_count):
        return [f"    {line}" for _ in range(statement_count) for line in generate_statement(loop_variables)]

    return HEADER + "\n".join([*generate_block([], 4), "    emit x, g, pair[2], edge(x, link[g])\n"])
