"""The statuses that people have set, and how they follow work that shrinks or grows."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence

from crawler.checks.model import Status
from crawler.checks.rule import OnSheet
from crawler.reports.sheet.collapse import Row
from crawler.reports.sheet.ledger import Ledger, Mark, Work
from crawler.reports.sheet.verdicts import Verdict, is_recommended

SET_BY_PEOPLE = (Status.ONGOING, Status.DEFERRED, Status.CANCELED)

Statuses = dict[Work, Status]


class Marks:
    """The sheet has the last word on its own rows, and the ledger adds the rest."""

    def __init__(self, rows: Sequence[Row], ledger: Ledger) -> None:
        self.wide = _site_wide(rows, ledger)
        # A row that a person set apart for one page says nothing of that work on other pages.
        self.listed = {row.work for row in rows if row.cells.status not in SET_BY_PEOPLE}
        self.listed |= self.wide.keys()
        self.of_page: dict[str, Statuses] = {}
        for page, work, status, waiting in ledger.marks:
            if waiting and page:
                self.of_page.setdefault(page, {})[work] = status
            elif waiting and work not in self.listed:
                self.wide[work] = status
        for row in rows:
            if row.page is not None and row.cells.status in SET_BY_PEOPLE:
                self.of_page.setdefault(row.page, {})[row.work] = row.cells.status
        self._divided: dict[Verdict, list[Verdict]] = {}

    def divided(self, url: str, verdicts: Sequence[Verdict]) -> Sequence[Verdict]:
        """Marked work stays as it was, and what has joined it stands alone, where it is seen."""
        if own := self.of_page.get(url):
            changed = own.keys() - {verdict.work for verdict in verdicts}
            verdicts = [part for v in verdicts for part in _parts(v, changed, whole=own)]
        if not self.wide:
            return verdicts
        for verdict in verdicts:
            if verdict not in self._divided:
                self._divided[verdict] = _parts(verdict, self.wide, whole=self.listed)
        return [part for verdict in verdicts for part in self._divided[verdict]]


def carried(marked: Statuses, works: Collection[Work]) -> Statuses:
    """The statuses, also for what is left of work that was partly done."""
    return {
        work: status
        for earlier, status in marked.items()
        if earlier not in works
        for work in works
        if work.type == earlier.type and work.tasks and work.tasks <= earlier.tasks
    } | marked


def waiting(page: str | None, marked: Statuses, now: Collection[Verdict]) -> list[Mark]:
    """A row names no recommended work while it has required work, though the findings remain."""
    shown, hiding = {verdict.work for verdict in now}, with_required_work(now)
    return [
        Mark(page, work, status, waiting=True)
        for work, status in marked.items()
        if work.type in hiding and work not in shown and any(map(is_recommended, work.tasks))
    ]


def with_required_work(verdicts: Iterable[Verdict]) -> set[str]:
    urgent = (OnSheet.REQUIRED, OnSheet.FIX)
    return {v.schema_type for v in verdicts if any(task.kind in urgent for task in v.tasks)}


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
