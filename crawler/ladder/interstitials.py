"""Consent walls, waiting rooms and sign-in forms, known by how they are built and reached.

A page that the request names, such as `/login` or `/cookies`, is never one of them.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from crawler.discovery.directives import directives
from crawler.discovery.links import refresh_of
from crawler.ladder import signatures
from crawler.ladder.js_shell import has_media, is_boilerplate, names_of, without
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.markup.model import types_of
from crawler.markup.tree import Element, text_of, with_ancestors, with_descendants

_ADDRESS = re.compile(r"(?:^|=)(?=/|https?://)(?:https?://[^/?&#]*+)?([^?&#;]*+)")


@dataclass(frozen=True, slots=True)
class Redirect:
    """The URL that a request asked for, and the different one at which it ended."""

    asked: str
    reached: str

    @classmethod
    def of(cls, asked: str | None, reached: str) -> Self | None:
        return cls(asked, reached) if asked and asked != reached else None

    def leads_to(self, kind: re.Pattern[str]) -> bool:
        """Return True if it leads to an address of this kind from one that was not."""
        return address_matches(self.reached, kind) and not address_matches(self.asked, kind)

    def has_return_url(self, fields: Iterable[str] = ()) -> bool:
        """Return True if another page holds the first address, in its query or in `fields`."""
        asked, reached = urlsplit(self.asked), urlsplit(self.reached)
        path = _plain(asked.path)
        if path == _plain(reached.path) and asked.hostname == reached.hostname:
            return False
        added = set(parse_qsl(reached.query)).difference(parse_qsl(asked.query))
        values = [v for name, v in added if not signatures.REFERRAL_PARAMETERS.fullmatch(name)]
        found = (_ADDRESS.finditer(unquote(value)) for value in (*values, *fields))
        return any(_plain(address[1]) == path for each in found for address in each)


def address_matches(url: str, kind: re.Pattern[str]) -> bool:
    """Return True if a label of the host, or a whole segment of the path, matches `kind`."""
    parts = urlsplit(url.lower())
    labels = (parts.hostname or "").split(".")
    segments = (re.split("[.;]", segment)[0] for segment in parts.path.split("/"))
    return any(map(kind.fullmatch, [*labels, *segments]))


def _plain(path: str) -> str:
    return unquote(path).rstrip("/")


def led_to_sign_in(document: Document, asked: str) -> bool:
    """Return True if the request was redirected to a sign-in form.

    Only the redirect tells a wall from a site's own sign-in page, which is built the same.
    """
    redirect = Redirect.of(asked, document.url)
    if not redirect or address_matches(asked, signatures.SIGN_IN_ADDRESS):
        return False
    named, returns = redirect.leads_to(signatures.SIGN_IN_ADDRESS), redirect.has_return_url()
    if not (named or returns):
        return False
    if not (fields := list(filter(_is_credential, document.tree.iter("input")))):
        return False
    aside = with_descendants(document.tree, _is_aside)
    # A closed shop keeps its form in a dialog, but has no menu.
    central = not aside.issuperset(fields) or (named and has_few_links(document.tree))
    prose = text_of(without(document.tree, lambda e: e.tag in ("a", "select") or _is_aside(e)))
    most = signatures.SIGN_IN_PROSE[named + returns + central]
    return len(prose) < most and not has_subject(document)


def is_sign_in_form(document: Document, asked: str) -> bool:
    """Return True if the page is little but a sign-in form, at an address that names none."""
    root = document.tree
    fields = set(filter(_is_credential, root.iter("input"))) - with_descendants(root, _is_aside)
    is_expected = address_matches(asked, signatures.SIGN_IN_ADDRESS)
    return bool(fields) and has_few_links(root) and not is_expected


def led_to_interstitial(document: Document, asked: str | None) -> bool:
    """Return True if it was redirected to a consent page or a queue that sends visitors back."""
    redirect = Redirect.of(asked, document.url)
    if not redirect or not any(map(redirect.leads_to, signatures.INTERSTITIAL_ADDRESSES)):
        return False
    root = document.tree
    forms = _with_only_buttons(root).intersection(root.iter("form"))
    fields = (
        e.get("value", "") for e in with_descendants(root, forms.__contains__) if e.tag == "input"
    )
    return redirect.has_return_url(fields) and not has_subject(document)


def is_consent_wall(document: Document, asked: str | None) -> bool:
    """Return True if the page is only a consent form. A banner leaves the page's content there."""
    root = document.tree
    if address_matches(asked or document.url, signatures.PRIVACY_ADDRESS):
        return False
    choices = _with_only_buttons(root)
    posted = set(filter(_posts_to_consent_host, choices))
    if posted and posted - with_descendants(root, _is_aside):
        return has_few_links(root) and not has_subject(document)
    # Scripts note the visitor's choice in the classes of what wraps the whole page.
    wrappers = with_ancestors(root.iter("body", "nav", "article"))
    boxes = set(filter(_is_about_consent, root.iter("*"))) - wrappers
    if boxes.isdisjoint(choices):
        return False
    rest = without(root, lambda e: e in boxes or is_boilerplate(e))
    return not (text_of(rest) or has_media(rest) or has_subject(document))


