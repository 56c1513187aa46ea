"""Having a test command signal itself at a chosen moment (`prepare=`).

A moment's stage is read from the run record and from the file being written, as anyone could.
"""

import json
import os
import signal
import threading
from collections import defaultdict
from functools import wraps
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tests.support.systems import KILL

TRACE, SIGNALLED = "moments.txt", "signalled"
PART_BYTES = 2_000
AFTER_FETCHING = ("persisting", "publishing", "workbook", "concluding")


class Moment(NamedTuple):
    """Just before or after a commit, rename, removal or fsync, or `delay` seconds later."""

    stage: str
    nth: int
    signal: int = KILL
    delay: float = 0
    what: str = ""  # such as `before replace projects/shop/master.xlsx`


def traced(workspace):
    """The moments that the latest command passed, in order."""
    lines = (line.split(" ", 2) for line in (workspace.root / TRACE).read_text().splitlines())
    return [Moment(stage, int(nth), what=what) for stage, nth, what in lines]


def watch(fatal=None):
    from sqlalchemy.engine.default import DefaultDialect

    from crawler.formats import envelope

    envelope.PART_BYTES = PART_BYTES
    trace = Path(TRACE).open("w", buffering=1)  # noqa: SIM115
    counters, records = defaultdict(count), []

    def moment(what):
        stage = _stage(records[-1] if records else None, what)
        nth = next(counters[stage])
        print(stage, nth, what, file=trace)
        if fatal and fatal[:2] == (stage, nth):
            Path(SIGNALLED).touch()
            if fatal.delay:
                threading.Timer(fatal.delay, os.kill, (os.getpid(), fatal.signal)).start()
            else:
                signal.raise_signal(fatal.signal)

    def watched(operation, subject):
        """`subject` names what a call changes, or is None if it changes nothing of ours."""

        @wraps(operation)
        def call(*arguments, **options):
            if (changed := subject(*arguments)) is None:
                return operation(*arguments, **options)
            what = f"{operation.__name__} {changed}".replace(f"{Path.cwd()}/", "")
            moment(f"before {what}")
            result = operation(*arguments, **options)
            if operation.__name__ == "replace" and Path(changed).parent.name == "workflows":
                records.append(json.loads(Path(changed).read_bytes()))
            moment(f"after {what}")
            return result

        return call

    changes = 0

    def written(_dialect, connection):
        nonlocal changes
        before, changes = changes, connection.total_changes
        return "the database" if before != changes else None

    def removed(path):
        return path if "projects" in str(path) and Path(path).exists() else None

    os.fsync = watched(os.fsync, lambda descriptor: Path(f"/proc/self/fd/{descriptor}").readlink())
    os.replace = watched(os.replace, lambda _, target: target)
    os.unlink = watched(os.unlink, removed)
    DefaultDialect.do_commit = watched(DefaultDialect.do_commit, written)


def _stage(record, what):
    steps = {step["name"]: step["status"] for step in record["steps"]} if record else {}
    if record and record["status"] == "done":
        return "concluding"
    if steps.get("tier_escalate", "pending") == "pending":
        return "opening"
    if steps["tier_escalate"] == "running":
        return "sealing" if "/inbox/" in what else "fetching"
    if steps["persist_inbox"] == "running":
        return "persisting"
    return "workbook" if steps.get("write_excel") == "running" else "publishing"
