"""Pages that are empty, or will be until their scripts have run."""

import orjson
from lxml import etree

from crawler.ladder import signatures
from crawler.ladder.page_frame import is_frame, without
from crawler.ladder.tiers import Reason
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.markup.terms import types_of
from crawler.markup.tree import Element
from crawler.markup.visible_text import text_of

_MARKUP = etree.XPath("boolean(//script[contains(@type, '+json')] | //@itemscope | //@typeof)")


def emptiness(document: Document) -> Reason | None:
    """JS_SHELL, EMPTY_BODY, or None for a page with anything of its own, however short."""
    root = document.tree
    scripted = any(map(_may_draw, root.iter("script")))
    if scripted and (mount := _empty_mount(root)) is not None:
        waiting = _is_placeholder(_text_beside(mount, root))
        return Reason.JS_SHELL if waiting and not _describes_its_subject(document) else None
    if not _is_placeholder(document.visible_text) or has_media(root):
        return None
    if scripted:
        return None if _describes_its_subject(document) else Reason.JS_SHELL
    if document.visible_text or has_markup(document) or _leads_on(root):
        return None
    return Reason.EMPTY_BODY


def has_markup(document: Document) -> bool:
    return bool(_MARKUP(document.tree))


def _describes_its_subject(document: Document) -> bool:
    """An app that serves a whole recipe or product as markup has served what we came for."""
    return any(
        set(types_of(node)) - signatures.SITE_TYPES
        and len(orjson.dumps(node)) >= signatures.FULL_SUBJECT
        for node in extract_markup(document).nodes
    )


def _may_draw(script: Element) -> bool:
    # Some optimisers prefix the type with a token, and run the script themselves.
    kind = script.get("type", "").partition(";")[0].rpartition("-")[2].strip().lower()
    code = script.get("src") or script.text or ""
    is_snippet = len(code) < signatures.ANALYTICS_SNIPPET and signatures.ANALYTICS.search(code)
    return kind in signatures.SCRIPT_TYPES and not is_snippet


def _is_placeholder(text: str) -> bool:
    return len(text) < signatures.PLACEHOLDER_LENGTH and bool(
        signatures.PLACEHOLDER.fullmatch(text)
    )


def has_media(element: Element) -> bool:
    """Tracking pixels in `noscript` and hidden fields show nothing."""
    return any(
        medium.get("type") != "hidden"
        and next(medium.iterancestors("noscript", "template"), None) is None
        for medium in element.iter(*signatures.MEDIA_TAGS)
    )


def _leads_on(root: Element) -> bool:
    refreshes = any(meta.get("http-equiv", "").lower() == "refresh" for meta in root.iter("meta"))
    return refreshes or next(root.iter("a", "svg"), None) is not None


def _empty_mount(root: Element) -> Element | None:
    mounts = filter(_is_mount, root.iter("*"))
    for _, mount in zip(range(signatures.MOUNTS_EXAMINED), mounts, strict=False):
        if _is_placeholder(text_of(mount)) and not has_media(mount):
            return mount
    return None


def _is_mount(element: Element) -> bool:
    return element.tag not in ("script", "style", "link", "a") and bool(
        signatures.MOUNT_TAGS.fullmatch(element.tag)
        or signatures.MOUNT_IDS.fullmatch(element.get("id", "")[:80])
        or not signatures.MOUNT_ATTRIBUTES.isdisjoint(element.keys())
    )


def _text_beside(mount: Element, root: Element) -> str:
    """The page's text without the frame that a site puts around every page."""
    holders = set(mount.iterancestors())
    return text_of(without(root, lambda element: element not in holders and is_frame(element)))
