"""Parse text as a word. A symbol outside the alphabet raises an error with its position."""

import re
from functools import partial

import attrs
import numpy as np
from numpy.typing import NDArray

from spacebound.inputs.graphs.formats.text import make_line_error
from spacebound.inputs.graphs.tables.selection import Candidate, select_candidate
from spacebound.inputs.sequences.sequence import InputSequence, pack_items
from spacebound.machine.errors import SpaceboundError
from spacebound.text import format_quantity

_MAX_DISPLAYED_SYMBOLS = 60
# A header with a name, any `;` comments, and lines of letters up to the next record.
_FASTA = re.compile(
    r"\s*(;.*\n\s*)*+>(?=.*\w).*\n(;.*\n)*+(?P<sequence>\s*+[A-Za-z][-A-Za-z*.\s]*+)(?:\Z|(?<=\n)(?=>))"
)
_FASTQ = re.compile(r"\s*@.+\n(?P<sequence>[A-Za-z]++)\r?\n\+.*\n.+")
# Nucleotides in either case, or amino acids.
_RESIDUES = re.compile(r"[-ACGTUNacgtun\s]+|[-A-Z*\s]+")


def _encode_code_points(text: str) -> NDArray[np.uint8] | NDArray[np.uint32]:
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8)
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def word(text: str) -> InputSequence:
    """Return the word whose symbols are exactly `text`, as input for a program that reads a word or a symbol stream."""
    if not isinstance(text, str):
        raise SpaceboundError(f"a word is made from a str, not a {type(text).__name__}")
    return InputSequence(pack_items(_encode_code_points(text)), "symbols")


def _find_invalid_symbol(codes: NDArray[np.integer], allowed: str) -> int | None:
    is_allowed = np.zeros(max(int(codes.max(initial=0)), ord(max(allowed))) + 1, np.bool_)
    is_allowed[_encode_code_points(allowed)] = True
    is_valid = is_allowed[codes]
    return None if is_valid.all() else int(is_valid.argmin())


def _format_alphabet_error(symbol: str, location: str, alphabet: str) -> str:
    alphabet_excerpt = (
        alphabet if len(alphabet) <= _MAX_DISPLAYED_SYMBOLS else f"{alphabet[:_MAX_DISPLAYED_SYMBOLS]}..."
    )
    case_hint = "; letter case matters" if symbol.swapcase() in alphabet else ""
    return f"{symbol!r} at {location} is not in the program's alphabet, {alphabet_excerpt!r}{case_hint}"


def check_symbols(sequence: InputSequence, alphabet: str) -> None:
    if (index := _find_invalid_symbol(sequence.input.values, alphabet)) is not None:
        raise SpaceboundError(
            _format_alphabet_error(chr(sequence.input.values[index]), f"position {index + 1:,}", alphabet)
        )


def _read_symbols(text: str, alphabet: str, first_line: int = 1) -> InputSequence:
    """Parse `text`, which starts on `first_line`. Newlines, spaces and tabs are skipped unless `alphabet` has them."""
    ignored_whitespace = "".join(character for character in "\n \t" if character not in alphabet)
    if (index := _find_invalid_symbol(_encode_code_points(text), alphabet + ignored_whitespace)) is not None:
        column, line = index - text.rfind("\n", 0, index), text.count("\n", 0, index) + first_line
        raise make_line_error(line, _format_alphabet_error(text[index], f"column {column:,}", alphabet))
    symbols = text = text.strip(ignored_whitespace)
    for character in ignored_whitespace:
        symbols = symbols.replace(character, "")
    removed_kinds = [
        name
        for name, characters in (("line breaks", "\n"), ("spaces", " \t"))
        if any(character in ignored_whitespace and character in text for character in characters)
    ]
    notes = [f"Read as one word, without the file's {' and '.join(removed_kinds)}."] if removed_kinds else []
    return InputSequence(pack_items(_encode_code_points(symbols)), "symbols", tuple(notes))


def _read_record(text: str, record: re.Match[str], alphabet: str) -> InputSequence:
    """Parse the sequence of a FASTA or FASTQ `record`. Its whitespace is skipped even if `alphabet` has it."""
    if second_record := re.search(r"(?m)^[>@]", text[record.end() :]):
        line = text.count("\n", 0, record.end() + second_record.start()) + 1
        raise make_line_error(
            line, "a second record starts here, and the program reads one word; save each record in a file"
        )
    first_line = text.count("\n", 0, record.start("sequence")) + 1
    symbols = _read_symbols(record["sequence"], re.sub(r"\s", "", alphabet) or alphabet, first_line)
    return attrs.evolve(symbols, notes=())


def _list_candidates(text: str, alphabet: str, header: bool | None) -> list[Candidate[InputSequence]]:
    """Return candidates for all of `text`, and for the text below a first line that may be a header or a count."""
    full_candidate = Candidate("all of the file", "--no-header", partial(_read_symbols, text, alphabet))
    if header is False or not (first_line_match := re.match(r"\s*(.+)\n", text)):
        return [full_candidate]
    line_number, body = text.count("\n", 0, first_line_match.end()), text[first_line_match.end() :]
    fits_alphabet = {*first_line_match[1]} <= {*alphabet, *" \t"}
    if record := _FASTQ.match(text) or _FASTA.match(text):
        description = f"a {'FASTQ' if record.re is _FASTQ else 'FASTA'} record, with a header on line {line_number}"
        body_candidate = Candidate(description, "--header", partial(_read_record, text, record, alphabet))
        is_certain = bool(_RESIDUES.fullmatch(record["sequence"]))
    else:
        is_count = first_line_match[1].strip().isdecimal() and first_line_match[1].strip() == str(
            len("".join(body.split()))
        )
        if not (header or (is_count and first_line_match[1].strip() not in ("0", "1"))):
            return [full_candidate]
        description = f"a word, with {'its length' if is_count else 'a header'} on line {line_number}"
        body_candidate = Candidate(description, "--header", partial(_read_symbols, body, alphabet, line_number + 1))
        is_certain = False
    return [body_candidate] if header or is_certain or not fits_alphabet else [full_candidate, body_candidate]


def read_word(text: str, alphabet: str, header: bool | None = None) -> InputSequence:
    """Parse a file's `text` as a word. `header` is whether to skip the first line; None infers that from `text`."""
    if "\r" not in alphabet:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    first_line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
    selected = select_candidate(
        _list_candidates(text, alphabet, header),
        summarize=lambda candidate: format_quantity(candidate.load().n, "symbol"),
        ambiguity_error=lambda: make_line_error(first_line, "this line may be a header or a part of the word"),
    )
    is_whole = selected.flags == "--no-header"
    try:
        symbols = selected.load()
    except SpaceboundError as error:
        body = text.lstrip().partition("\n")[2]
        is_title = (
            header is None
            and is_whole
            and body.strip()
            and _find_invalid_symbol(_encode_code_points(body), alphabet + "\n \t") is None
        )
        hint = "; if the line is a title, give --header" if is_title else ""
        raise type(error)(error.cause + hint, error.place) from None
    if is_whole:
        return symbols
    return attrs.evolve(symbols, notes=(f"Read as {selected.description}.", *symbols.notes))
