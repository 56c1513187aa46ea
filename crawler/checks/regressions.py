"""What a page has lost. It is held to its earlier state until it is restored, gone or accepted."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import orjson

from crawler.checks.model import Finding, PageAudit, Severity
from crawler.checks.packing import pack, split, unpack, unpack_finding, unpack_shared
from crawler.checks.page_results import HIDDEN, READ, PageResult
from crawler.checks.rich_results.features import FEATURES
from crawler.checks.rule import Rule
from crawler.checks.templates import template_of
from crawler.checks.vocabulary.hierarchy import is_a, table
from crawler.discovery.patterns import url_pattern
from crawler.discovery.urls import normalise

SOFT_404 = "soft_404"  # a page check's name and code; its own finding is the regression's error


def _rule(name: str, code: str, message: str, remedy: str, row_type: str = "") -> Rule:
    fix = f"{remedy}, or run tiercrawl accept if the change was meant."
    severity = Severity.WARNING if name == "canonical" else Severity.ERROR
    return Rule(f"regression.{name}", code, severity, message, fix, "tiercrawl", row_type=row_type)


MARKUP_LOST = _rule("markup", "markup_lost", "The page lost its {type} markup", "Restore it")
ELIGIBILITY_LOST = _rule(
    "eligibility",
    "eligibility_lost",
    "The page is no longer eligible for: {title}",
    "Restore what that rich result requires",
    "(rich result)",
)
BECAME_NOINDEX = _rule(
    "noindex", "became_noindex", "The page became noindex", "Remove noindex from its tag or header"
)
BEHIND_SIGN_IN = _rule(
    "sign-in",
    "behind_sign_in",
    "The page now redirects to a sign-in form",
    "Open it to visitors again",
)
CANONICAL_CHANGED = _rule(
    "canonical", "canonical_changed", "The page's canonical changed", "Restore the canonical"
)
CANONICAL_LEFT_HOST = _rule(
    "canonical-host",
    "canonical_changed",
    "The page's canonical now names another host",
    "Restore the canonical",
)
RULES = (
    MARKUP_LOST,
    ELIGIBILITY_LOST,
    BECAME_NOINDEX,
    BEHIND_SIGN_IN,
    CANONICAL_CHANGED,
    CANONICAL_LEFT_HOST,
)
RULE_IDS = frozenset(rule.id for rule in RULES)


class Baseline(NamedTuple):
    """A page's open regressions, and the earlier facts that they are judged by."""

    regressions: tuple[Finding, ...] = ()
    canonical: str | None = None  # normalised
    audit: bytes = b""  # the shared part of a packed one; empty unless markup has regressed

    def pack(self) -> bytes:
        return orjson.dumps(self[:2], default=tuple) + b"\n" + self.audit

    @classmethod
    def of(cls, page: PageResult) -> Self:
        return cls() if page.baseline is None else cls.unpack(page.baseline)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        own, audit = split(packed)
        found, canonical = orjson.loads(own)
        return cls(tuple(map(unpack_finding, found)), canonical, audit)

    def having(self, *codes: str) -> list[Finding]:
        return [finding for finding in self.regressions if finding.code in codes]


def watched(before: PageResult, now: PageResult, *, staging: bool = False) -> PageResult:
    """`now` with its baseline. `before` is the same page, at its old address if it moved.

    A page that regressed out of the audit, as by becoming noindex, keeps its last audit.
    """
    if not (before.audit and all(p.status in READ or p.behind_sign_in for p in (before, now))):
        return now
    if before.seen_at == now.seen_at:  # the same response under other rules is no news
        baseline = before.baseline
    elif before.baseline is None and _watched_facts(before) == _watched_facts(now):
        baseline = None
    else:
        found = _of_the_page(_baseline(before, now, staging), before, now)
        baseline = found.pack() if found.regressions else None
    if baseline is None:
        return now
    now = replace(now, baseline=baseline, audit=now.audit or before.audit)
    if now.audit and Baseline.of(now).having(SOFT_404):
        audit = unpack(now.audit)
        graver = (_as_error(f) if f.code == SOFT_404 else f for f in audit.findings)
        now = replace(now, audit=pack(replace(audit, findings=tuple(graver))))
    return now


def accepted(page: PageResult) -> PageResult:
    return replace(page, baseline=None, audit=None if page.status in HIDDEN else page.audit)


