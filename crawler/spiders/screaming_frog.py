"""Auditing a Screaming Frog export, and fetching its pages if asked to."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlsplit

from more_itertools import chunked, ilen
from scrapy.http import Response

from crawler.checks.auditor import Auditor
from crawler.checks.model import Status
from crawler.checks.observation import Observation, PackedAudit, PageStatus
from crawler.checks.page.export_errors import with_export_errors
from crawler.checks.type_only import audit_types
from crawler.clock import timestamp
from crawler.config.arguments import Scope
from crawler.config.project import Project
from crawler.discovery.directives import directives
from crawler.discovery.urls import normalise
from crawler.errors import BadInput, Exit
from crawler.formats.envelope import next_free
from crawler.formats.manifest import Heading, write_manifest
from crawler.formats.sf_entries import (
    EXCEL_CELL_LIMIT,
    Entry,
    Row,
    TriplesByPage,
    markup_of,
    read_entry,
    rebuild,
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
from crawler.run import stop_rules
from crawler.run.auditing.gate import Gate
from crawler.run.auditing.inbox_history import InboxHistory, crawl_key
from crawler.run.auditing.observing import observations_of
from crawler.run.auditing.publisher import AuditPublisher
from crawler.run.run import Run
from crawler.spiders.auditing import AuditSpider
from crawler.spiders.base import Output, Phase
from crawler.store.contexts import PageContext
from crawler.store.database import BATCH, url_key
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


class Transform:
    def __init__(self, run: Run, auditor: Auditor, saved: SavedExport) -> None:
        self.counts: Counter[str] = Counter()
        self._run, self._auditor, self._saved = run, auditor, saved
        # Exports and crawls are ranked by when they saw the site, not by when they were read.
        times = saved["made_at"], saved["saved_at"]
        self._seen_in = InboxHistory(run).number_at(*times)
        self._crawl = crawl_key(self._seen_in, *times)
        self._staging = bool(run.project.config.staging_of)
        self._by_types = lru_cache(maxsize=1024)(self._audit_types)

    async def note(self) -> None:
        """Store the rows' observations, or raise BadInput if unreadable. This is safe to repeat."""
        run = self._run
        # Results are filed under a task's id. Rows have no task, so each batch takes an id
        # of its own below zero, where the frontier has none.
        first = -(int.from_bytes(url_key(run.id, self._saved["part"])[:5]) + 1 << 22)
        for number, batch in enumerate(chunked(self._results(), BATCH)):
            run.pages.add([(first + number, batch)])
            await asyncio.sleep(0)  # lets Ctrl-C through
        self._give_notices()

    def _results(self) -> Iterator[Observation]:
        """Yield an observation for each page.

        The detailed report has only triples, so its pages wait for what the table says.
        """
        hidden: dict[str, Entry] = {}
        errors: dict[int, bool | None] = {}  # by a hash of the URL
        shown: set[int] = set()
        with closing(TriplesByPage()) as triples:
            for url, entry in self._entries():
                if entry.triple:
                    triples.add(url, entry.triple)
                elif self._hides(entry):
                    hidden[url] = entry
                else:
                    errors[hash(url)] = entry.errors
                    shown.add(hash(normalise(url)))
                    yield self._of_row(url, entry)
            for url, of_page in triples.pages():
                if url not in hidden:
                    audit = self._auditor.audit(rebuild(of_page), url)
                    audit = with_export_errors(audit, errors.get(hash(url)))
                    yield self._result(url, PageStatus.AUDITED, PackedAudit.of(audit))
        for url, entry in hidden.items():
            if hash(normalise(url)) in shown:  # as `/a/` is, when it names `/a`
                continue
            if entry.noindex:
                yield self._result(url, PageStatus.NOINDEX).but(indexable=False)
            else:
                yield self._result(url, PageStatus.FOLDED)

    def _entries(self) -> Iterator[tuple[str, Entry]]:
        site = _host(normalise(self._run.project.config.domain))
        for entry in map(read_entry, read_rows(self._run.folder.root / self._saved["part"])):
            self.counts["rows"] += 1
            self.counts["cut_short"] += entry.cut_short
            if entry.url is None:
                self.counts["no_address"] += 1
                continue
            if not self.counts["on_site"]:
                self.counts["on_site"] += f".{_host(entry.url)}".endswith(f".{site}")
            yield entry.url, entry

    def _hides(self, entry: Entry) -> bool:
        """Return True if the page is noindex or canonicalised, unless the site is a staging copy.

        A staging copy is noindex throughout, and its canonicals name production.
        """
        return (entry.noindex or entry.canonicalised) and not self._staging

    def _of_row(self, url: str, entry: Entry) -> Observation:
        if entry.obstacle and not (entry.has_data or entry.noindex or entry.canonicalised):
            return self._result(url, PageStatus.UNSEEN, note=f"the export says: {entry.obstacle}")
        if entry.markup or entry.bare:
            audit = self._auditor.audit(markup_of(entry.markup, url), url)
            packed = PackedAudit.of(with_export_errors(audit, entry.errors, whole=True))
            seen = self._result(url, PageStatus.AUDITED, packed)
        else:
            self.counts["errors_unknown"] += entry.errors is None
            packed = self._by_types(entry.types, entry.errors)
            seen = self._result(url, PageStatus.TYPED, packed, "type names only")
        return seen.but(indexable=True) if entry.indexable else seen

    def _audit_types(self, types: tuple[str, ...], errors: bool | None) -> PackedAudit:
        settings = self._run.project.config.audit
        audit = audit_types(types, settings.rules, Status(settings.default_status))
        return PackedAudit.of(with_export_errors(audit, errors))

    def _result(
        self,
        url: str,
        status: PageStatus,
        audit: PackedAudit | None = None,
        note: str | None = None,
    ) -> Observation:
        return Observation(
            normalise(url),
            status,
            self._saved["made_at"],
            note,
            page_url=url,
            packed_audit=audit,
            seen_in=self._seen_in,
            crawl=self._crawl,
        )

    def _give_notices(self) -> None:
        run, counts = self._run, self.counts
        if skipped := counts["no_address"]:
            run.notice(f"Left out {counted(skipped, 'row')} of the export with no web address.")
        if cut := counts["cut_short"]:
            run.notice(
                f"Excel cut the markup of {counted(cut, 'row')} at {EXCEL_CELL_LIMIT:,} "
                "characters, so only type names were used there. Use the original CSV."
            )
        if unknown := counts["errors_unknown"]:
            run.notice(
                f"The export has no count under Errors for {counted(unknown, 'page')}, "
                "so their errors are unknown."
            )
        if not counts["on_site"]:
            run.notice(f"No address in the export is on {run.project.config.domain}.")


def _host(url: str) -> str:
    return (urlsplit(url).hostname or "").removeprefix("www.")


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
            transform = Transform(run, self.publisher.audit.auditor, saved)
            await transform.note()
        rows = transform.counts["rows"]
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
            outcomes = [outcome for _, _, outcome in run.frontier.staged()]
            failures = [outcome.error_message for outcome in outcomes if outcome.error_message]
            stop_rules.require_majority(
                len(outcomes) - len(failures), failures, stop_rules.remedies_of(self.crawler)
            )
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
        if self._fetches and (size := len(_urls(export.rows()))) > self.config.max_urls:
            raise BadInput(
                f"The export has {size:,} URLs, more than max_urls ({self.config.max_urls:,}), so "
                f"none was fetched. To fetch them all, add -a max_urls={size}, or raise max_urls "
                f"in {self.project.folder.config}."
            )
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
