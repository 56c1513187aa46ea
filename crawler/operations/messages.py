"""Which messages are due, given what each recipient has been told."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import cache, partial
from typing import Any, NamedTuple

import msgspec

from crawler.checks.traffic import had_clicks
from crawler.clock import now, timestamp
from crawler.config.model import RecordsRequest
from crawler.config.project import Project
from crawler.errors import TiercrawlError
from crawler.formats.snapshot import Snapshot
from crawler.monitor.alerts import (
    SourceNews,
    ToldOfSource,
    after_telling,
    incident_news,
    source_news,
)
from crawler.operations.latest_audit import LatestAudit
from crawler.operations.status import Condition, SourceStatus, source_statuses
from crawler.reports.view import incident_reach
from crawler.store.runs import RunState
from crawler.store.state import Store

FIRST_MESSAGE_LOOKBACK = timedelta(days=7)  # what ended before that is no news to a new recipient


class Message(NamedTuple):
    to: str  # a mail address, or the id of a channel
    template: str
    values: dict[str, Any]
    note_sent: Callable[[], None]
    good_news: bool = False


class Messages:
    def __init__(
        self,
        project: Project,
        store: Store,
        on_error: Callable[[TiercrawlError], None],
        *,
        prints_mail: bool,  # instead of sending it
        channels: Sequence[str] = (),
    ) -> None:
        self._project, self._store = project, store
        self._on_error = on_error
        self._lookback_start = timestamp(now() - FIRST_MESSAGE_LOOKBACK)
        by_default = [] if prints_mail and channels else [project.config.contact_email]
        mailed = project.config.notify.to or by_default
        self._only_printed = mailed if prints_mail else ()
        self._alerted = dict.fromkeys([*mailed, *channels])

    def tests(self) -> Iterator[Message]:
        return (Message(to, "test", {}, lambda: None, good_news=True) for to in self._alerted)

    def due(self) -> Iterator[Message]:
        for status in source_statuses(self._project, self._store):
            yield from self._source_alerts(status)
        yield from self._audit_alerts()
        for name, request in self._project.config.notify.requests.items():
            try:
                yield from self._requests(name, request)
            except TiercrawlError as error:
                self._on_error(error)

    def _source_alerts(self, status: SourceStatus) -> Iterator[Message]:
        store, source = self._store, status.source_id
        runs = [run for run in store.runs.ended(source) if not run.notes.disallowed]
        killed = (run.run_id for run in status.open_runs if run.condition is Condition.KILLED)
        killed_run = store.runs.get(next(killed, ""))
        for to in self._alerted:
            for news in source_news(runs, killed_run, status.stale, self._told(source, to, runs)):
                values = {"source": status, "run": news.run}
                note_sent = partial(self._note_told, source, to, news, runs)
                yield Message(to, news.kind, values, note_sent, news.kind == "recovered")

    def _told(self, source: str, to: str, runs: list[RunState]) -> ToldOfSource:
        """Return what the recipient knows of the source. A new one is spared its old runs."""
        if stored := self._store.key_value.get(f"alerts/source/{source}/{to}"):
            return msgspec.convert(stored, ToldOfSource)
        old = (run.number for run in runs if run.updated_at < self._lookback_start)
        return ToldOfSource(through=max([self._no_news_through(f"source/{source}"), *old]))

    def _no_news_through(self, subject: str) -> int:
        """Return the number of the run or audit up to which an upgrade left nothing to tell."""
        return int(self._store.key_value.get(f"alerts/{subject}") or 0)

    def _note_told(self, source: str, to: str, news: SourceNews, runs: list[RunState]) -> None:
        told = after_telling(news, runs, self._told(source, to, runs))
        self._store.key_value.set(f"alerts/source/{source}/{to}", msgspec.to_builtins(told))

    def _audit_alerts(self) -> Iterator[Message]:
        if not (latest := LatestAudit.of(self._project, self._store)):
            return
        result, audits, key_value = latest.result, latest.state.audits.all(), self._store.key_value
        old = max(
            (audit.number for audit in audits if audit.audited_at < self._lookback_start), default=0
        )
        old = max(old, self._no_news_through("incidents"))
        dates = {audit.number: audit.audited_at[:10] for audit in audits}
        dates[result.number + 1] = "the last audit"  # what a halted run has opened
        evidence = cache(latest.evidence)  # a message is worded several times to fit a channel
        for to in self._alerted:
            topic = f"alerts/incidents/{to}"
            through = (key_value.get(topic) or {"through": old})["through"]
            told = dict(key_value.mapping(topic, int).items())
            news = incident_news(result.incidents(since=through), told, through)
            note_sent = partial(self._note_incidents, topic, news.told, result.number)
            if news.is_due:
                values = {
                    "news": news,
                    "dates": dates,
                    "evidence_of": lambda incident: evidence(incident.urls[0], incident.cause),
                    "had_clicks": partial(had_clicks, traffic=result.traffic),
                    "incident_reach": incident_reach,
                    "run": self._store.runs.get(result.audit.run_id),
                }
                yield Message(to, "audit", values, note_sent, not (news.began or news.spread))
            elif to not in self._only_printed:
                note_sent()

    def _note_incidents(self, topic: str, told: dict[str, int], through: int) -> None:
        with self._store.database.transaction():
            self._store.key_value.set(topic, {"through": through})
            self._store.key_value.mapping(topic, int).replace(told)

    def _requests(self, name: str, request: RecordsRequest) -> Iterator[Message]:
        snapshot = Snapshot(self._project.folder.data(request.source))
        period_ago = timestamp(now() - timedelta(days=request.every_days))
        for to in dict.fromkeys(request.to):
            topic = f"mail/request/{name}/{to}"
            last = self._store.key_value.get(topic) or {"at": "", "through": period_ago}
            if last["at"] > period_ago:
                continue
            if recent := [e for e in snapshot.entries() if e.first_seen_at > last["through"]]:
                told = {"at": timestamp(), "through": max(e.first_seen_at for e in recent)}
                note_sent = partial(self._store.key_value.set, topic, told)
                yield Message(to, "request", {"request": request, "records": recent}, note_sent)