def moves(redirects: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each target's old address. Where several lead to one, only one of the same path moved."""
    sources: dict[str, list[str]] = {}
    for old, new in redirects:
        sources.setdefault(new, []).append(old)
    return {
        new: old
        for new, olds in sources.items()
        for old in sorted(olds)
        if len(olds) == 1 or _path(old) == _path(new)
    }


def lost_types(before: PageAudit, now: PageAudit) -> list[str]:
    """A narrower type is no loss, nor is dropping a misspelt type or one side of a conflict."""
    has = _main_types(now)
    settled = {
        name
        for node in before.nodes
        if has.intersection(node.types)
        and any(f.code == "conflicting_types" for f in node.findings)
        for name in node.types
    }
    known = sorted(_main_types(before).intersection(table().types) - settled)
    return [name for name in known if not is_a(has, name)]


def is_out_of_search(page: PageResult) -> bool:
    """Whether a regression costs it every rich result, whatever its markup."""
    held = Baseline.of(page)
    elsewhere = held.having(CANONICAL_CHANGED.code) and _canonical(page) != page.url
    return bool(elsewhere or held.having(BECAME_NOINDEX.code, BEHIND_SIGN_IN.code, SOFT_404))


def template(page: PageResult) -> str:
    """A page that lost its markup stays with its template."""
    shared = Baseline.of(page).audit or (page.audit and split(page.audit)[1])
    return template_of(page.url, unpack_shared(shared).types) if shared else url_pattern(page.url)


def _watched_facts(page: PageResult) -> tuple[object, ...]:
    return page.url, page.canonical, page.indexable, page.audit and split(page.audit)[1]


def _baseline(before: PageResult, now: PageResult, staging: bool) -> Baseline:
    assert before.audit
    held = Baseline.of(before)
    indexable = before.indexable or held.having(BECAME_NOINDEX.code, BEHIND_SIGN_IN.code)
    if now.behind_sign_in:  # nothing else of it can be judged
        closed = [BEHIND_SIGN_IN.finding(None, "redirects")] if indexable or staging else []
        still_open = tuple(dict.fromkeys([*closed, *held.regressions]))
        return Baseline(still_open, held.canonical or _canonical(before), held.audit)

    shared = held.audit or split(before.audit)[1]
    was, audit = unpack_shared(shared), unpack(now.audit or before.audit)
    found = [] if _soft_404(was) else [*_markup(was, audit, held)]
    shared = shared if found else b""

    if indexable and now.indexable is False and not staging:
        found.append(BECAME_NOINDEX.finding(None, "robots"))
    elif now.indexable is None:
        found += held.having(BECAME_NOINDEX.code)

    expected = held.canonical or (None if _soft_404(was) else _canonical(before))
    named = _canonical(now)
    # Error pages and noindex pages often name no canonical, or one that is not theirs.
    if named is None or _soft_404(audit) or not (now.indexable or now.canonical):
        return Baseline((*found, *held.having(CANONICAL_CHANGED.code)), expected, shared)
    moved = expected and _moved(expected, before.url, now.url)
    if not moved or named in (expected, moved) or (staging and _path(named) == _path(moved)):
        return Baseline(tuple(found), None, shared)
    foreign = not staging and _host(named) not in (_host(now.url), _host(moved))
    rule = CANONICAL_LEFT_HOST if foreign else CANONICAL_CHANGED
    changed = rule.finding(None, "canonical", value=f"{now.canonical or named} (was {expected})")
    return Baseline((*found, changed), moved, shared)


def _of_the_page(found: Baseline, before: PageResult, now: PageResult) -> Baseline:
    """What was fetched in another way opens no regression, though one that is open stays so."""
    held = Baseline.of(before)
    if before.fetched_as != now.fetched_as:
        unsure, found = (
            {f.code for f in found.regressions},
            found._replace(canonical=held.canonical),
        )
    elif found.audit and unpack_shared(found.audit).fetched_as != (now.fetched_as or ""):
        unsure = {MARKUP_LOST.code, ELIGIBILITY_LOST.code}
    else:
        return found
    already = {finding.cause for finding in held.regressions}
    kept = (f for f in found.regressions if f.code not in unsure or f.cause in already)
    return found._replace(regressions=tuple(kept))


def _markup(was: PageAudit, now: PageAudit, held: Baseline) -> Iterator[Finding]:
    lost, same_rules = lost_types(was, now), was.fingerprint == now.fingerprint
    if (soft := _soft_404(now)) and (lost or SOFT_404 in (was.checks or ())):
        yield _as_error(soft)
        return
    yield from (MARKUP_LOST.finding(name, name) for name in lost)
    already = {finding.feature: finding for finding in held.having(ELIGIBILITY_LOST.code)}
    judged = was.rules == now.rules and (same_rules or was.shape != now.shape)
    for name, eligible in was.features:
        if not eligible or name not in FEATURES or (name, True) in now.features:
            continue
        if judged:
            errors = (f for f in now.findings if f.feature == name and f.severity is Severity.ERROR)
            why = "; ".join(dict.fromkeys(error.message for error in errors)) or None
            title = FEATURES[name].title
            yield ELIGIBILITY_LOST.finding(None, name, name, why, feature=name, title=title)
        elif name in already:
            yield already[name]


def _as_error(finding: Finding) -> Finding:
    return finding._replace(severity=Severity.ERROR)


def _soft_404(audit: PageAudit) -> Finding | None:
    return next((finding for finding in audit.findings if finding.code == SOFT_404), None)


def _main_types(audit: PageAudit) -> set[str]:
    main = (node.type for node in audit.shape or () if node.path.partition(".")[2] == "mainEntity")
    return {*audit.types, *(name for names in main for name in names.split("+"))}


def _canonical(page: PageResult) -> str | None:
    """A page that names none is its own. None is unknown: its tags were not read."""
    if page.canonical:
        return normalise(page.canonical)
    return page.url if page.page_url else None


def _moved(url: str, old: str, new: str) -> str:
    """Where `url` is, if it moved as the page did."""
    if url == old:
        return new
    return new.removesuffix(_path(new)) + _path(url) if _host(url) == _host(old) else url


def _host(url: str) -> str:
    return urlsplit(url).netloc


def _path(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="").geturl()
