"""Detect a file's graph format from its first bytes or, if they are inconclusive, from its suffix."""

import io
import re
from codecs import BOM_UTF8
from itertools import islice
from pathlib import PurePath

from spacebound.inputs.graphs.builder import EdgeBlock
from spacebound.inputs.graphs.formats import dot, find_format_by_suffix, gml, matrix_market, metis, pajek
from spacebound.inputs.graphs.formats.text import decode_stream
from spacebound.machine.errors import SpaceboundError

_SIGNATURE_LENGTH = 2**14
_PROBLEM_LINE = re.compile(r"(?im)^[ \t]*p[ \t]+([a-z]+)[ \t]+[0-9]+[ \t]+[0-9]+")
_DIMACS_PROBLEMS = ("edge", "edges", "col", "clq", "sp", "max", "min", "asn", "mat", "graph", "cnf", "wcnf")
_PACE_PROBLEMS = ("tw", "td", "tdp", "tww", "ds", "cep", "ocr", "vc", "hs")
_LEADING_COMMENTS = re.compile(r"(?:[c#%].*\n|\n)++")
_DIMACS_LINE = re.compile(r"c( .*)?|p \w+( [0-9]+)*|e [0-9]+ [0-9]+")
_GRAPH6_LINE = re.compile(r"(>>(di)?graph6<<|>>sparse6<<)?[:&]?[?-~]+")
_UNSUPPORTED_SIGNATURES = {
    r"(?i)\s*dl\b[\s,]*(n[rcm]?\s*=|n\s+\d|format\b)": "UCINET DL",
    r"\s*LEDA\.GRAPH": "LEDA",
    r"(?i)\s*nodedef>": "GDF",
    r"(?i)\s*\*(node|tie) data": "VNA",
    r"\s*\(tlp\b": "Tulip's TLP",
    r'\s*(\[\s*)?\{\s*["\'\d]': "JSON or a Python dict",
    "version https://git-lfs": "a Git LFS pointer, whose data was not fetched",
}
_UNSUPPORTED_SUFFIXES = {".lgl": "LGL", ".tgf": "TGF"}


def detect_graph_format(prefix: bytes, is_complete: bool, path: str, is_table: bool = False) -> str:
    """Return the format of the file at `path` that starts with `prefix`.

    `is_complete` is true if `prefix` is the whole file, and `is_table` if the user passed a table option.
    """
    suffix_format = find_format_by_suffix(path)
    if prefix.startswith(b"\x93NUMPY"):
        return "npy"
    if (preamble_length := re.match(rb"([0-9]{1,9})\r?\n(?=[cp]\s)", prefix)) and (
        suffix_format == "dimacs-binary"
        or re.search(rb"(?m)^p +\w+ +\d+ +\d+", prefix[: preamble_length.end() + int(preamble_length[1])])
    ):
        return "dimacs-binary"
    if prefix.startswith(b"PK\3\4"):
        raise SpaceboundError("this is a zip archive, a workbook or an .npz file; unpack it, or save it as CSV or .npy")
    if b"\0" in prefix and suffix_format not in ("graphml", "npy", "dimacs-binary"):
        raise SpaceboundError("this is neither UTF-8 text nor a known binary format; if it is UTF-16, save it as UTF-8")
    text = decode_stream(io.BytesIO(prefix)).read()
    comments = _LEADING_COMMENTS.match(text)
    if format := _detect_by_signature(text[: (comments.end() if comments else 0) + _SIGNATURE_LENGTH], suffix_format):
        return format
    if unsupported_format := _UNSUPPORTED_SUFFIXES.get(PurePath(path).suffix.lower()):
        raise _make_unsupported_error(unsupported_format)
    # Every Pajek file has a signature, and its suffix is also used for edge lists.
    if suffix_format and suffix_format not in ("edgelist", "csv", "tsv", "pajek"):
        return suffix_format
    if not (is_table or suffix_format in ("csv", "tsv")) and _is_metis(prefix, is_complete):
        return "metis"
    return "tsv" if suffix_format == "tsv" else "csv"


def _make_unsupported_error(format_name: str) -> SpaceboundError:
    return SpaceboundError(f"this is {format_name}, which cannot be read; save the graph as an edge list or as GraphML")


