"""Bringing the sheet up to date without undoing what people did in it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from crawler.checks.model import SheetRow
from crawler.reports.sheet.collapse import (
    SITE_WIDE_FROM,
    Row,
    by_verdict,
    collapse,
    row_of,
    sheet_order,
)
from crawler.reports.sheet.ledger import Ledger, Mark, Meaning, Note, Work, row_key
from crawler.reports.sheet.marks import SET_BY_PEOPLE, Marks, carried
from crawler.reports.sheet.notes import Typed, gathered, place
from crawler.reports.sheet.progress import WHOLE_SITE, History, Progress, destination
from crawler.reports.sheet.verdicts import Verdict
from crawler.store.migrations.v1_audits import live_in, tasks_in


@dataclass(frozen=True)
class Revision:
    rows: list[tuple[SheetRow, int | None]]  # each with the old row, if any, that it continues
    ours: list[SheetRow]
    behind: list[tuple[SheetRow, list[str]]]  # each `N URLs` row with its pages
    ledger: Ledger
    returned: dict[int, Note]  # by their place in `rows`


def revise(
    sheet: Sequence[SheetRow],
    ledger: Ledger,
    pages: Mapping[str, Sequence[Verdict]],
    of_site: Sequence[Verdict] = (),
    typed: Mapping[int, Typed] | None = None,
    history: History | None = None,
) -> Revision:
    """A status set on one page's row keeps that row apart; one set on `N URLs` holds for all.

    `typed` has the notes, by their place in `sheet`.
    """
    typed, history = typed or {}, history or History()
    belongs_to = partial(destination, audited=pages, history=history)
    old = _identified(sheet, ledger, [of_site, *pages.values()])
    marks = Marks(old, ledger, belongs_to)
    apart: list[tuple[str, Verdict]] = []

    def unmarked(url: str) -> Iterator[Verdict]:
        verdicts = marks.divided(url, pages[url])
        if not (marked := marks.of_page.get(url)):
            yield from verdicts
            return
        statuses = carried(marked, {verdict.work for verdict in verdicts})
        for verdict in verdicts:
            status = statuses.get(verdict.work)
            if status and status != marks.wide.get(verdict.work):
                apart.append((url, verdict._replace(status=status)))
            else:
                yield verdict

    shared = by_verdict((url, unmarked(url)) for url in pages)
    fresh = collapse(shared) + [row_of(verdict, "org-level", "site-wide") for verdict in of_site]
    new = [verdict for verdict in (*shared, *of_site) if verdict.work not in marks.listed]
    # Work that is new to the sheet may be what is left of work that had a site-wide status.
    wide = carried(marks.wide, {verdict.work for verdict in new})
    # Where a cross-check has split the work into two `N URLs` rows, each keeps its own status.
    own = {_exact(row): row.cells.status for row in old if row.page is None}
    said = (own.get(_exact(row)) or wide.get(row.work) for row in fresh)
    ours = [
        row._replace(cells=row.cells._replace(status=status)) if status in SET_BY_PEOPLE else row
        for row, status in zip(fresh, said, strict=True)
    ] + [row_of(verdict, url) for url, verdict in apart]

    covered = _with_pages(ours, shared)
    shown: defaultdict[Work, set[str]] = defaultdict(set)
    for row, urls in covered:
        shown[row.work] |= urls
    progress = Progress(ledger, shown, history)
    kept = [Mark(None, work, status) for work, status in wide.items()]
    kept += marks.remembered(apart, progress)

    written = {(row.work, row.page) for row in ours}
    earlier = {
        index: row
        for index, row in enumerate(old)
        if row_key(row.cells) in ledger.rows or (row.work, row.page) in written
    }
    notes, off = place(
        gathered(earlier, typed, ledger), covered, progress, belongs_to, history.today
    )
    plain = _predecessors(ours, {i: row for i, row in earlier.items() if i not in typed})
    rows = [
        (row, notes[n].line, notes[n].note) if n in notes else (row, plain[n], None)
        for n, row in enumerate(ours)
    ]
    rows += [(row, index, None) for index, row in enumerate(old) if index not in earlier]
    rows.sort(key=lambda line: sheet_order(line[0]))
    ours.sort(key=sheet_order)
    meanings = {row_key(row.cells): Meaning(row.work.tasks, row.live) for row in ours}
    all_notes = [found.note for found in notes.values()] + off
    return Revision(
        [(row.cells, index) for row, index, _ in rows],
        [row.cells for row in ours],
        list(_behind(ours, shared)),
        Ledger({**meanings}, kept, all_notes, progress.pages(), history.audit),
        {n: note for n, (_, index, note) in enumerate(rows) if note and index is None},
    )


def _with_pages(rows: Sequence[Row], shared: dict[Verdict, set[str]]) -> list[tuple[Row, set[str]]]:
    many = {(v.work, v.live): urls for v, urls in shared.items() if len(urls) >= SITE_WIDE_FROM}
    return [
        (row, {row.page} if row.page else many.get((row.work, row.live), {WHOLE_SITE}))
        for row in rows
    ]


def _identified(
    sheet: Sequence[SheetRow], ledger: Ledger, verdicts: Iterable[Sequence[Verdict]]
) -> list[Row]:
    """A row whose meaning the ledger lacks may read as ours do today, or as they first did."""
    today = {}
    for verdict in set[Verdict]().union(*verdicts) if sheet else ():
        for live in (None, True, False):
            cells = row_of(verdict._replace(live=live), "").cells
            today[cells.schema_type, cells.remaining_work] = Meaning(verdict.work.tasks, live)

    def identified(row: SheetRow) -> Row:
        name, text = row.schema_type, row.remaining_work
        known = ledger.rows.get(row_key(row)) or today.get((name, text))
        tasks, live = known or (tasks_in(text), live_in(text))
        return Row(row, Work(name, tasks), live)

    return list(map(identified, sheet))


def _behind(
    rows: Sequence[Row], shared: dict[Verdict, set[str]]
) -> Iterator[tuple[SheetRow, list[str]]]:
    """Rows that differ only in a cross-check's note come as one, without it."""
    found: dict[Work, tuple[Verdict, set[str]]] = {}
    for verdict, urls in shared.items():
        if len(urls) >= SITE_WIDE_FROM:
            found.setdefault(verdict.work, (verdict._replace(live=None), set()))[1].update(urls)
    for row in rows:
        if row.page is None and row.work in found:
            verdict, urls = found.pop(row.work)
            whole = row_of(verdict, f"{len(urls)} URLs", row.cells.scope).cells
            yield whole._replace(status=row.cells.status), sorted(urls)


