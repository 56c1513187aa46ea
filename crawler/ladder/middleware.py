"""The ladder: admit a request, judge what comes back, then accept, retry, climb or give up."""

import asyncio
import logging
from dataclasses import replace
from functools import cached_property
from typing import Self, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Response

from crawler.discovery.actions import acts
from crawler.ladder import escalation, outcome
from crawler.ladder.climb import Climb, document_of, give_up, give_up_on, reason_for, tier_of
from crawler.ladder.cookies import Clearances, Cookies
from crawler.ladder.escalation import Retries, Step, failure_reason
from crawler.ladder.interstitials import led_to_sign_in
from crawler.ladder.outcome import CLIMB, ROBOTS_FILE, Durur, Fetched, TierFailed, plain_headers
from crawler.ladder.politeness.addresses import origin_of
from crawler.ladder.politeness.backoff import backoff
from crawler.ladder.politeness.downloader import PacedDownloader
from crawler.ladder.politeness.url_policy import UrlPolicy
from crawler.ladder.redirects import Redirects
from crawler.ladder.tiers import Attempt, Reason, Tier, http_reason
from crawler.markup.document import Document

logger = logging.getLogger(__name__)

TIERS = list(Tier)


class LadderMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._crawler = crawler
        self._policy = UrlPolicy.of(crawler)
        self._clearances = Clearances()
        self._min_tier = Tier(settings["TIERCRAWL_MIN_TIER"])
        self._max_tier = Tier(settings["TIERCRAWL_MAX_TIER"])
        self._requirements = escalation.read_requirements(
            settings.getdictorlist("TIERCRAWL_REQUIRE")
        )
        self._retries = Retries(crawler)
        self._backoff = settings.getfloat("TIERCRAWL_BACKOFF")
        self._proxy = settings["TIERCRAWL_PROXY"]
        self._names_start_requests = settings.getbool("TIERCRAWL_NAME_START_REQUESTS")
        # Only Scrapy's shell has an engine without a crawl, and its user types every request.
        self._in_shell = not crawler.crawling

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        meta, url = request.meta, request.url
        meta.pop(outcome.FAILED, None)  # a project's middleware has asked again
        typed = self._in_shell and CLIMB not in meta and ROBOTS_FILE not in meta
        if typed or (self._names_start_requests and _is_start_request(request)):
            self._policy.name(url)
        page = not (meta.get(outcome.NO_ROBOTS) or ROBOTS_FILE in meta)
        if page and self._min_tier is not Tier.GET:
            self._start_on_min_tier(request)
        if meta.get(outcome.NO_ACTIONS) and acts(url):
            raise give_up(request, Reason.ACTION_LINK)
        if refusal := await self._policy.refusal(url, page=page):
            raise give_up(request, refusal)
        if page and (delay := await self._policy.crawl_delay(url)):
            self._downloader.set_crawl_delay(request, delay)
        if self._proxy:
            meta.setdefault("proxy", self._proxy)
        if self._clearances.passes:
            meta[outcome.PASS] = self._clearances.passes.get(_host(url))
        if tier_of(request) is not Tier.GET:
            self._prepare_for_browser(request)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if ROBOTS_FILE in request.meta:
            return response
        tier, status = tier_of(request), response.status
        headers = plain_headers(response)
        document = document_of(response, tier, headers)
        if status >= 300 and self._expects(request, status):
            return self._accept(request, response, document)

        raw = bool(request.meta.get(outcome.RAW)) or request.method == "HEAD"
        reason = failure_reason(document, status, headers, tier, asked=_asked(request), raw=raw)
        if status == 202 and outcome.PATIENCE in request.meta:
            reason = reason or http_reason(status)
        if reason not in escalation.BLOCKED:
            self._share_clearance(request, response)
        if reason != Reason.CHALLENGE:
            if status == 429 or status >= 500:
                self._downloader.slow_down(request)
            elif status < 300 and not raw:
                return await self._judge_content(request, response, document, reason)
        if reason:
            return await self._next_try(request, reason, response) or response
        return self._accept(request, response, document)

    async def process_exception(
        self, request: Request, exception: Exception
    ) -> Request | Response | None:
        if isinstance(exception, Durur | StopDownload) or ROBOTS_FILE in request.meta:
            return None
        logger.debug("%s failed on %s: %r", request, tier_of(request), exception)
        reason = exception.reason if isinstance(exception, TierFailed) else reason_for(exception)
        return await self._next_try(request, reason, exception)

    async def _judge_content(
        self, request: Request, response: Response, document: Document, reason: str | None
    ) -> Request | Response:
        """Accept a 2xx response, unless it is a meta refresh, a wall or an incomplete page."""
        if not (reason or document.is_html):  # a browser would find no more in a file
            return self._accept(request, response, document)
        redirects = self._redirects if tier_of(request) is Tier.GET else None
        if redirects and (onward := redirects.refresh(request, response, document)):
            return onward
        required = self._required(request, response.url)
        # The user's rules know the content better than our signs of what replaces it.
        if required and reason in (None, Reason.MISSING_CONTENT):
            if all(rule.is_met(document) for rule in required):
                return self._accept(request, response, document)
            reason = Reason.MISSING_CONTENT
        if request.meta.get(outcome.NO_SIGN_IN) and led_to_sign_in(document, _asked(request)):
            # No browser gets further, and the host is not failing.
            durur = give_up_on(request, Reason.MISSING_CONTENT, response)
            request.meta[outcome.FAILED], durur.led_to_sign_in = durur, True
            return response
        if reason:
            return await self._next_try(request, reason, response) or response
        return self._accept(request, response, document)

    def _accept(self, request: Request, response: Response, document: Document) -> Response:
        meta, tier = request.meta, tier_of(request)
        climb: Climb | None = meta.pop(CLIMB, None)
        meta.pop(outcome.FAILED, None)
        if climb:
            request.dont_filter = climb.dont_filter
        if response.status == 304:
            meta["handle_httpstatus_list"] = [304]  # or HttpErrorMiddleware would turn it away
        attempts = climb.attempts if climb else ()
        meta[outcome.FETCHED] = Fetched(tier, attempts, document, meta.get("redirect_urls", ()))
        self._downloader.speed_up(request)
        self._count(f"ok/{tier}")
        return response

    async def _next_try(
        self, request: Request, reason: str, cause: Response | Exception
    ) -> Request | Response | None:
        """Return a retry or an escalation, or None to let `cause` go on to `FailureMiddleware`."""
        tier, climb, step = tier_of(request), Climb.of(request), escalation.step_after(reason)
        answer = cause if isinstance(cause, Response) else None
        self._crawler.signals.send_catch_log(
            outcome.attempt_failed, request=request, reason=reason, response=answer
        )
        higher = None if step in (Step.STOP, Step.RETRY) else self._tier_above(request, climb)
        if retry := self._retries.again(request, reason, cause, last_tier=higher is None):
            self._count(f"retried/{reason}")
            with self._downloader.not_counted():
                await asyncio.sleep(backoff(self._backoff, climb.retries))
            return retry

        if higher is None:
            durur = give_up_on(request, reason, answer) if answer else give_up(request, reason)
            request.meta[outcome.FAILED] = durur
            return None
        if tier is not Tier.GET or step is Step.CLIMB:
            return self._escalate(request, climb, reason, higher)
        climb = replace(climb, blocked=True)
        cannot_wait = climb.tried_clearance or outcome.PROBE in request.meta
        if step is Step.CLEAR and self._cookies and not cannot_wait:
            return await self._solve_or_wait(request, climb, reason, higher)
        return self._escalate(request, climb, reason, higher)

    async def _solve_or_wait(
        self, request: Request, climb: Climb, reason: str, higher: Tier
    ) -> Request | Response:
        """Try `get` again with another request's clearance, or climb to earn the host's."""
        host, sent = _host(request.url), request.meta.get(outcome.PASS)
        with self._downloader.not_counted():
            await self._clearances.wait(host, sent)
        if self._clearances.has_newer(host, sent):
            self._count("clearance/reused")
            return replace(climb, tried_clearance=True).restart(request, Tier.GET)
        escalated = self._escalate(request, climb, reason, higher)
        if not self._clearances.wants_solver(host):
            return escalated
        # The solver skips the scheduler, where it could be stuck behind those who wait for it.
        with self._clearances.solving(host), self._downloader.not_counted():
            return await self._crawler.engine.download_async(escalated)

    def _escalate(self, request: Request, climb: Climb, reason: str, higher: Tier) -> Request:
        tier = tier_of(request)
        self._count(f"escalated/{tier}/{reason}")
        logger.debug("%s climbs to %s after %s=%s", request, higher, tier, reason)
        return climb.after(Attempt(tier, str(reason))).restart(request, higher)

    def _start_on_min_tier(self, request: Request) -> None:
        """Start a page on the lowest allowed tier, unless the spider chose a tier for it."""
        meta = request.meta
        if request.method == "GET" and not (meta.get(outcome.RAW) or meta.get(outcome.TIER)):
            own_ceiling = Tier(meta.get(outcome.MAX_TIER) or self._max_tier)
            meta[outcome.TIER] = min(self._min_tier, own_ceiling, key=TIERS.index)

    def _tier_above(self, request: Request, climb: Climb) -> Tier | None:
        if climb.method != "GET":  # a browser can only be sent to an address
            return None
        own_ceiling = Tier(request.meta.get(outcome.MAX_TIER) or self._max_tier)
        ceiling = min(TIERS.index(own_ceiling), TIERS.index(self._max_tier))
        above = TIERS.index(tier_of(request)) + 1
        return TIERS[above] if above <= ceiling else None

    def _prepare_for_browser(self, request: Request) -> None:
        meta = request.meta
        meta["dont_cache"] = True  # the cache cannot tell one tier's answer from another's
        meta["autothrottle_dont_adjust_delay"] = True  # rendering time is ours, not the server's
        if not meta.get(outcome.RAW):
            selectors = [rule.css for rule in self._required(request, request.url)]
            meta[outcome.WAIT_FOR] = [*dict.fromkeys([*meta.get(outcome.WAIT_FOR, ()), *selectors])]

    def _required(self, request: Request, final_url: str) -> list[escalation.Requirement]:
        """Return the requirements that match the URL asked for, or the one that it led to."""
        urls = (_asked(request), final_url)
        return [rule for rule in self._requirements if any(map(rule.match.search, urls))]

    def _share_clearance(self, request: Request, response: Response) -> None:
        """Pass a browser's clearance back to `get` once the site lets us in, if only to a 404."""
        climb: Climb | None = request.meta.get(CLIMB)
        if climb and climb.tried_clearance and tier_of(request) is Tier.GET:
            self._clearances.confirm(_host(request.url))
        clearance = request.meta.pop(outcome.CLEARANCE, None)
        if not (clearance and self._cookies) or request.meta.get("dont_merge_cookies"):
            return
        past_a_block = bool(climb and climb.blocked)
        reasons = {attempt.reason for attempt in climb.attempts} if climb else set()
        blocked, jar = bool(reasons & escalation.BLOCKED), request.meta.get("cookiejar")
        for host in {_host(request.url), _host(response.url)}:
            if self._cookies.adopt(clearance, host, jar, blocked=blocked):
                self._clearances.grant(host, clearance.user_agent, past_a_block=past_a_block)

    def _expects(self, request: Request, status: int) -> bool:
        """Return True if the spider asked to see this status."""
        if status == 304:
            return "If-None-Match" in request.headers or "If-Modified-Since" in request.headers
        listed = getattr(self._crawler.spider, "handle_httpstatus_list", ())
        return status in request.meta.get("handle_httpstatus_list", listed)

    def _count(self, name: str) -> None:
        self._crawler.stats.inc_value(f"tiercrawl/{name}")

    @cached_property
    def _downloader(self) -> PacedDownloader:
        return cast(PacedDownloader, self._crawler.engine.downloader)

    @cached_property
    def _redirects(self) -> Redirects | None:
        return self._crawler.get_downloader_middleware(Redirects)

    @cached_property
    def _cookies(self) -> Cookies | None:
        return self._crawler.get_downloader_middleware(Cookies)


def _is_start_request(request: Request) -> bool:
    """Return True for a start request. Redirects and copies of `meta` inherit Scrapy's mark too."""
    meta = request.meta
    return bool(meta.get("is_start_request")) and CLIMB not in meta and not meta.get("depth")


def _asked(request: Request) -> str:
    """Return the URL before any redirect."""
    climb: Climb | None = request.meta.get(CLIMB)
    return climb.url if climb else request.url


def _host(url: str) -> str:
    origin = origin_of(url)
    return origin.host if origin else ""
