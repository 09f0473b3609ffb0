"""Generate programs whose ranges are exact or slightly too small: counters, visited flags, tables and recursions."""

UPPER_BOUNDS = [
    "n",
    "n",
    "n",
    "n - 1",
    "n + 1",
    "2 * n",
    "n // 2",
    "n * n",
    "n * (n - 1) // 2",
    "n * (n - 1) * (n - 2) // 6",
    "3",
]


def _indent_lines(lines):
    return [f"    {line}" for line in lines]


def generate_counting_source(random):
    """Return nested loops that add to array elements and counters, in `main` and through helper functions."""
    choose_item = random.choice

    def generate_index(names):
        return choose_item(
            [*names, *names, "1", "k", f"n + 1 - {choose_item(names)}", f"max(1, degree({choose_item(names)}))"]
        )

    def generate_statement(names, allow_calls):
        u, v, w = generate_index(names), names[-1], choose_item(names)
        mark_statement = choose_item(
            [f"seen[{u}] = True", f"seen[{u}] = True", f"seen[{v}] = True", f"seen[{u}] = coin()"]
        )
        candidates = [
            [f"a[{u}] += {choose_item(['1', '1', '2', f'edge({v}, {w})'])}"],
            [f"a[{v}] += 1", f"a[{w}] += 1"],
            [f"a[{v}] = a[{choose_item([u, f'max(1, {v} - 1)'])}] + 1"],
            [f"a[{u}] = max(a[{u}], count)"],
            [f"t[{v}, {w}] = t[{v} - {choose_item('011')}, {w} - {choose_item('01')}] + {choose_item('112')}"],
            [f"count += {choose_item(['1', '1', f'a[{u}]', f'seen[{u}]'])}"],
            [f"if not seen[{u}]:", f"    {mark_statement}", "    count += 1"],
            [f"if a[{u}] == 0:", f"    a[{u}] = {choose_item(['1', 'count', f'edge({v}, {w})'])}", "    count += 1"],
            [f"seen[{u}] = False"],
            [
                f"assert {choose_item(['count', f'a[{u}]', v])} "
                f"{choose_item(['<', '<='])} {choose_item([v, 'n', 'k', '4'])}"
            ],
        ]
        if allow_calls:
            candidates += [[f"helper({u})"], [f"count = given({u})"], [f"{choose_item(['bump', 'again'])}(a, {u})"]]
        lines = choose_item(candidates)
        return [f"if edge({v}, {w}):", *_indent_lines(lines)] if random.random() < 0.3 else lines

    def generate_loop(names, depth, allow_calls):
        name, outer_name = f"v{len(names)}", names[-1]
        start = choose_item(["1", "1", f"{outer_name} + 1", outer_name])
        inner_names = [*names, name]
        body = generate_statement(inner_names, allow_calls) if depth == 0 or random.random() < 0.3 else []
        body += generate_loop(inner_names, depth - 1, allow_calls) if depth else []
        body += generate_statement(inner_names, allow_calls) if random.random() < 0.2 else []
        if random.random() < 0.2:
            return [f"var {name}: 1..n + 1 = {start}", f"while {name} <= n:", *_indent_lines([*body, f"{name} += 1"])]
        return [
            f"for {name} in {choose_item(['{}', '{}', 'reversed({})']).format(f'{start}..n')}:",
            *_indent_lines(body),
        ]

    upper_bound = f"max(0, {choose_item(UPPER_BOUNDS)})"
    lines = ["param k: 1..n", f"var a: array[1..n] of 0..{upper_bound}", "var seen: array[1..n] of bool"]
    lines += [
        f"var t: array[0..n, 0..n] of 0..{choose_item(UPPER_BOUNDS)}",
        f"var count: 0..{choose_item(UPPER_BOUNDS)}",
    ]
    lines += [
        "def helper(x: vertex):",
        *_indent_lines(choose_item([generate_statement(["x"], False), generate_loop(["x"], 0, False)])),
    ]
    lines += ["def given(x: vertex) -> 0..n:", *_indent_lines([*generate_statement(["x"], False), "return x"])]
    lines += ["def bump(b: array, x: vertex):", "    b[x] += 1"]
    lines += ["def again(b: array, x: vertex):", "    bump(b, x)", "    if x > n - 1 > 0:", "        again(b, 1)"]
    return "\n".join([*lines, "def main():", *_indent_lines(generate_loop(["k"], choose_item([0, 1, 1, 2]), True)), ""])


def generate_recursive_source(random):
    """Return a recursion whose measure is a decreasing argument, or a global that may not be restored."""
    choose_item = random.choice
    if random.random() < 0.5:
        decreased_arguments = [
            "m // 2",
            "2 * m // 3",
            "(3 * m + 3) // 4",
            "m - m // 5",
            "sqrt(m)",
            "2 * sqrt(m)",
            "m - sqrt(m)",
            "m - 1",
        ]
        body = [
            f"if m > {choose_item('01259')}:",
            *(f"    f({choose_item(decreased_arguments)})" for _ in range(choose_item([1, 1, 2]))),
        ]
        lines = [
            f"def f(m: 0..{choose_item(['n', 'n * n', '40'])}) decreases m:",
            *_indent_lines(body),
            "def main():",
            "    f(n)",
        ]
    else:
        body = [
            "level -= 1",
            "f()",
            choose_item(["f()", "pass"]),
            "level += 1",
            choose_item(["pass", "level -= 1\n    f()\n    level += 1"]),
        ]
        mutations = ["level += 1", "level -= 1", "f()", "if coin():\n        return", "level = log(n)", "pass", "pass"]
        body.insert(random.randint(0, len(body)), choose_item(mutations))
        lines = ["var level: 0..log(n) = log(n)", "def f() decreases level:", "    if level == 0:", "        return"]
        lines += [*_indent_lines(body), "def main():", "    f()"]
    return "\n".join(["param k: 1..n", *lines, ""])
