"""Graphviz DOT, parsed by pydot. Subgraphs are flattened; a subgraph used as an endpoint denotes all its nodes."""

import re
import warnings
from collections.abc import Mapping
from itertools import product
from typing import Any, BinaryIO

lazy from pyparsing import ParseBaseException

from spacebound.inputs.graphs.builder import ParsedGraph
from spacebound.inputs.graphs.formats.nodes import NodeTable
from spacebound.inputs.graphs.formats.text import decode_stream, make_line_error
from spacebound.machine.errors import LimitError, SpaceboundError

SIGNATURE = re.compile(r'(?is)(\s|/\*.*?\*/)*+(strict\s+)?(di)?graph\s*("[^"]*"|\w+)?\s*\{')
# pydot takes about 30 seconds for `MAX_CHARACTERS`, and its time doubles with each level of nesting.
MAX_CHARACTERS = 2**20
MAX_NESTING = 8
_STRING_PATTERN = r'"(?:[^"\\]|\\.)*+"'


def parse_graph(stream: BinaryIO) -> ParsedGraph:
    text, depth = decode_stream(stream).read(MAX_CHARACTERS + 1), 0
    for brace in re.findall(rf"(?s){_STRING_PATTERN}|([{{}}])", text):
        depth += (brace == "{") - (brace == "}")
        if depth > MAX_NESTING:
            raise LimitError(f"braces may be nested {MAX_NESTING} deep in DOT")
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"a DOT file may have {MAX_CHARACTERS:,} characters; Graphviz's gv2gml converts a larger one")
    # pydot passes attributes as keyword arguments, and these names collide with its parameters unless quoted.
    text = re.sub(
        rf"(?s){_STRING_PATTERN}|\b(name|src|dst|self|obj_dict)(?=\s*=)",
        lambda match: f'"{match[1]}"' if match[1] else match[0],
        text,
    )
    with warnings.catch_warnings(action="ignore"):  # pydot uses names that pyparsing has deprecated.
        from pydot.dot_parser import GraphParser  # noqa: PLC0415 - The import itself raises the warnings.

    try:
        graph, *other_graphs = GraphParser.parser.parse_string(text, parse_all=True)
    except ParseBaseException as error:
        raise make_line_error(error.lineno, f"the DOT is truncated or corrupt near column {error.col}") from None
    except RecursionError, AssertionError, TypeError:
        raise SpaceboundError("pydot cannot parse this DOT file; Graphviz's gv2gml converts it") from None
    if other_graphs:
        raise SpaceboundError("a second graph; give a file with one")
    nodes = NodeTable()
    _add_subgraph(graph.obj_dict, nodes)
    # igraph numbers the nodes, and keeps the user's names as attributes.
    return nodes.build_parsed_graph(
        use_names=all(map(str.isdecimal, nodes.names)), undirected=graph.get_type() == "graph"
    )


def _add_subgraph(graph: Mapping[str, Any], nodes: NodeTable) -> list[str]:
    """Add the nodes and edges of `graph` to `nodes`, and return the node ids that it references."""
    ids: list[str] = []
    statements = [
        statement for kind in ("nodes", "edges", "subgraphs") for group in graph[kind].values() for statement in group
    ]
    for statement in sorted(statements, key=lambda statement: statement["sequence"] or 0):
        if statement["type"] == "edge":
            sources, targets = (
                [_add_node(endpoint, nodes)] if isinstance(endpoint, str) else _add_subgraph(endpoint, nodes)
                for endpoint in statement["points"]
            )
            for source, target in product(sources, targets):
                nodes.add_edge(source, target, 1)
            nodes.weighted |= "weight" in statement["attributes"]
            ids += sources + targets
        elif statement["type"] != "node":
            ids += _add_subgraph(statement, nodes)
        elif statement["name"].lower() not in ("graph", "node", "edge"):
            ids.append(_add_node(statement["name"], nodes))
            if name := statement["attributes"].get('"name"'):
                nodes.names[ids[-1]] = _strip_quotes(name)
    return list(dict.fromkeys(ids))


def _add_node(text: str, nodes: NodeTable) -> str:
    """Add the node that `text` references, without any `:port` suffix, and return its id."""
    id = _strip_quotes(match[0] if (match := re.match(rf"(?s){_STRING_PATTERN}|<.*>|[^:]+", text)) else text)
    nodes.names.setdefault(id, None)
    return id


def _strip_quotes(text: str) -> str:
    return text[1:-1].replace('\\"', '"') if text.startswith('"') else text
