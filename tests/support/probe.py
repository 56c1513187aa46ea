"""A bare Scrapy project with only the ladder add-on, run in a process of its own."""

import json
import socket
import sys
import time
from types import SimpleNamespace

from tests.support.cli import run_module

PAGE = (
    "<!doctype html><title>Teapots</title><h1>Teapots</h1>"
    + "<p>Each pot is thrown by hand, glazed twice and fired for a day and a night.</p>" * 8
)
SETTINGS = {
    "ADDONS": {"crawler.ladder.addon.Ladder": 0},
    "TIERCRAWL_CONTACT_EMAIL": "ops@shop.example",
    "TIERCRAWL_BACKOFF": 0.02,
    "RETRY_GIVE_UP_LOG_LEVEL": "WARNING",
}


def crawl(requests, settings=None, **spider):
    """Each request is a URL, or the arguments of a `Request`. Results are keyed by URL."""
    job = {
        "requests": [{"url": each} if isinstance(each, str) else each for each in requests],
        "settings": SETTINGS | (settings or {}),
        "spider": spider,
    }
    done = run_module(__name__, json.dumps(job))
    assert done.code == 0, done.err[-4000:]
    assert " ERROR: " not in done.err, done.err[done.err.find(" ERROR: ") :][:4000]
    report = json.loads(done.out)
    results = {url: SimpleNamespace(**result) for url, result in report.pop("results").items()}
    return SimpleNamespace(results=results, log=done.err, **report)


def _confine_dns(lookups):
    """Names under `.test` are loopback, and no other name exists. No resolver is ever asked."""
    real = socket.getaddrinfo

    def gethostbyname(host):
        lookups.append(host)
        if host == "127.0.0.1" or host.endswith(".test"):
            return "127.0.0.1"
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    socket.gethostbyname = gethostbyname
    socket.getaddrinfo = lambda host, *args, **options: real(gethostbyname(host), *args, **options)


def _main():
    from scrapy import Request, Spider
    from scrapy.crawler import AsyncCrawlerProcess

    from crawler.ladder.handler import TierHandler
    from crawler.ladder.outcome import FETCHED, Durur
    from crawler.ladder.politeness.url_policy import UrlPolicy
    from crawler.ladder.tiers import describe

    job = json.loads(sys.argv[1])
    report = {"results": {}, "lookups": [], "sent_at": {}}
    _confine_dns(report["lookups"])
    resolve = UrlPolicy._resolve

    async def fooled_resolve(gate, host):
        """This name looks public to the gate, as one does when DNS changes its answer."""
        return (None, 60) if host == "rebound.test" else await resolve(gate, host)

    UrlPolicy._resolve = fooled_resolve
    download = TierHandler.download_request

    async def timed_download(handler, request):
        """A busy server notes arrivals late, and so sees gaps shorter than they were."""
        report["sent_at"][request.url] = time.monotonic()
        return await download(handler, request)

    TierHandler.download_request = timed_download

    class Probe(Spider):
        name = "probe"

        async def start(self):
            for arguments in job["requests"]:
                yield Request(errback=self.failed, cb_kwargs={"url": arguments["url"]}, **arguments)

        def parse(self, response, url):
            fetched = response.meta[FETCHED]
            self.note(url, fetched.tier, fetched.attempts, response.url, response.status)
            report["results"][url] |= {
                "text": fetched.document.text,
                "request_headers": repr(response.request.headers),
            }

        def failed(self, failure):
            durur = failure.value
            assert isinstance(durur, Durur), repr(durur)
            url = failure.request.cb_kwargs["url"]
            self.note(url, None, durur.attempts, durur.url, durur.http_status)

        def note(self, url, tier, attempts, final_url, status):
            assert url not in report["results"], f"{url} ended twice"
            report["results"][url] = {
                "outcome": "; ".join(filter(None, [describe(attempts), tier and f"{tier}=ok"])),
                "final_url": final_url,
                "status": status,
            }

    process = AsyncCrawlerProcess(job["settings"])
    crawler = process.create_crawler(Probe)
    process.crawl(crawler, **job["spider"])
    process.start()
    json.dump(report | {"stats": crawler.stats.get_stats()}, sys.stdout, default=str)


if __name__ == "__main__":
    _main()
