"""Sitemap entries that are no page for Google to index."""

from collections.abc import Iterator

from crawler.checks.model import Severity
from crawler.checks.observation import PageStatus
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding, under_google_rules
from crawler.discovery.urls import normalise


def _rule(name: str, fault: str, fix: str) -> Rule:
    return Rule(
        f"sitemap.{name}",
        "bad_sitemap_entry",
        Severity.WARNING,
        f"A sitemap lists this URL, which {fault}",
        fix,
        "https://developers.google.com/search/docs/crawling-indexing/sitemaps/build-sitemap",
        row_type="(sitemap)",
        row_work=fix.removesuffix("."),
    )


GONE = _rule("gone", "is gone", "Restore the page, or take it out of the sitemap.")
NOINDEX = _rule("noindex", "is noindex", "Remove noindex, or take the page out of the sitemap.")
REDIRECTS = _rule("redirects", "redirects", "List the URL that it leads to in the sitemap instead.")
SIGN_IN = _rule(
    "sign-in",
    "redirects to a sign-in form",
    "Open the page to visitors, or take it out of the sitemap.",
)


def _run(site: Site) -> Iterator[SiteFinding]:
    for entry, ended in site.listed.items():
        page = site.unindexable.get(url := normalise(entry))
        if page and site.has_regressed(url, "became_noindex", "behind_sign_in", "page_lost"):
            continue  # until that is accepted, the page is the fault and the sitemap is right
        if page and page.status is PageStatus.GONE:
            yield SiteFinding(url, GONE.finding(None, "sitemap", value=entry))
        elif page and not page.redirects_endlessly and page.indexable is False:
            rule = SIGN_IN if page.status is PageStatus.REDIRECTED else NOINDEX
            yield SiteFinding(url, rule.finding(None, "sitemap", value=entry))
        # `/a` may lead to `/a/`, which is the same page here.
        elif page or (ended != entry and normalise(ended) == url):
            yield SiteFinding(url, REDIRECTS.finding(None, "sitemap", value=entry))


CHECK = SiteCheck(_run, [GONE, NOINDEX, REDIRECTS, SIGN_IN], under_google_rules)
