"""The parser of `.ram` listings, which returns a verified program. The grammar is in spec/listing.md."""

import re
from typing import Any

import attrs

from spacebound.machine.errors import LimitError, SpaceboundError
from spacebound.machine.ir.assembler import STRING_PATTERN, Assembler, match_groups, split_first_word, unquote_string
from spacebound.machine.ir.listing_writer import LISTING_HEADER, LISTING_VERSION
from spacebound.machine.ir.program import (
    Function,
    InputType,
    Parameter,
    Program,
    Range,
    Requirement,
    SourceLocation,
    Tag,
    Variable,
    compute_flat_index_range,
)
from spacebound.machine.ir.verifier import NAME_PATTERN, InvalidProgramError, verify_ir
from spacebound.machine.sizes.claims import RESOURCES, parse_claim
from spacebound.machine.sizes.expressions import Size
from spacebound.machine.sizes.parser import parse_size

MAX_CHARACTERS = 8_000_000
MAX_LINES = 50_000


def _parse_range(text: str) -> Range:
    lo, dots, hi = text.partition("..")
    if not dots:
        raise ValueError("expected a range, `LO..HI`")
    return Range(parse_size(lo), parse_size(hi))


def _parse_axes(text: str) -> tuple[Range, ...]:
    """Parse comma-separated ranges. A comma inside parentheses belongs to a `min` or a `max`."""
    ranges, pending, depth = [], [], 0
    for fragment in text.split(","):
        pending.append(fragment)
        if (depth := depth + fragment.count("(") - fragment.count(")")) == 0:
            ranges.append(_parse_range(",".join(pending)))
            pending = []
    if pending:
        raise ValueError("a bracket is not closed")
    return tuple(ranges)


def _parse_variable(text: str, location: SourceLocation) -> Variable:
    name, range_, tag, axes = _parse_declaration(text)
    if len(axes) > 1:
        return Variable(name, range_, tag, compute_flat_index_range(axes), axes=axes, location=location)
    return Variable(name, range_, tag, *axes, location=location)


def _parse_declaration(text: str) -> tuple[str, Range, Tag, tuple[Range, ...]]:
    pattern = rf"({NAME_PATTERN})\s*+:\s*+(?:array\[([^\]]*+)\]\s*+of\s++)?(?:(vertex|bool|symbol)\s++(?=[\w(-]))?(.*)"
    name, axes_text, tag, range_text = match_groups(
        pattern, text, "NAME: [array[LO..HI] of] [vertex|bool|symbol] LO..HI"
    )
    return name, _parse_range(range_text), tag or "int", _parse_axes(axes_text) if axes_text else ()


def _parse_input_type(text: str) -> InputType:
    expected_syntax = (
        'input [undirected] graph | word of "SYMBOLS" | array of LO..HI | stream of ("SYMBOLS" | LO..HI | edges)'
    )
    undirected, kind, items = match_groups(
        r"(undirected\s++)?graph|(word|array|stream)\s++of\s++(.+)", text, expected_syntax
    )
    if not kind:
        return InputType("graph", bool(undirected))
    if kind == "stream" and items == "edges":
        return InputType(kind, edges=True)
    if kind == "array" or (kind == "stream" and not items.startswith('"')):
        return InputType(kind, values=_parse_range(items))
    return InputType(kind, alphabet=unquote_string(*match_groups(f'(?!"")({STRING_PATTERN})', items, expected_syntax)))


@attrs.define
class _FunctionBuilder:
    name: str
    location: SourceLocation
    variables: dict[str, list[Variable]] = attrs.Factory(lambda: {"argument": [], "local": []})
    annotations: dict[str, Any] = attrs.Factory(dict)
    loop_measures: list[Size] = attrs.Factory(list)
    assembler: Assembler = attrs.Factory(lambda self: Assembler(self.name), takes_self=True)

    def build_function(self) -> Function:
        arguments, locals_ = (tuple(variables) for variables in self.variables.values())
        result, measure = self.annotations.get("result"), self.annotations.get("decreases")
        code = self.assembler.build_code()
        return Function(self.name, arguments, locals_, result, code, self.location, measure, tuple(self.loop_measures))


