"""Print the table of every library program, from real runs: `python bench/program_table.py [WORD]`.

The claims are in docs/reference/library.md, and the bits and steps in docs/measurements.md.
With WORD, only the programs whose name contains it are run.
"""

import sys
from collections.abc import Iterator

import attrs
from success_rates import format_row

import spacebound
from spacebound.api.library import list_program_names
from spacebound.machine.ir.model_features import SPACE_MODEL_FEATURES, format_features_suffix
from spacebound.text import format_magnitude


@attrs.frozen
class Example:
    source: str
    input_spec: str
    params: dict[str, int] = attrs.Factory(dict)


# bench/clique_tradeoff.py runs these.
CLIQUE_SOURCES = {
    "clique/recover": "Mardia, Theorem 1",
    "clique/filter": "Mardia, Lemma 2.2",
    "clique/sharpen": "this project",
    "clique/sharpen_anchored": "this project",
    "clique/recover_messages": "after Deshpande and Montanari",
    "clique/recover_spectral": "Alon, Krivelevich and Sudakov",
    "clique/recover_spectral_stored": "the same, storing its vectors",
    "clique/detect_spectral": "the same, by the eigenvalue",
    "clique/recover_sampling": "Dekel, Gurel-Gurevich and Peres",
    "clique/recover_one_round": "after Mardia, Asi and Chandrasekher",
    "clique/recover_removal": "Feige and Ron",
    "clique/recover_degree": "Kučera",
    "clique/detect_sum": "the sum test",
    "clique/recover_edge_count": "Alon et al.",
    "clique/recover_reduction": "Mardia, Lemma 3.5",
    "clique/recover_exhaustive": "exhaustive search",
    "clique/detect_exhaustive": "exhaustive search",
}

_REACH = "cycle:n=256", {"s": 1, "t": 129}
_CLUSTERS = "clusters:n=4096,c=2,seed=1", {"k": 2}
_EXPANDER = "regular:n=4096,d=8,seed=1"
OTHER_EXAMPLES = {
    "classic/edges": Example("counting", "gnp:n=1024,seed=1"),
    "classic/triangles": Example("counting", "gnp:n=1024,seed=1"),
    "classic/forest": Example("counting faces", "gnp:n=1024,p=1/2048,seed=1"),
    "classic/bipartite": Example("by reduction to Savitch", "cycle:n=64"),
    "classic/reach_bfs": Example("breadth-first search", *_REACH),
    "classic/reach_savitch": Example("Savitch", *_REACH),
    "classic/reach_bbrs": Example("Barnes, Buss, Ruzzo and Schieber", *_REACH),
    "classic/reach_walk": Example("a random walk", *_REACH),
    "classic/reach_guess": Example("guessing a path", *_REACH),
    "classic/unreachable": Example("Immerman and Szelepcsényi", "gnp:n=32,p=1/32,seed=1", {"s": 1, "t": 2}),
    "classic/reach_catalytic": Example("Cook and Pyne", *_REACH),
    "classic/tree_evaluation": Example("Cook and Mertz", "random_array:n=156,seed=1"),
    "words/zeros_ones": Example("counting", "word:00001111"),
    "words/palindrome": Example("two positions", "word:racecar"),
    "words/brackets": Example("Lynch", "word:([]())[]"),
    "words/add": Example("carries, recomputed", "word:1011+110"),
    "words/multiply": Example("long multiplication", "word:1011*110"),
    "words/tqbf": Example("the game tree, depth first", "word:AE:1&10"),
    "streams/morris": Example("Morris", "random_word:n=10**6,seed=1"),
    "streams/misra_gries": Example("Misra and Gries", "random_array:n=10**6,seed=1", {"k": 10, "m": 9}),
    "cluster/expansion": Example("Goldreich and Ron", _EXPANDER),
    "cluster/expansion_logspace": Example("the same, recomputing walks", _EXPANDER),
    "cluster/test": Example("Czumaj, Peng and Sohler", *_CLUSTERS),
    "cluster/test_logspace": Example("the same, recomputing walks", *_CLUSTERS),
    "cluster/counts": Example("both ways of counting, side by side", _EXPANDER),
}


def _format_claims(program: str) -> str:
    result = spacebound.check(program)
    assert result.ok, f"{program}:\n{result}"
    model_suffix = format_features_suffix(name for name in result.model if name in SPACE_MODEL_FEATURES)
    return "<br>".join(f"`{claim_result.claim}`{model_suffix}" for claim_result in result.claims)


def _measure_costs(program: str, input_spec: str, params: dict[str, int]) -> tuple[str, str]:
    result = spacebound.run(program, input_spec, params, verify=False)
    return f"{result.peak_bits:,}", format_magnitude(result.steps)


def generate_tables(name_filter: str) -> Iterator[str]:
    missing = set(list_program_names()) - CLIQUE_SOURCES.keys() - OTHER_EXAMPLES.keys()
    assert not missing, f"add an example for {', '.join(sorted(missing))}"
    yield format_row("Program", "Source", "Proved")
    yield format_row(*["---"] * 3)
    for program, source in (item for item in CLIQUE_SOURCES.items() if name_filter in item[0]):
        yield format_row(f"`{program}`", source, _format_claims(program))
    yield ""
    yield format_row("Program", "Source", "Proved", "Run on", "Bits", "Steps")
    yield format_row(*["---"] * 4, *["---:"] * 2)
    for program, example in (item for item in OTHER_EXAMPLES.items() if name_filter in item[0]):
        arguments = " ".join([example.input_spec, *(f"-p {name}={value}" for name, value in example.params.items())])
        costs = _measure_costs(program, example.input_spec, example.params)
        yield format_row(f"`{program}`", example.source, _format_claims(program), f"`{arguments}`", *costs)


if __name__ == "__main__":
    for line in generate_tables(sys.argv[1] if sys.argv[1:] else ""):
        print(line, flush=True)
