"""`scrapy crawl socrata`: read a SODA 2 or 3 feed page by page, then judge the whole."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Self
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

import orjson
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.clock import now, timestamp
from crawler.config.arguments import Scope
from crawler.config.project import Project
from crawler.config.sources import Feed
from crawler.errors import BadInput, Refusal
from crawler.items import Page
from crawler.ladder.outcome import MAX_TIER, NO_ROBOTS, PATIENCE, RAW
from crawler.ladder.politeness.addresses import origin_of
from crawler.ladder.tiers import Reason, Tier
from crawler.records.snapshots import Entry, Fields, SeenRecord
from crawler.run.mirroring import SnapshotPublisher
from crawler.services.http import json_or_none
from crawler.spiders.base import Output, Phase
from crawler.spiders.mirroring import SnapshotSpider
from crawler.store.contexts import RowsContext
from crawler.store.tasks import Kind, Task
from crawler.wording import counted, printable

TOKEN_HEADER = "X-App-Token"
TOKEN_VARIABLES = ("TIERCRAWL_SOCRATA_TOKEN", "SOCRATA_APP_TOKEN")
_LONGEST_COMPLAINT = 300
_SHORTEST_TIMEOUT = 0.1  # Scrapy reads 0 as no limit
_REMEDIES = {
    202: "The portal was still preparing its answer. Try later, or raise patience.",
    400: "Check where, select, key and date_field against the dataset's API field names.",
    403: "Check the app token, and that the dataset is public.",
    404: "Check portal and dataset.",
    429: f"The portal is limiting requests. Put an app token in {TOKEN_VARIABLES[0]}.",
}
_INNERMOST = re.compile(r"'[^']*'|\([^()']*\)")


class FeedPublisher(SnapshotPublisher):
    source_kind = "socrata"

    def complete(self) -> bool:
        """Return False if the dataset changed between pages, which shifts rows past an offset."""
        pages = self.run.frontier.urls(Kind.ROWS, RowsContext)
        return len({context.modified for _, context in pages} - {None}) <= 1


class SocrataSpider(SnapshotSpider):
    name = "socrata"
    skill = "socrata-ops"
    block = "feeds"
    scope = Scope(
        ("contact_email", "politeness", "ladder", "feeds"), ("source", "dry_run", "accept_shrink")
    )
    publisher_class = FeedPublisher
    publisher: FeedPublisher

    def __init__(self, project: Project, source: str) -> None:
        super().__init__(project, source)
        self.feed = project.config.feeds[source]

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **arguments)
        feeds, credentials = spider.config.feeds, crawler.settings.getdict("TIERCRAWL_CREDENTIALS")
        for portal in (feeds[each.source].portal for each in spider.sources):
            if token := app_token(portal, feeds.values()):
                # With a path, so that it adds to what `auth` holds for this origin.
                credentials[f"{portal.rstrip('/')}/"] = {TOKEN_HEADER: token}
        crawler.settings.set("TIERCRAWL_CREDENTIALS", credentials, "spider")
        return spider

    def read_inputs(self) -> object:
        if self.feed.api == "soda3" and self._token is None:
            raise BadInput(
                f"The feed {self.source} uses SODA3, which needs an app token. "
                f"Put one in {self.feed.token_env or TOKEN_VARIABLES[0]}."
            )
        return self.source

    def not_due(self) -> str | None:
        minutes, options = self.feed.min_refresh_minutes, self.project.options
        if not minutes or options.dry_run or options.accept_shrink:
            return None
        try:
            last = self.snapshot.generated_at()
        except Refusal:
            return None  # the run puts that on record
        if last and timestamp(now() - timedelta(minutes=minutes)) < last <= timestamp():
            return (
                f"{self.source} is not due: it was refreshed less than {minutes:g} minutes ago. "
                "To fetch it now, add -a min_refresh_minutes=0."
            )
        return None

    def named_urls(self) -> Iterable[str]:
        return [self.feed.portal]

    async def start(self) -> AsyncIterator[Task]:
        if self.feed.token_env and self._token is None:
            self.run.notice(f"{self.feed.token_env} is not set, so no app token was sent.")
        yield self._task(0)

    def phases(self) -> Sequence[Phase]:
        return [Phase("rows", [Kind.ROWS], self.start, seconds_left=self._seconds_left)]

    def reuse(self, tasks: Sequence[Task]) -> list[Page]:
        """Reuse nothing, since a stored page among fresh ones would skip or repeat rows."""
        return []

    def request_options(self, task: Task) -> dict[str, Any]:
        timeout = self.timeout_within(max(self._seconds_left(), _SHORTEST_TIMEOUT))
        meta = {RAW: True, NO_ROBOTS: True, MAX_TIER: Tier.GET, PATIENCE: self.feed.patience}
        headers = {"Accept": "application/json"}
        options: dict[str, Any] = {"headers": headers, "meta": meta | {"download_timeout": timeout}}
        if self.feed.api == "soda3":
            headers["Content-Type"] = "application/json"
            body = page_body(self.feed, self._since(), task.context_as(RowsContext).offset)
            options |= {"method": "POST", "body": body}
        return options

    def parse(self, response: Response, page: Page) -> Output:
        context, rows = page.task.context_as(RowsContext), read_rows(response.body)
        context.modified = page.capture.headers.get("last-modified") if page.capture else None
        if rows is None:
            self._note_complaint(page.task, response.body)
            page.problem = "the answer is not a JSON array of rows"
        elif rows and page.outcome.content_hash == context.follows:
            page.problem = "it repeats the page before, so the portal ignores $offset"
        elif rows:
            keyed = ((row_id(row, self.feed.key), row) for row in rows)
            page.seen_records = [(0, SeenRecord(key, row)) for key, row in keyed if key]
            context.rows, context.keyless = len(rows), len(rows) - len(page.seen_records)
            # A short page is not the end: a portal may give fewer rows than were asked for.
            step = self.feed.page_size if self.feed.api == "soda3" else len(rows)
            yield self._task(context.offset + step, page.outcome.content_hash)
        yield page

    def errback(self, page: Page) -> Output:
        if page.durur:
            self._note_complaint(page.task, page.durur.body)
        yield page

    def judge(self) -> None:
        self._check_read_to_the_end()
        run, feed = self.run, self.feed
        rows = keyless = 0
        for _, context in run.frontier.urls(Kind.ROWS, RowsContext):
            rows, keyless = rows + context.rows, keyless + context.keyless
        check_keys(feed, rows, keyless)
        found = run.seen_records.count()
        if keyless:
            run.notice(f"Left out {counted(keyless, 'row')} without {feed.key!r}.")
        if not self.publisher.complete():
            run.notice("The dataset changed while it was read, so this run removes no record.")
        if repeats := rows - keyless - found:
            run.result("repeats", f"{counted(repeats, 'row')} repeated a key; the last was kept.")
        expected = still_expected(feed, self.snapshot.entries(), self._since())
        try:
            check_size(feed, expected, found)
        except Refusal:
            if not self.project.options.accept_shrink:
                raise
            accepted = f"{counted(found, 'row')} where {expected:,} were expected."
            run.notice(f"Let through by accept_shrink: {accepted}")
            run.state.outputs["accepted_shrink"] = accepted

    def _note_complaint(self, task: Task, body: bytes) -> None:
        if message := complaint(body):
            if self._token:
                message = message.replace(self._token, "[app token]")
            line = printable(" ".join(message.split()))
            task.context_as(RowsContext).complaint = line[:_LONGEST_COMPLAINT]

    def _check_read_to_the_end(self) -> None:
        cut = self.run.frontier.waiting([Kind.ROWS]) > 0
        for task, why in self.run.frontier.troubles():
            cut = Reason.TIMEOUT in why and self._seconds_left() <= 0
            if not cut:
                status = task.outcome.http_status if task.outcome else None
                context = task.context_as(RowsContext)
                sentences = (
                    f"The page at offset {context.offset:,} failed: {why}.",
                    context.complaint and f'The portal said: "{context.complaint}".',
                    _REMEDIES.get(status or 0),
                )
                raise Refusal(" ".join(filter(None, sentences)), code="feed_page_failed")
        if cut:
            raise Refusal(
                f"Its time box of {self.feed.time_box_seconds:g} seconds ended before the last "
                "page. Raise time_box_seconds, or ask for fewer rows.",
                code="feed_time_box",
            )

    def _task(self, offset: int, follows: str | None = None) -> Task:
        url = page_url(self.feed, self._since(), offset)
        return Task(url, Kind.ROWS, context=RowsContext(offset=offset, follows=follows))

    def _since(self) -> str | None:
        """Return the window's start, fixed when the run began so that offsets do not shift."""
        return window_start(self.feed, datetime.fromisoformat(self.run.state.started_at))

    def _seconds_left(self) -> float:
        return self.feed.time_box_seconds - self.elapsed()

    @cached_property
    def _token(self) -> str | None:
        return app_token(self.feed.portal, self.config.feeds.values())


