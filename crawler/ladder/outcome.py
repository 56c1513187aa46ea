"""The ladder's meta keys, signals, results and errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError

from crawler.ladder.tiers import Attempt, Reason, Tier, describe
from crawler.markup.document import Document

# Keys of `Request.meta`.
TIER = "tiercrawl_tier"  # the tier to use; a spider may set it to start above `get`
MAX_TIER = "tiercrawl_max_tier"  # lowers the ceiling for one request
FETCHED = "tiercrawl_fetched"  # set by the ladder on every response that it lets through
RAW = "tiercrawl_raw"  # not a page (a sitemap, an API, a photo): only a challenge is a wall
NO_ROBOTS = "tiercrawl_no_robots"  # a documented API, to which robots.txt does not apply
NO_SIGN_IN = "tiercrawl_no_sign_in"  # its callback fills in no form, so a sign-in form is a wall
NO_ACTIONS = "tiercrawl_no_actions"  # refuse it, and each redirect, if that URL would act
PATIENCE = "tiercrawl_patience"  # how often to repeat it after an API's 202 ("not ready") or 429
WAIT_FOR = "tiercrawl_wait_for"  # CSS selectors for a browser to wait for
RENDER_WAIT = "tiercrawl_render_wait"  # seconds for a browser to leave scripts running, at least
CLEARANCE = "tiercrawl_clearance"  # set by a browser tier: its user agent and cookies
JAR = "tiercrawl_jar"  # the cookies of the request's jar, on their way to a browser
FAILED = "tiercrawl_failed"  # the `Durur` to raise, unless a later middleware has an answer
CLIMB = "tiercrawl_climb"  # the ladder's own record, once a first try was not enough
ROBOTS_FILE = "tiercrawl_robots_file"  # `UrlPolicy` asks for robots.txt, and judges the answer
PASS = "tiercrawl_pass"  # the clearance that a `get` was sent with
DISPLACED = "tiercrawl_displaced"  # headers to put back once the request has been sent
UNSIGNED = "tiercrawl_unsigned"  # it was sent while a password waited for a Basic challenge
WANTED = "tiercrawl_wanted"  # a function: whether the run still waits for the answer
PROBE = "tiercrawl_probe"  # it tests whether an outage has ended, so it must not wait for others
HELD = "tiercrawl_held"  # a function: whether the request must wait for an outage to end

# A signal: no tier could fetch a request. Arguments: `request`, `durur`.
request_failed = object()
# A signal: one try on one tier failed. Arguments: `request`, `reason`, `response` (or None).
attempt_failed = object()

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
BrowserCookie = Mapping[str, Any]  # as Playwright gives and takes them

# In `googlebot: noindex`, the name applies to the rest of the line, so no comma may join two lines.
_SEPARATORS = {b"x-robots-tag": b"\n"}


@dataclass(frozen=True, slots=True)
class Fetched:
    """The tier that succeeded, after the ones that did not."""

    tier: Tier
    attempts: tuple[Attempt, ...]
    document: Document
    redirect_urls: Sequence[str] = ()  # those that redirected on the way, as in `meta`


class Durur(IgnoreRequest):
    """No tier could fetch the URL. This is what a request's errback receives."""

    response: Response | None = None  # to the last attempt
    reported = False
    led_to_sign_in = False

    def __init__(self, attempts: tuple[Attempt, ...], url: str, http_status: int | None) -> None:
        IgnoreRequest.__init__(self, describe(attempts))
        self.attempts = attempts
        self.url = url  # where the last attempt ended
        self.http_status = http_status
        self.redirect_urls: list[str] = []  # those that redirected on the way, as in `meta`
        self.body = b""  # of the last answer, in which an API explains itself


class HttpDurur(Durur, HttpError):
    """The last answer had a status outside 2xx, so `failure.check(HttpError)` holds too."""

    response: Response


@dataclass(frozen=True, slots=True)
class Clearance:
    """The cookies that a browser holds for a page, and the user agent they may be bound to."""

    user_agent: str
    cookies: Sequence[BrowserCookie] = field(repr=False)
    challenged: bool = False  # whether the browser was shown a challenge
    # Those that let it in, without the ones that the page itself then set.
    challenge_cookies: Sequence[BrowserCookie] = field(default=(), repr=False)


class TierFailed(Exception):
    """A tier got no response."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


def plain_headers(response: Response) -> dict[str, str]:
    """Return the headers as the rules and the inbox read them: as text, by lower-case name."""
    joined = (
        (name, _SEPARATORS.get(name.lower(), b", ").join(values))
        for name, values in response.headers.items()
    )
    return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in joined}
