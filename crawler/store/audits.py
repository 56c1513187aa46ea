"""A project's audits. Each run that publishes pages makes one, numbered as it publishes."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sqlalchemy import bindparam, exists, func, select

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

    def add(
        self,
        run_id: str,
        domain: str,
        found: Iterable[SiteFinding],
        *,
        first: bool,
        standing: Collection[str] = (),
        replayed: bool = False,
        fingerprint: str | None = None,
    ) -> None:
        """In the transaction that merged its pages. `found` is all that the site checks find,
        except by the rules in `standing`, whose findings stay as they are."""
        row = {"project": self._project, "number": self.next_number(), "run_id": run_id}
        row |= {"audited_at": timestamp(), "is_first": first, "fingerprint": fingerprint}
        row |= {"replayed": replayed, "against": self._against(replayed, fingerprint)}
        self._keep(found, standing, domain, self.next_number(), run_id)
        self._database.upsert(audits, [row])

    def _against(self, replayed: bool, fingerprint: str | None) -> int:
        """A replay repeats the last crawl's comparison. A crawl is compared with the last crawl,
        or with a replay of it if only that had the same rules."""
        c, ours = audits.c, audits.c.project == self._project
        crawled = c.is_first | c.replayed.is_not(True)
        last = self._database.value(select(func.max(c.number)).where(ours, crawled)) or 0
        since = self._database.rows(select(audits).where(ours, c.number >= last).order_by(c.number))
        if replayed and since and not since[0].is_first:
            return int(since[0].against)
        return next(
            (int(audit.number) for audit in since if audit.fingerprint == fingerprint), last
        )

    def withdraw(self, urls: Iterable[str], rules: Iterable[str]) -> None:
        """As if these findings had never been made, so that no audit calls them fixed."""
        c, f = site_findings.c, findings.c
        ours = select(f.id).where(f.project == self._project, f.rule.in_(list(rules)))
        keys = c.url_key.in_([url_key(url) for url in urls])
        still_open = (c.project == self._project) & c.until.is_(None)
        self._database.execute(site_findings.delete().where(still_open, keys, c.finding.in_(ours)))

    def set_totals(self, number: int, totals: Mapping[str, Any]) -> None:
        """They count the pages as they are now, so only the latest audit takes them."""
        if number + 1 == self.next_number():
            one = (audits.c.project == self._project) & (audits.c.number == number)
            self._database.execute(audits.update().where(one).values(totals))

    def _keep(
        self,
        found: Iterable[SiteFinding],
        standing: Collection[str],
        domain: str,
        number: int,
        run_id: str,
    ) -> None:
        """Only a finding that came or went is written."""
        c, shared = site_findings.c, SharedAudits(self._project)
        still_open = (c.project == self._project) & c.until.is_(None)
        f = findings.c
        stands = exists().where(f.project == c.project, f.id == c.finding, f.rule.in_(standing))
        query = select(c.url_key, c.finding, c.url, c.first_seen_run).where(still_open, ~stands)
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
