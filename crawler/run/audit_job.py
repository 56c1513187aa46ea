"""What all jobs that audit pages have in common."""

from collections import Counter
from functools import cached_property

from crawler.audit.model import Status
from crawler.audit.packing import pack, unpack
from crawler.audit.page import AuditOptions, Auditor
from crawler.audit.rows import collapse
from crawler.audit.sightings import Sighting, Standing
from crawler.audit.summary import summarise_audit
from crawler.discovery.urls import normalise
from crawler.errors import Exit, Halt
from crawler.items import Page
from crawler.run import dated
from crawler.run.job import Job
from crawler.wording import counted
from crawler.workspace.templating import render_to
from crawler.workspace.workbook import SheetLine, read_sheet, write_sheet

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
    steps = CRAWL_AND_AUDIT_STEPS

    @cached_property
    def auditor(self) -> Auditor:  # type: ignore[override]
        return Auditor(AuditOptions(rules=self.config.audit.rules))

    def follow(self, page: Page) -> None:
        outcome = page.outcome
        asked, at = normalise(page.task.url), outcome.fetched_at
        ended = normalise(outcome.final_url or asked)
        if outcome.gone:
            page.sightings += [Sighting(url, Standing.GONE, at) for url in {asked, ended}]
        elif page.audit is None:
            why = outcome.error_message or page.problem
            page.sightings.append(Sighting(asked, Standing.UNSEEN, at, why))
        else:
            page.sightings.append(Sighting(ended, Standing.AUDITED, at, audit=pack(page.audit)))
            if ended != asked:
                page.sightings.append(Sighting(asked, Standing.REDIRECTED, at, ended))

    def judge(self) -> None:
        if self.config.audit.strict_parse:
            self._require_valid_json()

    def _require_valid_json(self) -> None:
        broken = [
            f"{seen.url} ({finding.path})"
            for seen in self.run.store.pages.sightings(self.run.id)
            if seen.audit
            for finding in unpack(seen.audit).findings
            if finding.code == "invalid_json"
        ]
        if broken:
            halt = Halt(
                f"strict_parse is on, and {counted(len(broken), 'JSON-LD block')} would not parse: "
                f"{'; '.join(sorted(broken)[:5])}. Mend the markup, or pass -a strict_parse=false.",
                code="invalid_json",
            )
            self.run.blame(halt, "transform")
            raise halt

    def publish(self) -> Exit:
        run, pages = self.run, self.run.store.pages
        # Sources of one project share the state of its pages, the workbook and the reports.
        with run.store.database.lock("_publish"):
            with run.step("write_excel"):
                read_sheet(run.folder.workbook)
                pages.merge(run.id, pages.sightings(run.id))
                self._write_sheet()
            with run.step("render_report"):
                name = f"{run.state.date}-schema-audit.md"
                render_to(
                    dated.claim(run, "audit_report", run.folder.reports / name),
                    "reports/audit.md.j2",
                    run=run.state,
                    config=self.config,
                    audit=summarise_audit(pages.known()),
                )
        return Exit.OK

    def _write_sheet(self) -> None:
        run = self.run
        audited = (page for page in run.store.pages.known() if page.audit)
        rows = collapse((page.url, unpack(page.audit or b"").verdicts) for page in audited)
        title = f"Structured data audit: {self.config.domain}"
        lines = [SheetLine(row) for row in rows]
        write_sheet(run.folder.workbook, lines, backups=run.folder.backups, title=title)
        run.output("workbook", run.folder.workbook)
        statuses = Counter(row.status for row in rows)
        by_status = ", ".join(f"{statuses[s]:,} {s}" for s in Status if statuses[s])
        run.state.notes["results"] = [f"Sheet: {counted(len(rows), 'row')}: {by_status}."] * bool(
            rows
        )
        if not rows:
            run.notice("No readable structured data was found on any page that was seen.")
        run.event(
            "provenance",
            "sheet",
            source={"kind": "scrapling_local", "row_count": len(rows)},
            operation="project_excel",
            target_table=None,
            target_excel_sheet="schema",
            rows_written=len(rows),
        )
