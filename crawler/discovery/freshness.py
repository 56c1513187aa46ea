"""Deciding whether a page has to be fetched again."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import StrEnum


class Freshness(StrEnum):
    FIRST_SEEN = "first-seen"
    PRIOR_LASTMOD_NULL = "prior-lastmod-null"
    CURRENT_LASTMOD_NULL = "current-lastmod-null"
    NO_PRIOR_RAW_ROW = "no-prior-raw-row"
    LASTMOD_ADVANCED = "lastmod-advanced"
    LASTMOD_WENT_BACK = "lastmod-went-back"  # as after a rollback or a restored backup
    MAX_AGE = "max-age"
    EXPIRED = "expired"  # its `unavailable_after` has passed
    FULL = "full"
    WATCHED = "watched"  # every crawl fetches it
    HEADERS_CHANGED = "headers-changed"  # on a 304
    TEMPLATE_SAMPLE = "template-sample"
    TEMPLATE_CHANGED = "template-changed"
    DEAD_LINK = "dead-link"  # its stored copy links to a page that has just gone
    UNCHANGED = "unchanged"  # the only one that skips the page

    @property
    def lacks_lastmod(self) -> bool:
        return self in (Freshness.PRIOR_LASTMOD_NULL, Freshness.CURRENT_LASTMOD_NULL)


def freshness(
    prior: str | None, current: str | None, fetched_at: str | None, oldest: str, newest: str
) -> Freshness:
    """Return why a known page must be fetched again, or UNCHANGED.

    `prior` and `current` are its lastmods. `fetched_at` is the time of the stored result, if any.
    One that a wrong clock dated after `newest` may be of any age.
    """
    if fetched_at is not None and not oldest <= fetched_at <= newest:
        return Freshness.MAX_AGE
    if prior is None:
        return Freshness.PRIOR_LASTMOD_NULL
    if current is None:
        return Freshness.CURRENT_LASTMOD_NULL
    if fetched_at is None:
        return Freshness.NO_PRIOR_RAW_ROW
    if current == prior:
        return Freshness.UNCHANGED
    return Freshness.LASTMOD_ADVANCED if current > prior else Freshness.LASTMOD_WENT_BACK


def utc_time(text: str) -> datetime | None:
    """Parse a date in ISO 8601, RFC 822 or RFC 850. One with no zone is in UTC."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError, IndexError):
            moment = parse(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return None
