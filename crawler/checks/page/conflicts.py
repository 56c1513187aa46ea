"""Nodes of one page that are the same thing, and disagree."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import combinations, islice
from urllib.parse import unquote, urlsplit

from crawler.checks.identity import GTINS, Claim, is_publisher, name_key, names_agree
from crawler.checks.merchant import is_subject
from crawler.checks.model import Severity, Written
from crawler.checks.page import PageCheck, PageInput, Part
from crawler.checks.rich_results.definitions import DOCS
from crawler.checks.rich_results.query import word
from crawler.checks.rule import Rule
from crawler.checks.vocabulary.hierarchy import is_a
from crawler.markup.emitters import is_built_in
from crawler.markup.graph import Entity, Graph

DISAGREE = Rule(
    "conflict.page",
    "conflicting_entities",
    Severity.WARNING,
    "Two nodes describe the same {type} and disagree on its {subject}{writers}",
    "Let one plugin or template write the {type}, and turn the other's markup off.",
    f"{DOCS}structured-data/sd-policies",
    row_work="Remove or correct the second {type}, whose {subject} differs",
    cost="Search engines may show either value, or neither.",
    revision=3,
)
_KINDS = ("Product", "Recipe", "Event", "Article", "JobPosting", "Organization")
_VARIES_BY = (
    *("color", "size", "material", "pattern", "inLanguage", "itemCondition"),
    *("startDate", "location.name"),
)
_RATINGS = ("ratingValue", "reviewCount", "ratingCount")
_OF_OFFERS = ("price", "priceCurrency", "availability")
_HOST_OR_QUERY = re.compile(r"^(?:https?:)?//[^/?#]*|[?#].*")
_COMPARED = 20  # nodes that share one identifier


def _kind(entity: Entity) -> str | None:
    kind = next((kind for kind in _KINDS if is_a(entity.types, kind)), None)
    return kind if kind and is_subject(entity) else None


def _kinds(part: Part) -> list[str]:
    """List the part's kinds of subject, twice where a node may be merged from two with one id."""
    kinds = []
    for entity in part.graph.entities:
        if kind := _kind(entity):
            compared = ("name", "offers", "aggregateRating", "datePublished", *GTINS)
            merged = entity.id and any(len(entity.properties.get(n, ())) > 1 for n in compared)
            offers = entity.entities("offers") if entity.id else ()
            merged = merged or any(len(v) > 1 for o in offers for v in o.properties.values())
            kinds += [kind] * (2 if merged else 1)
    return kinds


def _run(page: PageInput) -> Iterator[Written]:
    kinds = [kind for part in page.parts for kind in part.once(_kinds)]
    if len(kinds) == len(set(kinds)):
        return
    alike: defaultdict[object, list[Claim]] = defaultdict(list)
    only_names = {kind: _only_name(page, kind) for kind in _KINDS}
    for claim in _claims(page):
        for key in _identifiers(claim, page, only_names[claim.kind]):
            alike[claim.kind, key].append(claim)
    pairs = (pair for claims in alike.values() for pair in combinations(claims[:_COMPARED], 2))
    for one, other in dict.fromkeys(pairs):
        if _are_the_same(one, other):
            first, second = sorted((one, other), key=lambda claim: _lateness(claim, page))
            for name, values in islice(_disagreements(first, second), 3):
                yield _finding(first, second, name, values)


def _lateness(claim: Claim, page: PageInput) -> tuple[bool, int]:
    """Order claims by which was likely added last, wherever in the page it stands.

    A plugin comes after the shop itself, and one that writes little after one that writes much.
    """
    emitter = claim.emitter
    written = sum(len(block.nodes) for block in page.markup.blocks if block.emitter == emitter)
    return not is_built_in(emitter), -written


def _claims(page: PageInput) -> Iterator[Claim]:
    nodes = ((block, node) for block in page.markup.blocks for node in block.nodes)
    for position, (block, node) in enumerate(nodes):
        for entity in Graph([node], page.url).entities:
            if kind := _kind(entity):
                yield Claim(kind, entity, block, position, block.emitter_of(node))


def _identifiers(claim: Claim, page: PageInput, only_name: str) -> Iterator[tuple[str, str]]:
    entity = claim.entity
    if entity.id:
        yield "id", entity.id
    if claim.kind != "Organization":
        yield from (("sku", sku) for sku in claim.skus)
        yield from (("gtin", gtin) for gtin in claim.facts["gtin"])
        yield from (("name", name_key(name)) for name in claim.texts("name", "headline"))
        if not claim.texts("name", "headline"):  # as review apps write it
            yield "name", only_name
    elif is_publisher(entity.types) and _claims_the_site(claim, page):
        yield "site", ""


def _only_name(page: PageInput, kind: str) -> str:
    names = (word(n) for e in page.graph.roots if is_a(e.types, kind) for n in e.values("name"))
    keys = set(map(name_key, islice(names, _COMPARED)))
    return keys.pop() if len(keys) == 1 else ""


