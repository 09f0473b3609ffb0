"""Parse the direction that the comments and titles above a graph's data declare.

Only a declaration determines the direction. A heading that mentions one in any other way is ambiguous.
"""

import re
from typing import Literal

DIRECTED_HEADING = "Directed graph"

# The patterns are compiled on first use, as most sources have no heading.
_DIRECTION_KEYWORD = "(?i)directed|digraph|dag|sym|bip"
_GRAPH_NOUN_PATTERN = r"(di|multi)?graphs?|networks?|edges?|edgelist|arcs?|links?|ties|adjacency|matrix"
_ADJECTIVE = r"(un)?weighted|a?cyclic|simple|(un)?signed|connected|bipartite|sparse|dense|random|temporal"
_KONECT = r"(?i)\s*%\s*(asym|sym|bip)\b"
# `force-directed`, `directed by`, a file name and the first name `Dag` do not count as mentions.
_MENTION = r"""(?ix)
    (?<![\w/-]) (?P<negation>(not|non)[ -]?(an?[ ])?)?
    ( (is_?)?(?P<prefix>un-?)?(?<!force[ ])directed(?![ ](by|at|towards?)\b) | digraph | (?-i:DAG|dag)
    | (?P<symmetrized>symmetri[sz]ed) ) (?![.]?\w)
    (?P<assignment>["']?\s*[:= ][\s"']*(true|yes|1|(?P<false>false|no|0))\b(?![ ]\w))?
"""
# The text before and after a mention in a declaration: `Graph is directed and acyclic`, `Directed P2P network`.
_DECLARATION_PREFIX = rf"""(?ix)
    (^[\s#%/"*=-]* | [(,;:=.]\s*) ((this|the)[ ])? (({_GRAPH_NOUN_PATTERN})[ ])? ((is|are)[ ])? (an?[ ])?
    (({_ADJECTIVE}),?[ ](and[ ])?)* $
"""
_DECLARATION_SUFFIX = rf"""(?ix)
    \s*($ | [,;.:()"*=-] | \d | (and[ ])?({_ADJECTIVE})\b) | ([ ][\w-]+){{0,3}}?[ ]({_GRAPH_NOUN_PATTERN})\b
"""
# A line with one of these words may describe another graph, a conversion or a condition.
_QUALIFIER = (
    r"(?i)\b(was|were|made|but|or|if|unless|not|no|versions?|original\w*|conver\w+|derived|ignor\w+|treat\w*"
    r"|remov\w+|dropped|underlying)\b|\?"
)


def _is_declaration(mention: re.Match[str]) -> bool:
    if mention["assignment"]:
        return True
    prefix, suffix = mention.string[: mention.start()], mention.string[mention.end() :]
    if mention["symmetrized"] or re.search(_QUALIFIER, f"{prefix} {suffix}"):
        return False
    return bool(re.search(_DECLARATION_PREFIX, prefix[-200:]) and re.match(_DECLARATION_SUFFIX, suffix))


def _mentions_arcs(mention: re.Match[str]) -> bool:
    negation_count = sum(bool(mention[group]) for group in ("negation", "prefix", "symmetrized", "false"))
    return negation_count % 2 == 0


def parse_direction(heading: str) -> Literal["arcs", "edges", "unclear"] | None:
    """Return the direction that `heading` declares, if all its mentions agree, or None if it has no mention."""
    mentioned_values, is_declared = set[bool](), False
    for line in heading.splitlines():
        if not re.search(_DIRECTION_KEYWORD, line):
            continue
        if konect := re.match(_KONECT, line):
            mentioned_values.add(konect[1].lower() == "asym")
            is_declared = True
        for mention in re.finditer(_MENTION, line):
            mentioned_values.add(_mentions_arcs(mention))
            is_declared = is_declared or _is_declaration(mention)
    if not mentioned_values:
        return None
    if len(mentioned_values) > 1 or not is_declared:
        return "unclear"
    return "arcs" if True in mentioned_values else "edges"
