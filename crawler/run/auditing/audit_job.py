"""What all jobs that audit pages have in common."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urljoin

from crawler.checks.auditor import Auditor
from crawler.checks.model import Commerce
from crawler.checks.sampling import spread
from crawler.discovery.urls import fetchable, normalise
from crawler.errors import Exit
from crawler.items import Page
from crawler.ladder.outcome import TIER
from crawler.ladder.tiers import Tier
from crawler.run.auditing.cross_check import check_inputs
from crawler.run.auditing.extracts import Extracts
from crawler.run.auditing.publication import Publication, settled_results
from crawler.run.auditing.run_audit import RunAudit
from crawler.run.job import Job, Phase
from crawler.store.tasks import Kind, Task
from crawler.wording import counted

CRAWL_AND_AUDIT_STEPS = (
    "validate_inputs",
    "open_session",
    "tier_escalate",
    "persist_inbox",
    "transform",
    "request_approval",
    "write_staging",
    "write_excel",
    "render_report",
    "close_session",
)


class AuditJob(Job):
    steps: Sequence[str] = CRAWL_AND_AUDIT_STEPS

    @cached_property
    def auditor(self) -> Auditor:  # type: ignore[override]
        return self.audit.auditor

    @cached_property
    def audit(self) -> RunAudit:
        return RunAudit(self.run)

    @cached_property
    def extracts(self) -> Extracts:
        return Extracts(self.project)

    def read_inputs(self) -> object:
        check_inputs(self.project, self.steps)
        return self.extracts.fingerprint()

    def closing_phases(self) -> list[Phase]:
        """What is fetched once the pages are known."""
        if not self.extracts.feeds_sheet:
            return []
        return [
            Phase("render", [Kind.RENDER], self._render_sample),
            Phase("home", [Kind.HOME], self._home_page),
        ]

    def request_options(self, task: Task) -> dict[str, Any]:
        return {"meta": {TIER: Tier.FETCH}} if task.kind is Kind.RENDER else {}

    def follow(self, page: Page) -> None:
        page.sightings += self.audit.results(page)

    def facts(self) -> dict[str, Any]:
        return {"sheet": self.project.options.sheet, "scenario": self.config.scenario}

    def judge(self) -> None:
        if self.config.audit.strict_parse:
            self.audit.require_valid_json()
        unrendered = sum(not (t.outcome and t.outcome.ok) for t in self._tasks_of(Kind.RENDER))
        if unrendered:
            self.run.notice(f"{counted(unrendered, 'page')} of the sample could not be rendered.")

    def preview(self) -> list[str] | None:
        if self.config.approval != "manual":
            return None
        if self.extracts.feeds_sheet:
            return self.publication().preview()
        return [f"Approval would write the scenario {self.config.scenario}."]

    def publish(self) -> Exit:
        self.extracts.publish(self.run, settled_results(self.run))
        return self.publication().publish() if self.extracts.feeds_sheet else Exit.OK

    def halted(self) -> None:
        if self.extracts.feeds_sheet:
            self.publication().note_pages_gone()

    def publication(self) -> Publication:
        return Publication(self.run, self.source_kind)

    def _tasks_of(self, kind: Kind) -> Iterator[Task]:
        return self.run.frontier.tasks(kind)

    def _render_sample(self) -> Iterator[Task]:
        size = self.config.audit.render_sample
        if size and self.config.ladder.max_tier is Tier.GET:
            self.run.notice("render_sample needs a browser, which max_tier=get rules out.")
        elif size:
            audited = {seen.url for seen in settled_results(self.run) if seen.audit}
            served = {
                task.url: task.outcome.fetched_at
                for task in self._tasks_of(Kind.PAGE)
                if task.outcome
                and task.outcome.tier is Tier.GET
                and normalise(task.outcome.final_url or "") in audited
            }
            for url in spread(served, size):
                yield Task(url, Kind.RENDER, context={"raw_fetched_at": served[url]})

    def _home_page(self) -> Iterator[Task]:
        """Shipping and returns belong on the organisation, which product pages may not show."""
        home = fetchable(urljoin(self.config.domain, "/")) or ""
        if self.config.checks_merchant and not self.run.frontier.find(Kind.PAGE, home):
            shown = self.publication().commerce()
            if Commerce.OFFER in shown and Commerce.ORGANISATION not in shown:
                yield Task(home, Kind.HOME)
