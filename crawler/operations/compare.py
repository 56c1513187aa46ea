"""`tiercrawl compare`: choosing two audits, and reading their pages."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from datetime import date

from crawler.checks.auditor import Auditor
from crawler.checks.ignoring import Ignoring
from crawler.config.project import Project
from crawler.discovery.rehosting import Rehosting, to_staging
from crawler.discovery.urls import normalise
from crawler.errors import BadInput, Exit
from crawler.monitor.compare import Side, compare
from crawler.monitor.observing import Rereader
from crawler.monitor.storage import SiteState
from crawler.monitor.storage.audits import Audit, AuditKind
from crawler.reports import comparison
from crawler.reports.comparison import Report
from crawler.run.auditing.extracts import feeds_sheet
from crawler.run.auditing.run_audit import options_on
from crawler.run.project_state import open_existing
from crawler.store.runs import RunState
from crawler.wording import counted


class Unfinished(BadInput):
    """There is nothing to compare, because the later side's crawl did not finish."""

    exit_code = Exit.FINDINGS


def compare_audits(
    project: Project, earlier: str | None, later: str | None, paths: Container[str] | None = None
) -> Report:
    with _history(project, judged=later is None) as history:
        to = history.named(later, "--to")
        since = history.before(to) if earlier is None else history.named(earlier, "--from")
        if since.number >= to.number:
            raise BadInput(
                f"--from must name an audit before that of --to, and {since.run_id} is not before "
                f"{to.run_id}. {history.choices()}"
            )
        auditor = _auditor(project, to)
        before = history.side(since, auditor)
        after = history.side(to, auditor, fetched_since=history.last_fetching(since) + 1)
        report = _compare(project, before, project, after, paths)
        return report._replace(unfinished=history.unfinished() if later is None else None)


def compare_with_staging(
    project: Project,
    staging: Project,
    earlier: str | None,
    later: str | None,
    paths: Container[str] | None = None,
) -> Report:
    if project.folder == staging.folder:
        raise BadInput(f"--with needs another project: the staging copy of {project.slug}.")
    ours, theirs = project.config, staging.config
    if ours.staging_of and Rehosting(ours.domain, ours.staging_of).covers(theirs.domain):
        raise BadInput(
            f"Name production first: tiercrawl compare {staging.slug} --with {project.slug}"
        )
    sites = filter(None, (ours.domain, theirs.domain, theirs.staging_of))
    rehosting = Rehosting(ours.domain, *sites)
    with _history(project) as production, _history(staging, judged=later is None) as copy:
        to = copy.named(later, "--to")
        auditor = _auditor(staging, to)
        before = production.side(production.named(earlier, "--from"), auditor, rehosting)
        after = copy.side(to, auditor, rehosting, copy.crawl_of(to).run_number)
        report = _compare(project, before, staging, after, paths)
        notices = [production.unfinished()] if earlier is None else []
        unfinished = copy.unfinished() if later is None else None
        if not report.comparison.paired:
            remedy = f'Set "staging_of" in {staging.slug}, and crawl:'
            unfinished = unfinished or (
                f"The run {to.run_id} read none of {project.slug}'s pages, so nothing was "
                f"compared. {'Its run report says why. Then:' if theirs.staging_of else remedy} "
                f"tiercrawl crawl site {staging.slug}"
            )
        elif missed := report.comparison.missed:
            unfinished = unfinished or unjudged(missed, staging.slug)
        return report._replace(notices=list(filter(None, notices)), unfinished=unfinished)


def unjudged(missed: int, side: str) -> str:
    """Return why a gate fails whose later side could not read some of the earlier side's pages."""
    return f"{counted(missed, 'page')} could not be read on {side}, and so could not be compared."


def _auditor(project: Project, audit: Audit) -> Auditor:
    """Return the rules by which both sides are read again, where theirs differ."""
    return Auditor(options_on(audit.day, project.config))


def _compare(
    project: Project, before: Side, other: Project, after: Side, paths: Container[str] | None
) -> Report:
    before.paths = after.paths = paths
    entries = (*project.config.audit.ignore, *other.config.audit.ignore)
    ignoring = Ignoring.on(max(before.audit.day, after.audit.day), entries)
    staging = other is not project or project.config.staging_of is not None
    found = compare(before, after, normalise(project.config.domain), ignoring, staging=staging)
    return Report(
        comparison.Side(project.slug, before.audit.run_id, before.audit.audited_at),
        comparison.Side(other.slug, after.audit.run_id, after.audit.audited_at),
        found,
        [],
    )


