"""The field language: where a value is on a page, or in one element of it, and what type it has."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from lxml import etree
from parsel import Selector, css2xpath

from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.markup.graph import Entity, Graph
from crawler.markup.model import Markup, Node
from crawler.markup.tree import Element
from crawler.markup.visible_text import text_of
from crawler.records import values
from crawler.records.specs import FieldSpec, Lookups

_NAMESPACES = {"re": "http://exslt.org/regular-expressions"}


class NoRecord(Exception):
    """Why a page gives no record. `field` is the one that it could not do without."""

    def __init__(self, reason: str, field: str | None = None) -> None:
        super().__init__(reason)
        self.field = field


class PageView:
    """A page as fields and Python parsers see it. It offers no way to the network."""

    def __init__(self, document: Document, markup: Markup | None = None) -> None:
        self.document = document
        self.url = document.url
        self._markup = markup

    @property
    def html(self) -> str:
        return self.document.text

    @cached_property
    def structured_data(self) -> list[Node]:
        return (self._markup or extract_markup(self.document)).nodes

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.structured_data, self.document.base_url)

    def css(self, query: str) -> Any:
        return self.xpath(css2xpath(query))

    def xpath(self, query: str) -> Any:
        return Selector(root=self.document.tree, type="html").xpath(query)


def compile_xpath(query: str) -> etree.XPath:
    """Tried once, because an unknown function or prefix fails only when it is evaluated."""
    compiled = etree.XPath(query, namespaces=_NAMESPACES, smart_strings=False)
    compiled(etree.Element("html"))
    return compiled


class Field:
    """Compiled once. `within` narrows CSS, XPath and a lone regex to one element of the page."""

    def __init__(self, spec: FieldSpec) -> None:
        self.spec = spec
        self._type = values.TYPES[spec.type]
        query = css2xpath(spec.css) if spec.css else spec.xpath
        self._xpath = compile_xpath(query) if query else None
        self._regex = re.compile(spec.regex) if spec.regex else None

    def elements(self, page: PageView, within: Element | None = None) -> list[Element]:
        return [found for found in self._select(page, within) if isinstance(found, Element)]

    def read(
        self, page: PageView, within: Element | None = None, lookups: Lookups | None = None
    ) -> Any:
        """The first value of the right type, or None; for a list, every value."""
        spec = self.spec
        lookup = (lookups or {}).get(spec.lookup or "", {})
        base_url = page.document.base_url
        how = values.Notation(spec.decimal, spec.date_format, base_url, bool(spec.jsonld))
        read = (
            lookup[text] if text in lookup else self._type.read(text, how)
            for text in self.texts(page, within)
        )
        found = (value for value in read if value is not None)
        return list(found) if self._type.many else next(found, None)

    def texts(self, page: PageView, within: Element | None = None) -> Iterator[str]:
        texts: Iterable[str]
        if self._xpath or self.spec.jsonld:
            texts = (values.tidy(_text(found)) for found in self._select(page, within))
        elif within is None:
            texts = [page.html]
        else:
            texts = [etree.tostring(within, encoding="unicode", method="html", with_tail=False)]
        if regex := self._regex:
            group = min(regex.groups, 1)
            texts = (values.tidy(m[group] or "") for text in texts for m in regex.finditer(text))
        return filter(None, texts)

    def _select(self, page: PageView, within: Element | None) -> list[Any]:
        if self._xpath:
            found = self._xpath(page.document.tree if within is None else within)
            return found if isinstance(found, list) else [found]
        kind, _, path = (self.spec.jsonld or "").partition(".")
        typed = [entity for entity in page.graph.entities if kind in entity.types]
        # A product's related products are nested in it, and are not what the page is about.
        subjects = [entity for entity in typed if entity.top_level] or typed
        return [value for entity in subjects for value in entity.values(path)]


def _text(found: object) -> str:
    if isinstance(found, Element):
        return text_of(found)
    if isinstance(found, Entity):
        names = (v for key in ("name", "url") for v in found.values(key) if isinstance(v, str))
        return next(names, found.id or "")
    if isinstance(found, bool):
        return str(found).lower()
    return str(found).removesuffix(".0") if isinstance(found, float) else str(found)


class Fields:
    def __init__(self, specs: Mapping[str, FieldSpec]) -> None:
        self._fields = {name: Field(spec) for name, spec in specs.items()}

    def read(
        self,
        page: PageView,
        within: Element | None = None,
        lookups: Lookups | None = None,
        given: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Raises NoRecord if a required field is empty. Values in `given` prevail."""
        record = {name: field.read(page, within, lookups) for name, field in self._fields.items()}
        record.update(given or {})
        for name, field in self._fields.items():
            if field.spec.required and record[name] in (None, "", []):
                seen = next(field.texts(page, within), None)
                why = f"is not a {field.spec.type}: {seen[:60]!r}" if seen else "is missing"
                raise NoRecord(f"required field {name} {why}", name)
        return record
