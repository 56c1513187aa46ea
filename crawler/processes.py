"""Starting and stopping other processes, and writing commands for people, on every system.

In a Windows environment `sys.executable` is a launcher that runs Python as its child. So the id of
a process that we start is not that of the one that does the work.
"""

import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import psutil

Process: TypeAlias = "subprocess.Popen[bytes]"

_BARE = re.compile(r"[\w+=:./\\-]+", re.ASCII)
_POWERSHELL_SYNTAX = re.compile(r"[`“”„]|\$(?=[\w{(?^$:])")


def python(module: str, *words: str) -> list[str]:
    """Return the line that runs a module. With -P, no local folder can hide our packages."""
    return [sys.executable, "-P", "-m", module, *words]


def start(line: Sequence[str], **options: Any) -> Process:
    """Start a process that `interrupt` can stop. On Windows, that takes a group of its own."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(line, **options)


def start_detached(line: Sequence[str], **options: Any) -> Process:
    """Start a process that outlives this one and its console."""
    if sys.platform == "win32":
        # Not DETACHED_PROCESS, under which the launcher's child would open a window.
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        with suppress(PermissionError):  # whoever started us may forbid leaving its job
            free = flags | subprocess.CREATE_BREAKAWAY_FROM_JOB
            return subprocess.Popen(line, creationflags=free, **options)
        options["creationflags"] = flags
    return subprocess.Popen(line, start_new_session=True, **options)


def interrupt(process: Process) -> None:
    """Ask the process to end as after Ctrl-C. On Windows, `terminate` would kill it."""
    if sys.platform == "win32" and process.poll() is None:
        with suppress(OSError):  # without a console, nothing but the kill is left
            process.send_signal(signal.CTRL_BREAK_EVENT)
            return
    process.terminate()


def wait_or_kill(process: Process, seconds: float) -> None:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        kill(process)
        process.wait()


def kill(process: Process) -> None:
    """Kill the process and all that it started, such as browsers."""
    for member in family(process):
        with suppress(psutil.Error):
            member.kill()


def family(process: Process) -> list[psutil.Process]:
    """Return the process, followed by its descendants, unless it has ended."""
    with suppress(psutil.Error):
        if process.poll() is None:
            head = psutil.Process(process.pid)
            return [head, *head.children(recursive=True)]
    return []


def descends_from(pid: int) -> bool:
    """Return True if that process is alive, and started this one, directly or not."""
    ancestor: psutil.Process | None = psutil.Process()
    with suppress(psutil.Error):
        while ancestor and ancestor.pid != pid:
            ancestor = ancestor.parent()
        return ancestor is not None
    return False


def command_line(words: Iterable[str], platform: str = sys.platform) -> str:
    """Return the words as a command to paste: into sh, or on Windows into cmd and PowerShell."""
    return " ".join(map(_quoted_for_windows if platform == "win32" else shlex.quote, words))


def _quoted_for_windows(word: str) -> str:
    """Put the word in double quotes, the only ones that cmd knows.

    No spelling of `$name` suits both shells. PowerShell's is used, which cmd does not act on.
    """
    if _BARE.fullmatch(word):
        return word
    escaped = re.sub(r'(\\+)("|\Z)', r"\1\1\2", _POWERSHELL_SYNTAX.sub(r"`\g<0>", word))
    return '"{}"'.format(escaped.replace('"', '""'))
