"""Our regular expressions match alike on every Python that we support."""

import ast
import re

from tests.support.inputs import ROOT

ESCAPE_OR_SET = re.compile(r"\\.|\[(?:\\.|[^\]\\])+\]")
BRACKET = re.compile(r"\((?:\?>)?|\)(?:(?:[*+?]|\{[^}]*\})\+)?")


def repeats_a_plain_group_possessively(pattern):
    opened = []
    for bracket in BRACKET.findall(ESCAPE_OR_SET.sub("x", pattern)):
        if bracket.startswith("("):
            opened.append(bracket)
        elif (opened.pop() if opened else None) != "(?>" and bracket != ")":
            return True
    return False


def texts(file):
    """Yield each string in the file, with `x` for whatever an f-string fills in."""
    nodes = list(ast.walk(ast.parse(file.read_bytes())))
    parts = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(p.value if isinstance(p, ast.Constant) else "x" for p in node.values)
        elif isinstance(node, ast.Constant) and node not in parts:
            yield node.value.decode("latin-1") if isinstance(node.value, bytes) else str(node.value)


def test_a_group_that_repeats_possessively_is_atomic():
    """Before 3.11.5, as on Debian 12, `(?:...)*+` keeps what a failed repeat had consumed."""
    assert repeats_a_plain_group_possessively(r"(?:a(?>b))*+")
    assert not repeats_a_plain_group_possessively(r"(?>a(?:b)[(])*+")
    assert not [
        (file.name, text)
        for file in (ROOT / "crawler").rglob("*.py")
        for text in texts(file)
        if repeats_a_plain_group_possessively(text)
    ]
