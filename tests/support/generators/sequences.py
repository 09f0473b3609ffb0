"""Generate programs and listings that read a word, an array or a stream, and their inputs, including the empty one."""

import re

import numpy as np
from support.generators import programs
from support.generators.expressions import VERTEX, format_interval, mark_variants
from support.generators.programs import GeneratedProgram, _format_emit, _indent_lines

from spacebound.machine.ir.frame_layout import evaluate_range
from spacebound.machine.ir.input_models import get_input_model
from spacebound.machine.runtime.inputs import SequenceInput

ITEM_TYPES = ['"01"', '"a\u00e9\u4e16"', "0..n", "-k..n * n", "0..2**62"]


def generate_input_type(random):
    item_type = random.choice(ITEM_TYPES)
    return f"{random.choice(['stream', 'word' if item_type[0] == chr(34) else 'array'])} of {item_type}"


def generate_input(random, program, n, k):
    """Return `n` items: symbols of the alphabet, or the bounds of the item range and one value between them."""
    bounds = evaluate_range(get_input_model(program.input).item_query.range, {"n": n, "k": k})
    choices = [*map(ord, program.input.alphabet)] or [bounds.lo, bounds.hi, random.randint(bounds.lo, bounds.hi)]
    values = [random.choice(choices) for _ in range(n)]
    return SequenceInput(np.array(values, np.uint8 if all(0 <= value < 256 for value in values) else np.int64))


class _SequenceProgramGenerator(programs._ProgramGenerator):
    def __init__(self, random, input_type):
        super().__init__(random)
        self.is_stream, self.has_symbols = input_type.startswith("stream"), input_type.endswith('"')

    def format_item_code(self, item):
        """Return an expression for the numeric code of `item`. In the Python variant, items are already numbers."""
        return mark_variants("ord(", "(") + item + ")" if self.has_symbols else item

    def generate_query(self, depth):
        if self.is_stream:
            return "len(w)"
        item = f"w[{self.generate_typed(VERTEX, depth)}]"
        conditions = [
            f"({item} == " + mark_variants("'1'", "49") + ")",
            f"({item} in " + mark_variants('"0\u00e9"', "(48, 233)") + ")",
        ]
        return self.choose_item(
            [self.format_item_code(item), *conditions, f"sum({self.format_item_code('c')} % 3 for c in w)"]
        )

    def generate_top_level(self):
        search_lines = [
            "for c in x:",
            f"    if {self.format_item_code('c')} % 2 == 1:",
            "        return True",
            "return False",
        ]
        return [
            *super().generate_top_level(),
            mark_variants("def has_odd(x: array) -> bool:", "def has_odd(x):"),
            *_indent_lines(search_lines),
        ]

    def generate_main(self):
        saved_values, lines = dict(self.values), []
        for _ in range(self.random.randint(1, 2)):
            self.values["item"], self.in_loop = None, True
            body = [mark_variants("let ", "") + f"item = {self.format_item_code('c')}", *self.generate_block(1)]
            lines += ["for c in w:", *_indent_lines(body), _format_emit("has_odd(w)")]
            self.values, self.in_loop = dict(saved_values), False
        return [*lines, *super().generate_main()]


def generate_program(random):
    """Return a program with the input `w`. Its Python equivalent takes `w` as `Cells`."""
    input_type = generate_input_type(random)
    generator = _SequenceProgramGenerator(random, input_type)
    module, main, python_source = generator.generate_sources()

    def replace_graph_builtins(text, index_range):
        text = text.replace("max_degree", "len(w)").replace("vertex(n)", "n").replace("vertices", index_range)
        return re.sub(r"\bvertex\b", "1..n", text).replace("param k: 1..n", "param k: 0..n")

    python_source = replace_graph_builtins(python_source, programs.select_variant(format_interval("1", "n"), True))
    return GeneratedProgram(
        f"input w: {input_type}\n" + replace_graph_builtins(module, "1..n"),
        replace_graph_builtins(main, "1..n"),
        python_source,
    )


def convert_listing(random, text):
    """Replace each graph query in the listing `text` with a sequence read. Stream instructions come in any order."""
    input_type = generate_input_type(random).replace("-k", "-n")

    def convert_read(match):
        destination, operand = match[1], match[2]
        return (
            random.choice([f"next {destination}", f"next {destination}", f"more {destination}", "rewind"])
            if "stream" in input_type
            else f"read {destination}, {operand}"
        )

    text = re.sub(r"(?:edge|degree|neighbor) ([^,\n]+), ([^,\n]+).*", convert_read, text)
    text = text.replace("max_degree", "n").replace(", vertex", ", symbol").replace("param k: 1..n", "param k: 0..n")
    return re.sub(r"^(spacebound ram \d+\n)?", lambda _: f"spacebound ram 2\ninput {input_type}\n", text, count=1)
