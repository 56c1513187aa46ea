"""A node in a few characters, to show people which markup is meant."""

from typing import Any

import orjson

from crawler.markup.escapes import as_written
from crawler.markup.model import Node

LONGEST = 160  # characters
_LONGEST_VALUE = 60


def excerpt(node: Node, focus: str = "") -> str:
    """Its type, then `focus` if it has that key, or else as many of its keys as fit."""
    keys = [focus] if focus in node else [key for key in node if key != "@context"]
    first = [key for key in ("@type", "name") if key in node and key != focus]
    shown: list[str] = []
    room = LONGEST - len("{, …}")
    for key in dict.fromkeys([*first[: 1 if focus in node else 2], *keys]):
        reach = LONGEST // 2 if key == focus else _LONGEST_VALUE
        pair = f"{brief(key, _LONGEST_VALUE)}: {brief(node[key], reach)}"
        if len(pair) > room and shown and key != focus:
            break
        shown.append(_cut(pair, max(room, 1)))
        room -= len(pair) + len(", ")
    if len(shown) < len(node) - ("@context" in node and focus != "@context"):
        shown.append("…")
    return "{" + ", ".join(shown) + "}"


def brief(value: Any, reach: int) -> str:
    """As JSON, without the insides of objects."""
    if isinstance(value, str):
        return orjson.dumps(_cut(as_written(value), reach)).decode()
    if isinstance(value, dict):
        return "{…}" if value else "{}"
    if isinstance(value, list):
        return _cut(f"[{', '.join(brief(item, reach) for item in value[:4])}]", reach)
    return _cut(orjson.dumps(value).decode(), reach)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
