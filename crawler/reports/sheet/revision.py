"""Bringing the sheet up to date without undoing what people did in it."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

from crawler.checks.model import SheetRow, Status, Verdict
from crawler.reports.sheet.collapse import PAGE_LEVEL, collapse, sheet_order
from crawler.reports.sheet.cross_check_notes import without_note
from crawler.reports.sheet.work import RECOMMENDED, REQUIRED, Task, divide, tasks_of

SET_BY_PEOPLE = (Status.ONGOING, Status.DEFERRED, Status.CANCELED)

Work = tuple[str, str]  # a type and its remaining work: what a person's status is about


@dataclass(frozen=True)
class Ledger:
    """What the sheet cannot say of itself."""

    written: list[str] = field(default_factory=list)  # the fingerprints of our rows
    site_wide: list[str] = field(default_factory=list)  # work whose status was set for all pages
    # Statuses of recommended work that required work has pushed off the sheet for now.
    waiting: list[list[str]] = field(default_factory=list)  # page or "", type, work, status


@dataclass(frozen=True)
class Revision:
    rows: list[tuple[SheetRow, int | None]]  # each with the old row, if any, that it continues
    ours: list[SheetRow]
    ledger: Ledger


class _Marks:
    """The statuses that people have set, and how they divide work that has grown since."""

    def __init__(self, rows: Sequence[SheetRow], ledger: Ledger) -> None:
        self.wide = _site_wide_statuses(rows, ledger)
        # A row that a person set apart for one page says nothing of that work on other pages.
        self.listed = {_work(row) for row in rows if row.status not in SET_BY_PEOPLE}
        self.listed |= self.wide.keys()
        self.of_page: dict[str, dict[Work, Status]] = {}
        for url, name, work, status in ledger.waiting:
            statuses = self.of_page.setdefault(url, {}) if url else self.wide
            if url or (name, work) not in self.listed:
                statuses[name, work] = Status(status)
        for row in rows:
            if row.status in SET_BY_PEOPLE and row.scope == PAGE_LEVEL:
                self.of_page.setdefault(row.location, {})[_work(row)] = row.status
        self._divided: dict[Verdict, list[Verdict]] = {}

    def divided(self, url: str, verdicts: Iterable[Verdict]) -> Iterable[Verdict]:
        """Marked work stays as it was, and what has joined it stands alone, where it is seen."""
        if url in self.of_page:
            verdicts, own = list(verdicts), self.of_page[url].keys()
            changed = own - set(map(_work, verdicts))
            verdicts = [part for v in verdicts for part in _parts(v, changed, whole=own)]
        if not self.wide:
            return verdicts
        return [part for verdict in verdicts for part in self._divided_site_wide(verdict)]

    def _divided_site_wide(self, verdict: Verdict) -> list[Verdict]:
        if verdict not in self._divided:
            self._divided[verdict] = _parts(verdict, self.wide, whole=self.listed)
        return self._divided[verdict]


def revise(
    old: Sequence[SheetRow],
    ledger: Ledger,
    pages: Iterable[tuple[str, Iterable[Verdict]]],
    site_rows: Iterable[SheetRow] = (),
) -> Revision:
    """A status set on one page's row keeps that row apart; one set on `N URLs` holds for all."""
    marks = _Marks(old, ledger)
    wide = marks.wide
    apart: list[SheetRow] = []
    waiting: list[list[str]] = []

    def unmarked(url: str, verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
        verdicts = list(marks.divided(url, verdicts))
        statuses = {}
        if marked := marks.of_page.get(url):
            statuses = _carried(marked, verdicts)
            waiting.extend(_waiting(url, marked, verdicts))
        for verdict in verdicts:
            key = _work(verdict)
            status = statuses.get(key)
            if status and status != wide.get(key):
                apart.append(SheetRow(key[0], status, url, PAGE_LEVEL, verdict.remaining_work))
            else:
                yield verdict

    fresh = [*collapse((url, unmarked(url, verdicts)) for url, verdicts in pages), *site_rows]
    new = [row for row in fresh if _work(row) not in marks.listed]
    # Required work that was there all along has pushed nothing off.
    pushed = {name for url, name, *_ in ledger.waiting if not url} | _with_required_work(new)
    waiting += [entry for entry in _waiting("", wide, fresh + apart) if entry[1] in pushed]
    # Work that is new to the sheet may be what is left of work that had a site-wide status.
    wide = _carried(wide, new)
    # Where a cross-check has split the work into two `N URLs` rows, each keeps its own status.
    own = {_exact(row): row.status for row in old if row.scope != PAGE_LEVEL}
    said = (own.get(_exact(row)) or wide.get(_work(row)) for row in fresh)
    ours = [
        row._replace(status=status) if status and status in SET_BY_PEOPLE else row
        for row, status in zip(fresh, said, strict=True)
    ] + apart
    written = [_fingerprint(row) for row in ours]
    known = {*ledger.written, *written}
    is_ours = [_fingerprint(row) in known for row in old]
    rows = [*zip(ours, _predecessors(ours, old, is_ours), strict=True)]
    rows += [(row, index) for index, row in enumerate(old) if not is_ours[index]]
    return Revision(
        sorted(rows, key=lambda pair: sheet_order(pair[0])),
        sorted(ours, key=sheet_order),
        Ledger(written, [_digest(*work) for work in wide], waiting),
    )


def pages_behind(
    rows: Sequence[SheetRow], shares: Mapping[Verdict, Iterable[int]], urls: Sequence[str]
) -> Iterator[tuple[SheetRow, list[int]]]:
    """Each `N URLs` row with its pages, as indexes of `urls`. `shares` has each verdict's pages.

    Rows that differ only in a cross-check's note come as one, without it.
    """
    marks = _Marks(rows, Ledger())
    marks.listed |= set(map(_work, rows))  # these rows are the result, so none divides further
    for row in rows:  # whatever its status, a page's own row is work that no `N URLs` counts
        if row.scope == PAGE_LEVEL:
            marks.of_page.setdefault(row.location, {})[_work(row)] = row.status
    behind: defaultdict[Work, set[int]] = defaultdict(set)
    of_marked: defaultdict[int, list[Verdict]] = defaultdict(list)

    def place(page: int, verdicts: list[Verdict]) -> None:
        for work in map(_work, marks.divided(urls[page], verdicts)):
            if work not in marks.of_page.get(urls[page], ()):
                behind[work].add(page)

    for verdict, pages in shares.items():
        for page in pages:
            if urls[page] in marks.of_page:
                of_marked[page].append(verdict)
            else:
                place(page, [verdict])
    for page, verdicts in of_marked.items():
        place(page, verdicts)
    for row in rows:
        if row.scope != PAGE_LEVEL and (found := behind.pop(_work(row), None)):
            whole = row._replace(location=f"{len(found)} URLs", remaining_work=_work(row)[1])
            yield whole, sorted(found, key=urls.__getitem__)


def _parts(verdict: Verdict, marked: Collection[Work], whole: Container[Work]) -> list[Verdict]:
    """Work in `whole` has a row of its own already, which says what a person thinks of it."""
    parts = []
    for name, work in sorted(marked, key=lambda work: (-len(work[1]), work)):
        if _work(verdict) in whole:
            break
        if name == verdict.schema_type and (halves := divide(verdict, work)):
            share, rest = halves
            if _work(share) in marked or _work(share) not in whole:
                parts.append(share)
                verdict = rest
    return [*parts, verdict]


def _waiting(
    url: str, statuses: dict[Work, Status], now: Sequence[Verdict | SheetRow]
) -> list[list[str]]:
    """A row names no recommended work while it has required work, though the findings remain."""
    shown, hiding = set(map(_work, now)), _with_required_work(now)
    return [
        [url, *work, status]
        for work, status in statuses.items()
        if work[0] in hiding and work[1].startswith(RECOMMENDED) and work not in shown
    ]


def _with_required_work(rows: Iterable[Verdict | SheetRow]) -> set[str]:
    return {row.schema_type for row in rows if row.remaining_work.startswith(REQUIRED)}


def _carried(
    marked: dict[Work, Status], verdicts: Sequence[Verdict | SheetRow]
) -> dict[Work, Status]:
    """The statuses, also for what is left of work that was partly done."""
    works = {_work(verdict) for verdict in verdicts}
    return {
        work: status
        for earlier, status in marked.items()
        if earlier not in works
        for work in works
        if work[0] == earlier[0] and work[1] and _tasks(work) <= _tasks(earlier)
    } | marked


def _tasks(work: Work) -> set[Task]:
    return set(tasks_of(work[1]))


def _site_wide_statuses(old: Sequence[SheetRow], ledger: Ledger) -> dict[Work, Status]:
    """One that was set on `N URLs` stays site-wide while fewer than three pages remain."""
    remembered = set(ledger.site_wide)
    of_pages: defaultdict[Work, set[Status]] = defaultdict(set)
    for row in old:
        if row.scope == PAGE_LEVEL and remembered and _digest(*_work(row)) in remembered:
            of_pages[_work(row)].add(row.status)
    statuses = {work: min(found) for work, found in of_pages.items() if len(found) == 1}
    marked_last = sorted(old, key=lambda row: row.status in SET_BY_PEOPLE)
    statuses |= {_work(row): row.status for row in marked_last if row.scope != PAGE_LEVEL}
    return {work: status for work, status in statuses.items() if status in SET_BY_PEOPLE}


def _predecessors(
    rows: Sequence[SheetRow], old: Sequence[SheetRow], is_ours: Sequence[bool]
) -> list[int | None]:
    """The same row if it is there, else one for the same work that split or was collapsed,
    else one in the same place that shares some of its work.
    """
    exact = {_exact(row): index for index, row in enumerate(old) if is_ours[index]}
    found = [exact.pop(_exact(row), None) for row in rows]
    unclaimed = {_fingerprint(old[index]): index for index in exact.values()}
    found = [
        unclaimed.pop(_fingerprint(row), None) if index is None else index
        for row, index in zip(rows, found, strict=True)
    ]
    left = {(_work(old[i]), old[i].scope == PAGE_LEVEL): i for i in reversed(unclaimed.values())}
    found = [
        left.pop((_work(row), row.scope != PAGE_LEVEL), None) if index is None else index
        for row, index in zip(rows, found, strict=True)
    ]
    by_place: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for index in sorted(left.values()):
        by_place[_place(old[index])].append(index)

    def sharing(row: SheetRow) -> int | None:
        there = by_place.get(_place(row), [])
        for index in there:
            if _tasks(_work(row)) & _tasks(_work(old[index])):
                there.remove(index)
                return index
        return None

    return [sharing(row) if i is None else i for row, i in zip(rows, found, strict=True)]


def _place(row: SheetRow) -> tuple[str, str]:
    return row.schema_type, row.location if row.scope == PAGE_LEVEL else ""


def _work(row: SheetRow | Verdict) -> Work:
    return row.schema_type, without_note(row.remaining_work)


def _exact(row: SheetRow) -> tuple[str, str]:
    """Tells apart rows that differ only in a cross-check's note."""
    return _fingerprint(row), row.remaining_work


def _fingerprint(row: SheetRow) -> str:
    return _digest(*_work(row), row.location if row.scope == PAGE_LEVEL else "")


def _digest(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).hexdigest()
