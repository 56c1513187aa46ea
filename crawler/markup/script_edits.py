"""Editing a page's JSON-LD scripts, and none of its other bytes."""

import codecs
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

from more_itertools import map_reduce, unique_everseen
from w3lib.encoding import read_bom

from crawler.markup import json_text
from crawler.markup.document import Document
from crawler.markup.edits import Change, Edit, Rewrite
from crawler.markup.escapes import as_written
from crawler.markup.extract import with_texts
from crawler.markup.jsonld import top_level
from crawler.markup.model import Block, Markup, Node, types_of
from crawler.wording import shortened

# A comment, an element that holds only text, or any other tag, whose attributes may hold a `<`.
_TAG = re.compile(
    rb"<!--(?:-?>|.*?(?:--!?>|\Z))"
    rb"|<(script|style|textarea|title)(?=[\s/>])%b"
    rb"((?>[^<]++|<(?!/\1\b[^>]*>))*+)(?:</\1\b[^>]*>|\Z)"
    rb"|</?[a-z]%b" % ((rb"""(?>[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+(?:>|\Z)""",) * 2),
    re.I | re.S,
)
_JSON_LD = re.compile(
    rb"<script.*\btype\s*=[\s\"']*application(?:/|&#\w+;)ld(?:\+|&#\w+;)json", re.I | re.S
)
_AFTER_HEAD = re.compile(rb"<(?:/head|body|h1)[\s>]", re.I)
_SHOWN = 80  # characters of a value


@dataclass(frozen=True)
class EditedScripts:
    """A page's JSON-LD, edited. The rest of the page cannot change, so it is read only once."""

    document: Document
    original: Markup
    in_place: bool = False  # refuses the edits that could not be written into `body`
    texts: Mapping[int, str] = field(default_factory=dict)  # by block; an empty one is removed
    changes: Sequence[tuple[int, Change]] = ()

    @property
    def markup(self) -> Markup:
        return with_texts(self.original, self.texts) if self.texts else self.original

    @cached_property
    def body(self) -> bytes:
        return with_scripts(self.document, self.texts) if self.texts else self.document.body

    def original_index(self, index: int) -> int:
        for removed in sorted(at for at, text in self.texts.items() if not text):
            index += removed <= index
        return index

    def edited(self, markup: Markup, edits: Sequence[Edit | Rewrite]) -> Self | None:
        rewrites = {edit.block.index: edit for edit in edits if isinstance(edit, Rewrite)}
        texts = {index: json_text.safe_in_script(edit.text) for index, edit in rewrites.items()}
        changes = [(index, Change(edit.description)) for index, edit in rewrites.items()]
        for index, each in rewrites.items():
            changes += [(index, Change(f"Take {name}", source)) for name, source in each.sources]
        if to_nodes := [edit for edit in edits if isinstance(edit, Edit)]:
            values, written = _parse(markup)
            if any(id(edit.node) not in written for edit in to_nodes):
                return None
            for edit in to_nodes:
                block, node, path = written[id(edit.node)]
                if description := _apply(edit, node, path, values[block.index]):
                    changes.append((block.index, Change(description, edit.source or None)))
            for block in unique_everseen((written[id(e.node)].block for e in to_nodes), id):
                value = values[block.index]
                left = next(top_level(value), None)
                texts[block.index] = json_text.rewrite(block.source or "", *value) if left else ""
        edited = replace(
            self,
            texts={**self.texts, **{self.original_index(at): text for at, text in texts.items()}},
            changes=[*self.changes, *((self.original_index(at), each) for at, each in changes)],
        )
        return edited if not self.in_place or edited.reads_back() else None

    def reads_back(self) -> bool:
        """Return True if a parser finds just the new texts, which odd HTML may prevent."""
        old = self.document
        written = Document(old.url, self.body, old.content_type, old.encoding)
        texts = dict(enumerate(_sources(old), 1)) | dict(self.texts)
        meant = [text for at, text in texts.items() if self.texts.get(at) != ""]
        return [*map(_content, meant)] == [*map(_content, _sources(written))]


def _sources(document: Document) -> list[str]:
    return [document.text] if document.is_json else document.tags.json_ld


def _content(text: str) -> str:
    try:
        return json.dumps(json.loads(text))
    except (ValueError, RecursionError):
        return "".join(text.split())


class _Written(NamedTuple):
    block: Block
    node: Node
    path: str  # with no positions in lists, so that like changes read alike


def _parse(markup: Markup) -> tuple[dict[int, list[Any]], dict[int, _Written]]:
    """Return each valid block's value in a list, and its object for the `id` of each node."""

    def twins(read: Any, written: Any, path: str) -> Iterator[tuple[Node, Node, str]]:
        if isinstance(read, dict) and isinstance(written, dict):
            path = path or "+".join(types_of(written)) or "(untyped)"
            yield read, written, path
            for key in read.keys() & written.keys():
                yield from twins(read[key], written[key], f"{path}.{key}")
        elif isinstance(read, list) and isinstance(written, list):
            for one, other in zip(read, written, strict=False):
                yield from twins(one, other, path)

    values, found = {}, {}
    for block in markup.blocks:
        if block.source and block.nodes and not block.repaired:
            values[block.index] = [json_text.load(block.source)]
            tops = [node for node, _ in top_level(values[block.index])]
            for read, node, path in twins([*block.nodes], tops, ""):
                found[id(read)] = _Written(block, node, path)
    return values, found


