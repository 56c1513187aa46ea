"""Ctrl-C and SIGTERM: the process ends soon, with exit 130 and no traceback, wherever they land."""

import os
import signal
import sys
import threading
from collections.abc import Callable

from crawler.cli.scrapyd_env import announce_end
from crawler.errors import Exit

# What is under way gets this long after a signal. Ending without it is safe, as a kill is.
GRACE_SECONDS = 3.0
# Windows has Ctrl-Break in the place of SIGTERM.
_SIGNALS = {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGTERM)}
# Called even when the grace period ends the process, which skips `atexit`.
last_clean_ups: list[Callable[[], object]] = []


def on_interruption(react: Callable[[], object], grace: float = GRACE_SECONDS) -> None:
    """Call `react` on Ctrl-C or SIGTERM, and end the process `grace` seconds later.

    It replaces the previous handler. A second signal is ignored, since it would stop the clean-up.
    """

    def handle(_number: int, _frame: object) -> None:
        _handle_signals(_ignore)
        deadline = threading.Timer(grace, _end_now)
        deadline.daemon = True
        deadline.start()
        sys.unraisablehook = _ignore  # a finaliser may be what was interrupted
        react()

    _handle_signals(handle)


def raise_interrupt() -> None:
    """Raise KeyboardInterrupt in whatever code is running, which may swallow it."""
    raise KeyboardInterrupt


def ignore_interruptions() -> None:
    """Ignore interruptions, once the outcome is known and only the exit remains."""
    on_interruption(_ignore)


def _ignore(*_: object) -> None:
    """Do nothing. Unlike SIG_IGN, this handler is not inherited by child processes."""


def _handle_signals(handler: Callable[[int, object], None]) -> None:
    for number in _SIGNALS:
        signal.signal(number, handler)


def clean_up() -> None:
    for step in last_clean_ups:
        step()


def _end_now() -> None:
    announce_end(Exit.INTERRUPTED)
    clean_up()
    os._exit(Exit.INTERRUPTED)
