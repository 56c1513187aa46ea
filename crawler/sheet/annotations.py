"""The statuses and notes that people typed, each kept with its tasks until those are fixed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import filterfalse
from typing import Any, NamedTuple

from crawler.checks.model import SheetRow, Status
from crawler.sheet.lines import SET_BY_PEOPLE, UNKNOWN_PAGES, Line
from crawler.sheet.rows import PageRow, PageWork, Row, TaskIds, collapse, page_of, row_key, task_id

_NONE: TaskIds = frozenset()


@dataclass(eq=False, slots=True)
class Annotation:
    """A note, or, if it has no `text`, the status of its `row`."""

    row: SheetRow  # the row that a status was set on, or that a note last stood on
    page: str | None  # the page that it was typed on; None for a shared row
    open: dict[str, TaskIds]  # by page, its tasks that were not yet seen fixed
    spreads: bool  # whether pages that come to have the same tasks join it
    text: str | None = None
    cells: dict[str, Any] | None = None  # a note's, as the workbook detached them
    left: str | None = None  # the date since which a note is off the sheet

    @classmethod
    def typed_on(cls, line: Line) -> "Annotation":
        page = page_of(line.cells)
        return cls(line.cells, page, dict.fromkeys(line.pages, line.tasks), spreads=page is None)

    @property
    def tasks(self) -> TaskIds:
        return _NONE.union(*set(self.open.values()))

    @property
    def done(self) -> bool:
        return not self.open

    @property
    def redirected(self) -> bool:
        return self.page is not None and self.page not in self.open

    def is_about(self, pages: set[str], tasks: TaskIds) -> bool:
        """Return True if one of these tasks is open on one of these pages."""
        if UNKNOWN_PAGES in pages or UNKNOWN_PAGES in self.open:
            return self.page is None and self.tasks == tasks
        fewer = min(self.open, pages, key=len)
        return any(url in pages and self.open.get(url, _NONE) & tasks for url in fewer)

    def close(self, url: str, tasks: TaskIds) -> None:
        if rest := self.open.pop(url, _NONE) - tasks:
            self.open[url] = rest


class SiteWork(NamedTuple):
    """What the audit says today."""

    pages: Mapping[str, PageWork]
    fixed: Mapping[str, TaskIds]  # by page, the tasks that were finished since the last write
    leads_to: Callable[[str], str]  # a page's address at the end of its redirects

    def has(self, url: str, tasks: TaskIds) -> bool:
        return url in self.pages and not self.pages[url].ids.keys().isdisjoint(tasks)


@dataclass(eq=False, slots=True)
class _Mark:
    """A status as it applies to one page."""

    tasks: TaskIds
    status: Status
    apart: bool  # it was set for this page alone


@dataclass
class Annotations:
    """One write calls `read`, `follow`, `rows` and `place`, in that order."""

    all: list[Annotation] = field(default_factory=list)
    lines: Sequence[Line] = ()
    line_of: dict[Annotation, Line] = field(default_factory=dict)  # the notes that are on the sheet

    def read(self, lines: Sequence[Line]) -> None:
        """Take in what people changed. A row that is missing from the sheet changes nothing."""
        self.lines = lines
        by_page: defaultdict[str | None, list[Annotation]] = defaultdict(list)
        for each in self.all:
            for url in each.open if each.page else [None]:
                by_page[url].append(each)
        stored = list(self.all)
        deleted: set[Annotation] = set()

        def shown_by(line: Line, text: str | None) -> Iterator[Annotation]:
            """Yield the line's notes that have this text, or its statuses."""
            page = page_of(line.cells)
            for each in by_page[page] + by_page[None] if page else stored:
                if each.text == text and not (each.done or each in self.line_of):
                    stood_here = text is not None and row_key(each.row) == line.written.key
                    if stood_here or each.is_about(line.pages, line.tasks):
                        yield each

        # Statuses that were taken back come first, so that they undo none that was just set.
        for line in sorted(lines, key=lambda line: line.cells.status in SET_BY_PEOPLE):
            if line.cells.status != line.written.status:
                self._set_status(line, list(shown_by(line, None)))
        # Untouched notes come first, so that a copy is not taken for its original.
        for line in sorted(lines, key=lambda line: line.text != line.written.note):
            if line.written.note not in (None, line.text):
                deleted.update(shown_by(line, line.written.note))
            if line.text is not None:
                known = [note for note in shown_by(line, line.text) if note not in deleted]
                self._set_note(line, known)
        self.all = [each for each in self.all if each not in deleted]

    def _set_status(self, line: Line, earlier: list[Annotation]) -> None:
        status, changed = line.cells.status, line.written.status is not None
        if not changed and {each.row.status for each in earlier} == {status}:
            return
        for each in earlier:
            each.spreads = each.spreads and not changed
            for url in list(each.open) if UNKNOWN_PAGES in line.pages else line.pages:
                each.close(url, line.tasks)
            each.open.pop(UNKNOWN_PAGES, None)
        if status in SET_BY_PEOPLE:
            self.all.append(Annotation.typed_on(line))

    def _set_note(self, line: Line, known: list[Annotation]) -> None:
        if known:
            note = min(known, key=lambda n: (row_key(n.row) != line.written.key, bool(n.left)))
        elif line.text != line.written.note:
            self.all.append(note := Annotation.typed_on(line))
        else:
            return  # its work ended in a write that was cut short
        note.row, note.text, note.cells = line.cells, line.text, line.note_cells
        self.line_of[note] = line

    def follow(self, site: SiteWork) -> None:
        """Follow each task to its page's address, close what is fixed, and let new pages join."""
        before = {each: each.tasks for each in self.all}
        for each in self.all:
            if UNKNOWN_PAGES in each.open:
                self._find_pages(each, site)
            _follow(each, site)
        if spreading := [each for each in self.all if each.spreads]:
            pages_with = _pages_by_tasks(site)
            statuses_on: defaultdict[TaskIds, set[Status]] = defaultdict(set)
            for line in self.lines:
                if page_of(line.cells) is None or line.cells.status not in SET_BY_PEOPLE:
                    statuses_on[line.tasks].add(line.cells.status)
            for each in spreading:
                tasks = each.tasks or before[each]
                for ids, urls in pages_with.items():
                    # A status takes over no row that people have seen with another.
                    if ids & tasks and (
                        each.text is not None or statuses_on[ids] <= {each.row.status}
                    ):
                        _join(each, tasks, ids, urls)
        self.all = [each for each in self.all if each.open or each.text is not None]

    def _find_pages(self, annotation: Annotation, site: SiteWork) -> None:
        """Give it the pages that have its tasks, unless another row fits them better."""
        tasks = annotation.open[UNKNOWN_PAGES]
        rivals = {tasks} | {line.tasks for line in self.lines if line.tasks & tasks}

        @cache
        def fits(work: PageWork) -> bool:
            ids = {id for row in work.rows if row.ids & tasks for id in row.ids}
            likeness = {rival: len(rival & ids) / len(rival | ids) for rival in rivals}
            return likeness[tasks] == max(likeness.values())

        found = [url for url, work in site.pages.items() if site.has(url, tasks) and fits(work)]
        found += (url for url, fixed in site.fixed.items() if tasks <= fixed)
        if found:
            del annotation.open[UNKNOWN_PAGES]
            annotation.open |= dict.fromkeys(found, tasks)

    def rows(self, pages: Mapping[str, PageWork]) -> list[Row]:
        """Return the sheet's rows. Tasks that have a status stand apart from those that do not."""
        marks: dict[str, tuple[_Mark, ...]] = {}
        added = cache(lambda earlier, mark: (*earlier, mark))  # so that like pages share a tuple
        statuses = [each for each in self.all if each.text is None]
        # A page's own status comes first, then one that a redirect brought, then a shared one.
        for each in sorted(statuses, key=lambda each: (each.page is None, each.redirected)):
            apart = each.page is not None
            mark = {t: _Mark(t, each.row.status, apart) for t in set(each.open.values())}
            for url, tasks in each.open.items():
                marks[url] = added(marks.get(url, ()), mark[tasks])
        alike = defaultdict(list)
        for url, work in pages.items():
            alike[work, marks.get(url, ())].append(url)
        return collapse(
            (part, urls, apart)
            for (work, marked), urls in alike.items()
            for row in work.rows
            for part, apart in _divide(row, marked)
        )

    def place(self, rows: Sequence[Row], today: str) -> dict[Row, Annotation]:
        """Return the note that each row shows. The other notes are dated as off the sheet."""
        notes = [each for each in self.all if each.text is not None]
        of_page = defaultdict(list)
        for row in rows if notes else ():
            of_page[page_of(row.cells)].append((row, row.source.ids))
        choices = []
        for note in notes:
            tasks = note.tasks
            for url in [None, *sorted(note.open.keys() & of_page.keys())]:
                for row, ids in of_page[url]:
                    # A note on a DONE row is about the type, and stays when that gets work.
                    about = (ids | {task_id(row.cells.schema_type)}) & tasks
                    if about and note.is_about(row.pages, about):
                        distance = (
                            ids.isdisjoint(tasks),
                            note.redirected,
                            ids != tasks,
                            (url is None) != (note.page is None),
                            row_key(row.cells) != row_key(note.row),
                            note not in self.line_of,
                            row.cells.status != note.row.status,
                        )
                        choices.append((distance, row, note))
        shown: dict[Row, Annotation] = {}
        waiting = set(notes)
        for _, row, note in sorted(choices, key=lambda choice: choice[0]):
            if note in waiting and row not in shown:
                waiting.remove(note)
                shown[row], note.row = note, row.cells
        for note in waiting:
            note.left = note.left or today
        return shown


