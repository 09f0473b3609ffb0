"""A short run of the graph reader fuzzer."""

from support.fuzzers.graphs import fuzz_graphs


def test_corrupted_file_is_parsed_or_rejected():
    outcomes = fuzz_graphs(3000)
    assert outcomes["read"] > 300
    assert outcomes["refused"] > 300
