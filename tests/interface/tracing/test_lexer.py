"""The Pygments lexer covers the whole language and is registered with Pygments."""

import re
from importlib.resources import files

from pygments.lexers import get_lexer_by_alias, get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String

from spacebound.api.library import list_library_files
from spacebound.tracing.lexer import SpaceboundLexer


def tokenize(text):
    return [(kind, value) for kind, value in SpaceboundLexer().get_tokens(text) if value.strip()]


def test_lexer_is_registered():
    for lexer in (get_lexer_by_alias("spacebound"), get_lexer_by_alias("sb"), get_lexer_for_filename("recover.sb")):
        assert isinstance(lexer, SpaceboundLexer)


def test_every_library_file_is_tokenized_losslessly_without_errors():
    for path in list_library_files().values():
        text = path.read_text(encoding="utf-8")
        tokens = list(SpaceboundLexer(stripnl=False).get_tokens(text))
        assert "".join(value for _, value in tokens) == text and Error not in dict(tokens), path


def test_every_grammar_keyword_is_a_keyword_token():
    grammar = re.sub(r"//.*", "", (files("spacebound.compiler.parse") / "grammar.lark").read_text().replace('"//', '"'))
    (soft_keyword_rule,) = re.findall(r"\?word:.*", grammar)
    keywords = {keyword for keyword in re.findall(r'"([A-Za-z]+)"', grammar) if f'"{keyword}"' not in soft_keyword_rule}
    assert len(keywords) > 25 and [keyword for keyword in keywords if tokenize(keyword)[0][0] not in Keyword] == []


def test_ranges_strings_and_claims_are_tokenized():
    assert tokenize("1..n  # all") == [
        (Number.Integer, "1"),
        (Operator, ".."),
        (Name.Builtin, "n"),
        (Comment.Single, "# all"),
    ]
    assert tokenize('"a # \\" b"') == [(String, '"a # \\" b"')]
    assert tokenize("input undirected graph") == [(Keyword, "input undirected graph")]
    assert tokenize("input = graph") == [(Name, "input"), (Operator, "="), (Name, "graph")]
    assert (Keyword, "when") in tokenize("space O(n) when k > 1") and tokenize("when") == [(Name, "when")]