def is_waiting_room(document: Document, headers: Mapping[str, str], asked: str | None) -> bool:
    """Return True for a notice that links nowhere and reloads itself.

    A live page reloads too, but has data or invites indexing.
    """
    root = document.tree
    scripts = [script.text or "" for script in root.iter("script")]
    in_timer = any(map(signatures.RELOAD_IN_TIMER.search, scripts))
    surely = in_timer or _reloads_soon(document, headers)
    perhaps = any(all(step.search(code) for step in signatures.TIMED_RELOAD) for code in scripts)
    if not ((surely or perhaps) and has_few_links(root)):
        return False
    if next(root.iter(*signatures.LIVE_DATA_TAGS), None) is not None or has_subject(document):
        return False
    if address_matches(asked or document.url, signatures.QUEUE_ADDRESS):
        return False
    names = [name for element in root.iter("*") for name in names_of(element)]
    labels = [*names, root.findtext(".//title") or "", headers.get("set-cookie", "")]
    explains = len(document.visible_text) >= signatures.BARE_PAGE
    named = any(map(signatures.QUEUE_NAMES.search, labels))
    counts_down = any(map(signatures.QUEUE_VARIABLES.search, scripts))
    return named or counts_down or (surely and explains and directives(document, headers).noindex)


def is_captcha_alone(root: Element) -> bool:
    """Return True if a form takes a CAPTCHA's answer and nothing else, unlike a comment form."""
    widgets = root.findall(".//div[@data-sitekey]")
    guarded = with_ancestors(widgets).intersection(root.iter("form"))
    return bool(guarded and guarded - with_ancestors(text_fields(root))) and has_few_links(root)


def _reloads_soon(document: Document, headers: Mapping[str, str]) -> bool:
    delay, url = refresh_of(document, headers.get("refresh", "")) or (math.inf, None)
    own = (document.url.partition("?")[0], urljoin(document.url, "./"))
    return (not url or url.partition("?")[0] in own) and delay <= signatures.QUEUE_RELOAD


def has_few_links(root: Element) -> bool:
    """Return True if the page has fewer links than a menu has, and no article."""
    return len(root.findall(".//a")) < signatures.MANY_LINKS and root.find(".//article") is None


def has_subject(document: Document) -> bool:
    """Return True if the markup describes something other than the site, such as a product."""
    nodes = extract_markup(document).nodes
    return any(set(types_of(node)) - signatures.SITE_TYPES for node in nodes)


def _is_credential(field: Element) -> bool:
    """Return True for a password or user name field. Some forms ask for the name first, alone."""
    purposes = field.get("autocomplete", "").lower().split()
    return field.get("type", "").lower() == "password" or "username" in purposes


def _is_aside(element: Element) -> bool:
    """Return True if the element is boilerplate, or hidden until it is opened."""
    if element.tag in ("html", "body"):
        return False
    shut = element.get("hidden") is not None or element.get("aria-hidden") == "true"
    is_drawer = any(map(signatures.DRAWER_NAMES.search, names_of(element)))
    return shut or is_drawer or is_boilerplate(element)


def _posts_to_consent_host(element: Element) -> bool:
    return element.tag == "form" and bool(signatures.CONSENT_HOST.match(element.get("action", "")))


def _is_about_consent(element: Element) -> bool:
    names = [*names_of(element), element.get("action", "")]
    return any(map(signatures.CONSENT_NAMES.search, names))


def _with_only_buttons(root: Element) -> set[Element]:
    """Return the elements that hold a button and nothing to type into."""
    buttons = (e for e in root.iter("button", "input") if e.get("type", "") != "hidden")
    return with_ancestors(buttons) - with_ancestors(text_fields(root))


def text_fields(root: Element) -> Iterator[Element]:
    """Return the fields to type into, without the hidden `textarea` that a CAPTCHA adds."""
    return (
        field
        for field in root.iter("input", "textarea")
        if field.get("type", "").lower() not in signatures.UNTYPED_INPUTS
        and "captcha" not in field.get("name", "")
    )
