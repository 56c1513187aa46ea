"""Whether to try again on the same tier, by Scrapy's own settings, meta keys, log and stats."""

from dataclasses import replace

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import Response
from scrapy.utils.response import response_status_message

from crawler.ladder.climb import Climb, tier_of
from crawler.ladder.escalation import NOT_YET, Step, step_after
from crawler.ladder.outcome import PATIENCE
from crawler.ladder.tiers import http_reason


class Retries:
    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._crawler = crawler
        self._enabled = settings.getbool("RETRY_ENABLED")
        self._times = settings.getint("TIERCRAWL_RETRIES")
        self._codes = None
        if settings.getpriority("RETRY_HTTP_CODES"):
            self._codes = {http_reason(int(code)) for code in settings.getlist("RETRY_HTTP_CODES")}

    def again(
        self, request: Request, reason: str, cause: Response | Exception, *, last_tier: bool
    ) -> Request | None:
        meta, climb, spider = request.meta, Climb.of(request), self._crawler.spider
        if reason in NOT_YET and PATIENCE in meta:
            times = meta[PATIENCE]
        elif not self._enabled or meta.get("dont_retry") or not self._covers(reason):
            return None
        elif (times := meta.get("max_retry_times")) is None:
            times = self._times
        allowed = climb.retries < times
        if not (spider and (allowed or last_tier)):
            return None
        retry = get_retry_request(
            request,
            spider=spider,
            reason=response_status_message(cause.status) if isinstance(cause, Response) else cause,
            # Scrapy counts over all tiers, and we count on each.
            max_retry_times=meta.get("retry_times", 0) + allowed,
            priority_adjust=0,
            give_up_log_level=meta.get("give_up_log_level"),
        )
        return retry and replace(climb, retries=climb.retries + 1).restart(retry, tier_of(request))

    def _covers(self, reason: str) -> bool:
        if self._codes is not None and reason.startswith("http_"):
            return reason in self._codes
        return step_after(reason) in (Step.RETRY, Step.RETRY_THEN_CLIMB)
