"""DataForSEO's OnPage API: sending one task, and reading what comes back."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from crawler.errors import BadInput, Fault
from crawler.services.http import is_confidential, json_or_none, proxy_for, service_client
from crawler.wording import printable

INSTANT_PAGES, MICRODATA = "instant_pages", "microdata"  # the first is paid, the second free
VARIABLES = ("DATAFORSEO_LOGIN", "DATAFORSEO_PASSWORD")

_OK = 20000
_ACCOUNT_ERRORS = (40100, *range(40200, 40300))  # sign-in; payment and limits
_SERVICE_ERROR = 50000
_DUPLICATE_HOST = 40501  # from `instant_pages`, while another task crawls the same host
_TIMEOUT = 150  # the service itself waits 120 seconds for a page
_SHORTEST_HIDDEN = 8  # hiding a shorter password would garble replies that hold it by chance


class Unavailable(Fault):
    """No page can be checked just now."""


class NoReply(Fault):
    """The request went out, so it may have been charged for."""


@dataclass(frozen=True)
class Client:
    base_url: str
    login: str = field(repr=False)
    password: str = field(repr=False)

    @classmethod
    def from_environment(cls, base_url: str, environment: Mapping[str, str]) -> "Client":
        values = [environment.get(name, "").strip() for name in VARIABLES]
        if missing := [name for name, value in zip(VARIABLES, values, strict=True) if not value]:
            raise BadInput(
                f"cross_validate_dfs is on, but the environment has no {' or '.join(missing)}. "
                "Set your DataForSEO API login and password there, or turn the check off."
            )
        if not is_confidential(base_url):
            raise BadInput("dataforseo.base_url must begin with https://, as it gets the password.")
        return cls(base_url.rstrip("/").removesuffix("/v3"), *values)

    def post(self, endpoint: str, task: Mapping[str, Any]) -> tuple[int, str]:
        """Send one task, and return the status and body. The service refuses two for one host."""
        from httpx2 import ConnectError, ConnectTimeout, HTTPError, InvalidURL, ProxyError

        account = self.login, self.password
        try:
            with service_client(account, _TIMEOUT, proxy_for(self.base_url)) as client:
                reply = client.post(f"{self.base_url}/v3/on_page/{endpoint}", json=[task])
        # SOCKS gives the ImportError. The messages may quote the proxy's password.
        except (InvalidURL, ValueError, ImportError):
            raise Unavailable("HTTPS_PROXY or dataforseo.base_url is not an HTTP address") from None
        except (ConnectError, ConnectTimeout, ProxyError) as error:  # nothing was sent
            raise Unavailable(f"{self.base_url} could not be reached ({error})") from None
        except HTTPError as error:
            raise NoReply(f"{self.base_url} gave no reply ({type(error).__name__})") from None
        body = reply.content.decode(errors="replace")
        token = reply.request.headers["Authorization"].removeprefix("Basic ")
        for secret in (token, self.password):
            body = body.replace(secret, "[hidden]") if len(secret) >= _SHORTEST_HIDDEN else body
        return reply.status_code, body


class Answer:
    """A reply to one task. The call and the task each have a status besides HTTP's."""

    def __init__(self, http_status: int | None, body: str | None) -> None:
        whole = json_or_none(body or "")
        self._http_status = http_status
        self._whole: dict[str, Any] = whole if isinstance(whole, dict) else {}
        self._task = next(_blocks(self._whole, "tasks"), {})
        self._result = next(_blocks(self._task, "result"), {})

    @property
    def usd(self) -> float | None:
        cost = self._whole.get("cost")
        return cost if isinstance(cost, int | float) else None

    @property
    def charged(self) -> bool:
        """Return True if the call was charged for, or if the reply does not say."""
        if self.usd is None:
            return self._http_status in (None, HTTPStatus.OK)
        return self.usd > 0 or self._task.get("status_code") == _OK

    @property
    def outage(self) -> str | None:
        """Return what went wrong, if any other page would meet it too."""
        if self._http_status is None:
            return None
        if self._whole.get("status_code", _OK) != _OK:
            return _status(self._whole)
        if self._http_status != HTTPStatus.OK:
            return f"HTTP {self._http_status}"
        code = self._task.get("status_code")
        if not isinstance(code, int):
            return "something other than a task"
        return _status(self._task) if code in (*_ACCOUNT_ERRORS, _SERVICE_ERROR) else None

    @property
    def host_is_busy(self) -> bool:
        return self._task.get("status_code") == _DUPLICATE_HOST and not self.charged

    @property
    def unfinished(self) -> bool:
        return self._result.get("crawl_progress") == "in_progress"

    @property
    def problem(self) -> str | None:
        """Return why the reply says nothing of the page's markup, or None if it does."""
        if self._http_status is None:
            return "the reply never came, and the call is not paid for twice"
        if self.outage or self._task["status_code"] != _OK:
            return self.outage or _status(self._task)
        if not self._result or self.unfinished:
            return "the service had no result"
        page = next(_blocks(self._result, "items"), {})
        status = page.get("status_code", HTTPStatus.OK)
        if page.get("resource_type") == "broken" or status != HTTPStatus.OK:
            return f"the service could not load the page, status {printable(str(status))[:20]}"
        return None

    def microdata_task(self, url: str) -> dict[str, str]:
        """Return the `microdata` task that follows this `instant_pages` reply."""
        page = next(_blocks(self._result, "items"), {})
        return {"id": str(self._task.get("id")), "url": str(page.get("url") or url)}

    def types(self) -> list[str]:
        """Return the bare name of every type in a `microdata` reply, including nested ones."""
        found = set()
        nodes = [item.get("inspection_info") for item in _blocks(self._result, "items")]
        while nodes:
            node = nodes.pop()
            if isinstance(node, dict):
                names = node["types"] if isinstance(node.get("types"), list) else []
                found |= {re.split("[/#:]", name)[-1] for name in names if isinstance(name, str)}
                nodes += _blocks(node, "fields")
        return sorted(found)


def _blocks(block: Mapping[str, Any], key: str) -> Iterator[dict[str, Any]]:
    """Return the objects listed under `key`. The service writes null for an empty list."""
    items = block.get(key)
    return (item for item in (items if isinstance(items, list) else ()) if isinstance(item, dict))


def _status(block: Mapping[str, Any]) -> str:
    return printable(f"{block.get('status_code')} {block.get('status_message')}")[:200].rstrip(".")
