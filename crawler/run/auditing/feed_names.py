"""Which of a project's feeds a file or a URL is."""

import re
from collections.abc import Iterable, Mapping
from heapq import nsmallest
from typing import NamedTuple

from crawler.checks.likeness import digest
from crawler.discovery.urls import fetchable
from crawler.store.database import url_key

_SAMPLE = 64  # links
_DATE = re.compile(
    r"""[-_. ]?(?<!\d)(?:
        20\d\d(?:0[1-9]|1[0-2])[0-3]\d
        | 20\d\d[-_./][01]\d(?:[-_./][0-3]\d)?
        | [0-3]?\d[-_.][0-3]?\d[-_.]20\d\d
    )(?:[-_T ]?[0-2]\d(?:[-_.:]?[0-5]\d){1,2}Z?)?(?!\d)""",
    re.VERBOSE,
)


class FeedTraits(NamedTuple):
    """What a feed keeps in a copy. It holds only digests, since a URL may hold a secret."""

    is_url: bool = False
    words: frozenset[str] = frozenset()  # of its file's name
    links: frozenset[str] = frozenset()  # those with the lowest digests, as a sample

    def resembles(self, other: "FeedTraits") -> bool:
        """Return True if they share half of their links, and their names do not contradict that.

        `google.xml` and `meta.xml` may list the same pages. A download may have any name.
        """
        named_alike = self.words <= other.words or other.words <= self.words
        most = max(len(self.links), len(other.links), 1)
        linked_alike = len(self.links & other.links) * 2 >= most
        return linked_alike and (named_alike or self.is_url != other.is_url)


def traits_of(place: str, links: Iterable[str]) -> FeedTraits:
    stem = place.partition("?")[0].rstrip("/").rpartition("/")[2].partition(".")[0]
    words = (word for word in re.findall(r"[^\W_]+", stem.lower()) if not word.isdigit())
    sample = nsmallest(_SAMPLE, map(digest, links))
    return FeedTraits(bool(fetchable(place)), frozenset(map(digest, words)), frozenset(sample))


def feed_name(place: str) -> str:
    """Return a new feed's name: a digest of its URL or path, without any date."""
    return url_key(_DATE.sub("", place)).hex()


def name_among(known: Mapping[str, FeedTraits], place: str, traits: FeedTraits) -> str:
    """Return the name of the known feed that is at this place or resembles it, or a new name."""
    name = feed_name(place)
    alike = [other for other in known if known[other].resembles(traits)]
    by_words = (other for other in alike if known[other].words == traits.words)
    return name if name in known or not alike else next(by_words, alike[0])
