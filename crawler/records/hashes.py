"""Two digests: of what a record says, and of the HTML that it came from."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import rfc8785
from lxml import etree

from crawler.markup.document import Document

_TOKEN = rb"(?:csrf|xsrf|nonce|_token|verificationtoken|form_key)"
_TOKEN_NAME = re.compile(_TOKEN)
_CONTROL = re.compile(rb"<(?:input|meta)\b[^<>]*>")
# An attribute, a query parameter, or a value in a script.
_TOKEN_VALUE = re.compile(_TOKEN + rb"""[\w-]{0,40}["']? ?[=:] ?["']?[\w+/=%.:-]*""", re.I)


def record_hash(fields: Mapping[str, Any]) -> str:
    return _digest(rfc8785.dumps(dict(fields)))


def html_raw_hash(document: Document) -> str:
    """Blind to the head, to white space, and to tokens that differ on every request."""
    parts = (etree.tostring(part, encoding="utf-8") for part in document.tree if part.tag != "head")
    html = b" ".join(b"".join(parts).split()).replace(b"> <", b"><")
    html = _CONTROL.sub(lambda tag: b"" if _TOKEN_NAME.search(tag[0].lower()) else tag[0], html)
    return _digest(_TOKEN_VALUE.sub(b"", html))


def _digest(content: bytes) -> str:
    return f"sha256:{sha256(content).hexdigest()}"
