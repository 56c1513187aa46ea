"""The site checks, over all that the project knows. They run only if some of that has changed."""

from collections.abc import Iterator, Sequence

from crawler import __version__
from crawler.checks.regressions import Baseline
from crawler.checks.ruleset import check_site, fingerprint, site_checks
from crawler.checks.site import Site, SiteFinding, SitePage
from crawler.run.auditing.page_results import is_endless
from crawler.run.auditing.run_audit import audit_options
from crawler.run.auditing.site_files import closed_by, known_images, site_files
from crawler.run.run import Run
from crawler.store.database import url_key
from crawler.store.pages import STATUSES, whole

_CHECKED = "site/checked"  # a digest of what the checks last read
_COLUMNS = ("url", "standing", "own_audit", "packed", "note", "missed", "baseline")
_FACTS = ("template", "page_url", "http_status", "canonical", "indexable", "redirects", "links")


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
        self._rules = [r for c in site_checks().values() if c.applies(site) for r in c.rules]

    @property
    def fingerprint(self) -> str:
        """Of the rules and the settings."""
        rules = [(rule.id, rule.revision) for rule in self._rules]
        return url_key(fingerprint(self._site.options), rules).hex()

    def check(self) -> list[SiteFinding] | None:
        """None if they would find what they last did. Call it in the transaction that stores it."""
        store, domain = self._run.store, self._run.project.config.domain
        given = {k: v for k, v in vars(self._site).items() if k not in ("pages", "closed")}
        pages = store.queries.revision()
        read = url_key(__version__, self._rules, domain, given, self._robots, pages).hex()
        if store.key_value.get(_CHECKED) == [read]:
            return None
        store.key_value.set(_CHECKED, [read])
        return check_site(self._site)

    def _pages(self) -> Iterator[SitePage]:
        rows = self._run.store.queries.columns(*_COLUMNS, *_FACTS)
        for url, status, own, shared, note, missed, baseline, *facts, _ in rows:
            regressions = Baseline.unpack(baseline).regressions if baseline else ()
            endless = is_endless(missed or note)
            yield SitePage._make(
                (url, STATUSES[status], whole(own, shared), note, *facts, regressions, endless)
            )
