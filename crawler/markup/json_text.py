"""Changing the text of JSON so that all else in it stays as it was written."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

_SPACE = re.compile(r"[ \t\r\n]*")
_COLON = re.compile(r"[ \t\r\n]*:[ \t\r\n]*")
# In a script these end the element, or keep it from ending. In JSON only a string can hold them.
_ENDS_A_SCRIPT = re.compile(r"<(?=/script|!--)", re.I)
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_ONE_LINE = 80  # characters of a new list


def load(text: str) -> Any:
    """Parse valid JSON. A repeated key keeps its earlier values, under the keys `earlier` gives."""
    return _DECODER.decode(text)


def earlier(key: str, node: dict[str, Any]) -> list[str]:
    """Return the keys under which `load` put the values that a later `key` overrides."""
    return [name for name in node if name.startswith(f"{key}\0")]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    left = Counter(key for key, _ in pairs)
    node = {}
    for key, value in pairs:
        left[key] -= 1
        node[f"{key}\0{left[key]}" if left[key] else key] = value
    return node


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def rewrite(text: str, value: Any) -> str:
    """Return valid JSON changed to hold `value`. What is new follows the layout of the rest."""
    start = _skip(text, 0)
    old, end = _DECODER.raw_decode(text, start)
    return safe_in_script(text[:start] + _Writer(text).value(start, end, old, value) + text[end:])


def safe_in_script(text: str) -> str:
    return _ENDS_A_SCRIPT.sub(r"\\u003c", text)


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


class _Member(NamedTuple):
    gap: str  # the space before it
    key: str  # as written; a list's members have none
    colon: str
    start: int  # of its value
    end: int


class _Writer:
    def __init__(self, text: str) -> None:
        self.text = text
        self.escapes_slashes = "\\/\\/" in text
        self.spaced = '": ' in text or '" : ' in text
        indents = {len(indent): indent for indent in re.findall(r"\n([ \t]*)\S", text)}
        outer, inner, *_ = [*(indents[size] for size in sorted(indents)), "", ""]
        self.step = inner[len(outer) :] or "  "

    def value(self, start: int, end: int, old: Any, new: Any) -> str:
        if json.dumps(old) == json.dumps(new):  # `==` takes 1 for true, and overlooks order
            return self.text[start:end]
        if old and new and isinstance(old, dict | list) and type(old) is type(new):
            return self._container(start, end, old, new)
        line = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        return self._new(new, "\n" + line[: _skip(line, 0)] if "\n" in self.text.strip() else "")

    def _container(self, start: int, end: int, old: Any, new: Any) -> str:
        members = self._members(start, len(old), keyed=isinstance(old, dict))
        first = members[0]
        usual = members[-1].gap
        if len(members) == 1 and "\n" not in first.gap:
            usual = " " if self.spaced else ""
        old_keys, old_values = _parts(old)
        pairs = _paired_by_key(old, new) if isinstance(old, dict) else _paired_by_value(old, new)
        written: list[str] = []
        for at, key, value in zip(pairs, *_parts(new), strict=True):
            gap = first.gap if not written else members[at].gap if at else usual
            name = self._new(key) if first.key else ""
            if at is None:
                written.append(gap + name + first.colon + self._new(value, gap))
                continue
            member = members[at]
            name = member.key if key == old_keys[at] else name
            held = self.value(member.start, member.end, old_values[at], value)
            is_last = at == len(old) - 1
            after = "" if is_last else self.text[member.end : _skip(self.text, member.end)]
            written.append(gap + name + member.colon + held + after)
        return self.text[start] + ",".join(written) + self.text[members[-1].end : end]

    def _members(self, position: int, count: int, keyed: bool) -> list[_Member]:
        text, members = self.text, []
        for _ in range(count):  # `position` is at the bracket or the comma before it
            start = _skip(text, position + 1)
            gap, key, colon = text[position + 1 : start], "", ""
            if keyed and (found := _COLON.match(text, _DECODER.raw_decode(text, start)[1])):
                key, colon, start = text[start : found.start()], found[0], found.end()
            end = _DECODER.raw_decode(text, start)[1]
            members.append(_Member(gap, key, colon, start, end))
            position = _skip(text, end)
        return members

    def _new(self, value: Any, gap: str = "") -> str:
        """Write a value that stands after `gap`, on several lines if its neighbours do."""
        separators = (", ", ": ") if self.spaced else (",", ":")
        text = json.dumps(value, ensure_ascii=False, separators=separators)
        if "\n" in gap and (isinstance(value, dict) or len(text) > _ONE_LINE):
            text = json.dumps(value, ensure_ascii=False, indent=self.step)
            text = text.replace("\n", gap[gap.rindex("\n") :])
        text = _HALF_CHARACTER.sub(lambda half: f"\\u{ord(half[0]):04x}", text)
        return text.replace("/", "\\/") if self.escapes_slashes else text


def _parts(held: Any) -> tuple[list[Any], list[Any]]:
    return ([*held], [*held.values()]) if isinstance(held, dict) else ([None] * len(held), held)


def _paired_by_key(old: dict[str, Any], new: dict[str, Any]) -> list[int | None]:
    """Return where each member stood. A new key in the place of a lost one is that one, renamed."""
    places = {key: at for at, key in enumerate(old)}
    lost = {at for key, at in places.items() if key not in new}
    return [places.get(key, at if at in lost else None) for at, key in enumerate(new)]


def _paired_by_value(old: list[Any], new: list[Any]) -> list[int | None]:
    if len(old) == len(new):
        return [*range(len(old))]
    places = {json.dumps(value): at for at, value in enumerate(old)}
    return [places.get(json.dumps(value)) for value in new]
