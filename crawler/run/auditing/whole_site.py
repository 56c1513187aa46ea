"""The site checks, over all that the project knows. One runs only if what it reads has changed."""

from collections.abc import Iterator, Sequence
from typing import Any

from crawler import __version__
from crawler.checks.regressions import Baseline
from crawler.checks.ruleset import check_site, fingerprint, site_checks
from crawler.checks.site import Site, SiteCheck, SiteFinding, SitePage
from crawler.run.auditing.page_results import is_endless
from crawler.run.auditing.run_audit import audit_options
from crawler.run.auditing.site_files import closed_by, known_images, site_files
from crawler.run.run import Run
from crawler.store.database import url_key
from crawler.store.pages import STATUSES, whole

_CHECKED = "site/checked"  # a digest of what the checks last had, besides changes to pages
_COLUMNS: tuple[str, ...] = ("url", "standing", "own_audit", "packed", "note", "missed", "baseline")
_COLUMNS += ("template", "page_url", "http_status", "canonical", "indexable", "redirects", "links")


class WholeSite:
    def __init__(self, run: Run, feed_findings: Sequence[SiteFinding]) -> None:
        self._run = run
        listed, self._robots = site_files(run)
        self._site = site = Site(
            self._pages,
            audit_options(run),
            feed_findings=feed_findings,
            staging=bool(run.project.config.staging_of),
            listed=listed,
            closed=closed_by(self._robots),
            images=known_images(run),
        )
        self._checks = [check for check in site_checks().values() if check.applies(site)]
        self._rules = [rule for check in self._checks for rule in check.rules]

    @property
    def fingerprint(self) -> str:
        """Of the rules and the settings."""
        rules = [(rule.id, rule.revision) for rule in self._rules]
        return url_key(fingerprint(self._site.options), rules).hex()

    def check(self) -> tuple[list[SiteFinding], set[str]]:
        """What is found, and the rules whose findings stand. For the next audit's transaction."""
        unmoved = self._unmoved()
        due = [check for check in self._checks if check not in unmoved]
        standing = {rule.id for check in unmoved for rule in check.rules}
        return check_site(self._site, due), standing

    def _unmoved(self) -> list[SiteCheck]:
        store, domain = self._run.store, self._run.project.config.domain
        given = {k: v for k, v in vars(self._site).items() if k not in ("pages", "closed")}
        had = __version__, self._rules, domain, given, self._robots, store.queries.unrecorded()
        if store.key_value.get(_CHECKED) != (digest := [url_key(*had).hex()]):
            store.key_value.set(_CHECKED, digest)
            return []
        checks = self._checks
        for old, new in store.queries.changes(store.audits.next_number(), *_COLUMNS):
            if old is None or (before := _page(old)).bare != (now := _page(new)).bare:
                return []
            checks = [check for check in checks if check.reads(before) == check.reads(now)]
        return checks

    def _pages(self) -> Iterator[SitePage]:
        return map(_page, self._run.store.queries.columns(*_COLUMNS))


def _page(row: Sequence[Any]) -> SitePage:
    url, status, own, shared, note, missed, baseline, *facts, _ = row
    regressions = Baseline.unpack(baseline).regressions if baseline else ()
    endless = is_endless(missed or note)
    return SitePage._make(
        (url, STATUSES[status], whole(own, shared), note, *facts, regressions, endless)
    )
