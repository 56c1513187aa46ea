"""The ZIP of XML parts that a workbook is (ECMA-376 Part 2), and editing a part in place.

A part that is not edited keeps its bytes. In the others lxml keeps every namespace declaration and
prefix, even unused ones. Excel needs that, because `mc:Ignorable` lists prefixes by name.
"""

import posixpath
from collections.abc import Sequence
from io import BytesIO
from itertools import count
from typing import BinaryIO, NamedTuple, Self, TypeAlias
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree

OPC = "http://schemas.openxmlformats.org/package/2006"
CONTENT_TYPES = "[Content_Types].xml"
ROOT = ""  # the source of the package's own relationships

_NO_RELATIONSHIPS = f'<Relationships xmlns="{OPC}/relationships"/>'.encode()
_NO_CONTENT_TYPES = (
    f'<Types xmlns="{OPC}/content-types"><Default Extension="xml" ContentType="application/xml"/>'
    '<Default Extension="rels" '
    'ContentType="application/vnd.openxmlformats-package.relationships+xml"/></Types>'
).encode()

Element: TypeAlias = etree._Element


class Link(NamedTuple):
    """A relationship from one part to another."""

    id: str
    type: str
    part: str

    @property
    def kind(self) -> str:
        return self.type.rpartition("/")[2]


class Package:
    def __init__(self, parts: dict[str, bytes]) -> None:
        self.parts = parts
        self._edited: dict[str, tuple[Element, bytes]] = {}

    @classmethod
    def empty(cls) -> Self:
        return cls({CONTENT_TYPES: _NO_CONTENT_TYPES})

    @classmethod
    def unzip(cls, content: bytes) -> Self:
        with ZipFile(BytesIO(content)) as archive:
            return cls({name: archive.read(name) for name in archive.namelist()})

    def xml(self, part: str) -> Element:
        """Return the part's tree. Changes to it are saved."""
        if part not in self._edited:
            root = parse(self.parts[part])
            self._edited[part] = root, serialise(root)
        return self._edited[part][0]

    def links(self, source: str, *kinds: str) -> list[Link]:
        """Return the parts that `source` refers to, of the given kinds if any."""
        if _relationships_of(source) not in self.parts:
            return []
        links = (
            Link(entry.get("Id", ""), entry.get("Type", ""), self._target(source, entry))
            for entry in self.xml(_relationships_of(source))
            if entry.get("TargetMode") != "External"
        )
        return [link for link in links if not kinds or link.kind in kinds]

    def relationship(self, source: str, link_id: str) -> dict[str, str]:
        """Return a relationship's attributes, as `relate` takes them."""
        found = (e for e in self.xml(_relationships_of(source)) if e.get("Id") == link_id)
        return {str(k): str(value) for entry in found for k, value in entry.items() if k != "Id"}

    def relate(self, source: str, **attributes: str) -> str:
        """Add a relationship, and return its id."""
        self.parts.setdefault(_relationships_of(source), _NO_RELATIONSHIPS)
        entries = self.xml(_relationships_of(source))
        taken = {entry.get("Id") for entry in entries}
        link_id = next(f"rId{n}" for n in count(1) if f"rId{n}" not in taken)
        append(entries, "Relationship", Id=link_id, **attributes)
        return link_id

    def add(self, source: str, link_type: str, part: str, content_type: str, xml: str) -> Link:
        self.parts[part] = xml.encode()
        self._forget_content_type(part)
        append(self.xml(CONTENT_TYPES), "Override", PartName=f"/{part}", ContentType=content_type)
        target = posixpath.relpath(f"/{part}", posixpath.dirname(f"/{source}"))
        link_id = self.relate(source, Type=link_type, Target=target)
        return Link(link_id, link_type, part)

    def delete(self, source: str, link: Link) -> None:
        del self.parts[link.part]
        self._forget_content_type(link.part)
        for entry in list(self.xml(_relationships_of(source))):
            if entry.get("Id") == link.id:
                remove(entry)

    def save(self, archive: ZipFile) -> None:
        """Write every part that the caller has not already streamed into `archive`."""
        for part, (root, before) in self._edited.items():
            if part in self.parts and (after := serialise(root)) != before:
                self.parts[part] = after
        streamed = set(archive.namelist())
        for part, content in self.parts.items():
            if part not in streamed:
                archive.writestr(part, content)

    def _target(self, source: str, entry: Element) -> str:
        path = posixpath.join(posixpath.dirname(f"/{source}"), entry.get("Target", ""))
        name = posixpath.normpath(path).lstrip("/")
        if name in self.parts:
            return name
        # Part names ignore case and percent-encoding.
        wanted = unquote(name).lower()
        return next((part for part in self.parts if unquote(part).lower() == wanted), name)

    def _forget_content_type(self, part: str) -> None:
        for entry in list(self.xml(CONTENT_TYPES)):
            if entry.get("PartName", "").lower() == f"/{part}".lower():
                remove(entry)


def new_archive(file: BinaryIO) -> ZipFile:
    # A sheet's XML is so repetitive that a higher level gains little more.
    return ZipFile(file, "w", ZIP_DEFLATED, compresslevel=5)


def _relationships_of(source: str) -> str:
    folder, name = posixpath.split(source)
    return posixpath.join(folder, "_rels", f"{name}.rels")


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
    """Return the child called `name`, which is made with `attributes` if it is missing."""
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
