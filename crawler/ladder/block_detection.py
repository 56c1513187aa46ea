"""Detecting a response that is a challenge, a wall or an empty shell instead of the page."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from urllib.parse import urlsplit

from crawler.discovery.directives import directives
from crawler.ladder import interstitials, signatures
from crawler.ladder.js_shell import has_markup, why_empty
from crawler.ladder.tiers import Reason
from crawler.markup.byte_search import contains, find
from crawler.markup.document import Document
from crawler.markup.tree import text_of

_CHALLENGE_WEIGHT = 3
SEVERAL = 3  # paths that give one page; two may be `/` and `/index.html`


def detect_block(
    document: Document, status: int, headers: Mapping[str, str], asked: str | None = None
) -> Reason | None:
    """Return why the response is not the page, or None for content and for a plain HTTP error.

    The names in `headers` are lower-case. `asked` is the URL before any redirect.
    """
    if status in signatures.ROBOT_STATUSES or _announces_challenge(headers):
        return Reason.CHALLENGE
    succeeded = 200 <= status < 300
    if not succeeded and status not in signatures.CHALLENGE_STATUSES:
        return None
    if not document.is_html:
        is_blank = not document.body or document.body.isspace()
        return Reason.EMPTY_BODY if succeeded and is_blank and not document.media_type else None
    if succeeded and interstitials.led_to_interstitial(document, asked):
        return Reason.MISSING_CONTENT
    if has_evident_content(document, succeeded):
        return None
    if _is_challenge(document, status, headers):
        return Reason.CHALLENGE
    if not succeeded:
        return None
    if empty := why_empty(document):
        return empty
    replaced = (
        _is_outage(document)
        or interstitials.is_consent_wall(document, asked)
        or interstitials.is_waiting_room(document, headers, asked)
    )
    return Reason.MISSING_CONTENT if replaced else None


def is_site_wall(page: Document, urls: Mapping[str, str], files: Iterable[Document]) -> bool:
    """Return True if the page that most of a site's URLs give is served in place of their own.

    `urls` maps each of those to where it ended. `files` are the answers for robots.txt and the
    sitemaps. It must also say that it is a wall, since a site of one page may answer every path.
    """
    if interstitials.has_subject(page):
        return False
    opening = " ".join([*headlines_of(page), page.visible_text[: signatures.WALL_OPENING]])
    says_so = bool(signatures.WALL_WORDING.search(opening))
    if has_evident_content(page, succeeded=True):  # old URLs may well redirect to a full page
        return says_so and _count_paths(urls.values()) >= SEVERAL
    stands_in = _count_paths(urls) >= SEVERAL or any(
        file.is_html and _words(file) == _words(page) for file in files
    )
    return (says_so and stands_in) or interstitials.is_sign_in_form(page, next(iter(urls)))


def _words(document: Document) -> list[str]:
    """Return the text without the addresses, times and references that a wall may quote."""
    return list(filter(str.isalpha, document.visible_text.split()))


def _count_paths(urls: Iterable[str]) -> int:
    return len({urlsplit(url).path.rstrip("/") for url in urls})


def headlines_of(document: Document) -> list[str]:
    """Return the text of the title and of the first heading."""
    found = (document.tree.find(f".//{tag}") for tag in ("title", "h1"))
    return [text_of(element) for element in found if element is not None]


def _is_outage(document: Document) -> bool:
    """Return True for an outage notice, which would pass for a page that lost all its markup."""
    announced = any(map(signatures.OUTAGE_WORDING.search, headlines_of(document)))
    brief = len(document.visible_text) < signatures.OUTAGE_NOTICE
    return announced and brief and not _has_own_content(document)


def _announces_challenge(headers: Mapping[str, str]) -> bool:
    return any(
        headers.get(name, "").lower() in values
        for name, values in signatures.CHALLENGE_HEADERS.items()
    )


def _is_challenge(document: Document, status: int, headers: Mapping[str, str]) -> bool:
    """Return True if the signs of a block on the page weigh enough between them."""
    source, text, headlines = document.lowered, document.visible_text, headlines_of(document)
    wording = [*headlines, text]
    shown = " ".join(wording).lower().encode()
    bare = len(text) < signatures.BARE_PAGE

    def in_markup(markers: tuple[bytes, ...]) -> bool:
        """Return True if a marker is in the page's code, and not only mentioned in its text."""
        return any(
            contains(source, marker) and source.count(marker) > shown.count(marker)
            for marker in markers
        )

    refused = status in signatures.REFUSING_STATUSES
    denies = status < 300 and any(map(signatures.DENIAL_WORDING.search, headlines or [text]))
    challenge_code = in_markup(signatures.CHALLENGE_CODE)
    captcha_alone = interstitials.is_captcha_alone(document.tree)
    reloads = all(step.search(source) for step in signatures.COOKIE_RELOAD)
    # A reloading page with no links and a noindex counts as bare, however much text it has.
    if reloads and document.tree.find(".//a") is None:
        bare = bare or directives(document, headers).noindex
    weighted_signs = [
        (3, status < 300 and signatures.EDGE_REFERENCE.search(text)),
        (2, challenge_code),
        (2, reloads and bare),
        (2, any(map(signatures.CHALLENGE_WORDING.search, wording))),
        (2, denies),
        (1, refused or (not denies and signatures.DENIAL_WORDING.search(text))),
        (1, signatures.REFERENCE.search(text)),
        (1, in_markup(signatures.CAPTCHA)),
        (1, captcha_alone),
        (1, bare),
        (-2, not (refused or challenge_code or captcha_alone) and _has_own_content(document)),
    ]
    return sum(weight for weight, present in weighted_signs if present) >= _CHALLENGE_WEIGHT


