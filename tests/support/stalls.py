"""Ways for a run to get stuck."""

import asyncio
import sqlite3
import threading
from contextlib import closing, contextmanager

from crawler.extensions import leases


class Blocks:
    def process_item(self, item):
        threading.Event().wait()


class Awaits:
    async def process_item(self, item):
        self.never = asyncio.Event()
        await self.never.wait()


def expire_leases_after(file):
    """For `prepare`: any silence is too long once `file` exists, and none before."""
    seconds = leases.Silence.seconds
    leases.Silence.seconds = lambda *look: seconds(*look) * 1000 * file.exists()


@contextmanager
def between_commits(project):
    with closing(sqlite3.connect(project.file("_state/state.sqlite3"), timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield
