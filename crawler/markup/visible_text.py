"""The text that a reader sees in an element."""

from lxml import etree

from crawler.markup.tree import Element

UNSEEN = frozenset(
    {"iframe", "noembed", "noframes", "noscript", "script", "style", "template", "title"}
)
# These do not break a word or a number: `<b>19</b>.99` reads "19.99".
_INLINE = frozenset(
    "a abbr b bdi bdo big cite code data dfn em font i kbd mark q s samp small span "  # noqa: SIM905
    "strong sub sup time tt u var wbr".split()
)


def text_of(element: Element) -> str:
    """The text inside `element`, with white space collapsed. Style sheets are not consulted."""
    if len(element) == 0:
        return " ".join((element.text or "").split())
    parts: list[str] = []
    walk = etree.iterwalk(element, events=("start", "end", "comment", "pi"))
    for event, node in walk:
        if event in ("start", "end") and node.tag not in _INLINE:
            parts.append(" ")
        if event != "start":
            if node is not element:
                parts.append(node.tail or "")
        elif node.tag in UNSEEN:
            walk.skip_subtree()
        else:
            parts.append(node.text or "")
    return " ".join("".join(parts).split())
