"""Pages with markup, and their images, that robots.txt closes to Google."""

from collections.abc import Iterator

from crawler.checks.model import Severity
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding, mentions_on, under_google_rules

GOOGLEBOT = ("googlebot",)
_SOURCE = "https://developers.google.com/search/docs/appearance/structured-data/sd-policies"
PAGE = Rule(
    "robots.page",
    "blocked_for_google",
    Severity.WARNING,
    "robots.txt closes the page to Googlebot, so its markup is never read",
    "Remove the Disallow rule that covers the page, or add a longer Allow rule for it.",
    _SOURCE,
    row_type="(robots.txt)",
    row_work="Open the page to Googlebot",
    revision=2,
)
IMAGE = Rule(
    "robots.image",
    "blocked_for_google",
    Severity.WARNING,
    "robots.txt closes an image that the markup names to Googlebot-Image",
    "Remove the Disallow rule that covers the image, or name an image that Google may fetch.",
    _SOURCE,
    row_type="(robots.txt)",
    row_work="Open the markup's images to Googlebot-Image",
    revision=2,
)


def _run(site: Site) -> Iterator[SiteFinding]:
    if not (closed := site.closed):
        return
    for page in site.pages():
        if not (page.indexable and (audit := page.shared_audit) and audit.nodes):
            continue
        if closed(page.served, GOOGLEBOT) and not site.has_regressed(page.url, "became_disallowed"):
            yield SiteFinding(page.url, PAGE.finding(None, "robots.txt", value=page.served))
        for image in mentions_on(page).images:
            if closed(image.url, ("googlebot-image", "googlebot")):
                yield SiteFinding(page.url, IMAGE.finding(None, "robots.txt", value=image.url))


CHECK = SiteCheck(_run, [PAGE, IMAGE], lambda site: under_google_rules(site) and not site.staging)
