"""Writing an audit into sheet `schema`, without undoing what people did there."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from sys import intern
from typing import NamedTuple, Protocol

from crawler.checks.model import Finding, PageAudit, SheetRow, Status
from crawler.config.project import Project
from crawler.errors import TiercrawlError
from crawler.formats.files import write_atomically
from crawler.formats.folder import Folder
from crawler.formats.workbook import MasterFile, SheetLine, read_sheet, storable, write_sheet
from crawler.sheet.annotations import Annotation, Annotations, SiteWork
from crawler.sheet.lines import SET_BY_PEOPLE, Line, WrittenRow, adopt, predecessors, recognise
from crawler.sheet.rows import (
    WHOLE_SITE,
    PageWork,
    Row,
    finished,
    page_of,
    pages_behind,
    row_key,
    rows_of,
    sheet_order,
)
from crawler.sheet.storage import Storage
from crawler.store.state import Store
from crawler.wording import counted


class AuditSource(Protocol):
    """All that the sheet reads of the audits. It decides nothing about what is fixed."""

    @property
    def number(self) -> int:
        """Return the latest audit's number."""

    def work(self) -> Iterator[tuple[str, PageAudit, int]]:
        """Yield each page's URL, what it has or lost, and the number of the run that fetched it."""

    def site_wide(self) -> list[Finding]:
        """Return the findings that belong to no page."""

    def fixed_since(self, audit: int) -> Iterator[tuple[str | None, Finding]]:
        """Yield each finding that closed as fixed after that audit, with its page's URL."""

    def redirects(self) -> Mapping[str, str]:
        """Return where each page leads that redirects and has no open regression."""


# By page, the number of the run that made a cross-check, and the types that it saw.
CrossChecks = Mapping[str, tuple[int, Collection[str]]]


class Sheet(NamedTuple):
    rows: list[SheetRow]  # ours, without people's own
    behind: list[tuple[SheetRow, list[str]]]  # each `N URLs` row with its pages
    messages: dict[str, str]  # for the run's summary, by topic


class SheetWriter:
    """Its caller holds the project's publishing lock."""

    def __init__(
        self, project: Project, store: Store, source: AuditSource, cross_checks: CrossChecks
    ) -> None:
        self._project, self._folder, self._store = project, project.outputs, store
        self._source, self._cross_checks = source, cross_checks

    def draft(self) -> Sheet:
        """Return the rows of a new sheet, without reading or writing the workbook."""
        return _sheet(Annotations().rows(self._site(None).pages), {})

    def write(self, today: str) -> Sheet:
        """Bring the workbook up to date. A crash at any point loses nothing that people typed."""
        storage = Storage(self._store, self._folder)
        restored_from = self._restore_workbook()
        file = MasterFile(self._folder.workbook)
        old = read_sheet(file)
        self._keep_copy(file)
        storage.upgrade([line.row for line in old if line.row])
        annotations = Annotations(storage.annotations())
        messages = self._describe_losses(storage, annotations.all, restored_from)

        typed = (
            line.extra.detached or line.row.status in SET_BY_PEOPLE for line in old if line.row
        )
        site = self._site(storage.audit if annotations.all or any(typed) else None)
        outdated = restored_from not in (None, self._folder.last_workbook)
        lines = _our_lines(old, storage, site.pages, outdated=outdated)
        annotations.read(lines)
        annotations.follow(site)
        rows = annotations.rows(site.pages)
        shown = annotations.place(rows, today)

        after = {
            _written(row, shown.get(row)): set() if page_of(row.cells) else row.pages
            for row in rows
        }
        storage.prepare(annotations.all, {line.as_read() for line in lines}, after)
        new = _arrange(old, rows, shown, annotations)
        title = f"Structured data audit: {self._project.config.domain}"
        write_sheet(file, new, backups=self._folder.backups, title=title)
        self._keep_copy(MasterFile(file.path))
        for note in shown.values():
            note.left = None
        storage.confirm(annotations.all, self._source.number)
        return _sheet(rows, messages | self._describe_notes(annotations, {*shown.values()}))

    def _site(self, since: int | None) -> SiteWork:
        """Read every page's rows, and what was fixed after the audit `since`, if one is given."""
        redirects = cache(self._source.redirects)

        def leads_to(url: str) -> str:
            passed = {url}
            while (target := redirects().get(url)) and target not in passed:
                passed.add(url := target)
            return url

        closed = defaultdict(list)
        for page, finding in () if since is None else self._source.fixed_since(since):
            for url in {page, leads_to(page)} if page else [WHOLE_SITE]:
                closed[url].append(finding)
        whole_site = PageAudit(findings=tuple(self._source.site_wide()))
        pages, fixed, shared = {}, {}, cache(PageWork)
        for url, audit, run_number in chain([(WHOLE_SITE, whole_site, 0)], self._source.work()):
            rows = rows_of(audit)
            checked_in, live_types = self._cross_checks.get(url, (-1, ()))
            if checked_in >= run_number:
                rows = tuple(row.cross_checked(live_types) for row in rows)
            pages[intern(storable(url))] = shared(rows)
            if url in closed:
                fixed[storable(url)] = finished(tuple(closed.pop(url)), audit.nodes, audit.findings)
        fixed |= {storable(url): finished(tuple(found), (), ()) for url, found in closed.items()}
        return SiteWork(pages, fixed, leads_to)

    def _restore_workbook(self) -> Path | None:
        """Put the latest copy in place of a missing workbook, and return that copy."""
        workbook, last = self._folder.workbook, self._folder.last_workbook
        if workbook.exists():
            return None
        copies = [last] if last.exists() else sorted(self._folder.backups.glob("master-*Z.xlsx"))
        if not copies:
            return None
        write_atomically(workbook.resolve(), copies[-1].read_bytes())
        return copies[-1]

    def _keep_copy(self, file: MasterFile) -> None:
        """Copy the workbook as it is now. The dated backups are only of those that we replaced."""
        last = self._folder.last_workbook
        if file.content and file.content != MasterFile(last).content:
            write_atomically(last, file.content)

    def _describe_losses(
        self, storage: Storage, annotations: Sequence[Annotation], copy: Path | None
    ) -> dict[str, str]:
        messages, name = {}, self._folder.relative(self._folder.annotations)
        if copy:
            messages["restored_workbook"] = (
                f"master.xlsx was missing, so it was restored from {self._folder.relative(copy)}, "
                "with its statuses, notes and other sheets as they were then."
            )
        if storage.restored and annotations:
            notes = sum(each.text is not None for each in annotations)
            messages["restored_notes"] = (
                f"The database lacked the sheet's statuses ({len(annotations) - notes:,}) "
                f"and notes ({notes:,}), so they were restored from {name}."
            )
        if storage.damaged:
            messages["restored_notes"] = f"{name} is damaged, so no note was restored from it."
        return messages

    def _describe_notes(self, annotations: Annotations, shown: set[Annotation]) -> dict[str, str]:
        parts = []
        if returned := len(shown - annotations.line_of.keys()):
            parts.append(f"{returned:,} returned to the sheet")
        if left := len(annotations.line_of.keys() - shown):
            command = f"tiercrawl notes {self._project.slug}"
            parts.append(f"{left:,} left the sheet, and can be read with `{command}`")
        return {"notes": f"Notes: {'; '.join(parts)}."} if parts else {}