class _History:
    """A project's audits, oldest first. A recheck or a replay is part of the crawl before it."""

    def __init__(self, project: Project, state: SiteState, *, judged: bool) -> None:
        """Read the audits. With `judged`, a crawl that did not finish fails the comparison."""
        self._project, self._state, self._judged = project, state, judged
        self._runs = state.store.runs.all()
        self._audits = state.audits.all()
        # A project that is never crawled has Screaming Frog's exports to compare.
        kinds = (AuditKind.CRAWL, AuditKind.EXPORT, AuditKind.REPLAY)
        of_kinds = ([audit for audit in self._audits if audit.kind is kind] for kind in kinds)
        self._crawls = next(filter(None, of_kinds), [])
        if not self._crawls:
            raise self._too_few(_never_audited(project))

    def side(
        self,
        audit: Audit,
        auditor: Auditor,
        rehosting: Rehosting | None = None,
        fetched_since: int = 0,
    ) -> Side:
        config = self._project.config
        reread = Rereader(
            self._project.folder, auditor, to_staging(config.domain, config.staging_of)
        )
        return Side(self._state, audit, reread, rehosting, fetched_since)

    def named(self, name: str | None, option: str) -> Audit:
        """Return the audit that a run id or a date names, or else the latest."""
        if name is None:
            return self._audits[-1]
        if audit := self._state.audits.of_run(name):
            return audit
        try:
            day = date.fromisoformat(name).isoformat()
        except ValueError:
            known = any(run.run_id == name for run in self._runs)
            why = "published no audit" if known else "is no run or date (YYYY-MM-DD)"
            raise BadInput(f"{option} {name!r} {why}. {self.choices()}") from None
        if until := [audit for audit in self._audits if audit.audited_at[:10] <= day]:
            return until[-1]
        first = self._audits[0].audited_at[:10]
        raise BadInput(f"{option} {day} is before {self._project.slug}'s first audit, of {first}.")

    def crawl_of(self, audit: Audit) -> Audit:
        """Return the crawl that the audit belongs to, or else the audit itself."""
        crawls = [crawl for crawl in self._crawls if crawl.number <= audit.number]
        return crawls[-1] if crawls else audit

    def before(self, audit: Audit) -> Audit:
        """Return the last audit before this one's crawl, or a first crawl that was rechecked."""
        crawl = self.crawl_of(audit)
        if earlier := [each for each in self._audits if each.number < crawl.number]:
            return earlier[-1]
        since = (a for a in self._audits if crawl.number < a.number <= audit.number)
        if any(each.kind is AuditKind.RECHECK for each in since):
            return crawl
        raise self._too_few(
            f"There is only one audit to compare: no crawl comes before {audit.run_id}'s. "
            f"Run another: tiercrawl crawl site {self._project.slug}"
        )

    def last_fetching(self, audit: Audit) -> int:
        """Return the number of the newest run whose responses this audit may hold."""
        return max(each.run_number for each in self._audits if each.number <= audit.number)

    def choices(self) -> str:
        latest = ", ".join(audit.run_id for audit in self._audits[:-6:-1])
        return f"The latest audits of {self._project.slug} are {latest}."

    def unfinished(self) -> str | None:
        """Describe a later crawl that made no audit, so that it is not taken for "no change"."""
        since = self._crawls[-1].run_number if self._crawls else 0
        audited = {audit.run_id for audit in self._audits}
        last = {run.source: run for run in reversed(self._runs) if should_audit(run)}
        for run in last.values():
            if run.number > since and run.run_id not in audited and not run.published:
                why = run.failure["message"] if run.failure else ""
                message = f"The later run {run.run_id} ({run.status}) made no audit"
                return f"{message}, so it is not compared. {why}".strip()
        return None

    def _too_few(self, message: str) -> BadInput:
        unfinished = self._judged and self.unfinished()
        return Unfinished(unfinished) if unfinished else BadInput(message)


def should_audit(run: RunState) -> bool:
    """Return True for a crawl of the project's own pages, unless a person rejected it."""
    rejected = run.failure is not None and run.failure["code"] == "rejected"
    own_pages = feeds_sheet(run.arguments.get("scenario", ""))
    return run.audits and run.fetches and own_pages and not rejected


@contextmanager
def _history(project: Project, *, judged: bool = False) -> Iterator[_History]:
    with open_existing(project) as store:
        if not store:
            raise BadInput(_never_audited(project))
        yield _History(project, SiteState(store), judged=judged)


def _never_audited(project: Project) -> str:
    slug = project.slug
    return f"The project {slug} has no audit yet. Run: tiercrawl crawl site {slug}"
