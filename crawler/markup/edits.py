"""Changes to a page's markup, in one shape whatever its syntax."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

from crawler.markup.document import Document
from crawler.markup.model import Block, Markup, Node


class Edit(NamedTuple):
    """A new value for one key of a node. None removes the key, or the node if there is no key."""

    node: Node  # the very object that the audit read
    key: str = ""
    value: Any = None
    renamed: str = ""  # the key's new name
    source: str = ""  # where on the page the value was found, unless in the node itself


class Rewrite(NamedTuple):
    """A new text for a JSON-LD block, which may be one that the page does not have yet."""

    block: Block
    text: str
    description: str
    sources: Sequence[tuple[str, str]] = ()  # a property, and where on the page its value was found


class Change(NamedTuple):
    """One change as a person is told of it."""

    description: str
    source: str | None = None
    line: int | None = None  # of the tag, for microdata and RDFa
    before: str = ""  # that tag
    after: str = ""


class EditedPage(Protocol):
    """A page with the edits made so far."""

    @property
    def document(self) -> Document:
        """Return the page, for all that an audit reads beside its markup."""

    @property
    def markup(self) -> Markup: ...

    @property
    def changes(self) -> Sequence[tuple[int, Change]]:
        """Return each change with the index that its block has in the original page."""

    def original_index(self, index: int) -> int:
        """Return the index that a block had before others were removed."""

    def edited(self, markup: Markup, edits: Sequence[Edit | Rewrite]) -> Self | None:
        """Return the page with these edits to `markup` too, or None if they cannot be made."""
