"""Valid JSON that is not valid JSON-LD, which Search Console reports as unparsable."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

import orjson

from crawler.markup.jsonld import top_level
from crawler.markup.model import Node, as_list, types_of

_NULL = type(None)
# What each keyword's value may be, and then each member of a list, by JSON-LD 1.1.
_KINDS: dict[str, tuple[tuple[type, ...], tuple[type, ...]]] = {
    "@id": ((str,), ()),
    "@type": ((str, list), (str,)),
    "@context": ((str, dict, list, _NULL), (str, dict, _NULL)),
    "@graph": ((dict, list, _NULL), (object,)),
    "@included": ((dict, list, _NULL), (dict,)),
    "@reverse": ((dict, _NULL), ()),
    "@value": ((str, int, float, _NULL), ()),
    "@language": ((str, _NULL), ()),
    "@index": ((str,), ()),
    "@vocab": ((str, _NULL), ()),
    "@base": ((str, _NULL), ()),
}
# schema.org, with anything or nothing where `https://` belongs.
_MEANT = re.compile(r"\s*((?:[a-z]*[:;/]+)*)(?:www\.)?schema\.org[/#]?\s*", re.I)
# Only a block that matches this, or that has a key twice, needs to be walked.
_SUSPECT = re.compile(
    r'"@(?:(?:id|type)"\s*+:\s*+(?!")|graph"\s*+:\s*+(?!\[)'
    r'|context"\s*+:\s*+(?!"https?:\\?/\\?/)|(?!(?:id|type|graph|context)"))|\\u0040'
)


class Kind(Enum):
    WRONG_VALUE = auto()
    REPEATED_KEY = auto()
    REJECTED_CONTEXT = auto()


class KeywordFault(NamedTuple):
    kind: Kind
    key: str
    node: Node  # the object that has the key
    path: str  # of that object
    position: int | None = None  # of its top-level node in the block; a wrapper has none


class _Object(dict[str, Any]):
    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        counts = Counter(key for key, _ in pairs) if len(self) < len(pairs) else {}
        self.repeated = [key for key, count in counts.items() if count > 1]


def find_faults(source: str) -> list[KeywordFault]:
    """Return the JSON-LD faults in valid JSON.

    A repeated key shows as a colon that parsing loses.
    """
    written = source.count(":") + source.count("\\u003a") + source.count("\\u003A")
    if written == orjson.dumps(orjson.loads(source)).count(b":") and not _SUSPECT.search(source):
        return []
    value = json.loads(source, object_pairs_hook=_Object, parse_int=orjson.loads)
    positions = {id(written): n for n, (written, _) in enumerate(top_level(value))}
    return list(_walk(value, "", False, positions))


def _walk(
    value: Any, path: str, in_context: bool, positions: dict[int, int]
) -> Iterator[KeywordFault]:
    """Yield the faults in `value`. `positions` has the top-level nodes', by their `id`."""
    for fault in _faults_in(value, path, in_context, positions):
        yield fault._replace(position=positions.get(id(value))) if fault.position is None else fault


def _faults_in(
    value: Any, path: str, in_context: bool, positions: dict[int, int]
) -> Iterator[KeywordFault]:
    if isinstance(value, list):
        for index, member in enumerate(value):
            inner = f"{path}[{index}]" if path and value[1:] else path
            yield from _walk(member, inner, in_context, positions)
    if not isinstance(value, _Object):
        return
    path = path or "+".join(types_of(value)) or "(untyped)"
    yield from _own_faults(value, path)
    contexts = as_list(value.get("@context"))
    for definitions in contexts:
        if isinstance(definitions, _Object):  # its terms follow other rules, so it is not walked
            yield from _own_faults(definitions, f"{path}.@context", ("@vocab", "@base"))
    if not in_context and is_rejected(contexts):
        yield KeywordFault(Kind.REJECTED_CONTEXT, "@context", value, path)
    for key, held in value.items():
        if key not in ("@context", "@value", "@id", "@type") and isinstance(held, dict | list):
            inner = "" if key in ("@graph", "@included") else f"{path}.{key}"
            yield from _walk(held, inner, in_context or any(contexts), positions)


def _own_faults(
    node: _Object, path: str, keys: tuple[str, ...] = (*_KINDS,)
) -> Iterator[KeywordFault]:
    yield from (KeywordFault(Kind.REPEATED_KEY, key, node, path) for key in node.repeated)
    for key in keys:
        if key in node and not (key == "@value" and node.get("@type") == "@json"):
            value, (kinds, members) = node[key], _KINDS[key]
            strays = isinstance(value, list) and not all(isinstance(m, members) for m in value)
            if strays or not isinstance(value, kinds):
                yield KeywordFault(Kind.WRONG_VALUE, key, node, path)


def is_rejected(contexts: list[Any]) -> bool:
    """Return True if schema.org is meant, but its address is never given whole."""
    addresses = (each.get("@vocab") if isinstance(each, dict) else each for each in contexts)
    meant = (_MEANT.fullmatch(each) for each in addresses if isinstance(each, str))
    schemes = {found[1].lower() for found in meant if found}
    return bool(schemes) and schemes.isdisjoint({"http://", "https://"})
