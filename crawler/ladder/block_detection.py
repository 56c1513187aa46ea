"""Is this response the page, or something standing in its place?"""

from collections.abc import Mapping

from crawler.discovery.directives import directives
from crawler.ladder import interstitials, signatures
from crawler.ladder.evident_content import has_evident_content
from crawler.ladder.js_shell import emptiness, has_markup
from crawler.ladder.signatures import Sign
from crawler.ladder.tiers import Reason
from crawler.markup.document import Document
from crawler.markup.visible_text import text_of


def detect_block(
    document: Document, status: int, headers: Mapping[str, str], asked: str | None = None
) -> Reason | None:
    """Why it is not the page, or None for content and for an error that its status admits.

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
    weight = sum(signatures.WEIGHTS[sign] for sign in _signs(document, status, headers))
    if weight >= signatures.CHALLENGE_WEIGHT:
        return Reason.CHALLENGE
    if not succeeded:
        return None
    if empty := emptiness(document):
        return empty
    replaced = (
        _is_outage(document)
        or interstitials.is_consent_wall(document, asked)
        or interstitials.is_waiting_room(document, headers, asked)
    )
    return Reason.MISSING_CONTENT if replaced else None


def headlines_of(document: Document) -> list[str]:
    """The title and the first heading."""
    found = (document.tree.find(f".//{tag}") for tag in ("title", "h1"))
    return [text_of(element) for element in found if element is not None]


def _is_outage(document: Document) -> bool:
    """With status 200, it would pass for a page that has lost all its markup."""
    announced = any(map(signatures.OUTAGE_WORDING.search, headlines_of(document)))
    brief = len(document.visible_text) < signatures.OUTAGE_NOTICE
    return announced and brief and not _has_own_content(document)


def _announces_challenge(headers: Mapping[str, str]) -> bool:
    return any(
        headers.get(name, "").lower() in values
        for name, values in signatures.CHALLENGE_HEADERS.items()
    )


def _signs(document: Document, status: int, headers: Mapping[str, str]) -> list[Sign]:
    source, text, headlines = document.utf8.lower(), document.visible_text, headlines_of(document)
    wording = [*headlines, text]
    spoken = " ".join(wording).lower().encode()
    bare = len(text) < signatures.BARE_PAGE

    def in_markup(markers: tuple[bytes, ...]) -> bool:
        """A page that only writes about a marker does not carry it."""
        return any(
            marker in source and source.count(marker) > spoken.count(marker) for marker in markers
        )

    refused = status in signatures.REFUSING_STATUSES
    denies = status < 300 and any(map(signatures.DENIAL_WORDING.search, headlines or [text]))
    machinery = in_markup(signatures.MACHINERY)
    captcha_alone = interstitials.is_captcha_alone(document.tree)
    reloads = all(step.search(source) for step in signatures.COOKIE_RELOAD)
    # Text counts for nothing on such a page if it links nowhere and asks not to be indexed.
    if reloads and document.tree.find(".//a") is None:
        bare = bare or directives(document, headers).noindex
    present = {
        Sign.MACHINERY: machinery,
        Sign.COOKIE_RELOAD: reloads and bare,
        Sign.CHALLENGE_WORDING: any(map(signatures.CHALLENGE_WORDING.search, wording)),
        Sign.DENIAL_HEADLINE: denies,
        Sign.REFUSAL: refused or (not denies and bool(signatures.DENIAL_WORDING.search(text))),
        Sign.REFERENCE: bool(signatures.REFERENCE.search(text)),
        Sign.EDGE_REFERENCE: status < 300 and bool(signatures.EDGE_REFERENCE.search(text)),
        Sign.CAPTCHA: in_markup(signatures.CAPTCHA),
        Sign.CAPTCHA_ALONE: captcha_alone,
        Sign.BARE: bare,
        Sign.OWN_CONTENT: not (refused or machinery or captcha_alone)
        and _has_own_content(document),
    }
    return [sign for sign, found in present.items() if found]


def _has_own_content(document: Document) -> bool:
    root = document.tree
    return (
        has_markup(document)
        or root.find(".//article") is not None
        or len(root.findall(".//a")) >= signatures.MANY_LINKS
    )
