"""Making Scrapy's HTTP/1.1 client read headers as browsers do."""

import re

from scrapy.core.downloader.handlers import http11
from twisted.web._newclient import HEADER, STATUS

_LONGEST_LINE = 256 * 1024  # Chromium's limit on all of a response's headers
_FIELD = re.compile(rb"([!#$%&'*+.^_`|~\w-]+)[ \t]*:")
_STATUS = re.compile(rb".{0,4}?HTTP/?(\d\.\d)?\S*\s+(\d{3})\b\s*(.*)", re.I)
_LENGTH = re.compile(rb"\d+(?:\s*,\s*\d+)*")


def read_headers_as_browsers_do() -> None:
    """Accept the response headers that browsers do, on which Scrapy would drop the connection."""
    http11._LenientHTTPClientParser = _Parser  # type: ignore[misc]


class _Parser(http11._LenientHTTPClientParser):
    """A parser that skips the lines that it cannot read, and ignores stray space."""

    MAX_LENGTH = _LONGEST_LINE
    _skipping = False

    def lineReceived(self, line: bytes) -> None:  # noqa: N802
        if self.state == STATUS:
            if not line.strip():
                return
            if status := _STATUS.match(line):
                line = b"HTTP/%b %b %b" % status.groups(b"1.0")
            self._skipping = True  # there is no header yet for a line to continue
        elif self.state == HEADER and line not in (b"", b"\r"):
            if line[0] not in b" \t":  # or else it continues the line before
                field = _FIELD.match(line)
                self._skipping = field is None
                line = field[1] + line[field.end() - 1 :] if field else line
            if self._skipping:
                return
        super().lineReceived(line)

    def headerReceived(self, name: bytes, value: bytes) -> None:  # noqa: N802
        """Ignore an unusable length or coding, so that the body ends with the connection."""
        if name.lower() == b"content-length" and not _LENGTH.fullmatch(value):
            return
        if name.lower() == b"transfer-encoding" and b"chunked" not in value.lower():
            return
        super().headerReceived(name, value)  # type: ignore[no-untyped-call]
