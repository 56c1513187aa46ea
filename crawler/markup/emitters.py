"""Where a page's JSON-LD scripts stand, and which plugin, app or platform wrote its markup."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from crawler.markup import emitter_signs as signs
from crawler.markup.byte_search import contains, count, find, offsets
from crawler.markup.document import is_json_ld
from crawler.markup.model import Block, types_of
from crawler.markup.tree import Element

_TEXT_ONLY = (b"script", b"style", b"textarea", b"title")
_OPENINGS = (b"<!--", *(b"<" + name for name in _TEXT_ONLY))
_TAG = re.compile(
    rb"""<(%b)(?=[\s/>])((?>[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+)(?:>|\Z)"""
    % b"|".join(_TEXT_ONLY)
)
_COMMENT_END = re.compile(rb"--!?>")
_ATTRIBUTE = re.compile(r"""([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_LONGEST_TAG = 2000  # bytes

_PLUGIN_NAMES = tuple(start for plugin in signs.PLUGINS for start in plugin.names.split())
_WOOCOMMERCE = re.compile(
    r'"@id"\s*:\s*"[^"]*#product"'
    r'|\A\{"@context":"https:\\/\\/schema\.org\\/","@type":"BreadcrumbList"'
)
_GENERATOR = re.compile(rb"""<meta(?=[^<>]*\sname=["']?generator)[^<>]*\scontent=["']?([^<>]*)""")
_OPENING_COMMENT = re.compile(rb"<!--(?!\s*(?:/|end\b))([^>]{,300})")
_APP_START, _APP_END = b"<!-- begin app block: shopify://apps/", b"<!-- end app block"
_APP = re.compile(rb"[\w.-]+")
_SECTION_ID = b'id="shopify-section-'
_SECTION = re.compile(rb'<(\w+)[^<>]*?\sid="(shopify-section-[\w-]+)')
_SECTION_NAME = re.compile(r"shopify-section-(?:[\w-]*?__)?([\w-]+)")
_WORD = re.compile(r"[^\W_]+")
_MOST_SEARCHED = 200  # blocks of a page, since each search may read all of it
_LONGEST_NAME = 60  # characters
_COMMENT_WITHIN = 8_000  # bytes before its script
# A platform shows at the edges of the head and the body. Searching only those bounds the cost.
_EDGE = 16_000  # bytes
_EDITED = {
    each.name: each.edited
    for group in (signs.PLUGINS, signs.WRITERS, signs.PLATFORMS, signs.OTHERS)
    for each in group
}


class Script(NamedTuple):
    names: tuple[str, ...] = ()  # its id, then its classes
    line: int | None = None  # on which its text starts
    offset: int = 0  # of its tag, in the page's bytes


def find_scripts(utf8: bytes, lowered: bytes) -> Iterator[Script]:
    """Yield the JSON-LD scripts, passing over comments and elements that hold only text.

    A tree gives no offsets, and costs many times as much.
    """
    position = counted = 0
    line = 1
    for start in sorted(at for opening in _OPENINGS for at in offsets(lowered, opening)):
        if start < position:
            continue
        if lowered.startswith(b"<!--", start):
            end = _COMMENT_END.search(lowered, start + 2)
            position = end.end() if end else -1
        elif tag := _TAG.match(lowered, start):
            may_be = tag[1] == b"script" and b"json" in tag[2]
            if may_be and (names := _json_ld_names(utf8[slice(*tag.span(2))])) is not None:
                line += count(utf8, b"\n", counted, tag.end())
                counted = tag.end()
                yield Script(names, line, start)
            position = find(lowered, b"</" + tag[1], tag.end())
        if position < 0:
            return


def _json_ld_names(attributes: bytes) -> tuple[str, ...] | None:
    """Return a JSON-LD script's id and classes, or None for any other script."""
    pairs = reversed(_ATTRIBUTE.findall(attributes[:_LONGEST_TAG].decode(errors="replace")))
    given = {name.lower(): html.unescape("".join(value)) for name, *value in pairs}
    if not is_json_ld(given.get("type", "")):
        return None
    return (*given.get("id", "").split(), *given.get("class", "").split())


class Emitters:
    """Names what wrote the markup of one page, which is given in lower case.

    The nearest sign wins: one on the markup, then one around it, then the page's platform.
    """

    def __init__(self, page: bytes) -> None:
        self._page = page
        self._searched = 0
        self._shown: dict[signs.Writer, bool] = {}

    def of_script(self, script: Script, source: str) -> str | None:
        self._searched += 1
        if (known := _plugin_named(script.names)) or self._searched > _MOST_SEARCHED:
            return known or self._platform
        if known := self._shopify(script.offset) or self._after_comment(script.offset):
            return known
        plain = not script.names and script.offset > self._head_end
        if plain and _WOOCOMMERCE.search(source) and contains(self._page, b"woocommerce"):
            return signs.WOOCOMMERCE.name
        if name := next(filter(None, map(_readable, script.names)), None):
            return ", in ".join(
                filter(None, [self._platform, f'{signs.NAMED_SCRIPT.name} "{name}"'])
            )
        return self._platform

    def of_tag(self, offset: int) -> str | None:
        """Name what wrote the tag at an offset, such as a canonical."""
        return self._shopify(offset) or self._after_comment(offset) or self._platform

    def of_item(self, scope: Element | None = None) -> str | None:
        """Name what wrote an item of microdata or RDFa, by the elements around it if known."""
        self._searched += 1
        if scope is not None and self._searched <= _MOST_SEARCHED:
            for element in (scope, *scope.iterancestors()):
                if element.tag == "body":  # its classes name every plugin of the site
                    break
                if known := _plugin_named(names_of(element)) or _section(element.get("id", "")):
                    return known
        return self._platform

    def with_writers(self, block: Block) -> Block:
        """Name the plugins that wrote single nodes, such as a recipe in Yoast's graph."""
        types = {name for node in block.nodes for name in types_of(node)}
        writers: dict[str, str] = {}
        for writer in signs.WRITERS:
            if writer.type in types and self._shows(writer):
                writers.setdefault(writer.type, writer.name)
        if writers and len(block.nodes) == 1:
            return replace(block, emitter=min(writers.values()))
        return replace(block, writers=tuple(writers.items())) if writers else block

    def _shows(self, writer: signs.Writer) -> bool:
        if writer not in self._shown:
            self._shown[writer] = contains(self._page, writer.sign)
        return self._shown[writer]

    @cached_property
    def _platform(self) -> str | None:
        page = ends = self._page
        if len(page) > 4 * _EDGE:
            middle = max(self._head_end, 2 * _EDGE)
            ends = page[:_EDGE] + page[middle - _EDGE : middle + _EDGE] + page[-_EDGE:]
        starts = (page.rfind(b"<", max(at - 200, 0), at) for at in offsets(page, b"generator"))
        tags = (_GENERATOR.match(page, at, at + 400) for at in islice(starts, 50) if at >= 0)
        generators = [tag[1] for tag in tags if tag]
        for name, _, words, generator in signs.PLATFORMS:
            declared = generator and any(each.startswith(generator) for each in generators)
            if declared or (words and contains(ends, *words)):
                return name
        return None

    @cached_property
    def _head_end(self) -> int:
        return find(self._page, b"</head>")

    @cached_property
    def _is_shopify(self) -> bool:
        return contains(self._page, b"shopify")

    def _after_comment(self, offset: int) -> str | None:
        """Name the plugin whose output the last comment before the offset begins."""
        start = self._page.rfind(b"<!--", max(offset - _COMMENT_WITHIN, 0), offset)
        if start < 0 or not (comment := _OPENING_COMMENT.match(self._page, start)):
            return None
        text = comment[1].decode(errors="replace")
        return next((p.name for p in signs.PLUGINS if p.comment and p.comment in text), None)

    def _shopify(self, offset: int) -> str | None:
        """Name the Shopify app block, or else the theme's section, that is open at the offset."""
        if not self._is_shopify:
            return None
        page = self._page
        start = page.rfind(_APP_START, 0, offset)
        app = start >= 0 and _APP.match(page, start + len(_APP_START))
        if app and page.find(_APP_END, start, offset) < 0:
            return f"{signs.SHOPIFY_APP.name} {app[0][:_LONGEST_NAME].decode()}"
        start = page.rfind(b"<", 0, max(page.rfind(_SECTION_ID, 0, offset), 0))
        if start >= 0 and (section := _SECTION.match(page, start)):
            depth = 0
            for tag in re.compile(rb"<(/?)%b\b" % section[1]).finditer(page, start, offset):
                if not (depth := depth + (-1 if tag[1] else 1)):
                    return None
            return _section(section[2].decode())
        return None


def where_to_edit(emitter: str | None) -> str | None:
    """Return a sentence on where an emitter's markup is edited. Its name may end in details."""
    known = [name for name in _EDITED if emitter and emitter.startswith(name)]
    return f"Edit it {_EDITED[max(known, key=len)]}." if known else None


def is_platform(emitter: str | None) -> bool:
    """Return True if the name says only what built the page."""
    return any(emitter == platform.name for platform in signs.PLATFORMS)


def is_built_in(emitter: str | None) -> bool:
    """Return True if it comes with the shop or its theme, and so was there before any plugin."""
    if emitter is None or emitter.startswith(f"{signs.SHOPIFY_THEME.name}, section"):
        return True
    own = is_platform(emitter) and not emitter.endswith(signs.THEME_OR_PLUGIN)
    return own or emitter == signs.WOOCOMMERCE.name


def names_of(element: Element) -> tuple[str, ...]:
    return (*element.get("id", "").split(), *element.get("class", "").split())


def _plugin_named(names: tuple[str, ...]) -> str | None:
    for name in map(str.lower, names):
        if name.startswith(_PLUGIN_NAMES):
            return next(p.name for p in signs.PLUGINS if name.startswith(tuple(p.names.split())))
    return None


def _section(element_id: str) -> str | None:
    if not (section := _SECTION_NAME.match(element_id)):
        return None
    name = _readable(section[1])
    return signs.SHOPIFY_THEME.name + (f", section {name}" if name else "")


def _readable(name: str) -> str:
    """Return a name up to its first number or hash, which would keep like findings apart."""
    name, end = name[:_LONGEST_NAME], 0
    start = next((word.start() for word in _WORD.finditer(name) if word[0].isalpha()), 0)
    for word in _WORD.finditer(name, start):
        if not word[0].isalpha():
            break
        end = word.end()
    return re.sub(r"[^\w-]+", "-", name[start:end]) if end - start > 2 else ""
