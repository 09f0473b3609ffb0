"""The printer of `.ram` listings. `listing_parser` parses its output, ignoring the comments."""

import json
from collections.abc import Iterator, Mapping

from spacebound.machine.ir.frame_layout import Bounds, ProgramLayout, compute_address_bits
from spacebound.machine.ir.instructions import OperandKind, iter_typed_operands
from spacebound.machine.ir.program import Function, Instruction, Parameter, Program, Range, SourceLocation, Variable
from spacebound.machine.sizes.expressions import Size, collect_free_names, format_size

LISTING_HEADER = "spacebound ram"
LISTING_VERSION = 2


def quote_string(text: str) -> str:
    """Return `text` as a JSON string, with terminal control characters escaped."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def format_instruction(instruction: Instruction) -> str:
    def format_operand(kind: OperandKind, operand: str | int) -> str:
        if kind is OperandKind.LABEL:
            return f"L{operand}"
        return quote_string(str(operand)) if kind is OperandKind.MESSAGE else format_size(operand)

    operands = ", ".join(format_operand(kind, operand) for kind, operand in iter_typed_operands(instruction))
    return f"{instruction.op} {operands}".rstrip()


def _format_type(declaration: Variable | Parameter) -> str:
    element_type = str(declaration.range) if declaration.tag == "int" else f"{declaration.tag} {declaration.range}"
    if not (isinstance(declaration, Variable) and declaration.index_range):
        return element_type
    return f"array[{', '.join(map(str, declaration.axes or [declaration.index_range]))}] of {element_type}"


def _format_width(range_: Range) -> str:
    lo: Size = range_.lo
    hi: Size = range_.hi
    if isinstance(lo, int) and isinstance(hi, int):
        return str(Bounds(lo, hi).width)
    if lo in (0, 1) and len(text := format_size(hi)) < 40 and collect_free_names(hi):
        return f"bitlen({text})"
    return "width(its range)"


class _ListingWriter:
    def __init__(self, program: Program, sizes: Mapping[str, int] | None, source_program: Program) -> None:
        self.program, self.source_program = program, source_program
        self.layout = ProgramLayout(program, sizes) if sizes else None
        self.location: SourceLocation | None = None

    def format_line(self, location: SourceLocation, text: str, comment: str = "", indent: str = "") -> Iterator[str]:
        """Yield `text` with its `comment`, preceded by an `at` line if `location` differs from the previous one."""
        if location != self.location:
            location_text = (
                f"{location.line}"
                if self.location and self.location.file == location.file
                else f"{quote_string(location.file)} {location.line}"
            )
            source = self.source_program.get_source_line(location)
            escaped_source = source if source is None or source.isprintable() else ascii(source)
            yield _append_comment(f"{indent}at {location_text}", escaped_source or "")
            self.location = location
        yield _append_comment(indent + text, comment)

    def format_variable(self, role: str, variable: Variable, function: Function, indent: str) -> Iterator[str]:
        if role == "argument" and variable.index_range:
            bits = "0"
        elif self.layout:
            bits = f"{self.layout.frames[function.name].visible_slots[variable.name].bits}"
        else:
            bits = f"cells * {_format_width(variable.range)}" if variable.index_range else _format_width(variable.range)
        comment = f"bits: {bits}, not charged" if variable.catalytic else f"bits: {bits}"
        return self.format_line(variable.location, f"{role} {variable.name}: {_format_type(variable)}", comment, indent)

    def format_declarations(self) -> Iterator[str]:
        yield f"input {self.program.input}"
        for parameter in self.program.parameters:
            default = "" if parameter.default is None else f" = {format_size(parameter.default)}"
            yield from self.format_line(
                parameter.location, f"param {parameter.name}: {_format_type(parameter)}{default}"
            )
        for requirement in self.program.requirements:
            yield from self.format_line(
                requirement.location,
                f"require {format_size(requirement.condition)} {quote_string(requirement.message)}",
            )
        yield from (claim.declaration_text for claim in self.program.claims)

    def format_code(self) -> Iterator[str]:
        yield f"# program counter and each return address: {compute_address_bits(self.program)} bits"
        for variable in self.program.globals:
            role = "catalytic" if variable.catalytic else "global"
            yield from self.format_variable(role, variable, self.program.functions[0], "")
        for function in self.program.functions:
            yield ""
            yield from self.format_function(function)

    def format_function(self, function: Function) -> Iterator[str]:
        comment = f"frame bits: {self.layout.frames[function.name].bits}" if self.layout else ""
        yield from self.format_line(function.location, f"function {function.name}", comment)
        for role, variables in (("argument", function.arguments), ("local", function.locals)):
            for variable in variables:
                yield from self.format_variable(role, variable, function, "  ")
        if function.result:
            yield f"  result {function.result}"
        if function.measure is not None:
            yield f"  decreases {format_size(function.measure)}"
        yield from (f"  loop decreases {format_size(measure)}" for measure in function.loop_measures)
        labels = {
            target
            for instruction in function.code
            for kind, target in iter_typed_operands(instruction)
            if kind is OperandKind.LABEL
        }
        for position, instruction in enumerate(function.code):
            if position in labels:
                yield f"L{position}:"
            yield from self.format_line(instruction.location, f"    {format_instruction(instruction)}", indent="  ")


def _append_comment(text: str, comment: str) -> str:
    return f"{text:<43} # {comment}" if comment else text


def format_listing(program: Program, sizes: Mapping[str, int] | None = None) -> str:
    """Return `program` as `.ram` text. With `sizes`, the comments give each width as a number."""
    writer = _ListingWriter(program, sizes, program)
    lines = [f"{LISTING_HEADER} {LISTING_VERSION}", *([f"doc {quote_string(program.doc)}"] if program.doc else [])]
    lines += ["answer partial"] if program.partial_answer else []
    lines += [*writer.format_declarations(), *writer.format_code()]
    if program.verify_program:
        lines += ["", "referee", *_ListingWriter(program.verify_program, None, program).format_code()]
    return "\n".join(lines) + "\n"
