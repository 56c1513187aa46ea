"""Downloading from a built site's folder, with no server and no network."""

from urllib.parse import urljoin, urlsplit

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response, TextResponse
from scrapy.responsetypes import responsetypes

from crawler.discovery.rehosting import Rehosting, on_origin_of
from crawler.discovery.static_site import StaticSite, content_type


class FolderHandler(BaseDownloadHandler):
    """Answers from TIERCRAWL_FOLDER, as if it were served at TIERCRAWL_FOLDER_URL."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._site: StaticSite = crawler.settings["TIERCRAWL_FOLDER"]
        self._home: str = crawler.settings["TIERCRAWL_FOLDER_URL"]

    async def download_request(self, request: Request) -> Response:
        url = request.url
        if (own := on_origin_of(self._home, url)) != url:  # with or without www, or over http
            return Response(url, 301, {"Location": own})
        status, file, location = self._site.answer(urlsplit(url).path, urlsplit(self._home).path)
        if location:
            return Response(url, status, {"Location": urljoin(url, location)})
        kind = content_type(file or ".html")
        headers = {"Content-Type": [kind], **self._site.headers(url)}
        return responsetypes.from_content_type(kind)(url, status, headers, self._site.read(file))


class AliasMiddleware:
    """Rewrites a site's addresses in each response to those of the server that stands in for it.

    TIERCRAWL_ALIAS holds the server's URL and the site's.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._rehosting = Rehosting(*crawler.settings.getlist("TIERCRAWL_ALIAS"))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "AliasMiddleware":
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Response:
        if not isinstance(response, TextResponse):
            return response
        # Latin-1 keeps every other byte as it is.
        return response.replace(
            body=self._rehosting(response.body.decode("latin-1")).encode("latin-1")
        )