def _has_own_content(document: Document) -> bool:
    root = document.tree
    return (
        has_markup(document)
        or root.find(".//article") is not None
        or len(root.findall(".//a")) >= signatures.MANY_LINKS
    )


def _text_outside(*tags: str) -> re.Pattern[bytes]:
    """Return a pattern for markup and the text after it, which never backtracks."""
    names = (f"(?:{tag}|{tag.upper()})" for tag in tags)
    elements = "".join(rf"{name}[\s>](?>[^<]*+<(?!/{name}[\s>]))*+[^<]*+|" for name in names)
    comment = "!--(?>[^-]*+-(?!->))*+"
    rest_of_tag = "[^<>]*+>"  # after a ">" in an attribute
    return re.compile(
        rf"(?>\s*+<(?:{comment}|{elements})[^>]*+>?|{rest_of_tag})*+([^<]*+)".encode()
    )


_NOT_CONTENT = ("script", "style", "noscript", "template", "svg", *signatures.BOILERPLATE_TAGS)
_TEXT = _text_outside(*_NOT_CONTENT)
_PROSE = _text_outside("a", *_NOT_CONTENT)
_OPENING = 128 * 1024
_LINK = re.compile(rb"</a>")
_EMPTY_MOUNT = re.compile(
    rb"""id=["']?(?:%b)(?=["'\s>])[^<>]{0,200}+>[^<]{0,40}+</"""
    % signatures.MOUNT_IDS.pattern.encode()
)


def has_evident_content(document: Document, succeeded: bool) -> bool:
    """Return True if a few screens of bytes show an ordinary page, without decoding or parsing.

    False says only that the page needs a closer look.
    """
    html = document.utf8 if b"\0" in document.body[:64] else document.body  # UTF-16
    if succeeded and _opens_with_prose(html):
        return True
    return _end_of(signatures.EVIDENT_CONTENT, _TEXT, html) is not None


def _opens_with_prose(html: bytes) -> bool:
    """Return True if a heading is followed by some text and by more links than a wall has.

    This skips the styles, scripts and menus before the heading, which are most of a large page.
    """
    if (heading := find(html, b"<h1")) < 0:
        return False
    opening = html[heading : heading + _OPENING]
    end = _end_of(signatures.SOME_TEXT, _PROSE, opening)
    links = islice(_LINK.finditer(opening), signatures.MANY_LINKS - 1, None)
    return end is not None and any(links) and not _EMPTY_MOUNT.search(opening, 0, end)


def _end_of(length: int, text: re.Pattern[bytes], html: bytes) -> int | None:
    """Return the offset by which more than `length` bytes of text have been read, if any."""
    for run in text.finditer(html):
        length -= len(b" ".join(run[1].split()))
        if length < 0:
            return run.end()
    return None
