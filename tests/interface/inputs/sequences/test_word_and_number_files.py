"""Word and number files parse alike in every common layout, or are rejected with the location of the error."""

import io

import numpy as np
import pytest
from support.drivers.compilation import compile_program

import spacebound
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.sequences.loader import FileContent, load_input

BITS, NUMBERS, EDGES = 'word of "01"', "array of -9..1000", "stream of edges"


def load_items(declaration, source, **options):
    if isinstance(source, bytes):
        source = FileContent("data.txt", source)
    return load_input(compile_program(f"input w: {declaration}\ndef main(): pass\n"), source, ReadOptions(**options))


def encode_npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


@pytest.mark.parametrize("data", [b"0110", b"0110\n", b"\xef\xbb\xbf0110\r\n", b"01\r\n10\r\n\r\n", b"\n 01 10\t\r"])
def test_word_file_is_parsed(data):
    assert load_items(BITS, data).format_items() == list("0110")


def test_only_whitespace_inside_a_word_produces_a_note():
    assert not load_items(BITS, b"0110\n").notes
    assert "line breaks" in load_items(BITS, b"01\n10\n").notes[0]


def test_whitespace_in_the_alphabet_is_preserved():
    assert load_items(r'word of "é \n"', "é é\r\n".encode()).format_items() == list("é é\n")


@pytest.mark.parametrize(
    ("declaration", "source"),
    [(BITS, b""), (BITS, b"\n"), (BITS, "word:"), (NUMBERS, b"\n"), (NUMBERS, "array:"), (NUMBERS, [])],
)
def test_empty_input_has_length_zero(declaration, source):
    assert load_items(declaration, source).n == 0


@pytest.mark.parametrize(
    "source",
    [
        *(b"3,-1,300", b"3, -1, 300,\n", b"3 -1  300\n", b"3\r\n-1\r\n\r\n300\r\n", b"3;-1;300", b"3\t-1\n300\n"),
        *(b"\xef\xbb\xbfvalue\n3\n-1\n300\n", b'My data\n\n"Value 1"\n"3"\n"-1"\n"300"\n', b",0\n0,3\n1,-1\n2,300\n"),
        *(b"[3, -1, 300]\n", b"[\n  3,\n  -1,\n  300\n]", b"# saved\n3.000e+00\n-1.0\n+300 # last\n", b"3,-1\n300"),
        *(
            encode_npy(np.array([3, -1, 300], ">i2")),
            encode_npy(np.array([[3.0], [-1], [300]])),
            "array:3,-1,300",
            "array:[3, -1, 300]",
        ),
        *([3, -1, 300], (3.0, np.int8(-1), 300), np.array([3, 0, -1, 0, 300])[::2]),
    ],
    ids=lambda source: repr(source)[:40],
)
def test_numbers_are_parsed_from_every_source(source):
    assert load_items(NUMBERS, source).input.values.tolist() == [3, -1, 300]


@pytest.mark.parametrize("column", ["Score", "2"])
def test_a_column_is_chosen_by_name_or_number(column):
    assert load_items(NUMBERS, b"name,score\nann,3\nbo b,7\n", columns=column).input.values.tolist() == [3, 7]


@pytest.mark.parametrize(
    ("declaration", "source", "message"),
    [
        (BITS, b"01\r\n1x0\n", "data.txt, line 2: 'x' at column 2 is not in the program's alphabet, '01'"),
        (BITS, "word:01 1", "' ' at position 3"),
        ('word of "ab"', spacebound.word("aB"), "letter case matters"),
        (BITS, "01".encode("utf-16"), "not UTF-8"),
        (BITS, "0110", "no file '0110'; give a file, word:SYMBOLS"),
        (BITS, "gnp:n=3", "this input is a graph"),
        (BITS, [0, 1], "this is a list"),
        (BITS, "random_word:n=-1", "0 or more"),
        (BITS, "random_word:size=3", "it takes `n=`"),
        (BITS, "random_word:n=2**70", "the limit is"),
        (NUMBERS, "word:12", "this input is a word"),
        (EDGES, "array:1,2", "this input is an array"),
        (EDGES, [(1, 2), 3], "item 2 of the list"),
        (NUMBERS, b"1\n2\n1001\n", "line 3: number 3 is 1001, and the program takes -9..1000"),
        (NUMBERS, np.array([0, -10]), "number 2 is -10"),
        (NUMBERS, b"value\n1\n2.5\n", "line 3: '2.5' is not a whole number"),
        (NUMBERS, b"NA\n1\n", "line 1: 'NA' is not a whole number"),
        (NUMBERS, b"1O\n1\n", "line 1: '1O' is not a whole number"),
        *((NUMBERS, f"value\n{cell}\n1\n".encode(), "line 2: ") for cell in ("(1)", "#N/A", '""', "about 3")),
        *((NUMBERS, data, "is not a whole number") for data in (b"1-2,3", b"1,-,3", b"--1", b"1 - 2")),
        (NUMBERS, b"1,,2", "a cell is empty"),
        (NUMBERS, "array:1,,2", "a cell is empty"),
        (NUMBERS, b"5\n1,000\n", "line 2: ',000' looks like part of a longer number"),
        (NUMBERS, b"x,y\n1,2\n", "--columns 2 --header: 1 number (2), as column 'y'"),
        (NUMBERS, b"hello\n", "no line of numbers"),
        (NUMBERS, b"1\n99999999999999999999\n", "line 2: '99999999999999999999' is too large"),
        (NUMBERS, np.array([2**63], np.uint64), "too large"),
        (NUMBERS, [1, 2.5], "number 2: '2.5' is not a whole number"),
        (NUMBERS, [1, float("nan")], "number 2: 'nan'"),
        (NUMBERS, np.zeros((2, 2)), "has shape (2, 2)"),
        (NUMBERS, encode_npy(np.arange(9))[:-3], "not a .npy file of numbers"),
        (NUMBERS, encode_npy(np.array([1, None])), "not a .npy file of numbers"),
        ("array of 0..2**n", "random_array:n=70", "64 bits"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_invalid_input_is_rejected(declaration, source, message):
    with pytest.raises(spacebound.SpaceboundError) as error:
        load_items(declaration, source)
    assert message in str(error.value)


def test_generator_covers_the_declared_range_and_is_deterministic_per_seed():
    generated = load_items("array of -2..2", "random_array:n=5000,seed=1").input.values
    values, counts = np.unique(generated, return_counts=True)
    assert values.tolist() == [-2, -1, 0, 1, 2] and all(abs(counts - 1000) < 150)
    words = [
        "".join(load_items('word of "aé世"', f"random_word:n=40,seed={seed}").format_items()) for seed in (1, 1, 2)
    ]
    assert words[0] == words[1] != words[2] and set(words[0]) == set("aé世")


@pytest.mark.parametrize(
    "source", [b"d c\na b\nc d\nb b\nc b\n", [("d", "c"), ("a", "b"), ("c", "d"), ("b", "b"), ("c", "b")]]
)
def test_edge_stream_preserves_order_without_self_loops_or_duplicates(source):
    assert "".join(load_items(EDGES, source).format_items()) == "dcabcb"
    assert "".join(load_items(EDGES, source, directed=True).format_items()) == "dcabcdcb"


def test_edge_stream_preserves_numeric_labels_and_sorts_matrix_edges():
    assert load_items(EDGES, b"30 10\n20 30\n").format_items() == ["30", "10", "20", "30"]
    assert load_items(EDGES, "cycle:n=3").input.values.tolist() == [1, 2, 1, 3, 2, 3]
    assert load_items(EDGES, "gnp:n=3,p=0").format_items() == []
