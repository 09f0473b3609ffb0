"""Generate `.ram` listings that no compiler emits: unstructured jumps, empty ranges, and boundary bit widths."""

from spacebound.machine.ir.instructions import COMPARISON_OPCODES

ARITHMETIC_OPCODES = ["add", "add", "sub", "mul", "div", "mod", "shl", "shr", *COMPARISON_OPCODES]
BOUNDARY_WIDTHS = [1, 7, 8, 31, 32, 33, 62, 63, 64, 65, 127, 128, 129, 255, 256, 257, 320, 600]


def generate_number(random):
    if random.random() < 0.88:
        return random.choice([-1, 0, 1, 1, 2, 2, 3, 4, 5])
    power = 2 ** random.choice(BOUNDARY_WIDTHS)
    return random.choice([1, 1, -1]) * random.choice([power, power - 1, power + 1, random.randrange(power)])


def _generate_range(random):
    power = f"2**{random.choice(BOUNDARY_WIDTHS[4:])}"
    if random.random() < 0.9:
        return random.choice([f"-{power}..{power}", f"-{power}..{power} - 1", f"0..{power} - 1", "-2**700..2**700"])
    return random.choice(["0..1", "1..n", "0..n", "-5..300", "3..3", "2..1", f"{power}..{power} + 9", "0..2**70"])


def _generate_function(random, name, signatures, global_names, array_type):
    arguments, result, takes_array = signatures[name]
    registers = [f"r{i}" for i in range(random.randint(1, 4))]
    lines = [f"function {name}", *(f"argument a{i}: {argument_range}" for i, argument_range in enumerate(arguments))]
    lines += [f"argument passed: {array_type}"] if takes_array else []
    lines += [f"local {register}: {_generate_range(random)}" for register in registers]
    lines += [f"local own: {array_type}", *([f"result {result}"] if result else [])]
    is_pure = name != "main" and random.random() < 0.6
    writable = registers + ([] if is_pure else global_names)
    arrays = ["own", *(["passed"] if takes_array else []), *([] if is_pure else ["table"])]
    instruction_count = random.randint(3, 14)

    def generate_operand():
        if random.random() < 0.4:
            return str(generate_number(random))
        return random.choice([*writable, *(f"a{i}" for i in range(len(arguments)))])

    def generate_small_operand():
        return generate_operand() if random.random() < 0.15 else str(random.randint(1, 3))

    def generate_call(destination):
        callee = random.choice(list(signatures)[1:])
        parameter_ranges, result_range, callee_takes_array = signatures[callee]
        operands = [generate_small_operand() for _ in parameter_ranges] + (
            [random.choice(arrays)] if callee_takes_array else []
        )
        return ", ".join([f"call {destination if result_range else '_'}", callee, *operands])

    def generate_return():
        return f"return {generate_operand()}" if result else "return"

    # A register starts at its lower bound, where most instructions would trap immediately.
    lines += [f"move {name}, {random.randint(1, 3)}" for name in writable if random.random() < 0.9]
    for index in range(instruction_count):
        destination, op = random.choice(writable), random.choice(ARITHMETIC_OPCODES)
        label = f"L{random.randint(0 if random.random() < 0.3 else index + 1, instruction_count)}"
        a = generate_operand()
        b = generate_small_operand() if op in ("shl", "div", "mod") else generate_operand()
        choices = [
            *[f"{op} {destination}, {a}, {b}"] * 6,
            *[
                f"move {destination}, {generate_operand()}",
                f"{random.choice(['jz', 'jnz'])} {generate_operand()}, {label}",
                generate_call(destination),
            ]
            * 2,
            f"input {destination}, {random.choice(['n', 'max_degree'])}",
            f"edge {destination}, {generate_small_operand()}, {generate_small_operand()}",
            random.choice(
                [
                    f"degree {destination}, {generate_small_operand()}",
                    f"neighbor {destination}, {generate_small_operand()}, {generate_operand()}",
                ]
            ),
            f"tape {destination}, {generate_operand()}, {generate_operand()}",
            f"load {destination}, {random.choice(arrays)}, {generate_small_operand()}",
            f"store {random.choice(arrays)}, {generate_small_operand()}, {generate_operand()}",
            random.choice(
                [
                    f"jump {label}",
                    generate_return(),
                    generate_return(),
                    f'fail "{{}} and {{bool}}", {generate_operand()}, {generate_operand()}',
                ]
            ),
        ]
        if not is_pure:
            choices += [
                f"coin {destination}",
                *[f"emit {generate_operand()}, {random.choice(['int'] * 6 + ['bool', 'vertex'])}"] * 3,
            ]
        lines.append(f"L{index}: {random.choice(choices)}")
    return [*lines, f"L{instruction_count}: {generate_return()}"]


def generate_unstructured_listing(random):
    signatures = {"main": ([], None, False)}
    for i in range(random.randint(1, 3)):
        arguments = [_generate_range(random) for _ in range(random.randint(0, 2))]
        signatures[f"f{i}"] = (
            arguments,
            _generate_range(random) if random.random() < 0.8 else None,
            random.random() < 0.2,
        )
    global_names = [f"g{i}" for i in range(random.randint(0, 2))]
    array_type = f"array[{random.choice(['1..n', '1..n', '-2..4', '1..3', '1..0'])}] of {_generate_range(random)}"
    lines = [f"global {name}: {_generate_range(random)}" for name in global_names] + [f"global table: {array_type}"]
    for name in signatures:
        lines += _generate_function(random, name, signatures, global_names, array_type)
    return "\n".join(lines) + "\n"
