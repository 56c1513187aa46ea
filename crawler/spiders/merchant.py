"""`scrapy crawl merchant`: compare a product feed with the pages that it links to."""

import asyncio
import hashlib
import io
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self
from urllib.parse import urljoin

from more_itertools import chunked, flatten
from msgspec import to_builtins
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Headers, Response

from crawler import limits
from crawler.checks.model import finding_json
from crawler.checks.product_feed import rules
from crawler.checks.product_feed.items import FeedItem, faults
from crawler.checks.product_feed.pairing import LandingPage, Verdict
from crawler.config.arguments import Scope
from crawler.config.project import Project
from crawler.discovery.rehosting import to_staging
from crawler.discovery.urls import fetchable, normalise
from crawler.errors import BadInput, Exit, Halt
from crawler.formats.product_feed import read_feed
from crawler.formats.text_files import open_input
from crawler.formats.typed_urls import has_credentials, has_scheme
from crawler.items import Page
from crawler.ladder.outcome import FETCHED, MAX_TIER, RAW
from crawler.ladder.tiers import Reason, Tier
from crawler.markup.extract import extract_markup
from crawler.markup.graph import Graph, GraphTooComplex
from crawler.markup.model import Markup
from crawler.masking import mask_query_of
from crawler.monitor.result import open_site_findings
from crawler.reports.reasons import in_words
from crawler.run.auditing.feed_findings import feeds_read, pack_verdicts
from crawler.run.auditing.feed_names import name_among, traits_of
from crawler.run.auditing.publisher import AuditPublisher
from crawler.run.run import Run
from crawler.spiders.auditing import AuditSpider
from crawler.spiders.base import SHARING, Phase
from crawler.store.contexts import PageContext
from crawler.store.database import BATCH
from crawler.store.run_records import FeedItems
from crawler.store.tasks import Kind, Task
from crawler.wording import counted

UNLINKED_LISTED = 1000
_FEED = "product_feed"  # in the meta of the feed's request


class MerchantPublisher(AuditPublisher):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.items = FeedItems(run.store.database, run.id)
        self.served: dict[str, Markup] = {}  # by link: what a rendered page had before scripts ran

    def collect(self, page: Page) -> None:
        super().collect(page)
        if page.task.kind is Kind.PAGE:
            items = self.items.linking_to(page.task.url)
            compared = _compared(page, self.served.pop(page.task.url, None), items)
            verdicts = [*self._faults(items), *flatten(compared.values())]
            context = page.task.context_as(PageContext)
            context.verdicts = pack_verdicts(verdicts)
            # A link as it was written may hold a password.
            disputed = (item._replace(link=page.task.url) for item in compared if compared[item])
            context.disputed = tuple([*item] for item in disputed)
            url, served = normalise(page.task.url), page.outcome.final_url
            page["findings"] += [
                finding_json(finding, url, served)
                for finding, _ in verdicts
                if not self.audit.ignoring.entry_for(finding, url, served)
            ]

    def facts(self) -> dict[str, Any]:
        feed, facts = self.run.state.notes.product_feed, super().facts()
        return facts | {"product_feed": feed} if feed else facts

    def scope_of(self, *settings: object) -> str:
        return super().scope_of(self.run.state.notes.feed_name, *settings)

    def publish(self) -> Exit:
        exit_code, run = super().publish(), self.run
        codes = Counter(
            finding.code if run.state.notes.feed_name in finding.node.split() else None
            for url, finding in open_site_findings(run.site, rules.RULES)
            if not self.audit.ignoring.entry_for(finding, url)
        )
        if self.extracts.feeds_sheet and (feed := run.state.notes.product_feed):
            items = counted(feed["items"], "item")
            others = f" Other feeds have {counted(codes[None], 'open finding')}."
            run.result(
                "product_feed",
                f"Product feed: {items}; {counted(codes['feed_mismatch'], 'disagreement')}, "
                f"{codes['feed_unpaired']:,} unpaired, {codes['feed_invalid']:,} invalid."
                + (others if codes[None] else ""),
            )
        return exit_code

    def _faults(self, items: list[FeedItem]) -> Iterator[Verdict]:
        for item in items:
            yield from map(Verdict, faults(item))
            if self.items.repeats_an_id(item):
                yield Verdict(item.finding(rules.REPEATED, "feed.id", item.place))


def _compared(
    page: Page, served: Markup | None, items: list[FeedItem]
) -> dict[FeedItem, list[Verdict]]:
    """Compare each readable item with the page, as it was served if that has an offer."""
    outcome, capture = page.outcome, page.capture
    items = [item for item in items if not item.damage]
    if capture and page.markup is not None:
        document, now = capture.document, datetime.fromisoformat(outcome.fetched_at)
        with suppress(GraphTooComplex):
            landing = LandingPage.of(document, page.markup)
            if served is None:
                by_script = any(attempt.reason == Reason.JS_SHELL for attempt in capture.attempts)
            else:
                as_served = LandingPage(Graph(served.nodes, document.url), landing.shown)
                by_script = bool(landing.offers and not as_served.offers)
                landing = landing if by_script else as_served
            found = {item: [*landing.compare(item, now)] for item in items}
            for item in items if by_script else ():
                found[item].append(Verdict(item.finding(rules.NOT_SERVED, "feed.link")))
            return found
    why = in_words(outcome.error_message or page.problem or "")
    rule = rules.DEAD_LINK if outcome.gone else rules.NOT_READ
    return {item: [Verdict(item.finding(rule, "feed.link", why))] for item in items}