def _detect_by_signature(text: str, suffix_format: str | None) -> str | None:
    if re.match(r"\s*(<\?xml.*\?>\s*)?<gexf\b", text):
        raise _make_unsupported_error("GEXF")
    if _is_lgl(text):
        raise SpaceboundError(
            f"{_make_unsupported_error('LGL')}. If its `#` lines are only comments, give --format edgelist"
        )
    if text.lstrip().startswith(("<?xml", "<!", "<html")) or re.match(r"\s*<(\w+:)?graphml\b", text):
        return "graphml"
    if matrix_market.BANNER.search(text):
        return "mtx"
    if pajek.SIGNATURE.search(text):
        return "pajek"
    content = "\n".join(line for line in text.split("\n") if not line.lstrip().startswith(("#", "%", "//")))
    if dot.SIGNATURE.match(content):
        return "dot"
    if re.search(gml.SIGNATURE.pattern + r"\s*[a-z]\w*[\s\[]", content):
        return "gml"
    for problem in _PROBLEM_LINE.findall(content):
        if problem.lower() in _PACE_PROBLEMS + _DIMACS_PROBLEMS:
            return "pace" if problem.lower() in _PACE_PROBLEMS else "dimacs"
    lines = [line.strip() for line in islice(filter(str.strip, content.split("\n")), 20)]
    if all(map(_DIMACS_LINE.fullmatch, lines)) and sum(line[0] == "e" for line in lines) > 1:
        return "dimacs"
    # `a|b` is made of graph6's characters too.
    is_table = suffix_format in ("csv", "tsv") or (len(lines) > 1 and all("|" in line for line in lines))
    if lines and all(map(_GRAPH6_LINE.fullmatch, lines)) and not is_table:
        return "sparse6" if lines[0].startswith((":", ">>sparse6")) else "graph6"
    for pattern, format_name in _UNSUPPORTED_SIGNATURES.items():
        if re.match(pattern, content):
            raise _make_unsupported_error(format_name)
    return None


def _is_lgl(text: str) -> bool:
    """Whether `text` is LGL: `# vertex`, then one neighbour per line, with an optional weight."""
    lines = text.split("\n")[:-1]
    matches_syntax = text.startswith("# ") and all(
        re.fullmatch(r"# \S+|[^\s#%,;|]+(?<!:)( [-+.e0-9]+)?", line) for line in lines
    )
    if not matches_syntax or re.search(r"\n[^#\n].*\n# ", text):
        return matches_syntax
    # A star has only one list. Its centre must be a label of the same kind as its neighbours, and all must be distinct.
    center = re.findall(r"(?m)^# (.*)", text)[-1]
    neighbors = [line.split()[0] for line in lines if line[0] != "#"]
    return 0 < len(neighbors) == len({*neighbors} - {center}) and center.isdigit() == all(map(str.isdigit, neighbors))


def _is_metis(prefix: bytes, is_complete: bool) -> bool:
    """Whether `prefix` starts a METIS file. A table is almost never one: counts must match, and rows be symmetric."""
    lines = islice(io.BytesIO(prefix.removeprefix(BOM_UTF8).replace(b"\r", b"\n")), 600)
    content = (row for row in map(bytes.split, lines) if row and not row[0].startswith((b"%", b"#")))
    if not 2 <= len(header := next(content, [])) <= 4:
        return False
    rows = [header, *content]
    if not all(token.isdigit() and len(token) < 19 for row in rows for token in row):
        return False
    if not is_complete:
        # Unlike an edge list, METIS rows vary in length. Unlike adjacency lists, they do not start with their own
        # vertex.
        first_cells, widths = [int(row[0]) for row in rows[1:]], {*map(len, rows)}
        is_ragged = len(widths) > 1 and widths != {2, 3}
        return is_ragged and len({*first_cells}) < len(first_cells) and max(first_cells) <= int(header[0])
    try:
        parsed = metis.parse_graph(io.BytesIO(prefix)) if int(header[0]) < len(prefix.splitlines()) else None
    except SpaceboundError:
        return False
    return parsed is not None and all(
        isinstance(block, EdgeBlock) and (block.sources != block.targets).all() for block in parsed.entries
    )
