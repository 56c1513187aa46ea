"""The stored result of the latest audit: all that gate, reports, alerts and MCP may read."""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from more_itertools import chunked

from crawler.checks.ignoring import Ignore, Ignoring
from crawler.checks.model import Eligibility, Finding, PageAudit
from crawler.checks.observation import UNLISTED, PageStatus, unpack_shared
from crawler.checks.regressions.markup import lost_types
from crawler.checks.rule import worded
from crawler.checks.ruleset import all_rules
from crawler.checks.site import SiteFinding
from crawler.checks.traffic import Figures, TrafficTotals
from crawler.config.model import Config
from crawler.monitor.incidents import Incident, read_incidents
from crawler.monitor.model import Closing, Opening, Origin, TrackedFinding
from crawler.monitor.muting import apply_ignore
from crawler.monitor.storage import SiteState
from crawler.monitor.storage import findings as rows
from crawler.monitor.storage.audits import Audit
from crawler.monitor.storage.findings import WHOLE_SITE
from crawler.monitor.storage.observations import StoredPage, urls_of
from crawler.store.database import BATCH


class Coverage(StrEnum):
    CHECKED = "checked"  # audited in this run
    NOT_FETCHED = "not_fetched"  # this run skipped it, and used its stored copy
    KEPT = "kept"  # audited earlier, and no part of this run
    NOT_RECHECKED = "not_rechecked"  # this run could not see it, so its findings are older
    NOT_SEEN = "not_seen"  # no run has seen it
    # The rest are in the audit only while they have an open regression.
    REDIRECTED = "redirected"
    FOLDED = "folded"  # into its canonical
    NOINDEX = "noindex"
    REPLACED = "replaced"  # by a holding page
    GONE = "gone"
    ORPHANED = "orphaned"


@dataclass(slots=True)
class PageView:
    """A page with its open findings, of every origin, and without those that are muted."""

    url: str  # normalised
    coverage: Coverage
    seen_at: str
    note: str | None = None  # where it leads, or why it was not seen
    audit: PageAudit | None = None
    new: frozenset[Finding] = frozenset()  # of its findings, since the audit before this one
    fixed: tuple[Finding, ...] = ()
    regressions: frozenset[Finding] = frozenset()  # of its findings
    template: str = ""
    in_audit: bool = True  # it counts among the audited pages
    in_run: bool = True  # this audit's run asked for it
    page_url: str | None = None
    http_status: int | None = None
    canonical: str | None = None
    indexable: bool | None = None
    since: int = 0  # the number of the first audit that showed it like this
    clicks: int | None = None  # None where Search Console has not said
    impressions: int | None = None

    @property
    def served(self) -> str:
        """Return its address as the site writes it."""
        return self.page_url or (self.audit and self.audit.url) or self.url


class PastState(NamedTuple):
    """What a page was, from one audit on."""

    since: int
    status: str
    types: tuple[str, ...]
    eligible: tuple[str, ...]


def latest_result(state: SiteState, config: Config) -> "AuditResult | None":
    """Return the latest audit's result, or None if the project has no audit yet."""
    audit = state.audits.latest()
    return audit and AuditResult(state, audit, config)


