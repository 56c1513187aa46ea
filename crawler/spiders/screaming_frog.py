"""Auditing a Screaming Frog export, and fetching its pages if asked to."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from more_itertools import ilen
from scrapy.http import Response

from crawler.checks.observation import PageStatus
from crawler.clock import timestamp
from crawler.config.arguments import Scope
from crawler.config.project import Project
from crawler.discovery.directives import directives
from crawler.discovery.urls import normalise
from crawler.errors import BadInput, Exit
from crawler.formats.envelope import next_free
from crawler.formats.manifest import Heading, write_manifest
from crawler.formats.sf_entries import (
    Row,
    read_entry,
)
from crawler.formats.sf_exports import (
    NEWEST,
    Export,
    find_export,
    ndjson_rows,
    read_rows,
    write_envelope,
)
from crawler.items import Page
from crawler.monitor.publish import Reach
from crawler.monitor.storage.audits import AuditKind
from crawler.run.auditing.gate import Gate
from crawler.run.auditing.observing import observations_of
from crawler.run.auditing.publisher import AuditPublisher
from crawler.spiders.auditing import AuditSpider
from crawler.spiders.base import Output, Phase
from crawler.spiders.export_rows import ExportRows
from crawler.store.contexts import PageContext
from crawler.store.notes import SavedExport
from crawler.store.tasks import Kind, Task
from crawler.wording import counted

STEPS = (
    "validate_sf_inputs",
    "parse_sf_structured_data",
    "open_session",
    "tier_escalate",
    "persist_inbox",
    "transform",
    "optional_dfs_cross_check",
    "request_approval",
    "write_staging",
    "write_excel",
    "render_report",
    "close_session",
)
_FETCHING = {"open_session", "tier_escalate", "persist_inbox", "write_staging", "close_session"}


class ExportPublisher(AuditPublisher):
    @property
    def found_nothing(self) -> bool:
        return self.run.state.notes.export_was_empty

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"export": self.run.state.notes.export}

    def judge(self, judge_spider: Callable[[], None]) -> None:
        if not self.found_nothing:
            super().judge(judge_spider)

    def publish(self) -> Exit:
        return Gate(self.run).close() if self.found_nothing else super().publish()

    def reach(self) -> Reach:
        return Reach(AuditKind.EXPORT, self.scope_of())


class ExportSpider(AuditSpider):
    """It has no `name`, so that it is a command and not one of `scrapy list`.

    Only the project's domain is a named URL: a crawled site wrote the export's, not the user.
    """

    skill = "schema-audit"
    custom_settings = {"TIERCRAWL_STATELESS": True}
    scope = AuditSpider.scope + Scope(("max_urls",), ("sf", "sf_live", "fetch"))
    publisher_class = ExportPublisher
    publisher: ExportPublisher

    def __init__(self, project: Project, source: str) -> None:
        super().__init__(project, source)
        self._from_files = cache(self._find_files)
        self._hidden = cache(self._find_hidden)
        self._fetches = project.options.fetch
        self.steps = [step for step in STEPS if self._fetches or step not in _FETCHING]

    @classmethod
    def source_names(cls, project: Project) -> list[str]:
        return ["sf"]

    def read_inputs(self) -> object:
        """Return the files' names, sizes and times. Live mode reads them only as a fall-back."""
        files = () if self.project.options.sf_live else self._from_files().files
        versions = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return [versions, super().read_inputs()]

    async def start(self) -> AsyncIterator[Task]:
        run = self.run
        with run.step("parse_sf_structured_data"):
            saved = run.state.notes.export
            if self.publisher.found_nothing:
                return
            if saved is None or not (run.folder.root / saved["part"]).exists():
                export = await self._export()
                if why := self._why_empty(export):
                    self._leave_alone(why)
                    return
                saved = self._save(export)
            path = run.folder.root / saved["part"]
            run.output("inbox_sf", path)
        with run.step("transform"):
            exported = ExportRows(run, self.publisher.audit.auditor, saved)
            await exported.store()
        rows = exported.counts["rows"]
        run.result("export", f"Export of {saved['made_at'][:10]}: {counted(rows, 'row')}.")
        run.event(
            "provenance",
            "export",
            source={"kind": saved["kind"], "row_count": rows}
            | ({"source_folder": saved["folder"]} if "folder" in saved else {}),
            operation="ingest",
            target_table=None,
            target_excel_sheet=None,
            rows_written=rows,
        )
        for url in _urls(read_rows(path)) if self._fetches else ():
            yield Task(url, context=PageContext(crawl=run.state.started_at))

    def parse(self, response: Response, page: Page) -> Output:
        """Keep out a page that the export left out, if it is still noindex or canonicalised."""
        task, capture = page.task, page.capture
        if capture and task.kind.audited and page.document.is_html and task.url in self._hidden():
            declared = directives(page.document, capture.headers)
            if declared.excludes(capture.fetched_at):
                task.context_as(PageContext).noindex = True
            elif declared.canonical and normalise(declared.canonical) != normalise(
                page.document.url
            ):
                task.context_as(PageContext).canonical = normalise(declared.canonical)
        yield page

    def _find_hidden(self) -> set[str | None]:
        saved = self.run.state.notes.export
        assert saved is not None
        rows = read_rows(self.run.folder.root / saved["part"])
        hidden = {e.url for e in map(read_entry, rows) if e.noindex or e.canonicalised}
        return set() if self.config.staging_of else hidden

    def phases(self) -> Sequence[Phase]:
        export = Phase("export", [Kind.PAGE], self.start)
        return [export, *self.closing_phases()] if self._fetches else [export]

    def judge(self) -> None:
        run, state = self.run, self.run.state
        if self._fetches:
            self.judge_list()
        elif not (path := run.folder.manifest(self.source, run.id)).exists():
            # Sealing writes a manifest only for a run that fetches.
            heading = Heading.of(state, self.publisher.facts())
            write_manifest(path, heading, ())
        if typed := ilen(observations_of(run, PageStatus.TYPED)):
            advice = "" if self._fetches else " Add --fetch to check their properties."
            run.notice(f"The export gives only type names for {counted(typed, 'page')}.{advice}")

    def _find_files(self) -> Export:
        return self._checked(find_export(self.project.folder, self.project.options.sf or NEWEST))

    def _checked(self, export: Export) -> Export:
        export.check()
        if self._fetches:
            self.require_within_max_urls("export", len(_urls(export.rows())))
        return export

    async def _export(self) -> Export:
        if not self.project.options.sf_live:
            return self._from_files()
        from crawler.services.screaming_frog import LiveUnavailable, export_live

        try:
            export = Export((await export_live(self.config),), kind="sf_mcp", reader=ndjson_rows)
            if why := self._why_empty(self._checked(export)):
                raise LiveUnavailable(why)
            return export
        except (LiveUnavailable, BadInput) as failure:
            self.run.notice(f"Warning: live mode failed, so the audit turned to files. {failure}")
        return self._from_files()

    def _why_empty(self, export: Export) -> str | None:
        return None if self._fetches else export.why_empty()

    def _leave_alone(self, why: str) -> None:
        """Skip the remaining steps for an empty export.

        Nothing goes into the inbox either, or a later audit of it would empty the sheet.
        """
        run = self.run
        run.state.notes.export_was_empty = True
        run.notice(f"Nothing was found, so the sheet was left alone. {why}")
        for step in self.steps[self.steps.index("transform") :]:
            run.mark(step, "skipped")

    def _save(self, export: Export) -> SavedExport:
        run, state = self.run, self.run.state
        name = f"{state.date}-schema-{self.project.slug}.json"
        path = next_free(run.folder.inbox / self.source / name)
        # Whatever this run fetches is newer than the export.
        before_run = datetime.fromisoformat(state.started_at) - timedelta(microseconds=1)
        saved = state.notes.export = SavedExport(
            part=run.folder.relative(path),
            kind=export.kind,
            made_at=min(export.made_at, timestamp(before_run)),
            saved_at=state.started_at,
        )
        if export.kind == "sf_csv":
            saved["folder"] = run.folder.relative(export.files[0].parent)
        run.save()  # announced first, so that a run killed after the rename does not save it twice
        head = {"schema_version": "1.0", "run_id": run.id, "project": self.project.slug}
        write_envelope(path, head | {"files": [file.name for file in export.files]}, export.rows())
        return saved


def _urls(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(url for row in rows if (url := read_entry(row).url)))