@attrs.define
class _ListingParser:
    """Unless `use_source_locations`, `at` lines are ignored and every location is a line of the listing itself."""

    use_source_locations: bool
    header: dict[str, Any] = attrs.Factory(
        lambda: {"input": InputType(), "parameters": (), "requirements": (), "claims": ()}
    )
    sections: list[tuple[list[Variable], list[_FunctionBuilder]]] = attrs.Factory(lambda: [([], [])])
    source_location: SourceLocation | None = None

    @property
    def current_function(self) -> _FunctionBuilder:
        if not self.sections[-1][1]:
            raise ValueError("this belongs in a function")
        return self.sections[-1][1][-1]

    def parse_line(self, text: str, listing_location: SourceLocation) -> None:
        keyword, remainder = split_first_word(text)
        location = self.source_location if self.source_location and self.use_source_locations else listing_location
        if keyword == "at":
            file, line = match_groups(rf"(?:({STRING_PATTERN})\s++)?([0-9]{{1,9}})", remainder, 'at ["FILE"] LINE')
            file_name = unquote_string(file) if file else (self.source_location or listing_location).file
            self.source_location = SourceLocation(file_name, int(line))
        elif keyword == "catalytic" and ":" in remainder:
            self.sections[-1][0].append(attrs.evolve(_parse_variable(remainder, location), catalytic=True))
        elif keyword in ("doc", "param", "require", *RESOURCES) or (keyword == "input" and not self.sections[0][1]):
            self._parse_header(keyword, remainder, location)
        elif text.split() == ["answer", "partial"]:
            self.header["partial_answer"] = True
        elif text == "referee" and len(self.sections) == 1:
            self.sections.append(([], []))
        elif keyword == "function":
            self.sections[-1][1].append(_FunctionBuilder(remainder, location))
        elif keyword in ("global", "argument", "local"):
            variables = self.sections[-1][0] if keyword == "global" else self.current_function.variables[keyword]
            variables.append(_parse_variable(remainder, location))
        elif keyword in ("result", "decreases"):
            self.current_function.annotations[keyword] = (
                _parse_range(remainder) if keyword == "result" else parse_size(remainder)
            )
        elif keyword == "loop" and remainder.startswith("decreases "):
            self.current_function.loop_measures.append(parse_size(remainder.removeprefix("decreases ")))
        else:
            self.current_function.assembler.parse_line(text, location, listing_location)

    def _parse_header(self, keyword: str, remainder: str, location: SourceLocation) -> None:
        if keyword == "doc":
            self.header["doc"] = unquote_string(*match_groups(f"({STRING_PATTERN})", remainder, 'doc "TEXT"'))
        elif keyword == "input":
            self.header["input"] = _parse_input_type(remainder)
        elif keyword in RESOURCES:
            self.header["claims"] += (parse_claim(f"{keyword} {remainder}"),)
        elif keyword == "require":
            condition, message = match_groups(rf'([^"]*+)({STRING_PATTERN})', remainder, 'require CONDITION "MESSAGE"')
            self.header["requirements"] += (
                Requirement(parse_size(condition, condition=True), unquote_string(message), location),
            )
        else:
            declaration, *default = re.split(r"(?<![<>=!])=(?!=)", remainder, maxsplit=1)
            name, range_, tag, axes = _parse_declaration(declaration)
            if axes:
                raise ValueError("a parameter cannot be an array")
            size = parse_size(default[0]) if default else None
            self.header["parameters"] += (Parameter(name, range_, tag, size, location),)

    def build_program(self, file: str, text: str) -> Program:
        if not all(functions for _, functions in self.sections):
            raise InvalidProgramError(f"{file}: a program, and its referee, need a function to start in")
        sources = {file: text}
        algorithm, *verify_sections = (
            Program(tuple(builder.build_function() for builder in functions), tuple(globals_), sources=sources)
            for globals_, functions in self.sections
        )
        verify_program = (
            attrs.evolve(verify_sections[0], parameters=self.header["parameters"], input=self.header["input"])
            if verify_sections
            else None
        )
        return attrs.evolve(algorithm, verify_program=verify_program, **self.header)


def is_listing(text: str) -> bool:
    return re.match(rf"(?:\s|#.*+)*+{LISTING_HEADER}\b", text) is not None


def _parse_unverified(text: str, file: str, use_source_locations: bool) -> Program:
    parser, has_header = _ListingParser(use_source_locations), False
    for line_number, line in enumerate(text.split("\n"), 1):
        listing_location = SourceLocation(file, line_number)
        try:
            code = match_groups(rf'((?:{STRING_PATTERN}|[^#"])*+)(?:#.*)?', line, 'a closing "')[0].strip()
            if code and has_header:
                parser.parse_line(code, listing_location)
            elif code:
                (version,) = match_groups(
                    rf"{LISTING_HEADER} ([0-9]{{1,9}})", code, f"{LISTING_HEADER} {LISTING_VERSION}"
                )
                if not 1 <= int(version) <= LISTING_VERSION:
                    raise ValueError(
                        f"this listing has format {version}, and this spacebound reads up to {LISTING_VERSION}"
                    )
                has_header = True
        except (ValueError, SpaceboundError) as error:
            raise InvalidProgramError(str(error), listing_location) from None
    return parser.build_program(file, text)


def parse_listing(text: str, file: str) -> Program:
    if len(text) > MAX_CHARACTERS or text.count("\n") > MAX_LINES:
        raise LimitError(f"{file}: a listing may have {MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters")
    program = _parse_unverified(text, file, use_source_locations=True)
    try:
        verify_ir(program)
    except InvalidProgramError:
        # The error is in the listing, so report the listing's line and not the source line that it was compiled from.
        verify_ir(_parse_unverified(text, file, use_source_locations=False))
        raise
    return program
