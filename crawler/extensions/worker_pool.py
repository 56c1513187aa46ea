"""Further workers on this machine, for a run that one core cannot keep up with."""

import json
import logging
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic, process_time

import psutil
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES

from crawler import processes
from crawler.config.spider_table import SPIDER_TABLE
from crawler.run.joining import PARENT
from crawler.run.scrapy_settings import has_item_consumers
from crawler.spiders.base import SourceSpider
from crawler.store.dialects import LEASE_SECONDS
from crawler.store.tasks import Kind

logger = logging.getLogger(__name__)

# A setting: the command line is all that configures this crawl.
MAY_START_WORKERS = "TIERCRAWL_MAY_START_WORKERS"
# A second worker costs seconds to start and as much memory again. It pays only while this
# process is busy, and has much more to do.
BUSY_SHARE = 0.7
WORTH_SECONDS, WORTH_PAGES = 6, 1000
PACED_SECONDS = 0.05  # with such a delay, it is the site's pace that limits a crawl
_EXIT_SECONDS = 2


class WorkerPool:
    def __init__(self, crawler: Crawler, spider: SourceSpider) -> None:
        self._crawler = crawler
        self._spider = spider
        self._started: list[processes.Process] = []
        self._ran_at: dict[int, float] = {}
        self._last = (monotonic(), process_time(), 0)
        settings = crawler.settings
        joinable = spider.name in SPIDER_TABLE and "join" in spider.scope.options
        able = joinable and settings.getbool(MAY_START_WORKERS) and not has_item_consumers(settings)
        self._concurrency = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        fetches = spider.run.state.fetches
        self._paced = fetches and settings.getfloat("DOWNLOAD_DELAY") >= PACED_SECONDS
        wanted = spider.config.workers or min(os.cpu_count() or 1, 2)
        self._workers = min(wanted, self._concurrency) if able and not spider.run.following else 1

    def consider(self, pages_done: int) -> None:
        """Start further workers if they would help. Call it now and then."""
        if (
            self._workers > 1
            and not self._started
            and (self._spider.config.workers or self._is_worth_starting(pages_done))
        ):
            self._start()

    def kill_frozen(self) -> None:
        """Kill workers that have long been stopped.

        Call it from another thread, since a frozen worker may hold the lock that this one waits
        for.
        """
        for worker in self._started:
            with suppress(psutil.Error):
                if all(p.status() != psutil.STATUS_STOPPED for p in processes.family(worker)):
                    self._ran_at[worker.pid] = monotonic()
                elif monotonic() - self._ran_at.setdefault(worker.pid, monotonic()) > LEASE_SECONDS:
                    processes.kill(worker)

    def stop(self) -> None:
        for worker in self._started:
            processes.interrupt(worker)

    def wait(self) -> None:
        for worker in self._started:
            processes.wait_or_kill(worker, _EXIT_SECONDS)

    def _is_worth_starting(self, pages_done: int) -> bool:
        now = (monotonic(), process_time(), pages_done)
        seconds, busy, pages = (new - old for new, old in zip(now, self._last, strict=True))
        self._last = now
        if self._paced or not pages or busy < BUSY_SHARE * seconds:
            return False
        left = self._spider.most_pages - pages_done
        waiting = min(left, self._spider.run.frontier.waiting([Kind.PAGE]))
        return waiting >= WORTH_PAGES and waiting * seconds / pages > WORTH_SECONDS

    def _start(self) -> None:
        """Start the workers, dividing each host's concurrency so that the site sees no more."""
        settings, project, name = self._crawler.settings, self._spider.project, self._spider.name
        share = self._concurrency // self._workers
        downloader = self._crawler.engine.downloader
        downloader.domain_concurrency = own = self._concurrency - share * (self._workers - 1)
        for slot in downloader.slots.values():
            slot.concurrency = min(slot.concurrency, own)
        typed = {
            key: _as_typed(settings[key])
            for key in settings
            if settings.getpriority(key) == SETTINGS_PRIORITIES["cmdline"]
            and not str(key).startswith("LOG_")
        }
        typed |= {"CONCURRENT_REQUESTS_PER_DOMAIN": str(share)}
        words = SPIDER_TABLE[name].words(name, project.slug)
        command = processes.python("crawler.cli", *words, "-a", "join=true")
        command += [f"--set={key}={value}" for key, value in typed.items()] + ["--nolog"]
        environment = os.environ | {
            PARENT: str(os.getpid()),
            "PYTHONPATH": os.pathsep.join(sys.path),
            "TIERCRAWL_WORKSPACE": str(project.folder.root.parent.parent),
        }
        logger.info("Sharing the work among %d processes.", self._workers)
        self._started = [
            processes.start(command, env=environment) for _ in range(self._workers - 1)
        ]


def _as_typed(value: object) -> str:
    return json.dumps(dict(value)) if isinstance(value, Mapping) else str(value)
