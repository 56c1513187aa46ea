"""Pages that had many clicks from Google, and were gone before that was known.

No audit saw them go while their clicks were known, so they are a warning and no regression.
"""

from collections.abc import Iterator

from crawler.checks.model import Severity
from crawler.checks.observation import PageStatus
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding
from crawler.checks.site.gone_pages import CLICKED, is_sent_home

GONE = Rule(
    "traffic.gone",
    "clicked_page_gone",
    Severity.WARNING,
    "One of the most clicked pages is gone, or leads only to the home page",
    "Restore the page, or redirect it to the page that replaced it.",
    "tiercrawl",
    row_type="(redirects)",
    row_work="Restore this much clicked page, or redirect it to its successor",
)


def _run(site: Site) -> Iterator[SiteFinding]:
    for url, page in site.unindexable.items():
        sent_home = page.status is PageStatus.REDIRECTED and is_sent_home(url, page.note or "")
        if (
            url in site.most_clicked
            and (page.status is PageStatus.GONE or sent_home)
            and not (page.accepted or site.has_regressed(url, CLICKED.code))
        ):
            yield SiteFinding(url, GONE.finding(None, "status", value=page.note))


CHECK = SiteCheck(_run, [GONE], lambda site: site.most_clicked)
