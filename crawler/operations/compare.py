"""`tiercrawl compare`: choosing two audits, and reading their pages."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from datetime import date
from functools import lru_cache
from typing import Any

from crawler.checks.comparison import NOT_FETCHED, Comparer
from crawler.checks.ignoring import Ignoring
from crawler.checks.model import Finding, PageAudit
from crawler.checks.packing import pack, split, unpack_shared
from crawler.checks.page_changes import State
from crawler.checks.page_results import PageResult, PageStatus
from crawler.checks.regressions import RULE_IDS
from crawler.config.project import Project
from crawler.config.spider_table import SPIDER_TABLE
from crawler.discovery.rehosting import Rehosting
from crawler.discovery.urls import normalise
from crawler.errors import BadInput
from crawler.reports.comparison import Report, Side
from crawler.run.start import has_state, open_store
from crawler.store.queries import Audit
from crawler.store.runs import RunStatus
from crawler.store.state import Store

_OFFLINE = {name for name, row in SPIDER_TABLE.items() if row.command == "audit"}


def compare_audits(project: Project, earlier: str | None, later: str | None) -> Report:
    with _history(project) as history:
        to = history.named(later, "--to")
        since = history.before(to) if earlier is None else history.named(earlier, "--from")
        if since.number >= to.number:
            raise BadInput(
                f"--from must name an audit before that of --to, and {since.run_id} is not before "
                f"{to.run_id}. {history.choices()}"
            )
        before = _Reading(history, since)
        after = _Reading(history, to, fetched_since=history.runs[since.run_id].number + 1)
        report = _compare(before, after, staging=project.config.staging_of is not None)
        return report._replace(notices=history.left_out() if later is None else [])


def compare_with_staging(
    project: Project, staging: Project, earlier: str | None, later: str | None
) -> Report:
    if project.slug == staging.slug:
        raise BadInput(f"--with needs another project: the staging copy of {project.slug}.")
    ours, theirs = project.config, staging.config
    if ours.staging_of and Rehosting(ours.domain, ours.staging_of).covers(theirs.domain):
        raise BadInput(
            f"Name production first: tiercrawl compare {staging.slug} --with {project.slug}"
        )
    sites = filter(None, (ours.domain, theirs.domain, theirs.staging_of))
    rehosting = Rehosting(ours.domain, *sites)
    with _history(project) as production, _history(staging) as copy:
        to = copy.named(later, "--to")
        crawl = max((a for a in copy.crawls if a.number <= to.number), default=to)
        before = _Reading(production, production.named(earlier, "--from"), rehosting)
        after = _Reading(copy, to, rehosting, copy.runs[crawl.run_id].number)
        report = _compare(before, after, staging=True)
        if not report.comparison.paired:
            why = "" if theirs.staging_of else f'Set "staging_of" in {staging.slug}, and crawl: '
            raise BadInput(
                f"The run {to.run_id} read none of {project.slug}'s pages, so nothing was "
                f"compared. {why or 'Its run report says why. Then: '}"
                f"tiercrawl crawl site {staging.slug}"
            )
        latest = [side for side, named in ((production, earlier), (copy, later)) if named is None]
        return report._replace(notices=[said for side in latest for said in side.left_out()])


def _compare(before: "_Reading", after: "_Reading", *, staging: bool) -> Report:
    entries = (entry for side in (before, after) for entry in side.project.config.audit.ignore)
    ignoring = Ignoring.on(max(before.day, after.day), entries)
    comparer = Comparer(
        lambda finding, *urls: not ignoring.entry_for(finding, *urls),
        staging=staging,
        across=before.project is not after.project,
    )
    # Under other rules or settings, what the site checks find is no news about the site.
    same_rules = before.audit.fingerprint == after.audit.fingerprint
    old, new = (side.site_findings() if same_rules else {} for side in (before, after))
    comparer.site(normalise(before.project.config.domain), old.get(None, ()), new.get(None, ()))
    comparison = comparer.pages(before.states(old), after.states(new))
    return Report(before.side, after.side, comparison, [])


class _History:
    """A project's audits, oldest first."""

    def __init__(self, project: Project, store: Store) -> None:
        self.project, self.queries = project, store.queries
        self.runs = {run.run_id: run for run in store.runs.with_status(*RunStatus)}
        self._audits = store.queries.audits()
        if not self._audits:
            raise _never_audited(project)
        fetched = [a for a in self._audits if self.runs[a.run_id].spider not in _OFFLINE]
        # A project that is never crawled has Screaming Frog's exports to compare.
        self.crawls = fetched or [a for a in self._audits if not a.replayed] or self._audits

    def named(self, name: str | None, option: str) -> Audit:
        if name is None:
            return self.crawls[-1]
        if audit := self.queries.audit(name) if name else None:
            return audit
        try:
            day = date.fromisoformat(name).isoformat()
        except ValueError:
            why = "published no audit" if name in self.runs else "is no run or date (YYYY-MM-DD)"
            raise BadInput(f"{option} {name!r} {why}. {self.choices()}") from None
        if until := [audit for audit in self.crawls if audit.audited_at[:10] <= day]:
            return until[-1]
        first = self.crawls[0].audited_at[:10]
        raise BadInput(f"{option} {day} is before {self.project.slug}'s first audit, of {first}.")

    def before(self, audit: Audit) -> Audit:
        """An offline audit stands for the crawl that it read again."""
        crawls = [crawl for crawl in self.crawls if crawl.number <= audit.number]
        if len(crawls) < 2:
            raise BadInput(
                f"There is only one audit to compare: no crawl comes before {audit.run_id}'s. "
                f"Run another: tiercrawl crawl site {self.project.slug}"
            )
        return crawls[-2]

    def choices(self) -> str:
        latest = ", ".join(audit.run_id for audit in self._audits[:-6:-1])
        return f"The latest audits of {self.project.slug} are {latest}."

    def left_out(self) -> list[str]:
        """A halted crawl makes no audit, which must not read as a site that has not changed."""
        last = self.runs[self.crawls[-1].run_id]
        audited = {audit.run_id for audit in self._audits}
        later = [
            run
            for run in self.runs.values()
            if run.source == last.source and run.number > last.number and run.run_id not in audited
        ]
        return [
            f"The later run {run.run_id} ({run.status}) made no audit, so it is not compared. "
            f"{run.failure['message'] if run.failure else ''}".strip()
            for run in later[:1]
        ]