class AuditResult:
    """The site as it is known now. `audit` says since when a finding counts as new or fixed."""

    def __init__(self, state: SiteState, audit: Audit, config: Config) -> None:
        self.audit, self.domain = audit, config.domain
        self.number = state.audits.next_number() - 1  # the latest, which `audit` may precede
        self.ignoring = Ignoring.on(audit.day, config.audit.ignore)
        self._state = state
        apply_ignore(state, self.ignoring)
        # The rest of a page's open rows are the findings of its audit.
        self._notable = rows.beyond_markup()
        if audit.previous:
            self._notable |= rows.new_since(audit.previous) | rows.fixed_since(audit.previous)

    @cached_property
    def traffic(self) -> TrafficTotals | None:
        """Return the period and totals of Search Console's figures, if the project has any."""
        return self._state.traffic.totals()

    @cached_property
    def _figures(self) -> dict[int, Figures]:
        return self._state.traffic.by_page()

    def incidents(self, since: int | None = None) -> list[Incident]:
        """Return the open incidents, and those that ended after the audit `since`."""
        return read_incidents(self._state, self.domain, since)

    def pages(self) -> Iterator[PageView]:
        """Yield every page, without its entities and mentions, in an order that never changes."""
        for page, tracked in self._with_rows(self._state.observations.all(places=True)):
            yield self._view(page, tracked, _reworded_markup(page))

    def page(self, url: str) -> PageView | None:
        """Return the page at a normalised URL."""
        for page, tracked in self._with_rows(self._state.observations.lookup([url]).values()):
            audit = _reworded_markup(page)
            if audit and (own := page.observation.audit):
                audit = replace(audit, entities=own.entities, mentions=own.mentions)
            return self._view(page, tracked, audit)
        return None

    def whole_site(self) -> PageView:
        """Return the findings that belong to no page."""
        tracked = self._state.findings.between(WHOLE_SITE, WHOLE_SITE, self._notable)[WHOLE_SITE]
        view = PageView(self.domain, Coverage.CHECKED, "", in_audit=False, in_run=False)
        return self._with_findings(view, tracked)

    def site_wide(self) -> list[Finding]:
        """Return the sheet's work for the whole site, with what an open regression hides."""
        which = (rows.OPEN | rows.masked()) & rows.SHOWN
        tracked = self._state.findings.between(WHOLE_SITE, WHOLE_SITE, which)[WHOLE_SITE]
        return [reworded(row.finding) for row in tracked]

    def ignored(self) -> dict[Ignore, int]:
        """Count the findings that each entry of `audit.ignore` mutes."""
        counts = dict.fromkeys(self.ignoring.entries, 0)
        for page, tracked in self._state.with_pages(rows.OPEN & ~rows.SHOWN) if counts else ():
            for row in tracked:
                if entry := self.ignoring.entry_for(row.finding, *urls_of(page)):
                    counts[entry] += 1
        return counts

    def history(self, audits: Iterable[Audit]) -> dict[str, tuple[PastState, ...]]:
        """Return the states that these audits ended, where status, types or eligibility differ."""
        history: dict[str, tuple[PastState, ...]] = {}
        distinct: dict[PastState, PastState] = {}
        for page in self._state.observations.ended_in([audit.number for audit in audits]):
            seen, audit = page.observation, page.observation.shared_audit
            eligible = tuple(name for name, it_is in (page.eligibility or {}).items() if it_is)
            past = PastState(page.since, seen.status.value, audit.types if audit else (), eligible)
            states = history.get(seen.url, ())
            if not states or states[-1]._replace(since=past.since) != past:
                history[seen.url] = (*states, distinct.setdefault(past, past))
        return history

    def work(self) -> Iterator[tuple[str, PageAudit, int]]:
        """Yield what the sheet needs: each page's URL, its audit, and its last run's number.

        A page with an open regression keeps the nodes that it has lost, and their findings.
        """
        which = (rows.beyond_markup() | (rows.OF_SITE_CHECKS & rows.masked())) & rows.SHOWN
        noted = set(self._state.findings.pages(which))
        for batch in chunked(self._state.observations.all(), BATCH):
            tracked = self._state.findings.of_pages(noted & {page.page for page in batch}, which)
            for page in batch:
                seen, audit = page.observation, _reworded_markup(page, own=False)
                if page.page in noted:
                    audit = _with_what_it_lost(audit, tracked[page.page])
                if audit is None or seen.status in UNLISTED:
                    continue
                if self.ignoring.entries:
                    is_muted = partial(self.ignoring.mutes, urls=(seen.url, seen.page_url))
                    audit = audit.without(is_muted)
                yield seen.url, audit, page.run_number

    def fixed_since(self, audit: int) -> Iterator[tuple[str | None, Finding]]:
        """Yield what was fixed after that audit, each with its page's normalised URL."""
        for page, tracked in self._state.with_pages(rows.fixed_since(audit)):
            yield from ((page.observation.url if page else None, row.finding) for row in tracked)

    def redirects(self) -> dict[str, str]:
        """Return where each page that redirects leads, unless it has an open regression."""
        return self._state.observations.redirects()

    def _with_rows(
        self, pages: Iterable[StoredPage]
    ) -> Iterator[tuple[StoredPage, list[TrackedFinding]]]:
        for batch in chunked(pages, BATCH):
            tracked = self._state.findings.between(batch[0].page, batch[-1].page, self._notable)
            for page in batch:
                if page.observation.status not in UNLISTED:
                    yield page, tracked.get(page.page, [])

    def _view(
        self, page: StoredPage, tracked: Sequence[TrackedFinding], audit: PageAudit | None
    ) -> PageView:
        seen = page.observation
        view = PageView(
            seen.url,
            _coverage(page, self.audit.run_id),
            seen.seen_at,
            seen.missed or seen.note,
            audit,
            template=page.template,
            in_audit=page.eligibility is not None,
            in_run=page.run_id == self.audit.run_id,
            page_url=seen.page_url,
            http_status=seen.http_status,
            canonical=seen.canonical,
            indexable=seen.indexable,
            since=page.since,
        )
        if figures := self._figures.get(page.page):
            view.clicks, view.impressions = figures
        if not tracked:
            return view
        if page.eligibility is not None:
            features = tuple(map(Eligibility._make, page.eligibility.items()))
            view.audit = replace(audit or PageAudit(), features=features)
        return self._with_findings(view, tracked)

    def _with_findings(self, view: PageView, tracked: Sequence[TrackedFinding]) -> PageView:
        """Complete a page that has only its audit's findings."""
        rows_ = [row._replace(finding=reworded(row.finding)) for row in tracked]
        open_rows = [row for row in rows_ if row.is_open]
        shown = [row for row in open_rows if not row.muted]
        if view.audit or shown:
            view.audit = _with_rows_findings(view.audit or PageAudit(), open_rows)
        view.regressions = frozenset(row.finding for row in shown if row.incident)
        if previous := self.audit.previous:
            new = (row for row in shown if row.opened_as is Opening.NEW)
            view.new = frozenset(row.finding for row in new if row.opened_in > previous)
            fixed = (row for row in rows_ if row.closed_as is Closing.FIXED and not row.muted)
            view.fixed = tuple(row.finding for row in fixed)
        return view


