"""Response headers that browsers accept, and on which Scrapy would drop the connection."""

import re

from scrapy.core.downloader.handlers import http11
from twisted.web._newclient import HEADER

_LONGEST_LINE = 256 * 1024  # Chromium's limit on all of a response's headers
_FIELD = re.compile(rb"([!#$%&'*+.^_`|~\w-]+)[ \t]*:")


def read_headers_as_browsers_do() -> None:
    http11._LenientHTTPClientParser = _Parser  # type: ignore[misc]


class _Parser(http11._LenientHTTPClientParser):
    """A line that is no header is left out, and space before a colon is ignored."""

    MAX_LENGTH = _LONGEST_LINE
    _skipping = False

    def lineReceived(self, line: bytes) -> None:  # noqa: N802
        if self.state == HEADER and line not in (b"", b"\r"):
            if line[0] not in b" \t":  # or else it continues the line before
                field = _FIELD.match(line)
                self._skipping = field is None
                line = field[1] + line[field.end() - 1 :] if field else line
            if self._skipping:
                return
        super().lineReceived(line)
