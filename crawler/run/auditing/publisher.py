"""Publishing an audit: the records, the sheet and the reports."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from crawler.errors import Exit
from crawler.items import Page
from crawler.run.auditing.extracts import Extracts
from crawler.run.auditing.publication import Publication, settled_results
from crawler.run.auditing.run_audit import RunAudit
from crawler.run.publisher import Publisher
from crawler.store.tasks import Kind
from crawler.wording import counted


class AuditPublisher(Publisher):
    @cached_property
    def audit(self) -> RunAudit:
        return RunAudit(self.run)

    @cached_property
    def extracts(self) -> Extracts:
        return Extracts(self.run.project)

    def collect(self, page: Page) -> None:
        if page.task.kind in (Kind.ROBOTS, Kind.SITEMAP, Kind.FORM):
            return
        if page.capture and page.audit is None:
            page.problem = page.problem or "its item was dropped before it was audited"
        page.results = self.audit.results(page)

    def facts(self) -> dict[str, Any]:
        return {"sheet": self.run.project.options.sheet, "scenario": self.config.scenario}

    def judge(self, spiders_judgement: Callable[[], None]) -> None:
        spiders_judgement()
        if self.config.audit.strict_parse:
            self.audit.require_valid_json()
        rendered = self.run.frontier.tasks(Kind.RENDER)
        if failed := sum(not (task.outcome and task.outcome.ok) for task in rendered):
            self.run.notice(f"{counted(failed, 'page')} of the sample could not be rendered.")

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
