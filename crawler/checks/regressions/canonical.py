"""A page names another canonical than it did, or none that Google uses."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from crawler.checks.model import Finding, Severity
from crawler.checks.observation import READ, Observation
from crawler.checks.page.head import NoCanonical
from crawler.checks.page.soft_404 import soft_404_of
from crawler.checks.regressions import Loss, head_was_read, loss_rule
from crawler.discovery.patterns import url_pattern, without_locale
from crawler.discovery.rehosting import on_origin_of
from crawler.discovery.urls import normalise

_REMEDY = "Restore the canonical"
_COST = "Google may show the canonical's target in place of such a page."
CHANGED = loss_rule(
    "canonical",
    "canonical_changed",
    "The page's canonical changed",
    _REMEDY,
    Severity.WARNING,
    cost=_COST,
)
LEFT_HOST = loss_rule(
    "canonical-host",
    "canonical_changed",
    "The page's canonical now names another host",
    _REMEDY,
    cost=_COST,
)
_COST_OF_NONE = "Google chooses by itself which address of such a page to show."
_LOST = {
    why: loss_rule(
        f"canonical-{name}", "canonical_lost", message, remedy, Severity.WARNING, cost=_COST_OF_NONE
    )
    for why, name, message, remedy in (
        (None, "lost", "The page lost its canonical", _REMEDY),
        (
            NoCanonical.IN_BODY,
            "in-body",
            "The page's canonical is now in the body, where Google ignores it",
            "Put it back in the head, above any element that ends the head, such as an img",
        ),
        (
            NoCanonical.QUALIFIED,
            "qualified",
            "The page's canonical gained an attribute that makes Google ignore it",
            "Remove hreflang, lang, media and type from it",
        ),
        (
            NoCanonical.SEVERAL,
            "several",
            "The page now names several canonicals, so Google ignores them all",
            "Keep one of them",
        ),
    )
}


class Canonical(NamedTuple):
    page: str  # normalised
    target: str  # normalised; a page that names none is its own
    written: str | None
    why_none: NoCanonical | None
    audited: bool  # a copy that was folded away may name what it likes
    has_markup: bool
    indexable: bool
    ruleset: str
    head_was_read: bool


def _read(page: Observation) -> Canonical | None:
    """Return None for error pages and noindex pages too, which often name no canonical."""
    if page.status not in READ or page.ruleset is None or soft_404_of(page.shared_audit):
        return None
    why = None if page.canonical or not page.audit else page.audit.facts.get("no_canonical")
    if not (page.indexable or page.canonical) or why == NoCanonical.NOINDEX:
        return None
    return Canonical(
        page.url,
        normalise(page.canonical) if page.canonical else page.url,
        page.canonical,
        NoCanonical(why) if why else None,
        page.packed_audit is not None,
        bool(page.blocks),
        bool(page.indexable),
        page.ruleset,
        head_was_read(page),
    )


def _lost(before: Canonical, now: Canonical) -> Iterator[Finding]:
    expected = moved_with(before.target, before.page, now.page)
    if before.written and not now.written:
        # Earlier rules counted a canonical whatever its attributes, so it may have had them then.
        read_alike = before.head_was_read or before.ruleset == now.ruleset
        if read_alike or now.why_none is not NoCanonical.QUALIFIED:
            yield _LOST[now.why_none].finding(None, "canonical", value=f"was {before.written}")
    elif before.audited and now.target not in (before.target, expected):
        at_home = _host(now.target) in (_host(now.page), _host(expected))
        if not (at_home and not before.written and not before.has_markup and _belongs_to(now)):
            value = f"{now.written or now.target} (was {before.target})"
            yield (CHANGED if at_home else LEFT_HOST).finding(None, "canonical", value=value)


def _belongs_to(canonical: Canonical) -> bool:
    """Return True if the page may be a part of the item that it names, as a review form is.

    The home page, a section, a translation and another page of its own kind are no such item.
    """
    page, target = urlsplit(canonical.page), urlsplit(canonical.target)
    if page.path == target.path:
        return not target.query and page.path != "/"
    own, named = (url_pattern(without_locale(url.path)) for url in (page, target))
    return named != own and named.count("/") > 1


def moved_with(url: str, old: str, new: str) -> str:
    """Return where `url` is, if it moved as the page at `old` did."""
    if url == old:
        return new
    return on_origin_of(new, url) if _host(url) == _host(old) else url


def _host(url: str) -> str:
    return urlsplit(url).netloc


def _names_another_page(page: Observation) -> bool:
    return page.canonical is not None and normalise(page.canonical) != page.url


LOSS = Loss(
    [CHANGED, LEFT_HOST, *_LOST.values()],
    _read,
    _lost,
    is_good=lambda canonical: canonical.indexable,
    deindexes=_names_another_page,
    site_wide=[CHANGED, LEFT_HOST, *_LOST.values()],
    phrases={CHANGED: "changed canonical", LEFT_HOST: "changed canonical to another host"},
)
