"""What has become of the work that the sheet showed: it is still there, away, or done."""

from collections.abc import Collection, Container, Iterable, Mapping

from crawler.reports.sheet.ledger import Ledger, Work, pack_urls, unpack_urls

WHOLE_SITE = ""  # in place of a page, for `org-level` work and where the pages are unknown


class History:
    """What the project knows besides today's findings. This one knows nothing."""

    audit = 0  # the latest one's number
    today = ""

    def leads_to(self, url: str) -> str | None:
        """Where its redirects end, if it has any."""
        return None

    def done(self, url: str, name: str) -> Collection[str]:
        """The tasks of that `schema_type` which the page has newly been seen to finish."""
        return ()


def destination(page: str, origin: str | None, audited: Container[str], history: History) -> str:
    """The page to which something typed belongs today. The one that it was typed on comes first."""
    for url in filter(None, (origin, page)):
        if end := url if url in audited else history.leads_to(url):
            return end
    return page


class Progress:
    def __init__(self, ledger: Ledger, shown: Mapping[Work, set[str]], history: History) -> None:
        """`shown` has the pages of today's rows."""
        self._ledger, self._shown, self._history = ledger, shown, history
        self._had: dict[Work, set[str]] = {}
        self._away: dict[Work, set[str]] = {}

    def had(self, work: Work) -> set[str]:
        if work not in self._had:
            packed = self._ledger.pages.get(work)
            self._had[work] = {WHOLE_SITE} if packed is None else unpack_urls(packed)
        return self._had[work]

    def is_away(self, work: Work, page: str | None) -> bool:
        """Whether it has left this page, or any, without being seen done."""
        pages: Iterable[str] = self.had(work) if page is None else [page]
        away = {url for url in pages if self._left(work, url)}
        if page is None:
            # A new address stands for the old one from now on.
            new = self._shown.get(work, set()) - self.had(work)
            away = {url for url in away if not new or self._history.leads_to(url) not in new}
        self._away.setdefault(work, set()).update(away)
        return bool(away)

    def pages(self) -> dict[Work, str]:
        """For the next ledger. It remembers the pages that `is_away` has found."""
        found = {
            work: self._shown.get(work, set()) | self._away.get(work, set())
            for work in (*self._shown, *self._away)
        }
        return {work: pack_urls(urls) for work, urls in found.items() if urls}

    def _left(self, work: Work, url: str) -> bool:
        shown = self._shown.get(work, ())
        if url in shown or (url == WHOLE_SITE and shown):
            return False
        rest = work.tasks.difference(self._history.done(url, work.type))
        if rest == work.tasks:
            return True
        return bool(rest) and url not in self._shown.get(Work(work.type, rest), ())
