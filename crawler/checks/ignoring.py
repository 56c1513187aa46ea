"""Findings that the user has muted, with `audit.ignore`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from crawler.checks.facts import place_of
from crawler.checks.model import Finding, PageAudit

if TYPE_CHECKING:
    from crawler.config.auditing import Ignore


@dataclass(frozen=True)
class Ignoring:
    """The entries that hold on one day."""

    entries: tuple["Ignore", ...] = ()

    @classmethod
    def on(cls, day: date, entries: Iterable["Ignore"]) -> "Ignoring":
        return cls(tuple(e for e in entries if not e.until or day <= date.fromisoformat(e.until)))

    def entry_for(self, finding: Finding, *urls: str | None) -> "Ignore | None":
        """`urls` are the page's forms, normalised and as served. A site's finding has none."""
        return next((entry for entry in self.entries if _fits(entry, finding, urls)), None)

    def applied(self, audit: PageAudit, url: str) -> PageAudit:
        if not self.entries:
            return audit
        return audit.keeping(lambda finding: not self.entry_for(finding, url, audit.url))


def _fits(entry: "Ignore", finding: Finding, urls: Iterable[str | None]) -> bool:
    return (
        entry.rule in (None, finding.rule)
        and entry.code in (None, finding.code)
        and entry.type in (None, finding.type, *(finding.type or "").split("+"))
        and entry.path in (None, finding.path, place_of(finding.path))
        and (entry.match is None or any(url and re.search(entry.match, url) for url in urls))
    )
