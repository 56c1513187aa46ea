"""From what a run saw to the project's state, its sheet and its audit reports."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from typing import Final

from more_itertools import side_effect

from crawler.checks.model import Commerce, SheetRow, Status
from crawler.checks.observation import Observation, PageStatus
from crawler.checks.sampling import sample_price_parity
from crawler.checks.site import Changes
from crawler.errors import BadInput, Exit
from crawler.monitor.backup import (
    DAMAGE,
    Backup,
    backup_path,
    restore_traffic,
    save_backup,
    traffic_path,
)
from crawler.monitor.inspections import inspected_pages
from crawler.monitor.publish import AuditMaker, Reach, RunFindings
from crawler.monitor.recording import Recorder
from crawler.monitor.result import AuditResult
from crawler.monitor.storage.audits import Audit, AuditKind
from crawler.reports.audit import ReportPaths, summarise, write_audit_reports
from crawler.reports.html import read_logo
from crawler.reports.overview import AUDITS_SHOWN, Overview
from crawler.reports.summary import AuditSummary
from crawler.reports.view import AuditView, regression_summary
from crawler.run import dated
from crawler.run.auditing.feed_findings import feed_findings
from crawler.run.auditing.gate import Gate
from crawler.run.auditing.observing import observation_of, observations_of
from crawler.run.auditing.run_audit import RunAudit, corrector, evidence_reader
from crawler.run.auditing.site_files import remember_robots, site_besides_pages
from crawler.run.auditing.stand_ins import without_stand_ins
from crawler.run.run import Run
from crawler.sheet.writer import Sheet, SheetWriter, row_counts
from crawler.store.runs import RunStatus
from crawler.store.tasks import Kind

PREVIEW_ROWS = 15
# By page: the types in a run's own mapping, and with that run's number in the project's.
LIVE_TYPES: Final = "dfs/live_types"
_REPORTS = {
    "audit_report": "schema-audit.md",
    "html_report": "schema-audit.html",
    "findings_workbook": "schema-findings.xlsx",
    "findings": "schema-findings.jsonl",
}


class Publication:
    """Publishes one audit, under a lock, since a project's sources share its outputs."""

    def __init__(
        self,
        run: Run,
        audit: RunAudit,
        reach: Reach,
        source_kind: str,
        remember_files: Callable[[], Changes] = Changes,
    ) -> None:
        """`remember_files` is called in the audit's transaction, so one audit sees each change."""
        self._remember_files = remember_files
        self._run = run
        self._audit = audit
        self._reach = reach
        self._source_kind = source_kind
        self._config = run.project.config
        self._live_types = run.store.key_value.mapping(LIVE_TYPES, tuple[int, list[str]])

    def publish(self) -> Exit:
        run = self._run
        with self._lock():
            with run.store.database.transaction():
                audit = run.site.audits.of_run(run.id) or self._make_audit()
            save_backup(run.folder, run.site)
            site, gate = AuditResult(run.site, audit, self._config), Gate(run)
            if self._config.approval == "report-only":
                sheet = self._sheet(site).draft()
                run.result("sheet", f"Report only: the sheet would have {row_counts(sheet.rows)}.")
            else:
                with run.step("write_excel"):
                    sheet = self._write_sheet(site)
                    self._close_unpublished_runs()
            self._count_rows(sheet.rows)
            if not (sheet.rows or gate.audited_nothing):
                run.notice("No readable structured data was found on any page that was seen.")
            with run.step("render_report"):
                self._write_reports(site, sheet, gate)
                return gate.close()

    def preview(self) -> list[str]:
        with self._lock(), self._run.store.database.rolled_back():
            site = AuditResult(self._run.site, self._make_audit(), self._config)
            rows = self._sheet(site).draft().rows
        self._run.state.outputs["row_count"] = str(len(rows))
        lines = [f"Approval would write {row_counts(rows)}."]
        lines += [
            f"  {r.status:<8} {r[0]}, {r.location}: {r[4]}"[:160] for r in rows[:PREVIEW_ROWS]
        ]
        if len(rows) > PREVIEW_ROWS:
            lines.append(f"  … and {len(rows) - PREVIEW_ROWS:,} more")
        return lines

    def note_pages_gone(self) -> None:
        """Store a halted run's 404s, which are true all the same, as part of the next audit."""
        run = self._run
        with self._lock(), run.store.database.transaction():
            recorder = Recorder(run.site, run.state, self._audit.context(), self._audit.ignoring)
            recorder.record(observations_of(run, PageStatus.GONE))

    def note_pages_closed(self) -> None:
        """Open the regressions of a halted run's robots.txt, which may be why it was halted."""
        run = self._run
        with self._lock(), run.store.database.transaction():
            closed = remember_robots(run, run.frontier.tasks(Kind.ROBOTS), run.state.number)
            if closed:
                site = site_besides_pages(run, self._audit.auditor, None, Changes(closed=closed))
                self._maker().note_site_regressions(site, run.state)

    def commerce(self) -> Commerce:
        """Return what this run and earlier ones have shown of the shop, taken together."""
        run = self._run
        earlier = () if self._replaces else (p.observation for p in run.site.observations.all())
        shown = Commerce.NONE
        for audit in filter(
            None, (seen.shared_audit for seen in chain(observations_of(run), earlier))
        ):
            shown |= audit.commerce
            if Commerce.ORGANISATION in shown:
                break
        return shown

    def _count_rows(self, rows: Sequence[SheetRow]) -> None:
        state, statuses = self._run.state, Counter(row.status for row in rows)
        state.outputs["blocked_count"] = str(statuses[Status.BLOCKED])
        state.outputs["todo_count"] = str(statuses[Status.TODO])
        if state.skill == "schema-audit":  # a crawl's rows are those of its staging table
            state.outputs["row_count"] = str(len(rows))

    def _lock(self) -> AbstractContextManager[bool]:
        return self._run.store.database.lock("_publish")

    @property
    def _replaces(self) -> bool:
        return self._run.project.options.sheet == "replace"

    def _make_audit(self) -> Audit:
        """Make an audit of this run's pages. Call it in a transaction."""
        run = self._run
        maker = self._maker()
        if maker.is_outdated(run.state):
            run.notice("A later run replaced the sheet, so this run's pages were left out of it.")
        else:
            self._keep_live_types()
        if (intermittent := run.state.notes.intermittent) is not None:
            run.site.intermittent.replace(intermittent)
        redirects = observations_of(run, PageStatus.REDIRECTED)
        findings = RunFindings(
            run.state,
            self._reach,
            self._observations(),
            ((seen, observation_of(run, seen.note or "")) for seen in redirects),
            run.pages.statuses().total(),
            self._replaces,
        )
        self._check_traffic()
        feed = feed_findings(run, replaying=self._reach.kind is AuditKind.REPLAY)
        site = site_besides_pages(run, self._audit.auditor, feed, self._remember_files())
        return maker.make(findings, site, None if run.site.audits.latest() else self._backup())

    def _maker(self) -> AuditMaker:
        run = self._run
        return AuditMaker(
            run.site, self._config.domain, self._audit.context(), self._audit.ignoring
        )

    def _observations(self) -> Iterator[Observation]:
        """Return the run's, under today's rules even if it has waited since an upgrade."""
        seen: Iterator[Observation] = map(self._audit.context().reread, observations_of(self._run))
        seen = without_stand_ins(self._run, seen)
        size = self._config.audit.parity_pages
        return sample_price_parity(seen, size) if size else seen

    def _backup(self) -> Backup | None:
        folder = self._run.folder
        try:
            return Backup.read(folder)
        except DAMAGE:
            self._run.notice(
                f"{backup_path(folder)} is damaged, so earlier regressions were not restored."
            )
            return None

    def _check_traffic(self) -> None:
        """Restore the traffic if the state was lost, and say so if it is old."""
        run = self._run
        remedy = f"Import it again with: tiercrawl search-console {run.project.slug}"
        try:
            restore_traffic(run.folder, run.site)
        except DAMAGE:
            run.result("traffic", f"{traffic_path(run.folder)} is damaged. {remedy}")
        if (traffic := run.site.traffic.totals()) and traffic.is_old:
            run.result("traffic", f"The traffic dates from {traffic.end}. {remedy}")

    def _keep_live_types(self) -> None:
        live = self._run.mapping(LIVE_TYPES, list[str]).items()
        checks = {url: (self._run.state.number, types) for url, types in live}
        known = self._live_types.get_many(checks)
        self._live_types.update({url: max(c, known.get(url, c)) for url, c in checks.items()})

    def _sheet(self, site: AuditResult) -> SheetWriter:
        run, cross_checks = self._run, dict(self._live_types.items())
        return SheetWriter(run.project, run.store, site, cross_checks)

    def _write_sheet(self, site: AuditResult) -> Sheet:
        run = self._run
        sheet = self._sheet(site).write(run.state.date)
        for topic, message in sheet.messages.items():
            run.result(topic, message)
        run.output("workbook", run.folder.workbook)
        run.result("sheet", f"Sheet: {row_counts(sheet.rows)}.")
        run.event(
            "provenance",
            "sheet",
            source={"kind": self._source_kind, "row_count": len(sheet.rows)},
            operation="project_excel",
            target_table=None,
            target_excel_sheet="schema",
            rows_written=len(sheet.rows),
        )
        return sheet

    def _close_unpublished_runs(self) -> None:
        """Close the runs that could not write the sheet, whose rows are in it now."""
        runs = self._run.store.runs
        for state in runs.with_status(RunStatus.FAILED):
            halted = state.exit_code == Exit.HALTED and self._run.site.audits.of_run(state.run_id)
            if state.failed_to_publish and halted and state.run_id != self._run.id:
                runs.close(state)

    def _write_reports(self, site: AuditResult, sheet: Sheet, gate: Gate) -> None:
        """Write the reports and the summary's lines. The gate shares their pass over the pages."""
        run, state, audit = self._run, self._run.state, site.audit
        audits = [each for each in run.site.audits.all() if each.number <= audit.number]
        view = AuditView(
            domain=self._config.domain,
            run_id=run.id,
            started_at=state.started_at,
            rules=self._config.audit.rules,
            previous=audit.previous,
            pages=lambda: side_effect(gate.add, site.pages()),
            whole_site=site.whole_site(),
            rows=sheet.rows,
            behind=sheet.behind,
            notices=[*dict.fromkeys([*self._notices_of_crawl(audits), *state.notices])],
            incidents=site.incidents(),
            ignored=site.ignored(),
            audits=audits,
            history=site.history(audits[1:][-AUDITS_SHOWN:]),
            tiers=run.frontier.tiers(),
            inspected=inspected_pages(run.site),
            title=self._config.audit.report_title,
            logo=self._logo(),
            corrector=corrector(run.project, run.site, self._audit.auditor),
            traffic=site.traffic,
            project=state.project,
            evidence_of=evidence_reader(run.project, run.site, self._audit.auditor),
        )
        gate.add(view.whole_site)
        state.notes.regressions = [*regression_summary(view.incidents, state.project)]
        overview = Overview(view, self.write_files(view))
        run.result("pages", overview.pages)
        run.result("findings", overview.findings)
        if first := overview.fix_first:
            run.result("fix_first", first)

    def write_files(self, view: AuditView) -> AuditSummary:
        """Write the reports, and return their figures."""
        run = self._run
        if not run.project.options.reports:
            return summarise(view)
        paths = (
            dated.claim(run, name, run.folder.reports / f"{run.state.date}-{file}")
            for name, file in _REPORTS.items()
        )
        return write_audit_reports(view, ReportPaths(*paths))

    def _notices_of_crawl(self, audits: Sequence[Audit]) -> Iterator[str]:
        """Yield what a replay's report must repeat, since it takes the place of the crawl's."""
        crawl = next((audit for audit in reversed(audits) if audit.is_crawl), None)
        if crawl and self._reach.kind is AuditKind.REPLAY:
            runs = self._run.store.runs
            latest = runs.last_ended().get(crawl.source)
            if latest and latest.failure and latest.number > crawl.run_number:
                yield f"The crawl of {latest.date} failed. The last good one was on {crawl.day}."
            if state := runs.get(crawl.run_id):
                yield from state.notices

    def _logo(self) -> str | None:
        """Return None for a logo that cannot be read, since the report matters more."""
        if name := self._config.audit.report_logo:
            try:
                return read_logo(self._run.folder.root / name)
            except (BadInput, OSError) as error:
                self._run.result("logo", f"audit.report_logo was left out: {error}")
        return None