def window_start(feed: Feed, moment: datetime) -> str | None:
    """Return the window's start in the portal's own wall-clock time, with no zone."""
    if feed.window_days is None:
        return None
    start = moment - timedelta(days=feed.window_days)
    local = start.astimezone(ZoneInfo(feed.timezone) if feed.timezone else UTC)
    return local.strftime("%Y-%m-%dT%H:%M:%S")


def page_url(feed: Feed, since: str | None, offset: int) -> str:
    if feed.api == "soda3":  # the body says which page; the fragment tells the tasks apart
        return f"{feed.portal.rstrip('/')}/api/v3/views/{feed.dataset}/query.json#{offset}"
    query = {"$select": _selection(feed), "$where": _condition(feed, since), "$order": ":id"}
    query = {name: value for name, value in query.items() if value}
    paging = {"$limit": feed.page_size, "$offset": offset}
    encoded = urlencode(query | paging, safe="$:,*", quote_via=quote)
    return f"{feed.portal.rstrip('/')}/resource/{feed.dataset}.json?{encoded}"


def page_body(feed: Feed, since: str | None, offset: int) -> bytes:
    """Return a SODA 3 request's body. `offset` counts whole pages, however short they were."""
    selection, condition = _selection(feed) or "*", _condition(feed, since)
    where = f" WHERE {condition}" if condition else ""
    return orjson.dumps(
        {
            "query": f"SELECT {selection}{where} ORDER BY :id",
            "page": {"pageNumber": offset // feed.page_size + 1, "pageSize": feed.page_size},
            "includeSystem": any(name[0] == ":" for name in _output_names(selection)),
            "includeSynthetic": False,
        }
    )


def _condition(feed: Feed, since: str | None) -> str | None:
    if not since:
        return feed.where
    window = f"{feed.date_field} >= '{since}'"
    return f"({feed.where}) AND {window}" if feed.where else window


def read_rows(body: bytes) -> list[Fields] | None:
    """Return the rows, or None for anything but a JSON array of objects."""
    rows = _parsed(body)
    return rows if isinstance(rows, list) and all(isinstance(r, dict) for r in rows) else None


def complaint(body: bytes) -> str | None:
    """Return the message in one of the portal's error bodies."""
    error = _parsed(body)
    message = error.get("message") if isinstance(error, dict) else None
    return message if isinstance(message, str) else None


def row_id(row: Fields, key: str) -> str | None:
    """Return the row's key, or None if it has none. 12, 12.0 and "12" are one id."""
    value = row.get(key)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if whole else value).strip() or None


