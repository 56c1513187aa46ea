"""Whether a crawl saw the whole site, which alone lets it call a page an orphan."""

from collections import Counter
from collections.abc import Iterator

from crawler.batches import batches
from crawler.clock import timestamp
from crawler.run.run import Run
from crawler.spiders.site.sitemaps import FOREIGN, TROUBLE
from crawler.store.database import BATCH
from crawler.store.sitemap_log import SitemapLog
from crawler.tasks import GUESSED, Kind, Outcome, Task
from crawler.wording import counted

TOO_DEEP = "max_depth"
_SCOPE_ARGUMENTS = ("start_urls", "sitemaps", "traverse", "target", "exclude")
_SITEMAPS_NAMED = 5


class Coverage:
    def __init__(self, run: Run, log: SitemapLog, source: str) -> None:
        self._run = run
        self._log = log
        self._memo = f"{source}/last_crawl"

    def orphans(self) -> Iterator[Task]:
        """Also tells the user of whatever cut the crawl short."""
        run = self._run
        gaps = [self._sitemap_gaps(), self._budget_gaps(), self._link_gaps()]
        last = run.store.memos.get(self._memo)
        if any(gaps) or not last or last["arguments"] != self._arguments():
            if last and any(gaps):
                run.notice("Discovery was incomplete, so no page was orphaned.")
            return
        for batch in batches(self._log.active_urls(), BATCH):
            lost = run.frontier.lacking(Kind.BEYOND, run.frontier.lacking(Kind.PAGE, batch))
            for url, logged in self._log.lookup(lost).items():
                ended = logged.copy.outcome.final_url if logged.copy else None
                outcome = Outcome(None, ended, None, None, 0, timestamp(), None)
                yield Task(url, Kind.ORPHAN, outcome=outcome)

    def remember(self) -> None:
        read = [t.url for t in self._run.frontier.tasks(Kind.SITEMAP) if TROUBLE not in t.context]
        self._run.store.memos.set(self._memo, {"arguments": self._arguments(), "sitemaps": read})

    def _arguments(self) -> dict[str, object]:
        """A one-off look at part of the site says nothing about the rest."""
        return {k: v for k, v in self._run.project.arguments.items() if k in _SCOPE_ARGUMENTS}

    def _sitemap_gaps(self) -> bool:
        run = self._run
        expected = (run.store.memos.get(self._memo) or {}).get("sitemaps", [])
        tasks = list(run.frontier.tasks(Kind.SITEMAP))
        failed = [
            task
            for task in tasks
            if TROUBLE in task.context and (GUESSED not in task.context or task.url in expected)
        ]
        for task in failed[:_SITEMAPS_NAMED]:
            run.notice(f"The sitemap {task.url} could not be read whole: {task.context[TROUBLE]}.")
        if len(failed) > _SITEMAPS_NAMED:
            run.notice(f"{counted(len(failed), 'sitemap')} failed in all.")
        if foreign := sum(task.context.get(FOREIGN, 0) for task in tasks):
            run.notice(f"Left out {counted(foreign, 'sitemap URL')} on other hosts.")
        return bool(failed)

    def _budget_gaps(self) -> bool:
        run = self._run
        if left := run.frontier.waiting([Kind.PAGE]):
            run.notice(
                f"Stopped at max_pages ({run.project.config.site.max_pages:,}) with "
                f"{counted(left, 'URL')} still to fetch. Raise site.max_pages to see them."
            )
        return bool(left)

    def _link_gaps(self) -> bool:
        run = self._run
        why: Counter[str] = Counter()
        for batch in map(dict, batches(run.frontier.urls(Kind.BEYOND), BATCH)):
            why.update(batch[url]["why"] for url in run.frontier.lacking(Kind.PAGE, [*batch]))
        if too_deep := why.pop(TOO_DEEP, 0):
            run.notice(
                f"Stopped at max_depth ({run.project.config.site.max_depth}) with "
                f"{counted(too_deep, 'link')} not followed. Raise site.max_depth to see them."
            )
        for trap, links in sorted(why.items()):
            run.notice(f"Left {counted(links, 'link')} into a likely trap: {trap}.")
        return bool(too_deep)