@contextmanager
def _history(project: Project) -> Iterator[_History]:
    if not has_state(project):
        raise _never_audited(project)
    with open_store(project) as store:
        yield _History(project, store)


def _never_audited(project: Project) -> BadInput:
    slug = project.slug
    return BadInput(f"The project {slug} has no audit yet. Run: tiercrawl crawl site {slug}")


SiteFindings = dict[str | None, list[Finding]]


class _Reading:
    """One side of a comparison. With `rehosting`, all its addresses are on production's origin."""

    def __init__(
        self,
        history: _History,
        audit: Audit,
        rehosting: Rehosting | None = None,
        fetched_since: int = 0,  # a run's number
    ) -> None:
        self.project, self.audit = history.project, audit
        self.side = Side(self.project.slug, audit.run_id, audit.audited_at)
        self.day = history.queries.day_of(audit)
        self._queries, self._rehosting = history.queries, rehosting
        self._fetched_since = fetched_since
        self._later = {crawl.run_id for crawl in history.crawls if crawl.number > audit.number}

    def site_findings(self) -> SiteFindings:
        found = defaultdict(list)
        for each in self._queries.site_findings(self.audit.number):
            url, finding = _rehosted(each, self._rehosting) if self._rehosting else each
            if finding.rule not in RULE_IDS:
                found[url].append(finding)
        return found

    def states(self, site_findings: SiteFindings) -> Iterator[State]:
        for known in self._queries.pages(self.audit.number):
            # A page that has not changed keeps only the marks of its last look.
            missed = None if known.run_id in self._later else known.result.missed
            if not missed and (known.result.seen_in or 0) < self._fetched_since:
                missed = NOT_FETCHED
            page = replace(known.result, missed=missed, links=None)
            page = rehosted_page(page, self._rehosting) if self._rehosting else page
            # Such as http's redirect to https, which is now a redirect to itself.
            itself = page.note == page.url and page.audit is None
            if page.status is not PageStatus.CONSULTED and not itself:
                yield State(page, site_findings.get(page.url, ()))


def rehosted_page(page: PageResult, rehosting: Rehosting) -> PageResult:
    urls = {name: getattr(page, name) for name in ("url", "note", "page_url", "canonical")}
    page = replace(page, **{name: _rehosted(url, rehosting) for name, url in urls.items()})
    if page.audit is None:
        return page
    own, shared = split(page.audit)
    audit = rehosting(own.decode()).encode() + b"\n" + _rehosted_audit(shared, rehosting)
    return replace(page, audit=audit)


@lru_cache(maxsize=256)
def _rehosted_audit(shared: bytes, rehosting: Rehosting) -> bytes:
    audit = unpack_shared(shared)
    moved = (_rehosted(getattr(audit, field.name), rehosting) for field in fields(audit))
    return split(pack(PageAudit(*moved)))[1]


def _rehosted(value: Any, rehosting: Rehosting) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_rehosted(part, rehosting) for part in value)
    return rehosting(value) if type(value) is str else value
