"""A project's audits. Each run that publishes pages makes one, numbered as it publishes."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import bindparam, func, select

from crawler.checks.site import SiteFinding
from crawler.clock import timestamp
from crawler.store.database import Database, url_key
from crawler.store.shared_audits import SharedAudits, cause_of
from crawler.store.tables import audits, findings, site_findings

WHOLE_SITE = b""  # the `url_key` of a finding that belongs to no page


class Audits:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project

    def next_number(self) -> int:
        last = select(func.max(audits.c.number)).where(audits.c.project == self._project)
        return (self._database.value(last) or 0) + 1

    def add(self, run_id: str, domain: str, found: Iterable[SiteFinding], *, first: bool) -> None:
        """In the transaction that merged its pages. `found` is all that the site checks find."""
        row = {"project": self._project, "number": self.next_number(), "run_id": run_id}
        self._keep(found, domain, self.next_number(), run_id)
        self._database.upsert(audits, [row | {"audited_at": timestamp(), "is_first": first}])

    def set_totals(self, number: int, totals: Mapping[str, Any]) -> None:
        """They count the pages as they are now, so only the latest audit takes them."""
        if number + 1 == self.next_number():
            one = (audits.c.project == self._project) & (audits.c.number == number)
            self._database.execute(audits.update().where(one).values(totals))

    def _keep(self, found: Iterable[SiteFinding], domain: str, number: int, run_id: str) -> None:
        """Only a finding that came or went is written."""
        c, shared = site_findings.c, SharedAudits(self._project)
        still_open = (c.project == self._project) & c.until.is_(None)
        query = select(c.url_key, c.finding, c.url, c.first_seen_run).where(still_open)
        rows = self._database.rows(query)
        before = {(key, name, url) for key, name, url, _ in rows}
        ages = {(key, cause_of(name)): first_run for key, name, _, first_run in rows}
        now = {(url_key(u) if u else WHOLE_SITE, shared.name(f), u or domain) for u, f in found}
        one = (c.url_key == bindparam("key")) & (c.finding == bindparam("name"))
        self._database.execute_many(
            site_findings.update().where(still_open, one).values(until=number),
            [{"key": key, "name": name} for key, name, _ in before - now],
        )
        came = [
            {"project": self._project, "url_key": key, "finding": name, "since": number}
            | {"url": url, "first_seen_run": ages.get((key, cause_of(name)), run_id)}
            for key, name, url in now - before
        ]
        self._database.insert_new(findings, shared.finding_rows() if came else [])
        self._database.insert_new(site_findings, came)
