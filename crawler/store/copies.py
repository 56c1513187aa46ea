"""Stored copies: the cache of responses, and the inbox parts that the state refers to."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from more_itertools import chunked
from sqlalchemy import select

from crawler.store.database import BATCH, Database, url_key
from crawler.store.tables import cache, frontier, sitemap_log
from crawler.store.tasks import Copy, Task


class Cache:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project

    def lookup(self, tasks: Sequence[Task], fetched_as: str = "") -> list[Copy | None]:
        keys = [url_key(task.kind + fetched_as, task.url) for task in tasks]
        query = select(cache).where(cache.c.project == self._project, cache.c.url_key.in_(keys))
        found = {row.url_key: row.copy for row in self._database.rows(query)}
        return [copy_from(found.get(key)) for key in keys]

    def keep(self, tasks: Iterable[Task], fetched_as: str = "") -> None:
        """Cache the responses that are in the inbox. A block page never is, so none is replayed."""
        for batch in chunked((task for task in tasks if task.location), BATCH):
            rows = [
                {"project": self._project, "copy": copy_of(t)}
                | {"url_key": url_key(t.kind + fetched_as, t.url)}
                for t in batch
            ]
            self._database.upsert(cache, rows)


def copy_of(task: Task) -> list[Any] | None:
    """Return the JSON value that locates the task's stored response, if it has one."""
    if task.location is None:
        return None
    return [task.outcome, list(task.location), task.context.fetched_as, task.context.hops]


def copy_from(column: list[Any] | None) -> Copy | None:
    return msgspec.convert(column, Copy) if column else None


def reusable_parts(database: Database, project: str, cached_since: str) -> Iterator[str]:
    """Yield the inbox parts that the next crawl may use instead of asking the site."""
    c = sitemap_log.c
    for source in database.rows(select(c.source).where(c.project == project).distinct()):
        ours = (c.project == project) & (c.source == source.source) & c.is_active
        for row in database.stream(select(c.url_key, c["copy"]).where(ours), c.url_key):
            if copy := copy_from(row.copy):
                yield copy.location.part
    for row in database.stream(select(cache).where(cache.c.project == project), cache.c.url_key):
        if (copy := copy_from(row.copy)) and copy.outcome.fetched_at >= cached_since:
            yield copy.location.part


def parts_of_run(database: Database, run_id: str) -> set[str]:
    query = select(frontier.c.part).where(frontier.c.run_id == run_id).distinct()
    return {row.part for row in database.rows(query) if row.part}
