"""SIGTERM at the worst moments. Each function is a `prepare` for a command's process."""

import signal
import subprocess
import time

from sqlalchemy.engine.default import DefaultDialect


def _before(owner, name, action):
    original = getattr(owner, name)

    def wrapped(*args, **kwargs):
        action()
        return original(*args, **kwargs)

    setattr(owner, name, wrapped)


def _send():
    signal.raise_signal(signal.SIGTERM)


def while_a_connection_closes():
    _before(DefaultDialect, "do_close", _send)


def in_a_finaliser():
    """Python swallows what a finaliser raises, so the command goes on, here for a long time."""

    class Doomed:
        def __del__(self):
            _send()

    def swallow_then_work():
        Doomed()
        time.sleep(100)

    _before(DefaultDialect, "connect", swallow_then_work)


def as_a_job_is_started():
    class Signalling(subprocess.Popen):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            print(self.pid, flush=True)
            _send()

    subprocess.Popen = Signalling
