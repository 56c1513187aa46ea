"""JSON-LD through extruct, one block at a time, so that a broken block costs only itself.

extruct mends some faults without a word. So a strict check comes first, and extruct is given only
valid JSON: the block as it stands, or as it was left by repairs that each have a name.
"""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

import orjson
from lxml import etree

from crawler import limits
from crawler.compat.extruct_modules import import_syntax
from crawler.markup.model import Block, Node, Problem, ProblemCode, Syntax

_EXTRACTOR = import_syntax("jsonld").JsonLdExtractor()
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_SNIPPET_REACH = 30
# Each kind of problem in plain words. Findings hang on these ids, so they never change.
_MESSAGES = {
    "control-character": "a string holds a raw line break or control character",
    "text-after": "text follows the end of the JSON",
    "trailing-comma": "a comma stands before a closing bracket",
    "unclosed": "the JSON ends before its brackets or quotes are closed",
    "half-character": "a string holds half of a Unicode character",
    "bad-escape": "a string holds a backslash that starts no valid escape",
    "bad-number": "a number is malformed or too large",
    "too-deep": f"the JSON is nested more than {limits.JSON_DEPTH} deep",
    "comment": "a comment or CDATA wrapper is not JSON",
    "lone-value": "the block holds a lone value, not an object",
    "unexpected": "unexpected character: look for a missing comma, quote or value",
    "": "the block is empty",
}
# By words in the parser's message, since it has no error codes.
_KINDS = {
    "control character": "control-character",
    "after document": "text-after",
    "trailing comma": "trailing-comma",
    "end of data": "unclosed",
    "surrogate": "half-character",
    "escape": "bad-escape",
    "number": "bad-number",
    "depth": "too-deep",
    "recursion": "too-deep",
}

_OPENING_WRAPPER = re.compile(r"(?>\s|//|/\*|\*/|<!--|(?:<|&lt;)!\[CDATA\[)*+")
_ESCAPED_OPENING = re.compile(r"[\[{\s]++&(?:quot|#0*34|#x22);")
_TOKEN = re.compile(
    r"""(?P<string>"(?>[^"\\]++|\\.)*+"?)
      | (?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))
      | (?P<word>-?Infinity|NaN|undefined)
      | (?P<number>-?\d[\d.eE+-]*)
      | (?P<space>[\x00-\x08\x0b\x0c\x0e-\x1f\xa0\u2028\u2029\u200b\ufeff])""",
    re.S | re.X,
)
_SPARE_COMMA = re.compile(r'("(?>[^"\\]++|\\.)*+"?)|,(?=\s*+[,\]}])', re.S)
_IN_STRING = re.compile(
    r"""\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}
      | (?P<half>\\u[dD][89a-fA-F][0-9a-fA-F]{2}|[\ud800-\udfff])
      | \\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})
      | (?P<escape>\\'?)
      | (?P<control>[\x00-\x1f])""",
    re.X,
)
_BETWEEN_VALUES = re.compile(r"[\s,;]*")


def read_block(
    source: str, index: int, line: int | None, emitter: str | None = None
) -> tuple[Block, Problem | None]:
    """Read the block whose text starts on `line` of its page."""

    def problem(
        code: ProblemCode, kind: str = "", at: int = 0, repairs: tuple[str, ...] = ()
    ) -> Problem:
        snippet = source[max(at - _SNIPPET_REACH, 0) : at + _SNIPPET_REACH]
        return Problem(
            code,
            block=index,
            line=(line or 1) + source.count("\n", 0, at),
            column=at - source.rfind("\n", 0, at),
            message=_MESSAGES[kind],
            snippet=" ".join(snippet.encode(errors="replace").decode().split()),
            repairs=repairs,
            kind=kind,
        )

    value: Any = None
    found: Problem | None = None
    try:
        value = orjson.loads(source) if source and not source.isspace() else None
    except orjson.JSONDecodeError as error:
        value, repairs = repair(source) or (None, ())
        found = problem(ProblemCode.INVALID_JSON, _kind(error, source), error.pos, repairs)
    # Counting brackets spares most blocks the walk. Those that were repaired may have had more.
    if (found or source.count("{") + source.count("[") > limits.JSON_DEPTH) and _too_deep(value):
        value, found = None, problem(ProblemCode.INVALID_JSON, "too-deep")
    elif found is None and isinstance(value, str | int | float):
        found = problem(ProblemCode.INVALID_JSON, "lone-value")
    valid = source if found is None and _is_plain(source) else json.dumps(value)
    nodes = tuple(node for _, node in top_level(_extract(valid))) if value else ()
    if found is None and not nodes:
        found = problem(ProblemCode.EMPTY_BLOCK)
    repaired = found is not None and found.repaired
    return Block(Syntax.JSON_LD, index, line, nodes, repaired, source, emitter), found


def _extract(valid_json: str) -> Any:
    script = etree.Element("script", type="application/ld+json")
    script.text = valid_json
    return _EXTRACTOR.extract_items(script)


