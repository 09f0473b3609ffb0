import pytest
from support.drivers.commands import HIGH_DEGREE_PROGRAM, run_command, write_file

import spacebound

ISOLATED_CLIQUE = "planted:n=30,k=5,p=0,seed=3"
CLUSTERS = "clusters:n=60,c=3,seed=1"


def run_source(tmp_path, text, graph, params=None, **options):
    try:
        return spacebound.run(write_file(tmp_path, text), graph, params, engine="reference", **options)
    except spacebound.TrapError as error:
        return error.result


@pytest.mark.parametrize(("min_degree", "correct"), [(1, True), (0, False), (29, False)])
def test_vertices_are_compared_with_the_planted_clique(tmp_path, min_degree, correct):
    assert run_source(tmp_path, HIGH_DEGREE_PROGRAM, ISOLATED_CLIQUE, {"least": min_degree}).correct is correct


def test_a_repeated_vertex_is_not_the_clique(tmp_path):
    assert run_source(tmp_path, HIGH_DEGREE_PROGRAM + "            emit v\n", ISOLATED_CLIQUE).correct is False


def test_correct_is_none_without_an_answer_or_without_vertices(tmp_path):
    assert run_source(tmp_path, HIGH_DEGREE_PROGRAM, "gnp:n=30").correct is None
    assert run_source(tmp_path, "def main():\n    emit n\n", ISOLATED_CLIQUE).correct is None
    assert run_source(tmp_path, "def main():\n    emit True\n", CLUSTERS).correct is None


@pytest.mark.parametrize(("parts", "correct"), [([2, 0, 1], True), ([0, 1], False), ([0, 1, 1], False)])
def test_clusters_need_one_vertex_each(tmp_path, parts, correct):
    graph = spacebound.generate(CLUSTERS)
    emits = "".join(f"    emit vertex({graph.parts.tolist().index(part) + 1})\n" for part in parts)
    assert run_source(tmp_path, f"def main():\n    emit True\n{emits}", graph).correct is correct


@pytest.mark.parametrize(
    ("indices", "correct"), [([0], True), ([4, 3, 2, 1, 0], True), ([], False), ([1, 1], False), ([0, 5], False)]
)
def test_a_partial_answer_must_lie_inside_the_clique(tmp_path, indices, correct):
    graph = spacebound.generate(ISOLATED_CLIQUE)
    vertices = [*graph.planted, min(set(range(1, 31)) - set(graph.planted))]
    emits = "".join(f"    emit vertex({vertices[index]})\n" for index in indices)
    text = f"answer partial\ndef main():\n    if n == 1: emit vertex(1)\n{emits}"
    assert run_source(tmp_path, text, graph).correct is correct


@pytest.mark.parametrize(("parts", "correct"), [([2, 0], True), ([1, 1], False)])
def test_a_partial_answer_may_miss_a_cluster(tmp_path, parts, correct):
    graph = spacebound.generate(CLUSTERS)
    emits = "".join(f"    emit vertex({graph.parts.tolist().index(part) + 1})\n" for part in parts)
    assert run_source(tmp_path, f"answer partial\ndef main():\n{emits}", graph).correct is correct


def test_the_filter_is_correct_when_its_output_is_a_subset_of_the_clique(tmp_path):
    saved_listing = tmp_path / "filter.ram"
    assert run_command("compile", "clique/filter", "-o", str(saved_listing)).status == 0
    for program in "clique/filter", saved_listing:
        result = spacebound.run(program, "planted:n=16384,k=8192", {"k": 8192})
        assert result.correct is True and len(result.output) < 8192
        assert "lies inside the planted clique" in str(result)


def test_a_failed_verify_is_a_trap_that_preserves_the_algorithm_s_metrics(tmp_path):
    text = HIGH_DEGREE_PROGRAM + '\nverify:\n    assert len(output) > 5, f"only {len(output)} vertices"\n'
    failed, unchecked = (
        run_source(tmp_path, text, ISOLATED_CLIQUE),
        run_source(tmp_path, text, ISOLATED_CLIQUE, verify=False),
    )
    assert (failed.status, failed.verified, unchecked.status, unchecked.verified) == ("trap", False, "halted", None)
    assert (failed.trap.kind, failed.trap.line, failed.trap.message) == ("assert", 11, "only 5 vertices")
    for attribute in ("output", "peak_bits", "peak_stack", "steps", "queries", "correct"):
        assert getattr(failed, attribute) == getattr(unchecked, attribute)
    assert failed.correct is True


@pytest.mark.parametrize(("verdict", "meaning"), [("True", "true: it may be so."), ("False", "false: it is not.")])
def test_the_docstring_defines_the_meaning_of_a_verdict(tmp_path, verdict, meaning):
    doc = '"""A test.\n\ntrue: it may\nbe so.\n\nfalse: it is not.\n\nMore.\n"""\n'
    result = run_source(tmp_path, f"{doc}def main():\n    emit {verdict}\n", "cycle:n=4")
    assert result.meaning == meaning
    assert meaning in str(result)
