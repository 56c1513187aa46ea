"""From what a run saw to the project's state, its sheet and its audit reports."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from functools import lru_cache
from itertools import chain

from crawler.checks.canonicals import settle_fold
from crawler.checks.merchant import shop_findings
from crawler.checks.model import Commerce, Finding, Severity, SheetRow, Status, Verdict
from crawler.checks.packing import unpack
from crawler.checks.page_results import PageResult, PageStatus
from crawler.checks.sampling import sample_price_parity
from crawler.errors import Exit
from crawler.formats.workbook import SheetLine, read_sheet, storable, write_sheet
from crawler.reports.audit import ReportPaths, write_audit_reports
from crawler.reports.changes import view_of
from crawler.reports.sheet.cross_check_notes import noted
from crawler.reports.sheet.revision import Ledger, Revision, revise
from crawler.reports.view import AuditView, PageView
from crawler.run import dated
from crawler.run.run import Run
from crawler.store.runs import RunStatus
from crawler.wording import counted

PREVIEW_ROWS = 15
FAILURES_SHOWN = 10
LIVE_TYPES = "dfs/live_types"  # by page: in a run's notes, and with that run's number in the store
_LEDGER, _REPLACED_AT, _AUDITED = "sheet/ledger", "sheet/replaced_at", "audit/begun"
_REPORTS = {
    "audit_report": "schema-audit.md",
    "html_report": "schema-audit.html",
    "findings_workbook": "schema-findings.xlsx",
    "findings": "schema-findings.jsonl",
}
_FAILING = {"error": [Severity.ERROR], "warning": [Severity.ERROR, Severity.WARNING]}


def settled_results(run: Run) -> Iterator[PageResult]:
    """One for each page that the run met, with canonicals resolved."""
    pages = run.store.pages

    @lru_cache(maxsize=1024)
    def lookup(url: str) -> PageResult | None:
        seen = pages.sighting(run.id, url)
        known = seen and seen.status is PageStatus.UNSEEN and pages.lookup([url]).get(url)
        return known.sighting if known else seen

    return (settle_fold(seen, lookup) for seen in pages.sightings(run.id))


class Publication:
    """Sources of one project share its pages, workbook and reports, so one publishes at a time."""

    def __init__(self, run: Run, source_kind: str) -> None:
        self._run = run
        self._source_kind = source_kind
        self._config = run.project.config
        self._pages, self._key_value = run.store.pages, run.store.key_value
        self._failing = _FAILING.get(self._config.audit.fail_on or "", ())
        self._failures = 0  # findings that meet `fail_on`, on the pages that this run checked
        self._first_failures: list[str] = []
        self._site_findings: list[Finding] = []

    def publish(self) -> Exit:
        run = self._run
        with self._lock():
            self._merge_once()
            if self._config.approval == "report-only":
                revision = self._revise([])
                run.result("sheet", f"Report only: the sheet would have {_counts(revision.ours)}.")
            else:
                with run.step("write_excel"):
                    revision = self._write_sheet()
            if not revision.ours:
                run.notice("No readable structured data was found on any page that was seen.")
            with run.step("render_report"):
                self._write_reports(revision)
        return self._exit_code()

    def preview(self) -> list[str]:
        with self._lock(), self._run.store.database.rehearsal():
            self._merge()
            rows = self._revise([]).ours
        self._run.state.outputs["row_count"] = str(len(rows))
        lines = [f"Approval would write {_counts(rows)}."]
        lines += [
            f"  {r.status:<8} {r[0]}, {r.location}: {r[4]}"[:160] for r in rows[:PREVIEW_ROWS]
        ]
        return lines + [f"  … and {len(rows) - PREVIEW_ROWS:,} more"] * (len(rows) > PREVIEW_ROWS)

    def note_pages_gone(self) -> None:
        """A 404 is true even of a halted run. The page leaves the sheet at the next write."""
        run = self._run
        gone = (seen for seen in self._pages.sightings(run.id) if seen.status is PageStatus.GONE)
        with self._lock():
            self._pages.merge(run.state, gone)

    def commerce(self) -> Commerce:
        """What this run and earlier ones have shown of the shop, taken together."""
        earlier = () if self._replaces else (page.sighting for page in self._pages.known())
        shown = Commerce.NONE
        for seen in chain(self._pages.sightings(self._run.id), earlier):
            shown |= unpack(seen.audit).commerce if seen.audit else Commerce.NONE
            if Commerce.ORGANISATION in shown:
                break
        return shown

    def _lock(self) -> AbstractContextManager[bool]:
        return self._run.store.database.lock("_publish")

    @property
    def _replaces(self) -> bool:
        return self._run.project.options.sheet == "replace"

    def _merge_once(self) -> None:
        """Merging twice would lose what the pages were like before."""
        state, store = self._run.state, self._run.store
        if "first_audit" not in state.notes:
            first = self._replaces or not self._key_value.get(_AUDITED)
            with store.database.transaction():
                self._merge()
                self._key_value.set(_AUDITED, True)
                store.runs.save(replace(state, notes=state.notes | {"first_audit": first}))
            state.notes["first_audit"] = first

    def _merge(self) -> None:
        run, number = self._run, self._run.state.number
        if (self._key_value.get(_REPLACED_AT) or 0) > number:
            run.notice("A later run replaced the sheet, so this run's pages were left out of it.")
            return
        if self._replaces:
            self._pages.forget(before=number)
            self._key_value.set(_REPLACED_AT, number)
        seen = settled_results(run)
        if size := self._config.audit.parity_pages:
            seen = sample_price_parity(seen, size)
        self._pages.merge(run.state, seen)
        if live := run.state.notes.get(LIVE_TYPES):
            checks = self._key_value.get(LIVE_TYPES) or {}
            for url, types in live.items():
                checks[url] = max(checks.get(url, []), [number, types])
            self._key_value.set(LIVE_TYPES, checks)

    def _revise(self, old: list[SheetRow]) -> Revision:
        shown = Commerce.NONE
        checks = self._key_value.get(LIVE_TYPES) or {}

        def verdicts() -> Iterator[tuple[str, list[Verdict]]]:
            nonlocal shown
            for page in self._pages.known():
                if page.sighting.audit:
                    audit = unpack(page.sighting.audit)
                    shown |= audit.commerce
                    if page.run_id == self._run.id and not page.sighting.missed:
                        self._count_failures(page.sighting.url, audit.findings)
                    found = [_as_stored(verdict) for verdict in audit.verdicts]
                    checked_at, types = checks.get(page.sighting.url, (-1, ()))
                    if checked_at >= page.run_number:  # and not audited again since
                        found = [noted(verdict, types) for verdict in found]
                    yield storable(page.sighting.url), found

        def site_rows() -> Iterator[SheetRow]:
            for row, finding in shop_findings(shown) if self._config.checks_merchant else ():
                self._site_findings.append(finding)
                yield row

        return revise(old, self._ledger(), verdicts(), site_rows())

    def _ledger(self) -> Ledger:
        return Ledger(**self._key_value.get(_LEDGER) or {})

    def _write_sheet(self) -> Revision:
        run, path = self._run, self._run.folder.workbook
        lines = read_sheet(path)
        old = [line for line in lines if line.row]
        revision = self._revise([line.row for line in old if line.row])
        new = [
            SheetLine(row) if index is None else SheetLine(row, old[index].extra)
            for row, index in revision.rows
        ]
        new += [line for line in lines if not line.row]
        # Whichever sheet a crash leaves, its rows must be known as ours.
        written = {*self._ledger().written, *revision.ledger.written}
        either = replace(revision.ledger, written=[*written])
        self._key_value.set(_LEDGER, asdict(either))
        title = f"Structured data audit: {self._config.domain}"
        write_sheet(path, new, backups=run.folder.backups, title=title)
        self._key_value.set(_LEDGER, asdict(revision.ledger))
        self._release_stuck_runs()

        run.output("workbook", path)
        run.result("sheet", f"Sheet: {_counts(revision.ours)}.")
        run.event(
            "provenance",
            "sheet",
            source={"kind": self._source_kind, "row_count": len(revision.ours)},
            operation="project_excel",
            target_table=None,
            target_excel_sheet="schema",
            rows_written=len(revision.ours),
        )
        return revision

    def _release_stuck_runs(self) -> None:
        """Their rows are in the sheet now."""
        runs = self._run.store.runs
        for state in runs.with_status(RunStatus.FAILED):
            halted = state.exit_code == Exit.HALTED and "first_audit" in state.notes
            if state.stuck and halted and state.run_id != self._run.id:
                runs.close(state)

    def _write_reports(self, revision: Revision) -> None:
        run, state = self._run, self._run.state
        view = AuditView(
            domain=self._config.domain,
            run_id=run.id,
            started_at=state.started_at,
            rules=self._config.audit.rules,
            first=state.notes["first_audit"],
            pages=self._views,
            site_findings=self._site_findings,
            rows=revision.ours,
            notices=state.notices,
        )
        paths = (
            dated.claim(run, name, run.folder.reports / f"{state.date}-{file}")
            for name, file in _REPORTS.items()
        )
        totals = write_audit_reports(view, ReportPaths(*paths))
        line = (
            f"Findings: {counted(totals.errors, 'error')}, {counted(totals.warnings, 'warning')}."
        )
        if not view.first:
            line += f" Since the last audit: {totals.new:,} new, {totals.fixed:,} fixed"
            line += f", {totals.not_rechecked:,} not rechecked." if totals.not_rechecked else "."
        run.result("findings", line)

    def _views(self) -> Iterator[PageView]:
        known = (p for p in self._pages.known() if p.sighting.status is not PageStatus.CONSULTED)
        return (view_of(page, self._run.id) for page in known)

    def _count_failures(self, url: str, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding.severity in self._failing:
                self._failures += 1
                if self._failures <= FAILURES_SHOWN:
                    self._first_failures.append(f"{url[:200]}: {finding.message}")

    def _exit_code(self) -> Exit:
        """A build's log may be all that anyone reads, so it names the pages."""
        if not self._failures:
            return Exit.OK
        level, found = self._config.audit.fail_on, counted(self._failures, "finding")
        self._run.result("fail_on", f"fail_on={level}: {found} on this run's pages, so exit 4.")
        for number, failure in enumerate(sorted(self._first_failures)):
            self._run.result(f"failure {number}", f"  {failure}")
        return Exit.FINDINGS


@lru_cache(maxsize=4096)
def _as_stored(verdict: Verdict) -> Verdict:
    """As the workbook will give it back, so that the row is recognised next time."""
    return Verdict(storable(verdict.schema_type), verdict.status, storable(verdict.remaining_work))


def _counts(rows: list[SheetRow]) -> str:
    statuses = Counter(row.status for row in rows)
    by_status = ", ".join(f"{statuses[s]:,} {s}" for s in Status if statuses[s])
    return counted(len(rows), "row") + (f" ({by_status})" if rows else "")
