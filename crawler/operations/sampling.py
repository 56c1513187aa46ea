"""The `site` spider within a budget of requests. Only the URLs that it draws reach the frontier."""

import math
from collections.abc import Iterator
from functools import partial

from scrapy import signals
from scrapy.http import Response

from crawler.checks.templates import ON_ANY_PAGE
from crawler.discovery.patterns import url_pattern
from crawler.discovery.sample import Sample, page_stratum, sitemap_stratum
from crawler.discovery.urls import normalise
from crawler.items import Page
from crawler.ladder.politeness.identity import PRODUCT
from crawler.ladder.politeness.robots import Robots, rules_for
from crawler.run.auditing.observing import observation_of
from crawler.run.run import Run
from crawler.spiders.base import Output, Phase
from crawler.spiders.site.spider import SiteSpider
from crawler.store.tasks import Kind, Task

ROUND = 20  # URLs that are drawn together, before what they show can guide the next draw
# Past either of these, a sitemap is read only when no page is left to read.
MOST_SITEMAPS, MOST_LISTED = 40, 250_000
_MOST_CLOSED = 300  # pages that robots.txt closes. They cost no request, and are only reported.


class SamplingSpider(SiteSpider):
    most_requests: float = math.inf  # which makes it the ordinary spider
    requests = 0  # with robots.txt, sitemaps, redirects and retries

    def open(self, run: Run) -> None:
        super().open(run)
        self.pages, self.sitemaps = Sample(), Sample()
        self._candidates: dict[tuple[Kind, str], Task] = {}
        self._listed_in: dict[str, str] = {}
        self._robots, self._closed = Robots(), 0
        self.crawler.signals.connect(self._count, signals.request_reached_downloader)

    def phases(self) -> Iterator[Phase]:
        for phase in super().phases():
            yield phase
            if phase.name == "sitemaps":
                yield from self._first_sitemaps()
            elif phase.name == "pages":
                yield from self._rounds()

    def parse_robots(self, response: Response, page: Page) -> Output:
        self._robots = rules_for(page.document.text, PRODUCT)
        return self._sampled(page, super().parse_robots(response, page))

    def parse_sitemap(self, response: Response, page: Page) -> Output:
        return self._sampled(page, super().parse_sitemap(response, page))

    def parse(self, response: Response, page: Page) -> Output:
        yield from self._sampled(page, super().parse(response, page))
        if page.task.url in self.start_urls:
            for url in filter(self.pages.strata.__contains__, page.links or ()):
                self.pages.prominent.add(url_pattern(url))
                self.pages.add(url, page_stratum(url, self._listed_in.get(url), on_start_page=True))

    def _sampled(self, page: Page, outputs: Output) -> Output:
        """Put the pages and sitemaps that were found into the samples, and yield the rest."""
        for found in outputs:
            if self.most_requests == math.inf or not self._can_be_sampled(found):
                yield found
                continue
            assert isinstance(found, Task)
            url = found.url
            if found.kind is Kind.SITEMAP:
                self.sitemaps.add(url, sitemap_stratum(url))
            elif self._robots.refusal(url):
                self._closed += 1
                if self._closed <= _MOST_CLOSED:
                    yield found
                continue
            else:
                if page.task.kind is Kind.SITEMAP:
                    self._listed_in[url] = page.task.url
                self.pages.add(url, page_stratum(url, self._listed_in.get(url)))
            self._candidates[found.kind, url] = found

    def _can_be_sampled(self, found: Page | Task) -> bool:
        if not isinstance(found, Task) or found.url in self.start_urls:
            return False
        return found.kind in (Kind.PAGE, Kind.SITEMAP)

    def _first_sitemaps(self) -> Iterator[Phase]:
        while (read := len(self.sitemaps.strata) - self.sitemaps.waiting) < MOST_SITEMAPS:
            count = min(ROUND // 2, MOST_SITEMAPS - read)
            if len(self.pages.strata) >= MOST_LISTED or not (urls := self.sitemaps.draw(count)):
                return
            yield self._phase(Kind.SITEMAP, urls)

    def _rounds(self) -> Iterator[Phase]:
        """Yield phases that shorten as the budget ends, since a page may take several requests."""
        while self._candidates and self.requests < self.most_requests:
            left = int(self.most_requests) - self.requests
            count = min(ROUND, math.ceil(left / 2))
            if urls := self.pages.draw(count):
                self.run.pages_to_come = min(self.pages.waiting, left - len(urls))
                yield self._phase(Kind.PAGE, urls)
                for url in urls:
                    self._note(url)
            elif urls := self.sitemaps.draw(count):
                yield self._phase(Kind.SITEMAP, urls)
            else:
                return

    def _phase(self, kind: Kind, urls: list[str]) -> Phase:
        tasks = [self._candidates[kind, url] for url in urls]
        return Phase(f"{kind} {urls[0]}", [kind], partial(iter, tasks))

    def _note(self, url: str) -> None:
        """Tell the sample the page's template and faults, which guide its next draw."""
        task = self.run.frontier.find(Kind.PAGE, url)
        ended = task and task.outcome and task.outcome.final_url
        if seen := observation_of(self.run, normalise(ended or url)):
            audit = seen.shared_audit
            template = frozenset(audit.types) - ON_ANY_PAGE if audit else None
            faults = frozenset((f.rule, f.subject) for f in (audit.findings if audit else ()))
            self.pages.note(url, template, (seen.status, ended == url, faults))

    def _count(self) -> None:
        if self.requests < self.most_requests:
            self.requests += 1
        else:  # which also withdraws this request
            self.lifecycle.stop_fetching()
