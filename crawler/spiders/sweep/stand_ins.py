"""Pages that a site serves with status 200 in place of the one asked for, and that are no wall."""

import re
from urllib.parse import urlsplit

from crawler.markup.document import Document
from crawler.markup.text import text_of
from crawler.records.fields import NoRecord

# Whole phrases, because a record may well be called "Maintenance technician".
_OUTAGE = re.compile(
    r"\b(?:(?:down for|under|undergoing) (?:scheduled )?maintenance|maintenance mode"
    r"|(?:service|site|temporarily) unavailable|(?:server|database|application) error"
    r"|an? (?:unexpected )?error (?:has )?occurred|something went wrong|bad gateway"
    r"|session (?:has )?expired)\b",
    re.I,
)
_SIGN_IN = re.compile(r"\b(?:sign|log)[ -]?[io]n\b", re.I)


def reject_stand_in(document: Document) -> None:
    """Raises NoRecord for an outage notice or a sign-in form."""
    root = document.tree
    for tag in ("title", "h1"):
        headline = "" if (found := root.find(f".//{tag}")) is None else text_of(found)
        if _OUTAGE.search(headline) or (
            _SIGN_IN.search(headline) and root.find(".//input[@type='password']") is not None
        ):
            raise NoRecord(f"another page stands in its place: {headline[:60]!r}")


def led_away(asked: str, reached: str) -> bool:
    """A search that has only moved, or gained a slash, keeps its query or its path."""
    before, after = urlsplit(asked), urlsplit(reached)
    kept_query = before.query and before.query == after.query
    return not (kept_query or after.path.rstrip("/").endswith(before.path.rstrip("/")))
