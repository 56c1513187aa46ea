"""Holding a host that stops serving pages, probing it, and pausing the run if it stays away."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from itertools import cycle
from time import monotonic
from typing import cast

from more_itertools import map_reduce
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler import limits
from crawler.clock import now
from crawler.items import Page
from crawler.ladder.outcome import PATIENCE, PROBE, Durur, attempt_failed
from crawler.ladder.politeness.addresses import origin_of
from crawler.ladder.politeness.backoff import (
    FEW_URLS,
    Streak,
    may_be_outage,
    probe_times,
    retry_after,
)
from crawler.ladder.politeness.downloader import PacedDownloader
from crawler.run import stop_rules
from crawler.run.run import Run
from crawler.store.tasks import Kind, Task

logger = logging.getLogger(__name__)

ASKED_FOR = "tiercrawl_asked_for"  # in `Request.meta`: the URL, before any redirect
_PROBED_PAGES = 3  # in turn, as one of them may have broken by itself
_SAMPLED_PAGES = 300  # of earlier runs, so that each large host has some among them
_BRIEF_OUTAGE = 3  # pages in a row: too few to hold the host, and enough for one more try
_MOST_OUTAGES = 3  # that one page is tried again after, or a flapping site would never end


@dataclass
class _Host:
    origin: str
    worked: deque[str] = field(default_factory=lambda: deque(maxlen=_PROBED_PAGES))
    remembered: bool = False  # `worked` is from earlier runs, as this one was served no page
    streak: Streak | None = None
    large: bool | None = None  # whether many URLs were left when the streak began
    failed: list[Page] = field(default_factory=list)  # in this streak, and not yet recorded
    asking: set[str] = field(default_factory=set)  # its URLs that ask us to wait beyond patience
    hold: asyncio.Task[None] | None = None
    recovered: bool = False  # from an outage, whose last failures may still be on their way
    shopify: bool = False


class Outages:
    """Keeps back a failure that may belong to an outage, until its streak ends.

    The failure then joins `due`, as a page to record or as a task to request again.
    """

    def __init__(
        self, crawler: Crawler, run: Run, on_due: Callable[[], None], stop: Callable[..., None]
    ) -> None:
        self.due: list[Task | Page] = []
        self._crawler = crawler
        self._run = run
        self._on_due = on_due
        self._stop = stop
        self._patience = crawler.settings.getfloat("TIERCRAWL_OUTAGE_WAIT")
        self._hosts: dict[str, _Host] = {}
        self._failing: dict[str, _Host] = {}
        self._retried = Counter[int]()
        crawler.signals.connect(self._attempt_failed, attempt_failed)

    @property
    def holding(self) -> bool:
        return any(host.hold for host in self._failing.values())

    @property
    def undecided(self) -> int:
        """Return how many kept pages only further requests can decide on."""
        return sum(len(host.failed) for host in self._failing.values() if not host.hold)

    def holds(self, url: str) -> bool:
        return bool(self._failing) and self._host(url).hold is not None

    def served(self, task: Task, response: Response) -> None:
        host = self._host(task.url)
        if host.remembered or not host.worked:
            host.shopify |= stop_rules.is_shopify(response)
        if task.kind.staged:
            host.worked.appendleft(task.url)
            host.remembered = False
        if not host.hold:
            self._end_streak(host)

    def keeps(self, page: Page, reason: str) -> bool:
        """Keep back a page that no tier could fetch, if it may be an outage. Return True if so."""
        host = self._host(page.task.url)
        if not may_be_outage(reason):
            return False
        self._advise(host, reason)
        streak = self._streak(host)
        if not (host.hold or host.asking or (host.worked and self._is_large(host))):
            host.large = None  # the page's old links, or the next phase, may yet add URLs
            return False
        host.failed.append(page)
        if streak.failures < len(host.failed):  # a refusal by robots.txt or DNS makes no attempt
            streak.add(reason, monotonic())
        if streak.is_outage(monotonic()) and self._is_large(host):
            self._hold(host, streak)
        self._on_due()
        return True

    def settle(self) -> None:
        """End the streaks of hosts that are not held. Call it when no request is out."""
        for host in [host for host in self._failing.values() if host.failed and not host.hold]:
            self._end_streak(host)

    def abandon(self) -> list[int]:
        """End every streak, and return the ids of the kept tasks, which stay to be fetched."""
        for host in list(self._failing.values()):
            if host.hold:
                host.hold.cancel()
            self._end_streak(host)
        due, self.due = self.due, []
        return [(each.task if isinstance(each, Page) else each).id for each in due]

    def close(self) -> None:
        self._crawler.signals.disconnect(self._attempt_failed, attempt_failed)
        self.abandon()

    def _host(self, url: str) -> _Host:
        origin = str(origin_of(url))
        return self._hosts.get(origin) or self._hosts.setdefault(origin, _Host(origin))

    def _streak(self, host: _Host) -> Streak:
        if host.streak is None:
            host.streak, self._failing[host.origin] = Streak(monotonic()), host
            run = self._run
            if not host.worked and (run.following or run.state.notes.starts > 1):
                host.worked += run.frontier.last_served(host.origin, _PROBED_PAGES)
            if not host.worked:
                host.worked += self._served_earlier.get(host.origin, ())
                host.remembered = bool(host.worked)
        return host.streak

    @cached_property
    def _served_earlier(self) -> dict[str, list[str]]:
        """Return a sample of the pages that earlier runs were served, by origin.

        The sample is random, so that one closed section cannot stop every run.
        """
        sample = self._run.site.observations.served_sample(_SAMPLED_PAGES)
        return map_reduce(sample, lambda url: str(origin_of(url)))

    def _is_large(self, host: _Host) -> bool:
        if host.large is None:
            host.large = self._run.frontier.has_more_left(host.origin, FEW_URLS)
        return host.large

    def _end_streak(self, host: _Host, tries: int = 0) -> None:
        """Release the host's failed pages, requesting each again up to `tries` times in all."""
        if self._failing.pop(host.origin, None):
            tries = tries or int(host.recovered or len(host.failed) >= _BRIEF_OUTAGE)
            for page in host.failed:
                again = self._retried[page.task.id] < tries
                self._retried[page.task.id] += again
                self.due.append(page.task if again else page)
            host.streak, host.large, host.hold, host.failed = None, None, None, []
            host.asking.clear()
            self._on_due()

    def _attempt_failed(self, request: Request, reason: str, response: Response | None) -> None:
        if not (may_be_outage(reason) and (url := request.meta.get(ASKED_FOR))):
            return
        host, asked = self._host(url), 0.0
        if response is not None:
            host.shopify |= stop_rules.is_shopify(response)
            # A page that always asks for an hour would otherwise pause the run each time.
            if url not in self._run.state.notes.asked_to_wait or host.hold:
                asked = retry_after(response.headers.get("Retry-After"), most=limits.PAUSE_SECONDS)
        try:
            (streak := self._streak(host)).add(reason, monotonic(), asked)
            if asked > max(self._patience, limits.RETRY_AFTER_SECONDS):
                host.asking.add(url)
                # A gate is never resumed, so one such page would stop it every time.
                one_suffices = not self._run.project.is_gate and self._is_large(host)
                if one_suffices or len(host.asking) >= _BRIEF_OUTAGE:
                    self._run.state.notes.asked_to_wait.extend(host.asking)
                    self._pause(host, streak)
                return
            long = asked > limits.RETRY_AFTER_SECONDS
            if (long or (host.worked and streak.is_outage(monotonic()))) and self._is_large(host):
                self._hold(host, streak)
        except Exception as error:  # a signal would only log it
            self._stop(error)

    def _hold(self, host: _Host, streak: Streak) -> None:
        if host.asking and not host.hold:  # for longer than we wait
            self._pause(host, streak)
        else:
            host.hold = host.hold or asyncio.create_task(self._wait_for(host, streak))

    async def _wait_for(self, host: _Host, streak: Streak) -> None:
        began, pages = monotonic(), cycle([*host.worked] or [f"{host.origin}/"])
        downloader = cast(PacedDownloader, self._crawler.engine.downloader)
        spacing, asked_at = downloader.spacing(Request(host.origin)), began
        if (wait := streak.not_before - began) > 1:
            logger.warning("%s asks us to wait %.0f seconds (Retry-After).", host.origin, wait)
        for probes, at in enumerate(probe_times(self._patience)):
            start = max(began + at, asked_at + spacing, streak.not_before)
            if probes and max(streak.not_before, asked_at) > began + self._patience:
                break
            await asyncio.sleep(start - monotonic())
            asked_at = monotonic()
            if await self._answers(next(pages), streak):
                if probes:
                    logger.info("%s answers again.", host.origin)
                host.recovered = True
                self._end_streak(host, _MOST_OUTAGES if probes else 1)
                return
            if not probes:
                logger.warning(
                    "%s has stopped serving pages (%s). Waiting up to %g seconds for it.",
                    host.origin,
                    streak.reason,
                    self._patience,
                )
        self._pause(host, streak)

    async def _answers(self, url: str, streak: Streak) -> bool:
        # In a slot of its own, since the host's is full of requests that wait for the answer.
        meta = {ASKED_FOR: url, "download_slot": f"probe {origin_of(url)}", PATIENCE: 0}
        try:
            async with asyncio.timeout(limits.STALL_SECONDS):  # the watchdog allows a hold
                await self._crawler.engine.download_async(
                    Request(url, meta=meta | {PROBE: True, "dont_cache": True})
                )
        except Durur as durur:
            streak.reason = durur.attempts[-1].reason
            return not may_be_outage(streak.reason)
        except Exception:  # from another's middleware, or the timeout
            logger.debug("Could not probe %s", url, exc_info=True)
            return False
        return True

    def _pause(self, host: _Host, streak: Streak) -> None:
        self._advise(host, streak.reason)
        wait = streak.not_before - monotonic()
        until = now() + timedelta(seconds=wait) if wait > 1 else None
        run, origin, reason = self._run, host.origin, streak.reason
        leading = not run.following
        if run.project.is_temporary:  # which nothing can resume
            self._stop(stop_rules.abandoned_site(origin, reason))
            return
        if until or not (leading and host.remembered):
            rerun = run.state.rerun_verb if leading else None
            self._stop(stop_rules.unavailable_site(origin, reason, until, rerun))
            return
        # Resuming would not ask again for the sitemaps and start pages that have failed.
        sitemaps_asked, _ = run.frontier.spent(Kind.SITEMAP)
        resumable = bool(run.frontier.tally().ok) or not sitemaps_asked
        resumable &= not run.project.is_gate
        remedies = stop_rules.remedies_of(self._crawler)
        self._stop(stop_rules.closed_site(origin, reason, remedies=remedies, resumable=resumable))

    def _advise(self, host: _Host, reason: str) -> None:
        if host.shopify and reason == "http_429":
            self._run.notice(stop_rules.SHOPIFY_ADVICE)
