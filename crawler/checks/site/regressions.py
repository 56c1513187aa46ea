"""Each page's open regressions, as findings."""

from collections.abc import Iterator

from crawler.checks.regressions import RULE_IDS, RULES
from crawler.checks.site import Site, SiteCheck, SiteFinding, nothing


def _run(site: Site) -> Iterator[SiteFinding]:
    for page in site.pages():
        yield from (SiteFinding(page.url, f) for f in page.regressions if f.rule in RULE_IDS)


CHECK = SiteCheck(_run, RULES, reads=nothing)
