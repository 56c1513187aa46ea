"""Pinging a monitor such as Healthchecks.io when a crawl starts and ends.

The monitor raises the alarm when the pings stop, which a dead machine cannot do for itself.
The address is a secret, so it goes through urllib, which logs nothing, and errors are not quoted.
"""

import logging
import os
import re
import time
from collections.abc import Mapping
from configparser import ConfigParser
from queue import SimpleQueue
from threading import Thread
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from crawler.errors import BadInput, Exit

logger = logging.getLogger(__name__)

PING_VARIABLE = "TIERCRAWL_PING_URL"
TRIES, PAUSE_SECONDS, ANSWER_SECONDS = 3, 0.5, 3
LAST_WAIT_SECONDS = 5  # the longest that the pings delay a job
# Findings are the site's failure, and a held lock is another run at work. After an interruption,
# `log` leaves the monitor waiting, so that it alerts unless a run ends in time.
_ENDINGS = {Exit.FINDINGS: "0", Exit.LOCKED: "0", Exit.INTERRUPTED: "log"}

_open: list["Heartbeat"] = []


def ping_address(variable: str) -> str | None:
    """Return the address in the variable, or None if there is to be no heartbeat."""
    address = os.environ.get(variable, "").strip()
    if not address and variable != PING_VARIABLE:
        raise BadInput(f"notify.ping_env names {variable}, which is not set.")
    if address and not re.fullmatch(r"https?://[\w.-]+(:\d+)?([/?][!-~]*)?", address):
        raise BadInput(f"{variable} must be one address, such as https://hc-ping.com/UUID.")
    return address or None


def expect_run(variable: str, arguments: Mapping[str, Any]) -> None:
    """Prepare a crawl's heartbeat, before its input is checked. A worker or dry run has none."""
    _open[:] = [each for each in _open if each.started]
    flags = (str(arguments.get(name)).strip().lower() for name in ("join", "dry_run"))
    try:
        if not any(map(ConfigParser.BOOLEAN_STATES.get, flags)) and (url := ping_address(variable)):
            _open.append(Heartbeat(url, variable))
    except BadInput as error:
        logger.warning("No heartbeat is sent. %s", error)


def start_expected() -> "Heartbeat | None":
    """Start the heartbeat that `expect_run` prepared, if any."""
    if heartbeat := next((each for each in _open if not each.started), None):
        heartbeat.start()
    return heartbeat


def end_all(code: Exit) -> None:
    for heartbeat in [*_open]:
        heartbeat.end(code)


class Heartbeat:
    """One pair of pings, sent in order from a thread, so that the crawl does not wait for them."""

    def __init__(self, address: str, variable: str) -> None:
        self.started = False
        self._url, self._variable, self._id = urlsplit(address), variable, uuid4()
        self._code: SimpleQueue[Exit] = SimpleQueue()
        self._thread = Thread(target=self._send_both, name="heartbeat", daemon=True)

    def start(self) -> None:
        self.started = True
        self._thread.start()

    def end(self, code: Exit, *, refused: bool = False) -> None:
        """Send the last ping. Data that a guard `refused` is a failure, though the job goes on."""
        try:
            _open.remove(self)
        except ValueError:  # it has ended
            return
        if not self.started:
            if code in _ENDINGS:  # a second start would hide the end of the run that has the lock
                return
            self.start()
        self._code.put(Exit.HALTED if refused and code in (Exit.OK, Exit.FINDINGS) else code)
        self._thread.join(1 if code is Exit.INTERRUPTED else LAST_WAIT_SECONDS)
        if self._thread.is_alive():
            logger.warning("The heartbeat at %s did not answer in time.", self._variable)

    def _send_both(self) -> None:
        self._ping("start", "")
        code = self._code.get()
        self._ping(_ENDINGS.get(code, str(code.value)), f"Exit code {code.value}.")

    def _ping(self, event: str, note: str) -> None:
        from urllib.request import Request, urlopen

        from crawler import trust

        tls = trust.client_context("http") if self._url.scheme == "https" else None
        query = "&".join(filter(None, [self._url.query, f"rid={self._id}"]))
        url = self._url._replace(path=f"{self._url.path.rstrip('/')}/{event}", query=query)
        for tried in range(TRIES):
            time.sleep(tried and PAUSE_SECONDS)
            try:
                request = Request(url.geturl(), note.encode(), {"User-Agent": "tiercrawl"})
                urlopen(request, timeout=ANSWER_SECONDS, context=tls).close()
                return
            except Exception as error:
                status, refusal = getattr(error, "code", None), trust.refusal(error)
            if (status and status < 500) or not self._code.empty():  # refused, or the end is due
                break
        why = f"HTTP {status}" if status else "no answer"
        remedy = f" {refusal}" if refusal else ""
        logger.warning("The heartbeat at %s missed /%s (%s).%s", self._variable, event, why, remedy)
