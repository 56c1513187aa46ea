"""Which pages a crawl may skip, from what earlier crawls logged."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from more_itertools import chunked
from msgspec import structs

from crawler.checks.likeness import digest
from crawler.clock import now, timestamp
from crawler.discovery.freshness import Freshness, freshness
from crawler.discovery.urls import normalise
from crawler.items import Page
from crawler.ladder.tiers import Tier
from crawler.run.auditing.change_guard import ChangeGuard
from crawler.run.run import Run
from crawler.spiders.site.cached_page import CachedPage
from crawler.spiders.site.publisher import SitePublisher
from crawler.spiders.site.template_sample import Build, SampleCandidate, changed_templates, choose
from crawler.spiders.site.walk import site_scope, start_urls, watched_urls
from crawler.store.contexts import PageContext
from crawler.store.database import BATCH
from crawler.store.sitemap_log import Logged, SitemapLog
from crawler.store.tasks import Kind, Outcome, Task


@dataclass(frozen=True, slots=True)
class LastVisit:
    """What earlier crawls logged of a page, and why this one fetches or skips it."""

    reason: Freshness
    logged: Logged | None = None
    cached: CachedPage | None = None

    @property
    def conditions(self) -> dict[str, str]:
        """Return the headers for a conditional request, if one can be trusted.

        A rendered page may change while the document behind its ETag does not.
        """
        if not (self.reason.lacks_lastmod and self.cached and self.logged and self.logged.copy):
            return {}
        outcome = self.logged.copy.outcome
        plain = outcome.tier is Tier.GET and outcome.final_url == self.logged.url
        return self.cached.conditions if plain else {}

    @property
    def may_be_skipped(self) -> bool:
        return self.reason is Freshness.UNCHANGED or bool(self.conditions)


def most_clicked_urls(run: Run) -> list[str]:
    """Return those that the crawl may fetch. They leave half of `max_pages` to the other pages."""
    config = run.project.config
    scope, urls = site_scope(config), run.site.most_clicked(config.domain).values()
    wanted = [url for url in urls if scope.admits(url) and not scope.distrusts(url)]
    return wanted[: config.site.max_pages // 2]


def always_fetched(run: Run) -> set[str]:
    """Return the normalised URLs of the pages that no crawl skips."""
    config = run.project.config
    named = [config.domain, *start_urls(config), *watched_urls(config), *most_clicked_urls(run)]
    return {*map(normalise, named), *run.site.regressed_urls(), *run.site.missed_urls()}


class Incremental:
    """Decides which pages to skip."""

    def __init__(self, publisher: SitePublisher) -> None:
        self._publisher = publisher
        self._run = publisher.run
        self._last_visits: dict[int, LastVisit] = {}

    def draw_sample(self, waiting: Iterable[Task]) -> Iterator[int]:
        """Yield the ids of the tasks that would be skipped, but whose turn it is."""
        site = self._run.project.config.site
        if site.template_sample and next(self._publisher.log.active_urls(), None):
            for page in choose(self._candidates(waiting), site.template_sample, site.max_age_days):
                yield page.task_id

    def reuse(self, tasks: Sequence[Task]) -> list[Page]:
        """Give unchanged pages their stored copy, and return those whose result is current too."""
        skipped = []
        for task, visit in zip(
            tasks, _last_visits_of(self._run, self._publisher.log, tasks), strict=True
        ):
            visit = self._with_forced_fetch(task, visit)
            context = task.context_as(PageContext)
            context.reason = context.reason or visit.reason  # a resumed run may have its answer
            task.stored = visit.logged.copy if visit.logged else None
            if visit.reason is Freshness.UNCHANGED and task.stored and task.outcome is None:
                task.reuse(task.stored)
                if visit.cached and self._is_current(visit.cached):
                    skipped.append(_from_cache(task, task.stored.outcome, visit.cached))
                    continue
            self._last_visits[task.id] = visit
        return skipped

    def conditions(self, task: Task) -> dict[str, str]:
        return self._last_visits[task.id].conditions

    def is_unmodified(self, task: Task, headers: Mapping[str, str]) -> bool:
        """Return True if a 304 confirms the stored copy. If not, drop the task's conditions."""
        visit = self._last_visits[task.id]
        if visit.cached and visit.cached.agrees_with(headers):
            return True
        self._last_visits[task.id] = replace(visit, reason=Freshness.HEADERS_CHANGED)
        task.context_as(PageContext).reason = Freshness.HEADERS_CHANGED
        return False

    def forget(self, task: Task) -> list[str]:
        """Drop what is held for an answered task, and return the links that its page last had."""
        visit = self._last_visits.pop(task.id)
        return visit.cached.links if visit.cached else []

    def _candidates(self, waiting: Iterable[Task]) -> Iterator[SampleCandidate]:
        run = self._run
        starts, budget = run.store.runs.starts(), run.project.config.site.max_pages
        for batch in chunked(waiting, BATCH):
            visits = _last_visits_of(run, self._publisher.log, batch)
            for task, visit in zip(batch, visits, strict=True):
                cached, copy = visit.cached, visit.logged and visit.logged.copy
                if cached and not cached.context.keys() & {"canonical", "noindex"}:
                    budget -= 1
                if budget < 0:
                    return
                takes_turns = visit.may_be_skipped or visit.reason is Freshness.MAX_AGE
                if cached and cached.build and copy and takes_turns:
                    fetched_in = bisect(starts, (copy.outcome.fetched_at,))
                    yield SampleCandidate(fetched_in, digest(task.url), task.id, cached.build)

    def _with_forced_fetch(self, task: Task, visit: LastVisit) -> LastVisit:
        """Return the visit with a reason to fetch the page, if one overrides its lastmod.

        A lastmod says nothing of a page's template, or of an open regression.
        """
        cached, context = visit.cached, task.context_as(PageContext)
        if context.requeued or context.reason == Freshness.UNCHANGED:
            return replace(visit, reason=Freshness(context.reason or ""))
        if task.sampled and cached and cached.build:
            context.sampled = (*cached.build, cached.cache_key)
        if visit.may_be_skipped and not task.reused:
            if normalise(task.url) in self._always_fetched:
                return replace(visit, reason=Freshness.WATCHED)
            if task.sampled:
                return replace(visit, reason=Freshness.TEMPLATE_SAMPLE)
            if cached and cached.build and cached.build.template in self._changed:
                return replace(visit, reason=Freshness.TEMPLATE_CHANGED)
        return visit

    @cached_property
    def _always_fetched(self) -> set[str]:
        return always_fetched(self._run)

    @cached_property
    def _changed(self) -> set[str]:
        """Return the templates whose sample changed.

        Every worker, and a resumed run, works this out from the finished sample.
        """
        return changed_templates(self._sample_results())

    def _sample_results(self) -> Iterator[tuple[str, bool | None]]:
        pages = self._run.frontier.tasks(Kind.PAGE)
        sample = [task for task in pages if task.context_as(PageContext).sampled]
        stand_ins = ChangeGuard(self._run, sample).stand_ins if sample else {}
        for task in sample:
            *before, cache_key = task.context_as(PageContext).sampled
            was, outcome = Build(*before), task.outcome
            assert outcome is not None
            if task.url in stand_ins or outcome.gone:
                yield was.template, True
            elif task.derived is None:
                yield was.template, None
            else:
                cached = CachedPage.unpack(task.derived)
                if cached.build and cached.cache_key != cache_key:  # other rules find other errors
                    was = was._replace(errors=cached.build.errors)
                yield was.template, cached.build != was

    def _is_current(self, cached: CachedPage) -> bool:
        same_day = cached.day in (None, self._run.state.date)
        return cached.cache_key == self._publisher.cache_key and same_day


