"""Whether a crawl saw the whole site, which alone lets it call a page an orphan."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from more_itertools import chunked, ilen

from crawler.checks.observation import PageStatus
from crawler.clock import timestamp
from crawler.discovery.actions import is_inside_private_area, may_act
from crawler.discovery.scope import SiteScope
from crawler.discovery.urls import normalise
from crawler.ladder.politeness.addresses import origin_of
from crawler.reports.reasons import dropped_routes, in_words
from crawler.run.auditing.change_guard import live_pages
from crawler.run.run import Run
from crawler.run.stop_rules import KNOWN_PAGES_BEFORE_JUDGING
from crawler.store.contexts import BeyondContext, OrphanContext, SitemapContext
from crawler.store.database import BATCH
from crawler.store.sitemap_log import SitemapLog
from crawler.store.tasks import Kind, Outcome, Task
from crawler.wording import counted

# Why a link was not followed, besides the names of traps.
TOO_DEEP, ACTS, HASH_ROUTE = "max_depth", "acts", "hash route"
_SCOPE_ARGUMENTS = ("start_urls", "sitemaps", "traverse", "target", "exclude")
_SITEMAPS_NAMED = 5


class CrawlCoverage:
    def __init__(self, run: Run, log: SitemapLog, source: str) -> None:
        self._run = run
        self._log = log
        self._last_crawl = f"{source}/last_crawl"
        self._sitemaps = run.store.key_value.mapping(f"{source}/sitemaps", bool)

    @cached_property
    def has_gaps(self) -> bool:
        """Return True if discovery was cut short, and tell the user by what."""
        return any([self._sitemap_gaps(), self._budget_gaps(), self._link_gaps()])

    @property
    def is_narrowed(self) -> bool:
        """Return True if the command's arguments ask for only a part of the site."""
        return bool(self._arguments()) or "max_pages" in self._run.project.arguments

    @property
    def knows_sitemaps(self) -> bool:
        """Return False if they list more than a crawl keeps, or robots.txt closes them all."""
        frontier = self._run.frontier
        closed = [task.outcome and task.outcome.disallowed for task in frontier.tasks(Kind.SITEMAP)]
        return not (frontier.surplus() or all(closed))

    def sitemaps_down(self) -> list[str]:
        """Return the sitemaps, and the robots.txt that name them, that may be back next time."""
        sitemaps = self._run.frontier.tasks(Kind.SITEMAP)
        tasks = [task for task in sitemaps if not task.context_as(SitemapContext).replaced]
        return sorted(task.url for task in tasks + self._unread_robots() if _is_down(task))

    def orphans(self, scope: SiteScope) -> Iterator[Task]:
        """Return a task for each page that earlier crawls found, and that this one did not."""
        run = self._run
        gaps = self.has_gaps
        last = run.store.key_value.get(self._last_crawl)
        if last and gaps:
            run.notice("Discovery was incomplete, so no page was orphaned.")
        if not last or last["arguments"] != self._arguments():
            return
        if not gaps:
            for batch in chunked(self._orphan_candidates(), BATCH):
                yield from self._orphan_tasks(batch, scope)
            return
        # However short a crawl falls, it can ask where the pages of another origin have gone.
        origins = set(map(origin_of, self._reached))
        left = (url for url in self._unreached() if origin_of(url) not in origins)
        for batch in chunked(left, BATCH):
            for task in self._orphan_tasks(batch, scope):
                if task.outcome is None:
                    context = task.context_as(OrphanContext)
                    context.maybe_linked, context.still_found = True, (normalise(task.url),)
                    yield task

    def behind_failed_sitemaps(self) -> list[str]:
        """Return the known pages that were not reached, if a sitemap failed and they are most."""
        read = (t.url for t in self._run.frontier.tasks(Kind.SITEMAP) if not _sitemap_problem(t))
        if not self._expected().difference(read):
            return []
        known, unreached = ilen(self._log.active_urls()), list(self._unreached())
        most = known >= KNOWN_PAGES_BEFORE_JUDGING and len(unreached) * 2 > known
        return unreached if most else []

    def remember(self) -> None:
        """Store this crawl's arguments and sitemaps, for the next crawl to compare with.

        A sitemap stays expected for as long as it fails, unless the site says that it is gone.
        """
        frontier, expected = self._run.frontier, self._expected()
        sitemaps = [
            task.url
            for task in frontier.tasks(Kind.SITEMAP)
            if not _sitemap_problem(task) or (task.url in expected and _is_down(task))
        ]
        if any(map(_is_down, self._unread_robots())):
            sitemaps += expected
        store, domain = self._run.store, self._run.project.config.domain
        with store.database.transaction():
            store.key_value.set(
                self._last_crawl, {"arguments": self._arguments(), "domain": domain}
            )
            self._sitemaps.replace(dict.fromkeys(sitemaps, True))

    def _unreached(self) -> Iterator[str]:
        frontier = self._run.frontier
        for batch in chunked(self._log.active_urls(), BATCH):
            unfetched = frontier.lacking(Kind.PAGE, batch)
            unlinked = set(frontier.lacking(Kind.BEYOND, unfetched))
            # What lies too deep is still a page of the site. What may act is none.
            yield from (
                url
                for url in unfetched
                if url in unlinked or may_act(url) or is_inside_private_area(url)
            )

    def _orphan_candidates(self) -> Iterator[str]:
        """Yield the known pages that were not reached.

        They include pages that only a redirect led to, which have no row of their own in the log.
        """
        led_to = [*self._former_destinations(), *self._regressed_redirects]
        for batch in chunked(self._unreached(), BATCH):
            yield from batch
            for url, logged in self._log.lookup(batch).items():
                ended = (logged.copy and logged.copy.outcome.final_url) or url
                if normalise(ended) != normalise(url):
                    led_to.append(ended)
        yield from (url for url in led_to if normalise(url) not in self._reached)

    @cached_property
    def _regressed_redirects(self) -> set[str]:
        """Return the unlinked URLs whose redirect is a regression, which only a fetch can end."""
        site = self._run.site
        pages = (
            page.observation for page in site.observations.lookup(site.regressed_urls()).values()
        )
        return {p.served for p in pages if p.status is PageStatus.REDIRECTED and not p.linked}

    def _orphan_tasks(self, urls: list[str], scope: SiteScope) -> Iterator[Task]:
        """Yield a task for each URL. A former page is fetched, since it may have moved."""
        live, logged = dict(live_pages(self._run, urls)), self._log.lookup(urls)
        production = origin_of(self._run.project.config.staging_of or "")
        for url in urls:
            context = OrphanContext(
                still_found=tuple({normalise(url)} & self._reached),
                unwanted=scope.distrusts(url) or (scope.owns(url) and not scope.includes(url)),
            )
            task = Task(url, Kind.ORPHAN, context=context)
            if (
                context.still_found
                or not (url in live or url in self._regressed_redirects)
                or context.unwanted
                or origin_of(url) == production
            ):
                task.outcome = Outcome(None, None, None, None, 0, timestamp(), None)
            else:
                context.guessed = True
                context.former_home = url in logged and not scope.owns(url)
            yield task

    @cached_property
    def _reached(self) -> set[str]:
        tasks = self._run.frontier.tasks(Kind.PAGE)
        return {normalise(url) for task in tasks for url in (task.url, _destination(task))}

    def _former_destinations(self) -> Iterator[str]:
        tasks = self._run.frontier.fetched(Kind.PAGE)
        for batch in chunked((task for task in tasks if not _is_down(task)), BATCH):
            logged = self._log.lookup(task.url for task in batch)
            for task in batch:
                copy = logged[task.url].copy if task.url in logged else None
                ended = copy.outcome.final_url if copy else None
                if ended and ended not in (task.url, _destination(task)):
                    yield ended

    def _expected(self) -> set[str]:
        """Return the sitemaps that the last crawl left, unless it was of another domain."""
        last = self._run.store.key_value.get(self._last_crawl) or {}
        if last.get("domain") not in (None, self._run.project.config.domain):
            return set()
        return {url for url, _ in self._sitemaps.items()}

    def _unread_robots(self) -> list[Task]:
        """Return the robots.txt tasks that were to name sitemaps and failed."""
        named = self._run.project.config.site.sitemaps
        tasks = () if named else self._run.frontier.tasks(Kind.ROBOTS)
        return [task for task in tasks if not (task.outcome and task.outcome.ok)]

    def _arguments(self) -> dict[str, object]:
        """Return the arguments that limit this crawl to a part of the site.

        A one-off look at a part says nothing about the rest.
        """
        return {k: v for k, v in self._run.project.arguments.items() if k in _SCOPE_ARGUMENTS}

    def _sitemap_gaps(self) -> bool:
        run = self._run
        expected = self._expected()
        tasks = list(run.frontier.tasks(Kind.SITEMAP))
        failed = [
            task
            for task in tasks
            if _sitemap_problem(task) and (not task.context.guessed or task.url in expected)
        ]
        for task in failed[:_SITEMAPS_NAMED]:
            why = in_words(_sitemap_problem(task) or "")
            run.notice(f"The sitemap {task.url} could not be read whole: {why}.")
        if len(failed) > _SITEMAPS_NAMED:
            run.notice(f"{counted(len(failed), 'sitemap')} failed in all.")
        if foreign := sum(task.context_as(SitemapContext).foreign for task in tasks):
            run.notice(f"Left out {counted(foreign, 'sitemap URL')} on other hosts.")
        if self._unread_robots() and expected - {task.url for task in tasks}:
            run.notice("robots.txt could not be read, so the sitemaps that it named were not.")
            return True
        return bool(failed)

    def _budget_gaps(self) -> bool:
        run = self._run
        left = run.frontier.waiting([Kind.PAGE]) + run.frontier.surplus()
        budget, (claimed, _) = run.project.config.site.max_pages, run.frontier.spent(Kind.PAGE)
        # A CLOSESPIDER limit has its own notice, and a scan's report says how much it read.
        if left and claimed >= budget and not run.project.is_temporary:
            run.notice(
                f"Stopped at max_pages ({budget:,}) with "
                f"{counted(left, 'URL')} still to fetch. Raise site.max_pages to see them."
            )
        return bool(left)

    def _link_gaps(self) -> bool:
        run = self._run
        why: Counter[str] = Counter()
        for batch in map(dict, chunked(run.frontier.urls(Kind.BEYOND, BeyondContext), BATCH)):
            why.update(batch[url].why for url in run.frontier.lacking(Kind.PAGE, [*batch]))
        if too_deep := why.pop(TOO_DEEP, 0):
            run.notice(
                f"Stopped at max_depth ({run.project.config.site.max_depth}) with "
                f"{counted(too_deep, 'link')} not followed.",
                "Raise site.max_depth to see them.",
            )
        if acting := why.pop(ACTS, 0):
            run.notice(
                f"Left {counted(acting, 'link')} that may act, as by deleting, signing out or "
                "filling a cart.",
                "To fetch one, list it in site.start_urls.",
            )
        if routes := why.pop(HASH_ROUTE, 0):
            run.notice(dropped_routes(routes))
        for trap, links in sorted(why.items()):
            run.notice(f"Left {counted(links, 'link')} into a likely trap: {trap}.")
        return bool(too_deep)


def _sitemap_problem(task: Task) -> str | None:
    """Return why the task's list is incomplete, if it is a sitemap's."""
    return task.context.trouble if isinstance(task.context, SitemapContext) else None


def _destination(task: Task) -> str:
    return (task.outcome.final_url if task.outcome else None) or task.url


def _is_down(task: Task) -> bool:
    """Return True if the fetch failed in a way that does not say whether the URL exists."""
    outcome = task.outcome
    return not (outcome and (outcome.gone or (outcome.ok and not _sitemap_problem(task))))
