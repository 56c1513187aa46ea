"""The guard against a crawl in which most of a site is gone or serves one and the same page.

A stand-in is a page that is served in place of another, such as a holding page or a sign-in form.
In a task's context, and so in manifests, `marks` is the page's signature, and `stood_in` is the
index of the digest in it that revealed a stand-in.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import chain, takewhile
from typing import NamedTuple

from more_itertools import chunked, map_reduce
from msgspec import structs

from crawler.checks.likeness import (
    AlikePages,
    Signature,
    became_alike,
    digest,
    signature_of,
    signature_of_redirect,
)
from crawler.checks.model import Severity
from crawler.checks.observation import Observation, PageStatus
from crawler.checks.page.soft_404 import soft_404_of
from crawler.checks.turnover import turned_over
from crawler.discovery.patterns import url_pattern
from crawler.discovery.urls import normalise
from crawler.errors import Fault, Halt
from crawler.items import Page
from crawler.ladder.block_detection import SEVERAL, is_site_wall
from crawler.ladder.politeness.addresses import origin_of
from crawler.ladder.repeated_pages import BarePage, bare_page, behind_walls
from crawler.run import stop_rules
from crawler.run.auditing.observing import WALLED, observation_of, observations_of, observe
from crawler.run.run import Run
from crawler.store.contexts import OrphanContext, PageContext
from crawler.store.database import BATCH
from crawler.store.tasks import Kind, Task

_LIVE = (PageStatus.RENDERED, PageStatus.AUDITED, PageStatus.FOLDED, PageStatus.NOINDEX)


class _KnownSignature(NamedTuple):
    """What a URL last gave."""

    signature: Signature
    stand_in_field: int | None  # if it was a stand-in, the index of the digest that revealed it


def note_signature(page: Page) -> None:
    """Put the signature of a page, or of its redirect, in its task's context."""
    task, ended = page.task, page.outcome.final_url
    if page.capture and page.audit:
        signature = signature_of(task.url, page.document, page.audit.entities or ())
        task.context_as(PageContext).marks = " ".join(signature)
    elif ended and task.redirected(page.outcome):
        task.context_as(PageContext).marks = " ".join(signature_of_redirect(task.url, ended))


def live_pages(run: Run, urls: Iterable[str]) -> Iterator[tuple[str, Observation]]:
    """Yield each URL that gave a page of its own when it was last seen, with that result."""
    for batch in chunked(urls, BATCH):
        names = {url: normalise(url) for url in batch}
        known = run.site.observations.lookup(names.values())
        for url, name in names.items():
            if name in known and known[name].observation.status in _LIVE:
                yield url, known[name].observation


