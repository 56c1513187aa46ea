"""Short excerpts of a node, to show people which markup is meant."""

from typing import Any

import orjson

from crawler.markup.escapes import as_written
from crawler.markup.model import Node
from crawler.wording import shortened

LONGEST = 160  # characters
_LONGEST_VALUE = 60


def excerpt(node: Node, focus: str = "") -> str:
    """Return the node's type, then `focus` if it has that key, or else as many keys as fit."""
    keys = [focus] if focus in node else [key for key in node if key != "@context"]
    first = [key for key in ("@type", "name") if key in node and key != focus]
    shown: list[str] = []
    room = LONGEST - len("{, …}")
    for key in dict.fromkeys([*first[: 1 if focus in node else 2], *keys]):
        length = LONGEST // 2 if key == focus else _LONGEST_VALUE
        pair = f"{brief(key, _LONGEST_VALUE)}: {brief(node[key], length)}"
        if len(pair) > room and shown and key != focus:
            break
        shown.append(shortened(pair, max(room, 1)))
        room -= len(pair) + len(", ")
    if len(shown) < len([key for key in node if key != "@context" or key == focus]):
        shown.append("…")
    return "{" + ", ".join(shown) + "}"


def brief(value: Any, length: int) -> str:
    """Return the value as JSON, cut to `length` and without the insides of objects."""
    if isinstance(value, str):
        return orjson.dumps(shortened(as_written(value), length)).decode()
    if isinstance(value, dict):
        return "{…}" if value else "{}"
    if isinstance(value, list):
        return shortened(f"[{', '.join(brief(item, length) for item in value[:4])}]", length)
    return shortened(orjson.dumps(value).decode(), length)