def _predecessors(rows: Sequence[Row], old: Mapping[int, Row]) -> list[int | None]:
    """The same row if it is there, else one for the same work that split or was collapsed,
    else one in the same place that shares some of its work.
    """
    found: list[int | None] = [None] * len(rows)

    def claim(among: dict[Hashable, int], key: Callable[[Row], Hashable]) -> list[int]:
        for number, row in enumerate(rows):
            if found[number] is None:
                found[number] = among.pop(key(row), None)
        return list(among.values())

    left = claim({_exact(row): index for index, row in old.items()}, _exact)
    left = claim({(old[i].work, old[i].page): i for i in left}, lambda row: (row.work, row.page))
    left = claim(
        {(old[i].work, old[i].page is None): i for i in reversed(left)},
        lambda row: (row.work, row.page is not None),
    )
    by_place: defaultdict[tuple[str, str | None], list[int]] = defaultdict(list)
    for index in sorted(left):
        by_place[old[index].work.type, old[index].page].append(index)
    for number, row in enumerate(rows):
        there = by_place.get((row.work.type, row.page), []) if found[number] is None else []
        if sharing := [index for index in there if old[index].work.tasks & row.work.tasks]:
            found[number] = sharing[0]
            there.remove(sharing[0])
    return found


def _exact(row: Row) -> tuple[Work, str | None, bool | None]:
    return row.work, row.page, row.live
