"""`tiercrawl audit`: the inbox through the pipelines again, without asking the site."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from crawler.errors import BadInput, Exit, Fault
from crawler.run.auditing.audit_job import AuditJob
from crawler.run.auditing.extracts import feeds_sheet
from crawler.run.job import Phase
from crawler.spiders.base import AUDITING, SHARING, JobSpider
from crawler.spiders.screaming_frog.job import EXPORT
from crawler.spiders.screaming_frog.transform import Transform
from crawler.store.runs import RunStatus
from crawler.store.sitemap_log import SitemapLog
from crawler.tasks import Kind, Task
from crawler.workspace import manifest

AUDITING_SPIDERS = ("scrapling", "site", "sf")


class ReplayJob(AuditJob):
    spider = "audit"
    skill = "schema-audit"
    joinable = True
    steps = (
        "validate_sf_inputs",
        "parse_sf_structured_data",
        "transform",
        "optional_dfs_cross_check",
        "request_approval",
        "write_excel",
        "render_report",
    )
    source_kind = "tool_computed"

    def command(self) -> list[str]:
        return ["audit", self.project.slug]

    def read_inputs(self) -> object:
        if not self._manifests():
            raise BadInput(
                f"{self.project.folder.inbox} holds no crawl to audit again. First run: "
                f"tiercrawl crawl site -a project={self.project.slug}"
            )
        return [[path.name for path in self._manifests()], super().read_inputs()]

    def phases(self) -> Sequence[Phase]:
        pages = [Kind.PAGE, Kind.MISS, Kind.ORPHAN, Kind.HOME]
        return [Phase("replay", pages, self._seeds), Phase("render", [Kind.RENDER])]

    def publish(self) -> Exit:
        self._restore_sitemap_log()
        return super().publish()

    def _restore_sitemap_log(self) -> None:
        """After `_state/` was lost, so that the next crawl is still incremental."""
        log = SitemapLog(self.run.store.database, self.project.slug, "site")
        if next(log.active_urls(), None) is None:
            tasks = self.run.frontier.tasks(Kind.PAGE)
            log.record(
                (t for t in tasks if t.context["source"] == "site"), self.run.state.started_at
            )

    async def _seeds(self) -> Iterator[Task]:
        """Screaming Frog's rows are no responses, so they need no tasks."""
        # The inbox holds an export already parsed.
        self.run.mark("parse_sf_structured_data", "skipped")
        for heading, _ in self._in_force():
            if saved := heading.facts.get(EXPORT):
                try:
                    await Transform(self.run, self.auditor, saved).note()
                except BadInput:
                    self.run.notice(
                        f"{saved['part']} is missing or damaged, so the rest of it was left out."
                    )
        return self._tasks()

    def _tasks(self) -> Iterator[Task]:
        """A skipped page points at an older response, so it gives way to any real fetch."""
        for reused in (False, True):
            yield from (
                task
                for task in self._newest_first()
                if task.reused is reused and task.kind not in (Kind.ROBOTS, Kind.SITEMAP)
            )

    def _manifests(self) -> list[Path]:
        found = self.project.folder.manifests()
        return [path for path in found if path.parent.parent.name in AUDITING_SPIDERS]

    def _newest_first(self) -> Iterator[Task]:
        """The frontier keeps only the first task for each URL and kind."""
        for heading, path in self._in_force():
            try:
                yield from (_replayed(task, heading) for task in manifest.read_tasks(path))
            except Fault as damage:
                self.run.notice(f"{damage}, so the rest of that run was left out.")

    def _in_force(self) -> Iterator[tuple[manifest.Heading, Path]]:
        """The runs that count towards the sheet, newest first."""
        for heading, path in sorted(self._headings(), key=lambda h: h[0].started_at, reverse=True):
            state = self.run.store.runs.get(heading.run_id)
            waiting = state is not None and state.status is RunStatus.AWAITING_APPROVAL
            off_sheet = not feeds_sheet(heading.facts.get("scenario", ""))
            if waiting or off_sheet or manifest.is_rejected(path):
                continue
            yield heading, path
            took_effect = state is None or "first_audit" in state.notes
            if heading.facts.get("sheet") == "replace" and took_effect:
                return

    def _headings(self) -> Iterator[tuple[manifest.Heading, Path]]:
        for path in self._manifests():
            try:
                yield manifest.read_heading(path), path
            except Fault as damage:
                self.run.notice(f"{damage}, so that run was left out.")


def _replayed(task: Task, heading: manifest.Heading) -> Task:
    assert task.outcome is not None
    missed = task.kind is Kind.PAGE and not (task.outcome.ok or task.outcome.gone)
    context = task.context | {"crawl": heading.started_at, "source": heading.source}
    return replace(task, kind=Kind.MISS if missed else task.kind, context=context)


class ReplaySpider(JobSpider):
    """It has no `name`, so that it is a command and not one of `scrapy list`."""

    job = ReplayJob
    scope = SHARING + AUDITING
