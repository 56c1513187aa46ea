"""Every URL that `site` has found, and what lets the next crawl skip it."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from more_itertools import chunked, map_reduce
from sqlalchemy import bindparam, select, update

from crawler.store.contexts import PageContext
from crawler.store.copies import copy_from, copy_of
from crawler.store.database import BATCH, Database, url_key
from crawler.store.runs import RunState
from crawler.store.tables import sitemap_log
from crawler.store.tasks import Copy, Task

c = sitemap_log.c


class Logged(NamedTuple):
    url: str
    lastmod: str | None
    copy: Copy | None  # None while the page is inactive, so that its return is a real fetch
    derived: bytes | None


class SitemapLog:
    def __init__(self, database: Database, project: str, source: str) -> None:
        self._database = database
        self._key = {"project": project, "source": source}
        self._ours = (c.project == project) & (c.source == source)

    def lookup(self, urls: Iterable[str]) -> dict[str, Logged]:
        wanted = c.url_key.in_([url_key(url) for url in urls])
        query = select(c.url, c.lastmod, c.copy, c.derived, c.is_active).where(self._ours, wanted)
        return {
            url: Logged(url, lastmod, copy_from(copy) if is_active else None, derived)
            for url, lastmod, copy, derived, is_active in self._database.rows(query)
        }

    def active_urls(self) -> Iterator[str]:
        query = select(c.url_key, c.url).where(self._ours, c.is_active)
        return (url for _, url in self._database.stream(query, c.url_key))

    def record(self, tasks: Iterable[Task], run: RunState) -> None:
        """Log the tasks' URLs. A lastmod is stored only with the response that it describes."""
        for batch in chunked(tasks, BATCH):
            by_columns = map_reduce((self._row(task, run) for task in batch), frozenset)
            for rows in by_columns.values():
                self._database.upsert(
                    sitemap_log, rows, keeping=["first_seen_at"], unless_newer="run_number"
                )

    def deactivate(self, urls: Iterable[str], run: RunState) -> None:
        one = update(sitemap_log).where(self._ours, c.url_key == bindparam("key"))
        statement = one.where(c.run_number < run.number).values(is_active=False)
        self._database.execute_many(statement, [{"key": url_key(url)} for url in urls])

    def _row(self, task: Task, run: RunState) -> dict[str, Any]:
        context = task.context_as(PageContext)
        row: dict[str, Any] = {
            **self._key,
            "url_key": url_key(task.url),
            "url": task.url,
            "first_seen_at": run.started_at,
            "last_seen_at": run.started_at,
            "run_number": run.number,
            "is_active": True,
            "reason": context.reason,
        }
        if task.location and not context.damaged:
            copy = copy_of(task) if context.stood_in is None else None
            row |= {"lastmod": context.lastmod, "copy": copy}
            return row | {"derived": task.derived} if task.derived else row
        if context.damaged or (task.outcome and task.outcome.gone):
            return row | {"lastmod": None, "copy": None, "derived": None}
        return row
