"""One URL's way up the ladder, carried in `meta`, and the reason with which it may end."""

from dataclasses import dataclass, replace
from ssl import SSLCertVerificationError
from typing import Any, Self

from OpenSSL import SSL
from scrapy import Request
from scrapy import exceptions as scrapy_errors
from scrapy.http import Headers, HtmlResponse, Response
from twisted.internet import error as twisted_errors
from twisted.python.failure import Failure

from crawler.errors import causes
from crawler.ladder.outcome import CLEARANCE, CLIMB, JAR, TIER, Durur, HttpDurur, plain_headers
from crawler.ladder.tiers import Attempt, Reason, Tier
from crawler.markup.document import Document

# What Scrapy notes in `meta` about one try, and must not carry into the next.
_PER_TRY_KEYS = (
    *("redirect_times", "redirect_ttl", "redirect_urls", "redirect_reasons"),
    *("download_latency", "download_slot", "cached_response", CLEARANCE, JAR),
)

_TLS_ERRORS = (SSL.Error, SSLCertVerificationError)
_REASONS: tuple[tuple[tuple[type[BaseException], ...], Reason], ...] = (
    ((scrapy_errors.DownloadTimeoutError, TimeoutError), Reason.TIMEOUT),
    ((scrapy_errors.CannotResolveHostError,), Reason.DNS_ERROR),
    # Scrapy cancels a download for one cause only: it outgrew DOWNLOAD_MAXSIZE.
    ((scrapy_errors.DownloadCancelledError,), Reason.TOO_LARGE),
    (
        (scrapy_errors.UnsupportedURLSchemeError, scrapy_errors.NotSupported, ValueError),
        Reason.INVALID_URL,
    ),
    # Another middleware turned the request away, as the offsite filter does.
    ((scrapy_errors.IgnoreRequest,), Reason.REFUSED_ADDRESS),
)


@dataclass(frozen=True, slots=True)
class Climb:
    """The request as the spider made it, and what has become of it."""

    url: str
    method: str
    body: bytes
    headers: Headers
    dont_filter: bool
    download_slot: str | None
    attempts: tuple[Attempt, ...] = ()
    retries: int = 0  # on the present tier
    blocked: bool = False  # whether `get` was turned away, as opposed to served too little
    tried_clearance: bool = False

    @classmethod
    def of(cls, request: Request) -> Self:
        """Return the request's record, or a new one. Most requests succeed without needing one."""
        meta = request.meta
        return meta.get(CLIMB) or cls(
            request.url,
            request.method,
            request.body,
            request.headers.copy(),
            request.dont_filter,
            meta.get("download_slot"),
        )

    def after(self, attempt: Attempt) -> Self:
        return replace(self, attempts=(*self.attempts, attempt), retries=0)

    def restart(self, request: Request, tier: Tier) -> Request:
        """Return a request for the first URL, since a redirect may have led to a wall's address."""
        meta: dict[str, Any] = {k: v for k, v in request.meta.items() if k not in _PER_TRY_KEYS}
        # The HTTP cache would answer with the very response that failed.
        meta |= {CLIMB: self, TIER: tier, "dont_cache": True}
        if self.download_slot is not None:
            meta["download_slot"] = self.download_slot
        return request.replace(
            url=self.url,
            method=self.method,
            body=self.body,
            headers=self.headers,
            meta=meta,
            priority=request.priority + 1,
            dont_filter=True,  # this URL has passed the offsite check, and each redirect takes it
        )


def tier_of(request: Request) -> Tier:
    return Tier(request.meta.get(TIER) or Tier.GET)


def give_up(request: Request, reason: str, http_status: int | None = None) -> Durur:
    """End the climb on the present tier, and return the error to raise."""
    climb = request.meta.pop(CLIMB, None)
    attempts = (*(climb.attempts if climb else ()), Attempt(tier_of(request), str(reason)))
    durur = Durur(attempts, request.url, http_status)
    durur.redirect_urls = request.meta.get("redirect_urls", [])
    return durur


def give_up_on(request: Request, reason: str, response: Response) -> Durur:
    """End the climb on a response that is not the content, and return the error to raise."""
    kind = HttpDurur if response.status >= 300 else Durur
    # The response's URL, because a browser follows redirects by itself.
    durur = kind(give_up(request, reason).attempts, response.url, response.status)
    durur.response, durur.body = response, response.body
    return durur


def document_of(response: Response, tier: Tier, headers: dict[str, str] | None = None) -> Document:
    rendered = tier is not Tier.GET and isinstance(response, HtmlResponse)
    content_type = (headers or plain_headers(response)).get("content-type", "")
    return Document(response.url, response.body, content_type, "utf-8" if rendered else None)


def durur_of(failure: Failure) -> Durur:
    """Return what an errback received as a `Durur`, even if another component raised it."""
    error = failure.value
    if isinstance(error, Durur):
        return error
    request: Request = failure.request  # type: ignore[attr-defined]
    status = getattr(getattr(error, "response", None), "status", None)
    return give_up(request, reason_for(error or Exception()), status)


def reason_for(error: BaseException) -> Reason:
    """Return the reason for a failed plain HTTP download."""
    for kinds, reason in _REASONS:
        if isinstance(error, kinds):
            return reason
    if any(isinstance(cause, _TLS_ERRORS) for cause in causes(error)):
        return Reason.TLS_ERROR
    return Reason.CONNECTION_ERROR


def never_connected(error: BaseException) -> bool:
    """Return True if the whole host failed, whichever path was asked for."""
    refused = (scrapy_errors.DownloadConnectionRefusedError, twisted_errors.ConnectError)
    return isinstance(error, refused) or reason_for(error) in (Reason.DNS_ERROR, Reason.TLS_ERROR)
