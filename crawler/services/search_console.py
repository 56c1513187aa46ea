"""Search Console's API: signing in, a property's traffic, and inspecting a URL."""

import json
import random
import time
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from http import HTTPStatus
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlsplit
from zoneinfo import ZoneInfo

import msgspec

from crawler import trust
from crawler.checks.traffic import Figures, Period, Traffic
from crawler.clock import now, timestamp
from crawler.config import model
from crawler.errors import BadInput, Fault
from crawler.installation import how_to_install
from crawler.monitor.inspections import Inspection, RichResult
from crawler.services.http import is_confidential, proxy_for, service_client
from crawler.wording import printable

if TYPE_CHECKING:
    from httpx2 import Response

KEY_VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"

_SCOPE = "https://www.googleapis.com/auth/webmasters.readonly"
_TOKEN_URL = "https://oauth2.googleapis.com/token"
_INSPECT = "v1/urlInspection/index:inspect"
_MOST_ROWS = 25_000  # in one reply
_TIMEOUT = 120
_WAITS = (2, 4, 8, 16, 32)  # seconds; together they outlast a quota by the minute
_DISABLED = {"accessNotConfigured", "SERVICE_DISABLED"}
_TOO_FAST = {"rateLimitExceeded", "userRateLimitExceeded", "usageLimits"}

T = TypeVar("T")


class Forbidden(BadInput):
    """The account may not ask about this property or URL."""


class OutOfQuota(Fault):
    """Google takes no more such calls for now."""


class _Transient(Fault):
    """The same call may succeed in a moment."""


class _Part(msgspec.Struct, rename="camel"):
    """A part of a reply. Google leaves out whatever is empty or zero."""


class _Property(_Part):
    site_url: str
    permission_level: str = ""


class _Properties(_Part):
    site_entry: list[_Property] = []


class _Row(_Part):
    keys: tuple[str]
    clicks: float = 0
    impressions: float = 0


class _Rows(_Part):
    rows: list[_Row] = []


class _Day(_Part):
    keys: tuple[date]


class _Days(_Part):
    rows: list[_Day] = []


class _IndexStatus(_Part):
    verdict: str = ""
    coverage_state: str = "No verdict"
    page_fetch_state: str = ""
    last_crawl_time: datetime | None = None
    google_canonical: str | None = None


class _Issue(_Part):
    issue_message: str = "an error"
    severity: str = ""


class _Item(_Part):
    issues: list[_Issue] = []


class _Detected(_Part):
    rich_result_type: str = ""
    items: list[_Item] = []


class _RichResults(_Part):
    detected_items: list[_Detected] = []


class _Result(_Part):
    index_status_result: _IndexStatus = msgspec.field(default_factory=_IndexStatus)
    rich_results_result: _RichResults = msgspec.field(default_factory=_RichResults)


class _Inspected(_Part):
    inspection_result: _Result


class _Cause(_Part):
    reason: str = ""
    domain: str = ""


class _Error(_Part):
    message: str = ""
    status: str = ""
    errors: list[_Cause] = []
    details: list[_Cause] = []


class _Failed(_Part):
    error: _Error


def covers(property_: str, url: str) -> bool:
    """Return True if the URL lies within a domain property or a URL-prefix property."""
    if (domain := property_.removeprefix("sc-domain:")) == property_:
        return f"{url}/".startswith(property_)
    return f".{urlsplit(url).hostname}".endswith(f".{domain}")


