"""Generate `while` loops and recursions that are near misses of terminating, halving or divide-and-conquer patterns."""

REGISTERS = ("x", "y", "z")
RANGE_LIMIT = "(2 * n + 3)"


def generate_looping_program(random):
    helper_body = "\n".join(_generate_block(random, 1, 1, allow_calls=False))
    main_declarations = "\n".join(
        f"    var {name}: -{RANGE_LIMIT}..4 * {RANGE_LIMIT} = {_generate_initial_value(random)}" for name in REGISTERS
    )
    helper_declarations = "\n".join(
        f"    var {name}: -{RANGE_LIMIT}..4 * {RANGE_LIMIT} = {random.choice(['a', 'b', '1'])}" for name in REGISTERS
    )
    return (
        "param k: 1..n\n"
        f"def helper(a: -{RANGE_LIMIT}..4 * {RANGE_LIMIT}, b: -{RANGE_LIMIT}..4 * {RANGE_LIMIT}):\n"
        f"{helper_declarations}\n{helper_body}\n"
        f"{_generate_recursion(random)}\n"
        f"def main():\n{main_declarations}\n" + "\n".join(_generate_block(random, 1, 2, allow_calls=True)) + "\n"
    )


def _generate_initial_value(random):
    return random.choice(["0", "1", "1", "2", "n", "n", "k", "degree(1)", "n // 2", "2 * n", "-1"])


def _generate_update(random, name):
    other = random.choice(REGISTERS)
    return random.choice([
        *(f"{name} {change}" for change in ("+= 1", "-= 1", "+= 2", "-= k", "//= 2", "*= 2", f"+= {other}")),
        f"{name} = {_generate_initial_value(random)}",
        f"{name} = ({name} + {other}) // 2",
        f"{name} = {other} % max(1, {name})",
    ])  # fmt: skip


def _generate_loop_control(random):
    """Return a loop condition, and an update that often makes it false eventually."""
    a, b = random.sample(REGISTERS, 2)
    limit = random.choice(["n", "k", b, "degree(1)"])
    return random.choice([
        (f"{a} < {limit}", f"{a} {random.choice(['+= 1', '+= 1', '+= k', '*= 2', f'= 3 * {a} // 2 + 1'])}"),
        (f"{a} != {limit}", f"{a} += 1"),
        (f"{a} > {random.choice([0, 1, b])}", f"{a} {random.choice(['-= 1', '//= 2', f'= 2 * {a} // 3', '-= 2'])}"),
        (f"{a} * {a} <= {limit}", f"{a} += 1"),
        (f"{a} < {b}", f"{random.choice([a, b])} = ({a} + {b}) // 2 + {random.randint(-1, 1)}"),
        (f"{a} < n or {b} < n", f"{a if random.random() < 0.2 else f'{b} += 1; {a}'} += 1"),
        (f"{b} > 0", f"{a}, {b} = {b}, {a} % {b}"),
    ])  # fmt: skip


def _generate_block(random, indent, depth, allow_calls):
    indentation, lines = "    " * indent, []
    for _ in range(random.randint(1, 2)):
        kind = random.random()
        condition = random.choice(["coin()", "edge(1, n)", f"{random.choice(REGISTERS)} % 2"])
        if depth >= 0 and kind < 0.5:
            loop_condition, update = _generate_loop_control(random)
            nested_lines = _generate_block(random, indent + 1, depth - 2, allow_calls) if random.random() < 0.6 else []
            body = [nested_lines, [f"{indentation}    {update}"]]
            random.shuffle(body)
            lines += [f"{indentation}while {loop_condition}:", *body[0], *body[1]]
        elif depth >= 0 and kind < 0.7:
            lines += [f"{indentation}for _ in 1..{random.choice(['n', 'n', 'k', '3', *REGISTERS])}:"]
            lines += _generate_block(random, indent + 1, depth - 1, allow_calls)
        elif depth >= 0 and kind < 0.8:
            lines += [
                f"{indentation}if {condition}:",
                *_generate_block(random, indent + 1, depth, allow_calls),
                f"{indentation}else:",
            ]
            lines += [f"{indentation}    {'; '.join(['emit degree(n)'] * random.randint(1, 12))}"]
        elif allow_calls and random.random() < 0.4:
            lines.append(indentation + random.choice(["helper(x, y)", "helper(1, n)", "helper(z, k)", "split(0, n)"]))
        else:
            lines.append(
                indentation + random.choice([_generate_update(random, random.choice(REGISTERS)), "emit edge(1, n)"])
            )
    return lines


def _generate_recursion(random):
    middle = random.choice(["(lo + hi) // 2", "(lo + hi) // 2", "lo + 1", "hi - 1", "(2 * lo + hi + 2) // 3"])
    subranges = ["lo, mid", "mid, hi", "mid + 1, hi", "lo, mid - 1", "lo + 1, hi"]
    calls = random.choices(subranges, [4, 4, 2, 2, 1], k=random.randint(1, 3))
    guard = random.choice(["", "", "", "if coin(): ", "for _ in 1..2: "])
    work = f"for i in {random.choice(['lo..hi', 'lo..mid', '0..hi', '1..2 * (hi - lo)'])}: emit degree(1)"
    lines = [
        "if hi - lo < 2: return",
        f"let mid = {middle}",
        work,
        *(f"{guard}split({arguments})" for arguments in calls),
    ]
    return "def split(lo: 0..n, hi: 0..n) decreases hi - lo:\n" + "\n".join(f"    {line}" for line in lines)
