"""Listings and Turing machines that a release wrote open unchanged, and give the counts in its manifest."""

import csv
from pathlib import Path

import pytest
from support.drivers.commands import run_command

import spacebound

RELEASED = Path(__file__).parent / "released"
SAMPLES = {
    manifest.with_name(entry["file"]): entry
    for manifest in sorted(RELEASED.glob("*/manifest.tsv"))
    for entry in csv.DictReader(manifest.read_text("utf-8").splitlines(), delimiter="\t")
}
LISTINGS = [path for path in SAMPLES if path.suffix == ".ram"]


def format_sample_id(path):
    return path.relative_to(RELEASED).as_posix()


def test_the_manifests_have_every_sample():
    assert set(SAMPLES) == {path for path in RELEASED.glob("*/*") if path.name != "manifest.tsv"}


@pytest.mark.parametrize("path", SAMPLES, ids=format_sample_id)
def test_a_sample_runs_with_the_recorded_counts(path):
    entry = SAMPLES[path]
    params = [] if entry["params"] == "-" else [f"--param={param}" for param in entry["params"].split()]
    completed = run_command("run", path, entry["input"], *params, "--json")
    assert completed.status == 0, completed.err
    peak = completed.json["peak_bits" if path in LISTINGS else "peak_cells"]
    counts = peak, completed.json["steps"], len(completed.json["output"])
    assert counts == (int(entry["peak"]), entry["steps"], int(entry["output_length"]))
    if path in LISTINGS:
        assert peak <= int(completed.json["bound_bits"])


@pytest.mark.parametrize("path", LISTINGS, ids=format_sample_id)
def test_a_listing_s_claims_are_still_proved(path):
    result = spacebound.check(path)
    assert result.claims and result.ok, result
