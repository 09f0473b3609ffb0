"""Detect weighted adjacency lists and strip their weights: `1 2,50 3,7` becomes `1 2 3`."""

import re

# A neighbour and its weight: `2,50`, `2:50`, `2=50`, `2/50`, `(2, 50)`, `2(50)`, or `2, 50` between semicolons.
_NAME_PATTERN, _WEIGHT_PATTERN = r"(?:[\w.]|-(?!>))++", r"[-+]?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?"
_WEIGHTED_NEIGHBOR = re.compile(
    rf"""[(\[]['"]?({_NAME_PATTERN})['"]?, ?{_WEIGHT_PATTERN}[)\]]"""
    rf"|(?<![\w.-])({_NAME_PATTERN})(?:(?:[,:=]|(?<=\d)/){_WEIGHT_PATTERN}| ?\({_WEIGHT_PATTERN}\)"
    rf"|, {_WEIGHT_PATTERN}(?=[ \t]*(?:[;|]|$)))",
    re.MULTILINE,
)
# A name may have several words if a colon or an arrow, and then a neighbour, follow it.
_VERTEX = rf"{_NAME_PATTERN}(?:(?: {_NAME_PATTERN})++(?=(?::[ \t]|[ \t]*->)[ \t]*\S))?"
_WEIGHTED_ROW = re.compile(
    rf"(?m)^[ \t]*+(?P<vertex>{_VERTEX})(?:[ \t]*(?::|->)|,(?= ?{_NAME_PATTERN}\()|(?=[ \t;|]|$))[ \t;|]*+\[?"
    rf"(?P<neighbours>(?:(?:{_WEIGHTED_NEIGHBOR.pattern})(?: ?-> ?|,?[ \t;|]++|(?<=[)\]]),?|,?(?=\]?$)))*)\]?[ \t]*$"
)
# Rows such as `1 2,5`, in which 5 may be a weight or a second neighbour.
SINGLE_PAIR_ROW = re.compile(r"(?m)^[ \t]*(\d+)[ \t]+(\d+),(\d+)[ \t]*$")


def are_weighted_lists(rows: list[str]) -> bool:
    """Whether `rows`, the first of a file, are mostly a vertex followed by its weighted neighbours."""
    matches = [_WEIGHTED_ROW.match(row) for row in rows]
    later_matches = matches[min(len(rows) // 2, 20) :]
    if 2 * sum(map(bool, later_matches)) <= len(later_matches):
        return False
    lists = [match for match in matches if match]
    degrees = {len(_WEIGHTED_NEIGHBOR.findall(match["neighbours"])) for match in lists}
    # A matrix with row names and decimal commas has rows of one length, and zeros.
    if len(degrees) == 1 and all(re.search(r"\b0,0+\b", match["neighbours"]) for match in lists):
        return False
    if max(degrees) != 1:
        return max(degrees) > 1
    return any(re.search(r":.*[(\[=/;]|\w\(", match[0]) for match in lists) or _are_single_pairs_weighted(lists)


def _are_single_pairs_weighted(lists: list[re.Match[str]]) -> bool:
    """Whether pairs such as `2,3` are (neighbour, weight): the first numbers have rows, the second are not vertices."""
    if any(re.match(r"[^,]*: *\w+,", match[0]) for match in lists):
        return False
    pairs = [re.findall(r"[\w.+-]+", match["neighbours"]) for match in lists if match["neighbours"]]
    vertices, neighbors = {match["vertex"] for match in lists}, {pair[0] for pair in pairs}
    weight_count = sum(pair[1] not in vertices | neighbors for pair in pairs)
    return 2 * weight_count > len(pairs) > 1 and len(neighbors - vertices) <= min(1, len(neighbors) - 1)


def is_weighted_row(row: str) -> bool:
    return bool(_WEIGHTED_ROW.match(row.partition(" # ")[0]))


def _list_notations(row: str) -> set[str]:
    """Return the punctuation of each weighted neighbour in `row`, such as `,` or `()`."""
    return {re.sub(r"[\w.+-]|(?<=,) ", "", match[0]) for match in _WEIGHTED_NEIGHBOR.finditer(row)}


def has_weights_like(row: str, other_rows: list[str]) -> bool:
    """Whether `row`, well-formed or not, has a weighted neighbour in a notation that one of `other_rows` uses."""
    notations = _list_notations(row)
    return bool(notations) and any(notations & _list_notations(other_row) for other_row in other_rows)


def _format_unweighted_row(row: re.Match[str]) -> str:
    vertex = f'"{row["vertex"]}"' if " " in row["vertex"] else row["vertex"]
    return " ".join([vertex, *map("".join, _WEIGHTED_NEIGHBOR.findall(row["neighbours"]))])


def strip_weights(text: str) -> str:
    """Rewrite each well-formed row of `text` as its vertex and its neighbours, separated by spaces."""
    return _WEIGHTED_ROW.sub(_format_unweighted_row, text)
