"""A Scrapyd node's JSON API: how busy it is, submitting a crawl, and what became of it."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, Request

import orjson

from crawler.errors import BadInput, Fault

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
    credentials: str | None = field(default=None, repr=False)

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
        return cls(url.rstrip("/"), project, f"{user}:{password}" if user else None)

    def load(self) -> int:
        """Its jobs, running and pending."""
        match self._call("daemonstatus.json"):
            case {"pending": int(pending), "running": int(running)}:
                return pending + running
        raise Unavailable(f"{self.url} does not answer as Scrapyd does")

    def submit(self, job: str, spider: str, arguments: Mapping[str, str]) -> None:
        form = {**arguments, "project": self.project, "spider": spider, "jobid": job}
        self._call("schedule.json", urlencode(form).encode())

    def state_of(self, job: str) -> str | None:
        """`pending`, `running`, `finished`, or None for a job that it does not know."""
        return self._call(f"status.json?{urlencode({'job': job})}").get("currstate")

    def _call(self, endpoint: str, form: bytes | None = None) -> dict[str, Any]:
        request = Request(f"{self.url}/{endpoint}", form)
        if self.credentials:
            token = b64encode(self.credentials.encode(errors="replace")).decode()
            request.add_header("Authorization", f"Basic {token}")
        opener = OpenerDirector()  # no redirects and no proxy, either of which gets the password
        opener.add_handler(HTTPHandler())
        opener.add_handler(HTTPSHandler())
        try:
            with opener.open(request, timeout=_SUBMIT_SECONDS if form else _ASK_SECONDS) as reply:
                status, body = reply.status, reply.read(_LONGEST_REPLY)
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(f"{self.url} is down ({getattr(error, 'reason', error)})") from None
        if status == HTTPStatus.UNAUTHORIZED:
            raise Unavailable(
                f"{self.url} refused the sign-in; check {USER_VARIABLE} and {PASSWORD_VARIABLE}"
            )
        try:
            answer = orjson.loads(body)
        except orjson.JSONDecodeError:
            answer = None
        if not isinstance(answer, dict):
            raise Unavailable(f"{self.url} does not answer as Scrapyd does (HTTP {status})")
        if answer.get("status") != "ok":
            said = str(answer.get("message")).strip().rpartition("\n")[2]
            raise Unavailable(f"{self.url} refused: {said[:200]}")
        return answer
