"""What wrote a JSON-LD block. Every sign is here."""

import re
from functools import cached_property

from crawler.markup.byte_search import contains, find
from crawler.markup.scripts import Script

# For markup that is there only after rendering, and has no other sign.
INJECTED = "a tag manager or other script"

# A script's id or one of its classes.
_BY_NAME = {
    "yoast-schema-graph": "Yoast SEO",
    "rank-math-schema": "Rank Math",
    "rank-math-schema-pro": "Rank Math",
    "aioseo-schema": "All in One SEO",
    "saswp-schema-markup-output": "Schema & Structured Data for WP",
    "jdgm-aggregate-rating-jld": "Judge.me",
}
# For a script with no name, in the body: a word in the page, and a pattern in the block.
_BY_TEXT = {
    "WooCommerce": (
        b"woocommerce",
        re.compile(
            r'"@id"\s*:\s*"[^"]*#product"'
            r'|\A\{"@context":"https:\\/\\/schema\.org\\/","@type":"BreadcrumbList"'
        ),
    ),
}
_APP_START, _APP_END = b"<!-- begin app block: shopify://apps/", b"<!-- end app block"
_APP = re.compile(rb"[\w.-]+")
_SECTION_ID = b'id="shopify-section-'
_SECTION = re.compile(rb'<(\w+)[^<>]*?\sid="shopify-section-(?:[\w-]*?__)?([\w-]+)')
# Numbers and hashes in a name differ between pages, which would keep like findings apart.
_SERIAL = re.compile(r"\d{3,}|(?<![a-z\d])(?:\d\d|(?=[a-f]*\d)[a-f\d]{6,})(?![a-z\d])", re.I)
_MOST_SEARCHED = 200  # blocks of a page, since each search may read all of it
_LONGEST = 60  # characters


class Emitters:
    """Of one page, given in lower case."""

    def __init__(self, page: bytes) -> None:
        self._page = page
        self._asked = 0

    def of(self, script: Script, source: str) -> str | None:
        known = next((_BY_NAME[name] for name in script.names if name in _BY_NAME), None)
        self._asked += 1
        if known or self._asked > _MOST_SEARCHED:
            return known
        if known := self._shopify(script.offset):
            return known
        if script.names:
            return _steady(script.names[0])
        for name, (word, pattern) in _BY_TEXT.items():
            in_body = script.offset > self._head_end
            if in_body and contains(self._page, word) and pattern.search(source):
                return name
        return None

    @cached_property
    def _head_end(self) -> int:
        return find(self._page, b"</head>")

    @cached_property
    def _is_shopify(self) -> bool:
        return contains(self._page, b"shopify")

    def _shopify(self, offset: int) -> str | None:
        """The app block or else the theme's section that is still open at the offset."""
        if not self._is_shopify:
            return None
        page = self._page
        start = page.rfind(_APP_START, 0, offset)
        app = start >= 0 and _APP.match(page, start + len(_APP_START))
        if app and page.find(_APP_END, start, offset) < 0:
            return f"Shopify app {app[0][:_LONGEST].decode()}"
        start = page.rfind(b"<", 0, max(page.rfind(_SECTION_ID, 0, offset), 0))
        if start >= 0 and (section := _SECTION.match(page, start)):
            depth = 0
            for tag in re.compile(rb"<(/?)%b\b" % section[1]).finditer(page, start, offset):
                if not (depth := depth + (-1 if tag[1] else 1)):
                    return None
            return f"Shopify theme, section {_steady(section[2].decode())}"
        return None


def _steady(name: str) -> str:
    return _SERIAL.sub("*", name[:_LONGEST].replace("\0", "\ufffd"))
