"""A project's latest audit as the tools read it, also during a crawl."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from crawler import clock
from crawler.checks.model import Eligibility
from crawler.config.project import Project, load_project
from crawler.discovery.urls import normalise
from crawler.errors import BadInput
from crawler.mcp_server.results import Result
from crawler.operations.status import source_statuses
from crawler.reports.changes import AuditedSite, audited_site
from crawler.reports.issues import Issue, Issues, issues_of
from crawler.reports.view import Coverage, PageView
from crawler.run.start import has_state, open_store
from crawler.store.state import Store

SHOWN = 10  # of a list that is not paged
_UNSEEN = (Coverage.NOT_SEEN, Coverage.NOT_RECHECKED)


@dataclass
class Survey:
    """What takes a pass over every page."""

    of: object  # whatever it depends on
    issues: list[Issue] = field(default_factory=list)
    pages: Counter[Coverage] = field(default_factory=Counter)
    features: Counter[Eligibility] = field(default_factory=Counter)
    unseen: list[PageView] = field(default_factory=list)  # the first few


class Reading:
    _last_survey = Survey(of=None)  # an agent asks many questions of one audit

    def __init__(self, project: Project, store: Store, site: AuditedSite) -> None:
        self.project, self.store, self.site = project, store, site
        self._sources = list(source_statuses(project, store))

    @cached_property
    def survey(self) -> Survey:
        """Besides an audit, a halted run and `accept` change pages, and an `ignore` expires."""
        runs = [source.last_run and source.last_run.run_id for source in self._sources]
        regressed, today = self.store.queries.regressed_urls(), clock.now().date()
        of = (self.site.audit, runs, regressed, self.project.config, today)
        if (survey := Reading._last_survey).of != of:
            Reading._last_survey = survey = self._surveyed(Survey(of))
        return survey

    def _surveyed(self, survey: Survey) -> Survey:
        issues = Issues(self.site.site_wide(), first=self.site.audit.is_first)
        for page in self.site.pages():
            issues.add(page)
            survey.pages[page.coverage] += 1
            survey.features.update(page.audit.features if page.audit else ())
            if page.coverage in _UNSEEN and len(survey.unseen) < SHOWN:
                survey.unseen.append(page)
        survey.issues = issues.ranked()
        return survey

    def page(self, url: str) -> PageView | None:
        return next(self.site.pages(normalise(url)), None)

    def issues_on(self, page: PageView) -> list[Issue]:
        return issues_of([page], first=self.site.audit.is_first)

    def coverage(self) -> Result:
        """With whatever keeps the audit from being the whole, present truth."""
        audit, warnings = self.site.audit, []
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
        counted = self.survey.pages.most_common() if "survey" in vars(self) else ()
        return {
            "audit": audit.run_id,
            "audited_at": audit.audited_at,
            "first_audit": audit.is_first,
            "pages": {coverage.value: count for coverage, count in counted} or None,
            "warnings": warnings,
        }


def read(slug: str, answer: Callable[[Reading], Result]) -> Result:
    project = load_project(slug)
    if has_state(project):
        with open_store(project) as store:
            while audit := store.queries.audit():
                site = audited_site(store.queries, audit, project.config)
                reading = Reading(project, store, site)
                result = answer(reading) | {"coverage": reading.coverage()}
                # A crawl that published meanwhile changed the pages between two batches.
                if store.audits.next_number() == audit.number + 1:
                    return result
    raise BadInput(f"The project {slug} has no audit yet. start_crawl makes one.")
