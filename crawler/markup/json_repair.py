"""Writing a broken JSON-LD block out again, with its own layout and all of its values."""

import re

from crawler.markup.jsonld import repaired_text

_STRING = r'"(?>[^"\\]++|\\.)*+"'
_KEY = r'"[@\w:-]++"\s*+:'
# A value runs to the last quote before the next key, or before its object ends.
_VALUE = re.compile(
    rf'({_KEY}\s*+")((?:\\.|(?!"\s*+:)[^\\])*?)("(?=\s*+,\s*+{_KEY}|\s*+,?\s*+}}\s*+(?:[,\]}}]|\Z)))',
    re.S,
)
_LINE_OF_A_LIST = re.compile(r'^([ \t]*+")((?:\\.|(?!"\s*+[:,"\]}])[^\\\n])*)("(?=,?\s*$))', re.M)
_HEX_ESCAPE = re.compile(r"(\\\\)|\\x(?=[0-7][\da-fA-F])")
_BARE_QUOTE = re.compile(r'(\\.)|"', re.S)
_OUTSIDE_STRINGS = re.compile(
    rf"""(?P<single>'(?>[^'\\]++|\\.)*+'|\u201c[^\u201c\u201d\n]*+\u201d)
       | (?P<name>(?<![\w-])[@A-Za-z_][\w-]*+(?=\s*+:))
       | (?P<python>\b(?:True|False|None)\b)
       | (?P<lacking>:[ ]*+(?=\s*+[,}}]))
       | (?P<joined>(?:{_STRING}|[}}\]]|\d|true|false|null)(?=\s*+(?:{_KEY}|\{{)|[ \t\r]*+\n\s*+"))
       | {_STRING} | ["'\u201c].*""",  # a quote that never closes ends the search
    re.S | re.X,
)
_FROM_PYTHON = {"True": "true", "False": "false", "None": "null"}


def written_again(source: str) -> tuple[str, tuple[str, ...]] | None:
    """Return valid JSON and the repairs made, or None if that would lose text or take a guess."""
    text = _HEX_ESCAPE.sub(lambda found: found[1] or "\\u00", source)
    done = dict.fromkeys(["wrote JavaScript's escapes as JSON's"] if text != source else [])
    if found := repaired_text(text):
        return found[0], (*done, *found[1])

    def escape_quotes(value: re.Match[str]) -> str:
        inner = _BARE_QUOTE.sub(lambda found: found[1] or '\\"', value[2])
        if inner != value[2]:
            done["escaped a quote inside a string"] = None
        return value[1] + inner + value[3]

    def punctuate(token: re.Match[str]) -> str:
        text = token[0]
        match token.lastgroup:
            case "single":
                inner = _BARE_QUOTE.sub(lambda found: found[1] or '\\"', text[1:-1])
                what, text = "used plain double quotes", f'"{inner}"'
            case "name":
                what, text = "put a key in quotes", f'"{text}"'
            case "python":
                what, text = "wrote Python's words as JSON's", _FROM_PYTHON[text]
            case "lacking":
                what, text = "wrote a missing value as null", ": null"
            case "joined":
                what, text = "added a missing comma", f"{text},"
            case _:
                return text
        done[what] = None
        return text

    text = _LINE_OF_A_LIST.sub(escape_quotes, _VALUE.sub(escape_quotes, text))
    text = _OUTSIDE_STRINGS.sub(punctuate, text)
    if not (found := repaired_text(text)) and (closed := _closed(text)):
        done["added the last closing brace"] = None
        found = repaired_text(closed)
    return found and (found[0], (*done, *found[1]))


def _closed(text: str) -> str | None:
    """Close the outermost object, if the layout shows that no inner one lacks its brace instead."""
    body = text.rstrip()
    indents = re.findall(r"\n([ \t]*)\S", f"\n{body}")
    if not body.lstrip().startswith("{") or not body.endswith(('"', "}", "]")):
        return None
    if indents[1:] and indents[0] != indents[1] == indents[-1]:
        return f"{body}\n{indents[0]}}}{text[len(body) :]}"
    return f"{body}}}{text[len(body) :]}" if body.count("{") == 1 else None
