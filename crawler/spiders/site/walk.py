"""Finding a site's pages: from robots.txt to sitemaps, from those to pages, and along links."""

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import urljoin

from crawler.checks.observation import READ
from crawler.config.model import Config
from crawler.discovery.directives import Directives, directives
from crawler.discovery.links import LinkReader, command_hrefs, hash_routes
from crawler.discovery.patterns import Turns
from crawler.discovery.rehosting import to_staging
from crawler.discovery.scope import SiteScope
from crawler.discovery.sitemaps import NotASitemap, parse_sitemap, sitemaps_in_robots
from crawler.discovery.traps import CALENDAR, Traps, turns_calendar
from crawler.discovery.urls import fetchable, normalise
from crawler.items import Page
from crawler.records.specs import Taxonomy
from crawler.run.run import Run
from crawler.spiders.site.coverage import ACTS, HASH_ROUTE, TOO_DEEP
from crawler.store.contexts import BeyondContext, PageContext, SitemapContext
from crawler.store.tasks import Kind, Task

_MAX_SEEN_URLS = 500_000  # beyond that, the frontier's own index does the deduplicating
_ASSURED_TURNS = 10
USUAL_PATH = "/sitemap.xml"
MAX_NESTING = 4


def absolute(config: Config, urls: Iterable[str]) -> list[str]:
    own = to_staging(config.domain, config.staging_of)
    return [fetchable(own(urljoin(config.domain, url))) or url for url in urls]


def start_urls(config: Config) -> list[str]:
    return absolute(config, config.site.start_urls or [config.domain])


def watched_urls(config: Config) -> list[str]:
    return absolute(config, config.watch)


def site_scope(config: Config) -> SiteScope:
    homes, site = [config.domain, *start_urls(config)], config.site
    rehosting = to_staging(config.domain, config.staging_of)
    taxonomy = Taxonomy(config.concepts)

    def reads_json(url: str) -> bool:
        return taxonomy.reads_json(taxonomy.classify(url))

    return SiteScope(homes, site.traverse, site.target, site.exclude, rehosting, reads_json)


def from_robots(url: str, text: str, scope: SiteScope) -> list[Task]:
    named = [Task(scope.rehosting(found), Kind.SITEMAP) for found in sitemaps_in_robots(text, url)]
    usual = Task(urljoin(url, USUAL_PATH), Kind.SITEMAP, context=SitemapContext(guessed=True))
    return named or [usual]


def from_sitemap(page: Page, scope: SiteScope) -> Iterator[Task]:
    """Yield a task for each entry, and note in the context why the list is incomplete, if so."""
    task, context = page.task, page.task.context_as(SitemapContext)
    try:
        sitemap = parse_sitemap(page.document.body, page.document.url)
    except NotASitemap as error:
        context.trouble, context.replaced = str(error), True
        return
    if sitemap.damage:
        context.trouble = sitemap.damage
    if sitemap.children and task.depth >= MAX_NESTING:
        context.trouble = f"indexes are nested more than {MAX_NESTING} deep"
    else:
        children = map(scope.rehosting, sitemap.children)
        yield from (Task(url, Kind.SITEMAP, depth=task.depth + 1) for url in children)
    pages = [(scope.rehosting(url), lastmod) for url, lastmod in sitemap.pages]
    context.foreign = sum(not scope.owns(url) for url, _ in pages)
    context.hreflang = bool(sitemap.hreflang)
    for url, lastmod in pages:
        if scope.admits(url):
            yield Task(url, context=PageContext(listed=True, lastmod=lastmod or None))
        elif scope.includes(url):
            yield Task(url, Kind.BEYOND, context=BeyondContext(why=ACTS))
    listed = {url for url, _ in pages} if sitemap.hreflang else ()
    for url in map(scope.rehosting, sitemap.translations):
        if url not in listed and scope.admits(url):
            yield Task(url)


