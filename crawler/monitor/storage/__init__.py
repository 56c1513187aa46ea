"""The tables of the life cycle, for one project. Nothing here decides anything."""

from collections.abc import Iterator

from more_itertools import chunked
from sqlalchemy import ColumnElement

from crawler.checks.site.gone_pages import is_sent_home
from crawler.checks.traffic import as_on
from crawler.discovery.urls import normalise
from crawler.monitor.model import TrackedFinding
from crawler.monitor.storage.audits import Audits
from crawler.monitor.storage.findings import OPEN, REGRESSION, Findings
from crawler.monitor.storage.observations import Observations, StoredPage
from crawler.monitor.storage.traffic import StoredTraffic
from crawler.store.database import BATCH
from crawler.store.state import Store


class SiteState:
    """All that is known of a site, now and at every earlier audit."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.audits = Audits(store.database, store.project)
        self.observations = Observations(store.database, store.project)
        self.findings = Findings(store.database, store.project, self.observations)
        self.traffic = StoredTraffic(store)
        # By cause: how many more good runs will end its incidents.
        self.intermittent = store.key_value.mapping("intermittent", int)
        # By each normalised URL that a sitemap lists: how it is written there.
        self.listed = store.key_value.mapping("site/listed", str)
        self.hreflang_files = store.key_value.mapping("site/hreflang_files", bytes)  # see `Files`

    def regressed_urls(self) -> set[str]:
        """Return the normalised URLs of the pages that have an open regression."""
        return {page.observation.url for page, _ in self.with_pages(OPEN & REGRESSION) if page}

    def join_traffic(self) -> None:
        """Join the traffic to the pages as they are now.

        A page that has regressed keeps its own clicks, and so does one that only leads home.
        """
        if self.traffic.totals():
            pages = self.observations.successors()
            lost = [url for url, target in pages.items() if target and is_sent_home(url, target)]
            regressed = self.regressed_urls()
            self.traffic.join(pages | dict.fromkeys([*lost, *regressed]), regressed)

    def most_clicked(self, domain: str) -> dict[str, str]:
        """Return the address of each most clicked URL and of its page, by their normalised URLs."""
        rows, found = self.traffic.most_clicked(), dict[str, str]()
        pages = self.observations.by_id([*filter(None, rows.values())])
        for url, id_ in rows.items():
            page = [pages[id_].observation.served] if id_ in pages else []
            found |= {
                normalise(each): each for each in (as_on(page[0] if page else domain, url), *page)
            }
        return found

    def missed_urls(self) -> set[str]:
        """Return the normalised URLs of the pages whose last fetch failed."""
        pages = self.observations.by_id(self.observations.missed())
        return {page.observation.url for page in pages.values()}

    def with_pages(
        self, which: ColumnElement[bool], *, baselines: bool = False
    ) -> Iterator[tuple[StoredPage | None, list[TrackedFinding]]]:
        """Yield each page that has such findings, with them. None stands for the whole site."""
        for batch in chunked(self.findings.pages(which), BATCH):
            tracked = self.findings.of_pages(batch, which, baselines=baselines)
            pages = self.observations.by_id(batch)
            yield from ((pages.get(id_), found) for id_, found in tracked.items())
