"""Answering requests from the inbox, for work on selectors and parsers."""

from collections.abc import Sequence
from datetime import timedelta

from crawler.clock import now, timestamp
from crawler.run.run import Run
from crawler.store.tasks import Task


def read_cache(run: Run, tasks: Sequence[Task]) -> None:
    config = run.project.config
    if config.cache == "off":
        return
    oldest = timestamp(now() - timedelta(seconds=config.cache_ttl))
    for task, copy in zip(tasks, run.store.cache.lookup(tasks), strict=True):
        wanted = task.outcome is None and copy and copy.outcome.fetched_at >= oldest
        if copy and wanted and run.holds(copy.location):
            task.reuse(copy)
            task.context["cached"] = True


def write_cache(run: Run) -> None:
    if run.project.config.cache == "read-write":
        run.store.cache.keep(t for t in run.frontier.tasks() if "stood_in" not in t.context)
