"""Which pages a crawl may skip, from what earlier crawls logged."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from crawler.clock import now, timestamp
from crawler.discovery.freshness import Freshness, freshness
from crawler.items import Page
from crawler.ladder.tiers import Tier
from crawler.run.run import Run
from crawler.spiders.site.cached_result import CachedResult
from crawler.spiders.site.publisher import SitePublisher
from crawler.store.sitemap_log import Logged, SitemapLog
from crawler.store.tasks import Outcome, Task


@dataclass(frozen=True, slots=True)
class Prior:
    reason: Freshness
    logged: Logged | None = None
    derived: CachedResult | None = None

    @property
    def conditions(self) -> dict[str, str]:
        """A rendered page may change while the document behind its ETag does not."""
        if not (self.reason.lacks_lastmod and self.derived and self.logged and self.logged.copy):
            return {}
        outcome = self.logged.copy.outcome
        plain = outcome.tier is Tier.GET and outcome.final_url == self.logged.url
        return self.derived.conditions if plain else {}


class Incremental:
    def __init__(self, publisher: SitePublisher, *, parse_all: bool) -> None:
        """With `parse_all`, a page that is not fetched is still read from the inbox."""
        self._publisher = publisher
        self._run = publisher.run
        self._parse_all = parse_all
        self._priors: dict[int, Prior] = {}

    def reuse(self, tasks: Sequence[Task]) -> list[Page]:
        """Unchanged pages get their stored copy. Returns those whose result stands too."""
        skipped = []
        for task, prior in zip(tasks, _recall(self._run, self._publisher.log, tasks), strict=True):
            task.context["reason"] = prior.reason
            task.stored = prior.logged.copy if prior.logged else None
            if prior.reason is Freshness.UNCHANGED and task.stored and task.outcome is None:
                task.reuse(task.stored)
                if prior.derived and self._still_holds(prior.derived):
                    skipped.append(_from_cache(task, task.stored.outcome, prior.derived))
                    continue
            self._priors[task.id] = prior
        return skipped

    def conditions(self, task: Task) -> dict[str, str]:
        return self._priors[task.id].conditions

    def forget(self, task: Task) -> list[str]:
        """Once the task has its answer. Returns the links that its page last had."""
        prior = self._priors.pop(task.id)
        return prior.derived.links if prior.derived else []

    def _still_holds(self, cached: CachedResult) -> bool:
        same_day = cached.day in (None, self._run.state.date)
        return cached.cache_key == self._publisher.cache_key and same_day and not self._parse_all


def _from_cache(task: Task, outcome: Outcome, cached: CachedResult) -> Page:
    task.context |= cached.notes
    page = Page(task, outcome)
    page.results, page.links = cached.results, cached.links
    return page


def _recall(run: Run, log: SitemapLog, tasks: Sequence[Task]) -> list[Prior]:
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
    return [_prior(run, task, logged.get(task.url), oldest) for task in tasks]


def _prior(run: Run, task: Task, logged: Logged | None, oldest: str) -> Prior:
    if logged is None:
        return Prior(Freshness.FIRST_SEEN)
    if logged.copy and not run.holds(logged.copy.location):
        logged = logged._replace(copy=None)
    fetched_at = logged.copy.outcome.fetched_at if logged.copy else None
    reason = freshness(logged.lastmod, task.context.get("lastmod"), fetched_at, oldest)
    derived = CachedResult.unpack(logged.derived) if logged.derived else None
    return Prior(Freshness.FULL if run.project.options.full else reason, logged, derived)
