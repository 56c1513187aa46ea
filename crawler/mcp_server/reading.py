"""A project's latest audit as the tools read it, also during a crawl."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from crawler import clock
from crawler.config.project import load_project
from crawler.discovery.urls import normalise
from crawler.errors import BadInput
from crawler.mcp_server.results import Result
from crawler.monitor.incidents import Incident
from crawler.monitor.publish import count_totals
from crawler.monitor.result import PageView
from crawler.monitor.storage.audits import Totals
from crawler.operations.latest_audit import LatestAudit
from crawler.operations.progress import Progress, read_progress
from crawler.operations.status import SourceStatus, source_statuses
from crawler.reports.issues import Issue, Issues
from crawler.reports.summary import UNSEEN, coverage_of
from crawler.run.project_state import open_existing

SHOWN = 10  # of a list that is not paged


class Survey(NamedTuple):
    """The results of a pass over every page, which are kept for the next question."""

    key: object  # what they depend on
    totals: Totals
    incidents: list[Incident]
    issues: list[Issue]
    coverage: Counter[str]
    unseen: list[PageView]  # the first few


class AuditReader(LatestAudit):
    _last_survey: Survey | None = None

    @cached_property
    def _sources(self) -> list[SourceStatus]:
        return source_statuses(self.project, self.state.store)

    @cached_property
    def survey(self) -> Survey:
        """Return the last survey, unless an audit, a run, `accept` or `ignore` has outdated it."""
        runs = [source.last_run and source.last_run.run_id for source in self._sources]
        regressed, today = self.state.regressed_urls(), clock.now().date()
        key = (self.result.audit, runs, regressed, self.project.config, today)
        if (survey := AuditReader._last_survey) is None or survey.key != key:
            AuditReader._last_survey = survey = self._make_survey(key)
        return survey

    def _make_survey(self, key: object) -> Survey:
        site = self.result
        issues, coverage, unseen = Issues(site.whole_site()), Counter[str](), list[PageView]()
        for page in site.pages():
            issues.add(page)
            coverage[coverage_of(page)] += 1
            if len(unseen) < SHOWN and coverage_of(page) in UNSEEN:
                unseen.append(page)
        totals = count_totals(self.state, site.audit.previous)
        return Survey(key, totals, site.incidents(), issues.ranked(), coverage, unseen)

    @cached_property
    def progress(self) -> Callable[[Issue], Progress]:
        """Return the function that gives an issue's statuses and notes, as they are now."""
        return read_progress(self.project, self.state.store)

    def page(self, url: str) -> PageView | None:
        return self.result.page(normalise(url))

    def coverage(self) -> Result:
        """Return the audit's reach, with a warning for each reason that it may be outdated."""
        audit, warnings = self.result.audit, []
        for source in self._sources:
            last = source.last_run
            warnings += [f"The source {source.source_id} {it}." for it in source.troubles]
            warnings += [last.failure.message] if last and last.failure else []
            warnings += [
                f"The run {run.run_id} is {run.condition}, and its pages are not in this result."
                for run in source.open_runs
                if run.run_id != audit.run_id
            ]
            warnings += [f"{last.run_id}: {notice}" for notice in last.notices] if last else []
        counted = self.survey.coverage.most_common() if "survey" in vars(self) else ()
        return {
            "audit": audit.run_id,
            "audited_at": audit.audited_at,
            "first_audit": audit.is_first,
            "pages": dict(counted) or None,
            "warnings": warnings,
        }


def read(slug: str, answer: Callable[[AuditReader], Result]) -> Result:
    """Answer from the project's latest audit, and add its coverage."""
    project = load_project(slug)
    with open_existing(project) as store:
        while reader := AuditReader.of(project, store):
            result = answer(reader) | {"coverage": reader.coverage()}
            # A crawl that published meanwhile changed the pages between two batches.
            if reader.state.audits.next_number() == reader.result.number + 1:
                return result
    raise BadInput(f"The project {slug} has no audit yet. start_crawl makes one.")
