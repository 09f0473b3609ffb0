import math

import pytest
from support.drivers.commands import COUNTDOWN_PROGRAM, run_command, write_file

import spacebound
from spacebound.cli import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    assert name in run_command().out
    completed = run_command(name, "--help")
    assert completed.status == 0
    assert completed.out.startswith(f"usage: spacebound {name}")


def test_a_listing_runs_as_its_source_does(tmp_path):
    source, listing = write_file(tmp_path, COUNTDOWN_PROGRAM), tmp_path / "program.ram"
    assert run_command("compile", source, "-o", listing).status == 0
    assert listing.read_text() == run_command("compile", source).out
    assert "# return not down(t - 1)" in listing.read_text()
    first, second = (spacebound.run(program, "cycle:n=9", {"depth": 3}) for program in (source, listing))
    assert first == second


def test_with_a_size_the_widths_are_numbers(tmp_path):
    lines = run_command(
        "compile", write_file(tmp_path, COUNTDOWN_PROGRAM), "-n", "2**100", "-p", "depth=log(n)"
    ).out.splitlines()
    assert next(line for line in lines if line.startswith("global spare")).endswith("bits: 303")
    assert next(line for line in lines if "argument t:" in line).endswith("bits: 7")


def test_gen_writes_the_graph_and_its_answer(tmp_path):
    spec, file, answer = "planted:n=40,k=7,seed=2", tmp_path / "graph.clq", tmp_path / "answer.txt"
    assert run_command("gen", spec, "-o", file, "--answer", answer).status == 0
    graph = spacebound.generate(spec)
    assert (
        list(map(int, answer.read_text().split()))
        == sorted(graph.planted)
        == run_command("info", spec, "--json").json["planted"]
    )
    graph_info = run_command("info", file, "--json").json
    assert (graph_info["vertices"], graph_info["edges"], graph_info["format"]) == (40, graph.edges, "dimacs")


def test_gen_and_info_report_merged_or_dropped_edges_and_lost_labels(tmp_path):
    file = write_file(tmp_path, "a b\nb c\nc c\na b\nc a\n", "graph.txt")
    notes = spacebound.load(file).notes
    assert notes
    assert run_command("info", file, "--json").json["notes"] == list(notes)
    assert notes[0] in run_command("info", file).out
    assert "has no labels" in run_command("gen", file, "-o", tmp_path / "graph.clq").err


def test_info_measures_mixing():
    gap = run_command("info", "cycle:n=12", "--mixing", "--json").json["spectral_gap"]
    assert gap["value"] == pytest.approx((1 - math.cos(math.pi / 6)) / 2)
    graph_info = run_command("info", "clusters:n=2000,c=2,cross=0.01", "--mixing", "--json").json
    for part in graph_info["parts"]:
        assert part["conductance"] == pytest.approx(0.01, rel=0.2)
        assert part["spectral_gap"]["value"] > 0.1 > 0.02 > graph_info["spectral_gap"]["value"]
    assert "conductance" in run_command("info", "clusters:n=200,c=2", "--mixing").out


def test_list_shows_programs_as_they_compile_and_no_modules():
    entries = {entry["name"]: entry for entry in run_command("list", "--json").json["programs"]}
    assert {"clique/recover", "classic/edges", "classic/triangles"} <= entries.keys()
    assert "clique/layers" not in entries
    program = spacebound.load_program("clique/recover")
    assert entries["clique/recover"]["doc"] == program.doc
    assert entries["clique/recover"]["claims"] == [str(claim) for claim in program.claims]
    assert [text.partition(":")[0] for text in entries["clique/recover"]["parameters"]] == ["k", "T"]
    assert "param k: " in run_command("list", "clique/recover").out


def test_the_demo_recovers_the_clique():
    completed = run_command("demo")
    assert completed.status == 0
    assert "$ spacebound run clique/recover" in completed.out
    assert "$ spacebound check clique/sharpen" in completed.out and "O(log(n)): proved" in completed.out
    assert completed.out.count("yes, the output is the planted clique") == 2
