"""Recover what a site meant by JSON that is not JSON, saying what had to be done.

Every repair is one pass over the text, and none guesses at a value.
"""

import html
import json
import re
from typing import Any

import orjson

_OPENING_WRAPPER = re.compile(r"(?:\s|//|/\*|\*/|<!--|(?:<|&lt;)!\[CDATA\[)*+")
_ESCAPED_OPENING = re.compile(r"[\[{\s]++&(?:quot|#0*34|#x22);")
_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\]++|\\.)*+"?)
      | (?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))
      | (?P<word>-?Infinity|NaN|undefined)
      | (?P<number>-?\d[\d.eE+-]*)
      | (?P<space>[\x00-\x08\x0b\x0c\x0e-\x1f\xa0\u2028\u2029\u200b\ufeff])""",
    re.S | re.X,
)
_SPARE_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[,\]}])', re.S)
_IN_STRING = re.compile(
    r"""\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}
      | (?P<half>\\u[dD][89a-fA-F][0-9a-fA-F]{2}|[\ud800-\udfff])
      | \\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})
      | (?P<escape>\\'?)
      | (?P<control>[\x00-\x1f])""",
    re.X,
)
_BETWEEN_VALUES = re.compile(r"[\s,;]*")


def repair(source: str) -> tuple[list[Any], tuple[str, ...]] | None:
    """The values in `source` and the repairs that freed them, or None if it is beyond repair."""
    repairer = _Repairer()
    try:
        values = repairer.read(source)
    except (ValueError, RecursionError):
        return None
    return values, tuple(repairer.done)


class _Repairer:
    def __init__(self) -> None:
        self.done: dict[str, None] = {}  # an ordered set

    def read(self, source: str) -> list[Any]:
        text = self._unwrap(source)
        if _ESCAPED_OPENING.match(text):
            text = self._did("decoded HTML entities", html.unescape(text))
        text = _TOKEN.sub(self._mend_token, text)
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

    def _mend_token(self, token: re.Match[str]) -> str:
        match token.lastgroup:
            case "string":
                return _IN_STRING.sub(self._mend_character, token[0])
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

    def _mend_character(self, found: re.Match[str]) -> str:
        match found.lastgroup:
            case "half":
                return self._did("replaced half of a Unicode character", "\ufffd")
            case "escape":
                return self._did("mended a backslash", "'" if found[0] == "\\'" else "\\\\")
            case "control":
                return self._did(
                    "escaped a line break or control character", f"\\u{ord(found[0]):04x}"
                )
        return found[0]

    def _split(self, text: str) -> list[Any]:
        """Only the standard library can say where a value ends; orjson still reads the value."""
        decoder = json.JSONDecoder()
        values: list[Any] = []
        position = 0
        while text.startswith(("{", "["), position):
            end = decoder.raw_decode(text, position)[1]
            values.append(orjson.loads(text[position:end]))
            gap = _BETWEEN_VALUES.match(text, end)
            position = gap.end() if gap else end
        # Properties after a brace that closed too early: half a node would give false advice.
        if not values or text.startswith('"', position):
            raise ValueError("no whole JSON value")
        if len(values) > 1:
            self.done["read several JSON values as a list"] = None
        if end < len(text):
            self.done["ignored text after the JSON"] = None
        return values