class MerchantSpider(AuditSpider):
    name = "merchant"
    custom_settings = {"TIERCRAWL_STATELESS": True}
    skill = "merchant-ops"
    scope = AuditSpider.scope + SHARING + Scope(("product_feed",))
    publisher_class = MerchantPublisher
    publisher: MerchantPublisher

    def __init__(self, project: Project, source: str) -> None:
        super().__init__(project, source)
        self._named = self.config.product_feed or ""
        self._to_staging = to_staging(self.config.domain, self.config.staging_of)
        self._url = fetchable(self._to_staging(self._named))
        mask_query_of(self._url or "")

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        crawler.signals.connect(_mask_redirect, signals.headers_received)
        return super().from_crawler(crawler, *args, **arguments)

    def named_urls(self) -> Iterable[str]:
        return filter(None, [self.config.domain, self._url])

    def read_inputs(self) -> object:
        if not self._named:
            raise BadInput(
                "There is no feed to check. Add -a product_feed=FILE or -a product_feed=URL, or "
                f'set "product_feed" in {self.project.folder.config}.'
            )
        if has_credentials(self._named):
            raise BadInput("product_feed holds a password. Take it out, and sign in with `auth`.")
        if self._url:
            return super().read_inputs()
        if has_scheme(self._named):
            raise BadInput(f"product_feed, {self._named}, is no file and no http or https URL.")
        with open_input(path := self.project.folder.find(self._named)) as file:
            if not file.seekable():
                raise BadInput(f"{path} is a pipe. Save the feed as a file, and name that.")
            next(read_feed(file, path))
            file.seek(0)
            return [hashlib.file_digest(file, "sha256").hexdigest(), super().read_inputs()]

    def phases(self) -> Sequence[Phase]:
        # A feed is fetched and kept as a sitemap is: it lists pages, and is none itself.
        download = [Task(self._url, Kind.SITEMAP)] if self._url else []
        return [Phase("feed", [Kind.SITEMAP], lambda: download), *super().phases()]

    def request_options(self, task: Task) -> dict[str, Any]:
        if task.kind is not Kind.SITEMAP:
            return super().request_options(task)
        most = limits.FEED_DOWNLOAD_BYTES
        return {"meta": {_FEED: True, RAW: True, MAX_TIER: Tier.GET, "download_maxsize": most}}

    async def parse(self, response: Response, page: Page) -> AsyncIterator[Page]:  # type: ignore[override]
        """Fetch a rendered page without the browser too, since Google wants the markup served."""
        if page.task.kind is Kind.PAGE and page.outcome.tier is not Tier.GET:
            request = Request(page.task.url, meta={RAW: True, MAX_TIER: Tier.GET})
            with suppress(IgnoreRequest):  # only a browser is let in, so this stays unknown
                plain = await self.crawler.engine.download_async(request)
                if fetched := plain.meta.get(FETCHED):
                    self.publisher.served[page.task.url] = extract_markup(fetched.document)
        yield page

    def reuse(self, tasks: Sequence[Task]) -> list[Page]:
        """Reuse nothing, since yesterday's price proves nothing about today's feed."""
        return []

    async def start(self) -> AsyncIterator[Task]:
        stored, count, links = self.publisher.items, 0, set[str]()
        for batch in chunked(self._read(), BATCH):
            linked = [((url := item.url) and self._to_staging(url), item) for item in batch]
            stored.add(linked)
            count += len(batch)
            for url in dict.fromkeys(url for url, _ in linked if url):
                links.add(url)
                yield Task(url)
            await asyncio.sleep(0)  # for an interrupt
        unlinked = stored.linking_to(None, UNLINKED_LISTED + 1)
        if len(unlinked) > UNLINKED_LISTED:
            self.run.notice(f"Only the first {UNLINKED_LISTED:,} items without a link are listed.")
        found = (Verdict(fault) for item in unlinked[:UNLINKED_LISTED] for fault in faults(item))
        feed = {"items": count, "unlinked": pack_verdicts(found)}
        self.run.state.notes.product_feed = feed | self._identity(links)

    def _identity(self, links: Iterable[str]) -> dict[str, Any]:
        """Return the feed's name and traits. A copy keeps the words of the first one's name."""
        known = {name: read.traits for name, read in feeds_read(self.run).items()}
        traits = traits_of(self._place(), links)
        name = name_among(known, self._place(), traits)
        kept = known.get(name, traits)._replace(links=traits.links)
        return {"name": name, "traits": to_builtins(kept)}

    def _place(self) -> str:
        """Return the feed's URL, or a path that stays the same if the workspace moves."""
        if self._url:
            return self._named
        folder = self.project.folder
        path, workspace = folder.find(self._named).resolve(), folder.root.parent.parent.resolve()
        return (path.relative_to(workspace) if path.is_relative_to(workspace) else path).as_posix()

    def _read(self) -> Iterator[FeedItem]:
        if not self._url:
            with open_input(path := self.project.folder.find(self._named)) as file:
                yield from read_feed(file, path)
            return
        task = self.run.frontier.find(Kind.SITEMAP, self._url)
        if not (task and (capture := self.run.capture(task))):
            why = in_words(task.outcome.error_message or "") if task and task.outcome else ""
            raise Halt(
                f"The feed could not be fetched from {self._url}: {why}. "
                "Check the address, or download the feed and name the file.",
                code="feed_unavailable",
            )
        try:
            yield from read_feed(io.BytesIO(capture.document.body), Path("The downloaded feed"))
        except BadInput as unfit:
            raise Halt(str(unfit), code="feed_unreadable") from None


def _mask_redirect(headers: Headers, request: Request) -> None:
    """Mask the query of the URL that the feed redirects to, before Scrapy logs it."""
    if request.meta.get(_FEED) and (location := headers.get("Location")):
        with suppress(ValueError):
            mask_query_of(urljoin(request.url, location.decode(errors="replace")))
