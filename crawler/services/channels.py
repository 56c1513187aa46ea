"""Sending alerts to chat services and webhooks, through Apprise.

A channel's address is a secret, so nothing here shows it, or repeats what a library says of it.
"""

import logging
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any
from urllib.parse import quote, urlsplit

from crawler import trust
from crawler.config.model import URLS_VARIABLE
from crawler.errors import BadInput, Fault
from crawler.installation import how_to_install

_SEPARATOR = re.compile(r"[\s,]+(?=\w+://)|\s+")
# An address on one of these that Apprise does not know is mistyped or retired. It is no webhook.
_CHAT_HOST = re.compile(r"(^|\.)(slack|discord(app)?|office|powerplatform|logic\.azure)\.com$")
_CHAT_LENGTH = 4000  # Slack's advice, and within the 28 kB of Teams in any script
_NO_PREVIEWS = 4  # Discord's flag SUPPRESS_EMBEDS
_ANSWER_SECONDS = 20  # with Apprise's 4, a slow service would get its message on every try

# What opens a mention or a tag, ends a link's label, or would vanish as emphasis.
_SYNTAX = re.compile(r"[@<>*]|\](?=\s*[(:])")
_LOOK_ALIKES = {"@": "@\u200b", "<": "‹", ">": "›", "*": "∗", "]": "］"}
_URL = re.compile(r"""https?://[^\s"<>]+""")


def inert(text: str) -> str:
    """Return text that no chat service reads as a mention or a labelled link.

    The services share no escape, so characters are replaced: in a URL by their percent-encoding,
    and elsewhere by look-alikes.
    """
    text = _URL.sub(lambda url: re.sub(r"[@*\[\]]", lambda sign: quote(sign[0]), url[0]), text)
    return _SYNTAX.sub(lambda sign: _LOOK_ALIKES[sign[0]], text)


def channels_in(
    environment: Mapping[str, str], variable: str, on_error: Callable[[BadInput], None]
) -> list["Channel"]:
    """Return the channels that the variable lists. A wrong one is reported and skipped."""
    addresses = dict.fromkeys(filter(None, _SEPARATOR.split(environment.get(variable, ""))))
    if not addresses and variable != URLS_VARIABLE:
        on_error(BadInput(f"notify.urls_env names {variable}, which is not set."))
    if addresses and not find_spec("apprise"):
        on_error(BadInput(f"{variable} needs Apprise. {how_to_install('notify')}"))
        return []
    channels = []
    for number, address in enumerate(addresses, 1):
        place = f"address {number} of {variable}"
        try:
            channels.append(Channel(address, place))
        except BadInput as error:
            on_error(error)
    return channels


class Channel:
    def __init__(self, address: str, place: str) -> None:
        self._service = service = _service_at(address)
        if service is None:
            raise BadInput(
                f"The {place} is not one that Apprise knows. Copy the webhook's whole URL again, "
                "or see https://appriseit.com/services/. For Teams, use a workflow's URL."
            )
        self.id = f"channel:{sha256(address.encode(errors='replace')).hexdigest()[:16]}"
        self._kind = type(service).__name__.removeprefix("Notify").replace("Workflows", "Teams")
        self.name = f"{self._kind.replace('JSON', 'the webhook')} ({place})"
        # For Teams, Apprise would put backslashes in plain text, even in its URLs.
        self._format = "markdown" if self._kind == "Teams" else "text"
        self._length = service.body_maxlen
        if self._kind == "Teams" or (self._kind == "Slack" and not service.use_blocks):
            self._length = _CHAT_LENGTH
        if self._kind == "Discord":
            if thread := re.search(r"[?&]thread_id=(\d+)", address):  # which Apprise would drop
                service.thread_id = thread[1]
            if service.resolve_format("text") == "text":  # or else the message is itself an embed
                service.flags = (service.flags or 0) | _NO_PREVIEWS  # they show the site's text
        if "rto=" not in address:
            service.socket_read_timeout = _ANSWER_SECONDS
        service.optional = False  # or a failure would pass for a success

    def fits(self, subject: str, body: str) -> bool:
        """Return True if the service takes the message whole, once Apprise has converted it."""
        from apprise.conversion import convert_between

        title, body = self._formatted(subject, body)
        target = self._service.resolve_format(self._format)
        text = convert_between(self._format, target, f"{title}\r\n{body}")  # type: ignore[no-untyped-call]
        sent = self._service.dialect_convert(text, target)
        return bool(len(sent.encode("utf-16-le", "replace")) // 2 <= self._length)

    def send(self, subject: str, body: str, *, good_news: bool) -> None:
        """Send a message, and raise Fault unless the service accepts it."""
        from apprise import Apprise

        title, body = self._formatted(subject, body)
        kind = "success" if good_news else "failure"
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            if self._service.verify_certificate:  # requests takes it, and reads roots from a file
                (roots := Path(folder, "roots.pem")).write_bytes(trust.bundle())
                self._service.verify_certificate = str(roots)
            result = Apprise(self._service).notify(body, title, kind, self._format)
        if not result:
            said = " ".join(entry.message for entry in result.logs())
            status = re.search(r"\berror=(\d{3})\b", said)
            why = f"HTTP {status[1]}" if status else "no answer, or a refusal"
            raise Fault(
                f"The message to {self.name} was not taken ({why}). Check that address.",
                code="message_not_sent",
            )

    def _formatted(self, subject: str, body: str) -> tuple[str, str]:
        width = min(self._service.title_maxlen or self._length, self._length // 2, 250)
        title = shorten(
            inert(subject), width, placeholder=" …", break_long_words=False, break_on_hyphens=False
        )
        if self._kind == "Teams":  # it joins lines that have no blank one between them
            body = re.sub(r"\n+", "\n\n", body)
        return title, inert(body).strip()


def _service_at(address: str) -> Any:
    """Return Apprise's service for the address, or None. Any other web address is sent JSON."""
    from apprise import Apprise, AppriseAsset

    for library in ("apprise", "urllib3", "oauthlib", "requests_oauthlib"):  # they log addresses
        logging.getLogger(library).propagate = False
        logging.getLogger(library).addHandler(logging.NullHandler())
    # A redirect would turn the POST into a GET, whose success means nothing.
    asset = AppriseAsset(
        app_id="tiercrawl", image_url_mask="", image_url_logo="", http_redirects=False
    )
    with suppress(Exception):  # whose text may hold the address
        if service := Apprise.instantiate(address, asset):
            return service
        url = urlsplit(address)
        if url.scheme in ("http", "https") and not _CHAT_HOST.search(url.hostname or ""):
            hook: Any = Apprise.instantiate(f"json{url.scheme[4:]}://{url.netloc}", asset)
            if hook:  # Apprise would take the query for options of its own
                hook.fullpath = url._replace(scheme="", netloc="", fragment="").geturl()
            return hook
    return None
