"""Comparing two stored audits, of one project or of production and its staging copy."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from more_itertools import chunked, flatten, map_reduce

from crawler.checks.ignoring import Ignoring
from crawler.checks.model import AuditOptions, Finding
from crawler.checks.observation import READ, UNLISTED, Observation, PageStatus
from crawler.checks.ruleset import new_regressions
from crawler.checks.site import Changes, Site
from crawler.checks.sitemap_hreflang import by_page, changed_hreflang
from crawler.discovery.rehosting import Rehosting, path_of
from crawler.monitor.comparison import NOT_FETCHED, Comparer, Comparison, Pair
from crawler.monitor.model import Closing, Opened, Opening, Origin, TrackedFinding, Transition
from crawler.monitor.moves import moves, rehosted, rehosted_page
from crawler.monitor.page_history import Context, History, same_results, was_audited
from crawler.monitor.publish import reiterable
from crawler.monitor.reconcile import reconcile, revealed_faults
from crawler.monitor.reconcile_site import SitePlace, comparable_rules, reconcile_site, site_place
from crawler.monitor.storage import SiteState
from crawler.monitor.storage import findings as rows
from crawler.monitor.storage.audits import Audit
from crawler.monitor.storage.findings import WHOLE_SITE, ByPage
from crawler.monitor.storage.observations import StoredPage
from crawler.store.database import BATCH


@dataclass
class Side:
    """A project as it was at one audit. With `rehosting`, its addresses become production's."""

    state: SiteState
    audit: Audit
    reread: Callable[[Observation], Observation]
    rehosting: Rehosting | None = None
    fetched_since: int = 0  # a run's number; a page that was fetched before it had no new fetch
    paths: Container[str] | None = None  # of the only pages to compare

    def __post_init__(self) -> None:
        self.audits = {audit.number: audit for audit in self.state.audits.all()}
        self._later_runs = {a.run_id for a in self.audits.values() if a.number > self.audit.number}
        self._addresses: dict[str, str] = {}  # as stored, by what rehosting made of them

    @cached_property
    def hreflang_files(self) -> list[bytes]:
        return [file for _, file in self.state.hreflang_files.items()]

    def pages(self) -> Iterator[StoredPage]:
        for page in self.state.observations.all(self.audit.number):
            seen = page.observation
            # Such as http's redirect to https, which rehosting makes a redirect to itself.
            to_itself = not seen.packed_audit and self.url(seen.note or "") == self.url(seen.url)
            wanted = self.paths is None or path_of(seen.url) in self.paths
            if wanted and seen.status not in UNLISTED and not to_itself:
                yield page

    def url(self, url: str) -> str:
        return self.rehosting(url) if self.rehosting else url

    def observation(self, page: StoredPage) -> Observation:
        """Return the page's state, with what was known then of its last fetch."""
        seen = page.observation
        missed = None if page.run_id in self._later_runs else seen.missed
        if not missed and (seen.seen_in or 0) < self.fetched_since:
            missed = NOT_FETCHED
        return self._rehosted(seen.but(missed=missed))

    def history(self, page: StoredPage) -> History:
        return History(map(self._rehosted, self.state.observations.since(page.observation)))

    def under_todays_rules(self, seen: Observation) -> Observation:
        stored = seen.but(url=self._addresses.get(seen.url, seen.url))
        again = self.reread(stored)
        return seen if again is stored else self._rehosted(again)

    def rows(self, pages: Iterable[int], origins: Iterable[Origin]) -> ByPage:
        """Return these pages' findings that were open then, or might return."""
        at = self.audit.number
        which = rows.unsettled(at) & rows.c.origin.in_(list(origins))
        found = self.state.findings.of_pages(list(pages), which, at)
        for tracked in found.values() if self.rehosting else ():
            tracked[:] = map(self._rehosted_row, tracked)
        return found

    def _rehosted(self, seen: Observation) -> Observation:
        if not self.rehosting:
            return seen
        self._addresses[self.url(seen.url)] = seen.url
        return rehosted_page(seen, self.rehosting)

    def _rehosted_row(self, row: TrackedFinding) -> TrackedFinding:
        assert self.rehosting is not None
        baseline = row.baseline and self._rehosted(row.baseline)
        return row._replace(finding=rehosted(row.finding, self.rehosting), baseline=baseline)


def compare(
    earlier: Side, later: Side, domain: str, ignoring: Ignoring, *, staging: bool
) -> Comparison:
    """Return what publishing the later side straight after the earlier one would have decided."""
    return _Comparing(earlier, later, ignoring, staging).compare(domain)


