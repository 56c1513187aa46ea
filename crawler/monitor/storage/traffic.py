"""Search Console's latest traffic with the page of each row, and each earlier month's by page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from itertools import count

import msgspec
from more_itertools import chunked
from sqlalchemy import bindparam, func, select

from crawler.checks.traffic import Figures, Period, Traffic, TrafficTotals, join
from crawler.clock import now
from crawler.discovery.scope import host_of
from crawler.store.database import BATCH, digest_id
from crawler.store.key_value import StoredMapping
from crawler.store.state import Store
from crawler.store.tables import traffic

c = traffic.c
_IMPORT, _MONTHS = "traffic", "traffic/months"
_MOST_CLICKED, _FEWEST_CLICKS = 100, 10
_FRESH = timedelta(days=45)  # a monthly import may be late


class StoredTraffic:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database
        self._ours = c.project == store.project

    def replace(self, new: Traffic, imported_at: str) -> None:
        """Store the rows in place of the earlier period's, joined to no page."""
        rows = (
            {"project": self._store.project, "id": digest_id(url), "url": url} | figures._asdict()
            for url, figures in new.rows.items()
        )
        self._keep_unless_replaced(TrafficTotals(new.period, imported_at, 0, 0, 0, 0, 0).month)
        self._database.execute(traffic.delete().where(self._ours))
        for batch in chunked(rows, BATCH):
            self._database.execute_many(traffic.insert(), batch)
        self._store.key_value.set(_IMPORT, msgspec.to_builtins([new.period, imported_at]))

    def join(self, pages: Mapping[str, str | None], regressed: Iterable[str]) -> None:
        """Give each row its page, unless it has a regressed one. `checks.traffic.join` has more."""
        kept = set(map(digest_id, regressed))
        rows = self._database.rows(select(c.id, c.url, c.page).where(self._ours))
        had = [row for row in rows if row.page not in kept]
        ids = {url: digest_id(page) for url, page in join((r.url for r in had), pages).items()}
        moved = [{"row": r.id, "page": ids.get(r.url)} for r in had if r.page != ids.get(r.url)]
        one = traffic.update().where(self._ours, c.id == bindparam("row"))
        self._database.execute_many(one, moved)

    def by_page(self) -> dict[int, Figures]:
        """Return the figures of each page that has any, by its id."""
        query = select(c.page, func.sum(c.clicks), func.sum(c.impressions)).group_by(c.page)
        rows = self._database.rows(query.where(self._ours, c.page.is_not(None)))
        return {page: Figures(int(clicks), int(shown)) for page, clicks, shown in rows}

    def nearest(self, day: date) -> tuple[TrafficTotals | None, dict[int, Figures]]:
        """Return the totals and each page's figures, of the import that ends nearest to the day."""
        if (latest := self.totals()) is None:
            return None, {}
        months = self._store.key_value.mapping(_MONTHS, TrafficTotals).items()
        earlier = (totals for month, totals in months if month != latest.month)
        found = min([latest, *earlier], key=lambda totals: abs(totals.end - day))
        if found is latest:
            return latest, self.by_page()
        return found, {int(page): figures for page, figures in self._of_month(found.month).items()}

    def most_clicked(self) -> dict[str, int | None]:
        """Return the URLs that matter most, the most clicked first, each with its page's id.

        Each host has its own share, since a property's busy subdomain may be no part of the crawl.
        """
        query = select(c.url, c.page).where(self._ours, c.clicks >= _FEWEST_CLICKS)
        pages = self._database.pairs(query.order_by(c.clicks.desc(), c.id))
        places = defaultdict[str, Iterator[int]](count)
        return {u: page for u, page in pages.items() if next(places[host_of(u)]) < _MOST_CLICKED}

    def totals(self) -> TrafficTotals | None:
        """Return the period's totals, or None if no traffic was ever stored."""
        if (stored := self._store.key_value.get(_IMPORT)) is None:
            return None
        period, imported_at = msgspec.convert(stored, tuple[Period | None, str])
        query = select(func.sum(c.clicks), func.sum(c.impressions), func.count()).where(self._ours)
        clicks, shown, rows = (int(n or 0) for n in self._database.rows(query)[0])
        left_clicks, _, left = (
            int(n or 0) for n in self._database.rows(query.where(c.page.is_(None)))[0]
        )
        totals = TrafficTotals(period, imported_at, clicks, shown, rows, left, left_clicks)
        return totals._replace(is_old=totals.end < now().date() - _FRESH)

    def _keep_unless_replaced(self, month: str) -> None:
        """Keep the stored figures for their month's report, unless the new ones are its too."""
        if (totals := self.totals()) and totals.month != month:
            self._store.key_value.mapping(_MONTHS, TrafficTotals).update({totals.month: totals})
            self._of_month(totals.month).replace({str(p): f for p, f in self.by_page().items()})

    def _of_month(self, month: str) -> StoredMapping[Figures]:
        return self._store.key_value.mapping(f"{_MONTHS}/{month}", Figures)
