"""Publishing an audit: the records, the sheet and the reports."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any

from crawler.checks.page.rendering import markup_adder
from crawler.checks.site import Changes
from crawler.errors import Exit, Halt
from crawler.items import Page
from crawler.ladder.tiers import Tier
from crawler.monitor.publish import Reach
from crawler.run.auditing.change_guard import ChangeGuard, note_signature
from crawler.run.auditing.confirming import Confirming, note_answer
from crawler.run.auditing.extracts import Extracts, feeds_sheet
from crawler.run.auditing.gate import Gate
from crawler.run.auditing.images import Images, note_image
from crawler.run.auditing.missed_pages import note_shortfall, note_walls
from crawler.run.auditing.observing import observations_of
from crawler.run.auditing.publication import Publication
from crawler.run.auditing.records import refusal
from crawler.run.auditing.run_audit import RunAudit
from crawler.run.publisher import Publisher
from crawler.run.run import Run
from crawler.store.contexts import PageContext
from crawler.store.database import url_key
from crawler.store.tasks import Kind
from crawler.wording import counted


class AuditPublisher(Publisher):
    publication_class = Publication

    @cached_property
    def audit(self) -> RunAudit:
        return RunAudit(self.run)

    @cached_property
    def extracts(self) -> Extracts:
        return Extracts(self.run.project)

    @cached_property
    def guard(self) -> ChangeGuard:
        return ChangeGuard(self.run)

    @property
    def _site_changed(self) -> Halt | None:
        return (self.guard.halt or self.guard.wall) if self._guarded else None

    @property
    def _guarded(self) -> bool:
        """Return True if the change guard applies. What a replay reads was judged already."""
        return self.extracts.feeds_sheet and self.run.state.fetches

    def collect(self, page: Page) -> None:
        if page.task.kind in (Kind.ROBOTS, Kind.SITEMAP, Kind.FORM):
            return
        if page.task.kind is Kind.IMAGE:
            note_image(page)
            return
        if page.capture and page.audit is None and page.task.kind.audited:
            page.problem = page.problem or "its item was dropped before it was audited"
        page.results = self.audit.results(page)
        if page.task.kind in (Kind.PAGE, Kind.ORPHAN):
            note_signature(page)
        elif page.task.kind is Kind.CONFIRM:
            note_answer(page)
        _note_markup_adder(page)

    def facts(self) -> dict[str, Any]:
        if self._guarded:
            self.guard.flag_stand_ins()
            if not self._site_changed:
                self.guard.flag_walls()
        facts = {"sheet": self.run.project.options.sheet, "scenario": self.config.scenario}
        return facts | ({"site_changed": True} if self._site_changed else {})

    def judge(self, judge_spider: Callable[[], None]) -> None:
        if halt := self._site_changed:
            raise halt
        judge_spider()
        if self.config.audit.strict_parse:
            self.audit.require_valid_json()
        if self._guarded:
            note_walls(self.run)
            note_shortfall(self.run)
        _advise_rendering(self.run)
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
        self.extracts.publish(self.run, observations_of(self.run))
        if not self.extracts.feeds_sheet:
            return self._without_findings()
        self.guard.remember()
        Images(self.run).remember()
        # The audit stands: markup that a new layout lost is just what it must report.
        exit_code = self.publication().publish()
        if refused := refusal(self.run, exit_code):
            self.run.state.notes.refused = True
            self.run.note_failure(refused, "transform")
            raise refused
        return exit_code

    def _without_findings(self) -> Exit:
        """Close the gate for a scenario with no findings. It still fails if no page was read."""
        gate = Gate(self.run)
        if self.config.audit.fail_on not in (None, "off") and not gate.audited_nothing:
            self.run.notice(
                f"fail_on judged no finding, since the scenario {self.config.scenario} keeps none."
            )
        return gate.close()

    def halted(self) -> None:
        merged = self.run.state.notes.refused
        if self.extracts.feeds_sheet and not (merged or self._site_changed):
            self.publication().note_pages_gone()

    def confirming(self) -> Confirming:
        return Confirming(self.run, self.audit.context())

    def publication(self) -> Publication:
        export = self.run.state.notes.export  # the sheet's source, even if its pages were fetched
        source_kind = export["kind"] if export else self.source_kind
        return self.publication_class(
            self.run, self.audit, self.reach(), source_kind, self.remember_files
        )

    def remember_files(self) -> Changes:
        """Store the robots.txt and sitemaps that the run read, and return how they have changed."""
        return Changes()

    def reach(self) -> Reach:
        """Return where the run looked."""
        return Reach(scope=self.scope_of(), partial=True)

    def scope_of(self, *settings: object) -> str:
        return url_key(self.run.state.source, self.config.domain, *settings).hex()


def _note_markup_adder(page: Page) -> None:
    context = page.task.context_as(PageContext)
    audited = not (context.noindex or context.unwanted)
    if audited and page.markup and (name := markup_adder(page.markup, page.document)):
        context.tag_manager = name


def _advise_rendering(run: Run) -> None:
    """Say what to try for pages whose markup a script may add."""
    config = run.project.config
    waited = config.ladder.min_tier is not Tier.GET and config.ladder.render_wait
    if waited or not feeds_sheet(config.scenario):
        return
    names = Counter(context.tag_manager for _, context in run.frontier.urls(Kind.PAGE, PageContext))
    del names[None]
    if names:
        ceiling = " -a max_tier=fetch" if config.ladder.max_tier is Tier.GET else ""
        adders = " or ".join(sorted(map(str, names)))
        run.notice(
            f"{adders[0].upper()}{adders[1:]} is loaded on {counted(names.total(), 'page')}, "
            "and may add structured data that the served HTML lacks.",
            f"To audit that, crawl with -a min_tier=fetch -a render_wait=5{ceiling}, "
            f"or try a few pages with -a render_sample=20{ceiling}.",
        )
