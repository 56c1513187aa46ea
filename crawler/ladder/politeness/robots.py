"""What one robots.txt means for us (RFC 9309)."""

from dataclasses import dataclass

from protego import Protego
from w3lib.encoding import html_to_unicode

from crawler import limits
from crawler.ladder.tiers import Reason


@dataclass(frozen=True, slots=True)
class Robots:
    """With no arguments, the rules of a site that has no robots.txt."""

    parser: Protego | None = None
    agent: str = ""
    crawl_delay: float = 0.0
    refuses_all: Reason | None = None

    def refusal(self, url: str) -> Reason | None:
        if self.refuses_all or not self.parser or self.parser.can_fetch(url, self.agent):
            return self.refuses_all
        return Reason.ROBOTS_DISALLOWED


def read_robots(status: int, body: bytes, agent: str) -> Robots:
    """The rules that follow from the last response to a request for robots.txt (§2.3.1)."""
    if status >= 500 or status == 429:
        return Robots(refuses_all=Reason.ROBOTS_UNREACHABLE)
    if status >= 300:
        return Robots()
    parser = Protego.parse(_text(body))
    delay = parser.crawl_delay(agent) or 0.0
    if delay > limits.CRAWL_DELAY_SECONDS:
        return Robots(crawl_delay=delay, refuses_all=Reason.ROBOTS_DISALLOWED)
    return Robots(parser, agent, delay)


def _text(body: bytes) -> str:
    kept = body[: limits.ROBOTS_BYTES]
    # UTF-8 (§2.3), unless a byte order mark says otherwise. Some servers cut the mark short.
    text = html_to_unicode("charset=utf-8", kept)[1].lstrip("\ufffd")
    if len(kept) == len(body):
        return text
    # A rule cut in half would match more than it was meant to.
    return text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
