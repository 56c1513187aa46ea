"""The notes whose rows have left the sheet."""

from crawler.config.project import Project
from crawler.run.project_state import open_existing
from crawler.sheet.annotations import Annotation
from crawler.sheet.storage import Storage, annotations_in_copy
from crawler.wording import printable


def notes_off_sheet(project: Project) -> list[Annotation]:
    """Return the notes that no row shows, the latest to leave first."""
    with open_existing(project) as store:
        folder = project.outputs
        annotations = Storage(store, folder).annotations() if store else annotations_in_copy(folder)
    off = {(note.left, note.row, note.text): note for note in annotations if note.left}
    return [off[key] for key in sorted(off, reverse=True)]


def describe(note: Annotation) -> str:
    row = note.row
    fate = "its work was done" if note.done else "it returns with its row"
    lines = [
        f"Left on {note.left}; {fate}.",
        f"  {row.status} {row.schema_type}, {note.page or row.location}: {row.remaining_work}",
        *(f"  > {line}" for line in (note.text or "").splitlines()),
    ]
    return "\n".join(printable(line.removesuffix(": ")) for line in lines)
