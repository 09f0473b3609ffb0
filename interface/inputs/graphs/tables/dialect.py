"""Detect a table's dialect: its cell separator, and the syntax to strip before tokenizing."""

import re

from spacebound.inputs.graphs.formats.text import LineReader
from spacebound.inputs.graphs.tables.weighted_lists import SINGLE_PAIR_ROW, are_weighted_lists, strip_weights

SPACE = " "
# A comment, a blank row, a rule such as `---|---`, or the line in which Excel names the separator.
SKIPPED_LINE = re.compile(r'\s*(#|%|//|```|"?sep=.|[\s,;|"\x1a]*$|[-=:+|\s]{3,}$)')
# After an edge: the attributes that networkx writes, or a comment.
_TRAILING_ANNOTATION = re.compile(r"""(?m)[ \t,;]\{(?:'.*)?\}$| # [^"\n]*$""")
_COLON_LIST_ROW = re.compile(r'("[^"]*"|[^:,;|\t]+):(\s|\[|$)|\d+:[\d, ]*$')
_BRACKETED_ROW = re.compile(r"(?m)^ *[\[(]+([^][()\n]*)[])]+,?$")
# Rows in which the character is not a separator: tabs among spaces between numbers, `a,b;c`, and `1 2 0,5`.
_NON_SEPARATOR_PATTERNS = {
    "\t": r"[-+.\deE \t]+$",
    ";": r"[^,;]*,\S|[^;]*;[^;]*,\D",
    ",": r"\s*([^\s,;|]+ +){2}-?\d+(,\d+)?\s*$",
}


class Dialect:
    def __init__(self, reader: LineReader, leading_text: str, rows: list[str], is_graph: bool) -> None:
        """Detect the dialect from `rows`, the first of a file. The later ones decide, since the first may be titles.

        Rows of bits, bracketed rows and weighted lists are recognised only if `is_graph`.
        """
        self.has_weighted_lists = is_graph and are_weighted_lists(
            [_TRAILING_ANNOTATION.sub("", row) for row in rows[:200]]
        )
        rows = [_TRAILING_ANNOTATION.sub("", row[:1000]) for row in rows[:200]]
        later_rows = rows[min(len(rows) // 2, 20) :]
        self.reader, self.leading_text, self.comments = reader, leading_text, list[tuple[int, str]]()
        # Whether the rows are like `1: 2 3`, like `[0, 1]`, or like `0110`.
        self.has_colons = not self.has_weighted_lists and all(map(_COLON_LIST_ROW.match, later_rows))
        self._has_brackets = is_graph and all(row.lstrip().startswith(("[", "(")) for row in later_rows)
        self._has_bit_rows = is_graph and len(rows) > 2 and all(re.fullmatch("[01]{3,}", row) for row in later_rows)
        self._has_space_separated_lists = not any(re.match(r".*:.*,|\S+ \S.*:", row) for row in rows)
        self.has_single_pairs = is_graph and not self.has_weighted_lists and all(map(SINGLE_PAIR_ROW.match, later_rows))
        has_pairs = self.has_weighted_lists or self.has_single_pairs
        self.separator = "," if self.has_colons else SPACE if has_pairs else _detect_separator(rows, len(later_rows))

    def normalize_text(self, text: str) -> str:
        """Reduce each line of `text` to cells and separators, preserving the line numbers."""
        if "{" in text or ("#" in text and self.separator == SPACE):
            text = _TRAILING_ANNOTATION.sub("", text.replace(" {}\n", "\n"))
        if self.has_weighted_lists:
            text = strip_weights(text)
        if self.has_single_pairs:
            text = SINGLE_PAIR_ROW.sub(r"\1 \2 \3", text)
        if self.has_colons:
            text = re.sub(r"(?m)^(.*?):(.*)", self._normalize_list_row, text)
        if self._has_brackets:
            text = _BRACKETED_ROW.sub(r"\1", text)
        if self._has_bit_rows:
            text = re.sub("(?m)^[01]+$", lambda row: SPACE.join(row[0]), text)
        if self.separator == SPACE:
            return text.replace("\t", SPACE)
        if '"' in text:
            return re.sub(r'("[^"]*") *', r"\1", text) if '" ' in text else text
        return text.replace(self.separator + SPACE, self.separator) if SPACE in text else text

    def _normalize_list_row(self, line: re.Match[str]) -> str:
        neighbors = re.sub(r"'([^']*)'(?=,|$)", r"\1", line[2].strip("\t []"))
        return f"{line[1]},{','.join(neighbors.split()) if self._has_space_separated_lists else neighbors}"


def _detect_separator(rows: list[str], row_count: int) -> str:
    """Return the first separator consistent with most of the last `row_count` rows.

    The space has the lowest priority, since names often contain spaces.
    """
    rows = [re.sub('"[^"]*"', "q", row) for row in rows]
    for separator in "\t;,|":
        matching_rows = [row for row in rows if separator in row]
        if all(
            re.match(_NON_SEPARATOR_PATTERNS.get(separator, "$"), row)
            for row in (matching_rows if separator == "\t" else rows[-row_count:])
        ):
            continue
        cells = {cell for row in matching_rows for cell in row.split(separator)}
        is_consistent = [
            separator in row or row in cells or not re.search(r"\S[\s;,|]+\S", row) for row in rows[-row_count:]
        ]
        if cells and 2 * sum(is_consistent) > row_count:
            return separator
    return SPACE
