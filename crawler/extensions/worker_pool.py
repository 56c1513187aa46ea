"""Further workers on this machine, for a run that one core cannot keep up with."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Mapping
from time import monotonic, process_time

from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES

from crawler.run.job import Job
from crawler.store.tasks import Kind

logger = logging.getLogger(__name__)

# A setting: the command line is all that configures this crawl.
MAY_START_WORKERS = "TIERCRAWL_MAY_START_WORKERS"
PARENT = "TIERCRAWL_PARENT"  # in a hired worker's environment: the process to end with
# A second worker costs seconds to start and as much memory again. It pays only while this
# process is busy, and has much more to do.
BUSY_SHARE = 0.7
WORTH_SECONDS, WORTH_PAGES = 6, 1000
_PARTING_SECONDS = 2


def parent_is_gone() -> bool:
    return os.environ.get(PARENT) not in (None, str(os.getppid()))


class WorkerPool:
    def __init__(self, crawler: Crawler, job: Job) -> None:
        self._crawler = crawler
        self._job = job
        self._hired: list[subprocess.Popen[bytes]] = []
        self._last = (monotonic(), process_time(), 0)
        settings = crawler.settings
        able = (
            job.joinable and settings.getbool(MAY_START_WORKERS) and not settings.getdict("FEEDS")
        )
        self._concurrency = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        wanted = job.config.workers or min(os.cpu_count() or 1, 2)
        self._workers = min(wanted, self._concurrency) if able and not job.run.following else 1

    def consider(self, pages_done: int) -> None:
        """Call now and then."""
        if (
            self._workers > 1
            and not self._hired
            and (self._job.config.workers or self._pays(pages_done))
        ):
            self._hire()

    def dismiss(self) -> None:
        for worker in self._hired:
            worker.terminate()

    def wait(self) -> None:
        for worker in self._hired:
            try:
                worker.wait(_PARTING_SECONDS)
            except subprocess.TimeoutExpired:
                worker.kill()

    def _pays(self, pages_done: int) -> bool:
        now = (monotonic(), process_time(), pages_done)
        seconds, busy, pages = (new - old for new, old in zip(now, self._last, strict=True))
        self._last = now
        if not pages or busy < BUSY_SHARE * seconds:
            return False
        waiting = self._job.run.frontier.waiting([Kind.PAGE])
        return waiting >= WORTH_PAGES and waiting * seconds / pages > WORTH_SECONDS

    def _hire(self) -> None:
        """The workers divide each host's concurrency, so the site sees no more than was allowed."""
        settings, project = self._crawler.settings, self._job.project
        share = self._concurrency // self._workers
        downloader = self._crawler.engine.downloader
        downloader.domain_concurrency = own = self._concurrency - share * (self._workers - 1)
        for slot in downloader.slots.values():
            slot.concurrency = min(slot.concurrency, own)
        typed = {
            name: _as_typed(settings[name])
            for name in settings
            if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"]
            and not str(name).startswith("LOG_")
        }
        typed |= {"CONCURRENT_REQUESTS_PER_DOMAIN": str(share)}
        command = [sys.executable, "-m", "crawler.cli", *self._job.command(), "-a", "join=true"]
        command += [f"--set={name}={value}" for name, value in typed.items()] + ["--nolog"]
        environment = os.environ | {
            PARENT: str(os.getpid()),
            "TIERCRAWL_WORKSPACE": str(project.folder.root.parent.parent),
        }
        logger.info("Sharing the work among %d processes.", self._workers)
        self._hired = [subprocess.Popen(command, env=environment) for _ in range(self._workers - 1)]


def _as_typed(value: object) -> str:
    return json.dumps(dict(value)) if isinstance(value, Mapping) else str(value)
