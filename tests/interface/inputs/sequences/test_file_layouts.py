"""Counts, indices, titles and record headers are not items, and the options suggested for an ambiguous file work."""

import re

import numpy as np
import pytest
from support.drivers.commands import run_command, write_file
from support.drivers.compilation import compile_program

from spacebound import SpaceboundError
from spacebound.inputs.graphs.options import ReadOptions
from spacebound.inputs.sequences.loader import FileContent, load_input

NUMBERS, DNA, ASCII = "array of -2**63..2**63 - 1", 'word of "ACGT"', "word of ' '..'~'"


def load_items(declaration, source, **options):
    source = FileContent("data.txt", source.encode()) if isinstance(source, str) else source
    return load_input(compile_program(f"input w: {declaration}\ndef main(): pass\n"), source, ReadOptions(**options))


def load_with_suggested_options(declaration, text):
    """Return the items that `text` yields under each set of options that its error suggests."""
    with pytest.raises(SpaceboundError, match=r"^data.txt, line \d") as error:
        load_items(declaration, text)
    suggestions = re.findall(r"\n  (?:--(\w+) (\w+) )?--(no-)?header: (\d+)", str(error.value))
    interpretations = []
    for name, value, negation, count in suggestions:
        items = load_items(declaration, text, header=not negation, **({name: value} if name else {}))
        assert items.n == int(count)
        interpretations.append(" ".join(items.format_items()))
    return interpretations


@pytest.mark.parametrize(
    "text",
    [
        *("4\n9 -9 2 7\n", "4\r\n9,-9\r\n2,7\r\n", "4,,,\n9,-9,2,7\n", "My data\n4\n9 -9 2 7\n", "n = 4\n9 -9 2 7"),
        *("# primes\n1 9\n2 -9\n3 2\n4 7\n", "0;9\n1;-9\n2;2\n3;7\n", "0: 9\n1: -9\n2: 2\n3: 7\n"),
        *("4\n1 9\n2 -9\n3 2\n4 7\n", "Index,Value\n1,9\n2,-9\n3,2\n4,7\n", '"x"\n"1" 9\n"2" -9\n"3" 2\n"4" 7\n'),
        *('Survey of 2031\n""\nvalue\n9\n-9\n2\n7\n', "2031 survey\nNorth, South\nvalue\n9\n-9\n2\n7\n"),
        *(",Title,\n,,\n,value,\n,9,\n,-9,\n,2,\n,7,\n", "Title\nSubtitle\nvalue\n9\n-9\n2\n7\n", "9, -9 2\n7"),
        *("Sample data\n4\n9 -9 2 7\n", "n\n4\n9,-9\n2,7\n", "Sample,,,\n4,,,\n9,-9,2,7\n", "n = 4\n9 -9 2\n7\n"),
        *("a = [9, -9, 2, 7]\n", "n = 4\nint a[] = {9, -9,\n 2, 7};\n", "(9, -9, 2, 7)"),
    ],
)
def test_unambiguous_numbers_are_parsed(text):
    assert load_items(NUMBERS, text).format_items() == ["9", "-9", "2", "7"]


@pytest.mark.parametrize(
    "text", ["3 1 2 0", "1\n5\n", "101\n110\n100\n# end", "1 2\n3 4\n5 6\n", "0 1 1\n1 0 1\n", "3 8 1\n2 9 4\n7\n"]
)
def test_plain_lists_need_no_option(text):
    assert load_items(NUMBERS, text).format_items() == re.findall(r"\d+", text)