def _parsed(body: bytes) -> object:
    return json_or_none(body.removeprefix(BOM_UTF8))


def _selection(feed: Feed) -> str | None:
    """Return the columns to select, with the key and the date, which name and age a row."""
    chosen = feed.select or "*"
    names = _output_names(chosen)
    missing = [
        column
        for column in dict.fromkeys((feed.key, feed.date_field))
        # `*` stands for the ordinary columns, and `:*` for the system's, such as `:id`.
        if column and not names & {column, ":*" if column.startswith(":") else "*"}
    ]
    return ",".join([chosen, *missing]) if missing else feed.select


def _output_names(select: str) -> set[str]:
    while (plainer := _INNERMOST.sub("#", select)) != select:
        select = plainer
    return {item.split()[-1].strip("`") for item in select.split(",") if item.strip()}


def check_keys(feed: Feed, rows: int, keyless: int) -> None:
    if rows and keyless / rows > feed.max_keyless_share:
        raise Refusal(
            f"{keyless:,} of {counted(rows, 'row')} have no {feed.key!r}, which is more than "
            f'{feed.max_keyless_share:.0%}. Set "key" to a column that every row has, or to ":id".',
            code="feed_key_missing",
        )


def still_expected(feed: Feed, previous: Iterable[Entry], since: str | None) -> int:
    """Count the last rows that have not aged out of the window. An undated one has not."""
    dates = (e.fields.get(feed.date_field or "") for e in previous if e.provenance is None)
    return sum(not (since and isinstance(date, str) and date < since) for date in dates)


def check_size(feed: Feed, expected: int, found: int) -> None:
    """Raise Refusal if the feed has shrunk too much.

    It compares counts and not ids, since a feed of open cases may replace every row between runs.
    """
    if not (expected and feed.min_row_share):
        return
    if not found or (expected >= feed.shrink_floor and found / expected < feed.min_row_share):
        raise Refusal(
            f"The portal gave {counted(found, 'row')} where {expected:,} were expected. If the "
            "feed has really shrunk, run it once with -a accept_shrink=true.",
            code="feed_shrunk",
        )


def app_token(portal: str, feeds: Iterable[Feed]) -> str | None:
    """Return the portal's one token. If a feed names its variable, no general one is used."""
    neighbours = (feed for feed in feeds if origin_of(feed.portal) == origin_of(portal))
    named = sorted({feed.token_env for feed in neighbours if feed.token_env})
    if len(named) > 1:
        raise BadInput(
            f"The feeds of {portal} name different tokens ({', '.join(named)}). "
            "Give them the same token_env."
        )
    for variable in named or TOKEN_VARIABLES:
        if token := os.environ.get(variable, "").strip():
            if not (token.isascii() and token.isprintable()):
                raise BadInput(f"{variable} holds characters that no app token has. Set it again.")
            return token
    return None
