"""`tiercrawl report`: reading a period of one project or of all, and writing the pages."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import accumulate
from logging import getLogger
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from crawler.checks.traffic import LAG, total_clicks
from crawler.clock import now
from crawler.config.project import Project, load_project
from crawler.errors import BadInput, TiercrawlError, plain
from crawler.monitor.period import Between
from crawler.monitor.publish import count_totals
from crawler.monitor.result import latest_result
from crawler.monitor.storage import SiteState
from crawler.monitor.storage.audits import Audit, AuditKind
from crawler.operations.compare import should_audit
from crawler.operations.progress import read_progress
from crawler.operations.status import due_by, source_statuses
from crawler.reports import period as words
from crawler.reports.html import read_logo, render_page
from crawler.reports.period import SILENCE, Gravity, PeriodReport, Step, Work, day_of
from crawler.run.project_state import has_state, open_store
from crawler.run.start import killed_runs, record_marked_failures
from crawler.store.runs import REFUSED_INPUTS, RunState, RunStatus
from crawler.store.state import Store

logger = getLogger(__name__)

_DAY = timedelta(days=1)


class Dates(NamedTuple):
    """The days that were asked for, in UTC. Both belong to the period."""

    first: date | None = None
    last: date | None = None

    @classmethod
    def parse(cls, first: str | None, last: str | None) -> "Dates":
        dates = cls(_date(first, "--from"), _date(last, "--to"))
        if dates.first and dates.last and dates.first > dates.last:
            raise BadInput(f"--from {first} is after --to {last}. Give the earlier day first.")
        return dates

    def resolve(self, today: date) -> tuple[date, date]:
        """Return a period that ends by today and, without `--from`, is one month long."""
        last = min(self.last or today, today)
        if self.first and self.first > today:
            raise BadInput(f"--from {self.first} is in the future. Today is {today} in UTC.")
        after = last + _DAY
        month_before = after.replace(day=1) - _DAY
        return self.first or month_before.replace(day=min(after.day, month_before.day)), last


@dataclass
class ProjectRow:
    """One project on the page of all."""

    slug: str
    report: PeriodReport | None = None
    path: Path | None = None
    audit_report: Path | None = None
    problem: TiercrawlError | None = None
    troubles: Sequence[str] = ()  # of any source, as `status --check` tells them

    @property
    def rank(self) -> tuple[object, ...]:
        """Return the sort key that puts the worst project first."""
        if not (report := self.report):
            return Gravity.UNREADABLE, self.slug
        gravity = min(report.gravity, Gravity.UNCHECKED if self.troubles else Gravity.NONE)
        clicks = total_clicks(incident.clicks for incident in report.incidents) or 0
        pages = sum(len(incident.urls) for incident in report.incidents)
        errors = sum(totals.errors for totals in report.totals[-1:])
        grave = any(concern.grave for concern in report.concerns)
        return gravity, not grave, -clicks, -pages, -errors, self.slug


def write_report(project: Project, dates: Dates, path: Path | None = None) -> ProjectRow:
    report, troubles = read_period(project, dates)
    folder, audit = project.outputs, project.config.audit
    path = path or folder.reports / f"{project.slug}-{report.first}-to-{report.last}.html"
    logo = None
    try:
        logo = read_logo(project.folder.root / audit.report_logo) if audit.report_logo else None
    except (BadInput, OSError) as error:
        logger.warning("%s: audit.report_logo was left out: %s", project.slug, error)
    render_page(
        path,
        "reports/period.html.j2",
        title=audit.report_title,
        logo=logo,
        report=report,
        words=words,
    )
    # An old HTML report is compressed, and its Markdown form then stands in.
    audits = (p for end in ("html", "md") for p in folder.reports.glob(f"*-schema-audit.{end}"))
    until = (each for each in audits if each.name[:10] <= str(report.last))
    latest = max(until, key=lambda each: each.name[:10], default=None)
    return ProjectRow(project.slug, report, path, latest, None, troubles)


def write_all(slugs: Iterable[str], dates: Dates, path: Path, workspace: Path) -> list[ProjectRow]:
    """Write each project's report, and the page that links to them. Return them worst first."""
    first, last = dates.resolve(now().date())
    entries = []
    for slug in slugs:
        try:
            entries.append(write_report(load_project(slug), dates))
        except Exception as error:
            entries.append(ProjectRow(slug, problem=plain(error)))
    entries.sort(key=lambda entry: entry.rank)

    def link(target: Path) -> str:
        if target.anchor != path.absolute().anchor:  # no relative path leads to another drive
            return target.as_uri()
        return quote(os.path.relpath(target, path.parent).replace(os.sep, "/"))

    render_page(
        path,
        "reports/projects.html.j2",
        title="All projects",
        logo=None,
        entries=entries,
        first=first,
        last=max([last, *(entry.report.last for entry in entries if entry.report)]),
        link=link,
        workspace=f"{workspace}{os.sep}",
        words=words,
    )
    return entries


