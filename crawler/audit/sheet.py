"""Bringing the sheet up to date without undoing what people did in it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

from crawler.audit.echoes import without_note
from crawler.audit.model import SheetRow, Status, Verdict
from crawler.audit.rows import PAGE_LEVEL, collapse, sheet_order

SET_BY_PEOPLE = (Status.ONGOING, Status.DEFERRED, Status.CANCELED)

Work = tuple[str, str]  # a type and its remaining work: what a person's status is about


@dataclass(frozen=True)
class Ledger:
    """What the sheet cannot say of itself."""

    written: list[str] = field(default_factory=list)  # the fingerprints of our rows
    site_wide: list[str] = field(default_factory=list)  # work whose status was set for all pages


@dataclass(frozen=True)
class Revision:
    rows: list[tuple[SheetRow, int | None]]  # each with the old row, if any, that it continues
    ours: list[SheetRow]
    ledger: Ledger


def revise(
    old: Sequence[SheetRow],
    ledger: Ledger,
    pages: Iterable[tuple[str, Iterable[Verdict]]],
    site_rows: Iterable[SheetRow] = (),
) -> Revision:
    """A status set on one page's row keeps that row apart; one set on `N URLs` holds for all."""
    marked: defaultdict[str, dict[Work, Status]] = defaultdict(dict)
    for row in old:
        if row.status in SET_BY_PEOPLE and row.scope == PAGE_LEVEL:
            marked[row.location][_work(row)] = row.status
    wide = _site_wide_statuses(old, ledger)
    apart: list[SheetRow] = []

    def unmarked(url: str, verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
        verdicts = list(verdicts)
        statuses = _carried(marked[url], verdicts) if url in marked else {}
        for verdict in verdicts:
            key = _work(verdict)
            status = statuses.get(key)
            if status and status != wide.get(key):
                apart.append(SheetRow(key[0], status, url, PAGE_LEVEL, verdict.remaining_work))
            else:
                yield verdict

    fresh = [*collapse((url, unmarked(url, verdicts)) for url, verdicts in pages), *site_rows]
    # Work that is new to the sheet may be what is left of work that had a site-wide status.
    before = {_work(row) for row in old}
    wide = _carried(wide, [row for row in fresh if _work(row) not in before])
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
        Ledger(written, [_digest(*work) for work in wide]),
    )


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
        if work[0] == earlier[0] and work[1] and _tasks(work) < _tasks(earlier)
    } | marked


def _tasks(work: Work) -> set[tuple[str, str]]:
    """`Add required: a, b; Fix: c; d` is four tasks."""
    tasks, verb = set(), ""
    for clause in work[1].split("; "):
        head, _, items = clause.rpartition(": ")
        verb = head or verb
        tasks |= {(verb, item) for item in items.split(", ")}
    return tasks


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
    """The same row if it is there, else one for the same work that split or was collapsed."""
    exact = {_exact(row): index for index, row in enumerate(old) if is_ours[index]}
    found = [exact.pop(_exact(row), None) for row in rows]
    unclaimed = {_fingerprint(old[index]): index for index in exact.values()}
    found = [
        unclaimed.pop(_fingerprint(row), None) if index is None else index
        for row, index in zip(rows, found, strict=True)
    ]
    left = {(_work(old[i]), old[i].scope == PAGE_LEVEL): i for i in reversed(unclaimed.values())}
    return [
        left.pop((_work(row), row.scope != PAGE_LEVEL), None) if index is None else index
        for row, index in zip(rows, found, strict=True)
    ]


def _work(row: SheetRow | Verdict) -> Work:
    return row.schema_type, without_note(row.remaining_work)


def _exact(row: SheetRow) -> tuple[str, str]:
    """Tells apart rows that differ only in a cross-check's note."""
    return _fingerprint(row), row.remaining_work


def _fingerprint(row: SheetRow) -> str:
    return _digest(*_work(row), row.location if row.scope == PAGE_LEVEL else "")


def _digest(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).hexdigest()
