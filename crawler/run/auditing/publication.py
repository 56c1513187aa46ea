"""From what a run saw to the project's state, its sheet and its audit reports."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Final

from crawler.checks.canonicals import settle_fold
from crawler.checks.model import Commerce, Finding, Severity
from crawler.checks.packing import unpack
from crawler.checks.page_results import PageResult, PageStatus
from crawler.checks.ruleset import check_site
from crawler.checks.sampling import sample_price_parity
from crawler.checks.site import Site, SitePage
from crawler.errors import Exit
from crawler.reports.audit import ReportPaths, write_audit_reports
from crawler.reports.changes import page_views, site_wide_findings
from crawler.reports.labels import eligibility
from crawler.reports.sheet.revision import Revision
from crawler.reports.view import AuditView
from crawler.run import dated
from crawler.run.auditing.run_audit import audit_options
from crawler.run.auditing.sheet_writer import SheetPage, SheetWriter, row_counts
from crawler.run.run import Run
from crawler.store.runs import RunStatus
from crawler.wording import counted

PREVIEW_ROWS = 15
FAILURES_SHOWN = 10
# By page: in a run's notes, and with that run's number in the store.
LIVE_TYPES: Final = "dfs/live_types"
_REPLACED_AT = "sheet/replaced_at"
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
        seen = pages.result(run.id, url)
        known = seen and seen.status is PageStatus.UNSEEN and pages.lookup([url]).get(url)
        return known.result if known else seen

    return (settle_fold(seen, lookup) for seen in pages.results(run.id))


class Publication:
    """Sources of one project share its pages, workbook and reports, so one publishes at a time."""

    def __init__(self, run: Run, source_kind: str) -> None:
        self._run = run
        self._source_kind = source_kind
        self._config = run.project.config
        self._pages, self._key_value = run.store.pages, run.store.key_value
        self._queries = run.store.queries
        self._failing = _FAILING.get(self._config.audit.fail_on or "", ())
        self._failures = 0  # findings that meet `fail_on`, on the pages that this run checked
        self._first_failures: list[str] = []

    def publish(self) -> Exit:
        run = self._run
        with self._lock():
            self._merge_once()
            if self._config.approval == "report-only":
                revision = self._sheet().draft()
                run.result(
                    "sheet", f"Report only: the sheet would have {row_counts(revision.ours)}."
                )
            else:
                with run.step("write_excel"):
                    revision = self._sheet().write(self._source_kind)
                    self._release_stuck_runs()
            if not revision.ours:
                run.notice("No readable structured data was found on any page that was seen.")
            with run.step("render_report"):
                self._write_reports(revision)
        return self._exit_code()

    def preview(self) -> list[str]:
        with self._lock(), self._run.store.database.rehearsal():
            self._merge()
            rows = self._sheet().draft().ours
        self._run.state.outputs["row_count"] = str(len(rows))
        lines = [f"Approval would write {row_counts(rows)}."]
        lines += [
            f"  {r.status:<8} {r[0]}, {r.location}: {r[4]}"[:160] for r in rows[:PREVIEW_ROWS]
        ]
        return lines + [f"  … and {len(rows) - PREVIEW_ROWS:,} more"] * (len(rows) > PREVIEW_ROWS)

    def note_pages_gone(self) -> None:
        """A 404 is true even of a halted run. The page leaves the sheet at the next write."""
        run = self._run
        gone = (seen for seen in self._pages.results(run.id) if seen.status is PageStatus.GONE)
        with self._lock():
            self._pages.merge(run.state, gone)

    def commerce(self) -> Commerce:
        """What this run and earlier ones have shown of the shop, taken together."""
        earlier = () if self._replaces else (page.result for page in self._queries.pages())
        shown = Commerce.NONE
        for seen in chain(self._pages.results(self._run.id), earlier):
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
            with store.database.transaction():
                first = self._merge()
                store.runs.save(replace(state, notes=state.notes | {"first_audit": first}))
            state.notes["first_audit"] = first

    def _merge(self) -> bool:
        """Makes an audit of this run's pages. Returns whether it has none to be compared with."""
        run, first = self._run, self._replaces or self._queries.audit() is None
        self._merge_pages()
        found = check_site(Site(self._site_pages, audit_options(run)))
        run.store.audits.add(run.id, self._config.domain, found, first=first)
        return first

    def _merge_pages(self) -> None:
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

    def _sheet(self) -> SheetWriter:
        found = self._queries.site_findings()
        for url, finding in found:
            if url and finding.severity in self._failing and self._pages.result(self._run.id, url):
                self._count_failures(url, [finding])
        return SheetWriter(self._run, self._sheet_pages(), found)

    def _site_pages(self) -> Iterator[SitePage]:
        for seen in (page.result for page in self._queries.pages()):
            audit = unpack(seen.audit) if seen.audit else None
            yield SitePage(seen.url, seen.status, audit, seen.note)

    def _sheet_pages(self) -> Iterator[SheetPage]:
        checks = self._key_value.get(LIVE_TYPES) or {}
        for page in self._queries.pages():
            if page.result.audit:
                url, audit = page.result.url, unpack(page.result.audit)
                if page.run_id == self._run.id and not page.result.missed:
                    self._count_failures(url, audit.findings)
                checked_at, types = checks.get(url, (-1, ()))
                yield SheetPage(url, audit, types if checked_at >= page.run_number else None)

    def _release_stuck_runs(self) -> None:
        """Their rows are in the sheet now."""
        runs = self._run.store.runs
        for state in runs.with_status(RunStatus.FAILED):
            halted = state.exit_code == Exit.HALTED and "first_audit" in state.notes
            if state.stuck and halted and state.run_id != self._run.id:
                runs.close(state)

    def _write_reports(self, revision: Revision) -> None:
        run, state = self._run, self._run.state
        # Of the audits that version 1 made, only the last is kept.
        audit = self._queries.audit(run.id) or self._queries.audit()
        assert audit is not None
        view = AuditView(
            domain=self._config.domain,
            run_id=run.id,
            started_at=state.started_at,
            rules=self._config.audit.rules,
            first=state.notes["first_audit"],
            pages=lambda: page_views(self._queries, audit),
            site_findings=site_wide_findings(self._queries),
            rows=revision.ours,
            behind=revision.behind,
            notices=state.notices,
        )
        paths = (
            dated.claim(run, name, run.folder.reports / f"{state.date}-{file}")
            for name, file in _REPORTS.items()
        )
        summary = write_audit_reports(view, ReportPaths(*paths))
        totals = summary.totals()
        eligible = {
            f.name: {"eligible": f.eligible, "pages": f.pages} for f in eligibility(summary)
        }
        besides = {"pages": summary.audited, "eligibility": eligible}
        run.store.audits.set_totals(audit.number, totals._asdict() | besides)
        line = (
            f"Findings: {counted(totals.errors, 'error')}, {counted(totals.warnings, 'warning')}."
        )
        if not view.first:
            line += f" Since the last audit: {totals.new:,} new, {totals.fixed:,} fixed"
            line += f", {totals.not_rechecked:,} not rechecked." if totals.not_rechecked else "."
        run.result("findings", line)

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
