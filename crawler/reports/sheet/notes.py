"""Which row each of people's notes stands on, and which of them wait off the sheet."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from crawler.reports.sheet.collapse import Row
from crawler.reports.sheet.ledger import Ledger, Note, page_of, row_key
from crawler.reports.sheet.progress import WHOLE_SITE, Progress

Typed = tuple[str, dict[str, Any]]  # a note's text and its cells


class Found(NamedTuple):
    note: Note
    line: int | None  # the old row that holds it, if one does


def gathered(old: Mapping[int, Row], typed: Mapping[int, Typed], ledger: Ledger) -> list[Found]:
    """The sheet has the last word on the notes that were put on it, so a deleted one is gone."""
    placed = {(row_key(note.row), note.text): note for note in ledger.notes if not note.left}
    found = []
    for index in sorted(typed.keys() & old.keys()):
        row, (text, cells) = old[index], typed[index]
        new = Note(text, cells, row.cells, (row.work, row.work), row.page)
        known = placed.pop((row_key(row.cells), text), new)
        found.append(Found(known._replace(cells=cells, row=row.cells), index))
    # Rows that collapsed may have had one note, filled down. No copy replaces a deleted one.
    deleted = {(note.text, note.works[1]) for note in placed.values() if not page_of(note.row)}
    waiting = (n for n in ledger.notes if n.left and (n.text, n.works[1]) not in deleted)
    return found + [Found(note, None) for note in waiting]


def place(
    found: Sequence[Found],
    rows: Sequence[tuple[Row, set[str]]],
    progress: Progress,
    destination: Callable[[str, str | None], str],
    today: str,
) -> tuple[dict[int, Found], list[Note]]:
    """The notes by their place in `rows`, and those with none. Each row comes with its pages."""
    of_page: defaultdict[str | None, list[int]] = defaultdict(list)
    of_type: defaultdict[str, list[int]] = defaultdict(list)
    for number, (row, _) in enumerate(rows):
        of_page[row.page].append(number)
        of_type[row.work.type].append(number)

    def choices(note: Note, page: str | None) -> Iterator[tuple[tuple[bool, ...], int]]:
        """The rows that it could stand on, with how far each is from the one it was written on."""
        first, last = note.works
        had = {page} if page else progress.had(last)
        for number in of_type[last.type] if page is None else of_page[page] + of_page[None]:
            row, pages = rows[number]
            anywhere = page is None and (row.work in note.works or WHOLE_SITE in had)
            related = any(map(row.work.overlaps, note.works))
            # A note on a DONE row is about the type, and stays in sight when that gets work.
            fits = related or (not first.tasks and row.work.type == first.type)
            if fits and (anywhere or not had.isdisjoint(pages)):
                visiting = page != (note.origin or note.page)
                same = row.work == first, row.page == page, row.work == last
                reworded = row.cells.remaining_work != note.row.remaining_work
                yield (not related, visiting, *(not it for it in same), reworded), number

    pages = [note.page and destination(note.page, note.origin) for note, _ in found]
    ranked = sorted(
        (distance, which, number)
        for which, (note, _) in enumerate(found)
        if not note.done
        for distance, number in choices(note, pages[which])
    )
    row_of: dict[int, int] = {}
    placed: dict[int, Found] = {}
    for _, which, number in ranked:
        if which not in row_of and number not in placed:
            row_of[which], placed[number] = number, found[which]

    has_work = {which for _, which, _ in ranked}
    off = []
    for which, (note, line) in enumerate(found):
        origin = note.origin or note.page
        if which in has_work or pages[which] == origin:
            note = note._replace(
                page=pages[which], origin=None if pages[which] == origin else origin
            )
        away = [progress.is_away(work, note.page) for work in set(note.works) if not note.done]
        if which in row_of:
            row = rows[row_of[which]][0]
            note = note._replace(row=row.cells, works=(note.works[0], row.work), left=None)
            placed[row_of[which]] = Found(note, line)
        else:
            done = not any(away) and which not in has_work
            off.append(note._replace(left=note.left or today, done=done))
    return placed, off
