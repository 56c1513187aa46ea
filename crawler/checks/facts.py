"""The facts that are stored about a page's markup, whether or not anything is wrong with it."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from crawler.checks.identity import GTINS, is_publisher
from crawler.checks.model import EntityFacts, ImageUse, Mentions, NodeShape
from crawler.checks.page import PageInput, Part
from crawler.checks.rich_results.query import word
from crawler.discovery.links import resolve
from crawler.discovery.scope import host_of
from crawler.markup.graph import Entity

_INDEX = re.compile(r"\[\d+\]")
_LONGEST = 200  # characters of a value
_SUBJECT_ROLES = frozenset({"mainEntity", "hasVariant"})
_DATES = ("datePublished", "dateModified", "startDate", "endDate", "datePosted", "validThrough")
_OF_OFFERS = ("price", "lowPrice", "highPrice", "priceCurrency", "availability", "priceValidUntil")

_MOST_MENTIONS = 30  # images, references or owners of one page
_LONGEST_URL = 2000  # characters of an address
_IMAGES = ("image", "logo", "thumbnailUrl")
# These take an address, in which a fragment is a place in the page and no node's id.
_ADDRESSES = frozenset({"item", "mainEntityOfPage", "sameAs", "url", "target", *_IMAGES})
_LANGUAGE = re.compile(rb"""<html\b[^<>]{0,500}?\slang\s*=\s*["']?([a-z-]{2,20})""", re.I)
_ROOT = re.compile(r"https?://[^/?#]+/?(?:#.*)?")
_NO_ADDRESS = re.compile(r"\s*(?:#|$)")

_PartMentions = tuple[list[ImageUse], list[str], list[tuple[str, str]]]
Outline = set[tuple[str, tuple[str, ...], tuple[str, ...]]]  # paths, types, properties


def facts_of(parts: Iterable[Part]) -> tuple[tuple[NodeShape, ...], tuple[EntityFacts, ...]]:
    read = [part.once(_read) for part in parts]
    shape = _shape(outline for outline, _ in read)
    return shape, tuple(entity for _, entities in read for entity in entities)


def place_of(path: str) -> str:
    """Return a finding's path without list positions, as shapes have it."""
    return _INDEX.sub("", path) if "[" in path else path


def _read(part: Part) -> tuple[Outline, list[EntityFacts]]:
    outline, entities = set(), []
    for entity in part.graph.entities:
        if entity.types or entity.properties:
            outline.add((place_of(entity.path), entity.types, tuple(entity.properties)))
            subject = entity.top_level or any(role in _SUBJECT_ROLES for _, role in entity.holders)
            if subject or entity.id:
                entities.append(_entity(entity, subject))
    return outline, entities


def _shape(outlines: Iterable[Outline]) -> tuple[NodeShape, ...]:
    merged: dict[tuple[str, str], set[str]] = {}
    for outline in outlines:
        for path, types, properties in outline:
            merged.setdefault((path, "+".join(types)), set()).update(properties)
    return tuple(NodeShape(*key, tuple(sorted(merged[key]))) for key in sorted(merged))


def _entity(entity: Entity, subject: bool) -> EntityFacts:
    values = []
    if subject:
        values = _texts([entity], _DATES)
        if offers := _held([entity], "offers"):
            values += _texts(offers + _held(offers, "priceSpecification"), _OF_OFFERS)
    first = dict(reversed(_texts([entity], ("name", "title", "sku", *GTINS))))
    gtin = next((first[name] for name in GTINS if name in first), None)
    name = first.get("title" if "JobPosting" in entity.types else "name")
    kind, sku = "+".join(entity.types), first.get("sku")
    return EntityFacts(entity.id, kind, name, sku, gtin, subject, tuple(dict.fromkeys(values)))


def _held(holders: list[Entity], name: str) -> list[Entity]:
    """Return the first few nodes under `name`, since many nodes may refer to one long list."""
    held = (value for holder in holders for value in holder.properties.get(name, ())[:20])
    return [value for value in held if isinstance(value, Entity)]


def _texts(entities: list[Entity], names: tuple[str, ...]) -> list[tuple[str, str]]:
    return [
        (name, word(entity.properties[name][0])[:_LONGEST])
        for entity in entities
        for name in names
        if name in entity.properties
    ]


def mentions_of(page: PageInput) -> Mentions:
    """Return the images, ids and owners that the markup refers to, for the site checks."""
    of_parts, document = [part.once(_read_mentions) for part in page.parts], page.document
    language = _LANGUAGE.search(document.utf8, 0, 4096) if document else None
    base = document.base_url if document and document.is_html else page.url
    named = islice((use for images, _, _ in of_parts for use in images), _MOST_MENTIONS)
    images = (use._replace(url=url) for use in named if (url := resolve(use.url, base)))
    owners = (name for *_, each in of_parts for host, name in each if host == host_of(page.url))
    references = (name for _, each, _ in of_parts for name in each)
    return Mentions(
        language[1].decode().lower() if language else "",
        tuple(dict.fromkeys(images)),
        tuple(islice(references, _MOST_MENTIONS)),
        tuple(islice(dict.fromkeys(owners), _MOST_MENTIONS)),
    )


def _read_mentions(part: Part) -> _PartMentions:
    images: list[ImageUse] = []
    references, owners = [], []
    for entity in part.graph.entities:
        if not entity.properties:
            roles = (role for _, role in entity.holders)
            if entity.id and "#" in entity.id and not _ADDRESSES.issuperset(roles):
                references.append(entity.id[:_LONGEST_URL])
            continue
        if len(images) < _MOST_MENTIONS:
            images += _images(entity)
        if (
            entity.top_level
            and is_publisher(entity.types)
            and (name := _first_text(entity, "name"))
        ):
            address = _first_text(entity, "url") or ""
            if _ROOT.fullmatch(address):
                owners.append((host_of(address), name[:_LONGEST]))
    return images, references, owners


def _images(entity: Entity) -> Iterator[ImageUse]:
    for name in _IMAGES:
        for value in entity.properties.get(name, ())[:_MOST_MENTIONS]:
            held = isinstance(value, Entity) and (
                _first_text(value, "contentUrl") or _first_text(value, "url")
            )
            url = held or value
            if isinstance(url, str) and len(url) <= _LONGEST_URL and not _NO_ADDRESS.match(url):
                yield ImageUse(url, "+".join(entity.types), name, entity.top_level)


def _first_text(entity: Entity, name: str) -> str | None:
    first = entity.properties.get(name, [None])[0]
    return first.strip() if isinstance(first, str) else None