class _Comparing:
    def __init__(self, earlier: Side, later: Side, ignoring: Ignoring, staging: bool) -> None:
        self._earlier, self._later = earlier, later
        self._across = earlier.state is not later.state
        self._comparer = Comparer(ignoring.mutes, staging=staging, across=self._across)
        known = earlier.state.findings.known_faults(earlier.audit.number)
        self._context = Context(earlier.under_todays_rules, staging, known_faults=known)
        self._site_rules = comparable_rules(earlier.audit.site_rules, later.audit.site_rules)
        between = range(earlier.audit.number + 1, later.audit.number + 1)
        widened = not self._across and any(later.audits[n].widened for n in between)
        self._site_context = replace(self._context, widened=widened)
        self._lost = later.state.findings.all(rows.LOSS & rows.open_at(later.audit.number))
        since = rows.open_at(later.audit.number) & (rows.c.opened_in > earlier.audit.number)
        self._regressed_since = later.state.findings.all(rows.REGRESSION & rows.OF_PAGES & since)
        self._unpaired, self._moved_from = self._index()
        self._regressed = self._site_regressions() if self._across else {}

    def compare(self, domain: str) -> Comparison:
        left = set(self._moved_from.values())
        pages = (p for p in self._later.pages() if self._later.url(p.observation.url) not in left)
        # New pages come last, since their errors are judged by what the old pages have.
        arrivals: dict[int, int | None] = {}
        for batch in chunked(pages, BATCH):
            claimed = {page.page: self._claim(page) for page in batch}
            before = self._earlier_states(claimed)
            old = {id_: was for id_, was in before.items() if self._is_old(was)}
            arrivals |= {id_: earlier for id_, earlier in claimed.items() if id_ not in old}
            self._add([page for page in batch if page.page in old], old)
        for ids in chunked(arrivals, BATCH):
            arrived = self._later.state.observations.by_id(ids, self._later.audit.number)
            before = self._earlier_states({id_: arrivals[id_] for id_ in ids})
            self._add(list(arrived.values()), before)
        for ids in chunked(self._unpaired.values(), BATCH):
            for page in self._earlier_pages(ids).values():
                self._comparer.add(Pair(self._earlier.observation(page), None, page.template))
        had, has = (
            side.rows([WHOLE_SITE], [Origin.SITE])[WHOLE_SITE]
            for side in (self._earlier, self._later)
        )
        place = SitePlace(losses=list(flatten(self._lost.values())))
        self._comparer.add_site(domain, self._of_site_checks(had, _open(has), place))
        return self._comparer.comparison()

    def _index(self) -> tuple[dict[str, int], dict[str, str]]:
        """Return the earlier side's pages by URL, and the old address of each that has moved."""
        ids: dict[str, int] = {}
        audited, read = set(), set()
        for page in self._earlier.pages():
            url = self._earlier.url(page.observation.url)
            if page.eligibility is not None:
                audited.add(url)
            if page.observation.status in READ:
                read.add(url)
            if page.eligibility is not None or url not in ids:  # rehosted, two may have one URL
                ids[url] = page.page
        redirects, served = {}, set()
        for seen in (page.observation for page in self._later.pages()):
            url = self._later.url(seen.url)
            if seen.status in READ and url not in read:
                served.add(url)
            elif seen.status is PageStatus.REDIRECTED and not seen.behind_sign_in:
                redirects[url] = self._later.url(seen.note or "")
        return ids, moves({u: to for u, to in redirects.items() if u in audited and to in served})

    def _site_regressions(self) -> dict[str | None, list[Finding]]:
        """Return what the site checks would find if staging's pages replaced production's, by URL.

        No audit has stored that. A page that staging lacks is left out, since a copy may lack some.
        """
        later, ids = self._later, self._unpaired

        def pairs() -> Iterator[tuple[Observation | None, Observation]]:
            for batch in chunked(map(later.observation, later.pages()), BATCH):
                earlier = self._earlier_pages([ids[now.url] for now in batch if now.url in ids])
                for now in batch:
                    was = earlier.get(ids[now.url]) if now.url in ids else None
                    yield (
                        self._earlier.observation(was) if was and now.status in READ else None,
                        now,
                    )

        changes = Changes(reiterable(pairs, tuple[Observation | None, Observation]))
        had, has = (by_page(side.hreflang_files, side.url) for side in (self._earlier, later))
        if all(flatten(side.hreflang_files for side in (self._earlier, later))):  # none failed
            listed = (later.url(url) for url, _ in later.state.listed.items())
            changes = replace(changes, had_hreflang=changed_hreflang(had, has, listed))
        site = Site(
            AuditOptions(),
            lambda: (now for _, now in changes.pages()),
            staging=True,
            sitemap_hreflang=lambda: has,
            changes=changes,
        )
        return map_reduce(new_regressions(site), lambda each: each.url, lambda each: each.finding)

    def _claim(self, page: StoredPage) -> int | None:
        """Return the page's id on the earlier side, which is then no longer unpaired."""
        url = self._later.url(page.observation.url)
        own = self._unpaired.pop(url, None)
        return self._unpaired.pop(self._moved_from.get(url, ""), own)

    def _earlier_states(self, claimed: Mapping[int, int | None]) -> dict[int, StoredPage]:
        """Return each page's earlier state, by its id on the later side."""
        found = self._earlier_pages(list(filter(None, claimed.values())))
        return {later: found[earlier] for later, earlier in claimed.items() if earlier}

    def _is_old(self, was: StoredPage) -> bool:
        """Return True if the page had been audited, though it may have gone from sight since."""
        return was.eligibility is not None or bool(self._earlier.history(was).last(was_audited))

    def _earlier_pages(self, ids: list[int]) -> dict[int, StoredPage]:
        return self._earlier.state.observations.by_id(ids, self._earlier.audit.number)

    def _add(self, pages: list[StoredPage], before: Mapping[int, StoredPage]) -> None:
        changed = [was.page for page in pages if (was := self._if_changed(page, before))]
        of_pages = self._earlier.rows(changed, [Origin.PAGE, Origin.LOSS])
        had = self._earlier.rows((was.page for was in before.values()), [Origin.SITE])
        has = self._later.rows({each.page for each in (*pages, *before.values())}, [Origin.SITE])
        for page in pages:
            was, now = before.get(page.page), self._later.observation(page)
            then = was and self._earlier.observation(was)
            steps: list[Transition] = []
            if was is None or self._if_changed(page, before):
                steps += self._of_page(was, page, then, now, of_pages[was.page] if was else [])
            if was and now.status not in READ and not self._across:
                steps += self._opened_meanwhile(page, steps)
            place = site_place(now, page.template, self._lost.get(page.page, ()), new=was is None)
            # Staging audits what production keeps out of the index, so their checks differ there.
            if not (self._across and was and was.eligibility is None):
                found = _open(has[page.page]) + self._regressed.get(now.url, [])
                if was and now.url in self._moved_from:  # a sitemap may still list the old address
                    found += _open(has[was.page])
                steps += self._of_site_checks(had[was.page] if was else [], found, place)
            template = was.template if was and was.eligibility is not None else page.template
            self._comparer.add(Pair(then, now, template, steps))

    def _opened_meanwhile(self, page: StoredPage, steps: list[Transition]) -> list[Opened]:
        """Return the regressions that a page got between the audits, before it went from sight."""
        told = {step.finding.cause for step in steps if isinstance(step, Opened)}
        return [
            Opened(row.finding, row.origin, Opening.NEW, row.incident, row.baseline)
            for row in self._regressed_since.get(page.page, ())
            if row.opened_as is Opening.NEW and row.finding.cause not in told
        ]

    def _if_changed(self, page: StoredPage, before: Mapping[int, StoredPage]) -> StoredPage | None:
        was = before.get(page.page)
        return was if was and (self._across or was.digest != page.digest) else None

    def _of_page(
        self,
        was: StoredPage | None,
        page: StoredPage,
        then: Observation | None,
        now: Observation,
        tracked: list[TrackedFinding],
    ) -> list[Transition]:
        if then and then.ruleset != now.ruleset and not same_results(then, now):
            now = self._later.under_todays_rules(now)
        if then and then.url != now.url:
            tracked = [row._replace(closed_as=row.closed_as or Closing.MOVED) for row in tracked]
        history = self._earlier.history(was) if was else History()
        in_audit = was is not None and was.eligibility is not None
        context = replace(self._context, widened=not in_audit and self._came_by_widening(page))
        transitions = reconcile(tracked, history, now, context).transitions
        if history.last(was_audited):
            self._context.known_faults.update(revealed_faults(transitions))
        return transitions

    def _came_by_widening(self, page: StoredPage) -> bool:
        """Return True if the earlier side lacks the page only for not having looked there."""
        if self._across:
            return all(audit.scope is None for audit in self._earlier.audits.values())
        if not self._site_context.widened:
            return False
        states = self._later.state.observations.history(page.observation.url)
        since = self._earlier.audit.number
        audited = (s.since for s in states if s.since > since and s.eligibility is not None)
        first = self._later.audits.get(next(audited, 0))
        return first is None or first.widened

    def _of_site_checks(
        self, had: list[TrackedFinding], found: list[Finding], place: SitePlace
    ) -> list[Transition]:
        since = 0 if self._across else self._earlier.audit.number
        return list(reconcile_site(had, found, place, self._site_rules, self._site_context, since))


def _open(tracked: Iterable[TrackedFinding]) -> list[Finding]:
    return [row.finding for row in tracked if row.is_open]
