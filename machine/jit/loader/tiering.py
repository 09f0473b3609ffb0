"""Selective optimisation of a large IR module: *cold* functions stay unoptimised, and get profile counters.

    define void @f(ptr %memory) nounwind {

becomes, with the counter incremented on entry and at each `loop` or `block` label,

    @heat.f = global i64 0
    define void @f(ptr %memory) nounwind noinline optnone {
"""

import re
from collections.abc import Set

from spacebound.machine.analysis.graph_algorithms import compute_postorder

# An `alwaysinline` function is optimised if and only if its caller is.
_NON_INLINED_FUNCTION_PATTERN = re.compile(
    r"^(define [^\n]*? @([\w.]+)\([^\n]*\) nounwind) (?!alwaysinline)[^\n]*\{\n(.*?)\n\}$", re.M | re.S
)
_DEFINITION_PATTERN = re.compile(r"^define [^\n]*? @([\w.]+)\((.*?)\n\}$", re.M | re.S)
_SYMBOL_PATTERN = re.compile(r"@([\w.]+)")
_LOOP_LABEL_PATTERN = re.compile(r"^(?:loop|block)\d+:$", re.M)


def get_counter_symbol(function: str) -> str:
    return f"heat.{function}"


def find_reachable_functions(ir_text: str, excluded: Set[str]) -> frozenset[str]:
    """Return the functions reachable from `start` without entering any of `excluded`."""
    references = {name: set(_SYMBOL_PATTERN.findall(body)) for name, body in _DEFINITION_PATTERN.findall(ir_text)}
    return frozenset(
        compute_postorder(["start"], lambda name: sorted((references.keys() & references[name]) - excluded))
    )


def instrument_cold_functions(ir_text: str, hot_functions: Set[str]) -> tuple[str, list[str]]:
    """Instrument all functions but `hot_functions` and mark them `optnone`. Return the new IR and their names."""
    cold_functions = []

    def instrument_function(match: re.Match[str]) -> str:
        header, name, body = match.groups()
        if name in hot_functions:
            return match[0]
        cold_functions.append(name)
        counter = f"@{get_counter_symbol(name)}"

        def format_increment(suffix: int) -> str:
            return (
                f"%heat{suffix} = load i64, ptr {counter}\n"
                f"%warmer{suffix} = add i64 %heat{suffix}, 1\n"
                f"store i64 %warmer{suffix}, ptr {counter}"
            )

        body = _LOOP_LABEL_PATTERN.sub(lambda label: f"{label[0]}\n{format_increment(label.end())}", body)
        return f"{counter} = global i64 0\n{header} noinline optnone {{\n{format_increment(0)}\n{body}\n}}"

    return _NON_INLINED_FUNCTION_PATTERN.sub(instrument_function, ir_text), cold_functions
