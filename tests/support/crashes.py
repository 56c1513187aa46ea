"""Having a test command signal itself at a chosen moment (`prepare=`)."""

import os
import signal
import sys
import threading
from functools import wraps
from itertools import count
from pathlib import Path
from typing import NamedTuple

TRACE, SIGNALLED = "moments.txt", "signalled"
PART_BYTES = 2_000
# The innermost of these functions on the stack names the stage.
_STAGES = {
    "seal_parts": "sealing",
    "seal": "sealing",
    "_write_sheet": "workbook",
    "publish": "publishing",
    "_conclude": "concluding",
    "open_run": "opening",
}


class Moment(NamedTuple):
    """Just before or after a commit, rename, removal or fsync, or `delay` seconds later."""

    stage: str
    nth: int
    signal: int = signal.SIGKILL
    delay: float = 0


def traced(workspace):
    """The moments that the latest command passed, in order."""
    lines = (workspace.root / TRACE).read_text().splitlines()
    return [Moment(stage, int(nth)) for stage, nth in map(str.split, lines)]


def watch(fatal=None):
    from sqlalchemy.engine.default import DefaultDialect

    from crawler.formats import envelope

    envelope.PART_BYTES = PART_BYTES
    trace = Path(TRACE).open("w", buffering=1)  # noqa: SIM115
    counters = {stage: count() for stage in (*_STAGES.values(), "fetching")}

    def moment():
        stage = _stage()
        nth = next(counters[stage])
        print(stage, nth, file=trace)
        if fatal and fatal[:2] == (stage, nth):
            Path(SIGNALLED).touch()
            if fatal.delay:
                threading.Timer(fatal.delay, os.kill, (os.getpid(), fatal.signal)).start()
            else:
                signal.raise_signal(fatal.signal)

    def watched(operation, matters=lambda *_: True):
        @wraps(operation)
        def call(*arguments, **options):
            if not matters(*arguments):
                return operation(*arguments, **options)
            moment()
            result = operation(*arguments, **options)
            moment()
            return result

        return call

    changes = 0

    def wrote(_dialect, connection):
        nonlocal changes
        before, changes = changes, connection.total_changes
        return before != changes

    os.fsync, os.replace = watched(os.fsync), watched(os.replace)
    os.unlink = watched(os.unlink, lambda path: "projects" in str(path) and os.path.exists(path))  # noqa: PTH110
    DefaultDialect.do_commit = watched(DefaultDialect.do_commit, wrote)


def _stage():
    frame = sys._getframe()
    while frame and frame.f_code.co_name not in _STAGES:
        frame = frame.f_back
    return _STAGES[frame.f_code.co_name] if frame else "fetching"
