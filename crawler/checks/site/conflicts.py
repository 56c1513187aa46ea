"""Pages that contradict each other. Google may not merge across pages, so these are warnings."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from crawler.checks.identity import gtin_key, names_agree
from crawler.checks.model import Severity
from crawler.checks.observation import AUDITED, Observation
from crawler.checks.rich_results.definitions import DOCS
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding, mentions_on, under_google_rules
from crawler.checks.vocabulary.hierarchy import is_a
from crawler.discovery.scope import host_of
from crawler.discovery.urls import normalise


def _rule(name: str, message: str, fix: str, work: str) -> Rule:
    source = f"{DOCS}structured-data/sd-policies"
    code, severity = "conflicting_entities", Severity.WARNING
    return Rule(f"conflict.{name}", code, severity, message, fix, source, row_work=work)


NAME = _rule(
    "id-name",
    "Another page gives the @id of this {type} another name",
    "Use one name for one thing, and give each different thing an @id of its own.",
    "Give the {type} the same name on every page, or its own @id",
)
TYPE = _rule(
    "id-type",
    "Another page gives the @id of this {type} to another kind of thing",
    "Give each thing an @id of its own, such as /#organization and /#website.",
    "Give the {type} its own @id",
)
OWNER = _rule(
    "site-owner",
    "Another page says that the site belongs to another organisation",
    "Use one name on every page, and put any other in alternateName or legalName.",
    "Name the same organisation as the site's other pages",
)
GTIN = _rule(
    "gtin",
    "A different product on another page has the same GTIN",
    "Give each product and variant its own GTIN, or none if it has none.",
    "Correct the GTIN that another product also has",
)
REFERENCE = _rule(
    "reference",
    "The markup refers to an @id that its own page of this site does not describe",
    "Correct the @id, or describe the node on this page.",
    "Correct the reference to an @id that is not there",
)
_UNREADABLE = frozenset({"invalid_json", "unreadable_markup", "js_only_markup"})
# Breadcrumbs give pages short names and vague types, so pages are not among these.
_KINDS = ("Organization", "Person", "Product", "Event", "Place", "WebSite", "Article", "Recipe")


class _Claim(NamedTuple):
    rule: Rule
    about: tuple[str, str]  # what is described, and in which language
    said: str
    type: str
    path: str
    sku: str | None = None

    @property
    def key(self) -> tuple[str, ...]:
        return self.rule.id, *self.about, self.said


def _run(site: Site) -> Iterator[SiteFinding]:
    """Hold each claim against the commonest of its kind, which keeps the time linear."""
    first: dict[tuple[str, ...], tuple[str, _Claim]] = {}
    counts: Counter[tuple[str, ...]] = Counter()
    described, referred, read = set[int](), set[str](), set[str]()
    for page in _audited(site):
        for claim in _claims(page):
            counts[key := claim.key] += 1
            if key not in first or page.url < first[key][0]:
                first[key] = page.url, claim
        referred.update(mentions_on(page).references)
        described.update(map(hash, _described(page)))
        if _was_read(page):
            read.add(page.url)
    usual = _commonest(counts)
    missing = {i for i in referred if normalise(i) in read and hash(_id(i)) not in described}
    for page in _audited(site) if len(usual) < len(counts) or missing else ():
        claims = _claims(page)
        made = {claim.key for claim in claims}
        for claim in claims:
            key = usual[claim.key[:-1]]
            where, common = first[key]
            # What one page says against itself is a page check's finding.
            if key not in made and not _agree(claim, common):
                value = f"{claim.about[0]}: {claim.said} here, {common.said} on {where}"
                yield SiteFinding(page.url, claim.rule.finding(claim.type, claim.path, value=value))
        for name in mentions_on(page).references:
            if name in missing and normalise(name) != page.url:
                yield SiteFinding(page.url, REFERENCE.finding(None, "@id", value=name))


def _commonest(counts: Counter[tuple[str, ...]]) -> dict[tuple[str, ...], tuple[str, ...]]:
    usual: dict[tuple[str, ...], tuple[str, ...]] = {}
    for key, count in counts.items():
        other = usual.setdefault(key[:-1], key)
        if (-count, key) < (-counts[other], other):
            usual[key[:-1]] = key
    return usual


def _audited(site: Site) -> Iterator[Observation]:
    return (p for p in site.pages() if p.status in AUDITED)


def _described(page: Observation) -> list[str]:
    ids = [e.id for e in (page.audit and page.audit.entities) or () if e.id and "#" in e.id]
    return [_id(name) for name in ids if name not in mentions_on(page).references]


def _was_read(page: Observation) -> bool:
    audit = page.audit
    return bool(audit and audit.mentions and _UNREADABLE.isdisjoint(f.code for f in audit.findings))


def _id(name: str) -> str:
    return f"{normalise(name)}#{name.partition('#')[2]}"


def _claims(page: Observation) -> list[_Claim]:
    language, _, _, owners = mentions_on(page)
    kind = "Organization"
    site = host_of(page.url), language
    claims = [_Claim(OWNER, site, name, kind, f"{kind}.name") for name in owners]
    for id_, kind, name, sku, gtin, subject, _ in (page.audit and page.audit.entities) or ():
        if not (kinds := _kinds(kind)):
            continue
        if id_ and ":" in id_ and not id_.startswith("_:"):  # any other is the page's own
            claims.append(_Claim(TYPE, (id_, ""), kind, kind, f"{kind}.@id"))
            if name and name not in owners:
                claims.append(_Claim(NAME, (id_, language), name, kind, f"{kind}.name"))
        if subject and name and "Product" in kinds and (number := gtin_key(gtin or "")):
            about = number.removeprefix("0"), language
            claims.append(_Claim(GTIN, about, name, kind, f"{kind}.gtin", sku))
    return claims


@lru_cache(maxsize=1024)  # a site has few types
def _kinds(types: str) -> frozenset[str]:
    return frozenset(kind for kind in _KINDS if is_a(types.split("+"), kind))


def _agree(one: _Claim, other: _Claim) -> bool:
    if one.rule is TYPE:
        return bool(_kinds(one.said) & _kinds(other.said))
    if one.rule is NAME and not _kinds(one.type) & _kinds(other.type):
        return True  # their types are the finding
    return names_agree(one.said, other.said) or bool(one.sku and one.sku == other.sku)


CHECK = SiteCheck(_run, [NAME, TYPE, OWNER, GTIN, REFERENCE], under_google_rules)
