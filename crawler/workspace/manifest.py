"""A run's manifest: what it tried, what came of it, and where in the inbox each response lies.

Envelopes hold only successes. With the manifests, the inbox alone can rebuild a project's state.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from crawler.tasks import Task
from crawler.workspace.files import atomic
from crawler.workspace.validation import check


@dataclass(frozen=True)
class Heading:
    """The first line. Every other line is a task."""

    run_id: str
    spider: str
    source: str
    started_at: str
    facts: dict[str, Any] = field(default_factory=dict)  # what the job wants remembered
    schema_version: str = "1.0"


def write_manifest(path: Path, heading: Heading, tasks: Iterable[Task]) -> None:
    with atomic(path) as file:
        file.write(_line(heading, "heading"))
        for index, task in enumerate(tasks):
            entry = {
                "url": task.url,
                "kind": task.kind,
                "context": task.context,
                "outcome": task.outcome,
                "location": task.location and task.location._asdict(),
            }
            file.write(_line(entry, None if index else "task"))


def _line(value: object, definition: str | None) -> bytes:
    line = orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
    if definition:
        check(orjson.loads(line), "manifest", definition)
    return line
