"""Find every hint in the compiler's source, as a regular expression in which each f-string field matches any text."""

import ast
import re
from pathlib import Path

COMPILER_DIRECTORY = Path(__file__).parents[3] / "compiler"


def find_hint_patterns():
    """Map each pattern to a `file:line` that passes it to `CompileError` or `add_diagnostic`."""
    # errors.py only passes hints on.
    texts = {path: path.read_text("utf-8") for path in COMPILER_DIRECTORY.rglob("*.py") if path.name != "errors.py"}
    modules = {path: ast.parse(text) for path, text in texts.items() if "compiler.errors" in text}
    functions = {
        node.name: node for tree in modules.values() for node in tree.body if isinstance(node, ast.FunctionDef)
    }
    patterns = {}
    for path, module in modules.items():
        constants = [node for node in module.body if isinstance(node, ast.Assign | ast.AnnAssign)]
        for function in (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)):
            nodes = list(ast.walk(function))
            assignments = [*constants, *(node for node in nodes if isinstance(node, ast.Assign))]
            for call in filter(_is_diagnostic, nodes):
                location = f"{path.relative_to(COMPILER_DIRECTORY)}:{call.lineno}"
                patterns |= dict.fromkeys(_expand_patterns(call.args[2], assignments, functions), location)
    return patterns


def _is_diagnostic(node):
    match node:
        case ast.Call(ast.Name("CompileError")):
            return True
        case ast.Call(ast.Attribute(collector, "add_diagnostic"), [_, _, _]):
            return re.search("problems|diagnostics", ast.unparse(collector)) is not None
    return False


def _get_assigned_names(assignment):
    target = assignment.target if isinstance(assignment, ast.AnnAssign) else assignment.targets[0]
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]


def _expand_patterns(node, assignments, functions):
    """Return a pattern for each string that `node` may evaluate to. In a tuple, the hint is last."""
    match node:
        case ast.Constant(str(text)):
            return [re.escape(text)]
        case ast.JoinedStr(parts):
            return ["".join(re.escape(part.value) if isinstance(part, ast.Constant) else ".*" for part in parts)]
        case ast.BinOp(ast.Constant(str(prefix)), ast.Add()):
            return [re.escape(prefix) + ".*"]
        case ast.Name(name):
            values = [assignment.value for assignment in assignments if name in _get_assigned_names(assignment)]
        case ast.IfExp(_, then, otherwise):
            values = [then, otherwise]
        case ast.Dict(_, values) | ast.BoolOp(_, values):
            pass
        case ast.Tuple([*_, value]) | ast.Subscript(value) | ast.DictComp(_, value):
            values = [value]
        case ast.Call(ast.Name("suggest_name") | ast.Attribute(_, "fromkeys"), [*_, value]):
            values = [value]
        case ast.Call(ast.Attribute(table, "get"), [_, *default]):
            values = [table, *default]
        case ast.Call(ast.Name(name)) if name in functions:
            values = [inner.value for inner in ast.walk(functions[name]) if isinstance(inner, ast.Return)]
        case _:
            values = []
    assert values, f"cannot find the text of the hint `{ast.unparse(node)}`"
    return [pattern for value in values for pattern in _expand_patterns(value, assignments, functions)]