class Walk:
    def __init__(self, run: Run, scope: SiteScope, starts: Sequence[str]) -> None:
        self._run = run
        self._scope = scope
        self._starts = starts
        self._links = LinkReader(scope.includes)
        self._traps = Traps()
        self._turns = Turns(run.project.config.site.max_pages)
        self._queued: set[int] = set()
        self._max_seen = _MAX_SEEN_URLS
        self._only_translations: set[int] = set()  # queued, and in no entry of their own so far
        self._relisted: dict[str, str] = {}

    def listed(self, sitemap: Task, tasks: Iterable[Task], most: int) -> Iterator[Task]:
        """Yield a sitemap's tasks. Pages beyond the run's first `most` are only counted.

        Each URL pattern still gets its first turns, so that one long sitemap hides no other. A link
        to a listed page is not followed, so it is neither deep nor a trap.
        """
        queued, surplus = self._queued, 0
        for task in tasks:
            if task.kind is not Kind.PAGE:
                yield task
            elif hash(task.url) not in queued:
                queued.add(hash(task.url))
                task.turn = self._turns.take(task.url)
                if len(queued) <= most or task.turn < _ASSURED_TURNS or task.url in self._starts:
                    self._traps.note(task.url)
                    if not task.context_as(PageContext).listed:
                        self._only_translations.add(hash(task.url))
                    yield task
                else:
                    surplus += 1
            elif hash(task.url) in self._only_translations and task.context_as(PageContext).listed:
                self._only_translations.remove(hash(task.url))
                yield task
            elif lastmod := task.context_as(PageContext).lastmod:
                self._relisted[task.url] = max(lastmod, self._relisted.get(task.url, ""))
        if surplus:
            sitemap.context_as(SitemapContext).surplus = surplus
            self._max_seen = max(self._max_seen, len(queued) + _MAX_SEEN_URLS)

    def use_latest_lastmod(self, task: Task) -> None:
        """Give a page that is listed more than once the latest of its lastmods."""
        if again := self._relisted.get(task.url):
            context = task.context_as(PageContext)
            context.lastmod = max(again, context.lastmod or "")

    def read(self, page: Page) -> list[str]:
        """Return the page's links, and note its canonical and noindex in its task's context."""
        page.rehost(self._scope.rehosting)
        assert page.capture is not None
        task, document, scope = page.task, page.document, self._scope
        context = task.context_as(PageContext)
        if not scope.owns(document.url) and task.url in self._starts:
            self._run.notice(
                f"{task.url} leads to {document.url}.", "To crawl that, make it the domain."
            )
        readable = document.is_html or scope.reads_json(document.url)
        if not (readable and scope.owns(document.url)):
            context.unwanted = True
            context.was_html = not readable and document.is_text and self._is_known(page)
            return []
        links = self._links_of(page)
        declared = directives(document, page.capture.headers) if document.is_html else Directives()
        # A staging copy is kept out of the index whole.
        if declared.excludes(page.capture.fetched_at) and not scope.rehosting:
            context.noindex = True
        if not scope.keeps(document.url):
            context.unwanted = True
        canonical = declared.canonical
        if (
            canonical
            and normalise(canonical) != normalise(document.url)
            and scope.includes(canonical)
            and not scope.distrusts(canonical)
        ):
            context.canonical = normalise(canonical)
            return [canonical, *links]
        return links

    def _is_known(self, page: Page) -> bool:
        """Return True if the URL answered by itself, and earlier gave a page of the audit."""
        url = normalise(page.task.url)
        known = self._run.site.observations.lookup({url} & {normalise(page.document.url)})
        return url in known and known[url].observation.status in READ

    def _links_of(self, page: Page) -> list[str]:
        assert page.capture is not None
        header = page.capture.headers.get("link", "")
        return self._links.links(page.document, header) if self._follows_links(page) else []

    def _follows_links(self, page: Page) -> bool:
        document, scope = page.document, self._scope
        wanted = page.task.url in self._starts or scope.walks(document.url)
        return wanted and document.is_html and scope.owns(document.url)

    def left_out(self, page: Page) -> Iterator[Task]:
        """Yield a task, only to be counted, for each of the page's commands and hash routes."""
        if self._follows_links(page):
            for url in self._links.admitted(page.document, command_hrefs(page.document)):
                yield Task(url, Kind.BEYOND, context=BeyondContext(why=ACTS))
            for url in filter(self._scope.owns, hash_routes(page.document)):
                yield Task(url, Kind.BEYOND, context=BeyondContext(why=HASH_ROUTE))

    def links_again(self, page: Page) -> list[str]:
        """Return the links that `read` gave, for a page whose context is filled already."""
        page.rehost(self._scope.rehosting)
        assert page.capture is not None
        folded = page.task.context_as(PageContext).canonical
        canonical = folded and directives(page.document, page.capture.headers).canonical
        return [canonical, *self._links_of(page)] if canonical else self._links_of(page)

    def follow(self, page: Page, links: Sequence[str]) -> Iterator[Task]:
        """Yield a task for each link that is new to this run."""
        task, queued = page.task, self._queued
        task.free = self._is_free(page)
        if len(queued) > self._max_seen:
            queued.clear()
        if queued.issuperset(map(hash, links)):  # as on most pages of a site with a sitemap
            return
        for url in [url for url in links if hash(url) not in queued]:
            # A page's canonical is the same page, so it lies no deeper.
            same = normalise(url) == task.context_as(PageContext).canonical
            depth = task.depth if same else task.depth + 1
            why: str | None
            if self._scope.distrusts(url):
                why = ACTS
                queued.add(hash(url))
            elif depth > self._run.project.config.site.max_depth:
                # A calendar ends here every night, which must not count as an incomplete crawl.
                why = CALENDAR if turns_calendar(task.url, url) else TOO_DEEP
            else:
                why = self._traps.trap(url)
                queued.add(hash(url))
            yield (
                Task(url, Kind.BEYOND, context=BeyondContext(why=why))
                if why
                else Task(url, depth=depth, turn=self._turns.take(url))
            )

    def _is_free(self, page: Page) -> bool:
        """Return True if the page does not count towards `max_pages`."""
        task, outcome = page.task, page.outcome
        if not outcome.ok:
            return outcome.disallowed
        if outcome.final_url and outcome.final_url != task.url:
            queued_too = self._run.frontier.find(Kind.PAGE, outcome.final_url) is not None
            if queued_too:
                return True
        context = task.context_as(PageContext)
        return bool(context.canonical) or context.noindex