def read_annotations(store: Store, folder: Folder) -> list[Annotation]:
    """Return what people have typed, also since the last write, and change nothing."""
    storage = Storage(store, folder)
    try:
        sheet = read_sheet(MasterFile(folder.workbook))
    except (TiercrawlError, OSError):  # the next write tells of it
        sheet = []
    storage.upgrade([line.row for line in sheet if line.row])
    annotations = Annotations(storage.annotations())
    annotations.read(_our_lines(sheet, storage, {}, outdated=False))
    return annotations.all


def _our_lines(
    sheet: Sequence[SheetLine], storage: Storage, pages: Mapping[str, PageWork], *, outdated: bool
) -> list[Line]:
    """Return the lines that we wrote, or would write. An `outdated` sheet's pages have changed."""
    records, all_pages = recognise(sheet, storage.sheets()), cache(lambda: set(pages.values()))
    pages_of = lru_cache(maxsize=1)(storage.pages_of)
    lines = []
    for index, line in enumerate(sheet):
        if not line.row:
            continue
        if not (written := records.get(index)):
            page = None if outdated else page_of(line.row)
            written = adopt(line.row, [pages.get(page, PageWork(()))] if page else all_pages())
        if written:
            text, cells = line.extra.detached or (None, None)
            lines.append(Line(index, line.row, text, cells, written, pages_of))
    return lines


def _arrange(
    old: Sequence[SheetLine],
    rows: Sequence[Row],
    shown: Mapping[Row, Annotation],
    annotations: Annotations,
) -> list[SheetLine]:
    """Return the lines of the new sheet: our rows and people's own in order, then their remarks."""
    plain = [line for line in annotations.lines if line.text is None]
    continues = predecessors([row for row in rows if row not in shown], plain)
    continues |= {
        row: annotations.line_of[n] for row, n in shown.items() if n in annotations.line_of
    }
    lines = []
    for row in rows:
        if row in continues:
            line = SheetLine(row.cells, old[continues[row].index].extra)
        else:
            line = SheetLine(row.cells, returning=shown[row].cells if row in shown else None)
        lines.append((sheet_order(row.cells, row.source.tasks), line))
    ours = {line.index for line in annotations.lines}
    theirs = [line for index, line in enumerate(old) if index not in ours]
    lines += ((sheet_order(line.row), line) for line in theirs if line.row)
    lines.sort(key=lambda pair: pair[0])
    return [line for _, line in lines] + [line for line in theirs if not line.row]


def _written(row: Row, note: Annotation | None) -> WrittenRow:
    names = tuple(task.name for task in row.source.tasks)
    return WrittenRow(row_key(row.cells), names, row.cells.status, note.text if note else None)


def _sheet(rows: Sequence[Row], messages: dict[str, str]) -> Sheet:
    return Sheet([row.cells for row in rows], list(pages_behind(rows)), messages)


def row_counts(rows: Sequence[SheetRow]) -> str:
    statuses = Counter(row.status for row in rows)
    by_status = ", ".join(f"{statuses[s]:,} {s}" for s in Status if statuses[s])
    return counted(len(rows), "row") + (f" ({by_status})" if rows else "")