def _follow(annotation: Annotation, site: SiteWork) -> None:
    """Move its tasks to today's addresses and ids, and drop those that were fixed."""

    @cache
    def today(tasks: TaskIds, work: PageWork | None, *fixed: TaskIds) -> TaskIds:
        ids = work.ids if work else {}
        ended = _NONE.union(*fixed) - ids.keys()
        return frozenset(ids.get(task, task) for task in tasks - ended)

    @cache
    def unchanged(tasks: TaskIds, work: PageWork | None) -> bool:
        shown = work is not None and not tasks.isdisjoint(work.ids)
        return shown and today(tasks, work) == tasks and not annotation.redirected

    pages, fixed = site.pages, site.fixed
    changed = [
        url
        for url, tasks in annotation.open.items()
        if url in fixed or not unchanged(tasks, pages.get(url))
    ]
    for old, tasks in [(url, annotation.open.pop(url)) for url in changed]:
        origin = annotation.page or old
        url = _address(origin, old, tasks, site)
        addresses = (url, origin, site.leads_to(url)) if fixed else ()
        if rest := today(tasks, pages.get(url), *(fixed.get(a, _NONE) for a in addresses)):
            annotation.open[url] = annotation.open[url] | rest if url in annotation.open else rest


def _address(origin: str, last: str, tasks: TaskIds, site: SiteWork) -> str:
    """Return the page that has these tasks today. The one that they were typed on comes first."""
    if site.has(origin, tasks) or (origin in site.pages and site.leads_to(origin) == origin):
        return origin
    candidates = (site.leads_to(origin), last, site.leads_to(last))
    return next((url for url in candidates if site.has(url, tasks)), last)


def _join(annotation: Annotation, tasks: TaskIds, ids: TaskIds, urls: Sequence[str]) -> None:
    """Extend the annotation to a row's pages, if the row has exactly its tasks or shares a page."""
    if ids == tasks or any(annotation.open.get(url) == tasks for url in urls):
        new = filterfalse(annotation.open.__contains__, urls)
        annotation.open |= dict.fromkeys(new, ids & tasks)


def _pages_by_tasks(site: SiteWork) -> dict[TaskIds, list[str]]:
    by_work = defaultdict(list)
    by_tasks: defaultdict[TaskIds, list[str]] = defaultdict(list)
    for url, work in site.pages.items():
        by_work[work].append(url)
    for work, urls in by_work.items():
        for row in work.rows:
            by_tasks[row.ids] += urls
    return by_tasks


def _divide(row: PageRow, marks: Sequence[_Mark]) -> Iterator[tuple[PageRow, bool]]:
    """Yield a row for each status that covers some of its tasks, and one for the rest."""
    rest = row.ids
    for mark in marks:
        if covered := rest & mark.tasks:
            rest -= covered
            yield row.only(covered)._replace(status=mark.status), mark.apart
    if rest:
        yield row.only(rest), False
