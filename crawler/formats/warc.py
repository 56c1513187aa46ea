"""Inbox responses as WARC records."""

import re
from collections.abc import Iterable
from http.client import responses
from io import BytesIO
from typing import Any, BinaryIO

from w3lib.url import safe_url_string

from crawler import __version__
from crawler.errors import BadInput
from crawler.formats.envelope import Capture
from crawler.ladder.tiers import Tier

# The inbox holds decoded bodies, of which these would be untrue.
_OF_THE_WIRE = ("content-encoding", "transfer-encoding", "content-length")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]+")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def write_warc(file: BinaryIO, captures: Iterable[Capture], *, gzip: bool) -> None:
    try:
        from warcio.warcwriter import WARCWriter
    except ImportError:
        raise BadInput("WARC needs warcio. Install it: pip install 'tiercrawl[warc]'") from None

    writer = WARCWriter(file, gzip=gzip, warc_version="1.1")
    writer.write_record(writer.create_warcinfo_record("", {"software": f"tiercrawl/{__version__}"}))
    for capture in captures:
        writer.write_record(_record(writer, capture))


def _record(writer: Any, capture: Capture) -> Any:
    """A rendered page is a `resource`, because no server ever sent those bytes."""
    from warcio.statusandheaders import StatusAndHeaders

    document = capture.document
    media_type = capture.headers.get("content-type", "text/html").lower()
    rendered = capture.tier is not Tier.GET and "html" in media_type
    fields = {
        "WARC-Date": capture.fetched_at,
        "Tiercrawl-Tier": capture.tier.value,
        "Tiercrawl-Rendered": str(rendered).lower(),
        "Tiercrawl-Requested-URI": safe_url_string(capture.url),
    }
    body = document.utf8 if rendered else document.body
    if rendered:
        kind, how = "resource", {"warc_content_type": "text/html; charset=utf-8"}
    else:
        headers = [
            (name, _CONTROLS.sub(" ", value))
            for name, values in capture.headers.items()
            for value in (values.split("\n") if name == "x-robots-tag" else [values])
            if name not in _OF_THE_WIRE and _HEADER_NAME.fullmatch(name)
        ]
        headers.append(("content-length", str(len(body))))
        status = f"{capture.status} {responses.get(capture.status, 'Unknown')}"
        kind, how = "response", {"http_headers": StatusAndHeaders(status, headers, "HTTP/1.1")}
    url = safe_url_string(document.url)
    return writer.create_warc_record(
        url, kind, BytesIO(body), len(body), warc_headers_dict=fields, **how
    )
