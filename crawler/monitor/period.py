"""What happened between two audits: each page's findings, and each episode of an incident."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from more_itertools import chunked, map_reduce

from crawler.checks.model import Finding, PageAudit
from crawler.checks.observation import UNLISTED, PageStatus
from crawler.checks.traffic import Figures
from crawler.monitor.incidents import Incident, gather_incidents, stretches_of
from crawler.monitor.model import Closing, Opening, Origin, TrackedFinding, fault_of
from crawler.monitor.pairing import pair
from crawler.monitor.reconcile import is_loss
from crawler.monitor.result import Coverage, PageView, reworded
from crawler.monitor.storage import SiteState
from crawler.monitor.storage import findings as rows
from crawler.monitor.storage.findings import WHOLE_SITE
from crawler.monitor.storage.observations import StoredPage
from crawler.store.database import BATCH


class PageStory(NamedTuple):
    """One page between the two audits, or the whole site."""

    page: PageView  # at the later one
    fixed: tuple[Finding, ...]  # that it had at the earlier one
    came_and_went: tuple[Finding, ...]
    fixed_later: tuple[Finding, ...]  # that it has at the later one
    revealed: Sequence[str] = ()  # rich results that it gained by other rules or a wider crawl


@dataclass
class Episode:
    """One unbroken stretch of an incident."""

    incident: Incident  # with every page that it reached
    began: datetime
    ended: datetime | None
    remaining: Incident | None  # with the pages that it is still open on
    endings: set[Closing] = field(default_factory=set)  # how pages have left it


@dataclass(frozen=True)
class Between:
    state: SiteState
    domain: str
    start: int
    end: int  # the next audit's number takes in what was accepted or noted since the last
    figures: Mapping[int, Figures]  # by page

    def whole_site(self) -> PageStory:
        tracked = self.state.findings.of_pages([WHOLE_SITE], self._rows, self.end, baselines=False)
        view, later = PageView(self.domain, Coverage.CHECKED, ""), self._later([WHOLE_SITE])
        return self._story(view, tracked[WHOLE_SITE], later[WHOLE_SITE])

    def pages(self, *, widened: bool) -> Iterator[PageStory]:
        """Yield every page. `widened` says that a crawl looked where the earlier ones did not."""
        state, mended_later = self.state, {*self.state.findings.pages(rows.fixed_since(self.end))}
        for batch in chunked(state.observations.all(self.end), BATCH):
            ids = [page.page for page in batch]
            tracked = state.findings.of_pages(ids, self._rows, self.end, baselines=False)
            later = self._later(mended_later.intersection(ids))
            changed = [page.page for page in batch if page.since > self.start and page.eligibility]
            before = state.observations.by_id(changed, self.start)
            for page in (page for page in batch if page.observation.status not in UNLISTED):
                seen = page.observation
                coverage = Coverage.NOT_SEEN if seen.status is PageStatus.UNSEEN else Coverage.KEPT
                view = PageView(seen.url, coverage, seen.seen_at, seen.missed or seen.note)
                view.template, view.page_url = page.template, seen.page_url
                view.clicks, view.impressions = self.figures.get(page.page, (None, None))
                story = self._story(view, _as_then(tracked[page.page], page), later[page.page])
                mended = any(row.closed_as is Closing.FIXED for row in tracked[page.page])
                if page.since > self.start and not mended:
                    story = story._replace(revealed=_revealed(before.get(page.page), page, widened))
                yield story

    def has_markup(self) -> bool:
        audits = (page.observation.shared_audit for page in self.state.observations.all(self.end))
        return any(audit and audit.types for audit in audits)

    def episodes(self, times: Mapping[int | str, datetime]) -> list[Episode]:
        """Return the open ones, the gravest first, and then the others, the latest first.

        `times` has each audit's by its number, and by its id that of each run that made none.
        """
        state, regressions = self.state, rows.REGRESSION & rows.SHOWN
        spans = state.findings.spans(regressions & (rows.c.opened_in <= self.end))
        stretches = list(stretches_of(spans))
        numbers = {(s.incident, s.opened_in): n for n, each in enumerate(stretches) for s in each}

        def number(row: TrackedFinding) -> int:
            return numbers[row.incident or "", row.opened_in]

        still, whole = (
            gather_incidents(state, self.domain, regressions & which, number, self.figures)
            for which in (rows.open_at(self.end), self._rows)
        )
        episodes = {}
        for n, incident in whole.items():
            first = stretches[n][0]
            noted = times.get(first.first_seen_run) if first.opened_as == Opening.NEW else None
            closed = [s for s in stretches[n] if s.closed_in and s.closed_in <= self.end]
            ended = None if n in still else times[max(s.closed_in or 0 for s in closed)]
            endings = {Closing(s.closed_as) for s in closed if s.closed_as}
            began = noted or times[first.opened_in]
            episodes[n] = Episode(incident, began, ended, still.get(n), endings)
        over = sorted((n for n in whole if n not in still), key=lambda n: -whole[n].opened_in)
        return [episodes[n] for n in (*still, *over)]

    @property
    def _rows(self) -> rows.Condition:
        return (rows.c.opened_in <= self.end) & rows.changed_since(self.start) & rows.SHOWN

    @cached_property
    def _runs_since_start(self) -> set[str]:
        return {audit.run_id for audit in self.state.audits.all() if audit.number > self.start}

    def _continues_older(self, row: TrackedFinding) -> bool:
        """Return True if it came, as by a move, from a finding that the earlier audit knew."""
        return (
            row.opened_as is Opening.CONTINUED and row.first_seen_run not in self._runs_since_start
        )

    def _later(self, pages: Collection[int]) -> rows.ByPage:
        """Return the rows that these pages have had after the later audit, as they are today."""
        return self.state.findings.of_pages(pages, rows.changed_since(self.end), baselines=False)

    def _story(
        self, view: PageView, tracked: Sequence[TrackedFinding], later: Sequence[TrackedFinding]
    ) -> PageStory:
        """Count a fault as fixed only if that is the last that was seen of it on the page."""
        still = {reworded(row.finding): row for row in tracked if row.is_open}
        regressions = frozenset(finding for finding, row in still.items() if row.incident)
        fixed: list[Finding] = []
        came_and_went: list[Finding] = []
        if len(still) < len(tracked):
            for alike in map_reduce(tracked, lambda row: fault_of(row.finding)).values():
                last = max(row.closed_in or self.end + 1 for row in alike)
                mended = [r for r in alike if (r.closed_in, r.closed_as) == (last, Closing.FIXED)]
                older = alike[0].opened_in <= self.start or self._continues_older(alike[0])
                into = fixed if older else came_and_went
                into += (reworded(row.finding) for row in mended if not is_loss(row))
        view = replace(view, audit=PageAudit(findings=tuple(still)), regressions=regressions)
        endings = {fault_of(row.finding): row.closed_as for row in sorted(later, key=_last_seen)}
        fixed_later = (each for each in still if endings.get(fault_of(each)) is Closing.FIXED)
        return PageStory(view, tuple(fixed), tuple(came_and_went), tuple(fixed_later))


def _last_seen(row: TrackedFinding) -> tuple[bool, int]:
    return row.is_open, row.closed_in or 0


def _as_then(tracked: Sequence[TrackedFinding], page: StoredPage) -> list[TrackedFinding]:
    """Return the rows with the open findings of page checks as that state of the page had them.

    Later audits rewrite a row's value and emitter, and date a masked one to when it is seen fixed.
    """
    own = [row for row in tracked if row.is_open and row.origin is Origin.PAGE and not row.incident]
    audit = page.observation.shared_audit
    pairs, absent, _ = pair(own, audit.findings if audit else ())
    then = {row.number: row._replace(finding=finding) for row, finding in pairs}
    then |= {row.number: row._replace(closed_as=Closing.MASKED) for row in absent}
    return [then.get(row.number, row) for row in tracked]


def _revealed(was: StoredPage | None, page: StoredPage, widened: bool) -> list[str]:
    """Return the rich results that a page has gained, if the site may have done nothing for it."""
    if was is None or was.observation.status is PageStatus.UNSEEN:
        by_us = widened or was is not None
    else:
        before, now = was.observation, page.observation
        same_rules = (before.ruleset, before.fetch_profile) == (now.ruleset, now.fetch_profile)
        by_us = not same_rules and was.eligibility is not None
    had, has = (was and was.eligibility) or {}, page.eligibility or {}
    return [name for name in has if by_us and has[name] and not had.get(name)]
