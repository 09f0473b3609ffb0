"""On one vertex, no edges or all edges, with k = 1 or n, each program is correct or reports the cause of an error."""

import pytest

import spacebound
from spacebound import TrapError
from spacebound.api.library import list_program_names
from spacebound.machine.errors import SpaceboundError

PROGRAMS = [name for name in list_program_names() if name.startswith("clique/") and name != "clique/filter"]


def run_on_extreme_graph(program, n, is_complete, k):
    # Only the native engine can finish the programs that recompute their sets.
    recomputes = any(keyword in program for keyword in ("sharpen", "sampling", "one_round", "spectral", "messages"))
    engine = "native" if recomputes or program == "clique/recover" else "reference"
    params = {"size" if program == "clique/detect_exhaustive" else "k": k}
    return spacebound.run(program, f"gnp:n={n},p={int(is_complete)}", params, engine=engine)


def get_valid_clique_size(program):
    # Algorithm 1 requires 2k/3 + 3 log k edges, which a clique has for every k from 66 up.
    return 66 if program == "clique/recover" else 12


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize(("n", "is_complete"), [(1, False), (12, False), (12, True)])
def test_a_clique_of_one_vertex(program, n, is_complete):
    if "exhaustive" in program:
        assert run_on_extreme_graph(program, n, is_complete, 1).output == [1]
    else:
        with pytest.raises(SpaceboundError, match="requires"):
            run_on_extreme_graph(program, n, is_complete, 1)


def test_recover_rejects_k_below_its_threshold():
    for n, k in (65, 65), (200, 1):
        with pytest.raises(SpaceboundError, match="requires k"):
            run_on_extreme_graph("clique/recover", n, True, k)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_complete_graph_is_a_clique_of_n(program):
    n = get_valid_clique_size(program)
    assert run_on_extreme_graph(program, n, True, n).output == ([True] if "detect" in program else [*range(1, n + 1)])


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_graph_without_edges_has_no_clique(program):
    n = get_valid_clique_size(program)
    if "detect" in program:
        assert run_on_extreme_graph(program, n, False, n).output == [False]
    else:
        with pytest.raises(TrapError, match=r"verify failed: .* clique of k"):
            run_on_extreme_graph(program, n, False, n)
