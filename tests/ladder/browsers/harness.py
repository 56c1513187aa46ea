"""A real crawl in a process of its own, whose download handler a test calls line by line."""

import asyncio
import json
import pickle
import re
import subprocess
import sys
import tempfile
from base64 import b64decode, b64encode
from pathlib import Path
from types import SimpleNamespace

import psutil

from tests.support.faults import loop_starts_no_subprocess

USER_AGENT = "tiercrawl/0 (+ops@shop.example)"
SETTINGS = {
    "DOWNLOAD_HANDLERS": dict.fromkeys(("http", "https"), "crawler.ladder.handler.TierHandler"),
    "DOWNLOAD_TIMEOUT": 60,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "LOG_LEVEL": "WARNING",
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "TIERCRAWL_BROWSER_PAGES": 4,
    "USER_AGENT": USER_AGENT,
}


class Crawl:
    """The test's end."""

    def __init__(self, *launcher, **settings):
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = psutil.Popen(
            [*launcher, sys.executable, "-m", __name__, json.dumps(SETTINGS | settings)],
            cwd=Path(__file__).parents[3],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        try:
            self.process.communicate(timeout=60)
        finally:
            if self.process.poll() is None:
                self.process.kill()
        self._log.seek(0)
        self.whole_log = self._log.read()
        # Whether there is a sandbox depends on the machine.
        self.log = re.sub(r".*sandbox cannot start.*\n", "", self.whole_log)
        self._log.close()

    def send(self, verb, *arguments):
        print(json.dumps([verb, *arguments]), file=self.process.stdin, flush=True)

    def receive(self):
        return pickle.loads(b64decode(self.process.stdout.readline()))

    def ask(self, verb, *arguments):
        self.send(verb, *arguments)
        return self.receive()

    def start(self, tier, url, headers=None, **meta):
        self.send("download", url, headers, {"tiercrawl_tier": tier, **meta})

    def visit(self, tier, url, headers=None, **meta):
        """The response, or the reason for which there is none."""
        self.start(tier, url, headers, **meta)
        return self.receive()

    def descendants(self):
        return self.process.children(recursive=True)


class ScriptedGate:
    """Refuses by path, and holds a secret for one origin."""

    origin = "nowhere"
    basic_auth = ()

    async def note_challenge(self, url, www_authenticate, proxy):
        pass

    async def refusal(self, url, *, page):
        from crawler.ladder.tiers import Reason

        if "/denied" in url:
            return Reason.REFUSED_ADDRESS
        return Reason.ROBOTS_DISALLOWED if page and "/disallowed" in url else None

    def on_staging(self, url):
        return None

    def credentials(self, url):
        return {"X-Token": "secret"} if url.startswith(f"{self.origin}/") else {}


class Verbs:
    """The crawl's end."""

    def __init__(self, crawler):
        from crawler.ladder.browsers.pool import Browsers

        self.crawler = crawler
        self.browsers = Browsers.of(crawler)

    async def download(self, url, headers, meta):
        from scrapy import Request

        from crawler.ladder.outcome import TierFailed

        request = Request(url, headers=headers, meta=meta)
        try:
            response = await self.crawler.engine.downloader.handlers.download_request_async(request)
        except TierFailed as failure:
            return failure.reason
        return SimpleNamespace(
            url=response.url,
            status=response.status,
            headers=dict(response.headers.to_unicode_dict()),
            body=response.body,
            text=getattr(response, "text", None),
            meta=request.meta,
        )

    async def state(self):
        return SimpleNamespace(
            opened=self.browsers.opened,
            attempts=self.browsers.attempts,
            errors=self.browsers.errors,
            navigations=self.crawler.stats.get_value("tiercrawl/browser/navigations", 0),
            modules=set(sys.modules),
        )

    async def keep_secret_for(self, origin):
        ScriptedGate.origin = origin

    async def recycle_after(self, pages):
        from crawler import limits

        limits.PAGES_PER_BROWSER = pages

    async def call_hung_after(self, seconds):
        from crawler.ladder.browsers import session

        session.CLOSE_PAGE_SECONDS = seconds

    async def give_up_closing_after(self, seconds):
        from crawler.ladder.browsers import session

        session.CLOSE_SECONDS = seconds

    async def lose_a_look(self):
        """As when a look that was meant for one document lands on the next."""
        from crawler.ladder.browsers.visit import Visit

        evaluate = Visit._evaluate

        async def losing(visit):
            if await evaluate(visit):
                Visit._evaluate = evaluate

        Visit._evaluate = losing

    async def wait_for_markup(self, seconds):
        from crawler.ladder.browsers import visit

        visit.MARKUP_SECONDS = seconds

    async def abort(self):
        self.browsers.abort()

    async def close(self):
        return await self.browsers.close()

    async def answer(self, verb, *arguments):
        try:
            result = await getattr(self, verb)(*arguments)
        except Exception as error:
            result = f"unexpected: {error!r}"
        print(b64encode(pickle.dumps(result)).decode(), flush=True)


def main():
    from scrapy import Spider
    from scrapy.crawler import AsyncCrawlerProcess

    class Obedient(Spider):
        name = "obedient"

        async def start(self):
            from crawler.ladder.politeness.url_policy import UrlPolicy

            UrlPolicy.of = lambda crawler: ScriptedGate()
            verbs = Verbs(self.crawler)
            async with asyncio.TaskGroup() as group:
                while line := await asyncio.to_thread(sys.stdin.readline):
                    group.create_task(verbs.answer(*json.loads(line)))
            return
            yield

    loop_starts_no_subprocess()
    process = AsyncCrawlerProcess(json.loads(sys.argv[1]))
    process.crawl(Obedient)
    process.start()


if __name__ == "__main__":
    main()
