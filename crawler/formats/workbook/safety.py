"""Care for a file that is someone else's work: notice that it is open, and keep copies."""

import re
from pathlib import Path

from crawler import clock
from crawler.errors import Halt
from crawler.formats.files import write_atomically

BACKUPS_KEPT = 7
OWNER_FILES = {"Excel": "~${}", "LibreOffice": ".~lock.{}#"}


def refuse_if_open(path: Path) -> None:
    """The program that has the file open would save its old rows over ours."""
    for file in (path, path.resolve()):
        for program, pattern in OWNER_FILES.items():
            if (owner := file.with_name(pattern.format(file.name))).exists():
                raise Halt(
                    f"{path} is open in {program}. Close it there. If it is not open, "
                    f"{program} left a hidden file behind: delete {owner}.",
                    code="workbook_open",
                )


def refused(path: Path) -> Halt:
    return Halt(
        f"The system refused access to {path}, so it is probably open in another program. "
        "Close it there, or check its permissions.",
        code="workbook_open",
    )


def back_up(path: Path, content: bytes, folder: Path) -> None:
    """Keep `content` under a dated name. Files in `folder` that we did not name are left alone."""
    ours = re.compile(rf"{re.escape(path.stem)}-\d{{8}}T\d{{12}}Z{re.escape(path.suffix)}")
    earlier = sorted(file for file in folder.glob("*") if ours.fullmatch(file.name))
    for partial in folder.glob(".*.partial"):
        if ours.fullmatch(partial.stem[1:]):
            partial.unlink()  # a killed write's, whose dated name no later write will reuse
    if earlier and earlier[-1].read_bytes() == content:
        return  # a write that keeps failing must not push out the older copies
    write_atomically(folder / f"{path.stem}-{clock.now():%Y%m%dT%H%M%S%fZ}{path.suffix}", content)
    for file in earlier[: -(BACKUPS_KEPT - 1)]:
        file.unlink()