def _from_cache(task: Task, outcome: Outcome, cached: CachedPage) -> Page:
    task.context = structs.replace(task.context, **cached.context)
    page = Page(task, outcome)
    page.results, page.links = cached.observations, cached.links
    return page


def _last_visits_of(run: Run, log: SitemapLog, tasks: Sequence[Task]) -> list[LastVisit]:
    logged = log.lookup(task.url for task in tasks)
    # An old redirect's copy would hide an edit to, or the death of, a page known by its own URL.
    leads_to = {
        url: ended
        for url, row in logged.items()
        if row.copy and (ended := row.copy.outcome.final_url) and ended != url
    }
    known = log.lookup(leads_to.values()) if leads_to else {}
    for url, ended in leads_to.items():
        if ended in known:
            logged[url] = logged[url]._replace(copy=None)
    oldest = timestamp(now() - timedelta(days=run.project.config.site.max_age_days))
    newest = timestamp(now() + timedelta(days=1))  # clocks differ, as by a wrong time zone
    return [_last_visit(run, task, logged.get(task.url), (oldest, newest)) for task in tasks]


def _last_visit(run: Run, task: Task, logged: Logged | None, period: tuple[str, str]) -> LastVisit:
    if logged is None:
        return LastVisit(Freshness.FIRST_SEEN)
    alike = logged.copy and logged.copy.fetched_as == run.project.config.ladder.fetched_as
    if logged.copy and not (alike and run.holds(logged.copy.location)):
        logged = logged._replace(copy=None)
    cached = CachedPage.unpack(logged.derived) if logged.derived else None
    if not (cached and cached.was_read):
        logged = logged._replace(copy=None)
    fetched_at = logged.copy.outcome.fetched_at if logged.copy else None
    reason = freshness(logged.lastmod, task.context_as(PageContext).lastmod, fetched_at, *period)
    if cached and cached.expires and cached.expires < timestamp():
        reason = Freshness.EXPIRED
    full = run.project.options.full or run.project.is_gate
    return LastVisit(Freshness.FULL if full else reason, logged, cached)
