"""Deciding whether a response is the content, and whether to retry, climb or stop if it is not."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from cssselect import SelectorError
from lxml import etree
from parsel import css2xpath
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import Response
from scrapy.utils.response import response_status_message

from crawler.errors import BadInput
from crawler.ladder.block_detection import detect_block
from crawler.ladder.climb import Climb, tier_of
from crawler.ladder.outcome import PATIENCE
from crawler.ladder.tiers import Reason, Tier, http_reason
from crawler.markup.document import Document


class Step(Enum):
    STOP = auto()
    RETRY = auto()  # and stop if it persists
    RETRY_THEN_CLIMB = auto()
    CLIMB = auto()
    CLEAR = auto()  # climb, but one browser's clearance may serve the whole host


# A reason that is not listed stops the climb, except that any 5xx is retried.
STEPS: Mapping[str, Step] = {
    Reason.CHALLENGE: Step.CLEAR,
    http_reason(403): Step.CLEAR,
    Reason.JS_SHELL: Step.CLIMB,
    Reason.EMPTY_BODY: Step.CLIMB,
    Reason.MISSING_CONTENT: Step.CLIMB,
    Reason.TIMEOUT: Step.CLIMB,
    Reason.BROWSER_ERROR: Step.CLIMB,
    Reason.BROWSER_UNAVAILABLE: Step.CLIMB,
    http_reason(429): Step.RETRY_THEN_CLIMB,
    http_reason(408): Step.RETRY,
    http_reason(202): Step.RETRY,  # a failure only if the request has `PATIENCE`
    Reason.CONNECTION_ERROR: Step.RETRY,
}
BLOCKED = frozenset({Reason.CHALLENGE, http_reason(403), http_reason(429)})
ASK_AGAIN = frozenset({http_reason(202), http_reason(429)})
GONE = frozenset({404, 410})
NO_CONTENT = frozenset({204, 205})

_PSEUDO_ELEMENT = re.compile(r"::(?:text|attr\([^)]*\))")


def step_after(reason: str) -> Step:
    return STEPS.get(reason, Step.RETRY if reason.startswith("http_5") else Step.STOP)


def failure_reason(
    document: Document,
    status: int,
    headers: Mapping[str, str],
    tier: Tier,
    *,
    asked: str,
    raw: bool,
) -> str | None:
    """Return why this response is not the content, or None if it is."""
    if status in GONE or (status == 403 and tier is Tier.GET):
        return http_reason(status)
    found = detect_block(document, status, headers, asked)
    if found is Reason.CHALLENGE:
        return found
    if not 200 <= status < 300 or (status in NO_CONTENT and not raw):
        return http_reason(status)
    return None if raw else found


@dataclass(frozen=True, slots=True)
class Requirement:
    """Pages whose URL has `match` are only complete with an element that `css` selects."""

    match: re.Pattern[str]
    css: str
    xpath: etree.XPath

    def is_met(self, document: Document) -> bool:
        return bool(self.xpath(document.tree))


def read_requirements(rules: Iterable[Mapping[str, str]]) -> list[Requirement]:
    requirements = []
    for rule in rules:
        try:
            css = _PSEUDO_ELEMENT.sub("", rule["css"])  # browsers do not know Scrapy's additions
            xpath = etree.XPath(css2xpath(rule["css"]))
            requirements.append(Requirement(re.compile(rule.get("match", "")), css, xpath))
        except (KeyError, TypeError, re.error, SelectorError, etree.XPathError) as error:
            raise BadInput(
                f"The require rule {rule!r} cannot be used ({error}). Give it a regular "
                'expression as "match" and a CSS selector as "css".'
            ) from None
    return requirements


class Retries:
    """Decides on retries on the same tier, by Scrapy's own settings, meta keys, log and stats."""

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
        """Return the request to retry on its tier, or None. Only the last tier logs giving up."""
        meta, climb, spider = request.meta, Climb.of(request), self._crawler.spider
        if reason in ASK_AGAIN and PATIENCE in meta:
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
            max_retry_times=meta.get("retry_times", 0) + (1 if allowed else 0),
            priority_adjust=0,
            give_up_log_level=meta.get("give_up_log_level"),
        )
        return retry and replace(climb, retries=climb.retries + 1).restart(retry, tier_of(request))

    def _covers(self, reason: str) -> bool:
        if self._codes is not None and reason.startswith("http_"):
            return reason in self._codes
        return step_after(reason) in (Step.RETRY, Step.RETRY_THEN_CLIMB)
