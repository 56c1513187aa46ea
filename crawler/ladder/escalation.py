"""Whether a response is the content, and what to do next if it is not."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from cssselect import SelectorError
from lxml import etree
from parsel import css2xpath

from crawler.errors import BadInput
from crawler.ladder.block_detection import detect_block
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
    http_reason(202): Step.RETRY,  # a failure only for a request with patience
    Reason.CONNECTION_ERROR: Step.RETRY,
}
TURNED_AWAY = frozenset({Reason.CHALLENGE, http_reason(403), http_reason(429)})
NOT_YET = frozenset({http_reason(202), http_reason(429)})
GONE = frozenset({404, 410})
NO_CONTENT = frozenset({204, 205})

_PSEUDO_ELEMENT = re.compile(r"::(?:text|attr\([^)]*\))")


def step_after(reason: str) -> Step:
    return STEPS.get(reason, Step.RETRY if reason.startswith("http_5") else Step.STOP)


def fault(
    document: Document,
    status: int,
    headers: Mapping[str, str],
    tier: Tier,
    *,
    asked: str,
    raw: bool,
) -> str | None:
    """Why this response is not the content, or None if it is."""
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
