"""Writing files so that each appears whole or not at all, even where others have them open."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crawler.errors import is_held

# Windows cannot rename or delete an open file. A virus scanner or a reader of ours soon lets go.
_PAUSES = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 1)


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """Write `path` through a hidden sibling, which replaces it only once it is safely on disk.

    The sibling's name is fixed, so the next write clears up after a killed one. Callers hold the
    lock that makes them the file's only writer.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        move(partial, path)
    except BaseException as error:
        if isinstance(error, OSError) and error.errno and not error.filename:
            error.filename = str(path)  # a failed write does not say which disk is full
        with suppress(OSError):
            remove(partial)
        raise
    _sync_folder(path.parent)


def write_atomically(path: Path, content: bytes) -> None:
    with atomic(path) as file:
        file.write(content)


def move(path: Path, target: Path) -> None:
    _retry_while_held(lambda: path.replace(target))


def remove(path: Path) -> None:
    _retry_while_held(lambda: path.unlink(missing_ok=True))


def _retry_while_held(change: Callable[[], object]) -> None:
    for pause in _PAUSES:
        try:
            change()
            return
        except OSError as error:
            if not is_held(error):
                raise
        time.sleep(pause)
    change()


def _sync_folder(folder: Path) -> None:
    """Sync the folder, so that a rename survives a power cut. Windows cannot."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
