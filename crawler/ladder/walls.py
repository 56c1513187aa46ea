"""Is this response the page, or something standing in front of it?"""

from collections.abc import Mapping

from crawler.markup.document import Document
from crawler.tiers import Reason


def wall(document: Document, status: int, headers: Mapping[str, str]) -> Reason | None:
    if headers.get("cf-mitigated") == "challenge" or b"_cf_chl_opt" in document.body:
        return Reason.CHALLENGE
    if status >= 300 or not document.is_html:
        return None
    if not document.body.strip():
        return Reason.EMPTY_BODY
    return Reason.JS_SHELL if b"<script" in document.lowered and not document.visible_text else None
