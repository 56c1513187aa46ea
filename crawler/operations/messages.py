"""Which letters are due, given the ledger of what each recipient has been told."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any, NamedTuple

import orjson

from crawler.clock import now, timestamp
from crawler.config.model import RecordsRequest
from crawler.config.project import Project
from crawler.errors import TiercrawlError
from crawler.formats.snapshot import Snapshot
from crawler.operations.status import SourceStatus, source_statuses
from crawler.store.database import url_key
from crawler.store.state import Store

ERRORS_LISTED = 50


class Message(NamedTuple):
    to: str
    template: str
    values: dict[str, Any]
    topic: str  # its place in the ledger
    told: Any  # what the ledger holds there once it is sent


class Messages:
    def __init__(
        self,
        project: Project,
        store: Store,
        complain: Callable[[TiercrawlError], None],
        *,
        rehearsing: bool,
    ) -> None:
        self._project, self._store = project, store
        self._complain = complain
        self._rehearsing = rehearsing
        self._alerted = dict.fromkeys(project.config.notify.to or [project.config.contact_email])

    def due(self) -> Iterator[Message]:
        for status in source_statuses(self._project, self._store):
            yield from self._source_alerts(status)
        yield from self._audit_alerts()
        for name, request in self._project.config.notify.requests.items():
            try:
                yield from self._requests(name, request)
            except TiercrawlError as error:
                self._complain(error)

    def _source_alerts(self, status: SourceStatus) -> Iterator[Message]:
        """Each kind is told once between two good runs, however many runs fail."""
        kinds = ["stale"] if status.stale else []
        run = status.last_run
        state = self._store.runs.get(run.run_id) if run and status.last_status == "fail" else None
        if state and state.failure and state.failure["code"] not in ("superseded", "rejected"):
            kinds.append("refused" if state.notes.get("refused") else "failed")
        spell = status.last_published_at or "never"
        for kind in kinds:
            for to in self._alerted:
                topic = f"mail/{kind}/{status.source_id}/{to}"
                if self._store.key_value.get(topic) != spell:
                    yield Message(to, kind, {"source": status}, topic, spell)

    def _audit_alerts(self) -> Iterator[Message]:
        """New to the recipient, so that an audit between two calls hides nothing."""
        runs = self._store.runs.last_ended(published=True).values()
        audits = [state for state in runs if "findings" in state.outputs]
        audits.sort(key=lambda state: (state.ended_in, state.finished_at))
        path = self._project.folder.root / audits[-1].outputs["findings"] if audits else None
        if path is None or not path.exists():
            return
        with path.open("rb") as lines:
            errors = {
                url_key(each["url"], each["code"], each["path"]).hex(): each
                for each in map(orjson.loads, lines)
                if each["severity"] == "error"
            }
        for to in self._alerted:
            topic = f"mail/audit/{to}"
            told = set(self._store.key_value.get(topic) or ())
            if new := [error for key, error in errors.items() if key not in told]:
                values = {"errors": new[:ERRORS_LISTED], "count": len(new), "run": audits[-1]}
                yield Message(to, "audit", values, topic, list(errors))
            elif told != errors.keys() and not self._rehearsing:
                self._store.key_value.set(
                    topic, list(errors)
                )  # a fixed error is news if it returns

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
                yield Message(to, "request", {"request": request, "records": recent}, topic, told)
