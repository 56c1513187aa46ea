"""The event log, which only grows."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock

from crawler.formats.folder import Folder
from crawler.formats.json_schemas import check


def log_size(folder: Folder) -> int:
    return folder.events.stat().st_size if folder.events.exists() else 0


def append_once(folder: Folder, event: dict[str, Any], since: int = 0) -> None:
    """Append `event` unless its id is already in the log, at or after the offset `since`."""
    check(event, "event")
    line = orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE)
    with FileLock(folder.locks / "_events.lock"), folder.events.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        if any(old.get("event_id") == event["event_id"] for old in _read(folder.events, since)):
            return
        file.seek(max(size - 1, 0))
        if file.read(1) not in (b"", b"\n"):
            line = b"\n" + line  # a torn last line must not swallow this one
        try:
            while line:
                line = line[file.write(line) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def events_after(folder: Folder, moment: str) -> Iterator[dict[str, Any]]:
    events = _read(folder.events, 0) if folder.events.exists() else ()
    return (event for event in events if str(event.get("timestamp", "")) > moment)


def _read(path: Path, since: int) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        file.seek(since)
        for line in file:
            try:
                event = orjson.loads(line)
            except orjson.JSONDecodeError:
                continue
            if isinstance(event, dict):
                yield event
