"""What its addresses say of a request that was redirected."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from crawler.ladder import signatures

_ADDRESS = re.compile(r"(?:^|=)(?=/|https?://)(?:https?://[^/?&#]*+)?([^?&#;]*+)")


@dataclass(frozen=True, slots=True)
class Detour:
    asked: str
    reached: str

    @classmethod
    def of(cls, asked: str | None, reached: str) -> Self | None:
        return cls(asked, reached) if asked and asked != reached else None

    def leads_to(self, kind: re.Pattern[str]) -> bool:
        """To an address of this kind, from one that was not."""
        return is_named(self.reached, kind) and not is_named(self.asked, kind)

    def keeps_way_back(self, fields: Iterable[str] = ()) -> bool:
        """Whether another page holds the first address, in its query or in one of these values."""
        asked, reached = urlsplit(self.asked), urlsplit(self.reached)
        path = _plain(asked.path)
        if path == _plain(reached.path) and asked.hostname == reached.hostname:
            return False
        added = set(parse_qsl(reached.query)).difference(parse_qsl(asked.query))
        values = [v for name, v in added if not signatures.REFERRAL_PARAMETERS.fullmatch(name)]
        found = (_ADDRESS.finditer(unquote(value)) for value in (*values, *fields))
        return any(_plain(address[1]) == path for each in found for address in each)


def is_named(url: str, kind: re.Pattern[str]) -> bool:
    """By a label of its host, or by a whole segment of its path."""
    parts = urlsplit(url.lower())
    labels = (parts.hostname or "").split(".")
    segments = (re.split("[.;]", segment)[0] for segment in parts.path.split("/"))
    return any(map(kind.fullmatch, [*labels, *segments]))


def _plain(path: str) -> str:
    return unquote(path).rstrip("/")