@pytest.mark.parametrize(
    ("text", "interpretations"),
    [
        ("4\n9\n9\n2\n7\n", ["4 9 9 2 7", "9 9 2 7"]),
        ("5\n9 9 2 7\n", ["5 9 9 2 7", "9 9 2 7"]),
        ("4 2\n9 9 2 7\n", ["4 2 9 9 2 7", "9 9 2 7"]),
        ("2 3\n1 5 3\n4 9 6\n", ["2 3 1 5 3 4 9 6", "1 5 3 4 9 6"]),
        ("0,1,2\n7,5,9\n", ["0 1 2 7 5 9", "7 5 9"]),
        ("1990 5\n1995 7\n2005 3\n", ["1990 1995 2005", "5 7 3", "1990 5 1995 7 2005 3"]),
        ("1 5 6\n2 7 8\n3 1 1\n", ["1 2 3", "5 7 1", "6 8 1", "1 5 6 2 7 8 3 1 1"]),
        ("value,count\n1,5\n2,7\n3,1\n", ["1 2 3", "5 7 1", "1 5 2 7 3 1"]),
        ("score\n1,5\n2,25\n3,75\n", ["1 2 3", "5 25 75", "1 5 2 25 3 75"]),
        ("Sample data\n5\n9 9 2 7\n", ["5 9 9 2 7", "9 9 2 7"]),
        ("ann,3\nbob,7\n", ["3 7"]),
    ],
)
def test_error_for_ambiguous_numbers_suggests_each_interpretation(text, interpretations):
    assert load_with_suggested_options(NUMBERS, text) == interpretations


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 5\n2\n3 1\n4 4\n", "line 2: a cell is empty"),
        ("1 0.5\n2 7\n3 1\n", "line 1: '0.5' is not a whole number"),
        ("values: 1 2 3\n4 5 6\n", "line 1: .* may be a heading or data"),
        ("c a formula\np cnf 2 1\n1 2 0\n", "line 2: .* may be a heading or data"),
        ("index,value\n1,\n2,\n", "line 2: .* no value in column 'value'"),
        ("1,2\n3,4\nend\n", "line 3: 'end' is not a whole number; .* start it with `# `"),
        ("0    4\n1    8\n2   15\ndtype: int64\n", "line 4: .* start it with `# `"),
        ("2031\nvalue\n4\n5\n", "line 2: .* start each line above it with `# `"),
        ("Sample data\n3\n5\n6\n7\n", "line 2: '3' may be a count or a value"),
        ("score\n4,5\n7\n9,75\n", "line 2: '4,5' may have a decimal comma"),
        (" :", "line 1: .* only punctuation"),
        ("#N/A\n", "line 1: '#N/A' is a missing value"),
    ],
)
def test_no_data_is_skipped(text, message):
    with pytest.raises(SpaceboundError, match=message):
        load_items(NUMBERS, text)


@pytest.mark.parametrize("heading", ["", "Survey of 2031\n\nvalue\n"])
@pytest.mark.parametrize("row_length", [1, 10, 6000])
def test_long_files_preserve_every_value(heading, row_length):
    values = np.random.default_rng(1).integers(-999, 999, 6000)
    values[-4:] = -(2**63), 2**63 - 1, -(2**62), 2**62 - 1
    rows = "".join(" ".join(map(str, row)) + "\n" for row in values.reshape(-1, row_length))
    assert load_items(NUMBERS, heading + rows).input.values.tolist() == values.tolist()


@pytest.mark.parametrize("text", [",5\n,7\n", ",0\n,7\n", "Index of prices\n12\n7\n"])
def test_empty_column_or_title_drops_no_value(text):
    assert load_items(NUMBERS, text).format_items() == re.findall(r"\d+", text)


@pytest.mark.parametrize("text", ["[\n  3,\n  7,\n  1,\n  9\n]", "[3,\n 7, 1, 9]", "[1, 5,\n 2, 7,\n 3, 4]\n"])
def test_list_literal_has_no_count_or_index(text):
    assert load_items(NUMBERS, text).format_items() == re.findall(r"\d+", text)


def test_named_count_is_not_a_data_row():
    assert load_items(NUMBERS, "n = 3\n4 8 15\n").format_items() == ["4", "8", "15"]


def test_written_array_is_unambiguous():
    assert load_items(NUMBERS, load_items(NUMBERS, [3, 1, 2, 0]).format_file_text()).format_items() == [
        "3",
        "1",
        "2",
        "0",
    ]


@pytest.mark.parametrize("declaration", [DNA, ASCII, r'word of "ACGT>\n"'])
@pytest.mark.parametrize(
    "text", [">sample one\nACGTAC\nGGTA\n", "\n>A\r\n;note\r\nACGTAC\r\n\r\nGGTA", "@r1\nACGTACGGTA\n+\n@IIIIIIIII\n"]
)
def test_fasta_and_fastq_records_are_parsed(declaration, text):
    assert "".join(load_items(declaration, text).format_items()) == "ACGTACGGTA"


def test_first_line_of_a_word_is_classified_as_header_or_data():
    assert load_items(DNA, "4\nACGT\n").n == load_items(DNA, "Title\nACGT\n", header=True).n == 4
    assert load_items('word of "<>"', "><\n<>\n").n == 4
    assert load_with_suggested_options(ASCII, "2\nab\n") == ["2 a b", "a b"]
    assert load_with_suggested_options(ASCII, ">x\nhi\n") == ["> x h i", "h i"]
    for text, message in (">a\nAC\n>b\nGG\n", "line 3: a second record"), ("Title\nACGT\n", "give --header"):
        with pytest.raises(SpaceboundError, match=message):
            load_items(DNA, text)


def test_command_line_accepts_its_suggested_options(tmp_path):
    program = write_file(tmp_path, "input a: array of 0..9\ndef main(): pass\n")
    arguments = ["info", write_file(tmp_path, "2\n9\n7\n", "counted.txt"), "--for", program]
    assert "\n  --header: 2 numbers (9 7)" in run_command(*arguments).err
    assert run_command(*arguments, "--header", "--json").json["first"] == [9, 7]