def _claims_the_site(claim: Claim, page: PageInput) -> bool:
    """Return True if the organisation presents itself as the site's owner.

    It does so by giving the site's address as its own, or by being on the home page in no other
    role.
    """
    here = urlsplit(page.url)
    home = f"{here.scheme}://{here.netloc}"
    if any(url.rstrip("/") == home for url in claim.texts("url")):
        return True
    if page.url.rstrip("/") != home:
        return False
    merged = next((e for e in page.graph.roots if e.id and e.id == claim.entity.id), claim.entity)
    roles = {role for _, role in merged.holders}
    return roles <= {"publisher", "about", "copyrightHolder"}


def _are_the_same(one: Claim, other: Claim) -> bool:
    """Return True if both describe one thing, and not variants that share a name or a SKU."""
    if one.entity.id and one.entity.id == other.entity.id:
        return True
    if any(_differ(one.texts(name), other.texts(name)) for name in _VARIES_BY):
        return False
    if one.facts["gtin"] & other.facts["gtin"]:
        return True
    if one.skus & other.skus:
        return one.block is not other.block or not _differ(*(c.facts["gtin"] for c in (one, other)))
    grouped = any(claim.texts("inProductGroupWithID") for claim in (one, other))
    grouped = grouped or any("isVariantOf" in claim.entity.properties for claim in (one, other))
    apart = _differ(one.skus, other.skus) or (
        one.kind != "Organization"
        and (
            _differ(one.facts["gtin"], other.facts["gtin"])
            or _differ(_slugs(one), _slugs(other))
            or _differ(
                *({u for u in c.texts("url", "offers.url") if "?" in u} for c in (one, other))
            )
        )
    )
    return one.block is not other.block and not apart and not grouped


def _slugs(claim: Claim) -> set[str]:
    """Return the last segment of each of its URLs, which a product keeps across categories."""
    paths = (
        _HOST_OR_QUERY.sub("", str(url))
        for url in claim.entity.values("url")[:_COMPARED]
        if isinstance(url, str)
    )
    return {unquote(path).rstrip("/").rpartition("/")[2].lower() for path in paths} - {""}


def _differ(one: set[str], other: set[str]) -> bool:
    return bool(one and other) and one.isdisjoint(other)


def _disagreements(one: Claim, other: Claim) -> Iterator[tuple[str, tuple[object, object]]]:
    facts = {n: (v, other.facts[n]) for n, v in one.facts.items() if _differ(v, other.facts[n])}
    priced = one.prices and other.prices
    agree = not priced or one.admits(other.prices) or other.admits(one.prices)
    if not agree and "priceCurrency" not in facts:
        yield "price", (min(one.prices), min(other.prices))
    for name, (mine, theirs) in facts.items():
        yield name, (_as_written(one, name, mine), _as_written(other, name, theirs))
    same_scale = (one.number("bestRating") or 5) == (other.number("bestRating") or 5)
    for name in _RATINGS:
        first, second = one.number(name), other.number(name)
        if first and second and same_scale and abs(first - second) >= Decimal("0.1"):
            yield name, (first, second)
            break
    names = [claim.texts("name", "alternateName", "legalName") for claim in (one, other)]
    named_alike = one.kind == "Organization" or (one.entity.id or "") == other.entity.id
    if named_alike and all(claim.texts("name") for claim in (one, other)):
        translated = _differ(one.texts("inLanguage"), other.texts("inLanguage"))
        if not translated and not any(names_agree(a, b) for a in names[0] for b in names[1]):
            yield "name", (min(one.texts("name")), min(other.texts("name")))


def _as_written(claim: Claim, name: str, compared: set[str]) -> str:
    offered = {word(value) for offer in claim.offers for value in offer.values(name)}
    return min(claim.texts(name) or offered or compared)


def _finding(one: Claim, other: Claim, name: str, values: tuple[object, object]) -> Written:
    """Return the finding for one disagreement, placed at the `other` node."""
    sides = (
        f"{str(value)[:100]} in {claim.block.syntax} block {claim.block.index}"
        + (f" ({claim.emitter})" if claim.emitter else "")
        for claim, value in zip((one, other), values, strict=True)
    )
    emitters = [claim.emitter or "an unnamed source" for claim in (one, other)]
    named = one.emitter or other.emitter
    writers = f", as written by {' and '.join(dict.fromkeys(emitters))}" if named else ""
    holder = "aggregateRating" if name in _RATINGS else "offers" if name in _OF_OFFERS else ""
    path = ".".join(filter(None, (other.entity.path, holder, name)))
    found = DISAGREE.finding(one.kind, path, name, ", but ".join(sides), writers=writers)
    node, alone = other.entity.sources[0].node, one.emitter == other.emitter
    return Written(found, other.position, node, holder or name, blamed=alone)


CHECK = PageCheck(_run, [DISAGREE], order=32)
