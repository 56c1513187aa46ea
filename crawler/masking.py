"""Masking the secrets in URLs, in whatever people read and pass on.

Only output is masked. Requests, stored state and data for programs keep each URL whole.
"""

import logging
import re
from functools import cache
from typing import Any
from urllib.parse import unquote

MASK = "REDACTED"

# It stops at what ends a URL in prose, HTML or JSON, so serialised text stays well-formed.
_VALUE = r"""[^\s&#"<>\\]*[^\s&#"<>\\'.,:;)\]]"""
_PARAMETER = re.compile(
    r"(?:[?&;#]|\\u0026|%(?:25)*(?:3[Ff]|26))"  # a URL within a URL is encoded once more
    r"(?P<name>(?:[\w.\[\]-]|%5[BbDdFf]){1,80})(?:=|%(?:25)*3[Dd])"
)
_SECRET_VALUE = re.compile(_VALUE)
# Whole names, then endings. A cursor such as `pageToken` or a `sort_key` is no secret.
_SECRET_NAME = re.compile(
    r"key|pw|pass|sig|otp|senha|samlresponse|vercelshare"
    r"|.*(?:(?<!page)token|secret|passw(?:or)?d|passcode|passphrase|pwd|signature"
    r"|credentials?|auth|authori[sz]ation|jwt|hmac|nonce|bypass|sess(?:ion)?id|session|[cx]srf"
    r"|passwordconfirm(?:ation)?|passwort|kennwort|motdepasse|contrasena|wachtwoord"
    r"|(?:access|activation|auth|authori[sz]ation|reset|secret|verification)code"
    r"|(?:api|app|access|auth|client|consumer|licen[cs]e|preview|private|secret|security"
    r"|subscription|activation|feed|form|login|order|reset|sess|share|signing|user)key(?:id)?)"
)
# Our own messages have those two placeholders.
_PASSWORD = re.compile(r"""(://[^\s/?#:@"<>\\]*:)(?!\*+@|password@)[^\s/?#"<>\\]+(?=@)""")

_feed_queries: dict[str, re.Pattern[str]] = {}  # by the feed's URL
# `::` counts at the start of a line. A runner's search may skip invisible characters.
_COMMAND = re.compile(r"(?:^|(?<=[\r\n]))[^!-~\r\n]*+:[^ -~\r\n]*+:|#[^ -~]*+#[^ -~]*+\[")


def masked(text: str) -> str:
    """Return the text without the secrets in its URLs.

    Those are a password, the value of a parameter that is named as a secret, and the whole query
    of a URL that was given to `mask_query_of`.
    """
    if not ("=" in text or "?" in text or "@" in text or "%3" in text):
        return text
    if "?" in text:
        for query in tuple(_feed_queries.values()):
            text = query.sub(rf"\1{MASK}", text)
    if "@" in text:
        text = _PASSWORD.sub(rf"\1{MASK}", text)
    pieces: list[str] = []
    end = 0
    for parameter in _PARAMETER.finditer(text):
        start = parameter.end()
        secret = start > end and _is_secret(parameter["name"])
        if secret and (value := _SECRET_VALUE.match(text, start)):
            pieces += text[end:start], MASK
            end = value.end()
    return "".join([*pieces, text[end:]]) if pieces else text


def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(re.sub(r"%5.|[^a-z]", "", name.lower())))


def mask_query_of(url: str) -> None:
    """Have `masked` hide this URL's whole query, since a feed's key may have any name.

    The query is known by the end of its path and by its parameters, in any order. The path alone
    would not do: a feed may share `/` or `/index.php` with every page.
    """
    address, _, query = url.strip().partition("#")[0].partition("?")
    if parameters := "|".join(map(_any_spelling, filter(None, query.split("&")))):
        segment = _any_spelling(address.rstrip("/").rpartition("/")[2])
        known = rf"(?:{parameters})(?![\w%=-])"
        pattern = rf"({segment}/?\?){known}(?:&(?:amp;)?(?:{known}|{_VALUE}))*"
        _feed_queries[url] = re.compile(pattern, re.IGNORECASE)


def _any_spelling(text: str) -> str:
    """Return a pattern that matches the text, whichever characters are percent-encoded."""
    return "".join(
        f"(?:{re.escape(character)}|%{character.encode(errors='surrogateescape').hex('%')})"
        for character in unquote(text, errors="surrogateescape")
    )


def without_commands(text: str) -> str:
    """Return text in which a build server finds no command, as GitHub does in `::` and `##[`.

    The escape is JSON's, so that JSON keeps its value.
    """
    return _COMMAND.sub(lambda found: f"{found[0][:-1]}\\u{ord(found[0][-1]):04x}", text)


@cache  # once for the process
def mask_logs() -> None:
    """Mask every log record of this process, whichever library's logger and handler it has."""
    make_record = logging.getLogRecordFactory()  # a host program may have its own

    def make_masked_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        record.__class__ = _MaskedRecord
        return record

    logging.setLogRecordFactory(make_masked_record)


class _MaskedRecord(logging.LogRecord):
    """A log record that is masked only when formatted, which most DEBUG records never are."""

    def getMessage(self) -> str:  # noqa: N802
        return without_commands(masked(super().getMessage()))

    @property
    def exc_text(self) -> str | None:
        """Return the traceback, which a formatter keeps here."""
        traceback = vars(self)["exc_text"]
        return without_commands(masked(traceback)) if traceback else None

    @exc_text.setter
    def exc_text(self, traceback: str | None) -> None:
        vars(self)["exc_text"] = traceback