class SearchConsole:
    def __init__(
        self,
        config: model.SearchConsole,
        site: str,
        environment: Mapping[str, str],
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        if not is_confidential(config.base_url):
            raise BadInput("search_console.base_url must begin with https://, as it gets a token.")
        self._base_url, self._sleep = config.base_url.rstrip("/"), sleep
        self._credentials = _credentials(environment)
        self._account: str = getattr(self._credentials, "service_account_email", "This account")
        self.property = self._find_property(config.property, site)

    def _find_property(self, named: str | None, site: str) -> str:
        """Return the property that is named or, without one, the narrowest that has the site."""
        entries = self._call(_Properties, "webmasters/v3/sites").site_entry
        usable = [e.site_url for e in entries if "unverified" not in e.permission_level.lower()]
        fitting = [name for name in usable if (name == named if named else covers(name, site))]
        if fitting:
            return max(fitting, key=lambda name: (name.startswith("http"), len(name)))
        wanted = f"the property {named}" if named else f"a property that has {site}"
        lines = [f"{self._account} is not a user of {wanted}. Add it in Search Console's settings."]
        if usable:
            lines.append("Or set search_console.property to one that it can read:")
            lines += (f"  {name}" for name in sorted(usable))
        raise Forbidden(printable("\n".join(lines)))

    def traffic(self) -> Traffic | None:
        """Return each page's figures for the newest 28 final days, or None if there are none."""
        today = now().astimezone(ZoneInfo("America/Los_Angeles")).date()
        if not (days := self._query(_Days, "date", _period_until(today)).rows):
            return None
        period = _period_until(max(day.keys[0] for day in days))
        found: dict[str, Figures] = {}
        start = 0
        while rows := self._query(_Rows, "page", period, start).rows:
            if all(row.keys[0] in found for row in rows):
                raise Fault("Search Console sent the same pages again, in place of the next ones.")
            found |= {r.keys[0]: Figures(round(r.clicks), round(r.impressions)) for r in rows}
            start += len(rows)
        return Traffic(found, period) if found else None

    def inspect(self, url: str) -> Inspection:
        body = {"inspectionUrl": url, "siteUrl": self.property, "languageCode": "en-US"}
        result = self._call(_Inspected, _INSPECT, body).inspection_result
        index, detected = result.index_status_result, result.rich_results_result.detected_items
        return Inspection(
            url,
            timestamp(),
            indexed={"PASS": True, "FAIL": False, "NEUTRAL": False}.get(index.verdict),
            coverage=index.coverage_state,
            crawled_at=timestamp(index.last_crawl_time) if index.last_crawl_time else None,
            fetch_state=index.page_fetch_state,
            canonical=index.google_canonical,
            rich_results=tuple(_rich_result(each) for each in detected if each.items),
        )

    def _query(self, shape: type[T], by: str, period: Period, start: int = 0) -> T:
        body = {"startDate": str(period.start), "endDate": str(period.end), "dataState": "final"}
        paging = {"dimensions": [by], "rowLimit": _MOST_ROWS, "startRow": start}
        path = f"webmasters/v3/sites/{quote(self.property, safe='')}/searchAnalytics/query"
        return self._call(shape, path, body | paging)

    def _call(self, shape: type[T], path: str, body: object = None) -> T:
        for wait in _WAITS:
            try:
                return self._try(shape, path, body)
            except _Transient:
                self._sleep(wait * random.uniform(1, 1.5))
        return self._try(shape, path, body)

    def _try(self, shape: type[T], path: str, body: object) -> T:
        for renew in (not self._credentials.valid, True):
            if renew:
                self._sign_in()
            headers: dict[str, str] = {}
            self._credentials.apply(headers)
            method = "POST" if body else "GET"
            reply = _send(method, f"{self._base_url}/{path}", headers=headers, json=body)
            if reply.status_code != HTTPStatus.UNAUTHORIZED:
                break
        if not reply.is_success:
            raise self._refusal(reply, path)
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except msgspec.DecodeError as error:
            raise Fault(f"{self._base_url} did not answer as its API does: {error}.") from None

    def _refusal(self, reply: "Response", path: str) -> Fault | BadInput:
        try:
            error = msgspec.json.decode(reply.content, type=_Failed).error
        except msgspec.DecodeError:
            error = _Error(reply.reason_phrase)
        status = reply.status_code
        causes = {word for c in error.errors + error.details for word in (c.reason, c.domain)}
        said = f"Search Console answered {status} ({self._quoted(error.message)})."
        if causes & _DISABLED:  # its domain is `usageLimits` too
            return BadInput(f"{said} Turn on the Search Console API in the key's Cloud project.")
        if path == _INSPECT and error.status == "RESOURCE_EXHAUSTED":
            return OutOfQuota(f"{said} Other tools share the property's 2,000 inspections a day.")
        if "quotaExceeded" in causes:
            return OutOfQuota(f"{said} Try again in 15 minutes, and after that tomorrow.")
        if status == HTTPStatus.TOO_MANY_REQUESTS or reply.is_server_error or causes & _TOO_FAST:
            return _Transient(f"{said} Try again in 15 minutes.")
        if status == HTTPStatus.UNAUTHORIZED:
            return BadInput(f"{said} It refuses even a new token: check {KEY_VARIABLE}.")
        if status == HTTPStatus.FORBIDDEN:
            return Forbidden(f"{said} {self._account} may need Full permission on the property.")
        return Fault(f"{said} Check the search_console block of the configuration.")

    def _sign_in(self) -> None:
        from google.auth.exceptions import GoogleAuthError

        try:
            self._credentials.refresh(_token_request)
        except GoogleAuthError as error:
            # Its message may quote a whole reply, so only OAuth's two fields are shown.
            reply = next((arg for arg in error.args if isinstance(arg, dict)), {})
            fields = (str(reply[name]) for name in ("error", "error_description") if name in reply)
            said = f"Google gave no token ({self._quoted(': '.join(fields))})."
            if error.retryable:
                raise Fault(f"{said} Try again later.") from None
            raise BadInput(
                f"{said} The key in {KEY_VARIABLE} may have been revoked or have expired, "
                "or this machine's clock may be wrong."
            ) from None

    def _quoted(self, text: str) -> str:
        """Return a service's words without any secret that they repeat."""
        for name in ("token", "refresh_token", "client_secret"):
            if secret := getattr(self._credentials, name, None):
                text = text.replace(secret, "[hidden]")
        return " ".join(printable(text).split())[:400].rstrip(".") or "no reason given"


def _period_until(end: date) -> Period:
    return Period(end - timedelta(days=27), end)


def _rich_result(detected: _Detected) -> RichResult:
    errors = [
        [issue.issue_message for issue in item.issues if issue.severity == "ERROR"]
        for item in detected.items
    ]
    messages = dict.fromkeys(message for of_item in errors for message in of_item)
    return RichResult(detected.rich_result_type, errors.count([]), tuple(messages))


def _credentials(environment: Mapping[str, str]) -> Any:
    """Read the key. No message quotes the variable, which people also set to the key itself."""
    if not (path := environment.get(KEY_VARIABLE)):
        raise BadInput(
            f"The API needs a key file, named by {KEY_VARIABLE}. "
            "Without one, name a Performance export and leave out --inspect."
        )
    try:
        from google.oauth2 import credentials, service_account
    except ImportError:
        raise BadInput(f"The API needs google-auth. {how_to_install('search-console')}") from None
    readers: dict[str, Callable[..., Any]] = {
        "service_account": lambda key: service_account.Credentials.from_service_account_info(  # type: ignore[no-untyped-call]
            key, scopes=[_SCOPE]
        ),
        "authorized_user": credentials.Credentials.from_authorized_user_info,
    }
    try:
        key = json.loads(Path(path).expanduser().read_bytes())  # PowerShell writes UTF-16
        if not is_confidential(token_url := key.get("token_uri", _TOKEN_URL)):
            raise BadInput(f"The token_uri of the key in {KEY_VARIABLE} must begin with https://.")
        return readers[key["type"]](key).with_token_uri(token_url)
    except OSError as error:
        raise BadInput(f"{KEY_VARIABLE} must be a key file's path: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BadInput(
            f"The file that {KEY_VARIABLE} names is not a whole JSON key "
            f"of the type {' or '.join(readers)}."
        ) from None


def _token_request(
    url: str, method: str, body: bytes, headers: Mapping[str, str], **_: object
) -> SimpleNamespace:
    """Send a request for google-auth, as its `transport.Request` would."""
    reply = _send(method, url, headers=headers, content=body)
    return SimpleNamespace(status=reply.status_code, headers=reply.headers, data=reply.content)


def _send(method: str, url: str, **options: Any) -> "Response":
    from httpx2 import HTTPError, InvalidURL

    # The errors' own messages may quote a header, or the proxy's password.
    try:
        with service_client(None, _TIMEOUT, proxy_for(url)) as client:
            return client.request(method, url, **options)
    except (InvalidURL, ValueError, ImportError):  # SOCKS gives the ImportError
        raise BadInput(f"HTTPS_PROXY or {url} is not an HTTP address.") from None
    except HTTPError as error:
        remedy = trust.refusal(error) or "Check the network and HTTPS_PROXY."
        raise _Transient(
            f"{urlsplit(url).netloc} gave no reply ({type(error).__name__}). {remedy}"
        ) from None
