"""A project's audits. Each run that publishes pages makes one, numbered as it publishes."""

from datetime import date
from enum import StrEnum, auto
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func, select

from crawler.store.database import Database
from crawler.store.tables import audits, runs

UNKNOWN_SCOPE = "*"  # of a complete audit whose settings were not recorded


class AuditKind(StrEnum):
    CRAWL = auto()
    RECHECK = auto()  # it asked for only some of the pages that the last crawl had
    REPLAY = auto()  # it read the inbox again, and asked the site nothing
    EXPORT = auto()


class Totals(NamedTuple):
    """Counts of findings, except `pages`. One that stands on two pages counts twice."""

    pages: int  # in the audit
    errors: int
    warnings: int
    infos: int
    new: int
    fixed: int
    not_rechecked: int
    eligibility: dict[str, dict[str, int]]  # by rich result: `eligible` and `pages`

    def eligible(self, feature: str) -> int:
        return self.eligibility.get(feature, {}).get("eligible", 0)


class Audit(NamedTuple):
    number: int
    run_id: str
    audited_at: str
    kind: AuditKind
    previous: int  # the audit since which findings are new or fixed; 0 if there is none
    scope: str | None  # a digest of where it looked, if it saw all that is there
    widened: bool  # it looked where earlier audits did not
    pages_seen: int
    site_rules: dict[str, int]  # the revision of each rule that its site checks applied
    site_inputs: str | None  # a digest of what those checks had besides pages
    # These three are its run's.
    source: str
    run_number: int
    started_at: str
    totals: Totals | None = None  # None for some that an earlier version made

    @property
    def is_first(self) -> bool:
        return not self.previous

    @property
    def is_crawl(self) -> bool:
        """Return True for a crawl, ours or an export's, and False for a recheck or a replay."""
        return self.kind in (AuditKind.CRAWL, AuditKind.EXPORT)

    @property
    def day(self) -> date:
        """Return the date by which all of its outputs judge what has expired."""
        return date.fromisoformat(self.started_at[:10])


_STORED = Audit._fields[: Audit._fields.index("source")]


class Audits:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project

    def next_number(self) -> int:
        last = select(func.max(audits.c.number)).where(audits.c.project == self._project)
        return (self._database.value(last) or 0) + 1

    def add(self, audit: Audit) -> None:
        assert audit.totals is not None
        row = {name: getattr(audit, name) for name in _STORED} | audit.totals._asdict()
        self._database.upsert(audits, [row | {"project": self._project}])

    def all(self) -> list[Audit]:
        """Return them oldest first."""
        return self._where()[::-1]

    def latest(self) -> Audit | None:
        return next(iter(self._where(limit=1)), None)

    def of_run(self, run_id: str) -> Audit | None:
        return next(iter(self._where(audits.c.run_id == run_id)), None)

    def _where(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Audit]:
        of_run = runs.c.source, runs.c.number.label("run_number"), runs.c.started_at
        query = (
            select(audits, *of_run)
            .join_from(audits, runs, audits.c.run_id == runs.c.run_id)
            .where(audits.c.project == self._project, *conditions)
        )
        rows = self._database.rows(query.order_by(audits.c.number.desc()).limit(limit))
        return [_audit(row._asdict()) for row in rows]


def _audit(row: dict[str, Any]) -> Audit:
    row["kind"], row["totals"] = AuditKind(row["kind"]), None
    if row["pages"] is not None:
        row["totals"] = Totals._make(row[name] for name in Totals._fields)
    return Audit._make(row[name] for name in Audit._fields)
