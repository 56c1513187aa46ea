"""Detecting pages that have nothing but boilerplate, at least until their scripts run."""

from collections.abc import Callable
from copy import deepcopy
from itertools import islice

import orjson
from lxml import etree

from crawler.ladder import signatures
from crawler.ladder.tiers import Reason
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.markup.model import types_of
from crawler.markup.tree import Element, text_of

_MARKUP = etree.XPath("boolean(//script[contains(@type, '+json')] | //@itemscope | //@typeof)")


def why_empty(document: Document) -> Reason | None:
    """Return JS_SHELL, EMPTY_BODY, or None for a page with any content of its own."""
    root = document.tree
    scripted = any(map(_may_add_content, root.iter("script")))
    if scripted and (mount := _empty_mount(root)) is not None:
        waiting = _is_placeholder(_text_beside(mount, root))
        return Reason.JS_SHELL if waiting and not _describes_its_subject(document) else None
    if not _is_placeholder(document.visible_text) or has_media(root):
        return None
    if scripted:
        return None if _describes_its_subject(document) else Reason.JS_SHELL
    if document.visible_text or has_markup(document) or _links_or_refreshes(root):
        return None
    return Reason.EMPTY_BODY


def has_markup(document: Document) -> bool:
    return bool(_MARKUP(document.tree))


def _describes_its_subject(document: Document) -> bool:
    """Return True if the markup holds a whole recipe, product or the like, which is all we need."""
    return any(
        set(types_of(node)) - signatures.SITE_TYPES
        and len(orjson.dumps(node)) >= signatures.FULL_SUBJECT
        for node in extract_markup(document).nodes
    )


def _may_add_content(script: Element) -> bool:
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
    """Return True if it shows media, not counting pixels in `noscript` and hidden fields."""
    return any(
        medium.get("type") != "hidden"
        and next(medium.iterancestors("noscript", "template"), None) is None
        for medium in element.iter(*signatures.MEDIA_TAGS)
    )


def _links_or_refreshes(root: Element) -> bool:
    refreshes = any(meta.get("http-equiv", "").lower() == "refresh" for meta in root.iter("meta"))
    return refreshes or next(root.iter("a", "svg"), None) is not None


def _empty_mount(root: Element) -> Element | None:
    for mount in islice(filter(_is_mount, root.iter("*")), signatures.MOUNTS_EXAMINED):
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
    """Return the page's text without its boilerplate."""
    holders = set(mount.iterancestors())
    return text_of(without(root, lambda each: each not in holders and is_boilerplate(each)))


def names_of(element: Element) -> list[str]:
    return " ".join(element.get(name, "") for name in ("id", "class", "role")).split()


def is_boilerplate(element: Element) -> bool:
    """Return True for an element that a site puts around every page, such as a menu or a footer."""
    if element.tag in signatures.BOILERPLATE_TAGS:
        return True
    return element.tag not in ("html", "body") and any(
        map(signatures.BOILERPLATE_NAMES.fullmatch, names_of(element))
    )


def without(root: Element, unwanted: Callable[[Element], bool]) -> Element:
    """Return a copy in which the unwanted elements are empty."""
    copy = deepcopy(root)
    for original, element in list(zip(root.iter("*"), copy.iter("*"), strict=True)):
        if unwanted(original):
            element.clear(keep_tail=True)  # type: ignore[call-arg]
    return copy
