"""A Pygments lexer for `.sb` files. Installing the package registers it as `spacebound` and `sb`."""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

KEYWORDS = (
    *("accept", "reject"),
    *("def", "decreases", "lambda", "return", "emit", "assert", "verify", "use", "as", "param", "require"),
    *("let", "var", "const", "array", "of", "if", "elif", "else", "while", "for", "break", "continue", "pass"),
)
BUILTINS = (
    *("n", "max_degree", "vertices", "output", "edge", "degree", "neighbor", "coin", "random", "tape", "guess"),
    *("log", "sqrt", "log_star", "abs", "min", "max", "sum", "any", "all", "len", "chr", "ord", "edge_count"),
    *("reversed", "subgraph"),
)
_IDENTIFIER_PATTERN = r"[^\W\d]\w*"


class SpaceboundLexer(RegexLexer):  # type: ignore[misc]
    name = "spacebound"
    aliases: ClassVar[list[str]] = ["spacebound", "sb"]
    filenames: ClassVar[list[str]] = ["*.sb"]

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"^(space|time|queries|passes|catalytic)(?=[ \t]+(\w+ *(\^|\*\*) *)?O\b)", Keyword, "claim"),
            (rf"^catalytic(?=[ \t]+{_IDENTIFIER_PATTERN}[ \t]*:)", Keyword),
            (r"^input([ \t]+undirected)?[ \t]+graph\b|^answer[ \t]+partial\b", Keyword),
            (rf"^(input)([ \t]+)({_IDENTIFIER_PATTERN})(?=[ \t]*:)", bygroups(Keyword, Whitespace, Name)),
            (r"(word|stream)(?=[ \t]+of\b)|(?<=of )edges\b", Keyword.Type),
            (r"(graph|word)(?=\()", Name.Builtin),
            (r"\n|[^\S\n]+|\\\n", Whitespace),
            (r"#.*", Comment.Single),
            (r"""(?s)[fFrR]{0,2}("{3}(?:[^\\]|\\.)*?"{3}|'{3}(?:[^\\]|\\.)*?'{3})""", String.Doc),
            (r"""(?s)[fFrR]{0,2}("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')""", String),
            (rf"(def)([ \t]+)({_IDENTIFIER_PATTERN})", bygroups(Keyword, Whitespace, Name.Function)),
            (
                r"(use(?:[ \t]+program(?=[ \t]+(?!as\b)\w))?)([ \t]+)([\w.]+)",
                bygroups(Keyword.Namespace, Whitespace, Name.Namespace),
            ),
            (words(KEYWORDS, suffix=r"\b"), Keyword),
            (r"(and|or|not|in)\b", Keyword),
            (r"(True|False)\b", Keyword.Constant),
            (r"(vertex|bool|int|symbol)\b", Keyword.Type),
            (words(BUILTINS, suffix=r"\b"), Name.Builtin),
            (r"[0-9]\w*", Number.Integer),
            (_IDENTIFIER_PATTERN, Name),
            (r"\.\.|->|[-+*/%<>=!&|^~]+", Operator),
            (r"[()\[\],:;.]", Punctuation),
        ],
        # These words are keywords only within a claim.
        "claim": [
            (r"\n", Whitespace, "#pop"),
            (r"#.*", Comment.Single),
            (r"(when|for|fixed|at|defaults|and|or|not)\b", Keyword),
            (r"O\b", Name.Builtin),
            (words(BUILTINS, suffix=r"\b"), Name.Builtin),
            (r"[0-9]\w*", Number.Integer),
            (_IDENTIFIER_PATTERN, Name),
            (r".", Text),
        ],
    }