def _apply(edit: Edit, node: Node, path: str, root: list[Any]) -> str:
    """Make the edit to `node`, which is within `root`. Say what changed, if anything did."""
    key, value = edit.key, _plain(edit.value)
    name, old = f"{path}.{key}", node.get(key)
    if not key:
        return f"Remove {path}, which was {_shown(node)}" if _remove(node, root) else ""
    if value is None:
        return f"Remove {name}, which was {_shown(node.pop(key))}" if key in node else ""
    if edit.renamed:
        pairs = [(edit.renamed, value) if each == key else (each, node[each]) for each in node]
        node.clear()
        node.update(pairs)
        return f"Rename {name} to {edit.renamed}"
    known, node[key] = key in node, value
    if not known:
        return f"Add {name}: {_shown(value)}"
    if old == value:
        return ""
    if len(str(old)) > _SHOWN:  # the part that changes may not be the part that is shown
        return f"Change {name} as the diff shows"
    return f"Change {name} from {_shown(old)} to {_shown(value)}"


def _remove(node: Node, holder: Any) -> bool:
    """Remove the node from wherever it is within `holder`, with a list that this empties."""
    for key, held in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if held is node or (isinstance(held, dict | list) and _remove(node, held)):
            if held is node or held == []:
                del holder[key]
            return True
    return False


def _plain(value: Any) -> Any:
    """Return a copy of what the audit read, with its entities as they were written."""
    if isinstance(value, dict):
        return {key: _plain(held) for key, held in value.items()}
    return [*map(_plain, value)] if isinstance(value, list) else as_written(value)


def _shown(value: Any) -> str:
    return shortened(json.dumps(value, ensure_ascii=False), 2 * _SHOWN)


def with_scripts(document: Document, texts: Mapping[int, str]) -> bytes:
    """Return the page with these texts in its JSON-LD scripts. An empty text removes its script."""
    marked, mark = read_bom(document.body)
    mark, encoding = mark or b"", marked or document.encoding
    body = document.body[len(mark) :]
    if not codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")):
        return mark + _spliced(body, texts, encoding, document.is_json)
    # Tags are looked for as ASCII. A file that was cut short may end in part of a character.
    decoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
    utf8 = decoder.decode(body).encode(errors="surrogatepass")
    cut_off, _ = decoder.getstate()
    spliced = _spliced(utf8, texts, "utf-8", document.is_json).decode(errors="surrogatepass")
    return mark + spliced.encode(encoding, "surrogatepass") + cut_off


def _spliced(body: bytes, texts: Mapping[int, str], encoding: str, is_json: bool) -> bytes:
    if is_json:
        return _encoded(texts[1], body, encoding)
    found = (t for t in _TAG.finditer(body) if t[1] and _JSON_LD.match(body, t.start(), t.start(2)))
    scripts = list(islice(found, max(texts, default=0)))  # most stand in the head
    pieces, done = [], 0
    for index, script in enumerate(scripts, 1):
        if index in texts:
            start, end = script.span(2 if texts[index] else 0)
            pieces += [body[done:start], _encoded(texts[index], script[2], encoding)]
            done = end
    if added := texts.get(len(scripts) + 1):
        # After the other blocks, so that they keep their numbers, or else where the head ends.
        ends = (tag.start() for tag in _TAG.finditer(body) if _AFTER_HEAD.match(tag[0]))
        at = max([next(ends, len(body)), *(script.end() for script in scripts)])
        text = _encoded(added, b"\r\n" if b"\r\n" in body else b"", encoding)
        pieces += [body[done:at], b'<script type="application/ld+json">%b</script>' % text]
        done = at
    return b"".join([*pieces, body[done:]])


def _encoded(text: str, old: bytes, encoding: str) -> bytes:
    """Encode JSON. What `old` had between two quotes keeps its bytes, even undecodable ones."""

    def encode(piece: str) -> bytes:
        if known.get(piece):
            return known[piece].pop(0)
        fitting = (c if c.encode(encoding, "ignore") else json.dumps(c)[1:-1] for c in piece)
        return "".join(fitting).replace("\n", newline).encode(encoding)

    newline = "\r\n" if b"\r\n" in old else "\n"
    known: dict[str, list[bytes]] = map_reduce(
        old.split(b'"'), lambda piece: piece.decode(encoding, "replace").replace("\r\n", "\n")
    )
    return b'"'.join(map(encode, text.replace("\r\n", "\n").split('"')))
