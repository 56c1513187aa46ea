"""A run's manifest: what it tried, what came of it, and where in the inbox each response lies.

Envelopes hold only successes. With the manifests, the inbox alone can rebuild a project's state.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Self

import orjson
from msgspec import ValidationError, convert, to_builtins
from zstandard import ZstdError

from crawler.errors import Fault
from crawler.formats.compressed import open_stored
from crawler.formats.files import atomic, remove, write_atomically
from crawler.formats.folder import Folder
from crawler.formats.json_schemas import check
from crawler.store.runs import RunState
from crawler.store.tasks import Kind, Location, Outcome, Task, read_context


@dataclass(frozen=True)
class Heading:
    """The first line. Every other line is a task."""

    run_id: str
    spider: str
    source: str
    started_at: str
    facts: dict[str, Any] = field(default_factory=dict)  # what the job wants remembered
    schema_version: str = "1.0"
    number: int = 0  # the run's; the first release wrote none

    @classmethod
    def of(cls, state: RunState, facts: dict[str, Any]) -> Self:
        return cls(
            state.run_id, state.spider, state.source, state.started_at, facts, number=state.number
        )

    @property
    def halted_on_site_change(self) -> bool:
        """Return True if the run halted because its responses were not the site's real pages."""
        return bool(self.facts.get("site_changed"))


def write_manifest(path: Path, heading: Heading, tasks: Iterable[Task]) -> None:
    with atomic(path) as file:
        file.write(_line(heading, "heading"))
        for index, task in enumerate(tasks):
            entry = {
                "url": task.url,
                "kind": task.kind,
                "context": to_builtins(task.context),
                "outcome": task.outcome,
                "location": task.location and task.location._asdict(),
                "reused": task.reused,
            }
            file.write(_line(entry, None if index else "task"))


def read_heading(path: Path) -> Heading:
    with _reading(path) as file:
        return Heading(**orjson.loads(file.readline()))


def highest_number(folder: Folder) -> int:
    """Return the highest run number in a readable manifest. A replay reports the others."""
    highest = 0
    for path in folder.manifests():
        with suppress(Fault, OSError, TypeError):
            highest = max(highest, read_heading(path).number)
    return highest


def read_tasks(path: Path, fetched_since: str = "") -> Iterator[Task]:
    with _reading(path) as file:
        file.readline()
        for entry in map(orjson.loads, file):
            outcome, location = entry["outcome"], entry["location"]
            if outcome["fetched_at"] < fetched_since:
                continue
            yield Task(
                entry["url"],
                Kind(entry["kind"]),
                context=read_context(Kind(entry["kind"]), entry["context"]),
                outcome=convert(outcome, Outcome),
                location=location and Location(**location),
                reused=entry["reused"],
            )


def withhold(path: Path) -> None:
    """Write a marker beside the unchanging manifest, so that no replay publishes the run.

    A run counts as rejected until it is approved, since its record may be lost meanwhile.
    """
    write_atomically(path.with_suffix(".rejected"), b"")


def release(path: Path) -> None:
    if is_withheld(path):  # a replay may read an inbox that is not writable
        remove(path.with_suffix(".rejected"))


def is_withheld(path: Path) -> bool:
    return path.with_suffix(".rejected").exists()


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with open_stored(path) as file:
            yield file
    except (ValueError, LookupError, TypeError, ValidationError, ZstdError):
        raise Fault(f"{path} is damaged or was edited", code="inbox_damaged") from None


def _line(value: object, definition: str | None) -> bytes:
    line = orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
    if definition:
        check(orjson.loads(line), "manifest", definition)
    return line
