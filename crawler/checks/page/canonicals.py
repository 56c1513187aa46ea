"""Pages whose canonicals Google ignores."""

from collections.abc import Iterator

from crawler.checks.model import Finding, Severity
from crawler.checks.page import PageCheck, PageInput
from crawler.checks.rule import Rule
from crawler.discovery.directives import canonicals, is_canonical

SEVERAL = Rule(
    "canonical.several",
    "bad_canonical",
    Severity.WARNING,
    "The page names several canonicals, so Google ignores them all",
    "Let one plugin or template write the canonical, in the head or in a Link header.",
    "https://developers.google.com/search/docs/crawling-indexing/consolidate-duplicate-urls",
    row_type="(canonical)",
    row_work="Keep one of the page's canonicals",
)
IN_BODY = Rule(
    "canonical.in-body",
    "bad_canonical",
    Severity.WARNING,
    "The page's canonical is in its body, where Google ignores it",
    "Serve the link in the head, before any element that ends it, or in a Link header.",
    SEVERAL.source,
    row_type="(canonical)",
    row_work="Move the canonical into the head",
)


def _run(page: PageInput) -> Iterator[Finding]:
    assert page.document
    if len(named := canonicals(page.document, page.headers)) > 1:
        yield SEVERAL.finding(None, "canonical", value=", ".join(sorted(named)[:5]))
    elif not named and (link := next(filter(is_canonical, page.document.tags.body_links), None)):
        yield IN_BODY.finding(None, "canonical", value=link.href[:200])


CHECK = PageCheck(
    _run, [SEVERAL, IN_BODY], lambda page: page.options.rules == "google" and page.is_html
)
