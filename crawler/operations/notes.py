"""The notes whose rows have left the sheet."""

from crawler.config.project import Project
from crawler.reports.sheet.ledger import Note
from crawler.run.auditing.sheet_writer import LEDGER, ledger_from
from crawler.run.start import has_state, open_store
from crawler.wording import printable


def notes_off_sheet(project: Project) -> list[Note]:
    """The latest to leave come first."""
    if not has_state(project):
        return []
    with open_store(project) as store:
        stored = store.key_value.get(LEDGER) or {}
    if "pending" in stored:  # a write was cut short, and either sheet may be there
        stored["notes"] += stored["pending"]["ledger"]["notes"]
    notes = ledger_from(stored, []).notes if "notes" in stored else []
    off = {(note.left, note.row, note.text): note for note in notes if note.left}
    return [off[key] for key in sorted(off, reverse=True)]


def describe(note: Note) -> str:
    row = note.row
    fate = "its work was done" if note.done else "it returns with its row"
    lines = [
        f"Left on {note.left}; {fate}.",
        f"  {row.status} {row.schema_type}, {note.page or row.location}: {row.remaining_work}",
        *(f"  > {line}" for line in note.text.splitlines()),
    ]
    return "\n".join(printable(line.removesuffix(": ")) for line in lines)
