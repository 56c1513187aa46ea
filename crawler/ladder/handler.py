"""The download handler for http and https, which sends each request to its tier."""

import logging

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from crawler import trust
from crawler.compat.http11 import read_headers_as_browsers_do
from crawler.compat.tls import VerifyingHandler
from crawler.ladder.browsers.pool import Browsers
from crawler.ladder.outcome import TIER
from crawler.ladder.tiers import Tier

logger = logging.getLogger(__name__)

REFUSED_CERTIFICATE = "tiercrawl/refused_certificate"  # a stat: why the latest one was refused


class TierHandler(VerifyingHandler):
    """Scrapy's own HTTP for `get`; the crawl's shared browsers for the tiers above it."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        read_headers_as_browsers_do()
        self._browsers = Browsers.of(crawler)
        self._refused_hosts: set[str | None] = set()

    async def download_request(self, request: Request) -> Response:
        tier = request.meta.get(TIER, Tier.GET)
        if tier != Tier.GET:
            return await self._browsers.download(Tier(tier), request)
        try:
            return await super().download_request(request)
        except Exception as error:
            if cause := trust.refusal(error):
                self._note_refusal(urlparse_cached(request).hostname, cause)
            raise

    def _note_refusal(self, host: str | None, cause: str) -> None:
        self.crawler.stats.set_value(REFUSED_CERTIFICATE, cause)
        if host not in self._refused_hosts:
            self._refused_hosts.add(host)
            logger.warning("There is no secure connection to %s. %s", host, cause)

    async def close(self) -> None:
        await self._browsers.close()
        await super().close()
