"""A Scrapyd node's JSON API: how busy it is, submitting a crawl, and what became of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode, urlsplit

from crawler.errors import BadInput, Fault
from crawler.services.http import json_or_none, service_client

USER_VARIABLE = "TIERCRAWL_SCRAPYD_USER"
PASSWORD_VARIABLE = "TIERCRAWL_SCRAPYD_PASSWORD"
PROJECT_VARIABLE = "TIERCRAWL_SCRAPYD_PROJECT"
DEFAULT_PROJECT = "tiercrawl"

_ASK_SECONDS = 5
_SUBMIT_SECONDS = 60  # a node's first submission starts a process to list the egg's spiders
_LONGEST_REPLY = 1_000_000


class Unavailable(Fault):
    """The node is down, or would not do what was asked."""


@dataclass(frozen=True)
class Node:
    url: str
    project: str = DEFAULT_PROJECT  # the name that the egg was deployed under
    credentials: tuple[str, str] | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls, url: str, environment: Mapping[str, str]) -> "Node":
        if "@" in url:
            raise BadInput(
                "--scrapyd holds a user name or password. "
                f"Put them in {USER_VARIABLE} and {PASSWORD_VARIABLE}."
            )
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise BadInput(f"--scrapyd must look like http://host:6800, not {url!r}.")
        user, password = environment.get(USER_VARIABLE), environment.get(PASSWORD_VARIABLE, "")
        project = environment.get(PROJECT_VARIABLE) or DEFAULT_PROJECT
        return cls(url.rstrip("/"), project, (user, password) if user else None)

    def load(self) -> int:
        """Return the number of its running and pending jobs."""
        match self._call("daemonstatus.json"):
            case {"pending": int(pending), "running": int(running)}:
                return pending + running
        raise Unavailable(f"{self.url} does not answer as Scrapyd does")

    def submit(self, job: str, spider: str, arguments: Mapping[str, str]) -> None:
        form = {**arguments, "project": self.project, "spider": spider, "jobid": job}
        self._call("schedule.json", form)

    def state_of(self, job: str) -> str | None:
        """Return `pending`, `running`, `finished`, or None for an unknown job."""
        return self._call(f"status.json?{urlencode({'job': job})}").get("currstate")

    def _call(self, endpoint: str, form: Mapping[str, str] | None = None) -> dict[str, Any]:
        from httpx2 import HTTPError, InvalidURL

        method, seconds = ("POST", _SUBMIT_SECONDS) if form else ("GET", _ASK_SECONDS)
        try:
            with (
                service_client(self.credentials, seconds) as client,
                client.stream(method, f"{self.url}/{endpoint}", data=form) as reply,
            ):
                status, body = reply.status_code, next(reply.iter_bytes(_LONGEST_REPLY), b"")
        except (HTTPError, InvalidURL, ValueError) as error:
            raise Unavailable(f"{self.url} is down ({error})") from None
        if status == HTTPStatus.UNAUTHORIZED:
            raise Unavailable(
                f"{self.url} refused the sign-in; check {USER_VARIABLE} and {PASSWORD_VARIABLE}"
            )
        if not isinstance(answer := json_or_none(body), dict):
            raise Unavailable(f"{self.url} does not answer as Scrapyd does (HTTP {status})")
        if answer.get("status") != "ok":
            message = str(answer.get("message")).strip().rpartition("\n")[2]
            raise Unavailable(f"{self.url} refused: {message[:200]}")
        return answer
