"""From a project's findings to sheet `schema` of its workbook."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from crawler.checks.model import PageAudit, SheetRow, Status
from crawler.checks.site import SiteFinding
from crawler.formats.workbook import SheetLine, read_sheet, storable, write_sheet
from crawler.reports.sheet.ledger import Ledger, Mark, Work, row_key
from crawler.reports.sheet.revision import Revision, revise
from crawler.reports.sheet.verdicts import Verdict, own_row, verdicts_of
from crawler.run.run import Run
from crawler.store.migrations.v1_audits import read_ledger
from crawler.wording import counted

_LEDGER = "sheet/ledger"


class SheetPage(NamedTuple):
    url: str  # normalised
    audit: PageAudit
    live_types: Collection[str] | None = None  # from a cross-check that is no older than the audit


class SheetWriter:
    """Its caller holds the project's publishing lock."""

    def __init__(self, run: Run, pages: Iterable[SheetPage], found: Iterable[SiteFinding]) -> None:
        self._run, self._key_value = run, run.store.key_value
        self._pages: dict[str, Sequence[Verdict]] = {}
        self._of_site: list[Verdict] = []
        for url, audit, live in pages:
            verdicts = verdicts_of(audit)
            self._add(url, verdicts if live is None else [v.cross_checked(live) for v in verdicts])
        for page, finding in found:
            verdict = own_row(finding, run.project.config.audit.rules)
            if verdict and page:
                self._add(page, [verdict])
            elif verdict and verdict not in self._of_site:
                self._of_site.append(verdict)

    def draft(self) -> Revision:
        """The rows of a new sheet. It reads and writes no workbook."""
        return revise([], self._ledger([]), self._pages, self._of_site)

    def write(self, source_kind: str) -> Revision:
        run, path = self._run, self._run.folder.workbook
        lines = read_sheet(path)
        old = [line for line in lines if line.row]
        rows = [line.row for line in old if line.row]
        ledger = self._ledger(rows)
        revision = revise(rows, ledger, self._pages, self._of_site)
        new = [
            SheetLine(row) if index is None else SheetLine(row, old[index].extra)
            for row, index in revision.rows
        ]
        new += [line for line in lines if not line.row]
        # Whichever sheet a crash leaves, its rows must be known as ours.
        either = replace(revision.ledger, rows=ledger.rows | revision.ledger.rows)
        self._key_value.set(_LEDGER, either.as_json())
        title = f"Structured data audit: {run.project.config.domain}"
        write_sheet(path, new, backups=run.folder.backups, title=title)
        self._key_value.set(_LEDGER, revision.ledger.as_json())

        run.output("workbook", path)
        run.result("sheet", f"Sheet: {row_counts(revision.ours)}.")
        run.event(
            "provenance",
            "sheet",
            source={"kind": source_kind, "row_count": len(revision.ours)},
            operation="project_excel",
            target_table=None,
            target_excel_sheet="schema",
            rows_written=len(revision.ours),
        )
        return revision

    def _add(self, url: str, verdicts: Sequence[Verdict]) -> None:
        known = self._pages.get(url := storable(url))
        self._pages[url] = list(dict.fromkeys([*known, *verdicts])) if known else verdicts

    def _ledger(self, rows: Sequence[SheetRow]) -> Ledger:
        stored = self._key_value.get(_LEDGER)
        return ledger_from(stored, rows) if stored else Ledger()


def ledger_from(stored: dict[str, object], rows: Sequence[SheetRow]) -> Ledger:
    """Version 1 kept only digests, which mean something only beside the sheet's rows."""
    if "marks" in stored:
        return Ledger.from_json(stored)
    ours, marks = read_ledger(stored, rows)
    return Ledger(
        dict.fromkeys(map(row_key, ours)),
        [Mark(page, Work(name, tasks), *rest) for page, name, tasks, *rest in marks],
    )


def row_counts(rows: Sequence[SheetRow]) -> str:
    statuses = Counter(row.status for row in rows)
    by_status = ", ".join(f"{statuses[s]:,} {s}" for s in Status if statuses[s])
    return counted(len(rows), "row") + (f" ({by_status})" if rows else "")
