"""The statuses that people have set, and how they follow work that shrinks or grows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Sequence

from crawler.checks.model import Status
from crawler.reports.sheet.collapse import Row
from crawler.reports.sheet.ledger import Ledger, Mark, Work
from crawler.reports.sheet.progress import Progress
from crawler.reports.sheet.verdicts import Verdict

SET_BY_PEOPLE = (Status.ONGOING, Status.DEFERRED, Status.CANCELED)

Statuses = dict[Work, Status]


class Marks:
    """The sheet has the last word on its own rows, and the ledger adds the rest."""

    def __init__(
        self, rows: Sequence[Row], ledger: Ledger, destination: Callable[[str, str | None], str]
    ) -> None:
        self.wide = _site_wide(rows, ledger)
        # A row that a person set apart for one page says nothing of that work on other pages.
        self._unmarked = {
            r.work: r.cells.status for r in rows if r.cells.status not in SET_BY_PEOPLE
        }
        on_sheet = self._unmarked.keys() | self.wide.keys()
        for mark in ledger.marks:
            if mark.waiting and not mark.page and mark.work not in on_sheet:
                among = self.wide if mark.status in SET_BY_PEOPLE else self._unmarked
                among[mark.work] = mark.status
        self.listed = self._unmarked.keys() | self.wide.keys()
        found = [(m, destination(m.page, m.origin)) for m in _of_pages(rows, ledger) if m.page]
        # A page's own status comes before one that a redirect brings.
        self._of_pages = sorted(found, key=lambda to: to[1] != (to[0].origin or to[0].page))
        self.of_page: dict[str, Statuses] = {}
        for mark, page in self._of_pages:
            self.of_page.setdefault(page, {}).setdefault(mark.work, mark.status)
        self._divided: dict[Verdict, list[Verdict]] = {}

    def divided(self, url: str, verdicts: Sequence[Verdict]) -> Sequence[Verdict]:
        """Marked work stays as it was, and what has joined it stands alone, where it is seen."""
        if own := self.of_page.get(url, {}):
            changed = own.keys() - {verdict.work for verdict in verdicts}
            verdicts = [part for v in verdicts for part in _parts(v, changed, whole=own)]
        if not self.wide:
            return verdicts
        for verdict in verdicts:
            if verdict not in self._divided:
                self._divided[verdict] = _parts(verdict, self.wide, whole=self.listed)
        return [
            part for v in verdicts for part in ([v] if own and v.work in own else self._divided[v])
        ]

    def remembered(
        self, apart: Sequence[tuple[str, Verdict]], progress: Progress
    ) -> Iterator[Mark]:
        """What the next sheet will not say. `apart` are its rows with a status of one page's."""
        types = {work.type for work in self.wide}
        # Work that is away with no status must not be taken for new when it is back.
        unmarked = {work: s for work, s in self._unmarked.items() if work.type in types}
        for work, status in (unmarked | self.wide).items():
            if progress.is_away(work, None):
                yield Mark(None, work, status, waiting=True)
        unclaimed: defaultdict[tuple[str, Status], set[Work]] = defaultdict(set)
        for page, verdict in apart:
            unclaimed[page, verdict.status].add(verdict.work)
        for mark, page in self._of_pages:
            origin = mark.origin or mark.page
            shown = {work for work in unclaimed[page, mark.status] if _within(work, mark.work)}
            unclaimed[page, mark.status] -= shown
            if shown or page == origin:
                mark = mark._replace(page=page, origin=None if page == origin else origin)
            if mark.origin:
                yield from (mark._replace(work=work, waiting=False) for work in shown)
            if progress.is_away(mark.work, mark.page):
                yield mark._replace(waiting=True)


def carried(marked: Statuses, works: Collection[Work]) -> Statuses:
    """The statuses, also for what is left of work that was partly done."""
    return {
        work: status
        for earlier, status in marked.items()
        if earlier not in works
        for work in works
        if _within(work, earlier)
    } | marked


def _within(work: Work, whole: Work) -> bool:
    return work.overlaps(whole) and work.tasks <= whole.tasks


def _of_pages(rows: Sequence[Row], ledger: Ledger) -> Iterator[Mark]:
    origins = {(m.page, m.work, m.status): m.origin for m in ledger.marks if not m.waiting}
    by_page: defaultdict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        by_page[row.page].append(row)
        if row.page is not None and row.cells.status in SET_BY_PEOPLE:
            said = row.page, row.work, row.cells.status
            yield Mark(*said, origin=origins.get(said))
    for mark in ledger.marks:
        if mark.waiting and mark.page:
            # A person may have given another status to the part of it that stayed.
            changed = [
                row.work.tasks
                for row in by_page[mark.page]
                if _within(row.work, mark.work) and row.cells.status != mark.status
            ]
            if (rest := mark.work.tasks.difference(*changed)) or not changed:
                yield mark._replace(work=Work(mark.work.type, rest))


def _parts(verdict: Verdict, marked: Collection[Work], whole: Container[Work]) -> list[Verdict]:
    """Work in `whole` has a row of its own already, which says what a person thinks of it."""

    def longest_first(work: Work) -> tuple[int, str]:
        text = verdict.only(work.tasks).remaining_work
        return -len(text), text

    parts = []
    for work in sorted((w for w in marked if w.type == verdict.schema_type), key=longest_first):
        if verdict.work in whole:
            break
        share, rest = verdict.only(work.tasks), verdict.only(verdict.work.tasks - work.tasks)
        if share.tasks and rest.tasks and (share.work in marked or share.work not in whole):
            parts.append(share)
            verdict = rest
    return [*parts, verdict]


def _site_wide(rows: Sequence[Row], ledger: Ledger) -> Statuses:
    """One that was set on `N URLs` stays site-wide while fewer than three pages remain."""
    remembered = {mark.work for mark in ledger.marks if not mark.page and not mark.waiting}
    of_pages: defaultdict[Work, set[Status]] = defaultdict(set)
    for row in rows:
        if row.page is not None and row.work in remembered:
            of_pages[row.work].add(row.cells.status)
    statuses = {work: min(found) for work, found in of_pages.items() if len(found) == 1}
    marked_last = sorted(rows, key=lambda row: row.cells.status in SET_BY_PEOPLE)
    statuses |= {row.work: row.cells.status for row in marked_last if row.page is None}
    return {work: status for work, status in statuses.items() if status in SET_BY_PEOPLE}
