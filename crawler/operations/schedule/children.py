"""A scheduled command in a process of its own."""

import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime

import psutil

from crawler.cli.signals import GRACE_SECONDS
from crawler.operations.schedule.timetable import Entry
from crawler.store.state import Store

STOP_SECONDS = GRACE_SECONDS + 1  # longer than a job allows itself after a signal


@dataclass(frozen=True)
class Child:
    entry: Entry
    started: datetime
    process: "subprocess.Popen[bytes]"
    store: Store
    claim: ExitStack  # holds the store, and the locks that keep other schedulers away


def spawn(entry: Entry) -> "subprocess.Popen[bytes]":
    # -P: a folder of the workspace must not pass for one of our packages.
    line = [sys.executable, "-P", "-m", "crawler.cli", *entry.call.words(entry.project.slug)]
    # In its own session, Ctrl-C reaches it once, through us.
    return subprocess.Popen(line, stdin=subprocess.DEVNULL, start_new_session=True)


def stop(children: Sequence[Child]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        child.process.terminate()
    for child in children:
        wait_or_kill(child.process, max(0, deadline - time.monotonic()))
        child.claim.close()


def wait_or_kill(process: "subprocess.Popen[bytes]", seconds: float = STOP_SECONDS) -> None:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        with suppress(psutil.Error):
            for browser in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    browser.kill()
        process.kill()
        process.wait()
