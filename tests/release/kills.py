"""Watching and killing a command at its SQL statements, through SQLAlchemy's public events."""

import os
from itertools import count

from sqlalchemy import Engine, event

from tests.support.systems import KILL


def _on_each_step(react):
    """A step is a statement, given by its first word, or a commit. It is yet to be made."""

    def statement(_connection, _cursor, text, *_):
        react(text.split()[0].upper())

    event.listen(Engine, "before_cursor_execute", statement)
    event.listen(Engine, "commit", lambda _connection: react("COMMIT"))


def trace(file):
    def note(word):
        with file.open("a") as steps:
            print(word, file=steps)

    _on_each_step(note)


def kill_before(step):
    numbers = count()
    _on_each_step(lambda _: next(numbers) == step and os.kill(os.getpid(), KILL))


def is_one_transaction(steps):
    """Return True if nothing is committed between the first and the last change to a table."""
    changes = [number for number, word in enumerate(steps) if word in ("ALTER", "CREATE", "DROP")]
    return "COMMIT" not in steps[changes[0] : changes[-1]]


def telling_moments(steps):
    """Amid the changes, then on each side of the commit that follows the last of them."""
    changing = ("ALTER", "CREATE", "DELETE", "DROP", "INSERT", "UPDATE")
    changes = [number for number, word in enumerate(steps) if word in changing] or [0]
    commit = steps.index("COMMIT", changes[-1])
    return sorted({changes[len(changes) // 3], changes[len(changes) * 2 // 3], commit, commit + 1})
