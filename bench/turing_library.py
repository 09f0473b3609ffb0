"""Run every library program on its Turing machine: `python bench/turing_library.py [WORD]`.

It prints the table of docs/measurements.md, and fails unless each gives the RAM's output within its bound in cells.
"""

import sys

from success_rates import format_row
from timing import BENCH_DIRECTORY

import spacebound
from spacebound.api.library import list_program_names
from spacebound.compiler.turing.backend import compile_to_turing

MAX_MOVES = 10**10

_GRAPH = "gnp:n=16,seed=1"
_PATH = "cycle:n=8", {"s": 1, "t": 5}
_CLIQUE = "planted:n=16,k=12,seed=1", {"k": 12}

INPUTS = {
    "docs/lessons/classroom.sb": ("planted:n=33,k=20,seed=1", {"k": 20, "T": 2}),
    # The paper's constants recover a clique this small only if it is nearly the whole graph.
    "clique/recover": ("planted:n=64,k=63,seed=1", {"k": 63, "T": 2}),
    "clique/detect_exhaustive": (_CLIQUE[0], {}),
    "classic/bipartite": ("cycle:n=5", {}),
    "classic/forest": ("gnp:n=16,p=1/16,seed=1", {}),
    "classic/tree_evaluation": ("array:0,0,0,1,0,1,1,1,0,1,1,0,0,1,1,0", {}),
    "classic/unreachable": ("gnp:n=4,p=1/4,seed=1", {"s": 1, "t": 2}),
    "words/add": ("word:1011+110", {}),
    "words/brackets": ("word:([]())[]", {}),
    "words/multiply": ("word:1011*110", {}),
    "words/palindrome": ("word:racecar", {}),
    "words/tqbf": ("word:AE:1&10", {}),
    "words/zeros_ones": ("word:00001111", {}),
    "streams/misra_gries": ("random_array:n=100,seed=1", {"k": 3, "m": 4}),
    "streams/morris": ("random_word:n=1000,seed=1", {}),
}


def choose_input(name: str) -> tuple[str, dict[str, int]]:
    """Return the input and parameters from `INPUTS`, or else choose them by the program's parameter names."""
    if name in INPUTS:
        return INPUTS[name]
    parameter_names = {parameter.name for parameter in spacebound.load_program(name).parameters}
    return _PATH if "s" in parameter_names else _CLIQUE if "k" in parameter_names else (_GRAPH, {})


def measure_program(name: str) -> list[str]:
    program = spacebound.load_program(BENCH_DIRECTORY.parent / name if name.endswith(".sb") else name)
    try:
        compile_to_turing(program)
    except spacebound.SpaceboundError as error:
        return [f"`{name}`", f"refused: {error.cause}"]
    input_spec, params = choose_input(name)
    arguments = " ".join([input_spec, *(f"-p {key}={value}" for key, value in params.items())])
    cells = [f"`{name}`", f"`{arguments}`"]
    try:
        turing_result = spacebound.run(program, input_spec, params, turing=True, verify=False, max_steps=MAX_MOVES)
    except spacebound.TrapError as error:
        assert error.result.trap.kind == "steps", error
        return [*cells, f"over {MAX_MOVES:,} moves"]
    ram_result = spacebound.run(program, input_spec, params, verify=False)
    assert (turing_result.output, turing_result.accepted) == (ram_result.output, ram_result.accepted), name
    assert turing_result.peak_cells <= turing_result.bound_cells, name
    space_counts = ram_result.peak_bits, turing_result.peak_cells, turing_result.bound_cells
    counts = turing_result.states, *space_counts, ram_result.steps, turing_result.steps
    return [*cells, *("" if count is None else f"{count:,}" for count in counts)]


def main(name_filter: str = "") -> None:
    print(format_row("Program", "Input", "States", "Bits", "Cells", "Bound", "Steps", "Moves"))
    print(format_row("---", "---", *["---:"] * 6))
    for name in ["docs/lessons/classroom.sb", *list_program_names()]:
        if name_filter in name:
            print(format_row(*measure_program(name)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