def read_period(project: Project, dates: Dates) -> tuple[PeriodReport, list[str]]:
    """Return the report and, if the period reaches today, its sources' troubles."""
    if not (has_state(project) or project.folder.failure_markers()):
        return PeriodReport(project.config.domain, *dates.resolve(now().date()), now()), []
    with open_store(project) as store:
        record_marked_failures(project, store)
        state = SiteState(store)
        latest_result(state, project.config)  # which mutes what `audit.ignore` names today
        audits = state.audits.all()
        if audits and not audits[-1].totals:
            audits[-1] = audits[-1]._replace(totals=count_totals(state, audits[-1].previous))
        today = max([now().date(), *map(day_of, audits[-1:])])  # another clock may be ahead
        first, last = dates.resolve(today)
        until = min(datetime.combine(last, time.max, UTC), max([now(), *map(_time, audits[-1:])]))
        report = PeriodReport(project.config.domain, first, last, until)
        report.made_later = today if last < today else None
        runs = store.runs.all()[::-1]
        known = _through(audits, last)
        _add_crawls(report, project, store, runs, known)
        if usable := [audit for audit in known if audit.totals]:
            report.audits = _as_checked(usable)[max(len(_through(usable, first - _DAY)) - 1, 0) :]
            start, *later = report.audits
            end = audits[-1].number + 1 if last == today else usable[-1].number
            traffic, figures = state.traffic.nearest(last)
            report.traffic = traffic and traffic._replace(is_old=abs(traffic.end - last) > LAG)
            between = Between(state, report.domain, start.number, end, figures)
            widened = any(audit.widened and audit.kind is not AuditKind.REPLAY for audit in later)
            report.work = Work(between.whole_site(), between.pages(widened=widened))
            report.has_markup = between.has_markup()
            report.episodes = between.episodes({end: until} | _times(audits, runs))
            progress = map(read_progress(project, store), report.work.open)
            report.steps = [
                Step(issue, each.pages, each.shelved, report.work.was_fixed_later(issue))
                for issue, each in zip(report.work.open, progress, strict=True)
            ]
        sources = source_statuses(project, store) if last == today else []
        troubled = (source for source in sources if source.troubles)
        return report, [f"the source {s.source_id} {' and '.join(s.troubles)}" for s in troubled]


def _add_crawls(
    report: PeriodReport,
    project: Project,
    store: Store,
    runs: Sequence[RunState],
    audits: Sequence[Audit],
) -> None:
    """Note the crawls that did not finish, and whether one was overdue when the period ended."""
    crawls = [audit for audit in audits if audit.is_crawl]
    sources, audited = {audit.source for audit in crawls}, {audit.run_id for audit in audits}
    runs = [run for run in runs if run.date <= str(report.last)]
    killed = killed_runs(store, runs)
    failed = [
        run
        for run in runs
        if should_audit(run) or (run.fingerprint == REFUSED_INPUTS and run.source in sources)
        if run.status in (RunStatus.FAILED, RunStatus.PAUSED) or run.run_id in killed
        if run.run_id not in audited and run.date >= str(report.first)
    ]
    report.failed = [date.fromisoformat(run.date) for run in failed]
    good = max((audit.run_number for audit in crawls), default=0)
    report.last_failed = any(run.number > good for run in failed)
    if crawls:
        last = crawls[-1]
        own = [run for run in runs if run.source == last.source and run.number <= good]
        due = due_by(project, last.source, own, report.until) or _time(last) + SILENCE
        report.last_crawl, report.overdue = day_of(last), due < report.until


def _through(audits: Sequence[Audit], day: date) -> Sequence[Audit]:
    """Return the audits up to the last of that day or earlier, by number and not by the clock."""
    counts = (count for count, audit in enumerate(audits, 1) if day_of(audit) <= day)
    return audits[: max(counts, default=0)]


def _as_checked(audits: Sequence[Audit]) -> list[Audit]:
    """Give each replay the time of the audit before it, which is when the site was last asked."""

    def dated(before: Audit, audit: Audit) -> Audit:
        is_replay = audit.kind is AuditKind.REPLAY
        return audit._replace(audited_at=before.audited_at) if is_replay else audit

    return list(accumulate(audits, dated))


def _times(audits: Sequence[Audit], runs: Sequence[RunState]) -> dict[int | str, datetime]:
    audited = {audit.run_id for audit in audits}
    times: dict[int | str, datetime] = {audit.number: _time(audit) for audit in audits}
    halted = (run for run in runs if run.run_id not in audited)
    return times | {run.run_id: datetime.fromisoformat(run.started_at) for run in halted}


def _time(audit: Audit) -> datetime:
    return datetime.fromisoformat(audit.audited_at)


def _date(text: str | None, option: str) -> date | None:
    try:
        day = None if text is None else date.fromisoformat(text)
    except ValueError:
        day = date.min
    if day and day.year < 1970:
        raise BadInput(f"{option} {text!r} is not a date. Write it as YYYY-MM-DD, like 2026-03-31.")
    return day