class ChangeGuard:
    """Compares a run's pages with what is known of them. It reads them once, when first asked."""

    def __init__(
        self, run: Run, among: Iterable[Task] = (), owns: Callable[[str], bool] = lambda url: True
    ) -> None:
        """Guard the run's pages, or look for stand-ins only `among` some of them.

        `owns` returns True for a URL of this site. A page that redirects elsewhere has left it.
        """
        self._owns = owns
        self._run = run
        self._among = among
        self._stored = run.store.key_value.mapping(
            "page_signatures", _KnownSignature
        )  # by `digest(url)`

    def differs(self, task: Task) -> bool:
        """Return True if the page is known and its signature has changed."""
        before, now = self._stored_for([task.url]).get(task.url), task.context_as(PageContext).marks
        return bool(before and now and Signature(*now.split()) != before.signature)

    @cached_property
    def stand_ins(self) -> dict[str, int]:
        """Return the URLs that gave a stand-in, each with the index of the revealing digest."""
        found = {}
        for url, (before, field) in self._before.items():
            if field is not None and before[field] == self._now[url][field]:
                found[url] = field  # it still gives the stand-in that it gave last time
        for group in self._groups:
            found |= dict.fromkeys(group.changed + group.new, group.field)
        return found

    def flag_stand_ins(self) -> None:
        """Flag their tasks. Call it before the manifest is written, so that a replay knows too."""
        if self.stand_ins:
            tasks = (t for t in self._run.frontier.tasks(Kind.PAGE) if t.url in self.stand_ins)
            self._run.frontier.annotate(
                (task.id, structs.replace(task.context, stood_in=self.stand_ins[task.url]))
                for task in tasks
            )

    def flag_walls(self) -> None:
        """Mark as unread the URLs that a wall answered, unless that is a regression already."""
        run, tasks = self._run, list(self._walled())
        for task in tasks:
            context = task.context_as(PageContext)
            context.walled, context.marks = True, None
            context.stood_in = Signature._fields.index("words")
        with run.store.database.transaction():
            run.frontier.finish((task, WALLED) for task in tasks)
            run.pages.drop(task.id for task in tasks)
            run.pages.add((t.id, list(observe(Page(t, t.outcome)))) for t in tasks if t.outcome)

    def _walled(self) -> Iterator[Task]:
        """Yield the tasks that a wall answered.

        Pages with the same words are built alike, so they are no wall unless all of them are bare.
        """
        replaced = self.stand_ins.keys() - chain(*(group.new for group in self._groups))
        patterns = cache(lambda: Counter(map(url_pattern, self._now)))
        for urls in map_reduce(self._now, lambda url: self._now[url].words).values():
            if len(urls) < SEVERAL or (self._home in urls and self._home_is_own):
                continue
            pages = list(filter(None, takewhile(bool, map(self._bare_page, urls))))
            if len(pages) == len(urls):
                others = patterns() - Counter(map(url_pattern, urls))
                unknown = (page for page in pages if not self._has_its_words(page.url))
                walled = (url for url in behind_walls(unknown, others) if url not in replaced)
                yield from filter(None, map(partial(self._run.frontier.find, Kind.PAGE), walled))

    def _bare_page(self, url: str) -> BarePage | None:
        task = self._run.frontier.find(Kind.PAGE, url)
        if not task or self._is_vouched_for(url):
            return None
        context = task.context_as(PageContext)
        with suppress(Fault):  # its stored copy is damaged
            if page := self._run.capture(task):
                return bare_page(url, page.document, page.headers, context.listed or not task.depth)
        return None

    def _has_its_words(self, url: str) -> bool:
        """Return True if the page says what it last did, so that it has at most lost markup."""
        return url in self._before and self._before[url].signature.words == self._now[url].words

    def _is_vouched_for(self, url: str) -> bool:
        """Return True if a `ladder.require` rule covers the URL, so that its page passed that."""
        return any(re.search(rule.match, url) for rule in self._run.project.config.ladder.require)

    @cached_property
    def _home(self) -> str:
        return min(self._now, key=len)

    @cached_property
    def _home_is_own(self) -> bool:
        """Return True if the home page is as it was, or the user has said that it is no wall."""
        project = self._run.project
        accepted = project.options.accept_change and not project.is_temporary
        return accepted or self._has_its_words(self._home) or self._is_vouched_for(self._home)

    def remember(self) -> None:
        """Store the signatures that are new or have changed."""
        seen = {
            digest(url): _KnownSignature(Signature(*context.marks.split()), context.stood_in)
            for url, context in self._run.frontier.urls(Kind.PAGE, PageContext)
            if context.marks
        }
        with self._run.store.database.transaction():
            self._stored.update(dict(seen.items() - self._stored.get_many(seen).items()))

    @cached_property
    def halt(self) -> Halt | None:
        """Return the error that halts the run if most known pages changed at once."""
        if self._run.project.options.accept_change:
            return None
        departed, left_site = list[Task](), False
        changes: dict[str, str] = {}  # by URL: what became of it, in words
        frontier = self._run.frontier
        for task in chain(frontier.gone_or_redirected(Kind.PAGE), frontier.tasks(Kind.ORPHAN)):
            assert task.outcome is not None
            moved, ended = task.redirected(task.outcome), task.outcome.final_url or ""
            if task.kind is Kind.PAGE or moved or _is_orphan(task):
                departed.append(task)
                if task.outcome.gone:
                    changes[task.url] = "answer 404 or 410"
                elif task.kind is Kind.ORPHAN and not moved:
                    changes[task.url] = "are no longer linked or listed"
                elif moved and self._owns(task.url) and not self._owns(ended):
                    changes[task.url] = f"redirect to another site, {origin_of(ended)}"
                    left_site = True
        suspects = len(changes) + sum(len(group.changed) for group in self._groups)
        if suspects * 2 <= stop_rules.KNOWN_PAGES_BEFORE_JUDGING and not left_site:
            return None
        urls = (task.url for task in chain(departed, frontier.tasks(Kind.PAGE)))
        known = {url: seen.url for url, seen in live_pages(self._run, urls)}
        pages = len(set(known.values()))
        for group in reversed(self._groups):
            # Many small groups are duplicates being merged.
            if len(group.changed) >= max(3, pages / 10):
                changes |= dict.fromkeys(group.changed, self._describe(group))
        by_page = {known[url]: change for url, change in changes.items() if url in known}
        example = min(by_page, default="")
        routine = len(by_page.keys() & self._ended(departed, set(known.values())))
        return stop_rules.changed_site(
            pages, Counter(by_page.values()), example, left_site, routine
        )

    def _ended(self, departed: list[Task], known: set[str]) -> set[str]:
        """Return the pages that have left the sitemaps, and given way to new jobs or events."""
        run = self._run
        had = (seen for _, seen in live_pages(run, (task.url for task in departed)))
        arrived = (p for p in observations_of(run, PageStatus.AUDITED) if p.url not in known)
        listed = (task.url for task in departed if task.context_as(PageContext).listed)
        return set(turned_over(had, arrived)).difference(map(normalise, listed))

    @cached_property
    def wall(self) -> Halt | None:
        """Return the error that halts the run if most URLs give one new page, which is a wall.

        It needs no earlier run. Where several known pages were replaced, that is a regression.
        """
        run, now = self._run, self._now
        if not now or self._home_is_own or any(len(g.changed) >= SEVERAL for g in self._groups):
            return None
        urls = [url for url in now if now[url].content == now[self._home].content]
        if len(urls) * 2 <= run.frontier.tally().ok:
            return None
        tasks = [task for url in urls if (task := run.frontier.find(Kind.PAGE, url))]
        if not (tasks and (page := run.capture(tasks[0]))):
            return None
        if not _passes_as_sound(observation_of(run, normalise(page.document.url))):
            return None
        files = map(run.capture, chain(*map(run.frontier.tasks, (Kind.ROBOTS, Kind.SITEMAP))))
        ended = {t.url: t.outcome.final_url or t.url for t in tasks if t.outcome}
        if is_site_wall(page.document, ended, (file.document for file in files if file)):
            text, is_scan = page.document.visible_text, run.project.is_temporary
            return stop_rules.walled_site(tasks[0].url, text, is_scan=is_scan)
        return None

    def _describe(self, group: AlikePages) -> str:
        """Return what the group's pages now do, for the halt's message."""
        frontier, url = self._run.frontier, group.changed[-1]
        task = frontier.find(Kind.PAGE, url) or frontier.find(Kind.ORPHAN, url)
        assert task is not None
        if task.outcome and task.redirected(task.outcome):
            return f"redirect to {(task.outcome.final_url or '').partition('?')[0][:200]}"
        capture = self._run.capture(task)
        text = capture.document.visible_text[:80] if capture and capture.document.is_html else ""
        return "give one and the same page" + (f" ({text!r})" if text else "")

    def _stored_for(self, urls: Iterable[str]) -> dict[str, _KnownSignature]:
        """Return what each of these URLs last gave, where that is stored."""
        keys = {url: digest(url) for url in urls}
        known = self._stored.get_many(keys.values())
        return {url: known[key] for url, key in keys.items() if key in known}

    @cached_property
    def _before(self) -> dict[str, _KnownSignature]:
        return self._stored_for(self._now)

    @cached_property
    def _now(self) -> dict[str, Signature]:
        """Return the signature of each URL in this run."""
        frontier = self._run.frontier
        among = [(task.url, task.context_as(PageContext)) for task in self._among]
        noted = among or chain(
            *(frontier.urls(kind, PageContext) for kind in (Kind.PAGE, Kind.ORPHAN))
        )
        return {url: Signature(*context.marks.split()) for url, context in noted if context.marks}

    @cached_property
    def _groups(self) -> list[AlikePages]:
        """Return the groups of URLs that have come to give the same page."""
        before = {url: known.signature for url, known in self._before.items()}
        # A known page with no stored signature has changed if it had markup and now has none.
        shared = Counter(signature.words for signature in self._now.values())
        unsigned = (
            url for url, now in self._now.items() if url not in before and shared[now.words] > 1
        )
        for url, known in live_pages(self._run, unsigned):
            if _has_markup(known) and not _has_markup(observation_of(self._run, known.url)):
                was = digest(known.url)
                before[url] = self._now[url]._replace(place=was, content=was)
        return list(became_alike(before, self._now))


def _is_orphan(task: Task) -> bool:
    """Return True if the site stopped linking to the page, and no pattern merely excludes it."""
    context = task.context_as(OrphanContext)
    return not (normalise(task.url) in context.still_found or context.unwanted)


def _passes_as_sound(seen: Observation | None) -> bool:
    """Return True if the audit would call the page neither hidden, missing nor faulty."""
    if not (seen and (audit := seen.shared_audit)) or seen.indexable is False or soft_404_of(audit):
        return False
    return all(finding.severity is not Severity.ERROR for finding in audit.findings)


def _has_markup(seen: Observation | None) -> bool:
    return bool(seen and (audit := seen.shared_audit) and audit.types)
