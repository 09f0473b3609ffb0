"""The IR that lowering passes to linking: functions over virtual registers, and their dependency graph."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

import attrs

from spacebound.compiler.errors import Span
from spacebound.compiler.lower.values import RValue
from spacebound.compiler.resolve.symbols import GlobalSymbol
from spacebound.machine.analysis.def_use import get_operand_names
from spacebound.machine.analysis.graph_algorithms import compute_postorder
from spacebound.machine.ir.instructions import VARIABLE_KINDS, OperandKind, iter_typed_operands
from spacebound.machine.ir.program import Function, Instruction, Range, SourceLocation, Tag, Variable

# As the source of a `move`, starts the destination's live range. The allocator then removes the `move`.
UNDEFINED = "%nothing"


@attrs.define
class VirtualRegister:
    """A temporary has no `name`. If `is_checked`, an overflow trap may depend on `range`, so it must not be widened.

    If `is_inferred_vertex`, it is displayed as a vertex but allocated by its `tag`, so inference changes no frame.
    """

    range: Range
    location: SourceLocation
    name: str | None = None
    tag: Tag = "int"
    is_checked: bool = False
    is_inferred_vertex: bool = False


@attrs.frozen
class FunctionIR:
    """A function before register allocation. `emitted_values` holds the span and operand of each `emit`.

    `needs_derived_measure` marks a specialization for which the user could not have written a measure.
    """

    function: Function
    virtual_registers: Mapping[str, VirtualRegister] = attrs.Factory(dict)
    emitted_values: tuple[tuple[Span, RValue], ...] = ()
    needs_derived_measure: bool = False


@attrs.frozen(eq=False)
class GlobalIR:
    symbol: GlobalSymbol
    variable: Variable
    initializer: FunctionIR


@attrs.frozen
class ModuleIR:
    """`globals` is keyed by register, in initialization order. No local may have a name in `reserved_names`."""

    main: FunctionIR
    verify: FunctionIR | None
    functions: Mapping[str, FunctionIR]
    globals: Mapping[str, GlobalIR]
    output: Variable
    reserved_names: frozenset[str]
    notes: Mapping[SourceLocation, str]


# A function, by its name, or a global.
type Definition = str | GlobalIR


@attrs.frozen
class DependencyGraph:
    """The graph from each function and global initializer to the functions and globals that it references."""

    get_function: Callable[[str], FunctionIR]
    globals: Mapping[str, GlobalIR]

    def iter_dependencies(self, function_ir: FunctionIR) -> Iterator[Definition]:
        for instruction in function_ir.function.code:
            yield from get_operand_names(instruction, OperandKind.FUNCTION)
            yield from (
                self.globals[name] for name in get_operand_names(instruction, *VARIABLE_KINDS) if name in self.globals
            )

    def find_reachable(
        self, roots: Iterable[Definition], preinitialized: Collection[Definition] = ()
    ) -> dict[Definition, None]:
        """Return the definitions reachable from `roots`, in discovery order.

        The initializers of the `preinitialized` globals do not run, so they are not followed.
        """
        reachable: dict[Definition, None] = {}

        def visit_definition(definition: Definition) -> Iterable[Definition]:
            reachable[definition] = None
            if isinstance(definition, str):
                return self.iter_dependencies(self.get_function(definition))
            return () if definition in preinitialized else self.iter_dependencies(definition.initializer)

        compute_postorder(roots, visit_definition)
        return reachable

    def collect_emitted_values(self, entry: FunctionIR, definitions: Iterable[Definition]) -> list[tuple[Span, RValue]]:
        functions = (self.get_function(definition) for definition in definitions if isinstance(definition, str))
        return [emitted for function_ir in (entry, *functions) for emitted in function_ir.emitted_values]

    @property
    def main_globals(self) -> list[GlobalIR]:
        """The globals that the main file declares."""
        return [global_ir for global_ir in self.globals.values() if not global_ir.symbol.prefix]


def remap_operands(
    instruction: Instruction, register_map: Mapping[str, str], map_label: Callable[[int], int]
) -> Instruction:
    """Return `instruction` with registers renamed by `register_map` and jump targets by `map_label`."""
    operands = list(instruction.operands)
    for index, (kind, operand) in enumerate(iter_typed_operands(instruction)):
        if kind is OperandKind.LABEL:
            operands[index] = map_label(int(operand))
        elif isinstance(operand, str) and kind is not OperandKind.MESSAGE:
            operands[index] = register_map.get(operand, operand)
    return Instruction(instruction.op, tuple(operands), instruction.location)


def filter_instructions(function: Function, keep_mask: list[bool], register_map: Mapping[str, str]) -> Function:
    """Keep the instructions selected by `keep_mask`, adjust jump targets, and rename registers by `register_map`."""
    code: list[Instruction] = []
    new_indices: list[int] = []
    for instruction, keep in zip(function.code, keep_mask, strict=True):
        new_indices.append(len(code))
        if keep:
            code.append(instruction)
    remapped = tuple(remap_operands(instruction, register_map, new_indices.__getitem__) for instruction in code)
    return attrs.evolve(function, code=remapped)