def open_site_findings(state: SiteState, rules: Container[str]) -> Iterator[SiteFinding]:
    """Yield what is open of these site rules' findings, muted or not."""
    for page, tracked in state.with_pages(rows.OPEN & rows.OF_SITE_CHECKS):
        url = page.observation.url if page else None
        yield from (SiteFinding(url, row.finding) for row in tracked if row.finding.rule in rules)


def reworded(finding: Finding) -> Finding:
    """Return it with its rule's message of today, so that old and new audits read alike."""
    if not _is_named(finding.emitter):
        finding = finding._replace(emitter=None)
    with suppress(KeyError):  # the rule has gone, or its message needs words from the page
        message = worded(all_rules()[finding.rule].message, finding.type, finding.subject)
        return finding._replace(message=message)
    return finding


@lru_cache(maxsize=512)  # pages of one template share their audit
def _reworded_shared(shared: bytes) -> PageAudit:
    audit = unpack_shared(shared).audit
    nodes = (node._replace(findings=tuple(map(reworded, node.findings))) for node in audit.nodes)
    findings = tuple(map(reworded, audit.findings))
    emitters = audit.emitters and tuple(filter(_is_named, audit.emitters))
    return replace(audit, nodes=tuple(nodes), findings=findings, emitters=emitters)


def _is_named(emitter: str | None) -> bool:
    """Return False for a script's id with `*` for its numbers, as version 0.2 stored it."""
    return "*" not in (emitter or "")


def _reworded_markup(page: StoredPage, *, own: bool = True) -> PageAudit | None:
    """Return the page's audit. Its `own` parts are its address and its findings' places."""
    if (packed := page.observation.packed_audit) is None:
        return None
    audit = _reworded_shared(packed.shared)
    if not own:
        return audit
    placed = zip(audit.findings, packed.unpack_places(), strict=True)
    places = {finding: place for finding, place in placed if place}
    return replace(audit, url=page.observation.page_url, places=places)


def _with_rows_findings(audit: PageAudit, open_rows: Sequence[TrackedFinding]) -> PageAudit:
    """Add the findings that only rows have, and take away those that are muted or replaced."""
    muted = {row.finding for row in open_rows if row.muted}
    replaced = {row.finding.cause for row in open_rows if row.origin is Origin.LOSS}
    audit = audit.without(lambda finding: finding in muted or finding.cause in replaced)
    added = {row.finding for row in open_rows}.difference(muted, audit.findings)
    in_order = sorted(added, key=lambda f: (f.rule, f.path, f.value or "", f.message, f.node))
    return replace(audit, findings=(*audit.findings, *in_order))


def _with_what_it_lost(
    audit: PageAudit | None, tracked: Sequence[TrackedFinding]
) -> PageAudit | None:
    """Add the findings that only rows have and, if the page has regressed, what that hides."""
    good = [row.baseline for row in tracked if row.origin is Origin.LOSS and row.baseline]
    open_rows = [row for row in tracked if row.is_open or good]
    if not open_rows:
        return audit
    packed = [seen.packed_audit for seen in sorted(good, key=lambda seen: -seen.version)]
    for was in (_reworded_shared(each.shared) for each in packed if each):
        if audit is None:
            audit = was
        elif types := set(lost_types(was, audit)):
            nodes = tuple(node for node in was.nodes if types.intersection(node.types))
            gone = (f for f in was.findings if types.intersection(f.path.split(".")[0].split("+")))
            audit = replace(audit, nodes=audit.nodes + nodes, findings=(*audit.findings, *gone))
    open_rows = [row._replace(finding=reworded(row.finding)) for row in open_rows]
    return _with_rows_findings(audit or PageAudit(), open_rows)


def _coverage(page: StoredPage, run_id: str) -> Coverage:
    seen = page.observation
    if seen.missed and page.eligibility is not None:
        return Coverage.NOT_RECHECKED
    if seen.packed_audit is None:
        return Coverage.NOT_SEEN if seen.status is PageStatus.UNSEEN else Coverage(seen.status)
    if page.run_id != run_id:
        return Coverage.KEPT
    skipped = not page.replayed and (seen.seen_in or 0) < page.run_number
    return Coverage.NOT_FETCHED if skipped else Coverage.CHECKED
