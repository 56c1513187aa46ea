"""Read-only queries of one run's frontier."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from sys import intern

from msgspec import convert
from sqlalchemy import ColumnElement, and_, func, select, true, union_all

from crawler.ladder.tiers import Tier
from crawler.store.contexts import SitemapContext
from crawler.store.database import Database, url_key
from crawler.store.frontier_rows import NO_OUTCOME, UNDONE, outcome_of, task_of
from crawler.store.tables import frontier
from crawler.store.tasks import GONE_STATUSES, C, Kind, Outcome, Task

c = frontier.c


@dataclass
class Tally:
    """Counts of a run's staged rows, by outcome."""

    tiers: Counter[Tier] = field(default_factory=Counter)
    reused: int = 0
    failed: int = 0
    unread: int = 0
    waiting: int = 0

    @property
    def ok(self) -> int:
        return self.tiers.total() + self.reused

    @property
    def total(self) -> int:
        return self.ok + self.failed + self.waiting


class FrontierQueries:
    def __init__(self, database: Database, run_id: str) -> None:
        self._database = database
        self._run_id = run_id
        self._ours = c.run_id == run_id

    def waiting(self, kinds: Collection[Kind], min_attempts: int = 0) -> int:
        undone = select(func.count()).where(self._ours, UNDONE, c.kind.in_(kinds))
        return int(self._database.value(undone.where(c.attempts >= min_attempts)))

    def tiers(self) -> dict[str, str]:
        """Return the tier that fetched each URL, by where the request ended."""
        query = select(c.final_url, c.tier).where(self._ours, c.tier.is_not(None))
        return {url: intern(tier) for url, tier in self._database.rows(query)}

    def has_more_left(self, origin: str, than: int) -> bool:
        undone = select(c.id).where(self._ours, UNDONE, c.kind != Kind.BEYOND, _at(origin))
        return bool(self._database.rows(undone.offset(than).limit(1)))

    def last_served(self, origin: str, limit: int) -> list[str]:
        served = select(c.url).where(self._ours, c.done, c.tier.is_not(None), _at(origin))
        query = served.where(c.position.is_not(None)).order_by(c.fetched_at.desc()).limit(limit)
        return [row.url for row in self._database.rows(query)]

    def spent(self, kind: Kind) -> tuple[int, int]:
        """Count the rows that have been claimed, and those of them that are outside the budget."""
        counts = select(func.count(), func.count().filter(c.free)).where(self._ours, c.kind == kind)
        # Two ranges of the index, so that the rows still waiting are not read.
        both = union_all(counts.where(c.done == true()), counts.where(UNDONE, c.holder > ""))
        total, free = map(sum, zip(*self._database.rows(both), strict=True))
        return total, free

    def surplus(self) -> int:
        """Count the pages that sitemaps list beyond what the run could fetch. They have no rows."""
        read = select(c.context).where(self._ours, c.done == true(), c.kind == Kind.SITEMAP)
        return sum(
            convert(row.context, SitemapContext).surplus for row in self._database.rows(read)
        )

    def urls(self, kind: Kind, context_type: type[C]) -> Iterator[tuple[str, C]]:
        """Yield each URL of this kind with its context, whether it was fetched or not."""
        query = select(c.id, c.url, c.context).where(self._ours, c.kind == kind)
        rows = self._database.stream(query, c.id)
        return ((url, convert(context, context_type)) for _, url, context in rows)

    def queued(self, kind: Kind) -> Iterator[Task]:
        """Yield the tasks that have no outcome yet."""
        query = select(frontier).where(self._ours, c.kind == kind, c.fetched_at.is_(None))
        return map(task_of, self._database.stream(query, c.id))

    def lacking(self, kind: Kind, urls: Sequence[str]) -> list[str]:
        """Return those of the URLs that have no row of this kind."""
        keys = {url_key(kind, url): url for url in urls}
        known = select(c.url_key).where(self._ours, c.url_key.in_(keys))
        held = {key for (key,) in self._database.rows(known)}
        return [url for key, url in keys.items() if key not in held]

    def tally(self) -> Tally:
        """Count the staged URLs by outcome. A repeated URL counts once."""
        groups = (c.fetched_at.is_not(None), c.tier, c.reused, c.problem.is_not(None))
        query = select(*groups, func.count()).where(
            self._ours, c.position.is_not(None), c.repeat_of.is_(None)
        )
        tally = Tally(waiting=self.surplus())
        for fetched, tier, reused, unread, count in self._database.rows(query.group_by(*groups)):
            tally.unread += count if unread else 0
            if reused:
                tally.reused += count
            elif tier:
                tally.tiers[Tier(tier)] += count
            elif fetched:
                tally.failed += count
            else:
                tally.waiting += count
        return tally

    def tasks(self, *kinds: Kind) -> Iterator[Task]:
        """Yield the tasks that have an outcome, of the given kinds or of all."""
        return self._ended(c.kind.in_(kinds or list(Kind)))

    def fetched(self, kind: Kind) -> Iterator[Task]:
        """Yield the tasks whose outcome is not reused from an earlier run."""
        return self._ended(c.kind == kind, ~c.reused)

    def gone_or_redirected(self, kind: Kind) -> Iterator[Task]:
        """Yield the tasks that answered 404 or 410, or ended at another URL."""
        return self._ended(
            c.kind == kind, c.http_status.in_(GONE_STATUSES) | (c.final_url != c.url)
        )

    def _ended(self, *which: ColumnElement[bool]) -> Iterator[Task]:
        query = select(frontier).where(self._ours, c.fetched_at.is_not(None), *which)
        return map(task_of, self._database.stream(query, c.id))

    def find(self, kind: Kind, url: str) -> Task | None:
        query = select(frontier).where(self._ours, c.url_key == url_key(kind, url))
        return next(map(task_of, self._database.rows(query)), None)

    def troubles(self) -> Iterator[tuple[Task, str]]:
        """Yield each task that was not fetched or not read, with the reason."""
        why = func.coalesce(c.error_message, c.problem).label("why")
        query = select(frontier, why).where(self._ours, why.is_not(None))
        rows = self._database.stream(query, c.id)
        troubled = ((task_of(row), row.why) for row in rows)
        return ((task, why) for task, why in troubled if not task.context.guessed)

    def staged(self) -> Iterator[tuple[int, str, Outcome]]:
        """Yield each staged row's position, URL as supplied and outcome, in input order."""
        listed = frontier.alias("listed")
        first = and_(self._ours, c.position == func.coalesce(listed.c.repeat_of, listed.c.position))
        shown = func.coalesce(listed.c.supplied, listed.c.url).label("shown")
        query = (
            select(listed.c.position, shown, *(c[name] for name in NO_OUTCOME))
            .join_from(listed, frontier, first)
            .where(listed.c.run_id == self._run_id, c.fetched_at.is_not(None))
        )
        for position, url, *outcome in self._database.stream(query, listed.c.position):
            yield position, url, outcome_of(*outcome)

    def repeats(self) -> dict[int, list[tuple[int, str]]]:
        """Map a URL's first position to its later positions, each with the URL as supplied."""
        found: dict[int, list[tuple[int, str]]] = {}
        query = select(frontier).where(self._ours, c.repeat_of.is_not(None))
        for row in self._database.stream(query, c.id):
            found.setdefault(row.repeat_of, []).append((row.position, row.supplied or row.url))
        return found


def _at(origin: str) -> ColumnElement[bool]:
    return c.url.startswith(f"{origin}/", autoescape=True)
