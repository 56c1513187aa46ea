"""Editing a part's XML in place.

lxml keeps every namespace declaration and prefix, even unused ones. Excel needs that, because
`mc:Ignorable` lists prefixes by name.
"""

from collections.abc import Sequence
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element


def parse(xml: bytes) -> Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, remove_comments=True))


def serialise(root: Element) -> bytes:
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def namespace_of(element: Element) -> str:
    return element.tag[1:].partition("}")[0]


def fragment(parent: Element, xml: str) -> Element:
    """Parse `xml` into the namespace of `parent`, which differs in a Strict workbook."""
    return parse(f'<_ xmlns="{namespace_of(parent)}">{xml}</_>'.encode())[0]


def append(parent: Element, name: str, /, **attributes: str) -> Element:
    return etree.SubElement(parent, f"{{{namespace_of(parent)}}}{name}", attributes)


def insert(parent: Element, xml: str, order: Sequence[str]) -> Element:
    """Add a child where the schema's `order` wants it: Excel repairs a file that has any other."""
    child = fragment(parent, xml)
    earlier = order[: order.index(name_of(child)) + 1]
    places = (place for place, other in enumerate(parent, 1) if name_of(other) in earlier)
    parent.insert(max(places, default=0), child)
    return child


def ensure(parent: Element, name: str, order: Sequence[str], attributes: str = "") -> Element:
    """The child called `name`; `attributes` apply only if it has to be made."""
    found = parent.find(f"{{*}}{name}")
    return insert(parent, f"<{name} {attributes}/>", order) if found is None else found


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def recount(container: Element) -> None:
    """Bring a list's `count` up to date. The schema forbids most lists to be empty."""
    if not len(container):
        remove(container)
    elif "count" in container.attrib:
        container.set("count", str(len(container)))