def _is_plain(source: str) -> bool:
    """Return False for an integer too large to store, or a character that lxml refuses."""
    digits = source.encode().translate(_DIGITS_AS_ZEROS)
    return b"0" * 19 not in digits and "\ufffe" not in source and "\uffff" not in source


def _kind(error: orjson.JSONDecodeError, source: str) -> str:
    if source.startswith(("//", "/*", "<!"), error.pos):
        return "comment"
    message = error.msg.lower()
    return next((kind for words, kind in _KINDS.items() if words in message), "unexpected")


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.JSON_DEPTH):
        if not level:
            break
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)


def top_level(value: Any, context: Any = None) -> Iterator[tuple[Node, Node]]:
    """Flatten lists and `@graph`. Yield each object, and a copy with its `@context`."""
    if isinstance(value, list):
        for member in value:
            yield from top_level(member, context)
    elif isinstance(value, dict):
        context = value.get("@context", context)
        node = {} if context is None else {"@context": context}
        node.update(value)
        graph = node.pop("@graph", None)
        # A wrapper that only names its graph says nothing itself.
        if node.keys() - ({"@context"} if graph is None else {"@context", "@id"}):
            yield value, node
        yield from top_level(graph, context)


def repair(source: str) -> tuple[list[Any], tuple[str, ...]] | None:
    """Return the values in invalid JSON and the repairs made, or None if it is beyond repair.

    Every repair is one pass over the text, and none guesses at a value.
    """
    repairer = _Repairer()
    try:
        values = repairer.read(source)
    except (ValueError, RecursionError):
        return None
    return values, tuple(repairer.done)


def repaired_text(source: str) -> tuple[str, tuple[str, ...]] | None:
    """Return what `repair` reads as valid JSON, unless that leaves out more than punctuation."""
    repairer = _Repairer()
    try:
        repairer.read(source)
    except (ValueError, RecursionError):
        return None
    if re.search(r"\w", re.sub("<[^<>]*>", "", repairer.rest)):
        return None
    text = ",\n".join(repairer.texts)
    before, after = source[: -len(source.lstrip())], source[len(source.rstrip()) :]
    return before + (f"[{text}]" if repairer.texts[1:] else text) + after, tuple(repairer.done)


class _Repairer:
    def __init__(self) -> None:
        self.done: dict[str, None] = {}  # an ordered set
        self.texts: list[str] = []  # of the values that it read
        self.rest = ""  # what follows them

    def read(self, source: str) -> list[Any]:
        text = self._unwrap(source)
        if _ESCAPED_OPENING.match(text):
            text = self._did("decoded HTML entities", html.unescape(text))
        text = _TOKEN.sub(self._repair_token, text)
        text = _SPARE_COMMA.sub(lambda m: m[1] or self._did("removed a spare comma", ""), text)
        return self._split(text.strip())

    def _did(self, what: str, result: str) -> str:
        self.done[what] = None
        return result

    def _unwrap(self, source: str) -> str:
        opening = _OPENING_WRAPPER.match(source)
        if not opening or not ("CDATA" in opening[0] or "<!--" in opening[0]):
            return source
        inner = source[opening.end() :]
        inner = inner[: max(inner.rfind("]]>"), inner.rfind("]]&gt;"), 0) or None]
        inner = inner.rstrip().removesuffix("-->").rstrip("/* \t\r\n")
        return self._did("removed a CDATA or comment wrapper", inner)

    def _repair_token(self, token: re.Match[str]) -> str:
        match token.lastgroup:
            case "string":
                return _IN_STRING.sub(self._repair_character, token[0])
            case "comment":
                return self._did("removed a comment", " ")
            case "word":
                return self._did("read NaN, Infinity or undefined as null", "null")
            case "space":
                return self._did("removed an invisible character", " ")
        try:
            orjson.loads(token[0])
        except orjson.JSONDecodeError:
            return self._did("read a malformed number as text", f'"{token[0]}"')
        return token[0]

    def _repair_character(self, found: re.Match[str]) -> str:
        match found.lastgroup:
            case "half":
                return self._did("replaced half of a Unicode character", "\ufffd")
            case "escape":
                return self._did("mended a backslash", "'" if found[0] == "\\'" else "\\\\")
            case "control":
                escaped = json.dumps(found[0])[1:-1]
                return self._did("escaped a line break or control character", escaped)
        return found[0]

    def _split(self, text: str) -> list[Any]:
        """Return each JSON value. The standard library finds where it ends, and orjson reads it."""
        decoder = json.JSONDecoder()
        values: list[Any] = []
        position = 0
        while text.startswith(("{", "["), position):
            end = decoder.raw_decode(text, position)[1]
            self.texts.append(text[position:end])
            values.append(orjson.loads(self.texts[-1]))
            gap = _BETWEEN_VALUES.match(text, end)
            position = gap.end() if gap else end
        # Properties after a brace that closed too early: half a node would give false advice.
        if not values or text.startswith('"', position):
            raise ValueError("no whole JSON value")
        if len(values) > 1:
            self.done["read several JSON values as a list"] = None
        if end < len(text):
            self.rest = text[end:]
            self.done["ignored text after the JSON"] = None
        return values
